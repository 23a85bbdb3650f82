//! Ends a lost quorum on request. All members stop, one member's database is copied into a new cluster, and the usual
//! change of members then adds the others again.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use super::damage::has_lost_data;
use crate::api::Reason;
use crate::decide::decision::{Action, Decision};
use crate::desired::{DataFolder, Desired, InitialCluster};
use crate::observed::Children;
use crate::progress::{DONE, Error, Outcome, REQUEUE, waiting};
use crate::release::Component::Etcd;
use crate::state::{Members, Recovery, State};

/// Begins, cancels or ignores a recovery. The outcome is done if the request needs nothing.
pub fn on_request(desired: &Desired, state: &State, children: &Children) -> Decision {
    let Some(members) = state.members() else { return Decision::new(DONE) };
    let change = |recovered_for, recovery, message: &str| {
        let state = state.with_members(Members { recovered_for, recovery, ..members.clone() });
        Decision::new(REQUEUE).storing(state).with([Action::EmitEvent(Reason::RecoveringEtcd, message.into())])
    };
    let wanted = match &desired.recovery {
        None if members.recovery.is_some() => {
            return change(None, None, "cancelled the recovery; etcd starts as it was");
        }
        Some(wanted) if members.recovered_for.as_ref() != Some(&wanted.request) => wanted,
        _ => return Decision::new(DONE),
    };
    let ready = (0..members.pods).filter(|ordinal| children.is_etcd_pod_ready(*ordinal)).count();
    // The request is used up, so that it cannot start a recovery during some later outage.
    if members.recovery.is_none() && (ready * 2 > members.pods || !state.has_served()) {
        return change(
            Some(wanted.request.clone()),
            None,
            "ignored spec.etcd.recovery, because etcd has not lost its quorum",
        );
    }
    let (member, name) = (wanted.member, desired.names.etcd_member(wanted.member));
    let has_its_volume =
        children.etcd_claim(member).is_some_and(|claim| members.claims.get(&member) == Some(&claim.uid));
    if member >= members.pods || !has_its_volume || has_lost_data(members, children, member) {
        let message =
            format!("spec.etcd.recovery.fromMember: {name} is not known to have its data; name another member");
        return Decision::new(Err(Error::stalled(Reason::RecoveryFailed, message)));
    }
    let recovery = Recovery { member, folder: members.recovery.map_or(members.data_folder, |earlier| earlier.folder) };
    change(Some(wanted.request.clone()), Some(recovery), &format!("stopping etcd, to recover it from {name}"))
}

/// A database can be copied only while its member is stopped. And two old members could form a second cluster.
pub fn are_all_stopped(children: &Children) -> Outcome {
    match (children.pods_of(Etcd).next(), children.rollout(Etcd)) {
        (Some((pod, ..)), _) => waiting(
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

/// The other members' volumes are no longer recorded as used. So they join with those volumes, and none is deleted.
pub fn finish(members: &Members, Recovery { member, folder }: Recovery) -> Members {
    Members {
        data_folder: folder,
        recovery: None,
        initial_cluster: Some(InitialCluster { members: vec![member], existing: true }),
        claims: BTreeMap::from_iter(members.claims.get(&member).map(|uid| (member, uid.clone()))),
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
        let mut observed = with_etcd_pods(pods);
        ["own", "own", "new"].iter().enumerate().for_each(|(ordinal, uid)| add_claim(&mut observed, ordinal, uid));
        on_request(&desired(json!({"etcd": {"replicas": 3, "recovery": recovery}})), state, &observed.children)
    }

    fn from(member: usize) -> Value {
        json!({"fromMember": member, "request": "a"})
    }

    #[test]
    fn a_recovery_begins_only_without_a_quorum_and_from_a_member_that_has_its_data() {
        for (pods, recovery, expected) in [
            ("down down down", Value::Null, "nothing"),
            ("up up down", from(1), "ignored"),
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
}
