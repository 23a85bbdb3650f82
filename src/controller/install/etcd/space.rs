//! Defragments members, and brings etcd back from a space alarm.

use std::time::Instant;

use super::observe::EtcdStatus;
use super::{ResourceCache, changing};
use crate::api::Reason;
use crate::controller::error::ReconcileError;
use crate::controller::install::reconciler::Reconciler;
use crate::etcd::Client;
use crate::etcd::space::{self, Defragmenter};
use crate::release::Component::Etcd;
use crate::telemetry::Metric;

impl Reconciler<'_> {
    pub(super) async fn manage_space(
        &self,
        client: &Client,
        etcd_status: &EtcdStatus,
        cache: &mut ResourceCache,
    ) -> Result<(), ReconcileError> {
        let members: Vec<_> = etcd_status.statuses.iter().map_while(Clone::clone).collect();
        let quota = self.desired.workloads[&Etcd].settings.pods.extra_args.get("quota-backend-bytes");
        let quota = quota.and_then(|text| text.parse().ok()).filter(|quota| *quota > 0).unwrap_or(space::DEFAULT_QUOTA);
        self.context.metrics.set(
            self.id,
            Metric::EtcdSizeBytes,
            members.iter().filter_map(|member| member.size.try_into().ok()).max(),
        );
        self.context.metrics.set(self.id, Metric::EtcdQuotaBytes, quota.try_into().ok());
        let all_are_healthy = members.len() == etcd_status.ids.iter().flatten().count()
            && self.rollout(Etcd).is_some_and(|etcd| etcd.complete);
        let is_full = etcd_status.statuses.iter().flatten().any(|member| member.is_out_of_space);
        // Karmada's pods crash while etcd takes no writes. This reason keeps the status from blaming them.
        let waiting = |what: String| {
            let cause = format!("etcd has reached its quota of {} MiB, and takes no writes", quota >> 20);
            if is_full { ReconcileError::waiting(Reason::EtcdFull, format!("{cause}; {what}")) } else { changing(what) }
        };
        let defragmenter = &mut cache.defragmenter;
        let (ordinal, compact_to) = match space::next(&members, quota, |ordinal| defragmenter.rests(ordinal))
            .filter(|_| all_are_healthy)
        {
            None if is_full => return Err(waiting("the operator reclaims space once every member is ready".into())),
            None => {
                cache.settled = Some(Instant::now());
                return Ok(());
            }
            Some(space::Step::Full) => {
                let message = format!(
                    "etcd's live data fills its {} MiB, and it takes no writes; raise quota-backend-bytes in spec.etcd.extraArgs",
                    quota >> 20
                );
                return Err(ReconcileError::stalled(Reason::EtcdFull, message));
            }
            Some(space::Step::ClearAlarm) => {
                client
                    .clear_space_alarms(&self.url(etcd_status.leader))
                    .await
                    .map_err(|error| waiting(error.to_string()))?;
                self.emit_event(Reason::ChangingEtcd, "cleared etcd's space alarm").await;
                *defragmenter = Defragmenter::default();
                return Ok(());
            }
            Some(space::Step::Defragment(ordinal)) => (ordinal, None),
            Some(space::Step::Reclaim(ordinal)) => (ordinal, Some(members[ordinal].revision)),
        };
        defragmenter
            .run(client, ordinal, &self.url(ordinal), compact_to)
            .await
            .map_err(|error| waiting(error.to_string()))?;
        self.emit_event(
            Reason::ChangingEtcd,
            &format!("defragmented {}", self.desired.names.etcd_member(ordinal as i32)),
        )
        .await;
        if is_full { Err(waiting("the operator is reclaiming space".into())) } else { Ok(()) }
    }
}
