//! Reads a Config Sync release manifest and points its images at another registry.
//!
//! The objects stay untyped JSON, because they can have any kind and must keep the fields that the operator does not
//! know.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::document;
use crate::object::{Digest, Id, Kind, Object, to_json};
use crate::render::pod::CREDENTIALS_ANNOTATION;

pub(super) const NAMESPACE: &str = "config-management-system";
pub const FILE_NAME: &str = "config-sync-manifest.yaml";
/// Each limit is at least five times what a release of Config Sync has.
const MAX_OBJECTS: usize = 500;
const MAX_PODS_AND_CONTAINERS: usize = 500;
const MAX_NAMESPACES: usize = 20;
const MAX_TEMPLATE_BYTES: usize = 256 << 10;
const MAX_JSON_BYTES: usize = 8 << 20;

pub struct Manifest {
    entries: Vec<Entry>,
    /// The image references as they are written in the manifest.
    pub images: Vec<String>,
    /// The namespaces in which pods run.
    pub namespaces: BTreeSet<String>,
    /// The size of all objects as JSON.
    pub bytes: usize,
}

/// One object of the manifest. It is stored as JSON text, because parsed CRDs would take ten times the memory.
#[derive(Clone)]
pub struct Entry {
    pub api_version: String,
    pub kind: String,
    namespace: Option<String>,
    name: String,
    json: Vec<u8>,
}

impl Manifest {
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let mut objects = document::values(bytes).map_err(|problem| format!("line {problem}"))?;
        objects.retain(|object| !object.is_null());
        ensure_at_most(objects.len(), MAX_OBJECTS, "objects")?;
        let template_bytes =
            objects.iter_mut().flat_map(templates).filter_map(|text| text.as_str().map(str::len)).sum();
        ensure_at_most(template_bytes, MAX_TEMPLATE_BYTES, "bytes of pod templates in ConfigMaps")?;
        let (mut pods_and_containers, mut bytes) = (0, 0);
        let (mut entries, mut images, mut namespaces) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for (index, mut object) in objects.into_iter().enumerate() {
            object.as_object_mut().map(|fields| fields.remove("status"));
            let entry =
                Entry::of(&object).ok_or(format!("its object {} has no apiVersion, kind or name", index + 1))?;
            edit_pods(&mut object, &mut |pod| {
                images.extend(containers(pod).filter_map(|container| Some(container["image"].as_str()?.to_owned())));
                namespaces.extend(entry.namespace.clone().filter(|_| pods_and_containers < MAX_PODS_AND_CONTAINERS));
                pods_and_containers += 1 + containers(pod).count();
            });
            // `edit_pods` has converted the templates to JSON, so they now have the size that they have in a member.
            bytes += to_json(&object).len();
            ensure_at_most(bytes, MAX_JSON_BYTES, "bytes as JSON")?;
            ensure_at_most(pods_and_containers, MAX_PODS_AND_CONTAINERS, "pods and containers")?;
            ensure_at_most(namespaces.len(), MAX_NAMESPACES, "namespaces with pods")?;
            entries.push(entry);
        }
        if !namespaces.contains(NAMESPACE) {
            return Err(format!("it runs nothing in {NAMESPACE}; use the {FILE_NAME} of a Config Sync release"));
        }
        Ok(Self { entries, images: Vec::from_iter(images), namespaces, bytes })
    }

    /// Returns the objects with each image replaced by `moved(image)`, and with `pull_secrets` added to each pod spec.
    pub fn relocated(&self, moved: impl Fn(&str) -> String, pull_secrets: &[String]) -> Vec<Entry> {
        let mut relocate = |pod: &mut Value| {
            for container in containers(pod) {
                container["image"] = container["image"].as_str().map(&moved).into();
            }
            let existing = pod["imagePullSecrets"].as_array().cloned().unwrap_or_default();
            let added = pull_secrets.iter().map(|name| json!({"name": name}));
            if !pull_secrets.is_empty() {
                pod["imagePullSecrets"] = added.chain(existing).collect();
            }
        };
        let mut entries = self.entries.clone();
        for entry in entries.iter_mut().filter(|entry| entry.kind != Kind::Crd.name()) {
            entry.edit(|object| edit_pods(object, &mut relocate));
        }
        // Config Sync's manager does not see later changes of the template that it mounts from a ConfigMap. So each
        // Deployment gets a digest of the ConfigMaps in its namespace, and a change of them starts a rollout.
        let mut config_map_digests = BTreeMap::<_, Vec<_>>::new();
        for map in entries.iter().filter(|entry| entry.kind == Kind::ConfigMap.name()) {
            let digest = Digest::of_bytes(&map.json).to_string();
            config_map_digests.entry(map.namespace.clone()).or_default().push(digest);
        }
        for entry in entries.iter_mut().filter(|entry| entry.kind == Kind::Deployment.name()) {
            let digests = config_map_digests.get(&entry.namespace).map_or(&[][..], Vec::as_slice);
            entry.edit(|deployment| {
                let metadata = deployment.pointer_mut("/spec/template/metadata").and_then(Value::as_object_mut);
                let annotations = metadata.map(|metadata| metadata.entry("annotations").or_insert(json!({})));
                if let Some(Value::Object(annotations)) = annotations {
                    annotations.insert(CREDENTIALS_ANNOTATION.into(), Digest::of(&digests).to_string().into());
                }
            });
        }
        entries
    }
}

