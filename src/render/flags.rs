//! Builds the command line of each component.
//!
//! Every flag here exists in Karmada v1.16 to v1.19, Kubernetes 1.34 and 1.35, and etcd 3.5 and 3.6. Servers
//! listen on the wildcard address, which Go opens for both IP families.

use std::collections::BTreeMap;
use std::time::Duration;

use super::server_files::{AUDIT_POLICY, AUTHENTICATION};
use crate::decide::workloads::first_target;
use crate::desired::{
    Desired, ESTIMATOR_PREFIX, ETCD_PEER_PORT, ETCD_STATE, EXTERNAL_ETCD_MOUNT, EtcdStart, IDENTITY_MOUNT, Invalid,
    MemberNames, Names, RunAs, SYSTEM_NAMESPACE, Security, Store, Target, Workload,
};
use crate::release::Component::{self, *};

/// The kubelet waits up to this long before it restarts an agent that has exited while Karmada was down.
const LONGEST_RESTART_DELAY: Duration = Duration::from_mins(5);

/// The list has no workload controller, because a Deployment in Karmada is only a template.
const KUBE_CONTROLLERS: &str = "namespace,garbagecollector,serviceaccount-token,ttl-after-finished,bootstrapsigner,\
                                tokencleaner,csrcleaner,csrsigning,clusterrole-aggregation";

pub fn arguments(target: &Target, component: Component) -> Result<Vec<String>, Invalid> {
    merge(Flags::of(target, component), &target.desired.workloads[&component])
}

/// The flags that the operator gives to a component. `extraArgs` can override only the defaults.
pub struct OwnFlags {
    pub fixed: BTreeMap<String, String>,
    pub defaults: BTreeMap<String, String>,
}

pub fn own(desired: &Desired, component: Component) -> OwnFlags {
    let Flags { fixed, defaults, .. } = Flags::of(&first_target(desired, RunAs::default()), component);
    let owned = |flags: BTreeMap<&str, String>| flags.into_iter().map(|(name, value)| (name.into(), value)).collect();
    OwnFlags { fixed: owned(fixed), defaults: owned(defaults) }
}

/// Validates the `extraArgs` of every component.
pub fn check(target: &Target) -> Result<(), Invalid> {
    let (desired, names) = (&target.desired, MemberNames::default());
    desired.components().try_for_each(|component| arguments(target, component).map(drop))?;
    estimator(desired, &names).and(agent(desired, &names, "", None)).map(drop)
}

pub fn estimator(desired: &Desired, names: &MemberNames) -> Result<Vec<String>, Invalid> {
    merge(Flags::estimator().fixed("cluster-name", &names.cluster), &desired.estimator)
}

/// `server` and `proxy` must match the Cluster object. Otherwise the agent tries to update it, which RBAC forbids.
pub fn agent(
    desired: &Desired,
    names: &MemberNames,
    server: &str,
    proxy: Option<&str>,
) -> Result<Vec<String>, Invalid> {
    let flags = Flags::agent()
        .failover(desired, Agent)
        .fixed("cluster-name", &names.cluster)
        .fixed("cluster-api-endpoint", escape_variables(server))
        .fixed("proxy-server-address", escape_variables(proxy.unwrap_or_default()))
        .fixed("leader-elect-resource-namespace", names.execution_space());
    merge(flags, &desired.agent)
}

/// Escapes `$`, because the kubelet expands `$(NAME)` in arguments and environment variables.
pub(super) fn escape_variables(text: &str) -> String {
    text.replace('$', "$$")
}

