//! The spec of a `KarmadaInstall`.

#![expect(clippy::duplicated_attributes, reason = "clippy mistakes printer columns of one type for duplicates")]

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::{self, rule};
use super::{
    AdoptFrom, Audit, Authentication, Backup, Components, Encryption, FileSource, KarmadaInstallStatus, NameRef,
    NetworkPolicies, PodSettings, RestoreFrom,
};

#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "karmada-install.io",
    version = "v1alpha1",
    kind = "KarmadaInstall",
    namespaced,
    shortname = "kmi",
    category = "karmada-install",
    status = "KarmadaInstallStatus",
    doc = "A Karmada control plane that runs in this namespace.",
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Version", type_ = "string", json_path = ".status.version"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message")
)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = schema::release_rules, transform = rule(
    "!has(self.etcd) || !has(self.etcd.external) || !(has(self.backup) || has(self.restoreFrom))",
    "an external etcd is backed up and restored by whoever runs it: remove backup and restoreFrom",
), transform = rule(
    "!has(self.adoptFrom) || !(has(self.restoreFrom) || (has(self.etcd) && has(self.etcd.external)))",
    "adoptFrom copies the old data into an etcd that the operator runs: remove restoreFrom and etcd.external",
), transform = rule(
    "!has(self.adoptFrom) || !has(self.certificates) || !has(self.certificates.caSecretRef)",
    "adoptFrom keeps the old CA: remove certificates.caSecretRef, and set it when you remove adoptFrom",
))]
/// What to install, and where its images come from.
pub struct KarmadaInstallSpec {
    /// Tag of the Karmada images, such as `v1.18.2`. Kubernetes and etcd have tags of their own.
    #[schemars(transform = schema::tag)]
    pub tag: String,

    /// The Karmada release that `tag` contains, such as `v1.18.2`. Needed only if the tag does not begin with a
    /// release.
    #[schemars(length(max = 32), transform = rule(
        r"self.matches(r'^v?[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}$')",
        "must be a Karmada release, such as v1.18.2",
    ))]
    pub version: Option<String>,

    /// Registry to pull every image from, as `host[:port][/path]`, such as `registry.example.com:5000/platform`.
    /// Default: each image's upstream registry.
    #[schemars(transform = schema::registry)]
    pub registry: Option<String>,

    /// Path of the Karmada images in `registry`. `Flat` (the default) means `REGISTRY/karmada-webhook`. `Upstream`
    /// means `REGISTRY/karmada/karmada-webhook`.
    pub registry_layout: Option<RegistryLayout>,

    /// Pull Secrets for every pod, in this order. A missing Secret is only a warning, unless an image pull fails.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub image_pull_secrets: Vec<NameRef>,

    /// Pull policy of every container. Default: `IfNotPresent`.
    pub image_pull_policy: Option<PullPolicy>,

    /// Images of kube-apiserver and kube-controller-manager.
    pub kubernetes: Option<ImageSource>,

    /// The etcd that stores Karmada's data. Default: one member with a PersistentVolumeClaim.
    pub etcd: Option<Etcd>,

    /// Settings of each component. Add-ons are enabled here too.
    pub components: Option<Components>,

    /// Where to read Karmada's `crds.tar.gz` from. Default: the copy in the operator's image.
    pub crds: Option<FileSource>,

    /// How the Karmada API server is reached from outside the cluster.
    pub expose: Option<Expose>,

    /// Lifetime and signer of the certificates.
    pub certificates: Option<Certificates>,

    /// Encryption of sensitive objects in etcd.
    pub encryption: Option<Encryption>,

    /// The API server's audit log.
    pub audit: Option<Audit>,

    /// How users log in to the API server.
    pub authentication: Option<Authentication>,

    /// Which pods and addresses may reach the components.
    pub network_policy: Option<NetworkPolicies>,

    /// Whether workloads move away from a member cluster that has failed.
    pub failover: Option<Failover>,

    /// Where backups are stored, and when they are taken. If this is set, every upgrade begins with a backup.
    pub backup: Option<Backup>,

    /// The backup that a new install starts from. A restore never replaces existing data.
    pub restore_from: Option<RestoreFrom>,

    /// The Karmada in this namespace that a new install takes over. `karmada-install adopt` prints a matching spec.
    pub adopt_from: Option<AdoptFrom>,

    /// What happens to etcd's PVCs and the keys when this resource is deleted. `Retain` (the default) keeps them, so
    /// applying the same manifest again resumes the control plane. `Delete` deletes them permanently.
    pub deletion_policy: Option<DeletionPolicy>,

    /// Stops all changes and repairs. The operator still reports status, and deletion still works.
    pub suspend: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum RegistryLayout {
    #[default]
    Flat,
    Upstream,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum PullPolicy {
    Always,
    #[default]
    IfNotPresent,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum DeletionPolicy {
    Retain,
    Delete,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct ImageSource {
    /// Registry of these images, as `host[:port][/path]`. Overrides `spec.registry`.
    #[schemars(transform = schema::registry)]
    pub registry: Option<String>,

    /// Image tag. The default depends on the Karmada minor version, not on the operator's version.
    #[schemars(transform = schema::tag)]
    pub tag: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[schemars(transform = schema::external_stands_alone)]
pub struct Etcd {
    #[serde(flatten)]
    pub source: ImageSource,

    /// Number of members: 1 (the default), 3 or 5. The operator adds or removes one member at a time.
    #[schemars(transform = rule(
        "self in [1, 3, 5]",
        "must be 1, 3 or 5: an even count tolerates no more failures than the odd one below it",
    ))]
    pub replicas: Option<i32>,

    /// The PVC of each member. Once a PVC is bound, the only allowed change is a larger size.
    pub storage: Option<Storage>,

    /// Ends a lost quorum by starting etcd again from the data of one member. The operator ignores a request that it
    /// first sees while etcd has a quorum.
    pub recovery: Option<EtcdRecovery>,

    /// Use an etcd that the operator does not run. If this is set, no other field of `etcd` may be set.
    pub external: Option<ExternalEtcd>,

    #[serde(flatten)]
    pub pods: PodSettings,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EtcdRecovery {
    /// The number at the end of the surviving member's name.
    #[schemars(range(min = 0, max = 4))]
    pub from_member: i32,

    /// Any text, such as today's date. The operator acts once on each value.
    #[schemars(length(min = 1, max = 63))]
    pub request: String,

    /// An etcd image that contains `etcdutl`. Needed only if the install's etcd image does not contain it.
    #[schemars(transform = schema::image)]
    pub etcdutl_image: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    /// Size of the volume. Default: `8Gi`.
    #[schemars(transform = schema::storage_size)]
    pub size: Option<Quantity>,

    /// StorageClass of the volume. Default: the cluster's default class. An empty string selects a volume with no
    /// class.
    #[schemars(length(max = 253), transform = rule(
        "self.matches('^([a-z0-9]([a-z0-9.-]*[a-z0-9])?)?$')",
        "must be a StorageClass's name: lower-case letters, digits, '-' and '.'",
    ))]
    pub storage_class_name: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExternalEtcd {
    /// Client URLs, such as `https://etcd-0.example.com:2379`.
    #[schemars(length(min = 1, max = 16), transform = schema::etcd_endpoints)]
    pub endpoints: Vec<String>,

    /// Secret with etcd's CA in `ca.crt`, and a client certificate in `tls.crt` and `tls.key`.
    pub secret_ref: NameRef,

    /// Prefix of every etcd key, so that several installs can share one etcd. Default: `/registry`. It cannot change
    /// once there is data.
    #[schemars(length(max = 128), transform = rule(
        "self.matches('^(/[A-Za-z0-9_-][A-Za-z0-9._-]*)+$')",
        "must be a path such as /karmada, with no slash at its end",
    ))]
    pub prefix: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule(
    "!has(self.nodePort) || (has(self.serviceType) && self.serviceType != 'ClusterIP')",
    "nodePort needs serviceType NodePort or LoadBalancer",
), transform = rule(
    "!(has(self.loadBalancerClass) || has(self.loadBalancerSourceRanges)) \
     || (has(self.serviceType) && self.serviceType == 'LoadBalancer')",
    "loadBalancerClass and loadBalancerSourceRanges need serviceType LoadBalancer",
))]
pub struct Expose {
    /// Type of the API server's Service. Default: `ClusterIP`. When a load balancer gets its address, the operator adds
    /// the address to the certificate and to the admin kubeconfig.
    pub service_type: Option<ServiceType>,

