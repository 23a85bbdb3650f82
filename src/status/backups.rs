//! The condition that says whether an install's scheduled backups work. It never affects `Ready`.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{Conditions, Report};
use crate::api::{KarmadaInstall, KarmadaInstallStatus, Reason};
use crate::desired::DesiredBackup;
use crate::object::created;

pub const BACKED_UP: &str = "BackedUp";
/// A backup is overdue this long after it was due.
const GRACE: SignedDuration = SignedDuration::from_hours(1);

/// The schedule does not run in every reconcile, for example while the install is suspended. So whether a backup is
/// overdue follows from the status alone.
pub fn set(
    conditions: &mut Conditions,
    install: &KarmadaInstall,
    previous: &KarmadaInstallStatus,
    report: &Report,
    now: Timestamp,
) {
    let Some(settings) = install.spec.backup.as_ref().filter(|backup| backup.schedule.is_some()) else { return };
    let Ok(desired) = DesiredBackup::new(&install.spec, settings) else { return conditions.keep(BACKED_UP) };
    let failed_before = previous.summary.find(BACKED_UP).filter(|one| one.reason == Reason::BackupFailed.to_string());
    let (failure, last_start) = match &report.unverified_backups {
        Some(unverified) => (unverified.failure.as_ref(), unverified.last_start),
        None => (failed_before.map(|condition| &condition.message), None),
    };
    let last = report.last_backup.as_ref().unwrap_or(&previous.last_backup).as_ref();
    let covered = last.map_or(created(&install.metadata), |last| last.time.0);
    let is_running = last_start.is_some_and(|start| now.duration_since(start) < GRACE);
    let missed =
        now.checked_sub(GRACE).ok().and_then(|time| desired.last_due(time)).filter(|due| *due > covered && !is_running);
    match (failure, missed) {
        (Some(failure), _) => conditions.set(BACKED_UP, false, Reason::BackupFailed, failure),
        (None, Some(_)) => {
            let message = format!(
                "no backup has been verified since {covered}, although one was due; see the install's Ready condition \
                 and `kubectl get karmadabackups`"
            );
            conditions.set(BACKED_UP, false, Reason::BackupOverdue, &message);
        }
        (None, None) => conditions.set(BACKED_UP, true, "OnSchedule", ""),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::observed::Unverified;

    #[test]
    fn a_backup_is_overdue_an_hour_after_its_time_unless_one_has_just_begun() {
        let at = |time: &str| format!("2026-01-{time}:00Z").parse::<Timestamp>().unwrap();
        let failed = || Some(Unverified { failure: Some("refused".into()), last_start: None });
        let started = |time| Some(Unverified { failure: None, last_start: Some(at(time)) });
        for (last, before, unverified, now, expected) in [
            (None, "", None, "01T12:00", "OnSchedule"),
            (None, "", None, "02T04:00", "BackupOverdue"),
            (Some("02T03:00"), "", None, "03T03:59", "OnSchedule"),
            (Some("02T03:00"), "", None, "03T04:00", "BackupOverdue"),
            (Some("02T03:00"), "", started("03T03:00"), "03T04:00", "BackupOverdue"),
            (Some("02T03:00"), "", started("09T12:00"), "09T12:01", "OnSchedule"),
            (Some("02T03:00"), "", failed(), "03T03:01", "BackupFailed"),
            (Some("02T03:00"), "BackupFailed", None, "03T03:01", "BackupFailed"),
            (Some("03T03:00"), "BackupFailed", Some(Unverified::default()), "03T03:01", "OnSchedule"),
        ] {
            let backup = json!({"schedule": "0 3 * * *", "claimRef": {"name": "a"}, "keySecretRef": {"name": "a"}});
            let spec = json!({"tag": "v1.18.2", "registry": "r.io", "backup": backup});
            let install = json!({"metadata": {"creationTimestamp": at("01T10:00")}, "spec": spec});
            let previous = json!({
                "lastBackup": last.map(|time| json!({"time": at(time), "file": "a"})),
                "conditions": [{"type": BACKED_UP, "reason": before, "lastTransitionTime": at("01T10:00")}],
            });
            let (install, previous): (_, KarmadaInstallStatus) =
                (serde_json::from_value(install).unwrap(), serde_json::from_value(previous).unwrap());
            let mut conditions = Conditions::after(&previous.summary, None, at(now));
            set(
                &mut conditions,
                &install,
                &previous,
                &Report { unverified_backups: unverified, ..Report::default() },
                at(now),
            );
            assert_eq!(conditions.finish().conditions[0].reason, expected, "{last:?} {now}");
        }
    }
}
