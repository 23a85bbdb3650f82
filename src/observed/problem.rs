//! Why a pod does not run, and when that is worth reporting.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::api::Reason;
use crate::progress::NotReady;

/// Every new pod and PVC is pending for a moment, so that is reported only after this long.
pub const GRACE: SignedDuration = SignedDuration::from_secs(5);
/// A pod problem that lasts this long stalls the resource, because it probably needs a person.
pub const STALL_TIMEOUT: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Debug, PartialEq)]
pub struct PodProblem {
    pub reason: Reason,
    pub message: String,
    pub since: Timestamp,
}

impl PodProblem {
    pub fn not_ready(&self, what: &str, now: Timestamp) -> NotReady {
        NotReady {
            reason: self.reason,
            message: format!("{what}: {}", self.message),
            stalled: now.duration_since(self.since) >= STALL_TIMEOUT,
        }
    }

    /// Whether the problem should be reported. A blocked pod or an unbound PVC is reported only after [`GRACE`].
    pub fn is_reportable(&self, now: Timestamp) -> bool {
        !matches!(self.reason, Reason::PodBlocked | Reason::VolumeUnbound) || now.duration_since(self.since) >= GRACE
    }
}
