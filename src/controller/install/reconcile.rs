//! The steps from a plan to a running control plane. Each is safe to repeat, and none waits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::FutureExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::jiff::Timestamp;
use kube_runtime::events::EventType;

use super::karmada_api::Progress;
use super::keys::KeysSecret;
use super::secrets::Secrets;
use super::validate::Validated;
use super::{Context, ResourceCache, pods};
use crate::api::{KarmadaInstall, Reason};
use crate::cluster::{View, in_parallel};
use crate::controller::error::ReconcileError;
use crate::controller::plane::ControlPlane;
use crate::controller::reconcile::owner_reference;
use crate::desired::{Desired, ServiceAddresses};
use crate::object::{Digest, Id, Kind, Object};
use crate::pki::rotation::{self, Phase};
use crate::pki::{self, Keys, Signer};
use crate::release::Component;
use crate::render::host::{Host, stored_record};
use crate::render::pod::RunAs;
use crate::status::{Detail, Health, ObservedState, Report, Rollout};

pub const PRUNABLE: [Kind; 5] =
    [Kind::DisruptionBudget, Kind::Deployment, Kind::StatefulSet, Kind::Service, Kind::Secret];

/// One spec of one install, with what has been read for it.
pub struct Reconciler<'a> {
    pub context: &'a Arc<Context>,
    pub id: &'a Id,
    pub install: &'a KarmadaInstall,
    pub view: &'a View<ObservedState>,
    /// What the spec asks for.
    pub target: Desired,
    /// What should run now. It lags the target while an upgrade or a change of etcd takes its steps.
    pub desired: Desired,
    pub secrets: Secrets,
    pub run_as: RunAs,
    pub now: Timestamp,
    /// Of the API server's Service.
    assigned: ServiceAddresses,
    owner: Option<OwnerReference>,
}

