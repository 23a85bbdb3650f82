//! The one rule that decides every image reference.

use crate::api::{ImageSource, KarmadaInstallSpec, RegistryLayout};
use crate::release::{Minor, Origin};

pub struct Rule<'a> {
    spec: &'a KarmadaInstallSpec,
    minor: &'a Minor,
}

impl<'a> Rule<'a> {
    pub fn new(spec: &'a KarmadaInstallSpec, minor: &'a Minor) -> Self {
        Self { spec, minor }
    }

    /// Returns `pinned_image` if it is set. Otherwise the registry is the first of these: the one
    /// set for the image's project, `spec.registry`, and the upstream registry.
    pub fn reference(&self, origin: Origin, program: &str, pinned_image: Option<&str>) -> String {
        if let Some(pinned_image) = pinned_image {
            return pinned_image.to_owned();
        }
        let spec = self.spec;
        let (source, upstream, default_tag): (Option<&ImageSource>, _, _) = match origin {
            Origin::Karmada => (None, "docker.io", spec.tag.as_str()),
            Origin::Kubernetes => (spec.kubernetes.as_ref(), "registry.k8s.io", self.minor.kubernetes_tag),
            Origin::Etcd => (spec.etcd.as_ref().map(|etcd| &etcd.source), "registry.k8s.io", self.minor.etcd_tag),
        };
        let registry = source.and_then(|source| source.registry.as_deref()).or(spec.registry.as_deref());
        let tag = source.and_then(|source| source.tag.as_deref()).unwrap_or(default_tag);
        let upstream_layout = registry.is_none() || spec.registry_layout == Some(RegistryLayout::Upstream);
        let folder = if origin == Origin::Karmada && upstream_layout { "karmada/" } else { "" };
        format!("{}/{folder}{program}:{tag}", registry.unwrap_or(upstream).trim_end_matches('/'))
    }

    /// Rewrites another project's image reference to point into `spec.registry`. The tag and digest stay the same.
    pub fn moved(&self, published: &str) -> String {
        let Some(registry) = &self.spec.registry else { return published.into() };
        let path = match (self.spec.registry_layout.unwrap_or_default(), published.split_once('/')) {
            (RegistryLayout::Flat, _) => published.rsplit('/').next().unwrap_or(published),
            (RegistryLayout::Upstream, Some((host, path))) if host == "localhost" || host.contains(['.', ':']) => path,
            (RegistryLayout::Upstream, _) => published,
        };
        format!("{}/{path}", registry.trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::desired::tests::desired;
    use crate::release::Component::{ApiServer, Etcd, Webhook};

    #[test]
    fn one_rule_decides_every_reference() {
        let pinned = format!("other.io/hook@sha256:{}", "a".repeat(64));
        for (spec, expected) in [
            (
                json!({}),
                [
                    "docker.io/karmada/karmada-webhook:v1.18.2",
                    "registry.k8s.io/kube-apiserver:v1.35.2",
                    "registry.k8s.io/etcd:3.6.6-0",
                ],
            ),
            (
                json!({"registry": "r.io:5000/a/b/", "tag": "m1", "version": "v1.16.3"}),
                [
                    "r.io:5000/a/b/karmada-webhook:m1",
                    "r.io:5000/a/b/kube-apiserver:v1.34.1",
                    "r.io:5000/a/b/etcd:3.6.6-0",
                ],
            ),
            (
                json!({"registry": "[fd00::1]:5000", "registryLayout": "Upstream"}),
                [
                    "[fd00::1]:5000/karmada/karmada-webhook:v1.18.2",
                    "[fd00::1]:5000/kube-apiserver:v1.35.2",
                    "[fd00::1]:5000/etcd:3.6.6-0",
                ],
            ),
            (
                json!({"registry": "r.io", "kubernetes": {"registry": "k.io/k8s", "tag": "k1"},
                    "etcd": {"registry": "e.io", "tag": "e1"}}),
                ["r.io/karmada-webhook:v1.18.2", "k.io/k8s/kube-apiserver:k1", "e.io/etcd:e1"],
            ),
            (
                json!({"registry": "r.io", "components": {"webhook": {"image": pinned}},
                    "etcd": {"tag": "e1", "image": "q.io/etcd:v3"}}),
                [&pinned, "r.io/kube-apiserver:v1.35.2", "q.io/etcd:v3"],
            ),
        ] {
            let desired = desired(spec);
            assert_eq!(
                [Webhook, ApiServer, Etcd].map(|component| desired.workloads[&component].image.as_str()),
                expected
            );
        }
    }
}
