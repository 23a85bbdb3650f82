//! Creates the ServiceAccounts in a member and its Cluster in Karmada.

use std::time::Instant;

use k8s_openapi::api::core::v1::Secret;
use tokio::sync::MutexGuard;

use super::inventory::{Inventory, Part};
use super::joiner::Joiner;
use super::remote::Remote;
use super::workloads::apply_estimator;
use crate::api::KarmadaInstall;
use crate::controller::cluster_ids::ClusterIds;
use crate::controller::error::in_karmada;
use crate::controller::reach::read_cluster;
use crate::decide::member::{self as decide, Registration};
use crate::decide::taints;
use crate::desired::CLUSTER_NAMESPACE;
use crate::karmada::KarmadaCluster;
use crate::kubeconfig::Endpoint;
use crate::object::Kind;
use crate::observed::Children;
use crate::ownership::drift_hash;
use crate::progress::{DONE, Error, Outcome, Progress, done};
use crate::render::member::{access, agent, estimator, namespace, registration};

/// `cluster` is the Cluster that has the member's name.
pub async fn may_join(joiner: &Joiner<'_>, cluster: Option<&KarmadaCluster>) -> Outcome {
    if let Some(cluster) = with_fixed_id(joiner, cluster) {
        return may_use(joiner, cluster).await;
    }
    let asked_at = Instant::now();
    may_use_id(joiner, &mut *joiner.plane.locks.joining.lock().await, asked_at).await
}

/// Returns the Cluster, unless the member may still correct its ID.
fn with_fixed_id<'a>(joiner: &Joiner<'_>, cluster: Option<&'a KarmadaCluster>) -> Option<&'a KarmadaCluster> {
    let has_no_route = joiner.member.spec.kubeconfig_secret_ref.is_none();
    cluster
        .filter(|cluster| !(has_no_route && decide::may_change_id(&joiner.desired.names, cluster, &joiner.cluster_id)))
}

async fn may_use(joiner: &Joiner<'_>, cluster: &KarmadaCluster) -> Outcome {
    let rival = match cluster.manager().filter(|manager| *manager != joiner.desired.names.member) {
        Some(other) => joiner.context.host.metadata(&joiner.id.sibling(Kind::Member, other)).await?.map(|_| other),
        None => None,
    };
    check(joiner, Registration::Taken { cluster, rival })
}

async fn may_use_id(joiner: &Joiner<'_>, ids: &mut ClusterIds, asked_at: Instant) -> Outcome {
    let joined_as = ids.find(&joiner.plane.api, &joiner.cluster_id, asked_at).await.map_err(in_karmada)?;
    check(joiner, Registration::Free { joined_as })
}

fn check(Joiner { desired, cluster_id, .. }: &Joiner<'_>, found: Registration) -> Outcome {
    decide::may_join(&desired.names, desired.settings.sync_mode, cluster_id, found)
}

/// This also applies the estimator, because the Cluster changes once the estimator is up.
pub async fn run(
    joiner: &Joiner<'_>,
    remote: &Remote,
    inventory: &mut Inventory<'_>,
    cluster: Option<&KarmadaCluster>,
) -> Outcome {
    let (Joiner { desired, cluster_id, .. }, names) = (joiner, &joiner.desired.names);
    done!(inventory.apply(Part::Access, &access::objects(desired)).await);
    let account = names.account();
    let (token, impersonator) = tokio::try_join!(remote.token(&account), remote.token(access::IMPERSONATOR))?;
    let (token, impersonator) = (done!(Ok::<_, Error>(token)), done!(Ok::<_, Error>(impersonator)));
    let estimator = apply_estimator(joiner, remote).await;

    let (cluster, lock) = done!(lock_unless_joined(joiner, cluster).await);
    // Apply the Secrets before the Cluster. After a failed connection, Karmada needs 30 s to recover.
    joiner.apply_in_karmada(&[namespace(CLUSTER_NAMESPACE)]).await?;
    let is_outdated = clients_are_outdated(joiner, &remote.endpoint, cluster.as_ref(), &token).await?;
    let secret = |is_outdated| registration::secret(names, &remote.endpoint, &token, is_outdated);
    let objects = [
        secret(is_outdated),
        registration::impersonator(names, &impersonator),
        estimator::external_name_service(desired),
    ];
    joiner.apply_in_karmada(&objects).await?;
    let wanted = registration::cluster(desired, cluster_id, &remote.endpoint, estimator == DONE);
    apply_cluster(joiner, cluster.as_ref(), wanted).await?;
    drop(lock);

    if is_outdated && restart_clients(joiner).await? {
        joiner.apply_in_karmada(&[secret(false)]).await?;
    }
    if desired.agent.is_some() {
        joiner.apply_in_karmada(&[namespace(&names.execution_space())]).await?;
        joiner.apply_in_karmada(&agent::rights(names, &[names.agent_user(cluster_id)].into())).await?;
    }
    // An agent works without a token.
    if desired.agent.is_none() || desired.estimator.is_some() {
        remote.try_token(joiner.context, &token, cluster.is_some_and(|cluster| cluster.is_ready())).await?;
    }
    estimator
}

