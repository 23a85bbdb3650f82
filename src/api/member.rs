//! `KarmadaMember`.

#![expect(clippy::duplicated_attributes, reason = "clippy mistakes printer columns of one type for duplicates")]

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::{self, rule};
use super::{ConfigSync, DeletionPolicy, NameRef, RegistryLayout, Summary};

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "karmada-install.io",
    version = "v1alpha1",
    kind = "KarmadaMember",
    namespaced,
    shortname = "kmm",
    category = "karmada-install",
    status = "KarmadaMemberStatus",
    doc = "A cluster that is joined to a Karmada control plane.",
    printcolumn(name = "Mode", type_ = "string", json_path = ".spec.syncMode"),
    printcolumn(name = "Joined", type_ = "string", json_path = ".status.conditions[?(@.type==\"Joined\")].status"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Version", type_ = "string", json_path = ".status.kubernetesVersion"),
    printcolumn(name = "Commit", type_ = "string", priority = 1, json_path = ".status.configSync.commit"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message")
)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule(
    "has(self.clusterName) == has(oldSelf.clusterName) \
     && (!has(self.clusterName) || self.clusterName == oldSelf.clusterName)",
    "clusterName cannot change: delete the member, and create it under the new name",
))]
/// Which cluster to join, and what to run in it.
pub struct KarmadaMemberSpec {
    /// The KarmadaInstall to join. It cannot change.
    #[schemars(transform = rule(
        "self == oldSelf",
        "it cannot change: delete the member, and create it for the other install",
    ))]
    pub install_ref: NameRef,

    /// Name of the Cluster inside Karmada. Default: the name of this resource. It cannot change.
    #[schemars(transform = schema::cluster_name)]
    pub cluster_name: Option<String>,

    /// Secret with an administrator's kubeconfig for the cluster. It must have an HTTPS server and inline credentials.
    pub kubeconfig_secret_ref: KubeconfigRef,

    #[serde(flatten)]
    pub settings: MemberSettings,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct KubeconfigRef {
    /// Name of the Secret.
    #[schemars(transform = schema::object_name)]
    pub name: String,

    /// Key of the kubeconfig in the Secret. Default: the first of `value`, `kubeconfig` and `config` that exists, or
    /// else the Secret's only key.
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MemberSettings {
    /// With `Push`, Karmada calls the cluster. With `Pull`, karmada-agent runs in the cluster and calls Karmada. The
    /// mode cannot change.
    #[serde(default)]
    #[schemars(transform = rule(
        "self == oldSelf",
        "it cannot change: delete the member, and create it in the other mode",
    ))]
    pub sync_mode: SyncMode,

    /// Labels of the Cluster inside Karmada. Policies can select the cluster by them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub cluster_labels: BTreeMap<String, String>,

    /// A scheduler-estimator for the cluster. It runs on the host cluster, with the control plane.
    pub estimator: Option<Estimator>,

    /// Installs Config Sync in the cluster, and starts a RootSync.
    pub config_sync: Option<ConfigSync>,

    /// Registry of the images that run in the cluster, as `host[:port][/path]`. Default: the install's registry.
    #[schemars(transform = schema::registry)]
    pub registry: Option<String>,

    /// Path of the images in that registry. Default: the install's `registryLayout`.
    pub registry_layout: Option<RegistryLayout>,

    /// Pull Secrets to copy into the cluster, for the agent and Config Sync. The install's pull Secrets are never
    /// copied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub image_pull_secrets: Vec<NameRef>,

    /// What happens to the objects that Karmada created in the cluster when the cluster is unjoined. `Retain` (the
    /// default) leaves them running. `Delete` deletes them, including everything in the namespaces that Karmada
    /// created.
    pub deletion_policy: Option<DeletionPolicy>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, strum::Display)]
pub enum SyncMode {
    #[default]
    Push,
    Pull,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Estimator {
    /// Runs the estimator. Default: false. Turning it off removes it.
    pub enabled: Option<bool>,
}

/// The state that the operator last observed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KarmadaMemberStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// The UID of the cluster's `kube-system` namespace. Karmada identifies the cluster by it.
    #[serde(rename = "clusterID", skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,

    /// The version of the cluster's API server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes_version: Option<String>,

    /// Digest of the CAs that the agent and the estimator trust. Each step of a CA rotation waits until it is up to
    /// date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust: Option<String>,

    /// What the RootSync reports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_sync: Option<SyncStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SyncStatus {
    /// The last commit or image digest that was fully synced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,

    /// The first error, if there is any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}
