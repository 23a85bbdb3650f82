//! Tests of the decisions about an old install that is laid out like a Helm release named `old`.

use std::process::Command;
use std::sync::LazyLock;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::spec::{self, Given};
use super::stopping::{CONTROLLERS, Change, SERVERS, Stopping};
use super::{OldInstall, OldObjects, obstacles, undo};
use crate::api::{Installer, KarmadaInstall};
use crate::desired::{Desired, OldNames};
use crate::object::{Kind, text_map, without_nulls};
use crate::pki::SecretData;

/// A CA, a certificate from it, and a certificate from no known CA.
static FILES: LazyLock<SecretData> = LazyLock::new(|| {
    let folder = tempfile::TempDir::new().unwrap();
    let names = "-addext subjectAltName=DNS:*.karmada.svc,DNS:localhost,IP:192.0.2.1";
    for (stem, more) in
        [("ca", String::new()), ("tls", format!("-CA ca.crt -CAkey ca.key {names}")), ("other", String::new())]
    {
        let words =
            format!("req -x509 -newkey rsa:2048 -nodes -keyout {stem}.key -out {stem}.crt -subj /CN={stem} {more}");
        assert!(
            Command::new("openssl")
                .args(words.split_whitespace())
                .current_dir(&folder)
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    let files = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap());
    files.map(|file| (file.file_name().into_string().unwrap(), std::fs::read_to_string(file.path()).unwrap())).collect()
});

const ETCD: &str = "--etcd-servers=https://etcd:2379 --etcd-cafile=/pki/ca.crt --etcd-certfile=/pki/tls.crt --etcd-keyfile=/pki/tls.key";

fn workload(name: &str, image: &str, flags: &str) -> Value {
    let program = image.rsplit('/').next().unwrap().split(':').next().unwrap();
    let container = json!({
        "name": name, "image": image, "command": [program], "args": Vec::from_iter(flags.split_whitespace()),
        "volumeMounts": [{"name": "pki", "mountPath": "/pki"}], "ports": [{"name": "http", "containerPort": 5443}],
    });
    let pod = json!({"containers": [container], "volumes": [{"name": "pki", "secret": {"secretName": "old-cert"}}]});
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod});
    json!({"metadata": {"name": name, "namespace": "karmada"}, "spec": {"replicas": 2, "selector": {}, "template": template}})
}

/// The objects by name. The Service is under `service`.
fn release() -> Value {
    let karmada = |name: &str, flags: &str| {
        workload(&format!("old-{name}"), &format!("r.io/karmada/karmada-{name}:v1.17.5"), flags)
    };
    let api = format!(
        "{ETCD} --secure-port=5443 --client-ca-file=/pki/ca.crt --tls-cert-file=/pki/tls.crt --bind-address=0.0.0.0 \
         --service-account-signing-key-file=/pki/tls.key --service-account-issuer=https://a.example.com \
         --service-cluster-ip-range=10.96.0.0/12 --runtime-config="
    );
    let signer =
        "--cluster-signing-cert-file=/pki/ca.crt --cluster-signing-key-file=/pki/ca.key --cluster-name=karmada";
    let spec =
        json!({"selector": {"app": "old-apiserver"}, "ports": [{"port": 443, "targetPort": 5443, "nodePort": 32443}]});
    let labels = json!({"karmada.io/bootstrapping": "service-defaults"});
    json!({
        "api": workload("old-apiserver", "r.io/kube-apiserver:v1.35.2", &api),
        "signer": workload("old-kube-controller-manager", "r.io/kube-controller-manager:v1.35.2", signer),
        "aggregated": karmada("aggregated-apiserver", ETCD),
        "webhook": karmada("webhook", "--bind-address=$(POD_IP)"),
        "controllers": karmada("controller-manager", "--feature-gates=PropagateDeps=false,Failover=true --v 2"),
        "scheduler": karmada("scheduler", "--enable-scheduler-estimator=true"),
        "search": karmada("search", ETCD),
        "etcd": workload("etcd", "quay.io/coreos/etcd:v3.6.6", "--name etcd-0 --quota-backend-bytes=4000000000"),
        "service": {"metadata": {"name": "old-apiserver", "namespace": "karmada", "labels": labels}, "spec": spec},
    })
}

