//! Defragments members, and brings etcd back from a space alarm.

use std::time::{Duration, Instant};

use super::survey::Survey;
use super::{Memory, changing};
use crate::api::Reason;
use crate::controller::install::converge::Pass;
use crate::controller::setback::Setback;
use crate::etcd::{Client, space};
use crate::release::Component::Etcd;
use crate::telemetry::Figure;

const BETWEEN_DEFRAGMENTATIONS: Duration = Duration::from_mins(10);

impl Pass<'_> {
    pub(super) async fn keep_space(
        &self,
        client: &Client,
        survey: &Survey,
        memory: &mut Memory,
    ) -> Result<(), Setback> {
        let members: Vec<_> = survey.statuses.iter().map_while(Clone::clone).collect();
        let quota = self.plan.workloads[&Etcd].settings.pods.extra_args.get("quota-backend-bytes");
        let quota = quota.and_then(|text| text.parse().ok()).filter(|quota| *quota > 0).unwrap_or(space::DEFAULT_QUOTA);
        self.context.metrics.set(
            self.id,
            Figure::EtcdSizeBytes,
            members.iter().filter_map(|member| member.size.try_into().ok()).max(),
        );
        self.context.metrics.set(self.id, Figure::EtcdQuotaBytes, quota.try_into().ok());
        let all_are_well = members.len() == survey.ids.iter().flatten().count()
            && self.rollout(Etcd).is_some_and(|etcd| etcd.complete);
        let rests =
            |ordinal| memory.defragmented.get(&ordinal).is_some_and(|at| at.elapsed() < BETWEEN_DEFRAGMENTATIONS);
        let (ordinal, compacts) = match space::next(&members, quota, rests).filter(|_| all_are_well) {
            None => {
                memory.settled = Some(Instant::now());
                return Ok(());
            }
            Some(space::Step::Full) => {
                let message = format!(
                    "etcd's live data fills its {} MiB, and it takes no writes; raise quota-backend-bytes in spec.etcd.extraArgs",
                    quota >> 20
                );
                return Err(Setback::stalled(Reason::EtcdFull, message));
            }
            Some(space::Step::ClearAlarm) => {
                client.clear_space_alarms(&self.url(survey.leader)).await.map_err(changing)?;
                self.announce(Reason::ChangingEtcd, "cleared etcd's space alarm").await;
                memory.defragmented.clear();
                return Ok(());
            }
            Some(space::Step::Defragment(ordinal)) => (ordinal, false),
            Some(space::Step::Reclaim(ordinal)) => (ordinal, true),
        };
        if compacts {
            client.compact(&self.url(ordinal), members[ordinal].revision).await.map_err(changing)?;
        }
        // Not before the compaction: a member that rests while it is still tight counts as full.
        memory.defragmented.insert(ordinal, Instant::now());
        client.defragment(&self.url(ordinal)).await.map_err(changing)?;
        self.announce(Reason::ChangingEtcd, &format!("defragmented {}", self.plan.names.etcd_member(ordinal as i32)))
            .await;
        if compacts { Err(changing("reclaiming space, since etcd takes no writes")) } else { Ok(()) }
    }
}
