//! When a rotation of the CAs takes its next step. [`crate::pki::rotation`] computes the files of each step.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::decision::{Action, Decision};
use crate::api::{KarmadaMember, Reason, SyncMode};
use crate::desired::Desired;
use crate::karmada::KarmadaCluster;
use crate::object::Kind;
use crate::observed::Observed;
use crate::pki::rotation::{self, Phase, RotationRequest};
use crate::pki::{Authority, SecretData};
use crate::progress::{DONE, Error, Outcome, REQUEUE, waiting};
use crate::state::{KeysSecret, Rotation, State};

const TRUSTING: &str = "step 1 of 3, trusting the new CAs";

pub fn is_under_way(keys: &KeysSecret) -> bool {
    rotation::phase(&keys.files) != Phase::Settled
}

/// Whether the current step has lasted for `spec.certificates.overlap`.
pub fn has_overlapped(desired: &Desired, keys: &KeysSecret, now: Timestamp) -> bool {
    let lasted = keys.state.rotation.last_step.and_then(|since| Duration::try_from(now.duration_since(since)).ok());
    lasted.is_none_or(|lasted| lasted >= desired.ca_overlap)
}

/// Begins a rotation that is requested or due. With an expired CA nothing works, so the first step is skipped.
pub fn begin(
    desired: &Desired,
    keys: &KeysSecret,
    user_ca: Option<&Authority>,
    observed: &Observed,
) -> Result<Decision, Error> {
    let handled = &keys.state.rotation.request;
    let latest = desired.rotation_request().or(handled.clone());
    let request = RotationRequest { user_ca, is_requested: latest != *handled, validity: desired.ca_validity };
    // A rotation ends every old kubeconfig and the way back, so the user must first finish the adoption.
    if desired.adoption.is_some() && !request.is_requested && !rotation::has_expired_ca(&keys.keys, observed.now) {
        return Ok(Decision::new(DONE));
    }
    let mut steps = Vec::from_iter(rotation::begin(&keys.files, &request, observed.now)?);
    let request = if steps.is_empty() { handled.clone() } else { latest };
    let files = steps.first().unwrap_or(&keys.files);
    if rotation::phase(files) == Phase::Trusting && rotation::has_expired_ca(&keys.keys, observed.now) {
        steps.push(rotation::advance(files));
    }
    Ok(take(steps, &keys.state, Rotation { request, last_step: Some(observed.now) }, DONE))
}

/// Takes the next step once every pod and member has the certificates of the step before. `members` is `None` unless
/// every pod has the current files, and every CA bundle inside Karmada is current.
pub fn advance(
    desired: &Desired,
    keys: &KeysSecret,
    members: Option<&[KarmadaMember]>,
    observed: &Observed,
) -> Decision {
    let step = match rotation::phase(&keys.files) {
        Phase::Settled => return Decision::new(DONE),
        Phase::Trusting => TRUSTING,
        Phase::Signing => "step 2 of 3, signing with the new CAs",
    };
    let wait = |what: &str| Decision::new(waiting(Reason::RotatingCA, format!("{step}: waiting for {what}")));
    let Some(members) = members else { return wait("the pods") };
    if !has_overlapped(desired, keys, observed.now) {
        return wait("spec.certificates.overlap to pass");
    }
    let trust = keys.keys.trust();
    if let Some(member) = members.iter().find(|member| lags(member, &desired.names.install, &trust)) {
        let name = member.name_any();
        return wait(&format!("the agent or the estimator of KarmadaMember {name}; if its cluster is gone, delete it"));
    }
    let rotation = Rotation { last_step: Some(observed.now), ..keys.state.rotation.clone() };
    take(vec![rotation::advance(&keys.files)], &keys.state, rotation, REQUEUE)
}

/// An adopted install comes with agents that the operator has not installed.
pub fn must_check_agents(keys: &KeysSecret) -> bool {
    keys.state.adoption.is_some() && rotation::phase(&keys.files) == Phase::Trusting
}

/// An agent never updates its CA. So the next step would lock out every agent that no KarmadaMember manages.
pub fn wait_for_unmanaged_agents(clusters: &[KarmadaCluster]) -> Outcome {
    let unmanaged = clusters.iter().find(|cluster| cluster.spec.sync_mode == "Pull" && cluster.manager().is_none());
    unmanaged.map_or(DONE, |cluster| {
        let id = Kind::Cluster.id(&cluster.metadata);
        let message =
            format!("{TRUSTING}: the agent of {id} would be locked out; create a KarmadaMember for that cluster");
        waiting(Reason::RotatingCA, message)
    })
}

/// Stores the files of the last step, and emits an Event for each step.
fn take(mut steps: Vec<SecretData>, state: &State, rotation: Rotation, outcome: Outcome) -> Decision {
    let event = |files: &SecretData| {
        let message = match rotation::phase(files) {
            Phase::Trusting => "the new CAs are trusted beside the old ones",
            Phase::Signing => "the new CAs sign; fetch the admin kubeconfig again",
            Phase::Settled => "the old CAs are no longer trusted",
        };
        Action::EmitEvent(Reason::RotatingCA, message.into())
    };
    let mut next = state.clone();
    next.rotation = rotation;
    let (actions, keys) = (steps.iter().map(event).collect(), steps.pop());
    Decision { state: keys.is_some().then_some(next), keys, actions, outcome }
}

