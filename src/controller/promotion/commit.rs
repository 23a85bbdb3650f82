//! Creates the policy, and then the templates that Karmada does not have. An existing template is never changed.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use kube::ResourceExt;
use kube::core::ObjectMeta;
use serde_json::json;

use super::scratch::{adopt, random_name};
use super::{explain, known_kinds};
use crate::api::ObjectOutcome::{Failed, Planned, Promoted};
use crate::api::{KarmadaPromotion, PromotionPhase, Reason};
use crate::cluster::{self, Cluster, in_parallel};
use crate::controller::error::{in_karmada, in_member};
use crate::karmada::{KarmadaCluster, Policy};
use crate::object::Kind;
use crate::ownership::is_created;
use crate::progress::{DONE, Error, Outcome, Progress, done, waiting};
use crate::promotion::policy::{self, RETAIN_REPLICAS};
use crate::promotion::{Entry, Placement, creation_order, scratch, services, template};

const CANARY_DEADLINE: Duration = Duration::from_secs(45);

pub async fn run(
    promotion: &KarmadaPromotion,
    member: &Cluster,
    api: &Cluster,
    entries: &mut [Entry],
) -> Outcome<PromotionPhase> {
    let placed = entries.iter().filter(|entry| entry.placement == Placement::Ours);
    let kinds = Vec::from_iter(BTreeSet::from_iter(placed.map(|entry| &entry.id.kind)));
    if kinds.is_empty() {
        return Ok(Progress::Done(PromotionPhase::Promoted));
    }
    known_kinds::wait(api, &promotion.spec.cluster, &kinds, known_kinds::DEADLINE).await?;
    for crd in entries.iter_mut().filter(|entry| entry.id.kind == Kind::Crd && entry.outcome == Planned) {
        adopt(api, &crd.id).await.map_err(in_karmada)?;
        crd.outcome = Promoted;
    }
    let policy = apply_policy(promotion, api, entries).await.map_err(in_karmada)?;
    // The overrides come before the wait, so that Karmada has seen them too when the templates appear.
    for entry in entries.iter().filter(|entry| entry.outcome == Planned && entry.overrides_ip_families) {
        let wanted =
            services::override_policy(&policy::name(promotion), &promotion.spec.cluster, &entry.id, &entry.template);
        api.apply(&wanted, false).await.map_err(in_karmada)?;
    }
    done!(wait_until_policy_is_seen(api, &promotion.uid().unwrap_or_default()).await);
    let mut was_edited = false;
    for batch in creation_order(entries) {
        for created in in_parallel(batch.into_iter().map(|entry| create_template(member, api, &policy, entry))).await {
            was_edited |= created?;
        }
    }
    // An edited object may have other dependencies now. The next attempt queries its template, which does not change.
    Ok(if was_edited { Progress::Requeue } else { Progress::Done(PromotionPhase::TakingOver) })
}

/// If an earlier attempt created the policy, its placement and its selectors are kept.
async fn apply_policy(
    promotion: &KarmadaPromotion,
    api: &Cluster,
    entries: &[Entry],
) -> Result<ObjectMeta, cluster::Error> {
    let placed = entries.iter().filter(|entry| entry.placement == Placement::Ours);
    let mut selectors: Vec<_> = placed.map(|entry| policy::selector(&entry.id)).collect();
    let followers = policy::followers(entries);
    let cluster: Option<KarmadaCluster> = api.get(&Kind::Cluster.named(&promotion.spec.cluster)).await?;
    let taints = cluster.and_then(|cluster| cluster.spec.taints).unwrap_or_default();
    let wanted = policy::object(&policy::name(promotion), &promotion.spec.cluster, &taints, &selectors, &followers);
    let Some(live) = api.get::<Policy>(&wanted.id).await? else { return api.create(&wanted, false).await };
    if live.metadata.deletion_timestamp.is_some() {
        return Err(cluster::Error::Terminating(wanted.id));
    }
    if !is_created(&live.metadata) {
        return Err(cluster::Error::Foreign(wanted.id));
    }
    let mut all = live.spec.resource_selectors.unwrap_or_default();
    let earlier = HashSet::<_>::from_iter(&all);
    selectors.retain(|selector| !earlier.contains(selector));
    all.extend(selectors);
    let patch = json!({"metadata": wanted.value()["metadata"], "spec": {"resourceSelectors": all}});
    api.patch(&wanted.id, &live.metadata, patch).await
}

