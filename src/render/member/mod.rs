//! Builds the objects for one member. They are in the member cluster, in Karmada's API server and on the host.

pub mod access;
pub mod agent;
pub mod agent_delivery;
pub mod estimator;
pub mod registration;
pub mod sourced;

use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use kube::core::ObjectMeta;
use serde_json::Value;

use super::common::with_labels;
use crate::desired::MemberNames;
use crate::object::{Id, Kind, Object, text_map};

/// Karmada puts this label on every object that belongs to a join, and the agent requires it.
fn system_metadata() -> ObjectMeta {
    with_labels(text_map([("karmada.io/system", "true")]))
}

pub fn namespace(name: &str) -> Object {
    Object::typed(Kind::Namespace.named(name), Namespace { metadata: system_metadata(), ..Default::default() })
}

fn service_account(id: Id) -> Object {
    Object::typed(id, ServiceAccount { metadata: system_metadata(), ..Default::default() })
}

/// The part of a Secret on the host that is copied into a member because the member's spec names the Secret.
pub struct Credential {
    pub name: String,
    /// The `type` and `data` fields of the copy.
    pub content: Value,
}

impl Credential {
    pub fn copy_into(&self, namespace: &str) -> Object {
        let id = Kind::Secret.within(namespace, MemberNames::copy_of(&self.name));
        Object::new(id, ObjectMeta::default(), &self.content)
    }
}
