//! The record of an install: what has run on its data, and how far each change has progressed.
//!
//! The record is stored in the keys Secret, so it survives the loss of the resource and of its status.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Desired, MAX_ETCD_MEMBERS, Names};
use crate::api::Etcd;
use crate::object::Digest;

/// A wildcard for the UID in [`Record::volumes`]: any PVC that the member has counts as used.
const ANY_CLAIM: &str = "*";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// `replicas` counts the members that etcd's clients use. `size` is the size in the StatefulSet's PVC template.
    pub store: Store,
    /// The Karmada minor that has run on the data. While this is `None`, a wrong tag can still be corrected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minor: Option<String>,
    /// The Kubernetes and etcd minors that have run on the data, if their tags show them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd: Option<String>,
    /// The etcd release that has run on these volumes, such as `3.6.6`, if its tag shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd_release: Option<String>,
    /// For each Karmada component, the minor that the upgrade has reached. A pinned image does not show the minor.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub releases: BTreeMap<String, String>,
    /// For each component, the image that the upgrade has reached.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub images: BTreeMap<String, String>,
    /// True from the backup before an upgrade until the upgrade ends.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub upgrading: bool,

    /// The number of etcd pods, while it differs from the number of members that clients use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pods: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<InitialCluster>,
    /// If true, etcd's members read from their Secret whether the cluster exists, so the value can change without a
    /// restart. Otherwise a majority with emptied volumes would start a new cluster. A single member does not need
    /// this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub state_in_secret: bool,
    /// If true, etcd's startup probe uses `/livez`, which a learner passes. Otherwise it uses `/readyz`, so that the
    /// pods of older installs do not restart.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub starts_on_livez: bool,
    /// For each ordinal, the UID of the PVC that is known to hold that member's data.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub volumes: BTreeMap<i32, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grown_to: Option<String>,

    /// The last value of `certificates.rotate` that was acted on, and the time of the last rotation step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotated_for: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotated_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore: Option<Restore>,
}

/// etcd's `--initial-cluster` and `--initial-cluster-state`. Only a member without data reads them.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct InitialCluster {
    pub members: Vec<i32>,
    pub existing: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Restore {
    pub file: String,
    pub done: bool,
    /// Distinguishes two restores of the same file. A record without it keeps its current backup folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub install_uid: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Store {
    Local { replicas: i32, size: String, storage_class_name: Option<String> },
    External { prefix: String },
}

impl Store {
    /// Returns 0 for an external etcd.
    pub fn replicas(&self) -> i32 {
        if let Self::Local { replicas, .. } = self { *replicas } else { 0 }
    }

    pub fn of(etcd: &Etcd) -> Self {
        if let Some(external) = &etcd.external {
            return Self::External { prefix: external.prefix.clone().unwrap_or_else(|| "/registry".into()) };
        }
        let storage = etcd.storage.clone().unwrap_or_default();
        Self::Local {
            replicas: etcd.replicas.unwrap_or(1),
            size: storage.size.map_or_else(|| "8Gi".into(), |size| size.0),
            storage_class_name: storage.storage_class_name,
        }
    }
}

impl Record {
    pub fn new(desired: &Desired) -> Self {
        Self {
            store: desired.store.clone(),
            minor: None,
            kubernetes: None,
            etcd: None,
            etcd_release: None,
            releases: BTreeMap::new(),
            images: BTreeMap::new(),
            upgrading: false,
            pods: None,
            seed: None,
            state_in_secret: desired.store.replicas() > 1,
            starts_on_livez: desired.store.replicas() > 0,
            volumes: BTreeMap::new(),
            grown_to: None,
            rotated_for: desired.rotation_request(),
            rotated_at: None,
            restore: None,
        }
    }

