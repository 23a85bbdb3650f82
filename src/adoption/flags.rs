//! Carries the flags of an old component over into its settings.

use k8s_openapi::api::core::v1::VolumeMount;
use serde_json::json;

use super::program::{FileSource, Program};
use crate::api::ComponentSettings;
use crate::object::Kind;
use crate::render::flags::OwnFlags;

/// Where the new pods get the files that carried flags name.
const MOUNT: &str = "/etc/adopted";

/// Flags with these beginnings or endings connect the old pods to each other, or concern nodes, which Karmada lacks.
const WIRING_STARTS: [&str; 15] = [
    "advertise-",
    "allocate-node-cidrs",
    "apiserver-count",
    "cipher-suites",
    "cluster-cidr",
    "cluster-name",
    "enable-scheduler-estimator",
    "etcd-servers",
    "etcd-prefix",
    "initial-",
    "leader-elect-resource-namespace",
    "listen-",
    "node-cidr-",
    "peer-",
    "scheduler-estimator-",
];
const WIRING_ENDS: [&str; 2] = ["bind-address", "secure-port"];

/// Returns a note for each flag that needs the user's attention.
pub fn carry(old: &Program, own: &OwnFlags, settings: &mut ComponentSettings) -> Vec<String> {
    let (mut notes, id) = (Vec::new(), &old.id);
    for (name, value) in &old.flags {
        let is_wiring = name == "name"
            || WIRING_STARTS.iter().any(|start| name.starts_with(start))
            || WIRING_ENDS.iter().any(|end| name.ends_with(end));
        let left_out = |cause: &str| format!("--{name} of {id} is left out, because {cause}");
        if name == "feature-gates" {
            let gates = value.split(',').filter_map(|gate| gate.split_once('='));
            settings.feature_gates.extend(gates.map(|(gate, on)| (gate.trim().into(), is_true(on))));
        } else if let Some(fixed) = own.fixed.get(name) {
            let differs = fixed != value && !value.starts_with('/') && !is_wiring;
            notes.extend(differs.then(|| left_out(&format!("the operator sets it to {fixed}"))));
        } else if is_wiring || own.defaults.get(name).map_or(value.is_empty(), |default| default == value) {
            settings.pods.extra_args.remove(name);
        } else if value.contains("$(") {
            notes.push(left_out("its value has a variable"));
        } else if let Some(file) = old.file(name) {
            notes.push(format!(
                "--{name} of {id} reads {}; keep that object when you remove the old install",
                file.object
            ));
            mount(name, file, settings);
        } else if value.starts_with('/') && !["/dev/", "/etc/ssl/"].iter().any(|folder| value.starts_with(folder)) {
            notes.push(left_out("its file is not from a Secret or a ConfigMap"));
        } else if settings.pods.extra_args.insert(name.clone(), value.clone()).is_some_and(|earlier| earlier != *value)
        {
            notes.push(format!("--{name} occurs more than once in {id}, and only its last value is kept"));
        }
    }
    notes
}

/// Go reads these words as true.
fn is_true(text: &str) -> bool {
    ["1", "t", "true"].contains(&text.trim().to_lowercase().as_str())
}

fn mount(flag: &str, FileSource { object, key }: FileSource, settings: &mut ComponentSettings) {
    let (pods, mount_path) = (&mut settings.pods, format!("{MOUNT}/{flag}"));
    if pods.extra_args.insert(flag.into(), format!("{mount_path}/{key}")).is_some() {
        return;
    }
    // The old Secret may also hold the CA's key, so the pod gets only this file.
    let items = json!([{"key": key, "path": key}]);
    let source = match object.kind {
        Kind::Secret => ("secret".into(), json!({"secretName": object.name, "items": items})),
        _ => ("configMap".into(), json!({"name": object.name, "items": items})),
    };
    pods.extra_volumes.push([("name".into(), flag.into()), source].into_iter().collect());
    pods.extra_volume_mounts.push(VolumeMount { name: flag.into(), mount_path, ..Default::default() });
}
