//! Removes a cluster from Karmada.
//!
//! When a Cluster is deleted, Karmada deletes everything that it created in the member. So with `Retain`, the operator
//! first revokes all of Karmada's access to the member, and only then deletes the Cluster.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::core::{DynamicObject, ObjectMeta};
use kube_runtime::events::EventType;
use serde_json::json;

use super::cache::ResourceCache;
use super::inventory::{Inventory, Part};
use super::remote::Remote;
use crate::api::{DeletionPolicy, KarmadaMember, KarmadaMemberStatus, Reason, SyncMode};
use crate::cluster::{self, Cluster, in_parallel, is_applied};
use crate::controller::Context;
use crate::controller::error::ReconcileError;
use crate::controller::plane::Locks;
use crate::controller::reach::{read_cluster, ready_condition};
use crate::controller::reconcile::StatusBuilder;
use crate::desired::MemberNames;
use crate::object::{Id, Kind};
use crate::render::member::registration::{self, holder};
use crate::render::member::{access, agent, estimator};

/// After this time, an unjoin continues even if it cannot clean up the member.
const UNJOIN_TIMEOUT: SignedDuration = SignedDuration::from_secs(30);
/// An agent without access stops after it has failed to renew its Lease for ten seconds.
const AGENT_STOP_TIME: SignedDuration = SignedDuration::from_secs(15);
const WORK_NAMESPACE: &str = "work.karmada.io/namespace";

pub async fn run(
    context: &Context,
    member: &KarmadaMember,
    install: &Id,
    builder: &mut StatusBuilder<'_, KarmadaMemberStatus>,
    cache: &mut ResourceCache,
) -> Result<(), ReconcileError> {
    let (id, names, now) = (builder.id, MemberNames::of(member), builder.now);
    let plane = context.find_plane(install).await?;
    let mut cluster = match &plane {
        Some(plane) => read_cluster(&plane.api, &names.cluster).await?,
        None => None,
    };
    let is_foreign = cluster.take_if(|cluster| holder(cluster) != Some(&names.member)).is_some();
    let karmada = plane.as_ref().filter(|_| !is_foreign).map(|plane| KarmadaApi {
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
        karmada.revoke_access().await.map_err(ReconcileError::in_karmada)?;
    }
    // Another member's Cluster may use the same ServiceAccounts, so they must stay.
    let cleanup = if is_foreign { Ok(()) } else { clean_up_member(context, id, member, cache).await };
    // The operator may have crashed between the join and the status write, so the Cluster also proves a join.
    if let Some(cluster) = &cluster {
        builder.status.cluster_id.get_or_insert_with(|| cluster.data["spec"]["id"].as_str().unwrap_or_default().into());
    }
    let was_joined = builder.status.cluster_id.is_some();
    let abandoned = retry_or_give_up(cleanup, was_joined, &mut cache.failing_since, now)?;
    if let (Some(karmada), Some(cluster)) = (&karmada, &cluster) {
        karmada.mark_unready(cluster, member.spec.settings.sync_mode, now).await?;
        return karmada.delete_cluster(cluster, "waiting for Karmada to delete the Cluster").await;
    }
    if let Some(cause) = abandoned.filter(|_| was_joined) {
        let message = format!("Karmada's accounts stay in the cluster, if it still exists: {cause}");
        context.emit_event(id, &member.metadata, EventType::Warning, "LeftBehind", &message).await;
    }
    Ok(())
}

/// Returns the cleanup's error while it is worth a retry. After that, returns the cause, and the unjoin continues.
fn retry_or_give_up(
    cleanup: Result<(), ReconcileError>,
    was_joined: bool,
    failing_since: &mut Option<Timestamp>,
    now: Timestamp,
) -> Result<Option<String>, ReconcileError> {
    *failing_since = cleanup.is_err().then(|| failing_since.unwrap_or(now));
    let is_overdue = failing_since.is_some_and(|since| now.duration_since(since) >= UNJOIN_TIMEOUT);
    // Give up at once only on a cluster that was never reached. One failed request does not prove that.
    let gives_up = |reason| is_overdue || (!was_joined && reason != Reason::RequestFailed);
    match cleanup {
        Err(ReconcileError::NotReady(not_ready)) if gives_up(not_ready.reason) => Ok(Some(not_ready.message)),
        Err(ReconcileError::Conflict(_)) if is_overdue => Ok(Some("it refuses every write as a conflict".into())),
        other => other.map(|()| None),
    }
}

/// Deletes the agent and the ServiceAccounts. Config Sync stays, like every other workload.
async fn clean_up_member(
    context: &Context,
    id: &Id,
    member: &KarmadaMember,
    cache: &mut ResourceCache,
) -> Result<(), ReconcileError> {
    // The Secret is often deleted together with the KarmadaMember. The cached client may still work.
    let remote = Remote::open(context, id, member, &mut cache.remote)
        .await
        .or_else(|error| cache.remote.clone().ok_or(error))?;
    remote.applier.cluster.version().await.map_err(ReconcileError::in_member)?;
    let Some(mut inventory) = Inventory::of(context, id, &remote.applier).await? else { return Ok(()) };
    inventory.apply(Part::Agent, &[]).await?;
    inventory.apply(Part::Access, &[]).await?;
    // Karmada created these two objects from a Work of this member. An annotation on them proves that.
    let space = MemberNames::of(member).execution_space();
    let is_ours = |live: &ObjectMeta| live.annotations.as_ref().and_then(|all| all.get(WORK_NAMESPACE)) == Some(&space);
    for kind in [Kind::ClusterRoleBinding, Kind::ClusterRole] {
        remote
            .applier
            .cluster
            .delete_if(&kind.named(access::IMPERSONATOR), is_ours)
            .await
            .map_err(ReconcileError::in_member)?;
    }
    inventory.release().await
}

struct KarmadaApi<'a> {
    api: &'a Cluster,
    locks: &'a Locks,
    names: &'a MemberNames,
}

