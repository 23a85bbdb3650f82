//! The configuration of a backup or restore pod, and the paths that the pod uses.

use serde::{Deserialize, Serialize};

use crate::api::S3;

pub const VARIABLE: &str = "KARMADA_INSTALL_JOB";
pub const KEY_MOUNT: &str = "/etc/karmada/key";
pub const LOGIN_MOUNT: &str = "/etc/karmada/s3";
/// Holds [`TOKEN_FILE`], the ServiceAccount's token for a login by web identity.
pub const TOKEN_MOUNT: &str = "/etc/karmada/web-identity";
pub const TOKEN_FILE: &str = "token";
/// The name is fixed, so that the author of a spec cannot send the token of any other ServiceAccount to a server.
pub const SERVICE_ACCOUNT: &str = "karmada-backup";
pub const VOLUME_MOUNT: &str = "/backups";
/// Holds [`TASK_FILE`].
pub const INSTALL_MOUNT: &str = "/etc/karmada/install";
pub const TASK_FILE: &str = "task.json";
/// Holds the client certificate for the etcd of an old install.
pub const OLD_ETCD_MOUNT: &str = "/etc/karmada/old-etcd";
pub const PORT: u16 = 8080;
/// The kubelet stops the pod after this long.
pub const DEADLINE_SECONDS: i64 = 2 * 3600;

/// A restore keeps these two on etcd's volume, next to the folder `data`.
pub const SNAPSHOT: &str = "snapshot.db";
pub const STAGING: &str = "restoring";

#[derive(Deserialize, Serialize)]
pub struct JobConfig {
    pub job: Job,
    /// `None` if the backups are on a PVC.
    pub s3: Option<S3>,
    /// The UID of the resource that the pod runs for.
    pub owner: String,
}

#[derive(Clone, Deserialize, Serialize)]
pub enum Job {
    Take,
    /// Removes what a failed `Take` has left.
    Clean,
    Inspect {
        file: String,
    },
    Fetch {
        file: String,
    },
    /// Takes the place of `Fetch` in an adoption. The pod does not read `stop_id`, which only changes the pod's name.
    Copy {
        endpoints: Vec<String>,
        stop_id: Option<String>,
    },
    Finish,
}
