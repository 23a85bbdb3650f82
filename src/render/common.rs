//! Short constructors for the k8s-openapi values that several objects use.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{Secret, ServicePort, ServiceSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::ObjectMeta;
use serde::Serialize;
use serde_json::json;

use crate::api::{MANAGED_BY_LABEL, PRODUCT};
use crate::object::{Id, Object, text_map};
use crate::pki::SecretData;

/// Returns the value for an optional string field.
pub fn text(value: &str) -> Option<String> {
    Some(value.into())
}

/// Returns the value for an optional list of strings.
pub fn texts(values: &[&str]) -> Option<Vec<String>> {
    Some(values.iter().copied().map(String::from).collect())
}

/// Returns the name that an enum variant has in JSON.
pub fn variant_name(variant: impl Serialize) -> Option<String> {
    json!(variant).as_str().map(String::from)
}

pub fn non_empty(map: &BTreeMap<String, String>) -> Option<BTreeMap<String, String>> {
    (!map.is_empty()).then(|| map.clone())
}

pub fn quantities<const N: usize>(pairs: [(&str, &str); N]) -> Option<BTreeMap<String, Quantity>> {
    Some(pairs.into_iter().map(|(name, amount)| (name.into(), Quantity(amount.into()))).collect())
}

pub fn with_labels(labels: BTreeMap<String, String>) -> ObjectMeta {
    ObjectMeta { labels: Some(labels), ..Default::default() }
}

/// Returns metadata that has only the operator's `managed-by` label.
pub fn managed_metadata() -> ObjectMeta {
    with_labels(text_map([(MANAGED_BY_LABEL, PRODUCT)]))
}

pub fn match_labels(labels: BTreeMap<String, String>) -> LabelSelector {
    LabelSelector { match_labels: Some(labels), match_expressions: None }
}

pub fn secret(id: Id, metadata: ObjectMeta, files: &SecretData) -> Object {
    let data = files.iter().map(|(name, content)| (name.clone(), ByteString(content.clone().into()))).collect();
    Object::typed(id, Secret { metadata, data: Some(data), ..Default::default() })
}

pub fn service_port(name: &str, port: u16, target_port: Option<u16>) -> ServicePort {
    let target_port = target_port.map(|port| IntOrString::Int(port.into()));
    ServicePort { name: text(name), port: port.into(), target_port, ..Default::default() }
}

pub fn cluster_ip_service(selector: BTreeMap<String, String>, ports: Vec<ServicePort>) -> ServiceSpec {
    ServiceSpec { type_: text("ClusterIP"), selector: Some(selector), ports: Some(ports), ..Default::default() }
}

pub fn external_name_service(host: String) -> ServiceSpec {
    ServiceSpec { type_: text("ExternalName"), external_name: Some(host), ..Default::default() }
}
