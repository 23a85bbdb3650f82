//! Fault injection tests that need no pod.

use serde_json::{Value, json};

use super::data::with_volume;
use super::settle;
use crate::faults::proxy::{Proxy, Watches};
use crate::faults::state::on_host;
use crate::faults::{once_stable, start_operator, sweep};
use crate::kubectl::{eventually, eventually_equal};
use crate::site::Site;

fn spec_that_deletes_data(site: &Site) -> Value {
    let mut spec = with_volume(site);
    spec["deletionPolicy"] = json!("Delete");
    spec
}

fn install(site: &Site, spec: &Value) {
    site.install("demo", spec.clone());
    settle(site);
}

fn delete(site: &Site) {
    site.run("delete kmi/demo --wait=false");
    eventually("all objects are gone", || on_host(site).is_empty());
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn no_crash_lost_reply_or_failed_read_changes_the_outcome() {
    sweep("host", |run| {
        let (site, state) = (&run.site, || on_host(&run.site));
        run.start_faults();
        run.start_operator(&[]);
        run.stage("install", || install(site, &spec_that_deletes_data(site)), state);
        let change = || {
            site.change("demo", json!({"etcd": {"extraArgs": {"snapshot-count": "5000"}}}));
            settle(site);
        };
        run.stage("change", change, state);
        run.stage("deletion", || delete(site), state);
    });
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn the_replayed_deletion_of_an_install_of_the_same_name_and_dropped_events_change_nothing() {
    let site = Site::new("stale");
    let (proxy, spec) = (Proxy::start(&site.namespace), json!({"deletionPolicy": "Delete"}));
    start_operator(&proxy, &site, &[], &[]);
    install(&site, &spec);
    delete(&site);
    install(&site, &spec);
    let snapshot =
        || (site.versions("secrets,services,statefulsets,pvc"), site.get("secret/demo-karmada-keys")["data"].take());
    let before = once_stable(snapshot);

    proxy.set_watches(Watches::Replayed);
    assert!(once_stable(|| proxy.traffic().replayed_events) > 30);
    assert!(snapshot() == before);

    let state = on_host(&site);
    proxy.set_watches(Watches::Dropped);
    site.run("delete service/demo-etcd secret/demo-karmada-admin");
    site.run("set env statefulset/demo-etcd ETCD_DEBUG=true");
    site.change("demo", json!({"registry": "other.example.com"}));
    site.change("demo", json!({"registry": null}));
    proxy.set_watches(Watches::Live);
    eventually_equal("the watches are back", &state, || on_host(&site));
    assert!(snapshot().1 == before.1);
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_leader_that_is_cut_off_stops_writing_before_the_standby_begins() {
    let site = Site::new("cut-off");
    let [leader, standby] = [(); 2].map(|()| Proxy::start(&site.namespace));
    start_operator(&leader, &site, &[], &[]);
    install(&site, &json!({}));
    start_operator(&standby, &site, &[], &[]);

    let earlier = leader.traffic().written_at.len();
    leader.traffic().is_cut_off = true;
    let mut turn = 0;
    eventually("the standby writes", || {
        turn += 1;
        site.change("demo", json!({"etcd": {"podLabels": {"turn": turn.to_string()}}}));
        !standby.traffic().written_at.is_empty()
    });
    settle(&site);
    let (leader, standby) = (leader.traffic(), standby.traffic());
    assert!(leader.written_at.len() > earlier && leader.written_at.last() < standby.written_at.first());
    assert!(leader.operator.as_ref().unwrap().log().contains("lost the lease"));
}