impl<'a> Reconciler<'a> {
    pub async fn begin(
        context: &'a Arc<Context>,
        id: &'a Id,
        install: &'a KarmadaInstall,
        view: &'a View<ObservedState>,
        mut desired: Desired,
    ) -> Result<Self, ReconcileError> {
        let namespace = Kind::Namespace.named(&desired.names.namespace);
        let namespace = async { Ok(context.host.metadata(&namespace).await?) };
        let (secrets, namespace) = tokio::try_join!(Secrets::read(&context.host, &desired), namespace)?;
        let run_as = RunAs::in_namespace(&namespace.and_then(|namespace| namespace.annotations).unwrap_or_default());
        desired = with_running_etcd(desired, &secrets, view);
        desired.has_estimators = context.children.any(
            |parent| parent.kind == Kind::Member && parent.namespace == id.namespace,
            |child| child.estimator_of.as_ref() == Some(&id.name),
        );
        let assigned = match view
            .get(&id.sibling(Kind::Service, desired.names.component(Component::ApiServer)))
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
            target: desired.clone(),
            desired,
            secrets,
            run_as,
            now: Timestamp::now(),
            assigned,
            owner,
        })
    }

    pub fn host(&self) -> Host<'_> {
        Host { desired: &self.desired, owner: self.owner.as_ref() }
    }

    /// The components as they are, with no word on whether they match the plan.
    pub fn describe(&self, report: &mut Report) {
        report.desired = Some(self.desired.clone());
        report.health = self.health(|_| true);
    }

    /// For a suspended install: changes nothing.
    pub async fn observe(&self, cache: &mut ResourceCache, report: &mut Report) -> Result<(), ReconcileError> {
        self.describe(report);
        let Some(keys_secret) = self.find_keys_secret().await? else { return Ok(()) };
        let signer = self.signer(&keys_secret.keys);
        let looked = self.observe_karmada_api(&mut cache.karmada_api, &signer, &report.health).await;
        self.register(
            self.accepted().as_ref().unwrap_or(&self.desired).under(&keys_secret.record),
            &keys_secret,
            cache,
            looked.is_ok(),
        );
        looked
    }

    pub async fn reconcile(
        &mut self,
        validated: Validated,
        cache: &mut ResourceCache,
        report: &mut Report,
    ) -> Result<(), ReconcileError> {
        let (mut keys_secret, record) = match validated {
            Validated { keys_secret: Some(keys_secret), record } => (keys_secret, record),
            _ => {
                let keys_secret = self.create_keys_secret().await?;
                let record = keys_secret.record.clone();
                (keys_secret, record)
            }
        };
        if keys_secret.record.store != record.store {
            self.delete_unused_storage(&keys_secret, &cache.applier).await?;
        }
        keys_secret.record(&self.context.host, self.host(), record).await?;
        // Noted before any workload changes, so that a crash cannot bring the earlier spec back over them.
        if self.is_a_change() {
            cache.applier.apply(&self.host().spec_secret(), self.view).await?;
        }
        let annotated = self.annotate_claims(&keys_secret).await;
        self.begin_rotation(&mut keys_secret).await?;
        self.desired = Desired {
            is_rotating: rotation::phase(&keys_secret.files) != Phase::Settled,
            ..self.target.under(&keys_secret.record)
        };
        self.restore_data(&mut keys_secret).await?;

        let kept = self.apply(&keys_secret, cache, report).await;
        if report.health.is_empty() {
            return kept;
        }
        // Nothing may act on an etcd that is empty or another install's.
        if kept.as_ref().is_err_and(is_wrong_data) {
            self.replace_pods(&keys_secret, &cache.applier, true, &mut report.health).await?;
            return kept;
        }
        // Each of these takes at most one step, and says what it then waits for.
        let etcd = self.reconcile_etcd(&mut keys_secret, &mut cache.etcd, &report.health).await;
        let [damaged, resized] =
            [self.ensure_no_member_is_damaged(&keys_secret.record), self.may_resize(&keys_secret.record)];
        let grown = self.grow_volumes(&keys_secret.record, false).await;
        // A larger quota reaches the members only when their pods are replaced.
        let is_settled = etcd.as_ref().err().is_none_or(|error| error.reason() == Some(Reason::EtcdFull));
        self.replace_pods(&keys_secret, &cache.applier, is_settled, &mut report.health).await?;
        let is_sound =
            !etcd.as_ref().is_err_and(|one| is_wrong_data(one) || one.reason() == Some(Reason::EtcdInconsistent));
        let backups = if is_sound { self.run_backup_schedule(&keys_secret, report).await } else { Ok(()) };
        let upgraded = self.upgrade(&mut keys_secret, &report.health, kept.is_ok() && etcd.is_ok()).await;
        let is_calm = kept.is_ok() && etcd.is_ok() && report.health.values().all(|health| health.rolled_out);
        let rotated = self.rotate(&mut keys_secret, is_calm).await;
        ReconcileError::first_cause([damaged, etcd, upgraded, rotated, kept, resized, grown, annotated, backups])
    }

    /// Every object of `self.desired`, on the host and inside Karmada.
    async fn apply(
        &self,
        keys_secret: &KeysSecret,
        cache: &mut ResourceCache,
        report: &mut Report,
    ) -> Result<(), ReconcileError> {
        let (host, secrets) = (self.host(), &self.secrets);
        let external_etcd = secrets.external_etcd(&self.desired)?;
        let signer = self.signer(&keys_secret.keys);
        let services_and_budgets = host.services_and_budgets();
        // One object that is refused must not stop the repair of the others, so failures are reported only at the end.
        let services_applied = cache.applier.apply_all(&services_and_budgets, self.view).await;
        let mut issued = vec![signer.admin(&secrets.stored(&self.desired.names.admin_secret()))?];
        let mut objects = vec![host.spec_secret(), host.admin_secret(&issued[0])];
        let mut workloads = BTreeMap::new();
        for component in self.desired.components() {
            let files = signer.identity(component, &secrets.stored(&self.desired.names.identity_secret(component)))?;
            let mounted = Digest::of(&(&files, external_etcd.as_ref().filter(|_| component.stores_in_etcd())));
            objects.push(host.identity_secret(component, &files));
            workloads.insert(component, host.workload(component, self.run_as, Some(mounted))?);
            issued.push(files);
        }
        let wanted: BTreeSet<Id> = objects
            .iter()
            .chain(&services_and_budgets)
            .chain(workloads.values())
            .map(|object| object.id.clone())
            .collect();
        let mut stored = Ok(());
        let results = in_parallel(objects.iter().map(|secret| cache.applier.apply(secret, self.view).boxed())).await;
        for (secret, result) in objects.iter().zip(results).filter(|(_, result)| result.is_err()) {
            // Such a workload would roll in every pass, and never get its new certificates.
            workloads.retain(|component, _| self.desired.names.identity_secret(*component) != secret.id.name);
            stored = stored.and(result);
        }
        report.certificates = pki::expiry(&issued).filter(|_| stored.is_ok());

        // Repairs on the host come before anything that could hang inside Karmada.
        let mut progress = Progress::default();
        let repaired = self.apply_workloads(&workloads, progress, cache).await;
        report.desired = Some(self.desired.clone());
        report.health = self.health(|id| cache.applier.is_current(id, self.view));
        let applied_in_karmada =
            self.reconcile_karmada_api(cache, &signer, &keys_secret.record, &report.health, &mut progress).await;
        // This etcd is empty or another install's. Its backups would prune the good ones, and members would join it.
        if applied_in_karmada.as_ref().is_err_and(is_wrong_data) {
            self.context.publish(self.id, None);
            return applied_in_karmada;
        }
        self.register(self.desired.clone(), keys_secret, cache, progress.serves_clusters);
        let started = self.apply_workloads(&workloads, progress, cache).await;

        // A backend may go only after its APIService.
        let kinds = if progress.pruned { &PRUNABLE[..] } else { &[Kind::DisruptionBudget] };
        let pruned = cache.applier.prune(kinds, &wanted, self.view).await;
        stored?;
        repaired.and(started)?;
        pruned.and(services_applied)?;
        applied_in_karmada
    }

    /// An offer stands until the API server is down: a request that fails says more than its withdrawal would.
    fn register(&self, desired: Desired, keys_secret: &KeysSecret, cache: &ResourceCache, serves_clusters: bool) {
        let session = cache.karmada_api.as_ref().filter(|_| serves_clusters || self.context.plane(self.id).is_some());
        let plane = session.map(|session| ControlPlane {
            desired,
            keys: keys_secret.keys.clone(),
            assigned: self.assigned.clone(),
            run_as: self.run_as,
            api: session.applier.cluster.clone(),
            locks: cache.locks.clone(),
        });
        self.context.publish(self.id, plane);
    }

    /// Keeps the workloads that exist, and starts those that would no longer crash for want of another.
    async fn apply_workloads(
        &self,
        workloads: &BTreeMap<Component, Object>,
        progress: Progress,
        cache: &ResourceCache,
    ) -> Result<(), ReconcileError> {
        let etcd_runs = self.desired.external_etcd.is_some() || pods::any_running(self.view, Component::Etcd);
        let due = workloads.iter().filter(|(component, object)| {
            let existing = self.view.get(&object.id).map(|seen| &seen.state);
            is_due(**component, existing, self.install.metadata.uid.as_ref(), etcd_runs, progress)
        });
        Ok(cache.applier.apply_all(due.map(|(_, object)| object), self.view).await?)
    }

    pub fn detail(&self, id: &Id) -> Option<&Detail> {
        self.view.get(id).map(|seen| &seen.state.detail)
    }

    pub fn signer<'s>(&'s self, keys: &'s Keys) -> Signer<'s> {
        Signer { keys, desired: &self.desired, assigned: &self.assigned, now: self.now }
    }

    /// An Event for a step that has been taken.
    pub async fn emit_event(&self, reason: Reason, message: &str) {
        self.context.emit_event(self.id, &self.install.metadata, EventType::Normal, &reason.to_string(), message).await;
    }

    fn health(&self, is_current: impl Fn(&Id) -> bool) -> BTreeMap<Component, Health> {
        let of = |component| {
            let rollout = self.rollout(component).cloned().unwrap_or_default();
            let rolled_out = rollout.complete && is_current(&self.host().workload_id(component));
            // In this order, a claim's trouble comes before that of the pod which waits for it.
            let states = self.view.values().map(|seen| &seen.state).filter(|state| state.component == Some(component));
            let problem = states.filter(|_| !rolled_out).find_map(|state| state.problem.clone());
            (component, Health { ready: rollout.ready, rolled_out, problem })
        };
        self.desired.components().map(of).collect()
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

/// See [`Desired::keeping_earlier_etcd`]. Until Karmada has run, the record names no image, and the StatefulSet tells.
pub fn with_running_etcd(desired: Desired, secrets: &Secrets, view: &View<ObservedState>) -> Desired {
    let record = secrets.get(&desired.names.keys_secret()).and_then(|keys| stored_record(&keys.metadata).ok());
    let stateful_set = view.get(&Host { desired: &desired, owner: None }.workload_id(Component::Etcd));
    let applied = stateful_set.and_then(|seen| match &seen.state.detail {
        Detail::Workload(rollout) => rollout.etcd_image.clone(),
        _ => None,
    });
    let running = record.and_then(|mut record| record.images.remove(Component::Etcd.name())).or(applied);
    desired.keeping_earlier_etcd(running.as_deref())
}

fn is_wrong_data(error: &ReconcileError) -> bool {
    matches!(error.reason(), Some(Reason::DataLost | Reason::KeysLost))
}

/// Whether to apply the component's workload now. `uid` is the install's.
fn is_due(
    component: Component,
    existing: Option<&ObservedState>,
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
            Component::KubeControllerManager | Component::AggregatedApiServer | Component::Webhook => {
                progress.has_base_objects
            }
            _ => progress.serves_clusters,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deployment_of_a_deleted_install_of_the_same_name_does_not_count_as_existing() {
        let is_due = |owner: Option<&str>, progress| {
            let existing = ObservedState { owner: owner.map(Into::into), ..ObservedState::default() };
            is_due(Component::Scheduler, Some(&existing), Some(&"ours".into()), true, progress)
        };
        let (early, ready) = (Progress::default(), Progress { serves_clusters: true, ..Progress::default() });
        assert!(is_due(Some("ours"), early) && is_due(None, early));
        assert!(!is_due(Some("deleted"), early) && is_due(Some("deleted"), ready));
    }
}
