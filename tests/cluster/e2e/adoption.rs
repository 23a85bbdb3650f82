//! Tests of taking over a Karmada that another installer has set up, and of the way back.

use std::net::{SocketAddr, TcpStream};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::backups::{back_up, claim_location};
use super::encryption::only_key;
use super::{create_pull_secret, old_install, ready};
use crate::PROGRAM;
use crate::kubectl::{Kubectl, eventually};
use crate::site::{self, Site};
use crate::writer::Writer;

/// Returns the exit code of `adopt`, the manifest that it prints, and its notes.
pub fn adopt(site: &Site) -> (i32, Value, String) {
    let ran =
        Command::new(PROGRAM).args(["adopt", "--name", "demo", "-o", "json", "-n", &site.namespace]).output().unwrap();
    (
        ran.status.code().unwrap(),
        serde_json::from_slice(&ran.stdout).unwrap_or_default(),
        String::from_utf8(ran.stderr).unwrap(),
    )
}

/// The specs of the old install's objects, and the pod of its etcd.
pub fn old_state(site: &Site) -> Vec<Value> {
    let mut objects = site.list("deployments,statefulsets,services -l app.kubernetes.io/managed-by!=karmada-install");
    let etcd = site.get("pod/etcd-0");
    objects.iter_mut().for_each(|object| *object = json!([object["metadata"]["name"], object["spec"]]));
    objects.push(json!([etcd["metadata"]["uid"], etcd["status"]["containerStatuses"][0]["restartCount"]]));
    objects
}

pub fn move_back(site: &Site, karmada: &Kubectl) {
    site.change("demo", json!({"adoptFrom": {"moveBack": true}}));
    site.expect("demo", "Stalled", "MovedBack", "the Helm release old runs again");
    eventually("the old API server answers", || {
        karmada.attempt("get --raw /readyz --request-timeout 2s", &[], "").is_ok()
    });
}

#[test]
#[ignore = "needs a cluster with a node: `make test`"]
fn an_old_install_is_stopped_only_when_it_can_move_and_the_way_back_restores_it() {
    let site = Site::new("adopt");
    create_pull_secret(&site);
    let karmada = old_install::install(&site, "v1.18.2");
    karmada.run("create serviceaccount robot");
    let (token, before) = (karmada.run("create token robot"), old_state(&site));
    check_stalls(&site);
    assert_eq!(old_state(&site), before);

    let writer = Writer::with_kubeconfig(&karmada);
    site.change("demo", json!({"adoptFrom": {"etcdutlImage": null}}));
    let admin = ready(&site, "demo");
    writer.finish(&site);
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}});
    assert_eq!(
        karmada.attempt("create -f - -o jsonpath={.status.authenticated}", &[], &review.to_string()).unwrap(),
        "true"
    );
    assert!(!admin.get("validatingwebhookconfiguration/validating-config").to_string().contains("old-webhook"));
    assert_eq!(admin.run("auth can-i get namespaces --as colleague").trim(), "yes");
    let messages = String::from_iter(
        site.history().iter().map(|version| version["status"]["conditions"][0]["message"].to_string()),
    );
    assert!((1..=4).all(|step| messages.contains(&format!("step {step} of 4"))), "{messages}");

    let (code, manifest, notes) = adopt(&site);
    assert!(code == 4 && manifest.is_null() && notes.contains("demo has already stopped it"), "{notes}");
    site.run("scale deployment/old-scheduler --replicas 1");
    site.run("annotate kmi/demo look=now");
    site.expect("demo", "Stalled", "OldInstallRunning", "Deployment old-scheduler");
    // The keys and the data outlive the resource. With them, a new resource must not start beside the old install.
    let manifest = site::manifest("demo", site.get("kmi/demo")["spec"].take());
    site.run("delete kmi/demo --cascade=foreground");
    site.apply(&manifest);
    site.expect("demo", "Stalled", "OldInstallRunning", "Deployment old-scheduler");
    eventually("the deleted install's etcd is gone", || site.get("statefulset/demo-etcd").is_null());
    site.run("scale deployment/old-scheduler --replicas 0");
    ready(&site, "demo");
    check_closed_way_back(&site);

    karmada.run("create configmap later");
    move_back(&site, &karmada);
    assert_eq!(old_state(&site), before);
    assert!(karmada.get("configmap/later").is_null() && !karmada.get("serviceaccount/robot").is_null());
    // The new data stays, and the new install must not start beside the old one.
    site.change("demo", json!({"adoptFrom": null}));
    site.expect("demo", "Stalled", "MovedBack", "");
    assert_eq!(
        site.run("get pods,pvc -l app.kubernetes.io/instance=demo -o name"),
        "persistentvolumeclaim/data-demo-etcd-0\n"
    );
}

