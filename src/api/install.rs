//! The spec of a `KarmadaInstall`.

#![expect(clippy::duplicated_attributes, reason = "it takes the types of two printer columns for one attribute")]

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::{self, rule};
use super::{Backup, Components, KarmadaInstallStatus, PodSettings, RestoreFrom};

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
))]
/// What to install, and where its images come from.
pub struct KarmadaInstallSpec {
    /// Tag of the Karmada images, such as `v1.18.2`. Kubernetes and etcd have tags of their own.
    #[schemars(transform = schema::tag)]
    pub tag: String,

    /// The Karmada release behind `tag`, such as `v1.18.2`. Needed only when the tag does not begin with one.
    #[schemars(length(max = 32), transform = rule(
        r"self.matches(r'^v?[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}$')",
        "must be a Karmada release, such as v1.18.2",
    ))]
    pub version: Option<String>,

    /// Host, optional port and optional path from which every image is pulled, such as
    /// `registry.example.com:5000/platform`. Unset: each image's upstream home.
    #[schemars(transform = schema::registry)]
    pub registry: Option<String>,

    /// Where the Karmada images are below `registry`: `Flat` (the default) for `REGISTRY/karmada-webhook`,
    /// `Upstream` for `REGISTRY/karmada/karmada-webhook`.
    pub registry_layout: Option<RegistryLayout>,

    /// Pull Secrets for every pod, in this order. A missing one is a warning; only a failed pull blocks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub image_pull_secrets: Vec<NameRef>,

    /// Pull policy of every container. Default: `IfNotPresent`.
    pub image_pull_policy: Option<PullPolicy>,

    /// Images of kube-apiserver and kube-controller-manager.
    pub kubernetes: Option<ImageSource>,

    /// The store of the control plane. Default: one member on a PersistentVolumeClaim.
    pub etcd: Option<Etcd>,

    /// Settings of single components, and the switches of the add-ons.
    pub components: Option<Components>,

    /// Another source for Karmada's `crds.tar.gz` than the operator's image.
    pub crds: Option<FileSource>,

    /// How the Karmada API server is reached from outside the cluster.
    pub expose: Option<Expose>,

    /// Lifetime and signer of the certificates.
    pub certificates: Option<Certificates>,

    /// Where backups go, and when they are taken. With it, every upgrade begins with one.
    pub backup: Option<Backup>,

    /// The backup that a new install starts from. It never replaces data that exists.
    pub restore_from: Option<RestoreFrom>,

    /// What happens to volumes and keys when this resource is deleted. `Retain` (the default) keeps them, so
    /// that the same manifest resumes the control plane. `Delete` removes them for good.
    pub deletion_policy: Option<DeletionPolicy>,

    /// Stops every change and repair. Status is still reported, and deletion still works.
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

/// An object in the same namespace.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct NameRef {
    /// Name of the object.
    #[schemars(transform = schema::object_name)]
    pub name: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct ImageSource {
    /// Host, optional port and optional path, in place of `spec.registry`.
    #[schemars(transform = schema::registry)]
    pub registry: Option<String>,

    /// Image tag. The default follows the Karmada minor, never the operator's version.
    #[schemars(transform = schema::tag)]
    pub tag: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[schemars(transform = schema::external_stands_alone)]
pub struct Etcd {
    #[serde(flatten)]
    pub source: ImageSource,

    /// Number of members: 1 (the default), 3 or 5. A change adds or removes one member at a time.
    #[schemars(transform = rule("self in [1, 3, 5]", "must be 1, 3 or 5: an even count tolerates no more failures than the odd one below it"))]
    pub replicas: Option<i32>,

    /// The volume of each member. Once one is bound, only its size can change, and only upwards.
    pub storage: Option<Storage>,

    /// Use an etcd that someone else runs. No other field of `etcd` may be set with it.
    pub external: Option<ExternalEtcd>,

    #[serde(flatten)]
    pub pods: PodSettings,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    /// Size of the volume. Default: `8Gi`.
    #[schemars(transform = schema::storage_size)]
    pub size: Option<Quantity>,

    /// StorageClass of the volume. Unset: the cluster's default. Empty: a volume that has no class.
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

    /// Prefix of every key, so that installs can share one etcd. Default: `/registry`. It cannot change once
    /// there is data.
    #[schemars(length(max = 128), transform = rule(
        "self.matches('^(/[A-Za-z0-9_-][A-Za-z0-9._-]*)+$')",
        "must be a path such as /karmada, with no slash at its end",
    ))]
    pub prefix: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(
    transform = rule("has(self.configMapRef) != has(self.url)", "set either configMapRef or url"),
    transform = rule("!has(self.url) || has(self.sha256)", "url needs sha256: the output of sha256sum for the file"),
)]
pub struct FileSource {
    /// ConfigMap that holds the file, as `kubectl create configmap NAME --from-file FILE` makes it.
    pub config_map_ref: Option<ConfigMapKeyRef>,

