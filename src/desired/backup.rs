//! When backups are due, and which images take and restore them.

use chrono::{DateTime, Utc};
use croner::Cron;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::core::ObjectMeta;

use super::Invalid;
use super::images::Rule;
use crate::api::{Backup, EtcdRecovery, KarmadaInstallSpec, Location, PRODUCT, RestoreFrom};
use crate::release::{ETCD_FOR_ETCDUTL, ETCD_WITHOUT_ETCDUTL, Origin};

/// Marks a KarmadaBackup that the schedule created.
pub const SCHEDULED_LABEL: &str = "karmada-install.io/scheduled";

/// The operator's clock decides when a backup is due, but the API server's clock sets its creation time.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(30);

pub fn scheduled_name(install: &str, due: Timestamp) -> String {
    format!("{install}-{}", due.strftime("%Y%m%d-%H%M"))
}

#[derive(Clone, Debug)]
pub struct DesiredBackup {
    pub location: Location,
    pub image: String,
    pub keep: usize,
    schedule: Option<Cron>,
}

#[derive(Clone, Debug)]
pub struct DesiredRestore {
    pub from: RestoreFrom,
    pub images: RestoreImages,
}

#[derive(Clone, Debug)]
pub struct RestoreImages {
    pub operator: String,
    pub etcdutl: String,
    /// Whether the spec itself names the image with etcdutl.
    pub is_etcdutl_pinned: bool,
}

#[derive(Clone, Debug)]
pub struct DesiredRecovery {
    pub member: usize,
    /// This changes with the member too, so naming another member is a new request.
    pub request: String,
    pub etcdutl_image: String,
}

impl DesiredBackup {
    pub fn new(spec: &KarmadaInstallSpec, backup: &Backup) -> Result<Self, Invalid> {
        let parse = |text: &String| {
            let cron = text.parse::<Cron>().map_err(|error| error.to_string())?;
            cron.find_next_occurrence(&DateTime::<Utc>::UNIX_EPOCH, true)
                .map(|_| cron)
                .map_err(|_| "this schedule never runs".to_owned())
        };
        let schedule = backup.schedule.as_ref().map(parse).transpose();
        Ok(Self {
            location: backup.location.clone(),
            image: operator_image(spec, backup.location.image.as_ref(), "backup")?,
            keep: backup.keep.unwrap_or(7).try_into().unwrap_or(1),
            schedule: schedule.map_err(|cause| {
                Invalid::new("backup.schedule", format!("{cause}; write five cron fields, such as '0 3 * * *'"))
            })?,
        })
    }

    /// Whether the schedule of `install` created this backup. The label alone proves nothing, because people copy it
    /// with a manifest. So the backup must also have the name of the run that was due when it was created.
    pub fn is_scheduled(&self, install: &str, backup: &ObjectMeta) -> bool {
        let has_label = backup.labels.as_ref().is_some_and(|labels| labels.contains_key(SCHEDULED_LABEL));
        let Some(created) = backup.creation_timestamp.as_ref().filter(|_| has_label) else { return false };
        let due = [-CLOCK_SKEW, CLOCK_SKEW].map(|skew| self.last_due(created.0.checked_add(skew).ok()?));
        due.into_iter().flatten().any(|due| backup.name == Some(scheduled_name(install, due)))
    }

    /// The most recent time at which a backup was due. If several runs were missed, only the latest is taken.
    pub fn last_due(&self, now: Timestamp) -> Option<Timestamp> {
        let due = self
            .schedule
            .as_ref()?
            .find_previous_occurrence(&DateTime::<Utc>::from_timestamp(now.as_second(), 0)?, true)
            .ok()?;
        Timestamp::from_second(due.timestamp()).ok()
    }
}

impl DesiredRestore {
    pub fn new(spec: &KarmadaInstallSpec, from: &RestoreFrom, images: &Rule) -> Result<Self, Invalid> {
        let (operator, etcdutl) = (from.location.image.as_ref(), from.etcdutl_image.as_ref());
        Ok(Self { from: from.clone(), images: RestoreImages::new(spec, "restoreFrom", operator, etcdutl, images)? })
    }
}

impl RestoreImages {
    /// `operator` and `etcdutl` are the images that the spec names under `field`.
    pub fn new(
        spec: &KarmadaInstallSpec,
        field: &str,
        operator: Option<&String>,
        etcdutl: Option<&String>,
        images: &Rule,
    ) -> Result<Self, Invalid> {
        Ok(Self {
            operator: operator_image(spec, operator, field)?,
            etcdutl: etcdutl_image(spec, etcdutl, images),
            is_etcdutl_pinned: etcdutl.is_some(),
        })
    }
}

