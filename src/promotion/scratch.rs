//! What a promotion puts into Karmada only to ask it something. None of it can reach a member.

use kube::core::ObjectMeta;
use serde_json::{Value, json};

use super::policy::SKIP_AUTO_PROPAGATION;
use crate::api::PRODUCT;
use crate::object::{Id, Kind, Object, text_map, to_json};

/// Holds the UID of the promotion that is to remove the object.
pub const SCRATCH_LABEL: &str = "karmada-install.io/scratch";
/// Where Karmada writes its answer.
pub const DEPENDENCIES_ANNOTATION: &str = "resourcebinding.karmada.io/dependencies";
/// No policy takes an object that has this label, not even one that selects everything.
const CLAIMED_BY: &str = "resourcetemplate.karmada.io/claimed-by";

fn metadata(promotion: &str) -> ObjectMeta {
    ObjectMeta { labels: Some(text_map([(SCRATCH_LABEL, promotion), (CLAIMED_BY, PRODUCT)])), ..ObjectMeta::default() }
}

pub fn namespace(name: &str, promotion: &str) -> Object {
    let mut metadata = metadata(promotion);
    metadata.labels.get_or_insert_default().insert(SKIP_AUTO_PROPAGATION.into(), "true".into());
    Object::new(Kind::Namespace.named(name), metadata, json!({}))
}

/// The template in the scratch namespace. One that has no namespace is owned by that, and so goes with it.
pub fn copy(id: &Id, template: &Value, scratch: &ObjectMeta, promotion: &str) -> Object {
    let (mut copy, namespace) = (template.clone(), id.namespace.as_ref().and(scratch.name.clone()));
    copy["metadata"]["labels"][SCRATCH_LABEL] = promotion.into();
    copy["metadata"]["labels"][CLAIMED_BY] = PRODUCT.into();
    match &namespace {
        Some(namespace) => copy["metadata"]["namespace"] = json!(namespace),
        None => {
            copy["metadata"]["ownerReferences"] =
                json!([{"apiVersion": "v1", "kind": "Namespace", "name": scratch.name, "uid": scratch.uid}])
        }
    }
    Object { id: Id { namespace, ..id.clone() }, json: to_json(&copy) }
}

/// An object for which Karmada always answers.
pub fn sentinel(id: &Id) -> Value {
    let spec = json!({"containers": [{"name": "none", "image": "none"}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": id.name}, "spec": spec})
}

/// A binding to no cluster. Karmada makes no Work for it, but still works out the dependencies once it changes.
pub fn question(id: Id, about: &Id) -> Object {
    // Karmada would spend one of its few requests a second on adding this.
    let finalizers = Some(vec!["karmada.io/binding-dependencies-distributor".into()]);
    let resource = json!({"apiVersion": about.kind.api_version(), "kind": about.kind.name(), "namespace": about.namespace(), "name": about.name});
    Object::new(
        id,
        ObjectMeta { finalizers, ..ObjectMeta::default() },
        json!({"spec": {"resource": resource, "propagateDeps": true}}),
    )
}

/// A change of a question's spec that means nothing.
pub fn nudge(seen: &ObjectMeta) -> Value {
    json!({"spec": {"schedulerName": format!("none-{}", seen.generation.unwrap_or_default())}})
}

/// A policy that selects nothing.
pub fn canary(name: &str, promotion: &str) -> Object {
    let spec = json!({"resourceSelectors": [{"apiVersion": "karmada-install.io/v1alpha1", "kind": "Nothing"}], "placement": {}});
    Object::new(Kind::ClusterPolicy.named(name), metadata(promotion), json!({"spec": spec}))
}

/// A member's CRD, for Karmada alone. Its conversion webhook is out of reach there, so only `version` is kept then.
pub fn crd(in_member: &Value, version: &str, promotion: &str) -> Object {
    let mut spec = in_member["spec"].as_object().cloned().unwrap_or_default();
    if spec.remove("conversion").is_some_and(|conversion| conversion["strategy"] == "Webhook")
        && let Some(Value::Array(versions)) = spec.get_mut("versions")
    {
        versions.retain(|one| one["name"] == version);
        versions.iter_mut().for_each(|one| one["storage"] = json!(true));
    }
    const APPROVAL: &str = "api-approved.kubernetes.io";
    let annotations = in_member["metadata"]["annotations"][APPROVAL].as_str().map(|url| text_map([(APPROVAL, url)]));
    let id = Kind::Crd.named(in_member["metadata"]["name"].as_str().unwrap_or_default());
    Object::new(id, ObjectMeta { annotations, ..metadata(promotion) }, json!({"spec": spec}))
}
