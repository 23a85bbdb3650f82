//! Decides which spec a pass works on: the resource's if it passes every check, and otherwise the last one that did.
//!
//! So a bad spec changes nothing, and the install is still repaired and renewed while it is refused.

use std::sync::Arc;

use futures::future::join_all;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;

use super::converge::{Pass, with_running_etcd};
use super::keys::Vault;
use super::{Context, Memory, images};
use crate::api::{INSTANCE_LABEL, KarmadaInstall, KarmadaInstallSpec, Reason};
use crate::cluster::View;
use crate::controller::loads::still_loading;
use crate::controller::pass::is_small_enough;
use crate::controller::setback::Setback;
use crate::object::{Id, Kind};
use crate::pki::{Files, files};
use crate::plan::{Names, Plan, Record, upgrade};
use crate::release::Component;
use crate::release::crds::Crd;
use crate::render::flags;
use crate::render::host::{Host, SPEC_FILE};
use crate::status::{Obstacle, Report, State, spec_digest};

/// The keys and the record under which a spec may go ahead.
pub struct Admitted {
    /// `None` if there is no data yet, so that keys may be made.
    pub vault: Option<Vault>,
    pub record: Record,
}

pub async fn run(
    context: &Arc<Context>,
    id: &Id,
    install: &KarmadaInstall,
    view: &View<State>,
    memory: &mut Memory,
    report: &mut Report,
) -> Result<(), Setback> {
    let suspended = install.spec.suspend == Some(true);
    let mut secrets = Vec::new();
    let refusal = match Plan::new(install) {
        Err(invalid) => invalid.into(),
        Ok(plan) => {
            secrets = plan.referenced_secrets();
            subscribe(context, id, &secrets);
            let mut pass = Pass::begin(context, id, install, view, plan).await?;
            report.missing_pull_secrets = Some(pass.secrets.missing_pull_secrets());
            if suspended {
                return pass.observe(memory, report).await;
            }
            match pass.judge(memory, report).await {
                Ok(admitted) => return pass.go_ahead(admitted, memory, report).await,
                Err(refusal) if pass.is_a_change() => refusal,
                Err(refusal) => {
                    pass.describe(report);
                    return Err(refusal);
                }
            }
        }
    };
    let held = match &refusal {
        Setback::Obstacle(obstacle) if !suspended => obstacle.clone(),
        Setback::Conflict(message) if !suspended => Obstacle::waiting(Reason::RequestFailed, message),
        _ => return Err(refusal),
    };

    let names = Names::of(install);
    let stored: Option<Secret> = context.host.get(&Kind::Secret.within(&names.namespace, names.spec_secret())).await?;
    // That of a deleted namesake may not have been collected yet.
    let stored = stored.filter(|secret| {
        secret.owner_references().iter().any(|owner| Some(&owner.uid) == install.metadata.uid.as_ref())
    });
    let Some(spec) = accepted(&files(stored.as_ref())) else { return Err(refusal) };
    report.held = Some(held);
    let mut earlier = KarmadaInstall { spec, ..install.clone() };
    // An upgrade's backup is named after the generation, and this generation's name must stay free for its own spec.
    earlier.metadata.generation = install.metadata.generation.map(|generation| generation - 1);
    let plan = Plan::new(&earlier)?;
    subscribe(context, id, &[secrets, plan.referenced_secrets()].concat());
    let mut pass = Pass::begin(context, id, &earlier, view, plan).await?;
    let admitted = pass.admit().await?;
    let repaired = pass.converge(admitted, memory, report).await;
    if matches!(refusal, Setback::Conflict(_)) { Err(refusal) } else { repaired }
}

/// To the Secrets, and to the members' estimators, which the schedulers must be told about.
fn subscribe(context: &Context, id: &Id, secrets: &[String]) {
    let (install, secrets) = (id.clone(), secrets.to_vec());
    context.subscribe(id, move |kind, changed| {
        let label = |key| changed.labels.as_ref().and_then(|labels| labels.get(key));
        changed.namespace == install.namespace
            && match kind {
                Kind::Secret if changed.name.as_ref().is_some_and(|name| secrets.contains(name)) => true,
                Kind::Backup => true,
                Kind::Secret | Kind::Service | Kind::Deployment => label(INSTANCE_LABEL) == Some(&install.name),
                _ => false,
            }
    });
}

fn accepted(stored: &Files) -> Option<KarmadaInstallSpec> {
    serde_json::from_str(stored.get(SPEC_FILE).filter(|json| is_small_enough(json.as_bytes()))?).ok()
}

