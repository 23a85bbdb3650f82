//! Why a reconcile ended early, expressed as what the status should report.

use crate::api::Reason;
use crate::status::NotReady;
use crate::{cluster, desired, memory, pki};

#[derive(Clone, Debug)]
pub enum ReconcileError {
    /// The next reconcile starts soon and continues the work, so there is nothing to report.
    Requeue,
    /// A server refused a write as a conflict. The status reports this only if it keeps happening.
    Conflict(String),
    NotReady(NotReady),
}

impl ReconcileError {
    pub fn waiting(reason: Reason, message: impl ToString) -> Self {
        Self::NotReady(NotReady::waiting(reason, message))
    }

    pub fn stalled(reason: Reason, message: impl ToString) -> Self {
        Self::NotReady(NotReady::stalled(reason, message))
    }

    pub fn reason(&self) -> Option<Reason> {
        if let Self::NotReady(not_ready) = self { Some(not_ready.reason) } else { None }
    }

    /// Whether etcd is empty although the install had data, or holds the data of another install.
    pub fn is_wrong_data(&self) -> bool {
        matches!(self.reason(), Some(Reason::DataLost | Reason::KeysLost))
    }

    /// Returns the first error that names a cause. An error that only says what the operator waits for ranks last.
    pub fn first_cause(results: impl IntoIterator<Item = Result<(), Self>>) -> Result<(), Self> {
        let is_only_waiting = |error: &Self| matches!(error, Self::NotReady(not_ready) if not_ready.is_only_waiting());
        results.into_iter().filter_map(Result::err).min_by_key(is_only_waiting).map_or(Ok(()), Err)
    }

    /// `field` is the spec field that names the Secret.
    pub fn secret_missing(name: &str, field: &str) -> Self {
        let message = format!("Secret {name} (spec.{field}) does not exist in this namespace; create it");
        Self::waiting(Reason::SecretMissing, message)
    }

    pub fn invalid_secret(name: &str, cause: impl std::fmt::Display) -> Self {
        let message = format!("Secret {name} is unusable: {cause}; correct it, or restore it from a backup");
        Self::stalled(Reason::InvalidSecret, message)
    }

    pub fn in_karmada(error: cluster::Error) -> Self {
        Self::of_request("inside Karmada: ", &error)
    }

    pub fn in_member(error: cluster::Error) -> Self {
        match &error {
            cluster::Error::Unanswered { .. } | cluster::Error::Refused { code: 502..=504, .. } => {
                Self::waiting(Reason::Unreachable, format!("the member does not answer: {error}"))
            }
            cluster::Error::Refused { code: 401 | 403, .. } => Self::stalled(
                Reason::AccessDenied,
                format!("in the member: {error}; give an administrator's current kubeconfig"),
            ),
            _ => Self::of_request("in the member: ", &error),
        }
    }

    fn of_request(place: &str, error: &cluster::Error) -> Self {
        let message = format!("{place}{error}");
        match error {
            _ if error.is_lost_race() => Self::Conflict(message),
            cluster::Error::Foreign(_) => Self::stalled(Reason::NameTaken, message),
            cluster::Error::Terminating(_) => Self::waiting(Reason::RollingOut, message),
            _ if error.is("Invalid") || error.is("BadRequest") => Self::stalled(Reason::InvalidSpec, message),
            _ => Self::waiting(Reason::RequestFailed, message),
        }
    }
}

impl From<NotReady> for ReconcileError {
    fn from(not_ready: NotReady) -> Self {
        Self::NotReady(not_ready)
    }
}

/// Converts the error of a request to the host cluster. Other clusters use `in_karmada` and `in_member`.
impl From<cluster::Error> for ReconcileError {
    fn from(error: cluster::Error) -> Self {
        Self::of_request("", &error)
    }
}

impl From<memory::Exhausted> for ReconcileError {
    fn from(error: memory::Exhausted) -> Self {
        Self::waiting(Reason::RequestFailed, error)
    }
}

impl From<desired::Invalid> for ReconcileError {
    fn from(invalid: desired::Invalid) -> Self {
        Self::stalled(Reason::InvalidSpec, invalid)
    }
}

impl From<pki::Error> for ReconcileError {
    fn from(error: pki::Error) -> Self {
        Self::stalled(Reason::InvalidSecret, error)
    }
}
