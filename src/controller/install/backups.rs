//! The KarmadaBackups that an install makes itself: by its schedule, and before an upgrade.

use kube::ResourceExt;
use kube::core::ObjectMeta;
use serde_json::json;

use super::converge::Pass;
use crate::api::{KarmadaBackup, LastBackup, Reason};
use crate::controller::setback::Setback;
use crate::object::{Id, Kind, Object, text_map};
use crate::plan::{Record, SCHEDULED_LABEL};
use crate::status::Report;

/// Of the scheduled ones that failed, as many stay for people to read.
const FAILURES_KEPT: usize = 3;

impl Pass<'_> {
    pub async fn keep_schedule(&self, record: &Record, report: &mut Report) -> Result<(), Setback> {
        let Some(plan) = self.target.backup.as_ref().filter(|_| record.minor.is_some()) else { return Ok(()) };
        let mut all: Vec<KarmadaBackup> = self.context.host.list(Kind::Backup, self.id.namespace(), "").await?;
        all.retain(|backup| backup.spec.install_ref.name == self.id.name);
        all.sort_by_key(|backup| std::cmp::Reverse(backup.creation_timestamp()));
        let file = |backup: &KarmadaBackup| backup.status.as_ref()?.file.clone();
        report.last_backup =
            all.iter().find_map(|backup| Some(LastBackup { time: backup.creation_timestamp()?, file: file(backup)? }));

        all.retain(|backup| backup.labels().contains_key(SCHEDULED_LABEL));
        let (good, others): (Vec<_>, Vec<_>) = all.iter().partition(|backup| file(backup).is_some());
        // One that is stalled never holds up the next.
        let is_under_way = |backup: &&KarmadaBackup| {
            backup.status.as_ref().is_none_or(|status| status.summary.holding("Stalled").is_none())
        };
        let (under_way, failed): (Vec<_>, Vec<_>) = others.into_iter().partition(is_under_way);
        for old in good.iter().skip(plan.keep).chain(failed.iter().skip(FAILURES_KEPT)).collect::<Vec<_>>() {
            self.context.host.remove(&Kind::Backup.id(&old.metadata)).await?;
        }
        let newest = all.first().and_then(ResourceExt::creation_timestamp).or(self.install.creation_timestamp());
        if let Some(due) =
            plan.last_due(self.now).filter(|due| under_way.is_empty() && newest.is_none_or(|newest| newest.0 < *due))
        {
            let id = self.id.sibling(Kind::Backup, format!("{}-{}", self.id.name, due.strftime("%Y%m%d-%H%M")));
            let metadata = ObjectMeta { labels: Some(text_map([(SCHEDULED_LABEL, "true")])), ..ObjectMeta::default() };
            self.request_backup(id, metadata).await?;
        }
        Ok(())
    }

    /// Succeeds once there is a verified backup for this generation, or if the spec wants none.
    pub async fn back_up_for_upgrade(&self) -> Result<(), Setback> {
        if self.target.backup.is_none() {
            return Ok(());
        }
        let (uid, generation) =
            (self.install.uid().unwrap_or_default(), self.install.metadata.generation.unwrap_or_default());
        let id = self.id.sibling(Kind::Backup, format!("{}-upgrade-{uid:.4}-{generation}", self.id.name));
        let backup: Option<KarmadaBackup> = self.context.host.get(&id).await?;
        if backup.is_none() {
            self.request_backup(id.clone(), ObjectMeta::default()).await?;
        }
        let status = backup.and_then(|backup| backup.status).unwrap_or_default();
        match status.summary.holding("Stalled") {
            _ if status.file.is_some() => Ok(()),
            Some(stalled) => {
                let message = format!(
                    "the upgrade has not begun, because {id} failed; delete that to try again. It says: {}",
                    status.failure.as_ref().unwrap_or(&stalled.message)
                );
                Err(Setback::stalled(Reason::BackupFailed, message))
            }
            None => Err(Setback::waiting(Reason::BackingUp, format!("the upgrade waits for {id}"))),
        }
    }

    /// It names no owner: the resource is how people find the file, also after the install is gone.
    async fn request_backup(&self, id: Id, metadata: ObjectMeta) -> Result<(), Setback> {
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
