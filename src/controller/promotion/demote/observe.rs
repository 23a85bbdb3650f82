//! Reads what a demotion depends on. Everything comes from Karmada, so a demotion can resume at any point.

use std::collections::{BTreeMap, BTreeSet};

use kube::ResourceExt;
use kube::core::ObjectMeta;
use kube::core::params::ListParams;

use crate::api::DemotionOutcome::{Kept, Planned};
use crate::api::{KarmadaPromotion, ObjectOutcome, PromotionPhase};
use crate::cluster::{Cluster, Error, Kinds, in_parallel};
use crate::desired::execution_space;
use crate::karmada::{Binding, Policy, Work, WorkSpec};
use crate::object::{Id, Kind, annotation, label};
use crate::promotion::demotion::{self, Item, Observed};
use crate::promotion::policy::{self, FOLLOWERS, SKIP_AUTO_PROPAGATION};

/// A binding and its Works have the same value in this label.
const BINDING_ID: &str = "resourcebinding.karmada.io/permanent-id";
const CLUSTER_BINDING_ID: &str = "clusterresourcebinding.karmada.io/permanent-id";
/// This keeps the URL of a list request short.
const IDS_PER_REQUEST: usize = 100;

/// `others` are the install's other promotions.
pub async fn read(api: &Cluster, policy: &Policy, others: &[KarmadaPromotion]) -> Result<Observed, Error> {
    let templates = templates(api, policy).await?;
    let own = BTreeSet::from_iter(templates.keys().map(policy::binding_of));
    let followers = policy::listed_followers(&policy.metadata).into_iter().map(|follower| follower.binding);
    let namespaces = BTreeSet::from_iter(own.iter().cloned().chain(followers).filter_map(|id| id.namespace));
    let mut bindings = BTreeMap::new();
    let lists =
        namespaces.iter().map(|namespace| (Kind::Binding, namespace.as_str())).chain([(Kind::ClusterBinding, "")]);
    for (kind, namespace) in Vec::from_iter(lists) {
        let listed: Vec<Binding> = api.list(kind.clone(), namespace, "").await?;
        bindings.extend(listed.into_iter().map(|binding| (kind.id(&binding.metadata), binding)));
    }
    let is_affected = |id: &Id, binding: &Binding| {
        own.contains(id)
            || binding.spec.required_by.iter().flatten().any(|one| own.contains(&demotion::binding_named_by(one)))
    };
    let affected = Vec::from_iter(bindings.iter().filter(|(id, binding)| is_affected(id, binding)));
    let works = work_specs(api, &affected).await?;
    let with_work =
        |test: fn(&WorkSpec) -> bool| works.iter().filter(|(_, work)| test(work)).map(|(id, _)| id.clone()).collect();
    Ok(Observed {
        policy: policy.metadata.name.clone().unwrap_or_default(),
        is_policy_preserving: policy.spec.preserve_resources_on_deletion == Some(true),
        deleting_works: with_work(|work| work.preserve_resources_on_deletion != Some(true)),
        suspended_works: with_work(|work| work.suspend_dispatching == Some(true)),
        users: users(api, &policy.metadata, others).await?,
        bindings: bindings.into_iter().map(|(id, binding)| (id, binding.spec)).collect(),
        templates,
    })
}

async fn templates(api: &Cluster, policy: &Policy) -> Result<BTreeMap<Id, Option<ObjectMeta>>, Error> {
    let (mut kinds, mut served, mut templates) = (Kinds::of(api), Vec::new(), BTreeMap::new());
    for selector in policy.spec.resource_selectors.iter().flatten() {
        let Some(named) = policy::named_by(selector) else { continue };
        match kinds.find(&selector.api_version, &selector.kind).await? {
            Some(found) => served.push(Id { kind: found.kind, ..named }),
            None => drop(templates.insert(named, None)),
        }
    }
    for (id, live) in served.iter().zip(in_parallel(served.iter().map(|id| api.metadata(id))).await) {
        templates.insert(id.clone(), live?);
    }
    Ok(templates)
}

/// Returns the spec of each Work of these bindings. Karmada copies a policy's settings to the bindings, and from there
/// to the Works. Only the values in a Work take effect.
async fn work_specs(api: &Cluster, bindings: &[(&Id, &Binding)]) -> Result<Vec<(Id, WorkSpec)>, Error> {
    let mut found = Vec::new();
    for key in [BINDING_ID, CLUSTER_BINDING_ID] {
        let by_value =
            BTreeMap::from_iter(bindings.iter().filter_map(|(id, one)| Some((label(&one.metadata, key)?, *id))));
        for values in Vec::from_iter(by_value.keys().copied()).chunks(IDS_PER_REQUEST) {
            let works: Vec<Work> = api.list(Kind::Work, "", &format!("{key} in ({})", values.join(","))).await?;
            let binding_of = |work: &Work| by_value.get(label(&work.metadata, key)?).copied().cloned();
            found.extend(works.into_iter().filter_map(|work| Some((binding_of(&work)?, work.spec))));
        }
    }
    Ok(found)
}

