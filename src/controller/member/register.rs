//! Creates the ServiceAccounts in a member and its Cluster in Karmada.

use k8s_openapi::api::core::v1::Secret;

use super::inventory::{Inventory, Part};
use super::joiner::Joiner;
use super::workloads::apply_estimator;
use crate::api::KarmadaInstall;
use crate::cluster::Applier;
use crate::controller::error::in_karmada;
use crate::controller::reach::read_cluster;
use crate::decide::member::{self as decide, Registration};
use crate::desired::CLUSTER_NAMESPACE;
use crate::karmada::KarmadaCluster;
use crate::object::{Kind, Object, View};
use crate::observed::Children;
use crate::ownership::drift_hash;
use crate::progress::{DONE, Error, Outcome, done};
use crate::render::member::{access, agent, estimator, namespace, registration};

/// `cluster` is the Cluster that has the member's name.
pub async fn may_join(joiner: &Joiner<'_>, cluster: Option<&KarmadaCluster>) -> Outcome {
    let names = &joiner.desired.names;
    let decide =
        |found: Registration| decide::may_join(names, joiner.desired.settings.sync_mode, &joiner.cluster_id, found);
    let Some(cluster) = cluster else {
        return decide(Registration::Free(&joiner.plane.api.list(Kind::Cluster, "", "").await.map_err(in_karmada)?));
    };
    let rival = match cluster.manager().filter(|manager| *manager != names.member) {
        Some(other) => joiner.context.host.metadata(&joiner.id.sibling(Kind::Member, other)).await?.map(|_| other),
        None => None,
    };
    decide(Registration::Taken { cluster, rival })
}

/// This also applies the estimator, because the Cluster changes once the estimator is up.
pub async fn run(
    joiner: &Joiner<'_>,
    inventory: &mut Inventory<'_>,
    on_host: &Applier,
    cluster: Option<&KarmadaCluster>,
) -> Outcome {
    let (Joiner { desired, plane, remote, cluster_id, .. }, names) = (joiner, &joiner.desired.names);
    done!(inventory.apply(Part::Access, &access::objects(desired)).await);
    let account = names.account();
    let (token, impersonator) = tokio::try_join!(joiner.token(&account), joiner.token(access::IMPERSONATOR))?;
    let (token, impersonator) = (done!(Ok::<_, Error>(token)), done!(Ok::<_, Error>(impersonator)));
    let estimator = apply_estimator(joiner, on_host).await;

    let (mut cluster, mut lock, reread) = (cluster, None, &mut None);
    if !cluster.is_some_and(|cluster| cluster.is_managed_by(names)) {
        lock = Some(plane.locks.joining.lock().await);
        *reread = read_cluster(&plane.api, &names.cluster).await?;
        cluster = reread.as_ref();
        done!(may_join(joiner, cluster).await);
    }
    // Apply the Secrets before the Cluster. After a failed connection, Karmada needs 30 s to recover.
    apply_in_karmada(joiner, &[namespace(CLUSTER_NAMESPACE)]).await?;
    let is_outdated = clients_are_outdated(joiner, cluster, &token).await?;
    let secret = |is_outdated| registration::secret(names, &remote.endpoint, &token, is_outdated);
    let objects = [
        secret(is_outdated),
        registration::impersonator(names, &impersonator),
        estimator::external_name_service(desired),
    ];
    apply_in_karmada(joiner, &objects).await?;
    let wanted = registration::cluster(desired, cluster_id, &remote.endpoint, estimator == DONE);
    // The Applier is not used here, because it would remove the taints and zones that users add.
    if !cluster.is_some_and(|live| decide::is_current(live, &wanted)) {
        let wanted = registration::cluster_object(wanted);
        plane.api.apply(&wanted, false).await.map_err(in_karmada)?;
        tracing::info!(object = %wanted.id, "applied");
    }
    drop(lock);

    if is_outdated && restart_clients(joiner).await? {
        apply_in_karmada(joiner, &[secret(false)]).await?;
    }
    if desired.agent.is_some() {
        apply_in_karmada(joiner, &[namespace(&names.execution_space())]).await?;
        apply_in_karmada(joiner, &agent::rights(names, cluster_id)).await?;
    }
    estimator
}

async fn apply_in_karmada(joiner: &Joiner<'_>, objects: &[Object]) -> Result<(), Error> {
    joiner.karmada.apply_all(objects, &View::<()>::new()).await.map_err(in_karmada)
}

async fn clients_are_outdated(
    joiner: &Joiner<'_>,
    cluster: Option<&KarmadaCluster>,
    token: &str,
) -> Result<bool, Error> {
    let Some(cluster) = cluster.filter(|_| joiner.desired.agent.is_none()) else { return Ok(false) };
    let stored: Option<Secret> =
        joiner.plane.api.get(&registration::secret_id(&joiner.desired.names)).await.map_err(in_karmada)?;
    Ok(stored.is_some_and(|stored| decide::clients_are_outdated(cluster, &stored, &joiner.remote.endpoint, token)))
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
