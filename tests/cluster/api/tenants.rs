//! Tests that one tenant, or a server that a tenant chooses, cannot break the operator for others.

use std::io::Write;
use std::net::TcpListener;

use serde_json::{Value, json};

use super::data::{KEYS, edit_record};
use super::{Operator, enforce_policy, settle};
use crate::e2e::members::create_member;
use crate::faults::proxy::Proxy;
use crate::faults::start_operator;
use crate::kubectl::{eventually, object};
use crate::site::Site;
use crate::web;

/// If a limit in the operator does not work, this wrapper ends the process before it uses all the machine's memory.
const MEMORY_CAP: [&str; 2] = ["prlimit", "--data=1500000000"];

#[track_caller]
fn assert_repairs(site: &Site) {
    site.run("delete service/demo-etcd");
    eventually("the Service is back", || !site.get("service/demo-etcd").is_null());
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_record_with_an_absurd_number_of_members_stalls_only_its_install() {
    let [site, other] = ["absurd", "absurd-beside"].map(Site::new);
    let _operator = Operator::start_through(None, &MEMORY_CAP, &[&site, &other], &[]);
    for site in [&site, &other] {
        site.install("demo", json!({}));
        settle(site);
    }
    // kube-controller-manager would take tens of gigabytes for such a StatefulSet.
    enforce_policy(
        &site,
        "statefulsets",
        "object.spec.replicas <= 5",
        r#"patch statefulset/demo-etcd -p {"spec":{"replicas":6}}"#,
    );
    let valid = site.get(KEYS)["metadata"]["annotations"].take();
    for field in ["pods", "store.local.replicas"] {
        edit_record(&site, field, json!(2_000_000_000));
        site.expect("demo", "Stalled", "InvalidSecret", "a number of etcd members outside 1 to 5");
        assert_repairs(&other);
        site.patch(KEYS, json!({"metadata": {"annotations": valid}}));
        settle(&site);
    }
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn huge_replies_and_specs_leave_the_operator_below_its_memory_limit() {
    const LIMIT_MIB: u64 = 256;
    let (site, limit) = (Site::new("flooded"), (LIMIT_MIB << 20).to_string());
    let variables = [("KARMADA_INSTALL_MEMORY_LIMIT", &*limit), ("KARMADA_INSTALL_ALLOW_KUBECONFIG", "insecure")];
    let operator = Operator::start_through(None, &MEMORY_CAP, &[&site], &variables);
    // Each of these small objects takes a hundred times its size once it is parsed.
    let reply = format!(r#"{{"gitVersion": [{}{{}}]}}"#, r#"{"a":1},"#.repeat(1_500_000));
    let (sender, requests) = std::sync::mpsc::channel();
    let server = web::serve(move |request| {
        let _ = sender.send(());
        request.answer("200 OK", reply.as_bytes());
    });
    let mut kubeconfig: Value = serde_json::from_str(&site.flattened()).unwrap();
    kubeconfig["clusters"][0]["cluster"] = json!({"server": format!("http://{server}")});
    kubeconfig["users"][0]["user"] = json!({"token": "any"});
    (0..8).for_each(|number| create_member(&site, &format!("edge-{number}"), &kubeconfig.to_string(), json!({})));
    site.expect("kmm/edge-7", "Reconciling", "InstallNotReady", "");
    // An unjoin contacts the member cluster even though the install does not exist.
    site.run("delete karmadamembers --all --timeout 120s");
    assert!(requests.try_recv().is_ok(), "the operator never asked for the huge reply");

    let terms = vec![json!({"matchExpressions": [{"key": "a", "operator": "Exists"}]}); 5000];
    let affinity =
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
    site.install("huge", json!({"etcd": {"affinity": affinity}}));
    site.expect("huge", "Stalled", "InvalidSpec", "spec has too many entries");
    site.install("demo", json!({}));
    settle(&site);
    assert!(operator.peak_mebibytes() < LIMIT_MIB, "it used {} MiB", operator.peak_mebibytes());
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_restore_image_that_replies_without_end_fails_only_that_restore() {
    let site = Site::new("endless");
    let _operator = Operator::start_through(None, &MEMORY_CAP, &[&site], &[]);
    // The port is fixed, so this fake pod gets its own loopback address.
    let address = format!("127.80.{}.{}", fastrand::u8(..), fastrand::u8(1..255));
    let listener = TcpListener::bind((&*address, 8080)).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            std::io::BufRead::lines(std::io::BufReader::new(&stream)).map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
            while stream.write_all(&vec![0; 1 << 20]).is_ok() {}
        }
    });
    site.apply(&object(
        "v1",
        "Secret",
        "key",
        json!({"stringData": {"key.txt": include_str!("../../fixtures/backup-format-1.key.txt")}}),
    ));
    let from = json!({"file": "a.tar.age", "claimRef": {"name": "a"}, "keySecretRef": {"name": "key"}, "image": "example.com/endless:1"});
    site.install("demo", json!({"restoreFrom": from}));
    eventually("the pod exists", || !site.list("pods").is_empty());
    let container = json!({"name": "inspect", "ready": true, "image": "a", "imageID": "", "restartCount": 0});
    let status =
        json!({"phase": "Running", "podIP": address, "podIPs": [{"ip": address}], "containerStatuses": [container]});
    site.patch(&format!("{} --subresource status", site.run("get pods -o name").trim()), json!({"status": status}));
    site.expect("demo", "Stalled", "RestoreFailed", "it is larger than 1 MiB");
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_policy_that_refuses_one_deployment_stops_no_other_repair_after_a_restart() {
    let site = Site::new("policy");
    let mut operator = Operator::start(&[&site]);
    site.install("demo", json!({}));
    settle(&site);
    assert!(operator.terminate());
    let name = "demo-karmada-scheduler";
    enforce_policy(
        &site,
        "deployments",
        &format!("object.metadata.name != '{name}'"),
        &format!("create deployment {name} --image a"),
    );
    let _operator = Operator::start(&[&site]);
    assert_repairs(&site);
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_write_that_is_always_refused_as_a_conflict_is_reported_and_retried_with_back_off() {
    let site = Site::new("conflict");
    let proxy = Proxy::start(&site.namespace);
    start_operator(&proxy, &site, &[], &[]);
    site.install("demo", json!({}));
    settle(&site);
    proxy.traffic().conflict_on = Some("/services/demo-etcd");
    site.run("delete service/demo-etcd");
    site.expect("demo", "Reconciling", "RequestFailed", "cannot apply Service demo-etcd");
    // Without back-off, there would be about a hundred attempts.
    let attempts = proxy.traffic().injected.len();
    assert!((5..40).contains(&attempts), "{attempts} attempts");
    proxy.traffic().conflict_on = None;
    settle(&site);
}
