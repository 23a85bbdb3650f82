//! Where the images of an install can be copied from.

use super::images::Rule;
use super::{Desired, DesiredMember, Workload};
use crate::api::{Etcd, ImageSource, KarmadaInstallSpec, RegistryLayout};
use crate::release::{Component, Origin};

/// Where to copy images from. By default, each image comes from its upstream registry.
#[derive(Default)]
pub struct Origins {
    pub registry: Option<String>,
    pub layout: Option<RegistryLayout>,
    /// The source tag of Karmada's images. It defaults to the release, so `m1` is copied from `v1.18.2`.
    pub tag: Option<String>,
    /// The operator's own image, which has no upstream registry.
    pub operator: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Transfer {
    pub target: String,
    /// `None` if no source is known. An image that the spec pins by tag has none, because it may be the user's own build.
    pub source: Option<String>,
}

/// Lists a transfer for each workload of `desired`, and for the images of backups and restores.
pub fn transfers(desired: &Desired, origins: &Origins) -> Vec<Transfer> {
    let mut all: Vec<_> =
        desired.workloads.iter().map(|(component, workload)| origins.transfer(desired, *component, workload)).collect();
    if let Some(restore) =
        desired.restore_images().filter(|restore| all.iter().all(|one| one.target != restore.etcdutl))
    {
        let published = Rule::new(&origins.spec(desired), desired.release.minor).reference(Origin::Etcd, "etcd", None);
        let source = published
            .rsplit_once(':')
            .zip(restore.etcdutl.rsplit_once(':'))
            .map(|((name, _), (_, tag))| format!("{name}:{tag}"));
        all.push(Transfer { target: restore.etcdutl.clone(), source: source.filter(|_| !restore.is_etcdutl_pinned) });
    }
    let own = desired
        .backup
        .iter()
        .map(|backup| &backup.image)
        .chain(desired.restore_images().map(|restore| &restore.operator));
    all.extend(own.map(|image| Transfer { target: image.clone(), source: origins.operator.clone() }));
    all
}

/// `config_sync` lists the images in the Config Sync manifest.
pub fn member_transfers(member: &DesiredMember, config_sync: &[String], origins: &Origins) -> Vec<Transfer> {
    let at_origin = origins.spec(member.install);
    let moved = config_sync.iter().map(|published| {
        let target = member.moved(published);
        let rule = Rule::new(&at_origin, member.install.release.minor);
        Transfer { source: Some(if target == *published { target.clone() } else { rule.moved(published) }), target }
    });
    let workloads = [(Component::Agent, member.agent.as_ref()), (Component::Estimator, member.estimator)];
    let karmada_images = workloads
        .into_iter()
        .filter_map(|(component, workload)| Some(origins.transfer(member.install, component, workload?)));
    karmada_images.chain(moved).collect()
}

/// A sidecar has no upstream registry. If its image is in the install's registry, the source is the same path in the
/// registry of `origins`.
pub fn sidecar_transfers<'a>(
    workloads: impl IntoIterator<Item = &'a Workload>,
    registry: Option<&str>,
    origins: &Origins,
) -> Vec<Transfer> {
    let source = |image: &str| {
        let path = image.strip_prefix(registry?.trim_end_matches('/'))?.strip_prefix('/')?;
        Some(format!("{}/{path}", origins.registry.as_ref()?))
    };
    let images = workloads.into_iter().flat_map(|workload| workload.extras.images());
    images.map(|image| Transfer { target: image.into(), source: source(image) }).collect()
}

impl Origins {
    /// The spec of an install that would pull directly from the source.
    fn spec(&self, desired: &Desired) -> KarmadaInstallSpec {
        let same_tag = |source: Option<&ImageSource>| ImageSource {
            registry: None,
            tag: source.and_then(|source| source.tag.clone()),
        };
        let spec = &desired.spec;
        KarmadaInstallSpec {
            registry: self.registry.clone(),
            registry_layout: self.layout,
            tag: self.tag.clone().unwrap_or_else(|| published_tag(&spec.tag, &desired.release.to_string())),
            kubernetes: Some(same_tag(spec.kubernetes.as_ref())),
            etcd: Some(Etcd { source: same_tag(spec.etcd.as_ref().map(|etcd| &etcd.source)), ..Etcd::default() }),
            ..KarmadaInstallSpec::default()
        }
    }

    fn transfer(&self, desired: &Desired, component: Component, workload: &Workload) -> Transfer {
        let published = Rule::new(&self.spec(desired), desired.release.minor).reference(
            component.origin(),
            component.program(),
            None,
        );
        let source = match &workload.settings.pods.image {
            None => Some(published),
            // Copying by digest is safe, because a digest always gives the same content.
            Some(own) => own
                .split_once('@')
                .zip(published.rsplit_once(':'))
                .map(|((_, digest), (name, _))| format!("{name}@{digest}")),
        };
        Transfer { target: workload.image.clone(), source }
    }
}

/// Keeps a pre-release suffix and drops any other suffix, because Karmada publishes no other.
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
    use crate::desired::tests::desired;

    #[test]
    fn an_image_comes_from_its_release_unless_it_may_be_the_users_own() {
        let webhook = |image: &str| json!({"components": {"webhook": {"image": image}}});
        let elsewhere =
            Origins { registry: Some("s.io/a".into()), layout: None, tag: Some("nightly".into()), operator: None };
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
            let all = transfers(&desired(spec), origins);
            assert_eq!(all.iter().find(|transfer| transfer.target.contains("hook")).unwrap().source.as_deref(), source);
        }
    }
}
