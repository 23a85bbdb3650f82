use std::process::Command;

use serde_json::{Value, json};

use super::{CHILDREN, Operator, bind, settle};
use crate::faults::once_stable;
use crate::kstatus::compute_status;
use crate::kubectl::{eventually, output};
use crate::site::{Site, manifest};

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn the_shipped_crds_are_what_the_server_stores_and_applying_them_again_changes_nothing() {
    let site = Site::new("no-fight");
    let shipped = site.run("create --dry-run=client -o json -f crds");
    for crd in serde_json::Deserializer::from_str(&shipped).into_iter::<Value>().map(Result::unwrap) {
        let name = crd["metadata"]["name"].as_str().unwrap();
        assert!(crd["spec"] == site.get(&format!("crd/{name}"))["spec"], "{name}");
    }
    assert!(
        site.run("apply --dry-run=server --namespace karmada-install-system -k deploy")
            .lines()
            .all(|line| line.contains("unchanged"))
    );
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn neither_gitops_annotations_nor_an_operator_restart_change_a_child() {
    let site = Site::new("resynced");
    let mut operator = Operator::start(&[&site]);
    let commit = |token: &str, spec| {
        let mut install = manifest("demo", spec);
        install["metadata"]["annotations"] = json!({"configmanagement.gke.io/token": token});
        install["metadata"]["labels"] = json!({"app.kubernetes.io/managed-by": "configmanagement.gke.io"});
        site.apply(&install);
    };
    let children = || [site.versions(CHILDREN), site.list("secrets").iter().map(Value::to_string).collect()];
    commit("one", json!({}));
    settle(&site);
    let before = children();

    commit("two", json!({}));
    once_stable(|| site.get("kmi/demo")["status"]["applied"].take());
    operator.terminate();
    // Every reconcile applies the StatefulSet last. Its edit must be the only thing that the new process writes.
    site.run("scale statefulset/demo-etcd --replicas 2");
    let operator = Operator::start(&[&site]);
    eventually("the new process has reconciled everything", || operator.log().contains("StatefulSet demo-etcd"));
    assert_eq!(operator.log().matches(r#""applied""#).count(), 1);
    let others = |all: [Vec<String>; 2]| {
        all.concat().into_iter().filter(|line| !line.starts_with("demo-etcd ")).collect::<Vec<_>>()
    };
    assert_eq!((others(children()), site.get("kmi/demo")["metadata"]["generation"].take()), (others(before), json!(1)));
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn olm_is_told_to_wait_while_a_serving_install_rolls_out() {
    let site = Site::new("upgradeable");
    site.define("operators.coreos.com/v2", "OperatorCondition");
    site.apply(
        &json!({"apiVersion": "operators.coreos.com/v2", "kind": "OperatorCondition", "metadata": {"name": "ours"}}),
    );
    site.run("create role olm --verb get,update,patch --resource operatorconditions.operators.coreos.com --resource-name ours");
    bind(&site, "Role", "olm", &site);
    let _operator = Operator::start_with(&[&site], &[("OPERATOR_CONDITION_NAME", "ours")]);
    let upgradeable = || site.get("operatorcondition/ours")["spec"]["conditions"][0].clone();

    site.install("demo", json!({}));
    eventually("a first install does not block OLM", || upgradeable()["status"] == "True");
    // No pod runs here, so edit the status to say that Karmada has run.
    site.patch("kmi/demo --subresource status", json!({"status": {"version": "v1.18.2"}}));
    eventually("OLM is told to wait", || upgradeable()["status"] == "False");
    assert!(upgradeable()["message"].as_str().unwrap().contains(&format!("{}/demo", site.namespace)));
    site.run("delete kmi/demo");
    eventually("OLM may upgrade again", || upgradeable()["status"] == "True");
}

fn lua(value: &Value) -> String {
    match value {
        Value::Object(fields) => format!(
            "{{{}}}",
            fields.iter().map(|(key, field)| format!("[ {key:?} ] = {},", lua(field))).collect::<String>()
        ),
        Value::Array(items) => format!("{{{}}}", items.iter().map(|item| lua(item) + ",").collect::<String>()),
        Value::Null => "nil".into(),
        scalar => scalar.to_string(),
    }
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn the_argo_cd_check_agrees_with_kstatus() {
    let site = Site::new("argo");
    let _operator = Operator::start(&[&site]);
    site.install("demo", json!({}));
    settle(&site);
    site.change("demo", json!({"version": "v1.17.0"}));
    site.expect("demo", "Stalled", "InvalidSpec", "");
    eventually("the stall is recorded", || site.recorder.versions().iter().any(|one| compute_status(one) == "Failed"));
    let mut versions = site.recorder.versions();
    versions.push(json!({"metadata": {"generation": 2}, "status": {"observedGeneration": 2, "conditions": [{"type": "Ready", "status": "True"}]}}));

    let patch: Value = serde_saphyr::from_slice(&std::fs::read("examples/argo-cd/health.yaml").unwrap()).unwrap();
    let script = patch["data"]["resource.customizations.health.karmada-install.io_KarmadaInstall"].as_str().unwrap();
    let health = |install| {
        output(
            Command::new("lua").arg("-"),
            &format!("obj = {}\nio.write((function() {script} end)().status)", lua(install)),
        )
        .unwrap()
    };
    let pairs: std::collections::BTreeSet<_> =
        versions.iter().map(|install| format!("{} {}", compute_status(install), health(install))).collect();
    assert_eq!(Vec::from_iter(pairs), ["Current Healthy", "Failed Degraded", "InProgress Progressing"]);
}
