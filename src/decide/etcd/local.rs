//! How many members etcd should have now, and the state of each.

use super::membership::{self, Layout, Member, MemberSlot, Step, Volume};
use super::{damage, quorum};
use crate::api::Reason;
use crate::decide::decision::Decision;
use crate::desired::{Desired, Invalid, MAX_ETCD_MEMBERS};
use crate::observed::claims::{Claim, History, Ownership};
use crate::observed::etcd::EtcdStatus;
use crate::observed::{Children, Healths, Observed};
use crate::progress::{DONE, Error, Outcome, done, waiting};
use crate::release::Component::Etcd;
use crate::state::{EtcdRelease, Members, Minor, State};

/// These releases can crash at every start once a member has been promoted and removed.
const UNSAFE_TO_RESIZE: std::ops::Range<EtcdRelease> = EtcdRelease(Minor(3, 6), 0)..EtcdRelease(Minor(3, 6), 4);

/// Everything that the decisions about etcd's members depend on, apart from etcd's own answers.
#[derive(Clone, Copy)]
pub struct LocalEtcd<'a> {
    pub desired: &'a Desired,
    pub history: History<'a>,
    pub members: &'a Members,
    pub observed: &'a Observed,
    pub health: &'a Healths,
}

/// Each list is indexed by the member's ordinal.
pub struct Slots {
    pub slots: Vec<MemberSlot>,
    /// etcd's IDs of the members.
    pub ids: Vec<Option<String>>,
}

pub fn changing<T>(message: impl ToString) -> Outcome<T> {
    waiting(Reason::ChangingEtcd, message)
}

/// Records the PVC of each ready member, because that PVC is known to hold the member's data.
pub fn note_claims(state: &State, children: &Children) -> Decision {
    let Some(mut members) = state.members().cloned() else { return Decision::new(DONE) };
    let ready = (0..members.pods).filter(|ordinal| children.is_etcd_pod_ready(*ordinal));
    members.claims.extend(ready.filter_map(|ordinal| Some((ordinal, children.etcd_claim(ordinal)?.uid.clone()))));
    Decision::new(DONE).storing(state.with_members(members))
}

impl<'a> LocalEtcd<'a> {
    /// Returns `None` for an external etcd.
    pub fn of(desired: &'a Desired, history: History<'a>, observed: &'a Observed, health: &'a Healths) -> Option<Self> {
        Some(Self { desired, history, members: history.0.members()?, observed, health })
    }

    pub fn has_served(self) -> bool {
        self.history.0.has_served()
    }

    pub fn ready(self) -> usize {
        self.health.get(&Etcd).and_then(|etcd| etcd.ready.try_into().ok()).unwrap_or(0)
    }

    /// The outcome is done if the number of members may move towards the spec's. A change that has begun is finished.
    pub fn may_resize(self) -> Outcome {
        let Members { served, pods, .. } = *self.members;
        if served == self.desired.store.replicas() || pods != served {
            return DONE;
        }
        let is_unsafe = |release: &EtcdRelease| UNSAFE_TO_RESIZE.contains(release);
        if let Some(target) = EtcdRelease::of(self.desired).filter(is_unsafe) {
            let (field, safe) = (self.desired.version_field(Etcd), UNSAFE_TO_RESIZE.end);
            let remedy = format!(
                "etcd {target} can crash after its members change; set spec.{field} to {safe} or later, or set this \
                 back to {served}"
            );
            return Err(Invalid::new("etcd.replicas", remedy).unsupported());
        }
        match self.history.0.versions().and_then(|versions| versions.running_etcd()).filter(is_unsafe) {
            Some(_) => changing("the number of members changes once etcd has been upgraded"),
            None => DONE,
        }
    }

    pub fn wanted(self) -> usize {
        if self.may_resize() == DONE { self.desired.store.replicas() } else { self.members.served }
    }

    fn is_changing(self) -> bool {
        self.members.served != self.wanted() || self.members.pods != self.members.served
    }

    /// Whether to query etcd in this reconcile. `was_just_idle` says that a recent query found nothing to do.
    pub fn needs_query(self, was_just_idle: bool) -> bool {
        // Karmada's pods crash when etcd is full, so a problem with any pod is a reason to query etcd at once.
        let is_healthy = self.ready() == self.wanted() && self.health.values().all(|health| health.problem.is_none());
        self.is_changing() || (self.has_served() && !(is_healthy && was_just_idle))
    }

    /// Returns what to report when the query has failed. A network policy may block the operator from a healthy etcd,
    /// so the outcome is done if nothing else is wrong.
    pub fn after_failed_query(self, error: Error) -> Outcome {
        let pods = self.members.pods;
        if self.has_served() {
            done!(quorum::check(self.members, self.ready(), self.observed));
        }
        match error {
            _ if !self.has_served() => changing(format!(
                "etcd must start with its {pods} members before their number can change; if it cannot, delete the \
                 install and its claims, and create it again"
            )),
            Error::Retry(Reason::ChangingEtcd, _) if !self.is_changing() => DONE,
            error => Err(error),
        }
    }

