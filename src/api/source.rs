//! `KarmadaMemberSource`.

#![expect(clippy::duplicated_attributes, reason = "clippy mistakes printer columns of one type for duplicates")]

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
    doc = "Creates a KarmadaMember for each kubeconfig Secret that a cluster provider writes.",
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Members", type_ = "integer", json_path = ".status.members"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message")
)]
#[serde(rename_all = "camelCase")]
/// Which Secrets to look for, and which members to create from them.
pub struct KarmadaMemberSourceSpec {
    /// The KarmadaInstall that the clusters join. It cannot change.
    #[schemars(transform = rule("self == oldSelf", "it cannot change: make another source for the other install"))]
    pub install_ref: NameRef,

    /// How the provider's kubeconfig Secrets are recognised.
    pub provider: ProviderChoice,

    /// Namespaces to search. Each is a name, or a prefix with `*`, such as `cluster-*`. Default: the source's own
    /// namespace. Any other namespace must be allowed by the operator's `--source-namespaces`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = schema::namespace_patterns)]
    pub namespaces: Vec<String>,

    /// Only Secrets that also match this selector are used.
    pub selector: Option<LabelSelector>,

    /// Name of each member and its Cluster. It can contain `{cluster}` and `{namespace}`. Default: `{cluster}`.
    #[schemars(length(max = 64), transform = rule(
        "self.matches('^([a-z0-9-]|[{](cluster|namespace)[}])+$') && self.contains('{')",
        "must have {cluster} or {namespace}, and otherwise only lower-case letters, digits and dashes",
    ))]
    pub member_name: Option<String>,

    /// Keys of the labels to copy from the Secret to the Cluster.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(max = 317)))]
    pub copy_labels: Vec<String>,

    /// How long a Secret must be missing before its member is deleted, which unjoins the cluster. Default: `10m`.
    #[schemars(transform = schema::duration)]
    pub remove_after: Option<String>,

    /// The settings of every member.
    pub template: Option<MemberSettings>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[schemars(transform = rule("has(self.preset) != has(self.custom)", "set either preset or custom"))]
pub struct ProviderChoice {
    /// A provider that the operator has built-in settings for.
    pub preset: Option<Preset>,

    /// Settings for any other provider.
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
    #[schemars(length(max = 253), transform = rule(
        "self.matches('^[A-Za-z0-9./_-]+$')",
        "must be a Secret's type, such as Opaque",
    ))]
    pub secret_type: Option<String>,

    /// Label selector that the Secrets must match.
    pub selector: Option<LabelSelector>,

    /// The full name of a Secret, with `{cluster}` in place of the cluster's name, such as `{cluster}-kubeconfig`.
    #[schemars(length(max = 253), transform = rule(
        "self.matches('^[a-z0-9.-]*[{]cluster[}][a-z0-9.-]*$')",
        "must be a Secret's name with {cluster} once in it, such as {cluster}-kubeconfig",
    ))]
    pub name_pattern: Option<String>,

    /// The Secret's label that holds the cluster's name. If `namePattern` is also set, both must give the same name.
    #[schemars(length(min = 1, max = 317))]
    pub cluster_name_label: Option<String>,

    /// Kind of an object that must own the Secret.
    #[schemars(length(min = 1, max = 63))]
    pub owner_kind: Option<String>,

    /// Keys that may hold the kubeconfig. The first key that a Secret has is used. A Secret with none of them is
    /// skipped.
    #[schemars(length(min = 1, max = 8), inner(length(min = 1, max = 253)))]
    pub keys: Vec<String>,

    /// The object that shows when the cluster is ready to join. It has the cluster's name, and is in the Secret's
    /// namespace.
    pub readiness: Option<Readiness>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule("has(self.conditions) || has(self.field)", "set conditions or field"))]
pub struct Readiness {
    /// API group of the object, as in the RBAC rule that lets the operator `get` it. The operator reads the group's
    /// preferred version.
    #[schemars(transform = schema::object_name)]
    pub api_group: String,

    /// Resource of the object, as in that RBAC rule, such as `clusters`.
    #[schemars(transform = schema::object_name)]
    pub resource: String,

    /// Condition types. At least one of these conditions must be True.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 8), inner(length(max = 317)))]
    pub conditions: Vec<String>,

    /// A field of the object that must have a given value.
    pub field: Option<FieldValue>,

    /// Path of the object's field that names the current Secret. Set it if the provider leaves old Secrets behind.
    #[schemars(length(min = 1, max = 253))]
    pub secret_name_path: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct FieldValue {
    /// Path of the field, with dots between the names, such as `status.ready`.
    #[schemars(length(min = 1, max = 253))]
    pub path: String,

    /// The required value as a string, such as `"true"`.
    #[schemars(length(max = 253))]
    pub value: String,
}

/// The state that the operator last observed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KarmadaMemberSourceStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// Number of KarmadaMembers that this source manages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<i32>,

    /// Clusters that are not ready to join, have lost their Secret, or cannot become members. At most 50 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<ClusterNote>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ClusterNote {
    /// The name that the cluster's KarmadaMember has, or would have.
    pub name: String,
    /// What is wrong, or what the operator is waiting for.
    pub message: String,
}
