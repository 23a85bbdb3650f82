//! The validation rules that the API server checks at admission.
//!
//! Formats are CEL rules rather than OpenAPI patterns, because a rule's message can name the remedy.

use schemars::Schema;
use schemars::transform::{Transform, transform_subschemas};
use serde_json::{Value, json};

use super::labels::{INSTANCE_LABEL, MANAGED_BY_LABEL, NAME_LABEL};

const DNS_LABEL: &str = "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?";
const LABEL_VALUE: &str = "[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?";
const PORT: &str = ":[1-9][0-9]{0,4}";
const PATH_PART: &str = "[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*";
const TAG: &str = "[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}";
const RELEASE: &str = "^v?[0-9]{1,4}[.][0-9]{1,4}[.][0-9]{1,4}([^0-9]|$)";
const SUPPORTED_RELEASE: &str = "^v?1[.](16|17|18|19)[.]";

/// Karmada's own limit.
const MAX_CLUSTER_NAME: usize = 48;
/// With such a name, a cluster's Secret and ServiceAccount would clash with those of another cluster's impersonator.
const RESERVED_CLUSTER_NAME: &str = "(^|-)impersonator$";

#[derive(serde::Serialize)]
pub struct Rule {
    rule: String,
    message: String,
}

pub fn rule(rule: impl Into<String>, message: impl Into<String>) -> Rule {
    Rule { rule: rule.into(), message: message.into() }
}

impl Transform for Rule {
    fn transform(&mut self, schema: &mut Schema) {
        let rules = schema.ensure_object().entry("x-kubernetes-validations").or_insert(json!([]));
        if let Value::Array(rules) = rules {
            rules.push(json!(self));
        }
    }
}

fn string_format(schema: &mut Schema, max_length: usize, pattern: &str, message: &str) {
    schema.insert("maxLength".into(), max_length.into());
    rule(format!("self.matches(r'^({pattern})$')"), message).transform(schema);
}

fn nested<'a>(schema: &'a mut Schema, pointer: &str) -> Option<&'a mut Schema> {
    schema.pointer_mut(pointer)?.try_into().ok()
}

fn key_rule(schema: &mut Schema, test: &str, message: &str) {
    schema.insert("maxProperties".into(), 64.into());
    rule(format!("self.all(key, {test})"), message).transform(schema);
}

fn dns_name() -> String {
    format!("{DNS_LABEL}([.]{DNS_LABEL})*")
}

fn host() -> String {
    format!(r"({}|\[[0-9A-Fa-f:.]+\])", dns_name())
}

pub fn release_rules(schema: &mut Schema) {
    rule(
        format!("has(self.version) || self.tag.matches('{RELEASE}')"),
        "tag does not begin with a Karmada release: set version to the release behind it, such as v1.18.2",
    )
    .transform(schema);
    rule(
        format!(
            "has(self.version) ? self.version.matches('{SUPPORTED_RELEASE}') \
             : !self.tag.matches('{RELEASE}') || self.tag.matches('{SUPPORTED_RELEASE}')"
        ),
        "this Karmada release is not supported: set tag, or version, to a v1.16, v1.17, v1.18 or v1.19 release",
    )
    .transform(schema);
}

pub fn tag(schema: &mut Schema) {
    string_format(
        schema,
        128,
        TAG,
        "must be an image tag: letters, digits, '_', '.' and '-', not beginning with '.' or '-'",
    );
}

pub fn registry(schema: &mut Schema) {
    string_format(
        schema,
        200,
        &format!("{}({PORT})?(/{PATH_PART})*/?", host()),
        "must be host[:port][/path] with a lower-case path, and without https:// or a tag",
    );
    // Container runtimes read any other first segment as an account on Docker Hub.
    rule(
        "self.matches('^(localhost(/|$)|[^/]*[.:])')",
        "must begin with a host that has a dot or a port, or with localhost; for Docker Hub write docker.io/NAME",
    )
    .transform(schema);
}

