//! The parts of a promotion that need no I/O: templates, the policy, the choice of interpreter, and the report.

pub mod demotion;
pub mod existing;
pub mod interpreters;
pub mod namespace;
pub mod notes;
pub mod obstacles;
pub mod policy;
pub mod scratch;
pub mod services;
pub mod takeover;
pub mod template;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::api::{ObjectOutcome, ObjectReport};
use crate::object::{Id, Kind};

const MAX_REPORTED: usize = 500;

/// One object that a promotion has selected or found as a dependency.
pub struct Entry {
    pub id: Id,
    pub included_by: IncludedBy,
    pub outcome: ObjectOutcome,
    pub message: Option<String>,
    /// What the user should know if the object is promoted.
    pub notes: Vec<String>,
    /// The template that Karmada has or would get. Null if the object was not read from the member.
    pub template: Value,
    pub placement: Placement,
    /// If Karmada has applied the object in the member, the UID of its template.
    pub applied_from: Option<String>,
    /// Whether this is a Service whose IP families Karmada's API server refuses. An override then holds them.
    pub overrides_ip_families: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum IncludedBy {
    /// The index in `spec.resources`.
    Spec(usize),
    /// The index in `spec.namespaces`.
    Namespace(usize),
    /// The index of an earlier entry. `declared` means that Karmada's interpreter named this object as a dependency.
    /// Karmada then propagates it together with that entry.
    Entry { index: usize, declared: bool },
}

/// Which policy places an object's template.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    /// This promotion's policy.
    Ours,
    /// Another policy. In Karmada, a template belongs to only one policy.
    Borrowed,
    None,
}

impl Entry {
    pub fn new(id: Id, included_by: IncludedBy) -> Self {
        Self {
            id,
            included_by,
            outcome: ObjectOutcome::Planned,
            message: None,
            notes: Vec::new(),
            template: Value::Null,
            placement: Placement::Ours,
            applied_from: None,
            overrides_ip_families: false,
        }
    }

    /// Returns the template as Karmada's API server accepts it.
    pub fn storable(&self, template: Value) -> Value {
        if self.overrides_ip_families { services::without_ip_families(template) } else { template }
    }

    fn full_message(&self) -> Option<String> {
        let notes = self.notes.iter().filter(|_| self.placement == Placement::Ours);
        let parts = Vec::from_iter(self.message.iter().chain(notes).map(String::as_str));
        (!parts.is_empty()).then(|| crate::observed::one_line(&parts.join("; ")))
    }

    /// Sets the outcome and the message, and leaves the object out of the promotion's policy.
    pub fn exclude(&mut self, outcome: ObjectOutcome, message: impl Into<String>) {
        (self.outcome, self.message, self.placement) = (outcome, Some(message.into()), Placement::None);
    }

    pub fn parent(&self) -> Option<usize> {
        match self.included_by {
            IncludedBy::Spec(_) | IncludedBy::Namespace(_) => None,
            IncludedBy::Entry { index, .. } => Some(index),
        }
    }
}

/// Returns the entries that need a template, in batches. Namespaces come first, and then the deepest dependencies. This
/// way, the bindings of a workload's dependencies exist before its own.
pub fn creation_order(entries: &mut [Entry]) -> Vec<Vec<&mut Entry>> {
    let (mut depths, mut batches) = (Vec::<usize>::new(), BTreeMap::<_, Vec<_>>::new());
    for entry in entries {
        let depth = match entry.parent() {
            _ if entry.id.kind == Kind::Namespace => usize::MAX,
            Some(parent) => depths[parent].saturating_add(1),
            None => 0,
        };
        depths.push(depth);
        if entry.outcome == ObjectOutcome::Planned {
            batches.entry(depth).or_default().push(entry);
        }
    }
    batches.into_values().rev().collect()
}

