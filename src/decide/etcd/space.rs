//! Decides when to defragment an etcd member, and when to clear a NOSPACE alarm.

use crate::api::Reason;
use crate::desired::Desired;
use crate::observed::etcd::Status;
use crate::progress::{Error, Outcome, waiting};
use crate::release::Component::Etcd;

/// etcd's quota when `quota-backend-bytes` is not set.
pub const DEFAULT_QUOTA: u64 = 2 << 30;
/// A member serves no requests while it defragments, so freeing less than this is not worth it.
const MIN_FREED_BYTES: u64 = 100 << 20;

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

pub fn quota(desired: &Desired) -> u64 {
    let flag = desired.workload(Etcd).and_then(|etcd| etcd.settings.pods.extra_args.get("quota-backend-bytes"));
    flag.and_then(|text| text.parse().ok()).filter(|quota| *quota > 0).unwrap_or(DEFAULT_QUOTA)
}

/// Karmada's pods crash while etcd takes no writes. This reason keeps the status from blaming them.
pub fn reclaiming(quota: u64, progress: &str) -> Outcome {
    waiting(
        Reason::EtcdFull,
        format!("etcd has reached its quota of {} MiB, and takes no writes; {progress}", quota >> 20),
    )
}

pub fn full(quota: u64) -> Error {
    let message = format!(
        "etcd's live data fills its {} MiB, and it takes no writes; raise quota-backend-bytes in spec.etcd.extraArgs",
        quota >> 20
    );
    Error::Stalled(Reason::EtcdFull, message)
}

#[cfg(test)]
mod tests {
    use super::*;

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
