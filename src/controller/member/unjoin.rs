//! Takes a cluster out of Karmada.
//!
//! When a Cluster is deleted, Karmada deletes all that it put in the member. So under `Retain`, Karmada first loses
//! every way in, and the Cluster goes only after that.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::core::{DynamicObject, ObjectMeta};
use kube_runtime::events::EventType;
use serde_json::json;

use super::ResourceCache;
use super::inventory::{Inventory, Part};
use super::remote::Remote;
use crate::api::{DeletionPolicy, KarmadaMember, KarmadaMemberStatus, Reason, SyncMode};
use crate::cluster::{self, Cluster, in_parallel, is_applied};
use crate::controller::Context;
use crate::controller::error::ReconcileError;
use crate::controller::plane::Locks;
use crate::controller::reach::ready_condition;
use crate::controller::reconcile::StatusBuilder;
use crate::desired::MemberNames;
use crate::object::{Id, Kind};
use crate::render::member::registration::{self, holder};
use crate::render::member::{access, agent, estimator};

/// After this long, an unjoin goes on without a member that it cannot reach.
const UNJOIN_TIMEOUT: SignedDuration = SignedDuration::from_secs(30);
/// An agent that is locked out stops when it has failed to renew its lease for ten seconds.
const AGENT_LEAVES: SignedDuration = SignedDuration::from_secs(15);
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
    let mut cluster = None;
    if let Some(plane) = &plane {
        cluster = plane
            .api
            .get::<DynamicObject>(&Kind::Cluster.named(&names.cluster))
            .await
            .map_err(ReconcileError::in_karmada)?;
    }
    let is_anothers = cluster.take_if(|cluster| holder(cluster) != Some(&names.member)).is_some();
    let karmada = plane.as_ref().filter(|_| !is_anothers).map(|plane| Inside {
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
        karmada.lock_out().await.map_err(ReconcileError::in_karmada)?;
    }
    // Someone else's Cluster may live on the very accounts that would be removed.
    let left = if is_anothers { Ok(()) } else { leave_member(context, id, member, cache).await };
    cache.failing_since = left.is_err().then(|| cache.failing_since.unwrap_or(now));
    let is_overdue = cache.failing_since.is_some_and(|since| now.duration_since(since) >= UNJOIN_TIMEOUT);
    // A crash can come between a join and its status, so the Cluster counts as proof too.
    if let Some(cluster) = &cluster {
        builder.status.cluster_id.get_or_insert_with(|| cluster.data["spec"]["id"].as_str().unwrap_or_default().into());
    }
    let was_joined = builder.status.cluster_id.is_some();
    // Only a cluster that was never reached is given up at once, and one failed request does not show that.
    let is_hopeless = |reason| is_overdue || (!was_joined && reason != Reason::RequestFailed);
    let leftovers = match left {
        Err(ReconcileError::NotReady(not_ready)) if is_hopeless(not_ready.reason) => Some(not_ready.message),
        Err(ReconcileError::Conflict(_)) if is_overdue => Some("it refuses every write as a conflict".into()),
        left => left.map(|()| None)?,
    };
    if let (Some(karmada), Some(cluster)) = (&karmada, &cluster) {
        karmada.mark_unready(cluster, member.spec.settings.sync_mode, now).await?;
        return karmada.delete_cluster(cluster, "waiting for Karmada to let go of the cluster").await;
    }
    if let Some(cause) = leftovers.filter(|_| was_joined) {
        let message = format!("Karmada's accounts stay in the cluster, if it still exists: {cause}");
        context.emit_event(id, &member.metadata, EventType::Warning, "LeftBehind", &message).await;
    }
    Ok(())
}

/// Removes the agent and the accounts. Config Sync stays, like every other workload.
async fn leave_member(
    context: &Context,
    id: &Id,
    member: &KarmadaMember,
    cache: &mut ResourceCache,
) -> Result<(), ReconcileError> {
    // The Secret often goes together with the member, and the last client may still work.
    let remote = Remote::open(context, id, member, &mut cache.remote)
        .await
        .or_else(|error| cache.remote.clone().ok_or(error))?;
    remote.applier.cluster.version().await.map_err(ReconcileError::in_member)?;
    let Some(mut inventory) = Inventory::of(context, id, &remote.applier).await? else { return Ok(()) };
    inventory.apply(Part::Agent, &[]).await?;
    inventory.apply(Part::Access, &[]).await?;
    // Karmada made these two through a Work of this member's, and noted that on them.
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

struct Inside<'a> {
    api: &'a Cluster,
    locks: &'a Locks,
    names: &'a MemberNames,
}