/// Merges the user's `extraArgs` and `featureGates` into the operator's flags.
fn merge<'a>(
    Flags { fixed, defaults: mut all, gates, excluded }: Flags<'a>,
    workload: &'a Workload,
) -> Result<Vec<String>, Invalid> {
    for (name, value) in &workload.settings.pods.extra_args {
        let refuse = |remedy| Err(Invalid::new(format!("{}.extraArgs.{name}", workload.field), remedy));
        // Kubernetes' programs read `_` in a flag's name as `-`.
        let flag = name.replace('_', "-");
        if let Some((_, remedy)) = excluded.iter().find(|(start, _)| flag.starts_with(start)) {
            return refuse(*remedy);
        }
        if fixed.contains_key(flag.as_str()) {
            return refuse("the operator sets this flag to wire the components together; remove it");
        }
        // Kubernetes users are used to units, but etcd does not start if this value has one.
        if name == "quota-backend-bytes" && value.to_lowercase().contains(['k', 'm', 'g', 't']) {
            return refuse("write the bytes without a unit, such as \"4294967296\" for 4 GiB");
        }
        all.insert(name, escape_variables(value));
    }
    let mut all_gates = workload.settings.feature_gates.clone();
    for (gate, field) in gates {
        if all_gates.insert(gate.into(), true) == Some(false) {
            let remedy = format!("spec.{field} needs this gate; remove it here");
            return Err(Invalid::new(format!("{}.featureGates.{gate}", workload.field), remedy));
        }
    }
    let gates: Vec<_> = all_gates.iter().map(|(gate, on)| format!("{gate}={on}")).collect();
    all.extend((!gates.is_empty()).then(|| ("feature-gates", gates.join(","))));
    all.extend(fixed);
    Ok(all.iter().map(|(name, value)| format!("--{name}={value}")).collect())
}

#[derive(Default)]
struct Flags<'a> {
    /// Other objects depend on these flags, so users cannot override them.
    fixed: BTreeMap<&'a str, String>,
    defaults: BTreeMap<&'a str, String>,
    /// The feature gates that must be on, each with the spec field that needs it.
    gates: Vec<(&'a str, &'a str)>,
    /// The start of each flag's name that conflicts with another setting, with the remedy.
    excluded: Vec<(&'a str, &'a str)>,
}

impl<'a> Flags<'a> {
    fn of(target: &Target, component: Component) -> Self {
        let (flags, desired) = (Self::default(), &target.desired);
        match component {
            Etcd => target.etcd.as_ref().map(|start| flags.etcd(&desired.names, start)).unwrap_or_default(),
            ApiServer => flags
                .server(component)
                .etcd_client(desired)
                .encryption(target)
                .audit(&desired.security)
                .authentication(&desired.security)
                .file("proxy-client-cert-file", "front-proxy-client.crt")
                .file("proxy-client-key-file", "front-proxy-client.key")
                .file("service-account-signing-key-file", "service-account.key")
                .file("service-account-key-file", "service-account.pub")
                .fixed("advertise-address", "$(POD_IP)")
                // No pod runs in Karmada, so nothing uses the endpoints of the `kubernetes` Service. With them, the
                // Service range would need the same IP family as the host's pods.
                .default_to("endpoint-reconciler-type", "none")
                .default_to("service-cluster-ip-range", "10.96.0.0/12")
                .default_to("service-account-issuer", "https://kubernetes.default.svc.cluster.local")
                .default_to("authorization-mode", "Node,RBAC")
                .default_to("allow-privileged", true)
                .default_to("enable-bootstrap-token-auth", true)
                // These plugins would change templates, and add PVC finalizers that no controller in Karmada removes.
                .default_to("disable-admission-plugins", "StorageObjectInUseProtection,ServiceAccount")
                .default_to("max-requests-inflight", 1500)
                .default_to("max-mutating-requests-inflight", 500)
                // The server keeps serving until the Service has dropped the pod. It does not wait for open watches.
                .default_to("shutdown-delay-duration", "3s")
                .default_to("shutdown-send-retry-after", true),
            KubeControllerManager => flags
                .delegating()
                .fixed("secure-port", component.health().port)
                .fixed("authentication-skip-lookup", true)
                .file("client-ca-file", "ca.crt")
                .file("root-ca-file", "ca.crt")
                // This flag accepts only one certificate, and `ca.crt` is a bundle during a rotation.
                .file("cluster-signing-cert-file", if target.is_rotating { "signer.crt" } else { "ca.crt" })
                .file("cluster-signing-key-file", "ca.key")
                .file("service-account-private-key-file", "service-account.key")
                .fixed("use-service-account-credentials", true)
                .default_to("controllers", KUBE_CONTROLLERS),
            AggregatedApiServer => flags.server(component).delegating().etcd_client(desired).encryption(target),
            Search => flags.server(component).delegating().etcd_client(desired),
            MetricsAdapter => flags.server(component).delegating(),
            Webhook => flags
                .failover(desired, component)
                .file("kubeconfig", "kubeconfig")
                .fixed("cert-dir", IDENTITY_MOUNT)
                .fixed("secure-port", component.health().port)
                .default_to("tls-min-version", "1.3"),
            ControllerManager | Scheduler | Descheduler => flags
                .file("kubeconfig", "kubeconfig")
                .health_probes(component)
                .estimator_client(target, component)
                .failover(desired, component),
            Estimator => Self::estimator(),
            Agent => Self::agent(),
        }
    }

