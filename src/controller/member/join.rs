//! The steps from a kubeconfig to a Ready Cluster. Each is safe to repeat.

use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use kube::core::DynamicObject;
use serde_json::Value;

use super::ResourceCache;
use super::inventory::{Inventory, Part};
use super::remote::Remote;
use crate::api::{KarmadaInstall, KarmadaMember, KarmadaMemberStatus, Reason};
use crate::cluster::{Applier, Owner, View, drift_hash, is_applied};
use crate::controller::Context;
use crate::controller::error::ReconcileError;
use crate::controller::plane::ControlPlane;
use crate::controller::reach::ready_condition;
use crate::controller::reconcile::StatusBuilder;
use crate::desired::{CLUSTER_NAMESPACE, DesiredMember, MemberNames};
use crate::object::{Id, Kind, Object};
use crate::pki::files;
use crate::release::Component::{ControllerManager, MetricsAdapter, Search};
use crate::render::member::registration::{self, OUTDATED_ANNOTATION, holder};
use crate::render::member::{access, agent, estimator, namespace};
use crate::status::{Conditions, Detail, one_line};

const BETWEEN_RESTARTS: SignedDuration = SignedDuration::from_mins(2);
const JOINED: &str = "Joined";
const CLUSTER_READY: &str = "ClusterReady";

/// One member whose cluster answers.
pub struct Join<'a> {
    pub context: &'a Context,
    pub id: &'a Id,
    pub member: &'a KarmadaMember,
    pub desired: DesiredMember<'a>,
    pub plane: &'a ControlPlane,
    pub remote: &'a Remote,
    pub karmada: &'a Applier,
    pub cluster_id: String,
    pub now: Timestamp,
}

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
    // The kubeconfig comes first, so that a bad one shows while the install still starts.
    let remote = Remote::open(context, id, member, &mut cache.remote).await;
    let plane = match context.require_plane(install).await {
        Ok(plane) => plane,
        Err(error) => return Err(remote.err().unwrap_or(error)),
    };
    let cluster: Option<DynamicObject> =
        plane.api.get(&Kind::Cluster.named(&names.cluster)).await.map_err(ReconcileError::in_karmada)?;
    let readiness =
        describe(cluster.as_ref().filter(|cluster| holder(cluster) == Some(&names.member)), &mut builder.conditions);

    let (desired, remote) = (DesiredMember::new(names, &member.spec.settings, &plane.desired)?, remote?);
    let version = remote.applier.cluster.version().await.map_err(ReconcileError::in_member)?;
    let (cluster_id, karmada) = (remote.identify().await?, cache.in_karmada(&plane));
    let join = Join {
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
    join.check(cluster.as_ref()).await?;
    let mut inventory = Inventory::claim(context, id, plane.keys.fingerprint(), &remote.applier).await?;
    (builder.status.cluster_id, builder.status.kubernetes_version) = (Some(join.cluster_id.clone()), Some(version));

    // None of these three waits for another: Config Sync may be what brings the network that the agent needs.
    let on_host = cache.on_host.get_or_insert_with(|| {
        Applier::new(context.host.clone(), Owner::Resource(Kind::Member, id.name.clone())).into()
    });
    let joined = join.join(&mut inventory, on_host, cluster).await;
    let agent = join.apply_agent(&mut inventory).await;
    if joined.is_ok() && agent.is_ok() {
        builder.status.trust = Some(plane.keys.trust());
    }
    let synced = join.apply_config_sync(&mut inventory, &mut cache.manifest, &mut builder.status.config_sync).await;
    ReconcileError::first_cause([joined, agent, readiness, synced])
}

/// Passes on what Karmada says, which holds even while the operator cannot reach the member.
fn describe(cluster: Option<&DynamicObject>, conditions: &mut Conditions) -> Result<(), ReconcileError> {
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
        Some(_) => Err(ReconcileError::waiting(Reason::ClusterNotReady, format!("Karmada says: {message}"))),
        None => Err(ReconcileError::waiting(Reason::Joining, "waiting for Karmada to report on the cluster")),
    }
}

