//! The command line of each component.
//!
//! Every flag here exists in Karmada v1.16 to v1.18, Kubernetes 1.34 and 1.35, and etcd 3.5 and 3.6. Servers
//! listen on the wildcard address, which Go opens for both IP families.

use std::collections::BTreeMap;

use crate::pki::MOUNT;
use crate::plan::{ESTIMATOR_PREFIX, Invalid, MemberNames, Plan, SYSTEM_NAMESPACE, Seed, Store, Workload};
use crate::release::Component::{self, *};

pub const ETCD_DATA: &str = "/var/lib/etcd";
pub const ETCD_PEER_PORT: u16 = 2380;
/// A key of etcd's Secret, and the variable that holds it.
pub const ETCD_STATE: &str = "CLUSTER_STATE";
pub const EXTERNAL_ETCD_MOUNT: &str = "/etc/karmada/etcd";

/// No workload controller may run: a Deployment inside Karmada is a template.
const KUBE_CONTROLLERS: &str = "namespace,garbagecollector,serviceaccount-token,ttl-after-finished,bootstrapsigner,\
                                tokencleaner,csrcleaner,csrsigning,clusterrole-aggregation";

pub fn arguments(plan: &Plan, component: Component) -> Result<Vec<String>, Invalid> {
    overlay(Flags::of(plan, component), &plan.workloads[&component])
}

/// Whether every `extraArgs` can be laid over the operator's flags.
pub fn check(plan: &Plan) -> Result<(), Invalid> {
    plan.components().try_for_each(|component| arguments(plan, component).map(drop))?;
    estimator(plan, &MemberNames::default()).and(agent(plan, &MemberNames::default(), "", None)).map(drop)
}

pub fn estimator(plan: &Plan, names: &MemberNames) -> Result<Vec<String>, Invalid> {
    overlay(Flags::of(plan, Estimator).wire("cluster-name", &names.cluster), &plan.estimator)
}

/// The agent writes the two addresses to its Cluster unless they are there already, and has no right to.
pub fn agent(plan: &Plan, names: &MemberNames, server: &str, proxy: Option<&str>) -> Result<Vec<String>, Invalid> {
    let flags = Flags::of(plan, Agent)
        .wire("cluster-name", &names.cluster)
        .wire("cluster-api-endpoint", literal(server))
        .wire("proxy-server-address", literal(proxy.unwrap_or_default()))
        .wire("leader-elect-resource-namespace", names.execution_space());
    overlay(flags, &plan.agent)
}

/// The kubelet would expand `$(NAME)`.
fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

/// The operator's flags, with the user's `extraArgs` and `featureGates` laid over them.
fn overlay<'a>(Flags { wired, defaults: mut all }: Flags<'a>, workload: &'a Workload) -> Result<Vec<String>, Invalid> {
    for (name, value) in &workload.settings.pods.extra_args {
        let refuse = |remedy| Err(Invalid::new(format!("{}.extraArgs.{name}", workload.field), remedy));
        // Kubernetes' programs read `_` in a flag's name as `-`.
        if wired.contains_key(name.replace('_', "-").as_str()) {
            return refuse("the operator sets this flag to wire the components together; remove it");
        }
        // A unit is the habit in Kubernetes, but etcd would not start.
        if name == "quota-backend-bytes" && value.to_lowercase().contains(['k', 'm', 'g', 't']) {
            return refuse("write the bytes without a unit, such as \"8589934592\" for 8 GiB");
        }
        all.insert(name, literal(value));
    }
    let gates: Vec<_> = workload.settings.feature_gates.iter().map(|(gate, on)| format!("{gate}={on}")).collect();
    all.extend((!gates.is_empty()).then(|| ("feature-gates", gates.join(","))));
    all.extend(wired);
    Ok(all.iter().map(|(name, value)| format!("--{name}={value}")).collect())
}

#[derive(Default)]
struct Flags<'a> {
    /// Other objects depend on these, so users cannot override them.
    wired: BTreeMap<&'a str, String>,
    defaults: BTreeMap<&'a str, String>,
}

