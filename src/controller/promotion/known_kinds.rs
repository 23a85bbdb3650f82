//! Waits until Karmada knows that the member serves each kind of a promotion.
//!
//! Karmada's scheduler refuses a template whose kind the Cluster's status does not list. It does not try again when the
//! status changes, so a CRD that is only seconds old would leave the template without a cluster.

use std::time::{Duration, Instant};

use serde::de::IgnoredAny;

use crate::api::Reason;
use crate::cluster::Cluster;
use crate::controller::error::in_karmada;
use crate::karmada::{ClusterApis, Resource};
use crate::object::Kind;
use crate::progress::Error;

/// Karmada refreshes the status every 10 s by default.
pub const DEADLINE: Duration = Duration::from_secs(45);

pub async fn wait(api: &Cluster, cluster: &str, kinds: &[&Kind], deadline: Duration) -> Result<(), Error> {
    let (id, started) = (Kind::Cluster.named(cluster), Instant::now());
    loop {
        let live: Option<Resource<IgnoredAny, ClusterApis>> = api.get(&id).await.map_err(in_karmada)?;
        let listed = live.and_then(|cluster| cluster.status).unwrap_or_default();
        let Some(kind) = kinds.iter().find(|kind| !listed.contains(kind)) else { return Ok(()) };
        if started.elapsed() >= deadline {
            let message = format!(
                "{id} does not list {} ({}) in status.apiEnablements, so Karmada cannot schedule it there; check that \
                 Karmada refreshes the Cluster's status. The promotion continues once the kind is listed",
                kind.name(),
                kind.api_version()
            );
            return Err(Error::stalled(Reason::NotPromotable, message));
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn a_kind_that_is_never_listed_stalls_the_promotion() {
        let listed = json!([{"groupVersion": "v1", "resources": [{"name": "pods", "kind": "Pod"}]}]);
        let api = crate::cluster::mock(move |_, _| Some(json!({"metadata": {}, "status": {"apiEnablements": listed}})));
        let (api, other_group) = (api.await, Kind::from(["example.com/v1", "Pod", "pods"].map(String::from)));
        assert_eq!(wait(&api, "edge", &[&Kind::Pod], Duration::ZERO).await, Ok(()));
        let outcome = wait(&api, "edge", &[&Kind::Pod, &other_group], Duration::ZERO).await;
        assert!(matches!(outcome, Err(Error::Stalled(_, message)) if message.contains("Pod (example.com/v1)")));
    }
}
