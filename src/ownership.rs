//! Reads from an object's metadata who owns it, and whether someone has changed it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{FieldsV1, ManagedFieldsEntry, Time};
use kube::core::ObjectMeta;
use serde_json::{Map, Value};

use crate::api::{INSTANCE_LABEL, MANAGED_BY_LABEL, PRODUCT};
use crate::object::{Digest, Kind};

/// The owner that an object is checked against.
#[derive(Clone)]
pub enum Owner {
    /// An install, on the host. It is matched by name, so it inherits the objects of a deleted install of that name.
    Install(String),
    /// Inside Karmada, where there is only one install.
    Karmada,
    /// A member or a source, on the host, by kind and name.
    Resource(Kind, String),
    /// A member that has claimed a cluster. It owns every object with a name that it uses, whoever created the object.
    Claimant,
}

impl Owner {
    /// One sign of ownership is enough, because an edit may have removed the others.
    pub fn owns(&self, meta: &ObjectMeta) -> bool {
        let label = |key| meta.labels.as_ref().and_then(|labels| labels.get(key));
        let managed = label(MANAGED_BY_LABEL).is_some_and(|manager| manager == PRODUCT);
        let controller = meta.owner_references.iter().flatten().find(|owner| owner.controller == Some(true));
        match (self, controller) {
            (Self::Install(name), Some(owner)) => owner.kind == Kind::Install.name() && owner.name == *name,
            (Self::Install(name), None) => is_applied(meta) || (managed && label(INSTANCE_LABEL) == Some(name)),
            (Self::Karmada, _) => is_applied(meta) || managed,
            (Self::Resource(kind, name), Some(owner)) => owner.kind == kind.name() && owner.name == *name,
            (Self::Resource(..), None) => is_applied(meta),
            (Self::Claimant, _) => true,
        }
    }

    /// Whether the object names this owner as its controller.
    pub fn controls(&self, meta: &ObjectMeta) -> bool {
        self.owns(meta) && meta.owner_references.iter().flatten().any(|owner| owner.controller == Some(true))
    }

    /// Labels alone do not allow a deletion, because people copy them onto their own objects.
    pub fn may_prune(&self, meta: &ObjectMeta) -> bool {
        self.owns(meta) && is_applied(meta) && !self.yields(meta)
    }

    /// Whether Config Sync has taken over this object in a member. The operator then leaves the object alone.
    pub fn yields(&self, meta: &ObjectMeta) -> bool {
        matches!(self, Self::Claimant) && is_managed_by_config_sync(meta)
    }
}

pub fn is_managed_by_config_sync(meta: &ObjectMeta) -> bool {
    let managed = meta.annotations.as_ref().and_then(|all| all.get("configmanagement.gke.io/managed"));
    managed.is_some_and(|value| value == "enabled")
}

/// A hash that changes when someone edits a field that the operator set, or adds one by hand. Status changes do not
/// affect it.
///
/// The API server moves a changed field to its new manager, so the operator's field set shrinks. Drift therefore shows
/// in the metadata, and the operator need not know how the server defaults or normalises a value.
pub fn drift_hash(meta: &ObjectMeta) -> Digest {
    let ours = entries(meta).find(|entry| is_ours(entry)).map(|entry| &entry.fields_v1);
    Digest::of(&(&meta.uid, meta.generation, &meta.deletion_timestamp, ours, has_edits(meta, is_by_hand)))
}

/// Whether a field manager is a person using kubectl. Fields that a controller adds are not reverted, because it would
/// add them again. `rollout restart` is not reverted either, because that would restart the pods again.
pub fn is_by_hand(manager: &str) -> bool {
    manager.starts_with("kubectl") && manager != "kubectl-rollout"
}

pub fn has_edits(meta: &ObjectMeta, by: fn(&str) -> bool) -> bool {
    entries(meta).any(|entry| !edits(entry, by).is_empty())
}

/// Returns `managedFields` with the edited fields moved to the operator, so that the next apply removes what the edits
/// added. Labels and annotations keep their managers.
pub fn taken_over(meta: &ObjectMeta, api_version: &str, from: fn(&str) -> bool) -> Vec<ManagedFieldsEntry> {
    let (ours, mut others): (Vec<_>, Vec<_>) = entries(meta).cloned().partition(is_ours);
    let mut fields = ours.first().and_then(|entry| entry.fields_v1.clone()).map_or(Value::Null, |fields| fields.0);
    for entry in &mut others {
        let taken = edits(entry, from);
        if let Some(FieldsV1(Value::Object(left))) = &mut entry.fields_v1 {
            left.retain(|key, _| !taken.contains_key(key));
        }
        merge_fields(&mut fields, taken);
    }
    others.push(ManagedFieldsEntry {
        manager: Some(PRODUCT.into()),
        operation: Some("Apply".into()),
        api_version: Some(api_version.into()),
        fields_type: Some("FieldsV1".into()),
        fields_v1: Some(FieldsV1(fields)),
        ..ManagedFieldsEntry::default()
    });
    others
}

