//! Validates a resource offline against its CRD, as the API server would.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSON, JSONSchemaProps as Schema, JSONSchemaPropsOrArray as Items, JSONSchemaPropsOrBool as MapValues,
};
use kube::Resource;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api;
use crate::desired::is_dns_label;
use crate::object::Kind;

/// A field's path, and what is wrong there.
pub type FieldError = (String, String);

struct Rules {
    schema: Schema,
    compiled: kube_cel::CompiledSchema,
}

thread_local! {
    static RULES: RefCell<BTreeMap<Kind, Rc<Rules>>> = RefCell::default();
    static VALIDATOR: kube_cel::Validator = kube_cel::Validator::new();
}

/// Validates and parses the resource. It gets `namespace` if it names none.
pub fn admit<R>(kind: &Kind, mut resource: Value, namespace: &str) -> Result<R, Vec<FieldError>>
where
    R: Resource + DeserializeOwned,
{
    resource.as_object_mut().map(|fields| fields.remove("status"));
    let (Rules { schema, compiled }, mut errors) = (&*rules_of(kind), Vec::new());
    check(schema, &resource, "", &mut errors);
    // Like the API server, run the CEL rules only on an object that matches the schema.
    if errors.is_empty()
        && let Err(failed_rules) = VALIDATOR.with(|validator| validator.validate_compiled(compiled, &resource, None))
    {
        errors.extend(failed_rules.into_vec().into_iter().map(|error| (error.field_path, error.message)));
        // Keep only the first failed rule of a field. It is the most useful one, as in the API server's answer.
        errors.dedup_by(|later, first| later.0 == first.0);
    }
    if resource["metadata"]["namespace"].as_str().is_some_and(|namespace| !is_dns_label(namespace)) {
        errors.push(("metadata.namespace".into(), "must have at most 63 lower-case letters, digits and dashes".into()));
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut parsed =
        serde_json::from_value::<R>(resource).map_err(|error| vec![("metadata".into(), error.to_string())])?;
    parsed.meta_mut().namespace.get_or_insert_with(|| namespace.into());
    Ok(parsed)
}

/// Building the schema and compiling its rules takes far longer than checking a resource, so it is done once for each kind.
fn rules_of(kind: &Kind) -> Rc<Rules> {
    let build = || {
        let schema = schema_of(kind);
        Rc::new(Rules { compiled: kube_cel::compile_schema(&json!(schema)), schema })
    };
    RULES.with_borrow_mut(|known| known.entry(kind.clone()).or_insert_with(build).clone())
}

/// Returns the CRD's schema, with the fields that the API server validates even though the CRD does not describe them.
fn schema_of(kind: &Kind) -> Schema {
    let crd = api::crds().into_iter().find(|crd| crd.spec.names.kind == kind.name());
    let version = crd.and_then(|crd| crd.spec.versions.into_iter().next());
    let mut schema = version.and_then(|version| version.schema?.open_api_v3_schema).unwrap_or_default();
    let constant = |text: &str| Schema { enum_: Some(vec![JSON(text.into())]), ..of_type("string") };
    schema.required = Some(["apiVersion", "kind", "metadata", "spec"].map(String::from).into());
    schema.properties.get_or_insert_default().extend([
        ("apiVersion".into(), constant(kind.api_version())),
        ("kind".into(), constant(kind.name())),
        ("metadata".into(), metadata_schema()),
    ]);
    schema
}

fn metadata_schema() -> Schema {
    let text = || of_type("string");
    let map = || Schema { additional_properties: Some(MapValues::Schema(text().into())), ..of_type("object") };
    let checked = [("name", text()), ("namespace", text()), ("labels", map()), ("annotations", map())];
    let unchecked = "uid resourceVersion generation generateName selfLink creationTimestamp deletionTimestamp \
                     deletionGracePeriodSeconds finalizers ownerReferences managedFields";
    let fields = unchecked.split(' ').map(|name| (name, Schema::default())).chain(checked);
    let properties = Some(fields.map(|(name, schema)| (name.into(), schema)).collect());
    Schema { required: Some(vec!["name".into()]), properties, ..of_type("object") }
}

fn of_type(type_: &str) -> Schema {
    Schema { type_: Some(type_.into()), ..Schema::default() }
}

fn check(schema: &Schema, value: &Value, path: &str, errors: &mut Vec<FieldError>) {
    if let Some(message) = wrong_type(schema, value).or_else(|| out_of_bounds(schema, value)) {
        return errors.push((path.into(), message));
    }
    if let (Value::Array(items), Some(Items::Schema(schema))) = (value, &schema.items) {
        for (index, item) in items.iter().enumerate() {
            check(schema, item, &format!("{path}[{index}]"), errors);
        }
    }
    let Value::Object(fields) = value else { return };
    let path_of = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
    for (name, field) in fields {
        match (&schema.properties, &schema.additional_properties) {
            (Some(known), _) if known.contains_key(name) => check(&known[name], field, &path_of(name), errors),
            _ if schema.x_kubernetes_preserve_unknown_fields == Some(true) => {}
            (Some(known), _) => errors.push((path_of(name), unknown_field(name, known))),
            (None, Some(MapValues::Schema(schema))) => check(schema, field, &path_of(name), errors),
            (None, _) => {}
        }
    }
    let missing = schema.required.iter().flatten().filter(|name| !fields.contains_key(*name));
    errors.extend(missing.map(|name| (path_of(name), "this field is required".into())));
}

fn wrong_type(schema: &Schema, value: &Value) -> Option<String> {
    let int_or_string = schema.x_kubernetes_int_or_string == Some(true);
    let message = match (schema.type_.as_deref().or(int_or_string.then_some("string"))?, value) {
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
        _ => match &schema.properties {
            Some(known) => &format!("must be a map of `field: value`, with the fields {}", names(known)),
            None => "must be a map",
        },
    };
    Some(message.into())
}

fn out_of_bounds(schema: &Schema, value: &Value) -> Option<String> {
    if let Some(allowed) = schema.enum_.as_ref().filter(|allowed| allowed.iter().all(|one| one.0 != *value)) {
        let allowed: Vec<_> = allowed.iter().filter_map(|one| one.0.as_str()).collect();
        return Some(format!("must be {}{}", if allowed.len() > 1 { "one of " } else { "" }, allowed.join(", ")));
    }
    let limits = |min: Option<i64>, max: Option<i64>| [min, max].map(|limit| Some(limit? as f64));
    let (size, [min, max], unit) = match value {
        Value::String(text) => {
            (text.chars().count() as f64, limits(schema.min_length, schema.max_length), " characters")
        }
        Value::Array(items) => (items.len() as f64, limits(schema.min_items, schema.max_items), " items"),
        Value::Object(map) => (map.len() as f64, limits(schema.min_properties, schema.max_properties), " entries"),
        _ => (value.as_f64()?, [schema.minimum, schema.maximum], ""),
    };
    let verb = if unit.is_empty() { "be" } else { "have" };
    let max = max.or((schema.format.as_deref() == Some("int32")).then_some(f64::from(i32::MAX)));
    let too_small = min.filter(|min| size < *min).map(|min| format!("must {verb} at least {min}{unit}"));
    too_small.or(max.filter(|max| size > *max).map(|max| format!("must {verb} at most {max}{unit}")))
}

fn unknown_field(name: &str, known: &BTreeMap<String, Schema>) -> String {
    let name = name[..name.floor_char_boundary(64)].to_lowercase();
    let similarity = |field: &String| strsim::jaro(&name, &field.to_lowercase());
    match known.keys().filter(|field| similarity(field) > 0.75).max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
        Some(field) => format!("unknown field; did you mean {field}?"),
        None => format!("unknown field; the fields here are {}", names(known)),
    }
}

