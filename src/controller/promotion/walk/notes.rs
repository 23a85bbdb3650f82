//! The last steps of a walk. They add no dependency, but tell the user what will happen to the addresses of Services,
//! to autoscaled replicas and to the claims of StatefulSets.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use kube::core::params::ListParams;

use super::state::Walk;
use crate::api::ObjectOutcome::{Planned, Promoted, Reused, Skipped};
use crate::controller::error::{in_karmada, in_member};
use crate::object::Kind;
use crate::progress::Error;
use crate::promotion::{Entry, IncludedBy, notes, policy, services};

/// Names the override of each Service that needs one. A Service that an earlier attempt promoted gets no trial copy,
/// so only Karmada can tell whether it has an override.
pub async fn name_overrides(walk: &mut Walk<'_, '_>) -> Result<(), Error> {
    for entry in walk.entries.iter_mut().filter(|entry| entry.id.kind == Kind::Service) {
        let id = services::override_id(&walk.policy, &entry.id);
        let has_override = match entry.outcome {
            Planned => entry.overrides_ip_families,
            Promoted => walk.scratch.api.metadata(&id).await.map_err(in_karmada)?.is_some(),
            _ => false,
        };
        if has_override {
            entry.notes.push(format!("Karmada's API server lacks its IP family, so the {id} keeps its addresses"));
        }
    }
    Ok(())
}

/// Lists the claims that StatefulSets have created. A claim that is selected, or that another workload mounts, already
/// has an entry and keeps it.
pub async fn list_claims(walk: &mut Walk<'_, '_>) -> Result<(), Error> {
    let has_claims =
        |entry: &Entry| entry.outcome >= Reused && entry.template["spec"]["volumeClaimTemplates"].is_array();
    let mut by_namespace = BTreeMap::<String, Vec<usize>>::new();
    for index in walk.indexes_where(0..walk.entries.len(), has_claims) {
        by_namespace.entry(walk.entries[index].id.namespace().into()).or_default().push(index);
    }
    for (namespace, owners) in by_namespace {
        for claim in
            walk.member.list_metadata(Kind::Claim, &namespace, ListParams::default()).await.map_err(in_member)?
        {
            let id = Kind::Claim.id(&claim);
            let is_owner = |index: &&usize| {
                notes::is_claim_of(&walk.entries[**index].id, &walk.entries[**index].template, &id.name)
            };
            if let Some(&index) = owners.iter().find(is_owner)
                && walk.seen.insert(id.clone())
            {
                let mut entry = Entry::new(id, IncludedBy::Entry { index, declared: false });
                entry.exclude(Skipped, notes::CLAIM_STAYS);
                walk.entries.push(entry);
            }
        }
    }
    Ok(())
}

/// Labels the workloads that have an autoscaler in the member. Otherwise Karmada would reset their replicas each
/// time that the autoscaler changes them.
pub async fn retain_autoscaled_replicas(walk: &mut Walk<'_, '_>) -> Result<(), Error> {
    let is_scalable = |entry: &Entry| entry.outcome == Planned && entry.template["spec"]["replicas"].is_number();
    let namespaces: BTreeSet<_> =
        walk.entries.iter().filter(|entry| is_scalable(entry)).filter_map(|entry| entry.id.namespace.clone()).collect();
    for namespace in namespaces {
        let autoscalers: Vec<HorizontalPodAutoscaler> =
            walk.member.list(Kind::Autoscaler, &namespace, "").await.map_err(in_member)?;
        let targets = autoscalers.iter().filter_map(|autoscaler| Some(&autoscaler.spec.as_ref()?.scale_target_ref));
        let targets = BTreeSet::from_iter(targets.map(|target| (target.kind.as_str(), target.name.as_str())));
        for entry in walk.entries.iter_mut().filter(|entry| is_scalable(entry) && entry.id.namespace() == namespace) {
            if targets.contains(&(entry.id.kind.name(), &entry.id.name)) {
                entry.template["metadata"]["labels"][policy::RETAIN_REPLICAS] = "true".into();
                entry.message = Some(match entry.id.kind {
                    Kind::Deployment => "the member's autoscaler keeps control of its replicas".into(),
                    _ => "Karmada will override the member's autoscaler, unless an interpreter retains replicas".into(),
                });
            }
        }
    }
    Ok(())
}
