use serde_json::{Value, json};

use super::{
    admin, create_pull_secret, fresh_registry, on_testbed, pods, policy, ready, release, requesting_cpu, running,
    with_add_ons,
};
use crate::kubectl::eventually;
use crate::site::Site;

pub fn images(site: &Site) -> Vec<String> {
    pods(site).iter().map(|pod| pod["spec"]["containers"][0]["image"].as_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn a_missing_pull_secret_is_reported_and_creating_it_completes_the_install() {
    let site = Site::new("private");
    let spec = on_testbed(&site, with_add_ons());
    let registry = spec["registry"].as_str().unwrap();
    site.install("demo", spec.clone());
    site.expect("demo", "Reconciling", "ImagePullFailed", &format!("cannot pull {registry}/etcd:"));
    site.expect("demo", "Reconciling", "ImagePullFailed", "no basic auth credentials");
    site.expect("demo", "Reconciling", "ImagePullFailed", "10 images fail their check");
    assert_eq!(site.condition("demo", "PullSecretsFound")["status"], "False");

    create_pull_secret(&site);
    let karmada = ready(&site, "demo");
    // Ready means that Karmada works now, so the requests below are not retried.
    karmada.apply(&policy("web"));
    karmada.run("get --raw /apis/cluster.karmada.io/v1alpha1");
    karmada.run("api-resources");
    assert!(
        karmada.run("get --raw /metrics").contains(r#"name="propagationpolicy.karmada.io""#),
        "no webhook was called"
    );

    let images = images(&site);
    assert!(images.len() == 10 && images.iter().all(|image| image.starts_with(registry)), "{images:?}");
    let restarts: Vec<_> =
        pods(&site).iter().map(|pod| pod["status"]["containerStatuses"][0]["restartCount"].clone()).collect();
    assert_eq!(restarts, vec![json!(0); 10]);
    let status = site.get("kmi/demo")["status"].take();
    assert_eq!((&status["version"], status["components"].as_array().unwrap().len()), (&json!(release()), 10));
    assert_eq!(status["memberImages"]["agent"], format!("{registry}/karmada-agent:{}", release()));
    let scheduler_may =
        |what| karmada.attempt(&format!("auth can-i --as system:karmada:karmada-scheduler {what}"), &[], "").is_ok();
    assert!(scheduler_may("patch resourcebindings.work.karmada.io") && !scheduler_may("get secrets"));
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn three_etcd_members_run_under_openshifts_ids_and_move_to_another_registry() {
    let site = Site::new("replicated");
    site.run(&format!("annotate namespace {} openshift.io/sa.scc.uid-range=1000680000/10000", site.namespace));
    create_pull_secret(&site);
    site.create_ca("company");
    let node = std::env::var("NODE_IP").unwrap();
    let spec = json!({
        "tag": "v1.17.5",
        "etcd": {"replicas": 3},
        "components": {"webhook": {"replicas": 2}},
        "certificates": {"caSecretRef": {"name": "company"}},
        "expose": {"serviceType": "NodePort", "externalAddress": if node.contains(':') { format!("[{node}]") } else { node }},
    });
    site.install("demo", on_testbed(&site, spec));
    ready(&site, "demo");
    let outside = admin(&site, "demo", "external");
    outside.run("create configmap kept");
    assert!(pods(&site).iter().all(|pod| pod["spec"]["securityContext"]["runAsUser"] == 1_000_680_000));
    assert_eq!(site.list("poddisruptionbudgets").len(), 2);

    let registry = fresh_registry(&format!("{}/moved", site.namespace));
    site.change("demo", json!({"registry": registry, "components": null}));
    ready(&site, "demo");
    let images = images(&site);
    assert!(images.len() == 9 && images.iter().all(|image| image.starts_with(&registry)), "{images:?}");
    eventually("the webhook's PDB is gone", || site.list("poddisruptionbudgets").len() == 1);
    assert!(!outside.get("configmap/kept").is_null());
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn a_second_install_shares_the_namespace_and_uses_the_firsts_etcd_as_external() {
    let (site, first) = running("shared", requesting_cpu("50m", json!({})));
    let endpoint = format!("https://demo-etcd.{}.svc:2379", site.namespace);
    let external = json!({"endpoints": [endpoint], "secretRef": {"name": "etcd-client"}, "prefix": "/second"});
    let spec = on_testbed(&site, json!({"etcd": {"external": external}}));
    site.install("demo-karmada", spec.clone());
    site.expect("demo-karmada", "Reconciling", "SecretMissing", "etcd-client");
    let copy_credentials_of = |component: &str| {
        let data = site.get(&format!("secret/demo-{component}-identity"))["data"].take();
        let data = json!({"ca.crt": data["etcd-ca.crt"], "tls.crt": data["etcd-client.crt"], "tls.key": data["etcd-client.key"]});
        site.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "etcd-client"}, "data": data}));
    };
    copy_credentials_of("karmada-apiserver");
    ready(&site, "demo-karmada").run("create configmap second-only");
    assert!(first.get("configmap/second-only").is_null());

    let rolled = || {
        let changed =
            site.list("deployments").into_iter().filter(|deployment| deployment["metadata"]["generation"] != 1);
        changed.map(|mut deployment| deployment["metadata"]["name"].take()).collect::<Vec<Value>>()
    };
    copy_credentials_of("karmada-aggregated-apiserver");
    eventually("the changed Secret has caused a rollout", || rolled().len() >= 2);
    ready(&site, "demo-karmada");
    assert_eq!(rolled(), ["demo-karmada-karmada-aggregated-apiserver", "demo-karmada-karmada-apiserver"]);

    // After this, nothing on the host shows that the install has data. The data itself shows which keys it had.
    site.run("delete --cascade=foreground kmi/demo-karmada secret/demo-karmada-karmada-keys");
    site.install("demo-karmada", spec);
    site.expect("demo-karmada", "Stalled", "KeysLost", "an install with other keys");
    ready(&site, "demo");
}
