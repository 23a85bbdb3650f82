//! Creates the policy, and then the templates that Karmada lacks. It changes no template that exists.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use kube::ResourceExt;
use kube::core::{DynamicObject, ObjectMeta};
use serde_json::{Value, json};

use super::scratch::adopt;
use crate::api::ObjectOutcome::{Failed, Planned, Promoted};
use crate::api::{KarmadaPromotion, PromotionPhase, Reason};
use crate::cluster::{self, Cluster, in_parallel};
use crate::controller::error::ReconcileError;
use crate::object::Kind;
use crate::promotion::policy::{self, RETAIN_REPLICAS};
use crate::promotion::{Entry, Placement, scratch, template};

const CANARY_DEADLINE: Duration = Duration::from_secs(45);

pub async fn run(
    promotion: &KarmadaPromotion,
    member: &Cluster,
    api: &Cluster,
    entries: &mut [Entry],
) -> Result<PromotionPhase, ReconcileError> {
    if entries.iter().all(|entry| entry.placement != Placement::Ours) {
        return Ok(PromotionPhase::Promoted);
    }
    for crd in entries.iter_mut().filter(|entry| entry.id.kind == Kind::Crd && entry.outcome == Planned) {
        adopt(api, &crd.id).await.map_err(ReconcileError::in_karmada)?;
        crd.outcome = Promoted;
    }
    let policy = apply_policy(promotion, api, entries).await.map_err(ReconcileError::in_karmada)?;
    await_notice(api, &promotion.uid().unwrap_or_default()).await?;

    // Namespaces first, and then the deepest, so that no workload's binding comes before those of its dependencies.
    let mut depths = Vec::<usize>::new();
    for entry in entries.iter() {
        depths.push(if entry.id.kind == Kind::Namespace {
            usize::MAX
        } else {
            entry.parent().map_or(0, |parent| depths[parent].saturating_add(1))
        });
    }
    let mut was_edited = false;
    for depth in std::collections::BTreeSet::from_iter(depths.clone()).into_iter().rev() {
        let due = entries.iter_mut().zip(&depths).filter(|(entry, own)| entry.outcome == Planned && **own == depth);
        for created in in_parallel(due.map(|(entry, _)| create(member, api, &policy, entry))).await {
            was_edited |= created?;
        }
    }
    // It may have other dependencies now. The next pass asks about the template, which stays still.
    if was_edited { Err(ReconcileError::Requeue) } else { Ok(PromotionPhase::TakingOver) }
}

/// A policy from an earlier attempt keeps its placement and all that it selects.
async fn apply_policy(
    promotion: &KarmadaPromotion,
    api: &Cluster,
    entries: &[Entry],
) -> Result<ObjectMeta, cluster::Error> {
    let placed = entries.iter().filter(|entry| entry.placement == Placement::Ours);
    let mut selectors: Vec<_> = placed.map(|entry| policy::selector(&entry.id)).collect();
    let render = |selectors: &[Value]| {
        policy::object(&policy::name(promotion), &promotion.spec.cluster, selectors, &policy::followers(entries))
    };
    let wanted = render(&selectors);
    let Some(live) = api.get::<DynamicObject>(&wanted.id).await? else { return api.create(&wanted, false).await };
    if live.metadata.deletion_timestamp.is_some() {
        return Err(cluster::Error::Terminating(wanted.id));
    }
    let earlier = live.data["spec"]["resourceSelectors"].as_array().cloned().unwrap_or_default();
    let known = HashSet::<_>::from_iter(&earlier);
    selectors.retain(|selector| !known.contains(selector));
    let patch =
        json!({"metadata": wanted.value()["metadata"], "spec": {"resourceSelectors": ([earlier, selectors].concat())}});
    api.patch(&wanted.id, &live.metadata, patch).await
}

/// Returns once the controller manager has seen the policy. Before that, it would hand a new template to any other.
///
/// It acknowledges no policy, but it does finish the deletion of one, and it sees all of them in order.
async fn await_notice(api: &Cluster, promotion: &str) -> Result<(), ReconcileError> {
    let (canary, began) =
        (scratch::canary(&format!("promotion-{:016x}", fastrand::u64(..)), promotion), Instant::now());
    let created = api.create(&canary, false).await.map_err(ReconcileError::in_karmada)?;
    api.delete(&canary.id, &ObjectMeta { resource_version: None, ..created })
        .await
        .map_err(ReconcileError::in_karmada)?;
    while api.metadata(&canary.id).await.map_err(ReconcileError::in_karmada)?.is_some() {
        if began.elapsed() > CANARY_DEADLINE {
            return Err(ReconcileError::waiting(
                Reason::NotAnswering,
                "karmada-controller-manager does not act on policies",
            ));
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

/// From the member's object as it is now, so that no edit since the first read is undone. Returns whether there was one.
async fn create(
    member: &Cluster,
    api: &Cluster,
    policy: &ObjectMeta,
    entry: &mut Entry,
) -> Result<bool, ReconcileError> {
    let Some(object) = member.get::<Value>(&entry.id).await.map_err(ReconcileError::in_member)? else {
        return Ok(true);
    };
    let mut fresh = template::of(&entry.id.kind, object);
    if let Some(retain) = entry.template["metadata"]["labels"].get(RETAIN_REPLICAS) {
        fresh["metadata"]["labels"][RETAIN_REPLICAS] = retain.clone();
    }
    let was_edited = fresh != entry.template;
    match api.create(&policy::claimed(&entry.id, fresh, policy), false).await {
        // A node port that is taken shows in no dry run.
        Err(cluster::Error::Refused { code: 400 | 403 | 422, message, .. }) => {
            let refusal = template::refusal(&entry.id, &message);
            let message = format!("{}: {refusal}. The promotion goes on once that is corrected", entry.id.in_full());
            entry.conclude(Failed, refusal);
            Err(ReconcileError::stalled(Reason::NotPromotable, message))
        }
        created => {
            created.map_err(ReconcileError::in_karmada)?;
            entry.outcome = Promoted;
            Ok(was_edited)
        }
    }
}
