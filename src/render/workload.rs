//! Builds the Deployment or StatefulSet of a component.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{
    DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment, StatefulSetSpec, StatefulSetUpdateStrategy,
};
use k8s_openapi::api::core::v1::{PersistentVolumeClaimSpec, PersistentVolumeClaimTemplate, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString::Int;
use kube::core::ObjectMeta;
use serde::Serialize;

use super::common::{match_labels, secret, text};
use super::flags::{self, etcd_state};
use super::host::Host;
use super::pod::{ComponentPod, EtcdOptions};
use super::pod_parts::pvc_volume;
use crate::desired::{ETCD_STATE, ETCD_VOLUME, EtcdStart, Invalid, Target};
use crate::object::{Deferred, Digest, Id, Kind, Object};
use crate::pki::SecretData;
use crate::release::Component;

/// The field of [`StatefulSetSpec`] holds whole PVCs, which would add `apiVersion` and `kind` to each template. This
/// type writes the templates without them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SpecWithPvcTemplates {
    #[serde(flatten)]
    spec: StatefulSetSpec,
    volume_claim_templates: Vec<PersistentVolumeClaimTemplate>,
}

#[derive(Clone, Copy)]
pub struct Workloads<'a> {
    pub target: &'a Target,
    pub owner: Option<&'a OwnerReference>,
}

impl<'a> Workloads<'a> {
    pub fn host(self) -> Host<'a> {
        Host { desired: &self.target.desired, owner: self.owner }
    }

    /// Returns the install's objects on the host, except the keys Secret. The Secrets hold no keys or certificates.
    pub fn manifests(self) -> Result<Vec<Object>, Invalid> {
        let (host, empty) = (self.host(), SecretData::new());
        let mut objects = vec![host.spec_secret(), host.admin_secret(&empty)];
        objects.extend(host.desired.components().map(|component| self.identity_secret(component, &empty)));
        objects.extend(host.services_and_budgets());
        for component in host.desired.components() {
            objects.push(self.workload(component, None)?);
        }
        Ok(objects)
    }

    pub fn identity_secret(self, component: Component, files: &SecretData) -> Object {
        let (mut files, exists) = (files.clone(), self.etcd_start(component).and_then(|start| start.exists));
        files.extend(exists.map(|exists| (ETCD_STATE.into(), etcd_state(exists).into())));
        secret(self.target.desired.names.identity_secret(component), self.host().metadata(component.name()), &files)
    }

    pub fn workload(self, component: Component, credentials: Option<Digest>) -> Result<Object, Invalid> {
        let (host, pod) = (self.host(), self.pod(component, credentials)?);
        let (id, metadata) = (host.desired.names.workload(component), host.metadata(component.name()));
        Ok(match host.etcd_pvc_spec().filter(|_| component == Component::Etcd) {
            Some(pvc) => with_pods(id, metadata, &pod, |template| self.etcd_stateful_set(&pod, template, pvc.clone())),
            None => deployment(id, metadata, &pod, &pod.labels),
        })
    }

    /// Returns a pod like those of etcd's StatefulSet. A dry run of it shows whether the API server refuses them.
    pub fn etcd_pod(self) -> Result<Object, Invalid> {
        let (names, pod) = (&self.target.desired.names, self.pod(Component::Etcd, None)?);
        let mut spec = pod.spec();
        spec.volumes.get_or_insert_default().push(pvc_volume(ETCD_VOLUME, &names.etcd_claim(0).name, None));
        Ok(Object::with_spec(names.component_id(Kind::Pod, Component::Etcd), pod.metadata(), spec))
    }

    pub(super) fn pod(self, component: Component, credentials: Option<Digest>) -> Result<ComponentPod<'a>, Invalid> {
        let (desired, start) = (&self.target.desired, self.etcd_start(component));
        let external_etcd = desired.external_etcd.as_ref().filter(|_| component.stores_in_etcd());
        Ok(ComponentPod {
            component,
            workload: &desired.workloads[&component],
            labels: self.host().labels(component.name()),
            arguments: flags::arguments(self.target, component)?,
            identity_secret: desired.names.identity_secret(component).name,
            service_account: None,
            etcd: EtcdOptions {
                client_secret: external_etcd.map(|etcd| etcd.secret_ref.name.as_str()),
                starts_on_livez: start.is_some_and(|start| start.starts_on_livez),
                state_in_secret: start.is_some_and(|start| start.exists.is_some()),
            },
            pull_secrets: &desired.pull_secrets,
            pull_policy: desired.pull_policy,
            run_as: self.target.run_as,
            credentials,
        })
    }

    fn etcd_start(self, component: Component) -> Option<&'a EtcdStart> {
        self.target.etcd.as_ref().filter(|_| component == Component::Etcd)
    }

    fn etcd_stateful_set(
        self,
        pod: &ComponentPod,
        template: PodTemplateSpec,
        pvc: PersistentVolumeClaimSpec,
    ) -> SpecWithPvcTemplates {
        let spec = StatefulSetSpec {
            replicas: Some(pod.workload.replicas),
            revision_history_limit: Some(2),
            selector: match_labels(pod.labels.clone()),
            template,
            service_name: Some(self.target.desired.names.component(Component::Etcd)),
            // No member is ready without a quorum, so the members cannot start one after another.
            pod_management_policy: text("Parallel"),
            // A rolling update could stop a member while another is down. The operator replaces the pods itself.
            update_strategy: Some(StatefulSetUpdateStrategy { type_: text("OnDelete"), rolling_update: None }),
            ..Default::default()
        };
        let metadata = Some(ObjectMeta { name: text(ETCD_VOLUME), ..Default::default() });
        let volume_claim_templates = vec![PersistentVolumeClaimTemplate { metadata, spec: pvc }];
        SpecWithPvcTemplates { spec, volume_claim_templates }
    }
}

