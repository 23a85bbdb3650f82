//! The fields that the operator uses in Karmada's own kinds. Every field but `metadata` may be missing.
//!
//! A merge patch replaces a whole list. So the entries of a list that a promotion patches keep their unknown fields.

use k8s_openapi::api::core::v1::{ObjectReference, SecretReference, Taint};
use kube::core::ObjectMeta;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::MEMBER_LABEL;
use crate::desired::MemberNames;
use crate::object::{Kind, annotation};

/// A Cluster. The name `Cluster` alone means a client for an API server.
pub type KarmadaCluster = Resource<ClusterSpec, ClusterStatus>;
pub type Work = Resource<WorkSpec, WorkStatus>;
/// A ClusterPropagationPolicy.
pub type Policy = Resource<PolicySpec>;
/// A ResourceBinding or a ClusterResourceBinding.
pub type Binding = Resource<BindingSpec, BindingStatus>;
/// A ResourceInterpreterCustomization.
pub type Customization = Resource<CustomizationSpec>;

#[derive(Clone, Deserialize)]
pub struct Resource<Spec, Status = IgnoredAny> {
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: Spec,
    pub status: Option<Status>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterSpec {
    pub id: String,
    pub sync_mode: String,
    pub api_endpoint: String,
    #[serde(rename = "proxyURL", skip_serializing_if = "Option::is_none")]
    pub proxy_url: Option<String>,
    #[serde(rename = "insecureSkipTLSVerification", skip_serializing_if = "std::ops::Not::not")]
    pub insecure_skip_tls_verification: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretReference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impersonator_secret_ref: Option<SecretReference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zones: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taints: Option<Vec<Taint>>,
}

#[derive(Clone, Default, Deserialize)]
pub struct ClusterStatus {
    pub conditions: Option<Vec<Condition>>,
    #[serde(rename = "kubernetesVersion")]
    pub kubernetes_version: Option<String>,
}

/// The part of a Cluster's status that lists the member's kinds. It is large, so [`ClusterStatus`] leaves it out.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterApis {
    api_enablements: Option<Vec<EnabledApi>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct EnabledApi {
    group_version: String,
    resources: Option<Vec<EnabledKind>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EnabledKind {
    kind: String,
}

impl ClusterApis {
    pub fn contains(&self, kind: &Kind) -> bool {
        let apis = self.api_enablements.iter().flatten().filter(|api| api.group_version == kind.api_version());
        apis.flat_map(|api| api.resources.iter().flatten()).any(|enabled| enabled.kind == kind.name())
    }
}

impl KarmadaCluster {
    /// Returns `None` until Karmada has reported on the Cluster.
    pub fn ready(&self) -> Option<&Condition> {
        self.status.as_ref()?.conditions.iter().flatten().find(|condition| condition.r#type == "Ready")
    }

    pub fn is_ready(&self) -> bool {
        self.ready().is_some_and(Condition::is_true)
    }

    /// Returns the name of the KarmadaMember that manages this Cluster.
    pub fn manager(&self) -> Option<&str> {
        annotation(&self.metadata, MEMBER_LABEL)
    }

    pub fn is_managed_by(&self, names: &MemberNames) -> bool {
        self.manager() == Some(&names.member)
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkSpec {
    pub suspend_dispatching: Option<bool>,
    pub preserve_resources_on_deletion: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkStatus {
    pub conditions: Option<Vec<Condition>>,
    pub manifest_statuses: Option<Vec<ManifestStatus>>,
}

/// What the agent reports about one object of a Work.
#[derive(Deserialize)]
pub struct ManifestStatus {
    pub identifier: ObjectReference,
    /// The content depends on the kind, and on the user's interpreters.
    #[serde(default)]
    pub status: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PolicySpec {
    pub resource_selectors: Option<Vec<ResourceSelector>>,
    pub preserve_resources_on_deletion: Option<bool>,
}

#[derive(Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ResourceSelector {
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BindingSpec {
    pub resource: Option<ObjectReference>,
    pub clusters: Option<Vec<TargetCluster>>,
    pub required_by: Option<Vec<BindingSnapshot>>,
    pub preserve_resources_on_deletion: Option<bool>,
}

/// Another binding that needs this binding's template in `clusters`.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct BindingSnapshot {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clusters: Option<Vec<TargetCluster>>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct TargetCluster {
    pub name: String,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BindingStatus {
    pub conditions: Option<Vec<Condition>>,
    pub aggregated_status: Option<Vec<StatusInCluster>>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: Option<String>,
    pub message: Option<String>,
    pub last_transition_time: Option<String>,
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct StatusInCluster {
    pub cluster_name: String,
    pub applied: Option<bool>,
    pub applied_message: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CustomizationSpec {
    pub target: ObjectReference,
    pub customizations: Scripts,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scripts {
    pub dependency_interpretation: Option<Script>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Script {
    pub lua_script: String,
}

/// A ResourceInterpreterWebhookConfiguration.
#[derive(Deserialize)]
pub struct WebhookConfiguration {
    pub metadata: ObjectMeta,
    pub webhooks: Option<Vec<Webhook>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Webhook {
    pub name: String,
    pub rules: Option<Vec<WebhookRule>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookRule {
    pub operations: Option<Vec<String>>,
    pub api_groups: Option<Vec<String>>,
    pub api_versions: Option<Vec<String>>,
    pub kinds: Option<Vec<String>>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::promotion::tests::parsed;

    #[test]
    fn the_list_entries_of_other_writers_are_written_back_unchanged() {
        let selectors = json!([
            {"apiVersion": "v1", "kind": "Secret", "labelSelector": {"matchLabels": {"a": "b"}}},
            {"apiVersion": "v1", "kind": "Secret", "namespace": "", "name": "", "future": 1},
        ]);
        assert_eq!(json!(parsed::<Vec<ResourceSelector>>(selectors.clone())), selectors);
        let required_by = json!([
            {"name": "a"},
            {"namespace": "n", "name": "b", "clusters": [], "future": [1]},
            {"name": "c", "clusters": [{"name": "edge", "replicas": 2}]},
        ]);
        assert_eq!(json!(parsed::<Vec<BindingSnapshot>>(required_by.clone())), required_by);
    }
}
