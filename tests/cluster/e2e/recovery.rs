//! Tests of backups as someone on call uses them: with the status, the commands, and each kind of login.

use std::process::Command;

use serde_json::{Value, json};

use super::backups::new_key;
use super::s3::S3;
use super::{admin, ready, running};
use crate::kubectl::{Kubectl, eventually, object, output};
use crate::openssl::{self, NEW_KEY};
use crate::site::Site;
use crate::{PROGRAM, offline, web};

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn a_failing_schedule_shows_and_the_bucket_and_the_key_alone_bring_a_lost_install_back() {
    let (s3, key) = (S3::start(), new_key());
    let (site, karmada) = running("on-call", json!({"components": {"scheduler": {"extraArgs": {"v": "1"}}}}));
    karmada.run("create configmap precious --from-literal a=b");
    let mut backup = S3::location(&site, &key);
    let set_password = |text: &str| site.patch("secret/s3", json!({"stringData": {"AWS_SECRET_ACCESS_KEY": text}}));
    set_password("hunter2");
    backup["schedule"] = json!("* * * * *");
    site.change("demo", json!({"backup": backup}));
    eventually("the install reports the failure", || site.condition("demo", "BackedUp")["reason"] == "BackupFailed");
    let command = |words: &str| offline::run(&format!("{words} -n {}", site.namespace), "");
    let status = command("status").unwrap();
    let cause = format!("the bucket backups at {} answers SignatureDoesNotMatch", S3::endpoint());
    assert!(status.contains(&cause) && !status.contains("hunter2"), "{status}");
    assert!(command("backup create --name refused").unwrap_err().contains(&cause));
    set_password("secret");
    site.expect("demo", "BackedUp", "OnSchedule", "");
    site.change("demo", json!({"backup": {"schedule": null}}));
    ready(&site, "demo");

    let rule = "<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled><Rule><DefaultRetention>\
                <Mode>COMPLIANCE</Mode><Days>1</Days></DefaultRetention></Rule></ObjectLockConfiguration>";
    s3.request("?object-lock=", &["-X", "PUT", "--data-binary", rule]).unwrap();
    let file = command("backup create").unwrap().trim().to_owned();
    assert!(s3.request(&format!("/site/a/{file}"), &["-I"]).unwrap().contains("COMPLIANCE"));
    assert!(command("backup list").unwrap().contains(&file) && command("backup verify").unwrap().contains(&file));
    check_web_identity_and_virtual_hosts(&site);

    let (spec, ca) = (site.get("kmi/demo")["spec"].take(), site.secret("demo-karmada-admin", "ca.crt"));
    site.run(&format!("delete namespace {}", site.namespace));
    std::fs::write(site.file("key.txt"), &key).unwrap();
    std::fs::write(site.file("other.txt"), new_key()).unwrap();
    let without_cluster = |words: &str| {
        let mut program = Command::new(PROGRAM);
        program.args(words.split(' ')).args([
            "--endpoint",
            &S3::endpoint(),
            "--bucket",
            "backups",
            "--prefix",
            "site/a",
        ]);
        let variables = [("AWS_ACCESS_KEY_ID", "tester"), ("AWS_SECRET_ACCESS_KEY", "secret"), ("KUBECONFIG", "/none")];
        output(program.envs(variables).current_dir(&site.folder), "")
    };
    let listed: Value = serde_json::from_str(&without_cluster("backup list -o json").unwrap()).unwrap();
    assert!(listed.as_array().unwrap().iter().any(|one| one["file"] == file && one["verified"] == true));
    assert!(without_cluster("backup verify --key-file key.txt").unwrap().contains("-web-identity.tar.age"));
    assert!(without_cluster("backup verify --key-file other.txt").unwrap_err().contains("the key does not open"));
    site.attempt("create -f -", &[], &without_cluster("restore --key-file key.txt").unwrap()).unwrap();
    command("status --watch").unwrap();
    assert_eq!(admin(&site, "demo", "value").get("configmap/precious")["data"]["a"], "b");
    let mut restored = site.get("kmi/demo")["spec"].take();
    restored.as_object_mut().unwrap().remove("restoreFrom");
    assert_eq!((restored, site.secret("demo-karmada-admin", "ca.crt")), (spec, ca));
}

/// The token service is a mock with the certificate that `openssl req -x509` makes. The API server checks the token.
fn check_web_identity_and_virtual_hosts(site: &Site) {
    let (host, folder) = (S3::host(), site.folder.path());
    openssl::run(
        folder,
        &format!("req -x509 {NEW_KEY} -keyout tls.key -out tls.crt -subj /CN=a -addext subjectAltName=IP:{host}"),
    );
    site.run(&format!("create secret generic store-ca --from-file ca.crt={}", site.file("tls.crt").display()));
    site.run("create serviceaccount karmada-backup");
    let kubectl = Kubectl::clone(site);
    let sts = web::serve_tls(&host, folder, move |request| {
        let token = request.split_once("WebIdentityToken=").unwrap().1.split([' ', '&']).next();
        let spec = json!({"spec": {"token": token, "audiences": ["sts.amazonaws.com"]}});
        let review = object("authentication.k8s.io/v1", "TokenReview", "a", spec).to_string();
        let user = kubectl.attempt("create -f - -o jsonpath={.status.user.username}", &[], &review).unwrap();
        let secret =
            if user.ends_with(":karmada-backup") && request.contains("RoleArn=backups") { "secret" } else { "wrong" };
        format!(
            "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><SessionToken/>\
             <AccessKeyId>tester</AccessKeyId><SecretAccessKey>{secret}</SecretAccessKey>\
             <Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult>\
             </AssumeRoleWithWebIdentityResponse>"
        )
    });

    // Only the name with the bucket in it, `backups.s3.svc`, resolves.
    let dns = site.within("s3");
    dns.apply(&object("v1", "Namespace", "s3", json!({})));
    dns.apply(&object("v1", "Service", "backups", json!({"spec": {"clusterIP": "None"}})));
    let metadata = json!({"labels": {"kubernetes.io/service-name": "backups"}});
    let slice = json!({"metadata": metadata, "addressType": "IPv4", "endpoints": [{"addresses": [host]}]});
    dns.apply(&object("discovery.k8s.io/v1", "EndpointSlice", "backups", slice));
    let identity = json!({"roleARN": "backups", "stsEndpoint": format!("https://{sts}")});
    let s3 = json!({"endpoint": "http://s3.svc:8333", "virtualHosted": true, "secretRef": {"name": "store-ca"}, "webIdentity": identity});
    site.change("demo", json!({"backup": {"s3": s3}}));
    ready(site, "demo");
    offline::run(&format!("backup create --name web-identity -n {}", site.namespace), "").unwrap();
}
