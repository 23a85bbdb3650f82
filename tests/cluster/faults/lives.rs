//! Fault injection scenarios for the whole life cycle of a control plane, on the testbed. The operator runs as a
//! process. Its /etc/hosts points the names of Karmada's API server and of etcd's members to the proxy.

use serde_json::{Value, json};

use super::proxy::Certificates;
use super::state::{self, State};
use super::{Run, sweep};
use crate::e2e::adoption::{adopt, move_back, old_state};
use crate::e2e::backups::{back_up, claim_location};
use crate::e2e::encryption::only_key;
use crate::e2e::lasting::{earlier_kubernetes, scale};
use crate::e2e::members::{create_member, is_real, store_clusters};
use crate::e2e::{admin, create_pull_secret, old_install, on_testbed, ready, requesting_cpu};
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::{eventually, object};
use crate::writer::Writer;

/// Starts the operator and a member cluster. Returns the member, and a kubeconfig that reaches it through the proxy.
fn prepare(run: &Run) -> (EmptyCluster, String) {
    let (site, mut hosts) = (&run.site, String::new());
    let mut redirect = |name, host: String, port, serving, client| {
        let (host, address) =
            (format!("{host}.{}.svc", site.namespace), format!("127.1.{}.{}", run.number, hosts.lines().count() + 1));
        run.proxy.open(
            name,
            &format!("{address}:{port}"),
            &format!("https://{host}:{port}"),
            Certificates::Secrets { serving, client },
        );
        hosts += &format!("{address} {host}\n");
    };
    redirect("karmada", "demo-karmada-apiserver".into(), 5443, "demo-karmada-apiserver-identity", "demo-karmada-admin");
    for ordinal in 0..5 {
        redirect("etcd", format!("demo-etcd-{ordinal}.demo-etcd"), 2379, "demo-etcd-identity", "demo-etcd-identity");
    }
    let file = site.file("hosts");
    std::fs::write(&file, hosts).unwrap();
    run.start_operator(&[
        "unshare",
        "--mount",
        "sh",
        "-c",
        r#"mount --bind "$0" /etc/hosts && exec "$@""#,
        file.to_str().unwrap(),
    ]);
    run.proxy.skip_backoff();
    create_pull_secret(site);
    site.pack_crds("crds/v1.17/crds.tar.gz");

    let [member] = EmptyCluster::start();
    let pem =
        ["apiserver.crt", "apiserver.key"].map(|name| std::fs::read(member.kubeconfig.with_file_name(name)).unwrap());
    let mut kubeconfig: Value = serde_json::from_str(&member.flattened()).unwrap();
    let (server, node) = (&mut kubeconfig["clusters"][0]["cluster"]["server"], std::env::var("NODE_IP").unwrap());
    *server = format!(
        "https://{}",
        run.proxy.open("member", &format!("{node}:0"), server.as_str().unwrap(), Certificates::Pem(pem.concat()))
    )
    .into();
    (member, kubeconfig.to_string())
}

/// A spec with small CPU requests, because the pods of the previous run may still exist.
fn small_spec(run: &Run) -> Value {
    on_testbed(&run.site, requesting_cpu("20m", json!({"deletionPolicy": "Delete"})))
}

/// The objects on the host, in the member, and in Karmada's API server if the install is Ready.
fn full_state(run: &Run, member: &EmptyCluster) -> State {
    let (site, mut objects) = (&run.site, member.list("serviceaccounts,secrets -n karmada-cluster"));
    objects.extend(member.list("clusterroles,clusterrolebindings -l !kubernetes.io/bootstrapping"));
    if site.condition("demo", "Ready")["status"] == "True" {
        let karmada = admin(site, "demo", "value");
        for what in [
            "namespaces,crds,apiservices,mutatingwebhookconfigurations,validatingwebhookconfigurations",
            "clusterroles,clusterrolebindings -l app.kubernetes.io/managed-by=karmada-install",
            "secrets,deployments,services -A",
            "configmaps -n default",
            "clusters.cluster.karmada.io",
            "clustertaintpolicies",
            "clusterpropagationpolicies",
        ] {
            match karmada.attempt(&format!("get {what} -o json"), &[], "") {
                Ok(list) => {
                    objects.extend(serde_json::from_str::<Value>(&list).unwrap()["items"].as_array().unwrap().clone())
                }
                Err(error) if what == "clusterpropagationpolicies" && !is_real() && error.contains("resource type") => {
                }
                // A server may be shutting down. The caller tries again.
                Err(error) => return [format!("{}: cannot list {what}: {error}", state::WRONG)].into(),
            }
        }
    }
    &state::on_host(site) | &state::of(objects, site)
}

