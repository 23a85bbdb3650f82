//! Serialized Kubernetes objects and their IDs. `render` builds the objects, and `cluster` applies them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use k8s_openapi::Metadata;
use k8s_openapi::jiff::Timestamp;
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use crate::kind::Kind;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub struct Id {
    pub kind: Kind,
    pub namespace: Option<String>,
    pub name: String,
}

impl Kind {
    pub fn named(&self, name: impl Into<String>) -> Id {
        Id { kind: self.clone(), namespace: None, name: name.into() }
    }

    pub fn within(&self, namespace: &str, name: impl Into<String>) -> Id {
        Id { namespace: Some(namespace.to_owned()), ..self.named(name) }
    }

    /// Returns the ID of the object of this kind that has `metadata`.
    pub fn id(&self, metadata: &ObjectMeta) -> Id {
        Id { namespace: metadata.namespace.clone(), ..self.named(metadata.name.clone().unwrap_or_default()) }
    }
}

impl Id {
    /// Returns the ID of another object in the same namespace.
    pub fn sibling(&self, kind: Kind, name: impl Into<String>) -> Self {
        Self { kind, namespace: self.namespace.clone(), name: name.into() }
    }

    /// The result is empty for a cluster-scoped object.
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }

    /// Formats the ID like `Display`, but includes the namespace.
    pub fn with_namespace(&self) -> String {
        let slash = if self.namespace.is_some() { "/" } else { "" };
        format!("{} {}{slash}{}", self.kind.name(), self.namespace(), self.name)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.name(), self.name)
    }
}

/// What a cache keeps of a watched object.
pub struct Seen<S> {
    pub drift_hash: Digest,
    pub state: S,
}

/// The objects of one group, as last seen.
pub type View<S> = BTreeMap<Id, Arc<Seen<S>>>;

/// This type does not implement `Debug`, because the object may be a Secret.
pub struct Object {
    pub id: Id,
    pub json: Vec<u8>,
    pub deferred: Option<Box<Deferred>>,
}

/// A default in a workload's pod template that an existing workload gets only when its pods next roll.
pub struct Deferred {
    /// The path of the field that holds the default.
    pub field: &'static [&'static str],
    /// The workload without the default.
    pub without: Object,
}

impl Object {
    pub fn from_json(id: Id, json: Vec<u8>) -> Self {
        Self { id, json, deferred: None }
    }

    /// `fields` holds the top-level fields other than `apiVersion`, `kind` and `metadata`.
    pub fn new(id: Id, metadata: ObjectMeta, fields: impl Serialize) -> Self {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Whole<F> {
            api_version: String,
            kind: String,
            metadata: ObjectMeta,
            #[serde(flatten)]
            fields: F,
        }
        let (api_version, kind) = (id.kind.api_version().into(), id.kind.name().into());
        let metadata = ObjectMeta { name: Some(id.name.clone()), namespace: id.namespace.clone(), ..metadata };
        Self::from_json(id, to_json(&Whole { api_version, kind, metadata, fields }))
    }

    /// Builds an object that has only metadata and a `spec`.
    pub fn with_spec(id: Id, metadata: ObjectMeta, spec: impl Serialize) -> Self {
        Self::new(id, metadata, BTreeMap::from([("spec", spec)]))
    }

    /// Serializes a k8s-openapi object. Its name and namespace are taken from `id`.
    pub fn typed<K: Metadata<Ty = ObjectMeta> + Serialize>(id: Id, mut object: K) -> Self {
        debug_assert_eq!(id.kind.name(), K::KIND);
        let metadata = object.metadata_mut();
        (metadata.name, metadata.namespace) = (Some(id.name.clone()), id.namespace.clone());
        Self::from_json(id, to_json(&object))
    }

    pub fn value(&self) -> Value {
        serde_json::from_slice(&self.json).unwrap_or_default()
    }
}

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("every map in this program has text keys")
}

pub fn label<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    metadata.labels.as_ref()?.get(key).map(String::as_str)
}

pub fn annotation<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    metadata.annotations.as_ref()?.get(key).map(String::as_str)
}

pub fn created(metadata: &ObjectMeta) -> Timestamp {
    metadata.creation_timestamp.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| time.0)
}

pub fn text_map<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// Removes null fields and null list items. In a server-side apply, a null would take ownership of the field.
pub fn without_nulls(mut value: Value) -> Value {
    match &mut value {
        Value::Object(fields) => fields.retain(|_, field| {
            *field = without_nulls(field.take());
            !field.is_null()
        }),
        Value::Array(items) => items.retain_mut(|item| {
            *item = without_nulls(item.take());
            !item.is_null()
        }),
        _ => {}
    }
    value
}

/// A SHA-256 digest. It is displayed in hex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        digest(&SHA256, bytes).into()
    }

    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(&to_json(value))
    }

    /// Hashes the JSON with sorted keys, so that the digest does not depend on the order of a struct's fields.
    pub fn of_sorted(value: &impl Serialize) -> Self {
        Self::of(&json!(value))
    }
}

impl From<aws_lc_rs::digest::Digest> for Digest {
    fn from(sha256: aws_lc_rs::digest::Digest) -> Self {
        Self(sha256.as_ref().try_into().unwrap_or_default())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
