//! Renders a promotion's policy and its templates, and decides which bindings must follow others.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::Taint;
use kube::ResourceExt;
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Entry, IncludedBy, Placement};
use crate::api::{KarmadaPromotion, KarmadaPromotionSpec, OUTAGE_TAINTS};
use crate::karmada::{BindingSnapshot, BindingSpec, ResourceSelector, TargetCluster};
use crate::object::{Digest, Id, Kind, Object, annotation, text_map, to_json, without_nulls};

pub const SKIP_AUTO_PROPAGATION: &str = "namespace.karmada.io/skip-auto-propagation";
pub const RETAIN_REPLICAS: &str = "resourcetemplate.karmada.io/retain-replicas";
/// Karmada records in this label and these annotations which policy has claimed a template.
pub const ID_LABEL: &str = "clusterpropagationpolicy.karmada.io/permanent-id";
const NAME_ANNOTATION: &str = "clusterpropagationpolicy.karmada.io/name";
const NAMESPACED_NAME_ANNOTATION: &str = "propagationpolicy.karmada.io/name";

/// Marks a policy whose templates have all been created. The operator never creates them again.
pub const COMPLETE_ANNOTATION: &str = "karmada-install.io/complete";
/// A label and an annotation on a policy. The label holds the format's version. The annotation lists the [`Follower`]s.
pub const FOLLOWERS: &str = "karmada-install.io/followers";
pub const FOLLOWERS_FORMAT: &str = "1";

/// The name has a hash of the cluster and of what is selected, so a change to either starts a new promotion.
pub fn name(promotion: &KarmadaPromotion) -> String {
    let KarmadaPromotionSpec { cluster, resources, namespaces, .. } = &promotion.spec;
    // An empty list of namespaces stays out of the hash, so that existing policies keep their names.
    let selected =
        if namespaces.is_empty() { json!([cluster, resources]) } else { json!([cluster, resources, namespaces]) };
    let selected = without_nulls(selected);
    format!("{}-{:.8}", promotion.name_any(), Digest::of(&selected).to_string())
}

/// Returns the name of the policy that has claimed the template, and whether it is a ClusterPropagationPolicy.
pub fn claimant(template: &ObjectMeta) -> Option<(&str, bool)> {
    let name = |key: &str| annotation(template, key);
    name(NAMESPACED_NAME_ANNOTATION).map(|name| (name, false)).or(name(NAME_ANNOTATION).map(|name| (name, true)))
}

pub fn selector(id: &Id) -> ResourceSelector {
    let (api_version, kind) = (id.kind.api_version().into(), id.kind.name().into());
    let Id { namespace, name, .. } = id.clone();
    ResourceSelector { api_version, kind, namespace, name: Some(name), unknown: Map::new() }
}

/// Returns the one object that a selector names, if it has the form that a promotion writes. The kind has no plural.
pub fn named_by(selector: &ResourceSelector) -> Option<Id> {
    let name = selector.name.clone().filter(|name| !name.is_empty() && selector.unknown.is_empty())?;
    let kind = [selector.api_version.clone(), selector.kind.clone(), String::new()].into();
    Some(Id { kind, namespace: selector.namespace.clone().filter(|namespace| !namespace.is_empty()), name })
}

/// The policy selects every object by name, because Karmada propagates neither indirect dependencies nor the namespace.
///
/// The workloads already run in the cluster, so the policy tolerates its `taints`.
pub fn object(
    name: &str,
    cluster: &str,
    taints: &[Taint],
    selectors: &[ResourceSelector],
    followers: &[Follower],
) -> Object {
    let lasting = taints.iter().filter(|taint| !OUTAGE_TAINTS.contains(&taint.key.as_str()));
    let tolerations =
        Vec::from_iter(lasting.map(|taint| json!({"key": taint.key, "operator": "Exists", "effect": taint.effect})));
    let placement = json!({
        "clusterAffinity": {"clusterNames": [cluster]},
        "clusterTolerations": (!tolerations.is_empty()).then_some(tolerations),
    });
    let spec = json!({
        "resourceSelectors": selectors,
        "placement": without_nulls(placement),
        "conflictResolution": "Overwrite",
        "preserveResourcesOnDeletion": true,
        "propagateDeps": true,
    });
    let mut metadata = ObjectMeta::default();
    if !followers.is_empty() {
        metadata.labels = Some(text_map([(FOLLOWERS, FOLLOWERS_FORMAT)]));
        metadata.annotations = Some(text_map([(FOLLOWERS, &json!(followers).to_string())]));
    }
    Object::new(Kind::ClusterPolicy.named(name), metadata, json!({"spec": spec}))
}

/// Marks the template as claimed by the policy before it is created, so that no other policy can claim it.
pub fn claimed(id: &Id, mut template: Value, policy: &ObjectMeta) -> Object {
    let metadata = &mut template["metadata"];
    metadata["labels"][ID_LABEL] = json!(policy.labels.as_ref().and_then(|labels| labels.get(ID_LABEL)));
    metadata["annotations"][NAME_ANNOTATION] = json!(policy.name);
    if id.kind == Kind::Namespace {
        metadata["labels"][SKIP_AUTO_PROPAGATION] = json!("true");
    }
    Object::from_json(id.clone(), to_json(&template))
}

pub fn binding(kind: &str, namespace: Option<&str>, name: &str) -> Id {
    let name = format!("{name}-{kind}").replace(':', ".").to_lowercase();
    namespace.map_or_else(|| Kind::ClusterBinding.named(&name), |namespace| Kind::Binding.within(namespace, &name))
}

