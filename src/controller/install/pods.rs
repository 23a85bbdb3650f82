//! Deletes the pods that must be replaced: outdated etcd members, and pods whose missing pull Secret now exists.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use super::keys::KeysSecret;
use super::reconciler::Reconciler;
use crate::api::Reason;
use crate::cluster::{self, Applier, Cluster, View, drift_hash};
use crate::controller::error::ReconcileError;
use crate::object::Id;
use crate::pki::rotation;
use crate::release::Component::{self, Etcd};
use crate::status::{Detail, GRACE, Health, ObservedState, Pod, PodProblem};

impl Reconciler<'_> {
    pub async fn replace_pods(
        &self,
        keys_secret: &KeysSecret,
        applier: &Applier,
        may_roll_etcd: bool,
        health: &mut BTreeMap<Component, Health>,
    ) -> Result<(), ReconcileError> {
        let mut due = backing_off(self.view, self.secrets.pull_secrets_changed());
        let etcd = self.rollout(Etcd).filter(|_| applier.is_current(&self.host().workload_id(Etcd), self.view));
        if let (Some(rollout), Some(workload), Some(health)) =
            (etcd, self.desired.workloads.get(&Etcd), health.get_mut(&Etcd))
        {
            match &rollout.revision {
                Some(revision) if rotation::needs_full_etcd_restart(&keys_secret.files, self.now) => {
                    due.extend(outdated_members(self.view, revision))
                }
                Some(revision) => {
                    due.extend(next_members(self.view, revision, may_roll_etcd.then_some(workload.replicas)))
                }
                None => {}
            }
            if rollout.lacks_pods {
                health.problem = self.why_etcd_lacks_pods().await?.or(health.problem.take());
            }
        }
        for id in due {
            delete_as_seen(&self.context.host, id, self.view).await?;
        }
        Ok(())
    }

    /// Unlike a Deployment, a StatefulSet does not say why its pods are refused.
    async fn why_etcd_lacks_pods(&self) -> Result<Option<PodProblem>, ReconcileError> {
        let Some(since) = self.unready_since().filter(|since| self.now.duration_since(*since) >= GRACE) else {
            return Ok(None);
        };
        Ok(match self.context.host.create(&self.host().etcd_pod(self.run_as)?, true).await {
            Err(cluster::Error::Refused { code: 400..500, message, .. }) => Some(PodProblem {
                reason: Reason::PodBlocked,
                message: format!("cannot create a pod: {message}"),
                since,
            }),
            _ => None,
        })
    }
}

pub fn any_running(view: &View<ObservedState>, component: Component) -> bool {
    pods(view).any(|(_, state, pod)| state.component == Some(component) && pod.running)
}

/// Deletes a pod only if it is still as the cache has it. Names are reused, so the live pod may be its replacement.
pub async fn delete_as_seen(host: &Cluster, id: &Id, view: &View<ObservedState>) -> Result<(), ReconcileError> {
    match host.metadata(id).await?.filter(|live| drift_hash(live) == view[id].drift_hash) {
        Some(live) => Ok(host.delete(id, &live).await?),
        None => Ok(()),
    }
}

/// Returns the pods that failed to pull before a pull Secret changed. The kubelet would take up to five minutes to
/// retry them.
fn backing_off(view: &View<ObservedState>, pull_secrets_changed: Option<Timestamp>) -> Vec<&Id> {
    let fails_to_pull =
        |state: &ObservedState| state.problem.as_ref().is_some_and(|problem| problem.reason == Reason::ImagePullFailed);
    pods(view)
        .filter(|(_, state, pod)| fails_to_pull(state) && Some(pod.created) <= pull_secrets_changed)
        .map(|(id, ..)| id)
        .collect()
}

/// Returns the outdated members to replace now. A member that is down can be replaced at any time. A ready member is
/// replaced only while all members are ready. `replicas` is `None` while the membership changes.
fn next_members<'a>(view: &'a View<ObservedState>, revision: &str, replicas: Option<i32>) -> Vec<&'a Id> {
    let members: Vec<_> = pods(view).filter(|(_, state, _)| state.component == Some(Etcd)).collect();
    let (current, outdated): (Vec<_>, Vec<_>) =
        members.iter().copied().partition(|(.., pod)| pod.revision.as_deref() == Some(revision));
    if replicas == Some(members.iter().filter(|(.., pod)| pod.ready).count() as i32) {
        return Vec::from_iter(outdated.last().map(|(id, ..)| *id));
    }
    // If pods of the new template fail, a replacement would fail too, whereas the old member may still recover.
    let template_fails = current.iter().any(|(_, state, _)| state.problem.is_some());
    outdated.into_iter().filter(|(.., pod)| !pod.ready && !template_fails).map(|(id, ..)| id).collect()
}

fn outdated_members<'a>(view: &'a View<ObservedState>, revision: &str) -> Vec<&'a Id> {
    let members = pods(view).filter(|(_, state, _)| state.component == Some(Etcd));
    members.filter(|(.., pod)| pod.revision.as_deref() != Some(revision)).map(|(id, ..)| id).collect()
}

fn pods(view: &View<ObservedState>) -> impl Iterator<Item = (&Id, &ObservedState, &Pod)> {
    view.iter().filter_map(|(id, seen)| match &seen.state.detail {
        Detail::Pod(pod) => Some((id, &seen.state, pod)),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Seen;
    use crate::object::{Digest, Kind};

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// Members such as `old:up new:down`; one can also be `crashing` or `unpullable`.
    fn view(members: &str) -> View<ObservedState> {
        let seen = |(ordinal, member): (usize, &str)| {
            let (revision, condition) = member.split_once(':').unwrap();
            let reasons = [("crashing", Reason::CrashLooping), ("unpullable", Reason::ImagePullFailed)];
            let state = ObservedState {
                detail: Detail::Pod(Pod {
                    created: at(10),
                    revision: Some(revision.into()),
                    running: true,
                    ready: condition == "up",
                    crash: None,
                }),
                problem: reasons.iter().find(|(word, _)| *word == condition).map(|(_, reason)| PodProblem {
                    reason: *reason,
                    message: String::new(),
                    since: at(10),
                }),
                component: Some(Etcd),
                ..ObservedState::default()
            };
            (Kind::Pod.named(ordinal.to_string()), Seen { drift_hash: Digest::default(), state }.into())
        };
        members.split(' ').enumerate().map(seen).collect()
    }

    fn names(ids: Vec<&Id>) -> String {
        ids.iter().map(|id| id.name.as_str()).collect()
    }

    #[test]
    fn a_ready_member_is_replaced_only_while_all_are_ready() {
        for (members, replaced) in [
            ("old:up old:up old:up", "2"),
            ("old:up old:up", ""),
            ("old:up old:up new:down", ""),
            ("old:up old:up new:up", "1"),
            ("new:up new:up new:up", ""),
            ("old:down old:up old:up", "0"),
            ("new:up new:up bad:crashing", "2"),
            ("old:down old:up new:crashing", ""),
            ("bad:crashing bad:crashing new:down", "01"),
        ] {
            assert_eq!(names(next_members(&view(members), "new", Some(3))), replaced, "{members}");
        }
    }

    #[test]
    fn only_a_pull_that_failed_before_the_secret_changed_is_retried() {
        let view = view("a:unpullable a:crashing a:up");
        assert_eq!([None, Some(at(9)), Some(at(11))].map(|changed| names(backing_off(&view, changed))), ["", "", "0"]);
    }
}