    /// Checks the ranges of all counts, because tenants can edit the stored text and the operator loops over them.
    pub fn parse(text: &str) -> Result<Self, String> {
        let record: Self = serde_json::from_str(text).map_err(|_| "is damaged")?;
        let replicas = matches!(record.store, Store::Local { .. }).then(|| record.served());
        let seeded = record.seed.as_ref().map_or(&[][..], |seed| &seed.members);
        let are_counts = replicas.iter().chain(&record.pods).all(|count| (1..=MAX_ETCD_MEMBERS).contains(count));
        let are_ordinals = seeded.iter().chain(record.volumes.keys()).all(|one| (0..MAX_ETCD_MEMBERS).contains(one));
        if !are_counts || !are_ordinals || seeded.len() > MAX_ETCD_MEMBERS as usize {
            return Err(format!("names a number of etcd members outside 1 to {MAX_ETCD_MEMBERS}"));
        }
        Ok(record)
    }

    /// The record of an install that is restored from a backup with the record `backed_up`. etcd starts with one
    /// member, and grows after the restore.
    pub fn restored(desired: &Desired, backed_up: &Self, file: &str, install_uid: Option<String>) -> Self {
        let Self { minor, kubernetes, etcd, .. } = backed_up.clone();
        let mut record = Self {
            minor,
            kubernetes,
            etcd,
            state_in_secret: false,
            restore: Some(Restore { file: file.into(), done: false, install_uid }),
            ..Self::new(desired)
        };
        record.serve(1);
        record
    }

    /// The number of members that etcd's clients use.
    pub fn served(&self) -> i32 {
        self.store.replicas()
    }

    pub fn serve(&mut self, members: i32) {
        let pods = self.etcd_pods();
        if let Store::Local { replicas, .. } = &mut self.store {
            *replicas = members;
        }
        self.resize(if self.is_restoring() { members } else { pods });
    }

    pub fn etcd_pods(&self) -> i32 {
        self.pods.unwrap_or(self.served())
    }

    pub fn resize(&mut self, pods: i32) {
        self.pods = (pods != self.served()).then_some(pods);
    }

    pub fn is_restoring(&self) -> bool {
        self.restore.as_ref().is_some_and(|restore| !restore.done)
    }

    /// Whether Karmada has run on this install's etcd. Once it has, the install never counts as new again.
    pub fn has_served(&self) -> bool {
        self.minor.is_some() && !self.is_restoring()
    }

    /// Whether a member has used this PVC. A new member cannot start on a used PVC.
    pub fn has_used_claim(&self, ordinal: i32, uid: &str) -> bool {
        self.volumes.get(&ordinal).is_some_and(|known| known == ANY_CLAIM || known == uid)
    }

    /// Whether the member's data was on a different PVC.
    pub fn had_another_claim(&self, ordinal: i32, uid: &str) -> bool {
        self.volumes.get(&ordinal).is_some_and(|known| known != uid)
    }

    /// Call this before the member is removed. If the operator crashes after the removal, the PVC must count as used.
    /// If it crashes before, a different UID may be the only evidence of data loss, so the mismatch must stay.
    pub fn note_removal(&mut self, ordinal: i32, uid: &str) {
        let noted = if self.had_another_claim(ordinal, uid) { ANY_CLAIM } else { uid };
        self.volumes.insert(ordinal, noted.into());
    }

    /// An install with other keys, or one restored from this install, gets another folder and cannot prune these
    /// backups.
    pub fn backup_folder(&self, names: &Names, keys_fingerprint: Digest) -> String {
        let restored = self.restore.as_ref().map(|restore| {
            let parts = [Some(keys_fingerprint.to_string()), Some(restore.file.clone()), restore.install_uid.clone()];
            Digest::of(&Vec::from_iter(parts.into_iter().flatten()))
        });
        format!("{}/{}-{:.8}", names.namespace, names.install, restored.unwrap_or(keys_fingerprint).to_string())
    }
}

