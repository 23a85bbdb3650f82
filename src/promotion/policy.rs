//! The policy that a promotion makes, the templates under it, and what Karmada's bindings say of them.

use std::collections::HashSet;

use kube::ResourceExt;
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Entry, IncludedBy, Placement};
use crate::api::KarmadaPromotion;
use crate::object::{Digest, Id, Kind, Object, text_map, to_json, without_nulls};

pub const SKIP_AUTO_PROPAGATION: &str = "namespace.karmada.io/skip-auto-propagation";
pub const RETAIN_REPLICAS: &str = "resourcetemplate.karmada.io/retain-replicas";
/// Karmada's marks of the policy that has a template.
pub const ID_LABEL: &str = "clusterpropagationpolicy.karmada.io/permanent-id";
const NAME_ANNOTATION: &str = "clusterpropagationpolicy.karmada.io/name";
const NAMESPACED_NAME_ANNOTATION: &str = "propagationpolicy.karmada.io/name";

/// On a policy: all its templates have been created, and none is ever created again.
pub const COMPLETE_ANNOTATION: &str = "karmada-install.io/complete";
/// On a policy: the label has the version of the format, and the annotation the [`Follower`]s.
pub const FOLLOWERS: &str = "karmada-install.io/followers";
pub const FOLLOWERS_FORMAT: &str = "1";

/// It changes with what is selected, so that a changed spec is a promotion of its own.
pub fn name(promotion: &KarmadaPromotion) -> String {
    let selected = without_nulls(json!([promotion.spec.cluster, promotion.spec.resources]));
    format!("{}-{:.8}", promotion.name_any(), Digest::of(&selected).to_string())
}

/// The name of the policy that has the template, and whether that is a ClusterPropagationPolicy.
pub fn claimant(template: &Value) -> Option<(&str, bool)> {
    let name = |key| template["metadata"]["annotations"][key].as_str();
    name(NAMESPACED_NAME_ANNOTATION).map(|name| (name, false)).or(name(NAME_ANNOTATION).map(|name| (name, true)))
}

pub fn selector(id: &Id) -> Value {
    without_nulls(
        json!({"apiVersion": id.kind.api_version(), "kind": id.kind.name(), "namespace": id.namespace, "name": id.name}),
    )
}

