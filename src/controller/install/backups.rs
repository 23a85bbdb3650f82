//! The KarmadaBackups that an install makes itself: by its schedule, and before an upgrade.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use kube::core::ObjectMeta;
use serde_json::json;

use super::keys::KeysSecret;
use super::reconciler::Reconciler;
use crate::api::{KarmadaBackup, LastBackup, Reason};
use crate::backup::names::is_scheduled;
use crate::cluster::{applied_at, is_created};
use crate::controller::error::ReconcileError;
use crate::desired::{SCHEDULED_LABEL, scheduled_name};
use crate::object::{Id, Kind, Object, text_map};
use crate::status::Report;

/// The operator keeps this many failed scheduled backups, so that users can read why they failed.
const FAILURES_KEPT: usize = 3;

impl Reconciler<'_> {
    pub async fn run_backup_schedule(
        &self,
        keys_secret: &KeysSecret,
        report: &mut Report,
    ) -> Result<(), ReconcileError> {
        let Some(desired) = self.target.backup.as_ref().filter(|_| keys_secret.record.minor.is_some()) else {
            return Ok(());
        };
        let mut all: Vec<KarmadaBackup> = self.context.host.list(Kind::Backup, self.id.namespace(), "").await?;
        let names = BTreeSet::from_iter(all.iter().map(ResourceExt::name_any));
        // An earlier install of the same name had other keys, and so another folder.
        let folder = self.backup_folder(keys_secret);
        all.retain(|backup| self.may_be_own(backup, &folder));
        all.sort_by_key(|backup| std::cmp::Reverse(backup.creation_timestamp()));
        let newest_file = all
            .iter()
            .find_map(|backup| Some(LastBackup { time: backup.creation_timestamp()?, file: file(backup)?.into() }));
        // The file outlasts its KarmadaBackup.
        let known = self.install.status.as_ref().and_then(|status| status.last_backup.clone());
        report.last_backup = Some(newest_file.or(known.filter(|known| known.file.starts_with(&folder))));

        // The schedule may have changed since a backup ran, so the name of its file decides, once it has one.
        all.retain(|backup| {
            file(backup).map_or_else(|| desired.is_scheduled(&self.id.name, &backup.metadata), is_scheduled)
        });
        let (good, others): (Vec<_>, Vec<_>) = all.iter().partition(|backup| file(backup).is_some());
        // A stalled backup must not block the next one.
        let is_under_way = |backup: &&KarmadaBackup| {
            backup.status.as_ref().is_none_or(|status| status.summary.true_condition("Stalled").is_none())
        };
        let (under_way, failed): (Vec<_>, Vec<_>) = others.into_iter().partition(is_under_way);
        for old in good.iter().skip(desired.keep).chain(failed.iter().skip(FAILURES_KEPT)).collect::<Vec<_>>() {
            if is_created(&old.metadata) && old.metadata.deletion_timestamp.is_none() {
                self.context.host.delete(&Kind::Backup.id(&old.metadata), &old.metadata).await?;
            }
        }
        let newest = all.first().and_then(ResourceExt::creation_timestamp).or(self.install.creation_timestamp());
        let due = desired
            .last_due(self.now)
            .filter(|due| under_way.is_empty() && newest.is_none_or(|newest| newest.0 < *due));
        if let Some(name) = due.map(|due| scheduled_name(&self.id.name, due)).filter(|name| !names.contains(name)) {
            let metadata = ObjectMeta { labels: Some(text_map([(SCHEDULED_LABEL, "true")])), ..ObjectMeta::default() };
            self.request_backup(self.id.sibling(Kind::Backup, name), metadata).await?;
        }
        Ok(())
    }

    /// Returns this install's folder in the store, with a slash at the end.
    fn backup_folder(&self, keys_secret: &KeysSecret) -> String {
        keys_secret.record.backup_folder(&self.desired.names, keys_secret.keys.fingerprint()) + "/"
    }

    /// Until a backup has a file, only the name in its `installRef` shows which install it belongs to.
    fn may_be_own(&self, backup: &KarmadaBackup, folder: &str) -> bool {
        backup.spec.install_ref.name == self.id.name && file(backup).is_none_or(|file| file.starts_with(folder))
    }

    /// Returns when the operator accepted this spec, to the second.
    async fn accepted_at(&self) -> Result<Option<Time>, ReconcileError> {
        let secret = self.context.host.metadata(&self.host().spec_secret().id).await?.ok_or(ReconcileError::Requeue)?;
        Ok(applied_at(&secret))
    }

    /// Succeeds once there is a verified backup for this generation, or if the spec wants none.
    pub async fn back_up_for_upgrade(&self, keys_secret: &KeysSecret) -> Result<(), ReconcileError> {
        if self.target.backup.is_none() {
            return Ok(());
        }
        let (uid, generation) =
            (self.install.uid().unwrap_or_default(), self.install.metadata.generation.unwrap_or_default());
        let id = self.id.sibling(Kind::Backup, format!("{}-upgrade-{uid:.4}-{generation}", self.id.name));
        let backup: Option<KarmadaBackup> = self.context.host.get(&id).await?;
        match &backup {
            None => self.request_backup(id.clone(), ObjectMeta::default()).await?,
            Some(backup) => {
                let is_earlier = backup.creation_timestamp() < self.accepted_at().await?;
                if is_earlier || !self.may_be_own(backup, &self.backup_folder(keys_secret)) {
                    let message = format!(
                        "the upgrade has not begun, because its backup needs the name of {id}, which was not taken for \
                         this upgrade. Delete that resource; its file stays"
                    );
                    return Err(ReconcileError::stalled(Reason::NameTaken, message));
                }
            }
        }
        let status = backup.and_then(|backup| backup.status).unwrap_or_default();
        match status.summary.true_condition("Stalled") {
            _ if status.file.is_some() => Ok(()),
            Some(stalled) => {
                let message = format!(
                    "the upgrade has not begun, because {id} failed; delete that to try again. It says: {}",
                    status.failure.as_ref().unwrap_or(&stalled.message)
                );
                Err(ReconcileError::stalled(Reason::BackupFailed, message))
            }
            None => Err(ReconcileError::waiting(Reason::BackingUp, format!("the upgrade waits for {id}"))),
        }
    }

    /// The KarmadaBackup gets no owner reference, because users need it to find the file after the install is gone.
    async fn request_backup(&self, id: Id, metadata: ObjectMeta) -> Result<(), ReconcileError> {
        match self
            .context
            .host
            .create(&Object::new(id, metadata, json!({"spec": {"installRef": {"name": self.id.name}}})), false)
            .await
        {
            Err(error) if !error.is("AlreadyExists") => Err(error.into()),
            _ => Ok(()),
        }
    }
}

fn file(backup: &KarmadaBackup) -> Option<&str> {
    backup.status.as_ref()?.file.as_deref()
}
