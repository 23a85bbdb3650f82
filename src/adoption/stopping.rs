//! The changes that stop an old install, and that send its clients to the new API server.
//!
//! The old etcd is never scaled, rolled or written to. It may have no volume, and it is the way back.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Pod, Service, ServicePort};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::{DynamicObject, ObjectMeta};
use serde_json::{Value, json};

use super::old::{OldInstall, OldObjects};
use super::program::Program;
use super::undo;
use crate::api::MANAGED_BY_LABEL;
use crate::object::{Digest, Id, Kind, label};
use crate::observed;
use crate::release::Component::{self, *};

/// The controllers stop first, while the API server can still record what they have done.
pub const CONTROLLERS: [Component; 4] = [ControllerManager, Scheduler, Descheduler, KubeControllerManager];
pub const SERVERS: [Component; 5] = [ApiServer, AggregatedApiServer, Webhook, Search, MetricsAdapter];

/// With this label, Karmada's operator deletes nothing when its resource is deleted.
const KEEP_ON_DELETION: &str = "operator.karmada.io/disable-cascading-deletion";
/// Karmada's operator and `karmadactl deinit` delete a Service only if it has one of these labels.
const INSTALLER_LABELS: [(&str, &str); 2] =
    [(MANAGED_BY_LABEL, "karmada-operator"), ("karmada.io/bootstrapping", "service-defaults")];

/// A merge patch for the version of the object that `seen` describes.
pub struct Change {
    pub id: Id,
    pub seen: ObjectMeta,
    pub patch: Value,
}

/// An old install, and the name of the KarmadaInstall that takes it over.
#[derive(Clone, Copy)]
pub struct Stopping<'a> {
    pub old: &'a OldInstall,
    pub install: &'a str,
}

impl Stopping<'_> {
    /// Karmada's operator would otherwise restore the replicas and the selector.
    pub fn suspend(self, id: Id, resource: &DynamicObject) -> Option<Change> {
        let (suspend, keeps) = (&resource.data["spec"]["suspend"], label(&resource.metadata, KEEP_ON_DELETION));
        let state =
            |suspend, keeps| json!({"metadata": {"labels": {KEEP_ON_DELETION: keeps}}, "spec": {"suspend": suspend}});
        let (wanted, before) = (state(&json!(true), Some("true")), state(suspend, keeps));
        (wanted != before).then(|| self.change(id, &resource.metadata, wanted, before))
    }

    /// Says why the new install must not take over the clients of this old one, which it has stopped before.
    pub fn why_not_stopped(self) -> Option<String> {
        let running = self.old.deployments().find(|(_, program)| program.replicas > 0);
        let cause = match running {
            Some((_, program)) => format!(
                "{} of the old install runs again, and two control planes must not manage the same members",
                program.id
            ),
            None if undo::adopter(&self.old.api().metadata).is_none() => {
                "the old install was moved back by hand".into()
            }
            None => return None,
        };
        Some(format!(
            "{cause}. The old etcd may have newer data than this install. To go on with the old install, set \
             spec.adoptFrom.moveBack. To go on with this one, stop whatever manages the old install, and scale its \
             Deployments to 0, or delete them if it was moved back"
        ))
    }

    pub fn scale_down(self, components: &[Component]) -> Vec<Change> {
        // A Deployment that the user has already stopped gets the record too, because that shows who has the data now.
        let is_due = |one: &Program| one.replicas > 0 || undo::adopter(&one.metadata).is_none();
        let running = self.old.deployments().filter(|(component, one)| components.contains(component) && is_due(one));
        let replicas = |count| json!({"spec": {"replicas": count}});
        running
            .map(|(_, one)| self.change(one.id.clone(), &one.metadata, replicas(0), replicas(one.replicas)))
            .collect()
    }

    /// Replaces the whole selector of each Service that leads to the API. Its addresses and node ports stay.
    pub fn redirect(self, selector: &BTreeMap<String, String>) -> Vec<Change> {
        let change = |service: &Service| {
            let spec = service.spec.as_ref().filter(|spec| spec.ports.iter().flatten().any(is_api_port))?;
            let current = spec.selector.clone().unwrap_or_default();
            let (mut wanted, mut before) = (selecting(&current, selector), selecting(selector, &current));
            for (key, value) in
                INSTALLER_LABELS.iter().filter(|(key, value)| label(&service.metadata, key) == Some(value))
            {
                (wanted["metadata"]["labels"][key], before["metadata"]["labels"][key]) = (Value::Null, json!(value));
            }
            (current != *selector)
                .then(|| self.change(Kind::Service.id(&service.metadata), &service.metadata, wanted, before))
        };
        self.old.services.iter().filter_map(change).collect()
    }

    /// The pods of these components that may still run.
    pub fn pods_of<'p>(self, components: &[Component], pods: &'p [Pod]) -> Vec<&'p Pod> {
        let has_ended = |pod: &Pod| pod.status.as_ref().is_some_and(observed::has_ended);
        let belongs = |pod: &Pod| {
            // A ReplicaSet is named after its Deployment and the hash of its template.
            let hash = label(&pod.metadata, "pod-template-hash").unwrap_or_default();
            let mut deployments = self.old.deployments().filter(|(component, _)| components.contains(component));
            deployments.any(|(_, one)| {
                let replica_set = format!("{}-{hash}", one.id.name);
                pod.metadata
                    .owner_references
                    .iter()
                    .flatten()
                    .any(|owner| owner.kind == "ReplicaSet" && owner.name == replica_set)
            })
        };
        pods.iter().filter(|pod| !has_ended(pod) && belongs(pod)).collect()
    }

    /// A Deployment of these components that has not finished scaling down, so that it could still create a pod.
    pub fn still_scaling(self, components: &[Component], objects: &OldObjects) -> Option<Id> {
        let is_scaling = |live: &&Deployment| {
            let status = live.status.clone().unwrap_or_default();
            status.observed_generation < live.metadata.generation || status.replicas.unwrap_or(0) > 0
        };
        let mut scaling = objects.deployments.iter().filter(is_scaling).map(|live| Kind::Deployment.id(&live.metadata));
        scaling
            .find(|id| self.old.deployments().any(|(component, one)| components.contains(&component) && one.id == *id))
    }

    /// This changes if anyone starts the old servers again. A copy of the data from before that would lack their writes.
    pub fn stop_id(self) -> Digest {
        Digest::of(&Vec::from_iter(self.old.deployments().map(|(_, one)| (&one.metadata.uid, one.metadata.generation))))
    }

    fn change(self, id: Id, live: &ObjectMeta, wanted: Value, before: Value) -> Change {
        let patch = undo::recorded(wanted, before, live, (self.install, &self.old.api().id.name));
        Change { id, seen: live.clone(), patch }
    }
}

/// Whether the port leads to the port that the new API server listens on.
pub fn is_api_port(port: &ServicePort) -> bool {
    port.target_port.clone().unwrap_or(IntOrString::Int(port.port)) == IntOrString::Int(ApiServer.health().port.into())
}

/// A merge patch keeps every key that it does not name, so the keys of `from` must be set to null.
fn selecting(from: &BTreeMap<String, String>, to: &BTreeMap<String, String>) -> Value {
    let selector = BTreeMap::from_iter(from.keys().chain(to.keys()).map(|key| (key, to.get(key))));
    json!({"spec": {"selector": selector}})
}
