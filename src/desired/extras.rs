//! The volumes, mounts, variables and sidecars that a user adds to a component's pods.

use std::collections::BTreeSet;
use std::path::{Component as PathPart, Path};

use k8s_openapi::api::core::v1::{Container, EnvVar, Volume};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::names::{ETCD_DATA, ETCD_STATE, ETCD_VOLUME, EXTERNAL_ETCD_MOUNT, IDENTITY_MOUNT};
use super::pods::{is_dns_label, require};
use super::references::{self, Reference};
use super::{Invalid, privileges};
use crate::api::PodSettings;
use crate::release::Component;

/// The names of the volumes that the operator gives to one component or another.
const OWN_VOLUMES: [&str; 3] = ["identity", "etcd", ETCD_VOLUME];
const OWN_VARIABLES: [&str; 3] = ["POD_NAME", "POD_IP", ETCD_STATE];

/// The CRD leaves volumes and containers untyped, so this holds them as parsed.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    pub volumes: Vec<Volume>,
    pub sidecars: Vec<Container>,
    /// The Secrets and ConfigMaps that the pods mount, or read variables from.
    pub references: Vec<Reference>,
}

impl Extras {
    pub fn new(component: Component, field: &str, pods: &PodSettings) -> Result<Self, Invalid> {
        let mut extras = Self::default();
        let mut volume_names = BTreeSet::from(OWN_VOLUMES.map(String::from));
        for (index, fields) in pods.extra_volumes.iter().enumerate() {
            let field = format!("{field}.extraVolumes[{index}]");
            let volume: Volume = parse(&field, fields)?;
            check_name(&field, &volume.name, &mut volume_names)?;
            privileges::check_volume(&field, fields)?;
            extras.references.extend(references::of_volume(&field, &volume));
            extras.volumes.push(volume);
        }
        extras.check_mounts(component, field, pods)?;
        check_variables(component, field, &pods.env)?;
        extras.references.extend(references::of_variables(&format!("{field}.env"), &pods.env));

        let mut container_names = BTreeSet::from([component.name().to_owned()]);
        for (index, fields) in pods.sidecar_containers.iter().enumerate() {
            let field = format!("{field}.sidecarContainers[{index}]");
            let sidecar: Container = parse(&field, fields)?;
            check_name(&field, &sidecar.name, &mut container_names)?;
            privileges::check_container(&field, &sidecar)?;
            extras.check_sidecar_mounts(component, &field, &sidecar)?;
            extras.references.extend(references::of_sidecar(&field, &sidecar));
            extras.sidecars.push(sidecar);
        }
        extras.references.iter().try_for_each(Reference::check_name)?;
        Ok(extras)
    }

    pub fn images(&self) -> impl Iterator<Item = &str> {
        self.sidecars.iter().filter_map(|sidecar| sidecar.image.as_deref())
    }

    fn has_volume(&self, name: &str) -> bool {
        self.volumes.iter().any(|volume| volume.name == name)
    }

    /// A mount inside etcd's volume would hide the data, and etcd would start empty.
    fn check_mounts(&self, component: Component, field: &str, pods: &PodSettings) -> Result<(), Invalid> {
        let mut taken = vec![IDENTITY_MOUNT, EXTERNAL_ETCD_MOUNT];
        taken.extend((component == Component::Etcd).then_some(ETCD_DATA));
        let mut paths = BTreeSet::new();
        for (index, mount) in pods.extra_volume_mounts.iter().enumerate() {
            let field = |name| format!("{field}.extraVolumeMounts[{index}].{name}");
            require(self.has_volume(&mount.name), &field("name"), "extraVolumes has no volume of this name; add it")?;
            let (path, path_field) = (Path::new(&mount.mount_path), field("mountPath"));
            require(is_below(&mount.mount_path, "/"), &path_field, "must be an absolute path without '..'")?;
            require(paths.insert(path), &path_field, "another mount has this path")?;
            if let Some(own) = taken.iter().find(|own| path.starts_with(own) || Path::new(own).starts_with(path)) {
                return Err(Invalid::new(path_field, format!("the operator mounts {own}; choose a path beside it")));
            }
        }
        Ok(())
    }

