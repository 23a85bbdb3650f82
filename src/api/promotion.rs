//! `KarmadaPromotion`.

#![expect(clippy::duplicated_attributes, reason = "it takes the types of two printer columns for one attribute")]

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
    doc = "Moves workloads of a member under Karmada, once, with all that they depend on.",
    printcolumn(name = "Cluster", type_ = "string", json_path = ".spec.cluster"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message")
)]
#[serde(rename_all = "camelCase")]
/// What to promote, and from where.
pub struct KarmadaPromotionSpec {
    /// The KarmadaInstall to promote into. It cannot change.
    #[schemars(transform = rule("self == oldSelf", "it cannot change: make another promotion for the other install"))]
    pub install_ref: NameRef,

    /// Name of the Cluster in which the workloads run.
    #[schemars(transform = schema::cluster_name)]
    pub cluster: String,

    /// The objects to promote. Their dependencies are found for them.
    #[schemars(length(min = 1, max = 200))]
    pub resources: Vec<Selection>,

    /// Only lists what would be promoted. It changes nothing in the member, and leaves nothing in Karmada.
    pub preview: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule("has(self.name) != has(self.selector)", "set either name or selector; `selector: {}` takes all"))]
pub struct Selection {
    /// Such as `apps/v1`.
    #[schemars(length(max = 317), transform = rule(
        "self.matches('^([a-z0-9][a-z0-9.-]*/)?v[0-9][a-z0-9]*$')",
        "must be a version with its group, such as apps/v1, or v1 alone",
    ))]
    pub api_version: String,

    /// Such as `Deployment`.
    #[schemars(length(max = 63), transform = rule("self.matches('^[A-Z][A-Za-z0-9]*$')", "must be a kind as in a manifest, such as Deployment"))]
    pub kind: String,

    /// Its namespace in the member. Leave it out for a kind that has none.
    #[schemars(transform = schema::object_name)]
    pub namespace: Option<String>,

    /// One object by name.
    #[schemars(length(min = 1, max = 253))]
    pub name: Option<String>,

    /// All objects with these labels.
    pub selector: Option<LabelSelector>,
}

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KarmadaPromotionStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// `Previewed`; `TakingOver` once the templates and the policy are in Karmada; `Promoted` once Karmada has applied
    /// them all in the member. Unset before that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<PromotionPhase>,

    /// Name of the ClusterPropagationPolicy inside Karmada that places the objects, or would.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,

    /// Number of objects with each outcome.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub counts: BTreeMap<String, i32>,

    /// The objects, each after the one that brought it in. Of more than 500, those that need attention are kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<ObjectReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum PromotionPhase {
    Previewed,
    TakingOver,
    Promoted,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectReport {
    /// Its group and version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace, if its kind has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
    /// The entry of `spec.resources` that selects it, or the first object that needs it.
    pub included_by: String,
    /// What became of it.
    pub outcome: ObjectOutcome,
    /// Why, or what differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

// Those that need attention come first.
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
