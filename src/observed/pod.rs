//! Reads from a pod's status whether it runs, and why it does not.

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, PodCondition, PodStatus};
use k8s_openapi::jiff::Timestamp;
use kube::core::ObjectMeta;

use super::crash::{self, Crash, one_line};
use super::problem::PodProblem;
use crate::api::{NAME_LABEL, Reason};
use crate::object::{created, label};

#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub uid: String,
    pub created: Timestamp,
    pub running: bool,
    pub ready: bool,
    /// When the pod last became ready or unready, or when its container last started if that was later.
    pub changed: Timestamp,
    /// When the container's last finished run had started.
    pub last_run_started: Option<Timestamp>,
    pub revision: Option<String>,
    /// Meaningful for etcd only.
    pub crash: Option<Crash>,
    /// Whether a sidecar has a problem while the component itself has none.
    pub only_sidecar_fails: bool,
    /// Whether the component itself is ready, and only a sidecar keeps the pod unready.
    pub only_sidecar_is_unready: bool,
}

impl Pod {
    /// etcd's Service also routes to unready pods, so a member serves even while its sidecar fails.
    pub fn serves(&self) -> bool {
        self.ready || self.only_sidecar_is_unready
    }

    pub fn of(metadata: &ObjectMeta, status: &PodStatus) -> Self {
        let (main, sidecars) = main_and_sidecars(metadata, status);
        let (containers, since) = (|| main.iter().copied(), unready_since(metadata, status));
        let fails = |all: &[&ContainerStatus]| all.iter().any(|one| container_problem(one, since).is_some());
        let ready = condition(status, "Ready");
        let started = containers().filter_map(|one| one.state.as_ref()?.running.as_ref()?.started_at.as_ref());
        let changes = started.chain(ready.and_then(|ready| ready.last_transition_time.as_ref()));
        Self {
            uid: metadata.uid.clone().unwrap_or_default(),
            created: created(metadata),
            running: containers().any(|one| one.state.as_ref().is_some_and(|state| state.running.is_some())),
            ready: ready.is_some_and(|ready| ready.status == "True"),
            changed: changes.map(|time| time.0).max().unwrap_or(created(metadata)),
            last_run_started: containers().filter_map(|one| start_of(last_exit(one)?)).max(),
            revision: label(metadata, "controller-revision-hash").map(Into::into),
            crash: containers().filter(|one| !one.ready).find_map(|one| Crash::in_log(last_log_line(one))),
            only_sidecar_fails: fails(&sidecars) && !fails(&main),
            only_sidecar_is_unready: main.iter().all(|one| one.ready) && sidecars.iter().any(|one| !one.ready),
        }
    }
}

/// A component's container has the name in the pod's label. In any other pod, no container counts as a sidecar.
fn main_and_sidecars<'a>(
    metadata: &ObjectMeta,
    status: &'a PodStatus,
) -> (Vec<&'a ContainerStatus>, Vec<&'a ContainerStatus>) {
    let all = status.container_statuses.iter().flatten();
    let (main, others): (Vec<_>, Vec<_>) = all.partition(|one| label(metadata, NAME_LABEL) == Some(&one.name));
    if main.is_empty() { (others, main) } else { (main, others) }
}

fn unready_since(metadata: &ObjectMeta, status: &PodStatus) -> Timestamp {
    let unready = condition(status, "Ready").filter(|ready| ready.status == "False");
    unready.and_then(|ready| ready.last_transition_time.as_ref()).map_or(created(metadata), |time| time.0)
}

/// An evicted pod is not deleted, and its status says nothing about its replacement.
pub fn has_ended(status: &PodStatus) -> bool {
    matches!(status.phase.as_deref(), Some("Failed" | "Succeeded"))
}

fn condition<'a>(status: &'a PodStatus, type_: &str) -> Option<&'a PodCondition> {
    status.conditions.iter().flatten().find(|condition| condition.type_ == type_)
}

/// When a node stops reporting, Kubernetes marks its pods as unready, gives no reason, and changes nothing else. The
/// kubelet always gives a reason. So the operator needs no right to read Nodes.
pub fn node_problem(status: &PodStatus, node: &str) -> Option<PodProblem> {
    let unready = condition(status, "Ready").filter(|ready| ready.status == "False" && ready.reason.is_none())?;
    condition(status, "ContainersReady").filter(|containers| containers.status == "True")?;
    let message = format!("runs on node {node}, which is not ready; bring that node back, or see docs/nodes.md");
    Some(PodProblem { reason: Reason::NodeNotReady, message, since: unready.last_transition_time.as_ref()?.0 })
}

pub fn problem(metadata: &ObjectMeta, status: &PodStatus) -> Option<PodProblem> {
    let (since, (main, sidecars)) = (unready_since(metadata, status), main_and_sidecars(metadata, status));
    let unscheduled =
        condition(status, "PodScheduled").filter(|scheduled| scheduled.status == "False").map(|condition| {
            let cause = one_line(condition.message.as_deref().unwrap_or_default());
            (Reason::PodBlocked, format!("cannot be scheduled: {cause}"))
        });
    let of_sidecar = sidecars.into_iter().find_map(|sidecar| {
        let (reason, message) = container_problem(sidecar, since)?;
        Some((reason, format!("its sidecar {} {message}", sidecar.name)))
    });
    let (reason, message) =
        main.into_iter().find_map(|one| container_problem(one, since)).or(of_sidecar).or(unscheduled)?;
    Some(PodProblem { reason, message, since })
}

fn last_log_line(container: &ContainerStatus) -> &str {
    let is_stopped = container.state.as_ref().is_some_and(|state| state.running.is_none());
    last_exit(container).filter(|_| is_stopped).and_then(|exit| exit.message.as_deref()).unwrap_or_default()
}

/// A program that the runtime could not start has the start time 0.
fn start_of(run: &ContainerStateTerminated) -> Option<Timestamp> {
    let started = run.started_at.as_ref().filter(|time| time.0 > Timestamp::UNIX_EPOCH);
    started.or(run.finished_at.as_ref()).map(|time| time.0)
}

fn last_exit(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    [&container.state, &container.last_state].into_iter().find_map(|state| state.as_ref()?.terminated.as_ref())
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
    let exit = last_exit(container).filter(|_| looping)?;
    // After a restart of the node, the runtime and the kubelet give these reasons to every container that was running.
    if matches!(exit.reason.as_deref(), Some("Unknown" | "ContainerStatusUnknown")) {
        return None;
    }
    // A crash from before the container became unready is not the cause.
    if state.running.is_some() && exit.finished_at.as_ref().is_some_and(|ended| ended.0 < unready_since) {
        return None;
    }
    let cause = crash::cause(exit.message.as_deref().or(exit.reason.as_deref()).unwrap_or_default());
    Some((Reason::CrashLooping, format!("keeps exiting with code {}: {cause}", exit.exit_code)))
}