fn container<'a>(release: &'a mut Value, name: &str) -> &'a mut Value {
    &mut release[name]["spec"]["template"]["spec"]["containers"][0]
}

fn with_flag(name: &str, flag: &str) -> Value {
    let mut release = release();
    container(&mut release, name)["args"].as_array_mut().unwrap().push(flag.into());
    release
}

fn edited(pointer: &str, field: &str, value: Value) -> Value {
    let mut release = release();
    release.pointer_mut(pointer).unwrap()[field] = value;
    release
}

fn objects(release: &Value) -> OldObjects {
    let mut objects = OldObjects::default();
    for (name, object) in release.as_object().unwrap().clone() {
        match name.as_str() {
            "service" => objects.services.push(serde_json::from_value(object).unwrap()),
            "etcd" => objects.stateful_sets.push(serde_json::from_value(object).unwrap()),
            _ => objects.deployments.push(serde_json::from_value(object).unwrap()),
        }
    }
    objects
}

fn found(release: &Value) -> OldInstall {
    let old = objects(release).find(&OldNames::new(Installer::Helm, Some("old"))).unwrap();
    OldInstall { mounted: [(Kind::Secret.within("karmada", "old-cert"), FILES.clone())].into(), ..old }
}

fn written(release: &Value) -> (KarmadaInstall, String) {
    let given =
        Given { name: "main", version: None, image: None, node_addresses: &["192.0.2.9".into(), "192.0.2.1".into()] };
    let (install, notes) = spec::write(&found(release), &objects(release), given).unwrap();
    (install, notes.join("\n"))
}

#[test]
fn an_install_is_recognised_by_the_marks_of_its_installer() {
    let operator = json!({"app.kubernetes.io/managed-by": "karmada-operator", "app.kubernetes.io/instance": "demo"});
    for (name, labels, expected) in [
        ("old-apiserver", json!({}), "the Helm release old"),
        ("demo-karmada-apiserver", operator, "the Karmada resource demo"),
        ("karmada-apiserver", json!({"karmada.io/bootstrapping": "app-defaults"}), "the install of karmadactl"),
        ("demo-karmada-apiserver", json!({"app.kubernetes.io/managed-by": "karmada-install"}), ""),
    ] {
        let all = objects(&edited("/api", "metadata", json!({"name": name, "labels": labels}))).installs();
        assert_eq!(String::from_iter(all.iter().map(ToString::to_string)), expected);
    }
    let error = objects(&release()).find(&OldNames::new(Installer::Helm, Some("other"))).err().unwrap();
    assert!(error.contains("no Deployment other-apiserver"), "{error}");
}

#[test]
fn the_spec_has_the_old_images_replicas_flags_add_ons_and_address() {
    let ((install, notes), two) = (written(&release()), json!({"replicas": 2}));
    let expected = json!({
        "tag": "v1.17.5", "registry": "r.io", "registryLayout": "Upstream", "kubernetes": {"tag": "v1.35.2"},
        "etcd": {"registry": "quay.io/coreos", "tag": "v3.6.6", "replicas": 3, "extraArgs": {"quota-backend-bytes": "4000000000"}},
        "components": {
            "apiServer": {"replicas": 2, "extraArgs": {"service-account-issuer": "https://a.example.com"}},
            "kubeControllerManager": two, "aggregatedAPIServer": two, "webhook": two, "scheduler": two,
            "controllerManager": {"replicas": 2, "extraArgs": {"v": "2", "cluster-monitor-grace-period": "360s"}, "featureGates": {"Failover": true, "PropagateDeps": false}},
            "search": {"enabled": true, "replicas": 2},
        },
        "expose": {"externalAddress": "192.0.2.1:32443", "extraSANs": ["*.karmada.svc", "192.0.2.1"]},
        "adoptFrom": {"installer": "Helm", "name": "old"},
    });
    assert_eq!(without_nulls(json!(install.spec)), expected);
    assert!(["has 2 members", "no PVC", "Failover"].iter().all(|words| notes.contains(words)), "{notes}");
    assert_eq!(obstacles::in_old(&found(&release()), None, Timestamp::now()), [""; 0]);
    assert_eq!(obstacles::in_spec(&found(&release()), &Desired::new(&install).unwrap()), [""; 0]);
}

