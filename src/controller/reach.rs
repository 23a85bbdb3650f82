//! Finds the control plane that a resource names and the Clusters in it, and creates clients for members.

use std::sync::Arc;

use super::context::Context;
use super::error::in_karmada;
use super::plane::ControlPlane;
use crate::api::{KarmadaInstall, Reason};
use crate::cluster::{self, Cluster};
use crate::karmada::KarmadaCluster;
use crate::kubeconfig::{self, Endpoint};
use crate::object::{Id, Kind};
use crate::progress::{Error, Outcome, Progress, done, waiting};

/// Returns `None` if the install does not exist, or is being deleted.
pub async fn find_plane(context: &Context, install: &Id) -> Outcome<Option<Arc<ControlPlane>>> {
    if let Some(plane) = context.plane(install) {
        return Ok(Progress::Done(Some(plane)));
    }
    let live = context.host.get::<KarmadaInstall>(install).await?;
    match live.filter(|live| live.metadata.deletion_timestamp.is_none()).map(|live| live.status.unwrap_or_default()) {
        None => Ok(Progress::Done(None)),
        // The operator has only just started, and has not yet reconciled the install.
        Some(status) if status.summary.true_condition("Ready").is_some() => Ok(Progress::Requeue),
        Some(_) => install_not_ready(install),
    }
}

pub async fn require_plane(context: &Context, install: &Id) -> Outcome<Arc<ControlPlane>> {
    match done!(find_plane(context, install).await) {
        Some(plane) => Ok(Progress::Done(plane)),
        None => waiting(
            Reason::InstallNotReady,
            format!("{install} (spec.installRef) does not exist in this namespace; create it"),
        ),
    }
}

pub fn install_not_ready<T>(install: &Id) -> Outcome<T> {
    waiting(Reason::InstallNotReady, format!("waiting for {install} to be Ready"))
}

pub async fn read_cluster(karmada: &Cluster, name: &str) -> Result<Option<KarmadaCluster>, Error> {
    karmada.get(&Kind::Cluster.named(name)).await.map_err(in_karmada)
}

/// Validates the kubeconfig and creates a client. This sends no request.
pub async fn connect(context: &Context, kubeconfig: &[u8]) -> Result<(Cluster, Endpoint), String> {
    let mut valid = kubeconfig::validate(kubeconfig, &context.settings.kubeconfig_allowances)?;
    if let Some(path) = valid.ca_file.as_ref().filter(|_| valid.endpoint.ca.is_empty()) {
        valid.endpoint.ca =
            tokio::fs::read_to_string(path).await.map_err(|error| format!("cannot read its CA file: {error}"))?;
    }
    let cluster = Cluster::from_validated(&valid).await.map_err(|cause| format!("{cause}; correct it"))?;
    Ok((cluster, valid.endpoint))
}

/// `member` uses a ServiceAccount's token. Every logged-in user may read `/api`, so a refusal is about the token.
pub async fn ensure_token_is_accepted(member: &Cluster) -> Result<(), Error> {
    match member.probe("/api").await {
        Err(cluster::Error::Refused { code: code @ (300..=399 | 401 | 403), .. }) => {
            let message = format!(
                "the member's address answers {code} to the ServiceAccount token that Karmada uses. A gateway in front \
                 of the API server probably accepts only its own logins. Give a kubeconfig with the API server's own \
                 address, or make the gateway accept ServiceAccount tokens (in Rancher, enable a ClusterProxyConfig for \
                 the cluster), or use syncMode Pull without an estimator"
            );
            Err(Error::stalled(Reason::TokenRefused, message))
        }
        // The requests that follow report any other failure.
        _ => Ok(()),
    }
}
