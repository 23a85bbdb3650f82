//! Queries etcd, and takes the next step that `crate::etcd` decides on.

mod damage;
mod members;
mod observe;
mod space;
mod volumes;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::keys::KeysSecret;
use super::reconciler::Reconciler;
use crate::api::Reason;
use crate::controller::error::ReconcileError;
use crate::desired::{Record, upgrade};
use crate::etcd::Client;
use crate::etcd::membership::{self, Layout, Step};
use crate::etcd::space::Defragmenter;
use crate::object::{Id, Kind};
use crate::release::Component::{self, Etcd};
use crate::render::flags;
use crate::status::{Detail, Health};

/// The time between two queries of an etcd that needs no action.
const IDLE_INTERVAL: Duration = Duration::from_secs(25);

#[derive(Default)]
pub struct ResourceCache {
    /// The last time that etcd was found to need no action.
    settled: Option<Instant>,
    defragmenter: Defragmenter,
    comparison: Option<damage::Comparison>,
}

impl Reconciler<'_> {
    pub async fn reconcile_etcd(
        &self,
        keys_secret: &mut KeysSecret,
        cache: &mut ResourceCache,
        health: &BTreeMap<Component, Health>,
    ) -> Result<(), ReconcileError> {
        let Some(ready) = health.get(&Etcd).map(|etcd| etcd.ready) else { return Ok(()) };
        let mut record = keys_secret.record.clone();
        let wanted = if self.may_resize(&record).is_ok() { self.target.store.replicas() } else { record.served() };
        for ordinal in (0..record.etcd_pods())
            .filter(|ordinal| matches!(self.detail(&self.etcd_pod(*ordinal)), Some(Detail::Pod(pod)) if pod.ready))
        {
            if let Some(Detail::Claim(claim)) = self.detail(&self.etcd_claim(ordinal)) {
                record.volumes.insert(ordinal, claim.uid.clone());
            }
        }
        keys_secret.record(&self.context.host, self.host(), record.clone()).await?;

        let is_changing = record.served() != wanted || record.pods.is_some();
        // Karmada's pods crash when etcd is full, so a problem with any pod is a reason to query etcd at once.
        let is_healthy = ready == wanted && health.values().all(|health| health.problem.is_none());
        let was_just_checked = is_healthy && cache.settled.is_some_and(|at| at.elapsed() < IDLE_INTERVAL);
        if !is_changing && (record.minor.is_none() || was_just_checked) {
            return Ok(());
        }
        let client = Client::new(&self.signer(&keys_secret.keys).etcd_client()?).map_err(changing)?;
        let mut etcd_status = match self.observe_etcd(&client, keys_secret, ready).await {
            Ok(etcd_status) => etcd_status,
            Err(_) if self.has_lost_quorum(&record, ready) => {
                let message = "etcd has lost its quorum. Bring its members back, or restore a backup into a new install; see docs/backups.md";
                return Err(ReconcileError::stalled(Reason::QuorumLost, message));
            }
            Err(_) if record.minor.is_none() => {
                return Err(changing(format!(
                    "etcd must start with its {} members before their number can change; if it cannot, delete the \
                     install and its claims, and create it again",
                    record.etcd_pods()
                )));
            }
            // A network policy may block the operator from an etcd that is healthy.
            Err(ReconcileError::NotReady(not_ready)) if !is_changing && not_ready.reason == Reason::ChangingEtcd => {
                if ready == wanted {
                    tracing::warn!("the operator cannot manage etcd's members or space: {}", not_ready.message);
                }
                cache.settled = Some(Instant::now());
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        cache.settled = None;
        let clients_updated = health.iter().all(|(component, health)| !component.stores_in_etcd() || health.rolled_out);
        let [wanted, pods, served] = [wanted, record.etcd_pods(), record.served()].map(|count| count as usize);
        let next = |slots: &[_]| membership::next(&Layout { slots, wanted, pods, served, clients_updated });
        let adds_member = matches!(next(&etcd_status.slots), Some(Step::AddLearner(_)));
        let corruption = self.compare_members(&client, &mut etcd_status, cache, adds_member).await?;
        let stepped = match next(&etcd_status.slots) {
            Some(step) => self.change_members(step, &client, &etcd_status, keys_secret).await,
            None => self.manage_space(&client, &etcd_status, cache).await,
        };
        match (corruption, stepped) {
            (Some(message), Err(ReconcileError::NotReady(step))) if !step.stalled => {
                Err(ReconcileError::waiting(Reason::EtcdInconsistent, format!("{message}: {}", step.message)))
            }
            (_, stepped) => stepped,
        }
    }

    /// Fails while the number of members may not move towards the spec's. A change that has begun is always finished.
    pub fn may_resize(&self, record: &Record) -> Result<(), ReconcileError> {
        if record.served() == self.target.store.replicas() || record.pods.is_some() {
            return Ok(());
        }
        match upgrade::may_resize_etcd(record, &self.target) {
            Ok(true) => Ok(()),
            Ok(false) => Err(changing("the number of members changes once etcd has been upgraded")),
            Err(invalid) => Err(ReconcileError::stalled(Reason::UnsupportedChange, invalid)),
        }
    }

    fn etcd_pod(&self, ordinal: i32) -> Id {
        self.id.sibling(Kind::Pod, self.desired.names.etcd_member(ordinal))
    }

    fn url(&self, ordinal: usize) -> String {
        flags::client_url(&self.desired, &self.desired.names.etcd_member(ordinal as i32))
    }

    fn peer_url(&self, ordinal: usize) -> String {
        flags::peer_url(&self.desired, &self.desired.names.etcd_member(ordinal as i32))
    }
}

fn changing(message: impl ToString) -> ReconcileError {
    ReconcileError::waiting(Reason::ChangingEtcd, message)
}
