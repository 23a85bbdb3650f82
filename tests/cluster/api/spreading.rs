//! An upgrade of the operator must not restart pods, so an existing workload gets the anti-affinity only when it rolls.

use serde_json::{Value, json};

use super::{Operator, settle};
use crate::kubectl::eventually;
use crate::site::Site;

fn affinity(site: &Site) -> Value {
    site.get("statefulset/demo-etcd")["spec"]["template"]["spec"]["affinity"].take()
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_workload_without_the_anti_affinity_keeps_its_template_until_it_changes_anyway() {
    let site = Site::new("spreading");
    let mut operator = Operator::start(&[&site]);
    site.install("demo", json!({}));
    settle(&site);
    let spread = affinity(&site);
    assert!(spread["podAntiAffinity"].is_object());
    assert!(operator.terminate());

    // Apply the StatefulSet as an operator without that default would have.
    let mut earlier = site.get("statefulset/demo-etcd");
    earlier["metadata"].as_object_mut().unwrap().remove("resourceVersion");
    earlier["spec"]["template"]["spec"].as_object_mut().unwrap().remove("affinity");
    site.attempt("apply --server-side --field-manager karmada-install -f -", &[], &earlier.to_string()).unwrap();
    let template = || site.get("statefulset/demo-etcd")["spec"]["template"].take();
    let before = template();
    assert!(affinity(&site).is_null());

    operator.restart();
    site.run("scale statefulset/demo-etcd --replicas 0");
    eventually("the edit is repaired", || site.get("statefulset/demo-etcd")["spec"]["replicas"] == 1);
    assert_eq!(template(), before);

    site.change("demo", json!({"etcd": {"podAnnotations": {"restart": "1"}}}));
    eventually("the rollout brings the anti-affinity", || affinity(&site) == spread);
    site.change("demo", json!({"etcd": {"podAnnotations": null}}));
    eventually("the annotation is gone", || template()["metadata"] == before["metadata"]);
    assert_eq!(affinity(&site), spread);
}
