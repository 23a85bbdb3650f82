//! The controller of `KarmadaBackup`: one pod, run once.

use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::core::DynamicObject;
use kube_runtime::events::EventType;
use serde_json::json;

use super::Context;
use super::location::check_location;
use super::pass::{Draft, Outcome, Reconcile, owner_reference};
use super::setback::Setback;
use crate::api::{KarmadaBackup, KarmadaBackupStatus, Reason, Summary};
use crate::backup::archive::{Description, Head};
use crate::backup::job::{ENDING, SCHEDULED, Taken, Task};
use crate::object::{Digest, Id, Kind};
use crate::pki::{Files, files};
use crate::plan::job::TASK_FILE;
use crate::plan::{Record, SCHEDULED_LABEL};
use crate::render::flags;
use crate::render::host::{Host, RECORD_ANNOTATION};
use crate::status::Run;

impl Reconcile for KarmadaBackup {
    const KIND: Kind = Kind::Backup;
    /// Whether its pod and Secret are known to be gone.
    type Memory = bool;
    type Status = KarmadaBackupStatus;

    fn summary(status: &mut KarmadaBackupStatus) -> &mut Summary {
        &mut status.summary
    }

    async fn reconcile(
        &mut self,
        context: &Context,
        draft: &mut Draft<'_, KarmadaBackupStatus>,
        is_clean: &mut bool,
    ) -> Result<Outcome, Setback> {
        let (id, status) = (draft.id, &mut draft.status);
        let pod = id.sibling(
            Kind::Pod,
            format!("{:.48}-backup-{:.6}", id.name.replace('.', "-"), self.uid().unwrap_or_default()),
        );
        if self.metadata.deletion_timestamp.is_some() {
            return Ok(Outcome::Gone);
        }
        if status.file.is_none() && status.failure.is_none() {
            *is_clean = false;
            let install = id.sibling(Kind::Install, &self.spec.install_ref.name);
            context.subscribe_to(id, vec![install.clone()]);
            let live: Option<DynamicObject> = context.host.get(&pod).await?;
            let waiting = || Setback::waiting(Reason::BackingUp, format!("waiting for {pod}"));
            match live.as_ref().map(Run::of) {
                None => return start(context, self, &install, &pod, draft).await.and(Err(waiting())),
                Some(Run::Waiting(Some(trouble))) if trouble.is_news(draft.now) => {
                    return Err(trouble.obstacle(&pod.to_string(), draft.now).into());
                }
                Some(Run::Waiting(_) | Run::Ready(_)) => return Err(waiting()),
                Some(Run::Failed(cause)) => status.failure = Some(cause),
                Some(Run::Succeeded(message)) => match serde_json::from_str(&message) {
                    Ok(Taken { file, bytes, unpruned }) => {
                        (status.file, status.bytes) = (Some(file), bytes.try_into().ok());
                        if let Some(cause) = unpruned {
                            context
                                .announce(
                                    id,
                                    &self.metadata,
                                    EventType::Warning,
                                    "NotPruned",
                                    &format!("older backups stay: {cause}"),
                                )
                                .await;
                        }
                    }
                    Err(_) => {
                        status.failure =
                            Some("its pod left no report; check that backup.image is the operator's".into())
                    }
                },
            }
        } else if !*is_clean {
            // Only now that the status has the result.
            context.host.remove(&pod).await?;
            context.host.remove(&pod.sibling(Kind::Secret, &pod.name)).await?;
            *is_clean = true;
        }
        match (&status.file, &status.failure) {
            (Some(file), _) => Ok(Outcome::Ready(format!("{file} is verified"), None)),
            (None, cause) => Err(Setback::stalled(
                Reason::BackupFailed,
                format!("{}; correct that, and create another backup", cause.as_deref().unwrap_or_default()),
            )),
        }
    }
}

async fn start(
    context: &Context,
    backup: &KarmadaBackup,
    install: &Id,
    pod: &Id,
    draft: &mut Draft<'_, KarmadaBackupStatus>,
) -> Result<(), Setback> {
    let plane = context.require_plane(install).await?;
    let (plan, names) = (&plane.plan, &plane.plan.names);
    let settings = plan.backup.as_ref().ok_or_else(|| {
        Setback::stalled(Reason::InvalidSpec, format!("{install} has no spec.backup; say there where backups go"))
    })?;
    check_location(context, install, &settings.location, "backup").await?;
    let keys: Option<Secret> = context.host.get(&install.sibling(Kind::Secret, names.keys_secret())).await?;
    let record =
        keys.as_ref().and_then(|keys| serde_json::from_str::<Record>(keys.annotations().get(RECORD_ANNOTATION)?).ok());
    let record = record.filter(|record| record.minor.is_some());
    let record = record
        .ok_or_else(|| Setback::waiting(Reason::InstallNotReady, format!("waiting for {install} to be Ready")))?;
    let running = context.host.get::<crate::api::KarmadaInstall>(install).await?;
    let version = running.and_then(|install| install.status?.version);
    // The status gets it first, since a pass that finds the pod can no longer tell.
    if std::mem::replace(&mut draft.status.version, version) != draft.status.version {
        return Ok(());
    }

    // An install with other keys, or one restored from this one, is another install, and must not prune its backups.
    let keys_digest = plane.keys.fingerprint();
    let lineage =
        record.restore.as_ref().map_or(keys_digest, |restore| Digest::of(&(keys_digest.to_string(), &restore.file)));
    let folder = format!("{}/{}-{:.8}", names.namespace, names.install, lineage.to_string());
    let time = backup.creation_timestamp().map_or(draft.now, |time| time.0);
    let which =
        if backup.labels().contains_key(SCHEDULED_LABEL) { SCHEDULED.into() } else { format!("-{}", draft.id.name) };
    let task = Task {
        file: format!("{folder}/{}{which}{ENDING}", time.strftime("%Y%m%dT%H%M%SZ")),
        head: Head {
            description: Description::new(draft.now, format!("{}/{}", names.namespace, names.install), record.clone()),
            keys: files(keys.as_ref()),
        },
        endpoints: (0..record.etcd_pods())
            .map(|ordinal| flags::client_url(plan, &names.etcd_member(ordinal)))
            .collect(),
        etcd_client: plane.signer(draft.now).etcd_client()?,
        keep: settings.keep,
    };
    let owner = owner_reference(backup);
    let host = Host { plan, owner: owner.as_ref() };
    context
        .host
        .apply(&host.backup_secret(pod, &Files::from([(TASK_FILE.into(), json!(task).to_string())])), false)
        .await?;
    context.host.create(&host.backup_pod(pod, &settings.location, &settings.image, plane.run_as), false).await?;
    Ok(())
}