fn join(run: &Run, member: &EmptyCluster, kubeconfig: &str) {
    let join = || {
        create_member(&run.site, "edge", kubeconfig, json!({}));
        run.site.expect("kmm/edge", "Ready", "Ready", "");
    };
    run.stage("join", join, || full_state(run, member));
}

fn delete(run: &Run, what: &str) {
    run.site.run(&format!("delete {what} --wait=false"));
    eventually(&format!("{what} is gone"), || run.site.get(what).is_null());
}

#[test]
#[ignore = "takes minutes: `make test TIERS=faults`"]
fn a_control_plane_has_the_same_life_cycle_under_every_fault() {
    sweep("life", |run| {
        let (site, (member, kubeconfig)) = (&run.site, prepare(run));
        let stage = |name, act: &dyn Fn()| run.stage(name, act, || full_state(run, &member));
        let (mut current, mut location) = (small_spec(run), claim_location(site));
        current["backup"] = location.clone();
        run.start_faults();

        stage("install", &|| {
            let mut earlier = current.clone();
            (earlier["tag"], earlier["kubernetes"]) = (json!("v1.17.5"), earlier_kubernetes());
            site.install("demo", earlier);
            let karmada = ready(site, "demo");
            karmada.run("create configmap precious --from-literal a=b");
            store_clusters(&karmada);
        });
        join(run, &member, &kubeconfig);
        let change = |spec: Value| {
            site.change("demo", spec);
            ready(site, "demo");
        };
        stage("upgrade", &|| change(json!({"tag": "v1.18.2", "kubernetes": current["kubernetes"]})));
        stage("rotation", &|| change(json!({"certificates": {"rotate": "now"}})));
        stage("etcd grows", &|| scale(site, 3));
        stage("etcd shrinks", &|| scale(site, 1));
        stage("unjoin", &|| delete(run, "kmm/edge"));
        stage("backup", &|| drop(back_up(site, "last")));
        location["file"] = site.get("kmb/last")["status"]["file"].take();
        let ca = site.secret("demo-karmada-admin", "ca.crt");
        stage("deletion", &|| {
            delete(run, "kmi/demo");
            eventually("the pods and the data are gone", || {
                site.list("pods,pvc -l app.kubernetes.io/instance=demo").is_empty()
            });
        });
        run.proxy.traffic().forget_applies();
        stage("restore", &|| {
            let mut restored = current.clone();
            restored["restoreFrom"] = location.clone();
            site.install("demo", restored);
            assert_eq!(ready(site, "demo").get("configmap/precious")["data"]["a"], "b");
            assert_eq!(site.secret("demo-karmada-admin", "ca.crt"), ca);
        });
    });
}

