//! The KarmadaBackups that an install makes itself: by its schedule, and before an upgrade.

use std::cmp::Reverse;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::ResourceExt;

use super::decision::{Action, Decision};
use crate::api::{KarmadaBackup, LastBackup, Reason};
use crate::backup_names::is_scheduled;
use crate::desired::{DesiredBackup, Names, scheduled_name};
use crate::object::{Id, Kind, created};
use crate::observed::{Observed, Unverified};
use crate::ownership::is_created;
use crate::progress::{DONE, Error, waiting};

/// The operator keeps this many failed scheduled backups, so that users can read why they failed.
const FAILURES_KEPT: usize = 3;

/// Tells the install's backups from others. An earlier install of the same name had other keys, and so another folder.
pub struct Backups<'a> {
    pub names: &'a Names,
    /// The install's folder in the store, with a slash at the end.
    pub folder: String,
    pub observed: &'a Observed,
}

impl Backups<'_> {
    /// The file outlasts its KarmadaBackup, so the previous status counts too.
    pub fn last(&self, all: &[KarmadaBackup]) -> Option<LastBackup> {
        let with_file = |backup: &KarmadaBackup| {
            Some(LastBackup { time: backup.creation_timestamp()?, file: file(backup)?.into() })
        };
        let known = self.observed.status.last_backup.clone().filter(|known| known.file.starts_with(&self.folder));
        self.own(all).into_iter().find_map(with_file).or(known)
    }

    /// Returns the scheduled backups that are newer than every verified backup.
    pub fn unverified(&self, desired: &DesiredBackup, all: &[KarmadaBackup]) -> Unverified {
        let newer = self.own(all).into_iter().take_while(|backup| file(backup).is_none());
        let newer = Vec::from_iter(newer.filter(|backup| desired.is_scheduled(&self.names.install, &backup.metadata)));
        let failure = |backup: &KarmadaBackup| {
            let status = backup.status.as_ref()?;
            // A missing Secret does not stall a backup, but it stops all later ones.
            let lacks_secret =
                status.summary.find("Ready").filter(|ready| ready.reason == Reason::SecretMissing.to_string());
            let cause = status.failure.as_ref().or(stalled(backup).or(lacks_secret).map(|found| &found.message))?;
            Some(format!("the scheduled backup {} failed: {cause}", backup.name_any()))
        };
        Unverified {
            failure: newer.iter().find_map(|backup| failure(backup)),
            last_start: newer.first().map(|backup| created(&backup.metadata)),
        }
    }

    /// Prunes the scheduled backups, and starts the one that is due. `all` has every backup in the namespace.
    pub fn schedule(&self, desired: &DesiredBackup, all: &[KarmadaBackup]) -> Decision {
        let (install, mut scheduled) = (&self.names.install, self.own(all));
        // The schedule may have changed since a backup ran, so the name of its file decides, once it has one.
        scheduled.retain(|backup| {
            file(backup).map_or_else(|| desired.is_scheduled(install, &backup.metadata), is_scheduled)
        });
        let (good, others): (Vec<&KarmadaBackup>, Vec<_>) = scheduled.iter().partition(|backup| file(backup).is_some());
        // A stalled backup must not block the next one.
        let (failed, under_way): (Vec<_>, Vec<_>) = others.into_iter().partition(|backup| stalled(backup).is_some());
        let old =
            good.iter().skip(desired.keep).chain(failed.iter().skip(FAILURES_KEPT)).map(|backup| &backup.metadata);
        let pruned = old.filter(|old| is_created(old) && old.deletion_timestamp.is_none());

        let newest = scheduled.first().and_then(|backup| backup.creation_timestamp());
        let newest = newest.or(self.observed.metadata.creation_timestamp.clone());
        let due = desired
            .last_due(self.observed.now)
            .filter(|due| under_way.is_empty() && newest.is_none_or(|newest| newest.0 < *due));
        let name = due
            .map(|due| scheduled_name(install, due))
            .filter(|name| all.iter().all(|other| other.name_any() != *name));
        Decision::new(DONE)
            .with(pruned.map(|old| Action::DeleteBackup(old.clone().into())))
            .with(name.map(|name| Action::CreateBackup { name, is_scheduled: true }))
    }

    /// Each generation of the spec has its own backup.
    pub fn upgrade_backup(&self) -> Id {
        let metadata = &self.observed.metadata;
        let (uid, generation) = (metadata.uid.as_deref().unwrap_or_default(), metadata.generation.unwrap_or_default());
        self.names.id(Kind::Backup, format!("{}-upgrade-{uid:.4}-{generation}", self.names.install))
    }

    /// The outcome is done once [`Self::upgrade_backup`] is verified. `accepted_at` is when the spec was accepted.
    pub fn before_upgrade(&self, backup: Option<&KarmadaBackup>, accepted_at: Option<Time>) -> Decision {
        let id = self.upgrade_backup();
        let wait = waiting(Reason::BackingUp, format!("the upgrade waits for {id}"));
        let Some(backup) = backup else {
            return Decision::new(wait).with([Action::CreateBackup { name: id.name, is_scheduled: false }]);
        };
        let stall =
            |reason, cause: String| Err(Error::Stalled(reason, format!("the upgrade has not begun, because {cause}")));
        Decision::new(match stalled(backup) {
            _ if backup.creation_timestamp() < accepted_at || !self.may_be_own(backup) => stall(
                Reason::NameTaken,
                format!(
                    "its backup needs the name of {id}, which was not taken for this upgrade. Delete that resource; \
                     its file stays"
                ),
            ),
            _ if file(backup).is_some() => DONE,
            Some(stalled) => {
                let cause =
                    backup.status.as_ref().and_then(|status| status.failure.as_ref()).unwrap_or(&stalled.message);
                stall(Reason::BackupFailed, format!("{id} failed; delete that to try again. It says: {cause}"))
            }
            None => wait,
        })
    }

    /// Returns the newest first.
    fn own<'b>(&self, all: &'b [KarmadaBackup]) -> Vec<&'b KarmadaBackup> {
        let mut own = Vec::from_iter(all.iter().filter(|backup| self.may_be_own(backup)));
        own.sort_by_key(|backup| Reverse(backup.creation_timestamp()));
        own
    }

    /// Until a backup has a file, only the name in its `installRef` shows which install it belongs to.
    fn may_be_own(&self, backup: &KarmadaBackup) -> bool {
        backup.spec.install_ref.name == self.names.install
            && file(backup).is_none_or(|file| file.starts_with(&self.folder))
    }
}

