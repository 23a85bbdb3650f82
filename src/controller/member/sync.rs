//! Installs Config Sync in a member, and starts its RootSync.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use super::inventory::{Inventory, Part};
use super::joiner::Joiner;
use crate::api::{Reason, SyncStatus};
use crate::cluster::{Kinds, is_applied, is_managed_by_config_sync};
use crate::config_sync::{Manifest, root_sync};
use crate::controller::error::ReconcileError;
use crate::controller::files::{DOWNLOAD_DEADLINE, Source};
use crate::controller::loads::{Loads, still_loading};
use crate::memory;
use crate::object::{Id, Kind, to_json};

impl Joiner<'_> {
    pub async fn apply_config_sync(
        &self,
        inventory: &mut Inventory<'_>,
        loads: &mut Loads<Manifest>,
        status: &mut Option<SyncStatus>,
    ) -> Result<(), ReconcileError> {
        let Some(spec) = &self.desired.settings.config_sync else {
            (*loads, *status) = (Loads::default(), None);
            return self.remove_config_sync(inventory).await;
        };
        let (context, member) = (self.context, &self.remote.applier.cluster);
        let source = Source::of::<Manifest>(&context.host, self.id, Some(&spec.manifest), PathBuf::new()).await?;
        // A member's reconcile blocks no other resource, so it can wait until the first download ends.
        let manifest = loads.get(context, &context.manifests, self.id, source, DOWNLOAD_DEADLINE).await;
        loads.forget_earlier();
        let manifest = manifest?.ok_or_else(still_loading::<Manifest>)?;
        let (pull_secrets, credentials) =
            (self.pull_secrets().await?, self.sync_credentials(&root_sync::credentials(spec)).await?);
        let root = root_sync::object(spec, &self.desired.names.cluster);
        let root_id = root.id.clone();
        self.ensure_not_foreign(&root_id, "delete it, or set another spec.configSync.name").await?;

        let secret_bytes: usize = pull_secrets.iter().map(|secret| to_json(&secret.content).len()).sum();
        memory::ensure_room(manifest.bytes + secret_bytes * manifest.namespaces.len())?;
        let copies = self.desired.pull_secret_copies();
        let (mut kinds, mut objects, mut unserved) = (Kinds::of(member), Vec::new(), None);
        for entry in manifest.relocated(|image| self.desired.moved(image), &copies) {
            match kinds.find(&entry.api_version, &entry.kind).await.map_err(ReconcileError::in_member)? {
                Some(served) => objects.push(entry.into_object(&served.kind, served.namespaced)),
                None => unserved = Some(entry.kind),
            }
        }
        let deployments: Vec<_> =
            objects.iter().map(|object| object.id.clone()).filter(|id| id.kind == Kind::Deployment).collect();
        let is_new = |id: &&Id| !inventory.ids(Part::ConfigSync).any(|listed| listed == *id);
        for id in deployments.iter().filter(is_new).collect::<Vec<_>>() {
            self.ensure_not_foreign(id, "remove that Config Sync, or spec.configSync").await?;
        }
        for namespace in &manifest.namespaces {
            objects.extend(pull_secrets.iter().map(|secret| secret.copy_into(namespace)));
        }
        objects.extend(credentials.iter().map(|secret| secret.copy_into(root_id.namespace())));
        let root_kind = kinds.find(root_id.kind.api_version(), root_id.kind.name()).await;
        if root_kind.map_err(ReconcileError::in_member)?.is_none() {
            unserved = Some(root_id.kind.name().into());
        }
        if let Some(kind) = unserved {
            inventory.add(Part::ConfigSync, &objects).await?;
            return Err(ReconcileError::waiting(
                Reason::RollingOut,
                format!("waiting for the member to serve the kind {kind}"),
            ));
        }
        objects.push(root);
        inventory.apply(Part::ConfigSync, &objects).await?;
        self.check_sync(&root_id, deployments, status).await
    }

    /// Copies the RootSync's status. While it is syncing, a Deployment that is not ready is reported as the cause.
    async fn check_sync(
        &self,
        root_id: &Id,
        deployments: Vec<Id>,
        status: &mut Option<SyncStatus>,
    ) -> Result<(), ReconcileError> {
        let live: Option<Value> = self.remote.applier.cluster.get(root_id).await.map_err(ReconcileError::in_member)?;
        let (observed, not_ready) = root_sync::check_status(&live.unwrap_or_default());
        *status = Some(observed);
        let Some(not_ready) = not_ready else { return Ok(()) };
        if not_ready.reason == Reason::Syncing {
            // This is how Config Sync names the Deployment that it creates for a RootSync.
            let suffix = if root_id.name == "root-sync" { String::new() } else { format!("-{}", root_id.name) };
            for id in
                deployments.into_iter().chain([root_id.sibling(Kind::Deployment, format!("root-reconciler{suffix}"))])
            {
                self.check_rollout_in_member(&id).await?;
            }
        }
        Err(not_ready.into())
    }

    /// Always deletes the RootSync. Deletes the rest of Config Sync once no other RootSync or RepoSync exists.
    async fn remove_config_sync(&self, inventory: &mut Inventory<'_>) -> Result<(), ReconcileError> {
        let rest: BTreeSet<_> =
            inventory.ids(Part::ConfigSync).filter(|id| id.kind != Kind::RootSync).cloned().collect();
        let is_installed = !rest.is_empty();
        inventory.prune(Part::ConfigSync, rest).await?;
        for kind in [Kind::RootSync, Kind::RepoSync].into_iter().filter(|_| is_installed) {
            match self.remote.applier.cluster.list_metadata(kind, "", Default::default()).await {
                Ok(others) if !others.is_empty() => return Ok(()),
                Err(error) if !error.has_code(404) => return Err(ReconcileError::in_member(error)),
                _ => {}
            }
        }
        inventory.prune(Part::ConfigSync, BTreeSet::new()).await
    }

    /// The operator never adopts a Config Sync that someone else installed. If its RootSync got a new source, Config
    /// Sync would delete everything that it has synced.
    async fn ensure_not_foreign(&self, id: &Id, remedy: &str) -> Result<(), ReconcileError> {
        match self.remote.applier.cluster.metadata(id).await {
            Ok(Some(live)) if !is_applied(&live) && !is_managed_by_config_sync(&live) => Err(ReconcileError::stalled(
                Reason::NameTaken,
                format!("the member already has a {id} of its own; {remedy}"),
            )),
            // If the CRD is missing, the server answers 404 without the reason NotFound.
            Err(error) if !error.has_code(404) => Err(ReconcileError::in_member(error)),
            _ => Ok(()),
        }
    }
}
