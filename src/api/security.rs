//! The settings of a `KarmadaInstall` that a security review asks for. All of them are off by default.

use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FileRef;
use super::schema::{self, rule};

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule(
    "!has(self.rotate) || !has(self.configSecretRef)",
    "rotate applies only to the operator's own key: remove it, and change the key in the Secret instead",
))]
pub struct Encryption {
    /// Encrypts Secrets, ConfigMaps, Works, override policies and Clusters. Turning it on or off rewrites the objects
    /// that exist. Default: true if `configSecretRef` is set, and otherwise false.
    pub enabled: Option<bool>,

    /// Any text, such as a date. Each new value replaces the key once.
    #[schemars(length(min = 1, max = 64))]
    pub rotate: Option<String>,

    /// Secret with your own `EncryptionConfiguration`, for example for a KMS plugin. Default key: `config.yaml`.
    pub config_secret_ref: Option<FileRef>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Audit {
    /// Writes the audit log to the output of the API server's container. Default: true if `policyConfigMapRef` is set,
    /// and otherwise false.
    pub enabled: Option<bool>,

    /// ConfigMap with your own audit `Policy`. Default key: `policy.yaml`. The default policy logs no body of a Secret,
    /// a Work or a workload.
    pub policy_config_map_ref: Option<FileRef>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Authentication {
    /// Lets users log in with the ID tokens of an OpenID Connect provider.
    pub oidc: Option<Oidc>,

    /// `false` refuses every anonymous request except the health probes. Default: true.
    pub anonymous: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Oidc {
    /// URL of the provider, exactly as in the claim `iss` of its tokens.
    #[serde(rename = "issuerURL")]
    #[schemars(length(max = 2048), transform = rule(
        r"self.matches(r'^https://[^\s/@?#]+(/[^\s?#]*)?$')",
        "must be an https:// address without a user name, a query or a fragment",
    ))]
    pub issuer_url: String,

    /// The client for which tokens must be issued.
    #[serde(rename = "clientID")]
    #[schemars(length(min = 1, max = 256))]
    pub client_id: String,

    /// The claim that holds the user's name, such as `email`. Default: `sub`.
    #[schemars(length(min = 1, max = 256))]
    pub username_claim: Option<String>,

    /// Text to put before each user's name. It can be empty. Default: `oidc:`.
    #[schemars(length(max = 256))]
    pub username_prefix: Option<String>,

    /// The claim that holds the user's groups. Default: `groups`.
    #[schemars(length(min = 1, max = 256))]
    pub groups_claim: Option<String>,

    /// Text to put before each group's name. It can be empty. Default: `oidc:`.
    #[schemars(length(max = 256))]
    pub groups_prefix: Option<String>,

    /// Secret with the provider's CA. Default key: `ca.crt`. Without it, the API server trusts the CAs in its image.
    pub ca_secret_ref: Option<FileRef>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NetworkPolicies {
    /// Creates NetworkPolicies that let each pod be reached only by the pods that need it. Default: false.
    pub enabled: Option<bool>,

    /// Who else may reach the API server, as in the `from` of a NetworkPolicy. List your users, your GitOps tool and
    /// the agents of pull members. Default: nobody.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), transform = schema::as_in_a_pod)]
    pub api_server_from: Vec<NetworkPolicyPeer>,

    /// Who may reach the components' metrics ports, in the same form. Default: nobody.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = schema::as_in_a_pod)]
    pub metrics_from: Vec<NetworkPolicyPeer>,
}
