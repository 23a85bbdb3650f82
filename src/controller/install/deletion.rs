//! Carries out `spec.deletionPolicy` when an install is deleted.
//!
//! Under `Retain` there is no finalizer: the garbage collector removes what the resource owns, and it owns neither
//! volumes nor keys. So a deletion needs no operator and cannot hang.

use std::collections::BTreeSet;

use kube::core::FinalizerExt;

use super::apply::PRUNABLE;
use super::{execute, observe};
use crate::api::{DeletionPolicy, KarmadaInstall};
use crate::cluster::{Applier, Cluster, Error};
use crate::controller::reconcile::set_finalizer;
use crate::decide;
use crate::desired::Names;
use crate::object::{Kind, View};
use crate::observed::Child;

const FINALIZER: &str = "karmada-install.io/delete-data";

/// Makes the finalizer match the policy.
pub async fn prepare(host: &Cluster, install: &mut KarmadaInstall) -> Result<(), Error> {
    let wanted = deletes_data(install);
    set_finalizer(host, &Kind::Install.id(&install.metadata), install, FINALIZER, wanted).await
}

pub async fn finish(applier: &Applier, install: &mut KarmadaInstall, view: &View<Child>) -> Result<(), Error> {
    let (host, names) = (&applier.cluster, Names::of(install));
    if install.has_finalizer(FINALIZER) && deletes_data(install) {
        applier.prune(&PRUNABLE, &BTreeSet::new(), view).await?;
        let keys = host.metadata(&names.keys_secret()).await?;
        let deletion = decide::deletion::of(install, keys.as_ref(), &observe::claims(host, &names).await?);
        for claim in &deletion.claims {
            execute::delete_claim(host, claim).await?;
        }
        if let Some(keys) = keys.filter(|_| deletion.deletes_keys) {
            host.delete(&names.keys_secret(), &keys).await?;
        }
    }
    set_finalizer(host, &Kind::Install.id(&install.metadata), install, FINALIZER, false).await
}

fn deletes_data(install: &KarmadaInstall) -> bool {
    install.spec.deletion_policy == Some(DeletionPolicy::Delete)
}
