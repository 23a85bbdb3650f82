//! What etcd says of its members, and what their pods and claims say of their data.

use futures::future::join_all;

use super::changing;
use crate::api::Reason;
use crate::controller::install::claims::Claim;
use crate::controller::install::converge::Pass;
use crate::controller::install::keys::Vault;
use crate::controller::setback::Setback;
use crate::etcd::membership::{Member, Seat, Volume};
use crate::etcd::{Client, Status};
use crate::plan::claims::Ownership;
use crate::plan::{MAX_ETCD_MEMBERS, Record};
use crate::status::{Crash, Detail, PATIENCE};

/// By ordinal.
pub struct Survey {
    pub statuses: Vec<Option<Status>>,
    pub ids: Vec<Option<String>>,
    pub seats: Vec<Seat>,
    /// Read after the members were listed.
    pub claims: Vec<Option<Claim>>,
    pub leader: usize,
}

impl Pass<'_> {
    pub(super) async fn survey(&self, client: &Client, vault: &Vault, ready: i32) -> Result<Survey, Setback> {
        let record = &vault.record;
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
        let mut live = self.claims(Some(vault)).await?;

        let mut survey = Survey { statuses, ids: Vec::new(), seats: Vec::new(), claims: Vec::new(), leader };
        for ordinal in 0..MAX_ETCD_MEMBERS {
            let listed = listed.iter().find(|member| member.peer_urls == [self.peer_url(ordinal as usize)]);
            let claim = live.iter().position(|claim| claim.ordinal == ordinal).map(|index| live.swap_remove(index));
            let status = survey.statuses[ordinal as usize].as_ref();
            let member = listed.map(|listed| Member {
                is_learner: listed.is_learner,
                is_healthy: status.is_some_and(|status| status.has_leader),
                is_leader: ordinal as usize == leader,
                is_pod_ready: matches!(self.detail(&self.etcd_pod(ordinal)), Some(Detail::Pod(pod)) if pod.ready),
                has_lost_data: self.has_lost_data(record, ordinal),
                is_corrupt: false,
            });
            let volume = claim.as_ref().map_or(Volume::None, |claim| match claim.ownership {
                _ if claim.is_terminating() => Volume::Leaving,
                Ownership::Foreign => Volume::Foreign,
                Ownership::Offered => Volume::Offered,
                Ownership::Owned if record.has_used_claim(ordinal, claim.uid()) => Volume::Used,
                Ownership::Owned => Volume::Fresh,
            });
            survey.seats.push(Seat { member, volume });
            survey.ids.push(listed.map(|listed| listed.id.clone()));
            survey.claims.push(claim);
        }
        if survey.ids.iter().flatten().count() != listed.len() {
            return Err(Setback::stalled(
                Reason::UnsupportedChange,
                "etcd has a member that this install did not add; remove it with etcdctl",
            ));
        }
        Ok(survey)
    }

    pub(super) fn crashes(&self, ordinal: i32) -> bool {
        let trouble = self.view.get(&self.etcd_pod(ordinal)).and_then(|seen| seen.state.trouble.as_ref());
        trouble.is_some_and(|trouble| trouble.reason == Reason::CrashLooping)
    }

    /// A pod that is merely down, or that fails for another reason, is no sign of it.
    pub(super) fn has_lost_data(&self, record: &Record, ordinal: i32) -> bool {
        let says_so = match self.detail(&self.etcd_pod(ordinal)) {
            Some(Detail::Pod(pod)) if pod.crash == Some(Crash::CannotJoin) => record.volumes.contains_key(&ordinal),
            Some(Detail::Pod(pod)) => pod.crash == Some(Crash::LostData),
            _ => false,
        };
        let is_another = |uid: &str| self.crashes(ordinal) && record.had_another_claim(ordinal, uid);
        says_so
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
