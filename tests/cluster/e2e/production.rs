//! Tests of logins, the audit log, a company's CA, and the additions to pods.

use std::process::Command;

use serde_json::{Value, json};

use super::oidc::Provider;
use super::{create_pull_secret, on_testbed, pods, ready, running};
use crate::PROGRAM;
use crate::kubectl::{Kubectl, eventually, object, output};
use crate::site::Site;

/// Creates a root and two CAs below it, as a company has them. The Secret `company-ca` gets the last, with its chain.
fn create_company_ca(site: &Site) {
    let script = r#"
        new() { openssl req -x509 -newkey rsa:2048 -nodes -keyout $1.key -out $1.crt -subj /DC=com/DC=example/CN=$1 $2; }
        new root && new policy "-CA root.crt -CAkey root.key" && new issuing "-CA policy.crt -CAkey policy.key" &&
        cat issuing.crt policy.crt root.crt >chain.crt"#;
    output(Command::new("sh").args(["-c", script]).current_dir(&site.folder), "").unwrap();
    let [chain, key] = ["chain.crt", "issuing.key"].map(|name| site.file(name).display().to_string());
    site.run(&format!("create secret tls company-ca --cert {chain} --key {key}"));
}

/// Returns the HTTP status of a request from a client that trusts only the company's root.
fn status(site: &Site, path: &str, options: &[&str]) -> String {
    let mut curl = Command::new("curl");
    curl.args(["-sS", "-m", "10", "-o", "/dev/null", "-w", "%{http_code}", "--cacert", "root.crt"]).args(options);
    let url = format!("https://demo-karmada-apiserver.{}.svc:5443{path}", site.namespace);
    output(curl.arg(url).current_dir(&site.folder), "").unwrap()
}