    fn estimator() -> Self {
        Self::default()
            .file("kubeconfig", "kubeconfig")
            .health_probes(Estimator)
            .fixed("server-port", Estimator.serves().map_or(0, |ports| ports.pod_port))
            .file("grpc-auth-cert-file", "tls.crt")
            .file("grpc-auth-key-file", "tls.key")
            .file("grpc-client-ca-file", "ca.crt")
    }

    fn agent() -> Self {
        Self::default()
            .file("karmada-kubeconfig", "kubeconfig")
            .health_probes(Agent)
            // The operator puts the tokens into Karmada, so the agent needs no access to Secrets.
            .fixed("report-secrets", "None")
            // An unjoin relies on the agent exiting within this deadline after it loses access to Karmada.
            .fixed("leader-elect", true)
            .fixed("leader-elect-renew-deadline", "10s")
    }

    fn encryption(self, target: &Target) -> Self {
        let Some(file) = &target.encryption_file else { return self };
        let remedy = "the operator manages this flag while spec.encryption is in use; remove it";
        // With automatic reloading, a pod's flags would no longer show which keys it has.
        self.file("encryption-provider-config", file).excluding("encryption-provider-config", remedy)
    }

    fn audit(self, security: &Security) -> Self {
        if !security.has_audit_log {
            return self;
        }
        let remedy = "spec.audit sets the policy; remove this flag, and use spec.audit.policyConfigMapRef";
        self.file("audit-policy-file", AUDIT_POLICY)
            .excluding("audit-policy-file", remedy)
            .default_to("audit-log-path", "-")
    }

    /// The API server does not start if it has a configuration file and also a flag for the same setting.
    fn authentication(self, security: &Security) -> Self {
        if !security.has_authentication_config() {
            return self;
        }
        let remedy = "this flag cannot be combined with spec.authentication; set it there instead";
        let flags = self
            .file("authentication-config", AUTHENTICATION)
            .excluding("authentication-config", remedy)
            .excluding("oidc-", remedy);
        if security.allows_anonymous { flags } else { flags.excluding("anonymous-auth", remedy) }
    }

    /// Karmada evicts as soon as a Cluster is not Ready, so the delay must come before that condition changes.
    fn failover(mut self, desired: &Desired, component: Component) -> Self {
        let Some(after) = desired.failover_after else { return self };
        let seconds = |duration: Duration| format!("{}s", duration.as_secs());
        match component {
            Webhook => self.default_to("allow-no-execute-taint-policy", true),
            Agent => self.default_to("cluster-failure-threshold", seconds(after)),
            ControllerManager => {
                self.gates.push(("Failover", "failover.enabled"));
                self.default_to("enable-no-execute-taint-eviction", true)
                    .default_to("cluster-failure-threshold", seconds(after))
                    .default_to("cluster-monitor-grace-period", seconds(after + LONGEST_RESTART_DELAY))
            }
            _ => self,
        }
    }

