//! Tests the recovery of an etcd that has lost its quorum.

use serde_json::json;

use super::lasting::{etcdctl_at, event_messages, folder_of};
use super::{ready, requesting_cpu, running};
use crate::kubectl::eventually;

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn a_lost_quorum_ends_on_request_with_the_survivors_data_and_deletes_nothing() {
    let (site, karmada) = running("quorum", requesting_cpu("50m", json!({"etcd": {"replicas": 3}})));
    let recover = |member: usize, request: &str| {
        site.change("demo", json!({"etcd": {"recovery": {"fromMember": member, "request": request}}}))
    };
    let pods = site.versions("pods -l app.kubernetes.io/name=etcd");
    recover(1, "too early");
    eventually("the request is ignored", || !event_messages(&site, "RecoveringEtcd", "ignored").is_empty());
    ready(&site, "demo");
    assert_eq!(site.versions("pods -l app.kubernetes.io/name=etcd"), pods);

    karmada.run("create configmap last --from-literal a=b");
    let written = karmada.get("configmap/last");
    eventually("the survivor has the last write", || {
        etcdctl_at(&site, 1, "get --consistency s /registry/configmaps/default/last", "")
            .is_ok_and(|got| !got.is_empty())
    });
    let database = |member: usize| folder_of(&site, &format!("data-demo-etcd-{member}")).join("data/member/snap/db");
    for member in [0, 2] {
        std::fs::rename(database(member), database(member).with_extension("kept")).unwrap();
        std::fs::write(database(member), [0xab; 1 << 16]).unwrap();
    }
    site.run("delete pod/demo-etcd-0 pod/demo-etcd-2");
    eventually("the install reports the crash", || {
        site.get("kmi/demo")["status"].to_string().contains("failed to open")
    });
    let claims = || site.versions("pvc/data-demo-etcd-1 pvc/data-demo-etcd-2");
    let (before, earlier_keys) = (claims(), site.get("secret/demo-karmada-keys")["metadata"]["annotations"].take());

    recover(2, "damaged");
    site.expect("demo", "Stalled", "RecoveryFailed", "to try again, or name another member");
    site.run("delete pvc/data-demo-etcd-0");
    recover(0, "gone");
    site.expect("demo", "Stalled", "RecoveryFailed", "demo-etcd-0 is not known to have its data");
    recover(1, "survivor");
    let karmada = ready(&site, "demo");
    assert_eq!(karmada.get("configmap/last"), written);
    karmada.run("create configmap later");
    let members = etcdctl_at(&site, 0, "member list", "").unwrap();
    assert_eq!(members.lines().filter(|member| member.contains(", started,") && member.ends_with("false")).count(), 3);
    assert!(claims() == before && database(2).with_extension("kept").exists() && database(1).exists());
    assert_eq!(site.get("secret/demo-karmada-keys")["metadata"]["annotations"]["karmada-install.io/format"], "3");

    site.patch("secret/demo-karmada-keys", json!({"metadata": {"annotations": earlier_keys}}));
    site.expect("demo", "Stalled", "KeysLost", "is from before etcd was recovered");
}
