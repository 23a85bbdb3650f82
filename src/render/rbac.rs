//! Short constructors for RBAC rules, roles and bindings.

use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject};
use kube::core::ObjectMeta;

use super::common::{text, texts};
use crate::object::{Id, Kind, Object};

pub const GROUP: &str = "rbac.authorization.k8s.io";
pub const READ: &[&str] = &["get", "list", "watch"];

pub fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> PolicyRule {
    let verbs = verbs.iter().copied().map(String::from).collect();
    PolicyRule { api_groups: texts(&[group]), resources: texts(resources), verbs, ..Default::default() }
}

/// Limits the rule to the object with this name.
pub fn only(name: &str, rule: PolicyRule) -> PolicyRule {
    PolicyRule { resource_names: texts(&[name]), ..rule }
}

pub fn everything() -> Vec<PolicyRule> {
    let urls = PolicyRule { non_resource_urls: texts(&["*"]), verbs: vec!["get".into()], ..Default::default() };
    vec![rule("*", &["*"], &["*"]), urls]
}

pub fn user(name: &str) -> Subject {
    Subject { api_group: text(GROUP), kind: "User".into(), namespace: None, name: name.into() }
}

pub fn service_account(id: &Id) -> Subject {
    Subject { api_group: None, kind: "ServiceAccount".into(), namespace: id.namespace.clone(), name: id.name.clone() }
}

/// Returns a Role if `id` has a namespace, and otherwise a ClusterRole.
pub fn role(id: Id, metadata: ObjectMeta, rules: Vec<PolicyRule>) -> Object {
    match id.namespace {
        Some(_) => Object::typed(id, Role { metadata, rules: Some(rules) }),
        None => Object::typed(id, ClusterRole { metadata, rules: Some(rules), aggregation_rule: None }),
    }
}

/// Returns a role, and a binding of the same name that grants the role to `subject`.
pub fn grant(id: Id, metadata: ObjectMeta, rules: Vec<PolicyRule>, subject: Subject) -> [Object; 2] {
    grant_to_all(id, metadata, rules, vec![subject])
}

pub fn grant_to_all(id: Id, metadata: ObjectMeta, rules: Vec<PolicyRule>, subjects: Vec<Subject>) -> [Object; 2] {
    let role_ref = RoleRef { api_group: GROUP.into(), kind: id.kind.name().into(), name: id.name.clone() };
    let (role, subjects) = (role(id.clone(), metadata.clone(), rules), Some(subjects));
    let binding_id = |kind| id.sibling(kind, &id.name);
    let binding = match id.namespace {
        Some(_) => Object::typed(binding_id(Kind::RoleBinding), RoleBinding { metadata, role_ref, subjects }),
        None => {
            Object::typed(binding_id(Kind::ClusterRoleBinding), ClusterRoleBinding { metadata, role_ref, subjects })
        }
    };
    [role, binding]
}
