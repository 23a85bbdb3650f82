//! Removes from an object whatever could hold a credential, and whatever a bug report does not need.

use k8s_openapi::api::core::v1::{Node, NodeStatus, Secret};
use kube::core::ObjectMeta;
use serde::Serialize;
use serde_json::{Value, json};

use crate::object::without_nulls;
use crate::observed::without_audit_events;

const REDACTED: &str = "REDACTED";
const OUR_PREFIX: &str = "karmada-install.io/";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub fn object(object: impl Serialize) -> Value {
    let mut object = without_nulls(json!(object));
    redact(&mut object);
    object
}

pub fn log(log: &[u8]) -> bytes::Bytes {
    without_audit_events(&String::from_utf8_lossy(log)).into()
}

/// Keeps only the operator's own annotations, because other tools copy the data of a Secret into theirs.
pub fn secret(mut metadata: ObjectMeta) -> Secret {
    metadata.annotations.iter_mut().for_each(|all| all.retain(|key, _| key.starts_with(OUR_PREFIX)));
    Secret { metadata, ..Secret::default() }
}

/// Keeps what explains where a pod can run, and the node's versions. The list of images would name other workloads.
pub fn node(Node { metadata, spec, status, .. }: Node) -> Node {
    let NodeStatus { allocatable, conditions, node_info, .. } = status.unwrap_or_default();
    let status = Some(NodeStatus { allocatable, conditions, node_info, ..NodeStatus::default() });
    Node { metadata: ObjectMeta { annotations: None, ..metadata }, spec, status }
}

fn redact(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.remove("managedFields");
            for name in ["annotations", "podAnnotations"] {
                fields.get_mut(name).and_then(Value::as_object_mut).into_iter().flatten().for_each(redact_annotation);
            }
            fields.get_mut("env").and_then(Value::as_array_mut).into_iter().flatten().for_each(redact_variable);
            fields.values_mut().for_each(redact);
        }
        Value::Array(items) => items.iter_mut().for_each(redact),
        // A pod's status has the end of a crashed container's log.
        Value::String(text) => *text = without_url_credentials(&without_audit_events(text)),
        _ => {}
    }
}

/// The operator's own variables hold no credential. Any other variable may hold one, as `HTTPS_PROXY` often does.
fn redact_variable(variable: &mut Value) {
    let name = variable.get("name").and_then(Value::as_str).unwrap_or_default();
    let is_ours = name.starts_with("KARMADA_INSTALL_") || name == "WATCH_NAMESPACE";
    if let Some(value) = variable.get_mut("value").filter(|_| !is_ours) {
        *value = REDACTED.into();
    }
}

/// Deployment tools copy a whole object, with its variables, into an annotation. So only the annotations of the
/// operator and of Kubernetes keep their values.
fn redact_annotation((key, value): (&String, &mut Value)) {
    let is_known = key.starts_with(OUR_PREFIX) || (key.contains(".kubernetes.io/") && key != LAST_APPLIED);
    if !is_known {
        *value = REDACTED.into();
    }
}

/// Replaces the login and the query of each URL in a text. The query of a signed URL is a credential.
fn without_url_credentials(text: &str) -> String {
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("://") {
        let url;
        (url, rest) = after.split_at(after.find([' ', '\n', '"']).unwrap_or(after.len()));
        let (url, query) = url.split_once('?').map_or((url, String::new()), |(url, _)| (url, format!("?{REDACTED}")));
        // One word can be a list of URLs, each with its own login.
        let parts = Vec::from_iter(url.split("://").map(without_login));
        result += &format!("{before}://{}{query}", parts.join("://"));
    }
    result + rest
}

/// `url` has no scheme.
fn without_login(url: &str) -> String {
    let (authority, path) = url.split_at(url.find('/').unwrap_or(url.len()));
    authority.rsplit_once('@').map_or(url.into(), |(_, host)| format!("{REDACTED}@{host}{path}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_login_and_its_query_and_nothing_else() {
        for (text, expected) in [
            ("https://a.example/b@c", "https://a.example/b@c"),
            ("https://me:p@ss@a.example:1/b", "https://REDACTED@a.example:1/b"),
            ("cannot get https://a.example/b?sig=x now?", "cannot get https://a.example/b?REDACTED now?"),
            (r#"{"a":"ssh://x@a","b":"s3://y@b"}"#, r#"{"a":"ssh://REDACTED@a","b":"s3://REDACTED@b"}"#),
            ("--servers=https://a:1,https://b:1", "--servers=https://a:1,https://b:1"),
            ("https://a/get?src=https://b/c&token=x", "https://a/get?REDACTED"),
            ("https://x@a,https://y@b", "https://REDACTED@a,https://REDACTED@b"),
            ("://", "://"),
        ] {
            assert_eq!(without_url_credentials(text), expected);
        }
    }

    #[test]
    fn only_known_variables_and_annotations_keep_their_values() {
        let pod = |other| {
            let env =
                json!([{"name": "WATCH_NAMESPACE", "value": "a"}, {"name": "TOKEN", "value": other}, {"name": "B"}]);
            let annotations = json!({
                "deployment.kubernetes.io/revision": "1", "karmada-install.io/member": "a",
                "kapp.k14s.io/original": other, LAST_APPLIED: other,
            });
            let spec = json!({"containers": [{"env": env}], "podAnnotations": {"a": other}});
            json!({"metadata": {"annotations": annotations}, "spec": spec})
        };
        assert_eq!(object(pod("secret")), pod(REDACTED));
    }
}
