//! Waits until Karmada has applied every template of a policy in the member.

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

pub async fn watch(api: &Cluster, name: &str, cluster: &str) -> Result<(), ReconcileError> {
    let id = Kind::ClusterPolicy.named(name);
    let policy: Option<DynamicObject> = api.get(&id).await.map_err(ReconcileError::in_karmada)?;
    let policy = policy.ok_or_else(|| {
        ReconcileError::stalled(
            Reason::NotPromotable,
            format!("{id} was deleted before the takeover ended; delete this promotion, or create it anew"),
        )
    })?;
    if !policy.annotations().contains_key(COMPLETE_ANNOTATION) {
        let patch = json!({"metadata": {"annotations": {COMPLETE_ANNOTATION: "true"}}});
        api.patch(&id, &policy.metadata, patch).await.map_err(ReconcileError::in_karmada)?;
        follow(api, &policy.metadata).await.map_err(ReconcileError::in_karmada)?;
    }

    // From the API server's cache, since this is asked often and of hundreds.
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
                policy::applied(&binding.data, cluster).map_err(|cause| cause.as_deref().map(one_line)),
            );
        }
    }
    let selectors = policy.data["spec"]["resourceSelectors"].as_array().map_or(&[][..], Vec::as_slice);
    let (mut open, mut kinds) = (Vec::new(), Kinds::of(api));
    for selector in selectors {
        let [api_version, kind, name] =
            ["apiVersion", "kind", "name"].map(|field| selector[field].as_str().unwrap_or_default());
        let namespace = selector["namespace"].as_str();
        let failure = match states.get(&policy::binding(kind, namespace, name)) {
            Some(Ok(())) => continue,
            // The member's refusal of a Secret may quote it.
            Some(Err(failure)) => failure.clone().filter(|_| kind != Kind::Secret.name()),
            // Its template may have been deleted, or never made because the object left the member in time.
            None if open.is_empty() => {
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
        open.push((format!("{kind} {name}"), failure));
    }
    let Some((what, failure)) = open.iter().max_by_key(|(_, failure)| failure.is_some()) else { return Ok(()) };
    let detail = failure.as_ref().map_or(format!("waiting for {what}"), |failure| format!("{what}: {failure}"));
    let message =
        format!("Karmada has applied {} of {} objects; {detail}", selectors.len() - open.len(), selectors.len());
    Err(ReconcileError::waiting(Reason::TakingOver, message))
}
