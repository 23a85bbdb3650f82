//! Checks the OLM bundle and catalog against the rules of their formats. These tests need no cluster.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::kubectl::output;
use crate::mirror::sha256;
use crate::offline::run;
use crate::web;

const CSV: &str = "manifests/karmada-install.clusterserviceversion.yaml";

fn olm(variables: &[(&str, &str)]) -> Command {
    let mut command = Command::new("hack/olm/run");
    for name in ["VERSION", "REGISTRY", "IMG", "BUNDLE_IMG", "CATALOG_IMG", "PULL_SECRET", "PIN"] {
        command.env_remove(name);
    }
    // Hide the cached tools. They would come before the test's fake programs on the PATH.
    command.env("KARMADA_INSTALL_CACHE", "/nonexistent").envs(variables.iter().copied());
    command
}

fn generate(what: &str, variables: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    output(olm(variables).arg(what).arg(folder.path()), "").unwrap();
    folder
}

fn read(path: impl AsRef<Path>) -> Value {
    serde_saphyr::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn each<'a>(list: &'a Value, field: &'a str) -> impl Iterator<Item = &'a str> {
    list.as_array().unwrap().iter().map(move |item| item[field].as_str().unwrap())
}

/// Writes a shell script called `name`, and returns a PATH that finds it first.
pub fn with_program(folder: &TempDir, name: &str, script: &str) -> String {
    std::fs::write(folder.path().join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(folder.path().join(name), PermissionsExt::from_mode(0o755)).unwrap();
    format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap())
}

#[test]
fn the_shipped_bundle_has_not_drifted_from_its_sources() {
    let fresh = generate("bundle", &[]);
    let differences = Command::new("diff").args(["-r", "bundle"]).arg(fresh.path()).output().unwrap();
    assert!(differences.status.success(), "run `make generate`:\n{}", String::from_utf8_lossy(&differences.stdout));
}

#[test]
fn the_bundle_follows_the_rules_of_registry_v1() {
    let manifests: Vec<_> =
        std::fs::read_dir("bundle/manifests").unwrap().map(|entry| read(entry.unwrap().path())).collect();
    let of_kind = |kind: &'static str| manifests.iter().filter(move |object| object["kind"] == kind);
    assert_eq!(of_kind("ClusterServiceVersion").count(), 1);
    assert_eq!(of_kind("CustomResourceDefinition").count() + of_kind("Service").count(), manifests.len() - 1);
    let packed = Command::new("tar").args(["-cz", "bundle"]).output().unwrap().stdout;
    assert!(packed.len() < 850 << 10, "OLM unpacks a bundle into one ConfigMap");
    let dockerfile = std::fs::read_to_string("bundle/Dockerfile").unwrap();
    for (key, value) in read("bundle/metadata/annotations.yaml")["annotations"].as_object().unwrap() {
        assert!(dockerfile.contains(&format!("LABEL {key}={}\n", value.as_str().unwrap())), "{key}");
    }

    let csv = read(format!("bundle/{CSV}"));
    let spec = &csv["spec"];
    assert_eq!(csv["metadata"]["name"], concat!("karmada-install.v", env!("CARGO_PKG_VERSION")));
    assert!(each(&spec["installModes"], "type").eq([
        "OwnNamespace",
        "SingleNamespace",
        "MultiNamespace",
        "AllNamespaces"
    ]));
    assert!(
        spec["install"].to_string().contains("olm.targetNamespaces")
            && spec["install"]["spec"]["clusterPermissions"].is_null()
    );
    let examples: Value =
        serde_json::from_str(csv["metadata"]["annotations"]["alm-examples"].as_str().unwrap()).unwrap();
    run("render -f -", &examples.to_string()).unwrap();
    for crd in of_kind("CustomResourceDefinition") {
        let owned = spec["customresourcedefinitions"]["owned"]
            .as_array()
            .unwrap()
            .iter()
            .find(|owned| owned["name"] == crd["metadata"]["name"])
            .unwrap();
        assert!(each(&examples, "kind").any(|kind| owned["kind"] == kind) && owned["resources"][0].is_object());
        for part in ["spec", "status"] {
            let fields = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][part]["properties"]
                .as_object()
                .unwrap();
            assert!(each(&owned[format!("{part}Descriptors")], "path").eq(fields.keys()));
            assert!(each(&owned[format!("{part}Descriptors")], "description").all(|text| !text.is_empty()));
        }
    }
    let related: Vec<_> = each(&spec["relatedImages"], "image").collect();
    let by_default = run("images -f -", &crate::site::manifest("a", crate::e2e::with_add_ons()).to_string()).unwrap();
    assert!(
        by_default
            .lines()
            .chain(csv["metadata"]["annotations"]["containerImage"].as_str())
            .all(|image| related.contains(&image))
    );
    assert_eq!(each(&spec["relatedImages"], "name").collect::<std::collections::BTreeSet<_>>().len(), related.len());
}

