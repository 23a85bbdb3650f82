//! What the pod of a backup, a restore or a recovery has achieved.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::api::Reason;
use crate::object::{Id, Kind, created};
use crate::observed::{PodProblem, Run};
use crate::ownership::Owner;
use crate::progress::{DONE, Error, NameInUse, Outcome, Progress, waiting};

/// A failed restore pod is created again after this long, because the user may have fixed the store or the Secret.
const RETRY: SignedDuration = SignedDuration::from_mins(2);

/// How the status describes a restore pod.
#[derive(Clone, Copy)]
pub struct Purpose {
    task: &'static str,
    field: &'static str,
    running: Reason,
    failed: Reason,
}

impl Purpose {
    pub fn restore(task: &'static str) -> Self {
        Self { task, field: "restoreFrom", running: Reason::Restoring, failed: Reason::RestoreFailed }
    }

    pub fn adoption(task: &'static str) -> Self {
        Self { task, field: "adoptFrom", running: Reason::Adopting, failed: Reason::AdoptionFailed }
    }

    pub fn waiting<T>(self) -> Outcome<T> {
        waiting(self.running, self.task)
    }
}

/// The outcome has the pod's address once it is ready, or `None` once it has succeeded. The flag says whether to delete
/// the pod, so that it runs again.
pub fn restore(pod: &Pod, install: &str, purpose: Purpose, now: Timestamp) -> (Outcome<Option<String>>, bool) {
    let outcome = match Run::of(pod) {
        _ if !Owner::Install(install.into()).controls(&pod.metadata) => {
            Err(NameInUse::Foreign(Kind::Pod.id(&pod.metadata)).into())
        }
        _ if pod.metadata.deletion_timestamp.is_some() => purpose.waiting(),
        Run::Ready(address) => Ok(Progress::Done(Some(address))),
        Run::Succeeded(_) => Ok(Progress::Done(None)),
        Run::Waiting(problem) => blocked(pod, problem, now).unwrap_or(purpose.waiting()),
        Run::Failed(cause) => {
            let failed = Error::Stalled(purpose.failed, format!("spec.{}: {cause}", purpose.field));
            return (Err(failed), now.duration_since(created(&pod.metadata)) > RETRY);
        }
    };
    (outcome, false)
}

/// The outcome is done once the pod has copied the database. A failed pod stays, so that a person decides on a retry.
pub fn recovery(pod: &Pod, install: &str, now: Timestamp) -> Outcome {
    let id = Kind::Pod.id(&pod.metadata);
    let running = waiting(Reason::RecoveringEtcd, format!("waiting for {id} to copy the database"));
    match Run::of(pod) {
        _ if !Owner::Install(install.into()).controls(&pod.metadata) => Err(NameInUse::Foreign(id).into()),
        Run::Succeeded(_) => DONE,
        Run::Ready(_) => running,
        Run::Waiting(problem) => blocked(pod, problem, now).unwrap_or(running),
        Run::Failed(cause) => {
            let remedy = format!("Delete {id} to try again, or name another member, or remove the field to cancel");
            Err(Error::Stalled(Reason::RecoveryFailed, format!("spec.etcd.recovery: {cause}. {remedy}")))
        }
    }
}

/// Once the pod has ended, the outcome has its termination message, or the cause of its failure.
pub fn backup(pod: &Pod, now: Timestamp) -> Outcome<Result<String, String>> {
    let running = backing_up(&Kind::Pod.id(&pod.metadata));
    match Run::of(pod) {
        Run::Waiting(problem) => blocked(pod, problem, now).unwrap_or(running),
        Run::Ready(_) => running,
        Run::Succeeded(message) => Ok(Progress::Done(Ok(message))),
        Run::Failed(cause) => Ok(Progress::Done(Err(cause))),
    }
}

pub fn backing_up<T>(pod: &Id) -> Outcome<T> {
    waiting(Reason::BackingUp, format!("waiting for {pod}"))
}

fn blocked<T>(pod: &Pod, problem: Option<PodProblem>, now: Timestamp) -> Option<Outcome<T>> {
    let problem = problem.filter(|problem| problem.is_reportable(now))?;
    Some(problem.not_ready(&Kind::Pod.id(&pod.metadata).to_string(), now).into_outcome())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::observed::tests::at;
    use crate::progress::reason_of;

    #[test]
    fn only_the_installs_own_restore_pod_counts_and_a_failed_one_runs_again_after_a_while() {
        for (owner, phase, now, reason, runs_again) in [
            ("demo", "Pending", 1, Some(Reason::Restoring), false),
            ("demo", "Succeeded", 1, None, false),
            ("demo", "Failed", 1, Some(Reason::RestoreFailed), false),
            ("demo", "Failed", 121, Some(Reason::RestoreFailed), true),
            ("other", "Succeeded", 1, Some(Reason::NameTaken), false),
            ("other", "Failed", 121, Some(Reason::NameTaken), false),
        ] {
            let owners =
                json!([{"apiVersion": "v", "kind": "KarmadaInstall", "name": owner, "uid": "1", "controller": true}]);
            let metadata = json!({"ownerReferences": owners, "creationTimestamp": at(0)});
            let pod = json!({"metadata": metadata, "status": {"phase": phase}});
            let (outcome, is_due_again) =
                restore(&serde_json::from_value(pod).unwrap(), "demo", Purpose::restore("task"), at(now));
            assert_eq!((reason_of(&outcome), is_due_again), (reason, runs_again), "{owner} {phase} {now}");
        }
    }
}
