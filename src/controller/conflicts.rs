//! Slows down a resource whose writes keep being refused as conflicts.
//!
//! A conflict usually means that someone else wrote first, and a quick retry succeeds. But an admission webhook can
//! give the same answer for ever.

use std::time::{Duration, Instant};

use crate::api::Reason;
use crate::progress::{Error, NotReady, Outcome, Progress};

const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// Conflicts are reported once they have lasted this long, and have come this often in a row.
const REPORT_AFTER: (Duration, u32) = (Duration::from_secs(10), 5);

/// What follows a reconcile.
pub enum Ending<T> {
    Done(T),
    NotReady(NotReady),
    /// The status stays as it is, and the next reconcile starts after this delay.
    Requeue(Duration),
}

/// Counts the consecutive reconciles that met a conflict.
#[derive(Default)]
pub struct Conflicts {
    count: u32,
    since: Option<Instant>,
    in_this_reconcile: bool,
}

impl Conflicts {
    pub fn resolve<T>(&mut self, outcome: Outcome<T>) -> Ending<T> {
        match outcome {
            Ok(Progress::Done(value)) => Ending::Done(value),
            Err(Error::Conflict(message)) => {
                let delay = self.note();
                let lasted = self.since.map_or(Duration::ZERO, |since| since.elapsed());
                if lasted < REPORT_AFTER.0 || self.count < REPORT_AFTER.1 {
                    return Ending::Requeue(delay);
                }
                let message = format!("{message}; this keeps happening, so check the admission webhooks");
                Ending::NotReady(NotReady::waiting(Reason::RequestFailed, message))
            }
            other => NotReady::of(&other).map_or(Ending::Requeue(FIRST_DELAY * 2), Ending::NotReady),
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
        let ending = conflicts.resolve::<()>(Err(Error::Conflict("refused".into())));
        conflicts.end_reconcile();
        match ending {
            Ending::Done(()) => Ok(Reason::Ready),
            Ending::NotReady(not_ready) => Ok(not_ready.reason),
            Ending::Requeue(delay) => Err(delay.as_millis()),
        }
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
