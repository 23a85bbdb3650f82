//! Karmada v1.19 no longer knows the old names of two values of `purgeMode`, so an upgrade renames them.
//!
//! `Graciously` was once the default, so policies hold it although nobody chose it. v1.18 knows both names.

use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use super::upgrade::crds_must_wait;
use crate::desired::Desired;
use crate::object::Kind;
use crate::state::{Minor, State};

const FIRST_WITHOUT_OLD_NAMES: Minor = Minor(1, 19);

/// Policies come first, because Karmada copies their `purgeMode` into the bindings.
pub const KINDS: [Kind; 4] = [Kind::Policy, Kind::ClusterPolicy, Kind::Binding, Kind::ClusterBinding];

/// A policy or a binding.
#[derive(Deserialize)]
pub struct WithPurgeModes {
    pub metadata: ObjectMeta,
    #[serde(default)]
    spec: Spec,
}

/// A merge patch replaces a whole list, so the tasks keep every field.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Spec {
    failover: Value,
    graceful_eviction_tasks: Option<Vec<Value>>,
}

/// The renaming is due from when the new CRDs are applied, because nobody can write an old name after that. It is over
/// when the new controller manager has run.
pub fn is_due(desired: &Desired, state: &State) -> bool {
    let has_older_data = state.versions().is_some_and(|versions| versions.karmada < FIRST_WITHOUT_OLD_NAMES);
    has_older_data && Minor::of_karmada(desired) >= FIRST_WITHOUT_OLD_NAMES && !crds_must_wait(desired, state)
}

impl WithPurgeModes {
    /// Returns a merge patch, or `None` if the object has no old name.
    pub fn patch(&self) -> Option<Value> {
        let (mut spec, mut tasks) = (json!({}), self.spec.graceful_eviction_tasks.clone());
        if let Some(name) = new_name(&self.spec.failover["application"]) {
            spec["failover"] = json!({"application": {"purgeMode": name}});
        }
        for task in tasks.iter_mut().flatten() {
            if let Some(name) = new_name(task) {
                task["purgeMode"] = json!(name);
            }
        }
        if tasks != self.spec.graceful_eviction_tasks {
            spec["gracefulEvictionTasks"] = json!(tasks);
        }
        (spec != json!({})).then(|| json!({"spec": spec}))
    }
}

fn new_name(parent: &Value) -> Option<&'static str> {
    match parent["purgeMode"].as_str()? {
        "Graciously" => Some("Gracefully"),
        "Immediately" => Some("Directly"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::upgrade::tests::{ran, step};
    use crate::desired::tests::desired;

    #[test]
    fn only_the_old_names_change() {
        let failover = |mode| json!({"failover": {"application": {"purgeMode": mode}}});
        let tasks =
            |mode| json!({"gracefulEvictionTasks": [{"purgeMode": "Never"}, {"purgeMode": mode, "new": [1]}, {}]});
        for (spec, patched) in [
            (json!({}), None),
            (json!({"failover": {"cluster": {"purgeMode": "Directly"}}}), None),
            (failover("Never"), None),
            (tasks("Directly"), None),
            (failover("Graciously"), Some(failover("Gracefully"))),
            (failover("Immediately"), Some(failover("Directly"))),
            (tasks("Immediately"), Some(tasks("Directly"))),
        ] {
            let object: WithPurgeModes = serde_json::from_value(json!({"metadata": {}, "spec": spec})).unwrap();
            assert_eq!(object.patch(), patched.map(|spec| json!({"spec": spec})), "{spec}");
        }
    }

    #[test]
    fn the_renaming_is_due_only_between_the_new_crds_and_the_new_controller_manager() {
        for (from, to, expected) in [
            ("v1.18.2", "v1.19.0", vec![false, true, false]),
            ("v1.17.5", "v1.18.2", vec![false]),
            ("v1.19.0", "v1.19.1", vec![false]),
        ] {
            let (desired, first) = (desired(json!({"tag": to})), ran(json!({"tag": from})));
            let states = std::iter::successors(Some(first), |state| Some(step(state, &desired)));
            let mut phases = Vec::from_iter(states.take(12).map(|state| is_due(&desired, &state)));
            phases.dedup();
            assert_eq!(phases, expected, "{from} {to}");
        }
    }
}
