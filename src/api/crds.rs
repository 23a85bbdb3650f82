//! Assembles the CRDs of all kinds.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceConversion, CustomResourceDefinition,
};
use kube::CustomResourceExt;
use serde_json::json;

use super::backup::KarmadaBackup;
use super::install::KarmadaInstall;
use super::member::KarmadaMember;
use super::promotion::KarmadaPromotion;
use super::schema::{Rule, cluster_name_remedy, is_cluster_name, rule};
use super::source::KarmadaMemberSource;

/// The longest name that leaves room for `-karmada-aggregated-apiserver` in a Service's 63 characters.
const MAX_NAME: usize = 34;

/// The CRDs, as they are shipped.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let install = rule(
        format!("self.metadata.name.matches('^[a-z]([a-z0-9-]{{0,{}}}[a-z0-9])?$')", MAX_NAME - 2),
        format!(
            "metadata.name must begin with a letter and have at most {MAX_NAME} lower-case letters, digits and \
             dashes, because Service names are made from it"
        ),
    );
    let fits_a_label = || rule("size(self.metadata.name) <= 63", "metadata.name must have at most 63 characters");
    let names_a_cluster = rule(
        format!("has(self.spec.clusterName) || ({})", is_cluster_name("self.metadata.name")),
        format!("metadata.name is also the cluster's name, so it {}; or set spec.clusterName", cluster_name_remedy()),
    );
    vec![
        finish(KarmadaInstall::crd(), &[install]),
        finish(KarmadaMember::crd(), &[fits_a_label(), names_a_cluster]),
        finish(KarmadaMemberSource::crd(), &[fits_a_label()]),
        finish(KarmadaPromotion::crd(), &[fits_a_label()]),
        finish(KarmadaBackup::crd(), &[fits_a_label()]),
    ]
}

fn finish(mut crd: CustomResourceDefinition, name_rules: &[Rule]) -> CustomResourceDefinition {
    // Set the defaults that the API server would add, so that a GitOps tool sees no diff between file and cluster.
    crd.spec.names.list_kind = Some(format!("{}List", crd.spec.names.kind));
    crd.spec.conversion = Some(CustomResourceConversion { strategy: "None".into(), webhook: None });
    let schemas =
        crd.spec.versions.iter_mut().filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut());
    for root in schemas {
        root.x_kubernetes_validations = serde_json::from_value(json!(name_rules)).ok();
        // Without a default status, kstatus would report a new resource as ready.
        if let Some(status) = root.properties.as_mut().and_then(|fields| fields.get_mut("status")) {
            status.default = serde_json::from_value(json!({"observedGeneration": -1})).ok();
        }
    }
    crd
}

#[cfg(test)]
mod tests {
    /// A client-side `kubectl apply` copies the whole object into an annotation, which may have 256 KiB.
    #[test]
    fn every_crd_leaves_room_in_the_annotation_of_kubectl_apply() {
        for crd in super::crds() {
            let size = crate::object::to_json(&crd).len();
            assert!(size < 200_000, "{} has {size} bytes", crd.spec.names.kind);
        }
    }
}
