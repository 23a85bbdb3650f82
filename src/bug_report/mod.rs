//! Collects the objects, events, logs and versions for a bug report. It never requests the data of a Secret.

mod redact;

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::ResourceExt;
use kube::core::DynamicObject;
use kube::core::params::ListParams;
use serde::Serialize;
use serde_json::{Value, json};

use crate::api::{INSTANCE_LABEL, MANAGED_BY_LABEL, NAME_LABEL, PRODUCT};
use crate::cluster::{Cluster, Error, in_parallel};
use crate::object::{Id, Kind};
use crate::observed::parse_pod;

/// Pods and Secrets are collected separately.
const CHILDREN: [Kind; 6] =
    [Kind::Deployment, Kind::StatefulSet, Kind::Service, Kind::DisruptionBudget, Kind::NetworkPolicy, Kind::Claim];

pub enum Content {
    Data(Value),
    Log(Bytes),
}

#[derive(Default)]
pub struct BugReport {
    /// Each key is a path without an extension.
    pub files: BTreeMap<String, Content>,
    /// What could not be read or found. A report is most needed when something is broken, so these are not errors.
    pub warnings: Vec<String>,
    /// The objects that are in the report so far.
    objects: BTreeSet<Id>,
}

impl BugReport {
    /// Without `install`, the report covers every install in the namespace. It fails only if the cluster is unusable.
    pub async fn collect(cluster: &Cluster, namespace: &str, install: Option<&str>) -> Result<Self, Error> {
        let mut report = Self::default();
        report.add_versions(cluster).await?;
        report.add_resources(cluster, namespace, install).await;

        let instance = install.map(|name| format!(",{INSTANCE_LABEL}={name}")).unwrap_or_default();
        let labels = format!("{MANAGED_BY_LABEL}={PRODUCT}{instance}");
        report.add_children(cluster, namespace, &labels).await;
        report.add_pods(cluster, namespace, &labels).await;
        report.add_operator(cluster).await;
        report.add_events(cluster).await;
        Ok(report)
    }

    async fn add_versions(&mut self, cluster: &Cluster) -> Result<(), Error> {
        let versions = json!({PRODUCT: env!("CARGO_PKG_VERSION"), "kubernetes": cluster.version().await?});
        self.files.insert("versions".into(), Content::Data(versions));
        for node in self.or_warn(cluster.list::<Node>(Kind::Node, "", "").await) {
            self.add(Kind::Node.id(&node.metadata), redact::node(node));
        }
        Ok(())
    }

    async fn add_resources(&mut self, cluster: &Cluster, namespace: &str, install: Option<&str>) {
        for kind in Kind::OWN {
            for resource in self.or_warn(cluster.list::<DynamicObject>(kind.clone(), namespace, "").await) {
                let referenced = resource.data.pointer("/spec/installRef/name").and_then(Value::as_str);
                if install.is_none() || install == referenced.or(resource.metadata.name.as_deref()) {
                    self.add(kind.id(&resource.metadata), resource);
                }
            }
        }
        if !self.objects.iter().any(|id| id.kind == Kind::Install) {
            let name = install.map(|name| format!(" {name}")).unwrap_or_default();
            self.warnings.push(format!("found no KarmadaInstall{name} in the namespace {namespace}"));
        }
    }

    async fn add_children(&mut self, cluster: &Cluster, namespace: &str, labels: &str) {
        for kind in CHILDREN {
            self.add_all(cluster, kind, namespace, labels).await;
        }
        let secrets = cluster.list_metadata(Kind::Secret, namespace, ListParams::default().labels(labels)).await;
        for secret in self.or_warn(secrets) {
            self.add(Kind::Secret.id(&secret), redact::secret(secret));
        }
    }

    /// The operator can run in any namespace.
    async fn add_operator(&mut self, cluster: &Cluster) {
        let labels = format!("{NAME_LABEL}={PRODUCT}");
        self.add_all(cluster, Kind::Deployment, "", &labels).await;
        self.add_pods(cluster, "", &labels).await;
        for lease in self.or_warn(cluster.operator_leases().await) {
            self.add(Kind::Lease.id(&lease.metadata), lease);
        }
        self.warnings.extend(cluster.operator_warning().await.map(Into::into));
    }

    async fn add_pods(&mut self, cluster: &Cluster, namespace: &str, labels: &str) {
        let mut logs = Vec::new();
        for pod in self.or_warn(cluster.list::<DynamicObject>(Kind::Pod, namespace, labels).await) {
            let id = Kind::Pod.id(&pod.metadata);
            self.add(id.clone(), &pod);
            logs.extend(
                existing_logs(&parse_pod(pod)).map(|(container, is_previous)| (id.clone(), container, is_previous)),
            );
        }
        let requests = logs.iter().map(|(pod, container, is_previous)| cluster.log(pod, container, *is_previous));
        for ((pod, container, is_previous), log) in logs.iter().zip(in_parallel(requests).await) {
            let name = format!("{}.{container}{}", path(pod), if *is_previous { ".previous" } else { "" });
            let log = self.or_warn(log.map(Some));
            self.files.extend(log.map(|log| (name, Content::Log(redact::log(&log)))));
        }
    }

