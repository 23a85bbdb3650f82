//! Joins a pull member that has no kubeconfig. The operator writes only to Karmada and to the host.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::api::rbac::v1::ClusterRoleBinding;

use super::joiner::Joiner;
use super::{credentials, register};
use crate::api::{KarmadaMemberStatus, Reason};
use crate::controller::error::in_karmada;
use crate::controller::reconcile::owner_reference;
use crate::decide::agent_delivery::{agent_state, is_rolled_out};
use crate::desired::{CLUSTER_NAMESPACE, RunAs};
use crate::karmada::{KarmadaCluster, Work};
use crate::kubeconfig::Endpoint;
use crate::object::View;
use crate::pki::{self, files};
use crate::progress::{Error, Outcome, done};
use crate::render::member::{agent, agent_delivery, estimator, namespace, registration};

/// The outcome is done while the agent is connected, and runs with its current certificate and settings.
pub async fn run(joiner: &Joiner<'_>, cluster: Option<&KarmadaCluster>, status: &mut KarmadaMemberStatus) -> Outcome {
    let (Joiner { desired, plane, .. }, names) = (joiner, &joiner.desired.names);
    let push = || Error::stalled(Reason::InvalidSpec, "spec.kubeconfigSecretRef: set it, or set syncMode to Pull");
    let (workload, server) = (desired.agent.as_ref().ok_or_else(push)?, done!(joiner.external_url()));
    let pull_secrets = credentials::pull_secrets(joiner).await?;

    let (cluster, lock) = done!(register::lock_unless_joined(joiner, cluster).await);
    // An adopted Cluster may have an address. The agent exits unless its flags agree with the Cluster.
    let live = cluster.as_ref().map(|cluster| cluster.spec.clone()).unwrap_or_default();
    let endpoint = Endpoint { server: live.api_endpoint, proxy: live.proxy_url, ..Endpoint::default() };
    let mut wanted = registration::cluster_without_route(desired, &joiner.cluster_id);
    wanted.spec.api_endpoint.clone_from(&endpoint.server);
    joiner.apply_in_karmada(&[namespace(CLUSTER_NAMESPACE), estimator::external_name_service(desired)]).await?;
    // A manifest may stay in git for years. With the Cluster's UID in the user's name, it is useless after an unjoin,
    // even if the same cluster joins again. A restore keeps the UID.
    let user = names.agent_user(&register::apply_cluster(joiner, cluster.as_ref(), wanted).await?);
    drop(lock);
    joiner.apply_in_karmada(&[namespace(&names.execution_space())]).await?;

    let stored: Option<Secret> = joiner.context.host.get(&names.agent_manifest()).await?;
    let files = plane.signer(joiner.now).agent(user.clone(), &server, &files(stored.as_ref()))?;
    let objects = agent::in_member(desired, workload, &endpoint, &files, &pull_secrets, RunAs::default())?;
    let manifest = agent_delivery::manifest(names, owner_reference(joiner.member), &files, &objects);
    joiner.on_host.apply(&manifest, &View::<()>::new()).await?;
    for work in agent_delivery::works(names, &objects) {
        joiner.apply_in_karmada(&[work]).await?;
    }

    let work: Option<Work> = plane.api.get(&agent_delivery::work_id(names)).await.map_err(in_karmada)?;
    let reported = work.and_then(|work| work.status).unwrap_or_default();
    let is_current = is_rolled_out(&reported, agent_delivery::revision(&objects));
    // An agent with another user's certificate, such as karmadactl's, needs its rights until it has updated itself.
    let mut users = if is_current { BTreeSet::new() } else { granted_users(joiner).await? };
    users.insert(user);
    joiner.apply_in_karmada(&agent::rights(names, &users)).await?;
    if is_current {
        (status.trust, status.agent_certificate_expiry) =
            (Some(plane.keys.trust()), pki::client_expiry(&files).map(Into::into));
    }
    let expiry = status.agent_certificate_expiry.as_ref().map(|expiry| expiry.0);
    agent_state(names, cluster.as_ref(), is_current, expiry, joiner.now)
}

async fn granted_users(joiner: &Joiner<'_>) -> Result<BTreeSet<String>, Error> {
    let binding: Option<ClusterRoleBinding> =
        joiner.plane.api.get(&agent::binding(&joiner.desired.names)).await.map_err(in_karmada)?;
    let subjects = binding.and_then(|binding| binding.subjects).unwrap_or_default();
    Ok(subjects.into_iter().filter(|subject| subject.kind == "User").map(|subject| subject.name).collect())
}
