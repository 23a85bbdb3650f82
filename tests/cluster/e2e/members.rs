//! Tests of member clusters. A member is a separate real API server, or the testbed itself if pods must run.

use std::sync::{Mutex, MutexGuard, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::clusters::{as_agent, may};
use super::{pods, release, running};
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::{Kubectl, eventually, object};
use crate::site::Site;

/// Locks the testbed for use as a member. It can be a member of only one Karmada at a time.
pub fn lock_host() -> MutexGuard<'static, ()> {
    static HOST: Mutex<()> = Mutex::new(());
    HOST.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_real() -> bool {
    std::env::var("KARMADA_BIN").is_ok_and(|folder| !folder.is_empty())
}

/// A Ready install that agents can reach, and that can hold Clusters.
pub fn joinable(purpose: &str, mut spec: Value) -> (Site, Kubectl) {
    spec["expose"] = json!({"serviceType": "NodePort", "externalAddress": std::env::var("NODE_IP").unwrap()});
    let (site, karmada) = running(purpose, spec);
    store_clusters(&karmada);
    (site, karmada)
}

pub fn store_clusters(karmada: &Kubectl) {
    if !is_real() {
        karmada.run("apply -f tests/stand-in/clusters.yaml");
        eventually("the stand-in stores Clusters", || {
            karmada.attempt("get --raw /apis/stand-in.karmada.io/v1alpha1/clusters", &[], "").is_ok()
        });
    }
}

pub fn secret(name: &str, type_: &str, labels: Value, key: &str, text: &str) -> Value {
    object(
        "v1",
        "Secret",
        name,
        json!({"metadata": {"labels": labels}, "type": type_, "data": {key: BASE64_STANDARD.encode(text)}}),
    )
}

/// Creates a KarmadaMember and its kubeconfig Secret, and does not wait for the join.
pub fn create_member(site: &Site, name: &str, kubeconfig: &str, mut spec: Value) {
    site.apply(&secret(name, "Opaque", json!({}), "anything", kubeconfig));
    spec["kubeconfigSecretRef"] = json!({"name": name});
    site.create("KarmadaMember", name, spec);
}

#[track_caller]
pub fn join(site: &Site, name: &str, cluster: &Kubectl, spec: Value) {
    create_member(site, name, &cluster.flattened(), spec);
    site.expect(&format!("kmm/{name}"), "Ready", "Ready", "");
}

#[track_caller]
pub fn unjoin(site: &Site, name: &str) {
    site.run(&format!("delete kmm/{name} --timeout 200s"));
}

pub fn cluster(karmada: &Kubectl, name: &str) -> Value {
    karmada.get(&format!("clusters.cluster.karmada.io/{name}"))
}

/// The agent's ConfigMap is looked up in the member, and the estimator's beside the install.
fn check_mounts_of_agent_and_estimator(site: &Site) {
    let extras = json!({
        "extraVolumes": [{"name": "extra", "configMap": {"name": "extra"}}],
        "extraVolumeMounts": [{"name": "extra", "mountPath": "/extra"}],
    });
    let set_file = |text: &str| object("v1", "ConfigMap", "extra", json!({"data": {"file": text}}));
    let agents = site.within("karmada-system");
    site.apply(&set_file("first"));
    site.change("demo", json!({"components": {"agent": extras, "schedulerEstimator": extras}}));
    site.expect("kmm/host", "Reconciling", "ConfigMapMissing", "ConfigMap extra (spec.components.agent.extraVolumes");
    agents.apply(&set_file("first"));
    // The annotation starts a reconcile, which would otherwise come only with the next period.
    site.run("annotate kmm/host first=now");
    site.expect("kmm/host", "Ready", "Ready", "");

    let templates = || {
        let estimators = site.list("deployments -l app.kubernetes.io/name=karmada-scheduler-estimator");
        [&agents.get("deployment/karmada-agent"), &estimators[0]].map(|found| found["spec"]["template"].clone())
    };
    let first = templates();
    assert!(first.iter().all(|template| template.to_string().contains("/extra")));
    site.apply(&set_file("second"));
    agents.apply(&set_file("second"));
    site.run("annotate kmm/host second=now");
    eventually("both roll", || templates().iter().zip(&first).all(|(now, before)| now != before));
}

#[test]
#[ignore = "needs a cluster with a node: `make test`"]
fn a_pull_member_gets_a_least_privilege_agent_and_an_estimator_and_an_unjoin_removes_them() {
    let _host = lock_host();
    let (site, karmada) = joinable("pull", json!({"components": {"descheduler": {"enabled": true}}}));
    let registry = super::fresh_registry(&format!("{}/edge", site.namespace));
    create_member(&site, "host", &site.flattened(), json!({"syncMode": "Pull", "registry": registry}));
    site.expect("kmm/host", "Reconciling", "ImagePullFailed", &format!("{registry}/karmada-agent:{}", release()));
    let agents = site.within("karmada-system");
    assert_eq!(
        agents.list("secrets --field-selector type=kubernetes.io/dockerconfigjson").len(),
        0,
        "the install's pull Secret must not be copied to the member"
    );

    site.change("kmm/host", json!({"imagePullSecrets": [{"name": "demo-karmada-keys"}]}));
    site.expect("kmm/host", "Stalled", "InvalidSecret", "its type is not");
    site.change("kmm/host", json!({"imagePullSecrets": [{"name": "regcred"}], "estimator": {"enabled": true}}));
    site.expect("kmm/host", "Ready", "Ready", "");
    assert_eq!(cluster(&karmada, "host")["spec"]["syncMode"], "Pull");
    let uses_estimators =
        |name: &str| site.get(&format!("deployment/demo-karmada-{name}")).to_string().contains("estimator-ca-file");
    eventually("the schedulers use estimators", || uses_estimators("scheduler") && uses_estimators("descheduler"));
    site.expect("demo", "Ready", "Ready", "");

    let (agent, identity) =
        (as_agent(&site, &site, "agent"), agents.get("secret/karmada-agent-identity")["data"].take());
    let may = |what: &str| may(&agent, what);
    assert!(may("update works -n karmada-es-host"));
    for forbidden in [
        "get works -n karmada-es-other",
        "get secrets -n karmada-cluster",
        "create clusters.cluster.karmada.io",
        "create csr",
    ] {
        assert!(!may(forbidden), "{forbidden}");
    }

    site.change(
        "demo",
        json!({"certificates": {"validity": "100h"}, "components": {"agent": {"extraArgs": {"v": "1"}}}}),
    );
    eventually("the agent follows the install", || {
        let renewed = agents.get("secret/karmada-agent-identity")["data"]["client.crt"] != identity["client.crt"];
        renewed && agents.get("deployment/karmada-agent").to_string().contains("--v=1")
    });
    site.expect("demo", "Ready", "Ready", "");
    check_mounts_of_agent_and_estimator(&site);

    unjoin(&site, "host");
    assert!(cluster(&karmada, "host").is_null() && !may("update works -n karmada-es-host"));
    assert_eq!(agents.list("deployments,secrets").len() + site.list("secrets -n karmada-cluster").len(), 0);
    assert!(
        !site
            .run("get clusterrolebindings -o name")
            .lines()
            .any(|name| name.contains("karmada-agent") || name.contains("karmada-host"))
    );
    eventually("the estimator is gone", || {
        !uses_estimators("scheduler") && !json!(pods(&site)).to_string().contains("scheduler-estimator\"")
    });
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn config_sync_is_installed_from_the_members_registry_and_repaired_except_what_it_manages() {
    let [remote] = EmptyCluster::start();
    let (site, _) = joinable("sync", json!({}));
    site.run("create secret generic login --from-literal username=u --from-literal token=t --from-literal unrelated=x");
    let git = json!({"repo": "https://git.example/fleet", "dir": "clusters/{cluster}", "auth": "token", "secretRef": {"name": "login"}});
    let sync = json!({"manifest": {"configMapRef": {"name": "release"}}, "git": git});
    create_member(
        &site,
        "edge",
        &remote.flattened(),
        json!({"registry": "edge.example", "imagePullSecrets": [{"name": "regcred"}], "configSync": sync}),
    );
    site.expect("kmm/edge", "Reconciling", "ManifestUnavailable", "ConfigMap release");
    eventually("the member has joined without Config Sync", || {
        site.condition("kmm/edge", "Joined")["status"] == "True"
    });
    site.run("create configmap release --from-file tests/stand-in/config-sync-manifest.yaml");

    let system = remote.within("config-management-system");
    site.expect("kmm/edge", "Reconciling", "RollingOut", "Deployment manager in the member");
    let pod = system.get("deployment/manager")["spec"]["template"]["spec"].take();
    assert_eq!(
        (&pod["containers"][0]["image"], &pod["imagePullSecrets"][0]["name"]),
        (&json!("edge.example/manager:1"), &json!("karmada-install-regcred"))
    );
    assert!(system.get("configmap/template").to_string().contains("edge.example/reconciler:1"));
    assert_eq!(system.get("secret/karmada-install-login")["data"], json!({"username": "dQ==", "token": "dA=="}));
    assert_eq!(system.get("rootsync/root-sync")["spec"]["git"]["dir"], "clusters/edge");

    let report = |status: Value| system.patch("rootsync/root-sync --subresource status", json!({"status": status}));
    report(
        json!({"observedGeneration": 1, "source": {"commit": "abc", "errors": [{"errorMessage": "KNV2004: no such branch"}]}}),
    );
    site.expect("kmm/edge", "Reconciling", "SyncFailed", "no such branch");
    report(json!({"source": {"errors": null}, "lastSyncedCommit": "abc"}));
    site.expect("kmm/edge", "Ready", "Ready", "");
    assert_eq!(site.get("kmm/edge")["status"]["configSync"], json!({"commit": "abc"}));

    let taken = json!({"annotations": {"configmanagement.gke.io/managed": "enabled"}});
    system.patch("configmap/template", json!({"metadata": taken, "data": {"deployment.yaml": "from git"}}));
    system.run("set image deployment/manager manager=other:1");
    system.run("delete limitrange/defaults");
    site.run("annotate kmm/edge look=now");
    eventually("the drift is repaired", || {
        !system.get("limitrange/defaults").is_null()
            && system.get("deployment/manager").to_string().contains("edge.example/manager:1")
    });
    site.change("kmm/edge", json!({"configSync": null}));
    eventually("Config Sync is removed", || system.list("rootsyncs,deployments,secrets,limitranges").is_empty());
    assert_eq!(system.get("configmap/template")["data"]["deployment.yaml"], "from git");

    system.apply(&object(
        "configsync.gke.io/v1beta1",
        "RootSync",
        "root-sync",
        json!({"spec": {"git": {"repo": "theirs"}}}),
    ));
    site.change("kmm/edge", json!({"configSync": sync}));
    site.expect("kmm/edge", "Stalled", "NameTaken", "RootSync root-sync of its own");

    site.run("delete karmadainstall/demo");
    unjoin(&site, "edge");
    assert_eq!(remote.list("secrets -n karmada-cluster").len(), 0, "the accounts must be deleted without an install");
}
