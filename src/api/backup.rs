//! `KarmadaBackup`, and the fields of an install that say where backups are.

#![expect(clippy::duplicated_attributes, reason = "it takes the types of two printer columns for one attribute")]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::{self, rule};
use super::{NameRef, Summary};

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "karmada-install.io",
    version = "v1alpha1",
    kind = "KarmadaBackup",
    namespaced,
    shortname = "kmb",
    category = "karmada-install",
    status = "KarmadaBackupStatus",
    doc = "One backup of an install. Deleting this resource leaves the file.",
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Bytes", type_ = "integer", json_path = ".status.bytes"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message")
)]
#[serde(rename_all = "camelCase")]
/// What to back up. The install's `spec.backup` says where to.
pub struct KarmadaBackupSpec {
    /// The KarmadaInstall. It cannot change.
    #[schemars(transform = rule("self == oldSelf", "it cannot change: make another backup for the other install"))]
    pub install_ref: NameRef,
}

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KarmadaBackupStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// The file, as `restoreFrom.file` takes it. It is set once the file has been read back and verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,

    /// Its size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<i64>,

    /// The Karmada release that ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,

    /// Why it failed. It is not tried again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[schemars(transform = schema::one_destination)]
pub struct Backup {
    #[serde(flatten)]
    pub location: Location,

    /// When to take one, as five cron fields in UTC, such as `0 3 * * *`. Unset: only on request and before an upgrade.
    #[schemars(length(max = 128), transform = rule(
        r"self.matches(r'^(\S+ +){4}\S+$|^@(hourly|daily|weekly|monthly)$')",
        "must be five cron fields, such as '0 3 * * *', or @hourly, @daily, @weekly or @monthly",
    ))]
    pub schedule: Option<String>,

    /// Number of scheduled backups to keep. Default: 7. No other backup is ever deleted.
    #[schemars(range(min = 1, max = 1000))]
    pub keep: Option<i32>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = schema::one_destination)]
pub struct RestoreFrom {
    #[serde(flatten)]
    pub location: Location,

    /// The backup's path in the bucket or on the volume, as in `status.file` of its KarmadaBackup.
    #[schemars(length(max = 1024), transform = schema::file_path)]
    pub file: String,

    /// An etcd image that has `etcdutl`, if the install's own does not.
    #[schemars(transform = schema::image)]
    pub etcdutl_image: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    /// A bucket of S3, or of a store that speaks its API.
    pub s3: Option<S3>,

    /// A PersistentVolumeClaim in this namespace, in place of `s3`.
    pub claim_ref: Option<NameRef>,

    /// Secret with an age key in `key.txt`, as `age-keygen` writes it. Keep a copy elsewhere: nothing else opens a
    /// backup.
    pub key_secret_ref: NameRef,

    /// The operator's image, for the pods that do the work. Default: `REGISTRY/karmada-install` in the operator's
    /// version.
    #[schemars(transform = schema::image)]
    pub image: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct S3 {
    /// Address of the store, such as `https://s3.example.com`. The bucket goes into the path.
    #[schemars(length(max = 512), transform = rule(
        r"self.matches(r'^https?://[^\s/@?#]+/?$')",
        "must be http:// or https:// and a host, without a path, a user name or a password",
    ))]
    pub endpoint: String,

    /// Name of the bucket, which must exist.
    #[schemars(length(max = 255), transform = rule("self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')", "must be a bucket's name, without a path"))]
    pub bucket: String,

    /// Default: `us-east-1`.
    #[schemars(length(max = 64), transform = rule("self.matches('^[A-Za-z0-9_-]+$')", "must be a region's name, such as eu-west-1"))]
    pub region: Option<String>,

    /// Folder in the bucket below which all files are.
    #[schemars(length(max = 512), transform = schema::file_path)]
    pub prefix: Option<String>,

    /// Secret with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, and with `ca.crt` for a private CA.
    pub secret_ref: NameRef,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct LastBackup {
    /// When it began.
    pub time: Time,
    /// The file, as `restoreFrom.file` takes it.
    pub file: String,
}
