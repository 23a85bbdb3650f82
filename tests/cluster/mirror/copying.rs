use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::registry::{BLOBS, put_blob};
use super::{Laptop, Registry, put_manifest, raw_manifest};
use crate::web::{self, Request};

/// A proxy in front of a registry. `interfere` gets each request and its number, and returns the request if the proxy
/// should forward it.
pub struct RegistryProxy {
    pub address: String,
    forwarded: Arc<Mutex<Vec<String>>>,
}

impl RegistryProxy {
    pub fn of(
        registry: &Registry,
        interfere: impl Fn(usize, Request) -> Option<Request> + Send + Sync + 'static,
    ) -> Self {
        let (upstream, count, forwarded) =
            (registry.address.clone(), AtomicUsize::new(0), Arc::new(Mutex::new(Vec::new())));
        let log = forwarded.clone();
        let address = web::serve(move |request| {
            if let Some(request) = interfere(count.fetch_add(1, Relaxed), request) {
                let answer = request.forward_to(&upstream);
                log.lock().unwrap().push(request.head[0].clone());
                request.send(&answer);
            }
        });
        Self { address, forwarded }
    }

    /// Counts the forwarded requests that have this method and contain `words`, and removes them from the log.
    pub fn take(&self, method: &str, words: &str) -> usize {
        self.forwarded.lock().unwrap().extract_if(.., |line| line.starts_with(method) && line.contains(words)).count()
    }
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn images_arrive_byte_for_byte_and_each_blob_is_sent_once() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let proxy = RegistryProxy::of(&target, |_, request| Some(request));
    let check = || {
        laptop
            .command(&proxy.address, &format!("-f karmada.yaml --check --plain-http {}", proxy.address))
            .output()
            .unwrap()
    };
    assert_eq!((check().status.code(), String::from_utf8(check().stdout).unwrap().lines().count()), (Some(3), 7));

    laptop.mirror(&proxy.address, "").unwrap();
    assert!(laptop.has_identical_copies_in(&target) && check().status.success());
    assert_eq!((proxy.take("PUT", "/blobs/"), proxy.take("PUT", "/manifests/")), (BLOBS, 21));
    laptop.mirror(&proxy.address, "").unwrap();
    assert_eq!(proxy.take("PUT", ""), 0);

    // Simulate a faulty garbage collection, which leaves a tag whose layers are missing.
    std::fs::remove_dir_all(target.folder.path().join("docker/registry/v2/repositories/team/platform/etcd/_layers"))
        .unwrap();
    assert!(String::from_utf8(check().stdout).unwrap().contains("etcd:3.6.6-0  its blob"));
    laptop.mirror(&proxy.address, "").unwrap();
    assert_eq!((proxy.take("PUT", ""), check().status.code()), (4, Some(0)));
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn keeping_only_some_platforms_prints_a_warning_and_replacing_a_tag_needs_overwrite() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let words = format!(
        "-f karmada.yaml --from {0} --plain-http {0},{1} --platform linux/arm64",
        laptop.source.address, target.address
    );
    let stderr = laptop.messages(&target.address, &words);
    assert!(stderr.contains("--platform changed the index digest") && stderr.contains("15 blobs"), "{stderr}");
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
    assert!(laptop.has_identical_copies_in(&target));
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn throttling_server_errors_and_cut_connections_are_retried() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let flaky = |registry: &Registry| {
        let upstream = registry.address.clone();
        RegistryProxy::of(registry, move |number, request| {
            match number % 23 {
                3 => request.answer("429 Too Many Requests\r\nRetry-After: 1", b""),
                9 => request.answer("503 Service Unavailable", b""),
                17 => {
                    let answer = request.forward_to(&upstream);
                    request.send(&answer[..answer.len() - 3]);
                }
                _ => return Some(request),
            }
            None
        })
    };
    laptop.mirror_from(&flaky(&laptop.source).address, &flaky(&target).address, "").unwrap();
    assert!(laptop.has_identical_copies_in(&target));
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn a_bad_source_leaves_no_tag_and_the_next_run_sends_only_the_rest() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let proxy = RegistryProxy::of(&target, |_, request| Some(request));
    let missing = laptop.mirror(&proxy.address, "--from-tag v9").unwrap_err();
    assert_eq!(missing.matches(":v9 does not exist").count(), 4, "{missing}");

