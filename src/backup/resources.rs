//! The part of a backup from which the install's manifest can be written again.

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::object::{Id, to_json};

/// The whole must fit into the Secret of a backup pod, and into the part of a file that precedes the snapshot.
const MAX_BYTES: usize = 256 << 10;

/// This type has no `Debug`, because it holds Secrets.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Resources {
    /// The install's spec. It is untyped, so that the fields of a newer operator are kept.
    pub spec: Value,
    pub secrets: Vec<Secret>,
    pub config_maps: Vec<ConfigMap>,
    /// The objects that the spec names, but that were too large or did not exist.
    pub left_out: Vec<String>,
}

impl Resources {
    /// Returns `None` if the spec alone is too large.
    pub fn new(spec: Value) -> Option<Self> {
        Some(Self { spec, ..Self::default() }).filter(Self::fits)
    }

    fn fits(&self) -> bool {
        to_json(self).len() <= MAX_BYTES
    }

    pub fn add_secret(&mut self, id: &Id, live: Option<Secret>) {
        let copy =
            |live: Secret| Secret { metadata: name_only(id), type_: live.type_, data: live.data, ..Secret::default() };
        self.add(id, live.map(copy), |all| &mut all.secrets);
    }

    pub fn add_config_map(&mut self, id: &Id, live: Option<ConfigMap>) {
        self.add(id, live.map(|live| ConfigMap { metadata: name_only(id), ..live }), |all| &mut all.config_maps);
    }

    fn add<T>(&mut self, id: &Id, object: Option<T>, list: fn(&mut Self) -> &mut Vec<T>) {
        if let Some(object) = object {
            list(self).push(object);
            if self.fits() {
                return;
            }
            list(self).pop();
        }
        self.left_out.push(id.to_string());
    }
}

fn name_only(id: &Id) -> ObjectMeta {
    ObjectMeta { name: Some(id.name.clone()), ..ObjectMeta::default() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::Kind;

    #[test]
    fn an_object_that_is_missing_or_too_large_is_named_instead() {
        let mut resources = Resources::new(json!({})).unwrap();
        for (name, size) in [("small", Some(10)), ("large", Some(MAX_BYTES)), ("missing", None), ("later", Some(10))] {
            let live = size.map(|size| json!({"metadata": {"uid": "1"}, "data": {"a": "x".repeat(size)}}));
            resources.add_config_map(&Kind::ConfigMap.named(name), serde_json::from_value(json!(live)).unwrap());
        }
        let kept = Vec::from_iter(resources.config_maps.iter().map(|one| json!(one.metadata)));
        assert_eq!(kept, [json!({"name": "small"}), json!({"name": "later"})]);
        assert_eq!(resources.left_out, ["ConfigMap large", "ConfigMap missing"]);
    }
}
