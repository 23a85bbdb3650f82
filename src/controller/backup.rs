//! The controller of `KarmadaBackup`. One pod takes the backup. If it fails, a second pod removes the partial file.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::core::ObjectMeta;
use kube_runtime::events::EventType;
use serde_json::json;

use super::context::Context;
use super::location::check_location;
use super::plane::ControlPlane;
use super::reach::{find_plane, install_not_ready, require_plane};
use super::reconcile::{Reconcile, Reconciled, StatusBuilder, owner_reference};
use crate::api::{KarmadaBackup, KarmadaBackupStatus, KarmadaInstall, KarmadaInstallSpec, Location, Reason, Summary};
use crate::backup::archive::{Description, Head};
use crate::backup::job::{Taken, Task};
use crate::backup::resources::Resources;
use crate::decide::jobs;
use crate::desired::job::{Job, TASK_FILE};
use crate::desired::{Desired, DesiredBackup};
use crate::object::{Id, Kind, without_nulls};
use crate::observed::{Run, parse_pod};
use crate::pki::{SecretData, files};
use crate::progress::{DONE, Error, NameInUse, Outcome, Progress, done};
use crate::render::backup::JobPods;
use crate::render::host::Host;
use crate::state::{Record, State};
use crate::{backup_names, cluster};

impl Reconcile for KarmadaBackup {
    const KIND: Kind = Kind::Backup;
    /// Whether the backup's pods and Secret are known to be deleted.
    type ResourceCache = bool;
    type Status = KarmadaBackupStatus;

    fn summary(status: &mut KarmadaBackupStatus) -> &mut Summary {
        &mut status.summary
    }

    async fn reconcile(
        &mut self,
        context: &Context,
        builder: &mut StatusBuilder<'_, KarmadaBackupStatus>,
        is_clean: &mut bool,
    ) -> Outcome<Reconciled> {
        if self.metadata.deletion_timestamp.is_some() {
            return Ok(Progress::Done(Reconciled::Gone));
        }
        let backup = Backup::new(context, builder.id, self);
        if builder.status.file.is_none() && builder.status.failure.is_none() {
            *is_clean = false;
            done!(backup.take(builder).await);
        } else if !*is_clean {
            // Clean up only after the result is stored in the status. Until then, only the pod has the result.
            *is_clean = backup.clean_up(builder.status.file.is_none()).await?;
        }
        match (&builder.status.file, &builder.status.failure) {
            (Some(file), _) => Ok(Progress::Done(Reconciled::Ready(format!("{file} is verified"), None))),
            (None, cause) => Err(Error::stalled(
                Reason::BackupFailed,
                format!(
                    "the backup failed: {}. Create a new backup once the cause is fixed",
                    cause.as_deref().unwrap_or_default()
                ),
            )),
        }
    }
}

struct Backup<'a> {
    context: &'a Context,
    resource: &'a KarmadaBackup,
    id: &'a Id,
    install: Id,
    pod: Id,
    /// The Secret that holds the [`Task`].
    secret: Id,
}

impl<'a> Backup<'a> {
    fn new(context: &'a Context, id: &'a Id, resource: &'a KarmadaBackup) -> Self {
        let name = format!("{:.48}-backup-{:.6}", id.name.replace('.', "-"), resource.uid().unwrap_or_default());
        let install = id.sibling(Kind::Install, &resource.spec.install_ref.name);
        Self {
            context,
            resource,
            id,
            install,
            pod: id.sibling(Kind::Pod, &name),
            secret: id.sibling(Kind::Secret, name),
        }
    }

    fn owns(&self, object: &ObjectMeta) -> bool {
        object.owner_references.iter().flatten().any(|owner| Some(&owner.uid) == self.resource.metadata.uid.as_ref())
    }

