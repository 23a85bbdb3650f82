//! Undoes a promotion. It removes the templates first, then the Namespaces, and the policy last.

mod observe;

use std::collections::BTreeSet;

use kube::core::ObjectMeta;
use serde_json::json;

use super::takeover::{LastProgress, is_overdue};
use crate::api::DemotionOutcome::{Blocked, Kept, Planned, Removed};
use crate::api::{Demote, KarmadaPromotion, KarmadaPromotionStatus, PromotionPhase, Reason};
use crate::cluster::{self, Cluster, in_parallel};
use crate::controller::context::Context;
use crate::controller::error::in_karmada;
use crate::controller::reach::{read_cluster, require_plane};
use crate::karmada::{Binding, Policy, Work};
use crate::object::{Id, Kind};
use crate::ownership::{is_applied, is_created};
use crate::progress::{DONE, Error, Outcome, Progress, done, waiting};
use crate::promotion::demotion::{self, Item, Observed};
use crate::promotion::policy::{self, COMPLETE_ANNOTATION, FOLLOWERS};
use crate::promotion::{services, tally};

/// Returns the message for the Ready condition. A demotion that has begun runs to its end, whatever the spec says.
pub async fn run(
    context: &Context,
    promotion: &KarmadaPromotion,
    install: &Id,
    status: &mut KarmadaPromotionStatus,
    last_progress: &mut Option<LastProgress>,
) -> Outcome<String> {
    let has_begun = status.phase == Some(PromotionPhase::Demoting);
    let is_preview = !has_begun && promotion.spec.demote == Some(Demote::Preview);
    if !has_begun && !status.summary.is_current(&promotion.metadata) {
        status.demotion = None;
    }
    // A preview and a finished demotion are repeated only after a change of the spec.
    if status.demotion.is_none() || status.summary.true_condition("Ready").is_none() {
        let plane = done!(require_plane(context, install).await);
        // A promotion must not begin to rely on a template between the check and the deletion.
        let _lock = plane.locks.promoting.lock().await;
        let mut others: Vec<KarmadaPromotion> = context.host.list(Kind::Promotion, install.namespace(), "").await?;
        others.retain(|other| {
            other.spec.install_ref.name == install.name && other.metadata.uid != promotion.metadata.uid
        });
        let demotion = Demotion { api: &plane.api, cluster: &promotion.spec.cluster, others, is_preview };
        let name = status.policy.get_or_insert_with(|| policy::name(promotion)).clone();
        done!(demotion.reconcile(&Kind::ClusterPolicy.named(name), status, last_progress).await);
    }
    let counts = status.demotion.as_ref().map(|report| tally(&report.counts)).filter(|text| !text.is_empty());
    let what = if is_preview { "a preview of the demotion, which changed nothing" } else { "demoted" };
    Ok(Progress::Done(format!("{what}: {}", counts.as_deref().unwrap_or("Karmada has no policy of this promotion"))))
}

struct Demotion<'a> {
    api: &'a Cluster,
    cluster: &'a str,
    others: Vec<KarmadaPromotion>,
    is_preview: bool,
}

