//! The Deployment or StatefulSet of a component.

use serde_json::{Value, json};

use super::flags;
use super::host::Host;
use super::pod::{Pod, RunAs};
use crate::desired::{ETCD_VOLUME, Invalid, Store};
use crate::object::{Digest, Id, Kind, Object, without_nulls};
use crate::pki::SecretData;
use crate::release::Component;

impl Host<'_> {
    pub fn workload_id(self, component: Component) -> Id {
        self.component_id(if component == Component::Etcd { Kind::StatefulSet } else { Kind::Deployment }, component)
    }

    /// Every object of the install on the host, without key material.
    pub fn manifests(self, run_as: RunAs) -> Result<Vec<Object>, Invalid> {
        let mut objects = vec![self.spec_secret(), self.admin_secret(&SecretData::new())];
        objects.extend(self.desired.components().map(|component| self.identity_secret(component, &SecretData::new())));
        objects.extend(self.services_and_budgets());
        for component in self.desired.components() {
            objects.push(self.workload(component, run_as, None)?);
        }
        Ok(objects)
    }

    pub fn workload(self, component: Component, run_as: RunAs, credentials: Option<Digest>) -> Result<Object, Invalid> {
        let (replicas, labels) = (self.desired.workloads[&component].replicas, json!(self.labels(component.name())));
        let template = self.pod(component, run_as, credentials)?;
        let spec = match &self.desired.store {
            Store::Local { size, storage_class_name, .. } if component == Component::Etcd => json!({
                "replicas": replicas,
                "revisionHistoryLimit": 2,
                "selector": {"matchLabels": labels},
                "template": template,
                "serviceName": self.desired.names.component(component),
                // No member is ready without a quorum, so they cannot start one after another.
                "podManagementPolicy": "Parallel",
                // Kubernetes would stop a member while another is down. The operator replaces them itself.
                "updateStrategy": {"type": "OnDelete"},
                "volumeClaimTemplates": [{
                    "metadata": {"name": ETCD_VOLUME},
                    "spec": claim(size, storage_class_name.as_ref()),
                }],
            }),
            _ => deployment(replicas, labels, template),
        };
        Ok(Object::new(
            self.workload_id(component),
            self.metadata(component.name()),
            json!({"spec": without_nulls(spec)}),
        ))
    }

    /// Like a pod of the StatefulSet, for asking the API server whether it would take one.
    pub fn etcd_pod(self, run_as: RunAs) -> Result<Object, Invalid> {
        let mut pod = without_nulls(self.pod(Component::Etcd, run_as, None)?);
        let claim =
            json!({"name": ETCD_VOLUME, "persistentVolumeClaim": {"claimName": self.desired.names.etcd_claim(0)}});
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
        let external_etcd = self.desired.external_etcd.as_ref().filter(|_| component.stores_in_etcd());
        let pod = Pod {
            component,
            workload: &self.desired.workloads[&component],
            labels: self.labels(component.name()),
            arguments: flags::arguments(self.desired, component)?,
            identity_secret: self.desired.names.identity_secret(component),
            etcd_secret: external_etcd.map(|etcd| etcd.secret_ref.name.as_str()),
            pull_secrets: &self.desired.pull_secrets,
            pull_policy: self.desired.pull_policy,
            run_as,
            credentials,
        };
        let mut template = pod.template();
        if component == Component::Etcd && self.desired.etcd_starts_on_livez {
            template["spec"]["containers"][0]["startupProbe"]["httpGet"]["path"] = component.health().live.into();
        }
        if let Value::Array(variables) = &mut template["spec"]["containers"][0]["env"]
            && component == Component::Etcd
            && self.desired.etcd_exists.is_some()
        {
            let key = json!({"name": pod.identity_secret, "key": flags::ETCD_STATE});
            variables.push(json!({"name": flags::ETCD_STATE, "valueFrom": {"secretKeyRef": key}}));
        }
        Ok(template)
    }
}

pub(super) fn claim(size: &str, class: Option<&String>) -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": {"requests": {"storage": size}}})
}

/// A new pod is ready before an old one goes.
pub(super) fn deployment(replicas: i32, selector: Value, template: Value) -> Value {
    json!({
        "replicas": replicas,
        "revisionHistoryLimit": 2,
        "selector": {"matchLabels": selector},
        "template": template,
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}},
        // Stated, so that a pause counts as drift: it would keep renewed certificates from the pods.
        "paused": false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::desired::Record;
    use crate::desired::tests::{add_ons, desired};
    use crate::object::text_map;

    #[test]
    fn a_new_etcd_starts_on_livez_and_one_that_runs_already_keeps_its_probe() {
        let (desired, earlier) =
            (desired(json!({})), r#"{"store":{"local":{"replicas":1,"size":"8Gi"}},"minor":"v1.18"}"#);
        for (record, path) in [(Record::new(&desired), "/livez"), (Record::parse(earlier).unwrap(), "/readyz")] {
            let host = Host { desired: &desired.under(&record), owner: None };
            let pod = host.pod(Component::Etcd, RunAs::in_namespace(&text_map([])), None).unwrap();
            assert_eq!(pod["spec"]["containers"][0]["startupProbe"]["httpGet"]["path"], path);
        }
    }

    #[test]
    fn every_pod_gets_every_pull_secret_in_order() {
        let mut spec = add_ons();
        spec["imagePullSecrets"] = json!([{"name": "b"}, {"name": "a"}, {"name": "b"}]);
        let desired = desired(spec);
        for component in Component::all() {
            let workload =
                Host { desired: &desired, owner: None }.workload(component, RunAs::in_namespace(&text_map([])), None);
            assert_eq!(
                workload.unwrap().value()["spec"]["template"]["spec"]["imagePullSecrets"],
                json!([{"name": "b"}, {"name": "a"}])
            );
        }
    }
}
