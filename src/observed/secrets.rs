//! The Secrets that a reconcile of an install has read.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::core::ObjectMeta;

use crate::pki::{SecretData, files};

#[derive(Default)]
pub struct Secrets {
    /// The install's own Secrets, the user's CA, and the credentials for an external etcd.
    pub by_name: BTreeMap<String, Secret>,
    /// The metadata of the pull Secrets. Only the kubelet needs their content, so the operator does not read it.
    pub pull: Vec<(String, Option<ObjectMeta>)>,
}

impl Secrets {
    pub fn get(&self, name: &str) -> Option<&Secret> {
        self.by_name.get(name)
    }

    /// Returns the Secret's data, which is empty if the Secret does not exist.
    pub fn stored(&self, name: &str) -> SecretData {
        files(self.get(name))
    }

    pub fn missing_pull_secrets(&self) -> Vec<String> {
        self.pull.iter().filter(|(_, found)| found.is_none()).map(|(name, _)| name.clone()).collect()
    }

    /// Returns the last time that any pull Secret was created or changed.
    pub fn pull_secrets_changed(&self) -> Option<Timestamp> {
        let found = self.pull.iter().filter_map(|(_, found)| found.as_ref());
        let times = found.flat_map(|meta| {
            meta.managed_fields.iter().flatten().map(|entry| &entry.time).chain([&meta.creation_timestamp])
        });
        times.flatten().map(|time| time.0).max()
    }
}
