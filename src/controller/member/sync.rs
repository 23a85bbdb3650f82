//! Installs Config Sync in a member, and starts its RootSync.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::credentials;
use super::inventory::{Inventory, Part};
use super::joiner::Joiner;
use super::workloads::check_rollout_in_member;
use crate::api::{Reason, SyncStatus};
use crate::cluster::{Applier, Cluster, Kinds};
use crate::config_sync::{Manifest, root_sync};
use crate::controller::error::in_member;
use crate::controller::files::{DOWNLOAD_DEADLINE, Source};
use crate::controller::loads::{Loads, still_loading};
use crate::memory;
use crate::object::{Id, Kind, to_json};
use crate::ownership::{is_applied, is_managed_by_config_sync};
use crate::progress::{DONE, Error, Outcome, done, waiting};

pub async fn apply(
    joiner: &Joiner<'_>,
    inventory: &mut Inventory<'_>,
    loads: &mut Loads<Manifest>,
    status: &mut Option<SyncStatus>,
) -> Outcome {
    let Some(spec) = &joiner.desired.settings.config_sync else {
        (*loads, *status) = (Loads::default(), None);
        return remove(inventory).await;
    };
    let (context, member) = (joiner.context, &inventory.applier.cluster);
    let source = Source::of::<Manifest>(&context.host, joiner.id, Some(&spec.manifest), PathBuf::new()).await?;
    // A member's reconcile blocks no other resource, so it can wait until the first download ends.
    let manifest = loads.get(context, &context.manifests, joiner.id, source, DOWNLOAD_DEADLINE).await;
    loads.forget_earlier();
    let Some(manifest) = manifest? else { return still_loading::<Manifest, _>() };
    let (pull_secrets, credentials) = (
        credentials::pull_secrets(joiner).await?,
        credentials::for_config_sync(joiner, &root_sync::credentials(spec)).await?,
    );
    let root = root_sync::object(spec, &joiner.desired.names.cluster);
    let root_id = root.id.clone();
    ensure_not_foreign(member, &root_id, "delete it, or set another spec.configSync.name").await?;

    let secret_bytes: usize = pull_secrets.iter().map(|secret| to_json(&secret.content).len()).sum();
    memory::ensure_room(manifest.bytes + secret_bytes * manifest.namespaces.len())?;
    let copies = joiner.desired.pull_secret_copies();
    let (mut kinds, mut objects, mut unserved) = (Kinds::of(member), Vec::new(), None);
    for entry in manifest.relocated(|image| joiner.desired.moved(image), &copies) {
        match kinds.find(&entry.api_version, &entry.kind).await.map_err(in_member)? {
            Some(served) => objects.push(entry.into_object(&served.kind, served.namespaced)),
            None => unserved = Some(entry.kind),
        }
    }
    let deployments: Vec<_> =
        objects.iter().map(|object| object.id.clone()).filter(|id| id.kind == Kind::Deployment).collect();
    let is_new = |id: &&Id| !inventory.ids(Part::ConfigSync).any(|listed| listed == *id);
    for id in deployments.iter().filter(is_new).collect::<Vec<_>>() {
        ensure_not_foreign(member, id, "remove that Config Sync, or spec.configSync").await?;
    }
    for namespace in &manifest.namespaces {
        objects.extend(pull_secrets.iter().map(|secret| secret.copy_into(namespace)));
    }
    objects.extend(credentials.iter().map(|secret| secret.copy_into(root_id.namespace())));
    let root_kind = kinds.find(root_id.kind.api_version(), root_id.kind.name()).await;
    if root_kind.map_err(in_member)?.is_none() {
        unserved = Some(root_id.kind.name().into());
    }
    if let Some(kind) = unserved {
        inventory.add(Part::ConfigSync, &objects).await?;
        return waiting(Reason::RollingOut, format!("waiting for the member to serve the kind {kind}"));
    }
    objects.push(root);
    done!(inventory.apply(Part::ConfigSync, &objects).await);
    check_sync(joiner, inventory.applier, &root_id, deployments, status).await
}

/// Copies the RootSync's status. While it is syncing, a Deployment that is not ready is reported as the cause.
async fn check_sync(
    joiner: &Joiner<'_>,
    member: &Applier,
    root_id: &Id,
    deployments: Vec<Id>,
    status: &mut Option<SyncStatus>,
) -> Outcome {
    let live = member.cluster.get(root_id).await.map_err(in_member)?;
    let (observed, not_ready) = root_sync::check_status(&live.unwrap_or_default());
    *status = Some(observed);
    let Some(not_ready) = not_ready else { return DONE };
    if not_ready.reason == Reason::Syncing {
        // This is how Config Sync names the Deployment that it creates for a RootSync.
        let suffix = if root_id.name == "root-sync" { String::new() } else { format!("-{}", root_id.name) };
        for id in deployments.into_iter().chain([root_id.sibling(Kind::Deployment, format!("root-reconciler{suffix}"))])
        {
            done!(check_rollout_in_member(joiner, member, &id).await);
        }
    }
    not_ready.into_outcome()
}

/// Always deletes the RootSync. Deletes the rest of Config Sync once no other RootSync or RepoSync exists.
async fn remove(inventory: &mut Inventory<'_>) -> Outcome {
    let rest: BTreeSet<_> = inventory.ids(Part::ConfigSync).filter(|id| id.kind != Kind::RootSync).cloned().collect();
    let is_installed = !rest.is_empty();
    done!(inventory.prune(Part::ConfigSync, rest).await);
    for kind in [Kind::RootSync, Kind::RepoSync].into_iter().filter(|_| is_installed) {
        match inventory.applier.cluster.list_metadata(kind, "", Default::default()).await {
            Ok(others) if !others.is_empty() => return DONE,
            Err(error) if !error.has_code(404) => return Err(in_member(error)),
            _ => {}
        }
    }
    inventory.prune(Part::ConfigSync, BTreeSet::new()).await
}

/// The operator never adopts a Config Sync that someone else installed. If its RootSync got a new source, Config
/// Sync would delete everything that it has synced.
async fn ensure_not_foreign(member: &Cluster, id: &Id, remedy: &str) -> Result<(), Error> {
    match member.metadata(id).await {
        Ok(Some(live)) if !is_applied(&live) && !is_managed_by_config_sync(&live) => {
            Err(Error::stalled(Reason::NameTaken, format!("the member already has a {id} of its own; {remedy}")))
        }
        // If the CRD is missing, the server answers 404 without the reason NotFound.
        Err(error) if !error.has_code(404) => Err(in_member(error)),
        _ => Ok(()),
    }
}
