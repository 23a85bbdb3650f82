//! The steps from a plan to a running control plane. Each is safe to repeat, and none waits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::FutureExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::jiff::Timestamp;
use kube_runtime::events::EventType;

use super::inside::Progress;
use super::judge::Admitted;
use super::keys::Vault;
use super::secrets::Secrets;
use super::{Context, Memory, pods};
use crate::api::{KarmadaInstall, Reason};
use crate::cluster::{View, in_parallel};
use crate::controller::pass::owner_reference;
use crate::controller::plane::ControlPlane;
use crate::controller::setback::Setback;
use crate::object::{Digest, Id, Kind, Object};
use crate::pki::rotation::{self, Phase};
use crate::pki::{self, Keys, Signer};
use crate::plan::{Plan, ServiceAddresses};
use crate::release::Component;
use crate::render::host::{Host, stored_record};
use crate::render::pod::RunAs;
use crate::status::{Detail, Health, Report, Rollout, State};

pub const PRUNABLE: [Kind; 5] =
    [Kind::DisruptionBudget, Kind::Deployment, Kind::StatefulSet, Kind::Service, Kind::Secret];

/// One spec of one install, with what has been read for it.
pub struct Pass<'a> {
    pub context: &'a Arc<Context>,
    pub id: &'a Id,
    pub install: &'a KarmadaInstall,
    pub view: &'a View<State>,
    /// What the spec asks for.
    pub target: Plan,
    /// What should run now. It lags the target while an upgrade or a change of etcd takes its steps.
    pub plan: Plan,
    pub secrets: Secrets,
    pub run_as: RunAs,
    pub now: Timestamp,
    /// Of the API server's Service.
    assigned: ServiceAddresses,
    owner: Option<OwnerReference>,
}

impl<'a> Pass<'a> {
    pub async fn begin(
        context: &'a Arc<Context>,
        id: &'a Id,
        install: &'a KarmadaInstall,
        view: &'a View<State>,
        mut plan: Plan,
    ) -> Result<Self, Setback> {
        let namespace = Kind::Namespace.named(&plan.names.namespace);
        let namespace = async { Ok(context.host.metadata(&namespace).await?) };
        let (secrets, namespace) = tokio::try_join!(Secrets::read(&context.host, &plan), namespace)?;
        let run_as = RunAs::in_namespace(&namespace.and_then(|namespace| namespace.annotations).unwrap_or_default());
        plan = with_running_etcd(plan, &secrets, view);
        plan.has_estimators = context.children.any(
            |parent| parent.kind == Kind::Member && parent.namespace == id.namespace,
            |child| child.estimator_of.as_ref() == Some(&id.name),
        );
        let assigned = match view
            .get(&id.sibling(Kind::Service, plan.names.component(Component::ApiServer)))
            .map(|seen| &seen.state.detail)
        {
            Some(Detail::Service(addresses)) => addresses.clone(),
            _ => ServiceAddresses::default(),
        };
        let owner = owner_reference(install);
        Ok(Self {
            context,
            id,
            install,
            view,
            target: plan.clone(),
            plan,
            secrets,
            run_as,
            now: Timestamp::now(),
            assigned,
            owner,
        })
    }