impl<'a> Flags<'a> {
    fn of(plan: &Plan, component: Component) -> Self {
        let flags = Self::default();
        let health_address = format!(":{}", component.health().port);
        match component {
            Etcd => flags.etcd(plan),
            ApiServer => flags
                .server(component)
                .etcd_client(plan)
                .file("proxy-client-cert-file", "front-proxy-client.crt")
                .file("proxy-client-key-file", "front-proxy-client.key")
                .file("service-account-signing-key-file", "service-account.key")
                .file("service-account-key-file", "service-account.pub")
                .wire("advertise-address", "$(POD_IP)")
                // Nothing runs inside Karmada to use the endpoints, and they would tie the Service range to the
                // pods' IP family.
                .prefer("endpoint-reconciler-type", "none")
                .prefer("service-cluster-ip-range", "10.96.0.0/12")
                .prefer("service-account-issuer", "https://kubernetes.default.svc.cluster.local")
                .prefer("authorization-mode", "Node,RBAC")
                .prefer("allow-privileged", true)
                .prefer("enable-bootstrap-token-auth", true)
                // They would alter templates, and hold claims that no controller here releases.
                .prefer("disable-admission-plugins", "StorageObjectInUseProtection,ServiceAccount")
                .prefer("max-requests-inflight", 1500)
                .prefer("max-mutating-requests-inflight", 500)
                // Serve until the Service has dropped the pod, then leave without waiting for open watches.
                .prefer("shutdown-delay-duration", "3s")
                .prefer("shutdown-send-retry-after", true),
            KubeControllerManager => flags
                .delegating()
                .wire("secure-port", component.health().port)
                .wire("authentication-skip-lookup", true)
                .file("client-ca-file", "ca.crt")
                .file("root-ca-file", "ca.crt")
                // It takes no bundle here.
                .file("cluster-signing-cert-file", if plan.is_rotating { "signer.crt" } else { "ca.crt" })
                .file("cluster-signing-key-file", "ca.key")
                .file("service-account-private-key-file", "service-account.key")
                .wire("use-service-account-credentials", true)
                .prefer("controllers", KUBE_CONTROLLERS),
            AggregatedApiServer | Search => flags.server(component).delegating().etcd_client(plan),
            MetricsAdapter => flags.server(component).delegating(),
            Webhook => flags
                .file("kubeconfig", "kubeconfig")
                .wire("cert-dir", MOUNT)
                .wire("secure-port", component.health().port)
                .prefer("tls-min-version", "1.3"),
            ControllerManager | Scheduler | Descheduler => flags
                .file("kubeconfig", "kubeconfig")
                .wire("health-probe-bind-address", health_address)
                .estimator_client(plan, component),
            Estimator => flags
                .file("kubeconfig", "kubeconfig")
                .wire("health-probe-bind-address", health_address)
                .wire("server-port", Estimator.serves().map_or(0, |ports| ports.pod_port))
                .file("grpc-auth-cert-file", "tls.crt")
                .file("grpc-auth-key-file", "tls.key")
                .file("grpc-client-ca-file", "ca.crt"),
            Agent => flags
                .file("karmada-kubeconfig", "kubeconfig")
                .wire("health-probe-bind-address", health_address)
                // The operator puts the tokens into Karmada, so that the agent needs no right to Secrets.
                .wire("report-secrets", "None")
                // An unjoin counts on an agent's leaving within this time once it is locked out.
                .wire("leader-elect", true)
                .wire("leader-elect-renew-deadline", "10s"),
        }
    }

    /// Only defaults, because an install may wire up estimators of its own through `extraArgs`.
    fn estimator_client(self, plan: &Plan, component: Component) -> Self {
        if !plan.asks_estimators(component) {
            return self;
        }
        let flags = self
            .prefer("scheduler-estimator-service-namespace", SYSTEM_NAMESPACE)
            .prefer("scheduler-estimator-service-prefix", ESTIMATOR_PREFIX)
            .prefer("scheduler-estimator-ca-file", format!("{MOUNT}/ca.crt"))
            .prefer("scheduler-estimator-cert-file", format!("{MOUNT}/client.crt"))
            .prefer("scheduler-estimator-key-file", format!("{MOUNT}/client.key"));
        if component == Scheduler { flags.prefer("enable-scheduler-estimator", true) } else { flags }
    }

    fn etcd(self, plan: &Plan) -> Self {
        let names = &plan.names;
        let seed = plan
            .etcd_seed
            .clone()
            .unwrap_or_else(|| Seed { members: (0..plan.store.replicas()).collect(), existing: false });
        let members = seed
            .members
            .iter()
            .map(|ordinal| names.etcd_member(*ordinal))
            .map(|pod| format!("{pod}={}", peer_url(plan, &pod)));
        let state = plan.etcd_exists.map_or(etcd_state(seed.existing).into(), |_| format!("$({ETCD_STATE})"));
        self.wire("name", "$(POD_NAME)")
            // A folder below the mount, which etcd can make with the permissions that it wants.
            .wire("data-dir", format!("{ETCD_DATA}/data"))
            .wire("listen-client-urls", format!("https://0.0.0.0:{}", etcd_port()))
            .wire("listen-peer-urls", format!("https://0.0.0.0:{ETCD_PEER_PORT}"))
            .wire("listen-metrics-urls", format!("http://0.0.0.0:{}", Etcd.health().port))
            .wire("advertise-client-urls", client_url(plan, "$(POD_NAME)"))
            .wire("initial-advertise-peer-urls", peer_url(plan, "$(POD_NAME)"))
            .wire("initial-cluster", members.collect::<Vec<_>>().join(","))
            .wire("initial-cluster-state", state)
            .wire("initial-cluster-token", etcd_token(plan))
            .wire("client-cert-auth", true)
            .file("trusted-ca-file", "etcd-ca.crt")
            .file("cert-file", "tls.crt")
            .file("key-file", "tls.key")
            .wire("peer-client-cert-auth", true)
            .file("peer-trusted-ca-file", "etcd-ca.crt")
            .file("peer-cert-file", "tls.crt")
            .file("peer-key-file", "tls.key")
    }

