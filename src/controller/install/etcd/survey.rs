//! What etcd says of its members, and what their pods and claims say of their data.

use futures::future::join_all;

use super::changing;
use crate::api::Reason;
use crate::controller::install::converge::Pass;
use crate::controller::install::keys::claims;
use crate::controller::setback::Setback;
use crate::etcd::membership::{Member, Seat, Volume};
use crate::etcd::{Client, Status};
use crate::plan::{MAX_ETCD_MEMBERS, Record};
use crate::status::{Detail, PATIENCE};

/// In place of a UID in the record: whichever claim the seat has must go once its member has.
pub const ANY_CLAIM: &str = "*";

/// By ordinal.
pub struct Survey {
    pub statuses: Vec<Option<Status>>,
    pub ids: Vec<Option<String>>,
    pub seats: Vec<Seat>,
    /// Read after the members were listed.
    pub claims: Vec<Option<kube::core::ObjectMeta>>,
    pub leader: usize,
}

impl Pass<'_> {
    pub(super) async fn survey(&self, client: &Client, record: &Record, ready: i32) -> Result<Survey, Setback> {
        let ask = async |ordinal| {
            if ready > 0 && ordinal < record.etcd_pods() as usize {
                client.status(&self.url(ordinal)).await.ok()
            } else {
                None
            }
        };
        let statuses = join_all((0..MAX_ETCD_MEMBERS as usize).map(ask)).await;
        let leader = statuses.iter().position(|status| status.as_ref().is_some_and(|status| status.is_leader));
        let leader = leader.ok_or_else(|| changing("the operator reaches no leader of etcd on port 2379"))?;
        let listed = client.members(&self.url(leader)).await.map_err(changing)?;
        let live = claims(&self.context.host, &self.plan.names).await?;

        let mut survey = Survey { statuses, ids: Vec::new(), seats: Vec::new(), claims: Vec::new(), leader };
        for ordinal in 0..MAX_ETCD_MEMBERS {
            let listed = listed.iter().find(|member| member.peer_urls == [self.peer_url(ordinal as usize)]);
            let claim =
                live.iter().find(|(id, _)| *id == self.etcd_claim(ordinal)).map(|(_, claim)| claim.metadata.clone());
            let status = survey.statuses[ordinal as usize].as_ref();
            let member = listed.map(|listed| Member {
                is_learner: listed.is_learner,
                is_healthy: status.is_some_and(|status| status.has_leader),
                is_leader: ordinal as usize == leader,
                has_lost_data: self.has_lost_data(record, ordinal),
            });
            let used = record.volumes.get(&ordinal);
            let volume = match &claim {
                None => Volume::None,
                Some(claim) if claim.deletion_timestamp.is_some() => Volume::Leaving,
                Some(claim) if used.is_some_and(|used| used == ANY_CLAIM || Some(used) == claim.uid.as_ref()) => {
                    Volume::Used
                }
                Some(_) => Volume::Fresh,
            };
            survey.seats.push(Seat { member, volume });
            survey.ids.push(listed.map(|listed| listed.id.clone()));
            survey.claims.push(claim);
        }
        if survey.ids.iter().flatten().count() != listed.len() {
            return Err(Setback::stalled(
                Reason::UnsupportedChange,
                "etcd has a member that is none of this install's; remove it with etcdctl",
            ));
        }
        Ok(survey)
    }

    /// A pod that is merely down, or that fails for another reason, is no sign of it.
    fn has_lost_data(&self, record: &Record, ordinal: i32) -> bool {
        let pod = self.view.get(&self.etcd_pod(ordinal)).map(|seen| &seen.state);
        let crashes =
            pod.is_some_and(|pod| pod.trouble.as_ref().is_some_and(|trouble| trouble.reason == Reason::CrashLooping));
        let is_another = |uid: &String| crashes && record.volumes.get(&ordinal).is_some_and(|known| known != uid);
        matches!(pod.map(|pod| &pod.detail), Some(Detail::Pod(pod)) if pod.has_lost_data || (pod.cannot_join && record.volumes.contains_key(&ordinal)))
            || matches!(self.detail(&self.etcd_claim(ordinal)), Some(Detail::Claim(claim)) if claim.is_lost || is_another(&claim.uid))
    }

    pub(super) fn has_lost_quorum(&self, record: &Record, ready: i32) -> bool {
        let members = record.etcd_pods();
        let lost = (0..members).filter(|ordinal| self.has_lost_data(record, *ordinal)).count() as i32;
        let is_long = self.unready_since().is_some_and(|since| self.now.duration_since(since) >= PATIENCE);
        // A single member's own trouble says more than this would.
        record.minor.is_some() && ready * 2 <= members && (lost * 2 >= members || (is_long && members > 1))
    }
}
