//! Reads the state of each member from etcd, and looks for signs of lost data in the pods and claims.

use futures::future::join_all;

use super::changing;
use crate::api::Reason;
use crate::controller::error::ReconcileError;
use crate::controller::install::claims::Claim;
use crate::controller::install::keys::KeysSecret;
use crate::controller::install::reconciler::Reconciler;
use crate::desired::claims::Ownership;
use crate::desired::{MAX_ETCD_MEMBERS, Record};
use crate::etcd::membership::{Member, MemberSlot, Volume};
use crate::etcd::{Client, Status};
use crate::status::{Crash, Detail, STALL_TIMEOUT};

/// Each list is indexed by the member's ordinal.
pub struct EtcdStatus {
    pub statuses: Vec<Option<Status>>,
    pub ids: Vec<Option<String>>,
    pub slots: Vec<MemberSlot>,
    /// The claims are read after the members have been listed.
    pub claims: Vec<Option<Claim>>,
    pub leader: usize,
}

impl Reconciler<'_> {
    pub(super) async fn observe_etcd(
        &self,
        client: &Client,
        keys_secret: &KeysSecret,
        ready: i32,
    ) -> Result<EtcdStatus, ReconcileError> {
        let record = &keys_secret.record;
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
        let mut live = self.claims(Some(keys_secret)).await?;

        let mut etcd_status = EtcdStatus { statuses, ids: Vec::new(), slots: Vec::new(), claims: Vec::new(), leader };
        for ordinal in 0..MAX_ETCD_MEMBERS {
            let listed = listed.iter().find(|member| member.peer_urls == [self.peer_url(ordinal as usize)]);
            let claim = live.iter().position(|claim| claim.ordinal == ordinal).map(|index| live.swap_remove(index));
            let status = etcd_status.statuses[ordinal as usize].as_ref();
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
            etcd_status.slots.push(MemberSlot { member, volume });
            etcd_status.ids.push(listed.map(|listed| listed.id.clone()));
            etcd_status.claims.push(claim);
        }
        if etcd_status.ids.iter().flatten().count() != listed.len() {
            return Err(ReconcileError::stalled(
                Reason::UnsupportedChange,
                "etcd has a member that this install did not add; remove it with etcdctl",
            ));
        }
        Ok(etcd_status)
    }

    pub(super) fn crashes(&self, ordinal: i32) -> bool {
        let problem = self.view.get(&self.etcd_pod(ordinal)).and_then(|seen| seen.state.problem.as_ref());
        problem.is_some_and(|problem| problem.reason == Reason::CrashLooping)
    }

    /// A pod that is only down, or that fails for another reason, does not count as having lost its data.
    pub(super) fn has_lost_data(&self, record: &Record, ordinal: i32) -> bool {
        let log_shows_loss = match self.detail(&self.etcd_pod(ordinal)) {
            Some(Detail::Pod(pod)) if pod.crash == Some(Crash::CannotJoin) => record.volumes.contains_key(&ordinal),
            Some(Detail::Pod(pod)) => pod.crash == Some(Crash::LostData),
            _ => false,
        };
        let is_another_claim = |uid: &str| self.crashes(ordinal) && record.had_another_claim(ordinal, uid);
        log_shows_loss
            || matches!(self.detail(&self.etcd_claim(ordinal)), Some(Detail::Claim(claim)) if claim.is_lost || is_another_claim(&claim.uid))
    }

    pub(super) fn has_lost_quorum(&self, record: &Record, ready: i32) -> bool {
        let members = record.etcd_pods();
        let lost = (0..members).filter(|ordinal| self.has_lost_data(record, *ordinal)).count() as i32;
        let is_long = self.unready_since().is_some_and(|since| self.now.duration_since(since) >= STALL_TIMEOUT);
        // With a single member, the problem of its pod is a more useful message than a lost quorum.
        record.minor.is_some() && ready * 2 <= members && (lost * 2 >= members || (is_long && members > 1))
    }
}
