//! Defragments members, and remembers when.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::client::{Client, Error};

const BETWEEN_DEFRAGMENTATIONS: Duration = Duration::from_mins(10);

/// Remembers when each member was last defragmented.
#[derive(Default)]
pub struct Defragmenter(BTreeMap<usize, Instant>);

impl Defragmenter {
    pub fn ran_recently(&self, ordinal: usize) -> bool {
        self.0.get(&ordinal).is_some_and(|at| at.elapsed() < BETWEEN_DEFRAGMENTATIONS)
    }

    /// Defragments the member. If `compact_to` is set, it first compacts the history before that revision.
    pub async fn run(
        &mut self,
        client: &Client,
        ordinal: usize,
        url: &str,
        compact_to: Option<u64>,
    ) -> Result<(), Error> {
        if let Some(revision) = compact_to {
            client.compact(url, revision).await?;
        }
        // Record the time only after the compaction. A member that is still nearly full after this counts as `Full`.
        self.0.insert(ordinal, Instant::now());
        client.defragment(url).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::etcd::space::{DEFAULT_QUOTA, Step, next};
    use crate::observed::etcd::Status;

    #[tokio::test]
    async fn a_failed_compaction_is_tried_again_and_does_not_make_etcd_count_as_full() {
        let routes = axum::Router::new().route("/working/v3/{*call}", axum::routing::post("{}"));
        let ((client, url), mut defragmenter) = (crate::etcd::mock(routes).await, Defragmenter::default());
        let full = [Status { size: DEFAULT_QUOTA, is_out_of_space: true, ..Status::default() }];
        for (member, expected) in [("failing", Step::Reclaim(0)), ("working", Step::Full)] {
            let result = defragmenter.run(&client, 0, &format!("{url}/{member}"), Some(7)).await;
            assert_eq!(result.is_ok(), member == "working");
            assert_eq!(next(&full, DEFAULT_QUOTA, |ordinal| defragmenter.ran_recently(ordinal)), Some(expected));
        }
    }
}