/// Leaves the install with a test copy that has failed.
fn check_stalls(site: &Site) {
    let key = site.get("secret/old-cert")["data"]["ca.key"].take();
    site.patch("secret/old-cert", json!({"data": {"ca.key": null}}));
    let (code, mut manifest, notes) = adopt(site);
    assert!(code == 4 && notes.contains("blocked: Secret old-cert has no key ca.key"), "{notes}");
    // This image has no etcdutl.
    manifest["spec"]["adoptFrom"]["etcdutlImage"] = json!("localhost:5001/pause:1");
    site.apply(&manifest);
    site.expect("demo", "Stalled", "AdoptionBlocked", "has no key ca.key");

    cut_off_old_etcd(site);
    site.patch("secret/old-cert", json!({"data": {"ca.key": key}}));
    assert_eq!(adopt(site).0, 0);
    site.expect("demo", "Stalled", "AdoptionBlocked", "cannot read the old etcd");
    assert!(site.get("secret/demo-karmada-keys").is_null());
    site.patch("service/etcd-client", json!({"spec": {"selector": {"app": "etcd"}}}));
    site.expect("demo", "Stalled", "AdoptionFailed", "etcdutl");
}

/// Returns once kube-proxy has acted, which can be a second after the Service has changed.
fn cut_off_old_etcd(site: &Site) {
    let ip = site.get("service/etcd-client")["spec"]["clusterIP"].as_str().unwrap().parse().unwrap();
    let connects = || TcpStream::connect_timeout(&SocketAddr::new(ip, 2379), Duration::from_secs(2)).is_ok();
    eventually("the old etcd accepts connections", connects);
    site.patch("service/etcd-client", json!({"spec": {"selector": {"app": "none"}}}));
    eventually("the old etcd is cut off", || !connects());
}

fn check_closed_way_back(site: &Site) {
    cut_off_old_etcd(site);
    site.change("demo", json!({"adoptFrom": {"moveBack": true}}));
    site.expect("demo", "Stalled", "AdoptionBlocked", "So this install keeps running");
    site.change("demo", json!({"adoptFrom": {"moveBack": null}}));
    // A reconcile that still has `moveBack` must end before the old etcd answers again.
    ready(site, "demo");
    site.patch("service/etcd-client", json!({"spec": {"selector": {"app": "etcd"}}}));
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn without_its_old_install_an_adopted_one_is_upgraded_backed_up_encrypted_and_renewed() {
    let site = Site::new("adopted");
    create_pull_secret(&site);
    let karmada = old_install::install(&site, "v1.17.5");
    karmada.run("create secret generic precious --from-literal a=b");
    site.apply(&adopt(&site).1);
    ready(&site, "demo");
    site.run("delete deployments,statefulsets -l app.kubernetes.io/managed-by!=karmada-install");
    site.run("delete secret/old-cert");

    let certificate = || site.secret("demo-karmada-apiserver-identity", "tls.crt");
    let first = certificate();
    site.change("demo", json!({"adoptFrom": null, "tag": "v1.18.2", "backup": claim_location(&site), "certificates": {"validity": "100h"}}));
    ready(&site, "demo");
    site.change("demo", json!({"encryption": {"enabled": true}}));
    ready(&site, "demo");
    back_up(&site, "last");
    assert!(only_key(&site).starts_with("secretbox:") && certificate() != first);
    assert_eq!(karmada.secret("precious", "a"), "b");
}