    fn check_sidecar_mounts(&self, component: Component, field: &str, sidecar: &Container) -> Result<(), Invalid> {
        for (index, mount) in sidecar.volume_mounts.iter().flatten().enumerate() {
            let field = format!("{field}.volumeMounts[{index}]");
            let is_data = component == Component::Etcd && mount.name == ETCD_VOLUME;
            require(!is_data || mount.read_only == Some(true), &field, "only etcd may write its data; set readOnly")?;
            let exists = is_data || mount.name == "identity" || self.has_volume(&mount.name);
            require(exists, &format!("{field}.name"), "extraVolumes has no volume of this name; add it")?;
        }
        Ok(())
    }
}

/// Whether `path` is `folder` or lies inside it.
pub fn is_below(path: &str, folder: &str) -> bool {
    let path = Path::new(path);
    path.starts_with(folder) && path.components().all(|part| part != PathPart::ParentDir)
}

/// Each field is parsed by itself first, so that an error names it.
fn parse<T: DeserializeOwned + Serialize>(field: &str, fields: &Map<String, Value>) -> Result<T, Invalid> {
    for (name, value) in fields {
        let given = json!({name: value});
        let parsed =
            T::deserialize(&given).map_err(|error| Invalid::new(format!("{field}.{name}"), error.to_string()))?;
        check_known(field, &given, &json!(parsed))?;
    }
    T::deserialize(&json!(fields)).map_err(|error| Invalid::new(field, error.to_string()))
}

/// k8s-openapi drops an unknown field silently, so a field that is missing after parsing is a mistake.
fn check_known(field: &str, given: &Value, parsed: &Value) -> Result<(), Invalid> {
    for (index, item) in given.as_array().into_iter().flatten().enumerate() {
        check_known(&format!("{field}[{index}]"), item, &parsed[index])?;
    }
    for (name, value) in given.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let field = format!("{field}.{name}");
        require(!parsed[name].is_null(), &field, "unknown field; write it as in a Pod")?;
        check_known(&field, value, &parsed[name])?;
    }
    Ok(())
}

fn check_name(field: &str, name: &str, taken: &mut BTreeSet<String>) -> Result<(), Invalid> {
    let field = format!("{field}.name");
    require(is_dns_label(name), &field, "must have at most 63 lower-case letters, digits and dashes")?;
    require(taken.insert(name.into()), &field, "the operator or an earlier entry uses this name; choose another")
}

