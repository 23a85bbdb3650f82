//! Builds a member's Cluster object in Karmada's API server, and the Secrets that Karmada uses to reach the member.

use k8s_openapi::api::core::v1::{SecretReference, Taint};
use kube::core::ObjectMeta;

use super::system_metadata;
use crate::api::{ClusterTaint, MEMBER_LABEL, MemberSettings};
use crate::decide::member::OUTDATED_ANNOTATION;
use crate::decide::taints;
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
    let reference = |id: Id| Some(SecretReference { namespace: id.namespace, name: Some(id.name) });
    let spec = ClusterSpec {
        api_endpoint: endpoint.server.clone(),
        proxy_url: endpoint.proxy.clone(),
        insecure_skip_tls_verification: endpoint.insecure && member.agent.is_none(),
        secret_ref: reference(secret_id(&member.names)),
        impersonator_secret_ref: reference(impersonator_id(&member.names)),
        ..common_spec(member, cluster_id)
    };
    with_metadata(member, spec, estimator_is_up)
}

/// Karmada has no address and no token for this cluster.
pub fn cluster_without_route(member: &DesiredMember, cluster_id: &str) -> KarmadaCluster {
    with_metadata(member, common_spec(member, cluster_id), false)
}

fn common_spec(member: &DesiredMember, cluster_id: &str) -> ClusterSpec {
    let MemberSettings { sync_mode, provider, region, zones, taints, .. } = member.settings;
    // Karmada stores an empty text as a missing field.
    let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
    let taint = |one: &ClusterTaint| Taint {
        key: one.key.clone(),
        value: given(&one.value),
        effect: one.effect.to_string(),
        time_added: None,
    };
    ClusterSpec {
        id: cluster_id.into(),
        sync_mode: sync_mode.to_string(),
        provider: given(provider),
        region: given(region),
        zones: (!zones.is_empty()).then(|| zones.clone()),
        taints: (!taints.is_empty()).then(|| taints.iter().map(taint).collect()),
        ..ClusterSpec::default()
    }
}

fn with_metadata(member: &DesiredMember, spec: ClusterSpec, estimator_is_up: bool) -> KarmadaCluster {
    let (names, labels) = (&member.names, &member.settings.cluster_labels);
    // The digest makes a removed field show as a difference from the live Cluster. It includes the estimator's state,
    // because any change of the Cluster makes the scheduler try to connect to the estimator again.
    let digest = Digest::of_sorted(&(&spec, labels, estimator_is_up)).to_string();
    let mut annotations = text_map([(MEMBER_LABEL, &names.member), ("karmada-install.io/applied", &digest)]);
    annotations.extend(spec.taints.as_deref().map(taints::annotation_for));
    let metadata = ObjectMeta {
        name: Some(names.cluster.clone()),
        labels: non_empty(labels),
        annotations: Some(annotations),
        ..Default::default()
    };
    KarmadaCluster { metadata, spec, status: None }
}

pub fn cluster_object(cluster: KarmadaCluster) -> Object {
    Object::with_spec(Kind::Cluster.id(&cluster.metadata), cluster.metadata, cluster.spec)
}