impl Entry {
    fn of(object: &Value) -> Option<Self> {
        let text = |pointer| Some(object.pointer(pointer)?.as_str()?.to_owned());
        Some(Self {
            api_version: text("/apiVersion")?,
            kind: text("/kind")?,
            namespace: text("/metadata/namespace"),
            name: text("/metadata/name")?,
            json: to_json(object),
        })
    }

    fn edit(&mut self, edit: impl FnOnce(&mut Value)) {
        let mut object = serde_json::from_slice(&self.json).unwrap_or_default();
        edit(&mut object);
        self.json = to_json(&object);
    }

    pub fn into_object(self, kind: &Kind, namespaced: bool) -> Object {
        let namespace = namespaced.then(|| self.namespace.unwrap_or_else(|| "default".into()));
        Object::from_json(Id { namespace, ..kind.named(self.name) }, self.json)
    }
}

/// Edits each pod spec in the object, including the templates that a ConfigMap holds as text.
fn edit_pods(object: &mut Value, edit: &mut impl FnMut(&mut Value)) {
    if object["kind"] != Kind::ConfigMap.name() && object["kind"] != Kind::Crd.name() {
        edit_nested_pods(object, edit);
    }
    for text in templates(object) {
        if let Some(Ok(mut documents)) = text.as_str().map(|text| document::values(text.as_bytes()))
            && let [template] = documents.as_mut_slice()
            && edit_nested_pods(template, edit)
        {
            *text = format!("{template:#}\n").into();
        }
    }
}

/// Returns the values of a ConfigMap that may hold a pod spec.
fn templates(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    let is_config_map = object["kind"] == Kind::ConfigMap.name();
    let data = object.get_mut("data").filter(|_| is_config_map).and_then(Value::as_object_mut);
    let texts = data.into_iter().flat_map(|data| data.values_mut());
    texts.filter(|text| text.as_str().is_some_and(|text| text.contains("containers")))
}

fn ensure_at_most(count: usize, limit: usize, what: &str) -> Result<(), String> {
    (count <= limit)
        .then_some(())
        .ok_or_else(|| format!("it has more than {limit} {what}; use the {FILE_NAME} of a Config Sync release"))
}

/// Returns whether `value` holds any pod spec.
fn edit_nested_pods(value: &mut Value, edit: &mut impl FnMut(&mut Value)) -> bool {
    if value["containers"].is_array() {
        edit(value);
        return true;
    }
    let fields = value.as_object_mut().into_iter().flat_map(|fields| fields.values_mut());
    fields.map(|field| edit_nested_pods(field, edit)).filter(|found| *found).count() > 0
}

