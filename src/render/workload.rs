//! Builds the Deployment or StatefulSet of a component.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{
    DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment, StatefulSetSpec, StatefulSetUpdateStrategy,
};
use k8s_openapi::api::core::v1::{
    PersistentVolumeClaimSpec, PersistentVolumeClaimTemplate, VolumeResourceRequirements,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString::Int;
use kube::core::ObjectMeta;
use serde::Serialize;

use super::common::{match_labels, quantities, text, texts};
use super::flags;
use super::host::Host;
use super::pod::{ComponentPod, EtcdOptions, RunAs};
use super::pod_parts::pvc_volume;
use crate::desired::{ETCD_VOLUME, Invalid, Store};
use crate::object::{Digest, Id, Kind, Object};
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

impl<'a> Host<'a> {
    pub fn workload_id(self, component: Component) -> Id {
        self.component_id(if component == Component::Etcd { Kind::StatefulSet } else { Kind::Deployment }, component)
    }

    /// Returns the install's objects on the host, except the keys Secret. The Secrets hold no keys or certificates.
    pub fn manifests(self, run_as: RunAs) -> Result<Vec<Object>, Invalid> {
        let mut objects = vec![self.spec_secret(), self.admin_secret(&SecretData::new())];
        objects.extend(self.desired.components().map(|component| self.identity_secret(component, &SecretData::new())));
        objects.extend(self.services_and_budgets());
        for component in self.desired.components() {
            objects.push(self.workload(component, run_as, None)?);
        }
        Ok(objects)
    }

    pub fn workload(self, component: Component, run_as: RunAs, credentials: Option<Digest>) -> Result<Object, Invalid> {
        let (id, metadata) = (self.workload_id(component), self.metadata(component.name()));
        let pod = self.pod(component, run_as, credentials)?;
        Ok(match self.etcd_pvc_spec().filter(|_| component == Component::Etcd) {
            Some(pvc) => Object::with_spec(id, metadata, self.etcd_stateful_set(&pod, pvc)),
            None => Object::with_spec(id, metadata, deployment(&pod, pod.labels.clone())),
        })
    }

    /// Returns a pod like those of etcd's StatefulSet. A dry run of it shows whether the API server refuses them.
    pub fn etcd_pod(self, run_as: RunAs) -> Result<Object, Invalid> {
        let pod = self.pod(Component::Etcd, run_as, None)?;
        let mut spec = pod.spec();
        spec.volumes.get_or_insert_default().push(pvc_volume(ETCD_VOLUME, &self.desired.names.etcd_claim(0), None));
        Ok(Object::with_spec(self.component_id(Kind::Pod, Component::Etcd), pod.metadata(), spec))
    }

    pub(super) fn pod(
        self,
        component: Component,
        run_as: RunAs,
        credentials: Option<Digest>,
    ) -> Result<ComponentPod<'a>, Invalid> {
        let external_etcd = self.desired.external_etcd.as_ref().filter(|_| component.stores_in_etcd());
        Ok(ComponentPod {
            component,
            workload: &self.desired.workloads[&component],
            labels: self.labels(component.name()),
            arguments: flags::arguments(self.desired, component)?,
            identity_secret: self.desired.names.identity_secret(component),
            service_account: None,
            etcd: EtcdOptions {
                client_secret: external_etcd.map(|etcd| etcd.secret_ref.name.as_str()),
                starts_on_livez: component == Component::Etcd && self.desired.etcd_starts_on_livez,
                state_in_secret: component == Component::Etcd && self.desired.etcd_exists.is_some(),
            },
            pull_secrets: &self.desired.pull_secrets,
            pull_policy: self.desired.pull_policy,
            run_as,
            credentials,
        })
    }

    /// Returns `None` for an external etcd.
    pub(super) fn etcd_pvc_spec(self) -> Option<PersistentVolumeClaimSpec> {
        let Store::Local { size, storage_class_name, .. } = &self.desired.store else { return None };
        Some(PersistentVolumeClaimSpec {
            access_modes: texts(&["ReadWriteOnce"]),
            storage_class_name: storage_class_name.clone(),
            resources: Some(VolumeResourceRequirements { requests: quantities([("storage", size)]), limits: None }),
            ..Default::default()
        })
    }

    fn etcd_stateful_set(self, pod: &ComponentPod, pvc: PersistentVolumeClaimSpec) -> SpecWithPvcTemplates {
        let spec = StatefulSetSpec {
            replicas: Some(pod.workload.replicas),
            revision_history_limit: Some(2),
            selector: match_labels(pod.labels.clone()),
            template: pod.template(),
            service_name: Some(self.desired.names.component(Component::Etcd)),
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

pub(super) fn deployment(pod: &ComponentPod, selector: BTreeMap<String, String>) -> DeploymentSpec {
    // A new pod must be ready before an old one is deleted.
    let rolling_update = Some(RollingUpdateDeployment { max_unavailable: Some(Int(0)), max_surge: Some(Int(1)) });
    DeploymentSpec {
        replicas: Some(pod.workload.replicas),
        revision_history_limit: Some(2),
        selector: match_labels(selector),
        template: pod.template(),
        strategy: Some(DeploymentStrategy { type_: text("RollingUpdate"), rolling_update }),
        // The field is set so that a pause counts as drift. A paused Deployment would not get renewed certificates.
        paused: Some(false),
        ..Default::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::Record;
    use crate::desired::tests::{add_ons, desired};
    use crate::object::text_map;

    #[test]
    fn a_new_etcd_starts_on_livez_and_an_existing_etcd_keeps_its_probe() {
        let (desired, earlier) =
            (desired(json!({})), r#"{"store":{"local":{"replicas":1,"size":"8Gi"}},"minor":"v1.18"}"#);
        for (record, path) in [(Record::new(&desired), "/livez"), (Record::parse(earlier).unwrap(), "/readyz")] {
            let host = Host { desired: &desired.at_current_step(&record), owner: None };
            let pod = json!(host.pod(Component::Etcd, RunAs::in_namespace(&text_map([])), None).unwrap().template());
            assert_eq!(pod["spec"]["containers"][0]["startupProbe"]["httpGet"]["path"], path);
        }
    }

    #[test]
    fn every_pod_gets_every_pull_secret_in_order() {
        let mut spec = add_ons();
        spec["imagePullSecrets"] = json!([{"name": "b"}, {"name": "a"}, {"name": "b"}]);
        let desired = desired(spec);
        for component in Component::all() {
            let workload =
                Host { desired: &desired, owner: None }.workload(component, RunAs::in_namespace(&text_map([])), None);
            assert_eq!(
                workload.unwrap().value()["spec"]["template"]["spec"]["imagePullSecrets"],
                json!([{"name": "b"}, {"name": "a"}])
            );
        }
    }
}