    /// Starts the pod or reads its result. The outcome is done once the status has the file or the failure.
    async fn take(&self, builder: &mut StatusBuilder<'_, KarmadaBackupStatus>) -> Outcome {
        self.context.subscribe_to(self.id, vec![self.install.clone()]);
        let Some(pod) = self.context.host.get(&self.pod).await?.map(parse_pod) else {
            done!(self.start(builder).await);
            return jobs::backing_up(&self.pod);
        };
        if !self.owns(&pod.metadata) {
            return Err(NameInUse::Foreign(self.pod.clone()).into());
        }
        let no_result = |_| "its pod reported no result; check that backup.image is the operator's image".into();
        match done!(jobs::backup(&pod, builder.now))
            .and_then(|message| serde_json::from_str(&message).map_err(no_result))
        {
            Ok(Taken { file, bytes, unpruned }) => {
                (builder.status.file, builder.status.bytes) = (Some(file), bytes.try_into().ok());
                if let Some(cause) = unpruned {
                    self.warn("NotPruned", &format!("older backups were not pruned: {cause}")).await;
                }
            }
            Err(cause) => builder.status.failure = Some(cause),
        }
        DONE
    }

    async fn start(&self, builder: &mut StatusBuilder<'_, KarmadaBackupStatus>) -> Outcome {
        let (Self { context, install, .. }, metadata) = (self, &self.resource.metadata);
        let plane = done!(require_plane(context, install).await);
        let (desired, names) = (&plane.desired, &plane.desired.names);
        let settings = desired.backup.as_ref().ok_or_else(|| {
            Error::stalled(
                Reason::InvalidSpec,
                format!("{install} has no spec.backup; set it to say where backups are stored"),
            )
        })?;
        check_location(context, install, &settings.location, "backup").await?;
        let keys: Option<Secret> = context.host.get(&names.keys_secret()).await?;
        let Some(state) = keys.as_ref().and_then(|keys| Record::read(&keys.metadata).ok()).filter(State::has_served)
        else {
            return install_not_ready(install);
        };
        let status =
            context.host.get::<KarmadaInstall>(install).await?.and_then(|install| install.status).unwrap_or_default();
        if status.summary.find("Ready").is_some_and(|ready| ready.reason == Reason::EtcdInconsistent.to_string()) {
            return install_not_ready(install);
        }
        // Store the version in the status before the pod starts. Later, the install may run another version.
        if std::mem::replace(&mut builder.status.version, status.version) != builder.status.version {
            return DONE;
        }

        let time = self.resource.creation_timestamp().map_or(builder.now, |time| time.0);
        let name = (!settings.is_scheduled(&install.name, metadata)).then_some(self.id.name.as_str());
        let task = Task {
            file: backup_names::file(&state.backup_folder(names, plane.keys.fingerprint()), time, name),
            head: Head {
                description: Description::new(
                    builder.now,
                    format!("{}/{}", names.namespace, names.install),
                    Record::from(&state),
                ),
                keys: files(keys.as_ref()),
                resources: self.read_resources(desired, settings).await?,
            },
            endpoints: (0..state.etcd_pods()).map(|ordinal| names.etcd_url(ordinal)).collect(),
            etcd_client: plane.signer(builder.now).etcd_client()?,
            keep: settings.keep,
        };
        self.create_pod(&plane, settings, &task).await.and(DONE)
    }

    /// Reads the objects that the spec names, with the small and essential ones first.
    async fn read_resources(&self, desired: &Desired, settings: &DesiredBackup) -> Result<Option<Resources>, Error> {
        let spec =
            KarmadaInstallSpec { restore_from: None, adopt_from: None, suspend: None, ..(*desired.spec).clone() };
        let Some(mut resources) = Resources::new(without_nulls(json!(spec))) else { return Ok(None) };
        let Location { s3, key_secret_ref, .. } = &settings.location;
        let for_backups = s3.iter().filter_map(|s3| s3.secret_ref.as_ref()).chain([key_secret_ref]);
        let mut ids = Vec::from_iter(for_backups.map(|secret| self.id.sibling(Kind::Secret, &secret.name)));
        ids.extend(Desired { restore: None, ..desired.clone() }.referenced_objects());
        ids.extend(
            spec.crds.and_then(|crds| crds.config_map_ref).map(|one| self.id.sibling(Kind::ConfigMap, one.name)),
        );
        let mut seen = BTreeSet::new();
        for id in ids.iter().filter(|id| seen.insert(*id)) {
            match id.kind {
                Kind::Secret => resources.add_secret(id, self.context.host.get(id).await?),
                _ => resources.add_config_map(id, self.context.host.get(id).await?),
            }
        }
        Ok(Some(resources))
    }

