//! The Secrets and ConfigMaps that pods get files or variables from.

use std::collections::BTreeMap;

use crate::api::Reason;
use crate::desired::Reference;
use crate::object::{Digest, Kind};
use crate::progress::Error;

/// The objects that exist, by kind and name.
#[derive(Default)]
pub struct Referenced(pub BTreeMap<(Kind, String), Content>);

pub struct Content {
    pub digest: Digest,
    /// The files have no content here if the operator only passes the object on to the kubelet.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Referenced {
    /// Fails if the object does not exist, or lacks a key that the reference needs.
    pub fn get(&self, Reference { kind, name, field, keys, .. }: &Reference) -> Result<&Content, Error> {
        let missing = |problem: String| {
            let reason = if *kind == Kind::Secret { Reason::SecretMissing } else { Reason::ConfigMapMissing };
            Error::Retry(reason, format!("{} (spec.{field}) {problem}", kind.named(name)))
        };
        let content = self.0.get(&(kind.clone(), name.clone()));
        let content = content.ok_or_else(|| missing("does not exist in the pods' namespace; create it".into()))?;
        match keys.iter().find(|key| !content.files.contains_key(*key)) {
            Some(key) => Err(missing(format!("has no key {key:.253}; add it"))),
            None => Ok(content),
        }
    }

    /// Returns one digest of all the objects, or `None` if there are no references.
    pub fn digest(&self, references: &[Reference]) -> Result<Option<Digest>, Error> {
        let digest_of = |reference: &Reference| {
            let found = if reference.is_optional {
                self.0.get(&(reference.kind.clone(), reference.name.clone()))
            } else {
                Some(self.get(reference)?)
            };
            Ok(found.map(|content| content.digest.to_string()))
        };
        let all = references.iter().map(digest_of).collect::<Result<Vec<_>, Error>>()?;
        Ok((!all.is_empty()).then(|| Digest::of(&all)))
    }
}
