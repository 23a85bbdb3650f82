//! The stored form of [`State`]: an annotation of the keys Secret, and a part of every backup.

use std::collections::BTreeMap;
use std::ops::Not;

use k8s_openapi::jiff::Timestamp;
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::adoption::Adoption;
use super::install::{Data, RestoredFrom, Rotation, State, Storage};
use super::members::{Members, Recovery};
use super::versions::{EtcdRelease, Minor, Versions};
use crate::desired::{DataFolder, InitialCluster, MAX_ETCD_MEMBERS, Store};
use crate::release::Component;

/// These annotations of the keys Secret hold the version of its format and the [`Record`].
pub const FORMAT_ANNOTATION: &str = "karmada-install.io/format";
/// A format says which features an operator must know to use the Secret. The second column is for a Secret that holds
/// encryption keys. The rows are:
///
/// 0. An ordinary install.
/// 1. A recovery has begun. An older operator would start etcd with the old data.
/// 2. An adoption has been moved back. An older operator would start a second control plane.
pub const FORMATS: [[&str; 2]; 3] = [["1", "2"], ["3", "4"], ["5", "6"]];
pub const RECORD_ANNOTATION: &str = "karmada-install.io/record";

const DAMAGED: &str = "is damaged";

/// The names of the fields are part of format 1. [`Versions`], [`Members`] and [`Rotation`] say what they mean.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    store: Store,
    #[serde(skip_serializing_if = "Option::is_none")]
    minor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kubernetes: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    etcd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    etcd_release: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    releases: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    images: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    upgrading: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pods: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<InitialCluster>,
    #[serde(default, skip_serializing_if = "Not::not")]
    state_in_secret: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    starts_on_livez: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    volumes: BTreeMap<usize, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    grown_to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rotated_for: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rotated_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    restore: Option<Restore>,
    #[serde(default, skip_serializing_if = "DataFolder::is_original")]
    data_folder: DataFolder,
    #[serde(skip_serializing_if = "Option::is_none")]
    recovered_for: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    recovery: Option<Recovery>,
    #[serde(skip_serializing_if = "Option::is_none")]
    adoption: Option<Adoption>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Restore {
    file: String,
    done: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    install_uid: Option<String>,
}

impl Record {
    /// Reads the state from the metadata of the keys Secret. The error says what is wrong with it.
    pub fn read(keys: &ObjectMeta) -> Result<State, String> {
        let text = keys.annotations.as_ref().and_then(|all| all.get(RECORD_ANNOTATION));
        let state = text.ok_or_else(|| "is missing".into()).and_then(|text| Self::parse(text));
        state.map_err(|problem| format!("its annotation {RECORD_ANNOTATION} {problem}"))
    }

    pub fn parse(text: &str) -> Result<State, String> {
        let record: Self = serde_json::from_str(text).map_err(|_| DAMAGED)?;
        let from = |restore: Restore| RestoredFrom { file: restore.file, install_uid: restore.install_uid };
        let data = match (record.restore.clone(), record.versions()?) {
            (Some(restore), versions) if !restore.done => Data::Restoring(from(restore), versions.ok_or(DAMAGED)?),
            (restore, Some(versions)) => Data::Serving(restore.map(from), versions),
            (restore, None) => Data::New(restore.map(from)),
        };
        let rotation = Rotation { request: record.rotated_for.clone(), last_step: record.rotated_at };
        Ok(State { data, rotation, adoption: record.adoption.clone(), storage: record.storage()? })
    }

    /// Returns `None` if Karmada has not run.
    pub fn versions(&self) -> Result<Option<Versions>, String> {
        let Some(karmada) = &self.minor else { return Ok(None) };
        let minor = |text: &String| Minor::parse(text).ok_or(DAMAGED);
        let releases = by_component(&self.releases).map(|(component, text)| Ok((component, minor(text)?)));
        Ok(Some(Versions {
            karmada: minor(karmada)?,
            kubernetes: self.kubernetes.as_ref().map(minor).transpose()?,
            etcd: self.etcd.as_ref().map(minor).transpose()?,
            etcd_release: self.etcd_release.as_ref().map(|text| EtcdRelease::parse(text).ok_or(DAMAGED)).transpose()?,
            images: by_component(&self.images).map(|(component, image)| (component, image.clone())).collect(),
            releases: releases.collect::<Result<_, &str>>()?,
            is_upgrading: self.upgrading,
        }))
    }

    /// Checks the ranges of all counts, because tenants can edit the stored text and the operator loops over them.
    fn storage(self) -> Result<Storage, String> {
        let Self {
            store,
            pods,
            seed,
            state_in_secret,
            starts_on_livez,
            volumes: claims,
            grown_to,
            data_folder,
            recovered_for,
            recovery,
            ..
        } = self;
        let (served, size, storage_class_name) = match store {
            Store::External { prefix } => return Ok(Storage::External { prefix }),
            Store::Local { replicas, size, storage_class_name } => (replicas, size, storage_class_name),
        };
        let (pods, founders) = (pods.unwrap_or(served), seed.as_ref().map_or(&[][..], |seed| &seed.members));
        let are_counts = [served, pods].iter().all(|count| (1..=MAX_ETCD_MEMBERS).contains(count));
        let are_ordinals = founders
            .iter()
            .chain(claims.keys())
            .chain(recovery.as_ref().map(|one| &one.member))
            .all(|ordinal| *ordinal < MAX_ETCD_MEMBERS);
        if !are_counts || !are_ordinals || founders.len() > MAX_ETCD_MEMBERS {
            return Err(format!("names a number of etcd members outside 1 to {MAX_ETCD_MEMBERS}"));
        }
        let new = Members { data_folder, recovered_for, recovery, ..Members::new(served, size, storage_class_name) };
        Ok(Storage::Local(Members {
            pods,
            grown_to,
            initial_cluster: seed,
            state_in_secret,
            starts_on_livez,
            claims,
            ..new
        }))
    }
}