#[test]
#[ignore = "takes minutes: `make test TIERS=faults`"]
fn the_security_settings_are_turned_on_rotated_and_turned_off_under_every_fault() {
    sweep("security", |run| {
        let (site, (member, _)) = (&run.site, prepare(run));
        site.install("demo", small_spec(run));
        let karmada = ready(site, "demo");
        karmada.run("create secret generic precious --from-literal a=b");
        site.run("create secret generic extra --from-literal a=b");
        run.start_faults();

        let stage = |name, spec: Value| {
            let change = || {
                site.change("demo", spec);
                assert_eq!(ready(site, "demo").secret("precious", "a"), "b");
            };
            run.stage(name, change, || full_state(run, &member));
            only_key(site)
        };
        let (on, volumes) = (json!({"enabled": true}), json!([{"name": "extra", "secret": {"secretName": "extra"}}]));
        let first = stage(
            "on",
            json!({
                "encryption": on, "audit": on, "networkPolicy": on, "failover": on, "authentication": {"anonymous": false},
                "components": {"scheduler": {"extraVolumes": volumes, "env": [{"name": "A", "value": "a"}]}},
            }),
        );
        run.proxy.traffic().forget_rewrites();
        let second = stage("key rotation", json!({"encryption": {"rotate": "now"}}));
        assert!(first.starts_with("secretbox:") && second.starts_with("secretbox:") && first != second);
        run.proxy.traffic().forget_rewrites();
        let off =
            json!({"encryption": null, "audit": null, "networkPolicy": null, "failover": null, "authentication": null});
        assert_eq!(stage("off", off), "plain");
    });
}

#[test]
#[ignore = "needs real Karmada: set KARMADA_BIN, and `make test TIERS=faults`"]
fn a_workload_is_promoted_and_left_running_under_every_fault() {
    sweep("promotion", |run| {
        let (site, (member, kubeconfig)) = (&run.site, prepare(run));
        site.install("demo", small_spec(run));
        ready(site, "demo");
        member.run("create namespace shop");
        let shop = member.within("shop");
        shop.apply(&object("v1", "ConfigMap", "web", json!({"data": {"a": "b"}})));
        shop.run("create secret generic web --from-literal c=d");
        shop.run("create deployment web --image none");
        ["configmap", "secret"]
            .iter()
            .for_each(|kind| drop(shop.run(&format!("set env deployment/web --from {kind}/web"))));
        let pods = || shop.run("get deployments,replicasets,pods,secrets -o jsonpath={.items[*].metadata.uid}");
        let before = super::once_stable(pods);
        run.start_faults();

        join(run, &member, &kubeconfig);
        let promote = || {
            let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "web"});
            site.create("KarmadaPromotion", "web", json!({"cluster": "edge", "resources": [web]}));
            site.expect("kmp/web", "Ready", "Ready", "");
        };
        run.stage("promotion", promote, || full_state(run, &member));
        let demote = |demote: Value, message| {
            site.change("kmp/web", json!({"demote": demote}));
            site.expect("kmp/web", "Ready", "Ready", message);
        };
        run.stage("demotion", || demote(json!("Run"), "demoted: 4 removed"), || full_state(run, &member));
        assert_eq!(pods(), before);
        run.proxy.traffic().forget_applies();
        run.stage("second promotion", || demote(Value::Null, "4 promoted"), || full_state(run, &member));
        run.stage("unjoin", || delete(run, "kmm/edge"), || full_state(run, &member));
        assert_eq!(pods(), before);
    });
}

#[test]
#[ignore = "takes minutes: `make test TIERS=faults`"]
fn an_old_install_is_adopted_and_moved_back_under_every_fault() {
    sweep("adoption", |run| {
        let (site, (member, _)) = (&run.site, prepare(run));
        let karmada = old_install::install(site, "v1.18.2");
        karmada.run("create configmap precious --from-literal a=b");
        let (before, mut manifest) = (old_state(site), adopt(site).1);
        manifest["spec"]["deletionPolicy"] = json!("Delete");
        run.start_faults();

        let take_over = || {
            let writer = Writer::with_kubeconfig(&karmada);
            site.apply(&manifest);
            ready(site, "demo");
            writer.finish(site);
            assert_eq!(karmada.get("configmap/precious")["data"]["a"], "b");
        };
        run.stage("adoption", take_over, || full_state(run, &member));
        run.stage("way back", || move_back(site, &karmada), || full_state(run, &member));
        assert_eq!(old_state(site), before);
    });
}
