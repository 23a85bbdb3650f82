//! Tests that run the operator as a pod on the testbed, with its shipped RBAC. Every image of an install comes from the
//! registry that needs a login.

pub mod adoption;
mod air_gap;
pub mod backups;
mod claims;
pub mod clusters;
mod damage;
pub mod encryption;
mod installing;
mod keeping;
pub mod lasting;
pub mod members;
mod network;
mod oidc;
pub mod old_install;
mod production;
mod quorum;
mod recovery;
mod s3;
mod sources;

use std::process::Command;

use serde_json::{Value, json};

use crate::kubectl::{Kubectl, eventually, output};
use crate::site::Site;

/// Copies the images to a path that the node has never pulled from, and returns that registry.
pub fn fresh_registry(path: &str) -> String {
    output(Command::new("tests/testbed/copy-images").arg(path), "").unwrap();
    format!("localhost:5002/{path}")
}

/// The Karmada release for the tests that do not choose one.
pub fn release() -> String {
    std::env::var("KARMADA_RELEASE").unwrap_or("v1.18.2".into())
}

/// Adds a registry, a pull Secret's name, and the Kubernetes and etcd tags that the testbed has images for.
pub fn on_testbed(site: &Site, mut spec: Value) -> Value {
    let tags: Value = serde_json::from_str(&state_file("tags.json")).unwrap();
    spec["registry"] = json!(fresh_registry(&format!("{}/platform", site.namespace)));
    spec.as_object_mut().unwrap().entry("tag").or_insert(release().into());
    spec["imagePullSecrets"] = json!([{"name": "regcred"}]);
    spec["kubernetes"] = tags["kubernetes"].clone();
    if spec["etcd"]["external"].is_null() {
        spec["etcd"]["tag"] = tags["etcd"]["tag"].clone();
    }
    spec
}

/// Lowers the largest CPU requests. A node with two cores has no room for a rollout beside two large installs.
pub fn requesting_cpu(cpu: &str, mut spec: Value) -> Value {
    let resources = json!({"requests": {"cpu": cpu}});
    spec["etcd"]["resources"] = resources.clone();
    for component in ["apiServer", "controllerManager"] {
        spec["components"][component]["resources"] = resources.clone();
    }
    spec
}

pub fn with_add_ons() -> Value {
    json!({"components": {"descheduler": {"enabled": true}, "search": {"enabled": true}, "metricsAdapter": {"enabled": true}}})
}

pub fn create_pull_secret(site: &Site) {
    site.run("create secret docker-registry regcred --docker-server localhost:5002 --docker-username tester --docker-password secret");
}

/// Creates the install `demo` in a new namespace and waits until it is Ready. Also returns a client for its Karmada.
pub fn running(purpose: &str, spec: Value) -> (Site, Kubectl) {
    let site = Site::new(purpose);
    create_pull_secret(&site);
    site.install("demo", on_testbed(&site, spec));
    let karmada = ready(&site, "demo");
    (site, karmada)
}

#[track_caller]
pub fn ready(site: &Site, name: &str) -> Kubectl {
    site.expect(name, "Ready", "Ready", "");
    admin(site, name, "value")
}

pub fn admin(site: &Site, name: &str, key: &str) -> Kubectl {
    let kubeconfig = site.file(&format!("{name}-{key}"));
    std::fs::write(&kubeconfig, site.secret(&format!("{name}-karmada-admin"), key)).unwrap();
    Kubectl { kubeconfig, namespace: "default".into() }
}

/// A policy that sends the Deployment `name` to the member `host`.
pub fn policy(name: &str) -> Value {
    let spec = json!({
        "resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": name}],
        "placement": {"clusterAffinity": {"clusterNames": ["host"]}},
    });
    json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": "PropagationPolicy", "metadata": {"name": name}, "spec": spec})
}

/// Waits until no pod is being deleted, and returns the pods. Image check pods are left out.
pub fn pods(site: &Site) -> Vec<Value> {
    let mut pods = Vec::new();
    eventually("the old pods are gone", || {
        pods = site.list("pods -l app.kubernetes.io/name!=image-check");
        pods.iter().all(|pod| pod["metadata"]["deletionTimestamp"].is_null())
    });
    pods
}

pub fn state_file(name: &str) -> String {
    std::fs::read_to_string(format!("{}/{name}", std::env::var("STATE").unwrap())).unwrap()
}
