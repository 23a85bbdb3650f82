//! Tests of promotion. They need real Karmada, because Karmada's interpreters find the dependencies.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::running_pod_uids;
use crate::PROGRAM;
use crate::e2e::members::{join, joinable, lock_host, unjoin};
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::{Kubectl, eventually, object};
use crate::site::Site;

pub fn promote(site: &Site, words: &str) -> (i32, Vec<String>, String) {
    run(site, "promote", words)
}

/// Runs `promote` or `demote`. Returns the exit code, the rows of the tree (such as `Secret pull Promoted`) and the
/// whole output.
pub fn run(site: &Site, command: &str, words: &str) -> (i32, Vec<String>, String) {
    let result = Command::new(PROGRAM)
        .args([command, "--timeout=4m", "-n", &site.namespace])
        .args(words.split(' '))
        .output()
        .unwrap();
    let [tree, stderr] = [result.stdout, result.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let row = |line: &str| {
        let words: Vec<_> = line.trim_start_matches(|c: char| !c.is_ascii_alphabetic()).split_whitespace().collect();
        format!("{} {} {}", words[0], words[1].rsplit('/').next().unwrap(), words[2])
    };
    println!("{command} {words}\n{tree}{stderr}");
    (
        result.status.code().unwrap(),
        tree.lines().map(row).filter(|row| !row.starts_with("Namespace")).collect(),
        tree + &stderr,
    )
}

#[track_caller]
pub fn assert_promotes(site: &Site, words: &str, expected: &str) -> String {
    let (code, mut rows, printed) = promote(site, words);
    let mut expected: Vec<_> = expected.split(", ").collect();
    rows.sort();
    expected.sort_unstable();
    assert_eq!((code, rows.iter().map(String::as_str).collect()), (0, expected));
    printed
}

fn names(kubectl: &Kubectl, what: &str) -> Vec<String> {
    kubectl.run(&format!("get {what} -o name")).lines().map(String::from).collect()
}

#[test]
#[ignore = "needs a cluster with a node, and real Karmada: set KARMADA_BIN"]
fn running_workloads_are_promoted_without_a_restart_and_follow_their_policy_not_a_catch_all() {
    let _host = lock_host();
    let [other] = EmptyCluster::start();
    let (site, karmada) = joinable("promote", json!({}));
    let namespace = format!("{}-shop", site.namespace);
    let (shop, templates, elsewhere) = (site.within(&namespace), karmada.within(&namespace), other.within(&namespace));
    site.run(&format!("create namespace {namespace}"));
    eventually("the workloads are accepted", || shop.attempt("apply -f tests/fixtures/shop.yaml", &[], "").is_ok());
    join(&site, "host", &site, json!({}));
    join(&site, "other", &other, json!({}));
    eventually("the pods run", || running_pod_uids(&shop).len() == 6);
    let running = || {
        json!([
            running_pod_uids(&shop),
            shop.get("service/web")["spec"],
            shop.run("get pvc -o jsonpath={..volumeName}")
        ])
    };
    let before = running();

    let kinds = [
        ("apps/v1", "Deployment"),
        ("v1", "ConfigMap"),
        ("v1", "Secret"),
        ("v1", "ServiceAccount"),
        ("v1", "Pod"),
        ("v1", "Namespace"),
    ];
    let all = json!({"spec": {"priority": 1000, "placement": {}, "resourceSelectors": kinds.map(|(version, kind)| json!({"apiVersion": version, "kind": kind}))}});
    karmada.apply(&object("policy.karmada.io/v1alpha1", "ClusterPropagationPolicy", "catch-all", all.clone()));
    let from = format!("-C host --from-namespace {namespace}");
    let unedited = || {
        shop.run("get secrets,serviceaccounts,services,ingresses,configmaps -o jsonpath={.items[*].metadata.resourceVersion}")
    };
    let in_karmada =
        || (names(&karmada, "namespaces,crds,clusterpropagationpolicies"), names(&karmada, "deployments,secrets -A"));
    let (editing, untouched) = (AtomicBool::new(true), (unedited(), in_karmada()));
    std::thread::scope(|threads| {
        let editor = threads.spawn(|| {
            let mut edits = 0;
            while editing.load(Ordering::Relaxed) {
                edits += 1;
                shop.run(&format!("annotate --overwrite deployment/web edit={edits}"));
            }
            edits
        });
        let previewed = promote(&site, &format!("{from} deployment/web --preview"));
        editing.store(false, Ordering::Relaxed);
        assert_eq!(
            previewed.1,
            ["Deployment web Planned", "ConfigMap shared Planned", "ServiceAccount web Planned", "Secret pull Planned"]
        );
        assert_eq!(shop.get("deployment/web")["metadata"]["annotations"]["edit"], editor.join().unwrap().to_string());
    });
    assert_eq!((unedited(), in_karmada()), untouched);

    editing.store(true, Ordering::Relaxed);
    std::thread::scope(|threads| {
        threads.spawn(|| {
            while editing.load(Ordering::Relaxed) {
                shop.run(&format!("annotate --overwrite deployment/web edit={}", fastrand::u32(..)));
            }
        });
        let code = promote(&site, &format!("{from} deployments -l tier=front --name web --no-wait")).0;
        editing.store(false, Ordering::Relaxed);
        assert_eq!(code, 0);
    });
    let four = "Deployment web Promoted, ConfigMap shared Promoted, ServiceAccount web Promoted, Secret pull Promoted";
    assert_promotes(&site, &format!("{from} deployments -l tier=front --name web"), four);

    // A PropagationPolicy takes priority over every ClusterPropagationPolicy.
    let mut local = all;
    local["spec"]["resourceSelectors"] = json!([{"apiVersion": "apps/v1", "kind": "Deployment"}]);
    templates.apply(&object("policy.karmada.io/v1alpha1", "PropagationPolicy", "catch-all", local));
    karmada.run("delete clusterpropagationpolicy/catch-all");
    templates.run("create secret generic cart --from-literal password=another");
    let (code, rows, printed) = promote(&site, &format!("{from} deployment/cart --name cart"));
    assert!(code == 4 && rows.contains(&"Secret cart Conflict".into()) && printed.contains("differs in data.password"));
    assert!(templates.get("deployment/cart").is_null() && templates.secret("cart", "password") == "another");
    assert!(
        !site.get("kmp/cart")["status"].to_string().contains(&BASE64_STANDARD.encode("hunter2"))
            && shop.secret("cart", "password") == "hunter2"
    );
    templates.run("delete secret/cart");
    let shared = "Deployment cart Promoted, ConfigMap shared Reused, Secret cart Promoted, ServiceAccount web Reused, Secret pull Reused";
    assert_promotes(&site, &format!("{from} deployment/cart --name cart"), shared);
    assert_promotes(
        &site,
        &format!("{from} deployment/search"),
        "Deployment search Promoted, ConfigMap tuning Absent, ConfigMap kube-root-ca.crt Skipped",
    );
    assert_eq!(
        templates.get("deployment/search")["metadata"]["labels"]["resourcetemplate.karmada.io/retain-replicas"],
        "true"
    );
    let rest = "StatefulSet db Promoted, PersistentVolumeClaim dumps Promoted, Service web Promoted, Ingress web Promoted, Secret web-tls Promoted, \
                PersistentVolumeClaim data-db-0 Skipped, Job import Promoted, Pod debug Promoted, Pod db-0 Skipped";
    assert_promotes(&site, &format!("{from} sts,svc,ing,jobs,pod/debug,pod/db-0 --all"), rest);
    assert_eq!(running(), before);
    assert!(other.get(&format!("namespace/{namespace}")).is_null());
    assert!(!karmada.run("get works -n karmada-es-other -o json").contains(&namespace));

    let policy = site.get("kmp/cart")["status"]["policy"].take();
    site.run("delete karmadapromotions --all");
    templates.patch("configmap/shared", json!({"data": {"color": "green"}}));
    let both = json!({"spec": {"placement": {"clusterAffinity": {"clusterNames": ["host", "other"]}}}});
    karmada.patch(&format!("clusterpropagationpolicy/{}", policy.as_str().unwrap()), both);
    eventually("the workload and all that it needs reach the second member", || {
        elsewhere.list("deployment/cart secret/cart secret/pull serviceaccount/web configmap/shared").len() == 5
    });
    assert!(elsewhere.get("deployment/web").is_null());

    // Repeating the promotion copies nothing from the member.
    templates.run("delete secret/cart");
    assert_eq!(promote(&site, &format!("{from} deployment/cart --name cart --no-wait")).0, 0);
    assert!(templates.get("secret/cart").is_null() && !shop.get("secret/cart").is_null());
    assert_eq!((running(), &shop.get("configmap/shared")["data"]["color"]), (before.clone(), &json!("green")));

    // The catch-all policy for Deployments still exists, and must not get hold of the template.
    let uid = shop.get("deployment/cart")["metadata"]["uid"].take();
    let (code, rows, _) = run(&site, "demote", "cart");
    assert_eq!((code, rows), (0, vec!["Deployment cart Removed".into(), "Secret cart Removed".into()]));
    assert!(shop.get("deployment/cart")["metadata"]["labels"]["karmada.io/managed"].is_null());
    assert!(!elsewhere.get("deployment/cart").is_null() && !templates.get("configmap/shared").is_null());
    assert_eq!((shop.get("deployment/cart")["metadata"]["uid"].take(), running()), (uid, before));
    unjoin(&site, "host");
    site.run(&format!("delete namespace {namespace} --wait=false"));
}

/// Runs the stand-in as an interpreter webhook for Widgets, under a name that only the cluster's DNS knows.
fn start_interpreter(site: &Site, karmada: &Kubectl) {
    let host = format!("interpreter.{}.svc", site.namespace);
    let request = format!(
        "req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=a -addext subjectAltName=DNS:{host}"
    );
    crate::openssl::run(site.folder.path(), &request);
    site.run(&format!(
        "create secret tls interpreter --cert {} --key {}",
        site.file("tls.crt").display(),
        site.file("tls.key").display()
    ));
    let restricted = json!({"runAsNonRoot": true, "runAsUser": 1, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}});
    let container = json!({"name": "main", "image": "localhost:5001/base/interpreter:1", "securityContext": restricted, "volumeMounts": [{"name": "tls", "mountPath": "/tls"}]});
    let spec = json!({"containers": [container], "volumes": [{"name": "tls", "secret": {"secretName": "interpreter"}}], "terminationGracePeriodSeconds": 1});
    site.apply(&object(
        "v1",
        "Pod",
        "interpreter",
        json!({"metadata": {"labels": {"app": "interpreter"}}, "spec": spec}),
    ));
    site.run("expose pod/interpreter --port 443 --target-port 8443");
    site.run("wait pod/interpreter --for condition=Ready --timeout 60s");
    let hook = json!({
        "name": "widgets.example.com",
        "clientConfig": {"url": format!("https://{host}/"), "caBundle": BASE64_STANDARD.encode(site.secret("interpreter", "tls.crt"))},
        "rules": [{"operations": ["InterpretDependency"], "apiGroups": ["example.com"], "apiVersions": ["v1"], "kinds": ["Widget"]}],
        "interpreterContextVersions": ["v1alpha1"],
        "timeoutSeconds": 3,
    });
    karmada.apply(&object(
        "config.karmada.io/v1alpha1",
        "ResourceInterpreterWebhookConfiguration",
        "hooks",
        json!({"webhooks": [hook]}),
    ));
}