/// Returns the count of each outcome, and a limited list of objects. Objects that need attention have priority.
pub fn report(entries: &[Entry]) -> (BTreeMap<String, i32>, Vec<ObjectReport>) {
    let mut counts = BTreeMap::new();
    entries.iter().for_each(|entry| *counts.entry(entry.outcome.to_string()).or_default() += 1);
    let mut reported: Vec<_> = entries.iter().enumerate().collect();
    reported.sort_by_key(|(_, entry)| (entry.outcome, entry.notes.is_empty()));
    reported.truncate(MAX_REPORTED);
    reported.sort_by_key(|(index, _)| *index);
    let objects = reported.into_iter().map(|(_, entry)| ObjectReport {
        api_version: truncated(entry.id.kind.api_version()),
        kind: truncated(entry.id.kind.name()),
        namespace: entry.id.namespace.as_deref().map(truncated),
        name: truncated(&entry.id.name),
        included_by: match entry.included_by {
            IncludedBy::Spec(index) => format!("spec.resources[{index}]"),
            IncludedBy::Namespace(index) => format!("spec.namespaces[{index}]"),
            IncludedBy::Entry { index, .. } => entries[index].id.with_namespace(),
        },
        outcome: entry.outcome,
        message: entry.full_message(),
    });
    (counts, objects.collect())
}

/// Names come from members, so a report limits their length.
fn truncated(text: &str) -> String {
    text[..text.floor_char_boundary(320)].to_owned()
}

/// Returns a text such as `1 absent, 3 promoted`.
pub fn tally(counts: &BTreeMap<String, i32>) -> String {
    counts.iter().map(|(outcome, count)| format!("{count} {}", outcome.to_lowercase())).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn entry(id: Id, included_by: IncludedBy, placement: Placement) -> Entry {
        Entry { outcome: ObjectOutcome::Promoted, placement, ..Entry::new(id, included_by) }
    }

    pub fn parsed<T: serde::de::DeserializeOwned>(value: Value) -> T {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn namespaces_are_created_first_and_then_the_deepest_dependencies() {
        let selected = |kind: Kind, name: &str| Entry::new(kind.named(name), IncludedBy::Spec(0));
        let below =
            |index, kind: Kind, name: &str| Entry::new(kind.named(name), IncludedBy::Entry { index, declared: true });
        let reused = |entry| Entry { outcome: ObjectOutcome::Reused, ..entry };
        let web = || selected(Kind::Pod, "web");
        let account = || below(0, Kind::ServiceAccount, "account");
        for (mut entries, expected) in [
            (vec![web(), selected(Kind::Pod, "db")], "web db"),
            (vec![web(), selected(Kind::Namespace, "shop")], "shop, web"),
            (vec![web(), account(), below(0, Kind::Secret, "key")], "account key, web"),
            (
                vec![web(), below(0, Kind::Namespace, "shop"), account(), below(2, Kind::Secret, "pull")],
                "shop, pull, account, web",
            ),
            (
                vec![web(), reused(account()), below(0, Kind::Secret, "key"), below(1, Kind::Secret, "pull")],
                "pull, key, web",
            ),
            (vec![reused(web())], ""),
        ] {
            let names = |batch: Vec<&mut Entry>| Vec::from_iter(batch.iter().map(|one| &*one.id.name)).join(" ");
            assert_eq!(Vec::from_iter(creation_order(&mut entries).into_iter().map(names)).join(", "), expected);
        }
    }

    #[test]
    fn a_large_report_is_truncated_and_keeps_the_objects_that_need_attention() {
        let one =
            |number: i32| entry(Kind::Secret.within("a", number.to_string()), IncludedBy::Spec(0), Placement::Ours);
        let mut entries: Vec<_> = (0..5000).map(one).collect();
        entries[4321].exclude(ObjectOutcome::Conflict, "x".repeat(100_000));
        let (counts, objects) = report(&entries);
        assert_eq!(tally(&counts), "1 conflict, 4999 promoted");
        assert_eq!((objects.len(), objects[499].name.as_str()), (500, "4321"));
        assert!(crate::object::to_json(&objects).len() < 100_000);
    }
}
