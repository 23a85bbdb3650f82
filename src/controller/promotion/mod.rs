//! The controller of `KarmadaPromotion`. It finds the objects and their dependencies, creates the policy and the
//! templates, and waits until Karmada has taken over the objects.
//!
//! Until the phase is `TakingOver`, each attempt starts from the beginning and recognises what earlier attempts
//! created.

mod commit;
mod demote;
mod follow;
mod known_kinds;
mod scratch;
mod takeover;
mod walk;

use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::core::FinalizerExt;

use super::context::Context;
use super::error::in_karmada;
use super::plane::ControlPlane;
use super::reach::{self, find_plane, require_plane};
use super::reconcile::{Reconcile, Reconciled, StatusBuilder, set_finalizer};
use crate::api::{KarmadaPromotion, KarmadaPromotionStatus, ObjectOutcome, PromotionPhase, Reason, Summary};
use crate::cluster::{self, Cluster};
use crate::kubeconfig::Endpoint;
use crate::object::{Digest, Id, Kind};
use crate::pki::files;
use crate::progress::{DONE, Error, NotReady, Outcome, Progress, done, waiting};
use crate::promotion::{Entry, obstacles, policy, report, tally};
pub use follow::follow_forever;
use scratch::Scratch;

/// A promotion has this finalizer only while its temporary objects may exist in Karmada.
const FINALIZER: &str = "karmada-install.io/clean-up";

/// The last failed attempt. Attempts are expensive, so retries back off. A change to the spec or the annotations causes
/// an immediate retry.
struct Backoff {
    version: Digest,
    not_ready: NotReady,
    at: Instant,
    delay: Duration,
}

#[derive(Default)]
pub struct PromotionCache {
    backoff: Option<Backoff>,
    last_progress: Option<takeover::LastProgress>,
}

impl Reconcile for KarmadaPromotion {
    const KIND: Kind = Kind::Promotion;
    type ResourceCache = PromotionCache;
    type Status = KarmadaPromotionStatus;

    fn summary(status: &mut KarmadaPromotionStatus) -> &mut Summary {
        &mut status.summary
    }

    async fn reconcile(
        &mut self,
        context: &Context,
        builder: &mut StatusBuilder<'_, KarmadaPromotionStatus>,
        PromotionCache { backoff, last_progress }: &mut PromotionCache,
    ) -> Outcome<Reconciled> {
        let (id, status) = (builder.id, &mut builder.status);
        let install = id.sibling(Kind::Install, &self.spec.install_ref.name);
        context.subscribe_to(id, vec![install.clone()]);
        if self.metadata.deletion_timestamp.is_some() {
            done!(finalize(context, id, self, &install).await);
            return Ok(Progress::Done(Reconciled::Gone));
        }

        if self.spec.demote.is_some() || status.phase == Some(PromotionPhase::Demoting) {
            if self.has_finalizer(FINALIZER) {
                done!(clean_up(context, id, self, &install).await);
            }
            let message = done!(demote::run(context, self, &install, status, last_progress).await);
            return Ok(Progress::Done(Reconciled::Ready(message, None)));
        }
        status.demotion = None;

        let (name, is_preview) = (policy::name(self), self.spec.preview == Some(true));
        let starts_again = match status.phase {
            Some(PromotionPhase::Previewed) => !is_preview,
            phase => phase == Some(PromotionPhase::Demoted),
        };
        if status.policy.as_ref() != Some(&name) || starts_again {
            *status = KarmadaPromotionStatus { policy: Some(name.clone()), ..KarmadaPromotionStatus::default() };
        }
        if status.phase.is_none() {
            *last_progress = None;
            done!(attempt_with_backoff(context, id, self, &install, status, backoff).await);
            // Store the phase before the next step. The stored phase prevents a second attempt.
            if status.phase == Some(PromotionPhase::TakingOver) {
                return waiting(Reason::TakingOver, "the templates and the policy are in Karmada");
            }
        }
        if status.phase == Some(PromotionPhase::TakingOver) {
            let plane = done!(require_plane(context, &install).await);
            done!(takeover::check(&plane.api, &name, &self.spec.cluster, last_progress).await);
            status.phase = Some(PromotionPhase::Promoted);
        }
        if self.has_finalizer(FINALIZER) {
            done!(clean_up(context, id, self, &install).await);
        }
        let what =
            if status.phase == Some(PromotionPhase::Previewed) { "a preview, which changed nothing" } else { "done" };
        let message = format!("{what}: {}", tally(&status.counts));
        Ok(Progress::Done(Reconciled::Ready(message.trim_end_matches(": ").into(), None)))
    }
}

/// Deletes the temporary objects of a deleted promotion, and removes the finalizer without waiting for them.
async fn finalize(context: &Context, id: &Id, promotion: &mut KarmadaPromotion, install: &Id) -> Outcome {
    if promotion.has_finalizer(FINALIZER)
        && let Some(plane) = done!(find_plane(context, install).await)
    {
        let _lock = plane.locks.promoting.lock().await;
        scratch::clear(&plane.api, &promotion.uid().unwrap_or_default()).await.map_err(in_karmada)?;
    }
    set_finalizer(&context.host, id, promotion, FINALIZER, false).await?;
    DONE
}

/// Deletes the temporary objects of a finished promotion, and removes the finalizer once they are gone.
async fn clean_up(context: &Context, id: &Id, promotion: &mut KarmadaPromotion, install: &Id) -> Outcome {
    let (plane, uid) = (done!(require_plane(context, install).await), promotion.uid().unwrap_or_default());
    let _lock = plane.locks.promoting.lock().await;
    if !scratch::clear(&plane.api, &uid).await.map_err(in_karmada)? {
        let message = "waiting for Karmada to delete the scratch namespaces";
        return waiting(Reason::CleaningUp, message);
    }
    set_finalizer(&context.host, id, promotion, FINALIZER, false).await?;
    DONE
}

