//! Tells OLM not to replace the operator while an install is in the middle of a change.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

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
    let (status, reason, message) = match changing {
        Some(install) => ("False", "ChangeUnderWay", format!("{install} is rolling out a change")),
        None => ("True", "Idle", "no install is in the middle of a change".into()),
    };
    let all = live.data["spec"]["conditions"].as_array().cloned().unwrap_or_default();
    let (ours, mut conditions): (Vec<Value>, Vec<Value>) =
        all.into_iter().partition(|condition| condition["type"] == UPGRADEABLE);
    if ours.iter().any(|condition| condition["message"] == message) {
        return Ok(());
    }
    let since =
        ours.iter().find(|condition| condition["status"] == status).map(|same| same["lastTransitionTime"].clone());
    let since = since.unwrap_or_else(|| json!(Timestamp::now().strftime("%FT%TZ").to_string()));
    conditions.push(json!({
        "type": UPGRADEABLE, "status": status, "reason": reason, "message": message, "lastTransitionTime": since,
    }));
    host.patch(id, &live.metadata, json!({"spec": {"conditions": conditions}})).await.map(drop)
}
