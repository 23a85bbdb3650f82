//! The cached objects of one install on the host.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::child::{CachedClaim, Child, Detail, Rollout};
use super::pod::Pod;
use super::problem::PodProblem;
use crate::api::Reason;
use crate::desired::{Desired, Names, ServiceAddresses};
use crate::object::{Id, Kind, View};
use crate::release::Component;

/// Every server fails its probes while it starts, so a failing probe is reported only after this long.
const USUAL_START: SignedDuration = SignedDuration::from_secs(20);

pub struct Children {
    pub names: Names,
    pub view: View<Child>,
}

#[derive(Clone, Debug, Default)]
pub struct Health {
    pub ready: i32,
    pub rolled_out: bool,
    pub problem: Option<PodProblem>,
    /// Names a running pod that stays unready, and says why.
    pub failing_probe: Option<PodProblem>,
    /// The node of each ready pod.
    pub nodes: Vec<String>,
}

pub type Healths = BTreeMap<Component, Health>;

impl Children {
    pub fn get(&self, id: &Id) -> Option<&Child> {
        self.view.get(id).map(|seen| &seen.state)
    }

    pub fn all(&self) -> impl Iterator<Item = (&Id, &Child)> {
        self.view.iter().map(|(id, seen)| (id, &seen.state))
    }

    pub fn pods(&self) -> impl Iterator<Item = (&Id, &Child, &Pod)> {
        self.all()
            .filter_map(|(id, child)| if let Detail::Pod(pod) = &child.detail { Some((id, child, pod)) } else { None })
    }

    pub fn pods_of(&self, component: Component) -> impl Iterator<Item = (&Id, &Child, &Pod)> {
        self.pods().filter(move |(_, child, _)| child.component == Some(component))
    }

    pub fn any_running(&self, component: Component) -> bool {
        self.pods_of(component).any(|(.., pod)| pod.running)
    }

    /// The time since which every dependency of the component has had a ready pod. `None` if one has none now.
    fn dependencies_up_since(&self, component: Component, desired: &Desired) -> Option<Timestamp> {
        let up_since = |one| self.pods_of(one).filter(|(.., pod)| pod.ready).map(|(.., pod)| pod.changed).min();
        let mut dependencies = component.dependencies().iter().filter(|one| desired.workload(**one).is_some());
        dependencies.try_fold(Timestamp::MIN, |latest, one| Some(latest.max(up_since(*one)?)))
    }

    /// Returns a pod that runs, and has stayed unready for a while although its dependencies are up.
    pub fn failing_its_probe(&self, component: Component, desired: &Desired, now: Timestamp) -> Option<(&Id, &Pod)> {
        let up_since = self.dependencies_up_since(component, desired)?;
        let mut pods = self.pods_of(component).map(|(id, _, pod)| (id, pod));
        pods.find(|(_, pod)| pod.running && !pod.ready && now.duration_since(pod.changed.max(up_since)) >= USUAL_START)
    }

    /// A program that started while a dependency was down exits for that reason, as happens after a node restarts.
    fn problem_of(&self, component: Component, desired: &Desired) -> Option<PodProblem> {
        let up_since = self.dependencies_up_since(component, desired);
        let started_too_early = |pod: &Pod| up_since.is_none_or(|up| pod.last_run_started.is_some_and(|run| run < up));
        // The view lists PVCs before pods, so a PVC's problem is reported instead of its waiting pod's.
        let mut own = self.all().map(|(_, child)| child).filter(|child| child.component == Some(component));
        own.find_map(|child| match (child.problem.as_ref()?, &child.detail) {
            (problem, Detail::Pod(pod)) if problem.reason == Reason::CrashLooping && started_too_early(pod) => None,
            (problem, _) => Some(problem.clone()),
        })
    }

    /// Returns the node of an etcd member, if that node is not ready.
    pub fn lost_node_of_etcd(&self, ordinal: usize) -> Option<&str> {
        let pod = self.get(&self.names.etcd_pod(ordinal))?;
        pod.problem.as_ref().filter(|problem| problem.reason == Reason::NodeNotReady).and(pod.node.as_deref())
    }

    pub fn rollout(&self, component: Component) -> Option<&Rollout> {
        if let Detail::Workload(rollout) = &self.get(&self.names.workload(component))?.detail {
            Some(rollout)
        } else {
            None
        }
    }

