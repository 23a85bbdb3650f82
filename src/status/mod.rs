//! Computes an install's next status from its previous status and from what a reconcile found.

mod backups;
mod conditions;
mod spread;

use std::time::Duration;

pub use backups::BACKED_UP;
pub use conditions::{Conditions, requeue_delay};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
pub use spread::REPLICAS_SPREAD;

use crate::api::{
    CertificateStatus, ComponentStatus, KarmadaInstall, KarmadaInstallStatus, LastBackup, MemberImages, Reason,
};
use crate::desired::{Desired, spec_digest};
use crate::object::Id;
use crate::observed::{GRACE, Health, Healths, PodProblem, STALL_TIMEOUT, Unverified};
use crate::progress::{Error, NotReady, Outcome};
use crate::release::Component;

const LONGEST_CHANGE: SignedDuration = SignedDuration::from_mins(30);

/// What one reconcile of an install found.
#[derive(Default)]
pub struct Report {
    /// `None` if the spec is invalid.
    pub desired: Option<Desired>,
    pub health: Healths,
    /// `None` if the reconcile ended before it read the pull Secrets.
    pub missing_pull_secrets: Option<Vec<String>>,
    pub certificates: Option<CertificateStatus>,
    /// `None` if the reconcile ended before it listed the backups.
    pub last_backup: Option<Option<LastBackup>>,
    /// `None` if the reconcile ended before it listed the backups.
    pub unverified_backups: Option<Unverified>,
    /// Why the spec has not been accepted. `desired` and `health` then describe the last accepted spec.
    pub pending: Option<NotReady>,
    /// Every image that fails its check, in one message.
    pub failing_images: Option<PodProblem>,
    /// Why the reconcile ended early.
    pub not_ready: Option<NotReady>,
    /// The Secrets and ConfigMaps that the spec names, and those that the last accepted spec names.
    pub referenced_objects: Vec<Id>,
}

impl Report {
    pub fn describe(&mut self, desired: &Desired, health: Healths) {
        (self.desired, self.health) = (Some(desired.clone()), health);
    }

    /// Records that the spec has not been accepted because of `outcome`, and returns that outcome.
    pub fn refuse<T>(&mut self, outcome: Outcome<T>) -> Outcome<T> {
        self.pending = match &outcome {
            Err(Error::Conflict(message)) => Some(NotReady::waiting(Reason::RequestFailed, message)),
            _ => NotReady::of(&outcome),
        };
        outcome
    }
}

pub fn next(install: &KarmadaInstall, report: &Report, now: Timestamp) -> KarmadaInstallStatus {
    let previous = install.status.clone().unwrap_or_default();
    let suspended = install.spec.suspend == Some(true);
    let spec = spec_digest(&install.spec);
    let not_ready = match not_ready(install, report, now) {
        _ if suspended && previous.rolled_out_spec.as_ref() != Some(&spec) => {
            Some(NotReady::waiting(Reason::Suspended, "the spec has not been rolled out, because spec.suspend is set"))
        }
        found => found,
    };

    let mut conditions = Conditions::after(&previous.summary, install.metadata.generation, now);
    conditions.set_outcome(not_ready.as_ref().map_or(Ok("Karmada is running"), Err), suspended);
    match report.missing_pull_secrets.as_deref() {
        _ if install.spec.image_pull_secrets.is_empty() => {}
        None => conditions.keep(PULL_SECRETS_FOUND),
        Some([]) => conditions.set(PULL_SECRETS_FOUND, true, "Found", ""),
        Some(missing) => conditions.set(PULL_SECRETS_FOUND, false, Reason::SecretMissing, &missing_message(missing)),
    }
    spread::set(&mut conditions, &report.health);
    backups::set(&mut conditions, install, &previous, report, now);
    if suspended {
        conditions.set("Suspended", true, Reason::Suspended, "spec.suspend stops every change and repair");
    }

    let mut status = KarmadaInstallStatus { summary: conditions.finish(), ..previous };
    status.certificates = report.certificates.clone().or(status.certificates);
    status.last_backup = report.last_backup.clone().unwrap_or(status.last_backup);
    // `status.components` must not show a spec that was never rolled out.
    if let Some(desired) = report
        .desired
        .as_ref()
        .filter(|_| !report.health.is_empty() && status.summary.conditions[0].reason != "Suspended")
    {
        status.components =
            report.health.iter().map(|(component, health)| component_status(desired, *component, health)).collect();
        status.member_images = Some(MemberImages {
            agent: desired.agent.image.clone(),
            scheduler_estimator: desired.estimator.image.clone(),
        });
        if not_ready.is_none() {
            status.version = Some(desired.release.to_string());
            status.rolled_out_spec = Some(spec);
        }
    }
    status
}

/// How long to wait before the next reconcile. An install that is Ready, or that only waits for its pods, is woken by
/// watch events. So it is requeued no sooner than `routine_delay`, and many such installs leave the operator idle.
pub fn next_reconcile(
    status: &KarmadaInstallStatus,
    report: &Report,
    routine_delay: Duration,
    now: Timestamp,
) -> Duration {
    let delay = requeue_delay(&status.summary, now);
    let mut problems = report.health.values().filter_map(|health| health.problem.as_ref());
    match status.summary.find("Ready") {
        _ if report.not_ready.is_some() || report.pending.is_some() || report.failing_images.is_some() => delay,
        _ if problems.any(|problem| !problem.is_reportable(now)) => delay.max(GRACE.unsigned_abs()),
        Some(ready) => {
            let unchanged_for = now.duration_since(ready.last_transition_time.0);
            delay.max(unchanged_for.clamp(GRACE, GRACE * 6).unsigned_abs()).max(routine_delay)
        }
        None => delay,
    }
}

