use serde_json::json;

use super::{CHILDREN, Operator, settle};
use crate::kubectl::eventually;
use crate::site::{Site, manifest};

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_foreign_object_of_the_same_name_stalls_the_install_and_stays_untouched() {
    let site = Site::new("foreign");
    let _operator = Operator::start(&[&site]);
    site.run("create service clusterip demo-karmada-webhook --tcp 80");
    let foreign = site.get("service/demo-karmada-webhook");
    site.install("demo", json!({}));
    site.expect("demo", "Stalled", "NameTaken", "Service demo-karmada-webhook");
    assert_eq!(site.get("service/demo-karmada-webhook"), foreign);
    assert_eq!(site.versions(CHILDREN), [""; 0]);

    site.run("delete service demo-karmada-webhook");
    settle(&site);
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_spec_that_is_invalid_but_passes_the_schema_stalls_with_nothing_changed() {
    let site = Site::new("invalid");
    let _operator = Operator::start(&[&site]);
    site.install("demo", json!({}));
    settle(&site);
    let before = site.versions(CHILDREN);
    let scheduler = |settings| json!({"components": {"scheduler": settings}});
    for (mut spec, reason, words) in [
        (
            scheduler(json!({"extraArgs": {"kubeconfig": "/mine"}})),
            "InvalidSpec",
            "spec.components.scheduler.extraArgs.kubeconfig",
        ),
        (
            scheduler(json!({"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}})),
            "InvalidSpec",
            "scheduler.resources.requests.cpu",
        ),
        (json!({"tag": "v1.17.5"}), "InvalidCrds", "set spec.crds"),
        // Only the API server knows its range of node ports.
        (json!({"expose": {"serviceType": "NodePort", "nodePort": 80}}), "InvalidSpec", "not in the valid range"),
    ] {
        spec["registry"] = json!("other.example.com");
        site.install("demo", spec);
        site.expect("demo", "Stalled", reason, words);
        assert_eq!(site.versions(CHILDREN), before);
    }
    // While the spec is refused, the operator still repairs the objects of the last accepted spec.
    site.run("delete statefulset demo-etcd");
    eventually("etcd is back as it was", || {
        site.get("statefulset/demo-etcd").to_string().contains("registry.k8s.io/etcd")
    });
    site.install("demo", json!({}));
    settle(&site);
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn edits_are_undone_but_other_peoples_metadata_stays() {
    let site = Site::new("edited");
    let _operator = Operator::start(&[&site]);
    let mut install = manifest("demo", json!({}));
    install["metadata"]["labels"] = json!({"from-git": "x"});
    install["metadata"]["annotations"] = json!({"from-git": "x"});
    site.apply(&install);
    settle(&site);
    assert!(!site.get(CHILDREN).to_string().contains("from-git"));
    assert_eq!(site.get("kmi/demo")["spec"], install["spec"]);

    let (etcd, service, admin) =
        ("statefulset/demo-etcd", "service/demo-karmada-apiserver", "secret/demo-karmada-admin");
    let content = || {
        [etcd, service, admin].map(|what| site.get(what)).map(|object| [object["spec"].clone(), object["data"].clone()])
    };
    let rendered = content();
    site.run(&format!("annotate {service} note=kept"));
    for edit in [
        format!("scale {etcd} --replicas 0"),
        format!("set env {etcd} ETCD_DEBUG=true"),
        format!("set image {etcd} etcd=other"),
        format!(r#"patch {service} --type merge -p {{"spec":{{"externalIPs":["192.0.2.1"]}}}}"#),
        format!(
            r#"patch {service} --field-manager dashboard --type json -p [{{"op":"replace","path":"/spec/ports/0/port","value":1}}]"#
        ),
        format!(r#"patch {admin} -p {{"stringData":{{"value":"x"}}}}"#),
    ] {
        site.run(&edit);
        eventually(&format!("`{edit}` is undone"), || content() == rendered);
    }
    site.run(&format!("label {service} app.kubernetes.io/managed-by-"));
    eventually("the label is back", || {
        site.get(service)["metadata"]["labels"]["app.kubernetes.io/managed-by"].is_string()
    });
    assert_eq!(site.get(service)["metadata"]["annotations"]["note"], "kept");
    assert!(site.run("get events").contains("put back StatefulSet demo-etcd"));
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn suspending_stops_repairs_but_not_deletion() {
    let site = Site::new("suspended");
    let _operator = Operator::start(&[&site]);
    site.install("demo", json!({"deletionPolicy": "Delete"}));
    settle(&site);
    site.change("demo", json!({"suspend": true}));
    site.expect("demo", "Suspended", "Suspended", "");
    site.run("delete service demo-etcd");
    // Once the status has this generation, a reconcile has run with the Service missing.
    site.change("demo", json!({"registry": "other.example.com"}));
    site.expect("demo", "Suspended", "Suspended", "");
    assert!(site.get("service/demo-etcd").is_null());
    assert!(!site.get("statefulset/demo-etcd").to_string().contains("other.example.com"));

    site.run("delete kmi/demo --timeout 120s");
    eventually("nothing is left", || site.versions(CHILDREN).is_empty() && site.versions("pvc").is_empty());
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_load_balancers_address_is_added_to_the_kubeconfig_and_removed_with_the_field() {
    let site = Site::new("exposed");
    let _operator = Operator::start(&[&site]);
    site.install("demo", json!({"expose": {"serviceType": "LoadBalancer", "annotations": {"pool": "a"}}}));
    settle(&site);
    let service = "service/demo-karmada-apiserver";
    site.patch(
        &format!("{service} --subresource status"),
        json!({"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.7"}]}}}),
    );
    eventually("the address is there", || {
        site.secret("demo-karmada-admin", "external").contains("https://192.0.2.7:5443")
    });
    assert_eq!(site.get(service)["metadata"]["annotations"]["pool"], "a");

    site.install("demo", json!({}));
    eventually("the address is gone", || site.secret("demo-karmada-admin", "external").is_empty());
    eventually("the Service is a ClusterIP again", || site.get(service)["spec"]["type"] == "ClusterIP");
    assert!(site.get(service)["metadata"]["annotations"].is_null());
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn the_status_says_why_etcds_pod_is_refused() {
    let site = Site::new("refused-pod");
    let _operator = Operator::start(&[&site]);
    site.install("demo", json!({"etcd": {"priorityClassName": "absent"}}));
    eventually("the status shows the cause", || {
        site.get("kmi/demo")["status"]["components"][0]["message"]
            .to_string()
            .contains("no PriorityClass with name absent")
    });
}
