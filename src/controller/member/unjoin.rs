//! Removes a cluster from Karmada.
//!
//! When a Cluster is deleted, Karmada deletes everything that it created in the member. So with `Retain`, the operator
//! first revokes all of Karmada's access to the member, and only then deletes the Cluster.

use k8s_openapi::jiff::Timestamp;
use kube::core::ObjectMeta;
use kube_runtime::events::EventType;
use serde_json::json;

use super::cache::ResourceCache;
use super::inventory::{Inventory, Part};
use super::remote::Remote;
use crate::api::{DeletionPolicy, KarmadaMember, KarmadaMemberStatus, KubeconfigRef, Reason, SyncMode};
use crate::cluster::{self, Cluster, in_parallel};
use crate::controller::context::Context;
use crate::controller::error::{in_karmada, in_member};
use crate::controller::plane::Locks;
use crate::controller::reach::{find_plane, read_cluster};
use crate::controller::reconcile::StatusBuilder;
use crate::decide::member::{UNJOINING, is_cut_off, is_stuck, retry_or_give_up};
use crate::desired::MemberNames;
use crate::karmada::{Condition, KarmadaCluster, Work};
use crate::object::{Id, Kind, annotation};
use crate::ownership::is_applied;
use crate::progress::{DONE, Outcome, done, waiting};
use crate::render::member::agent_delivery::WORK_NAMESPACE;
use crate::render::member::{access, agent, estimator, registration};

pub async fn run(
    context: &Context,
    member: &KarmadaMember,
    install: &Id,
    builder: &mut StatusBuilder<'_, KarmadaMemberStatus>,
    cache: &mut ResourceCache,
) -> Outcome {
    let (id, names, now) = (builder.id, MemberNames::of(member), builder.now);
    let plane = done!(find_plane(context, install).await);
    let mut cluster = match &plane {
        Some(plane) => read_cluster(&plane.api, &names.cluster).await?,
        None => None,
    };
    let is_foreign = cluster.take_if(|cluster| !cluster.is_managed_by(&names)).is_some();
    let karmada = plane.as_ref().filter(|_| !is_foreign).map(|plane| LeavingCluster {
        api: &plane.api,
        locks: &plane.locks,
        names: &names,
    });

    if let (Some(karmada), Some(cluster)) = (&karmada, &cluster)
        && member.spec.settings.deletion_policy == Some(DeletionPolicy::Delete)
    {
        return karmada.delete_cluster(cluster, "waiting for Karmada to remove the workloads").await;
    }
    if let Some(karmada) = &karmada {
        karmada.revoke_access().await.map_err(in_karmada)?;
    }
    // Another member's Cluster may use the same ServiceAccounts, so they must stay.
    let cleanup = match member.spec.kubeconfig_secret_ref.as_ref().filter(|_| !is_foreign) {
        Some(reference) => clean_up_member(context, id, &names, reference, cache).await,
        None => DONE,
    };
    // The operator may have crashed between the join and the status write, so the Cluster also proves a join.
    if let Some(cluster) = &cluster {
        builder.status.cluster_id.get_or_insert_with(|| cluster.spec.id.clone());
    }
    let was_joined = builder.status.cluster_id.is_some();
    let abandoned = done!(retry_or_give_up(cleanup, was_joined, &mut cache.failing_since, now));
    if let (Some(karmada), Some(cluster)) = (&karmada, &cluster) {
        done!(karmada.mark_unready(cluster, member.spec.settings.sync_mode, now).await);
        return karmada.delete_cluster(cluster, "waiting for Karmada to delete the Cluster").await;
    }
    let left_behind = match abandoned {
        Some(cause) => Some(format!("Karmada's accounts stay in the cluster, if it still exists: {cause}")),
        None => (member.spec.kubeconfig_secret_ref.is_none())
            .then(|| "the agent is locked out of Karmada, but stays in the cluster; delete it there".into()),
    };
    if let Some(message) = left_behind.filter(|_| was_joined) {
        context.emit_event(id, &member.metadata, EventType::Warning, "LeftBehind", &message).await;
    }
    DONE
}

