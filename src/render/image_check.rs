//! The pod that asks a kubelet whether an image can be pulled and run.

use kube::core::ObjectMeta;
use serde_json::{Value, json};

use super::host::Host;
use super::pod::RunAs;
use crate::api::PullPolicy;
use crate::desired::Invalid;
use crate::object::{Digest, Kind, Object, without_nulls};
use crate::release::Component;

/// Its `app.kubernetes.io/name`, and the name of its container.
pub const IMAGE_CHECK: &str = "image-check";

impl Host<'_> {
    /// Cut from the component's own pod, so that it has the same image, pull Secrets, user and choice of nodes.
    pub fn image_check(self, component: Component, run_as: RunAs) -> Result<Object, Invalid> {
        let mut spec = self.pod(component, run_as, None)?["spec"].take();
        let real = spec["containers"][0].take();
        spec["containers"] = json!([{
            "name": IMAGE_CHECK,
            "image": real["image"],
            // A copy on the node would hide a missing image or a wrong password.
            "imagePullPolicy": if self.desired.pull_policy == PullPolicy::Never { PullPolicy::Never } else { PullPolicy::Always },
            "command": real["command"],
            "args": ["--help"],
            "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"cpu": "500m", "memory": "256Mi"}},
            "terminationMessagePolicy": real["terminationMessagePolicy"],
            "securityContext": real["securityContext"],
        }]);
        spec["restartPolicy"] = json!("Never");
        spec["volumes"] = Value::Null;
        // Rules that keep a component's pods apart would keep this one off every node that has one.
        spec["topologySpreadConstraints"] = Value::Null;
        spec["affinity"] = spec["affinity"].get("nodeAffinity").map(|nodes| json!({"nodeAffinity": nodes})).into();
        let spec = without_nulls(spec);

        // Admission policies and service meshes go by these.
        let settings = &self.desired.workloads[&component].settings.pods;
        let mut metadata =
            ObjectMeta { annotations: Some(settings.pod_annotations.clone()), ..self.metadata(IMAGE_CHECK) };
        metadata.labels.get_or_insert_default().extend(settings.pod_labels.clone());
        // A verdict holds for one question only, so the name changes with the question.
        let name = format!("{}-{IMAGE_CHECK}-{:.10}", self.desired.names.install, Digest::of(&spec).to_string());
        Ok(Object::new(self.id(Kind::Pod, name), metadata, json!({"spec": spec})))
    }
}
