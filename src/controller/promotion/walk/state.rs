//! What a walk has found so far, and the limits on its size.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::cluster::{Cluster, Kinds};
use crate::controller::promotion::scratch::Scratch;
use crate::desired::Invalid;
use crate::memory;
use crate::object::{Id, Kind};
use crate::progress::Error;
use crate::promotion::interpreters::{Interpreter, Registered};
use crate::promotion::template::LiveObject;
use crate::promotion::{Entry, IncludedBy};

const MAX_OBJECTS: usize = 5000;
const MAX_BYTES: usize = 64 << 20;

pub struct Walk<'a, 'b> {
    pub member: &'a Cluster,
    pub in_member: Kinds<'a>,
    pub in_karmada: Kinds<'b>,
    pub scratch: &'a mut Scratch<'b>,
    pub policy: String,
    registered: Registered,
    /// The results of queries about kinds for which Karmada may have a bundled script.
    pub bundled: BTreeMap<Kind, Interpreter>,
    pub entries: &'a mut Vec<Entry>,
    pub seen: BTreeSet<Id>,
    /// The copied CRDs that this walk has already waited for.
    pub awaited_crds: BTreeSet<Id>,
    /// The member's objects that a list request returned, so that they need no second read.
    pub listed: BTreeMap<Id, LiveObject>,
    pub bytes: usize,
}

impl<'a, 'b> Walk<'a, 'b> {
    pub fn new(
        member: &'a Cluster,
        scratch: &'a mut Scratch<'b>,
        policy: String,
        registered: Registered,
        entries: &'a mut Vec<Entry>,
    ) -> Self {
        Self {
            member,
            in_member: Kinds::of(member),
            in_karmada: Kinds::of(scratch.api),
            scratch,
            policy,
            registered,
            bundled: BTreeMap::new(),
            entries,
            seen: BTreeSet::new(),
            awaited_crds: BTreeSet::new(),
            listed: BTreeMap::new(),
            bytes: 0,
        }
    }

    /// Adds each object only once, which also stops dependency cycles.
    pub fn add(&mut self, id: Id, included_by: IncludedBy) -> Result<(), Error> {
        if self.seen.insert(id.clone()) {
            self.entries.push(Entry::new(id, included_by));
        }
        self.ensure_within_limits()
    }

    pub fn ensure_within_limits(&self) -> Result<(), Error> {
        if self.entries.len() > MAX_OBJECTS || self.bytes > MAX_BYTES {
            let remedy = format!(
                "with their dependencies, they are more than {MAX_OBJECTS} objects or {} MiB; promote them in parts",
                MAX_BYTES >> 20
            );
            return Err(Invalid::new("resources", remedy).into());
        }
        Ok(memory::ensure_room_to_keep(0)?)
    }

    pub fn indexes_where(&self, range: Range<usize>, test: impl Fn(&Entry) -> bool) -> Vec<usize> {
        range.filter(|index| test(&self.entries[*index])).collect()
    }

    pub fn interpreter(&self, kind: &Kind) -> Interpreter {
        self.bundled.get(kind).cloned().unwrap_or_else(|| self.registered.interpreter(kind))
    }
}
