//! Validation of KarmadaMembers and KarmadaMemberSources, before the operator contacts any member cluster.

use serde_json::{Value, json};

use super::Operator;
use crate::e2e::members::create_member;
use crate::kubectl::object;
use crate::offline;
use crate::site::{Site, manifest};

#[test]
#[ignore = "needs an API server: `make test`"]
fn a_kubeconfig_that_would_run_a_program_is_refused_unless_the_administrator_allows_it() {
    let site = Site::new("untrusted");
    let (mut operator, mark) = (Operator::start(&[&site]), site.file("ran"));
    let mut kubeconfig: Value = serde_json::from_str(&site.flattened()).unwrap();
    let token = kubeconfig["users"][0]["user"]["token"].as_str().unwrap().to_owned();
    kubeconfig["users"][0]["user"]["exec"] =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [mark]});
    create_member(&site, "edge", &kubeconfig.to_string(), json!({}));
    site.expect("kmm/edge", "Stalled", "KubeconfigRefused", "users[0].user.exec is refused");
    let reported = operator.log() + &site.run("get karmadamembers,events -o yaml");
    assert!(!mark.exists() && !reported.contains(&token) && !reported.contains("touch"));

    assert!(operator.terminate());
    let _operator = Operator::start_with(&[&site], &[("KARMADA_INSTALL_ALLOW_KUBECONFIG", "proxy,exec")]);
    site.expect("kmm/edge", "Reconciling", "InstallNotReady", "KarmadaInstall demo (spec.installRef) does not exist");
    site.run("delete secret/edge kmm/edge --timeout 60s");
}

#[test]
#[ignore = "needs an API server: `make test`"]
fn the_api_server_and_render_refuse_the_same_members_and_sources() {
    let site = Site::new("member-rules");
    let member = |mut spec: Value| {
        spec["kubeconfigSecretRef"] = json!({"name": "a"});
        ("KarmadaMember", spec)
    };
    let sync = |git: Value| member(json!({"configSync": {"manifest": {"configMapRef": {"name": "a"}}, "git": git}}));
    let taint = |key: &str| member(json!({"taints": [{"key": key, "effect": "NoSchedule"}]}));
    let source = |provider: Value| ("KarmadaMemberSource", json!({"provider": provider}));
    for (name, (kind, mut spec), expected) in [
        ("edge.one", member(json!({})), "or set spec.clusterName"),
        ("a", member(json!({"clusterName": "a-impersonator"})), "not end in impersonator"),
        ("a", ("KarmadaMember", json!({})), "set kubeconfigSecretRef, or set syncMode to Pull"),
        ("a", ("KarmadaMember", json!({"syncMode": "Pull", "estimator": {"enabled": true}})), "need a route"),
        ("a", ("KarmadaMember", json!({"syncMode": "Pull", "clusterID": "edge1"})), "must be a UID"),
        ("a", member(json!({"region": "north west"})), "at most 63 letters"),
        ("a", member(json!({"zones": ["a", "b/c"]})), "at most 63 letters"),
        ("a", taint("a b"), "like a label's key"),
        ("a", taint("cluster.karmada.io/not-ready"), "choose another key"),
        ("a", sync(json!({"repo": "https://u:p@git.example"})), "must not hold a user name"),
        ("a", sync(json!({"repo": "r", "dir": "{{cluster}}"})), "the only placeholder"),
        ("a", sync(json!({"repo": "r", "auth": "ssh"})), "auth and secretRef go together"),
        ("a", sync(Value::Null), "set either git or oci"),
        ("a", source(json!({})), "set either preset or custom"),
        ("a", source(json!({"custom": {"keys": ["a"]}})), "set namePattern or clusterNameLabel"),
        ("a", source(json!({"custom": {"keys": ["a"], "namePattern": "*-kubeconfig"}})), "with {cluster} once"),
    ] {
        spec["installRef"] = json!({"name": "demo"});
        let resource = object("karmada-install.io/v1alpha1", kind, name, json!({"spec": spec})).to_string();
        let offline = offline::run("render -f -", &format!("{}\n{resource}", manifest("demo", json!({}))));
        for refusal in [site.attempt("create --dry-run=server -f -", &[], &resource), offline].map(Result::unwrap_err) {
            assert!(refusal.contains(expected), "{refusal}");
        }
    }
    site.create("KarmadaMember", "edge", member(json!({})).1);
    for change in [json!({"syncMode": "Pull"}), json!({"clusterName": "b"}), json!({"installRef": {"name": "b"}})] {
        let refusal =
            site.attempt("patch kmm/edge --type merge -p", &[&json!({"spec": change}).to_string()], "").unwrap_err();
        assert!(refusal.contains("cannot change"), "{refusal}");
    }
    site.within("karmada").attempt("apply --dry-run=client --validate=strict -f examples/fleet", &[], "").unwrap();
}