impl Pass<'_> {
    /// A spec that it refuses has changed nothing but the pods that check images.
    async fn judge(&self, memory: &mut Memory, report: &mut Report) -> Result<Admitted, Setback> {
        let admitted = self.admit().await?;
        // An accepted spec is not validated again, because a refusal would stop every repair and renewal.
        if self.is_a_change() && !self.has_rolled_out() {
            if let Some(vault) = &admitted.vault {
                upgrade::check_change(&admitted.record, &self.plan)
                    .map_err(|change| Setback::stalled(Reason::UnsupportedChange, change))?;
                self.ensure_claim_names_are_free(vault).await?;
            }
            self.vet(&admitted, memory).await?;
        }
        let doubtful = self.doubtful();
        if !doubtful.is_empty() {
            let verdict = self.check_images(&doubtful, &mut memory.image_failures).await?;
            report.failing_images = verdict.trouble;
            if !verdict.unproven.is_empty() {
                let message = format!("the change waits until a node has pulled {}", verdict.unproven.join(", "));
                return Err(Setback::waiting(Reason::CheckingImages, message));
            }
        }
        // An accepted spec needs no such proof: its source may be down for a while, and repairs must go on.
        if self.is_a_change() {
            self.crds(memory).await?.ok_or_else(still_loading::<Vec<Crd>>)?;
        }
        // Nothing is created before a backup has proved sound.
        if self.is_a_change() && (admitted.vault.is_some() || self.plan.restore.is_none()) {
            // A dry run allocates no node port, so only the real thing shows whether one can be had.
            memory.keeper.keep_all(&self.host().service(Component::ApiServer), self.view).await?;
        }
        Ok(admitted)
    }

    /// Whether the status shows that this spec has been rolled out, and the Secret with the accepted spec is gone.
    fn has_rolled_out(&self) -> bool {
        let rolled_out = self.install.status.as_ref().and_then(|status| status.rolled_out_spec.as_ref());
        rolled_out == Some(&spec_digest(&self.install.spec)) && self.accepted().is_none()
    }

    pub fn is_a_change(&self) -> bool {
        let accepted = accepted(&self.secrets.stored(&self.plan.names.spec_secret()));
        accepted.is_none_or(|spec| spec_digest(&spec) != spec_digest(&self.install.spec))
    }

    async fn go_ahead(&mut self, admitted: Admitted, memory: &mut Memory, report: &mut Report) -> Result<(), Setback> {
        let outcome = self.converge(admitted, memory, report).await;

        // A first install waits for no check. But once one pull has failed, it pays to hear of all that would.
        let fails_to_pull = report
            .health
            .values()
            .any(|health| health.trouble.as_ref().is_some_and(|trouble| trouble.reason == Reason::ImagePullFailed));
        let is_first = self.install.status.as_ref().is_none_or(|status| status.version.is_none());
        let keep_asking = is_first && (fails_to_pull || !memory.image_failures.is_empty());
        let awaited: Vec<_> = report
            .health
            .iter()
            .filter(|(_, health)| keep_asking && health.ready == 0)
            .map(|(component, _)| *component)
            .collect();
        report.failing_images = self.check_images(&awaited, &mut memory.image_failures).await?.trouble;
        outcome
    }

    async fn admit(&self) -> Result<Admitted, Setback> {
        let vault = self.find_vault().await?;
        if let Some(vault) = &vault {
            self.ensure_claims_remain(vault).await?;
        }
        let record = self.record_under_plan(vault.as_ref()).await?;
        self.secrets.external_etcd(&self.plan)?;
        Ok(Admitted { vault, record })
    }

    /// Once for each generation, lets the API server judge every object in a dry run.
    async fn vet(&self, admitted: &Admitted, memory: &mut Memory) -> Result<(), Setback> {
        let version = Some((self.install.metadata.uid.clone(), self.install.metadata.generation));
        if memory.vetted == version {
            return Ok(());
        }
        flags::check(&self.plan)?;
        let mut objects = Host { plan: &self.plan.under(&admitted.record), ..self.host() }.outline(self.run_as)?;
        // A StatefulSet whose volumes change is made anew, so a dry run on the old one says nothing.
        let keeps_store = admitted.vault.as_ref().is_none_or(|vault| vault.record.store == admitted.record.store);
        objects.retain(|object| keeps_store || object.id.kind != Kind::StatefulSet);
        join_all(objects.iter().map(|object| memory.keeper.vet(object)))
            .await
            .into_iter()
            .collect::<Result<(), _>>()?;
        memory.vetted = version;
        Ok(())
    }

    /// The plan of the last spec that went ahead.
    pub fn accepted(&self) -> Option<Plan> {
        let spec = accepted(&self.secrets.stored(&self.plan.names.spec_secret()))?;
        let plan = Plan::new(&KarmadaInstall { spec, ..self.install.clone() }).ok()?;
        Some(with_running_etcd(plan, &self.secrets, self.view))
    }

    /// The components whose images must be proven before this spec may touch what runs.
    fn doubtful(&self) -> Vec<Component> {
        let before = self.accepted().or_else(|| self.has_rolled_out().then(|| self.plan.clone()));
        let runs = Component::all().any(|component| super::pods::any_running(self.view, component));
        if runs { images::changed(before.as_ref(), &self.plan) } else { Vec::new() }
    }
}
