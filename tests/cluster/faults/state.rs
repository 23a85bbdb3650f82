//! Reduces a cluster's objects to the parts that must be equal in two runs of the same scenario.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::site::Site;

/// One line for each object.
pub type State = BTreeSet<String>;

/// Marks a line that is an error in the final state of any run.
pub const WRONG: &str = "WRONG";

static ENCODED_CERTIFICATES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS[A-Za-z0-9+/=]*").unwrap());

pub fn on_host(site: &Site) -> State {
    let kinds = "karmada-install,secrets,services,statefulsets,deployments,poddisruptionbudgets,networkpolicies,pvc";
    of(site.list(kinds), site)
}

pub fn of(objects: Vec<Value>, site: &Site) -> State {
    let secrets = site.list("secrets");
    let line = |object: Value| {
        let install = object["metadata"]["labels"]["app.kubernetes.io/instance"].as_str().unwrap_or("demo");
        let cas = StoredCas::of(&secrets, install);
        normalize(&comparable(object, &cas), &site.namespace)
    };
    objects.into_iter().map(line).collect()
}

/// The CA certificates in an install's keys Secret, by file name.
struct StoredCas(Vec<(String, Vec<u8>)>);

impl StoredCas {
    fn of(secrets: &[Value], install: &str) -> Self {
        let name = format!("{install}-karmada-keys");
        let keys = secrets.iter().filter(|secret| secret["metadata"]["name"] == *name);
        let files = keys.flat_map(|secret| secret["data"].as_object().into_iter().flatten());
        let certificate = |encoded: &Value| certificates(encoded.as_str()?).pop();
        Self(files.filter_map(|(name, encoded)| Some((name.clone(), certificate(encoded)?))).collect())
    }

    /// For each certificate in the base64 text, names the stored CA that equals it or signed it. Certificates inside a
    /// kubeconfig are included.
    fn describe(&self, encoded: &str) -> String {
        let parse = |der| x509_parser::parse_x509_certificate(der).unwrap().1;
        let (direct, decoded) = (certificates(encoded), BASE64_STANDARD.decode(encoded).unwrap_or_default());
        let described = direct.iter().map(|der| {
            let same = self.0.iter().find(|(_, ca)| ca == der).map(|(name, _)| name.clone());
            let signer =
                self.0.iter().find(|(_, ca)| parse(der).verify_signature(Some(parse(ca).public_key())).is_ok());
            same.or(signer.map(|(name, _)| format!("signed by {name}")))
                .unwrap_or(format!("{WRONG}: not from a stored CA"))
        });
        let text = String::from_utf8_lossy(&decoded);
        let embedded = ENCODED_CERTIFICATES.find_iter(&text).map(|found| self.describe(found.as_str()));
        Vec::from_iter(described.chain(embedded)).join(" and ")
    }
}

fn certificates(encoded: &str) -> Vec<Vec<u8>> {
    let blocks = pem::parse_many(BASE64_STANDARD.decode(encoded).unwrap_or_default()).unwrap_or_default();
    blocks.into_iter().filter(|block| block.tag() == "CERTIFICATE").map(pem::Pem::into_contents).collect()
}

/// Masks the parts that differ between runs: UIDs, digests, times, addresses and the namespace.
pub fn normalize(text: &str, namespace: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            "[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{64}|upgrade-[0-9a-f]{4}|backup-[0-9a-f]{6}|demo-[0-9a-f]{8}/",
            "(image-check|restore)-[0-9a-f]{10}",
            r"\d{4}-?\d\d-?\d\d[T-][0-9:.]+Z?",
            r"\d+\.\d+\.\d+\.\d+(:\d+)?",
            r#""(nodePort|volumeName)":[^,}]*"#,
        ];
        Regex::new(&patterns.join("|")).unwrap()
    });
    VARYING.replace_all(&text.replace(namespace, ""), "*").into_owned()
}

fn comparable(mut object: Value, cas: &StoredCas) -> String {
    let (mut metadata, status) = (object["metadata"].take(), object["status"].take());
    if object["apiVersion"] == "karmada-install.io/v1alpha1" {
        let ready = &status["conditions"][0]["status"];
        object["status"] = json!([ready, status["observedGeneration"] == metadata["generation"], status["version"]]);
    }
    if object["kind"] == "Secret" || metadata["name"] == "kube-root-ca.crt" {
        // The member's kubeconfig and the Secrets in `karmada-cluster` hold the member's CA, which is not a stored CA.
        let is_members = metadata["name"] == "edge" || metadata["namespace"] == "karmada-cluster";
        let is_ours = object["kind"] == "Secret" && !is_members;
        let describe = |value: &Value| value.as_str().filter(|_| is_ours).map(|encoded| cas.describe(encoded));
        let data = object["data"].as_object().into_iter().flatten();
        object["data"] = data.map(|(name, value)| (name, describe(value))).collect();
    }
    // Kubernetes' own annotations, such as a Deployment's revision, depend on the history and not on the final state.
    if let Some(annotations) = metadata["annotations"].as_object_mut() {
        annotations.retain(|key, _| !key.contains("kubernetes.io/"));
    }
    let compared = ["name", "namespace", "labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp"];
    object["metadata"] = compared
        .iter()
        .map(|field| metadata[field].take())
        .filter(|field| *field != json!({}))
        .filter(|field| !field.is_null())
        .collect();
    ENCODED_CERTIFICATES.replace_all(&object.to_string(), |found: &Captures| cas.describe(&found[0])).into()
}