#[test]
fn a_flag_is_carried_over_or_a_note_says_why_not() {
    for (flag, carried, note) in [
        ("--oidc-ca-file=/pki/other.crt", Some("/etc/adopted/oidc-ca-file/other.crt"), "keep that object"),
        ("--encryption-provider-config=/pki/e", Some("/etc/adopted/encryption-provider-config/e"), "keep that object"),
        ("--oidc-issuer-url=https://a.example.com/a", Some("https://a.example.com/a"), ""),
        ("--disable-admission-plugins=", Some(""), ""),
        ("--namespace-sync-period=1m", Some("1m"), ""),
        ("--audit-log-path=/var/log/audit", None, "is not from a Secret"),
        ("--external-hostname=$(NODE)", None, "has a variable"),
        ("--requestheader-allowed-names=proxy", None, "the operator sets it"),
    ] {
        let release = with_flag("api", flag);
        let ((install, notes), name) = (written(&release), flag[2..].split('=').next().unwrap());
        assert_eq!(json!(install.spec)["components"]["apiServer"]["extraArgs"][name].as_str(), carried, "{flag}");
        assert!(notes.contains(note) && notes.contains(name) != note.is_empty(), "{flag}: {notes}");
        let desired = Desired::new(&install).unwrap();
        crate::desired::file_flags::check(&desired, None).unwrap();
        assert_eq!(obstacles::in_spec(&found(&release), &desired), [""; 0]);
    }
}

#[test]
fn an_image_that_no_rule_leads_to_is_pinned() {
    let mut release = release();
    container(&mut release, "webhook")["image"] = json!("own/hook:1");
    let (install, notes) = written(&release);
    assert_eq!(json!(install.spec)["components"]["webhook"]["image"], "own/hook:1");
    assert!(notes.contains("karmada-webhook is pinned"));
}

#[test]
fn an_old_install_that_is_not_as_expected_is_blocked() {
    let (pod, marks) = ("/api/spec/template/spec", json!({"karmada-install.io/adopted-by": "other/old-apiserver"}));
    for (release, words) in [
        (with_flag("signer", "--cluster-signing-key-file=/pki/gone.key"), "has no key gone.key"),
        (with_flag("signer", "--cluster-signing-key-file=/pki/other.key"), "does not belong"),
        (with_flag("signer", "--cluster-signing-key-file=/node/ca.key"), "from a Secret"),
        (with_flag("api", "--tls-cert-file=/pki/other.crt"), "not from Karmada's CA"),
        (with_flag("api", "--client-ca-file=/pki/other.crt"), "lacks the CA"),
        (with_flag("api", "--service-account-issuer=b"), "several"),
        (with_flag("api", "--etcd-prefix=/registry/karmada"), "--etcd-prefix"),
        (with_flag("search", "--etcd-servers=https://other"), "second etcd"),
        (with_flag("api", "--encryption-provider-config=/node/config"), "decrypt the data first"),
        (with_flag("api", "--secure-port=6443"), "--secure-port=5443"),
        (edited(pod, "hostNetwork", json!(true)), "node's address"),
        (edited("/service/spec/ports/0", "targetPort", json!("http")), "names its targetPort"),
        (edited("/controllers/spec/template/spec/containers/0", "image", json!("a/b:v1.14.0")), "Karmada v1.14"),
        (edited("/webhook/metadata", "annotations", marks), "KarmadaInstall other has already stopped it"),
    ] {
        let all = obstacles::in_old(&found(&release), Some("main"), Timestamp::now());
        assert!(all.len() == 1 && all[0].contains(words), "{words}: {all:?}");
    }
}

#[test]
fn a_spec_that_would_lock_out_clients_or_hide_data_is_blocked() {
    let release = with_flag("api", "--encryption-provider-config=/pki/e");
    for (pointer, field, value, words) in [
        ("/spec", "tag", json!("v1.18.2"), "spec.tag leads to"),
        ("/spec/kubernetes", "tag", json!("v1.36.2"), "spec.kubernetes.tag"),
        ("/spec/components", "search", json!(null), "enable it"),
        ("/spec/components/controllerManager/extraArgs", "cluster-monitor-grace-period", json!("5m"), "could evict"),
        ("/spec/expose", "extraSANs", json!([]), "extraSANs: *.karmada.svc"),
        ("/spec/components/apiServer/extraArgs", "service-cluster-ip-range", json!("10.0.0.0/8"), "\"10.96.0.0/12\""),
        (
            "/spec/components/apiServer",
            "extraArgs",
            json!({"service-account-issuer": "https://a.example.com"}),
            "encrypts",
        ),
    ] {
        let mut install = json!(written(&release).0);
        install.pointer_mut(pointer).unwrap()[field] = value;
        let all =
            obstacles::in_spec(&found(&release), &Desired::new(&serde_json::from_value(install).unwrap()).unwrap());
        assert!(all.len() == 1 && all[0].contains(words), "{words}: {all:?}");
    }
}