impl Demotion<'_> {
    async fn reconcile(
        &self,
        id: &Id,
        status: &mut KarmadaPromotionStatus,
        last_progress: &mut Option<LastProgress>,
    ) -> Outcome {
        let Some(policy) = self.api.get::<Policy>(id).await.map_err(in_karmada)? else {
            status.demotion.get_or_insert_default();
            status.phase = if self.is_preview { status.phase } else { Some(PromotionPhase::Demoted) };
            return DONE;
        };
        if !is_created(&policy.metadata) {
            return Err(in_karmada(cluster::Error::Foreign(id.clone())));
        }
        if policy.metadata.deletion_timestamp.is_some() {
            return waiting(Reason::Demoting, format!("waiting for Karmada to delete {id}"));
        }
        let observed = observe::read(self.api, &policy, &self.others).await.map_err(in_karmada)?;
        let mut items = demotion::plan(&observed);
        observe::keep_namespaces_in_use(self.api, &mut items).await.map_err(in_karmada)?;
        let report = demotion::report(&items);
        let is_report_stored = status.demotion.as_ref().is_some_and(|stored| stored.counts == report.counts);
        status.demotion = Some(report);
        if self.is_preview {
            return DONE;
        }
        if let Some(Item { id, message, .. }) = items.iter().find(|item| item.outcome == Blocked) {
            let message = format!("{}: {}", id.with_namespace(), message.as_deref().unwrap_or_default());
            return Err(Error::stalled(Reason::NotDemotable, message));
        }
        // Store the phase before the first deletion.
        if status.phase.replace(PromotionPhase::Demoting) != Some(PromotionPhase::Demoting) {
            *last_progress = None;
            return waiting(Reason::Demoting, "removing the templates from Karmada");
        }
        // Without this mark, the same promotion creates its templates again.
        if policy.metadata.annotations.as_ref().is_some_and(|all| all.contains_key(COMPLETE_ANNOTATION)) {
            let patch = json!({"metadata": {"annotations": {COMPLETE_ANNOTATION: null}}});
            self.api.patch(id, &policy.metadata, patch).await.map_err(in_karmada)?;
            return Ok(Progress::Requeue);
        }
        done!(self.remove_templates(&items, &observed, last_progress).await);
        // The report comes from the policy, so the final report must be stored before the policy is deleted.
        if !is_report_stored {
            return waiting(Reason::Demoting, format!("removing {id} from Karmada"));
        }
        let is_kept = self.remove_policy(id, policy, &items).await.map_err(in_karmada)?;
        if !is_kept {
            return waiting(Reason::Demoting, format!("waiting for Karmada to delete {id}"));
        }
        status.phase = Some(PromotionPhase::Demoted);
        DONE
    }

    /// The outcome is done once the templates, their bindings, and their Works in the promotion's cluster are gone.
    async fn remove_templates(
        &self,
        items: &[Item],
        observed: &Observed,
        last_progress: &mut Option<LastProgress>,
    ) -> Outcome {
        let removed = demotion::removed_bindings(items);
        let planned = Vec::from_iter(items.iter().filter(|item| item.outcome == Planned));
        let bindings = Vec::from_iter(removed.iter().filter(|id| observed.bindings.contains_key(id)));
        // A Namespace goes only when it is empty, so that it takes nothing with it.
        let has_content = planned.iter().any(|item| item.id.kind != Kind::Namespace);
        let due = planned.iter().filter(|item| !has_content || item.id.kind != Kind::Namespace);
        let due = due
            .filter_map(|item| Some((&item.id, item.live.as_ref().filter(|live| live.deletion_timestamp.is_none())?)));
        let results = in_parallel(due.map(|(id, live)| self.api.delete(id, live))).await;
        // A template that has changed is checked again in the next reconcile.
        results
            .into_iter()
            .filter(|result| !result.as_ref().is_err_and(cluster::Error::is_lost_race))
            .try_for_each(|result| result.map_err(in_karmada))?;

        let works = observe::works_of(self.api, &removed, self.cluster).await.map_err(in_karmada)?;
        let awaited = planned.first().map(|item| item.id.clone()).or(bindings.first().copied().cloned());
        let Some(first) = awaited.clone().or(works.first().map(|work| Kind::Work.id(work))) else { return DONE };
        let message = format!("waiting for Karmada to delete {}", first.with_namespace());
        if !is_overdue(last_progress, planned.len() + bindings.len() + works.len()) {
            return waiting(Reason::Demoting, message);
        }
        if awaited.is_none() && read_cluster(self.api, self.cluster).await?.is_some_and(|cluster| cluster.is_ready()) {
            self.release_works(&works).await.map_err(in_karmada)?;
            return waiting(Reason::Demoting, message);
        }
        let remedy =
            format!("check its finalizers, and that Cluster {} is Ready; the demotion then continues", self.cluster);
        Err(Error::stalled(Reason::NotDemotable, format!("{message}, and nothing changes; {remedy}")))
    }

    /// Karmada retries forever to remove its labels from a preserved object, even if the member no longer has it.
    async fn release_works(&self, works: &[ObjectMeta]) -> Result<(), cluster::Error> {
        for id in works.iter().filter(|work| work.deletion_timestamp.is_some()).map(|work| Kind::Work.id(work)) {
            let work = self.api.get::<Work>(&id).await?;
            if let Some(work) = work.filter(|work| work.spec.preserve_resources_on_deletion == Some(true)) {
                self.api.patch(&id, &work.metadata, json!({"metadata": {"finalizers": null}})).await?;
            }
        }
        Ok(())
    }

    /// Removes what the policy has for the removed templates, and the policy itself unless it still places something.
    /// Returns whether it stays.
    async fn remove_policy(&self, id: &Id, policy: Policy, items: &[Item]) -> Result<bool, cluster::Error> {
        for service in items.iter().filter(|item| item.outcome == Removed && item.id.kind == Kind::Service) {
            self.api.delete_if(&services::override_id(&id.name, &service.id), is_applied).await?;
        }
        let removed = demotion::removed_bindings(items);
        let (ended, followers): (Vec<_>, Vec<_>) =
            policy::listed_followers(&policy.metadata).into_iter().partition(|one| removed.contains(&one.leader));
        for follower in BTreeSet::from_iter(ended.iter().map(|one| &one.binding)) {
            let Some(Binding { metadata, spec, .. }) = self.api.get(follower).await? else { continue };
            let mut required_by = spec.required_by.unwrap_or_default();
            if required_by.extract_if(.., |one| removed.contains(&demotion::binding_named_by(one))).count() > 0 {
                self.api.patch(follower, &metadata, json!({"spec": {"requiredBy": required_by}})).await?;
            }
        }

        let placed = items.iter().filter(|item| item.outcome == Kept && item.live.is_some());
        let placed = BTreeSet::from_iter(placed.map(|item| policy::binding_of(&item.id)));
        let mut selectors = policy.spec.resource_selectors.unwrap_or_default();
        // A selector of another form is one that a user has added.
        selectors.retain(|one| policy::named_by(one).is_none_or(|id| placed.contains(&policy::binding_of(&id))));
        if selectors.is_empty() {
            return self.api.delete(id, &policy.metadata).await.map(|()| false);
        }
        let annotations = json!({FOLLOWERS: (!followers.is_empty()).then(|| json!(followers).to_string())});
        let patch = json!({"metadata": {"annotations": annotations}, "spec": {"resourceSelectors": selectors}});
        self.api.patch(id, &policy.metadata, patch).await.map(|_| true)
    }
}
