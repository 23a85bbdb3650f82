//! Looks at etcd itself, and takes the step that `crate::etcd` calls for.

mod damage;
mod members;
mod space;
mod survey;
mod volumes;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::converge::Pass;
use super::keys::Vault;
use crate::api::Reason;
use crate::controller::setback::Setback;
use crate::etcd::Client;
use crate::etcd::membership::{self, Layout, Step};
use crate::etcd::space::Defragmenter;
use crate::object::{Id, Kind};
use crate::plan::{Record, upgrade};
use crate::release::Component::{self, Etcd};
use crate::render::flags;
use crate::status::{Detail, Health};

/// Between two looks at an etcd that needs nothing.
const REST: Duration = Duration::from_secs(25);

#[derive(Default)]
pub struct Memory {
    /// When it last needed nothing.
    settled: Option<Instant>,
    defragmenter: Defragmenter,
    comparison: Option<damage::Comparison>,
}

impl Pass<'_> {
    pub async fn tend_etcd(
        &self,
        vault: &mut Vault,
        memory: &mut Memory,
        health: &BTreeMap<Component, Health>,
    ) -> Result<(), Setback> {
        let Some(ready) = health.get(&Etcd).map(|etcd| etcd.ready) else { return Ok(()) };
        let mut record = vault.record.clone();
        let wanted = if self.may_resize(&record).is_ok() { self.target.store.replicas() } else { record.served() };
        for ordinal in (0..record.etcd_pods())
            .filter(|ordinal| matches!(self.detail(&self.etcd_pod(*ordinal)), Some(Detail::Pod(pod)) if pod.ready))
        {
            if let Some(Detail::Claim(claim)) = self.detail(&self.etcd_claim(ordinal)) {
                record.volumes.insert(ordinal, claim.uid.clone());
            }
        }
        vault.record(&self.context.host, self.host(), record.clone()).await?;

        let is_changing = record.served() != wanted || record.pods.is_some();
        // Karmada's pods crash when etcd is full, so any pod's trouble is a reason to ask etcd at once.
        let is_quiet = ready == wanted && health.values().all(|health| health.trouble.is_none());
        let rests = is_quiet && memory.settled.is_some_and(|at| at.elapsed() < REST);
        if !is_changing && (record.minor.is_none() || rests) {
            return Ok(());
        }
        let client = Client::new(&self.signer(&vault.keys).etcd_client()?).map_err(changing)?;
        let mut survey = match self.survey(&client, vault, ready).await {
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
        let next = |seats: &[_]| membership::next(&Layout { seats, wanted, pods, served, clients_know });
        let adds_member = matches!(next(&survey.seats), Some(Step::AddLearner(_)));
        let corruption = self.compare_members(&client, &mut survey, memory, adds_member).await?;
        let stepped = match next(&survey.seats) {
            Some(step) => self.change_members(step, &client, &survey, vault).await,
            None => self.keep_space(&client, &survey, memory).await,
        };
        match (corruption, stepped) {
            (Some(message), Err(Setback::Obstacle(step))) if !step.stalled => {
                Err(Setback::waiting(Reason::EtcdInconsistent, format!("{message}: {}", step.message)))
            }
            (_, stepped) => stepped,
        }
    }

    /// Fails while the number of members may not move towards the spec's. A change that has begun is always finished.
    pub fn may_resize(&self, record: &Record) -> Result<(), Setback> {
        if record.served() == self.target.store.replicas() || record.pods.is_some() {
            return Ok(());
        }
        match upgrade::may_resize_etcd(record, &self.target) {
            Ok(true) => Ok(()),
            Ok(false) => Err(changing("the number of members changes once etcd has been upgraded")),
            Err(invalid) => Err(Setback::stalled(Reason::UnsupportedChange, invalid)),
        }
    }

    fn etcd_pod(&self, ordinal: i32) -> Id {
        self.id.sibling(Kind::Pod, self.plan.names.etcd_member(ordinal))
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
