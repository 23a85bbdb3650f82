//! Looks at etcd itself, and takes the step that `crate::etcd` calls for.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures::future::join_all;
use serde_json::json;

use super::converge::Pass;
use super::keys::{Vault, claims};
use crate::api::Reason;
use crate::cluster;
use crate::controller::setback::Setback;
use crate::etcd::membership::{self, Layout, Member, Seat, Step, Volume};
use crate::etcd::{Client, Status, space};
use crate::object::{Id, Kind};
use crate::plan::{MAX_ETCD_MEMBERS, Record, Seed, bytes};
use crate::release::Component::{self, Etcd};
use crate::render::flags;
use crate::status::{Detail, Health, PATIENCE};
use crate::telemetry::Figure;

/// Between two looks at an etcd that needs nothing.
const REST: Duration = Duration::from_secs(25);
const BETWEEN_DEFRAGMENTATIONS: Duration = Duration::from_mins(10);

#[derive(Default)]
pub struct Memory {
    /// When it last needed nothing.
    settled: Option<Instant>,
    defragmented: BTreeMap<usize, Instant>,
}

/// By ordinal.
struct Survey {
    statuses: Vec<Option<Status>>,
    ids: Vec<Option<String>>,
    seats: Vec<Seat>,
    /// Read after the members were listed.
    claims: Vec<Option<kube::core::ObjectMeta>>,
    leader: usize,
}

