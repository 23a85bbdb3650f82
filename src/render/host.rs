//! Builds an install's Services, Secrets and PodDisruptionBudgets in the host cluster.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ServicePort, ServiceSpec};
use k8s_openapi::api::policy::v1::PodDisruptionBudgetSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::ObjectMeta;
use serde_json::json;

use super::common::{
    cluster_ip_service, match_labels, non_empty, secret, service_port, text, variant_name, with_labels,
};
use super::flags::{ETCD_PEER_PORT, ETCD_STATE, etcd_state};
use super::protection;
use crate::api::{INSTANCE_LABEL, MANAGED_BY_LABEL, NAME_LABEL, PRODUCT};
use crate::desired::{Desired, Record};
use crate::object::{Id, Kind, Object, text_map, without_nulls};
use crate::pki::SecretData;
use crate::release::Component;

/// These annotations of the keys Secret hold the version of its format and the [`Record`].
pub const FORMAT_ANNOTATION: &str = "karmada-install.io/format";
pub const FORMAT: &str = "1";
const RECORD_ANNOTATION: &str = "karmada-install.io/record";

/// The key in the spec Secret. Its name includes the version of the format.
pub const SPEC_FILE: &str = "v1alpha1.json";

/// Reads the record from the metadata of the keys Secret. The error says what is wrong with it.
pub fn stored_record(keys: &ObjectMeta) -> Result<Record, String> {
    let text = keys.annotations.as_ref().and_then(|all| all.get(RECORD_ANNOTATION));
    let record = text.ok_or_else(|| "is missing".into()).and_then(|text| Record::parse(text));
    record.map_err(|problem| format!("its annotation {RECORD_ANNOTATION} {problem}"))
}

/// Builds objects in the host cluster. `workload.rs`, `backup.rs` and `image_check.rs` add more methods.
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

    pub fn identity_secret(self, component: Component, files: &SecretData) -> Object {
        let (mut files, exists) = (files.clone(), self.desired.etcd_exists.filter(|_| component == Component::Etcd));
        files.extend(exists.map(|exists| (ETCD_STATE.into(), etcd_state(exists).into())));
        let id = self.id(Kind::Secret, self.desired.names.identity_secret(component));
        secret(id, self.metadata(component.name()), &files)
    }

    pub fn admin_secret(self, files: &SecretData) -> Object {
        secret(self.id(Kind::Secret, self.desired.names.admin_secret()), self.metadata("karmada-admin"), files)
    }

    /// This Secret stores the last accepted spec. The operator reconciles that spec while a newer one is not accepted.
    pub fn spec_secret(self) -> Object {
        let files = SecretData::from([(SPEC_FILE.into(), without_nulls(json!(*self.desired.spec)).to_string())]);
        secret(self.id(Kind::Secret, self.desired.names.spec_secret()), self.metadata("karmada-spec"), &files)
    }

    pub fn keys_secret(self, files: &SecretData, record: &Record) -> Object {
        let metadata = self.keys_metadata(record, &ObjectMeta::default());
        secret(self.id(Kind::Secret, self.desired.names.keys_secret()), metadata, files)
    }

    /// Returns the metadata to merge into `live`. It has no owner reference, so the keys outlive the KarmadaInstall.
    pub fn keys_metadata(self, record: &Record, live: &ObjectMeta) -> ObjectMeta {
        let mut annotations = protection::missing(live);
        annotations.extend(text_map([(FORMAT_ANNOTATION, FORMAT), (RECORD_ANNOTATION, &json!(record).to_string())]));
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
                ServiceSpec { type_: variant_name(expose.service_type.unwrap_or_default()), ..service(vec![https]) }
            }
            _ => service(vec![https]),
        };
        Some(Object::with_spec(self.component_id(Kind::Service, component), metadata, spec))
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
        let id = self.component_id(Kind::DisruptionBudget, component);
        (self.desired.workloads[&component].replicas > 1)
            .then(|| Object::with_spec(id, self.metadata(component.name()), spec))
    }

    pub fn id(self, kind: Kind, name: impl Into<String>) -> Id {
        kind.within(&self.desired.names.namespace, name)
    }

    pub fn component_id(self, kind: Kind, component: Component) -> Id {
        self.id(kind, self.desired.names.component(component))
    }

    pub(super) fn labels(self, name: &str) -> BTreeMap<String, String> {
        text_map([(NAME_LABEL, name), (INSTANCE_LABEL, &self.desired.names.install), (MANAGED_BY_LABEL, PRODUCT)])
    }

    pub(super) fn metadata(self, name: &str) -> ObjectMeta {
        let owner_references = self.owner.map(|owner| vec![owner.clone()]);
        ObjectMeta { owner_references, ..with_labels(self.labels(name)) }
    }
}
