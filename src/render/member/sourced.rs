//! What a source makes of a Secret: a KarmadaMember, and a copy of the kubeconfig if that is in another namespace.

use k8s_openapi::ByteString;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use kube::core::ObjectMeta;
use serde_json::json;

use crate::api::{KarmadaMemberSource, KarmadaMemberSpec, KubeconfigRef};
use crate::desired::provider::Found;
use crate::object::{Id, Kind, Object, text_map, without_nulls};

/// On a member: the name of its source, and the namespace and name of its provider's Secret.
pub const SOURCE_LABEL: &str = "karmada-install.io/source";
pub const ORIGIN_ANNOTATION: &str = "karmada-install.io/secret";

const COPY_KEY: &str = "value";

pub fn origin(found: &Found) -> String {
    let secret = Kind::Secret.id(&found.secret);
    format!("{}/{}", secret.namespace(), secret.name)
}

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
        kubeconfig_secret_ref,
        settings,
    };
    let metadata = ObjectMeta {
        labels: Some(text_map([(SOURCE_LABEL, &source.name_any())])),
        annotations: Some(text_map([(ORIGIN_ANNOTATION, &origin(found))])),
        owner_references: owner.map(|owner| vec![owner]),
        ..ObjectMeta::default()
    };
    Object::new(id, metadata, without_nulls(json!({"spec": spec})))
}

/// Under a type of its own, so that no provider's rule takes it for another cluster's.
pub fn copy(member: &Id, owner: OwnerReference, kubeconfig: &[u8]) -> Object {
    let metadata = ObjectMeta { owner_references: Some(vec![owner]), ..ObjectMeta::default() };
    let fields = json!({"type": "karmada-install.io/kubeconfig", "data": {COPY_KEY: ByteString(kubeconfig.into())}});
    Object::new(copy_id(member), metadata, fields)
}

fn copy_id(member: &Id) -> Id {
    member.sibling(Kind::Secret, format!("{}-karmada-member-copy", member.name))
}
