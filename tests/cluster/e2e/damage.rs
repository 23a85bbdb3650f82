//! Tests with etcd members whose files are damaged.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use serde_json::json;

use super::backups::claim_location;
use super::lasting::{etcdctl, etcdctl_at, event_messages, folder_of, make_follower};
use super::{create_pull_secret, on_testbed, ready};
use crate::kubectl::eventually;
use crate::site::Site;

fn database(site: &Site, ordinal: usize) -> PathBuf {
    folder_of(site, &format!("data-demo-etcd-{ordinal}")).join("data/member/snap/db")
}

/// Overwrites the 64-byte test value in the database file of a running member. Returns whether the value was found.
fn overwrite(site: &Site, ordinal: usize, from: u8, to: u8) -> bool {
    let path = database(site, ordinal);
    let (bytes, file) = (std::fs::read(&path).unwrap(), File::options().write(true).open(path).unwrap());
    let pattern = regex::bytes::Regex::new(&format!("<{}{{64}}>", from as char)).unwrap();
    pattern.find_iter(&bytes).map(|found| file.write_all_at(&[to; 64], found.start() as u64 + 1).unwrap()).count() > 0
}

/// Suspends the install during `act`, so that the operator does not react before all the damage is done.
fn while_suspended(site: &Site, act: impl FnOnce()) {
    site.change("demo", json!({"suspend": true}));
    site.expect("demo", "Suspended", "Suspended", "");
    act();
    site.change("demo", json!({"suspend": null}));
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn a_member_with_different_data_is_replaced_only_if_a_majority_agrees_and_a_crash_is_explained() {
    let site = Site::new("damaged");
    create_pull_secret(&site);
    site.install("demo", on_testbed(&site, json!({"etcd": {"replicas": 3}, "backup": claim_location(&site)})));
    ready(&site, "demo");
    let value = format!("<{}>", "a".repeat(64));
    etcdctl(&site, "put /precious", &value).unwrap();
    let claims =
        || [0, 1, 2].map(|ordinal| site.get(&format!("pvc/data-demo-etcd-{ordinal}"))["metadata"]["uid"].take());
    let all_have_it = || {
        (0..3).all(|ordinal| {
            etcdctl_at(&site, ordinal, "get --consistency s /precious", "").is_ok_and(|got| got.contains(&value))
        })
    };
    let before = claims();

    while_suspended(&site, || {
        // etcd moves a value within its file until the value's page is full, so fill that page first.
        (0..4).for_each(|_| drop(etcdctl(&site, "put /filler", &"f".repeat(20_000)).unwrap()));
        eventually("member 1 is damaged", || overwrite(&site, 1, b'a', b'b'));
        eventually("member 2 is damaged", || overwrite(&site, 2, b'a', b'c'));
        site.create("KarmadaBackup", "meanwhile", json!({}));
        site.expect("kmb/meanwhile", "Stalled", "BackupFailed", "do not have the same data");
    });
    site.expect("demo", "Stalled", "EtcdInconsistent", "no majority shows which is right");
    assert_eq!(claims(), before);

    assert!(overwrite(&site, 2, b'c', b'a'));
    eventually("an Event names the damaged member", || {
        !event_messages(&site, "EtcdInconsistent", "the data of etcd member demo-etcd-1 differs").is_empty()
    });
    eventually("every member has the value again", all_have_it);
    ready(&site, "demo");
    let after = claims();
    assert_eq!([0, 1, 2].map(|ordinal| after[ordinal] == before[ordinal]), [true, false, true]);

    while_suspended(&site, || {
        make_follower(&site, 2);
        let file = File::options().write(true).open(database(&site, 2)).unwrap();
        // Overwrite everything except the two meta pages, which say where the data is.
        file.write_all_at(&vec![0xab; usize::try_from(file.metadata().unwrap().len()).unwrap() - 8192], 8192).unwrap();
        site.run("delete pod/demo-etcd-2");
    });
    site.expect("demo", "Stalled", "EtcdDamaged", "etcd member demo-etcd-2 keeps crashing");
    site.expect(
        "demo",
        "Stalled",
        "EtcdDamaged",
        "delete PersistentVolumeClaim data-demo-etcd-2 and then Pod demo-etcd-2",
    );
    site.run("delete pvc/data-demo-etcd-2 pod/demo-etcd-2 --wait=false");
    eventually("every member has the value again", all_have_it);
    ready(&site, "demo");
}
