//! Drives a cluster the way users do.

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
    /// `words` are split at spaces; `whole` are passed as they are.
    pub fn attempt(&self, words: &str, whole: &[&str], input: &str) -> Result<String, String> {
        let mut kubectl = Command::new("kubectl");
        kubectl.env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", self.kubeconfig.with_extension("cache"));
        kubectl.args(["--namespace", &self.namespace]).args(words.split(' ')).args(whole);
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

    /// A CRD with no schema, and with its status in the object itself.
    #[track_caller]
    pub fn define(&self, api_version: &str, kind: &str) {
        let (group, version) = api_version.split_once('/').unwrap();
        let plural = format!("{}s", kind.to_lowercase()).replace("rys", "ries");
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let versions = json!([{"name": version, "served": true, "storage": true, "schema": schema}]);
        let spec = json!({"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions});
        self.apply(&object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            &format!("{plural}.{group}"),
            json!({"spec": spec}),
        ));
        eventually("the kind is served", || self.attempt(&format!("get {plural}.{group}"), &[], "").is_ok());
    }

    /// The kubeconfig, with everything inline.
    pub fn flattened(&self) -> String {
        self.run("config view --flatten --raw -o json")
    }

    /// A merge patch.
    #[track_caller]
    pub fn patch(&self, what: &str, patch: Value) {
        self.attempt(&format!("patch {what} --type merge -p"), &[&patch.to_string()], "").unwrap();
    }

    /// Null if there is no such object.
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

/// Standard output on success, and otherwise standard error.
pub fn output(command: &mut Command, input: &str) -> Result<String, String> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A program that fails early does not read its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let ended = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if ended.status.success() { Ok(text(&ended.stdout)) } else { Err(text(&ended.stderr)) }
}

/// Whether every case is to run, rather than a seeded sample.
pub fn is_whole_sweep() -> bool {
    std::env::var_os("WHOLE_SWEEP").is_some()
}

#[track_caller]
pub fn eventually_equal(after: &str, wanted: &BTreeSet<String>, look: impl Fn() -> BTreeSet<String>) {
    let (start, mut seen) = (Instant::now(), look());
    while seen != *wanted && start.elapsed() < Duration::from_mins(2) {
        std::thread::sleep(Duration::from_secs(2));
        seen = look();
    }
    assert!(seen == *wanted, "after {after}, it lacks {:#?} and has {:#?}", wanted - &seen, &seen - wanted);
}

/// The limit only ends a test that hangs; it measures nothing.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let (start, limit) = (Instant::now(), Duration::from_mins(if is_whole_sweep() { 15 } else { 4 }));
    while !holds() {
        assert!(start.elapsed() < limit, "gave up waiting until {what}");
        // Each kubectl takes processor time from what it waits for.
        std::thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(300), Duration::from_secs(2)));
    }
}
