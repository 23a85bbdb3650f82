//! Short tests of CA rotation and etcd changes, and helpers for upgrades. The tier `long` has the full tests.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::members::{join, joinable, lock_host, unjoin};
use super::{admin, ready, running, state_file};
use crate::kubectl::{Kubectl, eventually, object, output};
use crate::site::Site;
use crate::writer::Writer;

/// The messages of the Events that have this reason and begin with `start`, oldest first.
pub fn event_messages(site: &Site, reason: &str, start: &str) -> Vec<String> {
    let mut events = site.list(&format!("events --field-selector reason={reason}"));
    events.sort_by_key(|event| event["eventTime"].to_string());
    events
        .iter()
        .filter_map(|event| event["message"].as_str())
        .filter(|message| message.starts_with(start))
        .map(String::from)
        .collect()
}

pub fn etcdctl(site: &Site, words: &str, input: &str) -> Result<String, String> {
    etcdctl_at(site, 0, words, input)
}

/// Runs etcdctl against one member, with the client certificate of Karmada's API server.
pub fn etcdctl_at(site: &Site, ordinal: usize, words: &str, input: &str) -> Result<String, String> {
    let mut command = Command::new("etcdctl");
    for (flag, file) in [("cacert", "etcd-ca.crt"), ("cert", "etcd-client.crt"), ("key", "etcd-client.key")] {
        std::fs::write(site.file(file), site.secret("demo-karmada-apiserver-identity", file)).unwrap();
        command.arg(format!("--{flag}={}", site.file(file).display()));
    }
    output(
        command
            .arg(format!("--endpoints=https://demo-etcd-{ordinal}.demo-etcd.{}.svc:2379", site.namespace))
            .args(words.split(' ')),
        input,
    )
}

#[track_caller]
pub fn scale(site: &Site, members: usize) {
    site.change("demo", json!({"etcd": {"replicas": members}}));
    ready(site, "demo");
    let listed = etcdctl(site, "member list", "").unwrap();
    assert!(
        listed.lines().count() == members
            && listed.lines().all(|member| member.contains(", started,") && member.ends_with("false")),
        "{listed}"
    );
    eventually("only the members' PVCs are left", || site.list("pvc -l app.kubernetes.io/name=etcd").len() == members);
}

/// The folder on the node that holds the PVC's files.
pub fn folder_of(site: &Site, claim: &str) -> PathBuf {
    let volume = site.run(&format!("get pvc/{claim} -o jsonpath={{.spec.volumeName}}"));
    site.run(&format!("get pv/{volume} -o jsonpath={{.spec.hostPath.path}}")).into()
}

pub fn empty_volume(site: &Site, ordinal: usize) {
    std::fs::remove_dir_all(folder_of(site, &format!("data-demo-etcd-{ordinal}")).join("data")).unwrap();
}

/// Moves the leadership away from this member. If the leader's volume were emptied, the new leader would refill that
/// member, and the operator would have nothing to do.
pub fn make_follower(site: &Site, ordinal: usize) {
    let status = |ordinal, column| {
        let row = etcdctl_at(site, ordinal, "endpoint status", "").unwrap();
        row.split(", ").nth(column).unwrap().to_owned()
    };
    let (id, is_leader) = (1, 4);
    if status(ordinal, is_leader).parse().unwrap() {
        etcdctl_at(site, ordinal, &format!("move-leader {}", status((ordinal + 1) % 3, id)), "").unwrap();
    }
    eventually("the member follows the leader", || etcdctl_at(site, ordinal, "endpoint health", "").is_ok());
}

/// Empties the volume of one of three running members, and waits until the operator has replaced that member.
#[track_caller]
pub fn destroy_volume(site: &Site, ordinal: usize) {
    let claim = || site.get(&format!("pvc/data-demo-etcd-{ordinal}"));
    let before = claim();
    make_follower(site, ordinal);
    empty_volume(site, ordinal);
    site.run(&format!("delete pod/demo-etcd-{ordinal}"));
    eventually("the PVC is replaced", || {
        ![&Value::Null, &before["metadata"]["uid"]].contains(&&claim()["metadata"]["uid"])
    });
    ready(site, "demo");
}

