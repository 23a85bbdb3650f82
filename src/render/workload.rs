//! The Deployment or StatefulSet of a component.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::flags::{self, ETCD_DATA, ETCD_PEER_PORT, EXTERNAL_ETCD_MOUNT};
use super::host::Host;
use super::without_nulls;
use crate::api::KarmadaInstallSpec;
use crate::object::{Digest, Id, Kind, Object};
use crate::pki::{Files, MOUNT};
use crate::plan::{ETCD_VOLUME, Invalid, Store};
use crate::release::{Component, Origin};

/// On each pod template, so that the pods roll when anything that they mount changes.
const CREDENTIALS_ANNOTATION: &str = "karmada-install.io/credentials";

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

impl Host<'_> {
    pub fn workload_id(self, component: Component) -> Id {
        self.component_id(if component == Component::Etcd { Kind::StatefulSet } else { Kind::Deployment }, component)
    }

    /// Every object of the install on the host, without key material.
    pub fn outline(self, spec: &KarmadaInstallSpec, run_as: RunAs) -> Result<Vec<Object>, Invalid> {
        let mut objects = vec![self.spec_secret(spec), self.admin_secret(&Files::new())];
        objects.extend(self.plan.components().map(|component| self.identity_secret(component, &Files::new())));
        objects.extend(self.surroundings());
        for component in self.plan.components() {
            objects.push(self.workload(component, run_as, None)?);
        }
        Ok(objects)
    }

    pub fn workload(self, component: Component, run_as: RunAs, credentials: Option<Digest>) -> Result<Object, Invalid> {
        let mut spec = json!({
            "replicas": self.plan.workloads[&component].replicas,
            "revisionHistoryLimit": 2,
            "selector": {"matchLabels": self.labels(component.name())},
            "template": self.pod(component, run_as, credentials)?,
        });
        match &self.plan.store {
            Store::Local { size, storage_class_name, .. } if component == Component::Etcd => {
                spec["serviceName"] = json!(self.plan.names.component(component));
                // No member is ready without a quorum, so they cannot start one after another.
                spec["podManagementPolicy"] = json!("Parallel");
                // Kubernetes would stop a member while another is down. The operator replaces them itself.
                spec["updateStrategy"] = json!({"type": "OnDelete"});
                spec["volumeClaimTemplates"] = json!([{
                    "metadata": {"name": ETCD_VOLUME},
                    "spec": {
                        "accessModes": ["ReadWriteOnce"],
                        "storageClassName": storage_class_name,
                        "resources": {"requests": {"storage": size}},
                    },
                }]);
            }
            _ => {
                spec["strategy"] =
                    json!({"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}});
                // Stated, so that a pause counts as drift: it would keep renewed certificates from the pods.
                spec["paused"] = json!(false);
            }
        }
        Ok(Object::new(
            self.workload_id(component),
            self.metadata(component.name()),
            json!({"spec": without_nulls(spec)}),
        ))
    }

    /// Like a pod of the StatefulSet, for asking the API server whether it would take one.
    pub fn etcd_pod(self, run_as: RunAs) -> Result<Object, Invalid> {
        let mut pod = without_nulls(self.pod(Component::Etcd, run_as, None)?);
        let claim = json!({"name": ETCD_VOLUME, "persistentVolumeClaim": {"claimName": self.plan.names.etcd_claim(0)}});
        pod["spec"]["volumes"] = json!([pod["spec"]["volumes"][0], claim]);
        let metadata = serde_json::from_value(pod["metadata"].take()).unwrap_or_default();
        Ok(Object::new(self.component_id(Kind::Pod, Component::Etcd), metadata, json!({"spec": pod["spec"]})))
    }

    pub(super) fn pod(
        self,
        component: Component,
        run_as: RunAs,
        credentials: Option<Digest>,
    ) -> Result<Value, Invalid> {
        let settings = &self.plan.workloads[&component].settings.pods;
        let mut labels = settings.pod_labels.clone();
        labels.extend(self.labels(component.name()));
        let mut annotations = settings.pod_annotations.clone();
        annotations.extend(credentials.map(|digest| (CREDENTIALS_ANNOTATION.into(), digest.to_string())));
        let (volumes, mounts) = self.volumes(component);
        Ok(json!({
            "metadata": {"labels": labels, "annotations": (!annotations.is_empty()).then_some(annotations)},
            "spec": {
                "containers": [self.container(component, mounts)?],
                "volumes": volumes,
                "imagePullSecrets": self.pull_secrets(),
                "automountServiceAccountToken": false,
                // etcd reads ETCD_* variables as flags, and a Service named etcd would set some.
                "enableServiceLinks": false,
                "securityContext": security_context(run_as),
                "nodeSelector": (!settings.node_selector.is_empty()).then_some(&settings.node_selector),
                "tolerations": settings.tolerations,
                "affinity": settings.affinity,
                "topologySpreadConstraints": settings.topology_spread_constraints.as_ref().map_or_else(|| self.spreading(component), |own| json!(own)),
                "priorityClassName": settings.priority_class_name,
            },
        }))
    }

    fn container(self, component: Component, mounts: Value) -> Result<Value, Invalid> {
        let workload = &self.plan.workloads[&component];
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
        Ok(json!({
            "name": component.name(),
            "image": workload.image,
            "imagePullPolicy": self.plan.pull_policy,
            "command": [format!("{folder}{}", component.program())],
            "args": flags::arguments(self.plan, component)?,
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
        }))
    }

    fn pull_secrets(self) -> Option<Value> {
        (!self.plan.pull_secrets.is_empty())
            .then(|| self.plan.pull_secrets.iter().map(|name| json!({"name": name})).collect())
    }

    fn volumes(self, component: Component) -> (Value, Value) {
        let secret = |volume, name: &str, items: Option<Value>| json!({"name": volume, "secret": {"secretName": name, "defaultMode": 0o440, "items": items}});
        let mut volumes = vec![secret("identity", &self.plan.names.identity_secret(component), None)];
        let mut mounts = vec![json!({"name": "identity", "mountPath": MOUNT, "readOnly": true})];
        if component == Component::Etcd {
            mounts.push(json!({"name": ETCD_VOLUME, "mountPath": ETCD_DATA}));
        }
        if let Some(etcd) = self.plan.external_etcd.as_ref().filter(|_| component.stores_in_etcd()) {
            let items = EXTERNAL_ETCD_FILES.map(|file| json!({"key": file, "path": file}));
            volumes.push(secret("etcd", &etcd.secret_ref.name, Some(json!(items))));
            mounts.push(json!({"name": "etcd", "mountPath": EXTERNAL_ETCD_MOUNT, "readOnly": true}));
        }
        (json!(volumes), json!(mounts))
    }

    /// Also on a single pod, so that adding a replica does not restart the first.
    fn spreading(self, component: Component) -> Value {
        json!(["kubernetes.io/hostname", "topology.kubernetes.io/zone"].map(|key| json!({
            "topologyKey": key,
            "maxSkew": 1,
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": self.labels(component.name())},
        })))
    }
}

fn security_context(run_as: RunAs) -> Value {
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
    use crate::plan::tests::{add_ons, plan};
    use crate::render::text_map;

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

    #[test]
    fn every_pod_gets_every_pull_secret_in_order() {
        let mut spec = add_ons();
        spec["imagePullSecrets"] = json!([{"name": "b"}, {"name": "a"}, {"name": "b"}]);
        let plan = plan(spec);
        for component in Component::all() {
            let workload =
                Host { plan: &plan, owner: None }.workload(component, RunAs::in_namespace(&text_map([])), None);
            assert_eq!(
                workload.unwrap().value()["spec"]["template"]["spec"]["imagePullSecrets"],
                json!([{"name": "b"}, {"name": "a"}])
            );
        }
    }
}
