//! Builds the pod template of a component, on the host or in a member.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Container, ContainerPort, EnvVar, EnvVarSource, HTTPGetAction, ObjectFieldSelector, PodSpec, PodTemplateSpec,
    Probe, SecretKeySelector, Volume, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::ObjectMeta;

use super::common::{non_empty, text, texts, variant_name, with_labels};
use super::pod_parts::{mount, pull_secrets, requests, restricted_container, secret_volume, security_context};
use super::spread;
use crate::api::PullPolicy;
use crate::desired::{
    ETCD_DATA, ETCD_PEER_PORT, ETCD_STATE, ETCD_VOLUME, EXTERNAL_ETCD_FILES, EXTERNAL_ETCD_MOUNT, IDENTITY_MOUNT,
    RunAs, Workload,
};
use crate::object::Digest;
use crate::release::{Component, Origin};

/// This pod annotation holds a digest of what the pod mounts, so that a change of those files starts a rollout.
pub const CREDENTIALS_ANNOTATION: &str = "karmada-install.io/credentials";

/// Everything that the pod template of a component is built from.
pub(super) struct ComponentPod<'a> {
    pub component: Component,
    pub workload: &'a Workload,
    pub labels: BTreeMap<String, String>,
    pub arguments: Vec<String>,
    pub identity_secret: String,
    /// If this is `None`, the pod gets no ServiceAccount token.
    pub service_account: Option<String>,
    pub etcd: EtcdOptions<'a>,
    pub pull_secrets: &'a [String],
    pub pull_policy: PullPolicy,
    pub run_as: RunAs,
    pub credentials: Option<Digest>,
}

/// The options that only etcd and its clients use.
#[derive(Default)]
pub(super) struct EtcdOptions<'a> {
    /// The Secret with the client certificate for an external etcd.
    pub client_secret: Option<&'a str>,
    /// Whether the startup probe uses the liveness path in place of the readiness path.
    pub starts_on_livez: bool,
    /// Whether the pod reads [`ETCD_STATE`] from its identity Secret.
    pub state_in_secret: bool,
}