    fn health_probes(self, component: Component) -> Self {
        self.fixed("health-probe-bind-address", format!(":{}", component.health().port))
    }

    /// These flags are only defaults, because users may connect their own estimators through `extraArgs`.
    fn estimator_client(self, target: &Target, component: Component) -> Self {
        if !target.asks_estimators(component) {
            return self;
        }
        let flags = self
            .default_to("scheduler-estimator-service-namespace", SYSTEM_NAMESPACE)
            .default_to("scheduler-estimator-service-prefix", ESTIMATOR_PREFIX)
            .default_to("scheduler-estimator-ca-file", format!("{IDENTITY_MOUNT}/ca.crt"))
            .default_to("scheduler-estimator-cert-file", format!("{IDENTITY_MOUNT}/client.crt"))
            .default_to("scheduler-estimator-key-file", format!("{IDENTITY_MOUNT}/client.key"));
        if component == Scheduler { flags.default_to("enable-scheduler-estimator", true) } else { flags }
    }

    fn etcd(self, names: &Names, start: &EtcdStart) -> Self {
        let members = start.initial_cluster.members.iter().map(|ordinal| names.etcd_member(*ordinal));
        let members = members.map(|pod| format!("{pod}={}", names.etcd_peer_url(&pod)));
        let state =
            start.exists.map_or(etcd_state(start.initial_cluster.existing).into(), |_| format!("$({ETCD_STATE})"));
        self.fixed("name", "$(POD_NAME)")
            // The data is in a subdirectory of the mount, so that etcd can create it with the permissions it wants.
            .fixed("data-dir", start.data_folder.path())
            .fixed("listen-client-urls", format!("https://0.0.0.0:{}", Etcd.serves().map_or(0, |ports| ports.pod_port)))
            .fixed("listen-peer-urls", format!("https://0.0.0.0:{ETCD_PEER_PORT}"))
            .fixed("listen-metrics-urls", format!("http://0.0.0.0:{}", Etcd.health().port))
            .fixed("advertise-client-urls", names.etcd_client_url("$(POD_NAME)"))
            .fixed("initial-advertise-peer-urls", names.etcd_peer_url("$(POD_NAME)"))
            .fixed("initial-cluster", members.collect::<Vec<_>>().join(","))
            .fixed("initial-cluster-state", state)
            .fixed("initial-cluster-token", etcd_token(names))
            .fixed("client-cert-auth", true)
            .file("trusted-ca-file", "etcd-ca.crt")
            .file("cert-file", "tls.crt")
            .file("key-file", "tls.key")
            .fixed("peer-client-cert-auth", true)
            .file("peer-trusted-ca-file", "etcd-ca.crt")
            .file("peer-cert-file", "tls.crt")
            .file("peer-key-file", "tls.key")
    }

    fn etcd_client(self, desired: &Desired) -> Self {
        match (&desired.external_etcd, &desired.store) {
            (Some(external), Store::External { prefix }) => self
                .fixed("etcd-servers", external.endpoints.join(","))
                .fixed("etcd-prefix", prefix)
                .fixed("etcd-cafile", format!("{EXTERNAL_ETCD_MOUNT}/ca.crt"))
                .fixed("etcd-certfile", format!("{EXTERNAL_ETCD_MOUNT}/tls.crt"))
                .fixed("etcd-keyfile", format!("{EXTERNAL_ETCD_MOUNT}/tls.key")),
            _ => self
                .fixed(
                    "etcd-servers",
                    Vec::from_iter((0..desired.store.replicas()).map(|ordinal| desired.names.etcd_url(ordinal)))
                        .join(","),
                )
                .fixed("etcd-prefix", "/registry")
                .file("etcd-cafile", "etcd-ca.crt")
                .file("etcd-certfile", "etcd-client.crt")
                .file("etcd-keyfile", "etcd-client.key"),
        }
    }

