use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::host::Host;
use super::karmada::Karmada;
use super::member::{agent, estimator};
use super::pod::RunAs;
use crate::kubeconfig::Endpoint;
use crate::object::{Digest, Kind, Object, text_map};
use crate::pki::Files;
use crate::plan::job::Job;
use crate::plan::tests::{install, plan};
use crate::plan::{MemberNames, MemberPlan, Plan, ServiceAddresses};
use crate::release::crds;

#[path = "../../tests/cluster/fields.rs"]
mod fields;

/// Everything that a spec leads to, or `None` if it is refused.
fn outcome(spec: Value) -> Option<String> {
    let plan = Plan::new(&install(spec)).ok()?;
    let (host, run_as) = (Host { plan: &plan, owner: None }, RunAs::in_namespace(&text_map([])));
    let settings = serde_json::from_value(json!({"syncMode": "Pull"})).unwrap();
    let member = MemberPlan::new(MemberNames::default(), &settings, &plan).ok()?;
    let endpoint = Endpoint { server: "a".into(), ca: "a".into(), insecure: false, proxy: None, tls_server_name: None };

    let mut objects = host.outline(run_as).ok()?;
    // It holds the whole spec, so it would prove any field.
    objects.retain(|object| object.id != host.spec_secret().id);
    objects.extend(estimator::on_host(&member, None, &Files::new(), run_as).ok()?);
    objects.extend(agent::in_member(&member, member.agent.as_ref()?, &endpoint, &Files::new(), &[], run_as).ok()?);
    let (backup, pod) = (plan.backup.as_ref(), host.id(Kind::Pod, "a"));
    objects.extend(backup.map(|backup| host.backup_pod(&pod, &pod.name, &Job::Take, backup, run_as)));
    objects.extend(plan.restore.as_ref().map(|restore| host.restore_pod(restore, run_as)));
    let schedule =
        backup.map(|backup| (backup.keep, backup.last_due(Timestamp::UNIX_EPOCH + Duration::from_hours(100))));
    let certificates =
        json!([plan.validity, plan.ca_secret, plan.ca_validity, plan.ca_overlap, plan.rotation_request()]);
    let (objects, outside_names) =
        (Vec::from_iter(objects.iter().map(Object::value)), plan.exposure.names(&ServiceAddresses::default()));
    Some(json!([objects, outside_names, certificates, plan.crds, schedule, plan.release.to_string()]).to_string())
}

#[test]
fn every_field_changes_some_output_or_is_refused() {
    let mut idle = Vec::new();
    for fields::Change { field, before, after } in fields::changes(&json!(crate::api::crds()[0])) {
        let before = outcome(before);
        assert!(before.is_some(), "{field}");
        idle.extend((outcome(after) == before).then_some(field));
    }
    // These two steer the controller rather than any object; the API-server tests cover them.
    assert_eq!(idle, ["deletionPolicy", "suspend"]);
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
