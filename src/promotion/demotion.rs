//! Decides which of a promotion's templates can be removed from Karmada without changing any member.
//!
//! A template is deleted while the promotion's policy still claims it. If the policy went first, another policy could
//! claim the template, and delete its object in the member later. For the same reason, the policy stays for as long as
//! one of its templates does.

use std::collections::{BTreeMap, BTreeSet};

use kube::core::ObjectMeta;

use super::{MAX_REPORTED, policy, truncated};
use crate::api::DemotionOutcome::{self, Blocked, Kept, Planned, Removed};
use crate::api::{DemotedObject, DemotionReport};
use crate::karmada::{BindingSnapshot, BindingSpec, TargetCluster};
use crate::object::{Id, Kind};
use crate::observed::one_line;
use crate::ownership::{is_applied, is_created};

/// What Karmada has now.
#[derive(Default)]
pub struct Observed {
    pub policy: String,
    pub is_policy_preserving: bool,
    /// The templates that the policy names. The value is `None` if the template does not exist.
    pub templates: BTreeMap<Id, Option<ObjectMeta>>,
    /// The cluster-scoped bindings, and those in the namespaces of the templates and their followers.
    pub bindings: BTreeMap<Id, BindingSpec>,
    /// The bindings that have a Work which would delete its object.
    pub deleting_works: BTreeSet<Id>,
    /// The bindings that have a suspended Work. Karmada applies a preserved Work once more when it is deleted.
    pub suspended_works: BTreeSet<Id>,
    /// For a template's binding, another promotion or policy that relies on it.
    pub users: BTreeMap<Id, String>,
}

const SUSPENDED: &str = "its dispatching is suspended, but Karmada would still overwrite it in the members with the \
                         template; make the two equal, and end the suspension in its policy";

pub struct Item {
    pub id: Id,
    pub outcome: DemotionOutcome,
    pub message: Option<String>,
    /// The template. This is `None` if it does not exist, or if another policy has claimed it.
    pub live: Option<ObjectMeta>,
}

impl Item {
    pub fn set(&mut self, outcome: DemotionOutcome, message: impl Into<String>) {
        (self.outcome, self.message) = (outcome, Some(message.into()));
    }

    pub fn is_removed(&self) -> bool {
        matches!(self.outcome, Planned | Removed)
    }
}

pub fn plan(observed: &Observed) -> Vec<Item> {
    let mut items = Vec::from_iter(observed.templates.iter().map(|(id, live)| by_itself(id, live.as_ref(), observed)));
    // A template that stays may need others, which then stay too.
    while let removed = removed_bindings(&items)
        && let needed =
            Vec::from_iter(items.iter_mut().filter_map(|item| Some((needed_by(item, &removed, observed)?, item))))
        && !needed.is_empty()
    {
        needed.into_iter().for_each(|(user, item)| item.set(Kept, format!("{user} needs it")));
    }

    let removed = removed_bindings(&items);
    let preserves = |id: &Id, binding: &BindingSpec| {
        binding.preserve_resources_on_deletion == Some(true) && !observed.deleting_works.contains(id)
    };
    for item in items.iter_mut().filter(|item| item.outcome == Planned) {
        let id = policy::binding_of(&item.id);
        if !observed.is_policy_preserving || observed.bindings.get(&id).is_some_and(|binding| !preserves(&id, binding))
        {
            let remedy = format!("set preserveResourcesOnDeletion to true in the policy {}", observed.policy);
            item.set(Blocked, format!("Karmada would delete it in the members; {remedy}"));
        } else if observed.suspended_works.contains(&id) {
            item.set(Blocked, SUSPENDED);
        }
    }
    for (id, binding) in observed.bindings.iter().filter(|(id, _)| !removed.contains(id)) {
        let message = match lost_cluster(binding, &removed) {
            Some(cluster) if !preserves(id, binding) => format!(
                "Karmada sends it to {cluster} only for this promotion's workloads, and would delete it there; in its \
                 policy, add that cluster or set preserveResourcesOnDeletion to true"
            ),
            Some(_) if observed.suspended_works.contains(id) => SUSPENDED.into(),
            _ => continue,
        };
        items.push(Item { id: template_of(id, binding), outcome: Blocked, message: Some(message), live: None });
    }
    items
}

