//! The order of the steps that lead from a validated spec to a running control plane.
//!
//! Each step is safe to repeat. No step blocks: it returns what it waits for, and the status reports that.

use super::ResourceCache;
use super::keys::KeysSecret;
use super::reconciler::Reconciler;
use crate::api::Reason;
use crate::controller::error::ReconcileError;
use crate::desired::{Desired, Record};
use crate::pki::rotation::{self, Phase};
use crate::status::Report;

/// The result of validating a spec against the stored state.
pub struct Validated {
    /// This is `None` only if the install has no data yet, so that the operator may create keys.
    pub keys_secret: Option<KeysSecret>,
    /// The record to store for this spec.
    pub record: Record,
}

impl Reconciler<'_> {
    pub async fn reconcile(
        &mut self,
        validated: Validated,
        cache: &mut ResourceCache,
        report: &mut Report,
    ) -> Result<(), ReconcileError> {
        let mut keys_secret = self.accept(validated, cache).await?;
        let annotated = self.annotate_claims(&keys_secret).await;
        self.begin_rotation(&mut keys_secret).await?;
        self.desired = Desired {
            is_rotating: rotation::phase(&keys_secret.files) != Phase::Settled,
            ..self.target.at_current_step(&keys_secret.record)
        };
        self.restore_data(&mut keys_secret).await?;

        let applied = self.apply(&keys_secret, cache, report).await;
        if report.health.is_empty() {
            return applied;
        }
        // No later step may act on an etcd that is empty or belongs to another install.
        if applied.as_ref().is_err_and(ReconcileError::is_wrong_data) {
            self.replace_pods(&keys_secret, &cache.applier, true, &mut report.health).await?;
            return applied;
        }

        // Each call below makes at most one change, and returns what it then waits for.
        let etcd = self.reconcile_etcd(&mut keys_secret, &mut cache.etcd, &report.health).await;
        let damaged = self.ensure_no_member_is_damaged(&keys_secret.record);
        let resized = self.may_resize(&keys_secret.record);
        let grown = self.grow_volumes(&keys_secret.record, false).await;
        // A full etcd must not block the rollout, because a larger quota takes effect only in new pods.
        let may_roll_etcd = etcd.as_ref().err().is_none_or(|error| error.reason() == Some(Reason::EtcdFull));
        self.replace_pods(&keys_secret, &cache.applier, may_roll_etcd, &mut report.health).await?;
        let has_bad_data =
            etcd.as_ref().is_err_and(|error| error.is_wrong_data() || error.reason() == Some(Reason::EtcdInconsistent));
        let backups = if has_bad_data { Ok(()) } else { self.run_backup_schedule(&keys_secret, report).await };
        let all_answer = applied.is_ok() && etcd.is_ok();
        let upgraded = self.upgrade(&mut keys_secret, &report.health, all_answer).await;
        let is_rolled_out = all_answer && report.health.values().all(|health| health.rolled_out);
        let rotated = self.rotate(&mut keys_secret, is_rolled_out).await;
        ReconcileError::first_cause([damaged, etcd, upgraded, rotated, applied, resized, grown, annotated, backups])
    }

    /// Stores the keys, the record and the spec. This comes before any workload changes, so that the operator cannot
    /// go back to the earlier spec after a crash.
    async fn accept(&self, validated: Validated, cache: &ResourceCache) -> Result<KeysSecret, ReconcileError> {
        let (mut keys_secret, record) = match validated {
            Validated { keys_secret: Some(keys_secret), record } => (keys_secret, record),
            _ => {
                let keys_secret = self.create_keys_secret().await?;
                let record = keys_secret.record.clone();
                (keys_secret, record)
            }
        };
        if keys_secret.record.store != record.store {
            self.delete_unused_storage(&keys_secret, &cache.applier).await?;
        }
        keys_secret.record(&self.context.host, self.host(), record).await?;
        if self.is_a_change() {
            cache.applier.apply(&self.host().spec_secret(), self.view).await?;
        }
        Ok(keys_secret)
    }

    /// Reports on a suspended install, and changes nothing.
    pub async fn observe(&self, cache: &mut ResourceCache, report: &mut Report) -> Result<(), ReconcileError> {
        self.describe(report);
        let Some(keys_secret) = self.find_keys_secret().await? else { return Ok(()) };
        let signer = self.signer(&keys_secret.keys);
        let observed = self.observe_karmada_api(&mut cache.karmada_api, &signer, &report.health).await;
        let desired = self.accepted().as_ref().unwrap_or(&self.desired).at_current_step(&keys_secret.record);
        self.register(desired, &keys_secret, cache, observed.is_ok());
        observed
    }
}
