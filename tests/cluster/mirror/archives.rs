use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::json;

use super::copying::RegistryProxy;
use super::registry::{BLOBS, IMAGES};
use super::{Laptop, Registry, raw_manifest, sha256};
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
        (replaced(r#"format":"1""#, r#"format":"3""#), "a newer karmada-install"),
        (with_entry("../outside", tar::EntryType::Regular), "leads outside it"),
        (with_entry("/etc/outside", tar::EntryType::Regular), "leads outside it"),
        (with_entry("blobs", tar::EntryType::Symlink), "a link"),
    ] {
        let error = load(&laptop, &target, &archive).unwrap_err();
        assert!(error.contains(cause), "{cause}: {error}");
    }
    assert!(!target.folder.path().join("docker").exists());
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn an_update_archive_has_only_what_is_new_and_names_the_archive_that_it_needs() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    // The extra image needs the shared layer in a repository that the first archive does not fill.
    let extra = format!("--operator-image {}/etcd:3.6.6-0", laptop.source.address);
    let save = |words: &str| {
        let all = format!("-f karmada.yaml --from {0} --plain-http {0} {words}", laptop.source.address);
        let notes = String::from_utf8(laptop.command(&target.address, &all).output().unwrap().stderr).unwrap();
        (notes.split([' ', ';']).rfind(|word| word.len() == 71).unwrap_or_default().to_owned(), notes)
    };
    let load = |words: &str| {
        output(
            &mut laptop.command("unused.example.com", &format!("--load {words} --plain-http {}", target.address)),
            "",
        )
    };
    let (first, _) = save("--save first.tar --platform linux/amd64");
    let (second, notes) = save(&format!("--save second.tar --since first.tar {extra}"));
    assert!(notes.contains("; 14 blobs") && first != second, "{notes}");
    assert!(save(&format!("--save third.tar --since second.tar {extra}")).1.contains("; 0 blobs"));
    assert!(save("--save first.tar --since ./first.tar").1.contains("choose another name"));

    let refused = load("second.tar").unwrap_err();
    assert!(refused.contains(&format!("first load the archive \"first.tar\", whose digest is {first}")), "{refused}");
    assert!(load(&format!("first.tar --digest {second}")).unwrap_err().contains("it is another archive"));
    assert!(!target.folder.path().join("docker").exists());
    load(&format!("first.tar --digest {first}")).unwrap();
    load(&format!("second.tar --digest {second} --overwrite")).unwrap();
    assert!(laptop.has_identical_copies_in(&target));
    assert_eq!(target.manifest("team/platform/karmada-install", "3.6.6-0"), laptop.source.manifest("etcd", "3.6.6-0"));
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn the_digest_of_an_archive_covers_the_names_of_its_images() {
    let (laptop, target, whole) = (Laptop::new(), Registry::start(json!({})), std::fs::read(FORMAT_1).unwrap());
    let digest = sha256(&output(Command::new("tar").args(["-xOf", FORMAT_1, "index.json"]), "").unwrap());
    let mut renamed = whole.clone();
    renamed[whole.windows(4).position(|window| window == b":m1\"").unwrap() + 2] = b'2';
    for (archive, loads) in [(renamed, false), (whole, true)] {
        laptop.write("images.tar", archive);
        let words = format!("-f karmada.yaml --load images.tar --digest {digest} --plain-http {}", target.address);
        assert_eq!(output(&mut laptop.command(&target.address, &words), "").is_ok(), loads);
    }
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn images_of_the_same_name_in_different_folders_keep_their_contents() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let (from, to) = (&laptop.source.address, &target.address);
    let paths = ["proxy", "a/proxy", "z/proxy"];
    let sidecars = [0, 1, 2].map(|index| {
        let (path, (name, tag)) = (paths[index], IMAGES[index]);
        let copy = format!("copy --all --preserve-digests --src-tls-verify=false --dest-tls-verify=false docker://{from}/{name}:{tag} docker://{from}/{path}:1");
        output(Command::new("skopeo").args(copy.split(' ')), "").unwrap();
        json!({"name": format!("proxy-{index}"), "image": format!("{to}/{path}:1")})
    });
    let spec = json!({"registry": to, "tag": "v1.18.2", "components": {"scheduler": {"sidecarContainers": sidecars}}});
    laptop.write("sidecars.yaml", crate::site::manifest("demo", spec).to_string());
    for step in ["--save", "--load"] {
        let words = format!("-f sidecars.yaml --from {from} --plain-http {from},{to} {step} images.tar");
        output(&mut laptop.command(to, &words), "").unwrap();
    }
    for path in paths {
        assert_eq!(target.manifest(path, "1").unwrap(), laptop.source.manifest(path, "1").unwrap(), "{path}");
    }
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn a_load_names_the_saved_images_that_its_manifest_does_not_need() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let (from, to, (name, tag)) = (&laptop.source.address, &target.address, IMAGES[0]);
    let operator = format!("{from}/karmada-install:v1");
    let copy = format!("copy --all --src-tls-verify=false --dest-tls-verify=false docker://{from}/{name}:{tag}");
    output(Command::new("skopeo").args(copy.split(' ')).arg(format!("docker://{operator}")), "").unwrap();
    let flag = format!("--operator-image {operator}");
    laptop.mirror("unused.example.com", &format!("--save images.tar {flag}")).unwrap();
    for (flag, is_loaded) in [("", false), (&flag, true)] {
        let printed = laptop.messages(to, &format!("-f karmada.yaml --load images.tar --plain-http {to} {flag}"));
        assert_eq!(printed.matches("not loading").count(), usize::from(!is_loaded), "{printed}");
        assert_eq!(printed.contains(&format!("not loading {operator}")), !is_loaded, "{printed}");
        assert_eq!(target.manifest("team/platform/karmada-install", "v1").is_some(), is_loaded);
    }
}
