//! Chooses the objects of a whole namespace that someone has applied, as opposed to those that the cluster derives.

use std::collections::BTreeMap;

use super::notes::is_claim_of;
use super::template::LiveObject;
use crate::object::{Id, Kind};

/// Whether objects of this kind only record what happens in their cluster. There can be very many, so they are not read.
pub fn is_record(kind: &Kind) -> bool {
    matches!((kind.group(), kind.name()), ("", "Event") | ("events.k8s.io" | "coordination.k8s.io", _))
}

/// Whether another object or a tool creates this object. `all` holds the namespace's objects that have no owner.
pub fn is_derived(id: &Id, object: &LiveObject, all: &BTreeMap<Id, LiveObject>) -> bool {
    match (id.kind.group(), id.kind.name()) {
        // Before Kubernetes 1.33, nothing on the Endpoints of a Service shows that a controller writes them.
        ("", "Endpoints") => all
            .get(&id.sibling(Kind::Service, &id.name))
            .is_some_and(|service| service.fields["spec"]["selector"].is_object()),
        ("", "PersistentVolumeClaim") => all.iter().any(|(owner, set)| is_claim_of(owner, &set.fields, &id.name)),
        // Helm edits and prunes these records of its releases, and Karmada would undo that.
        ("", "Secret") => object.fields["type"] == "helm.sh/release.v1",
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
        let cases = [
            (Kind::Service, "web", json!({"spec": {"selector": {"app": "web"}}}), false),
            (endpoints.clone(), "web", json!({}), true),
            (Kind::Service, "mainframe", json!({"spec": {}}), false),
            (endpoints, "mainframe", json!({}), false),
            (
                Kind::StatefulSet,
                "db",
                json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}}),
                false,
            ),
            (Kind::Claim, "data-db-0", json!({}), true),
            (Kind::Claim, "uploads", json!({}), false),
            (Kind::Secret, "sh.helm.release.v1.shop.v1", json!({"type": "helm.sh/release.v1"}), true),
            (Kind::Secret, "password", json!({"type": "Opaque"}), false),
        ];
        let all = BTreeMap::from_iter(cases.clone().map(|(kind, name, mut object, _)| {
            object["metadata"] = json!({});
            (kind.within("shop", name), parsed(object))
        }));
        for (kind, name, _, expected) in cases {
            let id = kind.within("shop", name);
            assert_eq!(is_derived(&id, &all[&id], &all), expected, "{id}");
        }
    }
}
