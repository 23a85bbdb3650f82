//! Builds the ClusterServiceVersion from `description.yaml`, `crds/`, `deploy/` and `examples/`.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{PACKAGE, objects, variable};

pub fn generate() -> Result<Value> {
    let mut csv: Value = serde_saphyr::from_str(include_str!("description.yaml"))?;
    let (version, operator) = (variable("VERSION")?, pinned(&variable("IMG")?)?);
    let (deploy, crds, examples) = (objects("deploy")?, objects("crds")?, objects("examples")?);
    // The shortest example of each kind is the best starting point for a user.
    let example = |crd: &Value| {
        let of_kind = examples.iter().filter(|example| example["kind"] == crd["spec"]["names"]["kind"]);
        let mut example =
            of_kind.min_by_key(|example| example.to_string().len()).context("a kind has no file in examples/")?.clone();
        example["metadata"] = json!({"name": example["metadata"]["name"]});
        Ok(example)
    };

    let metadata = &mut csv["metadata"];
    metadata["name"] = json!(format!("{PACKAGE}.v{version}"));
    metadata["annotations"]["alm-examples"] =
        json!(format!("{:#}", json!(crds.iter().map(example).collect::<Result<Vec<_>>>()?)));
    metadata["annotations"]["containerImage"] = json!(operator);
    // Every release can read what any earlier release stored, so an upgrade may skip versions.
    metadata["annotations"]["olm.skipRange"] = json!(format!("<{version}"));
    let spec = &mut csv["spec"];
    spec["version"] = json!(version);
    spec["icon"] =
        json!([{"mediatype": "image/svg+xml", "base64data": BASE64_STANDARD.encode(include_str!("icon.svg"))}]);
    spec["customresourcedefinitions"] = json!({"owned": crds.iter().map(owned).collect::<Vec<_>>()});
    spec["install"] = json!({"strategy": "deployment", "spec": install(&deploy, &operator)?});
    spec["relatedImages"] = json!([vec![json!({"name": "operator", "image": operator})], operands()?].concat());
    Ok(csv)
}

/// All permissions are namespaced. OLM makes them cluster-wide only in the AllNamespaces install mode.
fn install(deploy: &[Value], image: &str) -> Result<Value> {
    let mut deployment =
        deploy.iter().find(|object| object["kind"] == "Deployment").context("deploy/ has no Deployment")?.clone();
    let pod = &mut deployment["spec"]["template"]["spec"];
    pod["containers"][0]["image"] = json!(image);
    let targets = json!({"name": "WATCH_NAMESPACE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.annotations['olm.targetNamespaces']"}}});
    pod["containers"][0]["env"].as_array_mut().context("the operator has no env")?.push(targets);
    if let Ok(secret) = variable("PULL_SECRET") {
        pod["imagePullSecrets"] = json!([{"name": secret}]);
    }
    let rules: Vec<_> = deploy.iter().filter_map(|role| role["rules"].as_array()).flatten().collect();
    Ok(json!({
        "permissions": [{"serviceAccountName": pod["serviceAccountName"], "rules": rules}],
        "deployments": [{"name": deployment["metadata"]["name"], "label": deployment["metadata"]["labels"], "spec": deployment["spec"]}],
    }))
}

fn owned(crd: &Value) -> Value {
    let (kind, version) = (&crd["spec"]["names"]["kind"], &crd["spec"]["versions"][0]);
    let schema = &version["schema"]["openAPIV3Schema"];
    let descriptors = |part: &str| -> Vec<Value> {
        let fields = schema["properties"][part]["properties"].as_object().into_iter().flatten();
        fields.map(|(name, field)| descriptor(name, field)).collect()
    };
    let children: &[_] = match kind.as_str() {
        Some("KarmadaInstall") => &["Deployment", "StatefulSet", "Service", "Secret", "PodDisruptionBudget", "Pod"],
        Some("KarmadaMember") => &["Deployment", "Service", "Secret"],
        _ => &["Secret"],
    };
    json!({
        "name": crd["metadata"]["name"],
        "kind": kind,
        "version": version["name"],
        "displayName": words(kind.as_str().unwrap_or_default()),
        "description": schema["description"],
        "resources": children.iter().map(|kind| json!({"kind": kind, "version": "v1", "name": ""})).collect::<Value>(),
        "specDescriptors": descriptors("spec"),
        "statusDescriptors": descriptors("status"),
    })
}