/// Waits until the controller manager has seen the policy. Before that, another policy could claim a new template.
///
/// The controller manager does not acknowledge a policy. But it sees policies in order, and it finishes their deletion.
/// So this creates and deletes a second policy, and waits until that one is gone.
async fn wait_until_policy_is_seen(api: &Cluster, promotion: &str) -> Outcome {
    let (canary, started) = (scratch::canary(&random_name(), promotion), Instant::now());
    let created = api.create(&canary, false).await.map_err(in_karmada)?;
    api.delete(&canary.id, &ObjectMeta { resource_version: None, ..created }).await.map_err(in_karmada)?;
    while api.metadata(&canary.id).await.map_err(in_karmada)?.is_some() {
        if started.elapsed() > CANARY_DEADLINE {
            return waiting(Reason::NotAnswering, "karmada-controller-manager does not act on policies");
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    DONE
}

/// Reads the member's object again, so that the template does not undo an edit since the first read. Returns whether
/// the object was edited or deleted.
async fn create_template(
    member: &Cluster,
    api: &Cluster,
    policy: &ObjectMeta,
    entry: &mut Entry,
) -> Result<bool, Error> {
    let Some(object) = member.get(&entry.id).await.map_err(in_member)? else {
        return Ok(true);
    };
    // The next attempt reports why the object is skipped.
    if template::reason_to_skip(&entry.id, &object).is_some() {
        return Ok(true);
    }
    let mut fresh = template::of(&entry.id.kind, object);
    if let Some(retain) = entry.template["metadata"]["labels"].get(RETAIN_REPLICAS) {
        fresh["metadata"]["labels"][RETAIN_REPLICAS] = retain.clone();
    }
    let was_edited = fresh != entry.template;
    // The override holds the IP families of the first read.
    if was_edited && entry.overrides_ip_families {
        return Ok(true);
    }
    if let Err(error) = api.create(&policy::claimed(&entry.id, entry.storable(fresh), policy), false).await {
        // Karmada may have changed since the walk. For example, another Service may have taken a node port.
        let refusal = explain(&entry.id, error)?;
        let message =
            format!("{}: {refusal}. The promotion continues once that is corrected", entry.id.with_namespace());
        entry.exclude(Failed, refusal);
        return Err(Error::stalled(Reason::NotPromotable, message));
    }
    entry.outcome = Promoted;
    Ok(was_edited)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use parking_lot::Mutex;

    use super::*;
    use crate::api::PRODUCT;
    use crate::promotion::IncludedBy;

    #[tokio::test]
    async fn a_users_policy_of_the_same_name_is_not_changed() {
        let spec = json!({"installRef": {"name": "demo"}, "cluster": "edge", "resources": []});
        let promotion = serde_json::from_value(json!({"metadata": {"name": "shop"}, "spec": spec})).unwrap();
        for (manager, is_foreign) in [(PRODUCT, false), ("kubectl", true)] {
            let api = cluster::mock(move |_, _| Some(json!({"metadata": {"managedFields": [{"manager": manager}]}})));
            let error = apply_policy(&promotion, &api.await, &[]).await.err();
            assert_eq!(error.map(|error| matches!(error, cluster::Error::Foreign(_))), is_foreign.then_some(true));
        }
    }

    #[tokio::test]
    async fn nothing_is_written_before_the_cluster_lists_the_kind() {
        let spec = json!({"installRef": {"name": "demo"}, "cluster": "edge", "resources": []});
        let promotion = serde_json::from_value(json!({"metadata": {"name": "shop"}, "spec": spec})).unwrap();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        // The third read of the Cluster is the first that lists the kind. Every other request fails.
        let api = cluster::mock(move |method, path| {
            seen.lock().push(format!("{method} {}", path.rsplit('/').next()?));
            let kinds = if seen.lock().len() < 3 { json!([]) } else { json!([{"kind": "Pod"}]) };
            let status = json!({"apiEnablements": [{"groupVersion": "v1", "resources": kinds}]});
            path.ends_with("clusters/edge").then(|| json!({"metadata": {}, "status": status}))
        });
        let (api, mut entry) = (api.await, Entry::new(Kind::Pod.within("a", "web"), IncludedBy::Spec(0)));
        entry.placement = Placement::Ours;
        assert!(run(&promotion, &api, &api, &mut [entry]).await.is_err());
        assert_eq!(requests.lock()[..3], ["GET edge"; 3]);
        assert!(requests.lock().iter().any(|request| request.starts_with("POST")));
    }

    #[tokio::test]
    async fn an_object_that_must_be_skipped_after_an_edit_gets_no_template() {
        let binding = json!({"metadata": {"name": "readers"}, "subjects": [{"kind": "User", "name": "someone"}]});
        let member = cluster::mock(move |_, _| Some(binding.clone())).await;
        let karmada = cluster::mock(|_, _| Some(json!({"metadata": {}}))).await;
        let mut entry = Entry::new(Kind::ClusterRoleBinding.named("readers"), IncludedBy::Spec(0));
        assert!(create_template(&member, &karmada, &ObjectMeta::default(), &mut entry).await.unwrap());
        assert_eq!(entry.outcome, Planned);
    }
}
