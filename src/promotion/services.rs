//! Promotes Services whose IP families or node ports Karmada's API server cannot allocate.
//!
//! Karmada's API server allocates addresses for templates too, and by default has only an IPv4 range. A second range is
//! no remedy: every template that prefers two families would then get both, and members with one would refuse it.

use kube::core::ObjectMeta;
use serde_json::{Value, json};

use super::policy;
use crate::object::{Digest, Id, Kind, Object};

/// Whether the API server's message refuses a Service because of its IP families.
pub fn is_about_ip_families(refusal: &str) -> bool {
    refusal.contains("spec.ipFamil")
}

pub fn has_node_ports(kind: &Kind, template: &Value) -> bool {
    *kind == Kind::Service
        && template["spec"]["ports"].as_array().into_iter().flatten().any(|port| port["nodePort"].is_number())
}

/// Returns a template that an API server with any IP family accepts.
///
/// A Service with two families never becomes `SingleStack`. With that value, the member would release the second
/// address if someone deleted the override. With `PreferDualStack`, it refuses the change.
pub fn without_ip_families(mut template: Value) -> Value {
    if let Some(spec) = template["spec"].as_object_mut() {
        spec.remove("ipFamilies");
        if spec.get("ipFamilyPolicy").is_some_and(|policy| policy == "RequireDualStack") {
            spec.insert("ipFamilyPolicy".into(), "PreferDualStack".into());
        }
    }
    template
}

pub fn override_id(policy: &str, service: &Id) -> Id {
    Kind::ClusterOverridePolicy.named(format!("{policy:.240}-{:.8}", Digest::of(service).to_string()))
}

/// Gives the Service its IP families back in `cluster`. Any other cluster chooses its own, under the same
/// `ipFamilyPolicy`.
pub fn override_policy(policy: &str, cluster: &str, service: &Id, template: &Value) -> Object {
    let set =
        |field: &str| json!({"operator": "add", "path": format!("/spec/{field}"), "value": template["spec"][field]});
    let rule = |target: &str, families: Value| json!({"targetCluster": {target: [cluster]}, "overriders": {"plaintext": [set("ipFamilyPolicy"), families]}});
    let rules = [
        rule("clusterNames", set("ipFamilies")),
        rule("exclude", json!({"operator": "remove", "path": "/spec/ipFamilies"})),
    ];
    let spec = json!({"resourceSelectors": [policy::selector(service)], "overrideRules": rules});
    Object::new(override_id(policy, service), ObjectMeta::default(), json!({"spec": spec}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_never_asks_the_member_to_release_an_address() {
        for (policy, families, expected) in [
            ("RequireDualStack", json!(["IPv4", "IPv6"]), "PreferDualStack"),
            ("PreferDualStack", json!(["IPv6", "IPv4"]), "PreferDualStack"),
            ("SingleStack", json!(["IPv6"]), "SingleStack"),
        ] {
            let service = json!({"spec": {"ipFamilyPolicy": policy, "ipFamilies": families}});
            assert_eq!(without_ip_families(service), json!({"spec": {"ipFamilyPolicy": expected}}));
        }
    }
}
