//! Kubernetes' validation rules for the pod settings that users can set.
//!
//! The API server validates them again in the operator's dry run. The checks here work offline, and their messages name
//! the field of the install rather than the field of a Deployment.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use k8s_openapi::api::core::v1::{ResourceRequirements, Toleration};
use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use serde_json::{Value, json};

use super::Invalid;
use super::quantity::amount;
use crate::api::PodSettings;

type Checked = Result<(), Invalid>;

pub fn check(field: &str, pods: &PodSettings) -> Checked {
    labels(&format!("{field}.podLabels"), &pods.pod_labels)?;
    labels(&format!("{field}.nodeSelector"), &pods.node_selector)?;
    annotations(&format!("{field}.podAnnotations"), &pods.pod_annotations)?;
    pods.resources.iter().try_for_each(|wanted| resources(&format!("{field}.resources"), wanted))?;
    for (index, one) in pods.tolerations.iter().flatten().enumerate() {
        toleration(&format!("{field}.tolerations[{index}]"), one)?;
    }
    let mut spreads = BTreeSet::new();
    let is_distinct = pods
        .topology_spread_constraints
        .iter()
        .flatten()
        .all(|one| spreads.insert((&one.topology_key, &one.when_unsatisfiable)));
    require(
        is_distinct,
        &format!("{field}.topologySpreadConstraints"),
        "two have the same topologyKey and whenUnsatisfiable; remove one",
    )?;
    placement(&format!("{field}.affinity"), &json!(pods.affinity))?;
    placement(&format!("{field}.topologySpreadConstraints"), &json!(pods.topology_spread_constraints))
}

pub fn peers(field: &str, peers: &[NetworkPolicyPeer]) -> Checked {
    for (index, peer) in peers.iter().enumerate() {
        let (field, has_selector) =
            (format!("{field}[{index}]"), peer.pod_selector.is_some() || peer.namespace_selector.is_some());
        require(peer.ip_block.is_some() != has_selector, &field, "set either ipBlock or the selectors")?;
        if let Some(block) = &peer.ip_block {
            cidr(&format!("{field}.ipBlock.cidr"), &block.cidr)?;
            block.except.iter().flatten().try_for_each(|range| cidr(&format!("{field}.ipBlock.except"), range))?;
        }
        placement(&field, &json!(peer))?;
    }
    Ok(())
}

pub fn cidr(field: &str, text: &str) -> Checked {
    let parsed = text.split_once('/').and_then(|(ip, bits)| ip.parse::<IpAddr>().ok().zip(bits.parse::<u8>().ok()));
    let is_valid = parsed.is_some_and(|(ip, bits)| bits <= if ip.is_ipv4() { 32 } else { 128 });
    require(is_valid, field, "must be a CIDR, such as 192.0.2.0/24, or 192.0.2.7/32 for one address")
}

pub fn is_dns_label(text: &str) -> bool {
    is_name(text) && !text.contains(|c: char| c.is_ascii_uppercase() || "._".contains(c))
}

/// Annotation keys follow the rules of label keys, except that case does not matter.
pub fn annotations(field: &str, map: &BTreeMap<String, String>) -> Checked {
    map.keys().try_for_each(|name| key(&format!("{field}.{name}"), &name.to_lowercase()))
}

pub(super) fn require(is_valid: bool, field: &str, remedy: &str) -> Checked {
    if is_valid { Ok(()) } else { Err(Invalid::new(field, remedy)) }
}

