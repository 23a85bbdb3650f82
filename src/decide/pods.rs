//! Which pods to replace: outdated etcd members, and pods whose missing pull Secret now exists.

use k8s_openapi::jiff::Timestamp;

use super::decision::{Action, Decision};
use crate::api::Reason;
use crate::object::Id;
use crate::observed::{Child, Children, Observed, PodProblem};
use crate::progress::DONE;
use crate::release::Component::Etcd;
use crate::state::State;

/// How many outdated etcd members may be replaced.
#[derive(Clone, Copy)]
pub enum EtcdRollout {
    /// No member is replaced. Either the cache has an old version of the StatefulSet, so it does not show which members
    /// are outdated, or a new pod could not start.
    Held,
    /// The membership is changing, so only members that are down anyway are replaced.
    OnlyUnready,
    /// One member is replaced while this many are ready.
    OneAtATime(usize),
    /// Members with old and new certificates refuse each other, so all are replaced at once.
    AllAtOnce,
}

pub fn replace(state: &State, observed: &Observed, rollout: EtcdRollout) -> Decision {
    let children = &observed.children;
    let mut due = backing_off(children, observed.secrets.pull_secrets_changed());
    if let Some(revision) = children.rollout(Etcd).and_then(|etcd| etcd.revision.as_deref()) {
        due.extend(next_members(children, revision, rollout));
    }
    if why_etcd_must_not_restart(state, observed).is_some() {
        due.retain(|pod| **pod != children.names.etcd_pod(0));
    }
    Decision::new(DONE).with(due.into_iter().cloned().map(Action::DeletePod))
}

/// Kubernetes keeps a deleted PVC only while its pod runs. Until other members serve, that PVC has the only copy of the
/// data.
pub fn why_etcd_must_not_restart(state: &State, observed: &Observed) -> Option<PodProblem> {
    let Observed { children, claims, now, .. } = observed;
    // The cache keeps only the name of a PVC that is being deleted. A PVC without the install's labels is read live.
    let in_cache = children.get(&children.names.etcd_claim(0)).is_some() && children.etcd_claim(0).is_none();
    let live = claims.iter().flatten().flatten().any(|claim| claim.ordinal == 0 && claim.is_terminating());
    let is_only_copy = state.has_served() && state.members().is_some_and(|members| members.served == 1);
    ((in_cache || live) && is_only_copy).then(|| PodProblem {
        reason: Reason::PodBlocked,
        message: format!(
            "{} is being deleted, so a restart would lose the data; take a backup, and raise etcd.replicas to 3",
            children.names.etcd_claim(0)
        ),
        since: observed.unready_since().unwrap_or(*now),
    })
}

/// Returns the pods that failed to pull before a pull Secret changed. The kubelet would take up to five minutes to
/// retry them.
fn backing_off(children: &Children, pull_secrets_changed: Option<Timestamp>) -> Vec<&Id> {
    let fails_to_pull =
        |child: &Child| child.problem.as_ref().is_some_and(|problem| problem.reason == Reason::ImagePullFailed);
    let failing =
        children.pods().filter(|(_, child, pod)| fails_to_pull(child) && Some(pod.created) <= pull_secrets_changed);
    failing.map(|(id, ..)| id).collect()
}

fn next_members<'a>(children: &'a Children, revision: &str, rollout: EtcdRollout) -> Vec<&'a Id> {
    let members = || children.pods_of(Etcd);
    let (current, mut outdated): (Vec<_>, Vec<_>) =
        members().partition(|(.., pod)| pod.revision.as_deref() == Some(revision));
    let serving = members().filter(|(.., pod)| pod.serves()).count();
    let template_works = current.iter().all(|(.., pod)| pod.ready);
    // If pods of the new template fail, a replacement would fail too, whereas the old member may still recover.
    let template_fails = current
        .iter()
        .filter_map(|(_, child, _)| child.problem.as_ref())
        .any(|problem| problem.reason != Reason::NodeNotReady);
    match rollout {
        EtcdRollout::Held => outdated.clear(),
        EtcdRollout::AllAtOnce => {}
        EtcdRollout::OneAtATime(all) if serving == all && template_works => outdated = Vec::from_iter(outdated.pop()),
        _ => outdated.retain(|(.., pod)| !pod.serves() && !template_fails),
    }
    outdated.into_iter().map(|(id, ..)| id).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::EtcdRollout::*;
    use super::*;
    use crate::observed::tests::{add, at, with_etcd_pods};
    use crate::observed::{Detail, Rollout};
    use crate::state::tests::served;

    fn ordinals(ids: Vec<&Id>) -> String {
        ids.iter().map(|id| id.name.trim_start_matches("demo-etcd-")).collect()
    }

    #[test]
    fn a_ready_member_is_replaced_only_while_all_are_ready() {
        for (members, rollout, replaced) in [
            ("old:up old:up old:up", OneAtATime(3), "2"),
            ("old:up old:up", OneAtATime(3), ""),
            ("old:up old:up new:down", OneAtATime(3), ""),
            ("old:up old:up new:up", OneAtATime(3), "1"),
            ("new:up new:up new:up", OneAtATime(3), ""),
            ("old:down old:up old:up", OneAtATime(3), "0"),
            ("new:up new:up bad:crashing", OneAtATime(3), "2"),
            ("old:down old:up new:crashing", OneAtATime(3), ""),
            ("old:down old:up new:node-down", OneAtATime(3), "0"),
            ("bad:crashing bad:crashing new:down", OneAtATime(3), "01"),
            ("old:sidecar-down old:sidecar-down old:sidecar-down", OneAtATime(3), "2"),
            ("old:sidecar-down old:sidecar-down old:sidecar-down", OnlyUnready, ""),
            ("old:up old:up new:sidecar-down", OneAtATime(3), ""),
            ("old:up old:up old:up", OnlyUnready, ""),
            ("old:up old:down old:up", OnlyUnready, "1"),
            ("old:up old:down old:up", Held, ""),
            ("old:up old:down new:crashing", AllAtOnce, "01"),
        ] {
            assert_eq!(
                ordinals(next_members(&with_etcd_pods(members).children, "new", rollout)),
                replaced,
                "{members}"
            );
        }
    }

    #[test]
    fn the_only_copy_of_the_data_keeps_its_pod_while_its_pvc_is_being_deleted() {
        for (replicas, is_deleted, replaced) in [(1, false, 2), (1, true, 1), (3, true, 2)] {
            let (state, mut observed) =
                (served(json!({"etcd": {"replicas": replicas}})), with_etcd_pods("old:down old:down"));
            let names = observed.children.names.clone();
            let rollout = Rollout { revision: Some("new".into()), ..Rollout::default() };
            add(&mut observed, names.workload(Etcd), Child { detail: Detail::Workload(rollout), ..Child::default() });
            if is_deleted {
                add(&mut observed, names.etcd_claim(0), Child::default());
            }
            assert_eq!(replace(&state, &observed, OnlyUnready).actions.len(), replaced, "{replicas} {is_deleted}");
        }
    }

    #[test]
    fn only_a_pull_that_failed_before_the_secret_changed_is_retried() {
        let children = with_etcd_pods("unpullable crashing up").children;
        let retried = [None, Some(at(9)), Some(at(11))].map(|changed| ordinals(backing_off(&children, changed)));
        assert_eq!(retried, ["", "", "0"]);
    }
}
