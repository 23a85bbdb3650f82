//! An install that another installer has set up: its components, its Services and its keys.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::core::v1::{PersistentVolumeClaimSpec, Service};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::program::{FileSource, Program, name_of};
use super::undo;
use crate::api::{INSTANCE_LABEL, Installer, MANAGED_BY_LABEL, PRODUCT};
use crate::desired::{ETCD_CLIENT_FILES, OldNames};
use crate::object::{Id, Kind, annotation, label};
use crate::pki::{self, Keys, Pair, SecretData};
use crate::release::Component::{self, *};
use crate::state::{Minor, Versions};

/// The API server's flags for [`ETCD_CLIENT_FILES`].
const ETCD_FLAGS: [&str; 3] = ["etcd-cafile", "etcd-certfile", "etcd-keyfile"];

/// The objects of a namespace, among which an old install is found.
#[derive(Default)]
pub struct OldObjects {
    pub deployments: Vec<Deployment>,
    pub stateful_sets: Vec<StatefulSet>,
    pub services: Vec<Service>,
}

/// This type has no `Debug`, because it holds keys.
pub struct OldInstall {
    pub names: OldNames,
    /// This has every component except the add-ons that do not run, and an external etcd.
    pub programs: BTreeMap<Component, Program>,
    /// The claim template of etcd's StatefulSet.
    pub etcd_claim: Option<PersistentVolumeClaimSpec>,
    /// The Services that select the API server's pods, or that did so before the move.
    pub services: Vec<Service>,
    /// The data of the objects in [`Self::mounted_objects`].
    pub mounted: BTreeMap<Id, SecretData>,
}

impl OldObjects {
    /// Recognises each install by the marks that its installer leaves on the API server.
    pub fn installs(&self) -> Vec<OldNames> {
        let recognise = |deployment: &Deployment| {
            let (metadata, name) = (&deployment.metadata, deployment.name_any());
            let names = match label(metadata, MANAGED_BY_LABEL) {
                Some(PRODUCT) => return None,
                Some("karmada-operator") => OldNames::new(Installer::KarmadaOperator, label(metadata, INSTANCE_LABEL)),
                _ if label(metadata, "karmada.io/bootstrapping").is_some() => {
                    OldNames::new(Installer::Karmadactl, None)
                }
                // A tool that only renders the chart leaves no release annotation.
                _ => {
                    let release = annotation(metadata, "meta.helm.sh/release-name").or(name.strip_suffix("-apiserver"));
                    OldNames::new(Installer::Helm, release)
                }
            };
            (names.workload(ApiServer) == name && runs(deployment) == Some(ApiServer)).then_some(names)
        };
        self.deployments.iter().filter_map(recognise).collect()
    }

    /// The Deployments that run a program of Karmada, but belong neither to `old` nor to a KarmadaInstall.
    pub fn strangers(&self, old: &OldInstall) -> Vec<(Id, Component)> {
        let others = self.deployments.iter().filter(|one| label(&one.metadata, MANAGED_BY_LABEL) != Some(PRODUCT));
        let running = others.filter_map(|one| Some((Kind::Deployment.id(&one.metadata), runs(one)?)));
        running.filter(|(id, _)| old.programs.values().all(|program| program.id != *id)).collect()
    }

    /// The error names the first component that is missing.
    pub fn find(&self, names: &OldNames) -> Result<OldInstall, String> {
        let mut programs = BTreeMap::new();
        for component in Component::all().filter(|component| *component != Etcd) {
            let name = names.workload(component);
            let found = self.deployments.iter().find(|one| one.name_any() == name);
            // The names of a KarmadaInstall's Deployments can fit the pattern of another installer.
            let found = found.filter(|one| label(&one.metadata, MANAGED_BY_LABEL) != Some(PRODUCT));
            match found.and_then(|one| Some((&one.metadata, one.spec.as_ref()?))) {
                Some((metadata, spec)) => {
                    let program =
                        Program::new(Kind::Deployment, metadata, spec.replicas, &spec.template, component.program());
                    programs.insert(component, program);
                }
                None if component.is_add_on() => {}
                None => {
                    return Err(format!(
                        "this namespace has no Deployment {name} of {names}; check the name, and that its installer has finished"
                    ));
                }
            }
        }
        let mut old = OldInstall {
            names: names.clone(),
            programs,
            etcd_claim: None,
            services: Vec::new(),
            mounted: BTreeMap::new(),
        };
        let etcd = self.stateful_sets.iter().find(|one| one.name_any() == names.workload(Etcd));
        if let Some((metadata, spec)) = etcd.and_then(|one| Some((&one.metadata, one.spec.as_ref()?))) {
            old.programs.insert(Etcd, Program::new(Kind::StatefulSet, metadata, spec.replicas, &spec.template, "etcd"));
            old.etcd_claim = spec.volume_claim_templates.iter().flatten().find_map(|claim| claim.spec.clone());
        }
        let leads_to_api = |service: &&Service| {
            undo::adopter(&service.metadata).is_some_and(|(_, from)| from == old.api().id.name)
                || selects(service, &old.api().pod_labels)
        };
        old.services = self.services.iter().filter(leads_to_api).cloned().collect();
        Ok(old)
    }
}

