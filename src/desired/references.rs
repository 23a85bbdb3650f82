//! The Secrets and ConfigMaps that a spec names for its pods.

use k8s_openapi::api::core::v1::{Container, EnvVar, KeyToPath, Volume};

use super::Invalid;
use super::pods::require;
use crate::object::Kind::{self, ConfigMap, Secret};

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub kind: Kind,
    pub name: String,
    /// The path of the spec's field, for use in messages.
    pub field: String,
    pub is_optional: bool,
    /// The keys that the object must have, or the pod does not start.
    pub keys: Vec<String>,
}

impl Reference {
    pub(super) fn new(kind: Kind, name: &str, field: &str, optional: Option<bool>) -> Self {
        Self { kind, name: name.into(), field: field.into(), is_optional: optional == Some(true), keys: Vec::new() }
    }

    fn with_items(self, items: &Option<Vec<KeyToPath>>) -> Self {
        Self { keys: items.iter().flatten().map(|item| item.key.clone()).collect(), ..self }
    }

    fn with_key(self, key: &str) -> Self {
        Self { keys: vec![key.into()], ..self }
    }

    pub(super) fn check_name(&self) -> Result<(), Invalid> {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c);
        let is_valid =
            self.name.len() <= 253 && self.name.starts_with(char::is_alphanumeric) && self.name.chars().all(is_allowed);
        let remedy = format!("must name a {}, in lower-case letters, digits, '-' and '.'", self.kind.name());
        require(is_valid, &self.field, &remedy)
    }
}

pub(super) fn of_volume(field: &str, volume: &Volume) -> Vec<Reference> {
    let new = |kind, name: &str, optional, items| Reference::new(kind, name, field, optional).with_items(items);
    let mut all = Vec::new();
    all.extend(
        volume
            .secret
            .iter()
            .map(|one| new(Secret, one.secret_name.as_deref().unwrap_or_default(), one.optional, &one.items)),
    );
    all.extend(volume.config_map.iter().map(|one| new(ConfigMap, &one.name, one.optional, &one.items)));
    for source in volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten()) {
        all.extend(source.secret.iter().map(|one| new(Secret, &one.name, one.optional, &one.items)));
        all.extend(source.config_map.iter().map(|one| new(ConfigMap, &one.name, one.optional, &one.items)));
    }
    all
}

pub(super) fn of_variables(field: &str, variables: &[EnvVar]) -> Vec<Reference> {
    let new = |kind, name: &str, optional, key: &str| Reference::new(kind, name, field, optional).with_key(key);
    let mut all = Vec::new();
    for source in variables.iter().filter_map(|variable| variable.value_from.as_ref()) {
        all.extend(source.secret_key_ref.iter().map(|one| new(Secret, &one.name, one.optional, &one.key)));
        all.extend(source.config_map_key_ref.iter().map(|one| new(ConfigMap, &one.name, one.optional, &one.key)));
    }
    all
}

pub(super) fn of_sidecar(field: &str, sidecar: &Container) -> Vec<Reference> {
    let mut all = of_variables(field, sidecar.env.as_deref().unwrap_or_default());
    for source in sidecar.env_from.iter().flatten() {
        all.extend(source.secret_ref.iter().map(|one| Reference::new(Secret, &one.name, field, one.optional)));
        all.extend(source.config_map_ref.iter().map(|one| Reference::new(ConfigMap, &one.name, field, one.optional)));
    }
    all
}
