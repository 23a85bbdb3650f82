//! An install is created, changed and deleted while one request goes wrong. Each stage must end as it does undisturbed.

use std::collections::BTreeSet;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use super::data::with_volume;
use super::proxy::{Fault, Proxy, Traffic};
use super::{Operator, settle};
use crate::kubectl::eventually;
use crate::site::Site;

const SAMPLE: usize = 3;

/// What is the same in every run: no key, address or UID.
fn state(site: &Site) -> Vec<String> {
    let lasting = |mut object: Value| {
        let mut spec = object["spec"].take();
        if let Some(spec) = spec.as_object_mut() {
            spec.retain(|field, _| !field.starts_with("clusterIP"));
        }
        if let Some(digests) = spec.pointer_mut("/template/metadata/annotations") {
            digests.take();
        }
        let files: Vec<_> = object["data"].as_object().into_iter().flat_map(|data| data.keys()).collect();
        let (meta, generation) = (&object["metadata"], &object["status"]["observedGeneration"]);
        let is_seen = object["kind"] == "KarmadaInstall" && *generation == meta["generation"];
        json!([object["kind"], meta["name"], meta["finalizers"], spec, files, is_seen])
            .to_string()
            .replace(&site.namespace, "")
    };
    site.list("karmadainstalls,secrets,services,statefulsets,pvc").into_iter().map(lasting).collect()
}

/// Gives the state after each stage. Without a fault it finds them; with one it waits for those of `clean`.
fn live(case: usize, fault: Option<(Fault, usize)>, clean: &[Vec<String>]) -> (Vec<Vec<String>>, Traffic) {
    let site = Site::new(&format!("fault-{case}"));
    let kubeconfig: Value = serde_json::from_str(&site.flattened()).unwrap();
    let proxy = Proxy::start(&kubeconfig["clusters"][0]["cluster"], fault);
    let start = || Operator::start_through(Some(&proxy.url), &[&site], &[]);
    let (mut operator, mut states) = (Some(start()), Vec::new());
    let mut end_stage = |is_gone| {
        if let Some(wanted) = clean.get(states.len()) {
            eventually(&format!("the state is as in a clean run, after {fault:?}"), || {
                if proxy.traffic.lock().has_crashed {
                    operator = None;
                    site.run("delete leases --all");
                    proxy.traffic.lock().has_crashed = false;
                    operator = Some(start());
                }
                state(&site) == *wanted
            });
        } else if is_gone {
            eventually("all is gone", || state(&site).is_empty());
        } else {
            settle(&site);
            eventually("the operator rests", || {
                let before = (state(&site), proxy.traffic.lock().writes.len());
                std::thread::sleep(Duration::from_secs(3));
                before == (state(&site), proxy.traffic.lock().writes.len())
            });
        }
        states.push(state(&site));
    };

    let mut spec = with_volume(&site);
    spec["deletionPolicy"] = json!("Delete");
    site.install("demo", spec);
    end_stage(false);
    site.change(
        "demo",
        json!({"etcd": {"extraArgs": {"snapshot-count": "5000"}}, "components": {"search": {"enabled": true}}}),
    );
    end_stage(false);
    let writes = proxy.traffic.lock().writes.clone();
    let deleted = writes.iter().find(|(method, path, _)| method == Method::DELETE && !path.contains("/pods/"));
    let keys = writes.iter().filter_map(|(_, _, body)| body["data"]["karmada-ca.key"].as_str());
    assert_eq!((deleted, keys.collect::<BTreeSet<_>>().len()), (None, 1), "after {fault:?}");
    site.run("delete kmi/demo --wait=false");
    end_stage(true);
    (states, std::mem::take(&mut proxy.traffic.lock()))
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn no_crash_lost_reply_or_failed_read_changes_the_outcome() {
    let (clean, traffic) = live(0, None, &[]);
    let each = |fault, count| (1..=count).map(move |number| (fault, number));
    let writes = [Fault::Crash, Fault::LostReply].map(|fault| each(fault, traffic.writes.len()));
    let reads =
        [Fault::FailedRead(500), Fault::FailedRead(403), Fault::SilentRead].map(|fault| each(fault, traffic.reads));
    let mut cases: Vec<_> = writes.into_iter().chain(reads).flatten().collect();
    let all = cases.len();
    if std::env::var_os("WHOLE_SWEEP").is_none() {
        fastrand::Rng::with_seed(1).shuffle(&mut cases);
        cases.truncate(SAMPLE);
        // The list that fills a cache, for which every pass waits.
        cases.push((Fault::SilentRead, 1));
    }
    // The number of passes varies, so a run may end before its request has come.
    let struck = cases.iter().zip(1..).filter(|(fault, case)| live(*case, Some(**fault), &clean).1.has_struck).count();
    println!("{} of {all} cases ran, and the fault struck in {struck}", cases.len());
    assert!(struck > 0);
}
