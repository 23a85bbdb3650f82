//! Propagates a dependency of another policy to the clusters of its workload, in the cases where Karmada does not.
//!
//! The list of these dependencies is stored on the policy, so this continues after the KarmadaPromotion is deleted.

use std::time::Duration;

use kube::core::ObjectMeta;
use kube::core::params::ListParams;
use serde_json::json;

use crate::cluster::{Cluster, Error};
use crate::object::Kind;
use crate::promotion::karmada::Binding;
use crate::promotion::policy::{self, FOLLOWERS, FOLLOWERS_FORMAT, Follower};

pub async fn follow_forever(api: Cluster) {
    let params = ListParams::default().labels(&format!("{FOLLOWERS}={FOLLOWERS_FORMAT}")).match_any();
    loop {
        tokio::time::sleep(Duration::from_secs(10)).await;
        // Ignore a failed list. The install's status reports a control plane that does not answer.
        for policy in api.list_metadata(Kind::ClusterPolicy, "", params.clone()).await.unwrap_or_default() {
            if let Err(error) = follow(&api, &policy).await
                && !error.is_lost_race()
            {
                tracing::warn!(%error, policy = policy.name, "cannot propagate a shared dependency with its workload");
            }
        }
    }
}

pub async fn follow(api: &Cluster, policy: &ObjectMeta) -> Result<(), Error> {
    let listed =
        policy.annotations.as_ref().and_then(|all| serde_json::from_str::<Vec<Follower>>(all.get(FOLLOWERS)?).ok());
    let is_binding = |one: &Follower| {
        [&one.binding, &one.leader].iter().all(|id| [Kind::Binding, Kind::ClusterBinding].contains(&id.kind))
    };
    for Follower { binding, leader } in listed.unwrap_or_default().into_iter().filter(is_binding).collect::<Vec<_>>() {
        if let (Some(follower), Some(leading)) =
            tokio::try_join!(api.get::<Binding>(&binding), api.get::<Binding>(&leader))?
            && let Some(clusters) = leading.spec.clusters
            && let Some(required_by) = policy::required_by(follower.spec, &leader, &clusters)
        {
            api.patch(&binding, &follower.metadata, json!({"spec": {"requiredBy": required_by}})).await?;
        }
    }
    Ok(())
}