fn file(backup: &KarmadaBackup) -> Option<&str> {
    backup.status.as_ref()?.file.as_deref()
}

fn stalled(backup: &KarmadaBackup) -> Option<&Condition> {
    backup.status.as_ref()?.summary.true_condition("Stalled")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::PRODUCT;
    use crate::backup_names;
    use crate::desired::SCHEDULED_LABEL;
    use crate::desired::tests::desired;
    use crate::observed::tests::{at, observed};
    use crate::progress::reason_of;

    /// `code` is the minute of the backup, and a letter. A scheduled backup is `g`ood, `f`ailed or `r`unning. Others
    /// are `m`anual, a user's `c`opy of a scheduled one, or of an `e`arlier install of the same name.
    fn backup(code: &str) -> KarmadaBackup {
        let (minute, kind) = code.split_at(code.len() - 1);
        let time = at(minute.parse::<i64>().unwrap() * 60);
        let stalled = json!([{"type": "Stalled", "status": "True", "lastTransitionTime": time}]);
        let status = match kind {
            "g" | "c" => json!({"file": backup_names::file("ours", time, None)}),
            "m" => json!({"file": backup_names::file("ours", time, Some("manual"))}),
            "e" => json!({"file": backup_names::file("other", time, None)}),
            "f" => json!({"conditions": stalled}),
            _ => json!({}),
        };
        let metadata = json!({
            "name": scheduled_name("demo", time), "creationTimestamp": time, "labels": {SCHEDULED_LABEL: "true"},
            "managedFields": [{"manager": if kind == "c" { "kubectl" } else { PRODUCT }}],
        });
        serde_json::from_value(
            json!({"metadata": metadata, "spec": {"installRef": {"name": "demo"}}, "status": status}),
        )
        .unwrap()
    }

    #[test]
    fn the_schedule_prunes_only_its_own_backups_and_starts_one_at_a_time() {
        let settings =
            json!({"schedule": "* * * * *", "keep": 2, "claimRef": {"name": "a"}, "keySecretRef": {"name": "b"}});
        let (desired, observed) = (desired(json!({"registry": "r.io", "backup": settings})), observed());
        let backups = Backups { names: &desired.names, folder: "ours/".into(), observed: &observed };
        // It is minute 16.
        for (existing, expected) in [
            ("", "+16"),
            ("15g 16g", ""),
            ("13g 14g 15g", "-13 +16"),
            ("14g 15r", ""),
            ("10g 11f 12f 13f 14f", "-11 +16"),
            ("10g 11g 12m 13m 14e 15e", "+16"),
            ("10c 11g 12g 16m", ""),
        ] {
            let all = Vec::from_iter(existing.split_whitespace().map(backup));
            let minute = |name: &str| name[name.len() - 2..].to_owned();
            let actions =
                backups.schedule(desired.backup.as_ref().unwrap(), &all).actions.into_iter().map(
                    |action| match action {
                        Action::DeleteBackup(old) => format!("-{}", minute(&old.name.unwrap())),
                        Action::CreateBackup { name, is_scheduled: true } => format!("+{}", minute(&name)),
                        other => panic!("{other:?}"),
                    },
                );
            assert_eq!(Vec::from_iter(actions).join(" "), expected, "{existing}");
        }
    }

    #[test]
    fn an_upgrade_accepts_only_a_verified_backup_that_was_taken_after_its_spec() {
        let observed = observed();
        let backups = Backups { names: &observed.children.names, folder: "ours/".into(), observed: &observed };
        for (existing, reason, creates) in [
            (None, Some(Reason::BackingUp), 1),
            (Some("6r"), Some(Reason::BackingUp), 0),
            (Some("6f"), Some(Reason::BackupFailed), 0),
            (Some("6m"), None, 0),
            (Some("4m"), Some(Reason::NameTaken), 0),
            (Some("6e"), Some(Reason::NameTaken), 0),
        ] {
            let decision = backups.before_upgrade(existing.map(backup).as_ref(), Some(Time(at(5 * 60))));
            assert_eq!((reason_of(&decision.outcome), decision.actions.len()), (reason, creates), "{existing:?}");
        }
    }

    #[test]
    fn a_scheduled_backup_counts_as_failed_until_a_later_backup_is_verified() {
        let settings = json!({"schedule": "* * * * *", "claimRef": {"name": "a"}, "keySecretRef": {"name": "b"}});
        let (desired, observed) = (desired(json!({"registry": "r.io", "backup": settings})), observed());
        let backups = Backups { names: &desired.names, folder: "ours/".into(), observed: &observed };
        for (existing, has_failed) in
            [("", false), ("13g 14f", true), ("14f 15r", true), ("14f 15e", true), ("14f 15m", false)]
        {
            let all = Vec::from_iter(existing.split_whitespace().map(backup));
            assert_eq!(
                backups.unverified(desired.backup.as_ref().unwrap(), &all).failure.is_some(),
                has_failed,
                "{existing}"
            );
        }
    }
}
