//! Carries out a [`Decision`]: it stores the state, and then takes the actions.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use kube_runtime::events::EventType;
use serde_json::json;

use super::inputs::Inputs;
use crate::api::Reason;
use crate::cluster::{self, Cluster};
use crate::decide::{self, Action, ClaimAnnotations, Decision};
use crate::etcd::Client;
use crate::object::{Id, Kind, Object, label};
use crate::observed::claims::OwnedClaim;
use crate::ownership::drift_hash;
use crate::pki::{Keys, SecretData};
use crate::progress::{Error, Outcome};
use crate::protection;
use crate::render::backup;
use crate::state::{KeysSecret, State};

pub async fn decision(inputs: &Inputs<'_>, keys: &mut KeysSecret, decision: Decision) -> Outcome {
    if let Some(state) = decision.state {
        store(inputs, keys, state, decision.keys.unwrap_or_else(|| keys.files.clone())).await?;
    }
    for action in decision.actions {
        take(inputs, &keys.keys, action).await?;
    }
    decision.outcome
}

/// Stores the state and the keys in one write, which fails if the Secret has changed since it was read. The write also
/// puts back any label or annotation that was removed.
async fn store(inputs: &Inputs<'_>, secret: &mut KeysSecret, state: State, files: SecretData) -> Result<(), Error> {
    let (wanted, stored) = (inputs.host().keys_metadata(&files, &state, &secret.metadata), &secret.stored_files);
    let has_labels = wanted.labels.iter().flatten().all(|(key, value)| label(&secret.metadata, key) == Some(value));
    if state == secret.state && files == *stored && has_labels && protection::missing(&secret.metadata).is_empty() {
        return Ok(());
    }
    let changed = stored.keys().chain(files.keys()).filter(|name| stored.get(*name) != files.get(*name));
    let data: BTreeMap<_, _> =
        changed.map(|name| (name, files.get(name).map(|text| ByteString(text.clone().into())))).collect();
    let (keys, patch) = (Keys::load(&files)?.into(), json!({"metadata": wanted, "data": data}));
    let metadata = inputs.context.host.patch(&inputs.desired.names.keys_secret(), &secret.metadata, patch).await?;
    *secret = KeysSecret { state, keys, stored_files: files.clone(), files, metadata };
    Ok(())
}

async fn take(inputs: &Inputs<'_>, keys: &Keys, action: Action) -> Result<(), Error> {
    let (host, etcd) = (&inputs.context.host, || etcd_client(inputs, keys));
    match action {
        Action::EmitEvent(reason, message) => emit_event(inputs, EventType::Normal, reason, &message).await,
        Action::DeletePod(id) => delete_pod(inputs, &id).await?,
        Action::AnnotateClaim(annotations) => annotate_claim(host, annotations).await?,
        Action::DeleteClaim(claim) => delete_claim(host, &claim).await?,
        Action::CreateBackup { name, is_scheduled } => {
            create(host, &backup::request(&inputs.desired.names, name, is_scheduled)).await?
        }
        Action::DeleteBackup(backup) => host.delete(&Kind::Backup.id(&backup), &backup).await?,
        Action::AddLearner { leader, followers, peer_url } => {
            etcd()?.add_learner(&leader, &followers, &peer_url).await?
        }
        Action::PromoteLearner { leader, id } => etcd()?.promote(&leader, &id).await?,
        Action::RemoveMember { leader, followers, id } => etcd()?.remove(&leader, &followers, &id).await?,
        Action::MoveLeader { leader, id } => etcd()?.move_leader(&leader, &id).await?,
    }
    Ok(())
}

pub fn etcd_client(inputs: &Inputs<'_>, keys: &Keys) -> Result<Client, Error> {
    Ok(Client::new(&inputs.signer(keys).etcd_client()?)?)
}

pub async fn emit_event(inputs: &Inputs<'_>, type_: EventType, reason: Reason, message: &str) {
    inputs.context.emit_event(&inputs.id, &inputs.observed.metadata, type_, &reason.to_string(), message).await;
}

/// An object that exists already is no error, because the cache may not have seen it yet.
pub async fn create(host: &Cluster, object: &Object) -> Result<(), cluster::Error> {
    match host.create(object, false).await {
        Err(error) if !error.is("AlreadyExists") => Err(error),
        _ => Ok(()),
    }
}

/// Deletes a pod only if it is still as the cache has it. Names are reused, so the live pod may be its replacement.
pub async fn delete_pod(inputs: &Inputs<'_>, id: &Id) -> Result<(), cluster::Error> {
    let (host, seen) = (&inputs.context.host, inputs.observed.children.view.get(id).map(|seen| seen.drift_hash));
    match host.metadata(id).await?.filter(|live| Some(drift_hash(live)) == seen) {
        Some(live) => host.delete(id, &live).await,
        None => Ok(()),
    }
}

pub async fn delete_claim(host: &Cluster, claim: &OwnedClaim) -> Result<(), cluster::Error> {
    host.delete(&Kind::Claim.id(claim.metadata()), claim.metadata()).await
}

pub async fn annotate_claim(
    host: &Cluster,
    ClaimAnnotations { id, uid, annotations }: ClaimAnnotations,
) -> Result<(), cluster::Error> {
    // The UID is the precondition. The version changes too often while a PVC gets bound.
    host.merge(&id, json!({"metadata": {"uid": uid, "annotations": annotations}}), false).await.map(drop)
}

/// The StatefulSet's template cannot change, so each PVC is expanded on its own.
pub async fn expand_claims(inputs: &Inputs<'_>, state: &State, dry_run: bool) -> Result<(), Error> {
    for (id, size) in decide::claims::to_expand(state, &inputs.observed.children) {
        let patch = json!({"spec": {"resources": {"requests": {"storage": size}}}});
        match inputs.context.host.merge(&id, patch, dry_run).await {
            Err(error @ cluster::Error::Refused { code: 403 | 422, .. }) => {
                let remedy = if dry_run {
                    "set it back, or let the StorageClass expand volumes"
                } else {
                    "lift that limit, since other claims may have grown"
                };
                return Err(Error::stalled(
                    Reason::UnsupportedChange,
                    format!("spec.etcd.storage.size: {error}; {remedy}"),
                ));
            }
            expanded => drop(expanded?),
        }
    }
    Ok(())
}
