//! Turns one step of a change of etcd's members into the state to store and the actions to take.

use super::local::{LocalEtcd, changing};
use super::membership::{Awaited, Step};
use crate::api::Reason;
use crate::decide::decision::{Action, Decision};
use crate::desired::InitialCluster;
use crate::observed::claims::Claim;
use crate::observed::etcd::EtcdStatus;
use crate::progress::REQUEUE;
use crate::state::Members;
use crate::validate::{claim_name_taken, data_lost};

/// Whether the step needs proof that the leader has Karmada's data. If the other members have started an empty cluster,
/// the member that the step removes may have the only copy.
pub fn needs_proof(etcd: LocalEtcd, step: Step) -> bool {
    etcd.has_served() && matches!(step, Step::Remove(_) | Step::DeleteClaim(_))
}

/// `ids` has etcd's ID of each member, by ordinal.
pub fn take(etcd: LocalEtcd, step: Step, status: &EtcdStatus, ids: &[Option<String>], has_proof: bool) -> Decision {
    let names = &etcd.desired.names;
    if needs_proof(etcd, step) && !has_proof {
        return Decision::new(Err(data_lost(names, "etcd is empty")));
    }
    let (name, id) = (|ordinal| names.etcd_member(ordinal), |ordinal: usize| ids[ordinal].clone().unwrap_or_default());
    let is_follower = |ordinal: &usize| *ordinal != status.leader && ids[*ordinal].is_some();
    let followers = (0..ids.len()).filter(is_follower).map(|ordinal| names.etcd_url(ordinal)).collect();
    let leader = names.etcd_url(status.leader);
    let act = |action: Option<Action>, message: String| {
        Decision::new(changing(&message)).with(action).with([Action::EmitEvent(Reason::ChangingEtcd, message)])
    };
    let decision = match step {
        // A deleted PVC stays for as long as a pod uses it.
        Step::Await(awaited @ Awaited::Volume(ordinal)) => Decision::new(changing(awaited.message(name)))
            .with(etcd.observed.children.etcd_pod(ordinal).map(|_| Action::DeletePod(names.etcd_pod(ordinal)))),
        Step::Await(awaited) => Decision::new(changing(awaited.message(name))),
        Step::NameTaken(ordinal) => Decision::new(Err(claim_name_taken(names, ordinal))),
        Step::Resize(_) | Step::Serve(_) => Decision::new(REQUEUE),
        Step::AddLearner(new) => act(
            Some(Action::AddLearner { leader, followers, peer_url: names.etcd_peer_url(&name(new)) }),
            format!("added {} as a learner", name(new)),
        ),
        Step::Promote(new) => {
            act(Some(Action::PromoteLearner { leader, id: id(new) }), format!("made {} a voting member", name(new)))
        }
        Step::Remove(old) => act(
            Some(Action::RemoveMember { leader, followers, id: id(old) }),
            format!("removed the member {}", name(old)),
        ),
        Step::MoveLeader { from, to } => act(
            Some(Action::MoveLeader { leader: names.etcd_url(from), id: id(to) }),
            format!("made {} the leader", name(to)),
        ),
        Step::DeleteClaim(old) => act(
            status.claim(old).and_then(|claim| claim.owned(Some(etcd.history))).map(Action::DeleteClaim),
            format!("deleted the claim of {}, which is no member", name(old)),
        ),
    };
    decision.storing(etcd.history.0.with_members(members_after(etcd, step, status, ids)))
}

fn members_after(etcd: LocalEtcd, step: Step, status: &EtcdStatus, ids: &[Option<String>]) -> Members {
    let (mut members, uid) = (etcd.members.clone(), |ordinal| status.claim(ordinal).map(Claim::uid));
    let mut initial_cluster = members.initial_cluster();
    match step {
        Step::AddLearner(new) => {
            let all = (0..ids.len()).filter(|ordinal| *ordinal == new || ids[*ordinal].is_some());
            initial_cluster = InitialCluster { members: all.collect(), existing: true };
            members.claims.remove(&new);
            // The new initial cluster replaces the pods anyway, so they can get the newer startup probe now.
            members.starts_on_livez = true;
        }
        Step::Remove(old) => {
            // The member's next pod must join the cluster, and not start a new one on its empty volume.
            initial_cluster.existing |= old < etcd.desired.store.replicas();
            uid(old).inspect(|uid| members.note_removal(old, uid));
        }
        // Recording the old UID lets the operator recognise the replacement PVC as new.
        Step::DeleteClaim(old) => members.claims.extend(uid(old).map(|uid| (old, uid.into()))),
        Step::Resize(pods) => members.pods = pods,
        Step::Serve(served) => members.served = served,
        _ => return members,
    }
    // The initial cluster is pinned, so that a new replica count alone restarts no member.
    Members { initial_cluster: Some(initial_cluster), ..members }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::tests::desired;
    use crate::observed::claims::tests::{claim, keys_metadata, labels};
    use crate::observed::tests::{healthy, with_etcd_pods};
    use crate::progress::reason_of;
    use crate::state::Record;
    use crate::state::tests::served;

    /// Takes a step in an etcd with three members. The PVC of member 1 is a user's.
    fn decide(step: Step, has_proof: bool) -> Decision {
        let three = json!({"etcd": {"replicas": 3}});
        let (desired, state, keys) = (desired(three.clone()), served(three), keys_metadata());
        let (observed, health) = (with_etcd_pods("up up up"), healthy(&desired));
        let claims = vec![claim(1, json!({})), claim(2, json!({"labels": labels()}))];
        let status = EtcdStatus { statuses: Vec::new(), leader: 0, listed: Vec::new(), claims };
        let ids = [Some("a"), Some("b"), Some("c"), None, None].map(|id| id.map(Into::into));
        take(LocalEtcd::of(&desired, (&state, &keys), &observed, &health).unwrap(), step, &status, &ids, has_proof)
    }

    #[test]
    fn nothing_is_removed_without_proof_that_the_leader_has_the_data() {
        for step in [Step::Remove(2), Step::DeleteClaim(2)] {
            let Decision { state, actions, outcome, .. } = decide(step, false);
            assert_eq!((state, actions, reason_of(&outcome)), (None, vec![], Some(Reason::DataLost)));
        }
        let deletes = |ordinal| matches!(decide(Step::DeleteClaim(ordinal), true).actions[0], Action::DeleteClaim(_));
        assert_eq!([1, 2].map(deletes), [false, true]);
    }

    #[test]
    fn each_step_first_stores_what_a_crash_must_not_lose() {
        let seed = |members: &[usize], existing| json!({"members": members, "existing": existing});
        for (step, expected) in [
            (Step::AddLearner(3), json!([seed(&[0, 1, 2, 3], true), null, null, 3])),
            (Step::Remove(2), json!([seed(&[0, 1, 2], true), {"2": "new"}, null, 3])),
            (Step::DeleteClaim(2), json!([seed(&[0, 1, 2], false), {"2": "new"}, null, 3])),
            (Step::Resize(4), json!([seed(&[0, 1, 2], false), null, 4, 3])),
            (Step::Serve(1), json!([seed(&[0, 1, 2], false), null, 3, 1])),
            (Step::Promote(2), json!([null, null, null, 3])),
        ] {
            let record = json!(Record::from(&decide(step, true).state.unwrap()));
            let stored =
                json!([record["seed"], record["volumes"], record["pods"], record["store"]["local"]["replicas"]]);
            assert_eq!(stored, expected, "{step:?}");
        }
    }
}
