//! Applies the agent and the estimator of a member.

use k8s_openapi::api::core::v1::Secret;
use kube::core::DynamicObject;

use super::inventory::{Inventory, Part};
use super::joiner::Joiner;
use crate::api::Reason;
use crate::cluster::{Applier, View};
use crate::controller::error::ReconcileError;
use crate::controller::reconcile::owner_reference;
use crate::desired::SYSTEM_NAMESPACE;
use crate::desired::provider::parse_selector;
use crate::object::{Id, Kind};
use crate::pki::files;
use crate::render::member::{access, agent, estimator, namespace};
use crate::render::pod::RunAs;
use crate::status::{self, ObservedState};

impl Joiner<'_> {
    pub async fn apply_agent(&self, inventory: &mut Inventory<'_>) -> Result<(), ReconcileError> {
        let Some(workload) = &self.desired.agent else { return inventory.apply(Part::Agent, &[]).await };
        let (signer, member) = (self.plane.signer(self.now), &self.remote.applier);
        let server = signer.external_url().ok_or_else(|| {
            let install = &self.desired.names.install;
            ReconcileError::waiting(
                Reason::NotExposed,
                format!("an agent needs an external address for Karmada; set spec.expose on KarmadaInstall {install}"),
            )
        })?;
        let pull_secrets = self.pull_secrets().await?;
        // Apply the namespace first. OpenShift then annotates it with the user IDs that its pods may use.
        let system = namespace(SYSTEM_NAMESPACE);
        member.apply(&system, &View::<()>::new()).await.map_err(ReconcileError::in_member)?;
        let system = member.cluster.metadata(&system.id).await.map_err(ReconcileError::in_member)?;
        let run_as = RunAs::in_namespace(&system.and_then(|system| system.annotations).unwrap_or_default());

        let stored: Option<Secret> = member.cluster.get(&agent::identity()).await.map_err(ReconcileError::in_member)?;
        let files = signer.agent(self.desired.names.agent_user(&self.cluster_id), &server, &files(stored.as_ref()))?;
        let objects = agent::in_member(&self.desired, workload, &self.remote.endpoint, &files, &pull_secrets, run_as)?;
        inventory.apply(Part::Agent, &objects).await?;
        self.check_rollout_in_member(&agent::deployment()).await
    }

    pub async fn apply_estimator(&self, applier: &Applier) -> Result<(), ReconcileError> {
        let (names, view) = (&self.desired.names, self.context.children.view(self.id));
        if self.desired.estimator.is_none() {
            return Ok(applier.prune(&estimator::KINDS, &Default::default(), &view).await?);
        }
        let kubeconfig = self.remote.endpoint.kubeconfig(&self.token(access::ESTIMATOR).await?);
        let stored: Option<Secret> = applier.cluster.get(&self.id.sibling(Kind::Secret, names.estimator())).await?;
        let files = self.plane.signer(self.now).estimator(names, kubeconfig, &files(stored.as_ref()))?;
        let objects =
            estimator::on_host(&self.desired, owner_reference(self.member).as_ref(), &files, self.plane.run_as)?;
        applier.apply_all(&objects, &view).await?;
        let deployment = self.id.sibling(Kind::Deployment, names.estimator());
        let states = view.values().map(|seen| &seen.state).filter(|_| applier.is_current(&deployment, &view));
        status::rollout(&deployment.to_string(), states, self.now).map_or(Ok(()), |not_ready| Err(not_ready.into()))
    }

    pub async fn check_rollout_in_member(&self, id: &Id) -> Result<(), ReconcileError> {
        let (member, what) = (&self.remote.applier.cluster, format!("{id} in the member"));
        let deployment: Option<DynamicObject> = member.get(id).await.map_err(ReconcileError::in_member)?;
        let mut states =
            Vec::from_iter(deployment.as_ref().map(|deployment| ObservedState::of(&Kind::Deployment, deployment)));
        if status::rollout(&what, &states, self.now).is_some()
            && let Some(Ok(selector)) =
                deployment.map(|found| serde_json::from_value(found.data["spec"]["selector"].clone()))
        {
            let labels = parse_selector("selector", Some(&selector))?.to_string();
            let pods: Vec<DynamicObject> =
                member.list(Kind::Pod, id.namespace(), &labels).await.map_err(ReconcileError::in_member)?;
            states.extend(pods.iter().map(|pod| ObservedState::of(&Kind::Pod, pod)));
        }
        status::rollout(&what, &states, self.now).map_or(Ok(()), |not_ready| Err(not_ready.into()))
    }
}
