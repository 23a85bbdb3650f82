//! Compares rendered objects with the golden files in `tests/fixtures/rendered`.
//!
//! These tests cover what `karmada-install render` does not print. `tests/cluster/offline.rs` covers the rest.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::ObjectMeta;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::backup::JobPods;
use super::host::Host;
use super::image_check;
use super::karmada::Karmada;
use super::member::{Credential, access, agent, estimator, namespace, registration, sourced};
use super::workload::Workloads;
use crate::api::KarmadaMemberSource;
use crate::config_sync::{Manifest, root_sync};
use crate::decide::workloads::first_target;
use crate::desired::job::Job;
use crate::desired::provider::Found;
use crate::desired::tests::{add_ons, desired};
use crate::desired::{CLUSTER_NAMESPACE, Desired, DesiredMember, MemberNames, RunAs};
use crate::kubeconfig::Endpoint;
use crate::object::{Digest, Kind, Object, text_map};
use crate::pki::SecretData;
use crate::release::{Component, crds};
use crate::state::State;

#[track_caller]
fn assert_golden(name: &str, objects: impl IntoIterator<Item = Object>) {
    let document = |object: Object| format!("---\n{}", serde_saphyr::to_string(&object.value()).unwrap());
    let rendered: String = objects.into_iter().map(document).collect();
    let file = format!("tests/fixtures/rendered/{name}.yaml");
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        std::fs::write(&file, &rendered).unwrap();
    }
    let golden = std::fs::read_to_string(&file).unwrap_or_default();
    let equal_lines = golden.lines().zip(rendered.lines()).take_while(|(old, new)| old == new).count();
    let [old, new] = [&golden, &rendered].map(|text| text.lines().nth(equal_lines).unwrap_or("(end of file)"));
    let remedy = "If this is intended, run: UPDATE_GOLDEN=1 cargo test --bins render::golden";
    assert!(golden == rendered, "{file}:{} differs:\n-{old}\n+{new}\n{remedy}", equal_lines + 1);
}

fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn owner(kind: &str) -> OwnerReference {
    parse(json!({"apiVersion": "karmada-install.io/v1alpha1", "kind": kind, "name": "owner", "uid": "owner-uid"}))
}

fn files() -> SecretData {
    text_map([("tls.crt", "certificate"), ("tls.key", "key")])
}

fn default_ids() -> RunAs {
    RunAs::default()
}

fn openshift_ids() -> RunAs {
    RunAs::in_namespace(&text_map([
        ("openshift.io/sa.scc.uid-range", "1000680000/10000"),
        ("openshift.io/sa.scc.supplemental-groups", "1000690000/10000"),
    ]))
}

fn pod_settings() -> Value {
    let term = json!({"matchExpressions": [{"key": "disk", "operator": "Exists"}]});
    json!({
        "nodeSelector": {"pool": "infra"},
        "tolerations": [{"key": "infra", "operator": "Exists"}],
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}},
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]},
        },
        "priorityClassName": "platform",
        "podLabels": {"team": "platform"},
        "podAnnotations": {"sidecar.istio.io/inject": "false"},
    })
}

/// Returns one install with S3 and every pod setting, and one with a PVC and the defaults. `field` is `backup` or
/// `restoreFrom`. The image is pinned so that a new version of the operator does not change the golden files.
fn installs_with_location(field: &str) -> [(Desired, RunAs); 2] {
    let location = |store: &str, settings: Value| {
        let (image, file) = ("r.io/karmada-install:1", "karmada/$(demo).tar.age");
        json!({store: settings, "keySecretRef": {"name": "backup-key"}, "image": image, "file": file})
    };
    let s3 = json!({"endpoint": "https://s3.example.com", "bucket": "backups", "secretRef": {"name": "s3-login"}});
    let on_s3 = json!({field: location("s3", s3), "etcd": pod_settings(), "imagePullSecrets": [{"name": "regcred"}]});
    let on_pvc = json!({field: location("claimRef", json!({"name": "backups"}))});
    [(desired(on_s3), openshift_ids()), (desired(on_pvc), default_ids())]
}

fn member_names() -> MemberNames {
    MemberNames { member: "edge".into(), namespace: "karmada".into(), install: "demo".into(), cluster: "edge1".into() }
}

