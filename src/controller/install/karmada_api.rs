//! Applies an install's objects inside Karmada, and registers the control plane for the other controllers.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::cache::ResourceCache;
use super::inputs::Inputs;
use super::session::{PRUNABLE, Session};
use super::{adoption, purge_modes};
use crate::cluster::Cluster;
use crate::controller::error::in_karmada;
use crate::controller::files::Source;
use crate::controller::loads::{Loads, still_loading};
use crate::controller::plane::ControlPlane;
use crate::decide::workloads::KarmadaApi;
use crate::desired::Desired;
use crate::object::{Kind, annotation};
use crate::observed::Healths;
use crate::progress::{DONE, Error, Outcome, done};
use crate::release::crds::Crd;
use crate::render::karmada::{KEYS_ANNOTATION, Karmada};
use crate::state::{Adoption, KeysSecret};
use crate::status::Report;
use crate::{decide, validate};

/// A download that takes longer goes on in the background, so that it delays no repair.
const DOWNLOAD_WAIT: Duration = Duration::from_secs(1);
/// The operator checks this CRD as a sign that Karmada has run on the data.
const WORK_CRD: &str = "works.work.karmada.io";

/// Sets the fields of `reached` as it gets further.
pub async fn apply(
    inputs: &Inputs<'_>,
    keys: &KeysSecret,
    cache: &mut ResourceCache,
    health: &Healths,
    reached: &mut KarmadaApi,
) -> Outcome {
    // The CRDs load while the API server starts, so that a bad source shows early and a good one is ready in time.
    let crds = crds(inputs, &mut cache.crds).await;
    let Some(session) = done!(Session::get(&mut cache.session, &cache.receipts, inputs, &keys.keys, health).await)
    else {
        return crds.and(DONE);
    };
    let (Inputs { desired, observed, .. }, applier) = (inputs, &session.applier);
    let karmada =
        Karmada { desired, ca_certificate: &keys.keys.karmada.bundle, keys_fingerprint: keys.keys.fingerprint() };
    ensure_own_data(&applier.cluster, karmada, keys.state.has_served()).await?;

    let (view, mut objects) = (session.cache.view(&()), karmada.base_objects());
    let due = crds.iter().flatten().filter(|_| !decide::upgrade::crds_must_wait(desired, &keys.state));
    objects.extend(due.flat_map(|crds| crds.iter()).map(|crd| karmada.crd(crd)));
    let namespace = karmada.namespace();
    if let Some(moved_at) = keys.state.adoption.as_ref().and_then(Adoption::moved_at) {
        let api_services = Vec::from_iter(desired.components().flat_map(|backend| karmada.api_services(backend)));
        let wanted = Vec::from_iter(objects.iter().chain(&api_services).chain([&namespace]));
        adoption::claim::run(&applier.cluster, &wanted, &view, moved_at).await.map_err(in_karmada)?;
    }
    applier.apply(&namespace, &view).await.map_err(in_karmada)?;
    applier.apply_all(&objects, &view).await.map_err(in_karmada)?;
    // After a restart of the operator, a download that has only begun is no reason to call the install unready.
    let is_upgrading = keys.state.versions().is_some_and(|versions| versions.is_upgrading);
    if crds?.is_none() && (is_upgrading || !observed.was_rolled_out) {
        return still_loading::<Vec<Crd>, _>();
    }
    reached.has_base_objects = true;

    let (mut wanted, mut api_services) = (BTreeSet::from_iter(objects.into_iter().map(|object| object.id)), Vec::new());
    for (backend, health) in health {
        let all = karmada.api_services(*backend);
        wanted.extend(all.iter().map(|object| object.id.clone()));
        // An APIService without a backend breaks discovery for every client, so it waits for a ready pod.
        api_services.extend(all.into_iter().filter(|object| health.ready > 0 || view.contains_key(&object.id)));
    }
    applier.apply_all(&api_services, &view).await.map_err(in_karmada)?;
    if session.cache.has_listed(&PRUNABLE) {
        applier.prune(&PRUNABLE, &wanted, &session.cache.view(&())).await.map_err(in_karmada)?;
        reached.pruned = true;
    }
    let probed = session.probe(health, reached).await;

    let version = Some(observed.spec_version());
    let must_rename =
        cache.renamed_purge_modes != version && decide::upgrade::renames_purge_modes(desired, &keys.state);
    // The renaming needs the webhook. If it fails after a restore, the controller manager must not be created yet.
    if must_rename && reached.serves_clusters {
        purge_modes::rename(inputs, &applier.cluster).await.inspect_err(|_| reached.serves_clusters = false)?;
        cache.renamed_purge_modes = version;
    }
    probed
}