fn lags(member: &KarmadaMember, install: &str, trust: &str) -> bool {
    let settings = &member.spec.settings;
    let has_estimator = settings.estimator.as_ref().is_some_and(|estimator| estimator.enabled == Some(true));
    // Without a kubeconfig, the operator cannot repair an agent that it has locked out. So it waits for such an agent
    // even if it knows nothing about it yet.
    let may_have_manifest = member.spec.kubeconfig_secret_ref.is_none() && member.spec.cluster_id.is_some();
    member.spec.install_ref.name == install
        && member.metadata.deletion_timestamp.is_none()
        && (settings.sync_mode == SyncMode::Pull || has_estimator)
        && member.status.as_ref().and_then(|status| status.trust.as_ref()).map_or(may_have_manifest, |had| had != trust)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::tests::desired;
    use crate::observed::tests::{at, observed};
    use crate::pki::Keys;
    use crate::progress::NotReady;
    use crate::state::tests::served;

    fn keys_secret(state: State, files: SecretData) -> KeysSecret {
        let keys = Keys::load(&files).unwrap().into();
        KeysSecret { state, keys, stored_files: files.clone(), files, metadata: Default::default() }
    }

    /// Keys that were made at time 0. The tests run at time 1000.
    fn keys(validity_seconds: u64) -> KeysSecret {
        keys_secret(served(json!({})), Keys::generate(Duration::from_secs(validity_seconds), at(0)).unwrap())
    }

    #[test]
    fn a_rotation_begins_once_for_each_request_and_skips_a_step_if_a_ca_has_expired() {
        for (validity, handled, requested, phase) in [
            (9000, None, None, None),
            (9000, None, Some("1"), Some(Phase::Trusting)),
            (9000, Some("1"), Some("1"), None),
            (9000, Some("1"), None, None),
            (1200, None, None, Some(Phase::Trusting)),
            (900, None, None, Some(Phase::Signing)),
        ] {
            let mut keys = keys(validity);
            keys.state.rotation.request = handled.map(Into::into);
            let decision =
                begin(&desired(json!({"certificates": {"rotate": requested}})), &keys, None, &observed()).unwrap();
            assert_eq!(decision.keys.as_ref().map(rotation::phase), phase, "{validity} {handled:?} {requested:?}");
            let stored = decision.state.map(|state| state.rotation.request);
            assert_eq!(stored, phase.map(|_| requested.map(Into::into)));
        }
    }

    #[test]
    fn an_adopted_ca_is_rotated_only_on_request_or_once_it_has_expired() {
        for (validity, requested, begins) in [(1200, None, false), (1200, Some("1"), true), (900, None, true)] {
            let spec = json!({"registry": "r.io", "adoptFrom": {"installer": "Karmadactl"}, "certificates": {"rotate": requested}});
            assert_eq!(begin(&desired(spec), &keys(validity), None, &observed()).unwrap().keys.is_some(), begins);
        }
    }

    #[test]
    fn a_rotation_waits_for_a_pull_cluster_that_no_member_manages() {
        for (mode, member, waits) in [("Pull", None, true), ("Pull", Some("edge"), false), ("Push", None, false)] {
            let annotations = member.map(|name| json!({crate::api::MEMBER_LABEL: name}));
            let cluster = json!({"metadata": {"name": "edge", "annotations": annotations}, "spec": {"syncMode": mode}});
            assert_eq!(wait_for_unmanaged_agents(&[serde_json::from_value(cluster).unwrap()]) != DONE, waits);
        }
    }

    #[test]
    fn a_step_waits_for_the_pods_the_overlap_and_every_member_with_certificates() {
        let begun = begin(&desired(json!({"certificates": {"rotate": "1"}})), &keys(9000), None, &observed()).unwrap();
        let keys = keys_secret(begun.state.unwrap(), begun.keys.unwrap());
        let member = |install: &str, mode: &str, trust: &str| {
            let spec = json!({"installRef": {"name": install}, "kubeconfigSecretRef": {"name": "a"}, "syncMode": mode});
            let member = json!({"metadata": {"name": "edge"}, "spec": spec, "status": {"trust": trust}});
            Some(vec![serde_json::from_value::<KarmadaMember>(member).unwrap()])
        };
        let without_status = |mut spec: serde_json::Value| {
            (spec["installRef"], spec["syncMode"]) = (json!({"name": "demo"}), json!("Pull"));
            Some(vec![KarmadaMember::new("shop", serde_json::from_value(spec).unwrap())])
        };
        for (overlap, members, awaited) in [
            ("0s", None, Some("the pods")),
            ("1h", Some(vec![]), Some("overlap")),
            ("0s", member("demo", "Pull", "old"), Some("KarmadaMember edge")),
            ("0s", member("demo", "Pull", &keys.keys.trust()), None),
            ("0s", member("demo", "Push", "old"), None),
            ("0s", without_status(json!({"clusterID": "1"})), Some("KarmadaMember shop")),
            ("0s", without_status(json!({})), None),
            ("0s", without_status(json!({"clusterID": "1", "kubeconfigSecretRef": {"name": "a"}})), None),
            ("0s", member("other", "Pull", "old"), None),
        ] {
            let desired = desired(json!({"certificates": {"overlap": overlap}}));
            let decision = advance(&desired, &keys, members.as_deref(), &observed());
            let message = NotReady::of(&decision.outcome).map(|found| found.message).unwrap_or_default();
            assert!(message.contains(awaited.unwrap_or_default()), "{message}");
            assert_eq!(decision.keys.as_ref().map(rotation::phase), awaited.is_none().then_some(Phase::Signing));
        }
    }
}
