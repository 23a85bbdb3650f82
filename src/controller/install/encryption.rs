//! Carries out the steps of a change of the encryption, when [`crate::decide::encryption`] allows them.

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::core::DynamicObject;
use serde_json::json;

use super::cache::ResourceCache;
use super::execute;
use super::inputs::Inputs;
use crate::api::{INSTANCE_LABEL, KarmadaBackup, MANAGED_BY_LABEL, NAME_LABEL, PRODUCT, Reason};
use crate::cluster::{Cluster, in_parallel};
use crate::controller::error::in_karmada;
use crate::decide::encryption::{advance, await_backups, await_old_pods, await_rollout, wait};
use crate::object::{Id, Kind};
use crate::observed::{Healths, is_foreign_pod, parse_pod};
use crate::pki::encryption::Step;
use crate::pki::providers::ENCRYPTED_KINDS;
use crate::progress::{DONE, Error, Outcome, done};
use crate::release::Component;
use crate::state::KeysSecret;
use crate::{etcd, memory};

/// One reconcile rewrites this many objects, so that repairs go on in between.
const BATCH: usize = 250;

/// How far the current step has come. After a restart the step begins again, which is safe.
#[derive(Default)]
pub struct Cache {
    /// The version of the keys Secret that the other fields belong to.
    keys_version: Option<String>,
    /// The number of kinds whose objects have been listed.
    listed_kinds: usize,
    to_rewrite: Vec<Id>,
    /// The number of etcd members that have dropped the old values.
    cleaned_members: usize,
}

pub async fn run(
    inputs: &Inputs<'_>,
    keys: &mut KeysSecret,
    cache: &mut ResourceCache,
    health: &Healths,
    all_answer: bool,
) -> Outcome {
    let Some(step) = keys.keys.encryption.change.as_ref().map(|change| change.step) else { return DONE };
    let (progress, host) = (&mut cache.encryption, &inputs.context.host);
    if progress.keys_version != keys.metadata.resource_version {
        *progress = Cache { keys_version: keys.metadata.resource_version.clone(), ..Cache::default() };
    }
    done!(await_rollout(step, health, all_answer));
    let file = keys.keys.encryption.file().map(|(name, _)| name);
    done!(await_old_pods(step, file.as_deref(), &server_pods(inputs).await?));

    let mut revision = None;
    match step {
        Step::Adding => {}
        Step::Added => {
            let backups: Vec<KarmadaBackup> = host.list(Kind::Backup, inputs.id.namespace(), "").await?;
            done!(await_backups(&inputs.id.name, &backups));
        }
        Step::Rewriting => {
            let Some(session) = &cache.session else { return wait(step, "waiting for the API server") };
            done!(rewrite(inputs, &session.applier.cluster, progress).await);
            revision = newest_revision(inputs, keys).await?;
        }
        Step::Compacting(revision) => done!(drop_old_values(inputs, keys, revision, progress).await),
    }
    let decision = advance(keys, revision);
    execute::decision(inputs, keys, decision).await
}

/// The pods are listed live, because the cache may lag behind, and keeps nothing of a pod that terminates.
async fn server_pods(inputs: &Inputs<'_>) -> Result<Vec<Pod>, Error> {
    let servers = Vec::from_iter(Component::all().filter(|one| one.stores_credentials()).map(Component::name));
    let install = &inputs.id.name;
    let labels =
        format!("{MANAGED_BY_LABEL}={PRODUCT},{INSTANCE_LABEL}={install},{NAME_LABEL} in ({})", servers.join(","));
    let pods: Vec<DynamicObject> = inputs.context.host.list(Kind::Pod, inputs.id.namespace(), &labels).await?;
    Ok(pods.into_iter().filter(|pod| !is_foreign_pod(pod, install)).map(parse_pod).collect())
}

/// The API server stores an object again, even for an empty patch, if it was not written with the current key.
async fn rewrite(inputs: &Inputs<'_>, api: &Cluster, progress: &mut Cache) -> Outcome {
    while progress.to_rewrite.is_empty() {
        let Some(kind) = ENCRYPTED_KINDS.get(progress.listed_kinds) else { return DONE };
        progress.to_rewrite = list_ids(api, kind).await?;
        progress.listed_kinds += 1;
    }
    let rest = progress.to_rewrite.len().saturating_sub(BATCH);
    let batch = &progress.to_rewrite[rest..];
    for (id, result) in batch.iter().zip(in_parallel(batch.iter().map(|id| api.merge(id, json!({}), false))).await) {
        match result {
            // A webhook's refusal can have any reason, so only a read proves that the object is gone.
            Err(error) if api.metadata(id).await.map_err(in_karmada)?.is_some() => {
                let message =
                    format!("cannot rewrite {} in Karmada to change its encryption: {error}", id.with_namespace());
                return Err(Error::Retry(Reason::RequestFailed, message));
            }
            _ => {}
        }
    }
    let plural = batch[0].kind.plural().to_owned();
    progress.to_rewrite.truncate(rest);
    inputs.context.wake(inputs.id.clone());
    wait(Step::Rewriting, &format!("now {plural}"))
}

/// All pages are read before the first write, because the token of the next page expires within minutes.
async fn list_ids(api: &Cluster, kind: &Kind) -> Result<Vec<Id>, Error> {
    let (mut ids, mut next) = (Vec::new(), Some(String::new()));
    while let Some(token) = next {
        let page;
        (page, next) = api.metadata_page(kind, token).await.map_err(in_karmada)?;
        ids.extend(page.iter().map(|metadata| kind.id(metadata)));
        memory::ensure_room_to_keep(0)?;
    }
    Ok(ids)
}

/// Returns `None` for an external etcd. All members are asked, because any one of them may lag behind.
async fn newest_revision(inputs: &Inputs<'_>, keys: &KeysSecret) -> Result<Option<u64>, Error> {
    let client = execute::etcd_client(inputs, &keys.keys)?;
    let ask = async |ordinal| client.status(&inputs.desired.names.etcd_url(ordinal)).await;
    let members = try_join_all((0..keys.state.etcd_pods()).map(ask)).await.map_err(cannot_clean)?;
    Ok(members.iter().map(|member| member.revision).max())
}

/// A snapshot is a copy of the whole database file. So compacting the history is not enough: the free pages must go too.
/// A member serves nothing while it defragments, so each reconcile takes only one.
async fn drop_old_values(inputs: &Inputs<'_>, keys: &KeysSecret, revision: u64, progress: &mut Cache) -> Outcome {
    if progress.cleaned_members >= keys.state.etcd_pods() {
        return DONE;
    }
    let (client, url) =
        (execute::etcd_client(inputs, &keys.keys)?, inputs.desired.names.etcd_url(progress.cleaned_members));
    client.compact(&url, revision).await.map_err(cannot_clean)?;
    client.defragment(&url).await.map_err(cannot_clean)?;
    progress.cleaned_members += 1;
    inputs.context.wake(inputs.id.clone());
    wait(Step::Compacting(revision), "defragmenting one member at a time")
}

fn cannot_clean(error: etcd::Error) -> Error {
    let message =
        format!("the operator must reach etcd on port 2379 to remove the values from before the rewrite: {error}");
    Error::Retry(Reason::ChangingEncryption, message)
}
