//! The names of an install's objects.
//!
//! No suffix is the end of another suffix, so two installs in a namespace never need the same name. Host names end at
//! `.svc` and rely on the pods' DNS search path, so the operator does not need to know the cluster domain.

use crate::api::KarmadaInstall;
use crate::object::{Id, Kind};
use crate::release::Component::{self, Etcd};

pub const ETCD_VOLUME: &str = "data";
pub const ETCD_DATA: &str = "/var/lib/etcd";
/// The key of etcd's identity Secret that holds `--initial-cluster-state`. The environment variable has the same name.
pub const ETCD_STATE: &str = "CLUSTER_STATE";
/// Where a pod mounts its identity Secret.
pub const IDENTITY_MOUNT: &str = "/etc/karmada/pki";
pub const EXTERNAL_ETCD_MOUNT: &str = "/etc/karmada/etcd";
pub const ETCD_PEER_PORT: u16 = 2380;
pub const MAX_ETCD_MEMBERS: usize = 5;

/// The namespace inside Karmada that holds leases and the Services of aggregated APIs.
pub const SYSTEM_NAMESPACE: &str = "karmada-system";

/// The `app.kubernetes.io/name` label of a pod that checks an image, and the name of its container.
pub const IMAGE_CHECK: &str = "image-check";
/// The `app.kubernetes.io/name` label of the pods of a restore.
pub const RESTORE: &str = "karmada-restore";
/// The `app.kubernetes.io/name` label of the pods of a backup.
pub const BACKUP: &str = "karmada-backup";
/// The name of the container that checks only whether a sidecar's image can be pulled.
pub const PULL_CHECK: &str = "pull-check";
/// The namespace that the operator is installed in by default.
pub const OPERATOR_NAMESPACE: &str = "karmada-install-system";
/// The key in the spec Secret. Its name includes the version of the format.
pub const SPEC_FILE: &str = "v1alpha1.json";
/// The CA, the certificate and the key that the operator's etcd client reads.
pub const ETCD_CLIENT_FILES: [&str; 3] = ["etcd-ca.crt", "etcd-client.crt", "etcd-client.key"];
/// The keys that the Secret of an external etcd must have.
pub const EXTERNAL_ETCD_FILES: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];

#[derive(Clone, Debug)]
pub struct Names {
    pub install: String,
    pub namespace: String,
}

impl Names {
    pub fn of(install: &KarmadaInstall) -> Self {
        let meta = &install.metadata;
        Self { install: meta.name.clone().unwrap_or_default(), namespace: meta.namespace.clone().unwrap_or_default() }
    }

    pub fn id(&self, kind: Kind, name: impl Into<String>) -> Id {
        kind.within(&self.namespace, name)
    }

    /// The name of the component's workload, Service and PodDisruptionBudget.
    pub fn component(&self, component: Component) -> String {
        format!("{}-{}", self.install, component.name())
    }

    pub fn component_id(&self, kind: Kind, component: Component) -> Id {
        self.id(kind, self.component(component))
    }

    pub fn workload(&self, component: Component) -> Id {
        self.component_id(if component == Etcd { Kind::StatefulSet } else { Kind::Deployment }, component)
    }

    pub fn identity_secret(&self, component: Component) -> Id {
        self.id(Kind::Secret, format!("{}-identity", self.component(component)))
    }

    pub fn keys_secret(&self) -> Id {
        self.id(Kind::Secret, format!("{}-karmada-keys", self.install))
    }

    pub fn spec_secret(&self) -> Id {
        self.id(Kind::Secret, format!("{}-karmada-spec", self.install))
    }

    pub fn admin_secret(&self) -> Id {
        self.id(Kind::Secret, format!("{}-karmada-admin", self.install))
    }

    /// Whether the operator itself writes this Secret.
    pub fn is_own_secret(&self, id: &Id) -> bool {
        [self.keys_secret(), self.spec_secret(), self.admin_secret()].contains(id)
            || Component::all().any(|component| self.identity_secret(component) == *id)
    }

    pub fn host(&self, component: Component) -> String {
        format!("{}.{}.svc", self.component(component), self.namespace)
    }

    pub fn url(&self, component: Component) -> String {
        format!("https://{}:{}", self.host(component), component.serves().map_or(443, |ports| ports.service_port))
    }

    /// The name of an etcd member, and of its pod.
    pub fn etcd_member(&self, ordinal: usize) -> String {
        format!("{}-{ordinal}", self.component(Etcd))
    }

    pub fn etcd_pod(&self, ordinal: usize) -> Id {
        self.id(Kind::Pod, self.etcd_member(ordinal))
    }

    /// The PVC that the StatefulSet creates for a member.
    pub fn etcd_claim(&self, ordinal: usize) -> Id {
        self.id(Kind::Claim, format!("{ETCD_VOLUME}-{}", self.etcd_member(ordinal)))
    }

    pub fn etcd_host(&self, member: &str) -> String {
        format!("{member}.{}", self.host(Etcd))
    }

    pub fn etcd_client_url(&self, member: &str) -> String {
        format!("https://{}:{}", self.etcd_host(member), Etcd.serves().map_or(0, |ports| ports.pod_port))
    }

    pub fn etcd_peer_url(&self, member: &str) -> String {
        format!("https://{}:{ETCD_PEER_PORT}", self.etcd_host(member))
    }

    /// The client URL of the member with this ordinal.
    pub fn etcd_url(&self, ordinal: usize) -> String {
        self.etcd_client_url(&self.etcd_member(ordinal))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_installs_never_need_the_same_name() {
        let names = Names { install: String::new(), namespace: String::new() };
        let workloads: Vec<_> = Component::all().map(|c| names.component(c)).collect();
        let shared = [names.keys_secret(), names.spec_secret(), names.admin_secret()];
        let secrets = Component::all().map(|c| names.identity_secret(c)).chain(shared).map(|id| id.name);
        for suffixes in [workloads, secrets.collect()] {
            for suffix in &suffixes {
                assert_eq!(suffixes.iter().filter(|other| other.ends_with(suffix)).count(), 1, "{suffix}");
            }
        }
    }
}
