//! Builds a member's scheduler-estimator on the host, and the Service in Karmada that the scheduler finds it by.

use k8s_openapi::api::core::v1::ServiceSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::ObjectMeta;

use super::system_metadata;
use crate::api::MEMBER_LABEL;
use crate::desired::{DesiredMember, ESTIMATOR_PREFIX, Invalid, MemberNames, RunAs, SYSTEM_NAMESPACE};
use crate::object::{Digest, Id, Kind, Object};
use crate::pki::SecretData;
use crate::release::Component::Estimator;
use crate::render::common::{self, cluster_ip_service, secret, service_port};
use crate::render::host::Host;
use crate::render::pod::{ComponentPod, EtcdOptions};
use crate::render::{flags, workload};

pub const KINDS: [Kind; 3] = [Kind::Secret, Kind::Service, Kind::Deployment];

pub fn on_host(
    member: &DesiredMember,
    owner: Option<&OwnerReference>,
    files: &SecretData,
    run_as: RunAs,
) -> Result<[Object; 3], Invalid> {
    let (install, names) = (member.install, &member.names);
    let host = Host { desired: install, owner };
    let mut labels = host.labels(Estimator.name());
    labels.insert(MEMBER_LABEL.into(), names.member.clone());
    let pod = ComponentPod {
        component: Estimator,
        workload: &install.estimator,
        labels: labels.clone(),
        arguments: flags::estimator(install, names)?,
        identity_secret: names.estimator(),
        service_account: None,
        etcd: EtcdOptions::default(),
        pull_secrets: &install.pull_secrets,
        pull_policy: install.pull_policy,
        run_as,
        credentials: (!files.is_empty()).then(|| Digest::of(files)),
    };
    let service = cluster_ip_service(labels.clone(), vec![service_port("grpc", port(), None)]);
    let metadata = ObjectMeta { labels: Some(labels.clone()), ..host.metadata(Estimator.name()) };
    let id = |kind: Kind| kind.within(&names.namespace, names.estimator());
    Ok([
        secret(id(Kind::Secret), metadata.clone(), files),
        Object::with_spec(id(Kind::Service), metadata.clone(), service),
        workload::deployment(id(Kind::Deployment), metadata, &pod, &labels),
    ])
}

pub fn external_name_service_id(names: &MemberNames) -> Id {
    Kind::Service.within(SYSTEM_NAMESPACE, format!("{ESTIMATOR_PREFIX}-{}", names.cluster))
}

/// A member without an estimator gets a Service without a port, so the scheduler gives up at once. Without the Service,
/// the scheduler would try to connect for ten seconds before it schedules anything.
pub fn external_name_service(member: &DesiredMember) -> Object {
    let ports = member.estimator.map(|_| vec![service_port("grpc", port(), Some(port()))]);
    let spec = ServiceSpec { ports, ..common::external_name_service(member.names.estimator_host()) };
    Object::with_spec(external_name_service_id(&member.names), system_metadata(), spec)
}

fn port() -> u16 {
    Estimator.serves().map_or(0, |ports| ports.pod_port)
}