impl Pass<'_> {
    pub async fn tend_etcd(
        &self,
        vault: &mut Vault,
        memory: &mut Memory,
        health: &BTreeMap<Component, Health>,
    ) -> Result<(), Setback> {
        let Some(ready) = health.get(&Etcd).map(|etcd| etcd.ready) else { return Ok(()) };
        let (mut record, wanted) = (vault.record.clone(), self.target.store.replicas());
        for ordinal in (0..record.etcd_pods())
            .filter(|ordinal| matches!(self.detail(&self.etcd_pod(*ordinal)), Some(Detail::Pod(pod)) if pod.ready))
        {
            if let Some(Detail::Claim(claim)) = self.detail(&self.etcd_claim(ordinal)) {
                record.volumes.insert(ordinal, claim.uid.clone());
            }
        }
        vault.record(&self.context.host, self.host(), record.clone()).await?;

        let is_changing = record.served() != wanted || record.pods.is_some();
        if !is_changing
            && (record.minor.is_none() || (ready == wanted && memory.settled.is_some_and(|at| at.elapsed() < REST)))
        {
            return Ok(());
        }
        let client = Client::new(&self.signer(&vault.keys).etcd_client()?).map_err(changing)?;
        let survey = match self.survey(&client, &record, ready).await {
            Ok(survey) => survey,
            Err(_) if self.has_lost_quorum(&record, ready) => {
                let message = "etcd has lost its quorum. Bring its members back, or restore a backup into a new install; see docs/backups.md";
                return Err(Setback::stalled(Reason::QuorumLost, message));
            }
            Err(_) if record.minor.is_none() => {
                return Err(changing(format!(
                    "etcd must start with its {} members before their number can change; if it cannot, delete the \
                     install and its claims, and create it anew",
                    record.etcd_pods()
                )));
            }
            // A network policy may keep the operator from an etcd that is well.
            Err(Setback::Obstacle(obstacle)) if !is_changing && obstacle.reason == Reason::ChangingEtcd => {
                if ready == wanted {
                    tracing::warn!("etcd's members and space go untended: {}", obstacle.message);
                }
                memory.settled = Some(Instant::now());
                return Ok(());
            }
            Err(setback) => return Err(setback),
        };
        memory.settled = None;
        let clients_know = health.iter().all(|(component, health)| !component.stores_in_etcd() || health.rolled_out);
        let [wanted, pods, served] = [wanted, record.etcd_pods(), record.served()].map(|count| count as usize);
        match membership::next(&Layout { seats: &survey.seats, wanted, pods, served, clients_know }) {
            Some(step) => self.change_members(step, &client, &survey, vault).await,
            None => self.keep_space(&client, &survey, memory).await,
        }
    }

    async fn survey(&self, client: &Client, record: &Record, ready: i32) -> Result<Survey, Setback> {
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
            let volume = match &claim {
                None => Volume::None,
                Some(claim) if claim.deletion_timestamp.is_some() => Volume::Leaving,
                Some(claim) if claim.uid.as_ref() == record.volumes.get(&ordinal) => Volume::Used,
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

    fn has_lost_quorum(&self, record: &Record, ready: i32) -> bool {
        let members = record.etcd_pods();
        let lost = (0..members).filter(|ordinal| self.has_lost_data(record, *ordinal)).count() as i32;
        let unready = self
            .install
            .status
            .as_ref()
            .and_then(|status| status.summary.find("Ready"))
            .filter(|ready| ready.status != "True");
        let is_long = unready.is_some_and(|since| self.now.duration_since(since.last_transition_time.0) >= PATIENCE);
        // A single member's own trouble says more than this would.
        record.minor.is_some() && ready * 2 <= members && (lost * 2 >= members || (is_long && members > 1))
    }

    /// What the step rests on is recorded before it is taken.
    async fn change_members(
        &self,
        step: Step,
        client: &Client,
        survey: &Survey,
        vault: &mut Vault,
    ) -> Result<(), Setback> {
        let (host, mut record) = (&self.context.host, vault.record.clone());
        // Pinned, so that a change of the count alone restarts no member.
        let seed =
            record.seed.get_or_insert_with(|| Seed { members: (0..vault.record.served()).collect(), existing: false });
        match step {
            Step::AddLearner(new) => {
                let members = (0..survey.ids.len()).filter(|ordinal| *ordinal == new || survey.ids[*ordinal].is_some());
                *seed = Seed { members: members.map(|ordinal| ordinal as i32).collect(), existing: true };
                record.volumes.remove(&(new as i32));
            }
            Step::Remove(old) => {
                // Its next pod must not found the cluster again on an empty volume.
                seed.existing |= (old as i32) < self.target.store.replicas();
                record
                    .volumes
                    .extend(survey.claims[old].as_ref().and_then(|claim| Some((old as i32, claim.uid.clone()?))));
            }
            Step::Resize(pods) => record.resize(pods as i32),
            Step::Serve(members) => record.serve(members as i32),
            _ => record = vault.record.clone(),
        }
        vault.record(host, self.host(), record).await?;

        let (leader, name) = (self.url(survey.leader), |ordinal: usize| self.plan.names.etcd_member(ordinal as i32));
        let id = |ordinal: usize| survey.ids[ordinal].as_deref().unwrap_or_default();
        let (done, message) = match step {
            Step::AwaitMember(ordinal) => return Err(changing(format!("waiting for {} to answer", name(ordinal)))),
            Step::AwaitVolume(ordinal) => {
                // A claim outlasts its deletion for as long as a pod has it.
                host.remove(&self.etcd_pod(ordinal as i32)).await?;
                return Err(changing(format!("waiting for the old claim of {} to go", name(ordinal))));
            }
            Step::AwaitClients => {
                return Err(changing("waiting for the API servers to stop using the members that leave"));
            }
            Step::Resize(_) | Step::Serve(_) => return Err(Setback::Again),
            Step::AddLearner(new) => {
                (client.add_learner(&leader, &self.peer_url(new)).await, format!("added {} as a learner", name(new)))
            }
            Step::Promote(new) => {
                (client.promote(&leader, id(new)).await, format!("made {} a voting member", name(new)))
            }
            Step::Remove(old) => (client.remove(&leader, id(old)).await, format!("removed the member {}", name(old))),
            Step::MoveLeader { from, to } => {
                (client.move_leader(&self.url(from), id(to)).await, format!("made {} the leader", name(to)))
            }
            Step::Wipe(old) => {
                if let Some(claim) = &survey.claims[old] {
                    host.delete(&self.etcd_claim(old as i32), claim).await?;
                }
                (Ok(()), format!("deleted the claim of {}, which is no member", name(old)))
            }
        };
        done.map_err(changing)?;
        self.announce(Reason::ChangingEtcd, &message).await;
        Err(changing(message))
    }

    async fn keep_space(&self, client: &Client, survey: &Survey, memory: &mut Memory) -> Result<(), Setback> {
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
        memory.defragmented.insert(ordinal, Instant::now());
        if compacts {
            client.compact(&self.url(ordinal), members[ordinal].revision).await.map_err(changing)?;
        }
        client.defragment(&self.url(ordinal)).await.map_err(changing)?;
        self.announce(Reason::ChangingEtcd, &format!("defragmented {}", self.plan.names.etcd_member(ordinal as i32)))
            .await;
        if compacts { Err(changing("reclaiming space, since etcd takes no writes")) } else { Ok(()) }
    }

    /// The StatefulSet's template cannot change, so each claim is grown once it is bound.
    pub async fn grow_volumes(&self, record: &Record, dry_run: bool) -> Result<(), Setback> {
        let Some(size) = &record.grown_to else { return Ok(()) };
        for id in (0..record.etcd_pods()).map(|ordinal| self.etcd_claim(ordinal)) {
            if matches!(self.detail(&id), Some(Detail::Claim(claim)) if claim.is_bound && claim.bytes < bytes(size)) {
                match self
                    .context
                    .host
                    .merge(&id, json!({"spec": {"resources": {"requests": {"storage": size}}}}), dry_run)
                    .await
                {
                    Err(error @ cluster::Error::Refused { code: 403 | 422, .. }) => {
                        let remedy = if dry_run {
                            "set it back, or let the StorageClass expand volumes"
                        } else {
                            "lift that limit, since other claims may have grown"
                        };
                        return Err(Setback::stalled(
                            Reason::UnsupportedChange,
                            format!("spec.etcd.storage.size: {error}; {remedy}"),
                        ));
                    }
                    grown => drop(grown?),
                }
            }
        }
        Ok(())
    }

    fn detail(&self, id: &Id) -> Option<&Detail> {
        self.view.get(id).map(|seen| &seen.state.detail)
    }

    fn etcd_pod(&self, ordinal: i32) -> Id {
        self.id.sibling(Kind::Pod, self.plan.names.etcd_member(ordinal))
    }

    fn etcd_claim(&self, ordinal: i32) -> Id {
        self.id.sibling(Kind::Claim, self.plan.names.etcd_claim(ordinal))
    }

    fn url(&self, ordinal: usize) -> String {
        flags::client_url(&self.plan, &self.plan.names.etcd_member(ordinal as i32))
    }

    fn peer_url(&self, ordinal: usize) -> String {
        flags::peer_url(&self.plan, &self.plan.names.etcd_member(ordinal as i32))
    }
}

fn changing(message: impl ToString) -> Setback {
    Setback::waiting(Reason::ChangingEtcd, message)
}
