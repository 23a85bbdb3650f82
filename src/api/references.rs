//! References to objects and files, which several kinds use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::{self, rule};

/// An object in the same namespace.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct NameRef {
    /// Name of the object.
    #[schemars(transform = schema::object_name)]
    pub name: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(
    transform = rule("has(self.configMapRef) != has(self.url)", "set either configMapRef or url"),
    transform = rule("!has(self.url) || has(self.sha256)", "url needs sha256: the output of sha256sum for the file"),
)]
pub struct FileSource {
    /// ConfigMap that holds the file. Create it with `kubectl create configmap NAME --from-file FILE`.
    pub config_map_ref: Option<ConfigMapKeyRef>,

    /// HTTP or HTTPS URL of the file. The operator does not follow a redirect to another host.
    #[schemars(length(max = 2048), transform = rule(
        r"self.matches(r'^https?://[^\s/@?#]+([/?]\S*)?$')",
        "must be an http:// or https:// address without a user name or password",
    ))]
    pub url: Option<String>,

    /// SHA-256 of the file, in hex. Required with `url`.
    #[schemars(length(max = 64), transform = rule(
        "self.matches('^[0-9a-fA-F]{64}$')",
        "must be 64 hex digits, as sha256sum prints them",
    ))]
    pub sha256: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ConfigMapKeyRef {
    /// Name of the ConfigMap.
    #[schemars(transform = schema::object_name)]
    pub name: String,

    /// Key of the file in the ConfigMap. Default: `crds.tar.gz` or `config-sync-manifest.yaml`, depending on the file.
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}

/// A file in a Secret or a ConfigMap of the same namespace.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct FileRef {
    /// Name of the object.
    #[schemars(transform = schema::object_name)]
    pub name: String,

    /// Key of the file. It can be left out if the object has the default key, or only one key.
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}
