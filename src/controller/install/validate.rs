//! Chooses the spec to reconcile: the resource's own if it is valid, and otherwise the last spec that was accepted.
//!
//! So an invalid spec changes nothing, and the operator still repairs the install and renews its certificates.

use std::sync::Arc;

use futures::future::join_all;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;

use super::reconciler::{Reconciler, with_running_etcd};
use super::steps::Validated;
use super::{Context, ResourceCache, images};
use crate::api::{INSTANCE_LABEL, KarmadaInstall, KarmadaInstallSpec, Reason};
use crate::cluster::View;
use crate::controller::error::ReconcileError;
use crate::controller::loads::still_loading;
use crate::controller::reconcile::is_small_enough;
use crate::desired::{Desired, Names, upgrade};
use crate::object::{Id, Kind};
use crate::pki::{SecretData, files};
use crate::release::Component;
use crate::release::crds::Crd;
use crate::render::flags;
use crate::render::host::{Host, SPEC_FILE};
use crate::status::{NotReady, ObservedState, Report, spec_digest};

pub async fn run(
    context: &Arc<Context>,
    id: &Id,
    install: &KarmadaInstall,
    view: &View<ObservedState>,
    cache: &mut ResourceCache,
    report: &mut Report,
) -> Result<(), ReconcileError> {
    let suspended = install.spec.suspend == Some(true);
    let mut secrets = Vec::new();
    let refusal = match Desired::new(install) {
        Err(invalid) => invalid.into(),
        Ok(desired) => {
            secrets = desired.referenced_secrets();
            subscribe(context, id, &secrets);
            let mut reconciler = Reconciler::begin(context, id, install, view, desired).await?;
            report.missing_pull_secrets = Some(reconciler.secrets.missing_pull_secrets());
            if suspended {
                return reconciler.observe(cache, report).await;
            }
            match reconciler.validate(cache, report).await {
                Ok(validated) => return reconciler.apply_validated(validated, cache, report).await,
                Err(refusal) if reconciler.is_a_change() => refusal,
                Err(refusal) => {
                    reconciler.describe(report);
                    return Err(refusal);
                }
            }
        }
    };
    let pending = match &refusal {
        ReconcileError::NotReady(not_ready) if !suspended => not_ready.clone(),
        ReconcileError::Conflict(message) if !suspended => NotReady::waiting(Reason::RequestFailed, message),
        _ => return Err(refusal),
    };

    let names = Names::of(install);
    let stored: Option<Secret> = context.host.get(&Kind::Secret.within(&names.namespace, names.spec_secret())).await?;
    // The Secret of a deleted install of the same name may not have been garbage-collected yet.
    let stored = stored.filter(|secret| {
        secret.owner_references().iter().any(|owner| Some(&owner.uid) == install.metadata.uid.as_ref())
    });
    let Some(spec) = accepted(&files(stored.as_ref())) else { return Err(refusal) };
    report.pending = Some(pending);
    let mut earlier = KarmadaInstall { spec, ..install.clone() };
    // An upgrade's backup is named after the generation, and this generation's name must stay free for its own spec.
    earlier.metadata.generation = install.metadata.generation.map(|generation| generation - 1);
    let desired = Desired::new(&earlier)?;
    subscribe(context, id, &[secrets, desired.referenced_secrets()].concat());
    let mut reconciler = Reconciler::begin(context, id, &earlier, view, desired).await?;
    let validated = reconciler.validate_stored_state().await?;
    let repaired = reconciler.reconcile(validated, cache, report).await;
    if matches!(refusal, ReconcileError::Conflict(_)) { Err(refusal) } else { repaired }
}

/// Subscribes to the Secrets that the spec names, to backups, and to the members' estimators, which change the
/// schedulers' flags.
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

fn accepted(stored: &SecretData) -> Option<KarmadaInstallSpec> {
    serde_json::from_str(stored.get(SPEC_FILE).filter(|json| is_small_enough(json.as_bytes()))?).ok()
}

