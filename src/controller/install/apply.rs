//! Applies and prunes an install's objects: first on the host, then inside Karmada.

use std::collections::{BTreeMap, BTreeSet};

use futures::FutureExt;

use super::karmada_api::Progress;
use super::keys::KeysSecret;
use super::reconciler::Reconciler;
use super::{ResourceCache, pods};
use crate::cluster::in_parallel;
use crate::controller::error::ReconcileError;
use crate::controller::plane::ControlPlane;
use crate::desired::Desired;
use crate::object::{Digest, Id, Kind, Object};
use crate::pki;
use crate::release::Component;
use crate::status::{ObservedState, Report};

pub const PRUNABLE: [Kind; 5] =
    [Kind::DisruptionBudget, Kind::Deployment, Kind::StatefulSet, Kind::Service, Kind::Secret];

impl Reconciler<'_> {
    pub async fn apply(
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
            // Without its new Secret, the workload would roll in every reconcile and never get the new certificates.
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
        if applied_in_karmada.as_ref().is_err_and(ReconcileError::is_wrong_data) {
            self.context.publish(self.id, None);
            return applied_in_karmada;
        }
        self.register(self.desired.clone(), keys_secret, cache, progress.serves_clusters);
        let started = self.apply_workloads(&workloads, progress, cache).await;

        // An add-on's pods and Service may be deleted only after its APIService is gone.
        let kinds = if progress.pruned { &PRUNABLE[..] } else { &[Kind::DisruptionBudget] };
        let pruned = cache.applier.prune(kinds, &wanted, self.view).await;
        stored?;
        repaired.and(started)?;
        pruned.and(services_applied)?;
        applied_in_karmada
    }

    /// Registers the control plane for the other controllers. It stays registered until the API server is down,
    /// because a failed request gives them a better message than a missing control plane would.
    pub fn register(&self, desired: Desired, keys_secret: &KeysSecret, cache: &ResourceCache, serves_clusters: bool) {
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

    /// Applies the workloads that exist, and creates those whose dependencies are up.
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
}

/// Whether to apply the component's workload now. `uid` is the install's.
fn is_due(
    component: Component,
    existing: Option<&ObservedState>,
    uid: Option<&String>,
    etcd_runs: bool,
    progress: Progress,
) -> bool {
    // A workload of a deleted install of the same name is about to be deleted too, so it does not count as existing.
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