    let upstream = laptop.source.address.clone();
    let corrupting = RegistryProxy::of(&laptop.source, move |_, request| {
        if !request.path().starts_with("/v2/etcd/blobs/") {
            return Some(request);
        }
        let mut answer = request.forward_to(&upstream);
        let is_small = answer.len() < 700;
        *answer.last_mut().unwrap() ^= u8::from(is_small);
        request.send(&answer);
        None
    });
    assert!(
        laptop
            .mirror_from(&corrupting.address, &proxy.address, "--parallel 1")
            .unwrap_err()
            .contains("does not match its digest")
    );
    let sent = proxy.take("PUT", "/blobs/");
    assert!(sent > 0 && !target.has_tags());
    laptop.mirror(&proxy.address, "").unwrap();
    assert_eq!(sent + proxy.take("PUT", "/blobs/"), BLOBS);
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn a_registry_that_refuses_to_mount_blobs_gets_them_by_upload() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let proxy = RegistryProxy::of(&target, |_, request| {
        if !request.head[0].contains("mount=") {
            return Some(request);
        }
        request.answer("403 Forbidden", b"");
        None
    });
    laptop.mirror(&proxy.address, "").unwrap();
    assert!(laptop.has_identical_copies_in(&target));
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn a_target_is_asked_with_head_and_may_answer_403_for_what_it_lacks() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let upstream = target.address.clone();
    let proxy = RegistryProxy::of(&target, move |_, request| {
        if !request.head[0].starts_with("HEAD") || !request.forward_to(&upstream).starts_with(b"HTTP/1.1 404") {
            return Some(request);
        }
        request.answer("403 Forbidden", b"");
        None
    });
    let words = format!("-f karmada.yaml --from {0} --plain-http {0},{1}", laptop.source.address, proxy.address);
    let notes = laptop.messages(&proxy.address, &words);
    assert!(laptop.has_identical_copies_in(&target) && notes.matches("is not checked").count() == 7, "{notes}");
    laptop.mirror(&proxy.address, "").unwrap();
    assert_eq!(proxy.take("GET", ""), 0);
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn every_repository_that_the_registry_does_not_create_is_named() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let proxy = RegistryProxy::of(&target, |_, request| {
        if !request.path().contains("/kube-") {
            return Some(request);
        }
        request.answer("404 Not Found", br#"{"errors": [{"code": "NAME_UNKNOWN"}]}"#);
        None
    });
    let error = laptop.mirror(&proxy.address, "").unwrap_err();
    let expected = format!(
        "template:\n  {0}/team/platform/kube-apiserver\n  {0}/team/platform/kube-controller-manager\n",
        proxy.address
    );
    assert!(error.ends_with(&expected) && !target.has_tags(), "{error}");
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn the_download_of_a_configuration_for_the_platform_check_is_retried() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let base = format!("http://{}/v2/single", laptop.source.address);
    let config =
        put_blob(&base, "application/vnd.oci.image.config.v1+json", r#"{"os": "linux", "architecture": "amd64"}"#);
    let type_ = "application/vnd.oci.image.manifest.v1+json";
    put_manifest(
        &base,
        "1",
        type_,
        &json!({"schemaVersion": 2, "mediaType": type_, "config": config, "layers": []}).to_string(),
    );
    let downloads = AtomicUsize::new(0);
    let source = RegistryProxy::of(&laptop.source, move |_, request| {
        if !request.path().contains("/single/blobs/") || downloads.fetch_add(1, Relaxed) > 0 {
            return Some(request);
        }
        request.answer("503 Service Unavailable", b"");
        None
    });
    laptop
        .mirror_from(
            &source.address,
            &target.address,
            &format!("--platform linux/amd64 --extra-image {}/single:1", source.address),
        )
        .unwrap();
    // One download is for the check, and one for the copy.
    assert_eq!(source.take("GET", "/single/blobs/"), 2);
}
