//! Builds a member's Cluster object in Karmada's API server, and the Secrets that Karmada uses to reach the member.

use k8s_openapi::api::core::v1::SecretReference;
use kube::core::ObjectMeta;

use super::system_metadata;
use crate::api::MEMBER_LABEL;
use crate::decide::member::OUTDATED_ANNOTATION;
use crate::desired::{CLUSTER_NAMESPACE, DesiredMember, MemberNames};
use crate::karmada::{ClusterSpec, KarmadaCluster};
use crate::kubeconfig::Endpoint;
use crate::object::{Digest, Id, Kind, Object, text_map};
use crate::pki::SecretData;
use crate::render::common::{self, non_empty};

pub fn secret_id(names: &MemberNames) -> Id {
    Kind::Secret.within(CLUSTER_NAMESPACE, &names.cluster)
}

pub fn impersonator_id(names: &MemberNames) -> Id {
    Kind::Secret.within(CLUSTER_NAMESPACE, format!("{}-impersonator", names.cluster))
}

pub fn secret(names: &MemberNames, endpoint: &Endpoint, token: &str, clients_outdated: bool) -> Object {
    let files = SecretData::from([("caBundle".into(), endpoint.ca.clone()), ("token".into(), token.into())]);
    let annotations = clients_outdated.then(|| text_map([(OUTDATED_ANNOTATION, "true")]));
    common::secret(secret_id(names), ObjectMeta { annotations, ..system_metadata() }, &files)
}

pub fn impersonator(names: &MemberNames, token: &str) -> Object {
    common::secret(impersonator_id(names), system_metadata(), &text_map([("token", token)]))
}

pub fn cluster(member: &DesiredMember, cluster_id: &str, endpoint: &Endpoint, estimator_is_up: bool) -> KarmadaCluster {
    let (names, labels) = (&member.names, &member.settings.cluster_labels);
    let reference = |id: Id| Some(SecretReference { namespace: id.namespace, name: Some(id.name) });
    let spec = ClusterSpec {
        id: cluster_id.into(),
        sync_mode: member.settings.sync_mode.to_string(),
        api_endpoint: endpoint.server.clone(),
        proxy_url: endpoint.proxy.clone(),
        insecure_skip_tls_verification: endpoint.insecure && member.agent.is_none(),
        secret_ref: reference(secret_id(names)),
        impersonator_secret_ref: reference(impersonator_id(names)),
    };
    // The digest makes a removed field show as a difference from the live Cluster. It includes the estimator's state,
    // because any change of the Cluster makes the scheduler try to connect to the estimator again.
    let digest = Digest::of_sorted(&(&spec, labels, estimator_is_up)).to_string();
    let annotations = Some(text_map([(MEMBER_LABEL, &names.member), ("karmada-install.io/applied", &digest)]));
    let metadata =
        ObjectMeta { name: Some(names.cluster.clone()), labels: non_empty(labels), annotations, ..Default::default() };
    KarmadaCluster { metadata, spec, status: None }
}

pub fn cluster_object(cluster: KarmadaCluster) -> Object {
    Object::with_spec(Kind::Cluster.id(&cluster.metadata), cluster.metadata, cluster.spec)
}
