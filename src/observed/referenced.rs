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
    /// This is empty if the operator only passes the object on to the kubelet.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Referenced {
    /// Fails if the object does not exist.
    pub fn get(&self, Reference { kind, name, field, .. }: &Reference) -> Result<&Content, Error> {
        self.0.get(&(kind.clone(), name.clone())).ok_or_else(|| {
            let reason = if *kind == Kind::Secret { Reason::SecretMissing } else { Reason::ConfigMapMissing };
            Error::Retry(
                reason,
                format!("{} (spec.{field}) does not exist in the pods' namespace; create it", kind.named(name)),
            )
        })
    }

    /// Returns one digest of all the objects, or `None` if there are no references.
    pub fn digest(&self, references: &[Reference]) -> Result<Option<Digest>, Error> {
        let digest_of = |reference: &Reference| match self.get(reference) {
            Err(_) if reference.is_optional => Ok(None),
            found => found.map(|content| Some(content.digest.to_string())),
        };
        let all = references.iter().map(digest_of).collect::<Result<Vec<_>, _>>()?;
        Ok((!all.is_empty()).then(|| Digest::of(&all)))
    }
}