    fn etcd_client(self, plan: &Plan) -> Self {
        match (&plan.external_etcd, &plan.store) {
            (Some(external), Store::External { prefix }) => self
                .wire("etcd-servers", external.endpoints.join(","))
                .wire("etcd-prefix", prefix)
                .wire("etcd-cafile", format!("{EXTERNAL_ETCD_MOUNT}/ca.crt"))
                .wire("etcd-certfile", format!("{EXTERNAL_ETCD_MOUNT}/tls.crt"))
                .wire("etcd-keyfile", format!("{EXTERNAL_ETCD_MOUNT}/tls.key")),
            _ => self
                .wire(
                    "etcd-servers",
                    etcd_members(plan).map(|pod| client_url(plan, &pod)).collect::<Vec<_>>().join(","),
                )
                .wire("etcd-prefix", "/registry")
                .file("etcd-cafile", "etcd-ca.crt")
                .file("etcd-certfile", "etcd-client.crt")
                .file("etcd-keyfile", "etcd-client.key"),
        }
    }

    /// What all programs built on Kubernetes' API server library share.
    fn server(self, component: Component) -> Self {
        self.wire("secure-port", component.health().port)
            .file("tls-cert-file", "tls.crt")
            .file("tls-private-key-file", "tls.key")
            .file("client-ca-file", "ca.crt")
            .file("requestheader-client-ca-file", "front-proxy-ca.crt")
            .wire("requestheader-allowed-names", "front-proxy-client")
            .wire("requestheader-username-headers", "X-Remote-User")
            .wire("requestheader-group-headers", "X-Remote-Group")
            .wire("requestheader-extra-headers-prefix", "X-Remote-Extra-")
            .prefer("tls-min-version", "VersionTLS13")
    }

    fn delegating(self) -> Self {
        self.file("kubeconfig", "kubeconfig")
            .file("authentication-kubeconfig", "kubeconfig")
            .file("authorization-kubeconfig", "kubeconfig")
    }

    fn wire(mut self, name: &'a str, value: impl ToString) -> Self {
        self.wired.insert(name, value.to_string());
        self
    }

    fn file(self, name: &'a str, file: &str) -> Self {
        self.wire(name, format!("{MOUNT}/{file}"))
    }

    fn prefer(mut self, name: &'a str, value: impl ToString) -> Self {
        self.defaults.insert(name, value.to_string());
        self
    }
}

/// Those that its clients use.
fn etcd_members(plan: &Plan) -> impl Iterator<Item = String> {
    (0..plan.store.replicas()).map(|ordinal| plan.names.etcd_member(ordinal))
}

pub fn etcd_token(plan: &Plan) -> String {
    format!("{}.{}", plan.names.install, plan.names.namespace)
}

fn etcd_port() -> u16 {
    Etcd.serves().map_or(0, |ports| ports.pod_port)
}

pub fn client_url(plan: &Plan, pod: &str) -> String {
    format!("https://{}:{}", plan.names.etcd_host(pod), etcd_port())
}

pub fn etcd_state(exists: bool) -> &'static str {
    if exists { "existing" } else { "new" }
}

pub fn peer_url(plan: &Plan, pod: &str) -> String {
    format!("https://{}:{ETCD_PEER_PORT}", plan.names.etcd_host(pod))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::plan::tests::plan;

    #[test]
    fn a_users_flag_replaces_a_default_and_stays_text() {
        let settings = json!({"extraArgs": {"max-requests-inflight": "9", "audit-log-path": "$(POD_IP) a"}, "featureGates": {"B": false, "A": true}});
        let arguments = arguments(&plan(json!({"components": {"apiServer": settings}})), ApiServer).unwrap();
        let given =
            |flag: &str| arguments.iter().filter_map(|argument| argument.strip_prefix(flag)).collect::<Vec<_>>();
        assert_eq!(given("--max-requests-inflight="), ["9"]);
        assert_eq!(given("--audit-log-path="), ["$$(POD_IP) a"]);
        assert_eq!(given("--feature-gates="), ["A=true,B=false"]);
    }

    #[test]
    fn a_flag_that_wires_components_cannot_be_overridden() {
        for name in ["data-dir", "data_dir"] {
            let error = arguments(&plan(json!({"etcd": {"extraArgs": {name: "/tmp"}}})), Etcd).unwrap_err();
            assert_eq!(error.field, format!("etcd.extraArgs.{name}"));
        }
    }
}