impl OldInstall {
    pub fn api(&self) -> &Program {
        &self.programs[&ApiServer]
    }

    pub fn deployments(&self) -> impl Iterator<Item = (Component, &Program)> {
        self.programs.iter().filter(|(component, _)| **component != Etcd).map(|(component, one)| (*component, one))
    }

    /// The Secrets and ConfigMaps that the flags of the API server and of the CA's signer refer to.
    pub fn mounted_objects(&self) -> BTreeSet<Id> {
        let programs = [ApiServer, KubeControllerManager].map(|component| &self.programs[&component]);
        let files = programs.into_iter().flat_map(|one| one.flags.iter().filter_map(|(flag, _)| one.file(flag)));
        files.map(|file| file.object).collect()
    }

    /// Returns the content of the file that a flag names.
    pub fn read(&self, component: Component, flag: &str) -> Result<&str, String> {
        let FileSource { object, key } = self.source(component, flag)?;
        let text = self.mounted.get(&object).and_then(|files| files.get(&key)).filter(|text| !text.trim().is_empty());
        let id = &self.programs[&component].id;
        text.map(String::as_str)
            .ok_or_else(|| format!("{object} has no key {key}, which --{flag} of {id} names; put it back"))
    }

    fn source(&self, component: Component, flag: &str) -> Result<FileSource, String> {
        let program = &self.programs[&component];
        program.file(flag).ok_or_else(|| {
            format!("{} has no flag --{flag} that names a file from a Secret; mount that file from one", program.id)
        })
    }

    /// The files of the new keys Secret. The CAs of etcd and of the front proxy are new, because only Karmada's own
    /// pods trust them.
    pub fn keys(&self, ca_validity: Duration, now: Timestamp) -> Result<SecretData, String> {
        let signer = |flag| self.read(KubeControllerManager, flag).map(String::from);
        let ca = Pair { certificate: signer("cluster-signing-cert-file")?, key: signer("cluster-signing-key-file")? };
        let token_key = self.read(ApiServer, "service-account-signing-key-file")?;
        Keys::generate_around(ca, token_key, ca_validity, now)
            .map_err(|error| format!("the CA or the token key of {} cannot be used: {error}; correct it", self.names))
    }

    /// The DNS names and IP addresses in the API server's certificate, apart from those of the loopback interface.
    pub fn api_names(&self) -> BTreeSet<String> {
        let mut names = self.read(ApiServer, "tls-cert-file").map(pki::subject_names).unwrap_or_default();
        // karmadactl adds an empty name if it was given no external one.
        names.retain(|name| !name.is_empty() && !pki::LOOPBACK.contains(&name.as_str()));
        names
    }

    pub fn etcd_endpoints(&self) -> Vec<String> {
        let servers = self.api().flag("etcd-servers").unwrap_or_default().split(',');
        servers.map(|url| url.trim().trim_end_matches('/')).filter(|url| !url.is_empty()).map(String::from).collect()
    }

    /// The files of an etcd client, with the API server's certificate.
    pub fn etcd_client(&self) -> Result<SecretData, String> {
        ETCD_FLAGS
            .into_iter()
            .zip(ETCD_CLIENT_FILES)
            .map(|(flag, name)| Ok((name.into(), self.read(ApiServer, flag)?.into())))
            .collect()
    }

    /// Where a pod finds the files of [`Self::etcd_client`]. Each item is an object, its key and the file's name.
    pub fn etcd_client_sources(&self) -> Result<Vec<(Id, String, &'static str)>, String> {
        let source = |(flag, name)| self.source(ApiServer, flag).map(|FileSource { object, key }| (object, key, name));
        ETCD_FLAGS.into_iter().zip(ETCD_CLIENT_FILES).map(source).collect()
    }

    /// The minor that an image's tag shows. A tag such as `latest` shows none.
    pub fn minor(&self, component: Component) -> Option<Minor> {
        Minor::of_image(self.programs.get(&component)?.image(), component)
    }

    /// `karmada` is the minor that the spec states, because the old tag may show none.
    pub fn versions(&self, karmada: Minor) -> Versions {
        Versions { kubernetes: self.minor(ApiServer), etcd: self.minor(Etcd), ..Versions::new(karmada) }
    }
}

fn selects(service: &Service, labels: &BTreeMap<String, String>) -> bool {
    let selector =
        service.spec.as_ref().and_then(|spec| spec.selector.as_ref()).filter(|selector| !selector.is_empty());
    selector.is_some_and(|selector| selector.iter().all(|(key, value)| labels.get(key) == Some(value)))
}

fn runs(deployment: &Deployment) -> Option<Component> {
    let containers = &deployment.spec.as_ref()?.template.spec.as_ref()?.containers;
    let mut known = Component::all().chain([Estimator]);
    known.find(|component| containers.iter().any(|container| name_of(container) == Some(component.program())))
}
