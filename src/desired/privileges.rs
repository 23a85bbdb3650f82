//! Keeps users' volumes and sidecars within the `restricted` Pod Security level.
//!
//! A cluster's admission rules may trust the operator more than the author of a spec, and an agent's pod is created
//! with an administrator's kubeconfig. So the operator cannot leave these checks to the cluster.

use k8s_openapi::api::core::v1::Container;
use serde_json::{Map, Value};

use super::Invalid;
use super::pods::require;

const VOLUME_TYPES: [&str; 8] =
    ["configMap", "secret", "projected", "emptyDir", "downwardAPI", "persistentVolumeClaim", "ephemeral", "csi"];

pub fn check_volume(field: &str, volume: &Map<String, Value>) -> Result<(), Invalid> {
    let remedy = format!("this type of volume is not allowed; use one of {}", VOLUME_TYPES.join(", "));
    let mut types = volume.keys().filter(|name| *name != "name");
    types.try_for_each(|name| require(VOLUME_TYPES.contains(&name.as_str()), &format!("{field}.{name}"), &remedy))
}

pub fn check_container(field: &str, container: &Container) -> Result<(), Invalid> {
    let has_host_port = container.ports.iter().flatten().any(|port| port.host_port.is_some_and(|port| port != 0));
    require(!has_host_port, &format!("{field}.ports"), "a sidecar may not use the node's ports; remove hostPort")?;

    let context = container.security_context.clone().unwrap_or_default();
    let added = context.capabilities.and_then(|capabilities| capabilities.add).unwrap_or_default();
    let privileges = [
        ("privileged", context.privileged == Some(true)),
        ("allowPrivilegeEscalation", context.allow_privilege_escalation == Some(true)),
        ("capabilities", added.iter().any(|capability| capability != "NET_BIND_SERVICE")),
        ("runAsUser", context.run_as_user == Some(0)),
        ("runAsNonRoot", context.run_as_non_root == Some(false)),
        ("procMount", context.proc_mount.is_some_and(|mount| mount != "Default")),
        ("seccompProfile", context.seccomp_profile.is_some_and(|profile| profile.type_ == "Unconfined")),
        ("appArmorProfile", context.app_armor_profile.is_some_and(|profile| profile.type_ == "Unconfined")),
        ("seLinuxOptions", context.se_linux_options.is_some()),
        ("windowsOptions", context.windows_options.is_some()),
    ];
    privileges.into_iter().try_for_each(|(name, is_asked_for)| {
        let remedy = "a sidecar must meet the restricted Pod Security level; remove this privilege";
        require(!is_asked_for, &format!("{field}.securityContext.{name}"), remedy)
    })
}