fn endpoint(proxy: Option<&str>) -> Endpoint {
    let (server, proxy) = ("https://edge.example.com:6443".into(), proxy.map(String::from));
    Endpoint { server, ca: "CA".into(), insecure: true, proxy, tls_server_name: None }
}

#[test]
fn objects_in_karmada() {
    let desired = desired(add_ons());
    let karmada = Karmada { desired: &desired, ca_certificate: "CA", keys_fingerprint: Digest::of_bytes(b"keys") };
    let mut objects = vec![karmada.namespace()];
    objects.extend(karmada.base_objects());
    objects.extend(desired.components().flat_map(|component| karmada.api_services(component)));
    objects.extend(crds::tests::sample().iter().map(|crd| karmada.crd(crd)));
    assert_golden("in-karmada", objects);
}

/// The `render` command leaves out the data of Secrets, owner references and the credentials annotation.
#[test]
fn secrets_and_etcd_on_the_host() {
    let (desired, owner) = (desired(json!({"etcd": {"replicas": 3}})), owner("KarmadaInstall"));
    let (state, target) = (State::new(&desired), |run_as| first_target(&desired, run_as));
    let workloads = Workloads { target: &target(openshift_ids()), owner: Some(&owner) };
    let host = workloads.host();
    let annotations = Some(text_map([("argocd.argoproj.io/sync-options", "Replace=true, Prune=confirm")]));
    let protected = host.keys_metadata(&files(), &state, &ObjectMeta { annotations, ..ObjectMeta::default() });
    let objects = [
        host.keys_secret(&files(), &state),
        Object::new(desired.names.id(Kind::Secret, "keys-with-argo-cd-options"), protected, json!({})),
        host.spec_secret(),
        host.admin_secret(&SecretData::new()),
        workloads.identity_secret(Component::Etcd, &files()),
        workloads.workload(Component::Etcd, Some(Digest::of(&files()))).unwrap(),
        Workloads { target: &target(default_ids()), ..workloads }.etcd_pod().unwrap(),
    ];
    assert_golden("secrets-and-etcd", objects);
}

#[test]
fn push_member_with_an_estimator() {
    let install = desired(json!({"imagePullSecrets": [{"name": "regcred"}]}));
    let settings = parse(json!({"estimator": {"enabled": true}, "clusterLabels": {"region": "eu"}}));
    let (member, endpoint) = (DesiredMember::new(member_names(), &settings, &install).unwrap(), endpoint(None));
    let mut objects = access::objects(&member);
    objects.extend([
        namespace(CLUSTER_NAMESPACE),
        registration::secret(&member.names, &endpoint, "token", true),
        registration::impersonator(&member.names, "impersonator token"),
        registration::cluster_object(registration::cluster(&member, "cluster-uid", &endpoint, true)),
        estimator::external_name_service(&member),
    ]);
    objects.extend(estimator::on_host(&member, Some(&owner("KarmadaMember")), &files(), default_ids()).unwrap());
    assert_golden("push-member", objects);
}

#[test]
fn pull_member() {
    let install = desired(json!({"components": {"agent": pod_settings()}}));
    let settings = parse(json!({"syncMode": "Pull", "imagePullSecrets": [{"name": "regcred"}]}));
    let member = DesiredMember::new(member_names(), &settings, &install).unwrap();
    let (workload, endpoint) = (member.agent.as_ref().unwrap(), endpoint(Some("http://proxy.example.com/$(A)")));
    let content = json!({"type": "kubernetes.io/dockerconfigjson", "data": {".dockerconfigjson": "e30="}});
    let pull_secrets = [Credential { name: "regcred".into(), content }];
    let mut objects = access::objects(&member);
    objects.extend(agent::in_member(&member, workload, &endpoint, &files(), &pull_secrets, openshift_ids()).unwrap());
    objects.extend([
        registration::secret(&member.names, &endpoint, "token", false),
        registration::cluster_object(registration::cluster(&member, "cluster-uid", &endpoint, false)),
        estimator::external_name_service(&member),
    ]);
    objects.extend(agent::rights(&member.names, &[member.names.agent_user("cluster-uid")].into()));
    assert_golden("pull-member", objects);
}

