//! Joins a cluster to Karmada: the steps from a kubeconfig to a Ready Cluster. Each step is safe to repeat.

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::SignedDuration;
use kube::ResourceExt;
use kube::core::DynamicObject;
use serde_json::Value;

use super::cache::ResourceCache;
use super::inventory::{Inventory, Part};
use super::joiner::Joiner;
use super::remote::Remote;
use crate::api::{KarmadaInstall, KarmadaMember, KarmadaMemberStatus, Reason};
use crate::cluster::{Applier, Owner, View, drift_hash, is_applied};
use crate::controller::Context;
use crate::controller::error::ReconcileError;
use crate::controller::reach::{read_cluster, ready_condition};
use crate::controller::reconcile::StatusBuilder;
use crate::desired::{CLUSTER_NAMESPACE, DesiredMember, MemberNames};
use crate::object::{Id, Kind, Object};
use crate::pki::files;
use crate::release::Component::{ControllerManager, MetricsAdapter, Search};
use crate::render::member::registration::{self, OUTDATED_ANNOTATION, holder};
use crate::render::member::{access, agent, estimator, namespace};
use crate::status::{Conditions, Detail, one_line};

const MIN_RESTART_INTERVAL: SignedDuration = SignedDuration::from_mins(2);
const JOINED: &str = "Joined";
const CLUSTER_READY: &str = "ClusterReady";

pub async fn run(
    context: &Context,
    member: &KarmadaMember,
    install: &Id,
    builder: &mut StatusBuilder<'_, KarmadaMemberStatus>,
    cache: &mut ResourceCache,
) -> Result<(), ReconcileError> {
    let (id, names) = (builder.id, MemberNames::of(member));
    builder.conditions.keep(JOINED);
    builder.conditions.keep(CLUSTER_READY);
    // Read the kubeconfig first, so that the status reports a bad one while the install is still starting.
    let remote = Remote::open(context, id, member, &mut cache.remote).await;
    let plane = match context.require_plane(install).await {
        Ok(plane) => plane,
        Err(error) => return Err(remote.err().unwrap_or(error)),
    };
    let cluster = read_cluster(&plane.api, &names.cluster).await?;
    let own_cluster = cluster.as_ref().filter(|cluster| holder(cluster) == Some(&names.member));
    let readiness = set_cluster_conditions(own_cluster, &mut builder.conditions);

    let (desired, remote) = (DesiredMember::new(names, &member.spec.settings, &plane.desired)?, remote?);
    let version = remote.applier.cluster.version().await.map_err(ReconcileError::in_member)?;
    let (cluster_id, karmada) = (remote.cluster_id().await?, cache.karmada_applier(&plane));
    let joiner = Joiner {
        context,
        id,
        member,
        desired,
        plane: &plane,
        remote: &remote,
        karmada: &karmada,
        cluster_id,
        now: builder.now,
    };
    joiner.ensure_can_join(cluster.as_ref()).await?;
    let mut inventory = Inventory::claim(context, id, plane.keys.fingerprint(), &remote.applier).await?;
    (builder.status.cluster_id, builder.status.kubernetes_version) = (Some(joiner.cluster_id.clone()), Some(version));

    // Run all three steps even if one fails. Config Sync may install the network that the agent needs.
    let on_host = cache.on_host.get_or_insert_with(|| {
        Applier::new(context.host.clone(), Owner::Resource(Kind::Member, id.name.clone())).into()
    });
    let joined = joiner.register(&mut inventory, on_host, cluster).await;
    let agent = joiner.apply_agent(&mut inventory).await;
    if joined.is_ok() && agent.is_ok() {
        builder.status.trust = Some(plane.keys.trust());
    }
    let synced = joiner.apply_config_sync(&mut inventory, &mut cache.manifest, &mut builder.status.config_sync).await;
    ReconcileError::first_cause([joined, agent, readiness, synced])
}