/// Deletes the agent and the ServiceAccounts. Config Sync stays, like every other workload.
async fn clean_up_member(
    context: &Context,
    id: &Id,
    names: &MemberNames,
    kubeconfig: &KubeconfigRef,
    cache: &mut ResourceCache,
) -> Outcome {
    // The Secret is often deleted together with the KarmadaMember. The cached client may still work.
    let remote = Remote::open(context, id, kubeconfig, &mut cache.remote, &cache.receipts)
        .await
        .or_else(|error| cache.remote.clone().ok_or(error))?;
    remote.applier.cluster.version().await.map_err(in_member)?;
    let Some(mut inventory) = Inventory::of(context, id, &remote.applier).await? else { return DONE };
    done!(inventory.apply(Part::Agent, &[]).await);
    done!(inventory.apply(Part::Access, &[]).await);
    // Karmada created these two objects from a Work of this member. An annotation on them proves that.
    let space = names.execution_space();
    let is_ours = |live: &ObjectMeta| annotation(live, WORK_NAMESPACE) == Some(&space);
    for kind in [Kind::ClusterRoleBinding, Kind::ClusterRole] {
        remote.applier.cluster.delete_if(&kind.named(access::IMPERSONATOR), is_ours).await.map_err(in_member)?;
    }
    inventory.release().await.and(DONE)
}

struct LeavingCluster<'a> {
    api: &'a Cluster,
    locks: &'a Locks,
    names: &'a MemberNames,
}

impl LeavingCluster<'_> {
    async fn revoke_access(&self) -> Result<(), cluster::Error> {
        let _lock = self.locks.joining.lock().await;
        // Another member may have taken the name since it was last read.
        let cluster = self.api.get::<KarmadaCluster>(&Kind::Cluster.named(&self.names.cluster)).await?;
        if cluster.as_ref().is_some_and(|cluster| !cluster.is_managed_by(self.names)) {
            return Ok(());
        }
        let mut ids: Vec<_> =
            agent::rights(self.names, &Default::default()).into_iter().map(|object| object.id).collect();
        ids.extend(
            [registration::secret_id, registration::impersonator_id, estimator::external_name_service_id]
                .map(|id| id(self.names)),
        );
        // If our Cluster exists, it uses these objects, so delete them whoever wrote them. Otherwise a name proves
        // nothing, so delete only what the operator applied.
        let is_ours = |live: &ObjectMeta| cluster.is_some() || is_applied(live);
        in_parallel(ids.iter().map(|id| self.api.delete_if(id, is_ours))).await.into_iter().collect()
    }

    /// Karmada does not delete objects in a cluster that is not ready. Every controller that sees the deletion of the
    /// Cluster has seen this status change first.
    async fn mark_unready(&self, cluster: &KarmadaCluster, mode: SyncMode, now: Timestamp) -> Outcome {
        if is_cut_off(cluster, mode, now) {
            return DONE;
        }
        if cluster.ready().and_then(|ready| ready.reason.as_deref()) != Some(UNJOINING) {
            let condition = Condition {
                r#type: "Ready".into(),
                status: "False".into(),
                reason: Some(UNJOINING.into()),
                message: Some("the cluster is leaving".into()),
                last_transition_time: Some(now.strftime("%FT%TZ").to_string()),
            };
            let (id, status) = (Kind::Cluster.id(&cluster.metadata), json!({"conditions": [condition]}));
            self.api.patch_status(&id, &cluster.metadata, status).await.map_err(in_karmada)?;
        }
        waiting(Reason::Unjoining, "waiting until Karmada can no longer act on the cluster")
    }

    /// The outcome is never done. The unjoin continues in the reconcile that finds the Cluster deleted.
    async fn delete_cluster(&self, cluster: &KarmadaCluster, message: &str) -> Outcome {
        if cluster.metadata.deletion_timestamp.is_none() {
            self.api.delete(&Kind::Cluster.id(&cluster.metadata), &cluster.metadata).await.map_err(in_karmada)?;
        } else {
            self.release_stuck_works(cluster).await.map_err(in_karmada)?;
        }
        waiting(Reason::Unjoining, message)
    }

    async fn release_stuck_works(&self, cluster: &KarmadaCluster) -> Result<(), cluster::Error> {
        let mut works: Vec<Work> = self.api.list(Kind::Work, &self.names.execution_space(), "").await?;
        works.retain(|work| is_stuck(work, cluster, Timestamp::now()));
        let stuck = works.iter().map(|work| (Kind::Work.id(&work.metadata), &work.metadata));
        let release =
            |(id, work)| async move { self.api.patch(&id, work, json!({"metadata": {"finalizers": null}})).await };
        let failure = in_parallel(stuck.map(release))
            .await
            .into_iter()
            .filter_map(Result::err)
            .find(|error| !error.is("NotFound"));
        failure.map_or(Ok(()), Err)
    }
}
