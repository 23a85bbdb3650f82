//! A Kubernetes object as `render` hands it to `cluster`.

use std::collections::BTreeMap;
use std::fmt;

use aws_lc_rs::digest::{SHA256, digest};
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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

    /// The object of this kind that has `metadata`.
    pub fn id(&self, metadata: &ObjectMeta) -> Id {
        Id { namespace: metadata.namespace.clone(), ..self.named(metadata.name.clone().unwrap_or_default()) }
    }
}

impl Id {
    /// An object in the same namespace.
    pub fn sibling(&self, kind: Kind, name: impl Into<String>) -> Self {
        Self { kind, namespace: self.namespace.clone(), name: name.into() }
    }

    /// Empty for an object that has none.
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }

    /// As `Display` has it, but with the namespace.
    pub fn in_full(&self) -> String {
        let slash = if self.namespace.is_some() { "/" } else { "" };
        format!("{} {}{slash}{}", self.kind.name(), self.namespace(), self.name)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.name(), self.name)
    }
}

/// Has no `Debug`, because it may be a Secret.
pub struct Object {
    pub id: Id,
    pub json: Vec<u8>,
}

impl Object {
    /// `fields` are those beside `apiVersion`, `kind` and `metadata`.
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
        Self { id, json: to_json(&Whole { api_version, kind, metadata, fields }) }
    }

    pub fn value(&self) -> Value {
        serde_json::from_slice(&self.json).unwrap_or_default()
    }
}

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("every map in this program has text keys")
}

pub fn text_map<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// Leaves out what is unset. In an apply, a null would claim the field.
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

/// A SHA-256, shown in hex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        digest(&SHA256, bytes).into()
    }

    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(&to_json(value))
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
