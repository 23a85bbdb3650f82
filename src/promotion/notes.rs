//! Says what a promotion changes about an object, or leaves behind, although the object can be promoted.

use kube::core::ObjectMeta;
use serde_json::Value;

use crate::object::{Id, Kind};

pub const CLAIM_STAYS: &str =
    "it stays in this member with its data; in any other cluster, the StatefulSet creates a new, empty claim";

/// cert-manager puts this annotation on the Secrets that it renews. By default, they have no owner.
pub const CERTIFICATE: &str = "cert-manager.io/certificate-name";

/// Returns the name of the tool that manages the object in the member. Helm comes last, because the other tools also
/// install charts, and the objects then have Helm's label too.
fn manager(metadata: &ObjectMeta) -> Option<&'static str> {
    let marks = || metadata.labels.iter().chain(&metadata.annotations).flatten();
    let has = |keys: &[&str]| marks().any(|(key, _)| keys.contains(&key.as_str()));
    let is_managed_by = |tool: &str| marks().any(|(key, value)| key == "app.kubernetes.io/managed-by" && value == tool);
    // Argo CD 2 marks its objects only with app.kubernetes.io/instance, which most charts set anyway.
    let mut writers = metadata.managed_fields.iter().flatten().filter_map(|entry| entry.manager.as_deref());
    if has(&[CERTIFICATE]) {
        Some("cert-manager")
    } else if has(&["configmanagement.gke.io/managed"]) || is_managed_by("configmanagement.gke.io") {
        Some("Config Sync")
    } else if has(&["kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"]) {
        Some("Flux")
    } else if has(&["argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"])
        || writers.any(|writer| ["argocd-controller", "argocd-application-controller"].contains(&writer))
    {
        Some("Argo CD")
    } else {
        (has(&["meta.helm.sh/release-name"]) || is_managed_by("Helm")).then_some("Helm")
    }
}

pub fn about_manager(metadata: &ObjectMeta) -> Option<String> {
    let tool = manager(metadata)?;
    Some(format!("warning: {tool} manages it, and Karmada will revert each change that {tool} makes in the member"))
}

pub fn about_fields(kind: &Kind, template: &Value) -> Option<String> {
    let is_job = (kind.group(), kind.name()) == ("batch", "Job");
    (is_job && template["spec"]["ttlSecondsAfterFinished"].is_number()).then(|| {
        "Karmada removes spec.ttlSecondsAfterFinished in the member, because it would run a Job again that the member \
         had deleted; only the template expires"
            .into()
    })
}

/// Whether a StatefulSet has created the claim from one of its `volumeClaimTemplates`. Claims of replicas that were
/// scaled away count too, because they still hold data.
pub fn is_claim_of(stateful_set: &Id, template: &Value, claim: &str) -> bool {
    let claim_templates = template["spec"]["volumeClaimTemplates"].as_array().into_iter().flatten();
    claim_templates.filter_map(|one| one["metadata"]["name"].as_str()).any(|name| {
        claim.strip_prefix(&format!("{name}-{}-", stateful_set.name)).is_some_and(|rest| rest.parse::<u32>().is_ok())
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::promotion::tests::parsed;

    #[test]
    fn the_tool_that_applies_an_object_is_named_and_not_the_one_that_rendered_it() {
        let helm = json!({"app.kubernetes.io/managed-by": "Helm"});
        for (metadata, expected) in [
            (json!({}), None),
            (json!({"labels": {"app.kubernetes.io/instance": "shop", "app.kubernetes.io/managed-by": "me"}}), None),
            (json!({"labels": helm}), Some("Helm")),
            (json!({"annotations": {"meta.helm.sh/release-name": "shop"}}), Some("Helm")),
            (json!({"labels": helm, "annotations": {"argocd.argoproj.io/tracking-id": "a"}}), Some("Argo CD")),
            (json!({"labels": helm, "annotations": {CERTIFICATE: "shop"}}), Some("cert-manager")),
            (json!({"labels": helm, "managedFields": [{"manager": "argocd-controller"}]}), Some("Argo CD")),
            (json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}), Some("Flux")),
            (
                json!({"labels": {"helm.toolkit.fluxcd.io/name": "a"}, "annotations": {"meta.helm.sh/release-name": "a"}}),
                Some("Flux"),
            ),
            (
                json!({"labels": helm, "annotations": {"configmanagement.gke.io/managed": "enabled"}}),
                Some("Config Sync"),
            ),
        ] {
            assert_eq!(manager(&parsed(metadata.clone())), expected, "{metadata}");
        }
    }

    #[test]
    fn a_claim_belongs_to_a_stateful_set_only_if_its_name_ends_in_an_ordinal() {
        let template = json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}});
        let is_claim = |name| is_claim_of(&Kind::StatefulSet.within("shop", "db"), &template, name);
        assert_eq!(["data-db-0", "data-db-17"].map(is_claim), [true; 2]);
        assert_eq!(["data-db", "data-db-", "data-db-old-0", "logs-db-0"].map(is_claim), [false; 4]);
    }
}
