//! Tells OLM not to replace the operator while an install is in the middle of a change.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use kube::core::DynamicObject;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::cluster::{Cluster, Error};
use crate::object::Id;

const UPGRADEABLE: &str = "Upgradeable";

/// The installs that are in the middle of a change.
#[derive(Clone, Default)]
pub struct Changing(watch::Sender<BTreeSet<String>>);

impl Changing {
    pub fn set(&self, id: &Id, is_changing: bool) {
        let install = id.with_namespace();
        self.0.send_if_modified(
            |installs| if is_changing { installs.insert(install) } else { installs.remove(&install) },
        );
    }

    /// Keeps the OperatorCondition up to date. Does nothing if there is none, which is the case without OLM.
    pub async fn report(&self, host: &Cluster, condition: Option<Id>) -> Infallible {
        let Some(id) = condition else { return std::future::pending().await };
        let mut installs = self.0.subscribe();
        // Wait before the first write. The set is empty until the installs have been reconciled once.
        let mut delay = Duration::from_secs(10);
        loop {
            let _ = timeout(delay, installs.changed()).await;
            let first = installs.borrow_and_update().first().cloned();
            delay = match write_condition(host, &id, first).await {
                Ok(()) => Duration::from_secs(300),
                Err(error) => {
                    tracing::warn!(%error, "cannot tell OLM whether an upgrade is safe");
                    Duration::from_secs(5)
                }
            };
        }
    }
}

async fn write_condition(host: &Cluster, id: &Id, changing: Option<String>) -> Result<(), Error> {
    let Some(live) = host.get::<DynamicObject>(id).await? else { return Ok(()) };
    let current = live.data["spec"]["conditions"].as_array().cloned().unwrap_or_default();
    let Some(conditions) = updated(current, changing, Timestamp::now()) else { return Ok(()) };
    host.patch(id, &live.metadata, json!({"spec": {"conditions": conditions}})).await.map(drop)
}

/// Returns the conditions to write, or `None` if they are up to date. Conditions of other types stay untyped, so that
/// they are written back unchanged.
fn updated(mut conditions: Vec<Value>, changing: Option<String>, now: Timestamp) -> Option<Vec<Value>> {
    let (status, reason, message) = match changing {
        Some(install) => ("False", "ChangeUnderWay", format!("{install} is rolling out a change")),
        None => ("True", "Idle", "no install is in the middle of a change".into()),
    };
    let ours = conditions.extract_if(.., |condition| condition["type"] == UPGRADEABLE);
    let ours: Vec<Condition> = ours.filter_map(|condition| serde_json::from_value(condition).ok()).collect();
    if ours.iter().any(|condition| condition.message == message) {
        return None;
    }
    let same_status = ours.into_iter().find(|condition| condition.status == status);
    conditions.push(json!(Condition {
        type_: UPGRADEABLE.into(),
        status: status.into(),
        reason: reason.into(),
        message,
        last_transition_time: same_status.map_or(Time(now), |same| same.last_transition_time),
        observed_generation: None,
    }));
    Some(conditions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_changes_only_with_the_status_and_other_conditions_are_kept() {
        let (earlier, now) = ("2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z");
        let other = json!({"type": "Other", "unknown": 1});
        for (before, after, expected) in [
            (None, None, None),
            (Some("a"), Some("a"), None),
            (None, Some("a"), Some(("False", now))),
            (Some("a"), Some("b"), Some(("False", earlier))),
            (Some("a"), None, Some(("True", now))),
        ] {
            let stored = updated(vec![other.clone()], before.map(Into::into), earlier.parse().unwrap()).unwrap();
            let written = updated(stored, after.map(Into::into), now.parse().unwrap());
            assert_eq!(
                written.map(|all| json!([all.len(), all[0], all[1]["status"], all[1]["lastTransitionTime"]])),
                expected.map(|(status, since)| json!([2, other, status, since])),
                "{before:?} {after:?}"
            );
        }
    }
}