/// Rotates the CAs. Checks that a ServiceAccount token still works, and that the old admin certificate is refused.
#[track_caller]
pub fn rotate(site: &Site, karmada: &Kubectl) {
    karmada.apply(&object("v1", "ServiceAccount", "lasting", json!({})));
    let (token, old) = (karmada.run("create token lasting"), site.get("secret/demo-karmada-admin")["data"].take());
    site.change("demo", json!({"certificates": {"rotate": "now"}}));
    eventually("the new CAs sign", || !event_messages(site, "RotatingCA", "the new CAs sign").is_empty());
    let karmada = ready(site, "demo");
    assert_eq!(site.secret("demo-karmada-admin", "ca.crt").matches("BEGIN").count(), 1);
    let log_in = |user: Value| {
        let mut kubeconfig: Value = serde_json::from_str(&karmada.flattened()).unwrap();
        kubeconfig["users"][0]["user"] = user;
        let other = Kubectl { kubeconfig: site.file("other"), ..karmada.clone() };
        std::fs::write(&other.kubeconfig, kubeconfig.to_string()).unwrap();
        other.attempt("auth whoami", &[], "")
    };
    assert!(log_in(json!({"token": token})).unwrap().contains("lasting"));
    eventually("the old CA is refused", || {
        log_in(json!({"client-certificate-data": old["tls.crt"], "client-key-data": old["tls.key"]})).is_err()
    });
}

pub fn earlier_kubernetes() -> Value {
    json!({"tag": state_file("earlier-kubernetes").trim()})
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn etcd_grows_replaces_a_lost_volume_shrinks_and_clears_its_space_alarm() {
    let (site, _) = running("members", json!({"etcd": {"extraArgs": {"quota-backend-bytes": "25000000"}}}));
    let writer = Writer::start(&site);
    site.change("demo", json!({"etcd": {"storage": {"size": "9Gi"}}}));
    scale(&site, 3);
    destroy_volume(&site, 1);
    assert_eq!(site.run("get pvc -o jsonpath={..requests.storage}"), "9Gi 9Gi 9Gi");
    scale(&site, 1);
    writer.finish(&site);

    let earlier = site.recorder.versions().len();
    while etcdctl(&site, "put /ballast", &"x".repeat(1_000_000)).is_ok() {}
    eventually("the alarm is cleared", || !event_messages(&site, "ChangingEtcd", "cleared").is_empty());
    eventually("Karmada takes writes", || {
        admin(&site, "demo", "value").attempt("create configmap after", &[], "").is_ok()
    });
    let versions = site.recorder.versions();
    let mut reasons =
        versions[earlier..].iter().filter_map(|install| install["status"]["conditions"][0]["reason"].as_str());
    assert_eq!(reasons.find(|reason| ["EtcdFull", "CrashLooping"].contains(reason)), Some("EtcdFull"));
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn a_rotation_waits_for_a_pull_member_and_reaches_its_agent() {
    let _host = lock_host();
    let (site, karmada) = joinable("rotate", json!({}));
    join(&site, "host", &site, json!({"syncMode": "Pull", "imagePullSecrets": [{"name": "regcred"}]}));
    site.change("kmm/host", json!({"kubeconfigSecretRef": {"name": "out-of-reach"}}));
    site.expect("kmm/host", "Reconciling", "SecretMissing", "");
    let writer = Writer::start(&site);
    std::thread::scope(|threads| {
        threads.spawn(|| {
            site.expect(
                "demo",
                "Reconciling",
                "RotatingCA",
                "step 1 of 3, trusting the new CAs: waiting for the agent",
            );
            site.change("kmm/host", json!({"kubeconfigSecretRef": {"name": "host"}}));
        });
        rotate(&site, &karmada);
    });
    writer.finish(&site);
    let trusted = site.get("secret/demo-karmada-admin")["data"]["ca.crt"].take();
    eventually("the agent trusts only the new CA", || {
        site.within("karmada-system").secret("karmada-agent-identity", "kubeconfig").contains(&trusted.to_string())
    });
    site.expect("kmm/host", "Ready", "Ready", "");
    unjoin(&site, "host");
}