#[cfg(test)]
pub mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::desired::tests::desired;

    pub fn external(prefix: &str) -> Value {
        json!({"etcd": {"external": {"endpoints": ["https://e:2379"], "secretRef": {"name": "e"}, "prefix": prefix}}})
    }

    pub fn ran(spec: Value) -> Record {
        Record { minor: Some("v1.18".into()), ..Record::new(&desired(spec)) }
    }

    #[test]
    fn a_count_or_an_ordinal_out_of_range_is_refused() {
        for (replicas, more, is_valid) in [
            (5, r#", "pods": 1, "volumes": {"4": "a"}, "seed": {"members": [0, 4], "existing": true}"#, true),
            (2_000_000_000, "", false),
            (0, "", false),
            (1, r#", "pods": 2000000000"#, false),
            (1, r#", "pods": -1"#, false),
            (1, r#", "volumes": {"5": "a"}"#, false),
            (1, r#", "seed": {"members": [0, 0, 0, 0, 0, 0], "existing": true}"#, false),
        ] {
            let text = format!(r#"{{"store": {{"local": {{"replicas": {replicas}, "size": "8Gi"}}}}{more}}}"#);
            assert_eq!(Record::parse(&text).is_ok(), is_valid, "{text}");
        }
    }

    #[test]
    fn a_crash_around_the_removal_of_a_member_loses_no_fact_about_its_claim() {
        for (known, had_another) in [(None, false), (Some("now"), false), (Some("before"), true)] {
            let mut record = Record { volumes: known.iter().map(|uid| (1, (*uid).into())).collect(), ..ran(json!({})) };
            record.note_removal(1, "now");
            assert_eq!((record.has_used_claim(1, "now"), record.had_another_claim(1, "now")), (true, had_another));
        }
    }

    #[test]
    fn the_backup_folder_stays_as_it_was_released() {
        let (names, keys) = (desired(json!({})).names, Digest::of_bytes(b"keys"));
        let restored = Record::restored(&desired(json!({})), &ran(json!({})), "a.tar.age", None);
        let folders = [ran(json!({})), restored].map(|record| record.backup_folder(&names, keys));
        assert_eq!(folders, ["karmada/demo-48a53f07", "karmada/demo-c1fda444"]);
    }

    #[test]
    fn a_second_restore_of_the_same_file_has_another_backup_folder() {
        let desired = desired(json!({"registry": "r.io", "restoreFrom": {"file": "a", "keySecretRef": {"name": "a"}}}));
        let [first, second] = ["1", "2"].map(|uid| {
            let record = Record::restored(&desired, &ran(json!({})), "a", Some(uid.into()))
                .validate_change(&desired, false)
                .unwrap();
            record.backup_folder(&desired.names, Digest::of_bytes(b"keys"))
        });
        assert_ne!(first, second);
    }

    #[test]
    fn several_members_are_told_that_their_cluster_exists_once_karmada_has_run() {
        let three = json!({"etcd": {"replicas": 3}});
        let earlier = r#"{"store":{"local":{"replicas":3,"size":"8Gi","storageClassName":null}},"minor":"v1.18"}"#;
        for (record, exists) in [
            (Record::new(&desired(three.clone())), Some(false)),
            (ran(three.clone()), Some(true)),
            (ran(json!({})), None),
            (Record::restored(&desired(three.clone()), &ran(three.clone()), "a", None), None),
            (serde_json::from_str(earlier).unwrap(), None),
        ] {
            assert_eq!(desired(three.clone()).at_current_step(&record).etcd_exists, exists, "{record:?}");
        }
    }

    #[test]
    fn format_1_stays_readable() {
        let local = r#"{"store":{"local":{"replicas":1,"size":"8Gi","storageClassName":null}},"minor":"v1.18"}"#;
        assert_eq!(Record::parse(local), Ok(Record { starts_on_livez: false, ..ran(json!({})) }));
        let outside = r#"{"store":{"external":{"prefix":"/a"}}}"#;
        assert_eq!(Record::parse(outside).unwrap(), Record::new(&desired(external("/a"))));
    }
}
