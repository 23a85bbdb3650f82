//! The Secrets that a pass needs, read live. A failed read ends the pass; it is never taken for absence.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::core::ObjectMeta;

use crate::api::{INSTANCE_LABEL, MANAGED_BY_LABEL, PRODUCT};
use crate::cluster::Cluster;
use crate::controller::error::ReconcileError;
use crate::desired::Desired;
use crate::object::Kind;
use crate::pki::{SecretData, files};
use crate::render::pod::EXTERNAL_ETCD_FILES;

pub struct Secrets {
    /// The install's own, and the user's CA and etcd credentials.
    by_name: BTreeMap<String, Secret>,
    /// Their content is the kubelet's business, and is never read.
    pull: Vec<(String, Option<ObjectMeta>)>,
}

impl Secrets {
    pub async fn read(host: &Cluster, desired: &Desired) -> Result<Self, ReconcileError> {
        let names = &desired.names;
        let id = |name: &str| Kind::Secret.within(&names.namespace, name);
        let labels = format!("{MANAGED_BY_LABEL}={PRODUCT},{INSTANCE_LABEL}={}", names.install);
        let pull = desired.pull_secrets.iter().map(async |name| Ok((name.clone(), host.metadata(&id(name)).await?)));
        let (own, pull) =
            tokio::try_join!(host.list::<Secret>(Kind::Secret, &names.namespace, &labels), try_join_all(pull))?;

        let mut by_name: BTreeMap<_, _> = own.into_iter().map(|secret| (secret.name_any(), secret)).collect();
        // The keys may have lost their labels, and must be found all the same.
        let external = desired.external_etcd.as_ref().map(|etcd| etcd.secret_ref.name.clone());
        for name in [Some(names.keys_secret()), desired.ca_secret.clone(), external].into_iter().flatten() {
            if !by_name.contains_key(&name) {
                by_name.extend(host.get(&id(&name)).await?.map(|secret| (name, secret)));
            }
        }
        Ok(Self { by_name, pull })
    }

    pub fn get(&self, name: &str) -> Option<&Secret> {
        self.by_name.get(name)
    }

    /// Empty if the Secret does not exist.
    pub fn stored(&self, name: &str) -> SecretData {
        files(self.get(name))
    }

    /// The files that pods mount to reach an external etcd.
    pub fn external_etcd(&self, desired: &Desired) -> Result<Option<SecretData>, ReconcileError> {
        let Some(name) = desired.external_etcd.as_ref().map(|etcd| etcd.secret_ref.name.clone()) else {
            return Ok(None);
        };
        if self.get(&name).is_none() {
            return Err(ReconcileError::secret_missing(&name, "etcd.external.secretRef"));
        }
        let mut files = self.stored(&name);
        files.retain(|file, _| EXTERNAL_ETCD_FILES.contains(&file.as_str()));
        match EXTERNAL_ETCD_FILES.into_iter().find(|file| !files.contains_key(*file)) {
            Some(file) => Err(ReconcileError::invalid_secret(&name, format!("it has no key {file}"))),
            None => Ok(Some(files)),
        }
    }

    pub fn missing_pull_secrets(&self) -> Vec<String> {
        self.pull.iter().filter(|(_, found)| found.is_none()).map(|(name, _)| name.clone()).collect()
    }

    /// When a pull Secret was last made or changed.
    pub fn pull_secrets_changed(&self) -> Option<Timestamp> {
        let found = self.pull.iter().filter_map(|(_, found)| found.as_ref());
        let times = found.flat_map(|meta| {
            meta.managed_fields.iter().flatten().map(|entry| &entry.time).chain([&meta.creation_timestamp])
        });
        times.flatten().map(|time| time.0).max()
    }
}
