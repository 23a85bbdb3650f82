//! Records each version of the resources in a test's namespace, and checks the status rules that GitOps tools need.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::kubectl::Kubectl;

pub struct Recorder {
    watch: Child,
    file: PathBuf,
}

impl Recorder {
    pub fn start(kubectl: &Kubectl, plural: &str, file: PathBuf) -> Self {
        // Watch from this resourceVersion, so that no change is missed while kubectl starts.
        let since = kubectl.get(&format!("namespace/{}", kubectl.namespace))["metadata"]["resourceVersion"].take();
        let path = format!("/apis/karmada-install.io/v1alpha1/namespaces/{}/{plural}", kubectl.namespace);
        let mut watch = Command::new("kubectl");
        watch.args(["get", "--raw", &format!("{path}?watch=1&resourceVersion={}", since.as_str().unwrap())]);
        Self { watch: watch.stdout(File::create(&file).unwrap()).stderr(Stdio::null()).spawn().unwrap(), file }
    }

    pub fn versions(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(&self.file).unwrap();
        text.lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .map(|mut event| event["object"].take())
            .collect()
    }

    pub fn finish(&mut self) {
        let was_watching = self.watch.try_wait().unwrap().is_none();
        let _ = self.watch.kill();
        let _ = self.watch.wait();
        if std::thread::panicking() {
            return;
        }
        assert!(was_watching, "the watch ended early, so some writes went unchecked");
        let versions = self.versions();
        for (index, now) in versions.iter().enumerate() {
            let before = versions[..index].iter().rfind(|before| before["metadata"]["uid"] == now["metadata"]["uid"]);
            assert_eq!(broken_rule(before, now), None, "{now:#}");
        }
    }
}

fn condition<'a>(install: &'a Value, type_: &str) -> &'a Value {
    let mut conditions = install["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == type_).unwrap_or(&Value::Null)
}

/// The status that kstatus computes for a resource that is not being deleted.
pub fn compute_status(install: &Value) -> &'static str {
    let observed = &install["status"]["observedGeneration"];
    let is = |type_, status| condition(install, type_)["status"] == status;
    match () {
        () if !observed.is_null() && *observed != install["metadata"]["generation"] => "InProgress",
        () if is("Reconciling", "True") => "InProgress",
        () if is("Stalled", "True") => "Failed",
        () if is("Ready", "False") || is("Ready", "Unknown") => "InProgress",
        () => "Current",
    }
}

fn broken_rule(before: Option<&Value>, now: &Value) -> Option<&'static str> {
    let status = &now["status"];
    let Some(before) = before else {
        return (compute_status(now) != "InProgress").then_some("a new resource is InProgress");
    };
    if *status == before["status"] {
        return None;
    }
    let is_true = |type_| condition(now, type_)["status"] == "True";
    let main = ["Ready", "Reconciling", "Stalled"].map(|type_| (condition(before, type_), condition(now, type_)));
    let true_count = main.iter().filter(|(_, now)| now["status"] == "True").count();
    let all_ready =
        status["components"].as_array().is_some_and(|all| all.iter().all(|component| component["ready"] == true));
    let waits = ["SecretMissing", "CrdsUnavailable", "RequestFailed", "RollingOut", "CheckingImages", "NotAnswering"];
    let rules = [
        (
            status["observedGeneration"] == now["metadata"]["generation"],
            "observedGeneration equals the current generation",
        ),
        (
            main.iter().all(|(_, now)| now["observedGeneration"] == status["observedGeneration"]),
            "each condition has the observedGeneration of the status",
        ),
        (
            true_count == 1 || (true_count == 0 && is_true("Suspended")),
            "exactly one of Ready, Reconciling and Stalled is True",
        ),
        ((compute_status(now) == "Current") == is_true("Ready"), "kstatus gives Current exactly when Ready is True"),
        (
            !is_true("Ready") || now["kind"] != "KarmadaInstall" || (all_ready && status["version"].is_string()),
            "a Ready install has a version, and all its components are ready",
        ),
        (
            !is_true("Stalled") || !waits.iter().any(|reason| condition(now, "Stalled")["reason"] == *reason),
            "waiting is not reported as Stalled",
        ),
        (condition(now, "Ready")["message"] != "", "the Ready condition has a message"),
        (
            main.iter().all(|(before, now)| {
                before["status"] != now["status"] || before["lastTransitionTime"] == now["lastTransitionTime"]
            }),
            "lastTransitionTime changes only when the condition's status changes",
        ),
    ];
    rules.into_iter().find(|(is_met, _)| !is_met).map(|(_, rule)| rule)
}
