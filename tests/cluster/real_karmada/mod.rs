//! Tests that need Karmada's real programs, because the stand-in cannot show this behaviour.

mod demotion;
mod failover;
#[path = "../../stand-in/flags.rs"]
mod flags;
mod newest;
mod promotion;
mod unusual_objects;
mod without_route;

use std::process::Command;

use serde_json::{Value, json};

use crate::e2e::backups::lose_namespace_and_restore;
use crate::e2e::members::{cluster, join, joinable, lock_host, unjoin};
use crate::e2e::{pods, policy, running, with_add_ons};
use crate::kubectl::{Kubectl, eventually, output};
use crate::site::Site;

/// An install with two members. The three clients use the same namespace.
struct Fleet {
    site: Site,
    karmada: Kubectl,
    /// The member that the objects come from.
    edge: Kubectl,
    other: Kubectl,
}

fn program(release: &str, name: &str) -> Command {
    Command::new(format!("{}/{release}/{name}", std::env::var("KARMADA_BIN").unwrap()))
}

/// Starts two pods in the member `host`, in a new namespace. Returns clients for it in Karmada and in the member.
pub fn propagate_pods(site: &Site, karmada: &Kubectl, purpose: &str, policy: &Value) -> (Kubectl, Kubectl) {
    let namespace = format!("{}-{purpose}", site.namespace);
    karmada.run(&format!("create namespace {namespace}"));
    let (apps, member) = (karmada.within(&namespace), site.within(&namespace));
    apps.run("create deployment web --image localhost:5001/pause:1 --replicas 2");
    apps.apply(policy);
    eventually("Karmada reports the pods as ready", || apps.get("deployment/web")["status"]["readyReplicas"] == 2);
    (apps, member)
}

/// The UIDs of the pods that are running and are not being deleted.
pub fn running_pod_uids(member: &Kubectl) -> Vec<Value> {
    let pods = member.list("pods --field-selector status.phase=Running");
    pods.iter()
        .filter(|pod| pod["metadata"]["deletionTimestamp"].is_null())
        .map(|pod| pod["metadata"]["uid"].clone())
        .collect()
}

#[track_caller]
fn assert_survives_an_unjoin(site: &Site, karmada: &Kubectl, member: &Kubectl) {
    let before = running_pod_uids(member);
    unjoin(site, "host");
    assert!(cluster(karmada, "host").is_null() && karmada.get("namespace/karmada-es-host").is_null());
    assert_eq!((before.len(), running_pod_uids(member)), (2, before));
    assert_eq!(site.get(&format!("namespace/{}", member.namespace))["status"]["phase"], "Active");
}

#[test]
#[ignore = "needs a cluster with a node, and real Karmada: set KARMADA_BIN"]
fn a_pull_member_is_scheduled_by_its_estimator_and_an_unjoin_keeps_its_pods_by_default() {
    let _host = lock_host();
    let (site, karmada) = joinable(
        "pulled",
        json!({"components": {"descheduler": {"enabled": true}, "schedulerEstimator": {"extraArgs": {"v": "4"}}}}),
    );
    let pull = json!({"syncMode": "Pull", "imagePullSecrets": [{"name": "regcred"}], "estimator": {"enabled": true}});
    join(&site, "host", &site, pull);
    let mut divided = policy("web");
    divided["spec"]["placement"]["replicaScheduling"] =
        json!({"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Aggregated"});
    divided["spec"]["preserveResourcesOnDeletion"] = json!(true);
    let (apps, member) = propagate_pods(&site, &karmada, "apps", &divided);

    // Only an estimator can tell the scheduler that no node matches this nodeSelector.
    site.expect("demo", "Ready", "Ready", "");
    apps.run("create deployment picky --image localhost:5001/pause:1 --replicas 0");
    apps.patch(
        "deployment/picky",
        json!({"spec": {"replicas": 1, "template": {"spec": {"nodeSelector": {"no": "such"}}}}}),
    );
    for caller in ["scheduler", "descheduler"] {
        eventually("the component has connected to the estimator", || {
            site.run(&format!("logs deployment/demo-karmada-{caller}")).contains("has been established")
        });
    }
    (divided["metadata"]["name"], divided["spec"]["resourceSelectors"][0]["name"]) = (json!("picky"), json!("picky"));
    apps.apply(&divided);
    eventually("the scheduler finds no room", || {
        apps.get("resourcebinding/picky-deployment")["status"].to_string().contains("not enough")
    });
    assert!(site.run("logs deployment/demo-estimator-host").contains("picky"));
    let agent = site.run("logs deployment/karmada-agent -n karmada-system");
    assert_eq!(agent.lines().find(|line| line.contains("forbidden")), None, "the agent lacks a permission");
    assert_survives_an_unjoin(&site, &karmada, &member);

    join(&site, "host", &site, json!({"deletionPolicy": "Delete"}));
    unjoin(&site, "host");
    eventually("the workloads are removed", || running_pod_uids(&member).is_empty());
}

