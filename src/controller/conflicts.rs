//! Slows down a resource whose writes keep being refused as conflicts.
//!
//! A conflict usually means that someone else wrote first, and a quick retry succeeds. But an admission webhook can
//! give the same answer for ever.

use std::time::{Duration, Instant};

use super::error::ReconcileError;
use crate::api::Reason;
use crate::status::NotReady;

const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// Conflicts are reported once they have lasted this long, and have come this often in a row.
const REPORT_AFTER: (Duration, u32) = (Duration::from_secs(10), 5);

/// Counts the consecutive reconciles that met a conflict.
#[derive(Default)]
pub struct Conflicts {
    count: u32,
    since: Option<Instant>,
    in_this_reconcile: bool,
}

impl Conflicts {
    /// Returns what to report in the status, or else the delay before the next reconcile.
    pub fn not_ready(&mut self, error: ReconcileError) -> Result<NotReady, Duration> {
        match error {
            ReconcileError::NotReady(not_ready) => Ok(not_ready),
            ReconcileError::Requeue => Err(FIRST_DELAY * 2),
            ReconcileError::Conflict(message) => {
                let delay = self.note();
                let lasted = self.since.map_or(Duration::ZERO, |since| since.elapsed());
                let is_lasting = lasted >= REPORT_AFTER.0 && self.count >= REPORT_AFTER.1;
                let message = format!("{message}; this keeps happening, so check the admission webhooks");
                is_lasting.then(|| NotReady::waiting(Reason::RequestFailed, message)).ok_or(delay)
            }
        }
    }

    /// Counts a conflict, and returns the delay before the next reconcile.
    pub fn note(&mut self) -> Duration {
        self.since.get_or_insert_with(Instant::now);
        self.count += u32::from(!std::mem::replace(&mut self.in_this_reconcile, true));
        FIRST_DELAY.saturating_mul(2u32.saturating_pow(self.count - 1)).min(LONGEST_DELAY)
    }

    pub fn end_reconcile(&mut self) {
        if !std::mem::take(&mut self.in_this_reconcile) {
            *self = Self::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reconcile(conflicts: &mut Conflicts) -> Result<Reason, u128> {
        let result = conflicts.not_ready(ReconcileError::Conflict("refused".into()));
        conflicts.end_reconcile();
        result.map(|not_ready| not_ready.reason).map_err(|delay| delay.as_millis())
    }

    #[test]
    fn the_delay_doubles_until_a_reconcile_has_no_conflict_and_only_lasting_conflicts_are_reported() {
        let mut conflicts = Conflicts::default();
        assert_eq!([(); 5].map(|()| reconcile(&mut conflicts)), [100, 200, 400, 800, 1600].map(Err));
        conflicts.since = Instant::now().checked_sub(REPORT_AFTER.0);
        assert_eq!(reconcile(&mut conflicts), Ok(Reason::RequestFailed));
        conflicts.end_reconcile();
        assert_eq!(reconcile(&mut conflicts), Err(100));
    }
}
