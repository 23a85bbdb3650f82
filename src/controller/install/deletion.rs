//! `deletionPolicy`.
//!
//! Under `Retain` there is no finalizer: the garbage collector removes what the resource owns, and it owns neither
//! volumes nor keys. So a deletion needs no operator and cannot hang.

use std::collections::BTreeSet;

use kube::ResourceExt;
use kube::core::ObjectMeta;
use serde_json::json;

use super::converge::PRUNABLE;
use super::error::Error;
use super::keys::claims;
use crate::api::{DeletionPolicy, KarmadaInstall};
use crate::cluster::{Cluster, Keeper, View};
use crate::object::{Id, Kind};
use crate::plan::Names;
use crate::status::State;

const FINALIZER: &str = "karmada-install.io/delete-data";

/// Makes the finalizer match the policy.
pub async fn prepare(host: &Cluster, id: &Id, install: &KarmadaInstall) -> Result<ObjectMeta, Error> {
    set_finalizer(host, id, install, deletes_data(install)).await
}

pub async fn finish(keeper: &Keeper, id: &Id, install: &KarmadaInstall, view: &View<State>) -> Result<(), Error> {
    if has_finalizer(install) && deletes_data(install) {
        let names = Names::of(install);
        keeper.prune(&PRUNABLE, &BTreeSet::new(), view).await?;
        // The keys go last, and only if all the data goes: keys without data are harmless, data without keys is not.
        let mut doomed: Vec<_> =
            claims(&keeper.cluster, &names).await?.into_iter().map(|(id, claim)| (id, claim.metadata)).collect();
        let keys = Kind::Secret.within(&names.namespace, names.keys_secret());
        let is_external = install.spec.etcd.as_ref().is_some_and(|etcd| etcd.external.is_some());
        if !is_external && doomed.iter().all(|(_, claim)| keeper.owner.owns(claim)) {
            doomed.extend(keeper.cluster.metadata(&keys).await?.map(|metadata| (keys, metadata)));
        }
        for (id, metadata) in doomed.iter().filter(|(_, metadata)| keeper.owner.owns(metadata)) {
            keeper.cluster.delete(id, metadata).await?;
        }
    }
    set_finalizer(&keeper.cluster, id, install, false).await.map(drop)
}

async fn set_finalizer(host: &Cluster, id: &Id, install: &KarmadaInstall, wanted: bool) -> Result<ObjectMeta, Error> {
    if has_finalizer(install) == wanted {
        return Ok(install.metadata.clone());
    }
    let others = install.finalizers().iter().map(String::as_str).filter(|name| *name != FINALIZER);
    let finalizers: Vec<_> = others.chain(wanted.then_some(FINALIZER)).collect();
    Ok(host.amend(id, &install.metadata, json!({"metadata": {"finalizers": finalizers}})).await?)
}

fn has_finalizer(install: &KarmadaInstall) -> bool {
    install.finalizers().iter().any(|name| name == FINALIZER)
}

fn deletes_data(install: &KarmadaInstall) -> bool {
    install.spec.deletion_policy == Some(DeletionPolicy::Delete)
}
