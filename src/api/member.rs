//! `KarmadaMember`.

#![expect(clippy::duplicated_attributes, reason = "clippy mistakes printer columns of one type for duplicates")]

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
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
#[schemars(transform = rule(
    "has(self.kubeconfigSecretRef) || self.syncMode == 'Pull'",
    "set kubeconfigSecretRef, or set syncMode to Pull if the operator cannot reach the cluster",
))]
#[schemars(transform = rule(
    "has(self.kubeconfigSecretRef) || !(has(self.configSync) \
     || (has(self.estimator) && has(self.estimator.enabled) && self.estimator.enabled))",
    "estimator and configSync need a route to the cluster: remove them, or set kubeconfigSecretRef",
))]
#[schemars(transform = rule(
    "has(self.kubeconfigSecretRef) == has(oldSelf.kubeconfigSecretRef)",
    "kubeconfigSecretRef cannot be added or removed: delete the member, and create it again",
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
    /// Leave it out for a `Pull` member that the operator cannot reach.
    pub kubeconfig_secret_ref: Option<KubeconfigRef>,

    /// The UID of the cluster's namespace `kube-system`. A member without `kubeconfigSecretRef` needs it. With a
    /// kubeconfig, the operator refuses to join any other cluster.
    #[serde(rename = "clusterID")]
    #[schemars(transform = schema::uid)]
    pub cluster_id: Option<String>,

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

    /// The cluster's provider, such as `aws`. Policies can select clusters by it, and spread workloads over it.
    #[schemars(transform = schema::label_value)]
    pub provider: Option<String>,

    /// The cluster's region. Policies can select clusters by it, and spread workloads over it.
    #[schemars(transform = schema::label_value)]
    pub region: Option<String>,

    /// The zones that the cluster's nodes are in. Policies can select clusters by them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = schema::label_values)]
    pub zones: Vec<String>,

    /// Taints of the Cluster inside Karmada. The operator keeps the taints that Karmada or someone else adds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["key", "effect"]))]
    pub taints: Vec<ClusterTaint>,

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

/// The keys of the taints that Karmada puts on a Cluster while it is down.
pub const OUTAGE_TAINTS: [&str; 3] = ["cluster.karmada.io/not-ready", "cluster.karmada.io/unreachable", FAILOVER_TAINT];
/// A policy that tolerates this taint keeps its workloads in a failed member.
pub const FAILOVER_TAINT: &str = "karmada-install.io/failover";

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ClusterTaint {
    /// The taint's key, such as `example.com/maintenance`.
    #[schemars(transform = schema::label_key, transform = rule(
        format!("!(self in ['{}'])", OUTAGE_TAINTS.join("', '")),
        "Karmada itself adds and removes this taint: choose another key",
    ))]
    pub key: String,

    /// The taint's value.
    #[schemars(transform = schema::label_value)]
    pub value: Option<String>,

    /// `NoSchedule` keeps new workloads away, unless their policy tolerates the taint. If the install has failover,
    /// `NoExecute` also evicts running workloads.
    pub effect: TaintEffect,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema, strum::Display)]
pub enum TaintEffect {
    NoSchedule,
    NoExecute,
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

    /// For a member without a kubeconfig, the expiry time of the last certificate that its agent is known to use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_certificate_expiry: Option<Time>,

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
