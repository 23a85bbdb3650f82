//! What the stand-in cannot show.

#[path = "../stand-in/flags.rs"]
mod flags;

use std::process::Command;

use serde_json::json;

use crate::e2e::{pods, policy, running, with_add_ons};
use crate::kubectl::{Kubectl, eventually, output};

fn program(release: &str, name: &str) -> Command {
    Command::new(format!("{}/{release}/{name}", std::env::var("KARMADA_BIN").unwrap()))
}

#[test]
#[ignore = "needs the testbed and real Karmada: set KARMADA_BIN"]
fn a_cluster_joins_and_runs_a_propagated_deployment() {
    let (site, karmada) = running("joined", with_add_ons());
    let mut join = program("v1.18.2", "karmadactl");
    join.args(["join", "host", "--kubeconfig"])
        .arg(&karmada.kubeconfig)
        .arg("--cluster-kubeconfig")
        .arg(&site.kubeconfig);
    output(&mut join, "").unwrap();
    karmada.run("wait cluster/host --for condition=Ready --timeout 120s");

    let namespace = format!("{}-apps", site.namespace);
    karmada.run(&format!("create namespace {namespace}"));
    let (apps, member) =
        (Kubectl { namespace: namespace.clone(), ..karmada.clone() }, Kubectl { namespace, ..site.clone() });
    apps.run("create deployment web --image localhost:5001/pause:1 --replicas 2");
    apps.apply(&policy("web"));
    eventually("Karmada reports the pods as ready", || apps.get("deployment/web")["status"]["readyReplicas"] == 2);
    assert_eq!(member.list("pods --field-selector status.phase=Running").len(), 2);

    let old_version = apps.get("resourcebindings.v1alpha1.work.karmada.io/web-deployment");
    assert_eq!(old_version["spec"]["resource"]["replicas"], 2, "conversion moves this field");
    eventually("the proxy reaches the member", || {
        karmada.attempt("get --raw /apis/cluster.karmada.io/v1alpha1/clusters/host/proxy/api/v1/nodes", &[], "").is_ok()
    });
    let selectors = json!({"targetCluster": {}, "resourceSelectors": [{"apiVersion": "v1", "kind": "Node"}]});
    karmada.apply(&json!({"apiVersion": "search.karmada.io/v1alpha1", "kind": "ResourceRegistry", "metadata": {"name": "nodes"}, "spec": selectors}));
    eventually("search finds the member's node", || {
        karmada.run("get --raw /apis/search.karmada.io/v1alpha1/search/cache/api/v1/nodes").contains(r#""name":"node""#)
    });

    // The webhook needs its role for these two.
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
        assert_eq!(refusal, None, "{pod} lacks a right");
    }
}

#[test]
#[ignore = "needs the testbed and real Karmada: set KARMADA_BIN"]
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
#[ignore = "needs the testbed and real Karmada: set KARMADA_BIN"]
fn the_stand_in_accepts_no_flag_that_karmada_lacks() {
    for release in ["v1.16.3", "v1.17.5", "v1.18.2"] {
        for component in [
            "aggregated-apiserver",
            "webhook",
            "controller-manager",
            "scheduler",
            "descheduler",
            "search",
            "metrics-adapter",
        ] {
            // Flags are read in order, so the program gets as far as the last one only if it knows the others.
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
