//! The parts of a promotion that need no I/O: templates, the policy, the choice of interpreter, and the report.

pub mod interpreters;
pub mod policy;
pub mod scratch;
pub mod template;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::api::{ObjectOutcome, ObjectReport};
use crate::object::Id;

const MAX_REPORTED: usize = 500;

/// One object that a promotion has selected or found as a dependency.
pub struct Entry {
    pub id: Id,
    pub included_by: IncludedBy,
    pub outcome: ObjectOutcome,
    pub message: Option<String>,
    /// The template that Karmada has or would get. Null if the object was not read from the member.
    pub template: Value,
    pub placement: Placement,
}

#[derive(Clone, Copy, PartialEq)]
pub enum IncludedBy {
    /// The index in `spec.resources`.
    Spec(usize),
    /// The index of an earlier entry. `declared` means that Karmada's interpreter named this object as a dependency.
    /// Karmada then propagates it together with that entry.
    Entry { index: usize, declared: bool },
}

/// Which policy places an object's template.
#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    /// This promotion's policy.
    Ours,
    /// Another policy. In Karmada, a template belongs to only one policy.
    Borrowed,
    None,
}

impl Entry {
    /// Sets the outcome and the message, and leaves the object out of the promotion's policy.
    pub fn exclude(&mut self, outcome: ObjectOutcome, message: impl Into<String>) {
        (self.outcome, self.message, self.placement) = (outcome, Some(message.into()), Placement::None);
    }

    pub fn parent(&self) -> Option<usize> {
        match self.included_by {
            IncludedBy::Spec(_) => None,
            IncludedBy::Entry { index, .. } => Some(index),
        }
    }
}

/// Returns the count of each outcome, and a limited list of objects. Objects that need attention have priority.
pub fn report(entries: &[Entry]) -> (BTreeMap<String, i32>, Vec<ObjectReport>) {
    let mut counts = BTreeMap::new();
    entries.iter().for_each(|entry| *counts.entry(entry.outcome.to_string()).or_default() += 1);
    let mut reported: Vec<_> = entries.iter().enumerate().collect();
    reported.sort_by_key(|(_, entry)| entry.outcome);
    reported.truncate(MAX_REPORTED);
    reported.sort_by_key(|(index, _)| *index);
    let truncated = |text: &str| text[..text.floor_char_boundary(320)].to_owned();
    let objects = reported.into_iter().map(|(_, entry)| ObjectReport {
        api_version: truncated(entry.id.kind.api_version()),
        kind: truncated(entry.id.kind.name()),
        namespace: entry.id.namespace.as_deref().map(truncated),
        name: truncated(&entry.id.name),
        included_by: match entry.included_by {
            IncludedBy::Spec(index) => format!("spec.resources[{index}]"),
            IncludedBy::Entry { index, .. } => entries[index].id.with_namespace(),
        },
        outcome: entry.outcome,
        message: entry.message.as_deref().map(crate::status::one_line),
    });
    (counts, objects.collect())
}

/// Returns a text such as `1 absent, 3 promoted`.
pub fn tally(counts: &BTreeMap<String, i32>) -> String {
    counts.iter().map(|(outcome, count)| format!("{count} {}", outcome.to_lowercase())).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::object::Kind;

    pub fn entry(id: Id, included_by: IncludedBy, placement: Placement) -> Entry {
        Entry { id, included_by, outcome: ObjectOutcome::Promoted, message: None, template: Value::Null, placement }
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