#[test]
#[ignore = "needs a cluster with a node, and real Karmada: set KARMADA_BIN"]
fn a_cluster_that_karmadactl_joined_is_taken_over_and_keeps_its_pods_through_an_unjoin() {
    let _host = lock_host();
    let (site, karmada) = running("joined", with_add_ons());
    let mut karmadactl = program("v1.18.2", "karmadactl");
    karmadactl
        .args(["join", "host", "--kubeconfig"])
        .arg(&karmada.kubeconfig)
        .arg("--cluster-kubeconfig")
        .arg(&site.kubeconfig);
    output(&mut karmadactl, "").unwrap();
    karmada.run("wait cluster/host --for condition=Ready --timeout 120s");
    let (apps, member) = propagate_pods(&site, &karmada, "apps", &policy("web"));
    karmada.patch("cluster/host", json!({"spec": {"region": "north"}}));
    let (before, control_plane) = (cluster(&karmada, "host"), site.versions("pods"));
    join(&site, "host", &site, json!({}));
    let after = cluster(&karmada, "host");
    assert_eq!((&after["metadata"]["uid"], &after["spec"]), (&before["metadata"]["uid"], &before["spec"]));
    assert_eq!(site.versions("pods"), control_plane);

    let old_version = apps.get("resourcebindings.v1alpha1.work.karmada.io/web-deployment");
    assert_eq!(old_version["spec"]["resource"]["replicas"], 2, "conversion moves this field");
    eventually("the proxy reaches the member", || {
        karmada.attempt("get --raw /apis/cluster.karmada.io/v1alpha1/clusters/host/proxy/api/v1/nodes", &[], "").is_ok()
    });
    let selectors = json!({"targetCluster": {}, "resourceSelectors": [{"apiVersion": "v1", "kind": "Node"}]});
    karmada.apply(&json!({"apiVersion": "search.karmada.io/v1alpha1", "kind": "ResourceRegistry", "metadata": {"name": "nodes"}, "spec": selectors}));
    let node = format!(r#""name":{}"#, site.list("nodes")[0]["metadata"]["name"]);
    eventually("search finds the member's node", || {
        karmada.run("get --raw /apis/search.karmada.io/v1alpha1/search/cache/api/v1/nodes").contains(&node)
    });

    // The webhook needs its RBAC permissions to admit the next two objects.
    let quota = json!({"overall": {"cpu": "1"}});
    apps.apply(&json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": "FederatedResourceQuota", "metadata": {"name": "q"}, "spec": quota}));
    let customization = json!({"target": {"apiVersion": "example.com/v1", "kind": "Thing"}, "customizations": {}});
    karmada.apply(&json!({"apiVersion": "config.karmada.io/v1alpha1", "kind": "ResourceInterpreterCustomization", "metadata": {"name": "thing"}, "spec": customization}));
    assert!(
        karmada.attempt("delete namespace karmada-system --dry-run=server", &[], "").unwrap_err().contains("protected")
    );
    for pod in pods(&site).iter().map(|pod| pod["metadata"]["name"].as_str().unwrap()) {
        let log = site.run(&format!("logs {pod}"));
        let refusal = log.lines().find(|line| line.contains("forbidden") && line.contains("system:karmada:"));
        assert_eq!(refusal, None, "{pod} lacks a permission");
    }
    assert_survives_an_unjoin(&site, &karmada, &member);
}

#[test]
#[ignore = "needs a cluster with a node, and real Karmada: set KARMADA_BIN"]
fn a_members_pods_stay_while_the_install_is_lost_and_restored() {
    let mut before = None;
    lose_namespace_and_restore(|site, karmada| {
        let member = propagate_pods(site, karmada, "apps", &policy("web")).1;
        before = Some((running_pod_uids(&member), member));
    });
    let (pods, member) = before.unwrap();
    assert_eq!((pods.len(), running_pod_uids(&member)), (2, pods));
}

#[test]
#[ignore = "needs a cluster with a node, and real Karmada: set KARMADA_BIN"]
fn the_webhook_serves_every_path_that_is_registered() {
    let (site, karmada) = running("hooks", json!({}));
    let log = site.run("logs deployment/demo-karmada-webhook");
    let mut served: Vec<_> = log.split(r#"path="/"#).skip(1).filter_map(|rest| rest.split('"').next()).collect();
    let configurations = karmada.list("mutatingwebhookconfigurations,validatingwebhookconfigurations");
    let hooks = configurations.iter().flat_map(|configuration| configuration["webhooks"].as_array().unwrap());
    let mut registered: Vec<_> =
        hooks.filter_map(|hook| hook["clientConfig"]["url"].as_str()?.rsplit('/').next()).chain(["convert"]).collect();
    served.sort_unstable();
    registered.sort_unstable();
    assert_eq!(registered, served);
}

#[test]
#[ignore = "needs a cluster with a node, and real Karmada: set KARMADA_BIN"]
fn the_stand_in_accepts_no_flag_that_karmada_lacks() {
    let has_newest = std::path::Path::new(program(newest::NEWEST, "karmada-agent").get_program()).exists();
    for release in ["v1.16.3", "v1.17.5", "v1.18.2"].into_iter().chain(has_newest.then_some(newest::NEWEST)) {
        for component in [
            "aggregated-apiserver",
            "webhook",
            "controller-manager",
            "scheduler",
            "descheduler",
            "search",
            "metrics-adapter",
            "agent",
            "scheduler-estimator",
        ] {
            // Flags are parsed in order, so the program rejects the last flag only if it accepts all the others.
            let mut real = program(release, &format!("karmada-{component}"));
            for flag in flags::accepted(release, component) {
                real.arg(format!(
                    "--{flag}={}",
                    match flag {
                        "feature-gates" => "AllAlpha=false",
                        "bind-address" => "127.0.0.1",
                        _ => "0",
                    }
                ));
            }
            let error = output(real.arg("--the-last-flag"), "").unwrap_err();
            assert!(
                error.contains("unknown flag: --the-last-flag"),
                "{release} {component}: {}",
                error.lines().last().unwrap()
            );
        }
    }
}
