//! Tests of the newest Karmada minor.

use serde_json::json;

use super::{assert_survives_an_unjoin, propagate_pods, running_pod_uids};
use crate::e2e::lasting::event_messages;
use crate::e2e::members::{join, joinable, lock_host};
use crate::e2e::{pods, policy, ready, with_add_ons};
use crate::kubectl::{eventually, object};

pub const NEWEST: &str = "v1.19.0-rc.0";

#[test]
#[ignore = "needs real Karmada v1.19.0-rc.0 in KARMADA_BIN and KARMADA_CRDS"]
fn an_upgrade_to_v1_19_renames_the_old_purge_modes_and_keeps_the_members_pods() {
    let _host = lock_host();
    let mut spec = with_add_ons();
    spec["tag"] = json!("v1.18.2");
    let (site, karmada) = joinable("newest", spec);
    let pull = json!({"syncMode": "Pull", "imagePullSecrets": [{"name": "regcred"}], "estimator": {"enabled": true}});
    join(&site, "host", &site, pull);
    let failover = |mode| json!({"application": {"decisionConditions": {"tolerationSeconds": 600}, "purgeMode": mode}});
    let mut graciously = policy("web");
    graciously["spec"]["failover"] = failover("Graciously");
    graciously["spec"]["propagateDeps"] = json!(true);
    let (apps, member) = propagate_pods(&site, &karmada, "apps", &graciously);
    let before = running_pod_uids(&member);

    // More than one page of policies, and a binding that Karmada's controllers leave alone.
    let idle = (0..260).map(|n| policy(&format!("idle-{n}")));
    let mut last = policy("zz");
    (last["spec"]["failover"], last["spec"]["propagateDeps"]) = (failover("Immediately"), json!(true));
    let items = Vec::from_iter(idle.chain([last]));
    apps.attempt("create -f -", &[], &json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()).unwrap();
    let task = json!({"fromCluster": "gone", "reason": "test", "producer": "test", "purgeMode": "Immediately", "suppressDeletion": true});
    let resource = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "none", "namespace": apps.namespace});
    let binding = json!({"spec": {"resource": resource, "schedulerName": "none", "gracefulEvictionTasks": [task]}});
    apps.apply(&object("work.karmada.io/v1alpha2", "ResourceBinding", "evicting", binding));

    site.change("demo", json!({"tag": NEWEST}));
    ready(&site, "demo");
    let modes = |what: &str| apps.run(&format!("get {what} -o jsonpath={{.spec..purgeMode}}"));
    let renamed =
        ["propagationpolicy/web", "resourcebinding/web-deployment", "propagationpolicy/zz", "resourcebinding/evicting"];
    assert_eq!(renamed.map(modes), ["Gracefully", "Gracefully", "Directly", "Directly"]);
    assert_eq!(apps.get("resourcebinding/evicting")["spec"]["gracefulEvictionTasks"][0]["fromCluster"], "gone");
    assert!(!event_messages(&site, "Upgrading", "renamed purgeMode").is_empty());
    eventually("the agent is upgraded", || {
        site.get("deployment/karmada-agent -n karmada-system").to_string().contains(NEWEST)
    });
    site.expect("kmm/host", "Ready", "Ready", "");
    assert_eq!(running_pod_uids(&member), before);

    // The new webhook refuses any update of a policy that has the old name.
    apps.patch("propagationpolicy/web", json!({"spec": {"priority": 1}}));
    apps.run("annotate deployment/web upgraded=yes");
    eventually("the change reaches the member", || {
        member.get("deployment/web")["metadata"]["annotations"]["upgraded"] == "yes"
    });
    for pod in pods(&site) {
        let log = site.run(&format!("logs {}", pod["metadata"]["name"].as_str().unwrap()));
        assert_eq!(log.lines().find(|line| line.contains("forbidden") && line.contains("system:karmada:")), None);
    }
    assert_survives_an_unjoin(&site, &karmada, &member);
}
