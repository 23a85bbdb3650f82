//! When a change of the encryption takes its next step. [`crate::pki::encryption`] describes the steps.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::decision::{Action, Decision};
use crate::api::{KarmadaBackup, Reason};
use crate::observed::{Healths, has_ended};
use crate::pki::encryption::{Encryption, FILE_PREFIX, Scheme, Step, Wanted};
use crate::progress::{DONE, Error, Outcome, REQUEUE, waiting};
use crate::release::Component;
use crate::state::KeysSecret;

/// Begins, abandons or reverses a change. None of these needs to wait, because each keeps every object readable.
pub fn begin(keys: &KeysSecret, wanted: Option<&Wanted>) -> Result<Decision, Error> {
    let next = wanted.map(|wanted| keys.keys.encryption.towards(wanted)).transpose()?;
    Ok(next.filter(|next| *next != keys.keys.encryption).map_or(Decision::new(DONE), |next| store(keys, &next, DONE)))
}

/// Stores the step after the current one, which must be complete.
pub fn advance(keys: &KeysSecret, revision: Option<u64>) -> Decision {
    store(keys, &keys.keys.encryption.advance(revision), REQUEUE)
}

fn store(keys: &KeysSecret, next: &Encryption, outcome: Outcome) -> Decision {
    let message = match (&next.change, &next.current) {
        (Some(change), _) => describe(change.step),
        (None, Scheme::Plain) => "no object is encrypted",
        (None, _) => "every sensitive object is encrypted with the current key",
    };
    let mut files = keys.files.clone();
    next.store(&mut files);
    let decision = Decision { keys: Some(files), ..Decision::new(outcome).storing(keys.state.clone()) };
    decision.with([Action::EmitEvent(Reason::ChangingEncryption, message.into())])
}

fn describe(step: Step) -> &'static str {
    match step {
        Step::Adding => "step 1 of 4, giving the new encryption settings to every API server",
        Step::Added => "step 2 of 4, letting the running backups finish",
        Step::Rewriting => "step 3 of 4, writing every sensitive object again",
        Step::Compacting(_) => "step 4 of 4, removing the old values from etcd",
    }
}

pub fn wait<T>(step: Step, detail: &str) -> Outcome<T> {
    waiting(Reason::ChangingEncryption, format!("{}: {detail}", describe(step)))
}

/// `all_answer` says that every object is applied, every server answers, and etcd needs no action.
pub fn await_rollout(step: Step, health: &Healths, all_answer: bool) -> Outcome {
    let is_needed = |component: &Component| component.stores_credentials() || *component == Component::Etcd;
    match health.iter().find(|(component, health)| is_needed(component) && !health.rolled_out) {
        Some((component, _)) => wait(step, &format!("waiting for {}", component.name())),
        None if !all_answer => wait(step, "waiting for every server to answer"),
        None => DONE,
    }
}

/// A Deployment counts as rolled out while its old pods still terminate, and until they end they can still write. So
/// this checks the flags of all `pods` of the API servers. `file` is the name of the current configuration.
pub fn await_old_pods(step: Step, file: Option<&str>, pods: &[Pod]) -> Outcome {
    let is_current = |pod: &&Pod| {
        let containers = pod.spec.iter().flat_map(|spec| &spec.containers);
        let mut flags = containers.flat_map(|container| container.args.iter().flatten());
        let path = flags.find_map(|flag| flag.strip_prefix("--encryption-provider-config="));
        path.and_then(|path| path.rsplit('/').next()).filter(|name| name.starts_with(FILE_PREFIX)) == file
    };
    match pods.iter().filter(|pod| !pod.status.as_ref().is_some_and(has_ended)).find(|pod| !is_current(pod)) {
        Some(pod) => wait(step, &format!("waiting for the old Pod {} to end", pod.name_any())),
        None => DONE,
    }
}

/// A backup that has read the keys without the new one must take its snapshot before anything is written with that key.
/// A backup that has stalled on its settings has read no keys.
pub fn await_backups(install: &str, all: &[KarmadaBackup]) -> Outcome {
    let may_run = |backup: &&KarmadaBackup| {
        backup.status.as_ref().is_none_or(|status| {
            let reason = status.summary.true_condition("Stalled").map(|stalled| stalled.reason.clone());
            let lacks_settings =
                [Reason::InvalidSpec, Reason::InvalidSecret].iter().any(|one| Some(one.to_string()) == reason);
            let cannot_start = status.version.is_none() && lacks_settings;
            status.file.is_none() && status.failure.is_none() && !cannot_start
        })
    };
    match all.iter().filter(|backup| backup.spec.install_ref.name == install).find(may_run) {
        Some(backup) => {
            wait(Step::Added, &format!("waiting for KarmadaBackup {}; if it is stuck, delete it", backup.name_any()))
        }
        None => DONE,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_step_waits_for_every_pod_that_could_still_write_with_other_keys() {
        let flag = |name: &str| format!("--encryption-provider-config=/etc/karmada/pki/encryption-{name}.json");
        for (flag, phase, file, is_done) in [
            (flag("new"), "Running", Some("encryption-new.json"), true),
            (flag("old"), "Running", Some("encryption-new.json"), false),
            (flag("old"), "Failed", Some("encryption-new.json"), true),
            ("--v=1".into(), "Running", Some("encryption-new.json"), false),
            ("--v=1".into(), "Running", None, true),
        ] {
            let pod = json!({"spec": {"containers": [{"args": [flag]}]}, "status": {"phase": phase}});
            let outcome = await_old_pods(Step::Rewriting, file, &[serde_json::from_value(pod).unwrap()]);
            assert_eq!(outcome == DONE, is_done, "{flag} {phase}");
        }
    }

    #[test]
    fn the_new_key_is_not_used_while_a_backup_may_lack_it() {
        let stalled = |reason| json!([{"type": "Stalled", "status": "True", "reason": reason, "lastTransitionTime": "2026-01-01T00:00:00Z"}]);
        for (install, status, is_done) in [
            ("demo", json!(null), false),
            ("demo", json!({"version": "v1.18.2"}), false),
            ("demo", json!({"version": "v1.18.2", "conditions": stalled("InvalidSpec")}), false),
            ("demo", json!({"conditions": stalled("InvalidSpec")}), true),
            ("demo", json!({"version": "v1.18.2", "file": "a"}), true),
            ("demo", json!({"version": "v1.18.2", "failure": "a"}), true),
            ("demo", json!({"conditions": stalled("ImagePullFailed")}), false),
            ("other", json!(null), true),
        ] {
            let backup =
                json!({"metadata": {"name": "a"}, "spec": {"installRef": {"name": install}}, "status": status});
            assert_eq!(await_backups("demo", &[serde_json::from_value(backup).unwrap()]) == DONE, is_done, "{status}");
        }
    }
}
