//! Reads the live Secrets that a reconcile needs. A failed read ends the reconcile, and never counts as "not found".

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
    /// The install's own Secrets, the user's CA, and the credentials for an external etcd.
    by_name: BTreeMap<String, Secret>,
    /// The metadata of the pull Secrets. Only the kubelet needs their content, so the operator does not read it.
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
        // The keys Secret is also read by name, because it may have lost its labels.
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

    /// Returns the Secret's data, which is empty if the Secret does not exist.
    pub fn stored(&self, name: &str) -> SecretData {
        files(self.get(name))
    }

    /// Returns the files that pods mount to reach an external etcd.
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

    /// Returns the last time that any pull Secret was created or changed.
    pub fn pull_secrets_changed(&self) -> Option<Timestamp> {
        let found = self.pull.iter().filter_map(|(_, found)| found.as_ref());
        let times = found.flat_map(|meta| {
            meta.managed_fields.iter().flatten().map(|entry| &entry.time).chain([&meta.creation_timestamp])
        });
        times.flatten().map(|time| time.0).max()
    }
}