    /// Combines etcd's answers with the pods and the PVCs.
    pub fn slots(self, etcd: &EtcdStatus) -> Result<Slots, Error> {
        let (names, children) = (&self.desired.names, &self.observed.children);
        let slot = |ordinal: usize| {
            let peer_urls = [names.etcd_peer_url(&names.etcd_member(ordinal))];
            let listed = etcd.listed.iter().find(|member| member.peer_urls == peer_urls);
            let member = listed.map(|listed| Member {
                is_learner: listed.is_learner,
                is_healthy: etcd.statuses[ordinal].as_ref().is_some_and(|status| status.has_leader),
                is_leader: ordinal == etcd.leader,
                is_pod_ready: children.is_etcd_pod_ready(ordinal),
                has_lost_data: damage::has_lost_data(self.members, children, ordinal),
                is_corrupt: false,
            });
            let volume = etcd.claim(ordinal).map_or(Volume::None, |claim| self.volume(claim));
            (MemberSlot { member, volume }, listed.map(|listed| listed.id.clone()))
        };
        let (slots, ids): (Vec<_>, Vec<_>) = (0..MAX_ETCD_MEMBERS).map(slot).unzip();
        if ids.iter().flatten().count() != etcd.listed.len() {
            let message = "etcd has a member that this install did not add; remove it with etcdctl";
            return Err(Error::stalled(Reason::UnsupportedChange, message));
        }
        Ok(Slots { slots, ids })
    }

    fn volume(self, claim: &Claim) -> Volume {
        match claim.ownership(Some(self.history)) {
            _ if claim.is_terminating() => Volume::Leaving,
            Ownership::Foreign => Volume::Foreign,
            Ownership::Offered => Volume::Offered,
            Ownership::Owned if self.members.has_used_claim(claim.ordinal, claim.uid()) => Volume::Used,
            Ownership::Owned => Volume::Fresh,
        }
    }

    pub fn next_step(self, slots: &[MemberSlot]) -> Option<Step> {
        let Members { pods, served, .. } = *self.members;
        let clients_updated =
            self.health.iter().all(|(component, health)| !component.stores_in_etcd() || health.rolled_out);
        membership::next(&Layout { slots, wanted: self.wanted(), pods, served, clients_updated })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decide::upgrade::tests::ran;
    use crate::desired::tests::desired;
    use crate::observed::tests::{add_claim, healthy, observed, with_etcd_pods};
    use crate::progress::reason_of;
    use crate::state::Versions;
    use crate::state::tests::served;

    #[test]
    fn an_early_etcd_3_6_is_not_resized() {
        for (before, after, expected) in [
            ("3.5.16-0", "3.6.6-0", None),
            ("3.5.16-0", "3.5.32-0", None),
            ("v3.5.32", "3.6.6-0", None),
            ("3.6.0-0", "3.6.3-0", Some(Reason::UnsupportedChange)),
            ("3.6.0-0", "3.6.4-0", Some(Reason::ChangingEtcd)),
            ("3.6.4-0", "3.6.4-0", None),
            ("ours", "3.6.6-0", None),
        ] {
            let (recorded, desired) =
                (ran(json!({"etcd": {"tag": before}})), desired(json!({"etcd": {"tag": after, "replicas": 3}})));
            let mut without_release = recorded.clone();
            without_release.serve(Versions { etcd_release: None, ..recorded.versions().unwrap().clone() });
            for state in [recorded, without_release] {
                let (keys, observed, health) = (Default::default(), observed(), Healths::new());
                let etcd = LocalEtcd::of(&desired, (&state, &keys), &observed, &health).unwrap();
                let wanted = if expected.is_none() { 3 } else { 1 };
                assert_eq!((reason_of(&etcd.may_resize()), etcd.wanted()), (expected, wanted), "{before} {after}");
            }
        }
    }

    #[test]
    fn an_etcd_that_does_not_answer_is_reported_only_if_it_must_change_or_has_lost_its_quorum() {
        let replicas = |replicas: usize| json!({"etcd": {"replicas": replicas}});
        for (pods, wanted, expected) in [
            ("up up up", 3, None),
            ("up down down", 3, None),
            ("up up emptied", 3, None),
            ("up emptied emptied", 3, Some(Reason::QuorumLost)),
            ("emptied", 1, Some(Reason::QuorumLost)),
            ("up", 3, Some(Reason::ChangingEtcd)),
        ] {
            let (desired, state) = (desired(replicas(wanted)), served(replicas(pods.split(' ').count())));
            let (keys, observed, mut health) = (Default::default(), with_etcd_pods(pods), healthy(&desired));
            health.get_mut(&Etcd).unwrap().ready = pods.matches("up").count() as i32;
            let etcd = LocalEtcd::of(&desired, (&state, &keys), &observed, &health).unwrap();
            assert_eq!(reason_of(&etcd.after_failed_query(Error::retry(Reason::ChangingEtcd, ""))), expected, "{pods}");
        }
    }

    #[test]
    fn only_the_claim_of_a_ready_member_is_recorded() {
        let mut observed = with_etcd_pods("up crashing down");
        (0..3).for_each(|ordinal| add_claim(&mut observed, ordinal, "uid"));
        let state = note_claims(&served(json!({"etcd": {"replicas": 3}})), &observed.children).state.unwrap();
        assert_eq!(state.members().unwrap().claims, [(0, "uid".to_owned())].into());
    }
}
