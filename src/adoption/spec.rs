//! Writes the spec that has the same images, replicas, flags, add-ons and address as an old install.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{Affinity, Service};
use k8s_openapi::jiff::Timestamp;

use super::flags;
use super::obstacles::{AGENT_RETURNS, GRACE_FLAG, evicts_too_soon};
use super::old::{OldInstall, OldObjects};
use super::program::Program;
use super::stopping::is_api_port;
use crate::api::*;
use crate::desired::{CA_VALIDITY, Desired, Invalid, Rule};
use crate::pki::{Keys, clean_bundle};
use crate::release::Component::{self, *};
use crate::release::Release;
use crate::render::flags as own_flags;
use crate::state::image_version;

/// What the old install does not show.
pub struct Given<'a> {
    /// The name of the new install.
    pub name: &'a str,
    /// The Karmada release, for a tag that shows none.
    pub version: Option<String>,
    /// The operator's image.
    pub image: Option<String>,
    pub node_addresses: &'a [String],
}

/// Returns the install, and a note for everything that does not carry over as it is.
pub fn write(old: &OldInstall, objects: &OldObjects, given: Given) -> Result<(KarmadaInstall, Vec<String>), Invalid> {
    let mut notes = Vec::new();
    let name = Some(old.names.name.clone()).filter(|_| old.names.installer != Installer::Karmadactl);
    let from =
        AdoptFrom { installer: old.names.installer, name, move_back: None, image: given.image, etcdutl_image: None };
    let spec = KarmadaInstallSpec {
        version: given.version,
        adopt_from: Some(from),
        expose: Some(expose(old, given.node_addresses, &mut notes)),
        ..image_settings(old)
    };
    let mut install = KarmadaInstall::new(given.name, spec);
    install.metadata.namespace.clone_from(&old.api().id.namespace);

    // The operator's own flags and images depend on the fields that are set so far.
    let base = Desired::new(&install)?;
    let images = Rule::new(&base.spec, base.release.minor);
    for (component, program) in &old.programs {
        let mut settings = pod_settings(program, &mut notes);
        notes.extend(flags::carry(program, &own_flags::own(&base, *component), &mut settings));
        if images.reference(component.origin(), component.program(), None) != with_registry(program.image()) {
            notes.push(format!("the image of {} is pinned, so an upgrade must change it too", component.name()));
            settings.pods.image = Some(program.image().into());
        }
        if *component == ControllerManager && evicts_too_soon(&settings) {
            settings.pods.extra_args.insert(GRACE_FLAG.into(), format!("{}s", AGENT_RETURNS.as_secs()));
            notes.push(format!("--{GRACE_FLAG} is raised, so that Failover evicts nothing while the agents restart"));
        }
        set(&mut install.spec, *component, settings);
    }
    set_storage(old, install.spec.etcd.get_or_insert_default(), &mut notes);
    notes.extend(general_notes(old, objects));
    Ok((install, notes))
}

/// Takes the registries and the tags from the controller manager, the API server and etcd.
fn image_settings(old: &OldInstall) -> KarmadaInstallSpec {
    let source = |component| {
        let image = with_registry(old.programs.get(&component)?.image());
        let tag = image_version(&image).split('@').next().filter(|tag| !tag.is_empty() && !tag.contains(':'));
        Some((image.rsplit_once('/')?.0.to_owned(), tag.map(String::from)))
    };
    let (folder, tag) = source(ControllerManager).unwrap_or_default();
    let (registry, registry_layout) = match folder.strip_suffix("/karmada") {
        Some("docker.io") => (None, None),
        Some(registry) => (Some(registry.to_owned()), Some(RegistryLayout::Upstream)),
        None => (Some(folder), None),
    };
    let other = |component| {
        let (folder, tag) = source(component)?;
        let is_default = folder == registry.as_deref().unwrap_or("registry.k8s.io");
        Some(ImageSource { registry: (!is_default).then_some(folder), tag })
    };
    let secrets = old.programs.values().flat_map(|program| program.pod.image_pull_secrets.iter().flatten());
    let secrets = BTreeSet::from_iter(secrets.map(|secret| secret.name.clone()));
    let pull_policy = match old.programs[&ControllerManager].container.image_pull_policy.as_deref() {
        Some("Always") => Some(PullPolicy::Always),
        Some("Never") => Some(PullPolicy::Never),
        _ => None,
    };
    KarmadaInstallSpec {
        tag: tag.unwrap_or("latest".into()),
        kubernetes: other(ApiServer),
        etcd: other(Etcd).map(|source| crate::api::Etcd { source, ..Default::default() }),
        image_pull_secrets: secrets.into_iter().map(|name| NameRef { name }).collect(),
        image_pull_policy: pull_policy,
        registry,
        registry_layout,
        ..Default::default()
    }
}

