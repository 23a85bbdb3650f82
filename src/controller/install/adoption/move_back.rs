//! Stops this install for good, and undoes every change to the old one. This install's data and keys stay.
//!
//! This runs before the spec is validated, because it must also work when the new install is broken.

use k8s_openapi::api::apps::v1::Deployment;
use kube::ResourceExt;
use kube::core::ObjectMeta;
use kube::core::params::ListParams;

use super::super::cache::ResourceCache;
use super::super::inputs::Inputs;
use super::super::restore;
use super::{advance, check};
use crate::adoption::{obstacles, undo};
use crate::api::{INSTANCE_LABEL, MANAGED_BY_LABEL, NAME_LABEL, PRODUCT, Reason};
use crate::controller::old_install;
use crate::desired::OldNames;
use crate::object::{Id, Kind};
use crate::progress::{DONE, Error, Outcome, done, waiting};
use crate::release::Component::{self, ApiServer};
use crate::state::{Adoption, AdoptionStep, KeysSecret};
use crate::status::Report;
use crate::validate;

/// Returns the old install if the spec asks to move back to it, or if that has begun.
pub fn requested<'a>(inputs: &'a Inputs) -> Option<&'a OldNames> {
    let asked = inputs.desired.adoption.as_ref().filter(|wanted| wanted.moves_back);
    match (&inputs.observed.state, recorded(inputs)) {
        (_, Some(adoption)) => (asked.is_some() || adoption.step == AdoptionStep::MovedBack).then_some(&adoption.from),
        // This install was never adopted. The validation says so.
        (Some(Ok(_)), None) => None,
        (_, None) => asked.map(|wanted| &wanted.from),
    }
}

fn recorded<'a>(inputs: &'a Inputs) -> Option<&'a Adoption> {
    inputs.observed.state.as_ref()?.as_ref().ok()?.adoption.as_ref()
}

pub async fn run(inputs: &Inputs<'_>, from: &OldNames, cache: &mut ResourceCache, report: &mut Report) -> Outcome {
    if recorded(inputs).is_none_or(|adoption| adoption.step != AdoptionStep::MovedBack) {
        // While the way back is closed, the operator goes on repairing the last accepted spec.
        done!(report.refuse(begin(inputs, from).await));
    }
    cache.session = None;
    inputs.context.publish(&inputs.id, None);
    report.describe(&inputs.desired, inputs.observed.children.health(&inputs.desired, |_| true));
    done!(stop_own_pods(inputs, cache).await);

    let (host, namespace) = (&inputs.context.host, inputs.id.namespace());
    for live in host.list_metadata(Kind::Service, namespace, ListParams::default()).await? {
        undo_change(inputs, &Kind::Service.id(&live), &live).await?;
    }
    done!(start_old_pods(inputs, from).await);
    // Karmada's operator resumes last, when it finds everything as it left it.
    if let Some((id, resource)) = old_install::resource(host, namespace, from).await? {
        undo_change(inputs, &id, &resource.metadata).await?;
    }
    let message = format!(
        "{from} runs again, and this install has stopped for good; restart the agents of pull members. Remove its \
         KarmadaMembers as docs/adoption.md says, and then delete this KarmadaInstall"
    );
    Err(Error::stalled(Reason::MovedBack, message))
}

/// Checks that the old install can serve again, and records the decision before anything stops.
async fn begin(inputs: &Inputs<'_>, from: &OldNames) -> Outcome {
    let Inputs { desired, observed, .. } = inputs;
    let mut keys: Option<KeysSecret> = validate::load_keys(desired, observed).ok().and_then(|(keys, _)| keys);
    if recorded(inputs).is_some_and(|adoption| adoption.moved_at().is_some())
        || observed.children.rollout(ApiServer).is_some()
    {
        let checked = ensure_old_can_serve(inputs, from, keys.as_ref()).await;
        checked.map_err(|error| check::with_remark(error, "So this install keeps running; remove moveBack"))?;
    }
    match &mut keys {
        Some(keys) => advance(inputs, keys, AdoptionStep::MovedBack, format!("moving back to {from}")).await,
        None => DONE,
    }
}

async fn ensure_old_can_serve(inputs: &Inputs<'_>, from: &OldNames, keys: Option<&KeysSecret>) -> Result<(), Error> {
    let old = check::read(inputs, from).await?.old;
    // After a rotation, the agents and the users no longer trust the old CA.
    keys.map_or(Ok(()), |keys| obstacles::ensure_same_keys(&old, &keys.keys, inputs.observed.now))
        .map_err(check::blocked)?;
    check::ensure_etcd_has_data(&old).await
}

/// The PVCs outlive their StatefulSet.
async fn stop_own_pods(inputs: &Inputs<'_>, cache: &ResourceCache) -> Outcome {
    let names = &inputs.desired.names;
    restore::delete_pods(inputs, None).await?;
    for component in Component::all().collect::<Vec<_>>().into_iter().rev() {
        cache.applier.delete_if_ours(&names.workload(component)).await?;
    }
    let components = Vec::from_iter(Component::all().map(Component::name)).join(",");
    let labels =
        format!("{MANAGED_BY_LABEL}={PRODUCT},{INSTANCE_LABEL}={},{NAME_LABEL} in ({components})", names.install);
    let pods =
        inputs.context.host.list_metadata(Kind::Pod, &names.namespace, ListParams::default().labels(&labels)).await?;
    pods.first().map_or(DONE, |pod| waiting(Reason::MovingBack, format!("waiting for {} to stop", Kind::Pod.id(pod))))
}

/// The other programs exit while the API server is down, and the kubelet would then delay their restarts.
async fn start_old_pods(inputs: &Inputs<'_>, from: &OldNames) -> Outcome {
    let mut all: Vec<Deployment> = inputs.context.host.list(Kind::Deployment, inputs.id.namespace(), "").await?;
    let api = all.extract_if(.., |one| one.name_any() == from.workload(ApiServer)).next();
    all.retain(|one| undo::patch(&one.metadata, &inputs.id.name).is_some());
    if let Some(Deployment { metadata, spec, status }) = api {
        let (id, is_stopped) = (Kind::Deployment.id(&metadata), undo::patch(&metadata, &inputs.id.name).is_some());
        let is_starting = spec.and_then(|spec| spec.replicas) != Some(0)
            && status.and_then(|status| status.ready_replicas).unwrap_or(0) == 0;
        undo_change(inputs, &id, &metadata).await?;
        if !all.is_empty() && (is_stopped || is_starting) {
            return waiting(Reason::MovingBack, format!("waiting for {id} to be ready"));
        }
    }
    for Deployment { metadata, .. } in all {
        undo_change(inputs, &Kind::Deployment.id(&metadata), &metadata).await?;
    }
    DONE
}

async fn undo_change(inputs: &Inputs<'_>, id: &Id, live: &ObjectMeta) -> Result<(), Error> {
    let Some(patch) = undo::patch(live, &inputs.id.name) else { return Ok(()) };
    inputs.context.host.patch(id, live, patch.map_err(|cause| check::blocked(format!("{id}: {cause}")))?).await?;
    Ok(())
}
