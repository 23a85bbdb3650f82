//! Reads, creates and updates the keys Secret. New keys are created only for an install that has no data.
//!
//! The Secret is created once and never applied. After that its data changes only in a rotation.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::ByteString;
use kube::ResourceExt;
use kube::core::ObjectMeta;
use serde_json::json;

use super::reconciler::Reconciler;
use crate::api::Reason;
use crate::cluster::{self, Cluster, Owner};
use crate::controller::error::ReconcileError;
use crate::desired::claims::{History, Ownership, has_labels};
use crate::desired::{Record, upgrade};
use crate::object::Kind;
use crate::pki::{Authority, Keys, SecretData, rotation};
use crate::render::host::{FORMAT, FORMAT_ANNOTATION, Host, stored_record};
use crate::render::protection;

pub struct KeysSecret {
    pub keys: Arc<Keys>,
    pub files: SecretData,
    pub record: Record,
    /// The CA that the spec names now. During a rotation, another CA may still sign.
    pub user_ca: Option<Authority>,
    stored: SecretData,
    metadata: ObjectMeta,
}

impl KeysSecret {
    pub fn history(&self) -> History<'_> {
        History::new(&self.record, &self.metadata)
    }

    /// Stores the record, and puts back any label or annotation that was removed.
    pub async fn record(&mut self, cluster: &Cluster, host: Host<'_>, record: Record) -> Result<(), ReconcileError> {
        self.store(cluster, host, record, self.files.clone()).await
    }

    /// Stores the record and the keys in one write, which fails if the Secret has changed since it was read.
    pub async fn store(
        &mut self,
        cluster: &Cluster,
        host: Host<'_>,
        record: Record,
        files: SecretData,
    ) -> Result<(), ReconcileError> {
        let wanted = host.keys_metadata(&record, &self.metadata);
        let has = |(key, value)| self.metadata.labels.as_ref().and_then(|labels| labels.get(key)) == Some(value);
        let is_marked = wanted.labels.iter().flatten().all(has) && protection::missing(&self.metadata).is_empty();
        if record != self.record || files != self.stored || !is_marked {
            let changed =
                self.stored.keys().chain(files.keys()).filter(|name| self.stored.get(*name) != files.get(*name));
            let data: BTreeMap<_, _> =
                changed.map(|name| (name, files.get(name).map(|text| ByteString(text.clone().into())))).collect();
            let (id, keys) = (host.id(Kind::Secret, host.desired.names.keys_secret()), Keys::load(&files)?);
            self.metadata = cluster.patch(&id, &self.metadata, json!({"metadata": wanted, "data": data})).await?;
            (self.keys, self.record, self.stored, self.files) = (keys.into(), record, files.clone(), files);
        }
        Ok(())
    }
}

