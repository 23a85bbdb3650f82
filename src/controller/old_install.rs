//! Reads an install that another installer has set up. The operator and the command `adopt` both use this.

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::core::DynamicObject;

use crate::adoption::{OldInstall, OldObjects};
use crate::cluster::{Cluster, Error};
use crate::desired::OldNames;
use crate::object::{Id, Kind};
use crate::pki::{SecretData, files};

pub async fn objects(host: &Cluster, namespace: &str) -> Result<OldObjects, Error> {
    let (deployments, stateful_sets, services) = tokio::try_join!(
        host.list(Kind::Deployment, namespace, ""),
        host.list(Kind::StatefulSet, namespace, ""),
        host.list(Kind::Service, namespace, ""),
    )?;
    Ok(OldObjects { deployments, stateful_sets, services })
}

/// Adds the keys and certificates that the old pods mount.
pub async fn with_files(host: &Cluster, mut old: OldInstall) -> Result<OldInstall, Error> {
    let read = async |id: Id| {
        let data: SecretData = match id.kind {
            Kind::Secret => files(host.get::<Secret>(&id).await?.as_ref()),
            _ => host.get::<ConfigMap>(&id).await?.and_then(|found| found.data).unwrap_or_default(),
        };
        Ok::<_, Error>((id, data))
    };
    old.mounted = try_join_all(old.mounted_objects().into_iter().map(read)).await?.into_iter().collect();
    Ok(old)
}

/// Returns `None` if Karmada's operator has no resource for this install, or is not installed.
pub async fn resource(host: &Cluster, namespace: &str, names: &OldNames) -> Result<Option<(Id, DynamicObject)>, Error> {
    let Some(id) = names.resource(namespace) else { return Ok(None) };
    match host.get(&id).await {
        Err(error) if error.has_code(404) => Ok(None),
        read => Ok(read?.map(|resource| (id, resource))),
    }
}
