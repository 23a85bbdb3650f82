//! Applies the ClusterTaintPolicy for failover inside Karmada, or removes it with its taints.

use serde::Deserialize;
use serde_json::{Value, json};

use super::cache::ResourceCache;
use super::inputs::Inputs;
use crate::api::FAILOVER_TAINT;
use crate::cluster::{Applier, Cluster, Error};
use crate::controller::error::in_karmada;
use crate::karmada::Resource;
use crate::object::{Kind, View};
use crate::observed::Healths;
use crate::progress::{DONE, Outcome};
use crate::release::Component::{AggregatedApiServer, Webhook};
use crate::render::failover::{policy, policy_id};

/// A merge patch replaces the whole list, so the other taints keep every field.
#[derive(Default, Deserialize)]
struct WithTaints {
    taints: Option<Vec<Value>>,
}

/// `is_applied` says that Karmada's CRDs are applied, and that its servers answer.
pub async fn run(inputs: &Inputs<'_>, cache: &mut ResourceCache, health: &Healths, is_applied: bool) -> Outcome {
    // A webhook pod from before the change refuses the policy. The status reports the rollout meanwhile.
    let is_rolled_out =
        [Webhook, AggregatedApiServer].iter().all(|one| health.get(one).is_some_and(|one| one.rolled_out));
    let Some(session) = cache.session.as_ref().filter(|_| is_applied && is_rolled_out) else { return DONE };
    let version = Some(inputs.observed.spec_version());
    if inputs.desired.failover_after.is_some() {
        cache.removed_failover = None;
        session.applier.apply(&policy(), &View::<()>::new()).await.map_err(in_karmada)?;
    } else if cache.removed_failover != version {
        remove(&session.applier).await.map_err(in_karmada)?;
        cache.removed_failover = version;
    }
    DONE
}

/// Karmada leaves the taints of a deleted policy, and they would keep workloads off their Clusters for ever.
async fn remove(applier: &Applier) -> Result<(), Error> {
    match applier.cluster.metadata(&policy_id()).await {
        Ok(Some(live)) if applier.owner.may_prune(&live) => {}
        // A custom archive of CRDs may lack this kind.
        Err(error) if !error.has_code(404) => return Err(error),
        _ => return Ok(()),
    }
    // The taints go first, so that the policy still shows after a crash that there is work left.
    remove_taints(&applier.cluster).await?;
    applier.delete_if_ours(&policy_id()).await?;
    // Karmada may have added a taint in between.
    remove_taints(&applier.cluster).await
}

async fn remove_taints(api: &Cluster) -> Result<(), Error> {
    for Resource { metadata, spec, .. } in api.list::<Resource<WithTaints>>(Kind::Cluster, "", "").await? {
        let (ours, others): (Vec<_>, Vec<_>) =
            spec.taints.into_iter().flatten().partition(|taint| taint["key"] == FAILOVER_TAINT);
        if !ours.is_empty() {
            api.patch(&Kind::Cluster.id(&metadata), &metadata, json!({"spec": {"taints": others}})).await?;
        }
    }
    Ok(())
}