pub const PULL_SECRETS_FOUND: &str = "PullSecretsFound";

/// Whether a control plane that has been serving now runs a mix of old and new. An install that is stalled, lacks a
/// pull Secret or has been stuck for long does not count. It could stay that way, and a newer operator may fix it.
pub fn is_mid_change(status: &KarmadaInstallStatus, now: Timestamp) -> bool {
    let steps = [
        Reason::Upgrading,
        Reason::ChangingEtcd,
        Reason::RecoveringEtcd,
        Reason::RotatingCA,
        Reason::ChangingEncryption,
    ]
    .map(|reason| reason.to_string());
    let is_rolling = status.components.iter().any(|component| !component.ready)
        || status.summary.find("Ready").is_some_and(|ready| steps.contains(&ready.reason));
    let is_recent = status
        .summary
        .true_condition("Reconciling")
        .is_some_and(|since| now.duration_since(since.last_transition_time.0) < LONGEST_CHANGE);
    let lacks_secret = status.summary.find(PULL_SECRETS_FOUND).is_some_and(|found| found.status == "False");
    status.version.is_some() && is_recent && is_rolling && !lacks_secret
}

/// Picks the most useful reason: first what stopped the operator, then a pod's problem, then what is being waited for.
fn not_ready(install: &KarmadaInstall, report: &Report, now: Timestamp) -> Option<NotReady> {
    let pending: Vec<_> = report.health.iter().filter(|(_, health)| !health.rolled_out).collect();
    let rolling_out = (!pending.is_empty()).then(|| {
        let names: Vec<_> = pending.iter().map(|(component, _)| component.name()).collect();
        NotReady::waiting(Reason::RollingOut, format!("waiting for {}", names.join(", ")))
    });
    let found = report.pending.clone().or(report.not_ready.clone());
    found
        .clone()
        .filter(|found| !found.is_only_waiting())
        .or_else(|| problem(install, report, now))
        .or_else(|| found.or(rolling_out).map(|wait| with_failing_probe(wait, install, report, now)))
}

/// A probe also fails while a healthy server starts slowly. So at first it only explains the wait.
fn with_failing_probe(wait: NotReady, install: &KarmadaInstall, report: &Report, now: Timestamp) -> NotReady {
    match report.health.values().find_map(|health| health.failing_probe.as_ref()).filter(|_| report.pending.is_none()) {
        Some(probe) if has_stalled(install, probe, now) => NotReady::stalled(probe.reason, &probe.message),
        Some(probe) => NotReady { message: format!("{}; {}", wait.message, probe.message), ..wait },
        None => wait,
    }
}

fn problem(install: &KarmadaInstall, report: &Report, now: Timestamp) -> Option<NotReady> {
    let is_reportable = |problem: &&PodProblem| problem.is_reportable(now);
    // While a spec is not accepted, the pods belong to the previous spec, so their problems are not reported here.
    let components = report.health.iter().filter(|_| report.pending.is_none());
    let problems: Vec<_> = components
        .filter_map(|(component, health)| Some((component.name(), health.problem.as_ref().filter(is_reportable)?)))
        .collect();
    let (first, message) = match (report.failing_images.as_ref().filter(is_reportable), problems.as_slice()) {
        (Some(images), _) if report.pending.is_some() => (images, format!("nothing was changed: {}", images.message)),
        (Some(images), _) => (images, images.message.clone()),
        (None, []) => return None,
        (None, [(name, only)]) => (*only, format!("{name}: {}", only.message)),
        (None, [(name, first), more @ ..]) => {
            (*first, format!("{name}: {} (and {} more in status.components)", first.message, more.len()))
        }
    };
    // A missing pull Secret never stalls the install. It may still arrive, for example in the same GitOps sync.
    if let Some(missing @ [_, ..]) =
        report.missing_pull_secrets.as_deref().filter(|_| first.reason == Reason::ImagePullFailed)
    {
        return Some(NotReady::waiting(first.reason, format!("{}; {message}", missing_message(missing))));
    }
    Some(NotReady { reason: first.reason, message, stalled: has_stalled(install, first, now) })
}

/// A new generation gets the full [`STALL_TIMEOUT`], even while the pods of the old one are still failing.
fn has_stalled(install: &KarmadaInstall, problem: &PodProblem, now: Timestamp) -> bool {
    let previous = install.status.as_ref().filter(|status| status.summary.is_current(&install.metadata));
    let true_condition = |type_| previous?.summary.true_condition(type_);
    let waited = true_condition("Stalled").is_some()
        || true_condition("Reconciling")
            .is_some_and(|since| now.duration_since(since.last_transition_time.0) >= STALL_TIMEOUT);
    waited && now.duration_since(problem.since) >= STALL_TIMEOUT
}

fn missing_message(missing: &[String]) -> String {
    format!("pull Secret {} does not exist in this namespace", missing.join(", "))
}

fn component_status(desired: &Desired, component: Component, health: &Health) -> ComponentStatus {
    let workload = &desired.workloads[&component];
    ComponentStatus {
        name: component.name().into(),
        image: workload.image.clone(),
        replicas: workload.replicas,
        ready_replicas: health.ready,
        ready: health.rolled_out,
        message: health.problem.as_ref().or(health.failing_probe.as_ref()).map(|problem| problem.message.clone()),
    }
}

#[cfg(test)]
mod tests;
