//! Interprets the status of a RootSync.

use serde::Deserialize;
use serde_json::Value;

use crate::api::{Reason, SyncStatus};
use crate::observed::one_line;
use crate::progress::NotReady;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RootSyncStatus {
    observed_generation: Option<i64>,
    last_synced_commit: Option<String>,
    conditions: Option<Vec<Condition>>,
    source: Option<Stage>,
    rendering: Option<Stage>,
    sync: Option<Stage>,
}

#[derive(Deserialize)]
struct Condition {
    r#type: Option<String>,
    status: Option<String>,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Stage {
    commit: Option<String>,
    errors: Option<Vec<StageError>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StageError {
    error_message: Option<String>,
}

impl RootSyncStatus {
    fn true_condition(&self, type_: &str) -> Option<&Condition> {
        let mut conditions = self.conditions.iter().flatten();
        conditions.find(|found| found.r#type.as_deref() == Some(type_) && found.status.as_deref() == Some("True"))
    }

    fn first_error(&self) -> Option<String> {
        let mut stages = [&self.source, &self.rendering, &self.sync].into_iter().flatten();
        stages.find_map(|stage| non_empty_line(&stage.errors.as_ref()?.first()?.error_message))
    }
}

/// A RootSync has no Ready condition. It is synced when its last fetched commit is also its last synced commit.
pub fn check_status(root_sync: &Value) -> (SyncStatus, Option<NotReady>) {
    // A status that is missing or has the wrong types counts as empty.
    let status = RootSyncStatus::deserialize(&root_sync["status"]).unwrap_or_default();
    let is_current = status.observed_generation == root_sync["metadata"]["generation"].as_i64();
    let stalled = status.true_condition("Stalled").and_then(|stalled| non_empty_line(&stalled.message));
    let error = stalled.clone().or_else(|| status.first_error()).filter(|_| is_current);
    let commit = non_empty_line(&status.last_synced_commit);
    let fetched = status.source.as_ref().and_then(|source| non_empty_line(&source.commit));
    let is_synced =
        is_current && status.true_condition("Reconciling").is_none() && commit.is_some() && commit == fetched;
    let not_ready = match &error {
        Some(error) => Some(NotReady {
            stalled: stalled.is_some(),
            ..NotReady::waiting(Reason::SyncFailed, format!("Config Sync: {error}"))
        }),
        None if is_synced => None,
        None => Some(NotReady::waiting(Reason::Syncing, "waiting for Config Sync to sync")),
    };
    (SyncStatus { commit, error }, not_ready)
}

fn non_empty_line(text: &Option<String>) -> Option<String> {
    text.as_deref().filter(|text| !text.is_empty()).map(one_line)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_fetched_commit_without_errors_counts_as_synced() {
        let failure = json!({"commit": "a", "errors": [{"errorMessage": "KNV2004: cannot\nfetch"}]});
        let stalled = json!([{"type": "Stalled", "status": "True", "message": "no Secret"}]);
        for (change, expected) in [
            (json!({}), None),
            (json!({"observedGeneration": 1, "source": failure}), Some((Reason::Syncing, false))),
            (json!({"source": {"commit": "b"}}), Some((Reason::Syncing, false))),
            (json!({"source": {}, "lastSyncedCommit": null}), Some((Reason::Syncing, false))),
            (json!({"source": failure}), Some((Reason::SyncFailed, false))),
            (json!({"conditions": stalled}), Some((Reason::SyncFailed, true))),
        ] {
            let mut status = json!({"observedGeneration": 2, "lastSyncedCommit": "a", "source": {"commit": "a"}});
            status.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
            let (_, not_ready) = check_status(&json!({"metadata": {"generation": 2}, "status": status}));
            assert_eq!(not_ready.map(|not_ready| (not_ready.reason, not_ready.stalled)), expected, "{change}");
        }
    }
}
