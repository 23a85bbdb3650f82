//! The controller of `KarmadaPromotion`: find what is needed, create the policy and the templates, watch the takeover.
//!
//! Until the status says `TakingOver`, a pass starts from the beginning and recognises what an earlier one created.

mod commit;
mod follow;
mod scratch;
mod takeover;
mod walk;

use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::core::DynamicObject;

use super::error::ReconcileError;
use super::plane::ControlPlane;
use super::reconcile::{Outcome, Reconcile, StatusBuilder, has_finalizer, set_finalizer};
use super::{Context, reach};
use crate::api::{KarmadaPromotion, KarmadaPromotionStatus, ObjectOutcome, PromotionPhase, Reason, Summary};
use crate::cluster::Cluster;
use crate::kubeconfig::Endpoint;
use crate::object::{Digest, Kind};
use crate::pki::files;
use crate::promotion::{Entry, policy, report, tally};
use crate::status::NotReady;
pub use follow::follow_forever;
use scratch::Scratch;

/// Held only while something of ours may be in Karmada that nobody wants.
const FINALIZER: &str = "karmada-install.io/clean-up";

/// An attempt is costly, so one that failed is repeated ever more seldom. Any edit brings it forward.
pub struct Failed {
    version: Digest,
    not_ready: NotReady,
    at: Instant,
    pause: Duration,
}

impl Reconcile for KarmadaPromotion {
    const KIND: Kind = Kind::Promotion;
    type ResourceCache = Option<Failed>;
    type Status = KarmadaPromotionStatus;

    fn summary(status: &mut KarmadaPromotionStatus) -> &mut Summary {
        &mut status.summary
    }

    async fn reconcile(
        &mut self,
        context: &Context,
        builder: &mut StatusBuilder<'_, KarmadaPromotionStatus>,
        failed: &mut Option<Failed>,
    ) -> Result<Outcome, ReconcileError> {
        let (id, status, uid) = (builder.id, &mut builder.status, self.uid().unwrap_or_default());
        let install = id.sibling(Kind::Install, &self.spec.install_ref.name);
        context.subscribe_to(id, vec![install.clone()]);
        if self.metadata.deletion_timestamp.is_some() {
            if has_finalizer(&self.metadata, FINALIZER)
                && let Some(plane) = context.find_plane(&install).await?
            {
                let _turn = plane.locks.promoting.lock().await;
                scratch::clear(&plane.api, &uid).await.map_err(ReconcileError::in_karmada)?;
            }
            set_finalizer(&context.host, id, &mut self.metadata, FINALIZER, false).await?;
            return Ok(Outcome::Gone);
        }

        let (name, is_preview) = (policy::name(self), self.spec.preview == Some(true));
        if status.policy.as_ref() != Some(&name) || (status.phase == Some(PromotionPhase::Previewed) && !is_preview) {
            *status = KarmadaPromotionStatus { policy: Some(name.clone()), ..KarmadaPromotionStatus::default() };
        }
        if status.phase.is_none() {
            let version = Digest::of(&(&uid, self.metadata.generation, &self.metadata.annotations));
            failed.take_if(|failed| failed.version != version);
            if let Some(failed) = failed.as_ref().filter(|failed| failed.at.elapsed() < failed.pause) {
                return Err(failed.not_ready.clone().into());
            }
            let plane = context.require_plane(&install).await?;
            let member = open_member(context, &plane.api, &self.spec.cluster).await?;
            set_finalizer(&context.host, id, &mut self.metadata, FINALIZER, true).await?;
            let attempted = attempt(self, &plane, &member, status).await;
            if let Err(ReconcileError::NotReady(not_ready)) = &attempted {
                let pause = failed
                    .as_ref()
                    .map_or(Duration::from_secs(10), |before| (before.pause * 2).min(Duration::from_mins(10)));
                *failed = Some(Failed { version, not_ready: not_ready.clone(), at: Instant::now(), pause });
            }
            attempted?;
            // The phase is stored before anything else happens, since it is what makes this happen only once.
            if status.phase == Some(PromotionPhase::TakingOver) {
                return Err(ReconcileError::waiting(Reason::TakingOver, "the templates and the policy are in Karmada"));
            }
        }

        if status.phase == Some(PromotionPhase::TakingOver) {
            let plane = context.require_plane(&install).await?;
            takeover::watch(&plane.api, &name, &self.spec.cluster).await?;
            status.phase = Some(PromotionPhase::Promoted);
        }
        if has_finalizer(&self.metadata, FINALIZER) {
            let plane = context.require_plane(&install).await?;
            let _turn = plane.locks.promoting.lock().await;
            if !scratch::clear(&plane.api, &uid).await.map_err(ReconcileError::in_karmada)? {
                return Err(ReconcileError::waiting(
                    Reason::CleaningUp,
                    "waiting for Karmada to delete the scratch namespaces",
                ));
            }
            set_finalizer(&context.host, id, &mut self.metadata, FINALIZER, false).await?;
        }
        let what =
            if status.phase == Some(PromotionPhase::Previewed) { "a preview, which changed nothing" } else { "done" };
        Ok(Outcome::Ready(format!("{what}: {}", tally(&status.counts)).trim_end_matches(": ").into(), None))
    }
}