fn by_itself(id: &Id, live: Option<&ObjectMeta>, observed: &Observed) -> Item {
    let mut item = Item { id: id.clone(), outcome: Planned, message: None, live: live.cloned() };
    let Some(live) = live else { return Item { outcome: Removed, ..item } };
    if let Some((other, _)) = policy::claimant(live).filter(|claimant| *claimant != (&observed.policy, true)) {
        item.set(Kept, format!("the policy {other} places it"));
        item.live = None;
    } else if live.deletion_timestamp.is_some() {
        // Nothing can keep this template any more. The demotion waits until it is gone.
    } else if !is_created(live) || is_applied(live) {
        // A promotion creates its templates, whereas the operator applies its own objects.
        item.set(Kept, "the promotion did not create this template");
    } else if id.kind.name() == Kind::Crd.name() {
        item.set(Kept, "deleting a CRD would delete every object of its kind");
    } else if let Some(user) = observed.users.get(&policy::binding_of(id)) {
        item.set(Kept, format!("{user} needs it"));
    }
    item
}

/// The bindings of the templates that are removed.
pub fn removed_bindings(items: &[Item]) -> BTreeSet<Id> {
    items.iter().filter(|item| item.is_removed()).map(|item| policy::binding_of(&item.id)).collect()
}

pub fn binding_named_by(snapshot: &BindingSnapshot) -> Id {
    match snapshot.namespace.as_deref().filter(|namespace| !namespace.is_empty()) {
        Some(namespace) => Kind::Binding.within(namespace, &snapshot.name),
        None => Kind::ClusterBinding.named(&snapshot.name),
    }
}

/// Returns a workload that stays in Karmada and depends on the item. An entry whose binding is gone is outdated.
fn needed_by(item: &Item, removed: &BTreeSet<Id>, observed: &Observed) -> Option<String> {
    let is_undecided = item.outcome == Planned && item.live.as_ref()?.deletion_timestamp.is_none();
    let binding = observed.bindings.get(&policy::binding_of(&item.id)).filter(|_| is_undecided)?;
    let mut staying = binding.required_by.iter().flatten().map(binding_named_by).filter(|id| !removed.contains(id));
    staying.find_map(|id| Some(template_of(&id, observed.bindings.get(&id)?).with_namespace()))
}

/// Returns a cluster that the binding reaches only because of the bindings that go.
fn lost_cluster<'a>(binding: &'a BindingSpec, removed: &BTreeSet<Id>) -> Option<&'a str> {
    let (leaving, staying): (Vec<_>, Vec<_>) =
        binding.required_by.iter().flatten().partition(|one| removed.contains(&binding_named_by(one)));
    let names = |clusters: &'a Option<Vec<TargetCluster>>| clusters.iter().flatten().map(|one| one.name.as_str());
    let kept = BTreeSet::from_iter(names(&binding.clusters).chain(staying.iter().flat_map(|one| names(&one.clusters))));
    leaving.iter().flat_map(|one| names(&one.clusters)).find(|name| !kept.contains(name))
}

/// The result is only for messages, because its kind has no plural.
fn template_of(id: &Id, binding: &BindingSpec) -> Id {
    let Some(resource) = binding.resource.clone() else { return id.clone() };
    let kind = [resource.api_version, resource.kind, None].map(Option::unwrap_or_default);
    id.sibling(kind.into(), resource.name.unwrap_or_default())
}

