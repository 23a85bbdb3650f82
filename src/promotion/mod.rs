//! The decisions of a promotion: what a template is, who knows an object's dependencies, and what the report says.

pub mod interpreters;
pub mod policy;
pub mod scratch;
pub mod template;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::api::{ObjectOutcome, ObjectReport};
use crate::object::Id;

const MAX_REPORTED: usize = 500;

/// One object that a promotion has met.
pub struct Entry {
    pub id: Id,
    pub included_by: IncludedBy,
    pub outcome: ObjectOutcome,
    pub message: Option<String>,
    /// As Karmada has it or would get it. Null if it stays out.
    pub template: Value,
    pub placement: Placement,
}

#[derive(Clone, Copy, PartialEq)]
pub enum IncludedBy {
    /// The index in `spec.resources`.
    Spec(usize),
    /// The index of an earlier entry. `declared` says that Karmada's interpreter named it, so that Karmada itself sends
    /// it wherever that entry goes.
    Entry { index: usize, declared: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    /// By this promotion's policy.
    Ours,
    /// By another policy, which Karmada lets no second one share.
    Borrowed,
    None,
}

impl Entry {
    pub fn conclude(&mut self, outcome: ObjectOutcome, message: impl Into<String>) {
        (self.outcome, self.message, self.placement) = (outcome, Some(message.into()), Placement::None);
    }

    pub fn parent(&self) -> Option<usize> {
        match self.included_by {
            IncludedBy::Spec(_) => None,
            IncludedBy::Entry { index, .. } => Some(index),
        }
    }
}

/// The counts, and a list of bounded length.
pub fn report(entries: &[Entry]) -> (BTreeMap<String, i32>, Vec<ObjectReport>) {
    let mut counts = BTreeMap::new();
    entries.iter().for_each(|entry| *counts.entry(entry.outcome.to_string()).or_default() += 1);
    let mut kept: Vec<_> = entries.iter().enumerate().collect();
    kept.sort_by_key(|(_, entry)| entry.outcome);
    kept.truncate(MAX_REPORTED);
    kept.sort_by_key(|(index, _)| *index);
    let short = |text: &str| text[..text.floor_char_boundary(320)].to_owned();
    let objects = kept.into_iter().map(|(_, entry)| ObjectReport {
        api_version: short(entry.id.kind.api_version()),
        kind: short(entry.id.kind.name()),
        namespace: entry.id.namespace.as_deref().map(short),
        name: short(&entry.id.name),
        included_by: match entry.included_by {
            IncludedBy::Spec(index) => format!("spec.resources[{index}]"),
            IncludedBy::Entry { index, .. } => entries[index].id.in_full(),
        },
        outcome: entry.outcome,
        message: entry.message.as_deref().map(crate::status::one_line),
    });
    (counts, objects.collect())
}

/// Such as `3 promoted, 1 absent`.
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
    fn a_report_of_thousands_is_bounded_and_keeps_what_needs_attention() {
        let one =
            |number: i32| entry(Kind::Secret.within("a", number.to_string()), IncludedBy::Spec(0), Placement::Ours);
        let mut entries: Vec<_> = (0..5000).map(one).collect();
        entries[4321].conclude(ObjectOutcome::Conflict, "x".repeat(100_000));
        let (counts, objects) = report(&entries);
        assert_eq!(tally(&counts), "1 conflict, 4999 promoted");
        assert_eq!((objects.len(), objects[499].name.as_str()), (500, "4321"));
        assert!(crate::object::to_json(&objects).len() < 100_000);
    }
}