/// Returns the current Cluster. If it is not the member's yet, or its ID changes, also returns the lock under which it
/// may be claimed.
pub async fn lock_unless_joined<'a>(
    joiner: &Joiner<'a>,
    cluster: Option<&KarmadaCluster>,
) -> Outcome<(Option<KarmadaCluster>, Option<MutexGuard<'a, ClusterIds>>)> {
    let names = &joiner.desired.names;
    if cluster.is_some_and(|cluster| cluster.is_managed_by(names) && cluster.spec.id == joiner.cluster_id) {
        return Ok(Progress::Done((cluster.cloned(), None)));
    }
    let asked_at = Instant::now();
    let mut ids = joiner.plane.locks.joining.lock().await;
    let cluster = read_cluster(&joiner.plane.api, &names.cluster).await?;
    done!(match with_fixed_id(joiner, cluster.as_ref()) {
        Some(cluster) => may_use(joiner, cluster).await,
        None => may_use_id(joiner, &mut ids, asked_at).await,
    });
    ids.add(&joiner.cluster_id, &names.cluster);
    Ok(Progress::Done((cluster, Some(ids))))
}

/// Returns the Cluster's UID. The Applier is not used here, because it would remove the fields that users add.
pub async fn apply_cluster(
    joiner: &Joiner<'_>,
    live: Option<&KarmadaCluster>,
    mut wanted: KarmadaCluster,
) -> Result<String, Error> {
    if let Some(live) = live {
        taints::merge(&mut wanted, live);
        if decide::is_current(live, &wanted) {
            return Ok(live.metadata.uid.clone().unwrap_or_default());
        }
    }
    let wanted = registration::cluster_object(wanted);
    let applied = joiner.plane.api.apply(&wanted, false).await.map_err(in_karmada)?;
    tracing::info!(object = %wanted.id, "applied");
    Ok(applied.uid.unwrap_or_default())
}

async fn clients_are_outdated(
    joiner: &Joiner<'_>,
    endpoint: &Endpoint,
    cluster: Option<&KarmadaCluster>,
    token: &str,
) -> Result<bool, Error> {
    let Some(cluster) = cluster.filter(|_| joiner.desired.agent.is_none()) else { return Ok(false) };
    let stored: Option<Secret> =
        joiner.plane.api.get(&registration::secret_id(&joiner.desired.names)).await.map_err(in_karmada)?;
    Ok(stored.is_some_and(|stored| decide::clients_are_outdated(cluster, &stored, endpoint, token)))
}

/// Deletes the Karmada pods that watch members, and returns whether it did.
async fn restart_clients(joiner: &Joiner<'_>) -> Result<bool, Error> {
    let (host, install) = (&joiner.context.host, joiner.id.sibling(Kind::Install, &joiner.desired.names.install));
    // `Desired` comes from the last accepted spec, so only the live install shows whether it is suspended.
    if host.get::<KarmadaInstall>(&install).await?.is_none_or(|live| live.spec.suspend == Some(true)) {
        return Ok(false);
    }
    let children = Children { names: joiner.plane.desired.names.clone(), view: joiner.context.children.view(&install) };
    let pods = decide::clients_to_restart(&children, joiner.now);
    for id in &pods {
        host.delete_if(id, |live| drift_hash(live) == children.view[id].drift_hash).await?;
    }
    Ok(!pods.is_empty())
}