    pub fn host(&self) -> Host<'_> {
        Host { plan: &self.plan, owner: self.owner.as_ref() }
    }

    /// The components as they are, with no word on whether they match the plan.
    pub fn describe(&self, report: &mut Report) {
        report.plan = Some(self.plan.clone());
        report.health = self.health(|_| true);
    }

    /// For a suspended install: changes nothing.
    pub async fn observe(&self, memory: &mut Memory, report: &mut Report) -> Result<(), Setback> {
        self.describe(report);
        let Some(vault) = self.find_vault().await? else { return Ok(()) };
        let signer = self.signer(&vault.keys);
        let looked = self.look_inside(&mut memory.inside, &signer, &report.health).await;
        self.offer(self.accepted().as_ref().unwrap_or(&self.plan).under(&vault.record), &vault, memory, looked.is_ok());
        looked
    }

    pub async fn converge(
        &mut self,
        admitted: Admitted,
        memory: &mut Memory,
        report: &mut Report,
    ) -> Result<(), Setback> {
        let (mut vault, record) = match admitted {
            Admitted { vault: Some(vault), record } => (vault, record),
            _ => {
                let vault = self.create_vault().await?;
                let record = vault.record.clone();
                (vault, record)
            }
        };
        if vault.record.store != record.store {
            self.discard_unused_store(&vault, &memory.keeper).await?;
        }
        vault.record(&self.context.host, self.host(), record).await?;
        // Noted before any workload changes, so that a crash cannot bring the earlier spec back over them.
        if self.is_a_change() {
            memory.keeper.keep(&self.host().spec_secret(), self.view).await?;
        }
        let annotated = self.annotate_claims(&vault).await;
        self.begin_rotation(&mut vault).await?;
        self.plan =
            Plan { is_rotating: rotation::phase(&vault.files) != Phase::Settled, ..self.target.under(&vault.record) };
        self.restore_data(&mut vault).await?;

        let kept = self.keep(&vault, memory, report).await;
        if report.health.is_empty() {
            return kept;
        }
        // Nothing may act on an etcd that is empty or another install's.
        if kept.as_ref().is_err_and(is_wrong_data) {
            self.replace_pods(&vault, &memory.keeper, true, &mut report.health).await?;
            return kept;
        }
        // Each of these takes at most one step, and says what it then waits for.
        let etcd = self.tend_etcd(&mut vault, &mut memory.etcd, &report.health).await;
        let [damaged, resized] = [self.ensure_no_member_is_damaged(&vault.record), self.may_resize(&vault.record)];
        let grown = self.grow_volumes(&vault.record, false).await;
        // A larger quota reaches the members only when their pods are replaced.
        let is_settled = etcd.as_ref().err().is_none_or(|setback| setback.reason() == Some(Reason::EtcdFull));
        self.replace_pods(&vault, &memory.keeper, is_settled, &mut report.health).await?;
        let is_sound =
            !etcd.as_ref().is_err_and(|one| is_wrong_data(one) || one.reason() == Some(Reason::EtcdInconsistent));
        let backups = if is_sound { self.keep_schedule(&vault, report).await } else { Ok(()) };
        let upgraded = self.upgrade(&mut vault, &report.health, kept.is_ok() && etcd.is_ok()).await;
        let is_calm = kept.is_ok() && etcd.is_ok() && report.health.values().all(|health| health.rolled_out);
        let rotated = self.rotate(&mut vault, is_calm).await;
        Setback::most_telling([damaged, etcd, upgraded, rotated, kept, resized, grown, annotated, backups])
    }

    /// Every object of `self.plan`, on the host and inside Karmada.
    async fn keep(&self, vault: &Vault, memory: &mut Memory, report: &mut Report) -> Result<(), Setback> {
        let (host, secrets) = (self.host(), &self.secrets);
        let external_etcd = secrets.external_etcd(&self.plan)?;
        let signer = self.signer(&vault.keys);
        let surroundings = host.surroundings();
        // One object that is refused must not stop the repair of the others, so failures are reported only at the end.
        let surrounded = memory.keeper.keep_all(&surroundings, self.view).await;
        let mut issued = vec![signer.admin(&secrets.stored(&self.plan.names.admin_secret()))?];
        let mut objects = vec![host.spec_secret(), host.admin_secret(&issued[0])];
        let mut workloads = BTreeMap::new();
        for component in self.plan.components() {
            let files = signer.identity(component, &secrets.stored(&self.plan.names.identity_secret(component)))?;
            let mounted = Digest::of(&(&files, external_etcd.as_ref().filter(|_| component.stores_in_etcd())));
            objects.push(host.identity_secret(component, &files));
            workloads.insert(component, host.workload(component, self.run_as, Some(mounted))?);
            issued.push(files);
        }
        let wanted: BTreeSet<Id> =
            objects.iter().chain(&surroundings).chain(workloads.values()).map(|object| object.id.clone()).collect();
        let mut stored = Ok(());
        let results = in_parallel(objects.iter().map(|secret| memory.keeper.keep(secret, self.view).boxed())).await;
        for (secret, result) in objects.iter().zip(results).filter(|(_, result)| result.is_err()) {
            // Such a workload would roll in every pass, and never get its new certificates.
            workloads.retain(|component, _| self.plan.names.identity_secret(*component) != secret.id.name);
            stored = stored.and(result);
        }
        report.certificates = pki::expiry(&issued).filter(|_| stored.is_ok());

        // Repairs on the host come before anything that could hang inside Karmada.
        let mut progress = Progress::default();
        let repaired = self.keep_workloads(&workloads, progress, memory).await;
        report.plan = Some(self.plan.clone());
        report.health = self.health(|id| memory.keeper.is_current(id, self.view));
        let inside = self.converge_inside(memory, &signer, &vault.record, &report.health, &mut progress).await;
        // This etcd is empty or another install's. Its backups would prune the good ones, and members would join it.
        if inside.as_ref().is_err_and(is_wrong_data) {
            self.context.publish(self.id, None);
            return inside;
        }
        self.offer(self.plan.clone(), vault, memory, progress.serves_clusters);
        let started = self.keep_workloads(&workloads, progress, memory).await;

        // A backend may go only after its APIService.
        let kinds = if progress.pruned { &PRUNABLE[..] } else { &[Kind::DisruptionBudget] };
        let pruned = memory.keeper.prune(kinds, &wanted, self.view).await;
        stored?;
        repaired.and(started)?;
        pruned.and(surrounded)?;
        inside
    }

    /// An offer stands until the API server is down: a request that fails says more than its withdrawal would.
    fn offer(&self, plan: Plan, vault: &Vault, memory: &Memory, serves_clusters: bool) {
        let session = memory.inside.as_ref().filter(|_| serves_clusters || self.context.plane(self.id).is_some());
        let plane = session.map(|session| ControlPlane {
            plan,
            keys: vault.keys.clone(),
            assigned: self.assigned.clone(),
            run_as: self.run_as,
            api: session.keeper.cluster.clone(),
            turns: memory.turns.clone(),
        });
        self.context.publish(self.id, plane);
    }

    /// Keeps the workloads that exist, and starts those that would no longer crash for want of another.
    async fn keep_workloads(
        &self,
        workloads: &BTreeMap<Component, Object>,
        progress: Progress,
        memory: &Memory,
    ) -> Result<(), Setback> {
        let etcd_runs = self.plan.external_etcd.is_some() || pods::any_running(self.view, Component::Etcd);
        let due = workloads.iter().filter(|(component, object)| {
            let existing = self.view.get(&object.id).map(|seen| &seen.state);
            is_due(**component, existing, self.install.metadata.uid.as_ref(), etcd_runs, progress)
        });
        Ok(memory.keeper.keep_all(due.map(|(_, object)| object), self.view).await?)
    }

    pub fn detail(&self, id: &Id) -> Option<&Detail> {
        self.view.get(id).map(|seen| &seen.state.detail)
    }

    pub fn signer<'s>(&'s self, keys: &'s Keys) -> Signer<'s> {
        Signer { keys, plan: &self.plan, assigned: &self.assigned, now: self.now }
    }

    /// An Event for a step that has been taken.
    pub async fn announce(&self, reason: Reason, message: &str) {
        self.context.announce(self.id, &self.install.metadata, EventType::Normal, &reason.to_string(), message).await;
    }

    fn health(&self, is_current: impl Fn(&Id) -> bool) -> BTreeMap<Component, Health> {
        let of = |component| {
            let rollout = self.rollout(component).cloned().unwrap_or_default();
            let rolled_out = rollout.complete && is_current(&self.host().workload_id(component));
            // In this order, a claim's trouble comes before that of the pod which waits for it.
            let states = self.view.values().map(|seen| &seen.state).filter(|state| state.component == Some(component));
            let trouble = states.filter(|_| !rolled_out).find_map(|state| state.trouble.clone());
            (component, Health { ready: rollout.ready, rolled_out, trouble })
        };
        self.plan.components().map(of).collect()
    }

    pub fn unready_since(&self) -> Option<Timestamp> {
        let ready = self.install.status.as_ref()?.summary.find("Ready")?;
        (ready.status != "True").then_some(ready.last_transition_time.0)
    }

    pub fn rollout(&self, component: Component) -> Option<&Rollout> {
        match &self.view.get(&self.host().workload_id(component))?.state.detail {
            Detail::Workload(rollout) => Some(rollout),
            _ => None,
        }
    }
}

