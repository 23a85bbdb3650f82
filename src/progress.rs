//! How a step of a reconcile ends: it is done, it waits, or it has failed.

use std::fmt::Display;

use crate::api::Reason;
use crate::object::Id;

pub type Outcome<T = ()> = Result<Progress<T>, Error>;

/// The result of a step in which nothing has gone wrong.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub enum Progress<T = ()> {
    Done(T),
    /// The step has done its part, and waits for a pod, a server or another controller.
    Waiting(Reason, String),
    /// The next reconcile starts soon and continues the work, so there is nothing to report.
    Requeue,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// A request has failed, or an input is missing. A later reconcile may succeed.
    Retry(Reason, String),
    /// A server refused a write as a conflict. The status reports this only if it keeps happening.
    Conflict(String),
    /// A person must act.
    Stalled(Reason, String),
}

pub const DONE: Outcome = Ok(Progress::Done(()));
pub const REQUEUE: Outcome = Ok(Progress::Requeue);

pub fn waiting<T>(reason: Reason, message: impl ToString) -> Outcome<T> {
    Ok(Progress::Waiting(reason, message.to_string()))
}

/// Takes the value of an [`Outcome`] that is done. Returns any other outcome from the calling function, as `?` does.
macro_rules! done {
    ($outcome:expr) => {
        match $outcome? {
            $crate::progress::Progress::Done(value) => value,
            $crate::progress::Progress::Waiting(reason, message) => return $crate::progress::waiting(reason, message),
            $crate::progress::Progress::Requeue => return Ok($crate::progress::Progress::Requeue),
        }
    };
}
pub(crate) use done;

/// Returns the first outcome that names a cause. One that only says what the operator waits for ranks last.
pub fn first_cause(outcomes: impl IntoIterator<Item = Outcome>) -> Outcome {
    let is_only_waiting = |outcome: &Outcome| NotReady::of(outcome).is_some_and(|found| found.is_only_waiting());
    outcomes.into_iter().filter(|outcome| *outcome != DONE).min_by_key(is_only_waiting).unwrap_or(DONE)
}

/// Returns the reason that the status would show.
pub fn reason_of<T>(outcome: &Outcome<T>) -> Option<Reason> {
    NotReady::of(outcome).map(|not_ready| not_ready.reason)
}

impl Error {
    pub fn retry(reason: Reason, message: impl ToString) -> Self {
        Self::Retry(reason, message.to_string())
    }

    pub fn stalled(reason: Reason, message: impl ToString) -> Self {
        Self::Stalled(reason, message.to_string())
    }

    /// `field` is the spec field that names the Secret.
    pub fn secret_missing(name: &str, field: &str) -> Self {
        let message = format!("Secret {name} (spec.{field}) does not exist in this namespace; create it");
        Self::Retry(Reason::SecretMissing, message)
    }

    pub fn invalid_secret(name: &str, cause: impl Display) -> Self {
        let message = format!("Secret {name} is unusable: {cause}; correct it, or restore it from a backup");
        Self::Stalled(Reason::InvalidSecret, message)
    }
}

/// Why the operator cannot use the name of an object.
#[derive(Debug, thiserror::Error)]
pub enum NameInUse {
    #[error("{0} already exists and is someone else's; find out who owns it, and remove it only if nobody needs it")]
    Foreign(Id),
    #[error("{0} is still being deleted")]
    Terminating(Id),
}

impl From<NameInUse> for Error {
    fn from(error: NameInUse) -> Self {
        match error {
            NameInUse::Foreign(_) => Self::stalled(Reason::NameTaken, error),
            NameInUse::Terminating(_) => Self::retry(Reason::RollingOut, error),
        }
    }
}

/// Why a resource is not Ready, as its conditions show it.
#[derive(Clone, Debug, PartialEq)]
pub struct NotReady {
    pub reason: Reason,
    pub message: String,
    /// True if a person must act.
    pub stalled: bool,
}

impl NotReady {
    pub fn waiting(reason: Reason, message: impl ToString) -> Self {
        Self { reason, message: message.to_string(), stalled: false }
    }

    pub fn stalled(reason: Reason, message: impl ToString) -> Self {
        Self { stalled: true, ..Self::waiting(reason, message) }
    }

    /// Returns `None` if the outcome has nothing to report.
    pub fn of<T>(outcome: &Outcome<T>) -> Option<Self> {
        match outcome {
            Ok(Progress::Waiting(reason, message)) | Err(Error::Retry(reason, message)) => {
                Some(Self::waiting(*reason, message))
            }
            Err(Error::Stalled(reason, message)) => Some(Self::stalled(*reason, message)),
            Ok(Progress::Done(_) | Progress::Requeue) | Err(Error::Conflict(_)) => None,
        }
    }

    pub fn into_outcome<T>(self) -> Outcome<T> {
        if self.stalled { Err(Error::Stalled(self.reason, self.message)) } else { waiting(self.reason, self.message) }
    }

    /// Whether the reason only says what is being waited for. A reason that names a cause is more useful.
    pub fn is_only_waiting(&self) -> bool {
        use Reason::*;
        matches!(
            self.reason,
            RollingOut
                | NotAnswering
                | CheckingImages
                | Upgrading
                | RotatingCA
                | ChangingEncryption
                | ChangingEtcd
                | Joining
                | Syncing
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_ranks_before_a_wait_and_the_earlier_of_two_equals_wins() {
        let (rolling, upgrading) = (waiting(Reason::RollingOut, ""), waiting(Reason::Upgrading, ""));
        let failed: Outcome = Err(Error::retry(Reason::RequestFailed, ""));
        for (outcomes, expected) in [
            ([&DONE, &DONE], &DONE),
            ([&DONE, &rolling], &rolling),
            ([&upgrading, &rolling], &upgrading),
            ([&rolling, &failed], &failed),
            ([&rolling, &REQUEUE], &REQUEUE),
            ([&failed, &REQUEUE], &failed),
        ] {
            assert_eq!(first_cause(outcomes.map(Clone::clone)), *expected);
        }
    }
}
