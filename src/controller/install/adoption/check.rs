//! Reads the old install, and checks that it can move.

use super::super::inputs::Inputs;
use crate::adoption::{OldInstall, OldObjects, obstacles};
use crate::api::Reason;
use crate::controller::old_install;
use crate::desired::{DesiredAdoption, OldNames};
use crate::etcd::Client;
use crate::progress::Error;
use crate::state::{AdoptionStep, KeysSecret};

/// The status has room for only a few messages. The command `adopt` prints them all.
const MAX_OBSTACLES: usize = 3;

pub struct Found {
    pub objects: OldObjects,
    pub old: OldInstall,
}

pub fn blocked(cause: String) -> Error {
    Error::Stalled(Reason::AdoptionBlocked, format!("spec.adoptFrom: {cause}"))
}

pub async fn read(inputs: &Inputs<'_>, from: &OldNames) -> Result<Found, Error> {
    let host = &inputs.context.host;
    let objects = old_install::objects(host, inputs.id.namespace()).await?;
    let old = old_install::with_files(host, objects.find(from).map_err(blocked)?).await?;
    Ok(Found { objects, old })
}

/// `keys` is `None` until this install has copied the old one's keys.
pub async fn run(inputs: &Inputs<'_>, wanted: &DesiredAdoption, keys: Option<&KeysSecret>) -> Result<Found, Error> {
    let remark = "The move goes on by itself once that is corrected; to cancel it, set moveBack";
    check(inputs, wanted, keys).await.map_err(|error| with_remark(error, remark))
}

pub fn with_remark(error: Error, remark: &str) -> Error {
    match error {
        Error::Stalled(reason, cause) => Error::Stalled(reason, format!("{cause}. {remark}")),
        other => other,
    }
}

async fn check(inputs: &Inputs<'_>, wanted: &DesiredAdoption, keys: Option<&KeysSecret>) -> Result<Found, Error> {
    let (current, now) = (read(inputs, &wanted.from).await?, inputs.observed.now);
    let mut found = obstacles::in_old(&current.old, keys.map(|_| inputs.id.name.as_str()), now);
    // A suspended resource cannot become Ready, so this must not block a move that has begun to stop the old install.
    if keys.is_none_or(|keys| keys.state.adoption_step() == Some(AdoptionStep::Rehearsing)) {
        let resource = old_install::resource(&inputs.context.host, inputs.id.namespace(), &wanted.from).await?;
        found.extend(resource.and_then(|(id, resource)| obstacles::in_resource(&id, &resource)));
    }
    if found.is_empty() {
        found = obstacles::in_spec(&current.old, &inputs.desired);
        found.extend(keys.and_then(|keys| obstacles::ensure_same_keys(&current.old, &keys.keys, now).err()));
    }
    if !found.is_empty() {
        found.truncate(MAX_OBSTACLES);
        return Err(blocked(found.join(". Also, ")));
    }
    // From the rehearsal on, the pods that copy the data make this check themselves.
    if keys.is_none() {
        ensure_etcd_has_data(&current.old).await?;
    }
    Ok(current)
}

pub async fn ensure_etcd_has_data(old: &OldInstall) -> Result<(), Error> {
    let unreadable = |cause| {
        blocked(format!(
            "cannot read the old {cause}; check its pods, and that no NetworkPolicy keeps the operator out"
        ))
    };
    let client = Client::new(&old.etcd_client().map_err(blocked)?).map_err(unreadable)?;
    let mut result = Err(blocked("the old API server names no etcd".into()));
    for url in old.etcd_endpoints().iter().take(crate::desired::MAX_ETCD_MEMBERS) {
        result = match tokio::try_join!(client.holds_karmada(url), client.status(url)) {
            Ok((true, status)) if status.is_out_of_space => {
                Err(blocked("the old etcd is out of space; compact it, and clear its alarm".into()))
            }
            Ok((true, _)) => return Ok(()),
            Ok((false, _)) => Err(blocked("the old etcd holds no Karmada data".into())),
            Err(error) => Err(unreadable(error)),
        };
    }
    result
}
