//! Turns the spec of a KarmadaInstall into `Desired`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::adoption::DesiredAdoption;
use super::backup::{DesiredBackup, DesiredRecovery, DesiredRestore, RestoreImages};
use super::expose::Exposure;
use super::extras::{Extras, is_below};
use super::invalid::Invalid;
use super::names::Names;
use super::references::Reference;
use super::security::Security;
use super::store::Store;
use super::{images, pods};
use crate::api::{
    AddOn, ComponentSettings, ExternalEtcd, FileSource, KarmadaInstall, KarmadaInstallSpec, NameRef, PullPolicy,
};
use crate::object::{Digest, Id, Kind, without_nulls};
use crate::release::{Component, EARLIER_ETCD_DEFAULT, Origin, Release};

const DEFAULT_VALIDITY: Duration = Duration::from_hours(8760);
const DEFAULT_FAILOVER_AFTER: Duration = Duration::from_mins(2);
pub const CA_VALIDITY: Duration = Duration::from_hours(10 * 8760);

#[derive(Clone, Debug)]
pub struct Desired {
    pub spec: Arc<KarmadaInstallSpec>,
    pub names: Names,
    pub release: Release,
    /// Only the components that are enabled.
    pub workloads: BTreeMap<Component, Workload>,
    pub estimator: Workload,
    pub agent: Workload,
    pub pull_secrets: Vec<String>,
    pub pull_policy: PullPolicy,
    pub store: Store,
    pub external_etcd: Option<ExternalEtcd>,
    pub crds: Option<FileSource>,
    pub exposure: Exposure,
    pub validity: Duration,
    pub ca_validity: Duration,
    pub ca_overlap: Duration,
    pub ca_secret: Option<String>,
    pub security: Security,
    /// How long a member must be down before its workloads move. `None` if failover is off.
    pub failover_after: Option<Duration>,
    pub backup: Option<DesiredBackup>,
    pub restore: Option<DesiredRestore>,
    pub adoption: Option<DesiredAdoption>,
    pub recovery: Option<DesiredRecovery>,
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub image: String,
    pub replicas: i32,
    /// The path of the component's settings under `spec`, for use in messages.
    pub field: &'static str,
    pub settings: ComponentSettings,
    pub extras: Extras,
}

impl Workload {
    /// Whether one of `extraVolumeMounts` contains the path.
    pub fn mounts(&self, path: &str) -> bool {
        self.settings.pods.extra_volume_mounts.iter().any(|mount| is_below(path, &mount.mount_path))
    }
}

impl Desired {
    pub fn new(install: &KarmadaInstall) -> Result<Self, Invalid> {
        let (spec, names) = (&install.spec, Names::of(install));
        let release = release(spec)?;
        let images = images::Rule::new(spec, release.minor);
        let certificates = spec.certificates.clone().unwrap_or_default();
        let workload = |component: Component| {
            let (field, settings) = settings(spec, component);
            let settings = settings.unwrap_or_default();
            pods::check(field, &settings.pods)?;
            let image = images.reference(component.origin(), component.program(), settings.pods.image.as_deref());
            let mut extras = Extras::new(component, field, &settings.pods)?;
            // The operator writes its own Secrets only after it has accepted the spec, so it must not wait for them.
            extras.references.retain(|one| !names.is_own_secret(&names.id(one.kind.clone(), &one.name)));
            Ok(Workload { image, replicas: settings.replicas.unwrap_or(1), field, settings, extras })
        };
        let running = Component::all().filter(|component| settings(spec, *component).1.is_some());
        let workloads = running.map(|component| Ok((component, workload(component)?))).collect::<Result<_, _>>()?;
        Ok(Self {
            spec: spec.clone().into(),
            names: names.clone(),
            release,
            workloads,
            estimator: workload(Component::Estimator)?,
            agent: workload(Component::Agent)?,
            pull_secrets: distinct(&spec.image_pull_secrets),
            pull_policy: spec.image_pull_policy.unwrap_or_default(),
            store: Store::of(&spec.etcd.clone().unwrap_or_default()),
            external_etcd: spec.etcd.as_ref().and_then(|etcd| etcd.external.clone()),
            crds: spec.crds.clone(),
            exposure: Exposure::new(spec.expose.clone().unwrap_or_default())?,
            validity: duration("certificates.validity", certificates.validity.as_deref(), DEFAULT_VALIDITY)?,
            ca_validity: duration("certificates.caValidity", certificates.ca_validity.as_deref(), CA_VALIDITY)?,
            ca_overlap: duration("certificates.overlap", certificates.overlap.as_deref(), Duration::ZERO)?,
            security: Security::new(spec)?,
            failover_after: failover_after(spec)?,
            backup: spec.backup.as_ref().map(|backup| DesiredBackup::new(spec, backup)).transpose()?,
            restore: spec.restore_from.as_ref().map(|from| DesiredRestore::new(spec, from, &images)).transpose()?,
            adoption: spec
                .adopt_from
                .as_ref()
                .map(|from| DesiredAdoption::new(spec, &names, from, &images))
                .transpose()?,
            recovery: DesiredRecovery::new(spec, &images),
            ca_secret: certificates.ca_secret_ref.map(|secret| secret.name),
        })
    }

