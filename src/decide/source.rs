//! Which Secret a source's member uses, and when a member is deleted.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use crate::api::{KarmadaMember, Reason};
use crate::desired::provider::Found;
use crate::object::annotation;
use crate::progress::Error;

/// An annotation on a KarmadaMember, with the namespace and the name of the Secret that it was created for.
pub const ORIGIN_ANNOTATION: &str = "karmada-install.io/secret";
/// An annotation on a KarmadaMember, with the time at which its Secret went missing.
pub const MISSING_ANNOTATION: &str = "karmada-install.io/secret-missing-since";

/// A Secret that has a kubeconfig.
pub struct Candidate<'a> {
    pub found: &'a Found,
    /// What the cluster's provider has yet to report, if anything.
    pub awaited: Option<String>,
}

pub enum Step<'a> {
    /// Applies the member for this Secret.
    Apply(&'a Found),
    /// The member's cluster was recreated under the same name, so it needs a new member.
    Replace(&'a Found, &'a KarmadaMember),
    /// The member has no Secret. It is marked first, and deleted after `spec.removeAfter`.
    MarkMissing(&'a KarmadaMember),
    AwaitRemoval,
    Delete(&'a KarmadaMember),
    /// There is no member, and no cluster is ready.
    Wait(Option<String>),
}

/// A member keeps its Secret even if the cluster is no longer ready.
pub fn is_origin(found: &Found, member: Option<&KarmadaMember>) -> bool {
    member.and_then(|member| annotation(&member.metadata, ORIGIN_ANNOTATION)) == Some(&found.origin())
}

/// Only a Secret in the same namespace can replace a member's Secret.
pub fn may_use(found: &Found, member: Option<&KarmadaMember>) -> bool {
    let origin = member.and_then(|member| annotation(&member.metadata, ORIGIN_ANNOTATION)?.split_once('/'));
    origin.is_none_or(|(namespace, _)| found.secret.namespace.as_deref() == Some(namespace))
}

pub fn next<'a>(
    candidates: &[Candidate<'a>],
    member: Option<&'a KarmadaMember>,
    remove_after: Duration,
    now: Timestamp,
) -> Result<Step<'a>, Error> {
    let is_overdue = |since| Duration::try_from(now.duration_since(since)).is_ok_and(|waited| waited >= remove_after);
    let mut ready = candidates.iter().filter(|one| one.awaited.is_none()).map(|one| one.found);
    let chosen = match (
        candidates.iter().map(|one| one.found).find(|found| is_origin(found, member)),
        ready.next(),
        ready.next(),
    ) {
        (None, Some(one), Some(other)) => {
            let [one, other] = [one, other].map(Found::origin);
            return Err(skipped(format!(
                "the Secrets {one} and {other} give the same member name; add {{namespace}} to spec.memberName, or \
                 narrow spec.selector"
            )));
        }
        (origin, ready, _) => origin.or(ready),
    };
    let stalled = member.and_then(|member| member.status.as_ref()?.summary.true_condition("Stalled"));
    let replaced = stalled.filter(|stalled| stalled.reason == Reason::ClusterChanged.to_string());
    Ok(match (chosen, member) {
        (Some(found), Some(member)) if replaced.is_some_and(|since| is_overdue(since.last_transition_time.0)) => {
            Step::Replace(found, member)
        }
        (Some(found), _) => Step::Apply(found),
        (None, Some(member)) => {
            match annotation(&member.metadata, MISSING_ANNOTATION).and_then(|time| time.parse().ok()) {
                Some(since) if is_overdue(since) => Step::Delete(member),
                Some(_) => Step::AwaitRemoval,
                None => Step::MarkMissing(member),
            }
        }
        (None, None) => Step::Wait(candidates.iter().rev().find_map(|one| one.awaited.clone())),
    })
}

/// The operator does not watch the providers' objects. So it polls while a cluster is not joined, and slows down for as
/// long as nothing changes.
pub fn poll_interval(unchanged_for: Duration) -> Duration {
    (unchanged_for / 20).clamp(Duration::from_secs(3), Duration::from_secs(30))
}

pub fn skipped(message: impl ToString) -> Error {
    Error::stalled(Reason::ClusterSkipped, message)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::observed::tests::at;

    #[test]
    fn a_member_keeps_its_secret_and_is_deleted_only_after_the_delay() {
        let member = |missing_since: Option<i64>, status: Value| {
            let mut annotations = json!({ORIGIN_ANNOTATION: "ns/a"});
            missing_since.inspect(|since| annotations[MISSING_ANNOTATION] = json!(at(*since)));
            let spec = json!({"installRef": {"name": "demo"}, "kubeconfigSecretRef": {"name": "a"}});
            let member = json!({"metadata": {"annotations": annotations}, "spec": spec, "status": status});
            Some(serde_json::from_value::<KarmadaMember>(member).unwrap())
        };
        let changed = |since| {
            json!({"conditions": [
                {"type": "Stalled", "status": "True", "reason": "ClusterChanged", "lastTransitionTime": at(since)},
            ]})
        };
        // A letter is a Secret. It is a capital if its cluster is ready. The time is 100, and the delay is 60.
        for (secrets, member, expected) in [
            ("", None, "wait"),
            ("a", None, "wait until ready"),
            ("aB", None, "apply ns/b"),
            ("AB", None, "skip"),
            ("BCa", member(None, Value::Null), "apply ns/a"),
            ("b", member(None, Value::Null), "mark"),
            ("", member(Some(41), Value::Null), "await removal"),
            ("", member(Some(40), Value::Null), "delete"),
            ("B", member(Some(40), Value::Null), "apply ns/b"),
            ("A", member(None, changed(41)), "apply ns/a"),
            ("A", member(None, changed(40)), "replace"),
        ] {
            let found = Vec::from_iter(secrets.to_lowercase().chars().map(|name| {
                let secret = serde_json::from_value(json!({"namespace": "ns", "name": name})).unwrap();
                Found { cluster: "edge".into(), member: "edge".into(), secret }
            }));
            let awaited = secrets.chars().map(|name| name.is_lowercase().then(|| "ready".into()));
            let candidates =
                Vec::from_iter(found.iter().zip(awaited).map(|(found, awaited)| Candidate { found, awaited }));
            let step = match next(&candidates, member.as_ref(), Duration::from_secs(60), at(100)) {
                Ok(Step::Apply(found)) => &format!("apply {}", found.origin()),
                Ok(Step::Replace(..)) => "replace",
                Ok(Step::MarkMissing(_)) => "mark",
                Ok(Step::AwaitRemoval) => "await removal",
                Ok(Step::Delete(_)) => "delete",
                Ok(Step::Wait(Some(awaited))) => &format!("wait until {awaited}"),
                Ok(Step::Wait(None)) => "wait",
                Err(_) => "skip",
            };
            assert_eq!(step, expected, "{secrets}");
        }
    }

    #[test]
    fn the_poll_slows_down_while_nothing_changes() {
        assert_eq!(
            [0, 60, 200, 86_400].map(|seconds| poll_interval(Duration::from_secs(seconds)).as_secs()),
            [3, 3, 10, 30]
        );
    }
}
