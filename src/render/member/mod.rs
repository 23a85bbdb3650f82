//! The objects of one member: in the cluster itself, inside Karmada, and on the host.

pub mod access;
pub mod agent;
pub mod estimator;
pub mod registration;
pub mod sourced;

use kube::core::ObjectMeta;
use serde_json::{Value, json};

use crate::desired::MemberNames;
use crate::object::{Kind, Object, text_map};

/// Karmada marks all that belongs to a join in this way, and an agent insists on it.
fn system() -> ObjectMeta {
    ObjectMeta { labels: Some(text_map([("karmada.io/system", "true")])), ..ObjectMeta::default() }
}

pub fn namespace(name: &str) -> Object {
    Object::new(Kind::Namespace.named(name), system(), json!({}))
}

/// The part of a Secret on the host that a member's spec lets into the member.
pub struct Credential {
    pub name: String,
    /// Its `type` and `data`.
    pub content: Value,
}

impl Credential {
    pub fn copy_into(&self, namespace: &str) -> Object {
        let id = Kind::Secret.within(namespace, MemberNames::copy_of(&self.name));
        Object::new(id, ObjectMeta::default(), &self.content)
    }
}
