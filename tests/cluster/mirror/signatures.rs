//! Tests of signatures, attestations and SBOMs, with the real cosign.

use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};

use super::copying::RegistryProxy;
use super::registry::put_blob;
use super::{INDEX, Laptop, Registry, put_manifest, sha256};
use crate::kubectl::output;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
/// cosign would otherwise ask Sigstore's public services.
const SIGN_OFFLINE: &str = "--yes --tlog-upload=false --use-signing-config=false";

impl Laptop {
    /// Runs cosign with a key pair of this name, which it creates on first use.
    fn cosign(&self, key: &str, words: &str) -> Result<String, String> {
        let run = |words: &str| {
            let mut cosign = Command::new("cosign");
            cosign.env("HOME", self.home.path()).env("COSIGN_PASSWORD", "").current_dir(&self.home);
            output(cosign.args(words.split_whitespace()), "")
        };
        if !self.file(&format!("{key}.key")).exists() {
            run(&format!("generate-key-pair --output-key-prefix {key}")).unwrap();
        }
        let more = if words.starts_with("verify") {
            format!("--key {key}.pub --insecure-ignore-tlog")
        } else {
            format!("--key {key}.key {SIGN_OFFLINE}")
        };
        run(&format!("{words} {more}"))
    }
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn cosign_verifies_in_the_target_what_was_signed_in_the_source_and_went_through_an_archive() {
    let (laptop, target, unsigned) = (Laptop::new(), Registry::start(json!({})), Registry::start(json!({})));
    laptop.write("claim.json", "{}");
    // The first image gets cosign's tags, and the second gets OCI referrers.
    let images = [("karmada-webhook", "--new-bundle-format=false"), ("karmada-scheduler", "--new-bundle-format=true")];
    for (name, format) in images {
        let image = format!("{}/{name}:v1.18.2 {format}", laptop.source.address);
        laptop.cosign("vendor", &format!("sign {image}")).unwrap();
        laptop.cosign("vendor", &format!("attest {image} --predicate claim.json")).unwrap();
    }
    let verify = |registry: &Registry, key: &str, verb: &str| {
        images.map(|(name, format)| {
            laptop.cosign(key, &format!("{verb} {}/team/platform/{name}:m1 {format}", registry.address)).map(drop)
        })
    };
    let load = |registry: &Registry, more: &str| {
        laptop.mirror(&registry.address, &format!("--load images.tar {more}")).unwrap()
    };
    laptop.mirror("unused.example.com", "--save images.tar").unwrap();
    let to = &target.address;
    let printed = laptop.messages(to, &format!("-f karmada.yaml --load images.tar --plain-http {to}"));
    let has_none = |name| printed.contains(&format!("{to}/team/platform/{name}:m1 has none"));
    assert!(has_none("karmada-controller-manager") && !has_none("karmada-webhook"), "{printed}");
    load(&unsigned, "--no-signatures");
    for verb in ["verify", "verify-attestation"] {
        assert_eq!(verify(&target, "vendor", verb), [Ok(()), Ok(())]);
    }
    assert!(verify(&unsigned, "vendor", "verify").iter().all(Result::is_err));

    // The site signs the images too. A later copy adds the vendor's new signatures, and keeps the site's.
    for (name, format) in images {
        laptop.cosign("site", &format!("sign {}/team/platform/{name}:m1 {format}", target.address)).unwrap();
        laptop.cosign("auditor", &format!("sign {}/{name}:v1.18.2 {format}", laptop.source.address)).unwrap();
    }
    let proxy = RegistryProxy::of(&target, |_, request| Some(request));
    laptop.mirror(&proxy.address, "").unwrap();
    for key in ["vendor", "site", "auditor"] {
        assert_eq!(verify(&target, key, "verify"), [Ok(()), Ok(())], "{key}");
    }
    proxy.take("PUT", "");
    laptop.mirror(&proxy.address, "").unwrap();
    assert_eq!(proxy.take("PUT", ""), 0);
}

/// Pushes a referrer of the manifest `subject` to the source's repository `etcd`. Returns the referrer.
fn attach(source: &Registry, subject: &str, content: &str) -> String {
    let base = format!("http://{}/v2/etcd", source.address);
    let (config, layer) =
        (put_blob(&base, "application/vnd.oci.empty.v1+json", "{}"), put_blob(&base, "text/plain", content));
    let subject = json!({"mediaType": MANIFEST, "digest": sha256(subject), "size": subject.len()});
    let referrer = json!({"schemaVersion": 2, "mediaType": MANIFEST, "artifactType": content, "config": config, "layers": [layer], "subject": subject});
    put_manifest(&base, &sha256(&referrer.to_string()), MANIFEST, &referrer.to_string());
    referrer.to_string()
}

/// Adds the referrers API to a registry. Each page lists one referrer.
fn with_referrers_api(registry: &Registry, referrers: &[String]) -> RegistryProxy {
    let referrers = Arc::<[String]>::from(referrers);
    RegistryProxy::of(registry, move |_, request| {
        let Some((_, subject)) = request.path().split_once("/referrers/") else { return Some(request) };
        let of_subject = Vec::from_iter(referrers.iter().filter(|referrer| referrer.contains(subject)));
        let page = usize::from(request.head[0].contains("?next"));
        let entries = Vec::from_iter(
            of_subject.get(page).map(|one| json!({"mediaType": MANIFEST, "digest": sha256(one), "size": one.len()})),
        );
        let link = if page + 1 < of_subject.len() {
            format!("\r\nLink: <{}?next>; rel=\"next\"", request.path())
        } else {
            String::new()
        };
        request.answer(
            &format!("200 OK{link}"),
            json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": entries}).to_string().as_bytes(),
        );
        None
    })
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn referrers_from_the_api_get_an_index_only_in_a_registry_without_it() {
    let (laptop, plain, modern) = (Laptop::new(), Registry::start(json!({})), Registry::start(json!({})));
    let image = laptop.source.manifest("etcd", "3.6.6-0").unwrap();
    let sbom = attach(&laptop.source, &image, "example/sbom");
    let all = [
        attach(&laptop.source, &image, "example/scan"),
        attach(&laptop.source, &sbom, "example/signature"),
        sbom.clone(),
    ];
    let source = with_referrers_api(&laptop.source, &all);
    let listed = |registry: &Registry, subject: &str| {
        let index: Value =
            serde_json::from_str(&registry.manifest("team/platform/etcd", &sha256(subject).replace(':', "-"))?)
                .unwrap();
        let mut types = Vec::from_iter(
            index["manifests"].as_array()?.iter().map(|entry| entry["artifactType"].as_str().unwrap().to_owned()),
        );
        types.sort();
        Some(types.join(" "))
    };
    laptop.mirror_from(&source.address, &plain.address, "").unwrap();
    assert_eq!(
        [listed(&plain, &image).unwrap(), listed(&plain, &sbom).unwrap()],
        ["example/sbom example/scan", "example/signature"]
    );

    let target = with_referrers_api(&modern, &[]);
    laptop.mirror_from(&source.address, &target.address, "").unwrap();
    assert!(
        listed(&modern, &image).is_none()
            && all.iter().all(|one| target.take("PUT", &format!("manifests/{}", sha256(one))) == 1)
    );
}

/// The archive of format 2 is an update of the archive of format 1. It adds an SBOM of etcd.
#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn an_archive_of_format_2_loads_with_its_referrers_after_the_archive_that_it_updates() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let load = |format: u8| {
        laptop.write("images.tar", std::fs::read(format!("tests/fixtures/images-format-{format}.tar")).unwrap());
        laptop.mirror(&target.address, "--load images.tar")
    };
    assert!(load(2).unwrap_err().contains("first load the archive"));
    load(1).unwrap();
    load(2).unwrap();
    assert!(laptop.has_identical_copies_in(&target));
    let image = laptop.source.manifest("etcd", "3.6.6-0").unwrap();
    let referrers = target.manifest("team/platform/etcd", &sha256(&image).replace(':', "-")).unwrap();
    assert!(referrers.contains("example/sbom"), "{referrers}");
}
