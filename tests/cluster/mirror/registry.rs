//! Runs the real `docker-registry`, and fills it with small images.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::kubectl::{eventually, output};

pub const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const DOCKER: &str = "application/vnd.docker.distribution.manifest.v2+json";
const DOCKER_LIST: &str = "application/vnd.docker.distribution.manifest.list.v2+json";

/// The images that a minimal install needs.
pub const IMAGES: [(&str, &str); 7] = [
    ("etcd", "3.6.6-0"),
    ("kube-apiserver", "v1.35.2"),
    ("kube-controller-manager", "v1.35.2"),
    ("karmada-aggregated-apiserver", "v1.18.2"),
    ("karmada-controller-manager", "v1.18.2"),
    ("karmada-scheduler", "v1.18.2"),
    ("karmada-webhook", "v1.18.2"),
];

/// All images share one layer. Each image also has a layer and a configuration for each of two platforms.
pub const BLOBS: usize = 1 + IMAGES.len() * 4;

pub struct Registry {
    pub address: String,
    pub folder: TempDir,
    process: Child,
}

impl Registry {
    /// `config` is added to the registry's configuration.
    pub fn start(mut config: Value) -> Self {
        let folder = TempDir::new().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        config["version"] = json!("0.1");
        config["http"]["addr"] = json!(address);
        config["storage"] = json!({"filesystem": {"rootdirectory": folder.path()}});
        let file = folder.path().join("config.yaml");
        std::fs::write(&file, config.to_string()).unwrap();
        let process = Command::new("docker-registry")
            .arg("serve")
            .arg(file)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually("the registry listens", || TcpStream::connect(&address).is_ok());
        Self { address, folder, process }
    }

    /// Reads a manifest directly from the registry's storage, so that no login is needed.
    pub fn manifest(&self, repository: &str, tag: &str) -> Option<String> {
        let read =
            |path: String| std::fs::read_to_string(self.folder.path().join("docker/registry/v2").join(path)).ok();
        let digest = read(format!("repositories/{repository}/_manifests/tags/{tag}/current/link"))?;
        read(format!("blobs/sha256/{}/{}/data", &digest[7..9], &digest[7..]))
    }

    pub fn has_tags(&self) -> bool {
        let found = output(Command::new("find").arg(self.folder.path()).args(["-name", "tags"]), "");
        !found.unwrap().is_empty()
    }

    /// Pushes each image as an index of two platforms. The index has unusual whitespace, so serializing it again would
    /// change its digest. The Kubernetes images use Docker's media types.
    pub fn fill(&self) {
        for (name, tag) in IMAGES {
            let base = format!("http://{}/v2/{name}", self.address);
            let is_docker = name.starts_with("kube");
            let (image_type, index_type) =
                if is_docker { (DOCKER, DOCKER_LIST) } else { ("application/vnd.oci.image.manifest.v1+json", INDEX) };
            let (config_type, layer_type) = match is_docker {
                true => (
                    "application/vnd.docker.container.image.v1+json",
                    "application/vnd.docker.image.rootfs.diff.tar.gzip",
                ),
                false => ("application/vnd.oci.image.config.v1+json", "application/vnd.oci.image.layer.v1.tar"),
            };
            let shared = put_blob(&base, layer_type, &"shared".repeat(100));
            let entries = ["amd64", "arm64"].map(|architecture| {
                let platform = json!({"os": "linux", "architecture": architecture});
                let config = put_blob(
                    &base,
                    config_type,
                    &json!({"os": "linux", "architecture": architecture, "author": name}).to_string(),
                );
                let layers = [shared.clone(), put_blob(&base, layer_type, &format!("{name} for {architecture}"))];
                let image = format!(
                    "{:#}\n",
                    json!({"schemaVersion": 2, "mediaType": image_type, "config": config, "layers": layers})
                );
                put_manifest(&base, &sha256(&image), image_type, &image);
                json!({"mediaType": image_type, "digest": sha256(&image), "size": image.len(), "platform": platform})
            });
            let index = format!(
                "{{ \"schemaVersion\" : 2,\r\n\t\"mediaType\":\"{index_type}\",  \"manifests\": {} }}\n\n",
                json!(entries)
            );
            put_manifest(&base, tag, index_type, &index);
        }
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn sha256(text: &str) -> String {
    let sum = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, text.as_bytes());
    sum.as_ref().iter().fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}"))
}

fn curl(arguments: &[&str], body: &str) -> String {
    output(Command::new("curl").args(["-fsS", "--noproxy", "*", "--data-binary", "@-"]).args(arguments), body).unwrap()
}

pub fn put_blob(base: &str, media_type: &str, content: &str) -> Value {
    let location = curl(&["-w", "%header{location}", &format!("{base}/blobs/uploads/")], "");
    curl(
        &["-XPUT", "-HContent-Type: application/octet-stream", &format!("{location}&digest={}", sha256(content))],
        content,
    );
    json!({"mediaType": media_type, "digest": sha256(content), "size": content.len()})
}

pub fn put_manifest(base: &str, version: &str, media_type: &str, manifest: &str) {
    curl(&["-XPUT", &format!("-HContent-Type: {media_type}"), &format!("{base}/manifests/{version}")], manifest);
}

/// Reads a raw manifest with skopeo.
pub fn raw_manifest(place: &str) -> String {
    output(
        Command::new("skopeo").args(["inspect", "--raw", "--tls-verify=false", "--creds", "tester:secret", place]),
        "",
    )
    .unwrap()
}