impl Join<'_> {
    /// Whether this member may have the name, and this cluster may get it.
    async fn check(&self, cluster: Option<&DynamicObject>) -> Result<(), ReconcileError> {
        let (names, mode) = (&self.desired.names, self.desired.settings.sync_mode.to_string());
        let (name, stalled) = (&names.cluster, |reason, message: String| Err(ReconcileError::stalled(reason, message)));
        let Some(cluster) = cluster else {
            let all: Vec<DynamicObject> =
                self.plane.api.list(Kind::Cluster, "", "").await.map_err(ReconcileError::in_karmada)?;
            let twin = all.iter().find(|other| other.data["spec"]["id"] == self.cluster_id).map(ResourceExt::name_any);
            return twin.map_or(Ok(()), |twin| {
                stalled(Reason::AlreadyJoined, format!("this cluster is already joined as {twin}; unjoin that, or take it over with clusterName: {twin}"))
            });
        };
        let is_ours = holder(cluster) == Some(&names.member);
        if let Some(other) = holder(cluster).filter(|_| !is_ours)
            && self.context.host.metadata(&self.id.sibling(Kind::Member, other)).await?.is_some()
        {
            return stalled(
                Reason::NameTaken,
                format!("Cluster {name} is kept by KarmadaMember {other}; delete one of the two"),
            );
        }
        let spec = &cluster.data["spec"];
        match spec["syncMode"].as_str().unwrap_or_default() {
            _ if cluster.metadata.deletion_timestamp.is_some() => Err(ReconcileError::waiting(
                Reason::RollingOut,
                format!("Cluster {name} is being deleted; it is joined again after that"),
            )),
            _ if spec["id"] != self.cluster_id && is_ours => stalled(
                Reason::ClusterChanged,
                format!(
                    "the kubeconfig leads to another cluster than the one joined as {name}; correct it, or delete this member and create it anew"
                ),
            ),
            _ if spec["id"] != self.cluster_id => stalled(
                Reason::NameTaken,
                format!("Karmada has another cluster named {name}; unjoin that, or choose another clusterName"),
            ),
            other if other != mode => stalled(
                Reason::NameTaken,
                format!(
                    "Cluster {name} is joined in {other} mode; create this member with that syncMode, or unjoin it first"
                ),
            ),
            _ => Ok(()),
        }
    }

    async fn join(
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

        let (mut cluster, mut turn) = (cluster, None);
        if cluster.as_ref().and_then(holder) != Some(&names.member) {
            turn = Some(self.plane.locks.joining.lock().await);
            cluster =
                self.plane.api.get(&Kind::Cluster.named(&names.cluster)).await.map_err(ReconcileError::in_karmada)?;
            self.check(cluster.as_ref()).await?;
        }
        // The Secrets come before the Cluster: Karmada takes half a minute to forget that it failed to reach one.
        self.apply_in_karmada(&[namespace(CLUSTER_NAMESPACE)]).await?;
        let outdated = self.clients_are_outdated(cluster.as_ref(), &token).await?;
        let secret = |outdated| registration::secret(names, &self.remote.endpoint, &token, outdated);
        self.apply_in_karmada(&[
            secret(outdated),
            registration::impersonator(names, &impersonator),
            estimator::external_name_service(&self.desired),
        ])
        .await?;
        let wanted = registration::cluster(&self.desired, &self.cluster_id, &self.remote.endpoint, estimator.is_ok());
        // Not kept like the rest, since taints and zones that people add are theirs to keep.
        if cluster.is_none_or(|cluster| !contains(&serde_json::json!(cluster), &wanted.value())) {
            self.plane.api.apply(&wanted, false).await.map_err(ReconcileError::in_karmada)?;
            tracing::info!(object = %wanted.id, "applied");
        }
        drop(turn);

        if outdated && self.replace_clients().await? {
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

    /// The member fills a new token Secret within moments.
    pub async fn token(&self, account: &str) -> Result<String, ReconcileError> {
        let id = access::token(account);
        for attempt in 1..=8 {
            let secret: Option<Secret> =
                self.remote.applier.cluster.get(&id).await.map_err(ReconcileError::in_member)?;
            if let Some(token) = files(secret.as_ref()).remove("token") {
                return Ok(token);
            }
            tokio::time::sleep(Duration::from_millis(15 * attempt)).await;
        }
        Err(ReconcileError::waiting(
            Reason::Joining,
            format!("waiting for the member's controller manager to put a token into {id}"),
        ))
    }

    /// Karmada's watches on a member keep the token and the address that they began with, and fail for good after.
    async fn clients_are_outdated(&self, cluster: Option<&DynamicObject>, token: &str) -> Result<bool, ReconcileError> {
        let Some(cluster) = cluster.filter(|_| self.desired.agent.is_none()) else { return Ok(false) };
        let stored: Option<Secret> = self
            .plane
            .api
            .get(&registration::secret_id(&self.desired.names))
            .await
            .map_err(ReconcileError::in_karmada)?;
        let (endpoint, had) = (&self.remote.endpoint, files(stored.as_ref()));
        let address = cluster.data["spec"]["apiEndpoint"].as_str().unwrap_or_default().trim_end_matches('/');
        Ok(stored.is_some_and(|stored| {
            // karmadactl takes the CA from another place, which is no sign of a new one.
            let has_new_ca = is_applied(&stored.metadata) && had.get("caBundle") != Some(&endpoint.ca);
            let has_new_token = had.get("token").map(String::as_str) != Some(token);
            stored.annotations().contains_key(OUTDATED_ANNOTATION)
                || has_new_token
                || has_new_ca
                || address != endpoint.server
        }))
    }

    /// Returns whether it did. Pods that are new must wait, so that no member can keep the control plane restarting.
    async fn replace_clients(&self) -> Result<bool, ReconcileError> {
        let install = self.id.sibling(Kind::Install, &self.desired.names.install);
        // The plan is that of the last accepted spec, so only the live install tells whether it is suspended.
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
        if pods.is_empty() || pods.iter().any(|(_, created)| self.now.duration_since(*created) < BETWEEN_RESTARTS) {
            return Ok(false);
        }
        for (id, _) in pods {
            self.context.host.delete_if(id, |live| drift_hash(live) == view[id].drift_hash).await?;
        }
        Ok(true)
    }
}

fn contains(whole: &Value, part: &Value) -> bool {
    part.as_object()
        .map_or_else(|| whole == part, |fields| fields.iter().all(|(name, field)| contains(&whole[name], field)))
}
