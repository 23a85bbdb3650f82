//! A member's scheduler-estimator on the host, and the Service by which the scheduler finds it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::ObjectMeta;
use serde_json::json;

use super::system;
use crate::api::MEMBER_LABEL;
use crate::desired::{DesiredMember, ESTIMATOR_PREFIX, Invalid, MemberNames, SYSTEM_NAMESPACE};
use crate::object::{Digest, Id, Kind, Object, without_nulls};
use crate::pki::SecretData;
use crate::release::Component::Estimator;
use crate::render::host::{self, Host};
use crate::render::pod::{Pod, RunAs};
use crate::render::{flags, workload};

pub const KINDS: [Kind; 3] = [Kind::Secret, Kind::Service, Kind::Deployment];

pub fn on_host(
    member: &DesiredMember,
    owner: Option<&OwnerReference>,
    files: &SecretData,
    run_as: RunAs,
) -> Result<[Object; 3], Invalid> {
    let (install, names) = (member.install, &member.names);
    let mut labels = Host { desired: install, owner }.labels(Estimator.name());
    labels.insert(MEMBER_LABEL.into(), names.member.clone());
    let pod = Pod {
        component: Estimator,
        workload: &install.estimator,
        labels: labels.clone(),
        arguments: flags::estimator(install, names)?,
        identity_secret: names.estimator(),
        etcd_secret: None,
        pull_secrets: &install.pull_secrets,
        pull_policy: install.pull_policy,
        run_as,
        credentials: (!files.is_empty()).then(|| Digest::of(files)),
    };
    let deployment = without_nulls(workload::deployment(install.estimator.replicas, json!(labels), pod.template()));
    let service = json!({"type": "ClusterIP", "selector": labels, "ports": [{"name": "grpc", "port": port()}]});
    let metadata = ObjectMeta { labels: Some(labels), ..Host { desired: install, owner }.metadata(Estimator.name()) };
    let object =
        |kind: Kind, fields| Object::new(kind.within(&names.namespace, names.estimator()), metadata.clone(), fields);
    Ok([
        object(Kind::Secret, host::data(files)),
        object(Kind::Service, json!({"spec": service})),
        object(Kind::Deployment, json!({"spec": deployment})),
    ])
}

pub fn external_name_service_id(names: &MemberNames) -> Id {
    Kind::Service.within(SYSTEM_NAMESPACE, format!("{ESTIMATOR_PREFIX}-{}", names.cluster))
}

/// A member without an estimator gets one without a port. The scheduler then gives up at once, where it would
/// otherwise dial for ten seconds before it schedules anything.
pub fn external_name_service(member: &DesiredMember) -> Object {
    let ports = member.estimator.map(|_| json!([{"name": "grpc", "port": port(), "targetPort": port()}]));
    let spec = json!({"type": "ExternalName", "externalName": member.names.estimator_host(), "ports": ports});
    Object::new(external_name_service_id(&member.names), system(), json!({"spec": without_nulls(spec)}))
}

fn port() -> Option<u16> {
    Estimator.serves().map(|ports| ports.pod_port)
}
