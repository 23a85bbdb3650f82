//! `KarmadaBackup`, and the fields of an install that say where backups are.

#![expect(clippy::duplicated_attributes, reason = "clippy mistakes printer columns of one type for duplicates")]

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
    doc = "One backup of an install. Deleting this resource does not delete the backup file.",
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Bytes", type_ = "integer", json_path = ".status.bytes"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message")
)]
#[serde(rename_all = "camelCase")]
/// Which install to back up. The install's `spec.backup` sets the destination.
pub struct KarmadaBackupSpec {
    /// The KarmadaInstall to back up. It cannot change.
    #[schemars(transform = rule("self == oldSelf", "it cannot change: make another backup for the other install"))]
    pub install_ref: NameRef,
}

/// The state that the operator last observed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KarmadaBackupStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// Path of the backup file, for use in `restoreFrom.file`. It is set once the file has been read back and verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,

    /// Size of the file in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<i64>,

    /// The Karmada release that was running when the backup was taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,

    /// Why the backup failed. A failed backup is not retried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[schemars(transform = schema::one_destination)]
pub struct Backup {
    #[serde(flatten)]
    pub location: Location,

    /// When to take backups, as five cron fields in UTC, such as `0 3 * * *`. Without a schedule, backups are taken
    /// only on request and before an upgrade.
    #[schemars(length(max = 128), transform = rule(
        r"self.matches(r'^(\S+ +){4}\S+$|^@(hourly|daily|weekly|monthly)$')",
        "must be five cron fields, such as '0 3 * * *', or @hourly, @daily, @weekly or @monthly",
    ))]
    pub schedule: Option<String>,

    /// Number of scheduled backups to keep. Default: 7. The operator never deletes any other backup.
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

    /// An etcd image that contains `etcdutl`. Needed only if the install's etcd image does not contain it.
    #[schemars(transform = schema::image)]
    pub etcdutl_image: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    /// A bucket in S3, or in an S3-compatible store.
    pub s3: Option<S3>,

    /// A PersistentVolumeClaim in this namespace, to use instead of `s3`.
    pub claim_ref: Option<NameRef>,

    /// Secret with an age key in `key.txt`, as `age-keygen` writes it. Keep a copy elsewhere: a backup cannot be
    /// decrypted without this key.
    pub key_secret_ref: NameRef,

    /// The operator's image, which the backup and restore pods run. Default: `REGISTRY/karmada-install`, tagged with
    /// the operator's version.
    #[schemars(transform = schema::image)]
    pub image: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule("has(self.secretRef) || has(self.webIdentity)", "set secretRef or webIdentity"))]
pub struct S3 {
    /// URL of the store without the bucket, such as `https://s3.example.com`.
    #[schemars(length(max = 512), transform = rule(
        r"self.matches(r'^https?://[^\s/@?#]+/?$')",
        "must be http:// or https:// and a host, without a path, a user name or a password",
    ))]
    pub endpoint: String,

    /// Name of the bucket, which must exist.
    #[schemars(length(max = 255), transform = rule(
        "self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')",
        "must be a bucket's name, without a path",
    ))]
    pub bucket: String,

    /// Region of the bucket. Default: `us-east-1`.
    #[schemars(length(max = 64), transform = rule(
        "self.matches('^[A-Za-z0-9_-]+$')",
        "must be a region's name, such as eu-west-1",
    ))]
    pub region: Option<String>,

    /// Folder in the bucket that holds all backup files.
    #[schemars(length(max = 512), transform = schema::file_path)]
    pub prefix: Option<String>,

    /// Secret with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, and for temporary keys `AWS_SESSION_TOKEN`. Add
    /// `ca.crt` if the store uses a private CA. With `webIdentity`, only `ca.crt` is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<NameRef>,

    /// Logs in with a token of the ServiceAccount `karmada-backup`, which you create in this namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub web_identity: Option<WebIdentity>,

    /// Puts the bucket into the host's name, instead of the path. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtual_hosted: Option<bool>,

    /// Sends a SHA-256 checksum with each upload, as a bucket with Object Lock requires. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checksums: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebIdentity {
    /// The role to assume, such as `arn:aws:iam::111122223333:role/karmada-backup`.
    #[serde(rename = "roleARN")]
    #[schemars(length(min = 1, max = 2048))]
    pub role_arn: String,

    /// URL of the token service. Default: `https://sts.<region>.amazonaws.com`.
    #[schemars(length(max = 512), transform = rule(
        r"self.matches(r'^https://[^\s/@?#]+(/[^\s?#]*)?$')",
        "must be https:// and a host, without a user name, a password or a query",
    ))]
    pub sts_endpoint: Option<String>,

    /// The token's audience. Default: `sts.amazonaws.com`.
    #[schemars(length(min = 1, max = 253))]
    pub audience: Option<String>,
}