/// Returns the previous failure again until the next attempt is due.
async fn attempt_with_backoff(
    context: &Context,
    id: &Id,
    promotion: &mut KarmadaPromotion,
    install: &Id,
    status: &mut KarmadaPromotionStatus,
    backoff: &mut Option<Backoff>,
) -> Outcome {
    let uid = promotion.uid().unwrap_or_default();
    let version = Digest::of(&(&uid, promotion.metadata.generation, &promotion.metadata.annotations));
    backoff.take_if(|last| last.version != version);
    if let Some(last) = backoff.as_ref().filter(|last| last.at.elapsed() < last.delay) {
        return last.not_ready.clone().into_outcome();
    }
    let plane = done!(require_plane(context, install).await);
    let member = done!(connect_to_member(context, &plane.api, &promotion.spec.cluster).await);
    set_finalizer(&context.host, id, promotion, FINALIZER, true).await?;
    let result = attempt(promotion, &plane, &member, status).await;
    if let Some(not_ready) = NotReady::of(&result) {
        let delay =
            backoff.as_ref().map_or(Duration::from_secs(10), |last| (last.delay * 2).min(Duration::from_mins(10)));
        *backoff = Some(Backoff { version, not_ready, at: Instant::now(), delay });
    }
    result
}

/// Finds the objects and, unless this is a preview, creates the policy and the templates. Sets the phase on success.
async fn attempt(
    promotion: &KarmadaPromotion,
    plane: &ControlPlane,
    member: &Cluster,
    status: &mut KarmadaPromotionStatus,
) -> Outcome {
    let (api, name, is_preview) = (&plane.api, policy::name(promotion), promotion.spec.preview == Some(true));
    // Only one promotion runs at a time. A preview deletes the CRDs that it copied, and with them all their objects.
    let _lock = plane.locks.promoting.lock().await;
    let existing = api.metadata(&Kind::ClusterPolicy.named(&name)).await.map_err(in_karmada)?;
    if !is_preview
        && existing
            .and_then(|policy| policy.annotations)
            .is_some_and(|all| all.contains_key(policy::COMPLETE_ANNOTATION))
    {
        status.phase = Some(PromotionPhase::TakingOver);
        return DONE;
    }

    let uid = promotion.uid().unwrap_or_default();
    let (mut scratch, mut entries) = (Scratch::new(api, &uid), Vec::new());
    let phase = async {
        walk::run(promotion, member, &mut scratch, &mut entries).await?;
        if is_preview {
            return Ok(Progress::Done(PromotionPhase::Previewed));
        }
        ensure_promotable(&entries)?;
        commit::run(promotion, member, api, &mut entries).await
    };
    let phase = phase.await;
    (status.counts, status.objects) = report(&entries);
    let cleared = scratch::clear(api, &uid).await;
    status.phase = Some(done!(phase));
    // Later reconciles retry the cleanup, and report it if it fails.
    cleared.inspect_err(|error| tracing::debug!(%error, "cannot clean up yet")).ok();
    DONE
}

/// Returns why Karmada's API server has refused the object, or the error itself if the object is not its cause.
fn explain(id: &Id, error: cluster::Error) -> Result<String, Error> {
    match &error {
        cluster::Error::Refused { code, message, .. } => obstacles::refusal(id, *code, message),
        _ => None,
    }
    .ok_or_else(|| in_karmada(error))
}

/// One failed or conflicting object blocks all. A workload must not be promoted without one of its dependencies.
fn ensure_promotable(entries: &[Entry]) -> Result<(), Error> {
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
    Err(Error::stalled(reason, format!("nothing was promoted. {}: {cause}{more}; {remedy}", first.id.with_namespace())))
}

/// Uses Karmada's own token, so that a promotion works for any Cluster, however it was joined.
async fn connect_to_member(context: &Context, api: &Cluster, name: &str) -> Outcome<Cluster> {
    let wait = |what: &str| waiting(Reason::ClusterNotReady, format!("Cluster {name} (spec.cluster) {what}"));
    let spec = match reach::read_cluster(api, name).await? {
        Some(cluster) if cluster.is_ready() => cluster.spec,
        Some(_) => return wait("is not Ready"),
        None => return wait("does not exist; join it, or correct the name"),
    };
    let refused = |cause: String| {
        Error::Stalled(
            Reason::KubeconfigRefused,
            format!("cannot reach Cluster {name} with Karmada's credentials: {cause}"),
        )
    };
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let secret =
        spec.secret_ref.and_then(|secret| Some(Kind::Secret.within(&given(secret.namespace)?, given(secret.name)?)));
    let secret = secret
        .ok_or_else(|| refused("it has no secretRef; join it with a KarmadaMember that has a kubeconfig".into()))?;
    let mut files = files(api.get::<Secret>(&secret).await.map_err(in_karmada)?.as_ref());
    let endpoint = Endpoint {
        server: spec.api_endpoint,
        ca: files.remove("caBundle").unwrap_or_default(),
        insecure: spec.insecure_skip_tls_verification,
        proxy: given(spec.proxy_url),
        tls_server_name: None,
    };
    let kubeconfig = endpoint.kubeconfig(&files.remove("token").unwrap_or_default());
    let (member, _) = reach::connect(context, kubeconfig.as_bytes()).await.map_err(refused)?;
    reach::ensure_token_is_accepted(&member).await?;
    Ok(Progress::Done(member))
}
