//! A running control plane. The install controller registers it, and the other controllers use it.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use super::Context;
use super::error::ReconcileError;
use crate::api::{KarmadaInstall, Reason};
use crate::cluster::Cluster;
use crate::desired::{Desired, ServiceAddresses};
use crate::object::{Digest, Id};
use crate::pki::{Keys, Signer};
use crate::render::pod::RunAs;

pub struct ControlPlane {
    /// The desired state of the spec that was last accepted.
    pub desired: Desired,
    pub keys: Arc<Keys>,
    pub assigned: ServiceAddresses,
    pub run_as: RunAs,
    pub api: Cluster,
    pub locks: Arc<Locks>,
}

/// A controller holds a lock from a check until the write that depends on it. Only the leader writes, so a lock in
/// memory is enough.
#[derive(Default)]
pub struct Locks {
    pub joining: tokio::sync::Mutex<()>,
    pub promoting: tokio::sync::Mutex<()>,
}

impl ControlPlane {
    pub fn signer(&self, now: Timestamp) -> Signer<'_> {
        Signer { keys: &self.keys, desired: &self.desired, assigned: &self.assigned, now }
    }

    /// The digest changes whenever the members of this install need a reconcile.
    pub fn digest(&self) -> Digest {
        Digest::of(&(
            &*self.desired.spec,
            [&self.desired.agent.image, &self.desired.estimator.image],
            self.keys.trust(),
            self.signer(Timestamp::UNIX_EPOCH).external_url(),
        ))
    }
}

impl Context {
    /// Returns `None` if the install does not exist, or is being deleted.
    pub async fn find_plane(&self, install: &Id) -> Result<Option<Arc<ControlPlane>>, ReconcileError> {
        if let Some(plane) = self.plane(install) {
            return Ok(Some(plane));
        }
        let live = self.host.get::<KarmadaInstall>(install).await?;
        match live.filter(|live| live.metadata.deletion_timestamp.is_none()).map(|live| live.status.unwrap_or_default())
        {
            None => Ok(None),
            // The operator has only just started, and has not yet reconciled the install.
            Some(status) if status.summary.true_condition("Ready").is_some() => Err(ReconcileError::Requeue),
            Some(_) => {
                Err(ReconcileError::waiting(Reason::InstallNotReady, format!("waiting for {install} to be Ready")))
            }
        }
    }

    pub async fn require_plane(&self, install: &Id) -> Result<Arc<ControlPlane>, ReconcileError> {
        let absent = || format!("{install} (spec.installRef) does not exist in this namespace; create it");
        self.find_plane(install).await?.ok_or_else(|| ReconcileError::waiting(Reason::InstallNotReady, absent()))
    }
}
