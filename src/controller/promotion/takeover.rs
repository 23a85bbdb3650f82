//! Checks whether Karmada has applied every template of a policy in the member.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use kube::core::ObjectMeta;
use kube::core::params::ListParams;
use serde_json::json;

use super::follow::follow;
use crate::api::Reason;
use crate::cluster::{self, Cluster, Kinds};
use crate::controller::error::in_karmada;
use crate::karmada::{Binding, BindingStatus, Policy};
use crate::object::{Id, Kind};
use crate::progress::{DONE, Error, Outcome, waiting};
use crate::promotion::policy::{COMPLETE_ANNOTATION, ID_LABEL};
use crate::promotion::takeover::{self, Pending};

/// Karmada retries without end, and reports some failures only in its log. So a takeover stalls if Karmada applies
/// nothing for this long.
const STALL_TIMEOUT: Duration = Duration::from_mins(2);

/// The number of pending objects, and when it last changed.
pub type LastProgress = (usize, Instant);

/// Records the number of pending objects, and returns whether it has not changed for too long.
pub fn is_overdue(last_progress: &mut Option<LastProgress>, pending: usize) -> bool {
    last_progress.take_if(|(count, _)| *count != pending);
    last_progress.get_or_insert((pending, Instant::now())).1.elapsed() >= STALL_TIMEOUT
}

/// Marks the policy as complete. The outcome is done once every template is applied.
pub async fn check(api: &Cluster, name: &str, cluster: &str, last_progress: &mut Option<LastProgress>) -> Outcome {
    let id = Kind::ClusterPolicy.named(name);
    let Some(Policy { metadata, spec, .. }) = api.get(&id).await.map_err(in_karmada)? else {
        let message = format!("{id} was deleted before the takeover ended; delete this promotion, or recreate it");
        return Err(Error::stalled(Reason::NotPromotable, message));
    };
    if !metadata.annotations.as_ref().is_some_and(|all| all.contains_key(COMPLETE_ANNOTATION)) {
        let patch = json!({"metadata": {"annotations": {COMPLETE_ANNOTATION: "true"}}});
        api.patch(&id, &metadata, patch).await.map_err(in_karmada)?;
        follow(api, &metadata).await.map_err(in_karmada)?;
    }

    let selectors = spec.resource_selectors.unwrap_or_default();
    let bindings = binding_statuses(api, &metadata).await.map_err(in_karmada)?;
    let pending = Vec::from_iter(selectors.iter().filter_map(|one| takeover::pending(one, &bindings, cluster)));
    let pending = skip_missing_templates(api, &pending).await.map_err(in_karmada)?;
    let Some(message) = takeover::waiting_message(pending, selectors.len()) else { return DONE };
    if !is_overdue(last_progress, pending.len()) {
        return waiting(Reason::TakingOver, message);
    }
    let remedy = "read the Events of that template in Karmada; the promotion continues once the cause is corrected";
    Err(Error::stalled(
        Reason::NotPromotable,
        format!("{message}. Nothing has changed for {} s; {remedy}", STALL_TIMEOUT.as_secs()),
    ))
}

async fn binding_statuses(api: &Cluster, policy: &ObjectMeta) -> Result<BTreeMap<Id, BindingStatus>, cluster::Error> {
    let policy_id = policy.labels.as_ref().and_then(|labels| labels.get(ID_LABEL)).map_or("", String::as_str);
    // Read from the API server's cache, because this list is frequent and can have hundreds of bindings.
    let params = ListParams::default().labels(&format!("{ID_LABEL}={policy_id}")).match_any();
    let mut statuses = BTreeMap::new();
    for kind in [Kind::Binding, Kind::ClusterBinding] {
        let bindings: Vec<Binding> = api.select(kind.clone(), "", params.clone()).await?;
        statuses.extend(bindings.into_iter().map(|one| (kind.id(&one.metadata), one.status.unwrap_or_default())));
    }
    Ok(statuses)
}

/// Returns `pending` from the first object that has a binding or a template. A template may have been deleted. Or it
/// was never created, because the object was deleted in the member first.
async fn skip_missing_templates<'a>(
    api: &Cluster,
    pending: &'a [Pending<'a>],
) -> Result<&'a [Pending<'a>], cluster::Error> {
    let (mut kinds, mut rest) = (Kinds::of(api), pending);
    while let [Pending { selector, name, has_binding: false, .. }, later @ ..] = rest {
        if let Some(served) = kinds.find(&selector.api_version, &selector.kind).await?
            && api.metadata(&Id { namespace: selector.namespace.clone(), ..served.kind.named(*name) }).await?.is_some()
        {
            break;
        }
        rest = later;
    }
    Ok(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_takeover_does_not_wait_for_a_template_that_does_not_exist() {
        for (names, expected) in [
            (&["gone"][..], None),
            (&["gone", "web"], Some("Karmada has applied 1 of 2 objects; waiting for Pod web")),
            (&["web", "gone"], Some("Karmada has applied 0 of 2 objects; waiting for Pod gone")),
        ] {
            let selector = |name| json!({"apiVersion": "v1", "kind": "Pod", "namespace": "a", "name": name});
            let spec = json!({"resourceSelectors": Vec::from_iter(names.iter().map(selector))});
            let pods = json!({"name": "pods", "kind": "Pod", "namespaced": true, "singularName": "", "verbs": []});
            let api = cluster::mock(move |_, path| match path.rsplit('/').next()? {
                "policy" => Some(json!({"metadata": {}, "spec": spec})),
                "v1" => Some(json!({"groupVersion": "v1", "resources": [pods]})),
                "gone" => None,
                _ => Some(json!({"metadata": {}})),
            });
            let expected = expected.map_or(DONE, |message| waiting(Reason::TakingOver, message));
            assert_eq!(check(&api.await, "policy", "edge", &mut None).await, expected);
        }
    }

    #[tokio::test]
    async fn a_takeover_stalls_only_if_karmada_has_applied_nothing_for_a_while() {
        let selector = json!({"apiVersion": "v1", "kind": "Pod", "namespace": "a", "name": "web"});
        let binding = json!({"metadata": {"namespace": "a", "name": "web-pod"}, "spec": {}});
        let api = cluster::mock(move |_, path| match path.rsplit('/').next()? {
            "policy" => Some(json!({"metadata": {}, "spec": {"resourceSelectors": [selector]}})),
            "resourcebindings" => Some(json!({"metadata": {}, "items": [binding]})),
            _ => Some(json!({"metadata": {}})),
        });
        let (api, long_ago) = (api.await, Instant::now().checked_sub(STALL_TIMEOUT).unwrap());
        for (pending_before, is_stalled) in [(2, false), (1, true)] {
            let outcome = check(&api, "policy", "edge", &mut Some((pending_before, long_ago))).await;
            assert_eq!(matches!(outcome, Err(Error::Stalled(..))), is_stalled, "{outcome:?}");
        }
    }
}
