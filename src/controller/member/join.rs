//! The stages of a join, from a spec to a Ready Cluster: observe, validate, and then render and apply. Each stage
//! is safe to repeat.

use super::cache::ResourceCache;
use super::inventory::Inventory;
use super::joiner::Joiner;
use super::remote::Remote;
use super::{register, sync, without_route, workloads};
use crate::api::{KarmadaMember, KarmadaMemberStatus};
use crate::controller::context::Context;
use crate::controller::error::in_member;
use crate::controller::reach::{read_cluster, require_plane};
use crate::controller::reconcile::StatusBuilder;
use crate::decide;
use crate::desired::{DesiredMember, MemberNames};
use crate::karmada::KarmadaCluster;
use crate::object::Id;
use crate::observed::one_line;
use crate::progress::{DONE, Outcome, Progress, done, first_cause};
use crate::status::Conditions;

const JOINED: &str = "Joined";
const CLUSTER_READY: &str = "ClusterReady";

pub async fn run(
    context: &Context,
    member: &KarmadaMember,
    install: &Id,
    builder: &mut StatusBuilder<'_, KarmadaMemberStatus>,
    cache: &mut ResourceCache,
) -> Outcome {
    let (id, names, now) = (builder.id, MemberNames::of(member), builder.now);
    builder.conditions.keep(JOINED);
    builder.conditions.keep(CLUSTER_READY);

    // Observe. The kubeconfig comes first, so that the status reports a bad one while the install is still starting.
    let remote = match &member.spec.kubeconfig_secret_ref {
        Some(reference) => Remote::open(context, id, reference, &mut cache.remote, &cache.receipts).await.map(Some),
        None => Ok(None),
    };
    let plane = &match require_plane(context, install).await {
        Ok(Progress::Done(plane)) => plane,
        unready => done!(remote.clone().and(unready)),
    };
    let cluster = read_cluster(&plane.api, &names.cluster).await?;
    let own_cluster = cluster.as_ref().filter(|cluster| cluster.is_managed_by(&names));
    set_cluster_conditions(own_cluster, &mut builder.conditions);
    let (desired, remote) = (DesiredMember::new(names, &member.spec.settings, &plane.desired)?, remote?);
    let (version, reported_id) = match &remote {
        Some(remote) => {
            (Some(remote.applier.cluster.version().await.map_err(in_member)?), Some(remote.cluster_id().await?))
        }
        None => {
            (own_cluster.and_then(|cluster| cluster.status.as_ref()?.kubernetes_version.as_deref().map(one_line)), None)
        }
    };

    // Validate, and claim the cluster.
    let cluster_id = decide::member::cluster_id(member.spec.cluster_id.clone(), reported_id)?;
    let (karmada, on_host) = (&cache.karmada_applier(plane), &cache.host_applier(context, id));
    let joiner = &Joiner { context, id, member, desired, plane, karmada, on_host, cluster_id, now };
    done!(register::may_join(joiner, cluster.as_ref()).await);
    let Some(remote) = &remote else {
        (builder.status.cluster_id, builder.status.kubernetes_version) = (Some(joiner.cluster_id.clone()), version);
        done!(without_route::run(joiner, cluster.as_ref(), &mut builder.status).await);
        return decide::member::readiness(own_cluster);
    };
    let inventory = &mut Inventory::claim(context, id, plane.keys.fingerprint(), &remote.applier).await?;
    (builder.status.cluster_id, builder.status.kubernetes_version) = (Some(joiner.cluster_id.clone()), version);

    // Render and apply. Each step runs even if another fails: Config Sync may install the network that the agent needs.
    let registered = register::run(joiner, remote, inventory, cluster.as_ref()).await;
    let agent = workloads::apply_agent(joiner, remote, inventory).await;
    if registered == DONE && agent == DONE {
        builder.status.trust = Some(plane.keys.trust());
    }
    let synced = sync::apply(joiner, inventory, &mut cache.manifest, &mut builder.status.config_sync).await;
    first_cause([registered, agent, decide::member::readiness(own_cluster), synced])
}

/// Copies the Cluster's state into the conditions. This works even while the operator cannot reach the member.
fn set_cluster_conditions(cluster: Option<&KarmadaCluster>, conditions: &mut Conditions) {
    conditions.set(JOINED, cluster.is_some(), if cluster.is_some() { "Joined" } else { "NotJoined" }, "");
    let ready = cluster.and_then(KarmadaCluster::ready);
    let reason = ready.and_then(|ready| ready.reason.as_deref()).unwrap_or("NotReported");
    let message = one_line(ready.and_then(|ready| ready.message.as_deref()).unwrap_or_default());
    conditions.set(CLUSTER_READY, cluster.is_some_and(KarmadaCluster::is_ready), reason, &message);
}