    /// HTTP or HTTPS address of the file. A redirect to another host is not followed.
    #[schemars(length(max = 2048), transform = rule(
        r"self.matches(r'^https?://[^\s/@?#]+([/?]\S*)?$')",
        "must be an http:// or https:// address without a user name or password",
    ))]
    pub url: Option<String>,

    /// SHA-256 of the file, in hex. Required with `url`.
    #[schemars(length(max = 64), transform = rule("self.matches('^[0-9a-fA-F]{64}$')", "must be 64 hex digits, as sha256sum prints them"))]
    pub sha256: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ConfigMapKeyRef {
    /// Name of the ConfigMap.
    #[schemars(transform = schema::object_name)]
    pub name: String,

    /// Its key. Default: the file's usual name, `crds.tar.gz` or `config-sync-manifest.yaml`.
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule(
    "!has(self.nodePort) || (has(self.serviceType) && self.serviceType != 'ClusterIP')",
    "nodePort needs serviceType NodePort or LoadBalancer",
))]
pub struct Expose {
    /// Type of the API server's Service. Default: `ClusterIP`. A load balancer's address is added to the
    /// certificate and to the admin kubeconfig when it appears.
    pub service_type: Option<ServiceType>,

    /// A fixed node port. Unset: the cluster picks one.
    #[schemars(range(min = 1, max = 65535), extend("format" = "int32"))]
    pub node_port: Option<u16>,

    /// Annotations of the Service, such as those that configure a load balancer.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub annotations: BTreeMap<String, String>,

    /// More DNS names and IP addresses for the API server's certificate.
    #[serde(rename = "extraSANs", default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = schema::subject_names)]
    pub extra_sans: Vec<String>,

    /// `host` or `host:port` at which clients outside the cluster reach the API server. It goes into the
    /// certificate, and into the key `external` of the admin kubeconfig Secret. The port defaults to the node
    /// port of a `NodePort` Service, and otherwise to 5443.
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
    /// Lifetime of the leaf certificates, from `3m` to `87600h`. Default: `8760h`. They are renewed at two
    /// thirds of it.
    #[schemars(transform = schema::lifetime)]
    pub validity: Option<String>,

    /// Lifetime of the CAs that the operator makes from now on. Default: `87600h`. They are rotated at two thirds of it.
    #[schemars(transform = schema::lifetime)]
    pub ca_validity: Option<String>,

    /// Any text, such as a date. Each new value rotates the operator's CAs once.
    #[schemars(length(min = 1, max = 64))]
    pub rotate: Option<String>,

    /// The least time for which each step of a rotation lasts, so that people can fetch a new kubeconfig. Default: none.
    #[schemars(transform = schema::duration)]
    pub overlap: Option<String>,

    /// Secret with your own Karmada CA in `tls.crt` and `tls.key`. It is only read, and a change of it is a rotation. The etcd and front-proxy
    /// CAs stay the operator's.
    pub ca_secret_ref: Option<NameRef>,
}