/// Applies a JSON merge patch to the object of the release that has this kind and name.
fn apply(release: &mut Value, Change { id, patch, .. }: Change) {
    let is_target = |(key, object): &(&String, &mut Value)| {
        object["metadata"]["name"] == id.name && (*key == "service") == (id.kind == Kind::Service)
    };
    json_patch::merge(release.as_object_mut().unwrap().iter_mut().find(is_target).unwrap().1, &patch);
}

#[test]
fn stopping_never_touches_etcd_and_is_undone_exactly_even_after_someone_has_interfered() {
    let (mut release, selector) = (release(), text_map([("name", "new")]));
    let changes = |release: &Value| {
        let stopping = Stopping { old: &found(release), install: "main" };
        let all = [stopping.scale_down(&CONTROLLERS), stopping.scale_down(&SERVERS), stopping.redirect(&selector)];
        Vec::from_iter(all.into_iter().flatten())
    };
    changes(&release).into_iter().for_each(|change| apply(&mut release, change));
    assert_eq!((changes(&release).len(), &release["service"]["spec"]["selector"]), (0, &json!({"name": "new"})));
    assert_eq!((&release["etcd"], &release["service"]["metadata"]["labels"]), (&self::release()["etcd"], &json!({})));

    let why_not_stopped = |release: &Value| Stopping { old: &found(release), install: "main" }.why_not_stopped();
    let mut unmarked = release.clone();
    unmarked["api"]["metadata"]["annotations"].take();
    assert!(why_not_stopped(&release).is_none() && why_not_stopped(&unmarked).unwrap().contains("by hand"));

    release["api"]["spec"]["replicas"] = json!(7);
    assert!(why_not_stopped(&release).unwrap().contains("old-apiserver of the old install runs again"));
    release["service"]["spec"]["selector"]["app"] = json!("old-apiserver");
    assert_eq!(changes(&release).len(), 2);
    changes(&release).into_iter().for_each(|change| apply(&mut release, change));
    for object in release.as_object_mut().unwrap().values_mut() {
        let metadata = serde_json::from_value(object["metadata"].clone()).unwrap();
        assert_eq!(undo::patch(&metadata, "other"), None);
        json_patch::merge(object, &undo::patch(&metadata, "main").unwrap_or(Ok(json!({}))).unwrap());
        object["metadata"].as_object_mut().unwrap().retain(|_, field| *field != json!({}));
    }
    assert_eq!(release, self::release());
}

#[test]
fn an_api_server_that_the_user_has_stopped_does_not_look_as_if_it_was_moved_back() {
    let mut release = edited("/api/spec", "replicas", json!(0));
    let changes =
        Stopping { old: &found(&release), install: "main" }.scale_down(&[&CONTROLLERS[..], &SERVERS].concat());
    changes.into_iter().for_each(|change| apply(&mut release, change));
    assert_eq!(Stopping { old: &found(&release), install: "main" }.why_not_stopped(), None);
}

#[test]
fn only_running_pods_of_the_old_deployments_are_awaited() {
    let pod = |owner: &str, phase: &str| {
        let owners = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "uid": "1"}]);
        let metadata = json!({"name": format!("{owner} {phase}"), "labels": {"pod-template-hash": "abc"}, "ownerReferences": owners});
        serde_json::from_value(json!({"metadata": metadata, "status": {"phase": phase}})).unwrap()
    };
    let pods = [
        pod("old-apiserver-abc", "Running"),
        pod("old-apiserver-abc", "Failed"),
        pod("old-apiserver-proxy-abc", "Running"),
        pod("old-scheduler-abc", "Running"),
    ];
    let left = Stopping { old: &found(&release()), install: "main" }.pods_of(&SERVERS, &pods);
    assert_eq!(left, [&pods[0]]);
}
