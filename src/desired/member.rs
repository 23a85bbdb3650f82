//! Computes the names and images of a member's components, from its spec and its install.

use super::images::Rule;
use super::install::{Desired, Workload, distinct};
use super::{Invalid, pods};
use crate::api::{KarmadaInstallSpec, KarmadaMember, MemberSettings, SyncMode};
use crate::object::{Digest, Id, Kind};
use crate::release::Component;

/// The namespace of the tokens that Karmada uses to reach a member. It exists in the member and inside Karmada.
pub const CLUSTER_NAMESPACE: &str = "karmada-cluster";

/// This is shorter than Karmada's default, so that the longest cluster name still gives a valid Service name.
pub const ESTIMATOR_PREFIX: &str = "estimator";

/// Inside Karmada: the namespace of a cluster's Works.
pub fn execution_space(cluster: &str) -> String {
    format!("karmada-es-{cluster}")
}

pub struct DesiredMember<'a> {
    pub names: MemberNames,
    pub install: &'a Desired,
    pub settings: &'a MemberSettings,
    pub agent: Option<Workload>,
    pub estimator: Option<&'a Workload>,
    pub pull_secrets: Vec<String>,
    /// The install's spec, with the member's registry.
    images: KarmadaInstallSpec,
}

impl<'a> DesiredMember<'a> {
    pub fn new(names: MemberNames, settings: &'a MemberSettings, install: &'a Desired) -> Result<Self, Invalid> {
        pods::labels("clusterLabels", &settings.cluster_labels)?;
        if settings.sync_mode == SyncMode::Pull {
            ensure_agent_agrees(settings, &install.agent)?;
        }
        let images = KarmadaInstallSpec {
            registry: settings.registry.clone().or(install.spec.registry.clone()),
            registry_layout: settings.registry_layout.or(install.spec.registry_layout),
            tag: install.spec.tag.clone(),
            ..KarmadaInstallSpec::default()
        };
        let agent = (settings.sync_mode == SyncMode::Pull).then(|| {
            let (rule, pinned) =
                (Rule::new(&images, install.release.minor), install.agent.settings.pods.image.as_deref());
            let image = rule.reference(Component::Agent.origin(), Component::Agent.program(), pinned);
            // During an upgrade, agents keep their old tag until the control plane has the new one.
            let image = match (pinned, image.rsplit_once(':'), install.agent.image.rsplit_once(':')) {
                (None, Some((name, _)), Some((_, tag))) if !install.agent.image.contains('@') => {
                    format!("{name}:{tag}")
                }
                _ => install.agent.image.clone(),
            };
            Workload { image, ..install.agent.clone() }
        });
        let wants_estimator = settings.estimator.as_ref().is_some_and(|estimator| estimator.enabled == Some(true));
        let estimator = wants_estimator.then_some(&install.estimator);
        Ok(Self {
            names,
            install,
            settings,
            agent,
            estimator,
            pull_secrets: distinct(&settings.image_pull_secrets),
            images,
        })
    }

    /// The names that the pull Secrets have in the member.
    pub fn pull_secret_copies(&self) -> Vec<String> {
        self.pull_secrets.iter().map(|name| MemberNames::copy_of(name)).collect()
    }

    /// Rewrites a Config Sync image reference to point into the member's registry.
    pub fn moved(&self, published: &str) -> String {
        Rule::new(&self.images, self.install.release.minor).moved(published)
    }
}

/// An agent that is given one of these flags writes the value into its Cluster. It exits if that would be a change.
fn ensure_agent_agrees(settings: &MemberSettings, agent: &Workload) -> Result<(), Invalid> {
    let zones = (!settings.zones.is_empty()).then(|| settings.zones.join(","));
    for (field, value) in [("provider", &settings.provider), ("region", &settings.region), ("zones", &zones)] {
        let flag = format!("cluster-{field}");
        if value.as_ref().zip(agent.settings.pods.extra_args.get(&flag)).is_some_and(|(ours, theirs)| ours != theirs) {
            let remedy = format!("the install gives every agent another {flag}; remove it from the agent's extraArgs");
            return Err(Invalid::new(field, remedy));
        }
    }
    Ok(())
}

/// The names of a member's objects. In the member and inside Karmada they match the names that karmadactl uses, so the
/// operator can take over a cluster that karmadactl joined.
#[derive(Clone, Debug, Default)]
pub struct MemberNames {
    pub member: String,
    pub namespace: String,
    pub install: String,
    pub cluster: String,
}

