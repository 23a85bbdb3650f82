//! Chooses the objects of a whole namespace that someone has applied, as opposed to those that the cluster derives.

use std::collections::BTreeMap;

use super::notes::{CERTIFICATE, is_claim_of};
use super::template::LiveObject;
use crate::api::{MANAGED_BY_LABEL, PRODUCT};
use crate::object::{Id, Kind};
use crate::ownership::is_created;

/// Whether objects of this kind only record what happens in their cluster. There can be very many, so they are not read.
pub fn is_record(kind: &Kind) -> bool {
    matches!((kind.group(), kind.name()), ("", "Event") | ("events.k8s.io" | "coordination.k8s.io", _))
}

fn has_owner(object: &LiveObject) -> bool {
    object.metadata.owner_references.iter().flatten().next().is_some()
}

/// Whether `is_derived` needs the object. An owned Service or StatefulSet is never chosen, but it identifies its
/// Endpoints or claims, which have no owner.
pub fn is_needed(kind: &Kind, object: &LiveObject) -> bool {
    !has_owner(object) || [Kind::Service, Kind::StatefulSet].contains(kind)
}

/// Whether another object or a tool writes this object. `all` holds the namespace's objects for which `is_needed` holds.
pub fn is_derived(id: &Id, object: &LiveObject, all: &BTreeMap<Id, LiveObject>) -> bool {
    let metadata = &object.metadata;
    // The host can be a member too. Karmada would then revert the operator's writes, such as a new key in a keys Secret.
    let is_ours = is_created(metadata)
        || metadata.labels.iter().flatten().any(|(key, value)| key == MANAGED_BY_LABEL && value == PRODUCT);
    match (id.kind.group(), id.kind.name()) {
        _ if is_ours || has_owner(object) => true,
        ("karmada-install.io", _) => true,
        // Before Kubernetes 1.33, nothing on the Endpoints of a Service shows that a controller writes them.
        ("", "Endpoints") => all
            .get(&id.sibling(Kind::Service, &id.name))
            .is_some_and(|service| service.fields["spec"]["selector"].is_object()),
        ("", "PersistentVolumeClaim") => all.iter().any(|(owner, set)| is_claim_of(owner, &set.fields, &id.name)),
        // Helm edits and prunes the records of its releases, and cert-manager renews certificates. Karmada would undo both.
        ("", "Secret") => {
            object.fields["type"] == "helm.sh/release.v1"
                || metadata.annotations.as_ref().is_some_and(|all| all.contains_key(CERTIFICATE))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::promotion::tests::parsed;

    #[test]
    fn only_what_someone_has_applied_is_chosen() {
        let endpoints = Kind::from(["v1", "Endpoints", "endpoints"].map(String::from));
        let install =
            Kind::from(["karmada-install.io/v1alpha1", "KarmadaInstall", "karmadainstalls"].map(String::from));
        let owned = json!({"ownerReferences": [{"apiVersion": "a/v1", "kind": "Database", "name": "db", "uid": "1"}]});
        let claims = json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}}]});
        let cases = [
            (Kind::Service, "web", json!({"spec": {"selector": {"app": "web"}}}), false),
            (endpoints.clone(), "web", json!({}), true),
            (Kind::Service, "mainframe", json!({"spec": {}}), false),
            (endpoints.clone(), "mainframe", json!({}), false),
            (Kind::StatefulSet, "db", json!({"spec": claims}), false),
            (Kind::Claim, "data-db-0", json!({}), true),
            (Kind::Claim, "uploads", json!({}), false),
            (Kind::Secret, "sh.helm.release.v1.shop.v1", json!({"type": "helm.sh/release.v1"}), true),
            (Kind::Secret, "password", json!({"type": "Opaque"}), false),
            (Kind::Service, "owned", json!({"metadata": owned, "spec": {"selector": {"app": "db"}}}), true),
            (endpoints.clone(), "owned", json!({}), true),
            (Kind::StatefulSet, "owned", json!({"metadata": owned, "spec": claims}), true),
            (Kind::Claim, "data-owned-0", json!({}), true),
            (Kind::Secret, "tls", json!({"metadata": {"annotations": {CERTIFICATE: "shop"}}}), true),
            (Kind::Secret, "keys", json!({"metadata": {"managedFields": [{"manager": PRODUCT}]}}), true),
            (Kind::Secret, "restored", json!({"metadata": {"labels": {MANAGED_BY_LABEL: PRODUCT}}}), true),
            (install, "karmada", json!({}), true),
        ];
        let all = BTreeMap::from_iter(cases.clone().map(|(kind, name, mut object, _)| {
            object["metadata"]["name"] = name.into();
            (kind.within("shop", name), parsed(object))
        }));
        for (kind, name, _, expected) in cases {
            let id = kind.within("shop", name);
            assert_eq!(is_derived(&id, &all[&id], &all), expected, "{id}");
        }
    }
}
