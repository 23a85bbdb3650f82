//! One component of an old install, as its Deployment or StatefulSet runs it.
//!
//! Users override much of what the installers write. So flags, files and images come from the live pod template.

use std::collections::BTreeMap;
use std::path::Path;

use k8s_openapi::api::core::v1::{Container, KeyToPath, PodSpec, PodTemplateSpec, Volume};
use kube::core::ObjectMeta;

use crate::object::{Id, Kind};

pub struct Program {
    pub id: Id,
    pub metadata: ObjectMeta,
    pub replicas: i32,
    pub pod_labels: BTreeMap<String, String>,
    pub pod: PodSpec,
    pub container: Container,
    /// The flags in order, without their dashes. A flag can occur more than once.
    pub flags: Vec<(String, String)>,
}

/// The key of a Secret or a ConfigMap that a container has as a file.
#[derive(Clone, Debug, PartialEq)]
pub struct FileSource {
    pub object: Id,
    pub key: String,
}

impl Program {
    /// Takes the container that runs `program`. If a script starts the program, this takes the first container.
    pub fn new(
        kind: Kind,
        metadata: &ObjectMeta,
        replicas: Option<i32>,
        template: &PodTemplateSpec,
        program: &str,
    ) -> Self {
        let pod = template.spec.clone().unwrap_or_default();
        let container = pod.containers.iter().find(|one| name_of(one) == Some(program)).or(pod.containers.first());
        let container = container.cloned().unwrap_or_default();
        Self {
            id: kind.id(metadata),
            metadata: metadata.clone(),
            replicas: replicas.unwrap_or(1),
            pod_labels: template.metadata.clone().and_then(|metadata| metadata.labels).unwrap_or_default(),
            flags: parse_flags(container.command.iter().chain(&container.args).flatten()),
            pod,
            container,
        }
    }

    pub fn image(&self) -> &str {
        self.container.image.as_deref().unwrap_or_default()
    }

    pub fn values(&self, flag: &str) -> impl Iterator<Item = &str> {
        self.flags.iter().filter(move |(name, _)| name == flag).map(|(_, value)| value.as_str())
    }

    pub fn flag(&self, flag: &str) -> Option<&str> {
        self.values(flag).last()
    }

    /// Returns `None` unless the flag names a file from a Secret or a ConfigMap.
    pub fn file(&self, flag: &str) -> Option<FileSource> {
        let path = Path::new(self.flag(flag)?);
        let mounts = self.container.volume_mounts.iter().flatten();
        let containing = mounts.filter_map(|mount| Some((mount, path.strip_prefix(&mount.mount_path).ok()?)));
        let (mount, rest) = containing.max_by_key(|(mount, _)| mount.mount_path.len())?;
        let in_volume = Path::new(mount.sub_path.as_deref().unwrap_or_default()).join(rest);
        let volume = self.pod.volumes.iter().flatten().find(|volume| volume.name == mount.name)?;
        let sources = sources_of(volume);
        sources.iter().find_map(|(kind, name, items)| {
            let key = match items {
                Some(items) => items.iter().find(|item| Path::new(&item.path) == in_volume)?.key.clone(),
                // Without items, only the objects' content would show which of several has the file.
                None if sources.len() == 1 => in_volume.file_name()?.to_str()?.into(),
                None => return None,
            };
            Some(FileSource { object: self.id.sibling(kind.clone(), *name), key })
        })
    }
}

/// The name of the program that a container starts.
pub fn name_of(container: &Container) -> Option<&str> {
    container.command.as_ref()?.first()?.rsplit('/').next()
}

/// Reads `--name=value`, `--name value` and `--name`.
fn parse_flags<'a>(words: impl Iterator<Item = &'a String>) -> Vec<(String, String)> {
    let (mut words, mut flags) = (words.peekable(), Vec::new());
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            continue;
        }
        let flag = word.trim_start_matches('-');
        let (name, value) = flag
            .split_once('=')
            .unwrap_or_else(|| (flag, words.next_if(|next| !next.starts_with('-')).map_or("true", String::as_str)));
        flags.push((name.replace('_', "-"), value.into()));
    }
    flags
}

type VolumeSource<'a> = (Kind, &'a str, Option<&'a Vec<KeyToPath>>);

fn sources_of(volume: &Volume) -> Vec<VolumeSource<'_>> {
    let mut all = Vec::new();
    all.extend(
        volume.secret.iter().filter_map(|one| Some((Kind::Secret, one.secret_name.as_deref()?, one.items.as_ref()))),
    );
    all.extend(volume.config_map.iter().map(|one| (Kind::ConfigMap, one.name.as_str(), one.items.as_ref())));
    for source in volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten()) {
        all.extend(source.secret.iter().map(|one| (Kind::Secret, one.name.as_str(), one.items.as_ref())));
        all.extend(source.config_map.iter().map(|one| (Kind::ConfigMap, one.name.as_str(), one.items.as_ref())));
    }
    all
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn program(pod: Value) -> Program {
        let template = serde_json::from_value(json!({"spec": pod})).unwrap();
        Program::new(Kind::Deployment, &ObjectMeta::default(), None, &template, "etcd")
    }

    #[test]
    fn flags_are_read_in_every_form_from_the_programs_own_container() {
        let main =
            json!({"name": "b", "command": ["/bin/etcd", "--a=1=2", "--b", "2", "--c"], "args": ["-v=3", "--d_e="]});
        let flags = program(json!({"containers": [{"name": "a", "command": ["proxy", "--z=1"]}, main]})).flags;
        let flags = Vec::from_iter(flags.iter().map(|(name, value)| format!("{name}:{value}")));
        assert_eq!(flags, ["a:1=2", "b:2", "c:true", "v:3", "d-e:"]);
    }

    #[test]
    fn a_file_is_traced_to_the_key_that_it_comes_from() {
        let items = json!([{"key": "key", "path": "a/file"}]);
        let volumes = json!([
            {"name": "whole", "secret": {"secretName": "whole"}},
            {"name": "items", "configMap": {"name": "items", "items": items}},
            {"name": "both", "projected": {"sources": [{"secret": {"name": "a"}}, {"secret": {"name": "b", "items": items}}]}},
            {"name": "node", "hostPath": {"path": "/"}},
        ]);
        let mounts = json!([
            {"name": "whole", "mountPath": "/pki"},
            {"name": "items", "mountPath": "/pki/inner/"},
            {"name": "whole", "mountPath": "/etc/config", "subPath": "kubeconfig"},
            {"name": "both", "mountPath": "/both"},
            {"name": "node", "mountPath": "/node"},
        ]);
        for (path, expected) in [
            ("/pki/ca.crt", Some("Secret whole ca.crt")),
            ("/pki/inner/a/file", Some("ConfigMap items key")),
            ("/etc/config", Some("Secret whole kubeconfig")),
            ("/both/a/file", Some("Secret b key")),
            ("/both/other", None),
            ("/pkix/ca.crt", None),
            ("/node/ca.crt", None),
        ] {
            let container = json!({"name": "a", "args": [format!("--file={path}")], "volumeMounts": mounts});
            let found = program(json!({"containers": [container], "volumes": volumes})).file("file");
            assert_eq!(found.map(|found| format!("{} {}", found.object, found.key)).as_deref(), expected, "{path}");
        }
    }
}
