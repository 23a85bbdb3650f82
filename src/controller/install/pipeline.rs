//! The stages of a reconcile: observe, validate, decide, render and apply. The caller writes the status.
//!
//! Each stage is safe to repeat. None blocks: it returns what it waits for, and the status reports that.

use std::sync::Arc;

use super::cache::ResourceCache;
use super::{
    accept, adoption, apply, execute, images, karmada_api, observe, operate, probes, render, restore, validate,
};
use crate::api::KarmadaInstall;
use crate::controller::context::Context;
use crate::decide;
use crate::desired::{Desired, Target};
use crate::progress::{DONE, Error, Outcome, done, first_cause};
use crate::release::Component::ApiServer;
use crate::status::Report;

/// Reconciles the resource's spec. While that is refused, this reconciles the last accepted spec instead. So an invalid
/// spec changes nothing, and the operator still repairs the install and renews its certificates.
pub async fn run(
    context: &Arc<Context>,
    install: &KarmadaInstall,
    cache: &mut ResourceCache,
    report: &mut Report,
) -> Outcome {
    let outcome = match Desired::new(install) {
        Ok(desired) => pipeline(context, install, desired, cache, report).await,
        Err(invalid) if install.spec.suspend == Some(true) => Err(invalid.into()),
        Err(invalid) => report.refuse(Err(invalid.into())),
    };
    let Some(refusal) = report.pending.take() else { return outcome };
    let Some(accepted) = observe::last_accepted(context, install).await? else { return outcome };
    report.pending = Some(refusal);
    let repaired = pipeline(context, &accepted, Desired::new(&accepted)?, cache, report).await;
    if matches!(outcome, Err(Error::Conflict(_))) { outcome } else { repaired }
}

async fn pipeline(
    context: &Arc<Context>,
    install: &KarmadaInstall,
    desired: Desired,
    cache: &mut ResourceCache,
    report: &mut Report,
) -> Outcome {
    // Observe.
    let inputs = &observe::host(context, install, desired, report).await?;
    if install.spec.suspend == Some(true) {
        return karmada_api::report_suspended(inputs, cache, report).await;
    }
    if let Some(old) = adoption::move_back::requested(inputs) {
        return adoption::move_back::run(inputs, old, cache, report).await;
    }

    // Validate.
    let mut validated = done!(validate::run(inputs, cache, report).await);

    // Store the keys, the state and the spec. Until that has worked, the image checks must stay, or they would run again.
    let keys = &mut done!(accept::run(inputs, &mut validated, &cache.applier).await);

    let outcome = async {
        let annotated = accept::annotate_claims(inputs, keys).await;

        // Decide what should run now.
        let rotation = decide::rotation::begin(&inputs.desired, keys, validated.user_ca.as_ref(), &inputs.observed)?;
        done!(execute::decision(inputs, keys, rotation).await);
        let wanted = validated.user_files.encryption.as_ref().ok().and_then(Option::as_ref);
        let encryption = decide::encryption::begin(keys, wanted)?;
        done!(execute::decision(inputs, keys, encryption).await);
        let target = &Target {
            encryption_file: keys.keys.encryption.file().map(|(name, _)| name),
            ..inputs.target(&keys.state, decide::rotation::is_under_way(keys))
        };
        done!(adoption::run(inputs, target, keys).await);
        done!(restore::fill_volume(inputs, target, keys).await);
        // A running install is still repaired, but none starts beside the old install that it has once stopped.
        let old_install = adoption::check_old_install(inputs, keys).await;
        if !inputs.observed.has_workload(ApiServer) {
            done!(old_install.clone());
        }

        // Render and apply: first on the host, then inside Karmada.
        let objects = render::on_host(inputs, target, keys, &validated)?;
        let applied = apply::run(inputs, target, objects, keys, cache, report).await;

        // Take the next step with etcd, backups, an upgrade, the keys and failover. Each observes, decides and applies.
        let operated = operate::run(inputs, target, keys, &validated.user_files, applied, cache, report).await;
        first_cause([old_install, operated, annotated, validated.user_files.problem().and(DONE)])
    }
    .await;
    probes::explain(inputs, &mut report.health).await;
    images::check_after_failed_pull(inputs, cache, report).await.and(outcome)
}
