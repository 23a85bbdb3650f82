//! The cached objects of one install on the host.

use std::collections::BTreeMap;

use super::child::{CachedClaim, Child, Detail, Rollout};
use super::pod::Pod;
use super::problem::PodProblem;
use crate::desired::{Desired, Names, ServiceAddresses};
use crate::object::{Id, Kind, View};
use crate::release::Component;

pub struct Children {
    pub names: Names,
    pub view: View<Child>,
}

#[derive(Clone, Debug, Default)]
pub struct Health {
    pub ready: i32,
    pub rolled_out: bool,
    pub problem: Option<PodProblem>,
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

    pub fn any_running(&self, component: Component) -> bool {
        self.pods().any(|(_, child, pod)| child.component == Some(component) && pod.running)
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
            // The view lists PVCs before pods, so a PVC's problem is reported instead of its waiting pod's.
            let own = self.all().map(|(_, child)| child).filter(|child| child.component == Some(component));
            let problem = own.filter(|_| !rolled_out).find_map(|child| child.problem.clone());
            (component, Health { ready: rollout.ready, rolled_out, problem })
        };
        desired.components().map(of).collect()
    }
}
