//! Why a pass ended early, and whether a person must act on it.

use crate::api::Reason;
use crate::status::Obstacle;
use crate::{cluster, pki, plan};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error("inside Karmada: {0}")]
    Inside(cluster::Error),
    #[error("{what} does not answer: {cause}")]
    NotAnswering { what: String, cause: String },
    #[error("the change waits until a node has pulled {}", .0.join(", "))]
    ImagesUnproven(Vec<String>),
    #[error(transparent)]
    Spec(#[from] plan::Invalid),
    #[error("{0}")]
    Change(plan::Invalid),
    #[error("Secret {name} (spec.{field}) does not exist in this namespace; create it")]
    SecretMissing { name: String, field: &'static str },
    #[error("Secret {name} is unusable: {cause}; correct it, or restore it from a backup")]
    InvalidSecret { name: String, cause: String },
    #[error(
        "Secret {name} is missing, but {evidence} shows that this install has data. New keys would lock out every \
         client, so none are made: restore the Secret"
    )]
    KeysLost { name: String, evidence: String },
    #[error(
        "this etcd holds the data of an install with other keys. Restore that install's Secret as {0}, or give this \
         one an etcd prefix of its own"
    )]
    OtherKeys(String),
    #[error(
        "etcd is empty, but this install had data. Bring back its volume or its etcd; or, to start empty, delete the \
         install, its claims and Secret {0}"
    )]
    DataLost(String),
    #[error("cannot get Karmada's CRDs from {place}: {cause}")]
    CrdsUnavailable { place: String, cause: String },
    #[error("cannot use Karmada's CRDs from {place}: {cause}")]
    InvalidCrds { place: String, cause: String },
    #[error(transparent)]
    Signing(#[from] pki::Error),
}

impl Error {
    /// Someone else wrote first. The next pass reads their version, so there is nothing to report.
    pub fn is_lost_race(&self) -> bool {
        matches!(self, Self::Cluster(error) | Self::Inside(error) if error.is("Conflict") || error.is("AlreadyExists"))
    }

    pub fn obstacle(&self) -> Obstacle {
        match self {
            Self::Cluster(error) | Self::Inside(error) => match error {
                cluster::Error::Foreign(_) => Obstacle::stalled(Reason::NameTaken, self),
                cluster::Error::Terminating(_) => Obstacle::waiting(Reason::RollingOut, self),
                _ if error.is("Invalid") || error.is("BadRequest") => Obstacle::stalled(Reason::InvalidSpec, self),
                _ => Obstacle::waiting(Reason::RequestFailed, self),
            },
            Self::NotAnswering { .. } => Obstacle::waiting(Reason::NotAnswering, self),
            Self::ImagesUnproven(_) => Obstacle::waiting(Reason::CheckingImages, self),
            Self::Spec(_) => Obstacle::stalled(Reason::InvalidSpec, self),
            Self::Change(_) => Obstacle::stalled(Reason::UnsupportedChange, self),
            Self::SecretMissing { .. } => Obstacle::waiting(Reason::SecretMissing, self),
            Self::InvalidSecret { .. } | Self::Signing(_) => Obstacle::stalled(Reason::InvalidSecret, self),
            Self::KeysLost { .. } | Self::OtherKeys(_) => Obstacle::stalled(Reason::KeysLost, self),
            Self::DataLost(_) => Obstacle::stalled(Reason::DataLost, self),
            Self::CrdsUnavailable { .. } => Obstacle::waiting(Reason::CrdsUnavailable, self),
            Self::InvalidCrds { .. } => Obstacle::stalled(Reason::InvalidCrds, self),
        }
    }
}
