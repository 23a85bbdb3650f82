//! Generates a changed spec for each field of the KarmadaInstall schema. The unit tests of `render` use it too.

use serde_json::{Value, json};

/// Two specs that differ in one field.
pub struct Change {
    pub field: String,
    pub before: Value,
    pub after: Value,
}

/// Returns one change for each leaf field. `affinity` and `resources` count as leaves.
pub fn changes(crd: &Value) -> Vec<Change> {
    let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let change = |path: Vec<&str>| {
        let mut before = json!({"tag": "v1.18.2", "registry": "a.example.com"});
        let mut place = &mut before;
        for name in &path {
            place.as_object_mut().unwrap().extend(prerequisites(name).as_object().cloned().unwrap());
            place.as_object_mut().unwrap().retain(|_, value| !value.is_null());
            if Some(name) != path.last() {
                place = place.as_object_mut().unwrap().entry(*name).or_insert(json!({}));
            }
        }
        let (mut after, schema) = (before.clone(), path.iter().fold(spec, |schema, name| &schema["properties"][name]));
        *path.iter().fold(&mut after, |place, name| &mut place[name]) = changed_value(&path, schema);
        Change { field: path.join("."), before, after }
    };
    leaves(spec).into_iter().map(change).collect()
}

fn leaves(schema: &Value) -> Vec<Vec<&str>> {
    let mut all = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let below = if ["affinity", "resources"].contains(&name.as_str()) { Vec::new() } else { leaves(field) };
        all.extend(below.is_empty().then(|| vec![name.as_str()]));
        all.extend(below.into_iter().map(|path| [vec![name.as_str()], path].concat()));
    }
    all
}

/// The fields that the parent object must have before the field `name` has any effect.
fn prerequisites(name: &str) -> Value {
    let a = json!({"name": "a"});
    match name {
        "oidc" => json!({name: {"issuerURL": "https://a.example.com", "clientID": "a"}}),
        "extraVolumeMounts" => json!({"extraVolumes": [{"name": "b", "emptyDir": {}}]}),
        "loadBalancerClass" | "loadBalancerSourceRanges" => json!({"serviceType": "LoadBalancer"}),
        "encryption" | "audit" | "networkPolicy" | "failover" | "descheduler" | "search" | "metricsAdapter" => {
            json!({name: {"enabled": true}})
        }
        "external" => json!({name: {"endpoints": ["https://a.example.com:2379"], "secretRef": a}}),
        "backup" => json!({name: {"claimRef": a, "keySecretRef": a}}),
        "restoreFrom" => json!({name: {"claimRef": a, "keySecretRef": a, "file": "a"}}),
        "adoptFrom" => json!({name: {"installer": "Helm", "name": "a"}}),
        "s3" => json!({name: {"endpoint": "https://a.example.com", "bucket": "a", "secretRef": a}, "claimRef": null}),
        "webIdentity" => json!({name: {"roleARN": "a"}}),
        "recovery" => json!({name: {"fromMember": 0, "request": "a"}}),
        "crds" => json!({name: {"configMapRef": a}}),
        "url" => json!({name: "https://a.invalid/a", "sha256": "a".repeat(64), "configMapRef": null}),
        "caSecretRef" | "configSecretRef" | "policyConfigMapRef" => json!({name: a}),
        "nodePort" => json!({"serviceType": "NodePort"}),
        "version" => json!({name: "v1.18.0", "tag": "a"}),
        _ => json!({}),
    }
}

/// A value that differs from the default and from what `prerequisites` sets.
fn changed_value(path: &[&str], schema: &Value) -> Value {
    let zone = json!({"matchExpressions": [{"key": "zone", "operator": "Exists"}]});
    match *path.last().unwrap() {
        "prefix" => json!(if path.contains(&"s3") { "b" } else { "/b" }),
        "tag" | "version" => json!("v1.18.1"),
        "registry" | "externalAddress" => json!("b.example.com"),
        "image" | "etcdutlImage" => json!("b.example.com/b:b"),
        "endpoint" | "stsEndpoint" | "url" | "issuerURL" => json!("https://b.invalid"),
        "endpoints" => json!(["https://b.example.com:2379"]),
        "extraSANs" => json!(["b.example.com"]),
        "sha256" => json!("b".repeat(64)),
        "installer" => json!("KarmadaOperator"),
        "registryLayout" => json!("Upstream"),
        "imagePullPolicy" => json!("Always"),
        "imagePullSecrets" => json!([{"name": "b"}]),
        "serviceType" => json!("LoadBalancer"),
        "deletionPolicy" => json!("Delete"),
        "nodePort" => json!(31443),
        "size" => json!("9Gi"),
        "schedule" => json!("0 3 * * *"),
        "validity" | "caValidity" | "overlap" => json!("100h"),
        "enabled" | "anonymous" => json!(false),
        "after" => json!("1h"),
        "loadBalancerSourceRanges" => json!(["192.0.2.0/24"]),
        "apiServerFrom" | "metricsFrom" => json!([{"ipBlock": {"cidr": "192.0.2.0/24"}}]),
        "extraVolumes" => json!([{"name": "b", "emptyDir": {}}]),
        "extraVolumeMounts" => json!([{"name": "b", "mountPath": "/b"}]),
        "env" => json!([{"name": "B", "value": "b"}]),
        "sidecarContainers" => json!([{"name": "b", "image": "b.example.com/b:b"}]),
        "featureGates" => json!({"B": true}),
        "extraArgs" | "nodeSelector" | "podLabels" | "podAnnotations" | "annotations" => json!({"b": "b"}),
        "resources" => json!({"limits": {"memory": "1Gi"}}),
        "tolerations" => json!([{"operator": "Exists"}]),
        "affinity" => {
            json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [zone]}}})
        }
        "topologySpreadConstraints" => {
            json!([{"topologyKey": "b", "maxSkew": 2, "whenUnsatisfiable": "ScheduleAnyway"}])
        }
        _ if schema["type"] == "string" => json!("b"),
        _ if schema["type"] == "integer" => json!(3),
        _ if schema["type"] == "boolean" => json!(true),
        _ => panic!("give {path:?} a value here"),
    }
}