/// See [`Plan::keeping_earlier_etcd`]. Until Karmada has run, the record names no image, and the StatefulSet tells.
pub fn with_running_etcd(plan: Plan, secrets: &Secrets, view: &View<State>) -> Plan {
    let record = secrets.get(&plan.names.keys_secret()).and_then(|keys| stored_record(&keys.metadata).ok());
    let stateful_set = view.get(&Host { plan: &plan, owner: None }.workload_id(Component::Etcd));
    let applied = stateful_set.and_then(|seen| match &seen.state.detail {
        Detail::Workload(rollout) => rollout.etcd_image.clone(),
        _ => None,
    });
    let running = record.and_then(|mut record| record.images.remove(Component::Etcd.name())).or(applied);
    plan.keeping_earlier_etcd(running.as_deref())
}

fn is_wrong_data(setback: &Setback) -> bool {
    matches!(setback.reason(), Some(Reason::DataLost | Reason::KeysLost))
}

/// Whether to apply the component's workload now. `uid` is the install's.
fn is_due(
    component: Component,
    existing: Option<&State>,
    uid: Option<&String>,
    etcd_runs: bool,
    progress: Progress,
) -> bool {
    // The workloads of a deleted install of the same name are about to go, and must not come back before their turn.
    let exists = existing.is_some_and(|state| state.owner.is_none() || state.owner.as_ref() == uid);
    exists
        || match component {
            Component::Etcd => true,
            Component::ApiServer => etcd_runs,
            Component::KubeControllerManager | Component::AggregatedApiServer | Component::Webhook => progress.founded,
            _ => progress.serves_clusters,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deployment_of_a_deleted_install_of_the_same_name_does_not_count_as_existing() {
        let is_due = |owner: Option<&str>, progress| {
            let existing = State { owner: owner.map(Into::into), ..State::default() };
            is_due(Component::Scheduler, Some(&existing), Some(&"ours".into()), true, progress)
        };
        let (early, ready) = (Progress::default(), Progress { serves_clusters: true, ..Progress::default() });
        assert!(is_due(Some("ours"), early) && is_due(None, early));
        assert!(!is_due(Some("deleted"), early) && is_due(Some("deleted"), ready));
    }
}