    pub fn components(&self) -> impl Iterator<Item = Component> {
        self.workloads.keys().copied()
    }

    /// Unlike `workloads`, this also covers the estimator and the agent.
    pub fn workload(&self, component: Component) -> Option<&Workload> {
        match component {
            Component::Estimator => Some(&self.estimator),
            Component::Agent => Some(&self.agent),
            _ => self.workloads.get(&component),
        }
    }

    pub fn all_workloads(&self) -> impl Iterator<Item = (Component, &Workload)> {
        let for_members = [(Component::Estimator, &self.estimator), (Component::Agent, &self.agent)];
        self.workloads.iter().map(|(component, workload)| (*component, workload)).chain(for_members)
    }

    /// The field of the spec that decides the component's version.
    pub fn version_field(&self, component: Component) -> String {
        match (self.workload(component), component.origin()) {
            (Some(workload), _) if workload.settings.pods.image.is_some() => format!("{}.image", workload.field),
            (_, Origin::Etcd) => "etcd.tag".into(),
            (_, Origin::Kubernetes) => "kubernetes.tag".into(),
            (_, Origin::Karmada) => "tag".into(),
        }
    }

    /// Keeps the `running` etcd image if that is [`EARLIER_ETCD_DEFAULT`], and the spec names no other.
    pub fn keeping_earlier_etcd(mut self, running: Option<&str>) -> Self {
        let (minor, (earlier_minor, earlier_tag)) = (self.release.minor, EARLIER_ETCD_DEFAULT);
        let is_named =
            self.spec.etcd.as_ref().is_some_and(|etcd| etcd.source.tag.is_some() || etcd.pods.image.is_some());
        if let Some(etcd) =
            self.workloads.get_mut(&Component::Etcd).filter(|_| !is_named && minor.name == earlier_minor)
        {
            let earlier = etcd.image.strip_suffix(minor.etcd_tag).map(|name| format!("{name}{earlier_tag}"));
            if let Some(earlier) = earlier.filter(|earlier| Some(earlier.as_str()) == running) {
                etcd.image = earlier;
            }
        }
        self
    }

    /// The images of the pod that fills the first volume, from a backup or from an old install.
    pub fn restore_images(&self) -> Option<&RestoreImages> {
        self.restore.as_ref().map(|restore| &restore.images).or(self.adoption.as_ref().map(|one| &one.images))
    }

    pub fn rotation_request(&self) -> Option<String> {
        self.spec.certificates.as_ref()?.rotate.clone()
    }

