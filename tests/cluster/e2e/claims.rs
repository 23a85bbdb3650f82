//! Tests with PVCs that users create or delete under the names that etcd's members use.

use std::time::Duration;

use serde_json::json;

use super::lasting::scale;
use super::running;

#[test]
#[ignore = "needs a cluster with a node: `make test`"]
fn a_users_pvc_is_never_deleted_and_an_etcd_member_uses_it_only_if_it_is_offered() {
    let (site, _) = running("claims", json!({}));
    let labels = site.get("pvc/data-demo-etcd-0")["metadata"]["labels"].take();
    site.create_claim("data-demo-etcd-1", json!({}), None);
    site.create_claim("data-demo-etcd-3", json!({"labels": labels}), None);
    let theirs =
        || site.run("get pvc/data-demo-etcd-1 pvc/data-demo-etcd-3 -o jsonpath={..metadata.uid}{..deletionTimestamp}");
    let before = theirs();
    // The operator checks an idle etcd about every 30 s.
    std::thread::sleep(Duration::from_secs(45));
    assert_eq!(theirs(), before);

    site.change("demo", json!({"etcd": {"replicas": 3}}));
    site.expect(
        "demo",
        "Stalled",
        "NameTaken",
        "PersistentVolumeClaim data-demo-etcd-1, which this install did not create",
    );
    assert_eq!(site.get("statefulset/demo-etcd")["spec"]["replicas"], 1);

    site.run("annotate pvc/data-demo-etcd-1 karmada-install.io/offered-to=demo");
    scale(&site, 3);
    site.change("demo", json!({"etcd": {"replicas": 1}}));
    site.expect("demo", "Ready", "Ready", "");
    crate::kubectl::eventually("the operator's own PVC is gone", || site.get("pvc/data-demo-etcd-2").is_null());
    assert_eq!(theirs(), before);
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn the_only_member_is_not_restarted_while_its_pvc_is_being_deleted() {
    let (site, karmada) = running("doomed", json!({}));
    karmada.run("create secret generic precious --from-literal a=b");
    let pod = || site.get("pod/demo-etcd-0")["metadata"]["uid"].take();
    let before = pod();
    site.run("delete pvc/data-demo-etcd-0 --wait=false");
    site.change("demo", json!({"etcd": {"extraArgs": {"log-level": "warn"}}}));
    site.expect("demo", "Reconciling", "PodBlocked", "data-demo-etcd-0 is being deleted");
    assert_eq!(pod(), before);

    scale(&site, 3);
    assert_ne!(pod(), before);
    assert_eq!(karmada.secret("precious", "a"), "b");
}
