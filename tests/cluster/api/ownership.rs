//! Tests with foreign objects that have an install's names or labels, and with tools that could prune its objects.

use serde_json::json;

use super::data::{KEYS, edit_record, install_with_data, with_volume};
use super::{CHILDREN, Operator, settle};
use crate::kubectl::{eventually, object};
use crate::site::Site;

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn deleting_an_install_with_its_data_keeps_foreign_pvcs_with_its_names_or_labels() {
    let site = Site::new("spared");
    let _operator = Operator::start(&[&site]);
    install_with_data(&site);
    site.change("demo", json!({"deletionPolicy": "Delete"}));
    settle(&site);
    let own = site.get("pvc/data-demo-etcd-0")["metadata"].take();
    let mark = "karmada-install.io/owned-uid";
    site.create_claim("data-demo-etcd-1", json!({}), None);
    site.create_claim("data-demo-etcd-2", json!({"labels": own["labels"], "annotations": {mark: own["uid"]}}), None);
    site.create_claim("copy", json!({"labels": own["labels"]}), None);

    site.run("delete kmi/demo --timeout 120s");
    eventually("the install's own PVC and keys are gone", || {
        site.get("pvc/data-demo-etcd-0").is_null() && site.get(KEYS).is_null()
    });
    assert_eq!(
        site.run("get pvc -o jsonpath={..metadata.name}{..deletionTimestamp}"),
        "copy data-demo-etcd-1 data-demo-etcd-2"
    );
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn an_install_with_an_external_etcd_ignores_a_pvc_with_its_name() {
    let site = Site::new("external");
    let _operator = Operator::start(&[&site]);
    with_volume(&site);
    site.create_claim("data-demo-etcd-0", json!({}), Some(&site.namespace));
    eventually("the PVC is bound", || site.get("pvc/data-demo-etcd-0")["status"]["phase"] == "Bound");
    let before = site.get("pvc/data-demo-etcd-0")["metadata"]["annotations"].take();

    site.apply(&object("v1", "Secret", "etcd", json!({"stringData": {"ca.crt": "a", "tls.crt": "b", "tls.key": "c"}})));
    site.install(
        "demo",
        json!({"etcd": {"external": {"endpoints": ["https://etcd.invalid:2379"], "secretRef": {"name": "etcd"}}}}),
    );
    site.expect("demo", "Reconciling", "RollingOut", "karmada-apiserver");
    assert_eq!(site.get("pvc/data-demo-etcd-0")["metadata"]["annotations"], before);
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn the_keys_and_the_pvcs_tell_every_gitops_tool_not_to_prune_them() {
    let site = Site::new("unpruned");
    let _operator = Operator::start(&[&site]);
    install_with_data(&site);
    let wanted = [
        ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
        ("argocd.argoproj.io/compare-options", "IgnoreExtraneous"),
        ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
        ("client.lifecycle.config.k8s.io/deletion", "detach"),
        ("helm.sh/resource-policy", "keep"),
    ];
    for what in [KEYS, "pvc/data-demo-etcd-0"] {
        let is_protected = || {
            let metadata = site.get(what)["metadata"].take();
            wanted.iter().all(|(key, value)| metadata["annotations"][key] == *value)
                && metadata["ownerReferences"].is_null()
        };
        eventually(&format!("{what} is protected"), is_protected);
        site.run(&format!("annotate {what} argocd.argoproj.io/sync-options-"));
        eventually(&format!("{what} is protected again"), is_protected);
    }
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_pvc_that_a_user_created_for_a_new_install_is_not_deleted() {
    let site = Site::new("premade");
    let _operator = Operator::start(&[&site]);
    let labels = json!({"app.kubernetes.io/managed-by": "karmada-install", "app.kubernetes.io/instance": "demo"});
    site.create_claim("data-demo-etcd-0", json!({"labels": labels}), Some("not-there-yet"));
    site.install("demo", json!({"deletionPolicy": "Delete"}));
    settle(&site);
    // The operator would record this UID when the etcd member becomes ready.
    edit_record(&site, "volumes.0", site.get("pvc/data-demo-etcd-0")["metadata"]["uid"].take());
    site.run("delete kmi/demo --timeout 120s");
    assert_eq!(site.run("get pvc -o jsonpath={..metadata.name}{..deletionTimestamp}"), "data-demo-etcd-0");
    assert!(!site.get(KEYS).is_null());
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn an_install_that_was_never_accepted_deletes_no_retained_data_even_if_the_keys_came_back_later() {
    let site = Site::new("unaccepted");
    let _operator = Operator::start(&[&site]);
    let mut spec = install_with_data(&site);
    eventually("the PVC is marked", || site.get("pvc/data-demo-etcd-0").to_string().contains("owned-uid"));
    edit_record(&site, "minor", json!("v1.18"));
    let mut keys = site.get(KEYS);
    site.run(&format!("delete kmi/demo {KEYS}"));
    eventually("the children are gone", || site.versions(CHILDREN).is_empty());

    (spec["tag"], spec["deletionPolicy"]) = (json!("v1.17.5"), json!("Delete"));
    site.install("demo", spec);
    site.expect("demo", "Stalled", "KeysLost", "");
    keys["metadata"] = json!({"name": keys["metadata"]["name"], "labels": keys["metadata"]["labels"], "annotations": keys["metadata"]["annotations"]});
    site.attempt("create -f -", &[], &keys.to_string()).unwrap();
    site.expect("demo", "Stalled", "UnsupportedChange", "downgrades are not supported");
    site.run("delete kmi/demo --timeout 120s");
    assert_eq!(site.run("get pvc -o jsonpath={..metadata.name}{..deletionTimestamp}"), "data-demo-etcd-0");
    assert_eq!(site.get(KEYS)["data"], keys["data"]);
}
