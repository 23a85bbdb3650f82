//! Tests of backups to a real S3 server and to a volume, of the backup before an upgrade, and of restores.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::lasting::{earlier_kubernetes, etcdctl, event_messages, folder_of};
use super::members::{join, joinable, lock_host, unjoin};
use super::s3::S3;
use super::{create_pull_secret, on_testbed, ready, running};
use crate::kubectl::{Kubectl, eventually, object, output};
use crate::site::Site;

pub fn new_key() -> String {
    output(&mut Command::new("age-keygen"), "").unwrap()
}

pub fn store_key(site: &Site, name: &str, key: &str) {
    site.apply(&object("v1", "Secret", name, json!({"stringData": {"key.txt": key}})));
}

/// Creates a PVC and a key Secret, and returns a backup location that uses them.
pub fn claim_location(site: &Site) -> Value {
    store_key(site, "key", &new_key());
    site.create_claim("backups", json!({}), None);
    json!({"claimRef": {"name": "backups"}, "keySecretRef": {"name": "key"}})
}

#[track_caller]
pub fn back_up(site: &Site, name: &str) -> String {
    site.create("KarmadaBackup", name, json!({}));
    site.expect(&format!("kmb/{name}"), "Ready", "Ready", "is verified");
    site.get(&format!("kmb/{name}"))["status"]["file"].as_str().unwrap().into()
}

fn find(folder: &Path, pattern: &str) -> String {
    output(Command::new("find").arg(folder).args(["-name", pattern]), "").unwrap()
}

fn revision(site: &Site) -> u64 {
    serde_json::from_str::<Value>(&etcdctl(site, "get / -w json", "").unwrap()).unwrap()["header"]["revision"]
        .as_u64()
        .unwrap()
}

#[test]
#[ignore = "needs a cluster with a node: `make test`"]
fn a_deleted_namespace_comes_back_from_s3_with_its_objects_its_ca_and_its_member() {
    lose_namespace_and_restore(|_, _| {});
}

/// `prepare` runs before the backup, when the member `host` has joined. It gets the site and a client for Karmada.
pub fn lose_namespace_and_restore(prepare: impl FnOnce(&Site, &Kubectl)) {
    let (s3, key, _host) = (S3::start(), new_key(), lock_host());
    let (lost, karmada) = joinable("lost", json!({}));
    join(&lost, "host", &lost, json!({}));
    karmada.run("create configmap precious --from-literal a=b");
    prepare(&lost, &karmada);
    let (precious, ca) = (karmada.get("configmap/precious"), lost.secret("demo-karmada-admin", "ca.crt"));
    lost.change("demo", json!({"backup": S3::location(&lost, &key)}));
    ready(&lost, "demo");
    let (file, before) = (back_up(&lost, "first"), revision(&lost));
    eventually("the install reports the backup", || lost.get("kmi/demo")["status"]["lastBackup"]["file"] == file);

    // The backup can be opened with age, tar and etcdutl alone.
    std::fs::write(s3.folder.path().join("key.txt"), &key).unwrap();
    s3.request(&format!("/site/a/{file}"), &["-o", "whole"]).unwrap();
    let script = "age -d -i key.txt whole | tar -x && etcdutl snapshot status snapshot.db && cat keys/karmada-ca.crt && head -c -100 whole >cut";
    assert!(output(Command::new("sh").args(["-c", script]).current_dir(&s3.folder), "").unwrap().contains(&ca));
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
    site.expect("demo", "Stalled", "RestoreFailed", "the backup cannot be used: the file is cut short");
    assert_eq!(site.list("secrets,services,pvc,statefulsets -l app.kubernetes.io/instance=demo").len(), 0);
    site.change("demo", json!({"restoreFrom": {"file": file}}));
    let karmada = ready(&site, "demo");
    assert_eq!((karmada.get("configmap/precious"), site.secret("demo-karmada-admin", "ca.crt")), (precious, ca));
    assert!(revision(&site) > before + 1_000_000);
    join(&site, "host", &site, json!({}));

    site.change("demo", json!({"restoreFrom": {"file": "another.tar.age"}}));
    site.expect("demo", "Stalled", "UnsupportedChange", "a restore replaces nothing");
    unjoin(&site, "host");
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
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

    site.change("demo", json!({"kubernetes": {"tag": "v1.99.0"}}));
    let next_minor = &current["tag"].as_str().unwrap()[1.."v1.34".len()];
    site.expect("demo", "Stalled", "UnsupportedChange", &format!("first set it to a {next_minor} release"));
    let stuck = json!({"webhook": {"extraArgs": {"no-such-flag": "1"}}});
    site.change("demo", json!({"tag": "v1.18.2", "kubernetes": current, "components": stuck}));
    eventually("the upgrade reaches the webhook", || tag("karmada-webhook") == "v1.18.2");
    site.expect("demo", "Reconciling", "CrashLooping", "karmada-webhook");
    assert_eq!(
        (tag("karmada-scheduler"), &site.get("kmi/demo")["status"]["version"]),
        ("v1.17.5".into(), &json!("v1.17.5"))
    );
    site.change("demo", json!({"tag": "v1.17.5", "components": null}));
    ready(&site, "demo");
    assert_eq!((tag("karmada-webhook"), json!(tag("karmada-apiserver"))), ("v1.17.5".into(), current["tag"].clone()));
    let first = event_messages(&site, "Upgrading", "rolling out");
    assert!(
        first[0].ends_with("karmada-apiserver") && first.iter().any(|step| step.ends_with("kube-controller-manager")),
        "{first:?}"
    );

    site.change("demo", json!({"tag": "v1.18.2"}));
    ready(&site, "demo");
    assert_eq!(site.get("kmi/demo")["status"]["version"], "v1.18.2");
    let files = |pattern| find(&folder_of(&site, "backups"), pattern);
    eventually("a scheduled backup exists", || files("*_scheduled.tar.age.sha256").lines().count() == 1);
    let earlier = files("*_scheduled.tar.age").lines().min().unwrap().to_owned();
    eventually("a later backup replaces it", || !files("*_scheduled.tar.age").contains(&earlier));
    assert_eq!(files("*-upgrade-*.tar.age").lines().count(), 2);
}