pub fn image(schema: &mut Schema) {
    let digest = "@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})";
    string_format(
        schema,
        512,
        &format!("({}({PORT})?/)?{PATH_PART}(/{PATH_PART})*(:{TAG}({digest})?|{digest})", host()),
        "must be a full reference with a tag or a digest, such as registry.example.com/karmada-webhook:v1.18.2",
    );
}

pub fn object_name(schema: &mut Schema) {
    let label = "[a-z0-9]([a-z0-9-]*[a-z0-9])?";
    string_format(
        schema,
        253,
        &format!("{label}([.]{label})*"),
        "must be an object's name: lower-case letters, digits, '-' and '.'",
    );
}

pub fn uid(schema: &mut Schema) {
    let remedy = "must be a UID, as `kubectl get namespace kube-system -o jsonpath={.metadata.uid}` prints it";
    string_format(schema, 64, "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", remedy);
}

pub fn label_key(schema: &mut Schema) {
    let remedy = "must be like a label's key: an optional DNS name and '/', then letters, digits, '-', '_' and '.'";
    string_format(schema, 317, &format!("([a-z0-9]([a-z0-9.-]*[a-z0-9])?/)?{LABEL_VALUE}"), remedy);
}

pub fn label_value(schema: &mut Schema) {
    let remedy = "must have at most 63 letters, digits, '-', '_' and '.', and begin and end with a letter or digit";
    string_format(schema, 63, &format!("({LABEL_VALUE})?"), remedy);
}

pub fn label_values(schema: &mut Schema) {
    nested(schema, "/items").into_iter().for_each(label_value);
}

pub fn is_cluster_name(field: &str) -> String {
    let inner = MAX_CLUSTER_NAME - 2;
    format!(
        "{field}.matches('^[a-z0-9]([a-z0-9-]{{0,{inner}}}[a-z0-9])?$') && !{field}.matches('{RESERVED_CLUSTER_NAME}')"
    )
}

pub fn cluster_name_remedy() -> String {
    format!("must have at most {MAX_CLUSTER_NAME} lower-case letters, digits and dashes, and not end in impersonator")
}

pub fn cluster_name(schema: &mut Schema) {
    schema.insert("maxLength".into(), 253.into());
    rule(is_cluster_name("self"), cluster_name_remedy()).transform(schema);
}

pub fn namespace_patterns(schema: &mut Schema) {
    if let Some(pattern) = nested(schema, "/items") {
        string_format(
            pattern,
            63,
            "[a-z0-9-]*[a-z0-9*]",
            "must be a namespace, or the start of one and a *, as in cluster-*",
        );
    }
}

pub fn duration(schema: &mut Schema) {
    string_format(
        schema,
        32,
        "([0-9]{1,5}[hms]){1,3}",
        "must be a duration in hours, minutes and seconds, such as 90s or 10m",
    );
}

pub fn lifetime(schema: &mut Schema) {
    schema.insert("maxLength".into(), 32.into());
    rule(
        "self.matches('^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$') && self != '' \
         && duration(self) >= duration('3m') && duration(self) <= duration('87600h')",
        "must be a duration from 3m to 87600h in hours, minutes and seconds; write 90 days as 2160h",
    )
    .transform(schema);
}

pub fn file_path(schema: &mut Schema) {
    let part = "[A-Za-z0-9_-][A-Za-z0-9._-]*";
    rule(
        format!("self.matches('^{part}(/{part})*$')"),
        "must be a path of letters, digits, '.', '_' and '-', with no slash at either end",
    )
    .transform(schema);
}

pub fn one_destination(schema: &mut Schema) {
    rule("has(self.s3) != has(self.claimRef)", "set either s3 or claimRef").transform(schema);
}

pub fn auth_has_its_secret(schema: &mut Schema) {
    rule(
        "has(self.secretRef) == (has(self.auth) && self.auth != 'none')",
        "auth and secretRef go together: set both, or neither",
    )
    .transform(schema);
}

pub fn address(schema: &mut Schema) {
    string_format(
        schema,
        260,
        &format!("{}({PORT})?", host()),
        "must be host or host:port without https://; write an IPv6 address in brackets",
    );
}