/// Returns Karmada's CRDs, or `None` while the first attempt to load them is still running.
pub async fn crds(inputs: &Inputs<'_>, loads: &mut Loads<Vec<Crd>>) -> Result<Option<Arc<Vec<Crd>>>, Error> {
    let Inputs { context, id, desired, .. } = inputs;
    let folder = context.settings.crds_dir.join(desired.release.minor.name);
    let source = Source::of::<Vec<Crd>>(&context.host, id, desired.crds.as_ref(), folder).await?;
    loads.get(context, &context.crds, id, source, DOWNLOAD_WAIT).await
}

/// Nothing on the host shows what a volume or an external etcd contains, so this reads the data through the API server.
async fn ensure_own_data(api: &Cluster, karmada: Karmada<'_>, has_served: bool) -> Result<(), Error> {
    let namespace = api.metadata(&karmada.namespace().id).await.map_err(in_karmada)?;
    let fingerprint = namespace.as_ref().and_then(|namespace| annotation(namespace, KEYS_ANNOTATION));
    // The namespace alone proves nothing, because anyone can create it in an empty Karmada.
    let is_lost = has_served
        && fingerprint.is_none()
        && api.metadata(&Kind::Crd.named(WORK_CRD)).await.map_err(in_karmada)?.is_none();
    let names = &karmada.desired.names;
    match fingerprint {
        None if is_lost => Err(validate::data_lost(names, "etcd is empty")),
        Some(other) if other != karmada.keys_fingerprint.to_string() => Err(validate::foreign_data(names)),
        _ => Ok(()),
    }
}

/// A control plane stays registered until its API server is down, because a failed request gives the other controllers
/// a better message than a missing control plane would.
pub fn register(inputs: &Inputs, desired: Desired, keys: &KeysSecret, cache: &ResourceCache, serves_clusters: bool) {
    let Inputs { context, id, observed, .. } = inputs;
    let session = cache.session.as_ref().filter(|_| serves_clusters || context.plane(id).is_some());
    let plane = session.map(|session| ControlPlane {
        desired,
        keys: keys.keys.clone(),
        assigned: observed.children.assigned(),
        run_as: observed.run_as,
        api: session.applier.cluster.clone(),
        locks: cache.locks.clone(),
    });
    context.publish(id, plane);
    if let Some(session) = &cache.session {
        context.publish_api(id, session.applier.cluster.clone());
    }
}

/// Probes the servers of a suspended install, and changes nothing.
pub async fn report_suspended(inputs: &Inputs<'_>, cache: &mut ResourceCache, report: &mut Report) -> Outcome {
    let Inputs { desired, observed, .. } = inputs;
    report.describe(desired, observed.children.health(desired, |_| true));
    let (Some(keys), _) = validate::load_keys(desired, observed)? else { return DONE };
    let probed = async {
        match done!(Session::get(&mut cache.session, &cache.receipts, inputs, &keys.keys, &report.health).await) {
            Some(session) => session.probe(&report.health, &mut KarmadaApi::default()).await,
            None => DONE,
        }
    };
    let probed = probed.await;
    let running = decide::workloads::at_current_step(observed.accepted.as_ref().unwrap_or(desired), &keys.state);
    register(inputs, running, &keys, cache, probed == DONE);
    probed
}
