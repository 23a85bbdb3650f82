//! Leader election on a Lease.
//!
//! A Lease expires when this process has seen it unchanged for long enough, so the machines' clocks may differ.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::{self as coordination, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::core::ObjectMeta;
use kube::core::params::ListParams;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{Cluster, Error};
use crate::api::PRODUCT;
use crate::object::{Id, Kind, Object};

/// A standby takes over when the leader has not renewed for this long.
const DURATION: Duration = Duration::from_secs(15);
/// A leader that cannot renew stops this long after its last renewal, well before a standby starts.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(2);

const NO_OPERATOR: &str = "no operator is running (none holds the Lease karmada-install), so the status may be \
    outdated and nothing is repaired. Check: kubectl get pods -A -l app.kubernetes.io/name=karmada-install";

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
        let mut last_change = LastChange { version: None, at: Instant::now() };
        loop {
            lease.renewed = Instant::now();
            match timeout(RETRY * 2, lease.try_acquire(&mut last_change)).await {
                Ok(Ok(true)) => return lease,
                Ok(Err(error)) => tracing::warn!(%error, "cannot take the lease"),
                Ok(Ok(false)) | Err(_) => {}
            }
            sleep(RETRY).await;
        }
    }

    async fn try_acquire(&self, last_change: &mut LastChange) -> Result<bool, Error> {
        let now = Some(MicroTime(Timestamp::now()));
        let mut spec = LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(DURATION.as_secs() as i32),
            acquire_time: now.clone(),
            renew_time: now,
            ..LeaseSpec::default()
        };
        let live = self.cluster.get::<coordination::Lease>(&self.id).await?;
        if !last_change.may_take(live.as_ref(), &self.identity, Instant::now()) {
            return Ok(false);
        }
        if let Some(live) = live {
            let transitions = live.spec.and_then(|spec| spec.lease_transitions).unwrap_or(0);
            spec.lease_transitions = Some(transitions.saturating_add(1));
            self.cluster.patch(&self.id, &live.metadata, json!({"spec": spec})).await?;
        } else {
            self.cluster.create(&Object::with_spec(self.id.clone(), ObjectMeta::default(), spec), false).await?;
        }
        Ok(true)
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

impl Cluster {
    /// Returns the Lease of each operator in the cluster.
    pub async fn operator_leases(&self) -> Result<Vec<coordination::Lease>, Error> {
        self.select(Kind::Lease, "", ListParams::default().fields(&format!("metadata.name={PRODUCT}"))).await
    }

    /// Returns a warning if no operator is running. A user who may not list Leases gets none.
    pub async fn operator_warning(&self) -> Option<&'static str> {
        matches!(self.has_leading_operator().await, Ok(false)).then_some(NO_OPERATOR)
    }

    /// Whether any operator is renewing its Lease.
    async fn has_leading_operator(&self) -> Result<bool, Error> {
        let renewals = async || {
            let held = self.operator_leases().await?.into_iter().filter(|lease| holder(lease).is_some());
            Ok::<_, Error>(Vec::from_iter(held.filter_map(|lease| Some(lease.spec?.renew_time?.0))))
        };
        let before = renewals().await?;
        let is_recent = |time: &Timestamp| Timestamp::now().duration_since(*time).unsigned_abs() < DURATION;
        if before.is_empty() || before.iter().any(is_recent) {
            return Ok(!before.is_empty());
        }
        // This machine's clock may be wrong, so an old renewal proves nothing until the next one fails to come.
        sleep(RETRY * 2).await;
        Ok(renewals().await?.iter().any(|time| !before.contains(time)))
    }
}

/// The newest version of the Lease that this process has seen, and when it first saw that version.
struct LastChange {
    version: Option<String>,
    at: Instant,
}

impl LastChange {
    /// Records the version of `live`, and decides whether `identity` may take the Lease.
    fn may_take(&mut self, live: Option<&coordination::Lease>, identity: &str, now: Instant) -> bool {
        if let Some(live) = live.filter(|live| live.metadata.resource_version != self.version) {
            *self = Self { version: live.metadata.resource_version.clone(), at: now };
        }
        let has_other_leader = match live {
            Some(live) => holder(live).is_some_and(|holder| holder != identity),
            // Someone may have deleted the Lease, and the leader may not have noticed yet.
            None => self.version.is_some(),
        };
        !has_other_leader || now - self.at >= DURATION
    }
}

fn holder(lease: &coordination::Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_taken_only_if_it_is_free_or_has_stayed_unchanged() {
        // Each row has the version that was seen, the seconds since then, and the live version and holder.
        for (seen, seconds, live, expected) in [
            (None, 0, None, true),
            (Some("1"), 14, None, false),
            (Some("1"), 15, None, true),
            (None, 99, Some(("1", "other")), false),
            (Some("1"), 14, Some(("1", "other")), false),
            (Some("1"), 15, Some(("1", "other")), true),
            (Some("1"), 99, Some(("2", "other")), false),
            (None, 0, Some(("1", "")), true),
            (None, 0, Some(("1", "me")), true),
        ] {
            let lease = live.map(|(version, holder)| {
                let lease = json!({"metadata": {"resourceVersion": version}, "spec": {"holderIdentity": holder}});
                serde_json::from_value(lease).unwrap()
            });
            let mut last_change = LastChange { version: seen.map(Into::into), at: Instant::now() };
            let now = last_change.at + Duration::from_secs(seconds);
            assert_eq!(last_change.may_take(lease.as_ref(), "me", now), expected, "{seen:?} {seconds} {live:?}");
        }
    }
}