    pub fn etcd_pod(&self, ordinal: usize) -> Option<&Pod> {
        if let Detail::Pod(pod) = &self.get(&self.names.etcd_pod(ordinal))?.detail { Some(pod) } else { None }
    }

    pub fn is_etcd_pod_ready(&self, ordinal: usize) -> bool {
        self.etcd_pod(ordinal).is_some_and(|pod| pod.ready)
    }

    pub fn etcd_claim(&self, ordinal: usize) -> Option<&CachedClaim> {
        if let Detail::Claim(claim) = &self.get(&self.names.etcd_claim(ordinal))?.detail { Some(claim) } else { None }
    }

    /// The addresses that the cluster has assigned to the API server's Service.
    pub fn assigned(&self) -> ServiceAddresses {
        match self.get(&self.names.component_id(Kind::Service, Component::ApiServer)).map(|child| &child.detail) {
            Some(Detail::Service(addresses)) => addresses.clone(),
            _ => ServiceAddresses::default(),
        }
    }

    /// `is_current` says whether the cache has a workload as it was last applied. Otherwise its status is outdated.
    pub fn health(&self, desired: &Desired, is_current: impl Fn(&Id) -> bool) -> Healths {
        let of = |component| {
            let rollout = self.rollout(component).cloned().unwrap_or_default();
            let rolled_out = rollout.complete && is_current(&self.names.workload(component));
            let problem = if rolled_out { None } else { self.problem_of(component, desired) };
            let ready_pods = self.pods_of(component).filter(|(.., pod)| pod.ready);
            let nodes = ready_pods.filter_map(|(_, child, _)| child.node.clone()).collect();
            (component, Health { ready: rollout.ready, rolled_out, problem, failing_probe: None, nodes })
        };
        desired.components().map(of).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::tests::desired;
    use crate::observed::tests::{add, at, observed};
    use crate::release::Component::{ApiServer, Etcd};

    /// etcd has a pod that has been ready since `etcd_ready`, and the API server has this pod and problem.
    fn children(etcd_ready: Option<i64>, api_server: Pod, problem: Option<PodProblem>) -> Children {
        let etcd = Pod { ready: etcd_ready.is_some(), changed: at(etcd_ready.unwrap_or(0)), ..Pod::default() };
        let mut observed = observed();
        for (component, pod, problem) in [(Etcd, etcd, None), (ApiServer, api_server, problem)] {
            let child = Child { component: Some(component), detail: Detail::Pod(pod), problem, ..Child::default() };
            add(&mut observed, Kind::Pod.named(component.name()), child);
        }
        observed.children
    }

    #[test]
    fn a_crash_is_reported_only_if_the_dependencies_were_up_when_the_program_started() {
        let external = json!({"etcd": {"external": {"endpoints": ["https://a:1"], "secretRef": {"name": "a"}}}});
        for (spec, etcd_ready, reason, is_reported) in [
            (json!({}), Some(90), Reason::CrashLooping, true),
            (json!({}), Some(110), Reason::CrashLooping, false),
            (json!({}), None, Reason::CrashLooping, false),
            (json!({}), None, Reason::ImagePullFailed, true),
            (external, None, Reason::CrashLooping, true),
        ] {
            let problem = PodProblem { reason, message: String::new(), since: at(0) };
            let pod = Pod { last_run_started: Some(at(100)), ..Pod::default() };
            let health = children(etcd_ready, pod, Some(problem)).health(&desired(spec), |_| true);
            assert_eq!(health[&ApiServer].problem.is_some(), is_reported, "{etcd_ready:?} {reason}");
        }
    }

    #[test]
    fn a_probe_counts_as_failing_once_the_pod_and_its_dependencies_have_had_time_to_start() {
        for (etcd_ready, running, changed, is_failing) in [
            (Some(0), true, 80, true),
            (Some(0), true, 81, false),
            (Some(81), true, 0, false),
            (None, true, 0, false),
            (Some(0), false, 0, false),
        ] {
            let children = children(etcd_ready, Pod { running, changed: at(changed), ..Pod::default() }, None);
            let found = children.failing_its_probe(ApiServer, &desired(json!({})), at(100));
            assert_eq!(found.is_some(), is_failing, "{etcd_ready:?} {running} {changed}");
        }
    }
}
