//! Karmada v1.19 no longer knows the old names of two values of `purgeMode`, so an upgrade renames them.
//!
//! `Graciously` was once the default, so policies hold it although nobody chose it. v1.18 knows both names.

use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::object::Kind;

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
}