/// Container runtimes read a first segment without a dot or a port as an account on Docker Hub.
fn with_registry(image: &str) -> String {
    let has_host = image.split_once('/').is_some_and(|(first, _)| first == "localhost" || first.contains(['.', ':']));
    if has_host { image.into() } else { format!("docker.io/{image}") }
}

fn pod_settings(old: &Program, notes: &mut Vec<String>) -> ComponentSettings {
    let (pod, container) = (old.pod.clone(), old.container.clone());
    if old.replicas == 0 {
        notes.push(format!("{} has no replicas, but the new install runs one", old.id));
    }
    for sidecar in pod.containers.iter().filter(|one| one.name != container.name) {
        notes.push(format!("the container {} of {} is left out; add it under sidecarContainers", sidecar.name, old.id));
    }
    if container.env_from.is_some() {
        notes.push(format!("envFrom of {} is left out; list its variables under env", old.id));
    }
    // The installers add variables for the pod's own name and address. The operator sets what it needs of those.
    let mut env = container.env.unwrap_or_default();
    env.retain(|one| one.value_from.as_ref().is_none_or(|from| from.field_ref.is_none()));
    // Pod affinities select the old pods. The operator spreads the new ones itself.
    let node_affinity = pod.affinity.and_then(|affinity| affinity.node_affinity);
    let pods = PodSettings {
        resources: container.resources.filter(|resources| resources.requests.is_some() || resources.limits.is_some()),
        node_selector: pod.node_selector.unwrap_or_default(),
        tolerations: pod.tolerations,
        affinity: node_affinity.map(|one| Affinity { node_affinity: Some(one), ..Default::default() }),
        priority_class_name: pod.priority_class_name,
        env,
        ..Default::default()
    };
    ComponentSettings { replicas: (old.replicas > 1).then_some(old.replicas), pods, ..Default::default() }
}

fn set(spec: &mut KarmadaInstallSpec, component: Component, settings: ComponentSettings) {
    let all = spec.components.get_or_insert_default();
    let add_on = |settings| Some(AddOn { enabled: Some(true), settings });
    match component {
        Etcd => {
            let etcd = spec.etcd.get_or_insert_default();
            (etcd.replicas, etcd.pods) = (settings.replicas, settings.pods);
        }
        ApiServer => all.api_server = Some(settings),
        KubeControllerManager => all.kube_controller_manager = Some(settings),
        AggregatedApiServer => all.aggregated_api_server = Some(settings),
        Webhook => all.webhook = Some(settings),
        ControllerManager => all.controller_manager = Some(settings),
        Scheduler => all.scheduler = Some(settings),
        Descheduler => all.descheduler = add_on(settings),
        Search => all.search = add_on(settings),
        MetricsAdapter => all.metrics_adapter = add_on(settings),
        Estimator => all.scheduler_estimator = Some(settings),
        Agent => all.agent = Some(settings),
    }
}

