//! Finds out why a running pod does not become ready. Only the kubelet's Events say why a probe fails.

use kube::core::params::ListParams;
use serde::Deserialize;

use super::inputs::Inputs;
use crate::api::Reason;
use crate::object::Kind;
use crate::observed::{Healths, PodProblem, one_line};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    /// The times are in UTC and have a fixed length, so they sort as text.
    last_timestamp: Option<String>,
    message: Option<String>,
}

/// Describes the failing probe of the first component that has one.
pub async fn explain(inputs: &Inputs<'_>, health: &mut Healths) {
    let children = &inputs.observed.children;
    for (component, health) in health.iter_mut().filter(|(_, health)| !health.rolled_out && health.problem.is_none()) {
        let Some((id, pod)) = children.failing_its_probe(*component, &inputs.desired, inputs.observed.now) else {
            continue;
        };
        let selector = ListParams::default().fields(&format!("involvedObject.uid={},reason=Unhealthy", pod.uid));
        // The Events may have expired, or the operator's role may not allow this list. The probe is named in any case.
        let events: Vec<Event> =
            inputs.context.host.select(Kind::Event, id.namespace(), selector).await.unwrap_or_default();
        let latest = events.into_iter().max_by(|one, other| one.last_timestamp.cmp(&other.last_timestamp));
        let cause = latest.and_then(|event| event.message).unwrap_or("see the pod's Events".into());
        let port = component.health().port;
        let message = format!("{id} fails its probe on port {port}: {}. Its log may say why", one_line(&cause));
        health.failing_probe = Some(PodProblem { reason: Reason::ProbeFailing, message, since: pod.changed });
        return;
    }
}
