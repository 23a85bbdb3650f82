//! Turns the errors of requests into the reasons that a status reports.

use crate::api::Reason;
use crate::progress::Error;
use crate::{cluster, etcd, memory, pki};

pub fn in_karmada(error: cluster::Error) -> Error {
    of_request("inside Karmada: ", &error)
}

pub fn in_member(error: cluster::Error) -> Error {
    match &error {
        cluster::Error::Unanswered { .. } | cluster::Error::Refused { code: 502..=504, .. } => {
            Error::Retry(Reason::Unreachable, format!("the member does not answer: {error}"))
        }
        cluster::Error::Refused { code: 401 | 403, .. } => Error::Stalled(
            Reason::AccessDenied,
            format!("in the member: {error}; give an administrator's current kubeconfig"),
        ),
        _ => of_request("in the member: ", &error),
    }
}

fn of_request(place: &str, error: &cluster::Error) -> Error {
    let message = format!("{place}{error}");
    match error {
        _ if error.is_lost_race() => Error::Conflict(message),
        cluster::Error::Foreign(_) => Error::Stalled(Reason::NameTaken, message),
        cluster::Error::Terminating(_) => Error::Retry(Reason::RollingOut, message),
        _ if error.is("Invalid") || error.is("BadRequest") => Error::Stalled(Reason::InvalidSpec, message),
        _ => Error::Retry(Reason::RequestFailed, message),
    }
}

/// Converts the error of a request to the host cluster. Other clusters use `in_karmada` and `in_member`.
impl From<cluster::Error> for Error {
    fn from(error: cluster::Error) -> Self {
        of_request("", &error)
    }
}

impl From<etcd::Error> for Error {
    fn from(error: etcd::Error) -> Self {
        Self::retry(Reason::ChangingEtcd, error)
    }
}

impl From<memory::Exhausted> for Error {
    fn from(error: memory::Exhausted) -> Self {
        Self::retry(Reason::RequestFailed, error)
    }
}

impl From<pki::Error> for Error {
    fn from(error: pki::Error) -> Self {
        Self::stalled(Reason::InvalidSecret, error)
    }
}