    /// The Secrets and ConfigMaps that the control plane's pods get files or variables from.
    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        let mounted = self.workloads.values().flat_map(|workload| &workload.extras.references);
        mounted.chain(self.security.user_files().map(|file| &file.object))
    }

    /// All of the user's objects that this install reads, or passes to its pods.
    pub fn referenced_objects(&self) -> Vec<Id> {
        let etcd = self.external_etcd.iter().map(|etcd| &etcd.secret_ref.name);
        let restore = self.restore.iter().map(|restore| &restore.from.location.key_secret_ref.name);
        let secrets = self.pull_secrets.iter().chain(&self.ca_secret).chain(etcd).chain(restore);
        let others = self.references().map(|one| self.names.id(one.kind.clone(), &one.name));
        secrets.map(|name| self.names.id(Kind::Secret, name)).chain(others).collect()
    }
}

/// A digest of the spec without `suspend`. Unset fields are left out, so adding a field to the CRD does not change it.
pub fn spec_digest(spec: &KarmadaInstallSpec) -> String {
    Digest::of(&without_nulls(serde_json::json!(KarmadaInstallSpec { suspend: None, ..spec.clone() }))).to_string()
}

fn release(spec: &KarmadaInstallSpec) -> Result<Release, Invalid> {
    let tagged = Release::at_start_of(&spec.tag);
    let Some(version) = &spec.version else {
        return tagged
            .ok_or_else(|| Invalid::new("tag", "it does not begin with a supported Karmada release; set version"));
    };
    let stated = Release::at_start_of(version)
        .ok_or_else(|| Invalid::new("version", "this Karmada release is not supported"))?;
    match tagged {
        Some(tagged) if tagged != stated => {
            Err(Invalid::new("version", format!("it says {stated}, but the tag says {tagged}; correct or remove it")))
        }
        _ => Ok(stated),
    }
}

fn failover_after(spec: &KarmadaInstallSpec) -> Result<Option<Duration>, Invalid> {
    let Some(failover) = spec.failover.as_ref().filter(|failover| failover.enabled == Some(true)) else {
        return Ok(None);
    };
    let after = duration("failover.after", failover.after.as_deref(), DEFAULT_FAILOVER_AFTER)?;
    let is_in_range = (Duration::from_secs(10)..=Duration::from_hours(24)).contains(&after);
    pods::require(is_in_range, "failover.after", "must be from 10s to 24h").and(Ok(Some(after)))
}

pub(super) fn duration(field: &str, text: Option<&str>, default: Duration) -> Result<Duration, Invalid> {
    let parsed = text.map(|text| text.parse::<kube::core::Duration>().map(Duration::from));
    parsed.unwrap_or(Ok(default)).map_err(|_| Invalid::new(field, "write a duration such as 10m or 8760h"))
}

/// Removes duplicates, because server-side apply refuses a list that names a Secret twice.
pub(super) fn distinct(secrets: &[NameRef]) -> Vec<String> {
    let mut named = BTreeSet::new();
    secrets.iter().map(|secret| secret.name.clone()).filter(|name| named.insert(name.clone())).collect()
}

/// Returns the path of a component's settings in the spec, and the settings. They are `None` if it is disabled.
fn settings(spec: &KarmadaInstallSpec, component: Component) -> (&'static str, Option<ComponentSettings>) {
    let all = spec.components.as_ref();
    let core = |settings: Option<&Option<ComponentSettings>>| Some(settings.cloned().flatten().unwrap_or_default());
    let add_on = |add_on: Option<&Option<AddOn>>| {
        add_on?.as_ref().filter(|add_on| add_on.enabled == Some(true)).map(|add_on| add_on.settings.clone())
    };
    match component {
        Component::Etcd => {
            let etcd = spec.etcd.clone().unwrap_or_default();
            let settings = ComponentSettings { replicas: etcd.replicas, pods: etcd.pods, ..Default::default() };
            ("etcd", etcd.external.is_none().then_some(settings))
        }
        Component::ApiServer => ("components.apiServer", core(all.map(|c| &c.api_server))),
        Component::KubeControllerManager => {
            ("components.kubeControllerManager", core(all.map(|c| &c.kube_controller_manager)))
        }
        Component::AggregatedApiServer => {
            ("components.aggregatedAPIServer", core(all.map(|c| &c.aggregated_api_server)))
        }
        Component::Webhook => ("components.webhook", core(all.map(|c| &c.webhook))),
        Component::ControllerManager => ("components.controllerManager", core(all.map(|c| &c.controller_manager))),
        Component::Scheduler => ("components.scheduler", core(all.map(|c| &c.scheduler))),
        Component::Descheduler => ("components.descheduler", add_on(all.map(|c| &c.descheduler))),
        Component::Search => ("components.search", add_on(all.map(|c| &c.search))),
        Component::MetricsAdapter => ("components.metricsAdapter", add_on(all.map(|c| &c.metrics_adapter))),
        Component::Estimator => ("components.schedulerEstimator", core(all.map(|c| &c.scheduler_estimator))),
        Component::Agent => ("components.agent", core(all.map(|c| &c.agent))),
    }
}

