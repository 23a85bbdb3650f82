//! The stages of a join, from a kubeconfig to a Ready Cluster: observe, validate, and then render and apply. Each stage
//! is safe to repeat.

use super::cache::ResourceCache;
use super::inventory::Inventory;
use super::joiner::Joiner;
use super::remote::Remote;
use super::{register, sync, workloads};
use crate::api::{KarmadaMember, KarmadaMemberStatus};
use crate::cluster::Applier;
use crate::controller::context::Context;
use crate::controller::error::in_member;
use crate::controller::reach::{read_cluster, require_plane};
use crate::controller::reconcile::StatusBuilder;
use crate::decide;
use crate::desired::{DesiredMember, MemberNames};
use crate::karmada::KarmadaCluster;
use crate::object::{Id, Kind};
use crate::observed::one_line;
use crate::ownership::Owner;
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
    let remote = Remote::open(context, id, member, &mut cache.remote).await;
    let plane = &match require_plane(context, install).await {
        Ok(Progress::Done(plane)) => plane,
        unready => done!(remote.clone().and(unready)),
    };
    let cluster = read_cluster(&plane.api, &names.cluster).await?;
    let own_cluster = cluster.as_ref().filter(|cluster| cluster.is_managed_by(&names));
    set_cluster_conditions(own_cluster, &mut builder.conditions);
    let (desired, remote) = (DesiredMember::new(names, &member.spec.settings, &plane.desired)?, &remote?);
    let version = remote.applier.cluster.version().await.map_err(in_member)?;
    let (cluster_id, karmada) = (remote.cluster_id().await?, &cache.karmada_applier(plane));
    let joiner = &Joiner { context, id, member, desired, plane, remote, karmada, cluster_id, now };

    // Validate, and claim the cluster.
    done!(register::may_join(joiner, cluster.as_ref()).await);
    let inventory = &mut Inventory::claim(context, id, plane.keys.fingerprint(), &remote.applier).await?;
    (builder.status.cluster_id, builder.status.kubernetes_version) = (Some(joiner.cluster_id.clone()), Some(version));

    // Render and apply. Each step runs even if another fails: Config Sync may install the network that the agent needs.
    let new_applier = || Applier::new(context.host.clone(), Owner::Resource(Kind::Member, id.name.clone())).into();
    let registered =
        register::run(joiner, inventory, cache.on_host.get_or_insert_with(new_applier), cluster.as_ref()).await;
    let agent = workloads::apply_agent(joiner, inventory).await;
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
