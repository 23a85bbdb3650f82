//! Ends a lost quorum on request. All members stop, one member's database is copied into a new cluster, and the usual
//! change of members then adds the others again.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use super::damage::has_lost_data;
use crate::api::Reason;
use crate::decide::decision::{Action, Decision};
use crate::desired::{DataFolder, Desired, MAX_ETCD_MEMBERS};
use crate::observed::{Children, Observed};
use crate::progress::{DONE, Error, Outcome, REQUEUE, waiting};
use crate::release::Component::Etcd;
use crate::state::{Members, Recovery, State};

/// Whether the spec has a request that the operator has not acted on.
pub fn is_requested(desired: &Desired, members: &Members) -> bool {
    desired.recovery.as_ref().is_some_and(|wanted| members.recovered_for.as_ref() != Some(&wanted.request))
}

/// Begins, cancels or ignores a recovery. The outcome is done if the request needs nothing. `has_leader` says whether
/// any member has answered as etcd's leader.
pub fn on_request(desired: &Desired, state: &State, observed: &Observed, has_leader: bool) -> Decision {
    let (Some(members), children) = (state.members(), &observed.children) else { return Decision::new(DONE) };
    let change = |recovered_for, recovery, message: &str| {
        let state = state.with_members(Members { recovered_for, recovery, ..members.clone() });
        Decision::new(REQUEUE).storing(state).with([Action::EmitEvent(Reason::RecoveringEtcd, message.into())])
    };
    let wanted = match &desired.recovery {
        None if members.recovery.is_some_and(|recovery| !recovery.is_copied) => {
            return change(None, None, "cancelled the recovery; etcd starts as it was");
        }
        Some(wanted) if is_requested(desired, members) => wanted,
        _ => return Decision::new(DONE),
    };
    let serving = (0..members.pods).filter_map(|ordinal| children.etcd_pod(ordinal));
    let has_quorum = has_leader || serving.filter(|pod| pod.serves()).count() * 2 > members.pods;
    // A recreated install has no pods at first, and its manifest may still have an old request.
    let is_new = observed.metadata.generation == Some(1) || !state.has_served();
    // The request is used up, so that it cannot start a recovery during some later outage.
    if members.recovery.is_none() && (has_quorum || is_new) {
        let message = "ignored spec.etcd.recovery, because etcd had not lost its quorum when the request was made";
        return change(Some(wanted.request.clone()), None, message);
    }
    if let Some(obstacle) = obstacle(desired, members, children, wanted.member) {
        return Decision::new(Err(Error::stalled(Reason::RecoveryFailed, format!("spec.etcd.recovery: {obstacle}"))));
    }
    let folder = members.recovery.map_or(members.data_folder, |earlier| earlier.folder);
    let recovery = Recovery { member: wanted.member, folder, is_copied: false };
    let message = format!("stopping etcd, to recover it from {}", desired.names.etcd_member(wanted.member));
    change(Some(wanted.request.clone()), Some(recovery), &message)
}

fn obstacle(desired: &Desired, members: &Members, children: &Children, member: usize) -> Option<String> {
    let has_its_volume =
        children.etcd_claim(member).is_some_and(|claim| members.claims.get(&member) == Some(&claim.uid));
    // While the members run on a copy, their crashes say nothing about their own data.
    let is_empty = members.recovery.is_none() && has_lost_data(members, children, member);
    let mut flags = desired.workload(Etcd).into_iter().flat_map(|etcd| etcd.settings.pods.extra_args.keys());
    if member >= members.pods || !has_its_volume || is_empty {
        Some(format!("{} is not known to have its data; name another member", desired.names.etcd_member(member)))
    } else if desired.store.replicas() < members.pods {
        Some(format!("set etcd.replicas back to {} first, because a scale-down deletes volumes", members.pods))
    } else {
        let remedy = "the new cluster cannot use the old log; remove wal-dir from etcd.extraArgs";
        flags.any(|flag| flag.replace('_', "-") == "wal-dir").then(|| remedy.into())
    }
}

/// A database can be copied only while its member is stopped. And two old members could form a second cluster.
pub fn are_all_stopped(children: &Children) -> Outcome {
    let running =
        (0..MAX_ETCD_MEMBERS).map(|ordinal| children.names.etcd_pod(ordinal)).find(|pod| children.get(pod).is_some());
    match (running, children.rollout(Etcd)) {
        (Some(pod), _) => waiting(
            Reason::RecoveringEtcd,
            format!("waiting for {pod} to stop. If its node is lost, make sure that it is off, and delete the Node"),
        ),
        (None, Some(rollout)) if rollout.complete => DONE,
        _ => waiting(Reason::RecoveringEtcd, "waiting for etcd to stop"),
    }
}

/// Gives the next attempt a folder that no earlier one has used.
pub fn next_attempt(recovery: Recovery, now: Timestamp) -> Recovery {
    let after_last = recovery.folder.0.map_or(0, |time| time.saturating_add(1));
    Recovery { folder: DataFolder(Some(now.as_second().max(after_last))), ..recovery }
}