fn audit_events(site: &Site) -> Vec<Value> {
    let log = site.run("logs -l app.kubernetes.io/name=karmada-apiserver --tail -1");
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn check_short_lived_kubeconfig(site: &Site, karmada: &Kubectl) {
    let command = |words: &str| {
        output(
            Command::new(PROGRAM).args(["kubeconfig", "--internal", "-n", &site.namespace]).args(words.split(' ')),
            "",
        )
    };
    assert!(command("--user ci --cluster-role veiw").unwrap_err().contains("no ClusterRole veiw"));
    let text = command("--user ci --cluster-role view --duration 1h").unwrap();
    assert!(!text.contains("client-key"));
    let ci = Kubectl { kubeconfig: site.file("ci"), namespace: "default".into() };
    std::fs::write(&ci.kubeconfig, text).unwrap();
    eventually("the user may read", || ci.attempt("get configmaps", &[], "").is_ok());
    for forbidden in ["get secrets", "create configmap a"] {
        assert!(ci.attempt(forbidden, &[], "").unwrap_err().contains("forbidden"), "{forbidden}");
    }
    assert!(command("--user ci --cluster-role admin").unwrap_err().contains("already has the ClusterRole view"));
    command("--user ci --revoke").unwrap();
    assert!(ci.attempt("get configmaps", &[], "").is_err() && karmada.get("sa/user-ci -n karmada-system").is_null());
    command("--user ci --cluster-role view").unwrap();
    eventually("the old token stays revoked", || {
        ci.attempt("get configmaps", &[], "").is_err_and(|error| error.contains("logged in"))
    });
}

#[test]
#[ignore = "needs a cluster with a node: `make test`"]
fn users_log_in_through_oidc_or_a_short_lived_kubeconfig_and_the_audit_log_names_them() {
    let site = Site::new("logins");
    create_pull_secret(&site);
    create_company_ca(&site);
    let provider = Provider::start(&site);
    let oidc = json!({"issuerURL": provider.url, "clientID": "karmada", "groupsPrefix": "", "caSecretRef": {"name": "login-ca"}});
    let spec = json!({
        "audit": {"enabled": true}, "authentication": {"oidc": oidc, "anonymous": false},
        "certificates": {"caSecretRef": {"name": "company-ca"}},
    });
    site.install("demo", on_testbed(&site, spec));
    let karmada = ready(&site, "demo");
    assert_eq!(["/readyz", "/version", "/healthz"].map(|path| status(&site, path, &[])), ["200", "401", "401"]);

    // A certificate from the company's other CAs must not log in.
    let sibling = "req -x509 -newkey rsa:2048 -nodes -keyout a.key -out a.crt -subj /O=system:masters/CN=a -CA policy.crt -CAkey policy.key";
    crate::openssl::run(site.folder.path(), sibling);
    assert_eq!(status(&site, "/api", &["--cert", "a.crt", "--key", "a.key"]), "401");

    karmada.run("create clusterrolebinding readers --clusterrole view --group readers");
    let with = |audience: &str, group: &str| {
        let token = provider.token(json!({"sub": "reader", "aud": audience, "groups": [group]}));
        status(&site, "/api/v1/configmaps", &["--oauth2-bearer", &token])
    };
    eventually("the token logs in", || with("karmada", "readers") == "200");
    assert_eq!(
        [with("karmada", "others"), with("another", "readers"), with("karmada", "system:masters")],
        ["403", "401", "401"]
    );

    karmada.run("create secret generic audited --from-literal a=hunter2");
    eventually("the audit log has the user and the Secret", || {
        let has =
            |pointer, text: &str| audit_events(&site).iter().any(|event| event.pointer(pointer) == Some(&json!(text)));
        has("/user/username", "oidc:reader") && has("/objectRef/name", "audited")
    });
    assert!(!json!(audit_events(&site)).to_string().contains("aHVudGVyMg"));
    check_short_lived_kubeconfig(&site, &karmada);

    let policy = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- level: Request\n  resources: [{resources: [configmaps]}]\n";
    site.apply(&object("v1", "ConfigMap", "audit", json!({"data": {"mine.yaml": policy}})));
    site.change("demo", json!({"audit": {"policyConfigMapRef": {"name": "audit"}}}));
    ready(&site, "demo");
    pods(&site);
    karmada.run("create configmap audited --from-literal a=in-the-log");
    eventually("the user's policy applies", || json!(audit_events(&site)).to_string().contains("in-the-log"));
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn a_sidecar_is_checked_and_a_change_of_a_mounted_file_rolls_only_its_pods() {
    let (site, _) = running("sidecars", json!({}));
    site.change("demo", json!({"components": {"apiServer": {"extraArgs": {"token-auth-file": "/extra/tokens"}}}}));
    site.expect("demo", "Stalled", "InvalidSpec", "apiServer.extraArgs.token-auth-file: no mount contains");

    let extras = |image: &str| {
        let mounts = json!([{"name": "extra", "mountPath": "/extra"}]);
        json!({
            "extraVolumes": [{"name": "extra", "configMap": {"name": "extra"}}], "extraVolumeMounts": mounts,
            "env": [{"name": "GOGC", "value": "90"}],
            "sidecarContainers": [{"name": "reader", "image": image, "volumeMounts": mounts,
                "command": ["/bin/busybox", "sh", "-c", "trap exit TERM; read line </extra/tokens; echo $line; /bin/busybox sleep 9999 & wait"]}],
        })
    };
    let set = |image| site.change("demo", json!({"etcd": extras(image), "components": {"apiServer": extras(image)}}));
    let set_token = |token: &str| {
        site.apply(&object("v1", "ConfigMap", "extra", json!({"data": {"tokens": format!("{token},a,a\n")}})))
    };
    let uids = |name: &str| site.versions(&format!("pods -l app.kubernetes.io/name={name}"));
    let first = ["etcd", "karmada-scheduler"].map(uids);
    set("localhost:5001/no-such-sidecar:1");
    site.expect("demo", "Reconciling", "ConfigMapMissing", "ConfigMap extra (spec.etcd.extraVolumes[0])");
    set_token("first");
    site.expect(
        "demo",
        "Reconciling",
        "ImagePullFailed",
        "nothing was changed: cannot pull localhost:5001/no-such-sidecar:1",
    );
    assert_eq!(uids("etcd"), first[0]);
    set("localhost:5001/pause:1");
    ready(&site, "demo");

    let all_read = |token: &str| {
        let log = |what| site.attempt(&format!("logs {what} -c reader"), &[], "").unwrap_or_default();
        ["demo-etcd-0", "deployment/demo-karmada-apiserver"].iter().all(|what| log(what).starts_with(token))
    };
    eventually("the sidecars have the file", || all_read("first"));
    set_token("second");
    eventually("new pods have the new file", || all_read("second"));
    ready(&site, "demo");
    assert_eq!(uids("karmada-scheduler"), first[1]);

    // etcd must not be restarted into a pod that cannot start, even when its certificate changes.
    let running = uids("etcd");
    site.run("delete configmap/extra");
    site.expect("demo", "Reconciling", "ConfigMapMissing", "ConfigMap extra");
    site.patch("secret/demo-etcd-identity", json!({"stringData": {"tls.key": "damaged"}}));
    eventually("the StatefulSet has a new template", || {
        site.get("statefulset/demo-etcd")["status"]["updatedReplicas"].is_null()
    });
    assert_eq!(crate::faults::once_stable(|| uids("etcd")), running);
    set_token("second");
    eventually("etcd restarts", || uids("etcd") != running);
    ready(&site, "demo");
}
