//! Stores the keys, the state and the spec. This comes before any workload changes, so that the operator cannot go back
//! to the earlier spec after a crash.

use super::inputs::Inputs;
use super::{adoption, execute, observe, restore};
use crate::cluster::Applier;
use crate::decide::{self, Decision};
use crate::pki::Keys;
use crate::pki::encryption::{Encryption, Scheme};
use crate::progress::{DONE, NameInUse, Outcome, Progress, done};
use crate::release::Component::Etcd;
use crate::state::{KeysSecret, State};
use crate::validate::{Validated, with_user_ca};

pub async fn run(inputs: &Inputs<'_>, validated: &mut Validated, applier: &Applier) -> Outcome<KeysSecret> {
    let replaces_storage = validated.replaces_storage();
    let keys = match validated.keys.take() {
        None => {
            // In a namespace that denies all traffic by default, a restore's first pod already needs its policy.
            applier.apply_all(&inputs.network_policies(), &inputs.observed.children.view).await?;
            done!(create_keys(inputs, validated).await)
        }
        Some(mut keys) => {
            if replaces_storage {
                done!(delete_unused_storage(inputs, &mut keys, applier).await);
            }
            done!(execute::decision(inputs, &mut keys, Decision::new(DONE).storing(validated.state.clone())).await);
            keys
        }
    };
    if inputs.observed.is_a_change {
        applier.apply(&inputs.host().spec_secret(), &inputs.observed.children.view).await?;
    }
    Ok(Progress::Done(keys))
}

/// Creates the Secret with new keys, or with the keys of the backup or the old install that the spec names.
async fn create_keys(inputs: &Inputs<'_>, validated: &Validated) -> Outcome<KeysSecret> {
    let (Inputs { desired, observed, .. }, host) = (inputs, &inputs.context.host);
    let (mut files, state) = match (&desired.restore, &desired.adoption) {
        (Some(restore), _) => done!(restore::inspect_backup(inputs, restore).await),
        (None, Some(wanted)) => adoption::inspect(inputs, wanted).await?,
        (None, None) => (Keys::generate(desired.ca_validity, observed.now)?, State::new(desired)),
    };
    let encryption = match validated.user_files.encryption.clone()? {
        // A new install has no data to rewrite, so it encrypts from its first write on. An external etcd may turn out to
        // hold another install's data, so there the usual steps come after that has been checked.
        Some(wanted) if !state.is_restoring() && desired.external_etcd.is_none() => {
            Encryption { current: Scheme::new(&wanted)?, change: None }
        }
        _ => Encryption::load(&files)?.after_restore(),
    };
    encryption.store(&mut files);
    let files = with_user_ca(files, validated.user_ca.as_ref(), observed);
    for mark in decide::claims::mark_as_users(&observe::claims(host, &desired.names).await?, desired) {
        execute::annotate_claim(host, mark).await?;
    }
    let metadata = host.create(&inputs.host().keys_secret(&files, &state), false).await?;
    tracing::info!(restored = state.is_restoring(), "stored the keys");
    let keys = Keys::load(&files)?.into();
    Ok(Progress::Done(KeysSecret { state, keys, stored_files: files.clone(), files, metadata }))
}

/// Deletes the StatefulSet and the unbound PVCs of an install without data.
async fn delete_unused_storage(inputs: &Inputs<'_>, keys: &mut KeysSecret, applier: &Applier) -> Outcome {
    let stateful_set = inputs.desired.names.workload(Etcd);
    if applier.delete_if_ours(&stateful_set).await? {
        // The StatefulSet controller may still create a PVC, so the PVCs wait for the next reconcile.
        return Err(NameInUse::Terminating(stateful_set).into());
    }
    let claims = observe::claims(&applier.cluster, &inputs.desired.names).await?;
    execute::decision(inputs, keys, decide::claims::delete_unused(&claims, keys.history())).await
}

pub async fn annotate_claims(inputs: &Inputs<'_>, keys: &mut KeysSecret) -> Outcome {
    if decide::claims::are_annotated(&keys.state, &inputs.observed.children) {
        return DONE;
    }
    let claims = observe::claims(&inputs.context.host, &inputs.desired.names).await?;
    execute::decision(inputs, keys, decide::claims::annotate(&claims, keys.history())).await
}