impl MemberNames {
    pub fn of(member: &KarmadaMember) -> Self {
        let name = member.metadata.name.clone().unwrap_or_default();
        Self {
            cluster: member.spec.cluster_name.clone().unwrap_or_else(|| name.clone()),
            member: name,
            namespace: member.metadata.namespace.clone().unwrap_or_default(),
            install: member.spec.install_ref.name.clone(),
        }
    }

    /// In the member: the ServiceAccount that Karmada acts as, and its token Secret.
    pub fn account(&self) -> String {
        format!("karmada-{}", self.cluster)
    }

    pub fn execution_space(&self) -> String {
        execution_space(&self.cluster)
    }

    /// The name includes a digest of `unique`, because a certificate cannot be revoked. Otherwise an old agent could
    /// act for a later cluster of the same name.
    pub fn agent_user(&self, unique: &str) -> String {
        format!("system:karmada:agent:{}:{:.8}", self.cluster, Digest::of(&unique).to_string())
    }

    /// On the host: the Secret with the agent's manifest, for a member without a kubeconfig.
    pub fn agent_manifest(&self) -> Id {
        Kind::Secret.within(&self.namespace, format!("{}-karmada-agent-manifest", self.member))
    }

    /// On the host: the estimator's Deployment, Service and Secret.
    pub fn estimator(&self) -> String {
        let whole = format!("{}-estimator-{}", self.install, self.cluster);
        if whole.len() <= 63 { whole } else { format!("{whole:.54}-{:.8}", Digest::of(&whole).to_string()) }
    }

    pub fn estimator_host(&self) -> String {
        format!("{}.{}.svc", self.estimator(), self.namespace)
    }

    /// In the member: the copy of a Secret. The prefix avoids a clash with the member's own Secrets.
    pub fn copy_of(secret: &str) -> String {
        format!("karmada-install-{secret}")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::is_dns_label;
    use crate::desired::tests::desired;

    #[test]
    fn what_runs_in_the_member_comes_from_its_registry_and_the_estimator_from_the_installs() {
        let install = desired(json!({"registry": "r.io/a", "tag": "m1", "version": "v1.18.2"}));
        let published = "gcr.io/release/reconciler:v1@sha256:ab";
        for (settings, agent, moved) in [
            (json!({}), "r.io/a/karmada-agent:m1", "r.io/a/reconciler:v1@sha256:ab"),
            (json!({"registry": "edge.io/"}), "edge.io/karmada-agent:m1", "edge.io/reconciler:v1@sha256:ab"),
            (
                json!({"registry": "edge.io", "registryLayout": "Upstream"}),
                "edge.io/karmada/karmada-agent:m1",
                "edge.io/release/reconciler:v1@sha256:ab",
            ),
        ] {
            let mut settings: MemberSettings = serde_json::from_value(settings).unwrap();
            (settings.sync_mode, settings.estimator) =
                (SyncMode::Pull, Some(crate::api::Estimator { enabled: Some(true) }));
            let member = DesiredMember::new(MemberNames::default(), &settings, &install).unwrap();
            assert_eq!(member.moved(published), moved);
            assert_eq!(member.agent.unwrap().image, agent);
            assert_eq!(member.estimator.unwrap().image, "r.io/a/karmada-scheduler-estimator:m1");
        }
    }

    #[test]
    fn the_longest_names_still_give_distinct_service_names() {
        let name = |last| {
            let cluster = format!("{}{last}", "c".repeat(47));
            MemberNames { install: "i".repeat(34), cluster, ..MemberNames::default() }.estimator()
        };
        assert!(is_dns_label(&name('a')) && name('a') != name('b'));
    }

    #[test]
    fn a_region_is_refused_if_the_agent_would_write_another() {
        let install = desired(json!({"components": {"agent": {"extraArgs": {"cluster-region": "north"}}}}));
        for (mode, region, is_valid) in [("Pull", "north", true), ("Pull", "south", false), ("Push", "south", true)] {
            let settings = serde_json::from_value(json!({"syncMode": mode, "region": region})).unwrap();
            assert_eq!(DesiredMember::new(MemberNames::default(), &settings, &install).is_ok(), is_valid);
        }
    }
}
