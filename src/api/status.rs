//! The status fields that all kinds share, the status of a `KarmadaInstall`, and the reasons of conditions.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The generation that this status describes. It is -1 until the operator has seen the resource.
    #[schemars(extend("default" = -1))]
    pub observed_generation: Option<i64>,

    /// The kstatus conditions `Ready`, `Reconciling` and `Stalled`, and the conditions that are specific to this kind.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,

    /// Digests of the objects that the operator has applied for this resource. They only save writes after a restart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied: Option<String>,
}

impl Summary {
    /// Whether the operator wrote this summary for the resource's current spec.
    pub fn is_current(&self, metadata: &ObjectMeta) -> bool {
        self.observed_generation == metadata.generation
    }

    pub fn find(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// Returns the condition if its status is True.
    pub fn true_condition(&self, type_: &str) -> Option<&Condition> {
        self.find(type_).filter(|condition| condition.status == "True")
    }
}

/// The state that the operator last observed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KarmadaInstallStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// The Karmada release that is running. It changes when a rollout has finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,

    /// The state of each component.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub components: Vec<ComponentStatus>,

    /// When the certificates expire.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certificates: Option<CertificateStatus>,

    /// The newest backup that was verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_backup: Option<LastBackup>,

    /// The images of the components that run once per member cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member_images: Option<MemberImages>,

    /// Digest of the last spec that was fully rolled out. It shows whether a suspended install is behind its spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolled_out_spec: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComponentStatus {
    /// Name of the component, as in the label `app.kubernetes.io/name`.
    pub name: String,
    /// The image in the component's pod template.
    pub image: String,
    /// Desired number of pods.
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
    /// The earliest expiry time of any CA.
    pub ca_expiry: Time,
    /// The earliest expiry time of any leaf certificate. The operator renews the certificate before then.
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

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct LastBackup {
    /// When the backup began.
    pub time: Time,
    /// Path of the backup file, for use in `restoreFrom.file`.
    pub file: String,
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
    ProbeFailing,
    NodeNotReady,
    SharedNode,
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
    ChangingEncryption,
    ConfigMapMissing,
    InvalidConfigMap,
    TokenRefused,
    ClusterIDMissing,
    WaitingForAgent,
    AgentLockedOut,
    Demoting,
    NotDemotable,
    BackupOverdue,
    RecoveringEtcd,
    RecoveryFailed,
    Adopting,
    AdoptionBlocked,
    AdoptionFailed,
    OldInstallRunning,
    MovingBack,
    MovedBack,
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
