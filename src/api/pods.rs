//! What users can set on each component.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Affinity, EnvVar, ResourceRequirements, Toleration, TopologySpreadConstraint, VolumeMount,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::schema::{self, rule};

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Components {
    /// The Karmada API server: kube-apiserver.
    pub api_server: Option<ComponentSettings>,

    /// Runs garbage collection, namespace cleanup, token issuing and certificate signing inside Karmada.
    pub kube_controller_manager: Option<ComponentSettings>,

    /// Serves Cluster objects, and the proxy to member clusters.
    #[serde(rename = "aggregatedAPIServer")]
    pub aggregated_api_server: Option<ComponentSettings>,

    /// Karmada's controllers, which propagate workloads.
    pub controller_manager: Option<ComponentSettings>,

    /// Places workloads on member clusters.
    pub scheduler: Option<ComponentSettings>,

    /// Karmada's admission and conversion webhooks.
    pub webhook: Option<ComponentSettings>,

    /// Add-on that moves replicas which a member cluster cannot schedule.
    #[schemars(transform = rule(
        "!has(self.featureGates)",
        "karmada-descheduler has no feature gates: remove featureGates",
    ))]
    pub descheduler: Option<AddOn>,

    /// Add-on that searches and proxies resources across member clusters.
    pub search: Option<AddOn>,

    /// Add-on that serves the metrics APIs across member clusters. FederatedHPAs need it.
    #[schemars(transform = rule(
        "!has(self.featureGates)",
        "karmada-metrics-adapter has no feature gates: remove featureGates",
    ))]
    pub metrics_adapter: Option<AddOn>,

    /// karmada-scheduler-estimator, for each member that enables it.
    pub scheduler_estimator: Option<ComponentSettings>,

    /// karmada-agent, in each pull member.
    pub agent: Option<ComponentSettings>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AddOn {
    /// Runs the add-on. Default: false. Turning it off removes it.
    pub enabled: Option<bool>,

    #[serde(flatten)]
    pub settings: ComponentSettings,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComponentSettings {
    /// Number of pods. Default: 1. A control plane component with more than one gets a PodDisruptionBudget.
    #[schemars(range(min = 1, max = 100))]
    pub replicas: Option<i32>,

    /// Feature gates to turn on or off, such as `Failover: true`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(transform = schema::feature_gates)]
    pub feature_gates: BTreeMap<String, bool>,

    #[serde(flatten)]
    pub pods: PodSettings,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSettings {
    /// Full image reference, with a tag or a digest. Overrides all registry and tag settings.
    #[schemars(transform = schema::image)]
    pub image: Option<String>,

    /// Requests and limits of the container. They replace the default requests.
    #[schemars(transform = schema::resources)]
    pub resources: Option<ResourceRequirements>,

    /// Extra flags, without leading dashes, such as `v: "4"`. They override the defaults. Flags that connect the
    /// components (files, ports, addresses) are refused.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(transform = schema::extra_args)]
    pub extra_args: BTreeMap<String, String>,

    /// Node selector, as in a Pod.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub node_selector: BTreeMap<String, String>,

    /// Tolerations, as in a Pod.
    #[schemars(length(max = 64), transform = schema::as_in_a_pod)]
    pub tolerations: Option<Vec<Toleration>>,

    /// Affinity, as in a Pod. Default: prefer nodes that run no other pod of this component.
    #[schemars(transform = schema::as_in_a_pod)]
    pub affinity: Option<Affinity>,

    /// Spread constraints, as in a Pod. Default: spread across nodes and zones where possible.
    #[schemars(length(max = 16), transform = schema::as_in_a_pod)]
    pub topology_spread_constraints: Option<Vec<TopologySpreadConstraint>>,

    /// PriorityClass of the pods.
    #[schemars(transform = schema::object_name)]
    pub priority_class_name: Option<String>,

    /// Extra labels for the pods.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(transform = schema::pod_metadata)]
    pub pod_labels: BTreeMap<String, String>,

    /// Extra annotations for the pods.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(transform = schema::pod_metadata)]
    pub pod_annotations: BTreeMap<String, String>,

    /// More volumes, as in a Pod. A change of a Secret or ConfigMap rolls the pods. `hostPath` is refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), transform = schema::volumes)]
    pub extra_volumes: Vec<Map<String, Value>>,

    /// Where the component's container mounts `extraVolumes`, as in a Pod.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), transform = schema::as_in_a_pod)]
    pub extra_volume_mounts: Vec<VolumeMount>,

    /// Environment variables of the component's container, as in a Pod.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = schema::as_in_a_pod)]
    pub env: Vec<EnvVar>,

    /// More containers, as in a Pod. They must meet the `restricted` Pod Security level.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), transform = schema::containers)]
    pub sidecar_containers: Vec<Map<String, Value>>,
}
