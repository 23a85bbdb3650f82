//! Finds what would make a move fail, lock out a client or lose data. Each message names the remedy.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use k8s_openapi::jiff::Timestamp;
use kube::core::DynamicObject;

use super::old::OldInstall;
use super::undo;
use crate::api::ComponentSettings;
use crate::desired::{CA_VALIDITY, Desired, ServiceAddresses};
use crate::object::{Id, Kind};
use crate::pki::{Keys, clean_bundle};
use crate::release::Component::{self, *};
use crate::release::MINORS;
use crate::render::flags;
use crate::state::Minor;

/// With another value of one of these flags, existing tokens or Services would be invalid.
const KEPT_FLAGS: [&str; 3] = ["service-account-issuer", "api-audiences", "service-cluster-ip-range"];
pub const GRACE_FLAG: &str = "cluster-monitor-grace-period";
/// An agent exits while the API is down, and the kubelet waits up to five minutes before it restarts it.
pub const AGENT_RETURNS: Duration = Duration::from_mins(6);
const ENCRYPTION: &str = "encryption-provider-config";

/// The obstacles in the old install itself. `resumed_by` names the KarmadaInstall that has begun to move it.
pub fn in_old(old: &OldInstall, resumed_by: Option<&str>, now: Timestamp) -> Vec<String> {
    let mut found = Vec::from_iter(keys(old, now).err());
    found.extend(old.etcd_client().err());
    found.extend(storage(old));
    found.extend(address(old));
    let minor = old.minor(ControllerManager);
    if let Some(minor) = minor.filter(|minor| MINORS.iter().all(|known| Minor(1, known.number()) != *minor)) {
        let (first, last) = (MINORS[0].name, MINORS[MINORS.len() - 1].name);
        found.push(format!(
            "it runs Karmada v{minor}; bring it to a release from {first} to {last} with its own installer"
        ));
    }
    if old.api().values("service-account-issuer").count() > 1 {
        found.push(format!("{} has several --service-account-issuer flags; keep only one", old.api().id));
    }
    let mut adopters = old.deployments().filter_map(|(_, program)| undo::adopter(&program.metadata));
    if let Some((other, _)) = adopters.find(|(adopter, _)| Some(*adopter) != resumed_by) {
        found.push(format!(
            "KarmadaInstall {other} has already stopped it, so its data may be out of date; to start it again, set \
             spec.adoptFrom.moveBack there"
        ));
    }
    found
}

/// The ways in which a spec differs from the old install, where that would break clients or data.
pub fn in_spec(old: &OldInstall, desired: &Desired) -> Vec<String> {
    let mut found = Vec::new();
    let wanted = |component| {
        if component == ControllerManager { Some(Minor::of_karmada(desired)) } else { Minor::of(desired, component) }
    };
    for component in [ControllerManager, ApiServer, Etcd] {
        if let Some((had, wanted)) = old.minor(component).zip(wanted(component)).filter(|(had, wanted)| had != wanted) {
            let field = desired.version_field(component);
            found.push(format!(
                "spec.{field} leads to {} {wanted}, but {had} runs now; keep that minor, and upgrade after the move",
                component.program()
            ));
        }
    }
    for (component, _) in old.deployments().filter(|(component, _)| desired.workload(*component).is_none()) {
        found.push(format!(
            "{} runs now; enable it in spec.components, and turn it off after the move",
            component.name()
        ));
    }
    let names = desired.exposure.names(&ServiceAddresses::default());
    let missing = Vec::from_iter(old.api_names().into_iter().filter(|name| !names.contains(name)));
    if !missing.is_empty() {
        found.push(format!(
            "clients may use these names of the old certificate; add them to spec.expose.extraSANs: {}",
            missing.join(", ")
        ));
    }
    let (own, extra) = (flags::own(desired, ApiServer), &desired.workloads[&ApiServer].settings.pods.extra_args);
    for flag in KEPT_FLAGS {
        if let Some(had) = old
            .api()
            .flag(flag)
            .filter(|had| extra.get(flag).or(own.defaults.get(flag)).map(String::as_str) != Some(had))
        {
            found.push(format!("set spec.components.apiServer.extraArgs.{flag} to {had:?}, as in the old API server"));
        }
    }
    found.extend(encryption(old, desired).err());
    if evicts_too_soon(&desired.workloads[&ControllerManager].settings) && desired.failover_after.is_none() {
        found.push(format!(
            "failover could evict the workloads of a pull member whose agent returns late; set \
             spec.components.controllerManager.extraArgs.{GRACE_FLAG} to {}s or more",
            AGENT_RETURNS.as_secs()
        ));
    }
    found
}

/// Whether Karmada could evict a pull member's workloads before its agent is back.
pub fn evicts_too_soon(controllers: &ComponentSettings) -> bool {
    let grace = controllers.pods.extra_args.get(GRACE_FLAG).and_then(|text| text.parse::<kube::core::Duration>().ok());
    controllers.feature_gates.get("Failover") == Some(&true)
        && grace.is_none_or(|grace| Duration::from(grace) < AGENT_RETURNS)
}