    /// A fixed node port. Default: the cluster picks a port.
    #[schemars(range(min = 1, max = 65535), extend("format" = "int32"))]
    pub node_port: Option<u16>,

    /// The implementation of the load balancer, as on a Service. It cannot change while the type is `LoadBalancer`.
    #[schemars(length(min = 1, max = 317))]
    pub load_balancer_class: Option<String>,

    /// The CIDRs from which the load balancer accepts clients, as on a Service. Default: all addresses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub load_balancer_source_ranges: Vec<String>,

    /// Annotations of the Service, such as those that configure a load balancer.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub annotations: BTreeMap<String, String>,

    /// More DNS names and IP addresses for the API server's certificate.
    #[serde(rename = "extraSANs", default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = schema::subject_names)]
    pub extra_sans: Vec<String>,

    /// The `host` or `host:port` at which clients outside the cluster reach the API server. The operator adds it to the
    /// certificate, and to the key `external` of the admin kubeconfig Secret. The default port is the node port for a
    /// `NodePort` Service, and otherwise 5443.
    #[schemars(transform = schema::address)]
    pub external_address: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum ServiceType {
    #[default]
    ClusterIP,
    NodePort,
    LoadBalancer,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Certificates {
    /// Lifetime of the leaf certificates, from `3m` to `87600h`. Default: `8760h`. A certificate is renewed after two
    /// thirds of its lifetime.
    #[schemars(transform = schema::lifetime)]
    pub validity: Option<String>,

    /// Lifetime of the CAs that the operator creates from now on. Default: `87600h`. A CA is rotated after two thirds
    /// of its lifetime.
    #[schemars(transform = schema::lifetime)]
    pub ca_validity: Option<String>,

    /// Any text, such as a date. Each new value rotates the operator's CAs once.
    #[schemars(length(min = 1, max = 64))]
    pub rotate: Option<String>,

    /// Minimum duration of each of the first two steps of a CA rotation, so that users have time to fetch a new
    /// kubeconfig. Default: no minimum.
    #[schemars(transform = schema::duration)]
    pub overlap: Option<String>,

    /// Secret with your own Karmada CA in `tls.crt` and `tls.key`. The operator never writes to it. Changing the CA
    /// starts a rotation. The operator still creates the etcd and front-proxy CAs.
    pub ca_secret_ref: Option<NameRef>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Failover {
    /// Sets the feature gate, the flags and the ClusterTaintPolicy that cluster failover needs. Default: false.
    pub enabled: Option<bool>,

    /// How long a member's API server must be down before its workloads move, from `10s` to `24h`. Default: `2m`. A
    /// pull member whose agent is silent gets five more minutes.
    #[schemars(transform = schema::duration)]
    pub after: Option<String>,
}
