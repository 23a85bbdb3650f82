//! Where the images of an install can be copied from.

use super::Plan;
use super::images::Rule;
use crate::api::{Etcd, ImageSource, KarmadaInstallSpec, RegistryLayout};

/// Unset, each image's upstream home.
#[derive(Default)]
pub struct Origins {
    pub registry: Option<String>,
    pub layout: Option<RegistryLayout>,
    /// Of Karmada's images. Unset: the release, so that `m1` is filled from `v1.18.2`.
    pub tag: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Transfer {
    pub target: String,
    /// `None` for an image that the spec names in full by a tag: it may be the user's own build, and upstream's
    /// must not take its place.
    pub source: Option<String>,
}

/// One for each workload of `plan`, whose images the pods are rendered from.
pub fn transfers(spec: &KarmadaInstallSpec, plan: &Plan, origins: &Origins) -> Vec<Transfer> {
    let same_tag = |source: Option<&ImageSource>| ImageSource {
        registry: None,
        tag: source.and_then(|source| source.tag.clone()),
    };
    let at_origin = KarmadaInstallSpec {
        registry: origins.registry.clone(),
        registry_layout: origins.layout,
        tag: origins.tag.clone().unwrap_or_else(|| published_tag(&spec.tag, &plan.release.to_string())),
        kubernetes: Some(same_tag(spec.kubernetes.as_ref())),
        etcd: Some(Etcd { source: same_tag(spec.etcd.as_ref().map(|etcd| &etcd.source)), ..Etcd::default() }),
        ..KarmadaInstallSpec::default()
    };
    let rule = Rule::new(&at_origin, plan.release.minor);
    let transfer = |(component, workload): (&crate::release::Component, &super::Workload)| {
        let published = rule.reference(component.origin(), component.program(), None);
        let source = match &workload.settings.pods.image {
            None => Some(published),
            // A digest can only ever yield the right content.
            Some(own) => own
                .split_once('@')
                .zip(published.rsplit_once(':'))
                .map(|((_, digest), (name, _))| format!("{name}@{digest}")),
        };
        Transfer { target: workload.image.clone(), source }
    };
    plan.workloads.iter().map(transfer).collect()
}

/// Karmada publishes its pre-releases too, but no other suffix.
fn published_tag(tag: &str, release: &str) -> String {
    let suffix = tag.trim_start_matches('v').strip_prefix(&release[1..]).unwrap_or_default();
    let is_pre_release = ["-alpha.", "-beta.", "-rc."]
        .iter()
        .any(|stage| suffix.strip_prefix(stage).is_some_and(|n| n.parse::<u8>().is_ok()));
    format!("{release}{}", if is_pre_release { suffix } else { "" })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::plan::tests::{install, plan};

    #[test]
    fn an_image_comes_from_its_release_unless_it_may_be_the_users_own() {
        let webhook = |image: &str| json!({"components": {"webhook": {"image": image}}});
        let elsewhere = Origins { registry: Some("s.io/a".into()), layout: None, tag: Some("nightly".into()) };
        for (spec, origins, source) in [
            (
                json!({"tag": "m1", "version": "1.17.5"}),
                &Origins::default(),
                Some("docker.io/karmada/karmada-webhook:v1.17.5"),
            ),
            (json!({"tag": "1.18.2-acme.1"}), &Origins::default(), Some("docker.io/karmada/karmada-webhook:v1.18.2")),
            (
                json!({"tag": "v1.18.0-rc.0"}),
                &Origins::default(),
                Some("docker.io/karmada/karmada-webhook:v1.18.0-rc.0"),
            ),
            (json!({"registryLayout": "Upstream"}), &elsewhere, Some("s.io/a/karmada-webhook:nightly")),
            (webhook("r.io/hook:1@sha256:ab"), &elsewhere, Some("s.io/a/karmada-webhook@sha256:ab")),
            (webhook("r.io/hook:patched"), &elsewhere, None),
        ] {
            let all = transfers(&install(spec.clone()).spec, &plan(spec), origins);
            assert_eq!(all.iter().find(|transfer| transfer.target.contains("hook")).unwrap().source.as_deref(), source);
        }
    }
}
