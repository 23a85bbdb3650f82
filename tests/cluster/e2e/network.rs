//! Tests of the NetworkPolicies, on a cluster whose network plugin enforces them.

use serde_json::json;

use super::backups::{back_up, claim_location};
use super::lasting::scale;
use super::members::{is_real, join, joinable};
use super::{pods, ready, with_add_ons};
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::{eventually, object};
use crate::site::Site;

/// Starts a pod outside the install. Its label `role` has its name.
fn start_client(site: &Site, name: &str) {
    let context = json!({"runAsNonRoot": true, "runAsUser": 1, "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}});
    let container = json!({"name": "client", "image": "localhost:5001/pause:1", "securityContext": context});
    let metadata = json!({"name": name, "labels": {"role": name}});
    site.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container], "terminationGracePeriodSeconds": 0}}));
    site.run(&format!("wait pod/{name} --for condition=Ready --timeout 60s"));
}

/// Lists each `component:port` among the containers' declared ports that the client can connect to.
fn reachable(site: &Site, client: &str) -> Vec<String> {
    let mut open = Vec::new();
    for pod in pods(site) {
        let (name, ip) =
            (pod["metadata"]["labels"]["app.kubernetes.io/name"].as_str(), pod["status"]["podIP"].as_str());
        let Some((name, ip)) = name.zip(ip) else { continue };
        for port in
            pod["spec"]["containers"][0]["ports"].as_array().into_iter().flatten().map(|port| &port["containerPort"])
        {
            let connects = site.attempt(
                &format!("exec {client} -- /bin/busybox nc -w 1 {ip} {port} -e /bin/busybox true"),
                &[],
                "",
            );
            open.extend(connects.ok().map(|_| format!("{name}:{port}")));
        }
    }
    open.sort();
    open.dedup();
    open
}

#[test]
#[ignore = "needs a network plugin that enforces NetworkPolicies: set ENFORCES_POLICIES"]
fn only_the_named_peers_get_in_and_everything_of_the_installs_own_still_works() {
    let [member] = EmptyCluster::start();
    let mut spec = with_add_ons();
    let peer = |role: &str| json!([{"podSelector": {"matchLabels": {"role": role}}}]);
    spec["networkPolicy"] = json!({"enabled": true, "apiServerFrom": peer("user"), "metricsFrom": peer("monitor")});
    spec["deletionPolicy"] = json!("Delete");
    let (site, karmada) = joinable("fenced", spec);
    join(&site, "edge", &member, json!({"estimator": {"enabled": true}}));
    ready(&site, "demo");
    for caller in ["scheduler", "descheduler"].into_iter().filter(|_| is_real()) {
        eventually("the component has connected to the estimator", || {
            site.run(&format!("logs deployment/demo-karmada-{caller}")).contains("has been established")
        });
    }
    ["stranger", "user", "monitor"].iter().for_each(|role| start_client(&site, role));
    eventually("the user reaches only the API server", || reachable(&site, "user") == ["karmada-apiserver:5443"]);
    assert_eq!(reachable(&site, "stranger"), [""; 0]);
    let monitored = reachable(&site, "monitor");
    assert!(
        monitored.contains(&"etcd:2381".into())
            && monitored.iter().all(|one| one.ends_with(":8080") || one.ends_with(":2381"))
    );

    scale(&site, 3);
    karmada.run("create configmap precious");
    let mut location = claim_location(&site);
    site.change("demo", json!({"backup": location}));
    ready(&site, "demo");
    location["file"] = json!(back_up(&site, "fenced"));
    let mut spec = site.get("kmi/demo")["spec"].take();
    (spec["restoreFrom"], spec["etcd"]["replicas"]) = (location, json!(1));
    site.run("delete kmi/demo");
    site.run("delete kmm/edge");
    eventually("the install is gone", || {
        site.list("pods,pvc,networkpolicies -l app.kubernetes.io/instance=demo").is_empty()
    });
    let deny_all = json!({"spec": {"podSelector": {"matchLabels": {"app.kubernetes.io/instance": "demo"}}}});
    site.apply(&object("networking.k8s.io/v1", "NetworkPolicy", "deny-all", deny_all));
    site.install("demo", spec);
    assert!(ready(&site, "demo").get("configmap/precious").is_object());

    site.run("delete networkpolicy/deny-all");
    site.change("demo", json!({"networkPolicy": null}));
    eventually("the policies are gone", || reachable(&site, "stranger").contains(&"etcd:2379".into()));
}
