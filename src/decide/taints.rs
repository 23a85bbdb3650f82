//! Merges a member's taints with those that Karmada and its users put on the Cluster.
//!
//! Server-side apply treats the list as one value. So an annotation records which of the taints are the member's.

use k8s_openapi::api::core::v1::Taint;

use crate::karmada::KarmadaCluster;
use crate::object::annotation;

/// The value is a list such as `gpu:NoSchedule,example.com/drain:NoExecute`.
const ANNOTATION: &str = "karmada-install.io/taints";

pub fn annotation_for(taints: &[Taint]) -> (String, String) {
    (ANNOTATION.into(), Vec::from_iter(taints.iter().map(name)).join(","))
}

/// A Cluster has at most one taint with a given key and effect.
fn name(taint: &Taint) -> String {
    format!("{}:{}", taint.key, taint.effect)
}

/// Adds the taints of others to `wanted`. It then applies only to this version of `live`, so that it cannot undo a
/// later change of the list.
pub fn merge(wanted: &mut KarmadaCluster, live: &KarmadaCluster) {
    let live_taints = live.spec.taints.as_deref().unwrap_or_default();
    if live_taints.is_empty() && wanted.spec.taints.is_none() {
        return;
    }
    let earlier = Vec::from_iter(annotation(&live.metadata, ANNOTATION).unwrap_or_default().split(','));
    let mut missing = wanted.spec.taints.take().unwrap_or_default();
    let mut merged = Vec::new();
    for taint in live_taints {
        match missing.extract_if(.., |ours| name(ours) == name(taint)).next() {
            // A toleration's seconds count from `timeAdded`, so that time must not change.
            Some(ours) => merged.push(Taint { value: ours.value, ..taint.clone() }),
            None if earlier.contains(&name(taint).as_str()) => {}
            None => merged.push(taint.clone()),
        }
    }
    merged.extend(missing);
    wanted.spec.taints = Some(merged);
    wanted.metadata.resource_version.clone_from(&live.metadata.resource_version);
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_the_members_own_taints_are_added_changed_and_removed() {
        let taint = |key: &str, value: &str| json!({"key": key, "value": value, "effect": "NoExecute"});
        let since = |mut taint: Value| {
            taint["timeAdded"] = json!("2026-01-01T00:00:00Z");
            taint
        };
        let (ours, changed, theirs) = (taint("ours", "1"), taint("ours", "2"), taint("theirs", "1"));
        for (wanted, earlier, live, expected) in [
            (Value::Null, "", Value::Null, Value::Null),
            (json!([ours]), "", Value::Null, json!([ours])),
            (json!([ours]), "", json!([theirs]), json!([theirs, ours])),
            (Value::Null, "", json!([theirs]), json!([theirs])),
            (json!([changed]), "ours:NoExecute", json!([since(ours.clone())]), json!([since(changed.clone())])),
            (Value::Null, "ours:NoExecute", json!([ours, theirs]), json!([theirs])),
            (Value::Null, "ours:NoExecute", json!([ours]), json!([])),
            (Value::Null, "ours:NoSchedule", json!([ours]), json!([ours])),
        ] {
            let cluster = |metadata: Value, taints: &Value| -> KarmadaCluster {
                serde_json::from_value(json!({"metadata": metadata, "spec": {"taints": taints}})).unwrap()
            };
            let mut merged = cluster(json!({}), &wanted);
            merge(&mut merged, &cluster(json!({"resourceVersion": "7", "annotations": {ANNOTATION: earlier}}), &live));
            assert_eq!(json!(merged.spec.taints), expected, "{wanted} {earlier} {live}");
            assert_eq!(merged.metadata.resource_version.is_some(), !expected.is_null());
        }
    }
}
