//! Tests of encryption in etcd. They look at etcd's values and snapshots, not at the operator's own reports.

use std::collections::BTreeSet;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::backups::{back_up, claim_location};
use super::lasting::{etcdctl, etcdctl_at, folder_of};
use super::members::{is_real, join, joinable, store_clusters};
use super::{create_pull_secret, on_testbed, ready, requesting_cpu, running};
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::{Kubectl, eventually, object, output};
use crate::site::Site;
use crate::writer::Writer;

const MARKER: &str = "a-marker-that-must-not-leak";

/// A Work holds a Secret's data in base64.
fn has_marker(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    text.contains(MARKER) || text.contains(&BASE64_STANDARD.encode(MARKER))
}

/// Whether a new snapshot of any member has the marker. A snapshot has every value, the history and the free pages.
fn marker_is_in_etcd(site: &Site) -> bool {
    let file = site.file("snapshot.db");
    (0..site.list("pods -l app.kubernetes.io/name=etcd").len()).any(|ordinal| {
        etcdctl_at(site, ordinal, &format!("snapshot save {}", file.display()), "").unwrap();
        has_marker(&std::fs::read(&file).unwrap())
    })
}

/// The provider and the key of each sensitive object in etcd, such as `secretbox:v1:key-1`, or `plain`.
fn keys_in_use(site: &Site) -> BTreeSet<String> {
    let mut folders = vec!["secrets", "configmaps", "work.karmada.io/works", "policy.karmada.io/overridepolicies"];
    folders.extend(is_real().then_some("cluster.karmada.io/clusters"));
    let key_of = |stored: &Value| {
        let value =
            String::from_utf8_lossy(&BASE64_STANDARD.decode(stored["value"].as_str().unwrap()).unwrap()).into_owned();
        value.strip_prefix("k8s:enc:").map_or("plain".into(), |rest| Vec::from_iter(rest.split(':').take(3)).join(":"))
    };
    let in_folder = |folder| {
        let listed = etcdctl(site, &format!("get --prefix /registry/{folder}/ -w json"), "").unwrap();
        Vec::from_iter(
            serde_json::from_str::<Value>(&listed).unwrap()["kvs"].as_array().into_iter().flatten().map(key_of),
        )
    };
    folders.into_iter().flat_map(in_folder).collect()
}

#[track_caller]
pub fn only_key(site: &Site) -> String {
    let mut keys = keys_in_use(site);
    assert_eq!(keys.len(), 1, "{keys:?}");
    keys.pop_first().unwrap()
}

#[track_caller]
fn set_encryption(site: &Site, karmada: &Kubectl, encryption: Value) -> String {
    site.change("demo", json!({"encryption": encryption}));
    ready(site, "demo");
    assert_eq!(karmada.secret("marked", "value"), MARKER);
    only_key(site)
}