impl ComponentPod<'_> {
    /// The template leaves out the default anti-affinity.
    pub fn template(&self) -> PodTemplateSpec {
        PodTemplateSpec { metadata: Some(self.metadata()), spec: Some(self.spec()) }
    }

    /// Returns `None` if the user has set the component's anti-affinity or its spread constraints.
    pub fn template_with_anti_affinity(&self) -> Option<PodTemplateSpec> {
        let mut spec = self.spec();
        let anti_affinity = &mut spec.affinity.get_or_insert_default().pod_anti_affinity;
        if anti_affinity.is_some() || self.workload.settings.pods.topology_spread_constraints.is_some() {
            return None;
        }
        *anti_affinity = Some(spread::anti_affinity(self.component, &self.labels));
        Some(PodTemplateSpec { metadata: Some(self.metadata()), spec: Some(spec) })
    }

    pub fn metadata(&self) -> ObjectMeta {
        let settings = &self.workload.settings.pods;
        let mut labels = settings.pod_labels.clone();
        labels.extend(self.labels.clone());
        let mut annotations = settings.pod_annotations.clone();
        annotations.extend(self.credentials.map(|digest| (CREDENTIALS_ANNOTATION.into(), digest.to_string())));
        ObjectMeta { annotations: non_empty(&annotations), ..with_labels(labels) }
    }

    pub fn spec(&self) -> PodSpec {
        let settings = self.workload.settings.pods.clone();
        PodSpec {
            containers: [self.container()].into_iter().chain(self.sidecars()).collect(),
            volumes: Some(self.volumes()),
            image_pull_secrets: (!self.pull_secrets.is_empty()).then(|| pull_secrets(self.pull_secrets)),
            service_account_name: self.service_account.clone(),
            automount_service_account_token: Some(self.service_account.is_some()),
            // etcd reads ETCD_* variables as flags, and a Service named etcd would set some of them.
            enable_service_links: Some(false),
            security_context: Some(security_context(self.run_as)),
            node_selector: non_empty(&settings.node_selector),
            tolerations: settings.tolerations,
            affinity: settings.affinity,
            topology_spread_constraints: settings
                .topology_spread_constraints
                .or_else(|| Some(spread::constraints(&self.labels))),
            priority_class_name: settings.priority_class_name,
            ..Default::default()
        }
    }

    pub fn container(&self) -> Container {
        let Self { component, workload, .. } = *self;
        let folder = if component.origin() == Origin::Karmada { "/bin/" } else { "" };
        let ((cpu, memory), health) = (component.requests(), component.health());
        // The kube-apiserver binary has this file capability, and cannot start without it.
        let capabilities = texts(&["NET_BIND_SERVICE"]).filter(|_| component == Component::ApiServer);
        Container {
            command: Some(vec![format!("{folder}{}", component.program())]),
            args: Some(self.arguments.clone()),
            env: Some(self.env()),
            ports: Some(self.ports()),
            // Only the startup probe runs every second. When it passes, the kubelet probes readiness at once.
            startup_probe: self.probe(if self.etcd.starts_on_livez { health.live } else { health.ready }, 1, 600),
            readiness_probe: self.probe(health.ready, 3, 3),
            liveness_probe: self.probe(health.live, 10, 6),
            resources: workload.settings.pods.resources.clone().or_else(|| Some(requests(cpu, memory))),
            volume_mounts: Some(self.mounts()),
            ..restricted_container(component.name(), &workload.image, self.pull_policy, capabilities)
        }
    }

    /// Each sidecar gets the settings that the `restricted` Pod Security level requires.
    fn sidecars(&self) -> impl Iterator<Item = Container> {
        self.workload.extras.sidecars.iter().cloned().map(|mut sidecar| {
            sidecar.image_pull_policy = sidecar.image_pull_policy.or(variant_name(self.pull_policy));
            let context = sidecar.security_context.get_or_insert_default();
            context.allow_privilege_escalation = Some(false);
            context.capabilities.get_or_insert_default().drop = texts(&["ALL"]);
            sidecar
        })
    }

    fn env(&self) -> Vec<EnvVar> {
        let variable = |name: &str, source| EnvVar { name: name.into(), value: None, value_from: Some(source) };
        let pod_field = |path: &str| EnvVarSource {
            field_ref: Some(ObjectFieldSelector { api_version: text("v1"), field_path: path.into() }),
            ..Default::default()
        };
        let mut env =
            vec![variable("POD_NAME", pod_field("metadata.name")), variable("POD_IP", pod_field("status.podIP"))];
        if self.etcd.state_in_secret {
            let key = SecretKeySelector { name: self.identity_secret.clone(), key: ETCD_STATE.into(), optional: None };
            env.push(variable(ETCD_STATE, EnvVarSource { secret_key_ref: Some(key), ..Default::default() }));
        }
        env.extend(self.workload.settings.pods.env.clone());
        env
    }

    fn ports(&self) -> Vec<ContainerPort> {
        let port = |name, port: Option<u16>| {
            port.map(|port| ContainerPort { name: text(name), container_port: port.into(), ..Default::default() })
        };
        let ports = [
            port("https", self.component.serves().map(|ports| ports.pod_port)),
            port("peer", (self.component == Component::Etcd).then_some(ETCD_PEER_PORT)),
            port("metrics", self.component.metrics_port()),
        ];
        ports.into_iter().flatten().collect()
    }

    fn probe(&self, path: &str, period_seconds: i32, failure_threshold: i32) -> Option<Probe> {
        let health = self.component.health();
        let port = IntOrString::Int(health.port.into());
        Some(Probe {
            http_get: Some(HTTPGetAction { scheme: text(health.scheme), port, path: text(path), ..Default::default() }),
            period_seconds: Some(period_seconds),
            timeout_seconds: Some(5),
            failure_threshold: Some(failure_threshold),
            ..Default::default()
        })
    }

    /// The list leaves out etcd's data volume, because the StatefulSet adds it.
    fn volumes(&self) -> Vec<Volume> {
        let mut volumes = vec![secret_volume("identity", &self.identity_secret, None)];
        volumes.extend(self.etcd.client_secret.map(|name| secret_volume("etcd", name, Some(&EXTERNAL_ETCD_FILES))));
        volumes.extend(self.workload.extras.volumes.clone());
        volumes
    }

    fn mounts(&self) -> Vec<VolumeMount> {
        let read_only = |volume, path| VolumeMount { read_only: Some(true), ..mount(volume, path) };
        let mut mounts = vec![read_only("identity", IDENTITY_MOUNT)];
        mounts.extend((self.component == Component::Etcd).then(|| mount(ETCD_VOLUME, ETCD_DATA)));
        mounts.extend(self.etcd.client_secret.map(|_| read_only("etcd", EXTERNAL_ETCD_MOUNT)));
        mounts.extend(self.workload.settings.pods.extra_volume_mounts.clone());
        mounts
    }
}
