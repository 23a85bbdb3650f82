//! Tests of the ways to install the operator: kustomize, the Helm chart and `manifest`.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::{Kubectl, eventually, output};
use crate::offline::run;
use crate::site::manifest;

const CHART: &str = "deploy/helm/karmada-install";

/// The keys are the kind, the namespace and the name.
type Objects = BTreeMap<String, Value>;

fn parse(yaml: &str) -> Objects {
    let key = |object: &Value| {
        let parts = [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]];
        Vec::from_iter(parts.into_iter().filter_map(Value::as_str)).join("/")
    };
    // kubectl and Helm print the bounds in a schema without a fraction.
    let yaml = regex::Regex::new(r"(imum: \d+)\.0\n").unwrap().replace_all(yaml, "$1\n");
    let objects: Vec<Value> = serde_saphyr::from_str_multiple(&yaml).unwrap();
    objects.into_iter().map(|object| (key(&object), object)).collect()
}

fn kustomize(folder: &str) -> Objects {
    let yaml = output(Command::new("kubectl").args(["kustomize", folder]), "").unwrap();
    parse(&yaml.replace("image: karmada-install\n", "image: r.io/operator:v1\n"))
}

/// Runs Helm with `values`, which get an image unless they have one.
fn helm(cluster: Option<&Kubectl>, words: &str, mut values: Value) -> Result<String, String> {
    values.as_object_mut().unwrap().entry("image").or_insert(json!({"repository": "r.io/operator", "tag": "v1"}));
    let mut helm = Command::new("helm");
    helm.envs(cluster.map(|cluster| ("KUBECONFIG", &cluster.kubeconfig)));
    output(helm.args(words.split(' ')).args(["--values", "-"]), &values.to_string())
}

/// Renders the chart, without the annotations that protect the CRDs.
fn template(namespace: &str, values: Value) -> Objects {
    let yaml = helm(None, &format!("template any {CHART} --namespace {namespace}"), values).unwrap();
    let argo_cd = "argocd.argoproj.io/sync-options: Prune=false,Delete=false";
    parse(&yaml.replace(&format!("  annotations:\n    {argo_cd}\n    helm.sh/resource-policy: keep\n"), ""))
}

#[track_caller]
fn assert_same(left: &Objects, right: &Objects) {
    assert_eq!(Vec::from_iter(left.keys()), Vec::from_iter(right.keys()));
    left.iter().for_each(|(key, object)| assert!(*object == right[key], "{key} differs"));
}

fn operator_may_read_secrets(cluster: &Kubectl, namespace: &str) -> bool {
    let question = "auth can-i get secrets --as system:serviceaccount:operators:karmada-install";
    cluster.within(namespace).attempt(question, &[], "").is_ok()
}

#[test]
#[ignore = "needs kubectl and Helm, which `make test` installs"]
fn kustomize_the_chart_and_manifest_give_the_same_objects() {
    let mut expected = kustomize("deploy");
    assert_same(&parse(&run("manifest --image r.io/operator:v1", "").unwrap()), &expected);
    // Helm creates the namespace itself.
    expected.remove("Namespace/karmada-install-system").unwrap();
    assert_same(&template("karmada-install-system", json!({})), &expected);
    expected.extend(kustomize("deploy/monitoring"));
    let on = json!({"enabled": true});
    let monitoring = json!({"serviceMonitor": on, "alerts": on, "dashboard": on});
    assert_same(&template("karmada-install-system", monitoring), &expected);
    let dashboard = &expected["ConfigMap/karmada-install-system/karmada-install-dashboard"]["data"];
    serde_json::from_str::<Value>(dashboard["karmada-install.json"].as_str().unwrap()).unwrap();

    // YAML would read `no` and `1` as a boolean and a number, unless they are quoted.
    let options = "--image r.io/operator:v1 -n no --pull-secret b --pull-secret a --watch-namespaces 1,no";
    let printed = parse(&run(&format!("manifest {options}"), "").unwrap());
    let values = json!({"imagePullSecrets": [{"name": "b"}, {"name": "a"}], "watchNamespaces": ["1", "no"]});
    assert_same(&template("no", values), &printed);
}

