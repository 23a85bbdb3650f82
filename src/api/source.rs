//! `KarmadaMemberSource`.

#![expect(clippy::duplicated_attributes, reason = "it takes the types of two printer columns for one attribute")]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::{self, rule};
use super::{MemberSettings, NameRef, Summary};

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "karmada-install.io",
    version = "v1alpha1",
    kind = "KarmadaMemberSource",
    namespaced,
    shortname = "kms",
    category = "karmada-install",
    status = "KarmadaMemberSourceStatus",
    doc = "Makes a KarmadaMember for each kubeconfig Secret that a cluster provider writes.",
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Members", type_ = "integer", json_path = ".status.members"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message")
)]
#[serde(rename_all = "camelCase")]
/// Which Secrets to look for, and what to make of them.
pub struct KarmadaMemberSourceSpec {
    /// The KarmadaInstall that the clusters join. It cannot change.
    #[schemars(transform = rule("self == oldSelf", "it cannot change: make another source for the other install"))]
    pub install_ref: NameRef,

    /// How the provider's kubeconfig Secrets are recognised.
    pub provider: ProviderChoice,

    /// Namespaces to look in, each a name or a prefix with `*`, such as `cluster-*`. Default: this one. The
    /// operator's `--source-namespaces` must allow any other.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = schema::namespace_patterns)]
    pub namespaces: Vec<String>,

    /// Takes only the Secrets that also have these labels.
    pub selector: Option<LabelSelector>,

    /// Name of each member and its Cluster, with `{cluster}` and `{namespace}`. Default: `{cluster}`.
    #[schemars(length(max = 64), transform = rule(
        "self.matches('^([a-z0-9-]|[{](cluster|namespace)[}])+$') && self.contains('{')",
        "must have {cluster} or {namespace}, and otherwise only lower-case letters, digits and dashes",
    ))]
    pub member_name: Option<String>,

    /// Keys of the Secret's labels that become labels of the Cluster.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(max = 317)))]
    pub copy_labels: Vec<String>,

    /// How long a Secret must stay away before its member is deleted, which unjoins the cluster. Default: `10m`.
    #[schemars(transform = schema::duration)]
    pub remove_after: Option<String>,

    /// The settings of every member.
    pub template: Option<MemberSettings>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[schemars(transform = rule("has(self.preset) != has(self.custom)", "set either preset or custom"))]
pub struct ProviderChoice {
    /// A provider that the operator knows.
    pub preset: Option<Preset>,

    /// Any other provider.
    pub custom: Option<Provider>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema, strum::EnumIter)]
pub enum Preset {
    ClusterAPI,
    Hive,
    HyperShift,
    Kamaji,
    #[serde(rename = "vcluster")]
    Vcluster,
    Rancher,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule(
    "has(self.namePattern) || has(self.clusterNameLabel)",
    "say where the cluster's name comes from: set namePattern or clusterNameLabel",
))]
pub struct Provider {
    /// Type of the Secrets. Default: any.
    #[schemars(length(max = 253), transform = rule("self.matches('^[A-Za-z0-9./_-]+$')", "must be a Secret's type, such as Opaque"))]
    pub secret_type: Option<String>,

    /// Labels of the Secrets.
    pub selector: Option<LabelSelector>,

    /// The whole name of a Secret, with `{cluster}` for the cluster's name, such as `{cluster}-kubeconfig`.
    #[schemars(length(max = 253), transform = rule(
        "self.matches('^[a-z0-9.-]*[{]cluster[}][a-z0-9.-]*$')",
        "must be a Secret's name with {cluster} once in it, such as {cluster}-kubeconfig",
    ))]
    pub name_pattern: Option<String>,

    /// Label of the Secret that holds the cluster's name. With `namePattern`, the two must agree.
    #[schemars(length(min = 1, max = 317))]
    pub cluster_name_label: Option<String>,

    /// Kind of an object that must own the Secret.
    #[schemars(length(min = 1, max = 63))]
    pub owner_kind: Option<String>,

    /// Keys that may hold the kubeconfig. The first that a Secret has is taken; a Secret with none is passed over.
    #[schemars(length(min = 1, max = 8), inner(length(min = 1, max = 253)))]
    pub keys: Vec<String>,

    /// An object, named as the cluster and beside the Secret, that says when the cluster can be joined.
    pub readiness: Option<Readiness>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule("has(self.conditions) || has(self.field)", "set conditions or field"))]
pub struct Readiness {
    /// Its API group, as in the RBAC rule that lets the operator `get` it. The preferred version is read.
    #[schemars(transform = schema::object_name)]
    pub api_group: String,

    /// Its resource, as in that rule, such as `clusters`.
    #[schemars(transform = schema::object_name)]
    pub resource: String,

    /// Types of conditions. One of them must be True.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 8), inner(length(max = 317)))]
    pub conditions: Vec<String>,

    /// A field that must have a value.
    pub field: Option<FieldValue>,

    /// Path of a field that names the Secret in use, for a provider that leaves older ones behind.
    #[schemars(length(min = 1, max = 253))]
    pub secret_name_path: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct FieldValue {
    /// Names joined by dots, such as `status.ready`.
    #[schemars(length(min = 1, max = 253))]
    pub path: String,

    /// The value as text, such as `"true"`.
    #[schemars(length(max = 253))]
    pub value: String,
}

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KarmadaMemberSourceStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// Number of KarmadaMembers that this source keeps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<i32>,

    /// Clusters that wait, that have lost their Secret, or that cannot become members: at most 50.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<ClusterNote>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ClusterNote {
    /// The name that its member has, or would have.
    pub name: String,
    /// What is the matter.
    pub message: String,
}
