//! Validates a spec: against the stored state, and if it has changed, also against the API server and the nodes.

use futures::future::join_all;

use super::cache::ResourceCache;
use super::inputs::Inputs;
use super::{execute, images, karmada_api};
use crate::controller::loads::still_loading;
use crate::decide;
use crate::object::Kind;
use crate::progress::{Error, Outcome, Progress, done};
use crate::release::Component;
use crate::release::crds::Crd;
use crate::render::flags;
use crate::status::Report;
use crate::validate::{self, Validated};

/// If this refuses a spec, it has changed nothing except the pods that check images.
pub async fn run(inputs: &Inputs<'_>, cache: &mut ResourceCache, report: &mut Report) -> Outcome<Validated> {
    // A newer spec has been refused, and this one was accepted before.
    if report.pending.is_some() {
        return stored_state(inputs).await.map(Progress::Done);
    }
    match newest_spec(inputs, cache, report).await {
        valid @ Ok(Progress::Done(_)) => valid,
        refusal if inputs.observed.is_a_change => report.refuse(refusal),
        refusal => {
            report.describe(&inputs.desired, inputs.observed.children.health(&inputs.desired, |_| true));
            refusal
        }
    }
}

async fn newest_spec(inputs: &Inputs<'_>, cache: &mut ResourceCache, report: &mut Report) -> Outcome<Validated> {
    let (Inputs { desired, observed, .. }, validated) = (inputs, stored_state(inputs).await?);
    // An accepted spec is not validated again, because a refusal would stop every repair and renewal.
    if !observed.is_a_change {
        return Ok(Progress::Done(validated));
    }
    // If only the Secret with the accepted spec is gone, the status still shows that this spec has been rolled out.
    if !observed.was_rolled_out || observed.accepted.is_some() {
        validate::change(desired, observed, &validated)?;
        dry_run(inputs, &validated, cache).await?;
    }
    let unverified = decide::images::before_change(desired, observed);
    if !unverified.is_empty() {
        done!(images::check(inputs, &unverified, cache, report).await?);
    }
    // Only a changed spec must wait for its CRDs. Their source may be down for a while, and repairs must go on.
    if karmada_api::crds(inputs, &mut cache.crds).await?.is_none() {
        return still_loading::<Vec<Crd>, _>();
    }
    // A restore creates nothing until its backup has been verified.
    if validated.keys.is_some() || desired.restore.is_none() {
        // A dry run allocates no node port, so only a real apply shows whether the port is free.
        cache.applier.apply_all(&inputs.host().service(Component::ApiServer), &observed.children.view).await?;
    }
    Ok(Progress::Done(validated))
}

async fn stored_state(inputs: &Inputs<'_>) -> Result<Validated, Error> {
    let validated = validate::stored_state(&inputs.desired, &inputs.observed)?;
    let grown_to = |state: &crate::state::State| state.members().and_then(|members| members.grown_to.clone());
    if validated.keys.as_ref().is_some_and(|keys| grown_to(&keys.state) != grown_to(&validated.state)) {
        execute::expand_claims(inputs, &validated.state, true).await?;
    }
    Ok(validated)
}

/// Sends every object to the API server as a dry run, once for each generation.
async fn dry_run(inputs: &Inputs<'_>, validated: &Validated, cache: &mut ResourceCache) -> Result<(), Error> {
    let version = Some(inputs.observed.spec_version());
    if cache.dry_run_passed == version {
        return Ok(());
    }
    let mut target = inputs.target(&validated.state, false);
    // The API servers keep their configuration for a while after the spec has turned encryption off.
    if let Some(stored) = validated.keys.as_ref().map(|keys| &keys.keys.encryption) {
        let next = validated.user_files.encryption.clone()?.map(|wanted| stored.towards(&wanted)).transpose()?;
        target.encryption_file = next.as_ref().unwrap_or(stored).file().map(|(name, _)| name);
    }
    flags::check(&target)?;
    let mut objects = inputs.workloads(&target).manifests()?;
    objects.extend(inputs.network_policies());
    // A StatefulSet whose volumes change is deleted and created again, so a dry run on the old one would mislead.
    objects.retain(|object| !validated.replaces_storage() || object.id.kind != Kind::StatefulSet);
    join_all(objects.iter().map(|object| cache.applier.dry_run(object)))
        .await
        .into_iter()
        .collect::<Result<(), _>>()?;
    cache.dry_run_passed = version;
    Ok(())
}
