//! Runs the pods that check whether images can be pulled.

use std::collections::BTreeMap;

use super::cache::ResourceCache;
use super::execute;
use super::inputs::Inputs;
use crate::decide;
use crate::progress::{Error, Outcome};
use crate::release::Component;
use crate::render::image_check;
use crate::status::Report;

/// Starts a check for each of `components`, and deletes the pods of all other checks. The outer result is that of the
/// requests. The inner outcome is done once every check has passed.
pub async fn check(
    inputs: &Inputs<'_>,
    components: &[Component],
    cache: &mut ResourceCache,
    report: &mut Report,
) -> Result<Outcome, Error> {
    let target = &decide::workloads::first_target(&inputs.desired, inputs.observed.run_as);
    let mut pods = BTreeMap::new();
    for component in components {
        // Components that share a sidecar's image can share its check.
        let checks = image_check::pods(inputs.workloads(target), *component)?;
        pods.extend(checks.into_iter().map(|(pod, image)| ((image, pod.id.clone()), pod)));
    }
    let wanted = Vec::from_iter(pods.keys().map(|(image, id)| (id.clone(), image.as_str())));
    let checks = decide::images::check(&wanted, &inputs.observed, &mut cache.image_failures);
    for pod in pods.values().filter(|pod| checks.to_create.contains(&pod.id)) {
        execute::create(&inputs.context.host, pod).await?;
    }
    for id in &checks.to_delete {
        execute::delete_pod(inputs, id).await?;
    }
    report.failing_images = checks.problem;
    Ok(checks.outcome)
}

/// This also deletes the checks of a spec that has been accepted. The checks of a pending spec must stay.
pub async fn check_after_failed_pull(
    inputs: &Inputs<'_>,
    cache: &mut ResourceCache,
    report: &mut Report,
) -> Result<(), Error> {
    if report.pending.is_some() {
        return Ok(());
    }
    let components = decide::images::after_failed_pull(&inputs.observed, &report.health, &cache.image_failures);
    check(inputs, &components, cache, report).await.map(drop)
}