impl Reconciler<'_> {
    /// Returns `None` only when it is safe to create new keys.
    pub async fn find_keys_secret(&self) -> Result<Option<KeysSecret>, ReconcileError> {
        let name = self.desired.names.keys_secret();
        let Some(secret) = self.secrets.get(&name) else {
            self.ensure_no_data(name).await?;
            return self.user_ca().await.map(|_| None);
        };
        let id = self.host().id(Kind::Secret, &name);
        let unusable = |cause: String| ReconcileError::invalid_secret(&name, cause);
        match secret.annotations().get(FORMAT_ANNOTATION).map(String::as_str) {
            _ if secret.metadata.deletion_timestamp.is_some() => return Err(cluster::Error::Terminating(id).into()),
            Some(FORMAT) => {}
            Some(other) => {
                return Err(unusable(format!("it has format {other}, which only a newer operator can read")));
            }
            None if Owner::Install(self.desired.names.install.clone()).owns(&secret.metadata) => {
                return Err(unusable(format!("it has no annotation {FORMAT_ANNOTATION}")));
            }
            None => return Err(cluster::Error::Foreign(id).into()),
        }
        let record = stored_record(&secret.metadata).map_err(unusable)?;
        let (stored, user_ca) = (self.secrets.stored(&name), self.user_ca().await?);
        let files = self.with_user_ca(stored.clone(), user_ca.as_ref());
        let keys = Keys::load(&files).map_err(|error| unusable(error.to_string()))?.into();
        Ok(Some(KeysSecret { keys, files, record, user_ca, stored, metadata: secret.metadata.clone() }))
    }

    /// Creates the Secret with new keys, or with the keys from the backup that the spec names.
    pub async fn create_keys_secret(&self) -> Result<KeysSecret, ReconcileError> {
        let (files, record) = match &self.desired.restore {
            Some(restore) => self.inspect_backup(restore).await?,
            None => (Keys::generate(self.desired.ca_validity, self.now)?, Record::new(&self.desired)),
        };
        let user_ca = self.user_ca().await?;
        let files = self.with_user_ca(files, user_ca.as_ref());
        self.mark_earlier_claims().await?;
        let metadata = self.context.host.create(&self.host().keys_secret(&files, &record), false).await?;
        tracing::info!(restored = record.is_restoring(), "stored the keys");
        Ok(KeysSecret { keys: Keys::load(&files)?.into(), stored: files.clone(), files, record, user_ca, metadata })
    }

    fn with_user_ca(&self, mut files: SecretData, user_ca: Option<&Authority>) -> SecretData {
        let issued = self.secrets.stored(&self.desired.names.admin_secret());
        user_ca.inspect(|user_ca| rotation::adopt(&mut files, user_ca, issued.get("ca.crt")));
        files
    }

    /// Returns the record to store for this spec. Fails if the spec conflicts with existing data.
    pub async fn record_for_spec(&self, keys_secret: Option<&KeysSecret>) -> Result<Record, ReconcileError> {
        let Some(keys_secret) = keys_secret else { return Ok(Record::new(&self.desired)) };
        let mut record = keys_secret.record.clone();
        // A record may lack the images, which are optional. The last accepted spec then shows which images have run.
        if record.minor.is_some()
            && record.images.is_empty()
            && let Some(accepted) = self.accepted().filter(|accepted| {
                Some(accepted.release.minor.name) == record.minor.as_deref() && record.restore.is_none()
            })
        {
            upgrade::record_running(&mut record, &accepted, |_| true);
        }
        // The claims need to be read only if the spec asks for a change that existing data would rule out.
        let mut has_data = true;
        if !record.has_served()
            && (record.store != self.desired.store || record.validate_change(&self.desired, true).is_err())
        {
            has_data = self.claims(Some(keys_secret)).await?.iter().any(|claim| claim.is_bound);
        }
        let validated = record
            .validate_change(&self.desired, has_data)
            .map_err(|change| ReconcileError::stalled(Reason::UnsupportedChange, change))?;
        if validated.grown_to != record.grown_to {
            self.grow_volumes(&validated, true).await?;
        }
        Ok(validated)
    }

    async fn user_ca(&self) -> Result<Option<Authority>, ReconcileError> {
        let Some(name) = self.desired.ca_secret.clone() else { return Ok(None) };
        if self.secrets.get(&name).is_none() {
            // A CA that the spec names for the first time has signed nothing yet. Its Secret may arrive in the same sync.
            if self.accepted().is_none_or(|accepted| accepted.ca_secret == self.desired.ca_secret) {
                self.ensure_no_data(name.clone()).await?;
            }
            return Err(ReconcileError::secret_missing(&name, "certificates.caSecretRef"));
        }
        let loaded = Authority::load(&self.secrets.stored(&name), "tls", self.now);
        loaded.map(Some).map_err(|error| ReconcileError::invalid_secret(&name, error))
    }

    /// Fails if anything shows that existing data depends on the missing Secret `name`.
    async fn ensure_no_data(&self, name: String) -> Result<(), ReconcileError> {
        let mut claims = self.claims(None).await?;
        // A claim without our labels and annotations may have lost them. That matters only if our pods would mount it.
        claims.retain(|claim| {
            let is_marked = claim.ownership == Ownership::Owned || has_labels(&claim.metadata, &self.id.name);
            is_marked || claim.ordinal < self.desired.store.replicas()
        });
        if let Some(claim) = claims.iter().find(|claim| claim.is_terminating()) {
            return Err(cluster::Error::Terminating(claim.id.clone()).into());
        }
        let volume = claims.iter().find(|claim| claim.is_bound).map(|claim| claim.id.to_string());
        let admin = self.desired.names.admin_secret();
        let issued = self.secrets.get(&admin).map(|_| self.host().id(Kind::Secret, &admin).to_string());
        let ran = self
            .install
            .status
            .as_ref()
            .and_then(|status| status.version.as_ref())
            .map(|_| "status.version".to_owned());
        let Some(evidence) = volume.or(issued).or(ran) else { return Ok(()) };
        let message = format!(
            "Secret {name} is missing, but {evidence} shows that this install has data. New keys would lock out every \
             client, so none are made: restore the Secret"
        );
        Err(ReconcileError::stalled(Reason::KeysLost, message))
    }
}
