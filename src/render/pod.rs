//! The pod template of a component, wherever it runs.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::flags::{ETCD_DATA, ETCD_PEER_PORT, EXTERNAL_ETCD_MOUNT};
use crate::api::PullPolicy;
use crate::desired::{ETCD_VOLUME, Workload};
use crate::object::Digest;
use crate::pki::MOUNT;
use crate::release::{Component, Origin};

/// On each pod template, so that the pods roll when anything that they mount changes.
pub const CREDENTIALS_ANNOTATION: &str = "karmada-install.io/credentials";

pub const EXTERNAL_ETCD_FILES: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];

/// The ids under which pods run. The images name no user, so the pods have to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RunAs {
    user: u32,
    volume_group: u32,
}

impl RunAs {
    /// The first ids of the ranges that OpenShift has given the namespace, or else the customary non-root id.
    pub fn in_namespace(annotations: &BTreeMap<String, String>) -> Self {
        let first =
            |key| annotations.get(key)?.split(['/', '-', ',']).next()?.trim().parse().ok().filter(|id| *id != 0);
        let user = first("openshift.io/sa.scc.uid-range").unwrap_or(65532);
        Self { user, volume_group: first("openshift.io/sa.scc.supplemental-groups").unwrap_or(user) }
    }
}

pub(super) struct Pod<'a> {
    pub component: Component,
    pub workload: &'a Workload,
    pub labels: BTreeMap<String, String>,
    pub arguments: Vec<String>,
    pub identity_secret: String,
    pub etcd_secret: Option<&'a str>,
    pub pull_secrets: &'a [String],
    pub pull_policy: PullPolicy,
    pub run_as: RunAs,
    pub credentials: Option<Digest>,
}

impl Pod<'_> {
    pub fn template(&self) -> Value {
        let settings = &self.workload.settings.pods;
        let mut labels = settings.pod_labels.clone();
        labels.extend(self.labels.clone());
        let mut annotations = settings.pod_annotations.clone();
        annotations.extend(self.credentials.map(|digest| (CREDENTIALS_ANNOTATION.into(), digest.to_string())));
        let (volumes, mounts) = self.volumes();
        json!({
            "metadata": {"labels": labels, "annotations": (!annotations.is_empty()).then_some(annotations)},
            "spec": {
                "containers": [self.container(mounts)],
                "volumes": volumes,
                "imagePullSecrets": self.pull_secrets(),
                "automountServiceAccountToken": false,
                // etcd reads ETCD_* variables as flags, and a Service named etcd would set some.
                "enableServiceLinks": false,
                "securityContext": security_context(self.run_as),
                "nodeSelector": (!settings.node_selector.is_empty()).then_some(&settings.node_selector),
                "tolerations": settings.tolerations,
                "affinity": settings.affinity,
                "topologySpreadConstraints": settings.topology_spread_constraints.as_ref().map_or_else(|| self.spreading(), |own| json!(own)),
                "priorityClassName": settings.priority_class_name,
            },
        })
    }

    fn container(&self, mounts: Value) -> Value {
        let Self { component, workload, .. } = *self;
        let folder = if component.origin() == Origin::Karmada { "/bin/" } else { "" };
        let (cpu, memory) = component.requests();
        let default_resources = json!({"requests": {"cpu": cpu, "memory": memory}});
        let from_pod =
            |name, path| json!({"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}});
        let port = |name, port: Option<u16>| port.map(|port| json!({"name": name, "containerPort": port}));
        let health = component.health();
        let probe = |path, period, failures| {
            json!({
                "httpGet": {"scheme": health.scheme, "port": health.port, "path": path},
                "periodSeconds": period,
                "timeoutSeconds": 5,
                "failureThreshold": failures,
            })
        };
        json!({
            "name": component.name(),
            "image": workload.image,
            "imagePullPolicy": self.pull_policy,
            "command": [format!("{folder}{}", component.program())],
            "args": self.arguments,
            "env": [from_pod("POD_NAME", "metadata.name"), from_pod("POD_IP", "status.podIP")],
            "ports": [
                port("https", component.serves().map(|ports| ports.pod_port)),
                port("peer", (component == Component::Etcd).then_some(ETCD_PEER_PORT)),
                port("metrics", component.metrics_port()),
            ],
            // Asks every second only until the program is up: the kubelet probes readiness as soon as it is.
            "startupProbe": probe(health.ready, 1, 600),
            "readinessProbe": probe(health.ready, 3, 3),
            "livenessProbe": probe(health.live, 10, 6),
            "resources": workload.settings.pods.resources.as_ref().map_or(default_resources, |own| json!(own)),
            "volumeMounts": mounts,
            // This is how a crash's last log line reaches the status, with no right to read logs.
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                // kube-apiserver's file carries this capability, and cannot be started without it.
                "capabilities": {"drop": ["ALL"], "add": (component == Component::ApiServer).then_some(["NET_BIND_SERVICE"])},
            },
        })
    }

    fn pull_secrets(&self) -> Option<Value> {
        (!self.pull_secrets.is_empty()).then(|| self.pull_secrets.iter().map(|name| json!({"name": name})).collect())
    }

    fn volumes(&self) -> (Value, Value) {
        let secret = |volume, name: &str, items: Option<Value>| json!({"name": volume, "secret": {"secretName": name, "defaultMode": 0o440, "items": items}});
        let mut volumes = vec![secret("identity", &self.identity_secret, None)];
        let mut mounts = vec![json!({"name": "identity", "mountPath": MOUNT, "readOnly": true})];
        if self.component == Component::Etcd {
            mounts.push(json!({"name": ETCD_VOLUME, "mountPath": ETCD_DATA}));
        }
        if let Some(name) = self.etcd_secret {
            let items = EXTERNAL_ETCD_FILES.map(|file| json!({"key": file, "path": file}));
            volumes.push(secret("etcd", name, Some(json!(items))));
            mounts.push(json!({"name": "etcd", "mountPath": EXTERNAL_ETCD_MOUNT, "readOnly": true}));
        }
        (json!(volumes), json!(mounts))
    }

    /// Also on a single pod, so that adding a replica does not restart the first.
    fn spreading(&self) -> Value {
        json!(["kubernetes.io/hostname", "topology.kubernetes.io/zone"].map(|key| json!({
            "topologyKey": key,
            "maxSkew": 1,
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": self.labels},
        })))
    }
}

pub(super) fn security_context(run_as: RunAs) -> Value {
    json!({
        "runAsNonRoot": true,
        "runAsUser": run_as.user,
        "runAsGroup": run_as.volume_group,
        "fsGroup": run_as.volume_group,
        "fsGroupChangePolicy": "OnRootMismatch",
        "seccompProfile": {"type": "RuntimeDefault"},
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::text_map;

    #[test]
    fn pods_run_under_the_ids_that_openshift_assigns() {
        let (users, groups) = ("openshift.io/sa.scc.uid-range", "openshift.io/sa.scc.supplemental-groups");
        for (annotations, user, volume_group) in [
            (text_map([]), 65532, 65532),
            (text_map([(users, "1000680000/10000")]), 1_000_680_000, 1_000_680_000),
            (text_map([(users, "5000-5999"), (groups, "7000/10,9000/10")]), 5000, 7000),
            (text_map([(users, "0/10"), (groups, "junk")]), 65532, 65532),
        ] {
            assert_eq!(RunAs::in_namespace(&annotations), RunAs { user, volume_group });
        }
    }
}
