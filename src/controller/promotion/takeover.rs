//! Checks whether Karmada has applied every template of a policy in the member.

use std::collections::BTreeMap;

use kube::ResourceExt;
use kube::core::DynamicObject;
use kube::core::params::ListParams;
use serde_json::json;

use super::follow::follow;
use crate::api::Reason;
use crate::cluster::{Cluster, Kinds};
use crate::controller::error::ReconcileError;
use crate::object::{Id, Kind};
use crate::promotion::policy::{self, COMPLETE_ANNOTATION, ID_LABEL};
use crate::status::one_line;

/// Marks the policy as complete. Returns a waiting error until every template is applied.
pub async fn check(api: &Cluster, name: &str, cluster: &str) -> Result<(), ReconcileError> {
    let id = Kind::ClusterPolicy.named(name);
    let policy: Option<DynamicObject> = api.get(&id).await.map_err(ReconcileError::in_karmada)?;
    let policy = policy.ok_or_else(|| {
        ReconcileError::stalled(
            Reason::NotPromotable,
            format!("{id} was deleted before the takeover ended; delete this promotion, or recreate it"),
        )
    })?;
    if !policy.annotations().contains_key(COMPLETE_ANNOTATION) {
        let patch = json!({"metadata": {"annotations": {COMPLETE_ANNOTATION: "true"}}});
        api.patch(&id, &policy.metadata, patch).await.map_err(ReconcileError::in_karmada)?;
        follow(api, &policy.metadata).await.map_err(ReconcileError::in_karmada)?;
    }

    let states = binding_states(api, &policy, cluster).await?;
    let selectors = policy.data["spec"]["resourceSelectors"].as_array().map_or(&[][..], Vec::as_slice);
    let (mut pending, mut kinds) = (Vec::new(), Kinds::of(api));
    for selector in selectors {
        let [api_version, kind, name] =
            ["apiVersion", "kind", "name"].map(|field| selector[field].as_str().unwrap_or_default());
        let namespace = selector["namespace"].as_str();
        let failure = match states.get(&policy::binding(kind, namespace, name)) {
            Some(Ok(())) => continue,
            // Hide the member's error message for a Secret, because it may quote the Secret.
            Some(Err(failure)) => failure.clone().filter(|_| kind != Kind::Secret.name()),
            // The template may have been deleted. Or it was never created, because the object was deleted in the member
            // first.
            None if pending.is_empty() => {
                let Some(served) = kinds.find(api_version, kind).await.map_err(ReconcileError::in_karmada)? else {
                    continue;
                };
                let template = Id { namespace: namespace.map(Into::into), ..served.kind.named(name) };
                if api.metadata(&template).await.map_err(ReconcileError::in_karmada)?.is_none() {
                    continue;
                }
                None
            }
            None => None,
        };
        pending.push((format!("{kind} {name}"), failure));
    }
    let Some((what, failure)) = pending.iter().max_by_key(|(_, failure)| failure.is_some()) else { return Ok(()) };
    let detail = failure.as_ref().map_or(format!("waiting for {what}"), |failure| format!("{what}: {failure}"));
    let message =
        format!("Karmada has applied {} of {} objects; {detail}", selectors.len() - pending.len(), selectors.len());
    Err(ReconcileError::waiting(Reason::TakingOver, message))
}

/// Returns the result of [`policy::check_applied`] for each binding of the policy.
async fn binding_states(
    api: &Cluster,
    policy: &DynamicObject,
    cluster: &str,
) -> Result<BTreeMap<Id, Result<(), Option<String>>>, ReconcileError> {
    // Read from the API server's cache, because this list is frequent and can have hundreds of bindings.
    let params = ListParams::default()
        .labels(&format!("{ID_LABEL}={}", policy.labels().get(ID_LABEL).map_or("", |id| id)))
        .match_any();
    let mut states = BTreeMap::new();
    for kind in [Kind::Binding, Kind::ClusterBinding] {
        for binding in
            api.select::<DynamicObject>(kind.clone(), "", params.clone()).await.map_err(ReconcileError::in_karmada)?
        {
            states.insert(
                kind.id(&binding.metadata),
                policy::check_applied(&binding.data, cluster).map_err(|cause| cause.as_deref().map(one_line)),
            );
        }
    }
    Ok(states)
}
