//! Converts a member's object to a resource template, and compares two templates.

use std::collections::{BTreeMap, BTreeSet};

use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::scratch::SCRATCH_LABEL;
use crate::desired::{CLUSTER_NAMESPACE, SYSTEM_NAMESPACE};
use crate::object::{Id, Kind};

/// Labels and annotations that are valid in one cluster only, or that name the tool that manages the object there.
const LOCAL_KEYS: [&str; 16] = [
    SCRATCH_LABEL,
    "karmada.io/",
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "kubernetes.io/metadata.name",
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
    "configmanagement.gke.io/",
    "configsync.gke.io/",
    "config.k8s.io/owning-inventory",
    "applyset.kubernetes.io/",
    "toolkit.fluxcd.io/name",
    "argocd.argoproj.io/tracking-id",
    "openshift.io/internal-registry-pull-secret-ref",
];
const JOB_LABELS: [&str; 4] =
    ["controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"];
const MAX_PATH: usize = 256;

/// An object of any kind, as an API server returns it. It does not implement `Debug`, because it may be a Secret.
#[derive(Deserialize)]
pub struct LiveObject {
    pub metadata: ObjectMeta,
    #[serde(flatten)]
    pub fields: Value,
}

/// Returns the reason if the object must not be promoted.
pub fn reason_to_skip(id: &Id, LiveObject { metadata, fields }: &LiveObject) -> Option<String> {
    if let Some(owner) = metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true)) {
        return Some(format!(
            "{} {} owns it, and creates it in each cluster where the owner runs",
            owner.kind, owner.name
        ));
    }
    let has =
        |keys: &Option<BTreeMap<String, String>>, key: &str| keys.as_ref().is_some_and(|all| all.contains_key(key));
    let namespace = if id.kind == Kind::Namespace { &id.name } else { id.namespace() };
    let is_made_by_every_cluster = match (id.kind.group(), id.kind.name()) {
        ("", "ServiceAccount") => id.name == "default",
        ("", "ConfigMap") => ["kube-root-ca.crt", "openshift-service-ca.crt"].contains(&id.name.as_str()),
        ("", "Secret") => {
            fields["type"] == "kubernetes.io/service-account-token"
                || has(&metadata.annotations, "kubernetes.io/service-account.name")
        }
        ("", "Service") => (namespace, id.name.as_str()) == ("default", "kubernetes"),
        ("", "Endpoints") => has(&metadata.labels, "endpoints.kubernetes.io/managed-by"),
        ("", "Node" | "Event") | ("events.k8s.io" | "coordination.k8s.io" | "certificates.k8s.io", _) => true,
        _ => has(&metadata.labels, "kubernetes.io/bootstrapping"),
    };
    let mut subjects = fields["subjects"].as_array().into_iter().flatten();
    let reason = match id.kind.group() {
        _ if is_made_by_every_cluster => "every cluster creates its own",
        _ if metadata.deletion_timestamp.is_some() => "it is being deleted",
        _ if namespace.starts_with("kube-")
            || namespace.starts_with("karmada-es-")
            || [SYSTEM_NAMESPACE, CLUSTER_NAMESPACE].contains(&namespace) =>
        {
            "Karmada propagates nothing from this namespace"
        }
        "admissionregistration.k8s.io" | "apiregistration.k8s.io" | "flowcontrol.apiserver.k8s.io" => {
            "as a template it would act on Karmada's own API server"
        }
        group if group.ends_with(".karmada.io") => "as a template it would configure Karmada itself",
        _ if id.kind == Kind::ClusterRoleBinding && subjects.any(|subject| subject["kind"] != "ServiceAccount") => {
            "as a template it would give users permissions on Karmada's own API server"
        }
        _ if id.kind == Kind::ClusterRole && fields["aggregationRule"].is_object() => {
            "each cluster fills in its rules, and Karmada would overwrite them without end; create it in each member"
        }
        "apiextensions.k8s.io" => "a CRD is only copied for objects that need it; its own operator manages it",
        _ => return None,
    };
    Some(reason.into())
}