fn containers(pod: &mut Value) -> impl Iterator<Item = &mut Value> {
    let fields = pod.as_object_mut().into_iter().flatten();
    let lists = fields.filter(|(name, _)| ["containers", "initContainers"].contains(&name.as_str()));
    lists.filter_map(|(_, list)| list.as_array_mut()).flatten().filter(|container| container["image"].is_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../tests/stand-in/config-sync-manifest.yaml");

    fn relocated(text: &str, registry: &str) -> Vec<Value> {
        let moved = |image: &str| format!("{registry}/{}", image.rsplit('/').next().unwrap());
        let entries = Manifest::read(text.as_bytes()).unwrap().relocated(moved, &["cred".into()]);
        entries.iter().map(|entry| serde_json::from_slice(&entry.json).unwrap()).collect()
    }

    #[test]
    fn every_image_is_relocated_and_a_changed_template_restarts_the_manager() {
        let images = Manifest::read(SAMPLE.as_bytes()).unwrap().images;
        assert_eq!(
            images,
            ["example.com/release/manager:1", "example.com/release/reconciler:1", "example.com/release/setup:2"]
        );
        let objects = relocated(SAMPLE, "r.io");
        assert!(!json!(objects).to_string().contains("example.com/release"));

        let of = |objects: &[Value], kind: &str| objects.iter().find(|object| object["kind"] == kind).unwrap().clone();
        let template: Value =
            serde_json::from_str(of(&objects, "ConfigMap")["data"]["deployment.yaml"].as_str().unwrap()).unwrap();
        let pod = &template["spec"]["template"]["spec"];
        assert_eq!(
            (&pod["initContainers"][0]["image"], &pod["imagePullSecrets"]),
            (&json!("r.io/setup:2"), &json!([{"name": "cred"}]))
        );
        assert_eq!(pod["volumes"][0]["secret"]["defaultMode"], 0o440);
        let manager = |text: &str| of(&relocated(text, "r.io"), "Deployment");
        assert_ne!(manager(SAMPLE), manager(&SAMPLE.replace("setup:2", "setup:3")));
        assert_eq!(objects, relocated(&format!("\u{feff}{SAMPLE}---\n").replace('\n', "\r\n"), "r.io"));
    }

    #[test]
    fn a_file_that_is_not_a_release_manifest_is_refused() {
        for (text, expected) in
            [("<html>Not found</html>", "object 1 has no"), ("", "runs nothing"), ("a: [", "not valid YAML")]
        {
            assert!(Manifest::read(text.as_bytes()).err().unwrap().contains(expected), "{text}");
        }
    }

    #[test]
    fn a_manifest_that_would_need_too_much_memory_is_refused() {
        let object = |kind, namespace: usize, rest: &str| {
            format!("---\n{{apiVersion: v1, kind: {kind}, metadata: {{name: a, namespace: n{namespace}}}, {rest}}}\n")
        };
        let nested = format!("{}{{containers: [{}]}}{}", "{a: ".repeat(50), "1,".repeat(45_000), "}".repeat(50));
        let template = object("ConfigMap", 0, &format!("data: {{a: '{nested}'}}"));
        for (more, expected) in [
            ((0..20).map(|number| object("Pod", number, "spec: {containers: []}")).collect(), "20 namespaces"),
            (object("Pod", 0, &format!("spec: {{containers: [{}]}}", "{image: a},".repeat(500))), "500 pods and"),
            (template.repeat(2), "bytes as JSON"),
            (template.repeat(3), "bytes of pod templates"),
        ] {
            let error = Manifest::read(format!("{SAMPLE}{more}").as_bytes()).err().unwrap();
            assert!(error.contains(expected), "{error}");
        }
    }
}
