//! Notices members whose data is damaged.

use std::time::{Duration, Instant};

use kube_runtime::events::EventType;

use super::observe::EtcdStatus;
use super::{ResourceCache, changing};
use crate::api::Reason;
use crate::controller::error::ReconcileError;
use crate::controller::install::reconciler::Reconciler;
use crate::desired::Record;
use crate::etcd::Client;
use crate::etcd::consistency::{self, Consistency};
use crate::status::{Crash, Detail};

/// A comparison reads every member's whole database. So the pause after it grows with the time that it took.
const PAUSE_PER_SECOND: u32 = 200;
const SHORTEST_PAUSE: Duration = Duration::from_mins(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(10);
/// A change of members may rely only on a comparison that is at most this old.
const RECENT: Duration = Duration::from_secs(10);

/// The last comparison of the members' hashes.
pub struct Comparison {
    /// The members' IDs by ordinal. The result says nothing about any other members.
    ids: Vec<Option<String>>,
    result: Consistency,
    ended: Instant,
    took: Duration,
}

impl Reconciler<'_> {
    /// Marks the members that a majority has outvoted, and returns a message that names them. A new member copies the
    /// leader's data, so with `adds_member` the members must have agreed just now.
    pub(super) async fn compare_members(
        &self,
        client: &Client,
        etcd_status: &mut EtcdStatus,
        cache: &mut ResourceCache,
        adds_member: bool,
    ) -> Result<Option<String>, ReconcileError> {
        let is_current = |last: &Comparison| {
            let pause = (last.took * PAUSE_PER_SECOND).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            let is_routine = !adds_member && !last.result.has_mismatch();
            last.ids == etcd_status.ids && last.ended.elapsed() < if is_routine { pause } else { RECENT }
        };
        let last = match cache.comparison.take().filter(is_current) {
            Some(last) => last,
            None => {
                let votes =
                    |ordinal: &usize| etcd_status.slots[*ordinal].member.is_some_and(|member| !member.is_learner);
                let voters = Vec::from_iter((0..etcd_status.slots.len()).filter(votes).map(|one| (one, self.url(one))));
                let began = Instant::now();
                let result = consistency::check(client, &voters).await;
                Comparison { ids: etcd_status.ids.clone(), result, ended: Instant::now(), took: began.elapsed() }
            }
        };
        let names = |ordinals: &[usize]| {
            Vec::from_iter(ordinals.iter().map(|ordinal| self.desired.names.etcd_member(*ordinal as i32))).join(", ")
        };
        match cache.comparison.insert(last).result.clone() {
            Consistency::Unknown if adds_member => Err(changing("waiting until the members' data can be compared")),
            Consistency::Agreed | Consistency::Unknown => Ok(None),
            Consistency::NoMajority(members) => {
                let message = format!(
                    "the etcd members {} do not have the same data, and no majority shows which is right. The operator \
                     changes no member and takes no backup. Bring back any member that is down, or restore a backup \
                     into a new install; see docs/etcd.md",
                    names(&members)
                );
                Err(ReconcileError::stalled(Reason::EtcdInconsistent, message))
            }
            Consistency::Corrupt(members) => {
                for ordinal in &members {
                    etcd_status.slots[*ordinal].member.iter_mut().for_each(|member| member.is_corrupt = true);
                }
                let message = format!(
                    "the data of etcd member {} differs from the majority's, so the operator replaces it",
                    names(&members)
                );
                let reason = Reason::EtcdInconsistent.to_string();
                self.context.emit_event(self.id, &self.install.metadata, EventType::Warning, &reason, &message).await;
                Ok(Some(message))
            }
        }
    }

    /// Fails if a member crashes because it cannot read its files. The operator does not replace such a member by
    /// itself, because a log is weak evidence on which to delete a volume.
    pub fn ensure_no_member_is_damaged(&self, record: &Record) -> Result<(), ReconcileError> {
        let pod = |ordinal| match self.detail(&self.etcd_pod(ordinal)) {
            Some(Detail::Pod(pod)) => Some(pod),
            _ => None,
        };
        let members = record.etcd_pods();
        let has_quorum =
            (0..members).filter(|ordinal| pod(*ordinal).is_some_and(|pod| pod.ready)).count() * 2 > members as usize;
        for ordinal in (0..members).filter(|ordinal| self.crashes(*ordinal) && !self.has_lost_data(record, *ordinal)) {
            let cause = match pod(ordinal).and_then(|pod| pod.crash) {
                Some(Crash::DamagedFiles) => "its database or its log is damaged",
                Some(Crash::StackTrace) if has_quorum => {
                    "it ends with a stack trace while the others run, so its database is probably damaged"
                }
                _ => continue,
            };
            let name = self.desired.names.etcd_member(ordinal);
            let remedy = if has_quorum {
                format!(
                    "The other members have the data. To replace this one, delete {} and then Pod {name}. The PVC \
                     stays until the pod is gone, so use --wait=false",
                    self.etcd_claim(ordinal)
                )
            } else {
                "No majority of members runs, so keep its claim. Bring back the other members, if there are any, or \
                 restore a backup into a new install; see docs/backups.md"
                    .into()
            };
            return Err(ReconcileError::stalled(
                Reason::EtcdDamaged,
                format!("etcd member {name} keeps crashing: {cause}. {remedy}"),
            ));
        }
        Ok(())
    }
}
