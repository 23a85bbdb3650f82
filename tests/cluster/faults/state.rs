//! What two clusters that were told the same must have in common.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::site::Site;

/// One line for each object.
pub type State = BTreeSet<String>;

pub fn on_host(site: &Site) -> State {
    let kinds = "karmada-install,secrets,services,statefulsets,deployments,poddisruptionbudgets,pvc";
    of(site.list(kinds), &site.namespace)
}

pub fn of(objects: Vec<Value>, namespace: &str) -> State {
    objects.into_iter().map(|object| anonymous(&lasting(object).to_string(), namespace)).collect()
}

/// Without UIDs, digests, times, addresses and the namespace.
pub fn anonymous(text: &str, namespace: &str) -> String {
    static OWN: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            "[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{64}|upgrade-[0-9a-f]{4}|backup-[0-9a-f]{6}|demo-[0-9a-f]{8}/",
            r"\d{4}-?\d\d-?\d\d[T-][0-9:.]+Z?",
            r"\d+\.\d+\.\d+\.\d+(:\d+)?",
            r#""(nodePort|volumeName|caBundle)":[^,}]*"#,
        ];
        Regex::new(&patterns.join("|")).unwrap()
    });
    OWN.replace_all(&text.replace(namespace, ""), "*").into_owned()
}

fn lasting(mut object: Value) -> Value {
    let (mut metadata, status) = (object["metadata"].take(), object["status"].take());
    if object["apiVersion"] == "karmada-install.io/v1alpha1" {
        let ready = &status["conditions"][0]["status"];
        object["status"] = json!([ready, status["observedGeneration"] == metadata["generation"], status["version"]]);
    }
    if object["kind"] == "Secret" || metadata["name"] == "kube-root-ca.crt" {
        object["data"] = object["data"].as_object().into_iter().flat_map(|data| data.keys().cloned()).collect();
    }
    // Kubernetes' own notes, such as a Deployment's revision, tell of the way and not of the end.
    if let Some(annotations) = metadata["annotations"].as_object_mut() {
        annotations.retain(|key, _| !key.contains("kubernetes.io/"));
    }
    let kept = ["name", "namespace", "labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp"];
    object["metadata"] = kept
        .iter()
        .map(|field| metadata[field].take())
        .filter(|field| *field != json!({}))
        .filter(|field| !field.is_null())
        .collect();
    object
}
