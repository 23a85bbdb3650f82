//! Validates a resource offline against its CRD, as the API server would.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::api;
use crate::desired::is_dns_label;
use crate::object::Kind;

/// A field's path, and what is wrong there.
pub type FieldError = (String, String);

pub fn validate<R: DeserializeOwned>(kind: &Kind, mut resource: Value) -> Result<R, Vec<FieldError>> {
    let crd = api::crds().into_iter().find(|crd| crd.spec.names.kind == kind.name());
    let mut schema = json!(crd)["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take();
    // The API server validates these fields even though the CRD does not describe them.
    schema["required"] = json!(["apiVersion", "kind", "metadata", "spec"]);
    schema["properties"]["apiVersion"] = json!({"type": "string", "enum": [kind.api_version()]});
    schema["properties"]["kind"] = json!({"type": "string", "enum": [kind.name()]});
    schema["properties"]["metadata"] = metadata_schema();
    resource.as_object_mut().map(|fields| fields.remove("status"));

    let mut errors = Vec::new();
    check(&schema, &resource, "", &mut errors);
    // Like the API server, run the CEL rules only on an object that matches the schema.
    if errors.is_empty() {
        let failed_rules = kube_cel::Validator::new().validate(&schema, &resource, None).err();
        errors.extend(
            failed_rules
                .into_iter()
                .flat_map(kube_cel::ValidationErrors::into_vec)
                .map(|error| (error.field_path, error.message)),
        );
        // Keep only the first failed rule of a field. It is the most useful one, as in the API server's answer.
        errors.dedup_by(|later, first| later.0 == first.0);
    }
    if resource["metadata"]["namespace"].as_str().is_some_and(|namespace| !is_dns_label(namespace)) {
        errors.push(("metadata.namespace".into(), "must have at most 63 lower-case letters, digits and dashes".into()));
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    serde_json::from_value(resource).map_err(|error| vec![("metadata".into(), error.to_string())])
}

fn metadata_schema() -> Value {
    let (text, texts) =
        (json!({"type": "string"}), json!({"type": "object", "additionalProperties": {"type": "string"}}));
    let mut fields = json!({"name": text, "namespace": text, "labels": texts, "annotations": texts});
    let unchecked = "uid resourceVersion generation generateName selfLink creationTimestamp deletionTimestamp \
                  deletionGracePeriodSeconds finalizers ownerReferences managedFields";
    unchecked.split(' ').for_each(|name| fields[name] = json!({}));
    json!({"type": "object", "required": ["name"], "properties": fields})
}

fn check(schema: &Value, value: &Value, path: &str, errors: &mut Vec<FieldError>) {
    if let Some(message) = wrong_type(schema, value).or_else(|| out_of_bounds(schema, value)) {
        return errors.push((path.into(), message));
    }
    match value {
        _ if schema.is_null() => {}
        Value::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| check(&schema["items"], item, &format!("{path}[{index}]"), errors));
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                match schema["properties"].as_object() {
                    Some(known) if !known.contains_key(name) => {
                        errors.push((child_path(path, name), unknown_field(name, known)))
                    }
                    Some(known) => check(&known[name], field, &child_path(path, name), errors),
                    None => check(&schema["additionalProperties"], field, &child_path(path, name), errors),
                }
            }
            let missing = strings(&schema["required"]).filter(|name| !fields.contains_key(*name));
            errors.extend(missing.map(|name| (child_path(path, name), "this field is required".into())));
        }
        _ => {}
    }
}

fn child_path(path: &str, key: &str) -> String {
    if path.is_empty() { key.into() } else { format!("{path}.{key}") }
}

fn wrong_type(schema: &Value, value: &Value) -> Option<String> {
    let int_or_string = schema["x-kubernetes-int-or-string"] == true;
    let message = match (schema["type"].as_str().or(int_or_string.then_some("string"))?, value) {
        ("string", Value::String(_))
        | ("boolean", Value::Bool(_))
        | ("array", Value::Array(_))
        | ("object", Value::Object(_)) => return None,
        (wanted, _) if value.is_i64() && (int_or_string || wanted == "integer") => return None,
        ("string", Value::Number(_)) => "YAML reads this as a number; put it in quotes",
        ("string", Value::Bool(_)) => "YAML reads this as true or false; put it in quotes",
        ("string", _) => "must be text",
        ("boolean", _) => "must be true or false, without quotes",
        ("integer", _) => "must be a whole number, without quotes",
        ("array", _) => "must be a list",
        _ => {
            let fields = schema["properties"]
                .as_object()
                .map(|known| known.keys().map(String::as_str).collect::<Vec<_>>().join(", "));
            return Some(fields.map_or("must be a map".into(), |fields| {
                format!("must be a map of `field: value`, with the fields {fields}")
            }));
        }
    };
    Some(message.into())
}

fn out_of_bounds(schema: &Value, value: &Value) -> Option<String> {
    if schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
        let allowed: Vec<_> = strings(&schema["enum"]).collect();
        return Some(format!("must be {}{}", if allowed.len() > 1 { "one of " } else { "" }, allowed.join(", ")));
    }
    let (size, min, max, unit) = match value {
        Value::String(text) => (text.chars().count() as f64, "minLength", "maxLength", " characters"),
        Value::Array(items) => (items.len() as f64, "minItems", "maxItems", " items"),
        Value::Object(fields) => (fields.len() as f64, "minProperties", "maxProperties", " entries"),
        _ => (value.as_f64()?, "minimum", "maximum", ""),
    };
    let verb = if unit.is_empty() { "be" } else { "have" };
    let int32 = (schema["format"] == "int32").then_some(f64::from(i32::MAX));
    let too_small =
        schema[min].as_f64().filter(|min| size < *min).map(|min| format!("must {verb} at least {min}{unit}"));
    too_small.or(schema[max]
        .as_f64()
        .or(int32)
        .filter(|max| size > *max)
        .map(|max| format!("must {verb} at most {max}{unit}")))
}

fn unknown_field(name: &str, known: &Map<String, Value>) -> String {
    let similarity =
        |field: &String| strsim::jaro(&name[..name.floor_char_boundary(64)].to_lowercase(), &field.to_lowercase());
    match known.keys().filter(|field| similarity(field) > 0.75).max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
        Some(field) => format!("unknown field; did you mean {field}?"),
        None => format!(
            "unknown field; the fields here are {}",
            known.keys().map(String::as_str).collect::<Vec<_>>().join(", ")
        ),
    }
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