impl Inside<'_> {
    async fn lock_out(&self) -> Result<(), cluster::Error> {
        let _turn = self.locks.joining.lock().await;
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
        // Our Cluster names these as its credentials, so they must go whoever wrote them. Without it, a name is no proof.
        let is_ours = |live: &ObjectMeta| cluster.is_some() || is_applied(live);
        in_parallel(ids.iter().map(|id| self.api.delete_if(id, is_ours))).await.into_iter().collect()
    }

    /// Karmada leaves the objects of an unready cluster alone, and whoever sees the deletion has seen this before.
    async fn mark_unready(
        &self,
        cluster: &DynamicObject,
        mode: SyncMode,
        now: Timestamp,
    ) -> Result<(), ReconcileError> {
        let ready = ready_condition(cluster);
        let since = ready["lastTransitionTime"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        let has_waited =
            ready["reason"] == "Unjoining" && since.is_some_and(|since| now.duration_since(since) >= AGENT_LEAVES);
        let is_safe = match mode {
            SyncMode::Push => ready["status"] != "True",
            // Only Karmada's own watch on the heartbeat says Unknown, and only once the agent is long silent.
            SyncMode::Pull => has_waited || ready["status"] == "Unknown",
        };
        if is_safe || (cluster.metadata.deletion_timestamp.is_some() && ready["status"] != "True") {
            return Ok(());
        }
        if ready["reason"] != "Unjoining" {
            let time = now.strftime("%FT%TZ").to_string();
            let condition = json!({"type": "Ready", "status": "False", "reason": "Unjoining", "message": "the cluster is leaving", "lastTransitionTime": time});
            let id = Kind::Cluster.id(&cluster.metadata);
            self.api
                .patch_status(&id, &cluster.metadata, json!({"conditions": [condition]}))
                .await
                .map_err(ReconcileError::in_karmada)?;
        }
        Err(ReconcileError::waiting(Reason::Unjoining, "waiting until Karmada can no longer act on the cluster"))
    }

    /// Never succeeds: the pass that finds the Cluster gone goes on.
    async fn delete_cluster(&self, cluster: &DynamicObject, awaited: &str) -> Result<(), ReconcileError> {
        if cluster.metadata.deletion_timestamp.is_none() {
            self.api
                .delete(&Kind::Cluster.id(&cluster.metadata), &cluster.metadata)
                .await
                .map_err(ReconcileError::in_karmada)?;
        } else {
            self.release_works(ready_condition(cluster)["status"] == "True")
                .await
                .map_err(ReconcileError::in_karmada)?;
        }
        Err(ReconcileError::waiting(Reason::Unjoining, awaited))
    }

    /// Karmada tries for ever to take its labels off a preserved object, even one that is gone or out of reach.
    async fn release_works(&self, is_reachable: bool) -> Result<(), cluster::Error> {
        let works: Vec<DynamicObject> = self.api.list(Kind::Work, &self.names.execution_space(), "").await?;
        let is_stuck = |work: &&DynamicObject| {
            let waited =
                work.metadata.deletion_timestamp.as_ref().map(|since| Timestamp::now().duration_since(since.0));
            waited.is_some_and(|waited| {
                !is_reachable || (waited >= UNJOIN_TIMEOUT && work.data["spec"]["preserveResourcesOnDeletion"] == true)
            })
        };
        let held = works.iter().filter(is_stuck).map(|work| (Kind::Work.id(&work.metadata), &work.metadata));
        let release =
            |(id, work)| async move { self.api.patch(&id, work, json!({"metadata": {"finalizers": null}})).await };
        let failure = in_parallel(held.map(release))
            .await
            .into_iter()
            .filter_map(Result::err)
            .find(|error| !error.is("NotFound"));
        failure.map_or(Ok(()), Err)
    }
}
