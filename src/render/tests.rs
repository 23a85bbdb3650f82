use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::host::Host;
use super::karmada::Karmada;
use super::pod::RunAs;
use crate::object::{Digest, Kind, text_map};
use crate::plan::tests::plan;
use crate::plan::{Plan, ServiceAddresses};
use crate::release::crds;

/// Everything that a resource leads to, or `None` if it is refused.
fn outcome(resource: &Value) -> Option<String> {
    let plan = Plan::new(&serde_json::from_value(resource.clone()).ok()?).ok()?;
    let host = Host { plan: &plan, owner: None };
    let workloads = plan.components().map(|c| host.workload(c, RunAs::in_namespace(&text_map([])), None).unwrap());
    let objects: Vec<_> = host.surroundings().into_iter().chain(workloads).map(|object| object.value()).collect();
    let outside_names = plan.exposure.names(&ServiceAddresses::default());
    let run_as = RunAs::in_namespace(&text_map([]));
    let backup = plan.backup.as_ref().map(|backup| {
        let pod = host.backup_pod(&host.id(Kind::Pod, "a"), &backup.location, &backup.image, run_as).value();
        json!([pod, backup.keep, backup.last_due(Timestamp::UNIX_EPOCH + Duration::from_hours(100))])
    });
    let restore = plan.restore.as_ref().map(|restore| json!([host.restore_pod(restore, run_as).value(), restore.from]));
    let certificates =
        json!([plan.validity, plan.ca_secret, plan.ca_validity, plan.ca_overlap, plan.rotation_request()]);
    let member_images = [&plan.agent.image, &plan.estimator.image];
    Some(json!([objects, outside_names, member_images, certificates, plan.crds, backup, restore]).to_string())
}

/// The paths of the fields that `value` sets and `schema` describes.
fn fields(schema: &Value, value: Option<&Value>) -> Vec<String> {
    let described = schema["properties"].as_object().into_iter().flatten();
    let set = described.filter(|(name, _)| value.is_none_or(|value| value.get(name).is_some()));
    set.flat_map(|(name, schema)| {
        let is_kubernetes_type = ["affinity", "resources"].contains(&name.as_str());
        let below = if is_kubernetes_type { vec![] } else { fields(schema, value.map(|value| &value[name])) };
        below.into_iter().chain([String::new()]).map(move |path| format!("/{name}{path}"))
    })
    .collect()
}

#[test]
fn every_field_has_an_example_in_which_removing_it_has_an_effect() {
    let schema =
        &json!(crate::api::crds()[0])["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let name = |path: &str| path.rsplit_once('/').unwrap().1.to_owned();
    let mut unproven: BTreeSet<_> = fields(schema, None).iter().map(|path| name(path)).collect();
    for file in std::fs::read_dir("examples").unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
    {
        let example: Value = serde_saphyr::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        if example["kind"] != "KarmadaInstall" {
            continue;
        }
        let whole = outcome(&example);
        assert!(whole.is_some(), "{file:?}");
        for path in fields(schema, Some(&example["spec"])) {
            let mut without = example.clone();
            without["spec"]
                .pointer_mut(path.rsplit_once('/').unwrap().0)
                .unwrap()
                .as_object_mut()
                .unwrap()
                .remove(&name(&path));
            if outcome(&without) != whole {
                unproven.remove(&name(&path));
            }
        }
    }
    // These two steer the controller rather than any object; the API-server tests cover them.
    assert_eq!(Vec::from_iter(unproven), ["deletionPolicy", "suspend"]);
}

#[test]
fn a_crd_with_several_versions_converts_through_this_installs_webhook() {
    let plan = plan(json!({}));
    let karmada = Karmada { plan: &plan, ca_certificate: "CA", keys_fingerprint: Digest::default() };
    let rendered: Vec<_> = crds::tests::sample().iter().map(|crd| karmada.crd(crd).value()["spec"].take()).collect();
    let client = json!({"url": "https://demo-karmada-webhook.karmada.svc:443/convert", "caBundle": "Q0E="});
    assert_eq!(rendered[0]["conversion"], json!({"strategy": "None"}));
    assert_eq!(rendered[1]["conversion"]["webhook"]["clientConfig"], client);
    assert_eq!(rendered[1]["versions"][1]["name"], "v1alpha2");
}
