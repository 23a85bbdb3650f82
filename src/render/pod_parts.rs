//! Short constructors for the parts that different pods share.

use k8s_openapi::api::core::v1::{
    Affinity, Capabilities, Container, KeyToPath, LocalObjectReference, PersistentVolumeClaimVolumeSource,
    PodSecurityContext, ResourceRequirements, SeccompProfile, SecretVolumeSource, SecurityContext, Volume, VolumeMount,
};

use super::common::{quantities, text, texts, variant_name};
use crate::api::PullPolicy;
use crate::desired::RunAs;

/// Returns a container without privileges. `capabilities` are the only Linux capabilities that it keeps.
pub fn restricted_container(
    name: &str,
    image: &str,
    pull_policy: PullPolicy,
    capabilities: Option<Vec<String>>,
) -> Container {
    Container {
        name: name.into(),
        image: text(image),
        image_pull_policy: variant_name(pull_policy),
        // This puts the end of a crashed container's log into the pod status. The operator has no right to read logs.
        termination_message_policy: text("FallbackToLogsOnError"),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            read_only_root_filesystem: Some(true),
            capabilities: Some(Capabilities { drop: texts(&["ALL"]), add: capabilities }),
            ..Default::default()
        }),
        ..Default::default()
    }
}

pub fn security_context(run_as: RunAs) -> PodSecurityContext {
    PodSecurityContext {
        run_as_non_root: Some(true),
        run_as_user: Some(run_as.user.into()),
        run_as_group: Some(run_as.volume_group.into()),
        fs_group: Some(run_as.volume_group.into()),
        fs_group_change_policy: text("OnRootMismatch"),
        seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
        ..Default::default()
    }
}

pub fn requests(cpu: &str, memory: &str) -> ResourceRequirements {
    ResourceRequirements { requests: quantities([("cpu", cpu), ("memory", memory)]), ..Default::default() }
}

pub fn mount(volume: &str, path: &str) -> VolumeMount {
    VolumeMount { name: volume.into(), mount_path: path.into(), ..Default::default() }
}

/// If `keys` is `None`, the volume has all keys of the Secret.
pub fn secret_volume(name: &str, secret: &str, keys: Option<&[&str]>) -> Volume {
    let item = |key: &&str| KeyToPath { key: (*key).into(), path: (*key).into(), mode: None };
    let items = keys.map(|keys| keys.iter().map(item).collect());
    let source = SecretVolumeSource { secret_name: text(secret), default_mode: Some(0o440), items, optional: None };
    Volume { name: name.into(), secret: Some(source), ..Default::default() }
}

pub fn pvc_volume(name: &str, pvc: &str, read_only: Option<bool>) -> Volume {
    let source = PersistentVolumeClaimVolumeSource { claim_name: pvc.into(), read_only };
    Volume { name: name.into(), persistent_volume_claim: Some(source), ..Default::default() }
}

pub fn pull_secrets(names: &[String]) -> Vec<LocalObjectReference> {
    names.iter().map(|name| LocalObjectReference { name: name.clone() }).collect()
}

/// Drops pod affinity and pod anti-affinity.
pub fn only_node_affinity(affinity: Option<Affinity>) -> Option<Affinity> {
    Some(Affinity { node_affinity: Some(affinity?.node_affinity?), ..Default::default() })
}