pub fn report(items: &[Item]) -> DemotionReport {
    let mut counts = BTreeMap::new();
    items.iter().for_each(|item| *counts.entry(item.outcome.to_string()).or_default() += 1);
    let mut sorted = Vec::from_iter(items);
    sorted.sort_by_key(|item| item.outcome);
    let objects = sorted.into_iter().take(MAX_REPORTED).map(|item| DemotedObject {
        kind: truncated(item.id.kind.name()),
        namespace: item.id.namespace.as_deref().map(truncated),
        name: truncated(&item.id.name),
        outcome: item.outcome,
        message: item.message.as_deref().map(one_line),
    });
    DemotionReport { counts, objects: objects.collect() }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::api::PRODUCT;
    use crate::promotion::tests::parsed;

    fn binding(name: &str) -> Id {
        policy::binding_of(&Kind::Pod.within("shop", name))
    }

    fn spec(name: &str, clusters: &[&str], required_by: &[&str]) -> BindingSpec {
        let targets = |names: &[&str]| Value::from_iter(names.iter().map(|name| json!({"name": name})));
        let snapshot =
            |user: &&str| json!({"namespace": "shop", "name": binding(user).name, "clusters": targets(&["edge"])});
        parsed(json!({
            "resource": {"apiVersion": "v1", "kind": "Pod", "name": name},
            "clusters": targets(clusters),
            "requiredBy": Value::from_iter(required_by.iter().map(snapshot)),
            "preserveResourcesOnDeletion": true,
        }))
    }

    fn template(policy: &str, manager: &str, operation: &str) -> Option<ObjectMeta> {
        let annotations = json!({"clusterpropagationpolicy.karmada.io/name": policy});
        parsed(json!({"annotations": annotations, "managedFields": [{"manager": manager, "operation": operation}]}))
    }

    /// The promotion has created `a`, `b` and `c`, and each needs the next. It has borrowed `x`, which `a` needs.
    fn promoted() -> Observed {
        let templates =
            ["a", "b", "c"].map(|name| (Kind::Pod.within("shop", name), template("ours", PRODUCT, "Update")));
        let bindings = [("a", &[][..]), ("b", &["a"]), ("c", &["b"]), ("x", &["a"])]
            .map(|(name, users)| (binding(name), spec(name, if name == "x" { &[] } else { &["edge"] }, users)));
        let (templates, bindings) = (templates.into(), bindings.into());
        Observed { policy: "ours".into(), is_policy_preserving: true, templates, bindings, ..Observed::default() }
    }

    fn set_template(observed: &mut Observed, name: &str, live: Option<ObjectMeta>) {
        observed.templates.insert(Kind::Pod.within("shop", name), live);
    }

    fn set_binding(observed: &mut Observed, name: &str, clusters: &[&str], users: &[&str], preserves: bool) {
        let spec = BindingSpec { preserve_resources_on_deletion: Some(preserves), ..spec(name, clusters, users) };
        observed.bindings.insert(binding(name), spec);
    }

    #[test]
    fn only_what_the_promotion_created_and_nothing_needs_is_removed() {
        type Change = fn(&mut Observed);
        let rows: [(Change, &str); 17] = [
            (|_| {}, "Planned Planned Planned"),
            (|all| set_template(all, "a", None), "Removed Planned Planned"),
            (|all| set_template(all, "b", template("ours", "kubectl", "Update")), "Planned Kept Kept"),
            (|all| set_template(all, "c", template("ours", PRODUCT, "Apply")), "Planned Planned Kept"),
            (|all| set_template(all, "a", template("theirs", PRODUCT, "Update")), "Kept Kept Kept"),
            (|all| all.users = [(binding("b"), "KarmadaPromotion other".into())].into(), "Planned Kept Kept"),
            (|all| set_binding(all, "b", &["edge"], &["a", "x"], true), "Planned Kept Kept"),
            (|all| set_binding(all, "b", &["edge"], &["a", "deleted"], true), "Planned Planned Planned"),
            (
                |all| drop(all.templates.insert(Kind::Crd.named("a"), template("ours", PRODUCT, "Update"))),
                "Kept Planned Planned Planned",
            ),
            (|all| all.suspended_works = [binding("a")].into(), "Blocked Planned Planned"),
            (|all| all.suspended_works = [binding("x")].into(), "Planned Planned Planned Blocked"),
            (|all| all.is_policy_preserving = false, "Blocked Blocked Blocked"),
            (|all| set_binding(all, "b", &["edge"], &["a"], false), "Planned Blocked Planned"),
            (|all| all.deleting_works = [binding("c")].into(), "Planned Planned Blocked"),
            (|all| set_binding(all, "x", &["other"], &["a"], false), "Planned Planned Planned Blocked"),
            (|all| set_binding(all, "x", &["edge"], &["a"], false), "Planned Planned Planned"),
            (|all| all.deleting_works = [binding("x")].into(), "Planned Planned Planned Blocked"),
        ];
        for (row, (change, expected)) in rows.into_iter().enumerate() {
            let mut observed = promoted();
            change(&mut observed);
            let outcomes = Vec::from_iter(plan(&observed).iter().map(|item| item.outcome.to_string()));
            assert_eq!(outcomes.join(" "), expected, "row {row}");
        }
    }

    #[test]
    fn the_report_begins_with_what_blocks_and_names_who_needs_a_template() {
        let mut observed = promoted();
        set_binding(&mut observed, "c", &["edge"], &["x"], true);
        set_binding(&mut observed, "x", &[], &["a"], false);
        let objects = report(&plan(&observed)).objects;
        assert_eq!(Vec::from_iter(objects.iter().map(|one| &one.name)), ["x", "c", "a", "b"]);
        assert_eq!(objects[1].message.as_deref(), Some("Pod shop/x needs it"));
    }
}