fn set_storage(old: &OldInstall, etcd: &mut crate::api::Etcd, notes: &mut Vec<String>) {
    if !old.programs.contains_key(&Etcd) {
        notes.push("the old etcd is external. Its data is copied into an etcd that the operator runs, with one member unless you set spec.etcd.replicas".into());
    }
    if let Some(replicas) = etcd.replicas.filter(|replicas| ![3, 5].contains(replicas)) {
        etcd.replicas = Some(if replicas < 3 { 3 } else { 5 });
        notes.push(format!("the old etcd has {replicas} members, but the operator runs only 1, 3 or 5"));
    }
    // A member without data takes these variables for its own flags, and the installers set them to the old peers.
    etcd.pods.env.retain(|variable| !variable.name.contains("INITIAL_"));
    let Some(claim) = &old.etcd_claim else {
        notes.push(
            "the old etcd has no PVC. The new one needs a default StorageClass, or spec.etcd.storage.storageClassName"
                .into(),
        );
        // The selector only kept the old etcd on the node that has its files.
        etcd.pods.node_selector.clear();
        return;
    };
    let size = claim.resources.as_ref().and_then(|resources| resources.requests.as_ref()?.get("storage").cloned());
    etcd.storage = Some(Storage { size, storage_class_name: claim.storage_class_name.clone() });
}

/// The old Services keep their type and their addresses. So the new Service stays inside the cluster, and the external
/// address is that of an old one.
fn expose(old: &OldInstall, node_addresses: &[String], notes: &mut Vec<String>) -> Expose {
    let names = old.api_names();
    let address = |service: &Service| {
        let port = service.spec.as_ref()?.ports.as_ref()?.iter().find(|port| is_api_port(port))?;
        let ingress =
            service.status.iter().filter_map(|status| status.load_balancer.as_ref()?.ingress.as_ref()).flatten();
        let balancers = ingress.filter_map(|one| Some((one.hostname.as_ref().or(one.ip.as_ref())?, port.port)));
        let nodes = node_addresses.iter().filter_map(|address| Some((address, port.node_port?)));
        let (host, port) = balancers.chain(nodes).find(|(host, _)| names.contains(*host))?;
        Some(if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") })
    };
    let external_address = old.services.iter().find_map(address);
    if external_address.is_none() {
        notes.push(
            "no address outside the cluster was found. If clients use one, set it as spec.expose.externalAddress"
                .into(),
        );
    }
    Expose { external_address, extra_sans: names.into_iter().collect(), ..Default::default() }
}

fn general_notes(old: &OldInstall, objects: &OldObjects) -> Vec<String> {
    let mut notes = Vec::new();
    for (id, component) in objects.strangers(old) {
        notes.push(match component {
            Estimator => format!(
                "{id} is an estimator, which the new scheduler does not ask; enable one in the KarmadaMember instead"
            ),
            _ => {
                format!("{id} runs {}, but is no part of {}; the move does not stop it", component.program(), old.names)
            }
        });
    }
    let trusted = old.read(ApiServer, "client-ca-file").ok().and_then(clean_bundle).unwrap_or_default();
    if trusted.matches("BEGIN CERTIFICATE").count() > 1 {
        notes.push(
            "the old API server trusts several CAs. The new one accepts only client certificates from Karmada's own"
                .into(),
        );
    }
    let api = old.api();
    if api.values("service-account-key-file").count() > 1 {
        notes.push(
            "the old API server accepts tokens of several keys. The new one accepts only those of the signing key"
                .into(),
        );
    }
    let controllers = &old.programs[&ControllerManager];
    let keys = old.keys(CA_VALIDITY, Timestamp::now()).ok().and_then(|files| Keys::load(&files).ok());
    if keys.is_some_and(|keys| keys.karmada.is_due(Timestamp::now())) {
        notes.push(
            "the CA is past two thirds of its life. The operator rotates it once you remove spec.adoptFrom".into(),
        );
    }
    if Release::at_start_of(image_version(controllers.image())).is_none() {
        notes.push("the tag of the Karmada images shows no release, so nothing can check that it still holds the one that runs now".into());
    }
    notes
}
