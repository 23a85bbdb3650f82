//! The parts that roles and their bindings are made of.

use kube::core::ObjectMeta;
use serde_json::{Value, json};

use crate::object::{Id, Kind, Object};

const GROUP: &str = "rbac.authorization.k8s.io";
pub const READ: &[&str] = &["get", "list", "watch"];

pub fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

/// The rule, for one object alone.
pub fn only(name: &str, mut rule: Value) -> Value {
    rule["resourceNames"] = json!([name]);
    rule
}

pub fn everything() -> Vec<Value> {
    vec![rule("*", &["*"], &["*"]), json!({"nonResourceURLs": ["*"], "verbs": ["get"]})]
}

pub fn user(name: &str) -> Value {
    json!({"apiGroup": GROUP, "kind": "User", "name": name})
}

pub fn account(id: &Id) -> Value {
    json!({"kind": "ServiceAccount", "namespace": id.namespace, "name": id.name})
}

/// To the role of the same name.
pub fn binding(id: Id, metadata: ObjectMeta, subject: Value) -> Object {
    let kind = if id.namespace.is_some() { Kind::Role } else { Kind::ClusterRole };
    let fields = json!({"roleRef": {"apiGroup": GROUP, "kind": kind.name(), "name": id.name}, "subjects": [subject]});
    Object::new(id, metadata, fields)
}

/// A role, and its binding.
pub fn grant(role: Id, metadata: ObjectMeta, rules: Vec<Value>, subject: Value) -> [Object; 2] {
    let kind = if role.namespace.is_some() { Kind::RoleBinding } else { Kind::ClusterRoleBinding };
    let bound = binding(role.sibling(kind, &role.name), metadata.clone(), subject);
    [Object::new(role, metadata, json!({"rules": rules})), bound]
}
