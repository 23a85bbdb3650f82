//! Runs kubectl against a cluster, as a user would.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Kubectl {
    pub kubeconfig: PathBuf,
    pub namespace: String,
}

impl Kubectl {
    /// Runs kubectl. `words` is split at spaces, and each item of `unsplit` is passed as one argument.
    pub fn attempt(&self, words: &str, unsplit: &[&str], input: &str) -> Result<String, String> {
        let mut kubectl = Command::new("kubectl");
        kubectl.env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", self.kubeconfig.with_extension("cache"));
        kubectl.args(["--namespace", &self.namespace]).args(words.split(' ')).args(unsplit);
        output(&mut kubectl, input)
    }

    #[track_caller]
    pub fn run(&self, words: &str) -> String {
        self.attempt(words, &[], "").unwrap()
    }

    #[track_caller]
    pub fn apply(&self, object: &Value) {
        self.attempt("apply --server-side --force-conflicts -f -", &[], &object.to_string()).unwrap();
    }

    pub fn within(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    /// Creates a CRD that has no schema and no status subresource.
    #[track_caller]
    pub fn define(&self, api_version: &str, kind: &str) {
        self.define_in_scope(api_version, kind, "Namespaced");
    }

    #[track_caller]
    pub fn define_in_scope(&self, api_version: &str, kind: &str, scope: &str) {
        let (group, version) = api_version.split_once('/').unwrap();
        let plural = format!("{}s", kind.to_lowercase()).replace("rys", "ries");
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let versions = json!([{"name": version, "served": true, "storage": true, "schema": schema}]);
        let spec =
            json!({"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions});
        self.apply(&object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            &format!("{plural}.{group}"),
            json!({"spec": spec}),
        ));
        eventually("the kind is served", || self.attempt(&format!("get {plural}.{group}"), &[], "").is_ok());
    }

    /// The kubeconfig, with its certificates and keys inline.
    pub fn flattened(&self) -> String {
        self.run("config view --flatten --raw -o json")
    }

    /// Sends a JSON merge patch.
    #[track_caller]
    pub fn patch(&self, what: &str, patch: Value) {
        self.attempt(&format!("patch {what} --type merge -p"), &[&patch.to_string()], "").unwrap();
    }

    /// Returns null if the object does not exist.
    #[track_caller]
    pub fn get(&self, what: &str) -> Value {
        serde_json::from_str(&self.run(&format!("get {what} --ignore-not-found -o json"))).unwrap_or_default()
    }

    #[track_caller]
    pub fn list(&self, what: &str) -> Vec<Value> {
        self.get(what)["items"].as_array().cloned().unwrap_or_default()
    }

    #[track_caller]
    pub fn secret(&self, name: &str, key: &str) -> String {
        let encoded = self.get(&format!("secret/{name}"))["data"][key].take();
        String::from_utf8(BASE64_STANDARD.decode(encoded.as_str().unwrap_or_default()).unwrap()).unwrap()
    }
}

pub fn object(api_version: &str, kind: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"], fields["metadata"]["name"]) = (api_version.into(), kind.into(), name.into());
    fields
}

/// Returns standard output if the command succeeds, and standard error if it fails.
pub fn output(command: &mut Command, input: &str) -> Result<String, String> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A program that fails early does not read its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let result = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if result.status.success() { Ok(text(&result.stdout)) } else { Err(text(&result.stderr)) }
}

/// Whether to run every case instead of a seeded sample.
pub fn is_whole_sweep() -> bool {
    std::env::var_os("WHOLE_SWEEP").is_some()
}

#[track_caller]
pub fn eventually_equal(after: &str, wanted: &BTreeSet<String>, read: impl Fn() -> BTreeSet<String>) {
    let (start, mut seen) = (Instant::now(), read());
    while seen != *wanted && start.elapsed() < Duration::from_mins(2) {
        std::thread::sleep(Duration::from_secs(2));
        seen = read();
    }
    assert!(seen == *wanted, "after {after}, missing: {:#?}, extra: {:#?}", wanted - &seen, &seen - wanted);
}

/// Polls until `is_met` returns true. The time limit only ends a test that hangs. It does not check speed.
#[track_caller]
pub fn eventually(what: &str, mut is_met: impl FnMut() -> bool) {
    let (start, limit) = (Instant::now(), Duration::from_mins(if is_whole_sweep() { 15 } else { 4 }));
    while !is_met() {
        assert!(start.elapsed() < limit, "gave up waiting until {what}");
        // Poll less often over time, because each kubectl run takes CPU from the work that the test waits for.
        std::thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(300), Duration::from_secs(2)));
    }
}