fn entries(meta: &ObjectMeta) -> impl Iterator<Item = &ManagedFieldsEntry> {
    meta.managed_fields.iter().flatten()
}

fn is_ours(entry: &ManagedFieldsEntry) -> bool {
    entry.manager.as_deref() == Some(PRODUCT) && entry.operation.as_deref() == Some("Apply")
}

pub fn is_applied(meta: &ObjectMeta) -> bool {
    entries(meta).any(is_ours)
}

/// Whether the operator's last apply has set the field at `path`.
pub fn has_applied_field(meta: &ObjectMeta, path: &[&str]) -> bool {
    let fields = entries(meta).find(|entry| is_ours(entry)).and_then(|entry| entry.fields_v1.as_ref());
    fields.is_some_and(|all| path.iter().try_fold(&all.0, |below, name| below.get(format!("f:{name}"))).is_some())
}

/// When an apply by the operator last changed the object.
pub fn applied_at(meta: &ObjectMeta) -> Option<Time> {
    entries(meta).find(|entry| is_ours(entry))?.time.clone()
}

/// Whether the operator has written the object's content, by any kind of request. A copy of a manifest does not carry
/// this mark, because kubectl leaves `managedFields` out.
pub fn is_created(meta: &ObjectMeta) -> bool {
    entries(meta).any(|entry| entry.manager.as_deref() == Some(PRODUCT) && entry.subresource.is_none())
}

fn edits(entry: &ManagedFieldsEntry, by: fn(&str) -> bool) -> Map<String, Value> {
    let counts = !is_ours(entry) && entry.subresource.is_none() && entry.manager.as_deref().is_some_and(by);
    let fields = entry.fields_v1.as_ref().filter(|_| counts).and_then(|fields| fields.0.as_object());
    let content = fields.into_iter().flatten().filter(|(key, _)| !matches!(key.as_str(), "f:metadata" | "f:status"));
    content.map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn merge_fields(fields: &mut Value, more: Map<String, Value>) {
    if !fields.is_object() {
        *fields = Map::new().into();
    }
    for (key, value) in more {
        merge_fields(&mut fields[key], if let Value::Object(below) = value { below } else { Map::new() });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn meta(value: Value) -> ObjectMeta {
        serde_json::from_value(value).unwrap()
    }

    fn entry(manager: &str, fields: Value) -> Value {
        let operation = if manager == PRODUCT { "Apply" } else { "Update" };
        json!({"manager": manager, "operation": operation, "fieldsV1": fields})
    }

    #[test]
    fn an_object_is_ours_by_any_mark_unless_it_has_another_controller() {
        let owned =
            |kind, name| json!([{"apiVersion": "v", "kind": kind, "name": name, "uid": "1", "controller": true}]);
        let labels = |instance| json!({MANAGED_BY_LABEL: PRODUCT, INSTANCE_LABEL: instance});
        let applied = json!([entry(PRODUCT, json!({}))]);
        for (metadata, owns, may_prune) in [
            (json!({}), false, false),
            (json!({"labels": labels("other")}), false, false),
            (json!({"labels": labels("demo")}), true, false),
            (json!({"managedFields": applied}), true, true),
            (json!({"ownerReferences": owned("KarmadaInstall", "demo")}), true, false),
            (json!({"ownerReferences": owned("KarmadaInstall", "other"), "managedFields": applied}), false, false),
            (json!({"ownerReferences": owned("Karmada", "demo"), "labels": labels("demo")}), false, false),
        ] {
            let (demo, object) = (Owner::Install("demo".into()), meta(metadata.clone()));
            assert_eq!((demo.owns(&object), demo.may_prune(&object)), (owns, may_prune), "{metadata}");
        }
    }

    #[test]
    fn only_edits_by_hand_outside_the_metadata_count_as_drift() {
        let ours = entry(PRODUCT, json!({"f:spec": {"f:type": {}}}));
        let with = |other: Value| drift_hash(&meta(json!({"managedFields": [ours, other]})));
        let clean = drift_hash(&meta(json!({"managedFields": [ours]})));
        assert_eq!(with(entry("kubectl-label", json!({"f:metadata": {"f:labels": {}}}))), clean);
        assert_eq!(with(entry("load-balancer", json!({"f:spec": {"f:loadBalancerIP": {}}}))), clean);
        assert_ne!(with(entry("kubectl-edit", json!({"f:spec": {"f:externalIPs": {}}}))), clean);
    }
}
