//! The default rules that spread a component's pods over nodes and zones.
//!
//! A single replica also gets these rules, so that adding a replica does not restart the first pod.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PodAffinityTerm, PodAntiAffinity, TopologySpreadConstraint, WeightedPodAffinityTerm};

use super::common::{match_labels, texts};
use crate::release::Component;

const HOSTNAME: &str = "kubernetes.io/hostname";

pub fn constraints(labels: &BTreeMap<String, String>) -> Vec<TopologySpreadConstraint> {
    let constraint = |key: &str| TopologySpreadConstraint {
        topology_key: key.into(),
        max_skew: 1,
        when_unsatisfiable: "ScheduleAnyway".into(),
        label_selector: Some(match_labels(labels.clone())),
        ..Default::default()
    };
    vec![constraint(HOSTNAME), constraint("topology.kubernetes.io/zone")]
}

/// The scheduler ignores all of the [`constraints`] on nodes that have no zone label. This rule also works there.
pub fn anti_affinity(component: Component, labels: &BTreeMap<String, String>) -> PodAntiAffinity {
    // During a rollout, a Deployment's new pods must avoid each other, and not the old pods that are about to go. The
    // agent runs in members, whose Kubernetes may be too old to know `matchLabelKeys`.
    let counts_only_new_pods = !matches!(component, Component::Etcd | Component::Agent);
    let pod_affinity_term = PodAffinityTerm {
        topology_key: HOSTNAME.into(),
        label_selector: Some(match_labels(labels.clone())),
        match_label_keys: texts(&["pod-template-hash"]).filter(|_| counts_only_new_pods),
        ..Default::default()
    };
    let preferred = vec![WeightedPodAffinityTerm { weight: 100, pod_affinity_term }];
    PodAntiAffinity { preferred_during_scheduling_ignored_during_execution: Some(preferred), ..Default::default() }
}