#[test]
fn a_version_gives_the_same_tags_with_or_without_v_and_can_replace_any_earlier_version() {
    let [bare, with_v] = ["0.2.0", "v0.2.0"].map(|version| {
        std::fs::read_to_string(
            generate("catalog", &[("VERSION", version)]).path().join("configs/karmada-install/catalog.json"),
        )
        .unwrap()
    });
    assert!(bare == with_v && !bare.contains("vv0"));
    let documents: Vec<Value> = serde_json::Deserializer::from_str(&bare).into_iter().map(Result::unwrap).collect();
    assert_eq!(documents[1]["entries"], json!([{"name": "karmada-install.v0.2.0", "skipRange": "<0.2.0"}]));
    assert_eq!(documents[2]["image"], "localhost:5001/karmada-install-bundle:v0.2.0");
    assert_eq!(documents[2]["relatedImages"][0]["image"], "localhost:5001/karmada-install:v0.2.0");
}

#[test]
fn pinning_gives_every_image_the_digest_of_its_manifest() {
    let tools = TempDir::new().unwrap();
    // This fake skopeo prints the image's name as the image's manifest.
    let path = with_program(&tools, "skopeo", r#"for last; do :; done; printf %s "${last#docker://}""#);
    let csv = read(generate("bundle", &[("PIN", "1"), ("PATH", &path), ("PULL_SECRET", "regcred")]).path().join(CSV));
    let pod = &csv["spec"]["install"]["spec"]["deployments"][0]["spec"]["template"]["spec"];
    for image in each(&csv["spec"]["relatedImages"], "image").chain(each(&pod["containers"], "image")) {
        let (name, digest) = image.split_once('@').unwrap();
        assert_eq!(digest, sha256(name));
    }
    assert_eq!(pod["imagePullSecrets"], json!([{"name": "regcred"}]));
}

#[test]
fn an_image_that_was_never_pushed_is_explained_before_operator_sdk_is_called() {
    let registry = web::serve(|request| {
        let status =
            if request.path() == "/v2/karmada-install-bundle/manifests/v1.0.0" { "200 OK" } else { "404 Not Found" };
        request.answer(status, b"");
    });
    let tools = TempDir::new().unwrap();
    let path = with_program(&tools, "operator-sdk", "echo called >&2");
    for (variable, value, words) in [
        ("VERSION", "2.0.0", "Run: make bundle-image"),
        ("VERSION", "1.0.0", "Run: make image"),
        ("BUNDLE_IMG", "karmada-install-bundle:v1", "names no registry"),
    ] {
        let error = output(olm(&[("REGISTRY", &registry), ("PATH", &path), (variable, value)]).arg("bundle-run"), "")
            .unwrap_err();
        assert!(error.contains(words) && error.contains("loaded into kind") && !error.contains("called"), "{error}");
    }
}

#[test]
fn the_gitops_examples_are_valid_and_protect_the_namespace() {
    for (folder, protection) in [("config-sync/karmada", "deletion: detach"), ("flux/karmada", "prune: disabled")] {
        run(&format!("render -f examples/{folder}"), "").unwrap();
        assert!(std::fs::read_to_string(format!("examples/{folder}/karmada.yaml")).unwrap().contains(protection));
    }
}
