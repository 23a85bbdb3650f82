//! Builds the pod that checks whether a kubelet can pull and run an image.

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements};
use kube::core::ObjectMeta;

use super::common::{quantities, text, texts, variant_name};
use super::host::Host;
use super::pod::RunAs;
use super::pod_parts::{only_node_affinity, requests};
use crate::api::PullPolicy;
use crate::desired::Invalid;
use crate::object::{Digest, Kind, Object};
use crate::release::Component;

/// The pod's `app.kubernetes.io/name` label, and the name of its container.
pub const IMAGE_CHECK: &str = "image-check";

impl Host<'_> {
    /// The pod is derived from the component's pod, so it has the same image, pull Secrets, user and node selection.
    pub fn image_check(self, component: Component, run_as: RunAs) -> Result<Object, Invalid> {
        let pod = self.pod(component, run_as, None)?;
        let (original, settings) = (pod.container(), &pod.workload.settings.pods);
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
        let mut metadata =
            ObjectMeta { annotations: Some(settings.pod_annotations.clone()), ..self.metadata(IMAGE_CHECK) };
        metadata.labels.get_or_insert_default().extend(settings.pod_labels.clone());
        // The name has a hash of the pod spec, so a new spec gets a new check.
        let name = format!("{}-{IMAGE_CHECK}-{:.10}", self.desired.names.install, Digest::of_sorted(&spec).to_string());
        Ok(Object::with_spec(self.id(Kind::Pod, name), metadata, spec))
    }
}
