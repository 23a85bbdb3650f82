//! Pods that run once, such as those of a backup.

use k8s_openapi::api::core::v1::PodStatus;
use kube::core::DynamicObject;
use serde::Deserialize;

use super::observe::{Trouble, container_trouble, created, last_line, pod};

/// Where a pod that runs once has got to.
pub enum Run {
    Waiting(Option<Trouble>),
    /// At this address.
    Ready(String),
    /// With its last container's message.
    Succeeded(String),
    Failed(String),
}

impl Run {
    pub fn of(object: &DynamicObject) -> Self {
        let status = PodStatus::deserialize(&object.data["status"]).unwrap_or_default();
        let containers: Vec<_> =
            status.init_container_statuses.iter().chain(&status.container_statuses).flatten().collect();
        let mut exits = containers.iter().filter_map(|container| container.state.as_ref()?.terminated.as_ref());
        match status.phase.as_deref() {
            Some("Succeeded") => {
                Self::Succeeded(exits.next_back().and_then(|exit| exit.message.clone()).unwrap_or_default())
            }
            Some("Failed") => {
                let said = exits
                    .find(|exit| exit.exit_code != 0)
                    .and_then(|exit| exit.message.as_ref().or(exit.reason.as_ref()));
                Self::Failed(
                    last_line(status.message.as_ref().or(said).map_or("", |text| text))
                        .trim_start_matches("error: ")
                        .into(),
                )
            }
            _ if status.container_statuses.iter().flatten().any(|container| container.ready) => {
                Self::Ready(status.pod_ip.unwrap_or_default())
            }
            _ => {
                let since = created(object);
                let trouble = containers.iter().find_map(|container| container_trouble(container, since));
                Self::Waiting(trouble.map(|(reason, message)| Trouble { reason, message, since }).or(pod(object).1))
            }
        }
    }
}
