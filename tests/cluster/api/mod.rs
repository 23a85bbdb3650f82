//! Tests that run the operator as a process, against a real API server and controller manager. No pod runs.

mod admission;
mod commands;
mod crds;
mod data;
mod deploying;
mod faults;
mod fields;
mod gitops;
mod host;
mod kubeconfigs;
mod members;
mod ownership;
mod process;
mod report;
mod spreading;
mod tenants;

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::kubectl::object;
use crate::site::Site;

/// An operator process. It has the shipped roles, but only in the namespaces that it watches.
pub struct Operator {
    command: Command,
    process: Child,
    log: PathBuf,
    kubeconfig: PathBuf,
}

impl Operator {
    pub fn start(sites: &[&Site]) -> Self {
        Self::start_with(sites, &[])
    }

    pub fn start_with(sites: &[&Site], variables: &[(&str, &str)]) -> Self {
        Self::start_through(None, &[], sites, variables)
    }

    /// `wrapper` is a command, such as `prlimit`, that runs the rest of its arguments.
    pub fn start_through(proxy: Option<&str>, wrapper: &[&str], sites: &[&Site], variables: &[(&str, &str)]) -> Self {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let (home, number) = (sites[0], STARTED.fetch_add(1, Ordering::Relaxed));
        home.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "operator"}}));
        let mut lease_role = home.get("role/karmada-install-lease --namespace karmada-install-system");
        lease_role["metadata"] = json!({"name": "lease"});
        home.apply(&lease_role);
        bind(home, "Role", "lease", home);
        sites.iter().for_each(|site| bind(site, "ClusterRole", "karmada-install", home));

        let mut kubeconfig: Value = serde_json::from_str(&home.run("config view --flatten -o json")).unwrap();
        kubeconfig["users"][0]["user"] = json!({"token": home.run("create token operator").trim()});
        kubeconfig["contexts"][0]["context"]["namespace"] = json!(home.namespace);
        if let Some(url) = proxy {
            kubeconfig["clusters"][0]["cluster"] = json!({"server": url});
        }
        let (config, log) = (home.file(&format!("kubeconfig-{number}")), home.file(&format!("log-{number}")));
        std::fs::write(&config, kubeconfig.to_string()).unwrap();
        let crds = std::env::var_os("KARMADA_INSTALL_CRDS_DIR").map_or_else(|| home.file("crds"), PathBuf::from);
        home.pack_crds("crds/v1.18/crds.tar.gz");

        let namespaces: Vec<_> = sites.iter().map(|site| site.namespace.as_str()).collect();
        // `OPERATOR` can name an optimized build. It starts much faster, and the fault tests restart it very often.
        let (mut command, program) = (Command::new("env"), std::env::var("OPERATOR").unwrap_or(PROGRAM.into()));
        command.args(wrapper).args([&program, "run", "--listen=127.0.0.1:0", "--log-format=json", "--log-level=debug"]);
        command.arg("--crds-dir").arg(crds).env("WATCH_NAMESPACE", namespaces.join(",")).env("KUBECONFIG", &config);
        let process = command.envs(variables.iter().copied()).stderr(File::create(&log).unwrap()).spawn().unwrap();
        Self { command, process, log, kubeconfig: config }
    }

    fn kill(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    /// Kills the process and starts it again, to simulate a crash.
    pub fn restart(&mut self) {
        self.kill();
        self.process = self.command.spawn().unwrap();
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// The peak resident memory of the process.
    pub fn peak_mebibytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let peak = status.split("VmHWM:").nth(1).expect("the operator has ended");
        peak.split_whitespace().next().unwrap().parse::<u64>().unwrap() >> 10
    }

    /// Sends SIGTERM, as the kubelet does to stop a pod. Returns whether the process exited successfully.
    pub fn terminate(&mut self) -> bool {
        assert!(Command::new("kill").arg(self.process.id().to_string()).status().unwrap().success());
        self.process.wait().unwrap().success()
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            eprintln!("{}", &log[log.floor_char_boundary(log.len().saturating_sub(10_000))..]);
        }
    }
}

fn bind(site: &Site, kind: &str, role: &str, home: &Site) {
    site.apply(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": role},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": "operator", "namespace": home.namespace}],
    }));
}

/// Makes the API server refuse writes to the workloads `plural` in the site's namespace, unless `rule` is true. Waits
/// until the policy denies `refused_command`.
fn enforce_policy(site: &Site, plural: &str, rule: &str, refused_command: &str) {
    let define = |kind, spec: Value| {
        site.apply(&object("admissionregistration.k8s.io/v1", kind, &site.namespace, json!({"spec": spec})))
    };
    let constraints = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": site.namespace}},
        "resourceRules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": [plural]}],
    });
    define(
        "ValidatingAdmissionPolicy",
        json!({"matchConstraints": constraints, "validations": [{"expression": rule}]}),
    );
    define("ValidatingAdmissionPolicyBinding", json!({"policyName": site.namespace, "validationActions": ["Deny"]}));
    crate::kubectl::eventually("the policy is in force", || {
        site.attempt(&format!("{refused_command} --dry-run=server"), &[], "")
            .is_err_and(|error| error.contains("denied request"))
    });
}

/// Selects the objects that the operator creates on the host before any pod runs.
pub const CHILDREN: &str = "secrets,services,statefulsets,deployments -l app.kubernetes.io/managed-by=karmada-install";

/// Waits until the operator has applied everything that needs no running pod.
#[track_caller]
pub fn settle(site: &Site) {
    crate::kubectl::eventually("the install waits only for pods", || {
        let reason = site.condition("demo", "Ready")["reason"].take();
        (reason == "RollingOut" || reason == "VolumeUnbound") && !site.get("statefulset/demo-etcd").is_null()
    });
}
