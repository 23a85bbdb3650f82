//! Decides whether an etcd that does not answer has lost its quorum.

use std::collections::BTreeSet;

use super::damage::has_lost_data;
use crate::api::Reason;
use crate::observed::{Observed, STALL_TIMEOUT};
use crate::progress::{DONE, NotReady, Outcome};
use crate::state::Members;

/// `ready` is the number of ready members. Members that are only restarting get [`STALL_TIMEOUT`] to come back.
pub fn check(members: &Members, ready: usize, observed: &Observed) -> Outcome {
    let (children, pods) = (&observed.children, members.pods);
    let is_half = |test: &dyn Fn(usize) -> bool| (0..pods).filter(|ordinal| test(*ordinal)).count() * 2 >= pods;
    let has_no_data = |ordinal| has_lost_data(members, children, ordinal);
    let is_gone = |ordinal| has_no_data(ordinal) || children.lost_node_of_etcd(ordinal).is_some();
    let is_long = observed.unready_since().is_some_and(|since| observed.now.duration_since(since) >= STALL_TIMEOUT);
    // With a single member, the problem of its pod is a more useful message than a lost quorum.
    if ready * 2 > pods || !(is_half(&is_gone) || (is_long && pods > 1)) {
        return DONE;
    }
    let nodes = BTreeSet::from_iter((0..pods).filter_map(|ordinal| children.lost_node_of_etcd(ordinal)));
    let message = match Vec::from_iter(nodes).as_slice() {
        [] => "etcd has lost its quorum. Bring its members back, or recover from a member that has its data, or \
               restore a backup into a new install; see docs/etcd.md"
            .into(),
        [node] => lost_with(&format!("node {node} is")),
        nodes => lost_with(&format!("the nodes {} are", nodes.join(", "))),
    };
    // A node may only be rebooting, whereas lost data does not come back.
    NotReady { reason: Reason::QuorumLost, message, stalled: is_long || is_half(&has_no_data) }.into_outcome()
}

fn lost_with(nodes_are: &str) -> String {
    format!(
        "etcd has lost its quorum, because {nodes_are} not ready. Keep etcd's PVCs. etcd recovers by itself when the \
         nodes are back. If they will not come back, follow the steps in docs/nodes.md"
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::observed::tests::with_etcd_pods;
    use crate::state::tests::served;

    #[test]
    fn a_quorum_that_is_lost_with_its_nodes_is_reported_at_once_and_names_them() {
        // The members 0 and 1 run on node-0, and the member 2 on node-1.
        for (pods, expected) in [
            ("node-down up up", None),
            ("node-down down up", None),
            ("node-down", Some(("node node-0 is not ready", false))),
            ("node-down node-down up", Some(("node node-0 is not ready", false))),
            ("up node-down node-down", Some(("the nodes node-0, node-1 are not ready", false))),
            ("up emptied node-down", Some(("node node-1 is not ready", false))),
            ("up emptied emptied", Some(("Bring its members back", true))),
        ] {
            let state = served(json!({"etcd": {"replicas": pods.split(' ').count()}}));
            let outcome = check(state.members().unwrap(), pods.matches("up").count(), &with_etcd_pods(pods));
            match (NotReady::of(&outcome), expected) {
                (Some(found), Some((words, stalled))) => {
                    assert!(found.message.contains(words) && found.stalled == stalled, "{pods}: {found:?}")
                }
                (found, _) => assert!(found.is_none() && expected.is_none(), "{pods}: {found:?}"),
            }
        }
    }
}