    /// Adds the flags that all programs built on Kubernetes' API server library share.
    fn server(self, component: Component) -> Self {
        self.fixed("secure-port", component.health().port)
            .file("tls-cert-file", "tls.crt")
            .file("tls-private-key-file", "tls.key")
            .file("client-ca-file", "ca.crt")
            .file("requestheader-client-ca-file", "front-proxy-ca.crt")
            .fixed("requestheader-allowed-names", "front-proxy-client")
            .fixed("requestheader-username-headers", "X-Remote-User")
            .fixed("requestheader-group-headers", "X-Remote-Group")
            .fixed("requestheader-extra-headers-prefix", "X-Remote-Extra-")
            .default_to("tls-min-version", "VersionTLS13")
    }

    /// Adds the flags that delegate authentication and authorization to Karmada's API server.
    fn delegating(self) -> Self {
        self.file("kubeconfig", "kubeconfig")
            .file("authentication-kubeconfig", "kubeconfig")
            .file("authorization-kubeconfig", "kubeconfig")
    }

    fn fixed(mut self, name: &'a str, value: impl ToString) -> Self {
        self.fixed.insert(name, value.to_string());
        self
    }

    /// Adds a fixed flag that names a file of the identity Secret.
    fn file(self, name: &'a str, file: &str) -> Self {
        self.fixed(name, format!("{IDENTITY_MOUNT}/{file}"))
    }

    fn excluding(mut self, start: &'a str, remedy: &'a str) -> Self {
        self.excluded.push((start, remedy));
        self
    }

    fn default_to(mut self, name: &'a str, value: impl ToString) -> Self {
        self.defaults.insert(name, value.to_string());
        self
    }
}

pub fn etcd_token(names: &Names) -> String {
    format!("{}.{}", names.install, names.namespace)
}

pub fn etcd_state(exists: bool) -> &'static str {
    if exists { "existing" } else { "new" }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decide::workloads::tests::first;

    #[test]
    fn a_users_flag_replaces_a_default_and_is_escaped() {
        let settings = json!({
            "extraArgs": {"max-requests-inflight": "9", "audit-log-path": "$(POD_IP) a"},
            "featureGates": {"B": false, "A": true},
        });
        let arguments = arguments(&first(json!({"components": {"apiServer": settings}})), ApiServer).unwrap();
        let given =
            |flag: &str| arguments.iter().filter_map(|argument| argument.strip_prefix(flag)).collect::<Vec<_>>();
        assert_eq!(given("--max-requests-inflight="), ["9"]);
        assert_eq!(given("--audit-log-path="), ["$$(POD_IP) a"]);
        assert_eq!(given("--feature-gates="), ["A=true,B=false"]);
    }

    #[test]
    fn a_flag_or_a_gate_that_contradicts_a_setting_is_refused() {
        let flag = |name: &str| json!({"apiServer": {"extraArgs": {name: "false"}}});
        let gate = json!({"controllerManager": {"featureGates": {"Failover": false}}});
        for (mut spec, components, field) in [
            (json!({"authentication": {"anonymous": false}}), flag("anonymous-auth"), "anonymous-auth"),
            (json!({"authentication": {"anonymous": false}}), flag("oidc-client-id"), "oidc-client-id"),
            (json!({"encryption": {"enabled": true}}), flag("encryption-provider-config"), "provider-config"),
            (json!({"failover": {"enabled": true}}), gate, "featureGates.Failover"),
        ] {
            assert!(check(&first(json!({"components": components}))).is_ok(), "{field}");
            spec["components"] = components;
            assert!(check(&first(spec)).unwrap_err().field.ends_with(field), "{field}");
        }
    }

    #[test]
    fn a_fixed_flag_cannot_be_overridden() {
        for name in ["data-dir", "data_dir"] {
            let error = arguments(&first(json!({"etcd": {"extraArgs": {name: "/tmp"}}})), Etcd).unwrap_err();
            assert_eq!(error.field, format!("etcd.extraArgs.{name}"));
        }
    }
}
