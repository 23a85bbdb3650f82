use std::time::Duration;

use serde_json::{Value, json};

use super::{admin, policy, ready, running, state_file, with_add_ons};
use crate::kubectl::eventually;

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn what_is_deleted_or_edited_comes_back_and_an_idle_minute_has_no_write() {
    let (site, karmada) = running("drift", with_add_ons());
    for (cluster, what) in [
        (&*site, "deployment/demo-karmada-scheduler"),
        (&*site, "secret/demo-karmada-webhook-identity"),
        (&karmada, "mutatingwebhookconfiguration/mutating-config"),
        (&karmada, "apiservice/v1beta1.metrics.k8s.io"),
        (&karmada, "clusterrolebinding/cluster-proxy-admin"),
    ] {
        cluster.run(&format!("delete {what} --wait=false"));
        eventually(&format!("{what} is back"), || !cluster.get(what).is_null());
    }
    let validating = "validatingwebhookconfiguration/validating-config";
    let hooks = karmada.get(validating)["webhooks"].take();
    karmada.run(&format!(r#"patch {validating} --type json -p [{{"op":"add","path":"/webhooks/0/namespaceSelector","value":{{"matchLabels":{{"a":"b"}}}}}}]"#));
    eventually("the webhook applies everywhere again", || karmada.get(validating)["webhooks"] == hooks);

    site.change("demo", json!({"components": {"search": {"enabled": false}}}));
    eventually("nothing is left of search", || {
        site.list("deployments,services,secrets -l app.kubernetes.io/name=karmada-search").is_empty()
    });
    assert!(!karmada.run("get apiservices,clusterroles,services --all-namespaces").contains("search"));
    let log = site.run("logs --namespace karmada-install-system -l app.kubernetes.io/name=karmada-install --tail -1");
    let deleted: Vec<_> =
        log.lines().filter(|line| line.contains(&site.namespace) && line.contains(r#""deleted""#)).collect();
    assert!(deleted[0].contains("APIService v1alpha1.search.karmada.io"), "{deleted:?}");

    ready(&site, "demo");
    super::pods(&site);
    let writes = || {
        let audit = state_file("log/audit.jsonl");
        let entries = audit
            .lines()
            .filter(|line| line.contains(&site.namespace))
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let on_host =
            entries.filter(|entry| !["get", "list", "watch"].contains(&entry["verb"].as_str().unwrap())).count();
        let metrics = karmada.run("get --raw /metrics");
        let in_karmada = metrics
            .lines()
            .filter(|line| line.starts_with("apiserver_request_total") && line.contains(r#"verb="APPLY""#));
        // Kubernetes itself applies the status of its flow schemas.
        (on_host, in_karmada.filter(|line| !line.contains("flowcontrol")).collect::<String>())
    };
    let before = writes();
    assert!(before.0 > 0 && !before.1.is_empty(), "the writes of the installation must be counted");
    std::thread::sleep(Duration::from_secs(60));
    assert_eq!(writes(), before);
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn deleting_the_resource_keeps_the_ca_and_the_objects_unless_told_otherwise() {
    let (site, karmada) = running("resumed", json!({}));
    karmada.apply(&policy("web"));
    let stored = || karmada.get("propagationpolicies.policy.karmada.io/web")["metadata"]["uid"].take();
    let ca = || site.secret("demo-karmada-admin", "ca.crt");
    let (before, spec) = ((stored(), ca()), site.get("kmi/demo")["spec"].take());

    site.run("delete kmi/demo");
    eventually("the pods are gone", || site.list("pods").is_empty());
    site.install("demo", spec.clone());
    site.expect("demo", "Ready", "Ready", "");
    // This client still uses the kubeconfig from before the deletion.
    assert_eq!((stored(), ca()), before);

    site.change("demo", json!({"deletionPolicy": "Delete"}));
    site.expect("demo", "Ready", "Ready", "");
    site.run("delete kmi/demo");
    site.install("demo", spec.clone());
    assert!(ready(&site, "demo").get("propagationpolicies.policy.karmada.io/web").is_null());
    assert_ne!(ca(), before.1);

    site.change("demo", json!({"etcd": {"storage": {"size": "9Gi"}}}));
    ready(&site, "demo");
    let spec = site.get("kmi/demo")["spec"].take();
    site.run("delete pvc/data-demo-etcd-0 --wait=false");
    site.run("delete pods --all");
    site.expect("demo", "Stalled", "DataLost", "etcd is empty");
    // A GitOps tool that still has a kubeconfig would do this.
    let empty = admin(&site, "demo", "value");
    eventually("the empty Karmada answers", || empty.attempt("create namespace karmada-system", &[], "").is_ok());
    eventually("the operator can reach Karmada", || {
        site.get("deployment/demo-karmada-apiserver")["status"]["readyReplicas"] == 1
    });
    site.change("demo", json!({"suspend": false}));
    site.expect("demo", "Stalled", "DataLost", "etcd is empty");
    assert_eq!(empty.list("crds").len(), 0);

    site.run("delete kmi/demo pvc/data-demo-etcd-0");
    site.install("demo", spec);
    site.expect("demo", "Stalled", "DataLost", "etcd is empty");
    site.change("demo", json!({"deletionPolicy": "Delete"}));
    site.expect("demo", "Stalled", "DataLost", "");
    site.run(&format!("delete namespace {} --timeout 240s", site.namespace));
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn each_bad_spec_is_explained_and_reverting_it_makes_the_install_ready() {
    let (site, karmada) = running("reverted", json!({"tag": "v1.16.3"}));
    karmada.run("create configmap kept");
    let good = site.get("kmi/demo")["spec"].take();
    for (bad, condition, reason, words) in [
        (json!({"tag": "v1.18.2"}), "Stalled", "UnsupportedChange", "first set it to a v1.17 release"),
        (
            json!({"components": {"search": {"enabled": true, "extraArgs": {"cluster-api-qps": "1"}}}}),
            "Reconciling",
            "CrashLooping",
            "unknown flag: --cluster-api-qps",
        ),
        (
            json!({"components": {"scheduler": {"nodeSelector": {"no": "node"}}}}),
            "Reconciling",
            "PodBlocked",
            "cannot be scheduled",
        ),
        (
            json!({"etcd": {"extraArgs": {"heartbeat-interval": "0"}}}),
            "Reconciling",
            "CrashLooping",
            "etcd: keeps exiting",
        ),
    ] {
        site.change("demo", bad);
        site.expect("demo", condition, reason, words);
        site.patch("kmi/demo", json!({"spec": {"tag": good["tag"], "components": null, "etcd": {"extraArgs": null}}}));
        ready(&site, "demo");
    }
    assert!(!karmada.get("configmap/kept").is_null());

    site.change("demo", json!({"suspend": true}));
    site.expect("demo", "Suspended", "Suspended", "");
    assert_eq!(site.condition("demo", "Ready")["status"], "True");
    // Every pod stays ready, so only a request to the Cluster API can show that the API is gone.
    karmada.run("delete apiservice v1alpha1.cluster.karmada.io");
    eventually("the status reports the missing API", || site.condition("demo", "Ready")["reason"] == "NotAnswering");
    site.change("demo", json!({"suspend": null}));
    ready(&site, "demo");
}
