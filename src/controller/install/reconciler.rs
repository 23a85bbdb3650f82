//! The inputs of one reconcile: one spec of one install, and what has been read for it.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::jiff::Timestamp;
use kube_runtime::events::EventType;

use super::secrets::Secrets;
use crate::api::{KarmadaInstall, Reason};
use crate::cluster::View;
use crate::controller::Context;
use crate::controller::error::ReconcileError;
use crate::controller::reconcile::owner_reference;
use crate::desired::{Desired, ServiceAddresses};
use crate::object::{Id, Kind};
use crate::pki::{Keys, Signer};
use crate::release::Component;
use crate::render::host::{Host, stored_record};
use crate::render::pod::RunAs;
use crate::status::{Detail, Health, ObservedState, Report, Rollout};

pub struct Reconciler<'a> {
    pub context: &'a Arc<Context>,
    pub id: &'a Id,
    pub install: &'a KarmadaInstall,
    pub view: &'a View<ObservedState>,
    /// The desired state that the spec asks for.
    pub target: Desired,
    /// The desired state for now. It lags behind `target` while an upgrade or a change of etcd goes step by step.
    pub desired: Desired,
    pub secrets: Secrets,
    pub run_as: RunAs,
    pub now: Timestamp,
    /// The addresses that the cluster has assigned to the API server's Service.
    pub assigned: ServiceAddresses,
    owner: Option<OwnerReference>,
}

impl<'a> Reconciler<'a> {
    pub async fn begin(
        context: &'a Arc<Context>,
        id: &'a Id,
        install: &'a KarmadaInstall,
        view: &'a View<ObservedState>,
        mut desired: Desired,
    ) -> Result<Self, ReconcileError> {
        let namespace = Kind::Namespace.named(&desired.names.namespace);
        let namespace = async { Ok(context.host.metadata(&namespace).await?) };
        let (secrets, namespace) = tokio::try_join!(Secrets::read(&context.host, &desired), namespace)?;
        let run_as = RunAs::in_namespace(&namespace.and_then(|namespace| namespace.annotations).unwrap_or_default());
        desired = with_running_etcd(desired, &secrets, view);
        desired.has_estimators = context.children.any(
            |parent| parent.kind == Kind::Member && parent.namespace == id.namespace,
            |child| child.estimator_of.as_ref() == Some(&id.name),
        );
        let assigned = match view
            .get(&id.sibling(Kind::Service, desired.names.component(Component::ApiServer)))
            .map(|seen| &seen.state.detail)
        {
            Some(Detail::Service(addresses)) => addresses.clone(),
            _ => ServiceAddresses::default(),
        };
        let owner = owner_reference(install);
        Ok(Self {
            context,
            id,
            install,
            view,
            target: desired.clone(),
            desired,
            secrets,
            run_as,
            now: Timestamp::now(),
            assigned,
            owner,
        })
    }

    pub fn host(&self) -> Host<'_> {
        Host { desired: &self.desired, owner: self.owner.as_ref() }
    }

    /// Reports the health of the components without checking that they match the spec.
    pub fn describe(&self, report: &mut Report) {
        report.desired = Some(self.desired.clone());
        report.health = self.health(|_| true);
    }

    pub fn detail(&self, id: &Id) -> Option<&Detail> {
        self.view.get(id).map(|seen| &seen.state.detail)
    }

    pub fn signer<'s>(&'s self, keys: &'s Keys) -> Signer<'s> {
        Signer { keys, desired: &self.desired, assigned: &self.assigned, now: self.now }
    }

    /// Emits an Event for a step that the operator has taken.
    pub async fn emit_event(&self, reason: Reason, message: &str) {
        self.context.emit_event(self.id, &self.install.metadata, EventType::Normal, &reason.to_string(), message).await;
    }

    pub fn health(&self, is_current: impl Fn(&Id) -> bool) -> BTreeMap<Component, Health> {
        let of = |component| {
            let rollout = self.rollout(component).cloned().unwrap_or_default();
            let rolled_out = rollout.complete && is_current(&self.host().workload_id(component));
            // The view lists claims before pods, so a claim's problem is reported instead of its waiting pod's.
            let states = self.view.values().map(|seen| &seen.state).filter(|state| state.component == Some(component));
            let problem = states.filter(|_| !rolled_out).find_map(|state| state.problem.clone());
            (component, Health { ready: rollout.ready, rolled_out, problem })
        };
        self.desired.components().map(of).collect()
    }

    pub fn unready_since(&self) -> Option<Timestamp> {
        let ready = self.install.status.as_ref()?.summary.find("Ready")?;
        (ready.status != "True").then_some(ready.last_transition_time.0)
    }

    pub fn rollout(&self, component: Component) -> Option<&Rollout> {
        match &self.view.get(&self.host().workload_id(component))?.state.detail {
            Detail::Workload(rollout) => Some(rollout),
            _ => None,
        }
    }
}

/// See [`Desired::keeping_earlier_etcd`]. Until Karmada has run, the record names no image, so this uses the image
/// of the StatefulSet.
pub fn with_running_etcd(desired: Desired, secrets: &Secrets, view: &View<ObservedState>) -> Desired {
    let record = secrets.get(&desired.names.keys_secret()).and_then(|keys| stored_record(&keys.metadata).ok());
    let stateful_set = view.get(&Host { desired: &desired, owner: None }.workload_id(Component::Etcd));
    let applied = stateful_set.and_then(|seen| match &seen.state.detail {
        Detail::Workload(rollout) => rollout.etcd_image.clone(),
        _ => None,
    });
    let running = record.and_then(|mut record| record.images.remove(Component::Etcd.name())).or(applied);
    desired.keeping_earlier_etcd(running.as_deref())
}
