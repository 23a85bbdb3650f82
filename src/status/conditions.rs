//! The conditions that every kind reports. They follow the kstatus conventions.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;

use crate::api::{Reason, Summary};
use crate::progress::NotReady;

/// Builds the next `Summary` of a resource.
pub struct Conditions {
    previous: Summary,
    next: Summary,
    now: Timestamp,
}

impl Conditions {
    pub fn after(previous: &Summary, generation: Option<i64>, now: Timestamp) -> Self {
        Self {
            previous: previous.clone(),
            next: Summary { observed_generation: generation, ..Summary::default() },
            now,
        }
    }

    /// Sets `Ready`, `Reconciling` and `Stalled`, and puts them first.
    pub fn set_outcome(&mut self, outcome: Result<&str, &NotReady>, suspended: bool) {
        let (reason, message, stalled) = match outcome {
            Ok(message) => (Reason::Ready, message, false),
            Err(not_ready) => (not_ready.reason, not_ready.message.as_str(), not_ready.stalled),
        };
        self.set("Ready", outcome.is_ok(), reason, message);
        for (type_, is_true) in [("Reconciling", outcome.is_err() && !stalled && !suspended), ("Stalled", stalled)] {
            self.set(type_, is_true, reason, if is_true { message } else { "" });
        }
        self.next.conditions.rotate_right(3);
    }

    pub fn set(&mut self, type_: &str, is_true: bool, reason: impl ToString, message: &str) {
        let status = if is_true { "True" } else { "False" };
        let reason = reason.to_string();
        // A source counts `removeAfter` from this time, so an earlier stall with another reason must not count.
        let is_timed = type_ == "Stalled" && reason == Reason::ClusterChanged.to_string();
        let unchanged = self
            .previous
            .find(type_)
            .filter(|before| before.status == status && (!is_timed || before.reason == reason));
        self.next.conditions.retain(|condition| condition.type_ != type_);
        self.next.conditions.push(Condition {
            type_: type_.into(),
            status: status.into(),
            reason,
            message: message[..message.floor_char_boundary(8192)].into(),
            observed_generation: self.next.observed_generation,
            last_transition_time: unchanged.map_or(Time(self.now), |before| before.last_transition_time.clone()),
        });
    }

    /// Keeps the previous value of a condition that this reconcile may not be able to check.
    pub fn keep(&mut self, type_: &str) {
        self.next.conditions.extend(self.previous.find(type_).cloned());
    }

    pub fn finish(self) -> Summary {
        self.next
    }
}

/// The requeue delay, in case no watch event comes. It grows with the time that the resource has not been Ready.
pub fn requeue_delay(summary: &Summary, now: Timestamp) -> Duration {
    let longest = Duration::from_secs(30);
    let Some(ready) = summary.find("Ready").filter(|ready| ready.status != "True") else { return longest };
    let unready_for = Duration::try_from(now.duration_since(ready.last_transition_time.0)).unwrap_or_default();
    // No watch event shows when a server begins to answer, or what happens in a member.
    let intervals = [
        (Reason::NotAnswering, 100),
        (Reason::Joining, 250),
        (Reason::Adopting, 500),
        (Reason::Unreachable, 10_000),
        (Reason::AccessDenied, 10_000),
        (Reason::TokenRefused, 10_000),
    ];
    let interval = intervals.iter().find(|(reason, _)| reason.to_string() == ready.reason);
    let shortest = Duration::from_millis(interval.map_or(1000, |(_, milliseconds)| *milliseconds));
    (unready_for / 50).clamp(shortest, longest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::observed::tests::at;

    #[test]
    fn a_replaced_cluster_is_timed_from_when_it_was_noticed() {
        let mut summary = Summary::default();
        let reasons = [Reason::AccessDenied, Reason::NameTaken, Reason::ClusterChanged, Reason::ClusterChanged];
        let since = Vec::from_iter(reasons.into_iter().zip(0..).map(|(reason, second)| {
            let mut conditions = Conditions::after(&summary, None, at(second));
            conditions.set_outcome(Err(&NotReady::stalled(reason, "")), false);
            summary = conditions.finish();
            summary.find("Stalled").unwrap().last_transition_time.0.as_second()
        }));
        assert_eq!(since, [0, 0, 2, 2]);
    }
}