impl DesiredRecovery {
    pub fn new(spec: &KarmadaInstallSpec, images: &Rule) -> Option<Self> {
        let EtcdRecovery { from_member, request, etcdutl_image: image } = spec.etcd.as_ref()?.recovery.as_ref()?;
        Some(Self {
            member: usize::try_from(*from_member).unwrap_or(usize::MAX),
            request: format!("{from_member}/{request}"),
            etcdutl_image: etcdutl_image(spec, image.as_ref(), images),
        })
    }
}

fn etcdutl_image(spec: &KarmadaInstallSpec, given: Option<&String>, images: &Rule) -> String {
    let etcd = images.reference(Origin::Etcd, "etcd", spec.etcd.as_ref().and_then(|etcd| etcd.pods.image.as_deref()));
    let later = etcd.strip_suffix(&format!(":{ETCD_WITHOUT_ETCDUTL}")).map(|name| format!("{name}:{ETCD_FOR_ETCDUTL}"));
    given.cloned().or(later).unwrap_or(etcd)
}

fn operator_image(spec: &KarmadaInstallSpec, given: Option<&String>, field: &str) -> Result<String, Invalid> {
    let default = spec
        .registry
        .as_ref()
        .map(|registry| format!("{}/{PRODUCT}:v{}", registry.trim_end_matches('/'), env!("CARGO_PKG_VERSION")));
    let remedy = "the operator's image has no default registry; name the image here, or set spec.registry";
    given.cloned().or(default).ok_or_else(|| Invalid::new(format!("{field}.image"), remedy))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::desired::Desired;
    use crate::desired::tests::{desired, install};

    fn with(field: &str, mut more: Value) -> Value {
        (more["claimRef"], more["keySecretRef"]) = (json!({"name": "a"}), json!({"name": "b"}));
        json!({"tag": "v1.16.3", "registry": "r.io", field: more})
    }

    #[test]
    fn a_schedule_is_read_in_utc_and_one_that_never_runs_is_refused() {
        let now = "2026-03-04T02:59:59Z".parse().unwrap();
        for (schedule, due) in [
            ("0 3 * * *", "2026-03-03T03:00:00Z"),
            ("*/20 * * * *", "2026-03-04T02:40:00Z"),
            ("@weekly", "2026-03-01T00:00:00Z"),
        ] {
            assert_eq!(
                desired(with("backup", json!({"schedule": schedule}))).backup.unwrap().last_due(now),
                due.parse().ok()
            );
        }
        for schedule in ["61 * * * *", "0 0 30 2 *"] {
            assert_eq!(
                Desired::new(&install(with("backup", json!({"schedule": schedule})))).unwrap_err().field,
                "backup.schedule"
            );
        }
    }

    #[test]
    fn a_backup_is_scheduled_only_with_the_label_and_the_name_of_the_run_that_was_due() {
        let daily = desired(with("backup", json!({"schedule": "0 3 * * *"}))).backup.unwrap();
        for (name, has_label, created, expected) in [
            ("demo-20260304-0300", true, "2026-03-04T03:00:20Z", true),
            ("demo-20260304-0300", true, "2026-03-04T02:59:50Z", true),
            ("demo-20260304-0300", true, "2026-03-04T18:00:00Z", true),
            ("demo-20260304-0300", false, "2026-03-04T03:00:20Z", false),
            ("demo-20260301-0300", true, "2026-03-04T03:00:20Z", false),
            ("copied", true, "2026-03-04T03:00:20Z", false),
        ] {
            let labels = has_label.then(|| json!({super::SCHEDULED_LABEL: "true"}));
            let backup = serde_json::from_value(json!({"name": name, "labels": labels, "creationTimestamp": created}));
            assert_eq!(daily.is_scheduled("demo", &backup.unwrap()), expected, "{name} {created}");
        }
    }

    #[test]
    fn a_restore_avoids_the_etcd_image_that_has_no_etcdutl() {
        let mut spec = with("restoreFrom", json!({"file": "a"}));
        spec["etcd"] = json!({"tag": "3.6.0-0"});
        let restore = desired(spec).restore.unwrap();
        assert_eq!(restore.images.etcdutl, "r.io/etcd:3.6.6-0");
        assert_eq!(restore.images.operator, concat!("r.io/karmada-install:v", env!("CARGO_PKG_VERSION")));
    }
}
