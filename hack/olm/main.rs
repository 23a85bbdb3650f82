//! Writes the OLM bundle or catalog into a folder. `hack/olm/run` sets the variables that it reads.

mod csv;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

const PACKAGE: &str = "karmada-install";
const CHANNEL: &str = "stable";

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [what, folder] = arguments.as_slice() else { bail!("usage: olm bundle|catalog FOLDER") };
    let csv = csv::generate()?;
    for (name, text) in if what == "catalog" { catalog(&csv)? } else { bundle(&csv)? } {
        let path = Path::new(folder).join(name);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(path, text)?;
    }
    Ok(())
}

fn variable(name: &str) -> Result<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty()).with_context(|| format!("{name} is not set"))
}

/// Reads the YAML files of a folder, without subfolders. The keys are the file names.
fn files(folder: &str) -> Result<BTreeMap<String, String>> {
    let names = std::fs::read_dir(folder)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    names
        .filter(|name| name.ends_with(".yaml"))
        .map(|name| Ok((name.clone(), std::fs::read_to_string(format!("{folder}/{name}"))?)))
        .collect()
}

fn objects(folder: &str) -> Result<Vec<Value>> {
    let parsed = files(folder)?.into_values().map(|text| serde_saphyr::from_str_multiple::<Value, Vec<_>>(&text));
    Ok(parsed.collect::<Result<Vec<_>, _>>()?.concat())
}

fn bundle(csv: &Value) -> Result<BTreeMap<String, String>> {
    let annotations = [
        ("bundle.mediatype.v1", "registry+v1"),
        ("bundle.manifests.v1", "manifests/"),
        ("bundle.metadata.v1", "metadata/"),
        ("bundle.package.v1", PACKAGE),
        ("bundle.channels.v1", CHANNEL),
        ("bundle.channel.default.v1", CHANNEL),
        ("test.mediatype.v1", "scorecard+v1"),
        ("test.config.v1", "tests/scorecard/"),
    ];
    let annotations =
        BTreeMap::from(annotations.map(|(key, value)| (format!("operators.operatorframework.io.{key}"), value)));
    // Catalog tools recognize a bundle by its image labels. `annotations.yaml` alone is not enough.
    let labels: String = annotations.iter().map(|(key, value)| format!("LABEL {key}={value}\n")).collect();
    let copies = ["manifests", "metadata", "tests"].map(|folder| format!("COPY {folder} /{folder}\n")).concat();

    let mut all: BTreeMap<_, _> =
        files("crds")?.into_iter().map(|(name, text)| (format!("manifests/{name}"), text)).collect();
    all.insert("Dockerfile".into(), format!("FROM scratch\n{labels}{copies}"));
    let services = objects("deploy")?.into_iter().filter(|object| object["kind"] == "Service");
    let services = services.map(|service| {
        (format!("manifests/{}.service.yaml", service["metadata"]["name"].as_str().unwrap_or_default()), service)
    });
    for (name, value) in services.chain([
        (format!("manifests/{PACKAGE}.clusterserviceversion.yaml"), csv.clone()),
        ("metadata/annotations.yaml".into(), json!({"annotations": annotations})),
        ("tests/scorecard/config.yaml".into(), scorecard()),
    ]) {
        all.insert(name, serde_saphyr::to_string(&value)?);
    }
    Ok(all)
}

fn scorecard() -> Value {
    let names = [
        "basic-check-spec",
        "olm-bundle-validation",
        "olm-crds-have-validation",
        "olm-crds-have-resources",
        "olm-spec-descriptors",
        "olm-status-descriptors",
    ];
    let tests = names.map(|name| {
        json!({
            "image": "quay.io/operator-framework/scorecard-test:v1.38.0",
            "entrypoint": ["scorecard-test", name],
            "labels": {"suite": name.split('-').next(), "test": format!("{name}-test")},
        })
    });
    json!({"apiVersion": "scorecard.operatorframework.io/v1alpha3", "kind": "Configuration", "metadata": {"name": "config"}, "stages": [{"parallel": true, "tests": tests}]})
}

/// Builds the catalog from the sources and not from the bundle image, which may exist only in an air-gapped registry.
fn catalog(csv: &Value) -> Result<BTreeMap<String, String>> {
    let (name, annotations, spec) = (&csv["metadata"]["name"], &csv["metadata"]["annotations"], &csv["spec"]);
    let image = variable("BUNDLE_IMG")?;
    let mut metadata = json!({"annotations": annotations, "crdDescriptions": spec["customresourcedefinitions"]});
    for field in
        ["description", "displayName", "installModes", "keywords", "links", "maturity", "minKubeVersion", "provider"]
    {
        metadata[field] = spec[field].clone();
    }
    let kinds = spec["customresourcedefinitions"]["owned"].as_array().into_iter().flatten().map(|crd| {
        let group = crd["name"].as_str().and_then(|name| Some(name.split_once('.')?.1));
        json!({"type": "olm.gvk", "value": {"group": group, "kind": crd["kind"], "version": crd["version"]}})
    });
    let package = json!({"type": "olm.package", "value": {"packageName": PACKAGE, "version": spec["version"]}});
    let properties: Vec<_> = kinds.chain([package, json!({"type": "olm.csv.metadata", "value": metadata})]).collect();
    let related: Vec<_> = spec["relatedImages"]
        .as_array()
        .into_iter()
        .flatten()
        .cloned()
        .chain([json!({"name": "bundle", "image": image})])
        .collect();
    let documents = [
        json!({"schema": "olm.package", "name": PACKAGE, "defaultChannel": CHANNEL, "icon": spec["icon"][0]}),
        json!({"schema": "olm.channel", "package": PACKAGE, "name": CHANNEL, "entries": [{"name": name, "skipRange": annotations["olm.skipRange"]}]}),
        json!({"schema": "olm.bundle", "package": PACKAGE, "name": name, "image": image, "properties": properties, "relatedImages": related}),
    ];
    Ok([(format!("configs/{PACKAGE}/catalog.json"), documents.map(|document| format!("{document:#}\n")).concat())]
        .into())
}
