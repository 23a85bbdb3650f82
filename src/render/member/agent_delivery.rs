//! Wraps an agent's objects for a cluster that the operator cannot reach.
//!
//! Someone applies the manifest in the cluster once. From then on, the agent applies Works that hold its own Secrets
//! and Deployment. This is how it gets new certificates, CAs and images.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::ObjectMeta;
use serde_json::{Value, json};

use super::system_metadata;
use crate::desired::MemberNames;
use crate::object::{Digest, Id, Kind, Object};
use crate::pki::SecretData;
use crate::render::common::secret;

/// The key of the manifest in the Secret on the host. The value is a JSON array of objects.
pub const MANIFEST_KEY: &str = "objects.json";
pub const WORK_NAMESPACE: &str = "work.karmada.io/namespace";

/// Config Sync and Flux create an object with these annotations, but do not undo the agent's updates to it.
const CREATE_ONLY: [(&str, &str); 2] =
    [("client.lifecycle.config.k8s.io/mutation", "ignore"), ("kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent")];
/// The namespace may hold other objects, so Config Sync and Flux must not delete it with the agent.
const NEVER_PRUNE: [(&str, &str); 2] =
    [("client.lifecycle.config.k8s.io/deletion", "detach"), ("kustomize.toolkit.fluxcd.io/prune", "disabled")];

pub fn work_id(names: &MemberNames) -> Id {
    Kind::Work.within(&names.execution_space(), "karmada-install-agent")
}

/// A positive number that changes with the objects. It fits into the integers that JSON readers keep exactly.
pub fn revision(objects: &[Object]) -> i64 {
    let contents = Vec::from_iter(objects.iter().map(Object::value));
    i64::from_str_radix(&format!("1{:.12}", Digest::of(&contents).to_string()), 16).unwrap_or_default()
}

/// Returns the Work for the Secrets, and then the one for the Deployment. They have no finalizer and preserve their
/// objects, so deleting them changes nothing in the cluster.
///
/// A Work keeps the status of only one object, so the Secrets report to their own Work. The agent applies two Works in
/// any order, so the Deployment's Work has the Secrets too.
pub fn works(names: &MemberNames, objects: &[Object]) -> [Object; 2] {
    let (whole, revision) = (work_id(names), revision(objects).to_string());
    let secrets = whole.sibling(Kind::Work, format!("{}-secrets", whole.name));
    let manifest = |object: &Object| {
        let work = if object.id.kind == Kind::Secret { &secrets } else { &whole };
        // The agent repairs an object from the Work that its annotations name, and reports its status there.
        let annotations = [
            ("work.karmada.io/name", work.name.as_str()),
            (WORK_NAMESPACE, work.namespace()),
            ("work.karmada.io/conflict-resolution", "overwrite"),
            // The agent copies this value into the status that it reports for a Deployment.
            ("resourcetemplate.karmada.io/generation", &revision),
        ];
        annotated(object, &annotations)
    };
    let work = |id: &Id, holds: fn(&Kind) -> bool| {
        let manifests = Vec::from_iter(in_order(objects).filter(|object| holds(&object.id.kind)).map(manifest));
        let spec = json!({"preserveResourcesOnDeletion": true, "workload": {"manifests": manifests}});
        Object::with_spec(id.clone(), system_metadata(), spec)
    };
    [work(&secrets, |kind| *kind == Kind::Secret), work(&whole, is_updated)]
}

/// The Secret also holds the agent's `files`, so that the next reconcile reuses the certificate.
pub fn manifest(names: &MemberNames, owner: Option<OwnerReference>, files: &SecretData, objects: &[Object]) -> Object {
    let for_gitops = |object: &Object| match &object.id.kind {
        Kind::Namespace => annotated(object, &NEVER_PRUNE),
        kind if is_updated(kind) => annotated(object, &CREATE_ONLY),
        _ => object.value(),
    };
    let mut data = files.clone();
    data.insert(MANIFEST_KEY.into(), Value::from_iter(in_order(objects).map(for_gitops)).to_string());
    let metadata = ObjectMeta { owner_references: owner.map(|owner| vec![owner]), ..ObjectMeta::default() };
    secret(names.agent_manifest(), metadata, &data)
}

fn is_updated(kind: &Kind) -> bool {
    matches!(kind, Kind::Secret | Kind::Deployment)
}

/// The namespace comes first. The Deployment comes last, so that a new pod finds the new Secrets.
fn in_order(objects: &[Object]) -> impl Iterator<Item = &Object> {
    let mut sorted = Vec::from_iter(objects);
    sorted.sort_by_key(|object| (object.id.kind != Kind::Namespace, object.id.kind == Kind::Deployment));
    sorted.into_iter()
}

fn annotated(object: &Object, annotations: &[(&str, &str)]) -> Value {
    let mut value = object.value();
    for (key, text) in annotations {
        value["metadata"]["annotations"][key] = json!(text);
    }
    value
}
