//! Slow tests of upgrades, etcd scaling and certificate expiry. Most run a client that writes to Karmada continuously.
//!
//! The longest wait between two writes is printed and not asserted, because it also depends on the machine.

use serde_json::{Value, json};

use crate::e2e::lasting::{
    destroy_volume, earlier_kubernetes, empty_volume, etcdctl_at, event_messages, rotate, scale,
};
use crate::e2e::members::{create_member, is_real, join, joinable, lock_host, unjoin};
use crate::e2e::{admin, create_pull_secret, on_testbed, policy, ready, running};
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::eventually;
use crate::real_karmada::{propagate_pods, running_pod_uids};
use crate::site::Site;
use crate::writer::Writer;

/// Three etcd members and two API servers.
fn highly_available() -> Value {
    json!({"etcd": {"replicas": 3}, "components": {"apiServer": {"replicas": 2}}})
}

#[test]
#[ignore = "takes minutes: `make test TIERS=long`"]
fn karmada_and_kubernetes_upgrade_by_a_minor_and_the_propagated_pods_keep_running() {
    let (_host, site) = (lock_host(), Site::new("years"));
    create_pull_secret(&site);
    let mut spec = on_testbed(&site, highly_available());
    let current = std::mem::replace(&mut spec["kubernetes"], earlier_kubernetes());
    spec["tag"] = json!("v1.17.5");
    site.install("demo", spec);
    let karmada = ready(&site, "demo");
    let member = is_real().then(|| {
        join(&site, "host", &site, json!({}));
        propagate_pods(&site, &karmada, "apps", &policy("web")).1
    });
    let (pods, writer) = (member.as_ref().map(running_pod_uids), Writer::start(&site));
    site.change("demo", json!({"tag": "v1.18.2", "kubernetes": current}));
    ready(&site, "demo");
    writer.finish(&site);
    assert_eq!(site.get("kmi/demo")["status"]["version"], "v1.18.2");
    assert!(karmada.run("get --raw /version").contains(current["tag"].as_str().unwrap()));
    if let Some(member) = member {
        karmada.within(&member.namespace).run("annotate deployment/web after=upgrade");
        eventually("the new controllers act", || {
            member.get("deployment/web")["metadata"]["annotations"]["after"] == "upgrade"
        });
        assert_eq!(Some(running_pod_uids(&member)), pods);
        unjoin(&site, "host");
    }
}

#[test]
#[ignore = "takes minutes: `make test TIERS=long`"]
fn etcd_goes_from_one_member_to_five_and_back() {
    let mut spec = highly_available();
    spec["etcd"]["replicas"] = json!(1);
    let (site, _) = running("five", spec);
    for members in [3, 5, 3, 0, 1] {
        let writer = Writer::start(&site);
        if members == 0 {
            destroy_volume(&site, 0)
        } else {
            scale(&site, members)
        }
        println!("{}", if members == 0 { "a volume replaced:".into() } else { format!("to {members}:") });
        writer.finish(&site);
    }
}

#[test]
#[ignore = "takes minutes: `make test TIERS=long`"]
fn a_majority_with_emptied_volumes_waits_for_the_member_that_has_the_data() {
    let (site, karmada) = running("emptied", json!({"etcd": {"replicas": 3}}));
    karmada.run("create configmap precious");
    let members = || site.list("pods -l app.kubernetes.io/name=etcd");
    eventually("the last member has the ConfigMap", || {
        etcdctl_at(&site, 2, "get --consistency s --keys-only /registry/configmaps/default/precious", "")
            .is_ok_and(|keys| !keys.is_empty())
    });
    site.change("demo", json!({"suspend": true}));
    site.expect("demo", "Suspended", "Suspended", "");
    site.run("scale statefulset/demo-etcd --replicas 0");
    eventually("all members are down", || members().is_empty());
    (0..2).for_each(|ordinal| empty_volume(&site, ordinal));
    site.run("scale statefulset/demo-etcd --replicas 2");
    eventually("the empty members refuse to start", || {
        members().iter().filter(|pod| pod["status"]["containerStatuses"][0]["restartCount"].as_u64() > Some(0)).count()
            == 2
    });

    site.change("demo", json!({"suspend": null}));
    // Two empty etcd 3.5 members can wait for each other for ever, so restart one until the other is ready.
    eventually("there is a quorum", || {
        let waited = site.attempt("wait pod/demo-etcd-1 --for condition=Ready --timeout 25s", &[], "");
        waited.inspect_err(|_| drop(site.run("delete pod/demo-etcd-0"))).is_ok()
    });
    assert!(!ready(&site, "demo").get("configmap/precious").is_null());
}

