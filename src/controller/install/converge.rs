//! The steps from a plan to a running control plane. Each is safe to repeat, and none waits.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::jiff::Timestamp;
use kube::Resource;

use super::error::Error;
use super::inside::Progress;
use super::keys::Vault;
use super::secrets::Secrets;
use super::{Context, Key, Memory, pods};
use crate::api::KarmadaInstall;
use crate::cluster::View;
use crate::object::{Digest, Id, Kind, Object};
use crate::pki::Signer;
use crate::plan::{Plan, ServiceAddresses};
use crate::release::{Component, Origin};
use crate::render::host::Host;
use crate::render::workload::RunAs;
use crate::status::{Detail, Health, Report, Rollout, State};

pub const PRUNABLE: [Kind; 5] =
    [Kind::DisruptionBudget, Kind::Deployment, Kind::StatefulSet, Kind::Service, Kind::Secret];

pub struct Pass<'a> {
    pub context: &'a Context,
    pub key: &'a Key,
    pub install: &'a KarmadaInstall,
    pub plan: &'a Plan,
    pub view: &'a View<State>,
    pub now: Timestamp,
}

impl Pass<'_> {
    pub async fn run(&self, memory: &mut Memory, report: &mut Report<'_>) -> Result<(), Error> {
        let owner =
            self.install.controller_owner_ref(&()).map(|owner| OwnerReference { block_owner_deletion: None, ..owner });
        let host = Host { plan: self.plan, owner: owner.as_ref() };
        let (secrets, run_as) = tokio::try_join!(Secrets::read(&self.context.host, self.plan), self.run_as())?;
        report.missing_pull_secrets = Some(secrets.missing_pull_secrets());
        let assigned = self.assigned_addresses(host);

        if self.install.spec.suspend == Some(true) {
            report.health = self.health(host, |_| true);
            let Some(vault) = self.find_vault(host, &secrets).await? else { return Ok(()) };
            let signer = Signer { keys: &vault.keys, plan: self.plan, assigned: &assigned, now: self.now };
            return self.look_inside(&mut memory.inside, &signer, &report.health).await;
        }

        // Whatever can refuse the spec comes first, so that a refused spec changes nothing.
        let found = self.find_vault(host, &secrets).await?;
        let record = self.admit(found.as_ref()).await?;
        let external_etcd = secrets.external_etcd(self.plan)?;
        let keeps_store = found.as_ref().is_none_or(|vault| vault.record.store == record.store);
        self.vet(host, run_as, keeps_store, memory).await?;

        let mut vault = match found {
            Some(vault) => vault,
            None => self.create_vault(host, &secrets, record.clone()).await?,
        };
        if !keeps_store {
            self.discard_unused_store(host, &memory.keeper).await?;
        }
        vault.record(&self.context.host, host, record).await?;

        let signer = Signer { keys: &vault.keys, plan: self.plan, assigned: &assigned, now: self.now };
        let mut objects = host.surroundings();
        objects.push(host.admin_secret(&signer.admin(&secrets.stored(&self.plan.names.admin_secret()))?));
        let mut workloads = BTreeMap::new();
        for component in self.plan.components() {
            let files = signer.identity(component, &secrets.stored(&self.plan.names.identity_secret(component)))?;
            let mounted = Digest::of(&(&files, external_etcd.as_ref().filter(|_| component.stores_in_etcd())));
            objects.push(host.identity_secret(component, &files));
            workloads.insert(component, host.workload(component, run_as, mounted)?);
        }
        memory.keeper.keep_all(&objects, self.view).await?;

        // Repairs on the host come before anything that could hang inside Karmada.
        let mut progress = Progress::default();
        let repaired = self.keep_workloads(&workloads, progress, memory).await;
        report.health = self.health(host, |id| memory.keeper.is_current(id, self.view));
        let inside = self.converge_inside(memory, &signer, &report.health, &mut progress).await;
        repaired?;
        self.keep_workloads(&workloads, progress, memory).await?;

        let etcd = self
            .rollout(host, Component::Etcd)
            .filter(|_| memory.keeper.is_current(&host.workload_id(Component::Etcd), self.view));
        let revision = etcd.and_then(|etcd| etcd.revision.as_deref());
        pods::replace_stuck(&self.context.host, self.view, secrets.pull_secrets_changed(), revision).await?;
        self.note_minor(host, &mut vault, &report.health).await?;
        // A backend may go only after its APIService.
        if progress.pruned {
            let wanted: BTreeSet<Id> =
                objects.iter().chain(workloads.values()).map(|object| object.id.clone()).collect();
            memory.keeper.prune(&PRUNABLE, &wanted, self.view).await?;
        }
        inside
    }

    /// Once for each generation, lets the API server judge every object in a dry run.
    async fn vet(&self, host: Host<'_>, run_as: RunAs, keeps_store: bool, memory: &mut Memory) -> Result<(), Error> {
        let version = Some((self.install.metadata.uid.clone(), self.install.metadata.generation));
        if memory.vetted == version {
            return Ok(());
        }
        let mut objects = host.surroundings();
        objects.push(host.admin_secret(&BTreeMap::new()));
        let secrets = self.plan.components().map(|component| host.identity_secret(component, &BTreeMap::new()));
        objects.extend(secrets);
        for component in self.plan.components() {
            let workload = host.workload(component, run_as, Digest::default())?;
            // A StatefulSet whose volumes change is made anew, so a dry run on the old one says nothing.
            objects.extend((keeps_store || component != Component::Etcd).then_some(workload));
        }
        join_all(objects.iter().map(|object| memory.keeper.vet(object)))
            .await
            .into_iter()
            .collect::<Result<(), _>>()?;
        memory.vetted = version;
        Ok(())
    }

    /// Keeps the workloads that exist, and starts those that would no longer crash for want of another.
    async fn keep_workloads(
        &self,
        workloads: &BTreeMap<Component, Object>,
        progress: Progress,
        memory: &Memory,
    ) -> Result<(), Error> {
        let etcd_runs = self.plan.external_etcd.is_some() || pods::any_running(self.view, Component::Etcd);
        let may_start = |component| match component {
            Component::Etcd => true,
            Component::ApiServer => etcd_runs,
            Component::KubeControllerManager | Component::AggregatedApiServer | Component::Webhook => progress.founded,
            _ => progress.serves_clusters,
        };
        let due =
            workloads.iter().filter(|(component, object)| self.view.contains_key(&object.id) || may_start(**component));
        Ok(memory.keeper.keep_all(due.map(|(_, object)| object), self.view).await?)
    }

    async fn note_minor(
        &self,
        host: Host<'_>,
        vault: &mut Vault,
        health: &BTreeMap<Component, Health>,
    ) -> Result<(), Error> {
        let mut record = vault.record.clone();
        if health.iter().any(|(component, health)| component.origin() == Origin::Karmada && health.rolled_out) {
            record.minor = Some(self.plan.release.minor.name.into());
        }
        vault.record(&self.context.host, host, record).await
    }

    fn health(&self, host: Host, is_current: impl Fn(&Id) -> bool) -> BTreeMap<Component, Health> {
        let of = |component| {
            let rollout = self.rollout(host, component).cloned().unwrap_or_default();
            let rolled_out = rollout.complete && is_current(&host.workload_id(component));
            // In this order, a claim's trouble comes before that of the pod which waits for it.
            let states = self.view.values().map(|seen| &seen.state).filter(|state| state.component == Some(component));
            let trouble = states.filter(|_| !rolled_out).find_map(|state| state.trouble.clone());
            (component, Health { ready: rollout.ready, rolled_out, trouble })
        };
        self.plan.components().map(of).collect()
    }

    fn rollout(&self, host: Host, component: Component) -> Option<&Rollout> {
        match &self.view.get(&host.workload_id(component))?.state.detail {
            Detail::Workload(rollout) => Some(rollout),
            _ => None,
        }
    }

    fn assigned_addresses(&self, host: Host) -> ServiceAddresses {
        match self.view.get(&host.component_id(Kind::Service, Component::ApiServer)).map(|seen| &seen.state.detail) {
            Some(Detail::Service(addresses)) => addresses.clone(),
            _ => ServiceAddresses::default(),
        }
    }

    async fn run_as(&self) -> Result<RunAs, Error> {
        let namespace = self.context.host.metadata(&Kind::Namespace.named(&self.plan.names.namespace)).await?;
        Ok(RunAs::in_namespace(&namespace.and_then(|namespace| namespace.annotations).unwrap_or_default()))
    }
}
