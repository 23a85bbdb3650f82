//! Leader election on a Lease.
//!
//! A Lease expires when this process has seen it unchanged for long enough. Two machines' clocks are never compared.

use std::time::Duration;

use k8s_openapi::api::coordination::v1 as coordination;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::core::ObjectMeta;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{Cluster, Error};
use crate::object::{Id, Object};

/// A standby takes over when the leader has not renewed for this long.
const DURATION: Duration = Duration::from_secs(15);
/// A leader that cannot renew stops this long after its last renewal, well before a standby starts.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(2);

pub struct Lease {
    cluster: Cluster,
    id: Id,
    identity: String,
    renewed: Instant,
}

impl Lease {
    /// Returns once this process is the leader.
    pub async fn acquire(cluster: Cluster, id: Id, identity: String) -> Self {
        let mut lease = Self { cluster, id, identity, renewed: Instant::now() };
        let mut unchanged = (None, Instant::now());
        loop {
            lease.renewed = Instant::now();
            match timeout(RETRY * 2, lease.try_acquire(&mut unchanged)).await {
                Ok(Ok(true)) => return lease,
                Ok(Err(error)) => tracing::warn!(%error, "cannot take the lease"),
                Ok(Ok(false)) | Err(_) => {}
            }
            sleep(RETRY).await;
        }
    }

    async fn try_acquire(&self, unchanged: &mut (Option<String>, Instant)) -> Result<bool, Error> {
        let now = MicroTime(Timestamp::now());
        let mut spec = json!({
            "holderIdentity": self.identity,
            "leaseDurationSeconds": DURATION.as_secs(),
            "acquireTime": now,
            "renewTime": now,
        });
        let Some(live) = self.cluster.get::<coordination::Lease>(&self.id).await? else {
            // Someone may have deleted the Lease, and the leader may not have noticed yet.
            if unchanged.0.is_some() && unchanged.1.elapsed() < DURATION {
                return Ok(false);
            }
            return self
                .cluster
                .create(&Object::new(self.id.clone(), ObjectMeta::default(), json!({"spec": spec})), false)
                .await
                .map(|_| true);
        };
        if unchanged.0 != live.metadata.resource_version {
            *unchanged = (live.metadata.resource_version.clone(), Instant::now());
        }
        if holder(&live).is_some_and(|holder| holder != self.identity) && unchanged.1.elapsed() < DURATION {
            return Ok(false);
        }
        spec["leaseTransitions"] =
            json!(live.spec.and_then(|spec| spec.lease_transitions).unwrap_or(0).saturating_add(1));
        self.cluster.patch(&self.id, &live.metadata, json!({"spec": spec})).await.map(|_| true)
    }

    /// Returns once this process is no longer the leader.
    pub async fn hold(&mut self) {
        loop {
            sleep(RETRY).await;
            let started = Instant::now();
            let renewal = self.patch_spec(json!({"renewTime": MicroTime(Timestamp::now())}));
            match timeout_at(self.renewed + RENEW_DEADLINE, renewal).await {
                Ok(Ok(true)) => self.renewed = started,
                Ok(Err(error)) if self.renewed.elapsed() + RETRY < RENEW_DEADLINE => {
                    tracing::warn!(%error, "cannot renew the lease")
                }
                _ => return,
            }
        }
    }

    /// Lets a standby take over without waiting.
    pub async fn release(self) {
        if !matches!(timeout(RETRY, self.patch_spec(json!({"holderIdentity": null}))).await, Ok(Ok(_))) {
            tracing::warn!("cannot release the lease; it will expire");
        }
    }

    /// Patches the Lease's spec. Returns false if this process no longer holds the Lease.
    async fn patch_spec(&self, spec: serde_json::Value) -> Result<bool, Error> {
        match self.cluster.get::<coordination::Lease>(&self.id).await? {
            Some(live) if holder(&live) == Some(&self.identity) => {
                self.cluster.patch(&self.id, &live.metadata, json!({"spec": spec})).await.map(|_| true)
            }
            _ => Ok(false),
        }
    }
}

fn holder(lease: &coordination::Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}
