//! What etcd says about its members.

use serde::Deserialize;

use super::claims::Claim;

pub struct EtcdStatus {
    /// Each member's answer, by ordinal.
    pub statuses: Vec<Option<Status>>,
    pub leader: usize,
    pub listed: Vec<Listed>,
    /// The PVCs are read after the members have been listed.
    pub claims: Vec<Claim>,
}

impl EtcdStatus {
    pub fn claim(&self, ordinal: usize) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.ordinal == ordinal)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Status {
    pub is_leader: bool,
    pub has_leader: bool,
    pub revision: u64,
    pub size: u64,
    pub in_use: u64,
    pub is_out_of_space: bool,
}

#[derive(Deserialize)]
pub struct Listed {
    #[serde(rename = "ID")]
    pub id: String,
    #[serde(rename = "peerURLs")]
    pub peer_urls: Vec<String>,
    #[serde(rename = "isLearner", default)]
    pub is_learner: bool,
}

/// Whether the members have the same data. Members are identified by their ordinals.
#[derive(Clone, Debug, PartialEq)]
pub enum Consistency {
    /// Every member that answered has the same data, and they are a majority.
    Agreed,
    /// Too few members answered, or a compaction ran during the check.
    Unknown,
    /// A majority has the same data, and these members have other data.
    Corrupt(Vec<usize>),
    /// These members do not all have the same data, and no majority agrees on one version.
    NoMajority(Vec<usize>),
}

impl Consistency {
    pub fn has_mismatch(&self) -> bool {
        matches!(self, Self::Corrupt(_) | Self::NoMajority(_))
    }
}
