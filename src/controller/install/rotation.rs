//! Rotates the CAs. Each step begins once every pod and member has the certificates of the step before.

use std::time::Duration;

use kube::ResourceExt;

use super::keys::KeysSecret;
use super::reconciler::Reconciler;
use crate::api::{KarmadaMember, Reason, SyncMode};
use crate::controller::error::ReconcileError;
use crate::desired::Record;
use crate::object::Kind;
use crate::pki::SecretData;
use crate::pki::rotation::{self, Phase, RotationRequest};

impl Reconciler<'_> {
    pub async fn begin_rotation(&self, keys_secret: &mut KeysSecret) -> Result<(), ReconcileError> {
        let token = self.target.rotation_request().or(keys_secret.record.rotated_for.clone());
        let request = RotationRequest {
            user_ca: keys_secret.user_ca.as_ref(),
            is_requested: token != keys_secret.record.rotated_for,
            validity: self.target.ca_validity,
        };
        if let Some(files) = rotation::begin(&keys_secret.files, &request, self.now)? {
            self.take_step(keys_secret, Record { rotated_for: token, ..keys_secret.record.clone() }, files).await?;
        }
        if rotation::phase(&keys_secret.files) == Phase::Trusting
            && rotation::has_expired_ca(&keys_secret.keys, self.now)
        {
            self.take_step(keys_secret, keys_secret.record.clone(), rotation::advance(&keys_secret.files)).await?;
        }
        Ok(())
    }

    /// `is_rolled_out` says that every pod has the current files, and every CA bundle inside Karmada is current.
    pub async fn rotate(&self, keys_secret: &mut KeysSecret, is_rolled_out: bool) -> Result<(), ReconcileError> {
        let step = match rotation::phase(&keys_secret.files) {
            Phase::Settled => return Ok(()),
            Phase::Trusting => "step 1 of 3, trusting the new CAs",
            Phase::Signing => "step 2 of 3, signing with the new CAs",
        };
        let waiting =
            |what: &str| Err(ReconcileError::waiting(Reason::RotatingCA, format!("{step}: waiting for {what}")));
        if !is_rolled_out {
            return waiting("the pods");
        }
        let lasted =
            keys_secret.record.rotated_at.and_then(|since| Duration::try_from(self.now.duration_since(since)).ok());
        if lasted.is_some_and(|lasted| lasted < self.target.ca_overlap) {
            return waiting("spec.certificates.overlap to pass");
        }
        if let Some(member) = self.lagging_member(&keys_secret.keys.trust()).await? {
            return waiting(&format!(
                "the agent or the estimator of KarmadaMember {member}; if its cluster is gone, delete it"
            ));
        }
        self.take_step(keys_secret, keys_secret.record.clone(), rotation::advance(&keys_secret.files)).await?;
        Err(ReconcileError::Requeue)
    }

    async fn take_step(
        &self,
        keys_secret: &mut KeysSecret,
        record: Record,
        files: SecretData,
    ) -> Result<(), ReconcileError> {
        keys_secret
            .store(&self.context.host, self.host(), Record { rotated_at: Some(self.now), ..record }, files)
            .await?;
        let message = match rotation::phase(&keys_secret.files) {
            Phase::Trusting => "the new CAs are trusted beside the old ones",
            Phase::Signing => "the new CAs sign; fetch the admin kubeconfig again",
            Phase::Settled => "the old CAs are no longer trusted",
        };
        self.emit_event(Reason::RotatingCA, message).await;
        Ok(())
    }

    async fn lagging_member(&self, trust: &str) -> Result<Option<String>, ReconcileError> {
        let members = match self.context.host.list::<KarmadaMember>(Kind::Member, self.id.namespace(), "").await {
            // If the KarmadaMember CRD is not installed, there are no members.
            Err(error) if error.has_code(404) => Vec::new(),
            listed => listed?,
        };
        let lags = |member: &&KarmadaMember| {
            let (settings, status) = (&member.spec.settings, member.status.clone().unwrap_or_default());
            let has_certificates = settings.sync_mode == SyncMode::Pull
                || settings.estimator.as_ref().is_some_and(|estimator| estimator.enabled == Some(true));
            member.spec.install_ref.name == self.id.name
                && member.metadata.deletion_timestamp.is_none()
                && has_certificates
                && status.trust.is_some_and(|had| had != trust)
        };
        Ok(members.iter().find(lags).map(ResourceExt::name_any))
    }
}