/// Starts a backup, and kills its process as soon as it has begun to write.
fn kill_backup(site: &Site, name: &str, has_partial_upload: impl Fn() -> bool) {
    site.create("KarmadaBackup", name, json!({}));
    let uid = site.run(&format!("get kmb/{name} -o jsonpath={{.metadata.uid}}"));
    eventually("the backup has begun to write", || {
        (0..100).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(30));
            has_partial_upload()
        })
    });
    // Only this backup's process has the backup's UID in its environment.
    let script = r#"kill -KILL $(grep -lsF "$0" /proc/[0-9]*/environ | cut -d/ -f3)"#;
    output(Command::new("sh").args(["-c", script, &uid]), "").unwrap();
    site.expect(&format!("kmb/{name}"), "Stalled", "BackupFailed", "its pod was killed (signal 9)");
    eventually("nothing is left", || {
        !has_partial_upload() && site.list("pods,secrets -l app.kubernetes.io/name=karmada-backup").is_empty()
    });
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn a_killed_backup_leaves_nothing_on_a_volume_or_in_a_bucket() {
    let (site, _) = running("killed", json!({}));
    site.change("demo", json!({"backup": claim_location(&site)}));
    ready(&site, "demo");
    // This makes a backup last long enough to be killed.
    (0..15).for_each(|number| drop(etcdctl(&site, &format!("put /ballast/{number}"), &"x".repeat(1_000_000)).unwrap()));
    let folder = folder_of(&site, "backups");
    kill_backup(&site, "on-volume", || !find(&folder, "*.tar.age*").is_empty());

    let s3 = S3::start();
    let mut location = S3::location(&site, &new_key());
    location["claimRef"] = Value::Null;
    site.change("demo", json!({"backup": location}));
    ready(&site, "demo");
    kill_backup(&site, "in-bucket", || s3.request("?uploads=", &[]).unwrap().contains("in-bucket"));
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn backups_with_a_copied_name_or_label_do_not_count_as_scheduled_or_pre_upgrade_backups() {
    let site = Site::new("look-alike");
    create_pull_secret(&site);
    let mut backup = claim_location(&site);
    (backup["schedule"], backup["keep"]) = (json!("0 0 29 2 *"), json!(1));
    let spec = on_testbed(&site, json!({"tag": "v1.17.5", "backup": backup, "deletionPolicy": "Delete"}));
    site.install("demo", spec.clone());
    ready(&site, "demo");
    let for_upgrade = format!("demo-upgrade-{:.4}-2", site.run("get kmi/demo -o jsonpath={.metadata.uid}"));
    let first = folder_of(&site, "backups").join(back_up(&site, &for_upgrade));

    let scheduled = first.with_file_name("20200101T000000Z_scheduled.tar.age");
    for file in [scheduled.clone(), scheduled.with_extension("age.sha256")] {
        std::fs::write(file, "").unwrap();
    }
    let copied = json!({"metadata": {"labels": {"karmada-install.io/scheduled": "true"}}, "spec": {"installRef": {"name": "demo"}}});
    site.apply(&object("karmada-install.io/v1alpha1", "KarmadaBackup", "copied", copied));
    site.expect("kmb/copied", "Ready", "Ready", "-copied.tar.age is verified");
    assert!(scheduled.exists());

    site.change("demo", json!({"tag": "v1.18.2"}));
    site.expect(
        "demo",
        "Stalled",
        "NameTaken",
        &format!("KarmadaBackup {for_upgrade}, which was not taken for this upgrade"),
    );
    assert!(!site.get("deployments").to_string().contains("v1.18.2"));
    // A refused spec raises the generation. The accepted spec must not start a backup named after that generation.
    site.change("demo", json!({"components": {"scheduler": {"extraArgs": {"kubeconfig": "/mine"}}}}));
    site.expect("demo", "Stalled", "InvalidSpec", "extraArgs.kubeconfig");
    assert_eq!(site.list("karmadabackups").len(), 2);

    assert!(site.get("kmi/demo")["status"]["lastBackup"].is_object());
    site.run("delete kmi/demo");
    eventually("the install's data is gone", || site.list("pods,pvc -l app.kubernetes.io/instance=demo").is_empty());
    let mut from_empty_file = spec.clone();
    from_empty_file["restoreFrom"] = json!({"claimRef": {"name": "backups"}, "keySecretRef": {"name": "key"}});
    from_empty_file["restoreFrom"]["file"] = json!(scheduled.strip_prefix(folder_of(&site, "backups")).unwrap());
    site.install("demo", from_empty_file);
    site.expect("demo", "Stalled", "RestoreFailed", "the file is cut short at 0 bytes");
    site.install("demo", spec);
    ready(&site, "demo");
    assert_eq!(site.get("kmi/demo")["status"]["lastBackup"], Value::Null);
}
