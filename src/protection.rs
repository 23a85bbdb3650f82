//! The annotations that keep GitOps tools from pruning the keys Secret and etcd's PVCs.
//!
//! With label tracking, Argo CD treats these objects as its own because of their instance label. The other tools do the
//! same after someone adds the objects to a repository or a chart, for example to restore them.

use std::collections::BTreeMap;

use kube::core::ObjectMeta;

/// Argo CD reads each of these annotations as a comma-separated list.
const ARGO_CD_OPTIONS: [(&str, &[&str]); 2] = [
    ("argocd.argoproj.io/sync-options", &["Prune=false", "Delete=false"]),
    ("argocd.argoproj.io/compare-options", &["IgnoreExtraneous"]),
];
/// These annotations are for Flux, Config Sync and Helm.
const OTHER_TOOLS: [(&str, &str); 3] = [
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ("client.lifecycle.config.k8s.io/deletion", "detach"),
    ("helm.sh/resource-policy", "keep"),
];

/// Returns the annotations that must be written to the object. The values keep Argo CD's other options.
pub fn missing(object: &ObjectMeta) -> BTreeMap<String, String> {
    let current = |key: &str| object.annotations.as_ref().and_then(|all| all.get(key)).map_or("", String::as_str);
    let mut missing = BTreeMap::new();
    for (key, wanted) in ARGO_CD_OPTIONS {
        let mut options = Vec::from_iter(current(key).split(',').map(str::trim).filter(|option| !option.is_empty()));
        if !wanted.iter().all(|option| options.contains(option)) {
            options.retain(|option| wanted.iter().all(|ours| ours.split('=').next() != option.split('=').next()));
            missing.insert(key.into(), [&options, wanted].concat().join(","));
        }
    }
    missing.extend(
        OTHER_TOOLS
            .into_iter()
            .filter(|(key, value)| current(key) != *value)
            .map(|(key, value)| (key.into(), value.into())),
    );
    missing
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::text_map;

    #[test]
    fn other_options_of_argo_cd_stay_and_a_protected_object_needs_no_write() {
        let key = ARGO_CD_OPTIONS[0].0;
        let with = |annotations| missing(&ObjectMeta { annotations: Some(annotations), ..ObjectMeta::default() });
        let added = with(text_map([(key, "Replace=true, Prune=confirm")]));
        assert_eq!((added.len(), added[key].as_str()), (5, "Replace=true,Prune=false,Delete=false"));
        assert_eq!(with(added), text_map([]));
    }
}