/// Call this once the copy is known to hold Karmada's data. Until then, a new request can start from the old folder.
///
/// The other members' volumes are no longer recorded as used. So they join with those volumes, and none is deleted.
pub fn finish(members: &Members, recovery: Recovery) -> Members {
    Members {
        data_folder: recovery.folder,
        recovery: None,
        initial_cluster: Some(recovery.initial_cluster()),
        claims: BTreeMap::from_iter(members.claims.get(&recovery.member).map(|uid| (recovery.member, uid.clone()))),
        ..members.clone()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::desired::tests::desired;
    use crate::observed::tests::{add_claim, at, with_etcd_pods};
    use crate::progress::reason_of;
    use crate::state::Record;
    use crate::state::tests::served;

    fn three_members() -> State {
        let state = served(json!({"etcd": {"replicas": 3}}));
        let claims = (0..3).map(|ordinal| (ordinal, "own".into())).collect();
        state.with_members(Members { claims, ..state.members().unwrap().clone() })
    }

    /// The PVC of member 2 has been replaced.
    fn request(state: &State, pods: &str, recovery: Value) -> Decision {
        request_with(state, pods, json!({"replicas": 3, "recovery": recovery}), 2, false)
    }

    fn request_with(state: &State, pods: &str, etcd: Value, generation: i64, has_leader: bool) -> Decision {
        let mut observed = with_etcd_pods(pods);
        observed.metadata.generation = Some(generation);
        ["own", "own", "new"].iter().enumerate().for_each(|(ordinal, uid)| add_claim(&mut observed, ordinal, uid));
        on_request(&desired(json!({"etcd": etcd})), state, &observed, has_leader)
    }

    fn from(member: usize) -> Value {
        json!({"fromMember": member, "request": "a"})
    }

    #[test]
    fn a_recovery_begins_only_without_a_quorum_and_from_a_member_that_has_its_data() {
        for (pods, recovery, expected) in [
            ("down down down", Value::Null, "nothing"),
            ("up up down", from(1), "ignored"),
            ("sidecar-down sidecar-down down", from(1), "ignored"),
            ("emptied down node-down", from(1), "begun"),
            ("emptied down node-down", from(0), "refused"),
            ("down down down", from(2), "refused"),
            ("down down down", from(4), "refused"),
        ] {
            let decision = request(&three_members(), pods, recovery);
            let found = match (decision.state.map(|state| state.recovery()), reason_of(&decision.outcome)) {
                (None, None) => "nothing",
                (None, Some(_)) => "refused",
                (Some(None), _) => "ignored",
                (Some(Some(_)), _) => "begun",
            };
            assert_eq!(found, expected, "{pods}");
        }
    }

    #[test]
    fn an_old_request_never_starts_a_recovery_and_a_removed_one_is_cancelled() {
        let ignored = request(&three_members(), "up up up", from(1)).state.unwrap();
        assert!(request(&ignored, "down down down", from(1)).state.is_none());
        let new = State::new(&desired(json!({"etcd": {"recovery": from(0)}})));
        assert!(request(&new, "down", from(0)).state.is_none());
        let begun = request(&three_members(), "down down down", from(1)).state.unwrap();
        assert_eq!(request(&begun, "down", Value::Null).state, Some(three_members()));
    }

    #[test]
    fn each_attempt_has_its_own_folder_and_every_step_survives_a_restart() {
        let begun = request(&three_members(), "down down down", from(1)).state.unwrap();
        let first = next_attempt(begun.recovery().unwrap(), at(7));
        let second = next_attempt(first, at(5));
        assert_eq!([first.folder, second.folder], [7, 8].map(|time| DataFolder(Some(time))));
        let finished = begun.with_members(finish(begun.members().unwrap(), second));
        assert_eq!(Vec::from_iter(finished.members().unwrap().claims.keys()), [&1]);
        for state in [begun, finished] {
            assert_eq!(Record::parse(&json!(Record::from(&state)).to_string()), Ok(state));
        }
    }

    #[test]
    fn a_request_does_not_begin_a_recovery_that_is_needless_or_would_destroy_data() {
        for (replicas, flags, generation, has_leader, is_refused) in [
            (3, json!({}), 2, true, false),
            (3, json!({}), 1, false, false),
            (1, json!({}), 2, false, true),
            (3, json!({"wal-dir": "/var/lib/etcd/wal"}), 2, false, true),
        ] {
            let etcd = json!({"replicas": replicas, "extraArgs": flags, "recovery": from(0)});
            let decision = request_with(&three_members(), "down down down", etcd, generation, has_leader);
            assert_eq!(
                (decision.outcome.is_err(), decision.state.and_then(|state| state.recovery())),
                (is_refused, None)
            );
        }
    }

    #[test]
    fn another_member_can_be_named_until_the_copy_is_known_to_be_good() {
        let recovery = Some(Recovery { member: 0, folder: DataFolder(Some(7)), is_copied: true });
        let copied = three_members().with_members(Members { recovery, ..three_members().members().unwrap().clone() });
        let again = request(&copied, "up emptied crashing", from(1)).state.unwrap();
        assert_eq!(again.recovery(), Some(Recovery { member: 1, folder: DataFolder(Some(7)), is_copied: false }));
        assert!(
            again.members().unwrap().data_folder.is_original() && request(&copied, "up", Value::Null).state.is_none()
        );
    }
}
