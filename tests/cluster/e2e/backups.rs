//! Backups to a real S3 server and to a volume, upgrades that begin with one, and restores.

use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::lasting::{earlier_kubernetes, etcdctl, steps};
use super::members::{borrow_host, is_real, join, joinable, unjoin};
use super::{create_pull_secret, on_testbed, policy, ready};
use crate::kubectl::{eventually, object, output};
use crate::real_karmada::{living, propagate_pods};
use crate::site::Site;

/// SeaweedFS, with the bucket `backups` and one login.
struct S3(Child, tempfile::TempDir);

impl S3 {
    fn start() -> Self {
        let folder = tempfile::TempDir::new().unwrap();
        let login = json!({"identities": [{"name": "a", "credentials": [{"accessKey": "tester", "secretKey": "secret"}], "actions": ["Admin"]}]});
        std::fs::write(folder.path().join("s3.json"), login.to_string()).unwrap();
        let mut server = Command::new("weed");
        server.args("server -s3 -s3.config=s3.json -dir=. -master.volumeSizeLimitMB=64 -volume.max=100 -volume.port=8380 -master.telemetry=false -ip".split(' ')).arg(Self::host());
        let s3 = Self(server.current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(), folder);
        eventually("the bucket exists", || s3.request("", &["-X", "PUT"]).is_ok() || s3.request("", &[]).is_ok());
        s3
    }

    fn host() -> String {
        std::env::var("NODE_IP").unwrap()
    }

    fn request(&self, path: &str, more: &[&str]) -> Result<String, String> {
        let mut curl = Command::new("curl");
        curl.args(
            "-fsS -m 20 --aws-sigv4 aws:amz:us-east-1:s3 -u tester:secret -H x-amz-content-sha256:UNSIGNED-PAYLOAD"
                .split(' '),
        );
        output(curl.args(more).arg(format!("http://{}:8333/backups{path}", Self::host())).current_dir(&self.1), "")
    }

    fn location(site: &Site, key: &str) -> Value {
        site.run("create secret generic s3 --from-literal AWS_ACCESS_KEY_ID=tester --from-literal AWS_SECRET_ACCESS_KEY=secret");
        store_key(site, "key", key);
        let s3 = json!({"endpoint": format!("http://{}:8333", Self::host()), "bucket": "backups", "prefix": "site/a", "secretRef": {"name": "s3"}});
        json!({"s3": s3, "keySecretRef": {"name": "key"}})
    }
}

