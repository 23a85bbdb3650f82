//! Refuses a flag in `extraArgs` that names a file which the container does not have.

use super::Invalid;
use super::extras::is_below;
use super::install::{Desired, Workload};
use super::names::{ETCD_DATA, EXTERNAL_ETCD_MOUNT, IDENTITY_MOUNT};
use super::pods::require;
use crate::release::Component::{self, Etcd};

/// The container has these folders without any setting.
const PRESENT: [&str; 7] =
    [IDENTITY_MOUNT, EXTERNAL_ETCD_MOUNT, "/dev", "/proc", "/etc/ssl", "/var/run/secrets", "/run/secrets"];

/// A flag that is the same in the `accepted` spec is not checked, because the install may well be running with it.
pub fn check(desired: &Desired, accepted: Option<&Desired>) -> Result<(), Invalid> {
    for (component, workload) in desired.all_workloads() {
        let before = accepted.and_then(|accepted| accepted.workload(component));
        for (name, value) in &workload.settings.pods.extra_args {
            let is_unchanged = before.is_some_and(|before| {
                before.settings.pods.extra_args.get(name) == Some(value)
                    && before.mounts(value) == workload.mounts(value)
            });
            if !is_unchanged {
                check_flag(component, workload, name, value)?;
            }
        }
    }
    Ok(())
}

fn check_flag(component: Component, workload: &Workload, name: &str, value: &str) -> Result<(), Invalid> {
    let (field, name) = (format!("{}.extraArgs.{name}", workload.field), name.replace('_', "-"));
    let is_on_etcd_volume = component == Etcd && is_below(value, ETCD_DATA);
    if component == Etcd && name == "wal-dir" {
        return require(is_on_etcd_volume, &field, "etcd's log must stay on the volume of its data; remove this flag");
    }
    // The user's own image may contain the file, and an annotation may make an admission webhook mount it.
    let pods = &workload.settings.pods;
    let may_have_other_files = pods.image.is_some() || !pods.pod_annotations.is_empty();
    let exists = is_on_etcd_volume || workload.mounts(value) || PRESENT.iter().any(|folder| is_below(value, folder));
    let remedy = "no mount contains this path; add the file with extraVolumes and extraVolumeMounts, or set image to \
                  an image that has it";
    require(!names_a_file(&name, value) || exists || may_have_other_files, &field, remedy)
}

/// An empty value turns such a flag off, and `-` means the standard output.
fn names_a_file(name: &str, value: &str) -> bool {
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let is_path = value.starts_with('/') && ends_in(&["-config", "-path", "-cert-key"]);
    // The programs log to standard error by default, and then ignore `log-file`.
    is_path || (ends_in(&["-file", "kubeconfig"]) && name != "log-file" && !["", "-"].contains(&value))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::desired::tests::desired;

    fn with_flag(name: &str, value: &str, mut settings: Value) -> Desired {
        settings["extraArgs"] = json!({name: value});
        desired(json!({"components": {"apiServer": settings}}))
    }

    fn mounted() -> Value {
        json!({"extraVolumes": [{"name": "a", "emptyDir": {}}], "extraVolumeMounts": [{"name": "a", "mountPath": "/a/"}]})
    }

    #[test]
    fn a_file_flag_must_point_into_a_mount() {
        for (name, value, settings, is_valid) in [
            ("audit-policy-file", "/a/policy.yaml", json!({}), false),
            ("audit-policy-file", "/a/policy.yaml", mounted(), true),
            ("audit-policy-file", "/ab/policy.yaml", mounted(), false),
            ("audit-policy-file", "/a/../policy.yaml", mounted(), false),
            ("audit-policy-file", "policy.yaml", mounted(), false),
            ("audit-policy-file", "/policy.yaml", json!({"image": "r.io/own:1"}), true),
            ("audit-policy-file", "/vault/policy.yaml", json!({"podAnnotations": {"inject": "true"}}), true),
            ("encryption-provider-config", "/config.yaml", json!({}), false),
            ("audit-log-path", "/var/log/audit.log", json!({}), false),
            ("audit-log-path", "-", json!({}), true),
            ("audit-log-path", "/dev/stdout", json!({}), true),
            ("oidc-ca-file", "/etc/karmada/pki/ca.crt", json!({}), true),
            ("runtime-config", "api/all=true", json!({}), true),
        ] {
            let refused = check(&with_flag(name, value, settings), None).err().map(|error| error.field);
            assert_eq!(refused, (!is_valid).then(|| format!("components.apiServer.extraArgs.{name}")), "{value}");
        }
    }

    #[test]
    fn an_accepted_flag_is_checked_again_only_when_its_mount_goes() {
        let [without, with] =
            [json!({}), mounted()].map(|settings| with_flag("token-auth-file", "/a/tokens", settings));
        assert!(check(&without, Some(&without)).is_ok() && check(&without, Some(&with)).is_err());
    }

    #[test]
    fn etcds_log_cannot_move_to_an_extra_volume() {
        let mut etcd = mounted();
        etcd["extraArgs"] = json!({"wal-dir": "/a/wal"});
        assert_eq!(check(&desired(json!({"etcd": etcd})), None).unwrap_err().field, "etcd.extraArgs.wal-dir");
    }
}
