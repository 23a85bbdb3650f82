//! Propagates a dependency of another policy to the clusters of its workload, in the cases where Karmada does not.
//!
//! The list of these dependencies is stored on the policy, so this continues after the KarmadaPromotion is deleted.

use std::collections::HashMap;
use std::time::Duration;

use kube::core::ObjectMeta;
use kube::core::params::ListParams;
use serde_json::json;
use tokio::task::JoinSet;

use crate::cluster::{Cluster, Error};
use crate::controller::context::Context;
use crate::karmada::Binding;
use crate::object::{Id, Kind};
use crate::promotion::policy::{self, FOLLOWERS, FOLLOWERS_FORMAT, Follower};

/// Each control plane gets its own task, so that one that does not answer delays no other. This function never returns.
pub async fn follow_forever(context: &Context) {
    // Each set holds one task, and aborts it when it is dropped.
    let mut running = HashMap::<Id, JoinSet<()>>::new();
    loop {
        tokio::time::sleep(Duration::from_secs(10)).await;
        running.retain(|_, task| task.try_join_next().is_none());
        for (install, api) in context.karmada_apis() {
            running.entry(install).or_insert_with(|| JoinSet::from_iter([follow_all(api)]));
        }
    }
}

async fn follow_all(api: Cluster) {
    let params = ListParams::default().labels(&format!("{FOLLOWERS}={FOLLOWERS_FORMAT}")).match_any();
    // Ignore a failed list. The install's status reports a control plane that does not answer.
    for policy in api.list_metadata(Kind::ClusterPolicy, "", params).await.unwrap_or_default() {
        if let Err(error) = follow(&api, &policy).await
            && !error.is_lost_race()
        {
            tracing::warn!(%error, policy = policy.name, "cannot propagate a shared dependency with its workload");
        }
    }
}

pub async fn follow(api: &Cluster, policy: &ObjectMeta) -> Result<(), Error> {
    for Follower { binding, leader } in policy::listed_followers(policy) {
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
