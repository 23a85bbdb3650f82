//! What every stage of a reconcile reads.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use crate::controller::context::Context;
use crate::decide;
use crate::desired::{Desired, Target};
use crate::object::{Id, Object};
use crate::observed::Observed;
use crate::pki::{Keys, Signer};
use crate::render::host::Host;
use crate::render::network;
use crate::render::workload::Workloads;
use crate::state::State;

pub struct Inputs<'a> {
    pub context: &'a Arc<Context>,
    pub id: Id,
    pub owner: Option<OwnerReference>,
    pub desired: Desired,
    pub observed: Observed,
}

impl Inputs<'_> {
    pub fn host(&self) -> Host<'_> {
        Host { desired: &self.desired, owner: self.owner.as_ref() }
    }

    pub fn workloads<'a>(&'a self, target: &'a Target) -> Workloads<'a> {
        Workloads { target, owner: self.owner.as_ref() }
    }

    pub fn target(&self, state: &State, is_rotating: bool) -> Target {
        decide::target(&self.desired, state, self.observed.has_estimators, is_rotating, self.observed.run_as)
    }

    pub fn network_policies(&self) -> Vec<Object> {
        network::policies(self.host(), &self.context.settings.own_namespace)
    }

    pub fn signer<'a>(&'a self, keys: &'a Keys) -> Signer<'a> {
        Signer { keys, desired: &self.desired, assigned: self.observed.children.assigned(), now: self.observed.now }
    }
}
