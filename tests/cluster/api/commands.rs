use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{Operator, settle};
use crate::PROGRAM;
use crate::kubectl::{object, output};
use crate::offline::run;
use crate::site::Site;

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn status_sets_its_exit_code_and_the_program_works_as_a_kubectl_plugin() {
    let site = Site::new("status");
    let status = |more: &[&str]| {
        let mut command = Command::new(PROGRAM);
        command
            .args(["status", "-n", &site.namespace])
            .args(more)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let ended = |child: std::process::Child| {
        let ended = child.wait_with_output().unwrap();
        (ended.status.code().unwrap(), String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap())
    };
    let expect = |child, code, words| {
        assert!(matches!(&ended(child), (got, text) if *got == code && text.contains(words)), "{code} {words}")
    };
    expect(status(&[]), 1, "has no KarmadaInstall");
    site.install("demo", json!({"imagePullSecrets": [{"name": "regcred"}]}));
    expect(status(&["--watch", "--timeout", "1s"]), 3, "the operator has not seen this spec");

    let _operator = Operator::start(&[&site]);
    settle(&site);
    for words in ["pull Secret regcred does not exist", "364 days left", "registry.k8s.io/etcd:3.6.6-0"] {
        expect(status(&[]), 3, words);
    }
    let following = status(&["demo", "--watch"]);
    site.change("demo", json!({"version": "v1.17.0"}));
    expect(following, 4, "Stalled (InvalidSpec): spec.version");

    std::os::unix::fs::symlink(PROGRAM, site.file("kubectl-karmada_install")).unwrap();
    let path = format!("{}:{}", site.folder.path().display(), std::env::var("PATH").unwrap());
    let plugin = output(
        Command::new("kubectl").env("PATH", path).args([
            "karmada-install",
            "kubeconfig",
            "-n",
            &site.namespace,
            "--context",
            "tests",
        ]),
        "",
    );
    assert!(plugin.unwrap().contains("client-key-data"));
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn kubeconfig_for_a_user_runs_no_program_that_the_admin_secret_names() {
    let site = Site::new("edited-admin");
    site.install("demo", json!({"suspend": true}));
    let ran = site.file("ran");
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [ran]});
    let edited = json!({
        "clusters": [{"name": "a", "cluster": {"server": "https://demo.invalid"}}],
        "users": [{"name": "a", "user": {"exec": exec}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "current-context": "a",
    });
    site.apply(&object("v1", "Secret", "demo-karmada-admin", json!({"stringData": {"value": edited.to_string()}})));
    let error = run(&format!("kubeconfig --user ci --cluster-role view -n {}", site.namespace), "").unwrap_err();
    assert!(!ran.exists());
    assert!(error.contains("Secret demo-karmada-admin is not as the operator writes it"), "{error}");
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn kubeconfig_prefers_the_external_address() {
    let site = Site::new("kubeconfig");
    let _operator = Operator::start(&[&site]);
    site.install("demo", json!({"expose": {"externalAddress": "k.example.com:443"}}));
    settle(&site);
    let server = |more: &str| {
        let printed = run(&format!("kubeconfig -o json -n {}{more}", site.namespace), "")?;
        Ok::<_, String>(serde_json::from_str::<Value>(&printed).unwrap()["clusters"][0]["cluster"]["server"].take())
    };
    assert_eq!(server("").unwrap(), "https://k.example.com:443");
    assert_eq!(server(" --internal").unwrap(), format!("https://demo-karmada-apiserver.{}.svc:5443", site.namespace));
    assert_eq!(server(" --server https://localhost:5443").unwrap(), "https://localhost:5443");
    site.install("other", json!({"suspend": true}));
    assert!(server("").unwrap_err().contains("name one of demo, other"));
    assert!(server(" other").unwrap_err().contains("Secret other-karmada-admin does not exist"));
}