/// It names every object, since Karmada itself follows neither the dependencies of a dependency nor a namespace.
pub fn object(name: &str, cluster: &str, selectors: &[Value], followers: &[Follower]) -> Object {
    let spec = json!({
        "resourceSelectors": selectors,
        "placement": {"clusterAffinity": {"clusterNames": [cluster]}},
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

/// The template, marked as the policy's from its first moment. No other policy then gets a chance at it.
pub fn claimed(id: &Id, mut template: Value, policy: &ObjectMeta) -> Object {
    let metadata = &mut template["metadata"];
    metadata["labels"][ID_LABEL] = json!(policy.labels.as_ref().and_then(|labels| labels.get(ID_LABEL)));
    metadata["annotations"][NAME_ANNOTATION] = json!(policy.name);
    if id.kind == Kind::Namespace {
        metadata["labels"][SKIP_AUTO_PROPAGATION] = json!("true");
    }
    Object { id: id.clone(), json: to_json(&template) }
}

pub fn binding(kind: &str, namespace: Option<&str>, name: &str) -> Id {
    let name = format!("{name}-{kind}").replace(':', ".").to_lowercase();
    namespace.map_or_else(|| Kind::ClusterBinding.named(&name), |namespace| Kind::Binding.within(namespace, &name))
}

/// A binding of another policy's that must go wherever one of ours goes.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Follower {
    pub binding: Id,
    pub leader: Id,
}

/// Karmada sends along only what its interpreters name, and only within a namespace.
pub fn followers(entries: &[Entry]) -> Vec<Follower> {
    let binding = |id: &Id| binding(id.kind.name(), id.namespace.as_deref(), &id.name);
    let follower = |entry: &Entry| {
        let IncludedBy::Entry { index, declared } = entry.included_by else { return None };
        let mut ancestors =
            std::iter::successors(Some(&entries[index]), |one| one.parent().map(|index| &entries[index]));
        let leader = ancestors.find(|one| one.placement == Placement::Ours)?;
        let is_sent_along = declared
            && leader.id == entries[index].id
            && leader.id.namespace.is_some()
            && leader.id.namespace == entry.id.namespace;
        (!is_sent_along).then(|| Follower { binding: binding(&entry.id), leader: binding(&leader.id) })
    };
    entries.iter().filter(|entry| entry.placement == Placement::Borrowed).filter_map(follower).collect()
}

/// The follower's `requiredBy` with the leader's clusters, unless it has them already.
///
/// Other workloads may need the object too, so it leaves a cluster only if that does not delete it there.
pub fn required_by(follower: &Value, leader: &Id, clusters: &[Value]) -> Option<Vec<Value>> {
    let mut all = follower["spec"]["requiredBy"].as_array().cloned().unwrap_or_default();
    let is_leaders =
        |one: &mut Value| one["name"] == leader.name && one["namespace"].as_str() == leader.namespace.as_deref();
    let had =
        all.extract_if(.., is_leaders).last().and_then(|one| one["clusters"].as_array().cloned()).unwrap_or_default();
    let names = HashSet::<_>::from_iter(clusters.iter().map(|cluster| &cluster["name"]));
    let stays = |one: &&Value| follower["spec"]["preserveResourcesOnDeletion"] != true && !names.contains(&one["name"]);
    let wanted: Vec<_> = clusters.iter().chain(had.iter().filter(stays)).cloned().collect();
    (wanted != had).then(|| {
        all.push(without_nulls(json!({"namespace": leader.namespace, "name": leader.name, "clusters": wanted})));
        all
    })
}

/// Whether Karmada has applied the binding's template in `cluster`; if not, the reason if it gives one.
pub fn applied(binding: &Value, cluster: &str) -> Result<(), Option<String>> {
    let status = &binding["status"];
    let find = |list: &str, field: &str, value: &str| status[list].as_array()?.iter().find(|one| one[field] == value);
    let there = find("aggregatedStatus", "clusterName", cluster);
    if there.is_some_and(|there| there["applied"] == true) {
        return Ok(());
    }
    let unscheduled = find("conditions", "type", "Scheduled").filter(|scheduled| scheduled["status"] == "False");
    let reason = there
        .and_then(|there| there["appliedMessage"].as_str())
        .or(unscheduled.and_then(|found| found["message"].as_str()));
    Err(reason.map(Into::into))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::promotion::tests::entry;

    #[test]
    fn only_what_karmada_would_not_send_along_follows_a_workload() {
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
            (Kind::Binding.within("a", "web"), [json!({"name": "edge1"})], [json!({"name": "edge2"})]);
        let with = |required_by: &[Value], preserved| json!({"spec": {"requiredBy": required_by, "preserveResourcesOnDeletion": preserved}});
        let both = required_by(&with(&[json!({"namespace": "a", "name": "other"})], false), &leader, &first).unwrap();
        assert_eq!((both.len(), required_by(&with(&both, false), &leader, &first)), (2, None));
        let moved = |preserved| required_by(&with(&both, preserved), &leader, &second).unwrap()[1]["clusters"].take();
        assert_eq!((moved(true), moved(false)), (json!(second), json!([second[0], first[0]])));
    }

    #[test]
    fn format_1_of_followers_stays_readable() {
        let stored = r#"[{"binding": {"kind": ["work.karmada.io/v1alpha2", "ClusterResourceBinding", "clusterresourcebindings"], "namespace": null, "name": "a-namespace"},
            "leader": {"kind": ["work.karmada.io/v1alpha2", "ResourceBinding", "resourcebindings"], "namespace": "a", "name": "web-deployment"}}]"#;
        let expected =
            Follower { binding: binding("Namespace", None, "a"), leader: binding("Deployment", Some("a"), "web") };
        assert_eq!(serde_json::from_str::<Vec<Follower>>(stored).unwrap(), [expected]);
    }
}
