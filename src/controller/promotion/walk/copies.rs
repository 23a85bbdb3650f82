//! The copies that a walk puts into Karmada, to ask about them and to see whether they are taken unchanged.

use serde_json::Value;

use super::Walk;
use crate::api::ObjectOutcome::{Failed, Planned};
use crate::cluster::{self, AnyObject, Cluster, in_parallel};
use crate::controller::error::ReconcileError;
use crate::controller::promotion::scratch::scratch_of;
use crate::object::{Id, Kind};
use crate::promotion::interpreters::Interpreter;
use crate::promotion::{Entry, template};

impl Walk<'_, '_> {
    /// Puts a copy of each object into Karmada, for good where there is something to ask, and else in a dry run. One
    /// that comes back changed would be changed in the member too, and might restart its pods. Returns the copies' UIDs.
    pub(super) async fn store(&mut self, due: &[usize]) -> Result<Vec<(usize, Value)>, ReconcileError> {
        let mut tried = Vec::new();
        for index in due {
            let Entry { id, outcome, .. } = &self.entries[*index];
            let dry_run = self.interpreter(&id.kind) == Interpreter::None;
            let is_plain = [Kind::ConfigMap, Kind::Secret, Kind::ServiceAccount, Kind::Namespace].contains(&id.kind);
            if !dry_run || (*outcome == Planned && !is_plain) {
                self.scratch.open(id.namespace()).await?;
                tried.push((*index, dry_run));
            }
        }
        let results = in_parallel(tried.iter().map(|(index, dry_run)| {
            self.scratch.store(&self.entries[*index].id, &self.entries[*index].template, *dry_run)
        }))
        .await;
        let mut all = Vec::new();
        for ((index, _), result) in tried.into_iter().zip(results) {
            let entry = &mut self.entries[index];
            let stored = match result {
                Err(cluster::Error::Refused { code: 400 | 403 | 422, message, .. }) => {
                    entry.conclude(Failed, template::refusal(&entry.id, &message));
                    continue;
                }
                stored => stored.map_err(ReconcileError::in_karmada)?,
            };
            let mut changes = template::differences(
                &template::askable(&entry.id.kind, &entry.template),
                &template::of(&entry.id.kind, stored.clone()),
            );
            changes.retain(|change| !change.is_added || change.path.starts_with("spec.template."));
            if changes.is_empty() {
                all.push((index, stored["metadata"]["uid"].clone()));
            } else {
                let remedy = "run it with the member's Kubernetes minor, feature gates and CRD";
                entry.conclude(
                    Failed,
                    format!("Karmada's API server would change {}; {remedy}", template::describe(&changes)),
                );
            }
        }
        Ok(all)
    }
}

/// Karmada's template of this name. A copy that was made for a question is removed, and is none.
pub async fn existing(api: &Cluster, id: &Id) -> Result<Option<Value>, cluster::Error> {
    let Some(found) = api.get::<AnyObject>(id).await? else { return Ok(None) };
    if found.metadata.deletion_timestamp.is_some() {
        return Err(cluster::Error::Terminating(id.clone()));
    }
    if scratch_of(&found.metadata).is_some() {
        return api.delete_if(id, |live| scratch_of(live).is_some()).await.map(|()| None);
    }
    Ok(Some(found.into()))
}
