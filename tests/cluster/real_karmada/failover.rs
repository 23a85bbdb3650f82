//! Tests that `spec.failover` moves workloads after a member's real failure, and only then.

use std::time::Duration;

use serde_json::json;

use crate::e2e::members::{cluster, join, joinable};
use crate::e2e::{policy, ready};
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::eventually;

#[test]
#[ignore = "needs a cluster with a node, and real Karmada: set KARMADA_BIN"]
fn a_deployment_leaves_a_failed_member_but_not_after_a_restart_or_a_short_outage() {
    let [first, second] = EmptyCluster::start();
    let (site, karmada) = joinable("failover", json!({}));
    join(&site, "first", &first, json!({}));
    join(&site, "second", &second, json!({}));
    site.change("demo", json!({"failover": {"enabled": true, "after": "60s"}}));
    ready(&site, "demo");
    let mut preferred = policy("web");
    let only = |name: &str| json!({"affinityName": name, "clusterNames": [name]});
    preferred["spec"]["placement"] = json!({"clusterAffinities": [only("first"), only("second")]});
    karmada.run("create deployment web --image none");
    karmada.apply(&preferred);
    eventually("the Deployment is in the first member", || first.get("deployment/web").is_object());

    // Each taint that is added or removed raises the Cluster's generation.
    let generation = || cluster(&karmada, "first")["metadata"]["generation"].take();
    let before = generation();
    site.run("delete pods --all");
    eventually("the control plane is back", || {
        let lease = karmada.attempt("get lease/karmada-controller-manager -n karmada-system -o yaml", &[], "");
        let pod = site
            .run("get pods -l app.kubernetes.io/name=karmada-controller-manager -o jsonpath={.items[*].metadata.name}");
        lease.is_ok_and(|lease| lease.contains(&pod)) && site.condition("demo", "Ready")["status"] == "True"
    });
    // The change in the member shows that the new controller manager has reached the member.
    karmada.run("scale deployment/web --replicas 2");
    eventually("the controller manager works again", || first.get("deployment/web")["spec"]["replicas"] == 2);
    // This outage is longer than Karmada's own threshold of 30 s, and shorter than `after`.
    first.signal("STOP");
    std::thread::sleep(Duration::from_secs(45));
    first.signal("CONT");
    karmada.run("scale deployment/web --replicas 3");
    eventually("the member is used again", || first.get("deployment/web")["spec"]["replicas"] == 3);
    assert!(generation() == before && second.get("deployment/web").is_null());

    first.signal("KILL");
    eventually("the Deployment has moved", || second.get("deployment/web")["spec"]["replicas"] == 3);

    let is_tainted = |key| cluster(&karmada, "first")["spec"]["taints"].to_string().contains(key);
    assert!(is_tainted("karmada-install.io/failover"));
    site.change("demo", json!({"failover": null}));
    ready(&site, "demo");
    assert!(karmada.list("clustertaintpolicies").is_empty());
    assert!(!is_tainted("karmada-install.io/failover") && is_tainted("cluster.karmada.io/"));
}