pub fn etcd_endpoints(schema: &mut Schema) {
    if let Some(endpoint) = nested(schema, "/items") {
        string_format(endpoint, 270, &format!("https://{}{PORT}", host()), "must be https://host:port");
    }
}

pub fn subject_names(schema: &mut Schema) {
    if let Some(name) = nested(schema, "/items") {
        let pattern = format!("([*][.])?{}|[0-9A-Fa-f:.]+", dns_name());
        string_format(name, 253, &pattern, "must be a DNS name or an IP address, without a scheme or brackets");
    }
}

pub fn storage_size(schema: &mut Schema) {
    schema.remove("x-kubernetes-int-or-string");
    schema.insert("type".into(), "string".into());
    string_format(schema, 32, "[1-9][0-9]{0,6}([.][0-9]{1,3})?[MGT]i?", "must be a size with a unit, such as 8Gi");
}

pub fn external_stands_alone(schema: &mut Schema) {
    let fields = schema.get("properties").and_then(Value::as_object).into_iter().flat_map(|fields| fields.keys());
    let others: Vec<_> =
        fields.filter(|field| *field != "external").map(|field| format!("has(self.{field})")).collect();
    rule(
        format!("!has(self.external) || !({})", others.join(" || ")),
        "with external, the operator runs no etcd: remove the other fields of etcd",
    )
    .transform(schema);
}

pub fn extra_args(schema: &mut Schema) {
    key_rule(schema, "key.matches('^[a-z][a-z0-9_-]*$')", "write flag names without dashes in front, as in v: \"4\"");
    rule("!('feature-gates' in self)", "set feature gates in featureGates").transform(schema);
}

pub fn feature_gates(schema: &mut Schema) {
    key_rule(
        schema,
        "key.matches('^[A-Za-z0-9:]+$')",
        "a feature gate's name has only letters and digits, as in Failover: true",
    );
}

pub fn pod_metadata(schema: &mut Schema) {
    key_rule(
        schema,
        &format!(
            "!(key in ['{NAME_LABEL}', '{INSTANCE_LABEL}', '{MANAGED_BY_LABEL}']) \
             && !key.startsWith('karmada-install.io/')"
        ),
        "the operator sets app.kubernetes.io/name, instance and managed-by, and all of karmada-install.io/: \
         use another key",
    );
}

pub fn resources(schema: &mut Schema) {
    as_in_a_pod(schema);
    // `claims` refers to the pod's `resourceClaims`, which users cannot set here.
    if let Some(Value::Object(fields)) = schema.get_mut("properties") {
        fields.remove("claims");
    }
}

pub fn volumes(schema: &mut Schema) {
    partly_described(schema, json!({"name": {"type": "string"}}));
}

pub fn containers(schema: &mut Schema) {
    let mut reference = schemars::json_schema!({"type": "string"});
    rule("self.matches('^[!-~]*[:@][^/]+$')", "must be a full reference with a tag or a digest")
        .transform(&mut reference);
    reference.insert("maxLength".into(), 512.into());
    partly_described(schema, json!({"name": {"type": "string"}, "image": reference}));
}

/// Describes only the `required` fields of a list's items. The whole schema of a Volume or a Container, repeated for
/// every component, would make the CRD too large for `kubectl apply`. `desired::extras` checks the other fields.
fn partly_described(list: &mut Schema, required: Value) {
    let names = Vec::from_iter(required.as_object().into_iter().flat_map(|fields| fields.keys()));
    let item = json!({"type": "object", "required": names, "properties": required, "x-kubernetes-preserve-unknown-fields": true});
    list.insert("items".into(), item);
}

/// Drops Kubernetes' own field descriptions. They repeat for every component, which would make the CRD too large for
/// `kubectl apply`.
pub fn as_in_a_pod(schema: &mut Schema) {
    transform_subschemas(
        &mut |inner: &mut Schema| {
            inner.remove("description");
            as_in_a_pod(inner);
        },
        schema,
    );
}
