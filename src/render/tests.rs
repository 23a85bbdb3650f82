use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::backup::JobPods;
use super::karmada::Karmada;
use super::member::{agent, estimator};
use super::workload::Workloads;
use super::{network, server_files};
use crate::decide::workloads::first_target;
use crate::desired::job::Job;
use crate::desired::tests::{desired, install};
use crate::desired::{Desired, DesiredMember, MemberNames, RunAs, ServiceAddresses};
use crate::kubeconfig::Endpoint;
use crate::object::{Digest, Kind, Object};
use crate::pki::SecretData;
use crate::release::crds;

#[path = "../../tests/cluster/fields.rs"]
mod fields;

/// Returns all output that depends on the spec, or `None` if the spec is refused.
fn outcome(spec: Value) -> Option<String> {
    let desired = Desired::new(&install(spec)).ok()?;
    let run_as = RunAs::default();
    let workloads = Workloads { target: &first_target(&desired, run_as), owner: None };
    let (host, jobs) = (workloads.host(), JobPods { host: workloads.host(), run_as });
    let settings = serde_json::from_value(json!({"syncMode": "Pull"})).unwrap();
    let member = DesiredMember::new(MemberNames::default(), &settings, &desired).ok()?;
    let endpoint = Endpoint { server: "a".into(), ca: "a".into(), insecure: false, proxy: None, tls_server_name: None };

    let mut objects = workloads.manifests().ok()?;
    // The spec Secret holds the whole spec, so every field would change it.
    objects.retain(|object| object.id != host.spec_secret().id);
    objects.extend(network::policies(host, "a"));
    objects.extend(estimator::on_host(&member, None, &SecretData::new(), run_as).ok()?);
    objects.extend(agent::in_member(&member, member.agent.as_ref()?, &endpoint, &SecretData::new(), &[], run_as).ok()?);
    let (backup, pod) = (desired.backup.as_ref(), desired.names.id(Kind::Pod, "a"));
    objects.extend(backup.map(|backup| jobs.backup_pod(&pod, &pod.name, &Job::Take, backup)));
    objects.extend(desired.restore.as_ref().map(|restore| jobs.restore_pod(restore)));
    let schedule =
        backup.map(|backup| (backup.keep, backup.last_due(Timestamp::UNIX_EPOCH + Duration::from_hours(100))));
    let certificates = json!([
        desired.validity,
        desired.ca_secret,
        desired.ca_validity,
        desired.ca_overlap,
        desired.rotation_request()
    ]);
    let security = &desired.security;
    let files = Vec::from_iter(security.user_files().map(|file| (&file.object.name, &file.key)));
    let server = json!([files, format!("{:?}", security.encryption), server_files::authentication(security, None)]);
    let (objects, external_names) =
        (Vec::from_iter(objects.iter().map(Object::value)), desired.exposure.names(&ServiceAddresses::default()));
    Some(
        json!([
            objects,
            external_names,
            certificates,
            server,
            desired.crds,
            format!("{:?} {:?}", desired.recovery, desired.adoption),
            schedule,
            desired.release.to_string()
        ])
        .to_string(),
    )
}

#[test]
fn every_field_changes_some_output_or_is_refused() {
    let mut without_effect = Vec::new();
    for fields::Change { field, before, after } in fields::changes(&json!(crate::api::crds()[0])) {
        let before = outcome(before);
        assert!(before.is_some(), "{field}");
        without_effect.extend((outcome(after) == before).then_some(field));
    }
    // These two fields change what the controller does, not what it renders. The API server tests cover them.
    assert_eq!(without_effect, ["deletionPolicy", "suspend"]);
}

#[test]
fn a_crd_with_several_versions_converts_through_this_installs_webhook() {
    let desired = desired(json!({}));
    let karmada = Karmada { desired: &desired, ca_certificate: "CA", keys_fingerprint: Digest::default() };
    let rendered: Vec<_> = crds::tests::sample().iter().map(|crd| karmada.crd(crd).value()["spec"].take()).collect();
    let client = json!({"url": "https://demo-karmada-webhook.karmada.svc:443/convert", "caBundle": "Q0E="});
    assert_eq!(rendered[0]["conversion"], json!({"strategy": "None"}));
    assert_eq!(rendered[1]["conversion"]["webhook"]["clientConfig"], client);
    assert_eq!(rendered[1]["versions"][1]["name"], "v1alpha2");
}