/// Suspending does not end a reconcile of Karmada's operator that has begun, or that keeps failing.
pub fn in_resource(id: &Id, resource: &DynamicObject) -> Option<String> {
    let mut conditions = resource.data["status"]["conditions"].as_array().into_iter().flatten();
    let is_idle = conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True");
    (!is_idle || resource.metadata.deletion_timestamp.is_some())
        .then(|| format!("{id} is not Ready, so Karmada's operator could start the old pods again; make it Ready"))
}

/// Fails if the old install's CA or token key is not the one in `stored`.
pub fn ensure_same_keys(old: &OldInstall, stored: &Keys, now: Timestamp) -> Result<(), String> {
    let had = load_keys(old, now)?;
    let is_same = had.karmada.certificate == stored.karmada.certificate && had.fingerprint() == stored.fingerprint();
    is_same.then_some(()).ok_or_else(|| format!("{} has another CA or token key than this install", old.names))
}

fn load_keys(old: &OldInstall, now: Timestamp) -> Result<Keys, String> {
    Keys::load(&old.keys(CA_VALIDITY, now)?).map_err(|error| error.to_string())
}

/// The new API server gets its certificate from this CA, and trusts only this CA.
fn keys(old: &OldInstall, now: Timestamp) -> Result<(), String> {
    let (ca, api) = (load_keys(old, now)?.karmada, &old.api().id);
    if !ca.has_issued(old.read(ApiServer, "tls-cert-file")?) {
        return Err(format!(
            "the certificate of {api} is not from Karmada's CA, so its clients would refuse the new one; issue it from that CA"
        ));
    }
    let trusted = clean_bundle(old.read(ApiServer, "client-ca-file")?).unwrap_or_default();
    if !trusted.contains(&ca.certificate) {
        return Err(format!(
            "--client-ca-file of {api} lacks the CA that kube-controller-manager signs with; use one CA for both"
        ));
    }
    Ok(())
}

fn storage(old: &OldInstall) -> Vec<String> {
    let (mut found, api, endpoints) = (Vec::new(), old.api(), old.etcd_endpoints());
    if endpoints.is_empty() || endpoints.iter().any(|url| !url.starts_with("https://")) {
        found.push(format!("--etcd-servers of {} must list https:// addresses", api.id));
    }
    // The copy has only the keys of the first etcd, under the prefix that every etcd of this operator uses.
    for (_, program) in old.deployments().filter(|(component, _)| component.stores_in_etcd()) {
        let prefix =
            program.flag("etcd-prefix").map(|prefix| prefix.trim_matches('/')).filter(|prefix| !prefix.is_empty());
        if prefix.is_some_and(|prefix| prefix != "registry") {
            found.push(format!(
                "{} stores its data under another --etcd-prefix than /registry, which a move cannot copy",
                program.id
            ));
        }
        if program.flag("etcd-servers") != api.flag("etcd-servers") || program.flag("etcd-servers-overrides").is_some()
        {
            found.push(format!("{} stores data in a second etcd, and a move copies only one", program.id));
        }
    }
    for (_, program) in old.deployments().filter(|(_, program)| program.flag(ENCRYPTION).is_some()) {
        let has_plugin =
            program.pod.containers.len() > 1 || program.pod.volumes.iter().flatten().any(|one| one.host_path.is_some());
        if program.file(ENCRYPTION).is_none() || has_plugin {
            found.push(format!(
                "{} encrypts with a file or a KMS plugin that a move cannot carry over; decrypt the data first",
                program.id
            ));
        }
    }
    found
}

/// The clients keep their address only if they come through a Service, whose selector can change.
fn address(old: &OldInstall) -> Vec<String> {
    let (mut found, api, port) = (Vec::new(), old.api(), ApiServer.health().port.to_string());
    let ports = || api.container.ports.iter().flatten();
    if api.pod.host_network == Some(true) || ports().any(|port| port.host_port.is_some()) {
        found.push(format!(
            "{} listens on its node's address, which the new pods cannot keep; give the clients a Service first",
            api.id
        ));
    }
    if api.flag("secure-port") != Some(&port) {
        found.push(format!(
            "{} does not have --secure-port={port}; set that, also as the targetPort of its Services",
            api.id
        ));
    }
    for service in &old.services {
        let mut targets =
            service.spec.iter().flat_map(|spec| spec.ports.iter().flatten()).map(|port| &port.target_port);
        let is_named =
            |target: &Option<IntOrString>| ports().any(|port| port.name.clone().map(IntOrString::String) == *target);
        if targets.any(|target| target.is_some() && is_named(target)) {
            found.push(format!(
                "{} names its targetPort, and the new pods use other names; set it to {port}",
                Kind::Service.id(&service.metadata)
            ));
        }
    }
    found
}

/// Data that the old servers have encrypted can be read only with the same file.
fn encryption(old: &OldInstall, desired: &Desired) -> Result<(), String> {
    let lacks_flag = |component: &Component| {
        desired.workload(*component).is_some_and(|new| !new.settings.pods.extra_args.contains_key(ENCRYPTION))
    };
    let mut encrypting = old.deployments().filter(|(_, program)| program.flag(ENCRYPTION).is_some());
    match encrypting.find(|(component, _)| lacks_flag(component)) {
        Some((component, program)) => Err(format!(
            "{} encrypts its data; give spec.{} the same --{ENCRYPTION}, as `karmada-install adopt` prints it",
            program.id, desired.workloads[&component].field
        )),
        None => Ok(()),
    }
}