fn check_variables(component: Component, field: &str, variables: &[EnvVar]) -> Result<(), Invalid> {
    let mut names = BTreeSet::from(OWN_VARIABLES);
    variables.iter().enumerate().try_for_each(|(index, EnvVar { name, .. })| {
        let field = format!("{field}.env[{index}].name");
        let is_flag = component == Component::Etcd && name.starts_with("ETCD_");
        require(!is_flag, &field, "etcd reads this variable as a flag; set the flag in extraArgs")?;
        require(names.insert(name), &field, "the operator or an earlier entry sets this variable; remove it")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn for_etcd(settings: Value) -> Result<Extras, Invalid> {
        Extras::new(Component::Etcd, "etcd", &serde_json::from_value(settings).unwrap())
    }

    #[test]
    fn a_mistake_a_clash_or_a_privilege_is_refused_by_its_field() {
        let volume = |volume: Value| json!({"extraVolumes": [volume]});
        let mount = |name: &str, path: &str| json!({"extraVolumes": [{"name": "a", "emptyDir": {}}], "extraVolumeMounts": [{"name": name, "mountPath": path}]});
        let sidecar = |mut fields: Value| {
            (fields["name"], fields["image"]) = (json!("a"), json!("a:1"));
            json!({"sidecarContainers": [fields]})
        };
        let context = |context: Value| sidecar(json!({"securityContext": context}));
        for (settings, field) in [
            (volume(json!({"name": "data", "emptyDir": {}})), "extraVolumes[0].name"),
            (volume(json!({"name": "a", "secret": {"name": "b"}})), "extraVolumes[0].secret.name"),
            (volume(json!({"name": "a", "configMap": 7})), "extraVolumes[0].configMap"),
            (volume(json!({"name": "a", "hostPath": {"path": "/"}})), "extraVolumes[0].hostPath"),
            (volume(json!({"name": "a", "nfs": {"path": "/", "server": "a"}})), "extraVolumes[0].nfs"),
            (volume(json!({"name": "a", "configMap": {}})), "extraVolumes[0]"),
            (mount("b", "/a"), "extraVolumeMounts[0].name"),
            (mount("a", "var/lib/etcd"), "extraVolumeMounts[0].mountPath"),
            (mount("a", "/var//lib/etcd/data"), "extraVolumeMounts[0].mountPath"),
            (mount("a", "/a/../var/lib/etcd"), "extraVolumeMounts[0].mountPath"),
            (mount("a", "/etc/karmada"), "extraVolumeMounts[0].mountPath"),
            (json!({"env": [{"name": "POD_NAME"}]}), "env[0].name"),
            (json!({"env": [{"name": "ETCD_FORCE_NEW_CLUSTER", "value": "true"}]}), "env[0].name"),
            (json!({"sidecarContainers": [{"name": "etcd", "image": "a:1"}]}), "sidecarContainers[0].name"),
            (sidecar(json!({"env": [{"name": "a", "vaule": "b"}]})), "sidecarContainers[0].env[0].vaule"),
            (sidecar(json!({"volumeMounts": [{"name": "data", "mountPath": "/a"}]})), "volumeMounts[0]"),
            (sidecar(json!({"ports": [{"containerPort": 1, "hostPort": 1}]})), "sidecarContainers[0].ports"),
            (context(json!({"privileged": true})), "securityContext.privileged"),
            (context(json!({"allowPrivilegeEscalation": true})), "securityContext.allowPrivilegeEscalation"),
            (context(json!({"capabilities": {"add": ["SYS_ADMIN"]}})), "securityContext.capabilities"),
            (context(json!({"runAsUser": 0})), "securityContext.runAsUser"),
            (context(json!({"runAsNonRoot": false})), "securityContext.runAsNonRoot"),
            (context(json!({"seccompProfile": {"type": "Unconfined"}})), "securityContext.seccompProfile"),
            (context(json!({"seLinuxOptions": {"type": "spc_t"}})), "securityContext.seLinuxOptions"),
        ] {
            let error = for_etcd(settings.clone()).expect_err(field);
            assert!(error.field.ends_with(field), "{settings}: {error}");
        }
    }

    #[test]
    fn every_way_to_name_a_secret_or_a_config_map_is_found() {
        let (key, named) = (|name: &str| json!({"name": name, "key": "k"}), |name: &str| json!({"name": name}));
        let extras = for_etcd(json!({
            "extraVolumes": [
                {"name": "a", "secret": {"secretName": "1", "optional": true, "defaultMode": 288}},
                {"name": "b", "configMap": named("2")},
                {"name": "c", "projected": {"sources": [{"secret": named("3")}, {"configMap": named("4")}]}},
            ],
            "extraVolumeMounts": [{"name": "a", "mountPath": "/etc/karmada/pki-2"}],
            "env": [{"name": "A", "valueFrom": {"secretKeyRef": key("5")}}],
            "sidecarContainers": [{
                "name": "a", "image": "a:1", "resources": {"limits": {"cpu": 1}},
                "env": [{"name": "A", "valueFrom": {"configMapKeyRef": key("6")}}],
                "envFrom": [{"secretRef": named("7")}, {"configMapRef": named("8")}],
                "volumeMounts": [{"name": "data", "mountPath": "/data", "readOnly": true}],
            }],
        }));
        let describe =
            |one: &Reference| format!("{:.1}{}{}", one.kind.name(), one.name, if one.is_optional { "?" } else { "" });
        assert_eq!(
            Vec::from_iter(extras.unwrap().references.iter().map(describe)).join(" "),
            "S1? C2 S3 C4 S5 C6 S7 C8"
        );
    }
}
