//! Inside Karmada: the Cluster, and the Secrets with which it is reached.

use kube::ResourceExt;
use kube::core::{DynamicObject, ObjectMeta};
use serde_json::json;

use super::system;
use crate::api::MEMBER_LABEL;
use crate::desired::{CLUSTER_NAMESPACE, DesiredMember, MemberNames};
use crate::kubeconfig::Endpoint;
use crate::object::{Digest, Id, Kind, Object, text_map, without_nulls};
use crate::pki::SecretData;
use crate::render::host;

/// On the Secret, from a change of its token or of the address until Karmada's pods have been replaced.
pub const OUTDATED_ANNOTATION: &str = "karmada-install.io/clients-outdated";

pub fn secret_id(names: &MemberNames) -> Id {
    Kind::Secret.within(CLUSTER_NAMESPACE, &names.cluster)
}

pub fn impersonator_id(names: &MemberNames) -> Id {
    Kind::Secret.within(CLUSTER_NAMESPACE, format!("{}-impersonator", names.cluster))
}

pub fn secret(names: &MemberNames, endpoint: &Endpoint, token: &str, clients_outdated: bool) -> Object {
    let files = SecretData::from([("caBundle".into(), endpoint.ca.clone()), ("token".into(), token.into())]);
    let annotations = clients_outdated.then(|| text_map([(OUTDATED_ANNOTATION, "true")]));
    Object::new(secret_id(names), ObjectMeta { annotations, ..system() }, host::data(&files))
}

pub fn impersonator(names: &MemberNames, token: &str) -> Object {
    Object::new(impersonator_id(names), system(), host::data(&SecretData::from([("token".into(), token.into())])))
}

/// The name of the KarmadaMember that keeps this Cluster.
pub fn holder(cluster: &DynamicObject) -> Option<&String> {
    cluster.annotations().get(MEMBER_LABEL)
}

pub fn cluster(member: &DesiredMember, cluster_id: &str, endpoint: &Endpoint, estimator_is_up: bool) -> Object {
    let (names, labels) = (&member.names, &member.settings.cluster_labels);
    let reference = |id: Id| json!({"namespace": id.namespace, "name": id.name});
    let spec = json!({
        "id": cluster_id,
        "syncMode": member.settings.sync_mode,
        "apiEndpoint": endpoint.server,
        "proxyURL": endpoint.proxy,
        "insecureSkipTLSVerification": (endpoint.insecure && member.agent.is_none()).then_some(true),
        "secretRef": reference(secret_id(names)),
        "impersonatorSecretRef": reference(impersonator_id(names)),
    });
    let spec = without_nulls(spec);
    // It makes a removed field show as a difference. And any change makes the scheduler dial the estimator anew.
    let digest = Digest::of(&(&spec, labels, estimator_is_up)).to_string();
    let annotations = text_map([(MEMBER_LABEL, &names.member), ("karmada-install.io/applied", &digest)]);
    let metadata = ObjectMeta {
        labels: (!labels.is_empty()).then(|| labels.clone()),
        annotations: Some(annotations),
        ..ObjectMeta::default()
    };
    Object::new(Kind::Cluster.named(&names.cluster), metadata, json!({"spec": spec}))
}