#[test]
#[ignore = "needs a cluster with a node, and real Karmada: set KARMADA_BIN"]
fn each_kind_of_interpreter_is_asked_and_one_that_fails_is_named() {
    let [member] = EmptyCluster::start();
    let (site, karmada) = joinable("interpret", json!({}));
    let kinds = [
        ("source.toolkit.fluxcd.io/v1", "GitRepository"),
        ("example.com/v1", "Widget"),
        ("example.com/v1", "Gadget"),
        ("example.com/v1", "Plain"),
    ];
    kinds.iter().for_each(|(api_version, kind)| member.define(api_version, kind));
    join(&site, "edge", &member, json!({}));
    ["apps", "common"].iter().for_each(|name| drop(member.run(&format!("create namespace {name}"))));
    let (apps, from) = (member.within("apps"), "-C edge --from-namespace apps");
    let create = |index: usize, name: &str, spec: Value| {
        apps.apply(&object(kinds[index].0, kinds[index].1, name, json!({"spec": spec})))
    };

    apps.run("create secret generic git --from-literal a=b");
    create(0, "fleet", json!({"secretRef": {"name": "git"}}));
    create(0, "odd", json!({"secretRef": "not a map", "verify": 7}));
    create(3, "plain", json!({}));
    let crds = names(&karmada, "crds");
    let flux = "GitRepository fleet Planned, CustomResourceDefinition gitrepositories.source.toolkit.fluxcd.io Planned, Secret git Planned";
    assert_promotes(&site, &format!("{from} GitRepository.v1.source.toolkit.fluxcd.io/fleet --preview"), flux);
    assert_eq!(names(&karmada, "crds"), crds);
    let (code, _, printed) = promote(&site, &format!("{from} GitRepository.v1.source.toolkit.fluxcd.io/odd --preview"));
    assert!(code == 4 && printed.contains("Karmada's own interpreter for GitRepository gave no dependencies"));
    eventually("the CRD is gone", || names(&karmada, "crds") == crds);
    assert_promotes(
        &site,
        &format!("{from} GitRepository.v1.source.toolkit.fluxcd.io/fleet"),
        &flux.replace("Planned", "Promoted"),
    );
    let printed = assert_promotes(
        &site,
        &format!("{from} Plain.v1.example.com/plain"),
        "Plain plain Promoted, CustomResourceDefinition plains.example.com Promoted",
    );
    assert!(printed.contains("no interpreter for this kind"));

    // A Gadget and a Widget depend on each other. They also depend on objects selected by label, an object in another
    // namespace, and a cluster-scoped object.
    start_interpreter(&site, &karmada);
    let script = |body: &str| {
        let lua = format!("function GetDependencies(object) {body} end");
        let spec = json!({"target": {"apiVersion": "example.com/v1", "kind": "Gadget"}, "customizations": {"dependencyInterpretation": {"luaScript": lua}}});
        karmada.apply(&object(
            "config.karmada.io/v1alpha1",
            "ResourceInterpreterCustomization",
            "gadgets",
            json!({"spec": spec}),
        ));
    };
    let need = |api_version, kind, name| json!({"apiVersion": api_version, "kind": kind, "name": name});
    let by_label =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "labelSelector": {"matchLabels": {"for": "widget"}}});
    let mut in_common = need("v1", "ConfigMap", "site");
    in_common["namespace"] = json!("common");
    create(1, "one", json!({"needs": [need("example.com/v1", "Gadget", "two"), by_label]}));
    create(
        2,
        "two",
        json!({"needs": [need("example.com/v1", "Widget", "one"), in_common, need("rbac.authorization.k8s.io/v1", "ClusterRole", "reader")]}),
    );
    member.run("create clusterrole reader --verb get --resource pods");
    member.run("create configmap site -n common");
    for name in ["first", "second"] {
        apps.apply(&object("v1", "ConfigMap", name, json!({"metadata": {"labels": {"for": "widget"}}})));
    }
    script("return object.no.such");
    let (code, _, printed) = promote(&site, &format!("{from} Gadget.v1.example.com/two"));
    assert!(
        code == 4
            && printed.contains("ResourceInterpreterCustomization gadgets gave no dependencies of Gadget apps/two")
    );
    script("return object.spec.needs");
    eventually("the CRD is gone", || karmada.get("crd/gadgets.example.com").is_null());
    let all = "Gadget two Promoted, Widget one Promoted, ConfigMap first Promoted, ConfigMap second Promoted, ConfigMap site Promoted, \
               ClusterRole reader Promoted, CustomResourceDefinition gadgets.example.com Promoted, CustomResourceDefinition widgets.example.com Promoted";
    assert_promotes(&site, &format!("{from} Gadget.v1.example.com/two"), all);
    assert_eq!(apps.get("widget/one")["metadata"]["labels"]["karmada.io/managed"], "true");

    site.run("delete pod/interpreter");
    create(1, "three", json!({}));
    let (code, _, printed) = promote(&site, &format!("{from} Widget.v1.example.com/three"));
    assert!(code == 4 && printed.contains("the interpreter webhook hooks/widgets.example.com gave no dependencies"));
    member.run("create clusterrole writer --verb update --resource pods");
    assert_promotes(&site, "-C edge clusterrole/writer", "ClusterRole writer Promoted");
}