/// Karmada's `requiredBy` shows only direct dependencies within a namespace. This finds the other ones.
async fn users(api: &Cluster, own: &ObjectMeta, others: &[KarmadaPromotion]) -> Result<BTreeMap<Id, String>, Error> {
    let mut users = BTreeMap::new();
    let policies = api.list_metadata(Kind::ClusterPolicy, "", ListParams::default().labels(FOLLOWERS)).await?;
    for other in policies.iter().filter(|other| other.name != own.name) {
        let user = format!("the policy {}", other.name.as_deref().unwrap_or_default());
        users.extend(policy::listed_followers(other).into_iter().map(|follower| (follower.binding, user.clone())));
    }
    for other in others {
        let is_promoted = |phase| matches!(phase, PromotionPhase::TakingOver | PromotionPhase::Promoted);
        let objects = other
            .status
            .iter()
            .filter(|status| status.phase.is_some_and(is_promoted))
            .flat_map(|status| &status.objects);
        for reused in objects.filter(|object| object.outcome == ObjectOutcome::Reused) {
            let binding = policy::binding(&reused.kind, reused.namespace.as_deref(), &reused.name);
            users.insert(binding, format!("KarmadaPromotion {}", other.name_any()));
        }
    }
    Ok(users)
}

/// Keeps each Namespace whose deletion would take anything else with it.
pub async fn keep_namespaces_in_use(api: &Cluster, items: &mut [Item]) -> Result<(), Error> {
    let mut removed = demotion::removed_bindings(items);
    removed.extend(items.iter().filter(|item| item.is_removed()).map(|item| item.id.clone()));
    for item in items.iter_mut().filter(|item| item.id.kind == Kind::Namespace && item.outcome == Planned) {
        let Some(live) = item.live.as_ref().filter(|live| live.deletion_timestamp.is_none()) else { continue };
        if is_propagated_automatically(api, live).await? {
            item.set(Kept, "Karmada propagates it to every member, and would delete it there with everything in it");
        } else if let Some(cause) = other_content(api, &item.id.name, &removed).await? {
            item.set(Kept, cause);
        }
    }
    Ok(())
}

/// The Works of automatic propagation belong to the Namespace, and never preserve it. They stay if the label returns.
async fn is_propagated_automatically(api: &Cluster, namespace: &ObjectMeta) -> Result<bool, Error> {
    if label(namespace, SKIP_AUTO_PROPAGATION) != Some("true") {
        return Ok(true);
    }
    let works = api.list_metadata(Kind::Work, "", ListParams::default().labels(&format!("!{BINDING_ID}"))).await?;
    let mut owners = works.iter().flat_map(|work| work.owner_references.iter().flatten());
    Ok(owners.any(|owner| Some(&owner.uid) == namespace.uid.as_ref()))
}

/// Describes one object in the namespace that the demotion does not remove.
async fn other_content(api: &Cluster, namespace: &str, removed: &BTreeSet<Id>) -> Result<Option<String>, Error> {
    let served = api.namespaced_kinds().await?;
    if let Some(unavailable) = served.unavailable.first() {
        return Ok(Some(format!("the API {unavailable} does not answer, and may have objects in it")));
    }
    // A template may have another version than the one that discovery prefers.
    let key = |id: &Id| (id.kind.group().to_owned(), id.kind.name().to_owned(), id.name.clone());
    let automatic = [Kind::ServiceAccount.named("default"), Kind::ConfigMap.named("kube-root-ca.crt")];
    let ignored =
        BTreeSet::from_iter(removed.iter().filter(|id| id.namespace() == namespace).chain(&automatic).map(key));
    let kinds = Vec::from_iter(served.kinds.into_iter().filter(|kind| kind.name() != Kind::Event.name()));
    let lists =
        in_parallel(kinds.iter().map(|kind| api.list_metadata(kind.clone(), namespace, ListParams::default()))).await;
    for (kind, listed) in kinds.iter().zip(lists) {
        if let Some(other) = listed?.iter().map(|object| kind.id(object)).find(|id| !ignored.contains(&key(id))) {
            return Ok(Some(format!("Karmada still has {other} in it")));
        }
    }
    Ok(None)
}

/// Returns the Works of `bindings` that are left in one cluster's namespace.
pub async fn works_of(api: &Cluster, bindings: &BTreeSet<Id>, cluster: &str) -> Result<Vec<ObjectMeta>, Error> {
    let binding_of = |work: &ObjectMeta| match annotation(work, "clusterresourcebinding.karmada.io/name") {
        Some(name) => Some(Kind::ClusterBinding.named(name)),
        None => Some(Kind::Binding.within(
            annotation(work, "resourcebinding.karmada.io/namespace")?,
            annotation(work, "resourcebinding.karmada.io/name")?,
        )),
    };
    let mut works = api.list_metadata(Kind::Work, &execution_space(cluster), ListParams::default()).await?;
    works.retain(|work| binding_of(work).is_some_and(|binding| bindings.contains(&binding)));
    Ok(works)
}
