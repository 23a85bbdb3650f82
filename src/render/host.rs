//! The objects beside the workloads in the host cluster: Services, Secrets and disruption budgets.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::ObjectMeta;
use serde_json::{Value, json};

use super::flags::{ETCD_PEER_PORT, ETCD_STATE, etcd_state};
use super::protection;
use crate::api::{INSTANCE_LABEL, MANAGED_BY_LABEL, NAME_LABEL, PRODUCT};
use crate::desired::{Desired, Record};
use crate::object::{Id, Kind, Object, text_map, without_nulls};
use crate::pki::SecretData;
use crate::release::Component;

/// On the keys Secret: the version of its layout, and the [`Record`].
pub const FORMAT_ANNOTATION: &str = "karmada-install.io/format";
pub const FORMAT: &str = "1";
const RECORD_ANNOTATION: &str = "karmada-install.io/record";

/// The name carries the version of the format.
pub const SPEC_FILE: &str = "v1alpha1.json";

/// Reads the record from the metadata of the keys Secret. The error says what is wrong with it.
pub fn stored_record(keys: &ObjectMeta) -> Result<Record, String> {
    let text = keys.annotations.as_ref().and_then(|all| all.get(RECORD_ANNOTATION));
    let record = text.ok_or_else(|| "is missing".into()).and_then(|text| Record::parse(text));
    record.map_err(|problem| format!("its annotation {RECORD_ANNOTATION} {problem}"))
}

#[derive(Clone, Copy)]
pub struct Host<'a> {
    pub desired: &'a Desired,
    pub owner: Option<&'a OwnerReference>,
}

impl Host<'_> {
    /// Services and disruption budgets: what depends on the plan alone.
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
        Object::new(
            self.id(Kind::Secret, self.desired.names.identity_secret(component)),
            self.metadata(component.name()),
            data(&files),
        )
    }

    pub fn admin_secret(self, files: &SecretData) -> Object {
        Object::new(
            self.id(Kind::Secret, self.desired.names.admin_secret()),
            self.metadata("karmada-admin"),
            data(files),
        )
    }

    /// The last spec that passed every check. It is what is kept up while a newer one is held back.
    pub fn spec_secret(self) -> Object {
        let files = SecretData::from([(SPEC_FILE.into(), without_nulls(json!(*self.desired.spec)).to_string())]);
        Object::new(
            self.id(Kind::Secret, self.desired.names.spec_secret()),
            self.metadata("karmada-spec"),
            data(&files),
        )
    }

    pub fn keys_secret(self, files: &SecretData, record: &Record) -> Object {
        let metadata = self.keys_metadata(record, &ObjectMeta::default());
        Object::new(self.id(Kind::Secret, self.desired.names.keys_secret()), metadata, data(files))
    }

    /// What to merge into the `live` metadata. It names no owner, so that the keys outlive the resource.
    pub fn keys_metadata(self, record: &Record, live: &ObjectMeta) -> ObjectMeta {
        let mut annotations = protection::missing(live);
        annotations.extend(text_map([(FORMAT_ANNOTATION, FORMAT), (RECORD_ANNOTATION, &json!(record).to_string())]));
        ObjectMeta {
            labels: Some(self.labels("karmada-keys")),
            annotations: Some(annotations),
            ..ObjectMeta::default()
        }
    }

    pub fn service(self, component: Component) -> Option<Object> {
        let ports = component.serves()?;
        let mut metadata = self.metadata(component.name());
        let mut spec = json!({
            "type": "ClusterIP",
            "selector": self.labels(component.name()),
            "ports": [{"name": "https", "port": ports.service_port, "targetPort": ports.pod_port}],
        });
        match component {
            Component::Etcd => {
                spec["clusterIP"] = json!("None");
                // Members must find each other before any of them can be ready.
                spec["publishNotReadyAddresses"] = json!(true);
                spec["ports"] = json!([spec["ports"][0], {"name": "peer", "port": ETCD_PEER_PORT}]);
            }
            Component::ApiServer => {
                let expose = &self.desired.exposure.spec;
                metadata.annotations = (!expose.annotations.is_empty()).then(|| expose.annotations.clone());
                spec["type"] = json!(expose.service_type.unwrap_or_default());
                spec["ports"][0]["nodePort"] = json!(expose.node_port);
            }
            _ => {}
        }
        Some(Object::new(self.component_id(Kind::Service, component), metadata, json!({"spec": without_nulls(spec)})))
    }

    /// A budget for a single pod would only block the draining of its node.
    fn disruption_budget(self, component: Component) -> Option<Object> {
        let spec = json!({
            "maxUnavailable": 1,
            "selector": {"matchLabels": self.labels(component.name())},
            // An unready etcd member may be the one that the quorum is waiting for.
            "unhealthyPodEvictionPolicy": if component == Component::Etcd { "IfHealthyBudget" } else { "AlwaysAllow" },
        });
        let id = self.component_id(Kind::DisruptionBudget, component);
        (self.desired.workloads[&component].replicas > 1)
            .then(|| Object::new(id, self.metadata(component.name()), json!({"spec": spec})))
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
        ObjectMeta { labels: Some(self.labels(name)), owner_references, ..ObjectMeta::default() }
    }
}

pub(super) fn data(files: &SecretData) -> Value {
    let encoded: BTreeMap<_, _> = files.iter().map(|(name, text)| (name, BASE64_STANDARD.encode(text))).collect();
    json!({"data": encoded})
}
