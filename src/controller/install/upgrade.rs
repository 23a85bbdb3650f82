//! Rolls out a new version, one stage at a time.

use std::collections::BTreeMap;

use super::keys::KeysSecret;
use super::reconciler::Reconciler;
use crate::api::Reason;
use crate::controller::error::ReconcileError;
use crate::desired::Record;
use crate::desired::upgrade::{self, STAGES};
use crate::release::Component;
use crate::status::Health;

impl Reconciler<'_> {
    /// `all_answer` says that every server answered in this reconcile, and that every object in Karmada is applied.
    pub async fn upgrade(
        &self,
        keys_secret: &mut KeysSecret,
        health: &BTreeMap<Component, Health>,
        all_answer: bool,
    ) -> Result<(), ReconcileError> {
        let is_rolled_out = |component: Component| health.get(&component).is_none_or(|health| health.rolled_out);
        let mut record = keys_secret.record.clone();
        upgrade::record_running(&mut record, &self.target, |component| {
            health.contains_key(&component) && is_rolled_out(component)
        });
        let stage = upgrade::next_stage(&record, &self.target);
        record.upgrading &= stage.is_some() || !self.desired.components().all(is_rolled_out);
        keys_secret.record(&self.context.host, self.host(), record.clone()).await?;
        let Some(stage) = stage else { return Ok(()) };

        let names = |components: &[Component]| {
            components.iter().map(|component| component.name()).collect::<Vec<_>>().join(", ")
        };
        let (due, awaited): (_, Vec<_>) = (
            names(STAGES[stage]),
            STAGES[..stage].concat().into_iter().filter(|component| !is_rolled_out(*component)).collect(),
        );
        if !awaited.is_empty() {
            return Err(ReconcileError::waiting(
                Reason::Upgrading,
                format!("waiting for {}; next come {due}", names(&awaited)),
            ));
        }
        // The user must be able to roll back a stage whose own pods fail, so only the earlier stages need to answer.
        if !all_answer && STAGES[stage..].concat().into_iter().all(is_rolled_out) {
            return Err(ReconcileError::waiting(
                Reason::Upgrading,
                format!("waiting for every server to answer; next come {due}"),
            ));
        }
        if !record.upgrading {
            self.back_up_for_upgrade(keys_secret).await?;
            // The next reconcile may have to apply the new CRDs before the first stage begins.
            keys_secret.record(&self.context.host, self.host(), Record { upgrading: true, ..record }).await?;
            return Err(ReconcileError::Requeue);
        }
        upgrade::release(&mut record, &self.target, STAGES[stage].iter().copied());
        keys_secret.record(&self.context.host, self.host(), record).await?;
        let message = format!("rolling out the new version of {due}");
        self.emit_event(Reason::Upgrading, &message).await;
        Err(ReconcileError::waiting(Reason::Upgrading, message))
    }
}
