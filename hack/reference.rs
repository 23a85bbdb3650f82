//! Prints the field reference from the CRDs on standard input.

use anyhow::Result;
use serde_json::Value;

/// Kubernetes documents the fields inside these types, so the reference does not list them.
const KUBERNETES_TYPES: [&str; 11] = [
    "affinity",
    "resources",
    "tolerations",
    "topologySpreadConstraints",
    "conditions",
    "extraVolumes",
    "extraVolumeMounts",
    "env",
    "sidecarContainers",
    "apiServerFrom",
    "metricsFrom",
];

fn main() -> Result<()> {
    println!(
        "# Field reference\n\n`make generate` writes this page from the CRDs. `kubectl explain` has the same text."
    );
    let crds: Vec<Value> = serde_saphyr::from_str_multiple(&std::io::read_to_string(std::io::stdin())?)?;
    let mut listed = Vec::new();
    for crd in &crds {
        let (kind, schema) =
            (text(&crd["spec"]["names"]["kind"]), &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]);
        println!("\n## {kind}\n\n{}\n\n| Field | Type | Meaning |\n|---|---|---|", text(&schema["description"]));
        for part in ["spec", "status"] {
            list(&kind, part, &schema["properties"][part], &mut listed);
        }
    }
    Ok(())
}

/// `listed` holds the objects printed so far. A later object with the same schema refers to the first one.
fn list<'a>(kind: &str, path: &str, object: &'a Value, listed: &mut Vec<(String, &'a Value)>) {
    for (name, field) in object["properties"].as_object().into_iter().flatten() {
        let (inner, brackets) = field.get("items").map_or((field, ""), |item| (item, "[]"));
        let path = format!("{path}.{name}{brackets}");
        let is_required = object["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into()));
        let is_ours =
            inner["properties"].is_object() && !is_reference(inner) && !KUBERNETES_TYPES.contains(&name.as_str());
        let earlier = listed.iter().find(|(_, shape)| **shape == inner["properties"]).map(|(first, _)| first);
        let shape = earlier.map_or_else(|| type_of(inner), |first| format!("as {first}"));
        let required = if is_required { ", required" } else { "" };
        println!("| `{path}` | {shape}{required} | {} |", text(&field["description"]));
        if is_ours && earlier.is_none() {
            listed.push((format!("{kind}'s `{path}`"), &inner["properties"]));
            list(kind, &path, inner, listed);
        }
    }
}

fn is_reference(field: &Value) -> bool {
    field["properties"].as_object().is_some_and(|fields| fields.keys().eq(["name"]))
}

fn type_of(field: &Value) -> String {
    match field["enum"].as_array() {
        Some(values) => {
            values.iter().filter_map(Value::as_str).map(|value| format!("`{value}`")).collect::<Vec<_>>().join(" or ")
        }
        None if is_reference(field) => "`{name: NAME}`".into(),
        None if field["additionalProperties"].is_object() => "map".into(),
        None => text(&field["type"]),
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
}