/// Returns the object without the fields that its cluster assigned. Also works on a template that was read from
/// Karmada's API server.
pub fn of(kind: &Kind, LiveObject { metadata, fields: mut object }: LiveObject) -> Value {
    let is_generated_job = (kind.group(), kind.name()) == ("batch", "Job") && object["spec"]["manualSelector"] != true;
    let portable = |mut keys: BTreeMap<String, String>| {
        keys.retain(|key, value| {
            !LOCAL_KEYS.iter().any(|local| key.contains(local)) && value != "configmanagement.gke.io"
        });
        keys.retain(|key, _| !is_generated_job || !JOB_LABELS.contains(&key.as_str()));
        Some(keys).filter(|keys| !keys.is_empty())
    };
    (object["apiVersion"], object["kind"]) = (kind.api_version().into(), kind.name().into());
    object["metadata"] = json!(ObjectMeta {
        name: metadata.name.clone(),
        namespace: metadata.namespace,
        labels: metadata.labels.and_then(portable),
        // Drop a namespace's annotations. They hold cluster-specific values, such as its range of user IDs.
        annotations: metadata.annotations.filter(|_| *kind != Kind::Namespace).and_then(portable),
        ..ObjectMeta::default()
    });
    remove(&mut object, "", &["status"]);

    match (kind.group(), kind.name()) {
        ("", "Namespace") => remove(&mut object, "", &["spec"]),
        // Karmada keeps the member's value of each of these when it applies the template.
        ("", "Service") if object["spec"]["clusterIP"] != "None" => {
            remove(&mut object, "/spec", &["clusterIP", "clusterIPs", "healthCheckNodePort"])
        }
        ("", "PersistentVolumeClaim") => remove(&mut object, "/spec", &["volumeName"]),
        ("", "PersistentVolume") => remove(&mut object, "/spec", &["claimRef"]),
        ("", "ServiceAccount") => {
            let name = metadata.name.unwrap_or_default();
            let generated = [format!("{name}-token-"), format!("{name}-dockercfg-")];
            for list in ["/secrets", "/imagePullSecrets"] {
                remove_named(&mut object, list, |secret| generated.iter().any(|start| secret.starts_with(start)));
            }
        }
        ("", "Pod") => {
            remove(&mut object, "/spec", &["nodeName", "priority"]);
            let is_token = |volume: &str| volume.starts_with("kube-api-access-");
            remove_named(&mut object, "/spec/volumes", is_token);
            for list in ["/spec/containers", "/spec/initContainers"] {
                let containers = object.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
                containers.for_each(|container| remove_named(container, "/volumeMounts", is_token));
            }
        }
        _ if is_generated_job => {
            remove(&mut object, "/spec", &["selector"]);
            remove(&mut object, "/spec/template/metadata/labels", &JOB_LABELS);
        }
        _ => {}
    }
    object
}

fn remove(object: &mut Value, pointer: &str, fields: &[&str]) {
    if let Some(Value::Object(all)) = object.pointer_mut(pointer) {
        all.retain(|name, _| !fields.contains(&name.as_str()));
    }
}

fn remove_named(object: &mut Value, pointer: &str, unwanted: impl Fn(&str) -> bool) {
    if let Some(Value::Array(items)) = object.pointer_mut(pointer) {
        items.retain(|item| !item["name"].as_str().is_some_and(&unwanted));
    }
}

/// Returns the template to use in a dependency query. Karmada's interpreter fails on an Ingress that uses the default
/// certificate for a host, so those TLS entries are removed.
pub fn for_query(kind: &Kind, template: &Value) -> Value {
    let mut copy = template.clone();
    if let (("networking.k8s.io", "Ingress"), Some(Value::Array(tls))) =
        ((kind.group(), kind.name()), copy.pointer_mut("/spec/tls"))
    {
        tls.retain(|entry| entry["secretName"].is_string());
    }
    copy
}

