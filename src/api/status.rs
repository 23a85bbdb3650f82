//! What every status has, the status of a `KarmadaInstall`, and the reasons in conditions.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The generation that this status describes. It is -1 until the operator has seen the resource.
    #[schemars(extend("default" = -1))]
    pub observed_generation: Option<i64>,

    /// `Ready`, `Reconciling` and `Stalled` as kstatus reads them, and those that only this kind has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

impl Summary {
    pub fn find(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// The condition, if it is True.
    pub fn holding(&self, type_: &str) -> Option<&Condition> {
        self.find(type_).filter(|condition| condition.status == "True")
    }
}

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KarmadaInstallStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// The Karmada release that runs. It changes when a rollout has finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,

    /// The state of each component.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub components: Vec<ComponentStatus>,

    /// When the certificates end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certificates: Option<CertificateStatus>,

    /// The newest backup that was verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_backup: Option<super::LastBackup>,

    /// The images that match this install, for what runs per member cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member_images: Option<MemberImages>,

    /// Digest of the last spec that was rolled out in full. It tells whether a suspended install lags its spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolled_out_spec: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComponentStatus {
    /// The component, as in the label `app.kubernetes.io/name`.
    pub name: String,
    /// The image that its pods are told to run.
    pub image: String,
    /// Number of pods wanted.
    pub replicas: i32,
    /// Number of pods that are ready.
    pub ready_replicas: i32,
    /// Whether every pod is up to date and ready.
    pub ready: bool,
    /// What is wrong, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CertificateStatus {
    /// When the first of the CAs expires.
    pub ca_expiry: Time,
    /// When the first of the leaf certificates would expire. It is renewed before that.
    pub leaf_expiry: Time,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MemberImages {
    /// Image of karmada-agent, unless a member names another registry.
    pub agent: String,
    /// Image of karmada-scheduler-estimator.
    pub scheduler_estimator: String,
}

/// The reason of a condition. The names are part of the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
pub enum Reason {
    Ready,
    RollingOut,
    CheckingImages,
    Suspended,
    NotAnswering,
    RequestFailed,
    SecretMissing,
    CrdsUnavailable,
    ImagePullFailed,
    ImageUnusable,
    CrashLooping,
    VolumeUnbound,
    PodBlocked,
    InvalidSpec,
    InvalidSecret,
    InvalidCrds,
    UnsupportedChange,
    KeysLost,
    DataLost,
    NameTaken,
    InstallNotReady,
    NotExposed,
    KubeconfigRefused,
    Unreachable,
    AccessDenied,
    AlreadyJoined,
    ClusterChanged,
    Joining,
    ClusterNotReady,
    Unjoining,
    ManifestUnavailable,
    InvalidManifest,
    Syncing,
    SyncFailed,
    NamespaceNotAllowed,
    ClusterSkipped,
    NotInMember,
    Conflict,
    NotPromotable,
    InterpreterFailed,
    TakingOver,
    CleaningUp,
    Upgrading,
    RotatingCA,
    ChangingEtcd,
    QuorumLost,
    EtcdFull,
    EtcdInconsistent,
    EtcdDamaged,
    BackingUp,
    BackupFailed,
    Restoring,
    RestoreFailed,
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    #[test]
    fn every_reason_is_in_the_manual() {
        let manual = std::fs::read_to_string("docs/troubleshooting.md").unwrap();
        super::Reason::iter().for_each(|reason| assert!(manual.contains(&format!("`{reason}`")), "{reason}"));
    }
}
