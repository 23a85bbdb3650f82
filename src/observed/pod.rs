//! Reads from a pod's status whether it runs, and why it does not.

use k8s_openapi::api::core::v1::{ContainerStatus, PodStatus};
use k8s_openapi::jiff::Timestamp;
use kube::core::ObjectMeta;

use super::crash::{self, Crash, one_line};
use super::problem::PodProblem;
use crate::api::Reason;
use crate::object::{created, label};

#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub created: Timestamp,
    pub running: bool,
    pub ready: bool,
    pub revision: Option<String>,
    /// Meaningful for etcd only.
    pub crash: Option<Crash>,
}

impl Pod {
    pub fn of(metadata: &ObjectMeta, status: &PodStatus) -> Self {
        let containers = || status.container_statuses.iter().flatten();
        let mut conditions = status.conditions.iter().flatten();
        Self {
            created: created(metadata),
            running: containers().any(|one| one.state.as_ref().is_some_and(|state| state.running.is_some())),
            ready: conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True"),
            revision: label(metadata, "controller-revision-hash").map(Into::into),
            crash: containers().filter(|one| !one.ready).find_map(|one| Crash::in_log(last_log_line(one))),
        }
    }
}

/// An evicted pod is not deleted, and its status says nothing about its replacement.
pub fn has_ended(status: &PodStatus) -> bool {
    matches!(status.phase.as_deref(), Some("Failed" | "Succeeded"))
}

pub fn problem(metadata: &ObjectMeta, status: &PodStatus) -> Option<PodProblem> {
    let failed = |name: &str| {
        status.conditions.iter().flatten().find(|condition| condition.type_ == name && condition.status == "False")
    };
    let unready = failed("Ready").and_then(|condition| condition.last_transition_time.as_ref());
    let since = unready.map_or(created(metadata), |time| time.0);
    let unscheduled = failed("PodScheduled").map(|condition| {
        let cause = one_line(condition.message.as_deref().unwrap_or_default());
        (Reason::PodBlocked, format!("cannot be scheduled: {cause}"))
    });
    let mut containers = status.container_statuses.iter().flatten();
    let (reason, message) = containers.find_map(|container| container_problem(container, since)).or(unscheduled)?;
    Some(PodProblem { reason, message, since })
}

fn last_log_line(container: &ContainerStatus) -> &str {
    let state = container.state.as_ref().filter(|state| state.running.is_none());
    let exit = state.and_then(|state| state.terminated.as_ref().or(container.last_state.as_ref()?.terminated.as_ref()));
    exit.and_then(|exit| exit.message.as_deref()).unwrap_or_default()
}

pub fn container_problem(container: &ContainerStatus, unready_since: Timestamp) -> Option<(Reason, String)> {
    let state = container.state.as_ref().filter(|_| !container.ready)?;
    let waiting = state.waiting.as_ref();
    let reason = waiting.and_then(|waiting| waiting.reason.as_deref()).unwrap_or_default();
    let message = waiting.and_then(|waiting| waiting.message.as_deref()).unwrap_or_default();
    if reason.contains("Image") || reason == "RegistryUnavailable" {
        // During back-off, the kubelet adds a prefix to the same cause. Remove it, so that the status does not change.
        let cause = message.split_once("ErrImagePull: ").map_or(message, |(_, cause)| cause);
        // Each layer of the runtime repeats the image's name before the cause.
        let cause = cause.rsplit(&format!("{}\": ", container.image)).next().unwrap_or(cause);
        let cause = cause.strip_prefix(&format!("{}: ", container.image)).unwrap_or(cause);
        return Some((Reason::ImagePullFailed, format!("cannot pull {}: {}", container.image, one_line(cause))));
    }
    if reason.starts_with("CreateContainer") {
        return Some((Reason::PodBlocked, format!("cannot start: {}", one_line(message))));
    }
    // One restart is not a crash loop: the program may have started before its dependencies.
    let looping = reason == "CrashLoopBackOff" || container.restart_count > i32::from(state.running.is_some());
    let exit = state.terminated.as_ref().or(container.last_state.as_ref()?.terminated.as_ref()).filter(|_| looping)?;
    // A crash from before the container became unready is not the cause.
    if state.running.is_some() && exit.finished_at.as_ref().is_some_and(|ended| ended.0 < unready_since) {
        return None;
    }
    let cause = crash::cause(exit.message.as_deref().or(exit.reason.as_deref()).unwrap_or_default());
    Some((Reason::CrashLooping, format!("keeps exiting with code {}: {cause}", exit.exit_code)))
}
