//! Decides when to defragment an etcd member, and when to clear a NOSPACE alarm.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::{Client, Error, Status};

/// etcd's quota when `quota-backend-bytes` is not set.
pub const DEFAULT_QUOTA: u64 = 2 << 30;
/// A member serves no requests while it defragments, so freeing less than this is not worth it.
const MIN_FREED_BYTES: u64 = 100 << 20;
const BETWEEN_DEFRAGMENTATIONS: Duration = Duration::from_mins(10);

#[derive(Debug, PartialEq)]
pub enum Step {
    Defragment(usize),
    /// Compacts all history and then defragments. The compaction makes every watcher list again.
    Reclaim(usize),
    ClearAlarm,
    /// The live data alone fills the quota.
    Full,
}

/// `members` must be all members, and all must be healthy. `was_defragmented` says whether one was defragmented
/// recently.
pub fn next(members: &[Status], quota: u64, was_defragmented: impl Fn(usize) -> bool) -> Option<Step> {
    let mut order: Vec<_> = members.iter().enumerate().collect();
    order.sort_by_key(|(_, member)| member.is_leader);
    let first = |test: &dyn Fn(&Status) -> bool| {
        order.iter().find(|(ordinal, member)| test(member) && !was_defragmented(*ordinal)).map(|(ordinal, _)| *ordinal)
    };
    if !members.iter().any(|member| member.is_out_of_space) {
        let free = |member: &Status| member.size.saturating_sub(member.in_use);
        return first(&|member| free(member) >= MIN_FREED_BYTES.min(quota / 4) && free(member) >= member.in_use)
            .map(Step::Defragment);
    }
    let is_nearly_full = |member: &Status| member.size >= quota / 10 * 8;
    Some(match first(&is_nearly_full) {
        Some(ordinal) => Step::Reclaim(ordinal),
        None if members.iter().any(is_nearly_full) => Step::Full,
        None => Step::ClearAlarm,
    })
}

/// Remembers when each member was last defragmented.
#[derive(Default)]
pub struct Defragmenter(BTreeMap<usize, Instant>);

impl Defragmenter {
    pub fn rests(&self, ordinal: usize) -> bool {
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

    #[tokio::test]
    async fn a_failed_compaction_is_tried_again_and_does_not_make_etcd_count_as_full() {
        let routes = axum::Router::new().route("/working/v3/{*call}", axum::routing::post("{}"));
        let ((client, url), mut defragmenter) = (crate::etcd::mock(routes).await, Defragmenter::default());
        let full = [Status { size: DEFAULT_QUOTA, is_out_of_space: true, ..Status::default() }];
        for (member, expected) in [("failing", Step::Reclaim(0)), ("working", Step::Full)] {
            let result = defragmenter.run(&client, 0, &format!("{url}/{member}"), Some(7)).await;
            assert_eq!(result.is_ok(), member == "working");
            assert_eq!(next(&full, DEFAULT_QUOTA, |ordinal| defragmenter.rests(ordinal)), Some(expected));
        }
    }

    #[test]
    fn followers_go_first_and_an_alarm_is_cleared_only_when_all_have_room() {
        for (sizes, is_out_of_space, defragmented, expected) in [
            ([(90, 1), (90, 1)], false, 0, None),
            ([(900, 500), (900, 500)], false, 0, None),
            ([(900, 100), (900, 100)], false, 0, Some(Step::Defragment(1))),
            ([(900, 100), (100, 100)], false, 0, Some(Step::Defragment(0))),
            ([(900, 100), (900, 100)], false, 2, None),
            ([(2048, 2048), (100, 100)], true, 0, Some(Step::Reclaim(0))),
            ([(2048, 2048), (100, 100)], true, 1, Some(Step::Full)),
            ([(100, 100), (100, 100)], true, 2, Some(Step::ClearAlarm)),
        ] {
            let mut members = sizes.map(|(size, in_use)| Status {
                size: size << 20,
                in_use: in_use << 20,
                is_out_of_space,
                ..Status::default()
            });
            members[0].is_leader = true;
            assert_eq!(next(&members, DEFAULT_QUOTA, |ordinal| ordinal < defragmented), expected, "{sizes:?}");
        }
    }
}