/// Sets the phase, unless something stands in the way.
async fn attempt(
    promotion: &KarmadaPromotion,
    plane: &ControlPlane,
    member: &Cluster,
    status: &mut KarmadaPromotionStatus,
) -> Result<(), ReconcileError> {
    let (api, name, is_preview) = (&plane.api, policy::name(promotion), promotion.spec.preview == Some(true));
    // One at a time, because a preview removes the CRDs that it brought, and with them all their objects.
    let _turn = plane.locks.promoting.lock().await;
    let existing = api.metadata(&Kind::ClusterPolicy.named(&name)).await.map_err(ReconcileError::in_karmada)?;
    if !is_preview
        && existing
            .and_then(|policy| policy.annotations)
            .is_some_and(|all| all.contains_key(policy::COMPLETE_ANNOTATION))
    {
        status.phase = Some(PromotionPhase::TakingOver);
        return Ok(());
    }

    let uid = promotion.uid().unwrap_or_default();
    let (mut scratch, mut entries) = (Scratch::new(api, &uid), Vec::new());
    let done = async {
        walk::run(promotion, member, &mut scratch, &mut entries).await?;
        if is_preview {
            return Ok(PromotionPhase::Previewed);
        }
        ensure_unblocked(&entries)?;
        commit::run(promotion, member, api, &mut entries).await
    };
    let done = done.await;
    (status.counts, status.objects) = report(&entries);
    let cleared = scratch::clear(api, &uid).await;
    status.phase = Some(done?);
    // The passes to come try again, and say so if they fail.
    cleared.inspect_err(|error| tracing::debug!(%error, "cannot clean up yet")).ok();
    Ok(())
}

/// All or nothing: a workload without one of its dependencies would be worse than none.
fn ensure_unblocked(entries: &[Entry]) -> Result<(), ReconcileError> {
    let blocking: Vec<_> = entries.iter().filter(|entry| entry.outcome <= ObjectOutcome::Conflict).collect();
    let Some(first) = blocking.first() else { return Ok(()) };
    let more = if blocking.len() > 1 {
        format!(" (and {} more in status.objects)", blocking.len() - 1)
    } else {
        String::new()
    };
    let (reason, remedy) = match first.outcome {
        ObjectOutcome::Conflict => (Reason::Conflict, "make the two equal, or leave the workload out"),
        _ => (Reason::NotPromotable, "correct that, or leave the workload out"),
    };
    let cause = first.message.as_deref().unwrap_or_default();
    Err(ReconcileError::stalled(
        reason,
        format!("nothing was promoted. {}: {cause}{more}; {remedy}", first.id.in_full()),
    ))
}

/// With the token that Karmada has, so that it works for any Cluster, however it was joined.
async fn open_member(context: &Context, api: &Cluster, name: &str) -> Result<Cluster, ReconcileError> {
    let waiting =
        |what: &str| ReconcileError::waiting(Reason::ClusterNotReady, format!("Cluster {name} (spec.cluster) {what}"));
    let cluster: Option<DynamicObject> =
        api.get(&Kind::Cluster.named(name)).await.map_err(ReconcileError::in_karmada)?;
    let cluster = cluster.ok_or_else(|| waiting("does not exist; join it, or correct the name"))?;
    if reach::ready_condition(&cluster)["status"] != "True" {
        return Err(waiting("is not Ready"));
    }
    let spec = &cluster.data["spec"];
    let text = |pointer| {
        spec.pointer(pointer).and_then(|value| value.as_str()).filter(|text| !text.is_empty()).map(String::from)
    };
    let refused = |cause: String| {
        ReconcileError::stalled(
            Reason::KubeconfigRefused,
            format!("cannot reach Cluster {name} as Karmada does: {cause}"),
        )
    };
    let secret = text("/secretRef/namespace").zip(text("/secretRef/name"));
    let (namespace, secret) =
        secret.ok_or_else(|| refused("it has no secretRef; take it over with a KarmadaMember".into()))?;
    let secret: Option<Secret> =
        api.get(&Kind::Secret.within(&namespace, secret)).await.map_err(ReconcileError::in_karmada)?;
    let mut files = files(secret.as_ref());
    let endpoint = Endpoint {
        server: text("/apiEndpoint").unwrap_or_default(),
        ca: files.remove("caBundle").unwrap_or_default(),
        insecure: spec["insecureSkipTLSVerification"] == true,
        proxy: text("/proxyURL"),
        tls_server_name: None,
    };
    let kubeconfig = endpoint.kubeconfig(&files.remove("token").unwrap_or_default());
    Ok(reach::connect(context, kubeconfig.as_bytes()).await.map_err(refused)?.0)
}