#[test]
fn sourced_members() {
    let member = |namespace: &str, template: Value| {
        let spec = json!({
            "installRef": {"name": "demo"},
            "provider": {"preset": "ClusterAPI"},
            "copyLabels": ["region", "tier"],
            "template": template,
        });
        let mut source = KarmadaMemberSource::new("fleet", parse(spec));
        source.metadata.namespace = Some("karmada".into());
        let labels = json!({"region": "eu", "tier": "edge", "other": "not copied"});
        let secret = parse(json!({"namespace": namespace, "name": "edge-kubeconfig", "labels": labels}));
        let found = Found { cluster: "edge".into(), member: "edge".into(), secret };
        sourced::member(&source, Some(owner("KarmadaMemberSource")), &found, "kubeconfig")
    };
    let remote = member("clusters", json!({"syncMode": "Pull", "estimator": {}, "clusterLabels": {"tier": "core"}}));
    let copy = sourced::copy(&remote.id, owner("KarmadaMember"), b"kubeconfig");
    assert_golden("sourced-members", [member("karmada", Value::Null), remote, copy]);
}

/// The pod that takes a backup also prunes the old ones.
#[test]
fn backup_pods() {
    let (owner, mut objects) = (owner("KarmadaBackup"), Vec::new());
    for ((desired, run_as), job) in installs_with_location("backup").into_iter().zip([Job::Take, Job::Clean]) {
        let pods = JobPods { host: Host { desired: &desired, owner: Some(&owner) }, run_as };
        let id = desired.names.id(Kind::Pod, "demo-backup-1");
        objects.push(pods.backup_secret(&id, &files()));
        objects.push(pods.backup_pod(&id, &id.name, &job, desired.backup.as_ref().unwrap()));
    }
    assert_golden("backup-pods", objects);
}

#[test]
fn restore_pods() {
    let (owner, mut objects) = (owner("KarmadaInstall"), Vec::new());
    for (desired, run_as) in installs_with_location("restoreFrom") {
        let pods = JobPods { host: Host { desired: &desired, owner: Some(&owner) }, run_as };
        let restore = desired.restore.as_ref().unwrap();
        objects.push(pods.inspection_pod(restore));
        objects.extend(pods.first_claim());
        objects.push(pods.restore_pod(restore));
    }
    assert_golden("restore-pods", objects);
}

#[test]
fn image_check_pods() {
    let owner = owner("KarmadaInstall");
    let tuned = json!({"components": {"apiServer": pod_settings()}, "imagePullSecrets": [{"name": "regcred"}]});
    let without_node_affinity = json!({"etcd": {"affinity": {"podAntiAffinity": {}}}, "imagePullPolicy": "Never"});
    let pods = [
        (json!({}), Component::Scheduler, default_ids()),
        (tuned, Component::ApiServer, openshift_ids()),
        (without_node_affinity, Component::Etcd, default_ids()),
    ];
    let pods = pods.map(|(spec, component, run_as)| {
        image_check::pods(Workloads { target: &first_target(&desired(spec), run_as), owner: Some(&owner) }, component)
            .unwrap()
            .remove(0)
            .0
    });
    assert_golden("image-check-pods", pods);
}

#[test]
fn config_sync() {
    let git = json!({
        "repo": "ssh://git.example.com/fleet",
        "branch": "main",
        "revision": "v1",
        "auth": "ssh",
        "dir": "clusters/{cluster}",
        "period": "1m",
        "secretRef": {"name": "login"},
        "caCertSecretRef": {"name": "ca"},
    });
    let specs = [
        json!({"manifest": {}, "git": {"repo": "https://git.example.com/fleet"}}),
        json!({"manifest": {}, "name": "fleet", "sourceFormat": "hierarchy", "git": git}),
        json!({"manifest": {}, "oci": {"image": "r.io/fleet:1"}}),
        json!({"manifest": {}, "oci": {"image": "r.io/fleet:1", "auth": "token", "secretRef": {"name": "login"}}}),
    ];
    let mut objects = Vec::from(specs.map(|spec| root_sync::object(&parse(spec), "edge1")));
    let manifest = Manifest::read(include_bytes!("../../tests/stand-in/config-sync-manifest.yaml")).unwrap();
    let entries = manifest.relocated(|image| image.replace("example.com", "r.io"), &["regcred".into()]);
    for entry in entries {
        let kind = [Kind::ConfigMap, Kind::Deployment].into_iter().find(|kind| kind.name() == entry.kind);
        objects.extend(kind.map(|kind| entry.into_object(&kind, true)));
    }
    assert_golden("config-sync", objects);
}
