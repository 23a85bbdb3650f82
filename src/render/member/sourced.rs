//! Builds the KarmadaMember for a Secret that a source has found. If the Secret is in another namespace, the member
//! also gets a copy of the kubeconfig.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use kube::core::ObjectMeta;
use serde_json::json;

use crate::api::{KarmadaMemberSource, KarmadaMemberSpec, KubeconfigRef};
use crate::decide::source::ORIGIN_ANNOTATION;
use crate::desired::provider::Found;
use crate::object::{Id, Kind, Object, text_map, without_nulls};
use crate::render::common::text;

/// This label of a KarmadaMember holds the name of its source.
pub const SOURCE_LABEL: &str = "karmada-install.io/source";

const COPY_KEY: &str = "value";

pub fn member(source: &KarmadaMemberSource, owner: Option<OwnerReference>, found: &Found, key: &str) -> Object {
    let id = Kind::Source.id(&source.metadata).sibling(Kind::Member, &found.member);
    let mut settings = source.spec.template.clone().unwrap_or_default();
    for (key, value) in found.secret.labels.iter().flatten().filter(|(key, _)| source.spec.copy_labels.contains(key)) {
        settings.cluster_labels.entry(key.clone()).or_insert_with(|| value.clone());
    }
    let kubeconfig_secret_ref = if found.secret.namespace == id.namespace {
        KubeconfigRef { name: Kind::Secret.id(&found.secret).name, key: Some(key.into()) }
    } else {
        KubeconfigRef { name: copy_id(&id).name, key: Some(COPY_KEY.into()) }
    };
    let spec = KarmadaMemberSpec {
        install_ref: source.spec.install_ref.clone(),
        cluster_name: None,
        kubeconfig_secret_ref: Some(kubeconfig_secret_ref),
        cluster_id: None,
        settings,
    };
    let metadata = ObjectMeta {
        labels: Some(text_map([(SOURCE_LABEL, &source.name_any())])),
        annotations: Some(text_map([(ORIGIN_ANNOTATION, &found.origin())])),
        owner_references: owner.map(|owner| vec![owner]),
        ..ObjectMeta::default()
    };
    Object::with_spec(id, metadata, without_nulls(json!(spec)))
}

/// The copy has its own Secret type, so that no source mistakes it for the kubeconfig of another cluster.
pub fn copy(member: &Id, owner: OwnerReference, kubeconfig: &[u8]) -> Object {
    let metadata = ObjectMeta { owner_references: Some(vec![owner]), ..ObjectMeta::default() };
    let (type_, data) = (text("karmada-install.io/kubeconfig"), [(COPY_KEY.into(), ByteString(kubeconfig.into()))]);
    Object::typed(copy_id(member), Secret { metadata, type_, data: Some(data.into()), ..Default::default() })
}

fn copy_id(member: &Id) -> Id {
    member.sibling(Kind::Secret, format!("{}-karmada-member-copy", member.name))
}
