//! Builds the operator's own objects from the files in `deploy/`. The Helm chart and the OLM bundle use the same files.

use anyhow::{Result, bail};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{EnvVar, Namespace, Service, ServiceAccount};
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding, Subject};
use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::Value;

use super::common::text;
use super::pod_parts::pull_secrets;
use crate::object::{Kind, Object};
use crate::protection;

const FILES: [&str; 3] = [
    include_str!("../../deploy/namespace.yaml"),
    include_str!("../../deploy/rbac.yaml"),
    include_str!("../../deploy/operator.yaml"),
];

pub struct Operator {
    pub image: String,
    pub namespace: String,
    /// Whether to leave out the Namespace object.
    pub namespace_exists: bool,
    pub pull_secrets: Vec<String>,
    /// If this is empty, the operator watches all namespaces.
    pub watched_namespaces: Vec<String>,
}

impl Operator {
    /// Returns the objects in an order in which they can be applied. The list does not include the CRDs.
    pub fn objects(&self) -> Result<Vec<Object>> {
        let documents: Vec<Value> =
            serde_saphyr::from_bytes_multiple_with_options(FILES.join("---\n").as_bytes(), Default::default())?;
        let objects: Result<Vec<_>> = documents.iter().map(|document| self.customize(document)).collect();
        Ok(objects?.into_iter().flatten().collect())
    }

    fn customize(&self, document: &Value) -> Result<Vec<Object>> {
        let metadata = ObjectMeta::deserialize(&document["metadata"])?;
        let id = |kind: Kind| kind.within(&self.namespace, kind.id(&metadata).name);
        Ok(vec![match document["kind"].as_str().unwrap_or_default() {
            "Namespace" if self.namespace_exists => return Ok(Vec::new()),
            "Namespace" => self.own_namespace(Namespace::deserialize(document)?),
            "ServiceAccount" => Object::typed(id(Kind::ServiceAccount), ServiceAccount::deserialize(document)?),
            "ClusterRole" => Object::typed(Kind::ClusterRole.id(&metadata), ClusterRole::deserialize(document)?),
            "ClusterRoleBinding" => return Ok(self.bindings(ClusterRoleBinding::deserialize(document)?)),
            "Role" => Object::typed(id(Kind::Role), Role::deserialize(document)?),
            "RoleBinding" => {
                let mut binding = RoleBinding::deserialize(document)?;
                self.set_namespace(&mut binding.subjects);
                Object::typed(id(Kind::RoleBinding), binding)
            }
            "Deployment" => Object::typed(id(Kind::Deployment), self.deployment(Deployment::deserialize(document)?)),
            "Service" => Object::typed(id(Kind::Service), Service::deserialize(document)?),
            other => bail!("deploy/ has an object of the unexpected kind {other}"),
        }])
    }

    /// A namespace that the user chose may hold other pods and data. So it gets no Pod Security label, and no GitOps
    /// tool may prune it.
    fn own_namespace(&self, mut namespace: Namespace) -> Object {
        if namespace.metadata.name.as_ref() != Some(&self.namespace) {
            let annotations = Some(protection::missing(&ObjectMeta::default()));
            namespace.metadata = ObjectMeta { annotations, ..ObjectMeta::default() };
        }
        Object::typed(Kind::Namespace.named(&self.namespace), namespace)
    }

    /// Binds the operator's ClusterRole in each watched namespace, or else in the whole cluster.
    fn bindings(&self, mut binding: ClusterRoleBinding) -> Vec<Object> {
        self.set_namespace(&mut binding.subjects);
        let id = Kind::ClusterRoleBinding.id(&binding.metadata);
        if self.watched_namespaces.is_empty() {
            return vec![Object::typed(id, binding)];
        }
        let ClusterRoleBinding { metadata, role_ref, subjects } = binding;
        let binding = RoleBinding { metadata, role_ref, subjects };
        let bind = |namespace: &String| Object::typed(Kind::RoleBinding.within(namespace, &id.name), binding.clone());
        self.watched_namespaces.iter().map(bind).collect()
    }

    fn set_namespace(&self, subjects: &mut Option<Vec<Subject>>) {
        subjects.iter_mut().flatten().for_each(|subject| subject.namespace = text(&self.namespace));
    }

    fn deployment(&self, mut deployment: Deployment) -> Deployment {
        let pod = deployment.spec.get_or_insert_default().template.spec.get_or_insert_default();
        pod.image_pull_secrets = (!self.pull_secrets.is_empty()).then(|| pull_secrets(&self.pull_secrets));
        for container in &mut pod.containers {
            container.image = text(&self.image);
            if !self.watched_namespaces.is_empty() {
                let value = Some(self.watched_namespaces.join(","));
                let variable = EnvVar { name: "WATCH_NAMESPACE".into(), value, value_from: None };
                container.env.get_or_insert_default().push(variable);
            }
        }
        deployment
    }
}