fn names(fields: &BTreeMap<String, Schema>) -> String {
    Vec::from_iter(fields.keys().map(String::as_str)).join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_of_a_schema_is_checked() {
        for (schema, value, expected) in [
            (json!({"minLength": 2}), json!("é"), Some("must have at least 2 characters")),
            (json!({"maxLength": 1}), json!("é"), None),
            (json!({"maxLength": 1}), json!("ab"), Some("must have at most 1 characters")),
            (json!({"minItems": 1}), json!([]), Some("must have at least 1 items")),
            (json!({"maxItems": 1}), json!([1, 2]), Some("must have at most 1 items")),
            (json!({"minProperties": 1}), json!({}), Some("must have at least 1 entries")),
            (json!({"maxProperties": 0}), json!({"a": 1}), Some("must have at most 0 entries")),
            (json!({"minimum": 1}), json!(0), Some("must be at least 1")),
            (json!({"maximum": 5, "format": "int32"}), json!(6), Some("must be at most 5")),
            (json!({"format": "int32"}), json!(1u64 << 31), Some("must be at most 2147483647")),
            (json!({"enum": ["a", "b", null]}), json!("c"), Some("must be one of a, b")),
        ] {
            let parsed = serde_json::from_value(schema.clone()).unwrap();
            assert_eq!(out_of_bounds(&parsed, &value).as_deref(), expected, "{schema}");
        }
    }
}
