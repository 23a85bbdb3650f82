//! Loads a resource's file without holding up its repairs. A slow load goes on in the background, and a failed one is
//! retried with a growing pause.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;

use super::context::Context;
use super::files::{DOWNLOAD_DEADLINE, File, FileCache, Source};
use crate::api::Reason;
use crate::object::Id;
use crate::progress::{Error, Outcome, waiting};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

type Loaded<F> = Result<Arc<F>, Error>;

/// The loads of the last two sources. While a new spec is refused, a reconcile needs its file and the accepted spec's.
pub struct Loads<F> {
    latest: Option<Load<F>>,
    earlier: Option<Load<F>>,
}

struct Load<F> {
    source: Source,
    /// The result of the last attempt that has ended, and when that was.
    result: Option<(Loaded<F>, Instant)>,
    pause: Duration,
    /// The set holds at most one task, and aborts it when it is dropped.
    attempt: JoinSet<Loaded<F>>,
}

impl<F> Default for Loads<F> {
    fn default() -> Self {
        Self { latest: None, earlier: None }
    }
}

impl<F: File> Loads<F> {
    /// Returns `None` while the first attempt is under way. The reconcile waits at most `wait` for the first download,
    /// and not at all for a retry. An attempt that ends later wakes the resource `id`.
    pub async fn get(
        &mut self,
        context: &Context,
        file_cache: &Arc<FileCache<F>>,
        id: &Id,
        source: Source,
        wait: Duration,
    ) -> Result<Option<Arc<F>>, Error> {
        let load = self.select(source);
        if let Some(Ok(result)) = load.attempt.try_join_next() {
            load.finish(result);
        }
        if load.is_due() {
            let wait = match load.result {
                _ if !load.source.is_url() => DOWNLOAD_DEADLINE,
                None => wait,
                Some(_) => Duration::ZERO,
            };
            let mut attempt = Box::pin(file_cache.clone().load(context.host.clone(), load.source.clone()));
            if let Ok(result) = tokio::time::timeout(wait, &mut attempt).await {
                load.finish(result);
            } else {
                let wake = context.waker(id.clone());
                load.attempt.spawn(async move {
                    let result = attempt.await;
                    wake();
                    result
                });
            }
        }
        load.result.as_ref().map(|(result, _)| result.clone()).transpose()
    }

    pub fn forget_earlier(&mut self) {
        self.earlier = None;
    }

    fn select(&mut self, source: Source) -> &mut Load<F> {
        let is_other = |load: &mut Load<F>| load.source != source;
        if self.latest.as_mut().is_none_or(is_other) {
            std::mem::swap(&mut self.latest, &mut self.earlier);
            self.latest.take_if(is_other);
        }
        self.latest.get_or_insert_with(|| Load { source, result: None, pause: Duration::ZERO, attempt: JoinSet::new() })
    }
}

impl<F: File> Load<F> {
    fn is_due(&self) -> bool {
        let needs_attempt = |(result, ended): &(Loaded<F>, Instant)| result.is_err() && ended.elapsed() >= self.pause;
        self.attempt.is_empty() && self.result.as_ref().is_none_or(needs_attempt)
    }

    fn finish(&mut self, result: Loaded<F>) {
        self.result = Some((result, Instant::now()));
        self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
    }
}

pub fn still_loading<F: File, T>() -> Outcome<T> {
    waiting(Reason::RollingOut, format!("waiting for the download of {}", F::WHAT))
}
