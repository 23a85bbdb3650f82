//! Decides the outcome of an object when Karmada already has a template of its name.

use super::template::{self, LiveObject};
use super::{Entry, Placement, policy};
use crate::api::ObjectOutcome::{Conflict, Failed, Planned, Promoted, Reused};
use crate::object::Kind;

/// Updates the entry for Karmada's template `existing`. `our_policy` is the name of the promotion's policy.
pub fn decide(entry: &mut Entry, existing: LiveObject, our_policy: &str) {
    let claimant = policy::claimant(&existing.metadata);
    let is_ours = claimant == Some((our_policy, true));
    let claimant = claimant.map(|(name, _)| name.to_owned());
    let is_applied_from_it = entry.applied_from == existing.metadata.uid;
    let is_namespace = entry.id.kind == Kind::Namespace;

    let existing = template::of(&entry.id.kind, existing);
    let differences = template::differences(&entry.template, &existing);
    if !(differences.is_empty() || is_ours || is_applied_from_it || is_namespace) {
        return entry.exclude(Conflict, format!("Karmada's template differs in {}", template::describe(&differences)));
    }
    if entry.outcome != Planned {
        return;
    }
    (entry.outcome, entry.template) = (Reused, existing);
    match claimant {
        Some(_) if is_ours => entry.outcome = Promoted,
        Some(name) if entry.parent().is_none() && !is_applied_from_it => {
            let cause = format!("the policy {name} owns its template, and has not placed it here");
            entry.exclude(Failed, format!("{cause}; add the cluster to that policy"));
        }
        Some(name) => {
            entry.placement = Placement::Borrowed;
            entry.message = Some(format!("the policy {name} places it"));
        }
        // Either Karmada propagates this namespace to every member, or a user has turned that off.
        None if is_namespace => entry.placement = Placement::None,
        None => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::ObjectOutcome::Skipped;
    use crate::promotion::IncludedBy;
    use crate::promotion::tests::parsed;

    #[test]
    fn an_existing_template_is_used_only_if_it_does_not_change_the_members_object() {
        let read = |value: &str, claim| -> LiveObject {
            parsed(json!({"metadata": {"name": "a", "uid": "1", "annotations": claim}, "data": {"key": value}}))
        };
        let entry = |kind: Kind, included_by| Entry {
            template: template::of(&kind, read("same", json!({}))),
            ..Entry::new(kind.named("a"), included_by)
        };
        let selected = || entry(Kind::ConfigMap, IncludedBy::Spec(0));
        let dependency = || entry(Kind::ConfigMap, IncludedBy::Entry { index: 0, declared: true });
        let namespace = || entry(Kind::Namespace, IncludedBy::Entry { index: 0, declared: false });
        let applied_from = |uid: &str| Entry { applied_from: Some(uid.into()), ..selected() };
        let skipped = || Entry { outcome: Skipped, placement: Placement::None, ..dependency() };

        let unclaimed = json!({});
        let ours = json!({"clusterpropagationpolicy.karmada.io/name": "ours"});
        let other = json!({"clusterpropagationpolicy.karmada.io/name": "other"});
        let namespaced = json!({"propagationpolicy.karmada.io/name": "ours"});

        let differs = "Karmada's template differs in data.key";
        let borrowed = "the policy other places it";
        let not_placed =
            "the policy other owns its template, and has not placed it here; add the cluster to that policy";
        let rows = [
            (selected(), "same", &unclaimed, (Reused, Placement::Ours, "")),
            (selected(), "changed", &unclaimed, (Conflict, Placement::None, differs)),
            (selected(), "changed", &ours, (Promoted, Placement::Ours, "")),
            (selected(), "changed", &namespaced, (Conflict, Placement::None, differs)),
            (selected(), "same", &other, (Failed, Placement::None, not_placed)),
            (applied_from("1"), "changed", &other, (Reused, Placement::Borrowed, borrowed)),
            (applied_from("2"), "changed", &other, (Conflict, Placement::None, differs)),
            (dependency(), "same", &other, (Reused, Placement::Borrowed, borrowed)),
            (dependency(), "changed", &other, (Conflict, Placement::None, differs)),
            (namespace(), "changed", &unclaimed, (Reused, Placement::None, "")),
            (namespace(), "changed", &ours, (Promoted, Placement::Ours, "")),
            (namespace(), "changed", &other, (Reused, Placement::Borrowed, borrowed)),
            (skipped(), "same", &other, (Skipped, Placement::None, "")),
            (skipped(), "changed", &other, (Conflict, Placement::None, differs)),
        ];
        for (row, (mut entry, value, claim, expected)) in rows.into_iter().enumerate() {
            decide(&mut entry, read(value, claim.clone()), "ours");
            assert_eq!((entry.outcome, entry.placement, entry.message.as_deref().unwrap_or("")), expected, "{row}");
            assert_eq!(entry.template["data"]["key"], if entry.outcome >= Reused { value } else { "same" }, "{row}");
        }
    }
}
