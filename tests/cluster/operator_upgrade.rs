//! Tests in which the last release of the operator creates an install, and the current operator takes it over.

use std::time::Duration;

use serde_json::{Value, json};

use crate::e2e::backups::{back_up, claim_location};
use crate::e2e::lasting::{event_messages, scale};
use crate::e2e::members::{join, joinable, lock_host, unjoin};
use crate::e2e::{pods, ready, running};
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::{Kubectl, eventually};
use crate::site::Site;
use crate::writer::Writer;

const RELEASED: &str = "localhost:5001/karmada-install:released";
const CURRENT: &str = "localhost:5001/karmada-install:dev";

/// The operator's Deployment. Dropping this value sets the current image again.
struct Operator(Kubectl);

impl Operator {
    fn released() -> Self {
        assert!(std::env::var("TEST_CLUSTER").is_ok(), "this test runs only in a cluster that `make test` has started");
        let kubeconfig = std::env::var("KUBECONFIG").unwrap().into();
        let operator = Self(Kubectl { kubeconfig, namespace: "karmada-install-system".into() });
        operator.run(RELEASED);
        operator
    }

    fn stop(&self) {
        self.0.run("scale deployment/karmada-install --replicas 0");
        eventually("the operator has stopped", || self.0.list("pods").is_empty());
    }

    fn run(&self, image: &str) {
        self.0.run(&format!("set image deployment/karmada-install operator={image}"));
        self.0.run("scale deployment/karmada-install --replicas 1");
        self.0.run("rollout status deployment/karmada-install --timeout 120s");
        eventually("no other operator runs", || {
            self.0.run("get pods -o jsonpath={.items[*].spec.containers[0].image}") == image
        });
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        self.run(CURRENT);
    }
}

/// The name, UID and restart count of each Karmada pod, including the agent's.
fn running_pods(site: &Site) -> Vec<String> {
    let all = pods(site).into_iter().chain(site.within("karmada-system").list("pods"));
    all.map(|pod| {
        format!(
            "{} {} {}",
            pod["metadata"]["name"], pod["metadata"]["uid"], pod["status"]["containerStatuses"][0]["restartCount"]
        )
    })
    .collect()
}

/// Replaces the operator while the install is idle. `promote` runs first, with the install and its push member.
fn replace_while_idle(promote: impl FnOnce(&Site, &EmptyCluster)) {
    let (_host, operator, [member]) = (lock_host(), Operator::released(), EmptyCluster::start());
    let (site, karmada) = joinable("at-rest", json!({"etcd": {"replicas": 3}, "deletionPolicy": "Delete"}));
    let mut location = claim_location(&site);
    site.change("demo", json!({"backup": location}));
    site.change("demo", json!({"backup": {"image": RELEASED}}));
    ready(&site, "demo");
    join(&site, "edge", &member, json!({}));
    join(&site, "host", &site, json!({"syncMode": "Pull", "imagePullSecrets": [{"name": "regcred"}]}));
    promote(&site, &member);
    karmada.run("create configmap precious --from-literal a=b");
    location["file"] = json!(back_up(&site, "old"));
    eventually("the backup's pod is gone", || site.list("pods -l app.kubernetes.io/name=karmada-backup").is_empty());
    let (before, history, writer) = (running_pods(&site), site.history(), Writer::start(&site));

    operator.run(CURRENT);
    eventually("the new operator has marked the PVCs", || {
        site.list("pvc -l app.kubernetes.io/name=etcd").iter().all(|claim| claim.to_string().contains("owned-uid"))
    });
    // In this time, the operator reconciles every resource twice.
    std::thread::sleep(Duration::from_secs(45));
    writer.finish(&site);
    assert_eq!((before.len(), running_pods(&site)), (10, before));
    let since = site.history().into_iter().filter(|version| !history.contains(version));
    for resource in since.chain(site.list("karmada-install")) {
        assert_eq!(resource["status"]["conditions"][0]["reason"], "Ready", "{resource:#}");
    }

    let (mut spec, ca) = (site.get("kmi/demo")["spec"].take(), site.secret("demo-karmada-admin", "ca.crt"));
    ["host", "edge"].into_iter().for_each(|name| unjoin(&site, name));
    site.run("delete kmi/demo");
    eventually("the install's data is gone", || {
        site.list("pods,pvc,secrets -l app.kubernetes.io/instance=demo").is_empty()
    });
    (spec["restoreFrom"], spec["etcd"]["replicas"]) = (location, json!(1));
    site.install("demo", spec);
    assert_eq!(ready(&site, "demo").get("configmap/precious")["data"]["a"], "b");
    assert_eq!(site.secret("demo-karmada-admin", "ca.crt"), ca);
}

#[test]
#[ignore = "takes minutes: `make test TIERS=upgrade`"]
fn at_rest_no_pod_restarts_and_the_old_backup_restores() {
    replace_while_idle(|_, _| {});
}

#[test]
#[ignore = "needs real Karmada: set KARMADA_BIN, and run `make test TIERS=upgrade`"]
fn with_a_promotion_no_pod_restarts_and_the_old_backup_restores() {
    replace_while_idle(|site, member| {
        member.run("create deployment web --image none");
        let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "default", "name": "web"});
        site.create("KarmadaPromotion", "web", json!({"cluster": "edge", "resources": [web]}));
        site.expect("kmp/web", "Ready", "Ready", "1 promoted");
    });
}

/// The released operator works on `change` until it emits the Event `step`. The current operator must finish it.
fn replace_during(purpose: &str, spec: Value, change: Value, (reason, step): (&str, &str), check: impl FnOnce(&Site)) {
    let operator = Operator::released();
    let (site, _) = running(purpose, spec);
    let writer = Writer::start(&site);
    site.change("demo", change);
    eventually("the change is under way", || !event_messages(&site, reason, step).is_empty());
    operator.stop();
    assert_eq!(site.condition("demo", "Ready")["status"], "False", "the change ended too soon");
    operator.run(CURRENT);
    ready(&site, "demo");
    writer.finish(&site);
    check(&site);
}

#[test]
#[ignore = "takes minutes: `make test TIERS=upgrade`"]
fn an_upgrade_of_karmada_is_finished() {
    let step = ("Upgrading", "rolling out the new version of karmada-webhook");
    replace_during("mid-upgrade", json!({"tag": "v1.17.5"}), json!({"tag": "v1.18.2"}), step, |site| {
        assert_eq!(site.get("kmi/demo")["status"]["version"], "v1.18.2");
        assert!(!json!(pods(site)).to_string().contains("v1.17.5"));
    });
}

#[test]
#[ignore = "takes minutes: `make test TIERS=upgrade`"]
fn a_rotation_of_the_cas_is_finished() {
    let change = json!({"certificates": {"rotate": "now"}});
    replace_during("mid-rotation", json!({}), change, ("RotatingCA", "the new CAs sign"), |site| {
        assert_eq!(site.secret("demo-karmada-admin", "ca.crt").matches("BEGIN").count(), 1);
        assert_eq!(event_messages(site, "RotatingCA", "the new CAs are trusted").len(), 1);
    });
}

#[test]
#[ignore = "takes minutes: `make test TIERS=upgrade`"]
fn a_scale_up_of_etcd_is_finished() {
    let step = ("ChangingEtcd", "added demo-etcd-1 as a learner");
    replace_during("mid-growth", json!({}), json!({"etcd": {"replicas": 3}}), step, |site| scale(site, 3));
}