#[cfg(test)]
pub mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The install `demo` in namespace `karmada`. The fields of `spec` override those of a minimal spec.
    pub fn install(spec: Value) -> KarmadaInstall {
        let mut whole = json!({"tag": "v1.18.2"});
        whole.as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
        let mut install = KarmadaInstall::new("demo", serde_json::from_value(whole).unwrap());
        install.metadata.namespace = Some("karmada".into());
        install.metadata.generation = Some(1);
        install
    }

    pub fn desired(spec: Value) -> Desired {
        Desired::new(&install(spec)).unwrap()
    }

    pub fn external(prefix: &str) -> Value {
        json!({"etcd": {"external": {"endpoints": ["https://e:2379"], "secretRef": {"name": "e"}, "prefix": prefix}}})
    }

    pub fn add_ons() -> Value {
        let enabled = json!({"enabled": true});
        json!({"components": {"descheduler": enabled, "search": enabled, "metricsAdapter": enabled}})
    }

    #[test]
    fn add_ons_run_only_when_enabled_and_etcd_only_when_local() {
        assert_eq!(desired(json!({"components": {"search": {"replicas": 2}}})).workloads.len(), 7);
        assert_eq!(desired(add_ons()).workloads.len(), 10);
        assert!(!desired(external("/a")).workloads.contains_key(&Component::Etcd));
    }

    #[test]
    fn version_names_the_release_of_a_tag_but_cannot_contradict_the_tag() {
        assert_eq!(desired(json!({"tag": "m1", "version": "1.17.5"})).release.to_string(), "v1.17.5");
        assert_eq!(desired(json!({"tag": "2026.1.0", "version": "v1.18.0"})).release.to_string(), "v1.18.0");
        let error = Desired::new(&install(json!({"version": "v1.17.5"}))).unwrap_err();
        assert_eq!(error.to_string(), "spec.version: it says v1.17.5, but the tag says v1.18.2; correct or remove it");
    }

    #[test]
    fn a_running_install_keeps_the_earlier_default_of_etcd_until_its_spec_leads_to_another_image() {
        let earlier = Some("r.io/etcd:3.6.0-0");
        for (mut spec, running, expected) in [
            (json!({}), None, "r.io/etcd:3.6.6-0"),
            (json!({}), earlier, "r.io/etcd:3.6.0-0"),
            (json!({"etcd": {"tag": "3.6.6-0"}}), earlier, "r.io/etcd:3.6.6-0"),
            (json!({"etcd": {"registry": "e.io"}}), earlier, "e.io/etcd:3.6.6-0"),
            (json!({"tag": "v1.17.5"}), earlier, "r.io/etcd:3.6.6-0"),
        ] {
            spec["registry"] = json!("r.io");
            spec.as_object_mut().unwrap().entry("tag").or_insert("v1.16.3".into());
            assert_eq!(desired(spec).keeping_earlier_etcd(running).workloads[&Component::Etcd].image, expected);
        }
    }
}