    async fn create_pod(&self, plane: &ControlPlane, settings: &DesiredBackup, task: &Task) -> Result<(), Error> {
        let context = self.context;
        if context.host.metadata(&self.secret).await?.is_some_and(|secret| !self.owns(&secret)) {
            return Err(NameInUse::Foreign(self.secret.clone()).into());
        }
        let owner = owner_reference(self.resource);
        let render = JobPods { host: Host { desired: &plane.desired, owner: owner.as_ref() }, run_as: plane.run_as };
        let secret =
            render.backup_secret(&self.secret, &SecretData::from([(TASK_FILE.into(), json!(task).to_string())]));
        context.host.apply(&secret, false).await?;
        let pod = render.backup_pod(&self.pod, &self.secret.name, &Job::Take, settings);
        context.host.create(&pod, false).await?;
        Ok(())
    }

    /// Returns whether the pods and the Secret are deleted. The Secret of a failed backup stays until the attempt to
    /// remove the partial file has ended.
    async fn clean_up(&self, has_failed: bool) -> Result<bool, Error> {
        let (host, cleanup_pod) =
            (&self.context.host, self.pod.sibling(Kind::Pod, self.pod.name.replace("-backup-", "-clean-")));
        host.delete_if(&self.pod, |pod| self.owns(pod)).await?;
        let has_secret = host.metadata(&self.secret).await?.is_some_and(|secret| self.owns(&secret));
        if has_failed && has_secret && !self.remove_partial_file(&cleanup_pod).await? {
            return Ok(false);
        }
        host.delete_if(&self.secret, |secret| self.owns(secret)).await?;
        host.delete_if(&cleanup_pod, |pod| self.owns(pod)).await?;
        Ok(true)
    }

    /// Runs a pod that removes the partial file. Returns whether that attempt has ended. If the attempt fails, a later
    /// backup removes the file.
    async fn remove_partial_file(&self, cleanup_pod: &Id) -> Result<bool, Error> {
        let cause = match self.context.host.get(cleanup_pod).await?.map(parse_pod).as_ref().map(Run::of) {
            Some(Run::Succeeded(_)) => return Ok(true),
            Some(Run::Failed(cause)) => cause,
            Some(Run::Waiting(Some(problem))) if problem.not_ready("", Timestamp::now()).stalled => problem.message,
            Some(Run::Waiting(_) | Run::Ready(_)) => return Ok(false),
            None => {
                let Ok(Progress::Done(plane)) = find_plane(self.context, &self.install).await else { return Ok(false) };
                let Some((plane, settings)) =
                    plane.as_ref().and_then(|plane| Some((plane, plane.desired.backup.as_ref()?)))
                else {
                    return Ok(true);
                };
                let owner = owner_reference(self.resource);
                let render =
                    JobPods { host: Host { desired: &plane.desired, owner: owner.as_ref() }, run_as: plane.run_as };
                let pod = render.backup_pod(cleanup_pod, &self.secret.name, &Job::Clean, settings);
                match self.context.host.create(&pod, false).await {
                    Err(error @ cluster::Error::Refused { code: 400 | 403 | 422, .. }) => error.to_string(),
                    created => return Ok(created.map(|_| false)?),
                }
            }
        };
        self.warn("LeftBehind", &format!("a partial file may remain in the store: {cause}")).await;
        Ok(true)
    }

    async fn warn(&self, reason: &str, message: &str) {
        self.context.emit_event(self.id, &self.resource.metadata, EventType::Warning, reason, message).await;
    }
}