#[test]
#[ignore = "takes minutes: `make test TIERS=long`"]
fn certificates_are_renewed_three_times_rotated_and_brought_back_after_they_have_expired() {
    let mut spec = highly_available();
    spec["certificates"] = json!({"validity": "3m"});
    let (site, _) = running("expiry", spec);
    let writer = Writer::start(&site);
    // This etcd started with three members. The other tests replace a volume of an etcd that was scaled up.
    destroy_volume(&site, 2);
    for _ in 0..3 {
        let before = site.secret("demo-karmada-apiserver-identity", "tls.crt");
        eventually("the certificate is renewed", || {
            site.secret("demo-karmada-apiserver-identity", "tls.crt") != before
        });
    }
    rotate(&site, &ready(&site, "demo"));
    writer.finish(&site);

    // Simulate an operator that is not running. The operator changes nothing in a suspended install.
    site.change("demo", json!({"suspend": true}));
    let karmada = admin(&site, "demo", "value");
    eventually("the certificates expire", || karmada.attempt("get namespaces", &[], "").is_err());
    std::thread::sleep(std::time::Duration::from_secs(20));
    site.run("delete pods --all");
    site.change("demo", json!({"suspend": null}));
    assert!(!ready(&site, "demo").get("serviceaccount/lasting").is_null());
}

#[test]
#[ignore = "takes minutes: `make test TIERS=long`"]
fn a_suspended_install_keeps_its_pods() {
    let [member] = EmptyCluster::start();
    let (site, karmada) = joinable("held", json!({}));
    join(&site, "edge", &member, json!({}));
    site.change("demo", json!({"suspend": true}));
    site.expect("demo", "Suspended", "Suspended", "");
    let controllers = || site.versions("pods -l app.kubernetes.io/name=karmada-controller-manager");
    let before = controllers();
    // A new token needs a restart of Karmada's controllers. The operator first waits until they are two minutes old.
    member.run("delete serviceaccount/karmada-edge -n karmada-cluster");
    eventually("the restart is due", || {
        karmada.get("secret/edge -n karmada-cluster").to_string().contains("clients-outdated")
    });
    std::thread::sleep(std::time::Duration::from_secs(150));
    assert_eq!(controllers(), before);
    site.change("demo", json!({"suspend": null}));
    eventually("the controllers are restarted", || !controllers().contains(&before[0]));
    ready(&site, "demo");
}

#[test]
#[ignore = "takes minutes: `make test TIERS=long`"]
fn an_unjoin_detects_a_join_that_is_missing_from_the_status() {
    let [member] = EmptyCluster::start();
    let (site, _) = joinable("unrecorded", json!({}));
    join(&site, "edge", &member, json!({}));
    let mut unreachable: Value = serde_json::from_str(&member.flattened()).unwrap();
    unreachable["clusters"][0]["cluster"]["server"] = json!(format!("https://{}:1", std::env::var("NODE_IP").unwrap()));
    create_member(&site, "edge", &unreachable.to_string(), json!({}));
    site.expect("kmm/edge", "Reconciling", "Unreachable", "");
    // Simulate a crash after the join but before its status was written.
    site.patch("kmm/edge --subresource status", json!({"status": {"clusterID": null}}));
    assert!(!site.get("kmm/edge")["status"].to_string().contains("clusterID"));
    unjoin(&site, "edge");
    assert_eq!(event_messages(&site, "LeftBehind", "Karmada's accounts stay in the cluster").len(), 1);
}