/// Copies the Cluster's state into the conditions. This works even while the operator cannot reach the member.
fn set_cluster_conditions(cluster: Option<&DynamicObject>, conditions: &mut Conditions) -> Result<(), ReconcileError> {
    conditions.set(JOINED, cluster.is_some(), if cluster.is_some() { "Joined" } else { "NotJoined" }, "");
    let ready = cluster.map_or(&Value::Null, ready_condition);
    let message = one_line(ready["message"].as_str().unwrap_or_default());
    conditions.set(
        CLUSTER_READY,
        ready["status"] == "True",
        ready["reason"].as_str().unwrap_or("NotReported"),
        &message,
    );
    match ready["status"].as_str() {
        Some("True") => Ok(()),
        Some(_) => Err(ReconcileError::waiting(Reason::ClusterNotReady, format!("Karmada reports: {message}"))),
        None => Err(ReconcileError::waiting(Reason::Joining, "waiting for Karmada to report on the cluster")),
    }
}

impl Joiner<'_> {
    /// Fails if the Cluster name is taken, or if this cluster is already joined under another name.
    async fn ensure_can_join(&self, cluster: Option<&DynamicObject>) -> Result<(), ReconcileError> {
        let (names, mode) = (&self.desired.names, self.desired.settings.sync_mode.to_string());
        let (name, stalled) = (&names.cluster, |reason, message: String| Err(ReconcileError::stalled(reason, message)));
        let Some(cluster) = cluster else {
            let all: Vec<DynamicObject> =
                self.plane.api.list(Kind::Cluster, "", "").await.map_err(ReconcileError::in_karmada)?;
            let duplicate =
                all.iter().find(|other| other.data["spec"]["id"] == self.cluster_id).map(ResourceExt::name_any);
            let Some(duplicate) = duplicate else { return Ok(()) };
            return stalled(
                Reason::AlreadyJoined,
                format!(
                    "this cluster is already joined as {duplicate}; unjoin that Cluster, or adopt it with \
                     clusterName: {duplicate}"
                ),
            );
        };
        let is_ours = holder(cluster) == Some(&names.member);
        if let Some(other) = holder(cluster).filter(|_| !is_ours)
            && self.context.host.metadata(&self.id.sibling(Kind::Member, other)).await?.is_some()
        {
            return stalled(
                Reason::NameTaken,
                format!("Cluster {name} belongs to KarmadaMember {other}; delete one of the two members"),
            );
        }
        let spec = &cluster.data["spec"];
        match spec["syncMode"].as_str().unwrap_or_default() {
            _ if cluster.metadata.deletion_timestamp.is_some() => Err(ReconcileError::waiting(
                Reason::RollingOut,
                format!("Cluster {name} is being deleted; it will be joined again afterwards"),
            )),
            _ if spec["id"] != self.cluster_id && is_ours => stalled(
                Reason::ClusterChanged,
                format!(
                    "the kubeconfig points to a different cluster than the one joined as {name}; correct it, or \
                     delete and recreate this member"
                ),
            ),
            _ if spec["id"] != self.cluster_id => stalled(
                Reason::NameTaken,
                format!("Karmada has another cluster named {name}; unjoin it, or choose another clusterName"),
            ),
            other if other != mode => stalled(
                Reason::NameTaken,
                format!(
                    "Cluster {name} is joined in {other} mode; create this member with that syncMode, or unjoin the \
                     Cluster first"
                ),
            ),
            _ => Ok(()),
        }
    }

    /// Creates the ServiceAccounts in the member and the Cluster in Karmada, and applies the estimator.
    async fn register(
        &self,
        inventory: &mut Inventory<'_>,
        on_host: &Applier,
        cluster: Option<DynamicObject>,
    ) -> Result<(), ReconcileError> {
        let names = &self.desired.names;
        inventory.apply(Part::Access, &access::objects(&self.desired)).await?;
        let account = names.account();
        let (token, impersonator) = tokio::try_join!(self.token(&account), self.token(access::IMPERSONATOR))?;
        let estimator = self.apply_estimator(on_host).await;

        let (mut cluster, mut lock) = (cluster, None);
        if cluster.as_ref().and_then(holder) != Some(&names.member) {
            lock = Some(self.plane.locks.joining.lock().await);
            cluster = read_cluster(&self.plane.api, &names.cluster).await?;
            self.ensure_can_join(cluster.as_ref()).await?;
        }
        // Apply the Secrets before the Cluster. After a failed connection, Karmada needs 30 s to recover.
        self.apply_in_karmada(&[namespace(CLUSTER_NAMESPACE)]).await?;
        let is_outdated = self.clients_are_outdated(cluster.as_ref(), &token).await?;
        let secret = |is_outdated| registration::secret(names, &self.remote.endpoint, &token, is_outdated);
        self.apply_in_karmada(&[
            secret(is_outdated),
            registration::impersonator(names, &impersonator),
            estimator::external_name_service(&self.desired),
        ])
        .await?;
        let wanted = registration::cluster(&self.desired, &self.cluster_id, &self.remote.endpoint, estimator.is_ok());
        // The Applier is not used here, because it would remove the taints and zones that users add.
        if cluster.is_none_or(|cluster| !contains(&serde_json::json!(cluster), &wanted.value())) {
            self.plane.api.apply(&wanted, false).await.map_err(ReconcileError::in_karmada)?;
            tracing::info!(object = %wanted.id, "applied");
        }
        drop(lock);

        if is_outdated && self.restart_clients().await? {
            self.apply_in_karmada(&[secret(false)]).await?;
        }
        if self.desired.agent.is_some() {
            self.apply_in_karmada(&[namespace(&names.execution_space())]).await?;
            self.apply_in_karmada(&agent::rights(names, &self.cluster_id)).await?;
        }
        estimator
    }

    async fn apply_in_karmada(&self, objects: &[Object]) -> Result<(), ReconcileError> {
        self.karmada.apply_all(objects, &View::<()>::new()).await.map_err(ReconcileError::in_karmada)
    }

    /// Whether the token, CA or address of a push member has changed. Karmada's watches keep using the values that they
    /// started with, and never recover after such a change.
    async fn clients_are_outdated(&self, cluster: Option<&DynamicObject>, token: &str) -> Result<bool, ReconcileError> {
        let Some(cluster) = cluster.filter(|_| self.desired.agent.is_none()) else { return Ok(false) };
        let stored: Option<Secret> = self
            .plane
            .api
            .get(&registration::secret_id(&self.desired.names))
            .await
            .map_err(ReconcileError::in_karmada)?;
        let (endpoint, stored_data) = (&self.remote.endpoint, files(stored.as_ref()));
        let address = cluster.data["spec"]["apiEndpoint"].as_str().unwrap_or_default().trim_end_matches('/');
        Ok(stored.is_some_and(|stored| {
            // karmadactl reads the CA from another source, so a different CA in its Secret is not a change.
            let has_new_ca = is_applied(&stored.metadata) && stored_data.get("caBundle") != Some(&endpoint.ca);
            let has_new_token = stored_data.get("token").map(String::as_str) != Some(token);
            stored.annotations().contains_key(OUTDATED_ANNOTATION)
                || has_new_token
                || has_new_ca
                || address != endpoint.server
        }))
    }

    /// Deletes the Karmada pods that watch members, and returns whether it did. Nothing is deleted while one of the
    /// pods is new, so that a member cannot restart the control plane all the time.
    async fn restart_clients(&self) -> Result<bool, ReconcileError> {
        let install = self.id.sibling(Kind::Install, &self.desired.names.install);
        // `Desired` comes from the last accepted spec, so only the live install shows whether it is suspended.
        let live: Option<KarmadaInstall> = self.context.host.get(&install).await?;
        if live.is_none_or(|live| live.spec.suspend == Some(true)) {
            return Ok(false);
        }
        let view = self.context.children.view(&install);
        let pods = view.iter().filter_map(|(id, seen)| match (&seen.state.component, &seen.state.detail) {
            (Some(ControllerManager | Search | MetricsAdapter), Detail::Pod(pod)) => Some((id, pod.created)),
            _ => None,
        });
        let pods: Vec<_> = pods.collect();
        if pods.is_empty() || pods.iter().any(|(_, created)| self.now.duration_since(*created) < MIN_RESTART_INTERVAL) {
            return Ok(false);
        }
        for (id, _) in pods {
            self.context.host.delete_if(id, |live| drift_hash(live) == view[id].drift_hash).await?;
        }
        Ok(true)
    }
}

/// Whether `whole` has every field of `part`, with the same value.
fn contains(whole: &Value, part: &Value) -> bool {
    part.as_object()
        .map_or_else(|| whole == part, |fields| fields.iter().all(|(name, field)| contains(&whole[name], field)))
}
