use serde_json::{Value, json};

use super::{CHILDREN, Operator, bind, settle};
use crate::kubectl::eventually;
use crate::site::Site;

pub const KEYS: &str = "secret/demo-karmada-keys";

pub fn edit_record(site: &Site, field: &str, value: Value) {
    const RECORD: &str = "karmada-install.io/record";
    let mut record: Value =
        serde_json::from_str(site.get(KEYS)["metadata"]["annotations"][RECORD].as_str().unwrap()).unwrap();
    *field.split('.').fold(&mut record, |part, name| &mut part[name]) = value;
    site.patch(KEYS, json!({"metadata": {"annotations": {RECORD: record.to_string()}}}));
}

/// Creates a PersistentVolume, and returns a spec whose PVC binds to it.
pub fn with_volume(site: &Site) -> Value {
    let spec = json!({"storageClassName": site.namespace, "capacity": {"storage": "8Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/nowhere"}});
    site.apply(
        &json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": site.namespace}, "spec": spec}),
    );
    json!({"etcd": {"storage": {"storageClassName": site.namespace}}})
}

pub fn install_with_data(site: &Site) -> Value {
    let spec = with_volume(site);
    site.install("demo", spec.clone());
    eventually("the PVC is bound", || site.get("pvc/data-demo-etcd-0")["status"]["phase"] == "Bound");
    settle(site);
    spec
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn lost_or_damaged_keys_are_never_replaced_while_data_exists() {
    let site = Site::new("keys");
    let _operator = Operator::start(&[&site]);
    let spec = install_with_data(&site);
    let mut saved = site.get(KEYS);

    site.patch(KEYS, json!({"stringData": {"etcd-ca.key": "damaged"}}));
    site.expect("demo", "Stalled", "InvalidSecret", "etcd-ca.key");
    assert_eq!(site.secret("demo-karmada-keys", "etcd-ca.key"), "damaged");
    site.run(&format!("annotate --overwrite {KEYS} karmada-install.io/format=999"));
    site.expect("demo", "Stalled", "InvalidSecret", "a newer operator");

    // The KarmadaInstall and its status are deleted too, so the bound PVC is the only evidence of data.
    site.run(&format!("delete kmi/demo {KEYS}"));
    eventually("the children are gone", || site.versions(CHILDREN).is_empty());
    site.install("demo", spec);
    site.expect("demo", "Stalled", "KeysLost", "PersistentVolumeClaim data-demo-etcd-0");
    assert!(site.get(KEYS).is_null());

    saved["metadata"] = json!({"name": saved["metadata"]["name"], "annotations": saved["metadata"]["annotations"]});
    site.attempt("create -f -", &[], &saved.to_string()).unwrap();
    settle(&site);
    assert_eq!(site.get(KEYS)["data"], saved["data"]);
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_failed_read_is_not_treated_as_a_missing_secret() {
    let site = Site::new("unreadable");
    let _operator = Operator::start(&[&site]);
    site.install("demo", json!({}));
    settle(&site);
    let before = site.list("secrets");

    let mut role = site.get("clusterrole/karmada-install");
    let rules = role["rules"].as_array_mut().unwrap();
    rules.iter_mut().find(|rule| rule["resources"][0] == "secrets").unwrap()["verbs"] =
        json!(["create", "patch", "delete"]);
    site.apply(&json!({"apiVersion": role["apiVersion"], "kind": "Role", "metadata": {"name": "blind"}, "rules": role["rules"]}));
    bind(&site, "Role", "blind", &site);
    site.run("delete rolebinding karmada-install");
    site.expect("demo", "Reconciling", "RequestFailed", "forbidden");
    assert_eq!(site.list("secrets"), before);
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn storage_can_be_corrected_until_a_volume_is_bound_and_not_after() {
    let site = Site::new("storage");
    let _operator = Operator::start(&[&site]);
    site.install("demo", json!({"etcd": {"replicas": 3, "storage": {"storageClassName": "misspelt"}}}));
    site.expect("demo", "Reconciling", "VolumeUnbound", r#"data-demo-etcd-0 is not bound (StorageClass "misspelt")"#);
    assert_eq!(site.get("pdb/demo-etcd")["spec"]["maxUnavailable"], 1);

    let mut spec = install_with_data(&site);
    assert_eq!(site.list("pvc").len(), 1);

    // The change is refused even after the resource is recreated, because the record is stored in the keys Secret.
    site.run("delete kmi/demo");
    spec["etcd"]["storage"]["size"] = json!("1Mi");
    site.install("demo", spec);
    site.expect("demo", "Stalled", "UnsupportedChange", "spec.etcd.storage.size: a volume cannot shrink");
    site.change("demo", json!({"etcd": {"storage": {"size": "1Ti"}}}));
    site.expect("demo", "Stalled", "UnsupportedChange", "let the StorageClass expand volumes");
    assert_eq!(site.list("pvc").len(), 1);
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn going_back_to_retain_keeps_the_data_even_if_the_operator_learns_of_it_late() {
    let site = Site::new("retained");
    let mut operator = Operator::start(&[&site]);
    install_with_data(&site);
    site.change("demo", json!({"deletionPolicy": "Delete"}));
    eventually("the finalizer is set", || site.get("kmi/demo")["metadata"]["finalizers"].is_array());
    let data = || [site.versions("pvc"), site.versions("secrets -l app.kubernetes.io/name=karmada-keys")].concat();
    let before = data();

    operator.terminate();
    site.change("demo", json!({"deletionPolicy": "Retain"}));
    site.run("delete kmi/demo --wait=false");
    let _operator = Operator::start(&[&site]);
    eventually("only the keys are left", || site.get("kmi/demo").is_null() && site.versions(CHILDREN).len() == 1);
    assert_eq!((before.len(), data()), (2, before));
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_users_missing_ca_makes_a_new_install_wait_and_stalls_one_that_uses_it() {
    let site = Site::new("own-ca");
    let _operator = Operator::start(&[&site]);
    site.install("demo", json!({"certificates": {"caSecretRef": {"name": "company"}}}));
    site.expect("demo", "Reconciling", "SecretMissing", "Secret company");
    let certificate = site.create_ca("company");
    let untouched = site.get("secret/company");
    settle(&site);
    assert_eq!(site.secret("demo-karmada-admin", "ca.crt"), certificate);
    assert_eq!(site.get("secret/company"), untouched);

    site.change("demo", json!({"certificates": {"caSecretRef": {"name": "next"}}}));
    site.expect("demo", "Reconciling", "SecretMissing", "Secret next");
    site.change("demo", json!({"certificates": {"caSecretRef": {"name": "company"}}}));
    site.run("delete secret company");
    site.expect("demo", "Stalled", "KeysLost", "Secret company is missing");
    assert_eq!(site.secret("demo-karmada-admin", "ca.crt"), certificate);
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn an_install_that_has_run_reports_lost_data_whatever_its_storage_settings() {
    let site = Site::new("never-new");
    let _operator = Operator::start(&[&site]);
    let spec = install_with_data(&site);
    // No pod runs here, so edit the record to say that Karmada has run.
    edit_record(&site, "minor", json!("v1.18"));
    site.run("delete kmi/demo");
    eventually("only the keys are left", || site.versions(CHILDREN).len() == 1);
    site.run("delete pvc/data-demo-etcd-0");
    let keys = site.get(KEYS);

    site.install("demo", spec);
    for etcd in [json!({}), json!({"storage": {"size": "9Gi"}}), json!({"replicas": 3}), json!({"storage": null})] {
        site.change("demo", json!({"etcd": etcd}));
        site.expect("demo", "Stalled", "DataLost", "Bring back its volume");
        assert_eq!((site.get(KEYS), site.list("pvc,statefulsets")), (keys.clone(), Vec::new()), "{etcd}");
    }
}