fn is_name(text: &str) -> bool {
    let has_valid_ends =
        text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.ends_with(|c: char| c.is_ascii_alphanumeric());
    has_valid_ends && text.len() <= 63 && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn key(field: &str, text: &str) -> Checked {
    let (prefix, name) = text.split_once('/').unwrap_or(("none", text));
    let is_valid = is_name(name) && prefix.split('.').all(is_dns_label);
    require(
        is_valid,
        field,
        "a key is a name of at most 63 letters, digits, '-', '_' and '.', optionally after a lower-case domain and '/'",
    )
}

pub fn labels(field: &str, map: &BTreeMap<String, String>) -> Checked {
    map.keys().try_for_each(|name| key(&format!("{field}.{name}"), name))?;
    let remedy = "a valid label value has at most 63 letters, digits, '-', '_' and '.', \
                  and begins and ends with a letter or digit";
    map.iter()
        .try_for_each(|(name, value)| require(value.is_empty() || is_name(value), &format!("{field}.{name}"), remedy))
}

fn resources(field: &str, wanted: &ResourceRequirements) -> Checked {
    let mut amounts = BTreeMap::new();
    for (bound, map) in [("limits", &wanted.limits), ("requests", &wanted.requests)] {
        for (name, quantity) in map.iter().flatten() {
            let field = format!("{field}.{bound}.{name}");
            let is_ordinary = ["cpu", "memory", "ephemeral-storage"].contains(&name.as_str());
            let is_known = is_ordinary || name.starts_with("hugepages-") || name.contains('/');
            require(is_known, &field, "unknown resource; write cpu, memory or ephemeral-storage")?;
            let amount = amount(&quantity.0)
                .ok_or_else(|| Invalid::new(&field, "must be a quantity such as 500m, 2 or 512Mi"))?;
            let limit = amounts.insert(name, amount);
            require(
                bound == "limits" || is_ordinary || limit == Some(amount),
                &field,
                "this resource needs a limit equal to its request",
            )?;
            // The tolerance keeps 0.1 and 100m equal.
            let within_limit = limit.is_none_or(|limit| amount <= limit * (1.0 + 1e-12));
            require(within_limit, &field, "must not be more than the limit")?;
        }
    }
    Ok(())
}

fn toleration(field: &str, toleration: &Toleration) -> Checked {
    let text = |value: &Option<String>| value.clone().unwrap_or_default();
    let (name, operator, effect) = (text(&toleration.key), text(&toleration.operator), text(&toleration.effect));
    one_of(&format!("{field}.operator"), &operator, &["Equal", "Exists", "Lt", "Gt"])?;
    one_of(&format!("{field}.effect"), &effect, &["NoSchedule", "PreferNoSchedule", "NoExecute"])?;
    require(!name.is_empty() || operator == "Exists", field, "without a key, the operator must be Exists")?;
    require(
        operator != "Exists" || text(&toleration.value).is_empty(),
        field,
        "with the operator Exists, remove the value",
    )?;
    require(
        toleration.toleration_seconds.is_none() || effect == "NoExecute",
        field,
        "tolerationSeconds needs the effect NoExecute",
    )?;
    if name.is_empty() { Ok(()) } else { key(&format!("{field}.key"), &name) }
}

fn one_of(field: &str, text: &str, allowed: &[&str]) -> Checked {
    require(text.is_empty() || allowed.contains(&text), field, &format!("must be one of {}", allowed.join(", ")))
}

/// Checks affinity, spread constraints or selectors recursively. They use the same few fields at every depth.
fn placement(field: &str, value: &Value) -> Checked {
    let mut items = value.as_array().into_iter().flatten().enumerate();
    items.try_for_each(|(index, item)| placement(&format!("{field}[{index}]"), item))?;
    value.as_object().into_iter().flatten().try_for_each(|(name, inner)| {
        let (field, text) = (&format!("{field}.{name}"), inner.as_str().unwrap_or_default());
        let number = inner.as_i64().unwrap_or_default();
        match name.as_str() {
            "key" | "topologyKey" => key(field, text),
            "matchLabels" => labels(field, &serde_json::from_value(inner.clone()).unwrap_or_default()),
            "nodeSelectorTerms" if inner[0].is_null() => require(false, field, "must have at least one term"),
            "weight" => require((1..=100).contains(&number), field, "must be from 1 to 100"),
            "maxSkew" | "minDomains" => require(number > 0, field, "must be at least 1"),
            "whenUnsatisfiable" => one_of(field, text, &["DoNotSchedule", "ScheduleAnyway"]),
            "nodeAffinityPolicy" | "nodeTaintsPolicy" => one_of(field, text, &["Honor", "Ignore"]),
            "operator" => {
                one_of(field, text, &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])?;
                let has_values = value["values"].as_array().is_some_and(|values| !values.is_empty());
                require(
                    has_values != text.contains("Exist"),
                    field,
                    "Exists and DoesNotExist take no values, and the others need some",
                )
            }
            _ => placement(field, inner),
        }
    })
}
