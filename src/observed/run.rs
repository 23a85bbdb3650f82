//! Pods that run once, such as those of a backup.

use k8s_openapi::api::core::v1::{ContainerStateTerminated, Pod};

use super::crash;
use super::pod::{container_problem, problem};
use super::problem::PodProblem;
use crate::object::created;

/// The progress of a pod that runs once.
pub enum Run {
    Waiting(Option<PodProblem>),
    /// Holds the pod's IP address.
    Ready(String),
    /// Holds the termination message of the pod's last container.
    Succeeded(String),
    Failed(String),
}

impl Run {
    pub fn of(pod: &Pod) -> Self {
        let status = pod.status.clone().unwrap_or_default();
        let containers: Vec<_> =
            status.init_container_statuses.iter().chain(&status.container_statuses).flatten().collect();
        let mut exits = containers.iter().filter_map(|container| container.state.as_ref()?.terminated.as_ref());
        match status.phase.as_deref() {
            Some("Succeeded") => {
                Self::Succeeded(exits.next_back().and_then(|exit| exit.message.clone()).unwrap_or_default())
            }
            Some("Failed") => Self::Failed(failure(status.message.as_deref(), exits.find(|exit| exit.exit_code != 0))),
            _ if status.container_statuses.iter().flatten().any(|container| container.ready) => {
                Self::Ready(status.pod_ip.unwrap_or_default())
            }
            _ => {
                let since = created(&pod.metadata);
                let found = containers.iter().find_map(|container| container_problem(container, since));
                let found = found.map(|(reason, message)| PodProblem { reason, message, since });
                Self::Waiting(found.or(problem(&pod.metadata, &status)))
            }
        }
    }
}

/// Returns the message of the kubelet or the container. A container that was killed leaves no message.
fn failure(from_kubelet: Option<&str>, exit: Option<&ContainerStateTerminated>) -> String {
    let message = from_kubelet.or(exit.and_then(|exit| exit.message.as_deref())).filter(|text| !text.trim().is_empty());
    match (message, exit) {
        (Some(message), _) => crash::cause(message).trim_start_matches("error: ").into(),
        (None, Some(exit)) if exit.reason.as_deref() == Some("OOMKilled") => {
            "its pod ran out of memory; raise the default memory limit of the namespace, or free memory on the node"
                .into()
        }
        (None, Some(exit)) if exit.exit_code > 128 => format!(
            "its pod was killed (signal {}) before it had finished; check the node, and the pod's Events",
            exit.exit_code - 128
        ),
        (None, Some(exit)) => format!("its pod ended with exit code {}, and gave no reason", exit.exit_code),
        (None, None) => "its pod was stopped before it had started; see the pod's Events".into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_that_was_killed_still_gives_a_cause() {
        for (exit, expected) in [
            (json!({"exitCode": 1, "reason": "Error", "message": "error: no bucket\n"}), "no bucket"),
            (json!({"exitCode": 137, "reason": "Error"}), "its pod was killed (signal 9)"),
            (json!({"exitCode": 137, "reason": "OOMKilled"}), "its pod ran out of memory"),
            (json!({"exitCode": 1, "reason": "Error", "message": ""}), "its pod ended with exit code 1"),
        ] {
            let status = json!({"phase": "Failed", "containerStatuses": [{"state": {"terminated": exit}}]});
            let pod = serde_json::from_value(json!({"status": status})).unwrap();
            assert!(matches!(Run::of(&pod), Run::Failed(cause) if cause.starts_with(expected)), "{exit}");
        }
    }
}
