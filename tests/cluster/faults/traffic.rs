//! Decides which requests get an injected fault, and records the operator's writes.
//!
//! Each distinct write gets a fault the first time that it succeeds, so one run tests as many cases as it has writes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;
use std::time::Instant;

use http::Method;
use regex::Regex;

use crate::api::Operator;
use crate::kubectl::is_whole_sweep;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The server stores the write, and the operator is killed before it gets the reply.
    Crash,
    /// The server stores the write, and the connection breaks before the reply.
    LostReply,
    /// Each read of a Secret or PVC fails in three ways, and does so again after the next write.
    FailedRead,
}

pub enum Failure {
    Code(u16),
    NoReply,
    BrokenConnection,
}

/// A write request, without the parts that differ between attempts.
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
    /// The requests that got an injected fault.
    pub injected: Vec<String>,
    /// If true, requests for the Lease get no reply.
    pub is_cut_off: bool,
    /// Writes to a path that contains this text are refused with 409 Conflict.
    pub conflict_on: Option<&'static str>,
    /// The time at which each write was forwarded, including repeated writes.
    pub written_at: Vec<Instant>,
    pub replayed_events: usize,
    /// The writes of the current stage.
    writes: BTreeSet<Write>,
    /// The last body written to each target. A restarted operator applies these again, which changes nothing.
    latest: BTreeMap<String, String>,
    /// The applies of earlier stages that are still in effect. Repeating one does not count as a write.
    earlier_applies: BTreeSet<Write>,
    failed_reads: HashMap<String, usize>,
    timed_out_reads: BTreeSet<String>,
}

impl Write {
    /// Returns `None` for a read, a dry run, an Event or the Lease.
    pub fn of(server: &str, method: &Method, uri: &str, body: &[u8]) -> Option<Self> {
        static VERSION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#""(resourceVersion|lastTransitionTime)":"[^"]*""#).unwrap());
        static RANDOM: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("promotion-[0-9a-f]{16}|[0-9a-f]{8}-[0-9a-f-]{27}").unwrap());
        let body = VERSION.replace_all(&String::from_utf8_lossy(body), "").into_owned();
        // etcd's reads are POST requests too.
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
        // Each attempt of a promotion uses new random names.
        let is_scratch = target.contains("/promotion-") || body.contains("\"promotion-");
        let mask = |text: String| if is_scratch { RANDOM.replace_all(&text, "*").into_owned() } else { text };
        // Each attempt of a backup has a new certificate.
        let is_backup_secret = target.contains("/secrets/") && target.contains("-backup-");
        Some(Self { target: mask(target), body: if is_backup_secret { String::new() } else { mask(body) } })
    }
}

impl Traffic {
    /// Records a successful write, and injects the fault if it is due. Returns whether the operator gets the reply.
    pub fn record_write(&mut self, write: Write) -> bool {
        self.latest.insert(write.target.clone(), write.body.clone());
        if self.earlier_applies.contains(&write) || !self.writes.insert(write.clone()) {
            return true;
        }
        // A failed read causes a status write. If that write reset the counts, the reads would fail for ever.
        if !write.target.ends_with("/status") {
            self.failed_reads.clear();
        }
        match self.fault.filter(|_| is_sampled(&write.target)) {
            Some(Fault::Crash) => self.operator.iter_mut().for_each(Operator::restart),
            Some(Fault::LostReply) => {}
            _ => return true,
        }
        self.injected.push(write.target);
        false
    }

    pub fn refuse_write(&mut self, write: &Write) -> Option<Failure> {
        self.conflict_on.filter(|part| write.target.contains(part))?;
        self.injected.push(write.target.clone());
        Some(Failure::Code(409))
    }

    pub fn fail_read(&mut self, server: &str, uri: &str) -> Option<Failure> {
        let is_secret_or_pvc = ["/secrets", "/persistentvolumeclaims"].iter().any(|kind| uri.contains(kind));
        if self.fault != Some(Fault::FailedRead) || !is_secret_or_pvc || uri.contains("watch=") {
            return None;
        }
        let read = format!("{server} {uri}");
        let failed = self.failed_reads.entry(read.clone()).or_default();
        *failed += 1;
        // `NoReply` lasts until the operator's timeout, so each read gets it only once. In a sampled run, only the
        // first read gets it. That read fills a cache.
        let may_time_out = is_whole_sweep() || self.timed_out_reads.is_empty();
        let failure = match *failed {
            _ if !may_time_out && !is_sampled(&read) => return None,
            1 => Failure::Code(500),
            2 => Failure::Code(403),
            3 if may_time_out && self.timed_out_reads.insert(read.clone()) => Failure::NoReply,
            3 => Failure::BrokenConnection,
            _ => return None,
        };
        self.injected.push(read);
        Some(failure)
    }

    /// Ends the stage, and returns its writes.
    pub fn end_stage(&mut self) -> BTreeSet<Write> {
        let is_applied = |target: &String| target.contains(" PATCH ");
        let applies = self.latest.clone().into_iter().filter(|(target, _)| is_applied(target));
        self.earlier_applies = applies.map(|(target, body)| Write { target, body }).collect();
        self.failed_reads.clear();
        std::mem::take(&mut self.writes)
    }

    /// An empty patch rewrites an object with the current key, so repeating it under another key is a real write.
    pub fn forget_rewrites(&mut self) {
        self.latest.retain(|_, body| body != "{}");
        self.earlier_applies.retain(|write| write.body != "{}");
    }

    /// Call this after a deletion, because repeating an earlier apply is then a real write again.
    pub fn forget_applies(&mut self) {
        self.latest.clear();
        self.earlier_applies.clear();
    }
}

/// A sampled run takes a third of the requests, and always the same ones.
fn is_sampled(request: &str) -> bool {
    let last_part = request.rsplit('/').next().unwrap_or_default();
    is_whole_sweep() || fastrand::Rng::with_seed(last_part.bytes().map(u64::from).sum()).u8(..3) == 0
}
