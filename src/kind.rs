//! The kinds of object that the program reads or writes.

use std::sync::Arc;

use kube::core::ApiResource;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

/// The order of the variants is the order in which objects are pruned. An APIService comes before its Service, and a
/// workload comes before the objects that it mounts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, strum::EnumIter)]
#[serde(from = "[String; 3]", into = "[String; 3]")]
pub enum Kind {
    RootSync,
    RepoSync,
    ApiService,
    MutatingWebhooks,
    ValidatingWebhooks,
    DisruptionBudget,
    Deployment,
    StatefulSet,
    Service,
    Secret,
    ClusterRoleBinding,
    ClusterRole,
    RoleBinding,
    Role,
    ServiceAccount,
    Crd,
    Namespace,
    Claim,
    Pod,
    ConfigMap,
    Lease,
    Install,
    Member,
    Source,
    Promotion,
    Backup,
    OperatorCondition,
    Cluster,
    Work,
    Binding,
    ClusterBinding,
    Policy,
    ClusterPolicy,
    Customization,
    InterpreterWebhooks,
    Autoscaler,
    Event,
    Node,
    NetworkPolicy,
    OverridePolicy,
    ClusterOverridePolicy,
    TaintPolicy,
    /// The resource of Karmada's own operator.
    OperatorKarmada,
    /// A kind from an API server's discovery, given as API version, kind and plural.
    #[strum(disabled)]
    Other(Arc<[String; 3]>),
}

impl Kind {
    /// The operator's custom resources.
    pub const OWN: [Self; 5] = [Self::Install, Self::Member, Self::Source, Self::Promotion, Self::Backup];

    /// The API version, the kind and the plural. This is also the stored form.
    fn names(&self) -> [&str; 3] {
        const OPERATOR: &str = "karmada-install.io/v1alpha1";
        const RBAC: &str = "rbac.authorization.k8s.io/v1";
        const ADMISSION: &str = "admissionregistration.k8s.io/v1";
        const POLICY: &str = "policy.karmada.io/v1alpha1";
        const CONFIG: &str = "config.karmada.io/v1alpha1";
        match self {
            Self::RootSync => ["configsync.gke.io/v1beta1", "RootSync", "rootsyncs"],
            Self::RepoSync => ["configsync.gke.io/v1beta1", "RepoSync", "reposyncs"],
            Self::ApiService => ["apiregistration.k8s.io/v1", "APIService", "apiservices"],
            Self::MutatingWebhooks => [ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"],
            Self::ValidatingWebhooks => {
                [ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"]
            }
            Self::DisruptionBudget => ["policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"],
            Self::Deployment => ["apps/v1", "Deployment", "deployments"],
            Self::StatefulSet => ["apps/v1", "StatefulSet", "statefulsets"],
            Self::Service => ["v1", "Service", "services"],
            Self::Secret => ["v1", "Secret", "secrets"],
            Self::ClusterRoleBinding => [RBAC, "ClusterRoleBinding", "clusterrolebindings"],
            Self::ClusterRole => [RBAC, "ClusterRole", "clusterroles"],
            Self::RoleBinding => [RBAC, "RoleBinding", "rolebindings"],
            Self::Role => [RBAC, "Role", "roles"],
            Self::ServiceAccount => ["v1", "ServiceAccount", "serviceaccounts"],
            Self::Crd => ["apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions"],
            Self::Namespace => ["v1", "Namespace", "namespaces"],
            Self::Claim => ["v1", "PersistentVolumeClaim", "persistentvolumeclaims"],
            Self::Pod => ["v1", "Pod", "pods"],
            Self::ConfigMap => ["v1", "ConfigMap", "configmaps"],
            Self::Lease => ["coordination.k8s.io/v1", "Lease", "leases"],
            Self::Install => [OPERATOR, "KarmadaInstall", "karmadainstalls"],
            Self::Member => [OPERATOR, "KarmadaMember", "karmadamembers"],
            Self::Source => [OPERATOR, "KarmadaMemberSource", "karmadamembersources"],
            Self::Promotion => [OPERATOR, "KarmadaPromotion", "karmadapromotions"],
            Self::Backup => [OPERATOR, "KarmadaBackup", "karmadabackups"],
            Self::OperatorCondition => ["operators.coreos.com/v2", "OperatorCondition", "operatorconditions"],
            Self::Cluster => ["cluster.karmada.io/v1alpha1", "Cluster", "clusters"],
            Self::Work => ["work.karmada.io/v1alpha1", "Work", "works"],
            Self::Binding => ["work.karmada.io/v1alpha2", "ResourceBinding", "resourcebindings"],
            Self::ClusterBinding => ["work.karmada.io/v1alpha2", "ClusterResourceBinding", "clusterresourcebindings"],
            Self::Policy => [POLICY, "PropagationPolicy", "propagationpolicies"],
            Self::ClusterPolicy => [POLICY, "ClusterPropagationPolicy", "clusterpropagationpolicies"],
            Self::Customization => [CONFIG, "ResourceInterpreterCustomization", "resourceinterpretercustomizations"],
            Self::InterpreterWebhooks => {
                [CONFIG, "ResourceInterpreterWebhookConfiguration", "resourceinterpreterwebhookconfigurations"]
            }
            Self::Autoscaler => ["autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"],
            Self::Event => ["v1", "Event", "events"],
            Self::Node => ["v1", "Node", "nodes"],
            Self::NetworkPolicy => ["networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"],
            Self::OverridePolicy => [POLICY, "OverridePolicy", "overridepolicies"],
            Self::ClusterOverridePolicy => [POLICY, "ClusterOverridePolicy", "clusteroverridepolicies"],
            Self::TaintPolicy => [POLICY, "ClusterTaintPolicy", "clustertaintpolicies"],
            Self::OperatorKarmada => ["operator.karmada.io/v1alpha1", "Karmada", "karmadas"],
            Self::Other(names) => names.each_ref().map(String::as_str),
        }
    }

    pub fn api_version(&self) -> &str {
        self.names()[0]
    }

    /// The name of the core group is empty.
    pub fn group(&self) -> &str {
        self.api_version().rsplit_once('/').map_or("", |(group, _)| group)
    }

    pub fn version(&self) -> &str {
        self.api_version().rsplit('/').next().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.names()[1]
    }

    pub fn plural(&self) -> &str {
        self.names()[2]
    }

    pub fn resource(&self) -> ApiResource {
        let [api_version, kind, plural] = self.clone().into();
        ApiResource { group: self.group().into(), version: self.version().into(), api_version, kind, plural }
    }
}

/// A known kind becomes its own variant and never `Other`, so that equal kinds compare as equal.
impl From<[String; 3]> for Kind {
    fn from(names: [String; 3]) -> Self {
        Self::iter().find(|known| names == known.names()).unwrap_or_else(|| Self::Other(names.into()))
    }
}

impl From<Kind> for [String; 3] {
    fn from(kind: Kind) -> Self {
        kind.names().map(String::from)
    }
}