fn descriptor(name: &str, field: &Value) -> Value {
    let description = field["description"].as_str().map(|text| text.replace('\n', " "));
    let mut descriptor = json!({"path": name, "displayName": words(name), "description": description});
    match (name, field["type"].as_str()) {
        ("conditions", _) => descriptor["x-descriptors"] = json!(["urn:alm:descriptor:io.kubernetes.conditions"]),
        (_, Some("boolean")) => {
            descriptor["x-descriptors"] = json!(["urn:alm:descriptor:com.tectonic.ui:booleanSwitch"])
        }
        _ => {}
    }
    descriptor
}

/// Turns `imagePullPolicy` into `Image Pull Policy`.
fn words(name: &str) -> String {
    let spaced = |(index, c): (usize, char)| match index {
        0 => c.to_uppercase().to_string(),
        _ if c.is_uppercase() && !name[..index].ends_with(char::is_uppercase) => format!(" {c}"),
        _ => c.to_string(),
    };
    name.char_indices().map(spaced).collect()
}

/// The default images of an install with every add-on, an agent and an estimator. The list covers each Karmada release
/// whose CRDs are in the operator's image.
fn operands() -> Result<Vec<Value>> {
    let on = json!({"enabled": true});
    let installs = include_str!("../crds.sha256").split_whitespace().filter(|word| word.starts_with('v')).flat_map(|release| {
        let name = release.replace('.', "-");
        let install = json!({"tag": release, "components": {"descheduler": on, "search": on, "metricsAdapter": on}});
        let member = json!({"installRef": {"name": name}, "kubeconfigSecretRef": {"name": name}, "syncMode": "Pull", "estimator": on});
        [("KarmadaInstall", install), ("KarmadaMember", member)].map(|(kind, spec)| {
            json!({"apiVersion": "karmada-install.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
        })
    });
    let listed = output(
        Command::new(variable("PROGRAM")?).args(["images", "-f", "-"]),
        &json!(installs.collect::<Vec<_>>()).to_string(),
    )?;
    let images: BTreeSet<_> = str::from_utf8(&listed)?.lines().collect();
    let related = |image: &str| {
        Ok(json!({"name": image.rsplit('/').next().map(|name| name.replace([':', '.'], "-")), "image": pinned(image)?}))
    };
    images.into_iter().map(related).collect()
}

/// Adds the digest if `PIN` is set. The tag stays, because pods refer to the operand images by tag.
fn pinned(image: &str) -> Result<String> {
    if variable("PIN").is_err() || image.contains('@') {
        return Ok(image.into());
    }
    let verify = format!("--tls-verify={}", !image.starts_with("localhost:") && !image.starts_with("127.0.0.1:"));
    let manifest = output(
        Command::new("skopeo").args([
            "--command-timeout=2m",
            "inspect",
            "--raw",
            &verify,
            &format!("docker://{image}"),
        ]),
        "",
    );
    let sum = digest(&SHA256, &manifest.with_context(|| format!("cannot pin {image}"))?);
    Ok(sum.as_ref().iter().fold(format!("{image}@sha256:"), |text, byte| format!("{text}{byte:02x}")))
}

fn output(command: &mut Command, input: &str) -> Result<Vec<u8>> {
    let name = command.get_program().display().to_string();
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().with_context(|| format!("cannot run {name}"))?;
    child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes())).transpose()?;
    let ended = child.wait_with_output()?;
    ensure!(ended.status.success(), "{name} failed");
    Ok(ended.stdout)
}