fn by_component(named: &BTreeMap<String, String>) -> impl Iterator<Item = (Component, &String)> {
    Component::iter().filter_map(|component| Some((component, named.get(component.name())?)))
}

impl From<&State> for Record {
    fn from(state: &State) -> Self {
        let (versions, members) = (state.versions(), state.members());
        let (images, releases) =
            (versions.iter().flat_map(|all| &all.images), versions.iter().flat_map(|all| &all.releases));
        let done = !state.is_restoring();
        Self {
            store: state.store(),
            minor: versions.map(|versions| format!("v{}", versions.karmada)),
            kubernetes: versions.and_then(|versions| Some(versions.kubernetes?.to_string())),
            etcd: versions.and_then(|versions| Some(versions.etcd?.to_string())),
            etcd_release: versions.and_then(|versions| Some(versions.etcd_release?.to_string())),
            releases: releases.map(|(component, minor)| (component.name().into(), format!("v{minor}"))).collect(),
            images: images.map(|(component, image)| (component.name().into(), image.clone())).collect(),
            upgrading: versions.is_some_and(|versions| versions.is_upgrading),
            pods: members.filter(|members| members.pods != members.served).map(|members| members.pods),
            seed: members.and_then(|members| members.initial_cluster.clone()),
            state_in_secret: members.is_some_and(|members| members.state_in_secret),
            starts_on_livez: members.is_some_and(|members| members.starts_on_livez),
            volumes: members.map(|members| members.claims.clone()).unwrap_or_default(),
            grown_to: members.and_then(|members| members.grown_to.clone()),
            data_folder: members.map(|members| members.data_folder).unwrap_or_default(),
            recovered_for: members.and_then(|members| members.recovered_for.clone()),
            recovery: state.recovery(),
            adoption: state.adoption.clone(),
            rotated_for: state.rotation.request.clone(),
            rotated_at: state.rotation.last_step,
            restore: (state.restored_from().cloned()).map(|RestoredFrom { file, install_uid }| Restore {
                file,
                done,
                install_uid,
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::desired::tests::{desired, external};
    use crate::state::tests::served;

    #[test]
    fn a_count_an_ordinal_or_a_version_that_cannot_be_is_refused() {
        for (replicas, more, is_valid) in [
            (5, r#", "pods": 1, "volumes": {"4": "a"}, "seed": {"members": [0, 4], "existing": true}"#, true),
            (2_000_000_000, "", false),
            (0, "", false),
            (1, r#", "pods": 2000000000"#, false),
            (1, r#", "pods": -1"#, false),
            (1, r#", "volumes": {"5": "a"}"#, false),
            (1, r#", "seed": {"members": [0, 0, 0, 0, 0, 0], "existing": true}"#, false),
            (1, r#", "minor": "latest""#, false),
            (1, r#", "restore": {"file": "a", "done": false}"#, false),
        ] {
            let text = format!(r#"{{"store": {{"local": {{"replicas": {replicas}, "size": "8Gi"}}}}{more}}}"#);
            assert_eq!(Record::parse(&text).is_ok(), is_valid, "{text}");
        }
    }

    #[test]
    fn format_1_stays_readable() {
        let local = r#"{"store":{"local":{"replicas":1,"size":"8Gi","storageClassName":null}},"minor":"v1.18"}"#;
        let members = Members { starts_on_livez: false, ..Members::new(1, "8Gi".into(), None) };
        assert_eq!(Record::parse(local), Ok(served(json!({})).with_members(members)));
        let outside = r#"{"store":{"external":{"prefix":"/a"}}}"#;
        assert_eq!(Record::parse(outside), Ok(State::new(&desired(external("/a")))));
    }

    #[test]
    fn every_field_of_format_1_is_written_as_it_was_read() {
        let store = json!({"local": {"replicas": 3, "size": "8Gi", "storageClassName": "fast"}});
        let restore = |done| json!({"file": "a/b.tar.age", "done": done, "installUid": "uid"});
        let adoption = |step| json!({"from": {"installer": "Helm", "name": "karmada"}, "step": step});
        let records: [Value; 5] = [
            json!({
                "store": store, "minor": "v1.17", "kubernetes": "1.34", "etcd": "3.6", "etcdRelease": "3.6.6",
                "releases": {"karmada-agent": "v1.17", "karmada-webhook": "v1.18"},
                "images": {"etcd": "r.io/etcd:3.6.6-0", "karmada-agent": "r.io/a:1", "karmada-webhook": "r.io/b:2"},
                "upgrading": true, "pods": 4, "seed": {"members": [0, 1, 3], "existing": true}, "stateInSecret": true,
                "startsOnLivez": true, "volumes": {"0": "uid", "2": "*"}, "grownTo": "9Gi", "rotatedFor": "now",
                "rotatedAt": "2026-01-02T03:04:05.678Z", "restore": restore(true),
            }),
            json!({"store": store, "minor": "v1.18", "restore": restore(false)}),
            json!({"store": store, "restore": restore(true)}),
            json!({"store": store, "minor": "v1.18", "restore": restore(false), "adoption": adoption(json!("moving"))}),
            json!({"store": store, "minor": "v1.18", "adoption": adoption(json!({"moved": "2026-01-02T03:04:05Z"}))}),
        ];
        for record in records {
            assert_eq!(json!(Record::from(&Record::parse(&record.to_string()).unwrap())), record);
        }
    }
}
