//! Tests a pull member that has no kubeconfig. The operator reaches its agent only through a Work.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::{propagate_pods, running_pod_uids};
use crate::e2e::clusters::{agent_manifest, as_agent, cluster_id, may};
use crate::e2e::members::{cluster, joinable, lock_host, unjoin};
use crate::e2e::{policy, ready};
use crate::kubectl::eventually;

#[test]
#[ignore = "needs a cluster with a node, and real Karmada: set KARMADA_BIN"]
fn a_member_without_a_kubeconfig_outlives_its_first_certificate_and_its_first_ca() {
    let _host = lock_host();
    let (site, karmada) = joinable("nat", json!({"certificates": {"validity": "5m"}}));
    let spec = json!({"syncMode": "Pull", "clusterID": cluster_id(&site), "imagePullSecrets": [{"name": "regcred"}], "region": "north"});
    site.create("KarmadaMember", "host", spec);
    site.expect("kmm/host", "Reconciling", "WaitingForAgent", "karmada-install agent-manifest");
    let (agents, manifest) = (site.within("karmada-system"), agent_manifest(&site, "host").unwrap());
    agents.attempt("apply -f -", &[], &manifest).unwrap();
    site.expect("kmm/host", "Ready", "Ready", "");
    let expiry =
        || site.get("kmm/host")["status"]["agentCertificateExpiry"].as_str().unwrap().parse::<Timestamp>().unwrap();
    let (first_expiry, first_agent) = (expiry(), as_agent(&site, &site, "first-agent"));
    let certificate = || agents.secret("karmada-agent-identity", "client.crt");
    let first_certificate = certificate();
    let (_, member) = propagate_pods(&site, &karmada, "apps", &policy("web"));
    let pods = running_pod_uids(&member);
    assert!(!agents.run("logs deployment/karmada-agent").contains("forbidden"), "the agent lacks a permission");

    eventually("the renewal is due", || Timestamp::now() > first_expiry - Duration::from_secs(100));
    eventually("the agent has a new certificate", || expiry() > first_expiry);
    eventually("the first certificate has expired", || Timestamp::now() > first_expiry);
    agents.attempt("apply -f -", &[], &manifest).unwrap();
    eventually("the agent undoes the old manifest", || certificate() != first_certificate);
    // A new pod has to log in again.
    agents.run("delete pods -l app=karmada-agent");
    let check_agent = |text: &str| {
        let apps = ready(&site, "demo").within(&member.namespace);
        apps.run(&format!("annotate --overwrite deployment/web after={text}"));
        eventually("the agent applies a change", || {
            member.get("deployment/web")["metadata"]["annotations"]["after"] == text
        });
    };
    check_agent("renewal");
    assert!(!may(&first_agent, "get works -n karmada-es-host"));

    site.change("demo", json!({"certificates": {"validity": null}}));
    eventually("the agent has a lasting certificate", || expiry() > Timestamp::now() + Duration::from_hours(1));
    // The agent would undo a change to its Deployment, so a quota keeps it offline.
    agents.run("create quota offline --hard pods=0");
    eventually("the agent has stopped", || {
        agents.run("delete pods -l app=karmada-agent");
        agents.list("pods -l app=karmada-agent").is_empty()
    });
    let old_ca = site.secret("demo-karmada-admin", "ca.crt");
    site.change("demo", json!({"certificates": {"rotate": "now"}}));
    site.expect("demo", "Reconciling", "RotatingCA", "step 1 of 3, trusting the new CAs: waiting for the agent");
    agents.run("delete quota/offline");
    agents.run("annotate replicasets -l app=karmada-agent retry=now");
    site.expect("demo", "Reconciling", "RotatingCA", "step 2 of 3");
    let karmada = ready(&site, "demo");
    assert!(!site.secret("demo-karmada-admin", "ca.crt").contains(&old_ca));
    check_agent("rotation");
    site.expect("kmm/host", "Ready", "Ready", "");

    let last_agent = as_agent(&site, &site, "last-agent");
    assert!(may(&last_agent, "get works -n karmada-es-host"));
    unjoin(&site, "host");
    assert!(cluster(&karmada, "host").is_null() && !may(&last_agent, "get works -n karmada-es-host"));
    assert!(site.run("get events --field-selector reason=LeftBehind").contains("delete it there"));
    assert_eq!((pods.len(), running_pod_uids(&member)), (2, pods));
    agents.run("delete deployment/karmada-agent secret/karmada-agent-identity secret/karmada-install-regcred");
    agents.run("delete serviceaccount/karmada-agent-sa clusterrolebinding/karmada-agent clusterrole/karmada-agent");
    site.run(&format!("delete namespace {} --wait=false", member.namespace));
}