    /// Adds the events of the objects in the report, and of those whose names are made from theirs, such as
    /// ReplicaSets and deleted pods.
    async fn add_events(&mut self, cluster: &Cluster) {
        for namespace in BTreeSet::from_iter(self.objects.iter().filter_map(|id| id.namespace.clone())) {
            let mut events = self.or_warn(cluster.list::<DynamicObject>(Kind::Event, &namespace, "").await);
            events.retain(|event| {
                let name = event.data.pointer("/involvedObject/name").and_then(Value::as_str).unwrap_or_default();
                let mut suffixes = self.objects.iter().filter_map(|id| name.strip_prefix(&id.name));
                suffixes.any(|suffix| suffix.is_empty() || suffix.starts_with('-'))
            });
            events.sort_by_key(ResourceExt::creation_timestamp);
            let events = events.iter().map(redact::object).collect();
            self.files.insert(format!("namespaces/{namespace}/events"), Content::Data(events));
        }
    }

    async fn add_all(&mut self, cluster: &Cluster, kind: Kind, namespace: &str, labels: &str) {
        for object in self.or_warn(cluster.list::<DynamicObject>(kind.clone(), namespace, labels).await) {
            self.add(kind.id(&object.metadata), object);
        }
    }

    fn add(&mut self, id: Id, object: impl Serialize) {
        // The items of a list of a built-in kind do not name their kind.
        let mut object = redact::object(object);
        (object["apiVersion"], object["kind"]) = (id.kind.api_version().into(), id.kind.name().into());
        self.files.insert(path(&id), Content::Data(object));
        self.objects.insert(id);
    }

    fn or_warn<T: Default>(&mut self, result: Result<T, Error>) -> T {
        result.inspect_err(|error| self.warnings.push(error.to_string())).unwrap_or_default()
    }
}

fn path(id: &Id) -> String {
    let folder = id.namespace.as_ref().map(|namespace| format!("namespaces/{namespace}/")).unwrap_or_default();
    format!("{folder}{}/{}", id.kind.plural(), id.name)
}

/// Returns each container that has a log, and whether that log is from its previous run.
fn existing_logs(pod: &Pod) -> impl Iterator<Item = (String, bool)> {
    let lists = pod.status.iter().flat_map(|status| [&status.init_container_statuses, &status.container_statuses]);
    lists.flatten().flatten().flat_map(|container| {
        let has_started = container.state.as_ref().is_some_and(|state| state.waiting.is_none());
        let has_run_before = container.last_state.as_ref().is_some_and(|state| state.terminated.is_some());
        let runs = has_started.then_some(false).into_iter().chain(has_run_before.then_some(true));
        runs.map(|is_previous| (container.name.clone(), is_previous))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::mock;

    #[tokio::test]
    async fn the_log_of_each_run_is_collected_and_a_failed_read_is_only_a_warning() {
        let container = |name, state, last| json!({"name": name, "state": state, "lastState": last});
        let (waiting, ended) = (json!({"waiting": {}}), json!({"terminated": {"exitCode": 1}}));
        let status = json!({
            "initContainerStatuses": [container("done", &ended, json!({}))],
            "containerStatuses": [
                container("new", &waiting, json!({})),
                container("crashing", &waiting, ended.clone()),
                container("restarted", &json!({"running": {}}), ended.clone()),
            ],
        });
        let pod = |name| json!({"metadata": {"name": name, "namespace": "a"}, "status": status});
        let pods = json!({"metadata": {}, "items": [pod("live"), pod("gone")]});
        let cluster = mock(move |_, path| match path {
            "/api/v1/namespaces/a/pods" => Some(pods.clone()),
            "/api/v1/namespaces/a/pods/live/log" => Some(json!("a line")),
            _ => None,
        });
        let mut report = BugReport::default();
        report.add_pods(&cluster.await, "a", "").await;
        let logs = ["live.crashing.previous", "live.done", "live.restarted", "live.restarted.previous"];
        let names = report.files.keys().map(|path| path.trim_start_matches("namespaces/a/pods/"));
        assert_eq!(Vec::from_iter(names), [&["gone", "live"][..], &logs].concat());
        assert_eq!(report.warnings, ["cannot read the log of Pod gone: not found"; 4]);
    }
}