pub fn binding_of(template: &Id) -> Id {
    binding(template.kind.name(), template.namespace.as_deref(), &template.name)
}

/// A binding of another policy that must reach every cluster of `leader`, which is a binding of the promotion's policy.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Follower {
    pub binding: Id,
    pub leader: Id,
}

/// Reads the followers that a policy lists. An entry that does not name two bindings is ignored.
pub fn listed_followers(policy: &ObjectMeta) -> Vec<Follower> {
    let mut all: Vec<Follower> =
        annotation(policy, FOLLOWERS).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let is_binding = |id: &Id| matches!(id.kind, Kind::Binding | Kind::ClusterBinding);
    all.retain(|one| is_binding(&one.binding) && is_binding(&one.leader));
    all
}

/// Karmada itself propagates only the dependencies that its interpreters name, and only within one namespace.
pub fn followers(entries: &[Entry]) -> Vec<Follower> {
    let follower = |entry: &Entry| {
        let IncludedBy::Entry { index, declared } = entry.included_by else { return None };
        let mut ancestors =
            std::iter::successors(Some(&entries[index]), |one| one.parent().map(|index| &entries[index]));
        let leader = ancestors.find(|one| one.placement == Placement::Ours)?;
        let is_propagated_by_karmada = declared
            && leader.id == entries[index].id
            && leader.id.namespace.is_some()
            && leader.id.namespace == entry.id.namespace;
        (!is_propagated_by_karmada).then(|| Follower { binding: binding_of(&entry.id), leader: binding_of(&leader.id) })
    };
    entries.iter().filter(|entry| entry.placement == Placement::Borrowed).filter_map(follower).collect()
}

/// Returns the follower's new `requiredBy` with the leader's clusters, or `None` if nothing changes.
///
/// Other workloads may need the object too. So a cluster is removed from the list only if Karmada preserves the object
/// in that cluster.
pub fn required_by(follower: BindingSpec, leader: &Id, clusters: &[TargetCluster]) -> Option<Vec<BindingSnapshot>> {
    let mut all = follower.required_by.unwrap_or_default();
    let is_leader = |one: &mut BindingSnapshot| one.name == leader.name && one.namespace == leader.namespace;
    let before = all.extract_if(.., is_leader).last().and_then(|one| one.clusters).unwrap_or_default();
    let names = HashSet::<_>::from_iter(clusters.iter().map(|cluster| &cluster.name));
    let is_preserved = follower.preserve_resources_on_deletion == Some(true);
    let kept = before.iter().filter(|cluster| !is_preserved && !names.contains(&cluster.name));
    let wanted: Vec<_> = clusters.iter().chain(kept).cloned().collect();
    (wanted != before).then(|| {
        let Id { namespace, name, .. } = leader.clone();
        all.push(BindingSnapshot { namespace, name, clusters: Some(wanted), unknown: Map::new() });
        all
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::promotion::tests::{entry, parsed};

    #[test]
    fn only_dependencies_that_karmada_does_not_propagate_become_followers() {
        let below = |index, declared| IncludedBy::Entry { index, declared };
        let entries = [
            entry(Kind::Deployment.within("a", "web"), IncludedBy::Spec(0), Placement::Ours),
            entry(Kind::Namespace.named("a"), below(0, false), Placement::Borrowed),
            entry(Kind::ServiceAccount.within("a", "web"), below(0, true), Placement::Borrowed),
            entry(Kind::Secret.within("a", "pull"), below(2, false), Placement::Borrowed),
            entry(Kind::ConfigMap.within("b", "shared"), below(0, true), Placement::Borrowed),
            entry(Kind::ConfigMap.within("a", "own"), below(0, true), Placement::Ours),
        ];
        let all = followers(&entries);
        assert_eq!(
            all.iter().map(|one| &one.binding.name).collect::<Vec<_>>(),
            ["a-namespace", "pull-secret", "shared-configmap"]
        );
        assert!(all.iter().all(|one| one.leader == Kind::Binding.within("a", "web-deployment")));
    }

    #[test]
    fn a_follower_gets_its_leaders_clusters_once_and_leaves_one_only_if_it_is_preserved_there() {
        let (leader, first, second) =
            (Kind::Binding.within("a", "web"), json!({"name": "edge1"}), json!({"name": "edge2"}));
        let update = |before: &Value, preserved, cluster: &Value| {
            let follower = parsed(json!({"requiredBy": before, "preserveResourcesOnDeletion": preserved}));
            json!(required_by(follower, &leader, &[parsed(cluster.clone())]))
        };
        let other = json!({"namespace": "a", "name": "other", "future": 1});
        let both = update(&json!([other]), false, &first);
        assert_eq!(both, json!([other, {"namespace": "a", "name": "web", "clusters": [first]}]));
        assert_eq!(update(&both, false, &first), Value::Null);
        let moved = |preserved| update(&both, preserved, &second)[1]["clusters"].take();
        assert_eq!((moved(true), moved(false)), (json!([second]), json!([second, first])));
    }

    #[test]
    fn format_1_of_followers_stays_readable() {
        let stored = r#"[{
            "binding": {"kind": ["work.karmada.io/v1alpha2", "ClusterResourceBinding", "clusterresourcebindings"],
                "namespace": null, "name": "a-namespace"},
            "leader": {"kind": ["work.karmada.io/v1alpha2", "ResourceBinding", "resourcebindings"],
                "namespace": "a", "name": "web-deployment"}}]"#;
        let expected =
            Follower { binding: binding("Namespace", None, "a"), leader: binding("Deployment", Some("a"), "web") };
        assert_eq!(serde_json::from_str::<Vec<Follower>>(stored).unwrap(), [expected]);
    }
}
