use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::json;

use super::copying::RegistryProxy;
use super::registry::BLOBS;
use super::{Laptop, Registry, raw_manifest};
use crate::kubectl::output;

const FORMAT_1: &str = "tests/fixtures/images-format-1.tar";

fn load(laptop: &Laptop, target: &Registry, archive: &[u8]) -> Result<String, String> {
    laptop.write("images.tar", archive);
    output(
        &mut laptop
            .command(&target.address, &format!("-f karmada.yaml --load images.tar --plain-http {}", target.address)),
        "",
    )
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn an_interrupted_archive_is_resumed_and_then_read_by_skopeo_and_loaded() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let blobs = AtomicUsize::new(0);
    let source = RegistryProxy::of(&laptop.source, move |_, request| {
        if request.path().contains("/blobs/") && blobs.fetch_add(1, Relaxed) == 10 {
            request.answer("403 Forbidden", b"");
            return None;
        }
        Some(request)
    });
    let save = || laptop.mirror_from(&source.address, &target.address, "--save images.tar --parallel 1");
    assert!(save().unwrap_err().contains("the same command resumes it") && !laptop.file("images.tar").exists());
    save().unwrap();
    assert_eq!(source.take("GET", "/blobs/"), BLOBS);
    let first = std::fs::read(laptop.file("images.tar")).unwrap();
    save().unwrap();
    assert!(source.take("GET", "/blobs/") == 0 && first == std::fs::read(laptop.file("images.tar")).unwrap());
    assert!(!laptop.file("images.tar.partial").exists() && !target.has_tags());

    for (name, tag, source_tag) in [("karmada-webhook", "m1", "v1.18.2"), ("kube-apiserver", "v1.35.2", "v1.35.2")] {
        let in_archive = format!(
            "oci-archive:{}:{}/team/platform/{name}:{tag}",
            laptop.file("images.tar").display(),
            target.address
        );
        assert_eq!(Some(raw_manifest(&in_archive)), laptop.source.manifest(name, source_tag));
        output(
            Command::new("skopeo")
                .args(["copy", "--all", &in_archive])
                .arg(format!("dir:{}", laptop.file(name).display())),
            "",
        )
        .unwrap();
    }
    output(
        &mut laptop.command("unused.example.com", &format!("--load images.tar --plain-http {}", target.address)),
        "",
    )
    .unwrap();
    assert!(laptop.has_identical_copies_in(&target));
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn an_archive_of_format_1_loads_into_the_registry_of_another_manifest() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    load(&laptop, &target, &std::fs::read(FORMAT_1).unwrap()).unwrap();
    assert!(laptop.has_identical_copies_in(&target));
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn a_damaged_archive_is_refused_with_the_cause_before_anything_is_pushed() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let whole = std::fs::read(FORMAT_1).unwrap();
    let replaced = |old: &str, new: &str| {
        let at = whole.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
        [&whole[..at], new.as_bytes(), &whole[at + old.len()..]].concat()
    };
    let with_entry = |name: &str, kind| {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(0);
        header.set_cksum();
        [header.as_bytes(), whole.as_slice()].concat()
    };
    for (archive, cause) in [
        (whole[..700].to_vec(), "truncated"),
        (whole[..1536].to_vec(), "truncated"),
        (whole[..whole.len() - 2000].to_vec(), "truncated"),
        (whole[1536..].to_vec(), "it lacks sha256:"),
        (Vec::new(), "truncated"),
        (b"<html>".repeat(500), "not a tar file"),
        (vec![0x1f, 0x8b, 0, 0], "gunzip"),
        (replaced("etcd for amd64", "evil for amd64"), "does not match its digest"),
        (replaced(r#"format":"1""#, r#"format":"2""#), "a newer karmada-install"),
        (with_entry("../outside", tar::EntryType::Regular), "leads outside it"),
        (with_entry("/etc/outside", tar::EntryType::Regular), "leads outside it"),
        (with_entry("blobs", tar::EntryType::Symlink), "a link"),
    ] {
        let error = load(&laptop, &target, &archive).unwrap_err();
        assert!(error.contains(cause), "{cause}: {error}");
    }
    assert!(!target.folder.path().join("docker").exists());
}
