//! A running control plane. The install controller registers it, and the other controllers use it.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use super::cluster_ids::ClusterIds;
use crate::cluster::Cluster;
use crate::desired::{Desired, RunAs, ServiceAddresses};
use crate::object::Digest;
use crate::pki::{Keys, Signer};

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
    pub joining: tokio::sync::Mutex<ClusterIds>,
    pub promoting: tokio::sync::Mutex<()>,
}

impl ControlPlane {
    pub fn signer(&self, now: Timestamp) -> Signer<'_> {
        Signer { keys: &self.keys, desired: &self.desired, assigned: self.assigned.clone(), now }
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
