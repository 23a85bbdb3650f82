//! The components of a control plane, and their fixed properties. Their flags are in `render::flags`.

use strum::IntoEnumIterator;

/// The variants are in the order in which the components start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
pub enum Component {
    Etcd,
    ApiServer,
    KubeControllerManager,
    AggregatedApiServer,
    Webhook,
    ControllerManager,
    Scheduler,
    Descheduler,
    Search,
    MetricsAdapter,
    /// The estimator and the agent run once for each member that needs them.
    Estimator,
    Agent,
}

/// Which project publishes a component's image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Etcd,
    Kubernetes,
    Karmada,
}

/// A TLS port behind a Service.
#[derive(Clone, Copy)]
pub struct Serves {
    pub service_port: u16,
    pub pod_port: u16,
}

pub struct Health {
    pub scheme: &'static str,
    pub port: u16,
    pub live: &'static str,
    pub ready: &'static str,
}

/// An API group that a component adds to the Karmada API server.
pub struct AggregatedApi {
    pub group: &'static str,
    pub version: &'static str,
    pub group_priority: u32,
    pub version_priority: u32,
}

use Component::*;

/// The stages of an upgrade. A stage starts when all earlier stages are rolled out and answer requests. Karmada's CRDs
/// are applied just before the webhook's stage.
pub const STAGES: [&[Component]; 7] = [
    &[Etcd],
    &[ApiServer],
    &[KubeControllerManager],
    &[Webhook, AggregatedApiServer],
    &[ControllerManager, Scheduler],
    &[Descheduler, Search, MetricsAdapter],
    &[Estimator, Agent],
];

impl Component {
    /// The components of the control plane, without the estimator and the agent.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::iter().filter(|component| !matches!(component, Estimator | Agent))
    }

    /// The components without which this one may exit or fail its probes.
    pub fn dependencies(self) -> &'static [Self] {
        match self {
            Etcd => &[],
            ApiServer => &[Etcd],
            KubeControllerManager | AggregatedApiServer | Webhook => &[Etcd, ApiServer],
            _ => &[Etcd, ApiServer, AggregatedApiServer],
        }
    }

    /// The value of `app.kubernetes.io/name`.
    pub fn name(self) -> &'static str {
        match self {
            Etcd => "etcd",
            ApiServer => "karmada-apiserver",
            KubeControllerManager => "kube-controller-manager",
            AggregatedApiServer => "karmada-aggregated-apiserver",
            Webhook => "karmada-webhook",
            ControllerManager => "karmada-controller-manager",
            Scheduler => "karmada-scheduler",
            Descheduler => "karmada-descheduler",
            Search => "karmada-search",
            MetricsAdapter => "karmada-metrics-adapter",
            Estimator => "karmada-scheduler-estimator",
            Agent => "karmada-agent",
        }
    }

    /// The name of both the image and the program in it.
    pub fn program(self) -> &'static str {
        if self == ApiServer { "kube-apiserver" } else { self.name() }
    }

    pub fn origin(self) -> Origin {
        match self {
            Etcd => Origin::Etcd,
            ApiServer | KubeControllerManager => Origin::Kubernetes,
            _ => Origin::Karmada,
        }
    }

    pub fn serves(self) -> Option<Serves> {
        let (service_port, pod_port) = match self {
            Etcd => (2379, 2379),
            ApiServer => (5443, 5443),
            // Karmada's default of 443 would need root.
            AggregatedApiServer | Webhook | Search | MetricsAdapter => (443, 8443),
            Estimator => (10352, 10352),
            KubeControllerManager | ControllerManager | Scheduler | Descheduler | Agent => return None,
        };
        Some(Serves { service_port, pod_port })
    }

    pub fn health(self) -> Health {
        let (scheme, port, live, ready) = match self {
            Etcd => ("HTTP", 2381, "/livez", "/readyz"),
            // An etcd outage must not restart etcd's clients.
            ApiServer => ("HTTPS", 5443, "/livez?exclude=etcd", "/readyz"),
            AggregatedApiServer => ("HTTPS", 8443, "/livez?exclude=etcd", "/readyz"),
            // Exclude two hooks that read the search API through the Service, which routes only to ready pods.
            Search => (
                "HTTPS",
                8443,
                "/livez?exclude=etcd",
                "/readyz?exclude=poststarthook/start-karmada-informers\
                 &exclude=poststarthook/start-karmada-search-controller",
            ),
            MetricsAdapter => ("HTTPS", 8443, "/livez", "/readyz"),
            Webhook => ("HTTPS", 8443, "/readyz/", "/readyz/"),
            KubeControllerManager => ("HTTPS", 10257, "/healthz", "/healthz"),
            ControllerManager | Agent => ("HTTP", 10357, "/healthz", "/healthz"),
            Scheduler | Estimator => ("HTTP", 10351, "/healthz", "/healthz"),
            Descheduler => ("HTTP", 10358, "/healthz", "/healthz"),
        };
        Health { scheme, port, live, ready }
    }

    /// The plain-HTTP port of `/metrics`, where there is one.
    pub fn metrics_port(self) -> Option<u16> {
        match self {
            Etcd => Some(2381),
            Webhook | ControllerManager | Scheduler | Descheduler | MetricsAdapter | Estimator | Agent => Some(8080),
            ApiServer | KubeControllerManager | AggregatedApiServer | Search => None,
        }
    }

    /// Default CPU and memory requests.
    pub fn requests(self) -> (&'static str, &'static str) {
        match self {
            ApiServer => ("200m", "512Mi"),
            Etcd | ControllerManager => ("100m", "128Mi"),
            _ => ("25m", "64Mi"),
        }
    }

    pub fn is_add_on(self) -> bool {
        matches!(self, Descheduler | Search | MetricsAdapter)
    }

    pub fn stores_in_etcd(self) -> bool {
        matches!(self, ApiServer | AggregatedApiServer | Search)
    }

    /// Whether the component stores objects that are encrypted in etcd. Those of karmada-search hold no credential.
    pub fn stores_credentials(self) -> bool {
        matches!(self, ApiServer | AggregatedApiServer)
    }

    pub fn aggregated_apis(self) -> Vec<AggregatedApi> {
        let api = |group, version, group_priority, version_priority| AggregatedApi {
            group,
            version,
            group_priority,
            version_priority,
        };
        match self {
            AggregatedApiServer => vec![api("cluster.karmada.io", "v1alpha1", 2000, 10)],
            Search => vec![api("search.karmada.io", "v1alpha1", 2000, 10)],
            MetricsAdapter => vec![
                api("metrics.k8s.io", "v1beta1", 100, 200),
                api("custom.metrics.k8s.io", "v1beta1", 100, 200),
                api("custom.metrics.k8s.io", "v1beta2", 100, 200),
            ],
            _ => vec![],
        }
    }
}