fn user_config(name: &str, key: &str) -> Value {
    let providers = json!([{"aescbc": {"keys": [{"name": name, "secret": BASE64_STANDARD.encode(key.repeat(32))}]}}]);
    let config = json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
        "resources": [{"resources": ["secrets"], "providers": providers}]});
    object("v1", "Secret", "own", json!({"stringData": {"config.yaml": config.to_string()}}))
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn a_propagated_secret_leaves_no_trace_and_stays_readable_through_a_rotation_and_a_restore() {
    let [member] = EmptyCluster::start();
    let spec = json!({"etcd": {"replicas": 3}, "components": {"apiServer": {"replicas": 2}}});
    let (site, karmada) = joinable("encrypted", requesting_cpu("50m", spec));
    join(&site, "edge", &member, json!({}));
    karmada.run(&format!("create secret generic marked --from-literal value={MARKER}"));
    if is_real() {
        let spec =
            json!({"resourceSelectors": [{"apiVersion": "v1", "kind": "Secret", "name": "marked"}], "placement": {}});
        karmada.apply(&object("policy.karmada.io/v1alpha1", "PropagationPolicy", "marked", json!({"spec": spec})));
        eventually("the Secret is in the member", || member.secret("marked", "value") == MARKER);
        assert!(
            etcdctl(&site, "get --prefix --keys-only /registry/cluster.karmada.io/clusters/", "")
                .unwrap()
                .contains("edge")
        );
    }
    assert!(marker_is_in_etcd(&site) && only_key(&site) == "plain");
    let in_member = member.get("secret/marked");

    let writer = Writer::start(&site);
    let first = set_encryption(&site, &karmada, json!({"enabled": true}));
    assert!(first.starts_with("secretbox:") && !marker_is_in_etcd(&site), "{first}");
    let older_keys = site.get("secret/demo-karmada-keys")["data"].take();
    let second = set_encryption(&site, &karmada, json!({"rotate": "1"}));
    assert!(second.starts_with("secretbox:") && second != first && !marker_is_in_etcd(&site));
    assert!(!site.secret("demo-karmada-keys", "encryption.json").contains(first.rsplit(':').next().unwrap()));
    writer.finish(&site);
    assert_eq!(member.get("secret/marked"), in_member, "a rewrite must not reach the member");

    // Someone restores an older copy of the keys Secret.
    let (newest_keys, identity) =
        (site.get("secret/demo-karmada-keys")["data"].take(), || site.get("secret/demo-karmada-apiserver-identity"));
    let before = identity();
    site.patch("secret/demo-karmada-keys", json!({"data": older_keys}));
    site.expect("demo", "Stalled", "KeysLost", "the API server encrypts with a key");
    site.patch("secret/demo-karmada-keys", json!({"data": {"encryption.json": null}}));
    site.expect("demo", "Stalled", "InvalidSecret", "it has no key encryption.json");
    assert_eq!(identity(), before);
    site.patch("secret/demo-karmada-keys", json!({"data": newest_keys}));

    let mut location = claim_location(&site);
    site.change("demo", json!({"backup": location}));
    ready(&site, "demo");
    location["file"] = json!(back_up(&site, "encrypted"));
    let other = Site::new("decrypted");
    create_pull_secret(&other);
    other.apply(&object("v1", "Secret", "key", json!({"data": site.get("secret/key")["data"]})));
    other.create_claim("backups", json!({}), None);
    other.run("wait pvc/backups --for jsonpath={.status.phase}=Bound --timeout 60s");
    output(
        Command::new("cp").arg("-a").arg(folder_of(&site, "backups").join(".")).arg(folder_of(&other, "backups")),
        "",
    )
    .unwrap();
    drop(site);

    other.install("demo", on_testbed(&other, json!({"restoreFrom": location})));
    let restored = ready(&other, "demo");
    assert_eq!((restored.secret("marked", "value").as_str(), only_key(&other)), (MARKER, second));
    assert_eq!(set_encryption(&other, &restored, json!({"enabled": false})), "plain");
    let keys = other.get("secret/demo-karmada-keys");
    assert!(
        keys["data"]["encryption.json"].is_null()
            && keys["metadata"]["annotations"]["karmada-install.io/format"] == "1"
    );
}

#[test]
#[ignore = "needs a cluster with a node: `make test`"]
fn a_new_install_encrypts_from_the_start_and_moves_to_the_users_own_keys() {
    let (site, karmada) = running("own-keys", json!({"encryption": {"enabled": true}}));
    store_clusters(&karmada);
    karmada.run(&format!("create secret generic marked --from-literal value={MARKER}"));
    assert!(only_key(&site).starts_with("secretbox:") && !marker_is_in_etcd(&site));

    site.change("demo", json!({"encryption": {"configSecretRef": {"name": "own"}}}));
    site.expect("demo", "Reconciling", "SecretMissing", "spec.encryption.configSecretRef");
    site.apply(&user_config("mine", "a"));
    assert_eq!(set_encryption(&site, &karmada, json!({})), "aescbc:v1:mine");

    site.apply(&user_config("mine", "b"));
    site.expect("demo", "Stalled", "InvalidSecret", "the new key needs a new name");
    site.run("delete deployment/demo-karmada-apiserver");
    eventually("the API server is repaired with the stored keys", || {
        let is_new = site.get("deployment/demo-karmada-apiserver")["status"]["readyReplicas"] == 1;
        is_new && karmada.attempt("get secret/marked", &[], "").is_ok()
    });
    let key = BASE64_STANDARD.encode("a".repeat(32));
    assert!(!site.run("get karmadainstalls,events,deployments -o yaml").contains(&key));
}
