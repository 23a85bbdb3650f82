use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::installing::images;
use super::{create_pull_secret, on_testbed, pods, ready, release, running};
use crate::PROGRAM;
use crate::kubectl::{Kubectl, eventually, output};
use crate::mirror::{INDEX, put_manifest, raw_manifest, sha256};
use crate::site::{Site, manifest};

/// Runs the program in the site's folder, as a user who has logged in to the registry.
fn run(site: &Site, words: &str) -> String {
    let login = json!({"auths": {"localhost:5002": {"auth": BASE64_STANDARD.encode("tester:secret")}}});
    std::fs::write(site.file("config.json"), login.to_string()).unwrap();
    output(
        Command::new(PROGRAM).args(words.split(' ')).current_dir(&site.folder).env("DOCKER_CONFIG", site.folder.path()),
        "",
    )
    .unwrap()
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn an_install_runs_from_images_moved_in_an_archive_with_unchanged_digests() {
    let (site, release) = (Site::new("gap"), release());
    let mut spec = on_testbed(&site, json!({"tag": "m1", "version": release, "registryLayout": "Upstream"}));
    let source = spec["registry"].as_str().unwrap().replace("5002", "5001");
    spec["registry"] = json!(format!("localhost:5002/{}/behind/the/gap", site.namespace));
    let install = manifest("demo", spec);
    std::fs::write(site.file("karmada.json"), install.to_string()).unwrap();

    // The node must find the webhook's image in an index of two platforms.
    let entries = [("karmada-scheduler", "arm64"), ("karmada-webhook", "amd64")].map(|(name, architecture)| {
        let (from, to) = (format!("docker://{source}/{name}:{release}"), format!("docker://{source}/karmada-webhook:{architecture}"));
        output(Command::new("skopeo").args(["copy", "--src-tls-verify=false", "--dest-tls-verify=false", &from, &to]), "").unwrap();
        let image = raw_manifest(&to);
        json!({"mediaType": "application/vnd.oci.image.manifest.v1+json", "digest": sha256(&image), "size": image.len(), "platform": {"os": "linux", "architecture": architecture}})
    });
    let index = format!("{:#}\n\n", json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": entries}));
    put_manifest(&format!("http://{}/karmada-webhook", source.replacen('/', "/v2/", 1)), &release, INDEX, &index);

    run(&site, &format!("mirror -f karmada.json --from {source} --plain-http localhost:5001 --save images.tar"));
    run(&site, "mirror --load images.tar --plain-http localhost:5002");
    let pairs = run(&site, &format!("images -f karmada.json -o pairs --from {source}"));
    let digests = pairs.lines().map(|pair| {
        pair.split(' ').map(|image| sha256(&raw_manifest(&format!("docker://{image}")))).collect::<Vec<_>>()
    });
    let digests: Vec<_> = digests.collect();
    assert!(
        digests.iter().all(|ends| ends[0] == ends[1]) && digests.iter().any(|ends| ends[1] == sha256(&index)),
        "{digests:?}"
    );

    create_pull_secret(&site);
    site.apply(&install);
    assert!(run(&site, &format!("status -n {} --watch --timeout 4m", site.namespace)).contains(&release));
    let mut used = images(&site);
    used.sort();
    assert_eq!(used, run(&site, "images -f karmada.json").lines().collect::<Vec<_>>());
    assert!(
        !super::state_file("log/audit.jsonl")
            .lines()
            .any(|line| line.contains(&site.namespace) && line.contains("image-check")),
        "a first install must not run an image check"
    );

    std::fs::write(site.file("karmada.conf"), run(&site, &format!("kubeconfig -n {}", site.namespace))).unwrap();
    Kubectl { kubeconfig: site.file("karmada.conf"), namespace: "default".into() }.run("get propagationpolicies");
}

/// Stops the writer thread when it is dropped, so that the thread also ends if the test fails.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn a_change_to_images_that_cannot_be_pulled_fails_no_request_and_rolls_out_once_they_can() {
    let (site, karmada) = running("unmirrored", json!({}));
    let (release, next) = (release(), format!("{}9", release()));
    let good = site.get("kmi/demo")["spec"].take();
    let registry = good["registry"].as_str().unwrap();
    let no_etcd = format!("{}.99-0", &good["etcd"]["tag"].as_str().unwrap()[.."3.5".len()]);
    let containers = || {
        pods(&site)
            .iter()
            .map(|pod| pod["status"]["containerStatuses"][0]["containerID"].clone())
            .collect::<Vec<Value>>()
    };
    let (before, writing) = (containers(), AtomicBool::new(true));

    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            (0..).take_while(|_| writing.load(Relaxed)).map(|n| karmada.run(&format!("create configmap c{n}"))).count()
        });
        let stop = StopOnDrop(&writing);
        for (bad, reason, words) in [
            // Every image is already on the node, so only a request to the registry can detect this mistake.
            (json!({"imagePullSecrets": []}), "ImagePullFailed", "nothing was changed: 7 images".to_owned()),
            (json!({"etcd": {"tag": no_etcd}}), "ImagePullFailed", format!("cannot pull {registry}/etcd:{no_etcd}")),
            (
                json!({"etcd": {"image": format!("{registry}/karmada-webhook:{release}")}}),
                "ImageUnusable",
                "cannot run the program".into(),
            ),
            (json!({"tag": next}), "ImagePullFailed", "4 images fail".into()),
        ] {
            site.change("demo", json!({"imagePullSecrets": good["imagePullSecrets"], "etcd": {"tag": good["etcd"]["tag"], "image": null}}));
            site.change("demo", bad);
            site.expect("demo", "Reconciling", reason, &words);
        }
        drop(stop);
        assert!(writer.join().unwrap() > 10);
    });
    let message = site.condition("demo", "Ready")["message"].take();
    for name in ["aggregated-apiserver", "webhook", "controller-manager", "scheduler"] {
        assert!(message.as_str().unwrap().contains(&format!("{registry}/karmada-{name}:{next}")), "{message}");
    }
    assert_eq!(containers(), before);
    site.run("delete deployment demo-karmada-scheduler");
    eventually("the scheduler is back with the old tag", || {
        site.get("deployment/demo-karmada-scheduler").to_string().contains(&format!("scheduler:{release}"))
    });

    std::fs::write(site.file("stored.yaml"), site.run("get karmadainstalls -o yaml")).unwrap();
    run(
        &site,
        &format!(
            "mirror -f stored.yaml --from localhost:5001/base --from-tag {release} --plain-http localhost:5001,localhost:5002"
        ),
    );
    ready(&site, "demo");
    assert_eq!(images(&site).iter().filter(|image| image.ends_with(&next)).count(), 4);
    eventually("the image check pods are gone", || site.list("pods").len() == 7);
}
