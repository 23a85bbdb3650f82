//! The temporary objects that a promotion creates to query Karmada. They are not meant to reach any member.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1 as apiextensions;
use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use super::policy::SKIP_AUTO_PROPAGATION;
use crate::api::PRODUCT;
use crate::karmada::Resource;
use crate::object::{Id, Kind, Object, text_map, to_json};

/// The value is the UID of the promotion that must delete the object.
pub const SCRATCH_LABEL: &str = "karmada-install.io/scratch";
/// Karmada writes the dependencies into this annotation on a binding.
pub const DEPENDENCIES_ANNOTATION: &str = "resourcebinding.karmada.io/dependencies";
/// No policy claims an object that has this label, not even a policy that selects everything.
const CLAIMED_BY: &str = "resourcetemplate.karmada.io/claimed-by";

fn metadata(promotion: &str) -> ObjectMeta {
    ObjectMeta { labels: Some(text_map([(SCRATCH_LABEL, promotion), (CLAIMED_BY, PRODUCT)])), ..ObjectMeta::default() }
}

pub fn namespace(name: &str, promotion: &str) -> Object {
    let mut metadata = metadata(promotion);
    metadata.labels.get_or_insert_default().insert(SKIP_AUTO_PROPAGATION.into(), "true".into());
    Object::new(Kind::Namespace.named(name), metadata, json!({}))
}

/// Copies a template into the scratch namespace. A cluster-scoped copy is owned by that namespace, so it is deleted
/// together with the namespace.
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
    Object::from_json(Id { namespace, ..id.clone() }, to_json(&copy))
}

/// A Pod. Karmada has a built-in interpreter for Pods, so it always answers a query about one.
pub fn sentinel(id: &Id) -> Value {
    let spec = json!({"containers": [{"name": "none", "image": "none"}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": id.name}, "spec": spec})
}

/// A binding without clusters. Karmada creates no Work for it, but computes its dependencies when it changes.
pub fn query_binding(id: Id, about: &Id) -> Object {
    // Otherwise Karmada adds this finalizer itself, which uses one of its few requests per second.
    let finalizers = Some(vec!["karmada.io/binding-dependencies-distributor".into()]);
    let resource = json!({
        "apiVersion": about.kind.api_version(), "kind": about.kind.name(),
        "namespace": about.namespace(), "name": about.name,
    });
    Object::new(
        id,
        ObjectMeta { finalizers, ..ObjectMeta::default() },
        json!({"spec": {"resource": resource, "propagateDeps": true}}),
    )
}

/// A patch that changes the spec of a query's binding, only to make Karmada reconcile the binding.
pub fn touch_patch(binding: &ObjectMeta) -> Value {
    json!({"spec": {"schedulerName": format!("none-{}", binding.generation.unwrap_or_default())}})
}

/// A policy that selects nothing.
pub fn canary(name: &str, promotion: &str) -> Object {
    let selector = json!({"apiVersion": "karmada-install.io/v1alpha1", "kind": "Nothing"});
    let spec = json!({"resourceSelectors": [selector], "placement": {}});
    Object::new(Kind::ClusterPolicy.named(name), metadata(promotion), json!({"spec": spec}))
}

/// A copy of a member's CRD that stays in Karmada. Karmada cannot reach a conversion webhook in the member, so a CRD
/// that has one keeps only `version`.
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

/// A CRD without its schemas, which can take megabytes.
pub type Crd = Resource<CrdSpec, apiextensions::CustomResourceDefinitionStatus>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CrdSpec {
    group: String,
    names: apiextensions::CustomResourceDefinitionNames,
    versions: Option<Vec<CrdVersion>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CrdVersion {
    name: String,
    served: bool,
}

#[derive(Debug, PartialEq)]
pub enum CrdCleanup {
    Delete,
    /// Delete the CRD if every object of this kind is temporary. Otherwise adopt it.
    DeleteIfUnused(Kind),
    Adopt,
}

/// Decides what happens to a copied CRD. Deleting a CRD deletes its objects, and users may have created some.
pub fn crd_cleanup(Crd { spec, status, .. }: &Crd) -> CrdCleanup {
    let mut conditions = status.iter().flat_map(|status| status.conditions.iter().flatten());
    // The API server stores no object before the CRD is established.
    if !conditions.any(|condition| condition.type_ == "Established" && condition.status == "True") {
        return CrdCleanup::Delete;
    }
    // Without a served version, nothing can show whether objects are stored.
    let Some(version) = spec.versions.iter().flatten().find(|version| version.served) else { return CrdCleanup::Adopt };
    let api_version = format!("{}/{}", spec.group, version.name);
    CrdCleanup::DeleteIfUnused([api_version, spec.names.kind.clone(), spec.names.plural.clone()].into())
}

/// A Work that is a little larger than the one that Karmada would create, with its marks and its status.
pub fn work(id: Id, template: &Value) -> Object {
    let annotations = Some(text_map([("karmada-install.io/padding", &*"x".repeat(8 << 10))]));
    let metadata = ObjectMeta { annotations, ..ObjectMeta::default() };
    Object::new(id, metadata, json!({"spec": {"suspendDispatching": true, "workload": {"manifests": [template]}}}))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::promotion::tests::parsed;

    #[test]
    fn a_copied_crd_is_deleted_without_a_list_only_if_it_is_not_established() {
        let condition = |name, status| json!({"conditions": [{"type": name, "status": status}]});
        let if_unused = |version: &str| CrdCleanup::DeleteIfUnused([version, "A", "as"].map(String::from).into());
        for (status, served, expected) in [
            (Value::Null, [true, true], CrdCleanup::Delete),
            // The API server returns this status for a new CRD.
            (
                json!({"conditions": null, "acceptedNames": {"kind": "", "plural": ""}}),
                [true, true],
                CrdCleanup::Delete,
            ),
            (condition("NamesAccepted", "True"), [true, true], CrdCleanup::Delete),
            (condition("Established", "False"), [false, false], CrdCleanup::Delete),
            (condition("Established", "True"), [true, true], if_unused("x.io/v1")),
            (condition("Established", "True"), [false, true], if_unused("x.io/v2")),
            (condition("Established", "True"), [false, false], CrdCleanup::Adopt),
        ] {
            let versions = json!([{"name": "v1", "served": served[0]}, {"name": "v2", "served": served[1]}]);
            let spec = json!({"group": "x.io", "names": {"kind": "A", "plural": "as"}, "versions": versions});
            let crd = parsed(json!({"metadata": {}, "spec": spec, "status": status}));
            assert_eq!(crd_cleanup(&crd), expected, "{status} {served:?}");
        }
    }
}
