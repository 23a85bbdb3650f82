//! The conditions that every kind reports, as kstatus reads them.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;

use crate::api::{Reason, Summary};

/// Why a resource is not Ready.
#[derive(Clone, Debug, PartialEq)]
pub struct NotReady {
    pub reason: Reason,
    pub message: String,
    /// A person must act.
    pub stalled: bool,
}

impl NotReady {
    pub fn waiting(reason: Reason, message: impl ToString) -> Self {
        Self { reason, message: message.to_string(), stalled: false }
    }

    /// It only says what is awaited. Anything that explains why says more.
    pub fn is_symptom(&self) -> bool {
        use Reason::*;
        matches!(
            self.reason,
            RollingOut | NotAnswering | CheckingImages | Upgrading | RotatingCA | ChangingEtcd | Joining | Syncing
        )
    }

    pub fn stalled(reason: Reason, message: impl ToString) -> Self {
        Self { stalled: true, ..Self::waiting(reason, message) }
    }
}

/// The next summary of a resource, in the making.
pub struct Conditions {
    previous: Summary,
    next: Summary,
    now: Timestamp,
}

impl Conditions {
    pub fn after(previous: &Summary, generation: Option<i64>, now: Timestamp) -> Self {
        Self {
            previous: previous.clone(),
            next: Summary { observed_generation: generation, conditions: Vec::new() },
            now,
        }
    }

    /// Sets `Ready`, `Reconciling` and `Stalled`, and puts them first.
    pub fn conclude(&mut self, outcome: Result<&str, &NotReady>, suspended: bool) {
        let (reason, message, stalled) = match outcome {
            Ok(message) => (Reason::Ready, message, false),
            Err(not_ready) => (not_ready.reason, not_ready.message.as_str(), not_ready.stalled),
        };
        self.set("Ready", outcome.is_ok(), reason, message);
        for (type_, holds) in [("Reconciling", outcome.is_err() && !stalled && !suspended), ("Stalled", stalled)] {
            self.set(type_, holds, reason, if holds { message } else { "" });
        }
        self.next.conditions.rotate_right(3);
    }

    pub fn set(&mut self, type_: &str, holds: bool, reason: impl ToString, message: &str) {
        let status = if holds { "True" } else { "False" };
        let unchanged = self.previous.find(type_).filter(|before| before.status == status);
        self.next.conditions.retain(|condition| condition.type_ != type_);
        self.next.conditions.push(Condition {
            type_: type_.into(),
            status: status.into(),
            reason: reason.to_string(),
            message: message[..message.floor_char_boundary(8192)].into(),
            observed_generation: self.next.observed_generation,
            last_transition_time: unchanged.map_or(Time(self.now), |before| before.last_transition_time.clone()),
        });
    }

    /// For what this pass may not get to see.
    pub fn keep(&mut self, type_: &str) {
        self.next.conditions.extend(self.previous.find(type_).cloned());
    }

    pub fn finish(self) -> Summary {
        self.next
    }
}

/// When to look again if no event comes. The longer a resource has been unready, the less often.
pub fn recheck(summary: &Summary, now: Timestamp) -> Duration {
    let longest = Duration::from_secs(30);
    let Some(ready) = summary.find("Ready").filter(|ready| ready.status != "True") else { return longest };
    let unready_for = Duration::try_from(now.duration_since(ready.last_transition_time.0)).unwrap_or_default();
    // No event tells when a server begins to answer, or what happens in a member.
    let paces = [
        (Reason::NotAnswering, 100),
        (Reason::Joining, 250),
        (Reason::Unreachable, 10_000),
        (Reason::AccessDenied, 10_000),
    ];
    let pace = paces.iter().find(|(reason, _)| reason.to_string() == ready.reason);
    let shortest = Duration::from_millis(pace.map_or(1000, |(_, milliseconds)| *milliseconds));
    (unready_for / 50).clamp(shortest, longest)
}