impl KarmadaApi<'_> {
    async fn revoke_access(&self) -> Result<(), cluster::Error> {
        let _lock = self.locks.joining.lock().await;
        // Another member may have taken the name since it was last read.
        let cluster = self.api.get::<DynamicObject>(&Kind::Cluster.named(&self.names.cluster)).await?;
        if cluster.as_ref().is_some_and(|cluster| holder(cluster) != Some(&self.names.member)) {
            return Ok(());
        }
        let mut ids: Vec<_> = agent::rights(self.names, "").into_iter().map(|object| object.id).collect();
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
    async fn mark_unready(
        &self,
        cluster: &DynamicObject,
        mode: SyncMode,
        now: Timestamp,
    ) -> Result<(), ReconcileError> {
        let ready = ready_condition(cluster);
        let since = ready["lastTransitionTime"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        let has_waited =
            ready["reason"] == "Unjoining" && since.is_some_and(|since| now.duration_since(since) >= AGENT_STOP_TIME);
        let is_safe = match mode {
            SyncMode::Push => ready["status"] != "True",
            // Only Karmada's heartbeat monitor sets Unknown, and only after the agent has been silent for long.
            SyncMode::Pull => has_waited || ready["status"] == "Unknown",
        };
        if is_safe || (cluster.metadata.deletion_timestamp.is_some() && ready["status"] != "True") {
            return Ok(());
        }
        if ready["reason"] != "Unjoining" {
            let time = now.strftime("%FT%TZ").to_string();
            let condition = json!({
                "type": "Ready", "status": "False", "reason": "Unjoining", "message": "the cluster is leaving",
                "lastTransitionTime": time,
            });
            let id = Kind::Cluster.id(&cluster.metadata);
            self.api
                .patch_status(&id, &cluster.metadata, json!({"conditions": [condition]}))
                .await
                .map_err(ReconcileError::in_karmada)?;
        }
        Err(ReconcileError::waiting(Reason::Unjoining, "waiting until Karmada can no longer act on the cluster"))
    }

    /// Always returns an error. The unjoin continues in the reconcile that finds the Cluster deleted.
    async fn delete_cluster(&self, cluster: &DynamicObject, message: &str) -> Result<(), ReconcileError> {
        if cluster.metadata.deletion_timestamp.is_none() {
            self.api
                .delete(&Kind::Cluster.id(&cluster.metadata), &cluster.metadata)
                .await
                .map_err(ReconcileError::in_karmada)?;
        } else {
            self.remove_work_finalizers(ready_condition(cluster)["status"] == "True")
                .await
                .map_err(ReconcileError::in_karmada)?;
        }
        Err(ReconcileError::waiting(Reason::Unjoining, message))
    }

    /// Releases Works that are stuck in deletion. Karmada retries forever to remove its labels from a preserved object,
    /// even if the object is deleted or unreachable.
    async fn remove_work_finalizers(&self, is_reachable: bool) -> Result<(), cluster::Error> {
        let works: Vec<DynamicObject> = self.api.list(Kind::Work, &self.names.execution_space(), "").await?;
        let is_stuck = |work: &&DynamicObject| {
            let waited =
                work.metadata.deletion_timestamp.as_ref().map(|since| Timestamp::now().duration_since(since.0));
            waited.is_some_and(|waited| {
                !is_reachable || (waited >= UNJOIN_TIMEOUT && work.data["spec"]["preserveResourcesOnDeletion"] == true)
            })
        };
        let stuck = works.iter().filter(is_stuck).map(|work| (Kind::Work.id(&work.metadata), &work.metadata));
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
