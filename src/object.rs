//! A Kubernetes object as `render` hands it to `cluster`.

use std::fmt;

use aws_lc_rs::digest::{SHA256, digest};
use k8s_openapi::api::{admissionregistration, apps, coordination, core, policy, rbac};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration;
use kube::core::{ApiResource, GroupVersionKind, ObjectMeta};
use serde::Serialize;

use crate::api::KarmadaInstall;

/// In the order in which leftovers are removed: an APIService before the Service behind it, and a workload before
/// what it mounts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    ApiService,
    MutatingWebhooks,
    ValidatingWebhooks,
    DisruptionBudget,
    Deployment,
    StatefulSet,
    Service,
    Secret,
    ClusterRoleBinding,
    ClusterRole,
    Crd,
    Namespace,
    Claim,
    Pod,
    ConfigMap,
    Lease,
    Install,
    OperatorCondition,
}

impl Kind {
    pub fn resource(self) -> ApiResource {
        match self {
            Self::ApiService => ApiResource::erase::<apiregistration::v1::APIService>(&()),
            Self::MutatingWebhooks => {
                ApiResource::erase::<admissionregistration::v1::MutatingWebhookConfiguration>(&())
            }
            Self::ValidatingWebhooks => {
                ApiResource::erase::<admissionregistration::v1::ValidatingWebhookConfiguration>(&())
            }
            Self::DisruptionBudget => ApiResource::erase::<policy::v1::PodDisruptionBudget>(&()),
            Self::Deployment => ApiResource::erase::<apps::v1::Deployment>(&()),
            Self::StatefulSet => ApiResource::erase::<apps::v1::StatefulSet>(&()),
            Self::Service => ApiResource::erase::<core::v1::Service>(&()),
            Self::Secret => ApiResource::erase::<core::v1::Secret>(&()),
            Self::ClusterRoleBinding => ApiResource::erase::<rbac::v1::ClusterRoleBinding>(&()),
            Self::ClusterRole => ApiResource::erase::<rbac::v1::ClusterRole>(&()),
            Self::Crd => ApiResource::erase::<apiextensions::v1::CustomResourceDefinition>(&()),
            Self::Namespace => ApiResource::erase::<core::v1::Namespace>(&()),
            Self::Claim => ApiResource::erase::<core::v1::PersistentVolumeClaim>(&()),
            Self::Pod => ApiResource::erase::<core::v1::Pod>(&()),
            Self::ConfigMap => ApiResource::erase::<core::v1::ConfigMap>(&()),
            Self::Lease => ApiResource::erase::<coordination::v1::Lease>(&()),
            Self::Install => ApiResource::erase::<KarmadaInstall>(&()),
            Self::OperatorCondition => {
                ApiResource::from_gvk(&GroupVersionKind::gvk("operators.coreos.com", "v2", "OperatorCondition"))
            }
        }
    }

    pub fn named(self, name: impl Into<String>) -> Id {
        Id { kind: self, namespace: None, name: name.into() }
    }

    pub fn within(self, namespace: &str, name: impl Into<String>) -> Id {
        Id { namespace: Some(namespace.to_owned()), ..self.named(name) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    pub kind: Kind,
    pub namespace: Option<String>,
    pub name: String,
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.resource().kind, self.name)
    }
}

/// Has no `Debug`, because it may be a Secret.
pub struct Object {
    pub id: Id,
    pub json: Vec<u8>,
}

impl Object {
    /// `fields` are those beside `apiVersion`, `kind` and `metadata`.
    pub fn new(id: Id, metadata: ObjectMeta, fields: impl Serialize) -> Self {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Whole<F> {
            api_version: String,
            kind: String,
            metadata: ObjectMeta,
            #[serde(flatten)]
            fields: F,
        }
        let ApiResource { api_version, kind, .. } = id.kind.resource();
        let metadata = ObjectMeta { name: Some(id.name.clone()), namespace: id.namespace.clone(), ..metadata };
        Self { id, json: to_json(&Whole { api_version, kind, metadata, fields }) }
    }

    pub fn value(&self) -> serde_json::Value {
        serde_json::from_slice(&self.json).unwrap_or_default()
    }
}

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("every map in this program has text keys")
}

/// A SHA-256, shown in hex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        digest(&SHA256, bytes).into()
    }

    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(&to_json(value))
    }
}

impl From<aws_lc_rs::digest::Digest> for Digest {
    fn from(sha256: aws_lc_rs::digest::Digest) -> Self {
        Self(sha256.as_ref().try_into().unwrap_or_default())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