impl Drop for S3 {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn new_key() -> String {
    output(&mut Command::new("age-keygen"), "").unwrap()
}

fn store_key(site: &Site, name: &str, key: &str) {
    site.apply(&object("v1", "Secret", name, json!({"stringData": {"key.txt": key}})));
}

/// Makes a claim and a key for backups.
pub fn claim_location(site: &Site) -> Value {
    store_key(site, "key", &new_key());
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    site.apply(&object("v1", "PersistentVolumeClaim", "backups", json!({"spec": claim})));
    json!({"claimRef": {"name": "backups"}, "keySecretRef": {"name": "key"}})
}

#[track_caller]
pub fn back_up(site: &Site, name: &str) -> String {
    site.create("KarmadaBackup", name, json!({}));
    site.expect(&format!("kmb/{name}"), "Ready", "Ready", "is verified");
    site.get(&format!("kmb/{name}"))["status"]["file"].as_str().unwrap().into()
}

fn revision(site: &Site) -> u64 {
    serde_json::from_str::<Value>(&etcdctl(site, "get / -w json", "").unwrap()).unwrap()["header"]["revision"]
        .as_u64()
        .unwrap()
}

#[test]
#[ignore = "needs the testbed: `make test`"]
fn a_deleted_namespace_comes_back_from_s3_with_its_objects_its_ca_and_its_member() {
    let (s3, key, _host) = (S3::start(), new_key(), borrow_host());
    let (lost, karmada) = joinable("lost", json!({}));
    join(&lost, "host", &lost, json!({}));
    karmada.run("create configmap precious --from-literal a=b");
    let member = is_real().then(|| propagate_pods(&lost, &karmada, "apps", &policy("web")).1);
    let (precious, ca, pods) =
        (karmada.get("configmap/precious"), lost.secret("demo-karmada-admin", "ca.crt"), member.as_ref().map(living));
    lost.change("demo", json!({"backup": S3::location(&lost, &key)}));
    ready(&lost, "demo");
    let (file, before) = (back_up(&lost, "first"), revision(&lost));
    eventually("the install knows of it", || lost.get("kmi/demo")["status"]["lastBackup"]["file"] == file);

    // Stock tools open it.
    std::fs::write(s3.1.path().join("key.txt"), &key).unwrap();
    s3.request(&format!("/site/a/{file}"), &["-o", "whole"]).unwrap();
    let script = "age -d -i key.txt whole | tar -x && etcdutl snapshot status snapshot.db && cat keys/karmada-ca.crt && head -c -100 whole >cut";
    assert!(output(Command::new("sh").args(["-c", script]).current_dir(&s3.1), "").unwrap().contains(&ca));
    s3.request("/site/a/cut.tar.age", &["-T", "cut"]).unwrap();
    lost.patch("secret/s3", json!({"stringData": {"AWS_SECRET_ACCESS_KEY": "hunter2"}}));
    lost.create("KarmadaBackup", "refused", json!({}));
    lost.expect("kmb/refused", "Stalled", "BackupFailed", "");
    assert!(!lost.run("get karmadabackups,events -o yaml").contains("hunter2"));
    lost.run(&format!("delete namespace {}", lost.namespace));

    let site = Site::new("found-again");
    create_pull_secret(&site);
    let mut from = S3::location(&site, &key);
    store_key(&site, "another", &new_key());
    (from["file"], from["keySecretRef"]["name"]) = (json!(file), json!("another"));
    site.install("demo", on_testbed(&site, json!({"restoreFrom": from})));
    site.expect("demo", "Stalled", "RestoreFailed", "the key does not open this backup");
    site.change("demo", json!({"restoreFrom": {"file": "cut.tar.age", "keySecretRef": {"name": "key"}}}));
    site.expect("demo", "Stalled", "RestoreFailed", "the backup cannot be used");
    assert_eq!(site.list("secrets,services,pvc,statefulsets -l app.kubernetes.io/instance=demo").len(), 0);
    site.change("demo", json!({"restoreFrom": {"file": file}}));
    let karmada = ready(&site, "demo");
    assert_eq!((karmada.get("configmap/precious"), site.secret("demo-karmada-admin", "ca.crt")), (precious, ca));
    assert!(revision(&site) > before + 1_000_000);
    join(&site, "host", &site, json!({}));
    assert_eq!(member.as_ref().map(living), pods);

    site.change("demo", json!({"restoreFrom": {"file": "another.tar.age"}}));
    site.expect("demo", "Stalled", "UnsupportedChange", "a restore replaces nothing");
    unjoin(&site, "host");
}

#[test]
#[ignore = "needs the testbed: `make test`"]
fn an_upgrade_begins_with_a_backup_stops_at_a_stuck_stage_and_a_schedule_prunes_only_its_own() {
    let site = Site::new("upgrade");
    create_pull_secret(&site);
    let mut backup = claim_location(&site);
    (backup["schedule"], backup["keep"]) = (json!("* * * * *"), json!(1));
    let mut spec = on_testbed(&site, json!({"tag": "v1.17.5", "backup": backup}));
    let current = std::mem::replace(&mut spec["kubernetes"], earlier_kubernetes());
    site.install("demo", spec);
    ready(&site, "demo");
    let tag = |name: &str| {
        site.run(&format!("get deployment/demo-{name} -o jsonpath={{..image}}")).rsplit(':').next().unwrap().to_owned()
    };

    site.change("demo", json!({"kubernetes": null}));
    site.expect("demo", "Stalled", "UnsupportedChange", "first set it to a 1.34 release");
    let stuck = json!({"webhook": {"extraArgs": {"no-such-flag": "1"}}});
    site.change("demo", json!({"tag": "v1.18.2", "kubernetes": current, "components": stuck}));
    eventually("the webhook's turn comes", || tag("karmada-webhook") == "v1.18.2");
    site.expect("demo", "Reconciling", "CrashLooping", "karmada-webhook");
    assert_eq!(
        (tag("karmada-scheduler"), &site.get("kmi/demo")["status"]["version"]),
        ("v1.17.5".into(), &json!("v1.17.5"))
    );
    site.change("demo", json!({"tag": "v1.17.5", "components": null}));
    ready(&site, "demo");
    assert_eq!((tag("karmada-webhook"), json!(tag("karmada-apiserver"))), ("v1.17.5".into(), current["tag"].clone()));
    let first = steps(&site, "Upgrading", "rolling out");
    assert!(
        first[0].ends_with("karmada-apiserver") && first.iter().any(|step| step.ends_with("kube-controller-manager")),
        "{first:?}"
    );

    site.change("demo", json!({"tag": "v1.18.2"}));
    ready(&site, "demo");
    assert_eq!(site.get("kmi/demo")["status"]["version"], "v1.18.2");
    let volume = site.get(&format!("pv/{}", site.get("pvc/backups")["spec"]["volumeName"].as_str().unwrap()));
    let files = |pattern: &str| {
        output(Command::new("find").args([volume["spec"]["hostPath"]["path"].as_str().unwrap(), "-name", pattern]), "")
            .unwrap()
    };
    eventually("a scheduled backup exists", || files("*_scheduled.tar.age.sha256").lines().count() == 1);
    let earlier = files("*_scheduled.tar.age").lines().min().unwrap().to_owned();
    eventually("a later one replaces it", || !files("*_scheduled.tar.age").contains(&earlier));
    assert_eq!(files("*-upgrade-*.tar.age").lines().count(), 2);
}
