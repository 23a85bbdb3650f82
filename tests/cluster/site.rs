//! A temporary namespace for one test, with the Pod Security level `restricted`, and helpers for the installs in it.

use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::kstatus::Recorder;
use crate::kubectl::{Kubectl, eventually, object, output};

pub struct Site {
    kubectl: Kubectl,
    pub folder: TempDir,
    pub recorder: Recorder,
    others: Vec<Recorder>,
}

impl Site {
    pub fn new(purpose: &str) -> Self {
        let kubeconfig =
            std::env::var("KUBECONFIG").expect("`make test` starts the cluster that this test needs").into();
        let kubectl = Kubectl { kubeconfig, namespace: format!("{purpose}-{}", std::process::id()) };
        // Never run a test against the cluster that the developer's own kubeconfig points to.
        assert!(std::env::var("TEST_CLUSTER").is_ok(), "this test runs only in a cluster that `make test` has started");
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        kubectl.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": kubectl.namespace, "labels": labels}}));
        let folder = TempDir::new().unwrap();
        let record = |plural| Recorder::start(&kubectl, plural, folder.path().join(plural));
        let (recorder, others) = (
            record("karmadainstalls"),
            ["karmadamembers", "karmadamembersources", "karmadapromotions", "karmadabackups"].map(record).into(),
        );
        Self { recorder, others, kubectl, folder }
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    #[track_caller]
    pub fn install(&self, name: &str, spec: Value) {
        self.apply(&manifest(name, spec));
    }

    /// Creates a resource, such as a KarmadaMember, that refers to the install `demo`.
    #[track_caller]
    pub fn create(&self, kind: &str, name: &str, mut spec: Value) {
        spec["installRef"] = json!({"name": "demo"});
        self.apply(&object("karmada-install.io/v1alpha1", kind, name, json!({"spec": spec})));
    }

    #[track_caller]
    pub fn change(&self, name: &str, spec: Value) {
        self.patch(&resource(name), json!({"spec": spec}));
    }

    /// Returns null unless the status describes the current generation.
    pub fn condition(&self, name: &str, type_: &str) -> Value {
        let install = self.get(&resource(name));
        let conditions = install["status"]["conditions"].as_array().into_iter().flatten();
        let mut current =
            conditions.filter(|_| install["status"]["observedGeneration"] == install["metadata"]["generation"]);
        current.find(|condition| condition["type"] == type_).cloned().unwrap_or_default()
    }

    /// Waits until the condition is True with this `reason`, and with a message that contains `words`.
    #[track_caller]
    pub fn expect(&self, name: &str, type_: &str, reason: &str, words: &str) {
        eventually(&format!("{name} is {type_} for the reason {reason} and says {words:?}"), || {
            let condition = self.condition(name, type_);
            condition["status"] == "True"
                && condition["reason"] == reason
                && condition["message"].as_str().unwrap().contains(words)
        });
    }

    /// Every version of the operator's custom resources that was recorded so far.
    pub fn history(&self) -> Vec<Value> {
        self.others.iter().chain([&self.recorder]).flat_map(Recorder::versions).collect()
    }

    /// Creates a PVC, as a user would.
    #[track_caller]
    pub fn create_claim(&self, name: &str, metadata: Value, class: Option<&str>) {
        let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": class});
        let claim = object("v1", "PersistentVolumeClaim", name, json!({"metadata": metadata, "spec": spec}));
        self.attempt("create -f -", &[], &claim.to_string()).unwrap();
    }

    /// The name and UID of each object, with the generation where it has one.
    pub fn versions(&self, what: &str) -> Vec<String> {
        let version =
            |meta: &Value| format!("{} {} {}", meta["name"].as_str().unwrap(), meta["uid"], meta["generation"]);
        self.list(what).iter().map(|object| version(&object["metadata"])).collect()
    }

    /// Creates a TLS Secret with an RSA CA, like a company's own CA. Returns the certificate.
    pub fn create_ca(&self, name: &str) -> String {
        let request =
            "req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.crt -subj /O=Example/CN=example-ca -days 2";
        crate::openssl::run(self.folder.path(), request);
        self.run(&format!(
            "create secret tls {name} --cert {} --key {}",
            self.file("ca.crt").display(),
            self.file("ca.key").display()
        ));
        self.secret(name, "tls.crt")
    }

    /// Packs the stand-in's CRDs into an archive, and returns its path.
    pub fn pack_crds(&self, name: &str) -> PathBuf {
        let archive = self.file(name);
        std::fs::create_dir_all(archive.parent().unwrap()).unwrap();
        output(Command::new("tar").arg("-czf").arg(&archive).args(["-C", "tests/stand-in", "crds"]), "").unwrap();
        archive
    }
}

/// A name without a kind refers to a KarmadaInstall.
fn resource(name: &str) -> String {
    if name.contains('/') { name.into() } else { format!("karmadainstall/{name}") }
}

pub fn manifest(name: &str, mut spec: Value) -> Value {
    spec.as_object_mut().unwrap().entry("tag").or_insert("v1.18.2".into());
    json!({"apiVersion": "karmada-install.io/v1alpha1", "kind": "KarmadaInstall", "metadata": {"name": name}, "spec": spec})
}

impl Deref for Site {
    type Target = Kubectl;

    fn deref(&self) -> &Kubectl {
        &self.kubectl
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let state = self.attempt("get karmada-install,pods,persistentvolumeclaims", &[], "");
            eprintln!("{}", state.unwrap_or_else(|error| error));
        }
        let _ = self.attempt(&format!("delete namespace {} --wait=false", self.namespace), &[], "");
        self.others.iter_mut().chain([&mut self.recorder]).for_each(Recorder::finish);
    }
}
