use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::registry::BLOBS;
use super::{Laptop, Registry, put_manifest, raw_manifest};
use crate::web::{self, Request};

/// Stands before a registry. `interfere` gets each request with its number, and gives back those that may pass.
pub struct Front {
    pub address: String,
    passed: Arc<Mutex<Vec<String>>>,
}

impl Front {
    pub fn of(
        registry: &Registry,
        interfere: impl Fn(usize, Request) -> Option<Request> + Send + Sync + 'static,
    ) -> Self {
        let (behind, count, passed) = (registry.address.clone(), AtomicUsize::new(0), Arc::new(Mutex::new(Vec::new())));
        let log = passed.clone();
        let address = web::serve(move |request| {
            if let Some(request) = interfere(count.fetch_add(1, Relaxed), request) {
                let answer = request.ask(&behind);
                log.lock().unwrap().push(request.head[0].clone());
                request.send(&answer);
            }
        });
        Self { address, passed }
    }

    /// How many requests with this method and these words have passed, since the last count.
    pub fn take(&self, method: &str, words: &str) -> usize {
        self.passed.lock().unwrap().extract_if(.., |line| line.starts_with(method) && line.contains(words)).count()
    }
}

#[test]
#[ignore = "needs the testbed: root on Debian with cgroup v1"]
fn images_arrive_byte_for_byte_and_each_blob_is_sent_once() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let front = Front::of(&target, |_, request| Some(request));
    let check = || {
        laptop
            .command(&front.address, &format!("-f karmada.yaml --check --plain-http {}", front.address))
            .output()
            .unwrap()
    };
    assert_eq!((check().status.code(), String::from_utf8(check().stdout).unwrap().lines().count()), (Some(3), 7));

    laptop.mirror(&front.address, "").unwrap();
    assert!(laptop.copied_faithfully_to(&target) && check().status.success());
    assert_eq!((front.take("PUT", "/blobs/"), front.take("PUT", "/manifests/")), (BLOBS, 21));
    laptop.mirror(&front.address, "").unwrap();
    assert_eq!(front.take("PUT", ""), 0);

    // A garbage collection gone wrong leaves a tag whose layers are missing.
    std::fs::remove_dir_all(target.folder.path().join("docker/registry/v2/repositories/team/platform/etcd/_layers"))
        .unwrap();
    assert!(String::from_utf8(check().stdout).unwrap().contains("etcd:3.6.6-0  its blob"));
    laptop.mirror(&front.address, "").unwrap();
    assert_eq!((front.take("PUT", ""), check().status.code()), (4, Some(0)));
}

#[test]
#[ignore = "needs the testbed: root on Debian with cgroup v1"]
fn keeping_some_platforms_is_announced_and_replaces_no_tag_unasked() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let words = format!(
        "-f karmada.yaml --from {0} --plain-http {0},{1} --platform linux/arm64",
        laptop.source.address, target.address
    );
    let said = String::from_utf8(laptop.command(&target.address, &words).output().unwrap().stderr).unwrap();
    assert!(said.contains("--platform changed the index digest") && said.contains("15 blobs"), "{said}");
    let index: Value = serde_json::from_str(&target.manifest("team/platform/karmada-webhook", "m1").unwrap()).unwrap();
    assert_eq!(index["manifests"].as_array().unwrap().len(), 1);
    assert_eq!(index["manifests"][0]["platform"]["architecture"], "arm64");

    let arm_only =
        format!("{}/karmada-webhook@{}", laptop.source.address, index["manifests"][0]["digest"].as_str().unwrap());
    let pushed = raw_manifest(&format!("docker://{arm_only}"));
    put_manifest(
        &format!("http://{}/v2/karmada-webhook", laptop.source.address),
        "arm",
        index["manifests"][0]["mediaType"].as_str().unwrap(),
        &pushed,
    );
    let other = laptop.mirror(
        &target.address,
        &format!("--platform linux/amd64 --operator-image {}/karmada-webhook:arm", laptop.source.address),
    );
    assert!(other.unwrap_err().contains("karmada-webhook:arm: it has no image for linux/amd64"));

    assert!(laptop.mirror(&target.address, "").unwrap_err().contains("add --overwrite"));
    laptop.mirror(&target.address, "--overwrite").unwrap();
    assert!(laptop.copied_faithfully_to(&target));
}

#[test]
#[ignore = "needs the testbed: root on Debian with cgroup v1"]
fn throttling_server_errors_and_cut_connections_are_ridden_out() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let flaky = |registry: &Registry| {
        let behind = registry.address.clone();
        Front::of(registry, move |number, request| {
            match number % 23 {
                3 => request.answer("429 Too Many Requests\r\nRetry-After: 1", b""),
                9 => request.answer("503 Service Unavailable", b""),
                17 => {
                    let answer = request.ask(&behind);
                    request.send(&answer[..answer.len() - 3]);
                }
                _ => return Some(request),
            }
            None
        })
    };
    laptop.mirror_from(&flaky(&laptop.source).address, &flaky(&target).address, "").unwrap();
    assert!(laptop.copied_faithfully_to(&target));
}

#[test]
#[ignore = "needs the testbed: root on Debian with cgroup v1"]
fn a_bad_source_leaves_no_tag_and_the_next_run_sends_only_the_rest() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let front = Front::of(&target, |_, request| Some(request));
    let missing = laptop.mirror(&front.address, "--from-tag v9").unwrap_err();
    assert_eq!(missing.matches(":v9 does not exist").count(), 4, "{missing}");

    let behind = laptop.source.address.clone();
    let corrupting = Front::of(&laptop.source, move |_, request| {
        if !request.path().starts_with("/v2/etcd/blobs/") {
            return Some(request);
        }
        let mut answer = request.ask(&behind);
        let is_small = answer.len() < 700;
        *answer.last_mut().unwrap() ^= u8::from(is_small);
        request.send(&answer);
        None
    });
    assert!(
        laptop
            .mirror_from(&corrupting.address, &front.address, "--parallel 1")
            .unwrap_err()
            .contains("does not match its digest")
    );
    let sent = front.take("PUT", "/blobs/");
    assert!(sent > 0 && !target.has_tags());
    laptop.mirror(&front.address, "").unwrap();
    assert_eq!(sent + front.take("PUT", "/blobs/"), BLOBS);
}

#[test]
#[ignore = "needs the testbed: root on Debian with cgroup v1"]
fn a_registry_that_refuses_to_link_blobs_is_sent_them() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let front = Front::of(&target, |_, request| {
        if !request.head[0].contains("mount=") {
            return Some(request);
        }
        request.answer("403 Forbidden", b"");
        None
    });
    laptop.mirror(&front.address, "").unwrap();
    assert!(laptop.copied_faithfully_to(&target));
}
