//! The field `configSync` of a member, or of a source's template.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::{self, rule};
use super::{FileSource, NameRef};

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule("has(self.git) != has(self.oci)", "set either git or oci"))]
pub struct ConfigSync {
    /// Where to read the `config-sync-manifest.yaml` of a Config Sync release from.
    pub manifest: FileSource,

    /// Name of the RootSync. Default: `root-sync`.
    #[schemars(length(max = 38), transform = rule(
        "self.matches('^[a-z0-9]([a-z0-9-]*[a-z0-9])?$')",
        "must have only lower-case letters, digits and dashes",
    ))]
    pub name: Option<String>,

    /// `unstructured` (the default) for a plain directory, or `hierarchy`.
    pub source_format: Option<SourceFormat>,

    /// Sync from a git repository.
    pub git: Option<Git>,

    /// Sync from an OCI image.
    pub oci: Option<Oci>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SourceFormat {
    #[default]
    Unstructured,
    Hierarchy,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[schemars(transform = schema::auth_has_its_secret)]
pub struct Git {
    /// URL of the repository.
    #[schemars(length(min = 1, max = 1024), transform = rule(
        "!self.matches('^https?://[^/]*@')",
        "must not hold a user name or password; put them in a Secret, and set auth and secretRef",
    ))]
    pub repo: String,

    /// Branch to follow. Config Sync's default is `master`.
    #[schemars(length(min = 1, max = 253))]
    pub branch: Option<String>,

    /// Tag or commit to sync, instead of the branch.
    #[schemars(length(min = 1, max = 253))]
    pub revision: Option<String>,

    /// Authentication method. Default: `none`.
    pub auth: Option<GitAuth>,

    #[serde(flatten)]
    pub fetch: Fetch,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GitAuth {
    #[default]
    None,
    Ssh,
    Token,
    Cookiefile,
    Githubapp,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[schemars(transform = schema::auth_has_its_secret)]
pub struct Oci {
    /// The image that holds the configuration. Use an address that pods in the member cluster can reach.
    #[schemars(length(min = 1, max = 512))]
    pub image: String,

    /// Authentication method. Default: `none`.
    pub auth: Option<OciAuth>,

    #[serde(flatten)]
    pub fetch: Fetch,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OciAuth {
    #[default]
    None,
    Token,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fetch {
    /// Directory to sync. `{cluster}` is replaced by the cluster's name, as in `clusters/{cluster}`. Default: the root.
    #[schemars(length(max = 1024), transform = rule(
        "self.matches('^([^{}]|[{]cluster[}])*$')",
        "the only placeholder is {cluster}, in single braces",
    ))]
    pub dir: Option<String>,

    /// How often Config Sync polls the source. Its default is `15s`.
    #[schemars(transform = schema::duration)]
    pub period: Option<String>,

    /// Secret with the keys that Config Sync needs for this `auth`. The operator copies them into the cluster.
    pub secret_ref: Option<NameRef>,

    /// Secret with the source's CA in the key `cert`. The operator copies it into the cluster.
    pub ca_cert_secret_ref: Option<NameRef>,
}
