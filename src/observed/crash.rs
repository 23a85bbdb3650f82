//! Reads the cause of a crash from the end of a container's log. The kubelet keeps only its last 2 kB.

/// What the log of an etcd member says about its crash.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crash {
    /// The member started without its data, or with the data of a removed member.
    LostData,
    /// The member has no data, and its member list differs from the cluster's. A new member also fails like this at
    /// first.
    CannotJoin,
    /// The member cannot read its database or its write-ahead log.
    DamagedFiles,
    /// Only a stack trace is left, with no sign of the cause.
    StackTrace,
}

const LOST_DATA: [&str; 3] = [
    "has already been bootstrapped",
    "Was the raft log corrupted, truncated, or lost",
    "permanently removed from the cluster",
];
/// A stack trace often pushes the message out of the last 2 kB, so the stack frames of the storage library count too.
const DAMAGED_FILES: [&str; 6] = [
    "go.etcd.io/bbolt",
    "Page expected to be",
    "failed to open database",
    "failed to recover v3 backend",
    "failed to unmarshal mvccpb",
    "crc mismatch",
];
/// These errors make etcd fail in the same code, although its files are intact.
const OTHER_CAUSES: [&str; 4] =
    ["permission denied", "no space left", "read-only file system", "cannot allocate memory"];

impl Crash {
    pub fn in_log(log: &str) -> Option<Self> {
        let has = |words: &[&str]| words.iter().any(|words| log.contains(words));
        match () {
            () if has(&LOST_DATA) => Some(Self::LostData),
            () if has(&["member count is unequal"]) => Some(Self::CannotJoin),
            () if has(&OTHER_CAUSES) => None,
            () if has(&DAMAGED_FILES) => Some(Self::DamagedFiles),
            () => ends_in_stack_trace(log).then_some(Self::StackTrace),
        }
    }
}

/// Returns the most useful line of the log. That is the last line, unless the log ends with a Go stack trace.
pub fn cause(log: &str) -> String {
    let log = &without_audit_events(log);
    if !ends_in_stack_trace(log) {
        return one_line(log.trim_end().lines().last().unwrap_or_default());
    }
    let panic = log.lines().find(|line| line.starts_with("panic: ") || line.starts_with("fatal error: "));
    one_line(panic.unwrap_or("its log ends with a stack trace; see the log for the cause"))
}

/// An audit event names users, and can hold the body of a Secret. One field is near its start and the other near its
/// end, so an event that was cut short is found too.
pub fn without_audit_events(log: &str) -> String {
    let is_event = |line: &&str| line.contains(r#""auditID":"#) || line.contains(r#""stageTimestamp":"#);
    log.split_inclusive('\n').filter(|line| !is_event(line)).collect()
}

fn ends_in_stack_trace(log: &str) -> bool {
    log.trim_end().lines().last().is_some_and(|line| line.starts_with('\t') && line.contains(".go:"))
}

/// Shortens a log or a message to one line that fits in a status.
pub fn one_line(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    line[..line.floor_char_boundary(600)].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_of_a_crash_is_read_from_what_is_left_of_the_log() {
        let frame = "created by main.run in goroutine 1\n\tmain/run.go:12 +0x1c7\n";
        for (log, crash, quoted) in [
            ("flag provided but not defined: -x\n".into(), None, "flag provided but not defined: -x"),
            (format!("panic: failed to open database\n\n{frame}"), Some(Crash::DamagedFiles), "panic: failed to open"),
            (format!("error: permission denied\npanic: failed to open database\n{frame}"), None, "panic: failed to"),
            (format!("go.etcd.io/bbolt.(*Tx).page(0x1)\n{frame}"), Some(Crash::DamagedFiles), "its log ends with"),
            (r#"{"error":"walpb: crc mismatch"}"#.into(), Some(Crash::DamagedFiles), "{"),
            ("stopping\n{\"kind\":\"Event\",\"auditID\":\"1\"}\n".into(), None, "stopping"),
            (frame.into(), Some(Crash::StackTrace), "its log ends with a stack trace"),
            (
                format!("panic: Was the raft log corrupted, truncated, or lost?\n{frame}"),
                Some(Crash::LostData),
                "panic",
            ),
        ] {
            assert_eq!(Crash::in_log(&log), crash, "{log}");
            assert!(cause(&log).starts_with(quoted), "{log}");
        }
    }
}
