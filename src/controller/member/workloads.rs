//! Applies the agent and the estimator of a member.

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::DynamicObject;
use serde::Deserialize;

use super::credentials;
use super::inventory::{Inventory, Part};
use super::joiner::Joiner;
use super::remote::Remote;
use crate::cluster::{self, Applier, Cluster};
use crate::controller::error::in_member;
use crate::controller::reconcile::owner_reference;
use crate::controller::referenced;
use crate::decide::member::rollout;
use crate::desired::provider::parse_selector;
use crate::desired::{RunAs, SYSTEM_NAMESPACE, Workload};
use crate::object::{Id, Kind, View};
use crate::observed::Child;
use crate::pki::files;
use crate::progress::{DONE, Error, Outcome, done};
use crate::render::member::{access, agent, estimator, namespace};
use crate::render::server_files::MOUNTED;

pub async fn apply_agent(joiner: &Joiner<'_>, remote: &Remote, inventory: &mut Inventory<'_>) -> Outcome {
    let Some(workload) = &joiner.desired.agent else { return inventory.apply(Part::Agent, &[]).await };
    let (signer, member) = (joiner.plane.signer(joiner.now), &remote.applier);
    let server = done!(joiner.external_url());
    let pull_secrets = credentials::pull_secrets(joiner).await?;
    // Apply the namespace first. OpenShift then annotates it with the user IDs that its pods may use.
    let system = namespace(SYSTEM_NAMESPACE);
    member.apply(&system, &View::<()>::new()).await.map_err(in_member)?;
    let system = member.cluster.metadata(&system.id).await.map_err(in_member)?;
    let run_as = RunAs::in_namespace(&system.and_then(|system| system.annotations).unwrap_or_default());

    let stored: Option<Secret> = member.cluster.get(&agent::identity()).await.map_err(in_member)?;
    let mut files =
        signer.agent(joiner.desired.names.agent_user(&joiner.cluster_id), &server, &files(stored.as_ref()))?;
    files.extend(mounted_digest(&member.cluster, SYSTEM_NAMESPACE, workload, in_member).await?);
    let objects = agent::in_member(&joiner.desired, workload, &remote.endpoint, &files, &pull_secrets, run_as)?;
    done!(inventory.apply(Part::Agent, &objects).await);
    check_rollout_in_member(joiner, member, &agent::deployment()).await
}

pub async fn apply_estimator(joiner: &Joiner<'_>, remote: &Remote) -> Outcome {
    let (applier, names, view) = (joiner.on_host, &joiner.desired.names, joiner.context.children.view(joiner.id));
    if joiner.desired.estimator.is_none() {
        applier.prune(&estimator::KINDS, &Default::default(), &view).await?;
        return DONE;
    }
    let kubeconfig = remote.endpoint.kubeconfig(&done!(remote.token(access::ESTIMATOR).await));
    let stored: Option<Secret> = applier.cluster.get(&joiner.id.sibling(Kind::Secret, names.estimator())).await?;
    let mut files = joiner.plane.signer(joiner.now).estimator(names, kubeconfig, &files(stored.as_ref()))?;
    files.extend(
        mounted_digest(&applier.cluster, &names.namespace, &joiner.desired.install.estimator, Error::from).await?,
    );
    let objects =
        estimator::on_host(&joiner.desired, owner_reference(joiner.member).as_ref(), &files, joiner.plane.run_as)?;
    applier.apply_all(&objects, &view).await?;
    let deployment = joiner.id.sibling(Kind::Deployment, names.estimator());
    let children = view.values().map(|seen| &seen.state).filter(|_| applier.is_current(&deployment, &view));
    rollout(&deployment.to_string(), children, joiner.now)
}

/// Returns the entry of the identity Secret that makes the pods roll when an object that they mount changes.
async fn mounted_digest(
    cluster: &Cluster,
    namespace: &str,
    workload: &Workload,
    explain: fn(cluster::Error) -> Error,
) -> Result<Option<(String, String)>, Error> {
    let references = &workload.extras.references;
    let found = referenced::read(cluster, namespace, &Vec::from_iter(references), &[]).await.map_err(explain)?;
    Ok(found.digest(references)?.map(|digest| (MOUNTED.into(), digest.to_string())))
}

pub async fn check_rollout_in_member(joiner: &Joiner<'_>, member: &Applier, id: &Id) -> Outcome {
    let (member, what) = (&member.cluster, format!("{id} in the member"));
    let deployment: Option<DynamicObject> = member.get(id).await.map_err(in_member)?;
    let mut children = Vec::from_iter(deployment.as_ref().map(|deployment| Child::of(&Kind::Deployment, deployment)));
    if rollout(&what, &children, joiner.now) != DONE
        && let Some(selector) =
            deployment.and_then(|found| LabelSelector::deserialize(found.data.pointer("/spec/selector")?).ok())
    {
        let labels = parse_selector("selector", Some(&selector))?.to_string();
        let pods: Vec<DynamicObject> = member.list(Kind::Pod, id.namespace(), &labels).await.map_err(in_member)?;
        children.extend(pods.iter().map(|pod| Child::of(&Kind::Pod, pod)));
    }
    rollout(&what, &children, joiner.now)
}
