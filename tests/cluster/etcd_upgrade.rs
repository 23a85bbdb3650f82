//! The upgrade from etcd 3.5 to 3.6. It needs images of both, which only some runs have.

use serde_json::json;

use crate::e2e::lasting::{etcdctl_at, scale};
use crate::e2e::{create_pull_secret, on_testbed, ready, state_file};
use crate::site::Site;
use crate::writer::Writer;

#[test]
#[ignore = "needs images of etcd 3.5 and 3.6: set KUBERNETES_BIN, or KARMADA_IMAGES=published"]
fn three_members_move_from_3_5_to_3_6_under_a_writing_client_and_can_then_shrink() {
    let site = Site::new("etcd-upgrade");
    create_pull_secret(&site);
    let mut spec = on_testbed(&site, json!({}));
    let newer = std::mem::replace(&mut spec["etcd"]["tag"], state_file("earlier-etcd").trim().into());
    site.install("demo", spec);
    ready(&site, "demo");
    // etcd 3.6 reads the members from another store than 3.5, so the cluster must have a history of changes.
    scale(&site, 3);
    let assert_all_run = |minor: &str| {
        for ordinal in 0..3 {
            let status = etcdctl_at(&site, ordinal, "endpoint status", "").unwrap();
            assert!(status.contains(&format!(", {minor}.")), "{status}");
        }
    };
    assert_all_run("3.5");

    let writer = Writer::start(&site);
    site.change("demo", json!({"etcd": {"tag": newer}}));
    ready(&site, "demo");
    assert_all_run("3.6");
    scale(&site, 1);
    writer.finish(&site);
}