impl Reconciler<'_> {
    /// If this refuses a spec, it has changed nothing except the pods that check images.
    async fn validate(&self, cache: &mut ResourceCache, report: &mut Report) -> Result<Validated, ReconcileError> {
        let validated = self.validate_stored_state().await?;
        // An accepted spec is not validated again, because a refusal would stop every repair and renewal.
        if self.is_a_change() && !self.has_rolled_out() {
            if let Some(keys_secret) = &validated.keys_secret {
                upgrade::check_change(&validated.record, &self.desired)
                    .map_err(|change| ReconcileError::stalled(Reason::UnsupportedChange, change))?;
                self.ensure_claim_names_are_free(keys_secret).await?;
            }
            self.dry_run(&validated, cache).await?;
        }
        let unverified = self.unverified();
        if !unverified.is_empty() {
            let checked = self.check_images(&unverified, &mut cache.image_failures).await?;
            report.failing_images = checked.problem;
            if !checked.unproven.is_empty() {
                let message = format!("the change waits until a node has pulled {}", checked.unproven.join(", "));
                return Err(ReconcileError::waiting(Reason::CheckingImages, message));
            }
        }
        // Only a changed spec must wait for its CRDs. Their source may be down for a while, and repairs must go on.
        if self.is_a_change() {
            self.crds(cache).await?.ok_or_else(still_loading::<Vec<Crd>>)?;
        }
        // A restore creates nothing until its backup has been verified.
        if self.is_a_change() && (validated.keys_secret.is_some() || self.desired.restore.is_none()) {
            // A dry run allocates no node port, so only a real apply shows whether the port is free.
            cache.applier.apply_all(&self.host().service(Component::ApiServer), self.view).await?;
        }
        Ok(validated)
    }

    /// Whether the status shows that this spec has been rolled out, and the Secret with the accepted spec is gone.
    fn has_rolled_out(&self) -> bool {
        let rolled_out = self.install.status.as_ref().and_then(|status| status.rolled_out_spec.as_ref());
        rolled_out == Some(&spec_digest(&self.install.spec)) && self.accepted().is_none()
    }

    /// Whether this spec differs from the last one that was accepted.
    pub fn is_a_change(&self) -> bool {
        let accepted = accepted(&self.secrets.stored(&self.desired.names.spec_secret()));
        accepted.is_none_or(|spec| spec_digest(&spec) != spec_digest(&self.install.spec))
    }

    async fn apply_validated(
        &mut self,
        validated: Validated,
        cache: &mut ResourceCache,
        report: &mut Report,
    ) -> Result<(), ReconcileError> {
        let outcome = self.reconcile(validated, cache, report).await;

        // A first install does not wait for image checks. Once a pull has failed, it checks the other images too,
        // so that the user sees every missing image at once.
        let fails_to_pull = report
            .health
            .values()
            .any(|health| health.problem.as_ref().is_some_and(|problem| problem.reason == Reason::ImagePullFailed));
        let is_first = self.install.status.as_ref().is_none_or(|status| status.version.is_none());
        let checks_all = is_first && (fails_to_pull || !cache.image_failures.is_empty());
        let not_ready: Vec<_> = report
            .health
            .iter()
            .filter(|(_, health)| checks_all && health.ready == 0)
            .map(|(component, _)| *component)
            .collect();
        report.failing_images = self.check_images(&not_ready, &mut cache.image_failures).await?.problem;
        outcome
    }

    async fn validate_stored_state(&self) -> Result<Validated, ReconcileError> {
        let keys_secret = self.find_keys_secret().await?;
        if let Some(keys_secret) = &keys_secret {
            self.ensure_claims_remain(keys_secret).await?;
        }
        let record = self.record_for_spec(keys_secret.as_ref()).await?;
        self.secrets.external_etcd(&self.desired)?;
        Ok(Validated { keys_secret, record })
    }

    /// Sends every object to the API server as a dry run, once for each generation.
    async fn dry_run(&self, validated: &Validated, cache: &mut ResourceCache) -> Result<(), ReconcileError> {
        let version = Some((self.install.metadata.uid.clone(), self.install.metadata.generation));
        if cache.dry_run_passed == version {
            return Ok(());
        }
        flags::check(&self.desired)?;
        let mut objects =
            Host { desired: &self.desired.at_current_step(&validated.record), ..self.host() }.manifests(self.run_as)?;
        // A StatefulSet whose volumes change is deleted and created again, so a dry run on the old one would mislead.
        let keeps_store =
            validated.keys_secret.as_ref().is_none_or(|keys_secret| keys_secret.record.store == validated.record.store);
        objects.retain(|object| keeps_store || object.id.kind != Kind::StatefulSet);
        join_all(objects.iter().map(|object| cache.applier.dry_run(object)))
            .await
            .into_iter()
            .collect::<Result<(), _>>()?;
        cache.dry_run_passed = version;
        Ok(())
    }

    /// Returns the desired state of the last spec that was accepted.
    pub fn accepted(&self) -> Option<Desired> {
        let spec = accepted(&self.secrets.stored(&self.desired.names.spec_secret()))?;
        let desired = Desired::new(&KarmadaInstall { spec, ..self.install.clone() }).ok()?;
        Some(with_running_etcd(desired, &self.secrets, self.view))
    }

    /// Returns the components whose images a node must pull before this spec may change any running pod.
    fn unverified(&self) -> Vec<Component> {
        let before = self.accepted().or_else(|| self.has_rolled_out().then(|| self.desired.clone()));
        let runs = Component::all().any(|component| super::pods::any_running(self.view, component));
        if runs { images::changed(before.as_ref(), &self.desired) } else { Vec::new() }
    }
}
