//! The operator as a process, beside a real API server and controller manager. No pod runs.

mod admission;
mod commands;
mod crds;
mod data;
mod faults;
mod gitops;
mod host;
mod members;
mod process;
mod proxy;

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::site::Site;

/// Holds the shipped roles, but only in the namespaces that it serves.
pub struct Operator {
    process: Child,
    log: PathBuf,
}

impl Operator {
    pub fn start(sites: &[&Site]) -> Self {
        Self::start_with(sites, &[])
    }

    pub fn start_with(sites: &[&Site], variables: &[(&str, &str)]) -> Self {
        Self::start_through(None, sites, variables)
    }

    fn start_through(proxy: Option<&str>, sites: &[&Site], variables: &[(&str, &str)]) -> Self {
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
        home.pack_crds("crds/v1.18/crds.tar.gz");

        let namespaces: Vec<_> = sites.iter().map(|site| site.namespace.as_str()).collect();
        let mut run = Command::new(PROGRAM);
        run.args(["run", "--listen=127.0.0.1:0", "--log-format=json", "--log-level=debug", "--crds-dir"])
            .arg(home.file("crds"));
        run.env("WATCH_NAMESPACE", namespaces.join(",")).env("KUBECONFIG", config).stderr(File::create(&log).unwrap());
        Self { process: run.envs(variables.iter().copied()).spawn().unwrap(), log }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// As the kubelet stops a pod. Returns whether the exit was clean.
    pub fn terminate(&mut self) -> bool {
        assert!(Command::new("kill").arg(self.process.id().to_string()).status().unwrap().success());
        self.process.wait().unwrap().success()
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("{}", self.log());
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

/// What an install makes on the host before any pod runs.
pub const CHILDREN: &str = "secrets,services,statefulsets,deployments -l app.kubernetes.io/managed-by=karmada-install";

/// Waits until the operator has applied what it can without a running pod.
#[track_caller]
pub fn settle(site: &Site) {
    crate::kubectl::eventually("only pods are awaited", || {
        let reason = site.condition("demo", "Ready")["reason"].take();
        (reason == "RollingOut" || reason == "VolumeUnbound") && !site.get("statefulset/demo-etcd").is_null()
    });
}
