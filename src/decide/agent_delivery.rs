//! Reads from an agent's own Work whether the agent runs with the objects that the operator last gave it.

use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;

use crate::api::Reason;
use crate::desired::MemberNames;
use crate::karmada::{KarmadaCluster, WorkStatus};
use crate::object::Kind;
use crate::progress::{DONE, Error, Outcome, waiting};

/// The status of a Deployment, as an agent reports it.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Rollout {
    resource_template_generation: i64,
    generation: i64,
    observed_generation: i64,
    replicas: i32,
    updated_replicas: i32,
    available_replicas: i32,
}

/// Whether every pod of the agent is available, and runs with the objects of this `revision`.
pub fn is_rolled_out(work: &WorkStatus, revision: i64) -> bool {
    let is_applied = work.conditions.iter().flatten().any(|one| one.r#type == "Applied" && one.is_true());
    let mut statuses = work.manifest_statuses.iter().flatten();
    let deployment = statuses.find(|one| one.identifier.kind.as_deref() == Some(Kind::Deployment.name()));
    let rollout = deployment.and_then(|one| Rollout::deserialize(&one.status).ok()).unwrap_or_default();
    is_applied
        && rollout.resource_template_generation == revision
        && rollout.observed_generation >= rollout.generation
        && rollout.replicas > 0
        && [rollout.updated_replicas, rollout.available_replicas] == [rollout.replicas; 2]
}

/// `expiry` belongs to the last certificate that the agent is known to use.
pub fn agent_state(
    names: &MemberNames,
    cluster: Option<&KarmadaCluster>,
    is_rolled_out: bool,
    expiry: Option<Timestamp>,
    now: Timestamp,
) -> Outcome {
    let command = format!("`karmada-install agent-manifest -n {} {}`", names.namespace, names.member);
    // Only Karmada's heartbeat monitor sets Unknown.
    let is_connected = cluster.and_then(KarmadaCluster::ready).is_some_and(|ready| ready.status != "Unknown");
    let message = match expiry {
        _ if is_connected && is_rolled_out => return DONE,
        _ if is_connected => {
            let message = "waiting for the agent to update itself; if this lasts, check the pods and the log of \
                           Deployment karmada-system/karmada-agent in the cluster";
            return waiting(Reason::RollingOut, message);
        }
        Some(expiry) if expiry <= now => {
            let message = format!("the agent's certificate expired at {expiry}; apply {command} in the cluster again");
            return Err(Error::stalled(Reason::AgentLockedOut, message));
        }
        Some(expiry) => format!(
            "the agent has stopped reporting; check its pod and its route to Karmada. Its certificate is valid until \
             {expiry}"
        ),
        None => format!(
            "no agent has connected yet; apply the output of {command} in the cluster. If you have, check spec.clusterID \
             and the agent's log"
        ),
    };
    waiting(Reason::WaitingForAgent, message)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::observed::tests::at;
    use crate::progress::reason_of;

    #[test]
    fn a_rollout_counts_only_once_no_pod_has_the_earlier_objects() {
        for (applied, changes, expected) in [
            ("True", json!({}), true),
            ("False", json!({}), false),
            ("True", json!({"resourceTemplateGeneration": 6}), false),
            ("True", json!({"observedGeneration": 1}), false),
            ("True", json!({"replicas": 2, "availableReplicas": 2}), false),
            ("True", json!({"availableReplicas": 0}), false),
            ("True", json!({"replicas": 0, "updatedReplicas": 0, "availableReplicas": 0}), false),
            ("True", json!({"replicas": "many"}), false),
        ] {
            let mut status = json!({"resourceTemplateGeneration": 7, "generation": 2, "observedGeneration": 2,
                "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1});
            status.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
            let statuses =
                json!([{"identifier": {"kind": "Secret"}}, {"identifier": {"kind": "Deployment"}, "status": status}]);
            let work = json!({"conditions": [{"type": "Applied", "status": applied}], "manifestStatuses": statuses});
            assert_eq!(is_rolled_out(&serde_json::from_value(work).unwrap(), 7), expected, "{applied} {changes}");
        }
    }

    #[test]
    fn a_silent_agent_is_locked_out_only_once_its_certificate_has_expired() {
        for (ready, is_rolled_out, expiry, expected) in [
            (Some("True"), true, Some(9), None),
            (Some("True"), false, Some(1), Some(Reason::RollingOut)),
            (None, false, None, Some(Reason::WaitingForAgent)),
            (Some("Unknown"), true, Some(9), Some(Reason::WaitingForAgent)),
            (Some("Unknown"), false, Some(5), Some(Reason::AgentLockedOut)),
        ] {
            let conditions = Value::from_iter(ready.map(|status| json!({"type": "Ready", "status": status})));
            let cluster =
                serde_json::from_value(json!({"metadata": {}, "status": {"conditions": conditions}})).unwrap();
            let outcome = agent_state(&MemberNames::default(), Some(&cluster), is_rolled_out, expiry.map(at), at(5));
            assert_eq!(reason_of(&outcome), expected, "{ready:?} {expiry:?}");
        }
    }
}
