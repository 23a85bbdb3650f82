//! Moves an old install's data and clients into this one. It is a restore whose snapshot comes from the old etcd.
//!
//! Every reconcile checks the old install again, and continues from what the live objects show.

mod check;
pub mod claim;
pub mod move_back;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::inputs::Inputs;
use super::{execute, restore};
use crate::adoption::OldObjects;
use crate::adoption::stopping::{CONTROLLERS, Change, SERVERS, Stopping};
use crate::api::Reason;
use crate::cluster::{self, Cluster};
use crate::controller::old_install;
use crate::decide::jobs::Purpose;
use crate::decide::{Action, Decision};
use crate::desired::{DesiredAdoption, Target};
use crate::object::{Id, Kind, created};
use crate::pki::SecretData;
use crate::progress::{DONE, Error, Outcome, done, waiting};
use crate::release::Component::{self, ApiServer, Etcd};
use crate::render::adoption::{OldEtcd, copy_pod};
use crate::state::{AdoptionStep, KeysSecret, Minor, State};
use check::{Found, blocked};

const REHEARSING: &str = "step 1 of 4, copying the data as a test while the old install still serves";
const STOPPING_CONTROLLERS: &str = "step 2 of 4, stopping the old controllers";
const STOPPING_SERVERS: &str = "step 3 of 4, stopping the old API servers";
const COPYING: &str = "step 4 of 4, copying the data";

/// An API server waits for its open watches until the kubelet kills it, and nobody can write in that time. Every write
/// that it has acknowledged is in etcd, so it needs no longer than this many seconds.
const SERVER_GRACE: u32 = 2;

/// Returns the keys and the state to begin with. It changes nothing.
pub async fn inspect(inputs: &Inputs<'_>, wanted: &DesiredAdoption) -> Result<(SecretData, State), Error> {
    let (Inputs { desired, observed, .. }, Found { old, .. }) = (inputs, check::run(inputs, wanted, None).await?);
    let files = old.keys(desired.ca_validity, observed.now).map_err(blocked)?;
    let versions = old.versions(Minor::of_karmada(desired));
    Ok((files, State::adopting(desired, &wanted.from, observed.metadata.uid.clone(), &versions)))
}

/// The outcome is done once this install has the data.
pub async fn run(inputs: &Inputs<'_>, target: &Target, keys: &mut KeysSecret) -> Outcome {
    let Some(wanted) = inputs.desired.adoption.as_ref().filter(|_| keys.state.is_restoring()) else { return DONE };
    if inputs.observed.has_workload(Etcd) {
        let keys = inputs.desired.names.keys_secret();
        return Err(blocked(format!(
            "etcd has already run, but {keys} says that the move has not finished; restore its newest copy"
        )));
    }
    let Found { objects, old } = &check::run(inputs, wanted, Some(keys)).await?;
    let (host, pods) = (&inputs.context.host, restore::prepare_volume(inputs, target).await?);
    let etcd = OldEtcd { endpoints: old.etcd_endpoints(), client: old.etcd_client_sources().map_err(blocked)? };
    let copy = async |task, stop_id| {
        restore::run_to_end(inputs, copy_pod(pods, &wanted.images, &etcd, stop_id), Purpose::adoption(task)).await
    };
    if keys.state.adoption_step() == Some(AdoptionStep::Rehearsing) {
        done!(copy(REHEARSING, None).await);
        let message = format!("the test copy has worked; stopping {}", old.names);
        done!(advance(inputs, keys, AdoptionStep::Moving, message).await);
    }

    let stopping = Stopping { old, install: &inputs.id.name };
    if let Some((id, resource)) = old_install::resource(host, inputs.id.namespace(), &old.names).await? {
        change(host, stopping.suspend(id, &resource)).await?;
    }
    done!(stop(inputs, stopping, objects, &CONTROLLERS, STOPPING_CONTROLLERS).await);
    done!(stop(inputs, stopping, objects, &SERVERS, STOPPING_SERVERS).await);
    change(host, stopping.redirect(&inputs.host().labels(ApiServer.name()))).await?;
    done!(copy(COPYING, Some(stopping.stop_id())).await);
    advance(inputs, keys, AdoptionStep::Moved(inputs.observed.now), format!("etcd has the data of {}", old.names)).await
}

/// After the move, reports an old install that runs again, and repairs the selectors of its Services.
pub async fn check_old_install(inputs: &Inputs<'_>, keys: &KeysSecret) -> Outcome {
    let Some((from, moved_at)) = keys.state.adoption.as_ref().and_then(|one| Some((&one.from, one.moved_at()?))) else {
        return DONE;
    };
    // Without the field, this check is worth its requests only before this install starts again.
    if inputs.desired.adoption.is_none() && inputs.observed.has_workload(ApiServer) {
        return DONE;
    }
    let objects = old_install::objects(&inputs.context.host, inputs.id.namespace()).await?;
    // The user is removing the old install, or has done so.
    let Some(old) = &objects.find(from).ok().filter(|old| created(&old.api().metadata) <= moved_at) else {
        return DONE;
    };
    let stopping = Stopping { old, install: &inputs.id.name };
    if let Some(message) = stopping.why_not_stopped() {
        return Err(Error::stalled(Reason::OldInstallRunning, message));
    }
    change(&inputs.context.host, stopping.redirect(&inputs.host().labels(ApiServer.name()))).await?;
    DONE
}

/// The outcome is done once no pod of these components is left.
async fn stop(
    inputs: &Inputs<'_>,
    stopping: Stopping<'_>,
    objects: &OldObjects,
    components: &[Component],
    step: &str,
) -> Outcome {
    let (host, changes) = (&inputs.context.host, stopping.scale_down(components));
    let wait = |id: &Id| waiting(Reason::Adopting, format!("{step}: waiting for {id}"));
    if let Some(first) = changes.first().map(|first| first.id.clone()) {
        change(host, changes).await?;
        return wait(&first);
    }
    let pods: Vec<Pod> = host.list(Kind::Pod, inputs.id.namespace(), "pod-template-hash").await?;
    let left = stopping.pods_of(components, &pods);
    let is_slow =
        |pod: &&&Pod| pod.metadata.deletion_grace_period_seconds.is_some_and(|grace| grace > SERVER_GRACE.into());
    for pod in left.iter().filter(is_slow).filter(|_| components == SERVERS) {
        host.delete_within(&Kind::Pod.id(&pod.metadata), pod.uid(), SERVER_GRACE).await?;
    }
    let awaited = left.first().map(|pod| Kind::Pod.id(&pod.metadata)).or(stopping.still_scaling(components, objects));
    awaited.as_ref().map_or(DONE, wait)
}

/// The changes are made in order. So if two installs adopt the same old one, only one gets past the first.
async fn change(host: &Cluster, changes: impl IntoIterator<Item = Change>) -> Result<(), cluster::Error> {
    for Change { id, seen, patch } in changes {
        host.patch(&id, &seen, patch).await?;
        tracing::info!(object = %id, "changed an object of the old install");
    }
    Ok(())
}

async fn advance(inputs: &Inputs<'_>, keys: &mut KeysSecret, step: AdoptionStep, message: String) -> Outcome {
    let decision = Decision::new(DONE).storing(keys.state.at_adoption_step(step));
    execute::decision(inputs, keys, decision.with([Action::EmitEvent(Reason::Adopting, message)])).await
}
