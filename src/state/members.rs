//! The state of an etcd that the operator runs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::desired::{DataFolder, InitialCluster};

/// A wildcard for the UID in [`Members::claims`]: any PVC that the member has counts as used.
const ANY_CLAIM: &str = "*";

#[derive(Clone, Debug, PartialEq)]
pub struct Members {
    /// The number of members that etcd's clients use.
    pub served: usize,
    /// The number of pods. It differs from `served` only while the membership changes.
    pub pods: usize,
    /// The size in the StatefulSet's PVC template, which cannot change.
    pub size: String,
    /// The larger size that the PVCs have been given since.
    pub grown_to: Option<String>,
    pub storage_class_name: Option<String>,
    /// `None` until the membership changes for the first time.
    pub initial_cluster: Option<InitialCluster>,
    /// If true, members read from their Secret whether the cluster exists, so the value can change without a restart.
    /// Otherwise a majority with emptied volumes would start a new cluster. A single member does not need this.
    pub state_in_secret: bool,
    /// If true, the startup probe uses `/livez`, which a learner passes. Otherwise it uses `/readyz`, so that the pods
    /// of older installs do not restart.
    pub starts_on_livez: bool,
    /// For each ordinal, the UID of the PVC that is known to hold that member's data.
    pub claims: BTreeMap<usize, String>,
    pub data_folder: DataFolder,
    /// The last request for a recovery that was acted on or ignored.
    pub recovered_for: Option<String>,
    pub recovery: Option<Recovery>,
}

/// A recovery from a lost quorum that is under way. This is also its stored form.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Recovery {
    pub member: usize,
    /// Where the latest attempt writes. Each attempt gets a new folder, because etcdutl refuses one that is not empty.
    pub folder: DataFolder,
    /// Until this is true, no member runs. Then they start in the new folder, but the recovery can still be repeated.
    pub is_copied: bool,
}

impl Recovery {
    pub fn initial_cluster(self) -> InitialCluster {
        InitialCluster { members: vec![self.member], existing: true }
    }
}

impl Members {
    pub fn new(replicas: usize, size: String, storage_class_name: Option<String>) -> Self {
        Self {
            served: replicas,
            pods: replicas,
            size,
            grown_to: None,
            storage_class_name,
            initial_cluster: None,
            state_in_secret: replicas > 1,
            starts_on_livez: true,
            claims: BTreeMap::new(),
            data_folder: DataFolder::default(),
            recovered_for: None,
            recovery: None,
        }
    }

    pub fn initial_cluster(&self) -> InitialCluster {
        let founders = || InitialCluster { members: (0..self.served).collect(), existing: false };
        self.initial_cluster.clone().unwrap_or_else(founders)
    }

    /// Whether a member has used this PVC. A new member cannot start on a used PVC.
    pub fn has_used_claim(&self, ordinal: usize, uid: &str) -> bool {
        self.claims.get(&ordinal).is_some_and(|known| known == ANY_CLAIM || known == uid)
    }

    /// Whether the member's data was on a different PVC.
    pub fn had_another_claim(&self, ordinal: usize, uid: &str) -> bool {
        self.claims.get(&ordinal).is_some_and(|known| known != uid)
    }

    /// Call this before the member is removed. If the operator crashes after the removal, the PVC must count as used.
    /// If it crashes before, a different UID may be the only evidence of data loss, so the mismatch must stay.
    pub fn note_removal(&mut self, ordinal: usize, uid: &str) {
        let noted = if self.had_another_claim(ordinal, uid) { ANY_CLAIM } else { uid };
        self.claims.insert(ordinal, noted.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_around_the_removal_of_a_member_loses_no_fact_about_its_claim() {
        for (known, had_another) in [(None, false), (Some("now"), false), (Some("before"), true)] {
            let claims = known.iter().map(|uid| (1, (*uid).into())).collect();
            let mut members = Members { claims, ..Members::new(3, "8Gi".into(), None) };
            members.note_removal(1, "now");
            assert_eq!((members.has_used_claim(1, "now"), members.had_another_claim(1, "now")), (true, had_another));
        }
    }
}
