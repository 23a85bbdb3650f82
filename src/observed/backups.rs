//! What an install's scheduled backups have not achieved yet.

use k8s_openapi::jiff::Timestamp;

/// Describes the scheduled backups that are newer than every verified backup.
#[derive(Default)]
pub struct Unverified {
    /// Why the newest one that has failed did so.
    pub failure: Option<String>,
    pub last_start: Option<Timestamp>,
}
