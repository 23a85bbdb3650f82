//! Applies and prunes an install's objects: first on the host, then inside Karmada.

use std::collections::{BTreeMap, BTreeSet};

use futures::FutureExt;

use super::cache::ResourceCache;
use super::inputs::Inputs;
use super::karmada_api;
use super::render::HostObjects;
use crate::cluster::{self, Applier, in_parallel};
use crate::decide::workloads::{KarmadaApi, is_due};
use crate::desired::Target;
use crate::object::{Id, Kind, Object};
use crate::progress::Outcome;
use crate::release::Component;
use crate::state::KeysSecret;
use crate::status::Report;
use crate::validate::is_wrong_data;

pub const PRUNABLE: [Kind; 6] =
    [Kind::NetworkPolicy, Kind::DisruptionBudget, Kind::Deployment, Kind::StatefulSet, Kind::Service, Kind::Secret];

/// One object that is refused must not stop the repair of the others, so failures are reported only at the end.
pub async fn run(
    inputs: &Inputs<'_>,
    target: &Target,
    HostObjects { without_keys, secrets, mut workloads, expiry }: HostObjects,
    keys: &KeysSecret,
    cache: &mut ResourceCache,
    report: &mut Report,
) -> Outcome {
    let (children, view) = (&inputs.observed.children, &inputs.observed.children.view);
    let all = secrets.iter().chain(&without_keys).chain(workloads.values());
    let wanted = BTreeSet::from_iter(all.map(|object| object.id.clone()));
    let others_applied = cache.applier.apply_all(&without_keys, view).await;
    let mut stored = Ok(());
    let results = in_parallel(secrets.iter().map(|secret| cache.applier.apply(secret, view).boxed())).await;
    for (secret, result) in secrets.iter().zip(results).filter(|(_, result)| result.is_err()) {
        // Without its new Secret, the workload would roll in every reconcile and never get the new certificates.
        workloads.retain(|component, _| children.names.identity_secret(*component) != secret.id);
        stored = stored.and(result);
    }
    report.certificates = expiry.filter(|_| stored.is_ok());

    // Repairs on the host come before anything that could hang inside Karmada.
    let mut karmada = KarmadaApi::default();
    let repaired = apply_workloads(inputs, &workloads, karmada, &cache.applier).await;
    let is_current = |id: &Id| workloads.values().any(|one| one.id == *id) && cache.applier.is_current(id, view);
    report.describe(&target.desired, children.health(&target.desired, is_current));
    let applied_in_karmada = karmada_api::apply(inputs, keys, cache, &report.health, &mut karmada).await;
    // This etcd is empty or another install's. Its backups would prune the good ones, and members would join it.
    if is_wrong_data(&applied_in_karmada) {
        inputs.context.publish(&inputs.id, None);
        return applied_in_karmada;
    }
    karmada_api::register(inputs, target.desired.clone(), keys, cache, karmada.serves_clusters);
    let started = apply_workloads(inputs, &workloads, karmada, &cache.applier).await;

    // An add-on's pods and Service may be deleted only after its APIService is gone.
    let kinds = if karmada.pruned { &PRUNABLE[..] } else { &[Kind::NetworkPolicy, Kind::DisruptionBudget] };
    let pruned = cache.applier.prune(kinds, &wanted, view).await;
    stored.and(repaired).and(started).and(pruned).and(others_applied)?;
    applied_in_karmada
}

async fn apply_workloads(
    inputs: &Inputs<'_>,
    workloads: &BTreeMap<Component, Object>,
    karmada: KarmadaApi,
    applier: &Applier,
) -> Result<(), cluster::Error> {
    let due = workloads.iter().filter(|(component, _)| is_due(**component, &inputs.desired, &inputs.observed, karmada));
    applier.apply_all(due.map(|(_, object)| object), &inputs.observed.children.view).await
}
