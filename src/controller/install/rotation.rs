//! Takes the steps of a rotation of the CAs, each once everyone has the files of the last.

use std::time::Duration;

use kube::ResourceExt;

use super::converge::Pass;
use super::keys::Vault;
use crate::api::{KarmadaMember, Reason, SyncMode};
use crate::controller::setback::Setback;
use crate::object::Kind;
use crate::pki::Files;
use crate::pki::rotation::{self, Phase, Wish};
use crate::plan::Record;

impl Pass<'_> {
    pub async fn begin_rotation(&self, vault: &mut Vault) -> Result<(), Setback> {
        let request = self.target.rotation_request().or(vault.record.rotated_for.clone());
        let wish = Wish {
            own_ca: vault.own_ca.as_ref(),
            is_requested: request != vault.record.rotated_for,
            validity: self.target.ca_validity,
        };
        if let Some(files) = rotation::begin(&vault.files, &wish, self.now)? {
            self.take_step(vault, Record { rotated_for: request, ..vault.record.clone() }, files).await?;
        }
        if rotation::phase(&vault.files) == Phase::Trusting && rotation::is_overdue(&vault.keys, self.now) {
            self.take_step(vault, vault.record.clone(), rotation::advance(&vault.files)).await?;
        }
        Ok(())
    }

    /// `is_calm` says that every pod has the current files, and every CA bundle inside Karmada is current.
    pub async fn rotate(&self, vault: &mut Vault, is_calm: bool) -> Result<(), Setback> {
        let step = match rotation::phase(&vault.files) {
            Phase::Settled => return Ok(()),
            Phase::Trusting => "step 1 of 3, trusting the new CAs",
            Phase::Signing => "step 2 of 3, signing with the new CAs",
        };
        let waiting = |what: &str| Err(Setback::waiting(Reason::RotatingCA, format!("{step}: waiting for {what}")));
        if !is_calm {
            return waiting("the pods");
        }
        let lasted = vault.record.rotated_at.and_then(|since| Duration::try_from(self.now.duration_since(since)).ok());
        if lasted.is_some_and(|lasted| lasted < self.target.ca_overlap) {
            return waiting("spec.certificates.overlap to pass");
        }
        if let Some(member) = self.lagging_member(&vault.keys.trust()).await? {
            return waiting(&format!(
                "the agent or the estimator of KarmadaMember {member}; if its cluster is gone, delete it"
            ));
        }
        self.take_step(vault, vault.record.clone(), rotation::advance(&vault.files)).await?;
        Err(Setback::Again)
    }

    async fn take_step(&self, vault: &mut Vault, record: Record, files: Files) -> Result<(), Setback> {
        vault.store(&self.context.host, self.host(), Record { rotated_at: Some(self.now), ..record }, files).await?;
        let message = match rotation::phase(&vault.files) {
            Phase::Trusting => "the new CAs are trusted beside the old ones",
            Phase::Signing => "the new CAs sign; fetch the admin kubeconfig anew",
            Phase::Settled => "the old CAs are no longer trusted",
        };
        self.announce(Reason::RotatingCA, message).await;
        Ok(())
    }

    async fn lagging_member(&self, trust: &str) -> Result<Option<String>, Setback> {
        let members = match self.context.host.list::<KarmadaMember>(Kind::Member, self.id.namespace(), "").await {
            // Without their CRD there are none.
            Err(error) if error.has_code(404) => Vec::new(),
            listed => listed?,
        };
        let lags = |member: &&KarmadaMember| {
            let (settings, status) = (&member.spec.settings, member.status.clone().unwrap_or_default());
            let holds_files = settings.sync_mode == SyncMode::Pull
                || settings.estimator.as_ref().is_some_and(|one| one.enabled == Some(true));
            member.spec.install_ref.name == self.id.name
                && member.metadata.deletion_timestamp.is_none()
                && holds_files
                && status.trust.is_some_and(|had| had != trust)
        };
        Ok(members.iter().find(lags).map(ResourceExt::name_any))
    }
}
