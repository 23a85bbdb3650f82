//! Keeps the operator below its memory limit, whatever tenants and their servers send.
//!
//! A size limit on each reply is not enough: many replies arrive at once, and parsed JSON can be a hundred times larger
//! than its text. So input is accepted only while the heap has room for it.

use std::alloc::System;
use std::sync::atomic::{AtomicUsize, Ordering};

use cap::Cap;

/// The allocator only counts. If it refused an allocation, the process would abort.
#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);
static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Input up to this size is always accepted, so that the operator can always renew its Lease.
const TINY: usize = 64 << 10;
/// The replies of an ordinary reconcile are smaller than this.
const SMALL: usize = 4 << 20;
/// The memory that a parsed spec may take. A spec that sets every field takes less than a tenth of this.
const MAX_PARSED_SPEC: usize = 8 << 20;

/// The start of the message of [`Exhausted`]. An error that has passed through kube can be recognized only by its text.
pub const EXHAUSTED: &str = "the operator has too little free memory";

#[derive(Debug, thiserror::Error)]
#[error("{EXHAUSTED} for this input; make the input smaller, or raise the operator's memory limit")]
pub struct Exhausted;

pub fn set_limit(bytes: usize) {
    LIMIT.store(bytes, Ordering::Relaxed);
}

/// Checks that the operator can hold `bytes` more for a long time.
pub fn ensure_room_to_keep(bytes: usize) -> Result<(), Exhausted> {
    ensure_room(bytes.max(SMALL + 1))
}

/// Checks that the operator can hold `bytes` more during one request.
pub fn ensure_room(bytes: usize) -> Result<(), Exhausted> {
    fits(bytes, HEAP.allocated(), LIMIT.load(Ordering::Relaxed)).then_some(()).ok_or(Exhausted)
}

/// A reconcile copies the spec several times, so a huge spec would use many times its size in memory.
pub fn is_small_spec(json: &[u8]) -> bool {
    ParsedSize::of(json) <= MAX_PARSED_SPEC
}

/// Large input may fill only half of the limit. The next quarter is reserved for small input, so that one tenant cannot
/// starve the others. The last quarter is for the copies that a reconcile makes, and for the program itself.
fn fits(bytes: usize, in_use: usize, limit: usize) -> bool {
    let ceiling = if bytes <= SMALL { limit / 4 * 3 } else { limit / 2 };
    bytes <= TINY || in_use.saturating_add(bytes) <= ceiling
}

/// An upper estimate of the memory that a JSON text takes once it is parsed. The text is added piece by piece.
#[derive(Default)]
pub struct ParsedSize {
    bytes: usize,
    in_string: bool,
    is_escaped: bool,
    /// The last two bytes outside strings that were not white space.
    previous: [u8; 2],
}

impl ParsedSize {
    /// The size of one node of a map, or of one Kubernetes struct in a vector with spare capacity.
    const OBJECT: usize = 1024;
    /// The size of one more entry of a map or a vector.
    const ENTRY: usize = 128;

    pub fn of(json: &[u8]) -> usize {
        let mut size = Self::default();
        size.add(json);
        size.bytes
    }

    /// Adds the piece, and checks that there is room for the parsed text and for one copy of it.
    pub fn accept(&mut self, piece: &[u8]) -> Result<(), Exhausted> {
        self.add(piece);
        ensure_room(self.bytes.saturating_mul(2))
    }

    fn add(&mut self, piece: &[u8]) {
        self.bytes += piece.len();
        for &byte in piece {
            if self.in_string {
                self.in_string = self.is_escaped || byte != b'"';
                self.is_escaped = !self.is_escaped && byte == b'\\';
                continue;
            }
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => continue,
                b'"' => self.in_string = true,
                b'{' => self.bytes += Self::OBJECT,
                // An empty map allocates nothing, and `managedFields` is full of them.
                b'}' if self.previous == *b":{" => self.bytes -= Self::OBJECT,
                b',' | b'[' => self.bytes += Self::ENTRY,
                _ => {}
            }
            self.previous = [self.previous[1], byte];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_input_leaves_room_for_small_input_and_the_lease_always_fits() {
        const MIB: usize = 1 << 20;
        for (bytes, in_use, expected) in [
            (400 * MIB, 100 * MIB, true),
            (400 * MIB, 200 * MIB, false),
            (5 * MIB, 600 * MIB, false),
            (MIB, 600 * MIB, true),
            (MIB, 800 * MIB, false),
            (10_000, 1000 * MIB, true),
        ] {
            assert_eq!(fits(bytes, in_use, 1024 * MIB), expected, "{bytes} beside {in_use}");
        }
    }

    #[test]
    fn only_structure_outside_strings_adds_to_the_size() {
        for (json, objects, entries) in [
            (r#""{[,\"{""#, 0, 0),
            (r#"["\\",{}]"#, 1, 2),
            (r#"{"a": {}, "b": { }}"#, 1, 1),
            (r#"{"a": {"b": 1}}"#, 2, 0),
            (":{}}}", 0, 0),
        ] {
            let expected = json.len() + objects * ParsedSize::OBJECT + entries * ParsedSize::ENTRY;
            let mut in_pieces = ParsedSize::default();
            json.as_bytes().chunks(1).for_each(|piece| in_pieces.add(piece));
            assert_eq!([ParsedSize::of(json.as_bytes()), in_pieces.bytes], [expected; 2], "{json}");
        }
    }
}
