//! Decides which objects a takeover still waits for.

use std::collections::BTreeMap;

use super::policy;
use crate::karmada::{BindingStatus, ResourceSelector};
use crate::object::{Id, Kind};
use crate::observed::one_line;

/// An object that Karmada has not applied in the member.
pub struct Pending<'a> {
    pub selector: &'a ResourceSelector,
    pub name: &'a str,
    pub has_binding: bool,
    /// Karmada's reason, if it gives one.
    failure: Option<String>,
}

/// Returns `None` if Karmada has applied the selector's template in `cluster`.
pub fn pending<'a>(
    selector: &'a ResourceSelector,
    bindings: &BTreeMap<Id, BindingStatus>,
    cluster: &str,
) -> Option<Pending<'a>> {
    let name = selector.name.as_deref().unwrap_or_default();
    let Some(status) = bindings.get(&policy::binding(&selector.kind, selector.namespace.as_deref(), name)) else {
        return Some(Pending { selector, name, has_binding: false, failure: None });
    };
    let in_cluster = status.aggregated_status.iter().flatten().find(|one| one.cluster_name == cluster);
    if in_cluster.is_some_and(|one| one.applied == Some(true)) {
        return None;
    }
    let scheduled = status.conditions.iter().flatten().find(|one| one.r#type == "Scheduled");
    let not_scheduled = scheduled.filter(|one| one.status == "False").and_then(|one| one.message.as_deref());
    let failure = in_cluster.and_then(|one| one.applied_message.as_deref()).or(not_scheduled);
    // Hide the member's error message for a Secret, because it may quote the Secret.
    let failure = failure.filter(|_| selector.kind != Kind::Secret.name()).map(one_line);
    Some(Pending { selector, name, has_binding: true, failure })
}

/// Returns `None` if no object is pending. The message names one object, and prefers one that has failed.
pub fn waiting_message(pending: &[Pending], total: usize) -> Option<String> {
    let Pending { selector, name, failure, .. } = pending.iter().max_by_key(|one| one.failure.is_some())?;
    let detail = match failure {
        Some(failure) => format!("{} {name}: {failure}", selector.kind),
        None => format!("waiting for {} {name}", selector.kind),
    };
    Some(format!("Karmada has applied {} of {total} objects; {detail}", total - pending.len()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::promotion::tests::parsed;

    #[test]
    fn a_takeover_waits_for_each_object_that_is_not_applied_in_its_cluster() {
        let applied_in = |cluster| json!({"aggregatedStatus": [{"clusterName": cluster, "applied": true}]});
        let scheduled = |status| json!({"conditions": [{"type": "Scheduled", "status": status, "message": "no fit"}]});
        let applied = applied_in("edge");
        let mut refused = scheduled("False");
        refused["aggregatedStatus"] = json!([{"clusterName": "edge", "appliedMessage": "not\n  allowed"}]);
        let selectors = [Kind::Pod.within("a", "web"), Kind::Namespace.named("a"), Kind::Secret.within("a", "key")]
            .map(|id| (policy::selector(&id), policy::binding(id.kind.name(), id.namespace.as_deref(), &id.name)));
        // Each row has the statuses of the three bindings. Null means that the binding does not exist.
        for (statuses, expected) in [
            ([&applied, &applied, &applied], None),
            ([&Value::Null, &applied, &applied], Some((2, "waiting for Pod web"))),
            ([&json!({"conditions": null}), &json!({}), &applied], Some((1, "waiting for Namespace a"))),
            ([&applied_in("other"), &applied, &applied], Some((2, "waiting for Pod web"))),
            ([&scheduled("True"), &applied, &applied], Some((2, "waiting for Pod web"))),
            ([&scheduled("False"), &applied, &applied], Some((2, "Pod web: no fit"))),
            ([&refused, &Value::Null, &Value::Null], Some((0, "Pod web: not allowed"))),
            ([&applied, &applied, &refused], Some((2, "waiting for Secret key"))),
        ] {
            let existing = selectors.iter().zip(statuses).filter(|(_, status)| !status.is_null());
            let bindings = existing.map(|((_, binding), status)| (binding.clone(), parsed(status.clone()))).collect();
            let all = Vec::from_iter(selectors.iter().filter_map(|(selector, _)| pending(selector, &bindings, "edge")));
            let expected =
                expected.map(|(count, detail)| format!("Karmada has applied {count} of 3 objects; {detail}"));
            assert_eq!(waiting_message(&all, 3), expected);
            assert_eq!(all.iter().filter(|one| !one.has_binding).count(), 3 - bindings.len());
        }
    }
}
