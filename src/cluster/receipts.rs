//! Short digests of the objects that one resource's appliers have written. The resource's status keeps them, so that a
//! restarted operator need not apply everything again.
//!
//! A receipt covers the content and the exact version that the server has stored. So a missing or outdated receipt
//! costs one apply, and never hides a change. It also covers the object's UID, so it reveals nothing of a Secret.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use kube::core::ObjectMeta;
use parking_lot::Mutex;

use crate::object::{Digest, Id};
use crate::ownership::{applied_at, drift_hash};

/// An install has fewer than a hundred objects, and a source has two for each member.
const MAX_RECEIPTS: usize = 2000;

/// A new receipt changes the status, which starts the next reconcile. If another controller keeps changing an object, its
/// repairs get no receipts until they have paused for this long. Otherwise the two would write as fast as they can.
const REPAIR_PAUSE: Duration = Duration::from_mins(2);

/// The cluster that an object is in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Host,
    Karmada,
    Member,
}

#[derive(Default)]
pub struct Receipts(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    /// What the status held at the first reconcile. It is `None` before that.
    loaded: Option<BTreeSet<String>>,
    current: BTreeMap<(Place, Id), String>,
    repaired_at: BTreeMap<(Place, Id), Instant>,
    has_written: bool,
}

impl Receipts {
    /// Only the first call has an effect.
    pub fn load(&self, stored: Option<&str>) {
        let parse = || stored.unwrap_or_default().split_whitespace().take(MAX_RECEIPTS).map(String::from).collect();
        self.0.lock().loaded.get_or_insert_with(parse);
    }

    /// Returns the text for the status. It stays as it was until an object is written.
    ///
    /// Until the resource `is_ready`, a reconcile may not have reached every object, so the loaded receipts stay too.
    pub fn text(&self, is_ready: bool) -> Option<String> {
        let mut contents = self.0.lock();
        if contents.has_written && is_ready {
            contents.loaded = Some(BTreeSet::new());
        }
        // Before the first write, every current receipt is also a loaded one.
        let current = contents.current.values().filter(|_| contents.has_written);
        let all = BTreeSet::from_iter(current.chain(contents.loaded.iter().flatten()).take(MAX_RECEIPTS));
        (!all.is_empty()).then(|| Vec::from_iter(all.into_iter().map(String::as_str)).join(" "))
    }

    /// Whether an earlier process has applied this content, and has left the object as it is now.
    pub(super) fn confirm(&self, place: Place, id: &Id, content: Digest, live: &ObjectMeta) -> bool {
        let (mut contents, receipt) = (self.0.lock(), receipt(content, live));
        let is_known = contents.loaded.as_ref().is_some_and(|loaded| loaded.contains(&receipt));
        contents.current.extend(is_known.then(|| ((place, id.clone()), receipt)));
        is_known
    }

    pub(super) fn add(&self, place: Place, id: &Id, content: Digest, written: &ObjectMeta, is_repair: bool) {
        let (mut contents, key) = (self.0.lock(), (place, id.clone()));
        contents.repaired_at.retain(|_, at| at.elapsed() < REPAIR_PAUSE);
        if is_repair && contents.repaired_at.insert(key.clone(), Instant::now()).is_some() {
            return;
        }
        contents.current.insert(key, receipt(content, written));
        contents.has_written = true;
    }

    pub(super) fn remove(&self, place: Place, id: &Id) {
        self.0.lock().current.remove(&(place, id.clone()));
    }
}

fn receipt(content: Digest, live: &ObjectMeta) -> String {
    // Where there is a generation, the version also changes with the status, which does not matter here.
    let version = live.resource_version.as_ref().filter(|_| live.generation.is_none());
    let parts = (content.to_string(), drift_hash(live).to_string(), version, applied_at(live));
    format!("{:.12}", Digest::of(&parts).to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::Kind;

    #[test]
    fn a_receipt_holds_only_for_the_same_content_in_the_same_version() {
        let (id, [a, b]) = (Kind::Secret.named("a"), [b"a", b"b"].map(|content| Digest::of_bytes(content)));
        let meta = |version: &str, generation: Option<i64>| {
            serde_json::from_value::<ObjectMeta>(
                json!({"uid": "1", "resourceVersion": version, "generation": generation}),
            )
            .unwrap()
        };
        for (generation, content, live, is_confirmed) in [
            (None, a, meta("1", None), true),
            (None, b, meta("1", None), false),
            (None, a, meta("2", None), false),
            (Some(1), a, meta("2", Some(1)), true),
            (Some(1), a, meta("2", Some(2)), false),
        ] {
            let (before, after) = (Receipts::default(), Receipts::default());
            before.add(Place::Host, &id, a, &meta("1", generation), false);
            after.load(before.text(true).as_deref());
            assert_eq!(
                (after.confirm(Place::Host, &id, content, &live), after.text(true)),
                (is_confirmed, before.text(true))
            );
        }
    }

    #[test]
    fn repeated_repairs_of_an_object_change_the_status_only_once() {
        let receipts = Receipts::default();
        let texts = [1, 2, 3].map(|generation| {
            let written = ObjectMeta { generation: Some(generation), ..ObjectMeta::default() };
            receipts.add(Place::Member, &Kind::Deployment.named("a"), Digest::default(), &written, generation > 1);
            receipts.text(true)
        });
        assert!(texts[0] != texts[1] && texts[1] == texts[2]);
    }

    #[test]
    fn outdated_receipts_are_dropped_once_the_resource_is_ready() {
        let receipts = Receipts::default();
        receipts.load(Some("outdated"));
        receipts.add(Place::Host, &Kind::Secret.named("a"), Digest::default(), &ObjectMeta::default(), false);
        assert_eq!(
            [false, true, false].map(|is_ready| receipts.text(is_ready).unwrap().contains("outdated")),
            [true, false, false]
        );
    }
}
