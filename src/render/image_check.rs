//! Builds the pod that checks whether a kubelet can pull and run an image.

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements};
use kube::core::ObjectMeta;

use super::common::{quantities, text, texts, variant_name};
use super::host::Host;
use super::pod::ComponentPod;
use super::pod_parts::{only_node_affinity, requests};
use super::workload::Workloads;
use crate::api::PullPolicy;
use crate::desired::{IMAGE_CHECK, Invalid, PULL_CHECK};
use crate::object::{Digest, Kind, Object};
use crate::release::Component;

/// Returns a pod for the component's image and one for each sidecar's, each with the image that it checks.
///
/// The pods are derived from the component's pod, so they have the same pull Secrets, user and node selection.
pub fn pods(workloads: Workloads, component: Component) -> Result<Vec<(Object, String)>, Invalid> {
    let (host, pod) = (workloads.host(), workloads.pod(component, None)?);
    let original = pod.container();
    // An image that is cached on the node would hide a missing image or a wrong password.
    let pull_policy = if pod.pull_policy == PullPolicy::Never { PullPolicy::Never } else { PullPolicy::Always };
    let limits = quantities([("cpu", "500m"), ("memory", "256Mi")]);
    let container = Container {
        name: IMAGE_CHECK.into(),
        image: original.image,
        image_pull_policy: variant_name(pull_policy),
        command: original.command,
        args: texts(&["--help"]),
        resources: Some(ResourceRequirements { limits, ..requests("10m", "64Mi") }),
        termination_message_policy: original.termination_message_policy,
        security_context: original.security_context,
        ..Default::default()
    };
    // Nothing is known about a sidecar's program, so its check runs a command that does not exist.
    let for_sidecar = |image: &str| Container {
        name: PULL_CHECK.into(),
        image: text(image),
        command: texts(&["/karmada-install-checks-only-the-pull"]),
        ..container.clone()
    };
    let containers = [container.clone()].into_iter().chain(pod.workload.extras.images().map(for_sidecar));
    Ok(containers.map(|one| (check_pod(host, &pod, one.clone()), one.image.unwrap_or_default())).collect())
}

fn check_pod(host: Host, pod: &ComponentPod, container: Container) -> Object {
    let settings = &pod.workload.settings.pods;
    let spec = PodSpec {
        containers: vec![container],
        restart_policy: text("Never"),
        volumes: None,
        // The rules that spread the component's pods would keep this pod off every node that runs one of them.
        topology_spread_constraints: None,
        affinity: only_node_affinity(settings.affinity.clone()),
        ..pod.spec()
    };

    // Admission policies and service meshes act on the user's labels and annotations.
    let mut metadata = ObjectMeta { annotations: Some(settings.pod_annotations.clone()), ..host.metadata(IMAGE_CHECK) };
    metadata.labels.get_or_insert_default().extend(settings.pod_labels.clone());
    // The name has a hash of the pod spec, so a new spec gets a new check.
    let name = format!("{}-{IMAGE_CHECK}-{:.10}", host.desired.names.install, Digest::of_sorted(&spec).to_string());
    Object::with_spec(host.desired.names.id(Kind::Pod, name), metadata, spec)
}
