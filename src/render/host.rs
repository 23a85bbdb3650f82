//! Builds an install's Services, Secrets and PodDisruptionBudgets in the host cluster.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PersistentVolumeClaimSpec, ServicePort, ServiceSpec, VolumeResourceRequirements};
use k8s_openapi::api::policy::v1::PodDisruptionBudgetSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::ObjectMeta;
use serde_json::json;

use super::common::{
    cluster_ip_service, match_labels, non_empty, quantities, secret, service_port, text, texts, variant_name,
    with_labels,
};
use crate::api::{INSTANCE_LABEL, MANAGED_BY_LABEL, NAME_LABEL, PRODUCT};
use crate::desired::{Desired, ETCD_PEER_PORT, SPEC_FILE, Store};
use crate::object::{Kind, Object, text_map, without_nulls};
use crate::pki::{SecretData, encryption};
use crate::protection;
use crate::release::Component;
use crate::state::{AdoptionStep, FORMAT_ANNOTATION, FORMATS, RECORD_ANNOTATION, Record, State};

#[derive(Clone, Copy)]
pub struct Host<'a> {
    pub desired: &'a Desired,
    pub owner: Option<&'a OwnerReference>,
}

impl Host<'_> {
    /// These objects depend only on the desired state, and need no keys.
    pub fn services_and_budgets(self) -> Vec<Object> {
        self.desired
            .components()
            .flat_map(|component| [self.service(component), self.disruption_budget(component)])
            .flatten()
            .collect()
    }

    pub fn admin_secret(self, files: &SecretData) -> Object {
        secret(self.desired.names.admin_secret(), self.metadata("karmada-admin"), files)
    }

    /// This Secret stores the last accepted spec. The operator reconciles that spec while a newer one is not accepted.
    pub fn spec_secret(self) -> Object {
        let files = SecretData::from([(SPEC_FILE.into(), without_nulls(json!(*self.desired.spec)).to_string())]);
        secret(self.desired.names.spec_secret(), self.metadata("karmada-spec"), &files)
    }

    pub fn keys_secret(self, files: &SecretData, state: &State) -> Object {
        let metadata = self.keys_metadata(files, state, &ObjectMeta::default());
        secret(self.desired.names.keys_secret(), metadata, files)
    }

    /// Returns the metadata to merge into `live`. It has no owner reference, so the keys outlive the KarmadaInstall.
    pub fn keys_metadata(self, files: &SecretData, state: &State, live: &ObjectMeta) -> ObjectMeta {
        let mut annotations = protection::missing(live);
        let is_recovered = state.members().is_some_and(|all| all.recovery.is_some() || !all.data_folder.is_original());
        let row = if state.adoption_step() == Some(AdoptionStep::MovedBack) { 2 } else { is_recovered.into() };
        let format = FORMATS[row][usize::from(files.contains_key(encryption::ENTRY))];
        annotations.extend(text_map([
            (FORMAT_ANNOTATION, format),
            (RECORD_ANNOTATION, &json!(Record::from(state)).to_string()),
        ]));
        ObjectMeta { annotations: Some(annotations), ..with_labels(self.labels("karmada-keys")) }
    }

    pub fn service(self, component: Component) -> Option<Object> {
        let ports = component.serves()?;
        let https = service_port("https", ports.service_port, Some(ports.pod_port));
        let service = |ports| cluster_ip_service(self.labels(component.name()), ports);
        let mut metadata = self.metadata(component.name());
        let spec = match component {
            Component::Etcd => ServiceSpec {
                cluster_ip: text("None"),
                // Members must find each other before any of them can be ready.
                publish_not_ready_addresses: Some(true),
                ..service(vec![https, service_port("peer", ETCD_PEER_PORT, None)])
            },
            Component::ApiServer => {
                let expose = &self.desired.exposure.spec;
                metadata.annotations = non_empty(&expose.annotations);
                let https = ServicePort { node_port: expose.node_port.map(i32::from), ..https };
                let ranges = &expose.load_balancer_source_ranges;
                ServiceSpec {
                    type_: variant_name(expose.service_type.unwrap_or_default()),
                    load_balancer_class: expose.load_balancer_class.clone(),
                    load_balancer_source_ranges: (!ranges.is_empty()).then(|| ranges.clone()),
                    ..service(vec![https])
                }
            }
            _ => service(vec![https]),
        };
        Some(Object::with_spec(self.desired.names.component_id(Kind::Service, component), metadata, spec))
    }

    /// A single replica gets no budget, because a budget would only block the draining of its node.
    fn disruption_budget(self, component: Component) -> Option<Object> {
        // An unready etcd member may be the one that the quorum is waiting for.
        let eviction_policy = if component == Component::Etcd { "IfHealthyBudget" } else { "AlwaysAllow" };
        let spec = PodDisruptionBudgetSpec {
            max_unavailable: Some(IntOrString::Int(1)),
            min_available: None,
            selector: Some(match_labels(self.labels(component.name()))),
            unhealthy_pod_eviction_policy: text(eviction_policy),
        };
        let id = self.desired.names.component_id(Kind::DisruptionBudget, component);
        (self.desired.workloads[&component].replicas > 1)
            .then(|| Object::with_spec(id, self.metadata(component.name()), spec))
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

    pub fn labels(self, name: &str) -> BTreeMap<String, String> {
        text_map([(NAME_LABEL, name), (INSTANCE_LABEL, &self.desired.names.install), (MANAGED_BY_LABEL, PRODUCT)])
    }

    pub(super) fn metadata(self, name: &str) -> ObjectMeta {
        let owner_references = self.owner.map(|owner| vec![owner.clone()]);
        ObjectMeta { owner_references, ..with_labels(self.labels(name)) }
    }
}
