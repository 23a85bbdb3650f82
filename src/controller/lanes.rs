//! Limits how many reconciles run at once, and lets a resource that someone has changed pass the routine ones.
//!
//! After a start, every resource needs a reconcile. With a thousand installs, a repair would wait half a minute for them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};

use crate::object::Id;

/// How many routine reconciles run at once. This many keep a small API server busy. More would only lengthen its queue,
/// in which each request of an urgent reconcile waits too.
const ROUTINE_WIDTH: usize = 16;
const URGENT_WIDTH: usize = 32;
/// A change takes several reconciles, as its pods start one after another.
const URGENT_FOR: Duration = Duration::from_mins(2);

pub struct Lanes {
    routine: Semaphore,
    urgent: Semaphore,
    changed_at: Mutex<HashMap<Id, Instant>>,
    has_changed: Notify,
}

impl Default for Lanes {
    fn default() -> Self {
        let (routine, urgent) = (Semaphore::new(ROUTINE_WIDTH), Semaphore::new(URGENT_WIDTH));
        Self { routine, urgent, changed_at: Mutex::default(), has_changed: Notify::new() }
    }
}

impl Lanes {
    pub fn note_change(&self, id: &Id) {
        let mut changed_at = self.changed_at.lock();
        changed_at.retain(|_, at| at.elapsed() < URGENT_FOR);
        changed_at.insert(id.clone(), Instant::now());
        self.has_changed.notify_waiters();
    }

    /// Waits for a place in either lane. A reconcile that is already waiting moves over when its resource changes.
    pub async fn enter(&self, id: &Id) -> Option<SemaphorePermit<'_>> {
        let urgent = async {
            loop {
                let changed = self.has_changed.notified();
                if self.changed_at.lock().get(id).is_some_and(|at| at.elapsed() < URGENT_FOR) {
                    return self.urgent.acquire().await;
                }
                changed.await;
            }
        };
        tokio::select! {
            biased;
            permit = urgent => permit.ok(),
            permit = self.routine.acquire() => permit.ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::object::Kind;

    #[test]
    fn a_changed_resource_passes_the_routine_ones_that_wait_before_it() {
        let (lanes, [first, second]) = (Lanes::default(), ["first", "second"].map(|name| Kind::Install.named(name)));
        let running = Vec::from_iter((0..ROUTINE_WIDTH).map(|_| lanes.enter(&first).now_or_never().unwrap()));
        let mut waiting = [lanes.enter(&first).boxed(), lanes.enter(&second).boxed()];
        assert!(waiting.iter_mut().all(|one| one.now_or_never().is_none()));
        lanes.note_change(&second);
        assert_eq!(waiting.each_mut().map(|one| one.now_or_never().is_some()), [false, true]);
        drop(running);
        assert!((&mut waiting[0]).now_or_never().is_some());
    }
}
