//! Decides which requests go wrong, and remembers what the operator wrote.
//!
//! A fault strikes every write the first time that it lands, so one run meets as many cases as it has writes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;
use std::time::Instant;

use http::Method;
use regex::Regex;

use crate::api::Operator;
use crate::kubectl::is_whole_sweep;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The write lands, and the operator is killed before it hears so.
    Crash,
    /// The write lands, and the connection breaks.
    LostReply,
    /// Of a Secret or a claim: each fails in three ways, and again after the next write.
    FailedRead,
}

pub enum Failure {
    Code(u16),
    Silence,
    BrokenConnection,
}

/// Without what differs from one attempt to the next.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Write {
    /// Server, method and path.
    pub target: String,
    pub body: String,
}

#[derive(Default)]
pub struct Traffic {
    pub operator: Option<Operator>,
    pub fault: Option<Fault>,
    /// The requests that went wrong.
    pub struck: Vec<String>,
    /// Requests for the Lease get no answer.
    pub is_cut_off: bool,
    /// Writes to a path with this part are refused as conflicts.
    pub conflict_on: Option<&'static str>,
    /// When each write was sent on, repeated ones too.
    pub written_at: Vec<Instant>,
    pub replayed_events: usize,
    /// Of this stage.
    writes: BTreeSet<Write>,
    /// By target. An operator that starts applies these again, to no effect.
    latest: BTreeMap<String, String>,
    earlier: BTreeSet<Write>,
    failed_reads: HashMap<String, usize>,
    silenced: BTreeSet<String>,
}

impl Write {
    /// `None` for a read, a dry run, an Event or the Lease.
    pub fn of(server: &str, method: &Method, uri: &str, body: &[u8]) -> Option<Self> {
        static VERSION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#""(resourceVersion|lastTransitionTime)":"[^"]*""#).unwrap());
        static RANDOM: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("promotion-[0-9a-f]{16}|[0-9a-f]{8}-[0-9a-f-]{27}").unwrap());
        let body = VERSION.replace_all(&String::from_utf8_lossy(body), "").into_owned();
        // etcd takes its reads as POSTs too.
        let is_other = [
            "dryRun",
            "/events",
            "/leases",
            "/maintenance/status",
            "/hashkv",
            "/kv/range",
            "/member/list",
            "accessreviews",
        ];
        if method == Method::GET || is_other.iter().any(|part| uri.contains(part)) || body.contains(r#""action":"GET""#)
        {
            return None;
        }
        let target = format!("{server} {method} {}", uri.split('?').next()?);
        // Each attempt of a promotion has names of its own.
        let is_scratch = target.contains("/promotion-") || body.contains("\"promotion-");
        let plain = |text: String| if is_scratch { RANDOM.replace_all(&text, "*").into_owned() } else { text };
        // And each attempt of a backup has a certificate of its own.
        let is_task = target.contains("/secrets/") && target.contains("-backup-");
        Some(Self { target: plain(target), body: if is_task { String::new() } else { plain(body) } })
    }
}

impl Traffic {
    /// Notes a write that has landed, and says whether the operator may hear of it.
    pub fn land(&mut self, write: Write) -> bool {
        self.latest.insert(write.target.clone(), write.body.clone());
        if self.earlier.contains(&write) || !self.writes.insert(write.clone()) {
            return true;
        }
        // A failed read leads to a status, so counting those would never end.
        if !write.target.ends_with("/status") {
            self.failed_reads.clear();
        }
        match self.fault.filter(|_| is_drawn(&write.target)) {
            Some(Fault::Crash) => self.operator.iter_mut().for_each(Operator::restart),
            Some(Fault::LostReply) => {}
            _ => return true,
        }
        self.struck.push(write.target);
        false
    }

    pub fn refuse_write(&mut self, write: &Write) -> Option<Failure> {
        self.conflict_on.filter(|part| write.target.contains(part))?;
        self.struck.push(write.target.clone());
        Some(Failure::Code(409))
    }

    pub fn fail_read(&mut self, server: &str, uri: &str) -> Option<Failure> {
        let is_guarded = ["/secrets", "/persistentvolumeclaims"].iter().any(|kind| uri.contains(kind));
        if self.fault != Some(Fault::FailedRead) || !is_guarded || uri.contains("watch=") {
            return None;
        }
        let read = format!("{server} {uri}");
        let failed = self.failed_reads.entry(read.clone()).or_default();
        *failed += 1;
        // A silence lasts until the operator's deadline, so each read has only one. In a sample only the first has,
        // which fills a cache.
        let may_be_silent = is_whole_sweep() || self.silenced.is_empty();
        let failure = match *failed {
            _ if !may_be_silent && !is_drawn(&read) => return None,
            1 => Failure::Code(500),
            2 => Failure::Code(403),
            3 if may_be_silent && self.silenced.insert(read.clone()) => Failure::Silence,
            3 => Failure::BrokenConnection,
            _ => return None,
        };
        self.struck.push(read);
        Some(failure)
    }

    /// Gives the stage's writes.
    pub fn end_stage(&mut self) -> BTreeSet<Write> {
        let is_applied = |target: &String| target.contains(" PATCH ");
        let standing = self.latest.clone().into_iter().filter(|(target, _)| is_applied(target));
        self.earlier = standing.map(|(target, body)| Write { target, body }).collect();
        self.failed_reads.clear();
        std::mem::take(&mut self.writes)
    }

    /// After a deletion, the same apply is a write again.
    pub fn forget(&mut self) {
        self.latest.clear();
        self.earlier.clear();
    }
}

/// A sample takes a third of the requests, always the same.
fn is_drawn(request: &str) -> bool {
    let last_part = request.rsplit('/').next().unwrap_or_default();
    is_whole_sweep() || fastrand::Rng::with_seed(last_part.bytes().map(u64::from).sum()).u8(..3) == 0
}
