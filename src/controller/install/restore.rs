//! Starts an install from a backup: one pod verifies the backup, then another fills the first member's volume.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use k8s_openapi::jiff::SignedDuration;
use kube::core::DynamicObject;
use reqwest::redirect::Policy;

use super::keys::KeysSecret;
use super::pods::delete_as_seen;
use super::reconciler::Reconciler;
use crate::api::Reason;
use crate::backup::archive;
use crate::cluster::{self, Owner};
use crate::controller::error::ReconcileError;
use crate::controller::location::check_location;
use crate::desired::{DesiredRestore, Record, job, upgrade};
use crate::object::{Id, Kind, Object};
use crate::pki::SecretData;
use crate::status::{Detail, Run};
use crate::web;

/// A failed pod is created again after this long, because the user may have fixed the store or the Secret.
const RETRY: SignedDuration = SignedDuration::from_mins(2);

impl Reconciler<'_> {
    /// Returns the keys and the record from the backup. It creates nothing except the pod that verifies the backup.
    pub async fn inspect_backup(&self, restore: &DesiredRestore) -> Result<(SecretData, Record), ReconcileError> {
        let keys = check_location(self.context, self.id, &restore.from.location, "restoreFrom").await?;
        let address =
            self.run_restore_pod(self.host().inspection_pod(restore, self.run_as), "checking the backup").await?;
        let unreachable = |cause: String| {
            ReconcileError::waiting(
                Reason::NotAnswering,
                format!("the pod that has checked the backup does not answer: {cause}"),
            )
        };
        let address = SocketAddr::new(
            address.unwrap_or_default().parse::<IpAddr>().map_err(|error| unreachable(error.to_string()))?,
            job::PORT,
        );
        let start = async {
            let client = web::client().no_proxy().redirect(Policy::none()).timeout(Duration::from_secs(5)).build()?;
            web::read(client.get(format!("http://{address}/")).send().await?, archive::MAX_HEAD as usize).await
        };
        let start = start.await.map_err(|error| match error {
            web::ReadError::TooLarge(_) => ReconcileError::stalled(
                Reason::RestoreFailed,
                format!("cannot use the reply of the pod that checks the backup: {error}; set spec.restoreFrom.image to the operator's image"),
            ),
            _ => unreachable(error.to_string()),
        })?;
        let head = archive::read(&*start, &keys, None)
            .map_err(|error| ReconcileError::stalled(Reason::RestoreFailed, format!("{error:#}")))?;
        let record = Record::restored(
            &self.desired,
            &head.description.record,
            &restore.from.file,
            self.install.metadata.uid.clone(),
        );
        upgrade::check(&record, &self.desired).map_err(|change| {
            ReconcileError::stalled(Reason::UnsupportedChange, format!("for this backup, {change}"))
        })?;
        Ok((head.keys, record))
    }

    /// Succeeds once nothing is left to restore.
    pub async fn restore_data(&self, keys_secret: &mut KeysSecret) -> Result<(), ReconcileError> {
        if let Some(restore) = self.desired.restore.as_ref().filter(|_| keys_secret.record.is_restoring()) {
            if let Some(claim) = self.host().first_claim()
                && self.context.host.metadata(&claim.id).await?.is_none()
            {
                self.context.host.create(&claim, false).await?;
            }
            if self
                .run_restore_pod(self.host().restore_pod(restore, self.run_as), "filling etcd's volume")
                .await?
                .is_some()
            {
                return Err(ReconcileError::waiting(Reason::Restoring, "filling etcd's volume"));
            }
            let mut record = keys_secret.record.clone();
            record.restore.iter_mut().for_each(|restore| restore.done = true);
            keys_secret.record(&self.context.host, self.host(), record).await?;
            self.emit_event(Reason::Restoring, &format!("etcd has the data of {}", restore.from.file)).await;
        }
        self.remove_restore_pods(None).await
    }

    /// Runs the pod. Returns its address once it is ready, or `None` once it has succeeded.
    async fn run_restore_pod(&self, pod: Object, what: &str) -> Result<Option<String>, ReconcileError> {
        self.remove_restore_pods(Some(&pod.id)).await?;
        let waiting = ReconcileError::waiting(Reason::Restoring, what);
        let Some(live) = self.context.host.get::<DynamicObject>(&pod.id).await? else {
            self.context.host.create(&pod, false).await?;
            return Err(waiting);
        };
        if !Owner::Install(self.id.name.clone()).controls(&live.metadata) {
            return Err(cluster::Error::Foreign(pod.id).into());
        }
        match Run::of(&live) {
            _ if live.metadata.deletion_timestamp.is_some() => Err(waiting),
            Run::Ready(address) => Ok(Some(address)),
            Run::Succeeded(_) => Ok(None),
            Run::Waiting(Some(problem)) if problem.is_reportable(self.now) => {
                Err(problem.not_ready(&pod.id.to_string(), self.now).into())
            }
            Run::Waiting(_) => Err(waiting),
            Run::Failed(cause) => {
                if live
                    .metadata
                    .creation_timestamp
                    .as_ref()
                    .is_some_and(|created| self.now.duration_since(created.0) > RETRY)
                {
                    self.context.host.delete(&pod.id, &live.metadata).await?;
                }
                Err(ReconcileError::stalled(Reason::RestoreFailed, format!("spec.restoreFrom: {cause}")))
            }
        }
    }

    async fn remove_restore_pods(&self, except: Option<&Id>) -> Result<(), ReconcileError> {
        let pods = self.view.iter().filter(|(id, seen)| {
            id.kind == Kind::Pod && matches!(seen.state.detail, Detail::Restore) && Some(*id) != except
        });
        for (id, _) in pods.collect::<Vec<_>>() {
            delete_as_seen(&self.context.host, id, self.view).await?;
        }
        Ok(())
    }
}