/// Builds a workload around the pod's template. An existing workload gets the default anti-affinity with its next rollout.
fn with_pods<S: Serialize>(
    id: Id,
    metadata: ObjectMeta,
    pod: &ComponentPod,
    spec: impl Fn(PodTemplateSpec) -> S,
) -> Object {
    let without = Object::with_spec(id.clone(), metadata.clone(), spec(pod.template()));
    let Some(template) = pod.template_with_anti_affinity() else { return without };
    let deferred = Deferred { field: &["spec", "template", "spec", "affinity", "podAntiAffinity"], without };
    Object { deferred: Some(deferred.into()), ..Object::with_spec(id, metadata, spec(template)) }
}

pub(super) fn deployment(
    id: Id,
    metadata: ObjectMeta,
    pod: &ComponentPod,
    selector: &BTreeMap<String, String>,
) -> Object {
    // A new pod must be ready before an old one is deleted.
    let rolling_update = Some(RollingUpdateDeployment { max_unavailable: Some(Int(0)), max_surge: Some(Int(1)) });
    with_pods(id, metadata, pod, |template| DeploymentSpec {
        replicas: Some(pod.workload.replicas),
        revision_history_limit: Some(2),
        selector: match_labels(selector.clone()),
        template,
        strategy: Some(DeploymentStrategy { type_: text("RollingUpdate"), rolling_update: rolling_update.clone() }),
        // The field is set so that a pause counts as drift. A paused Deployment would not get renewed certificates.
        paused: Some(false),
        ..Default::default()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decide::target;
    use crate::decide::workloads::tests::first;
    use crate::desired::RunAs;
    use crate::desired::tests::{add_ons, desired};
    use crate::state::{Record, State};

    #[test]
    fn a_new_etcd_starts_on_livez_and_an_existing_etcd_keeps_its_probe() {
        let (desired, earlier) =
            (desired(json!({})), r#"{"store":{"local":{"replicas":1,"size":"8Gi"}},"minor":"v1.18"}"#);
        for (state, path) in [(State::new(&desired), "/livez"), (Record::parse(earlier).unwrap(), "/readyz")] {
            let render = Workloads { target: &target(&desired, &state, false, false, RunAs::default()), owner: None };
            let pod = json!(render.pod(Component::Etcd, None).unwrap().template());
            assert_eq!(pod["spec"]["containers"][0]["startupProbe"]["httpGet"]["path"], path);
        }
    }

    #[test]
    fn the_default_anti_affinity_yields_to_the_users_own_spreading() {
        for (settings, has_default) in [
            (json!({}), true),
            (json!({"affinity": {"nodeAffinity": {}}}), true),
            (json!({"affinity": {"podAntiAffinity": {}}}), false),
            (json!({"topologySpreadConstraints": []}), false),
        ] {
            let target = first(json!({"etcd": settings}));
            let etcd = Workloads { target: &target, owner: None }.workload(Component::Etcd, None).unwrap();
            let affinity = |object: &Object| object.value()["spec"]["template"]["spec"]["affinity"].take();
            assert_eq!(affinity(&etcd) != settings["affinity"], has_default, "{settings}");
            assert_eq!(affinity(&etcd)["nodeAffinity"], settings["affinity"]["nodeAffinity"]);
            assert!(etcd.deferred.is_none_or(|deferred| affinity(&deferred.without) == settings["affinity"]));
        }
    }

    #[test]
    fn every_pod_gets_every_pull_secret_in_order() {
        let mut spec = add_ons();
        spec["imagePullSecrets"] = json!([{"name": "b"}, {"name": "a"}, {"name": "b"}]);
        let target = first(spec);
        for component in Component::all() {
            let workload = Workloads { target: &target, owner: None }.workload(component, None);
            assert_eq!(
                workload.unwrap().value()["spec"]["template"]["spec"]["imagePullSecrets"],
                json!([{"name": "b"}, {"name": "a"}])
            );
        }
    }
}