#[test]
#[ignore = "needs Helm, which `make test` installs"]
fn the_chart_applies_each_value_and_names_a_wrong_one() {
    let placement = json!({
        "nodeSelector": {"role": "true"}, "tolerations": [{"operator": "Exists"}], "affinity": {"nodeAffinity": {}},
        "topologySpreadConstraints": [{"maxSkew": 1}], "priorityClassName": "high",
    });
    let (digest, variable) =
        (format!("sha256:{}", "0".repeat(64)), json!({"name": "KARMADA_INSTALL_LOG_FORMAT", "value": "text"}));
    let mut values = json!({
        "image": {"repository": "r.io:5000/a", "digest": digest, "pullPolicy": "Never"}, "replicas": 2,
        "resources": {"limits": {"memory": "2Gi"}}, "extraEnv": [variable], "crds": {"enabled": false},
        "podLabels": {"app.kubernetes.io/name": "other", "team": "a"}, "podAnnotations": {"note": "{{ x }}\n---\n"},
        "alerts": {"enabled": true, "labels": {"release": "prometheus"}},
    });
    values.as_object_mut().unwrap().extend(placement.as_object().unwrap().clone());
    let objects = template("a", values.clone());
    let spec = &objects["Deployment/a/karmada-install"]["spec"];
    let (pod, container) = (&spec["template"], &spec["template"]["spec"]["containers"][0]);
    placement.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(pod["spec"][field], *value));
    assert_eq!(pod["metadata"]["labels"], json!({"app.kubernetes.io/name": "karmada-install", "team": "a"}));
    assert_eq!((&spec["replicas"], &pod["metadata"]["annotations"]), (&json!(2), &values["podAnnotations"]));
    assert_eq!(container["image"], format!("r.io:5000/a:v{}@{digest}", env!("CARGO_PKG_VERSION")));
    assert_eq!([&container["imagePullPolicy"], &container["resources"]["limits"]["memory"]], ["Never", "2Gi"]);
    assert_eq!(container["env"].as_array().unwrap()[1..], [variable]);
    assert_eq!(objects["PrometheusRule/a/karmada-install"]["metadata"]["labels"], values["alerts"]["labels"]);
    assert!(!objects.keys().any(|key| key.starts_with("CustomResourceDefinition")));

    for (values, words) in [
        (json!({"image": {}}), "set image.repository"),
        (json!({"image": {"repository": "r.io/a:1"}}), "/image/repository"),
        (json!({"replica": 2}), "'replica' not allowed"),
        (json!({"watchNamespaces": ["A"]}), "/watchNamespaces/0"),
        (json!({"extraEnv": [{"name": "WATCH_NAMESPACE"}]}), "use watchNamespaces"),
    ] {
        let error = helm(None, &format!("template any {CHART}"), values).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
#[ignore = "needs an API server and Helm, which `make test` installs"]
fn helm_upgrades_the_crds_and_an_uninstall_keeps_them_and_the_installs() {
    let [cluster] = EmptyCluster::start();
    let release = |chart: &str, values| {
        helm(Some(&cluster), &format!("upgrade --install op {chart} -n operators --create-namespace"), values).unwrap()
    };
    let earlier = tempfile::TempDir::new().unwrap();
    output(Command::new("cp").args(["-R", &format!("{CHART}/.")]).arg(earlier.path()), "").unwrap();
    let crd = earlier.path().join("files/crds/karmadabackups.yaml");
    std::fs::write(&crd, std::fs::read_to_string(&crd).unwrap().replace("name: Reason", "name: Earlier")).unwrap();
    let has_earlier_crd =
        || cluster.get("crd/karmadabackups.karmada-install.io")["spec"].to_string().contains("Earlier");

    release(earlier.path().to_str().unwrap(), json!({}));
    eventually("the kind is served", || cluster.attempt("get karmadainstalls", &[], "").is_ok());
    cluster.apply(&manifest("demo", json!({})));
    assert!(has_earlier_crd() && operator_may_read_secrets(&cluster, "kube-system"));

    release(CHART, json!({"watchNamespaces": ["default"]}));
    assert!(!has_earlier_crd());
    eventually("the operator has rights only in the watched namespace", || {
        operator_may_read_secrets(&cluster, "default") && !operator_may_read_secrets(&cluster, "kube-system")
    });

    let before = cluster.list("crds,karmadainstalls");
    let mut uninstall = Command::new("helm");
    output(uninstall.env("KUBECONFIG", &cluster.kubeconfig).args(["uninstall", "op", "-n", "operators"]), "").unwrap();
    assert!(cluster.within("operators").get("deployment/karmada-install").is_null());
    assert!(before.len() == 6 && cluster.list("crds,karmadainstalls") == before);
    release(CHART, json!({}));
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_plain_apply_accepts_the_manifest_and_status_warns_while_no_operator_runs() {
    let [cluster] = EmptyCluster::start();
    let printed = run("manifest --image r.io/operator:v1 -n operators --watch-namespaces default", "").unwrap();
    output(Command::new("kubectl").env("KUBECONFIG", &cluster.kubeconfig).args(["apply", "-f", "-"]), &printed)
        .unwrap();
    eventually("the kind is served", || cluster.attempt("get karmadainstalls", &[], "").is_ok());
    assert!(operator_may_read_secrets(&cluster, "default") && !operator_may_read_secrets(&cluster, "kube-system"));
    cluster.apply(&manifest("demo", json!({})));

    let program = || {
        let mut program = Command::new(PROGRAM);
        program.env("KUBECONFIG", &cluster.kubeconfig).stderr(Stdio::null());
        program
    };
    let warns = || {
        String::from_utf8(program().arg("status").output().unwrap().stdout).unwrap().contains("no operator is running")
    };
    assert!(warns());
    let mut operator = program().args(["run", "--listen=127.0.0.1:0", "--namespaces=operators"]).spawn().unwrap();
    let has_led = std::panic::catch_unwind(|| eventually("the operator leads", || !warns()));
    // A killed operator stays the holder of its Lease.
    operator.kill().and_then(|()| operator.wait()).unwrap();
    has_led.unwrap();
    cluster.patch("lease/karmada-install", json!({"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}));
    assert!(warns());
}