#[derive(Debug, PartialEq)]
pub struct Difference {
    pub path: String,
    /// Whether the field is empty in the member.
    pub is_added: bool,
    /// The values in the member and in Karmada, if they cannot contain a secret.
    values: Option<(String, String)>,
}

/// An empty field counts as equal to a missing field.
pub fn differences(member: &Value, karmada: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare(member, karmada, String::new(), &mut found);
    if member["kind"] == "Secret" {
        found.iter_mut().for_each(|difference| difference.values = None);
    }
    found
}

fn compare(member: &Value, karmada: &Value, mut path: String, found: &mut Vec<Difference>) {
    // Shorten the path. Otherwise every difference below a long key would hold a copy of that key.
    if path.len() > MAX_PATH {
        path = format!("{}...", &path[..path.floor_char_boundary(MAX_PATH)]);
    }
    let is_empty = |value: &Value| [Value::Null, json!([]), json!({})].contains(value);
    let is_map = |value: &Value| value.is_object() || value.is_null();
    match (member, karmada) {
        _ if member == karmada || (is_empty(member) && is_empty(karmada)) => {}
        _ if is_map(member) && is_map(karmada) => {
            let names: BTreeSet<_> =
                [member, karmada].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect();
            let dot = if path.is_empty() { "" } else { "." };
            names
                .into_iter()
                .for_each(|name| compare(&member[name], &karmada[name], format!("{path}{dot}{name}"), found));
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            (0..ours.len()).for_each(|index| compare(&ours[index], &theirs[index], format!("{path}[{index}]"), found));
        }
        _ => {
            let is_safe_to_show =
                |value: &Value| value.is_number() || value.is_boolean() || value.is_null() || path.ends_with("].image");
            let values = (is_safe_to_show(member) && is_safe_to_show(karmada))
                .then(|| (member.to_string(), karmada.to_string()));
            found.push(Difference { path, is_added: is_empty(member), values });
        }
    }
}

