//! `deletionPolicy`.
//!
//! Under `Retain` there is no finalizer: the garbage collector removes what the resource owns, and it owns neither
//! volumes nor keys. So a deletion needs no operator and cannot hang.

use std::collections::BTreeSet;

use super::converge::PRUNABLE;
use super::keys::claims;
use crate::api::{DeletionPolicy, KarmadaInstall};
use crate::cluster::{Cluster, Error, Keeper, View};
use crate::controller::pass::{has_finalizer, set_finalizer};
use crate::object::{Id, Kind};
use crate::plan::Names;
use crate::status::State;

const FINALIZER: &str = "karmada-install.io/delete-data";

/// Makes the finalizer match the policy.
pub async fn prepare(host: &Cluster, id: &Id, install: &mut KarmadaInstall) -> Result<(), Error> {
    let wanted = deletes_data(install);
    set_finalizer(host, id, &mut install.metadata, FINALIZER, wanted).await
}

pub async fn finish(keeper: &Keeper, id: &Id, install: &mut KarmadaInstall, view: &View<State>) -> Result<(), Error> {
    if has_finalizer(&install.metadata, FINALIZER) && deletes_data(install) {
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
    set_finalizer(&keeper.cluster, id, &mut install.metadata, FINALIZER, false).await
}

fn deletes_data(install: &KarmadaInstall) -> bool {
    install.spec.deletion_policy == Some(DeletionPolicy::Delete)
}
