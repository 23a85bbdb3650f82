//! `KarmadaPromotion`.

#![expect(clippy::duplicated_attributes, reason = "clippy mistakes printer columns of one type for duplicates")]

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::{self, rule};
use super::{NameRef, Summary};

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "karmada-install.io",
    version = "v1alpha1",
    kind = "KarmadaPromotion",
    namespaced,
    shortname = "kmp",
    category = "karmada-install",
    status = "KarmadaPromotionStatus",
    doc = "A one-time handover of workloads in a member, and of their dependencies, to Karmada.",
    printcolumn(name = "Cluster", type_ = "string", json_path = ".spec.cluster"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message")
)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule("has(self.resources) || has(self.namespaces)", "set resources or namespaces, or both"))]
#[schemars(transform = rule(
    "!(has(self.demote) && has(self.preview) && self.preview)",
    "preview is for a promotion: remove it, and set demote to Preview to preview a demotion",
))]
/// What to promote, and from where.
pub struct KarmadaPromotionSpec {
    /// The KarmadaInstall to promote into. It cannot change.
    #[schemars(transform = rule("self == oldSelf", "it cannot change: make another promotion for the other install"))]
    pub install_ref: NameRef,

    /// Name of the Cluster in which the workloads run.
    #[schemars(transform = schema::cluster_name)]
    pub cluster: String,

    /// The objects to promote. The operator finds their dependencies and promotes those too.
    #[schemars(length(min = 1, max = 200))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<Selection>,

    /// Namespaces of the member to promote whole: the objects of every kind, except those that have an owner.
    #[schemars(length(min = 1, max = 50), inner(length(max = 63), pattern(r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$")))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,

    /// Only lists what would be promoted. A preview changes nothing in the member, and leaves nothing in Karmada.
    pub preview: Option<bool>,

    /// `Run` undoes the promotion: it removes the templates and the policy from Karmada, and leaves the objects in the
    /// members. `Preview` only lists what would be removed. Removing this field after a demotion promotes again.
    pub demote: Option<Demote>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Demote {
    Preview,
    Run,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule(
    "has(self.name) != has(self.selector)",
    "set either name or selector; `selector: {}` takes all",
))]
pub struct Selection {
    /// API version of the objects, such as `apps/v1`.
    #[schemars(length(max = 317), transform = rule(
        "self.matches('^([a-z0-9][a-z0-9.-]*/)?v[0-9][a-z0-9]*$')",
        "must be a version with its group, such as apps/v1, or v1 alone",
    ))]
    pub api_version: String,

    /// Kind of the objects, such as `Deployment`.
    #[schemars(length(max = 63), transform = rule(
        "self.matches('^[A-Z][A-Za-z0-9]*$')",
        "must be a kind as in a manifest, such as Deployment",
    ))]
    pub kind: String,

    /// Namespace of the objects in the member. Leave it out for a cluster-scoped kind.
    #[schemars(transform = schema::object_name)]
    pub namespace: Option<String>,

    /// Selects one object by name.
    #[schemars(length(min = 1, max = 253))]
    pub name: Option<String>,

    /// Selects all objects with these labels.
    pub selector: Option<LabelSelector>,
}

/// The state that the operator last observed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KarmadaPromotionStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// `Previewed` after a preview. `TakingOver` once the templates and the policy are in Karmada. `Promoted` once
    /// Karmada has applied them all in the member. Unset before any of these. `Demoting` and `Demoted` during and after a
    /// demotion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<PromotionPhase>,

    /// Name of the ClusterPropagationPolicy inside Karmada that places the objects. In a preview, the name it would
    /// have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,

    /// Number of objects with each outcome.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub counts: BTreeMap<String, i32>,

    /// The objects. A dependency follows the object that needs it. If there are more than 500, those that need
    /// attention are listed in preference to the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<ObjectReport>,

    /// The result of `spec.demote`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demotion: Option<DemotionReport>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct DemotionReport {
    /// Number of objects with each outcome.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub counts: BTreeMap<String, i32>,

    /// The objects inside Karmada. If there are more than 500, those that need attention are listed in preference to
    /// the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<DemotedObject>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct DemotedObject {
    /// Kind of the object.
    pub kind: String,
    /// Namespace of the object, unless it is cluster-scoped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Name of the object.
    pub name: String,
    /// What happens to the object inside Karmada.
    pub outcome: DemotionOutcome,
    /// Why the object is kept, or why it blocks the demotion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

// The order matters: outcomes that need attention sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema, strum::Display)]
pub enum DemotionOutcome {
    Blocked,
    Kept,
    Planned,
    Removed,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum PromotionPhase {
    Previewed,
    TakingOver,
    Promoted,
    Demoting,
    Demoted,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectReport {
    /// API version of the object.
    pub api_version: String,
    /// Kind of the object.
    pub kind: String,
    /// Namespace of the object, unless it is cluster-scoped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Name of the object.
    pub name: String,
    /// The entry of `spec.resources` or `spec.namespaces` that selects the object, or the first object that depends on it.
    pub included_by: String,
    /// What happened to the object.
    pub outcome: ObjectOutcome,
    /// The reason for the outcome, or the fields that differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

// The order matters: outcomes that need attention sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema, strum::Display)]
pub enum ObjectOutcome {
    Failed,
    Conflict,
    Absent,
    Skipped,
    Reused,
    Planned,
    Promoted,
}