pub fn describe(differences: &[Difference]) -> String {
    const MAX_SHOWN: usize = 5;
    let one = |difference: &Difference| match &difference.values {
        Some((member, karmada)) => format!("{} ({member} in the member, {karmada} in Karmada)", difference.path),
        None => difference.path.clone(),
    };
    let more = differences.len().checked_sub(MAX_SHOWN).filter(|more| *more > 0).map(|more| format!("{more} more"));
    differences.iter().take(MAX_SHOWN).map(one).chain(more).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::promotion::tests::parsed;

    fn kind(group_version: &str, name: &str) -> Kind {
        [group_version, name, ""].map(String::from).into()
    }

    #[test]
    fn a_template_has_no_cluster_specific_fields() {
        let metadata = json!({
            "name": "a", "namespace": "n", "uid": "1", "finalizers": ["x"], "ownerReferences": [{}],
            "labels": {"app": "a", "karmada.io/managed": "true", SCRATCH_LABEL: "1"},
            "annotations": {"pv.kubernetes.io/bind-completed": "yes"},
        });
        let job = |labels| json!({"template": {"metadata": {"labels": labels}}});
        for (kind, field, before, after) in [
            (
                Kind::Service,
                "spec",
                json!({"clusterIP": "10.0.0.1", "clusterIPs": ["10.0.0.1"], "ports": [{"nodePort": 30001}]}),
                json!({"ports": [{"nodePort": 30001}]}),
            ),
            (Kind::Service, "spec", json!({"clusterIP": "None"}), json!({"clusterIP": "None"})),
            (kind("serving.example/v1", "Service"), "spec", json!({"clusterIP": "a"}), json!({"clusterIP": "a"})),
            (
                Kind::Claim,
                "spec",
                json!({"volumeName": "pv-1", "storageClassName": "fast"}),
                json!({"storageClassName": "fast"}),
            ),
            (
                Kind::ServiceAccount,
                "secrets",
                json!([{"name": "a-token-x"}, {"name": "key"}]),
                json!([{"name": "key"}]),
            ),
            (kind("batch/v1", "Job"), "spec", job(json!({"job-name": "a", "app": "a"})), job(json!({"app": "a"}))),
            (
                Kind::Pod,
                "spec",
                json!({"nodeName": "n", "volumes": [{"name": "kube-api-access-x"}]}),
                json!({"volumes": []}),
            ),
        ] {
            let template = of(&kind, parsed(json!({"metadata": metadata, field: before, "status": {"a": 1}})));
            let metadata = json!({"name": "a", "namespace": "n", "labels": {"app": "a"}});
            assert_eq!(
                template,
                json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": metadata, field: after})
            );
            assert_eq!(of(&kind, parsed(template.clone())), template);
        }
    }

    #[test]
    fn objects_that_a_controller_or_every_cluster_creates_are_skipped() {
        let owner = |controller| json!({"kind": "ReplicaSet", "name": "web", "controller": controller});
        let owned = |controller| json!({"metadata": {"ownerReferences": [owner(controller)]}});
        for (id, mut object, expected) in [
            (Kind::Pod.within("a", "web"), owned(true), Some("ReplicaSet web owns it")),
            (Kind::Pod.within("a", "web"), owned(false), None),
            (Kind::ServiceAccount.within("a", "default"), json!({}), Some("every cluster")),
            (Kind::ConfigMap.within("a", "kube-root-ca.crt"), json!({}), Some("every cluster")),
            (
                Kind::Secret.within("a", "t"),
                json!({"type": "kubernetes.io/service-account-token"}),
                Some("every cluster"),
            ),
            (Kind::Deployment.within("kube-system", "dns"), json!({}), Some("Karmada propagates nothing")),
            (Kind::ValidatingWebhooks.named("guard"), json!({}), Some("as a template")),
            (Kind::ClusterRoleBinding.named("all"), json!({"subjects": [{"kind": "Group"}]}), Some("as a template")),
            (Kind::ClusterRole.named("reader"), json!({}), None),
        ] {
            object["metadata"]["name"] = json!(id.name);
            let reason = reason_to_skip(&id, &parsed(object));
            assert!(
                reason.is_some() == expected.is_some()
                    && reason.unwrap_or_default().starts_with(expected.unwrap_or_default()),
                "{id}"
            );
        }
    }

    #[test]
    fn a_difference_is_named_without_any_text_that_could_be_secret() {
        let deployment = |replicas, image, password| {
            let container = json!({"image": image, "env": [{"value": password}]});
            json!({"spec": {"replicas": replicas, "containers": [container]}})
        };
        assert_eq!(
            describe(&differences(&deployment(2, "a:1", "x"), &deployment(3, "a:2", "y"))),
            "spec.containers[0].env[0].value, spec.containers[0].image (\"a:1\" in the member, \"a:2\" in Karmada), \
             spec.replicas (2 in the member, 3 in Karmada)"
        );
        let secret = |data| json!({"kind": "Secret", "data": data});
        assert_eq!(
            describe(&differences(
                &secret(json!({"a": "eA==", "b": "eA=="})),
                &secret(json!({"a": "eQ==", "c": "eA=="}))
            )),
            "data.a, data.b, data.c"
        );
        assert_eq!(differences(&json!({"a": {"b": []}}), &json!({"c": null})), []);
    }

    #[test]
    fn a_long_key_is_not_copied_into_every_difference() {
        let with = |number| json!({"x".repeat(100_000): [number, number]});
        assert_eq!(differences(&with(1), &with(2)).iter().map(|one| one.path.len()).collect::<Vec<_>>(), [259; 2]);
    }
}
