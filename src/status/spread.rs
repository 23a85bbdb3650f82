//! The condition that warns when the loss of one node would stop a replicated component.

use std::collections::BTreeMap;

use super::conditions::Conditions;
use crate::api::Reason;
use crate::observed::Healths;
use crate::release::Component::{self, Etcd};

pub const REPLICAS_SPREAD: &str = "ReplicasSpread";

/// An install in which no component has several pods does not get the condition.
pub fn set(conditions: &mut Conditions, health: &Healths) {
    // During a rollout, old and new pods may share a node for a moment.
    if health.is_empty() || health.values().any(|health| !health.rolled_out) {
        return conditions.keep(REPLICAS_SPREAD);
    }
    if health.values().all(|health| health.nodes.len() < 2) {
        return;
    }
    let shared = Vec::from_iter(health.iter().filter_map(|(component, health)| shared_node(*component, &health.nodes)));
    if shared.is_empty() {
        return conditions.set(REPLICAS_SPREAD, true, "Spread", "");
    }
    let message = format!("{}. To move pods to other nodes, see docs/nodes.md", shared.join("; "));
    conditions.set(REPLICAS_SPREAD, false, Reason::SharedNode, &message);
}

/// etcd needs a majority, so no two of its members should share a node. Any other component needs only one pod.
fn shared_node(component: Component, nodes: &[String]) -> Option<String> {
    let mut pods_on = BTreeMap::<_, usize>::new();
    nodes.iter().for_each(|node| *pods_on.entry(node).or_default() += 1);
    let (node, pods) = pods_on.into_iter().max_by_key(|(_, pods)| *pods)?;
    let is_at_risk = pods > 1 && (component == Etcd || pods == nodes.len());
    is_at_risk.then(|| format!("{pods} of the {} pods of {} run on node {node}", nodes.len(), component.name()))
}

#[cfg(test)]
mod tests {
    use k8s_openapi::jiff::Timestamp;

    use super::*;
    use crate::api::Summary;
    use crate::observed::Health;
    use crate::release::Component::Scheduler;

    fn after(previous: &Summary, etcd: &str, scheduler: &str, rolled_out: bool) -> Summary {
        let on =
            |nodes: &str| Health { nodes: nodes.chars().map(Into::into).collect(), rolled_out, ..Health::default() };
        let mut conditions = Conditions::after(previous, None, Timestamp::UNIX_EPOCH);
        set(&mut conditions, &[(Etcd, on(etcd)), (Scheduler, on(scheduler))].into());
        conditions.finish()
    }

    #[test]
    fn the_condition_is_false_if_etcd_members_share_a_node_or_all_replicas_do() {
        for (etcd, scheduler, expected) in [
            ("a", "a", None),
            ("abc", "ab", Some(("True", ""))),
            ("a", "aab", Some(("True", ""))),
            ("aba", "a", Some(("False", "2 of the 3 pods of etcd run on node a"))),
            ("abc", "bb", Some(("False", "2 of the 2 pods of karmada-scheduler run on node b"))),
        ] {
            let summary = after(&Summary::default(), etcd, scheduler, true);
            let found = summary.find(REPLICAS_SPREAD);
            let found = found.map(|found| (found.status.as_str(), found.message.split('.').next().unwrap()));
            assert_eq!(found, expected, "{etcd} {scheduler}");
        }
    }

    #[test]
    fn the_condition_does_not_change_during_a_rollout() {
        let spread = after(&Summary::default(), "abc", "a", true);
        assert_eq!(after(&spread, "abc", "aa", false), spread);
    }
}
