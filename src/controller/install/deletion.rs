//! Carries out `spec.deletionPolicy` when an install is deleted.
//!
//! Under `Retain` there is no finalizer: the garbage collector removes what the resource owns, and it owns neither
//! volumes nor keys. So a deletion needs no operator and cannot hang.

use std::collections::BTreeSet;

use super::apply::PRUNABLE;
use super::claims;
use crate::api::{DeletionPolicy, KarmadaInstall};
use crate::cluster::{Applier, Cluster, Error, View};
use crate::controller::reconcile::{has_finalizer, set_finalizer};
use crate::desired::claims::{History, Ownership};
use crate::desired::{Names, Store};
use crate::object::{Id, Kind};
use crate::render::host::stored_record;
use crate::status::ObservedState;

const FINALIZER: &str = "karmada-install.io/delete-data";

/// Makes the finalizer match the policy.
pub async fn prepare(host: &Cluster, id: &Id, install: &mut KarmadaInstall) -> Result<(), Error> {
    let wanted = deletes_data(install);
    set_finalizer(host, id, &mut install.metadata, FINALIZER, wanted).await
}

pub async fn finish(
    applier: &Applier,
    id: &Id,
    install: &mut KarmadaInstall,
    view: &View<ObservedState>,
) -> Result<(), Error> {
    if has_finalizer(&install.metadata, FINALIZER) && deletes_data(install) {
        applier.prune(&PRUNABLE, &BTreeSet::new(), view).await?;
        delete_data(applier, install).await?;
    }
    set_finalizer(&applier.cluster, id, &mut install.metadata, FINALIZER, false).await
}

async fn delete_data(applier: &Applier, install: &KarmadaInstall) -> Result<(), Error> {
    let (host, names) = (&applier.cluster, Names::of(install));
    let id = Kind::Secret.within(&names.namespace, names.keys_secret());
    let keys = host.metadata(&id).await?;
    let record = keys.as_ref().and_then(|keys| stored_record(keys).ok());
    // An install that was refused from the start has never taken over what an earlier one of its name retained.
    let has_run = install.status.as_ref().is_some_and(|status| status.certificates.is_some());
    let made_the_keys =
        keys.as_ref().is_some_and(|keys| keys.creation_timestamp >= install.metadata.creation_timestamp)
            && record.as_ref().is_some_and(|record| !record.has_served());
    if !has_run && !made_the_keys {
        return Ok(());
    }
    let history = record.as_ref().zip(keys.as_ref()).map(|(record, keys)| History::new(record, keys));
    let claims = claims::read(host, &names, history).await?;
    for claim in &claims {
        claim.delete_if_owned(host).await?;
    }

    // The keys are deleted last, and only if no data stays. Keys without data are harmless; data without keys is lost.
    let Some((record, keys)) = record.zip(keys) else { return Ok(()) };
    let stays = |claim: &claims::Claim| claim.ownership != Ownership::Owned && claim.ordinal < record.etcd_pods();
    if matches!(record.store, Store::Local { .. }) && !claims.iter().any(stays) && applier.owner.owns(&keys) {
        host.delete(&id, &keys).await?;
    }
    Ok(())
}

fn deletes_data(install: &KarmadaInstall) -> bool {
    install.spec.deletion_policy == Some(DeletionPolicy::Delete)
}
