//! The custom resources. Field docs become `kubectl explain` text, so they are written for users.

mod backup;
mod config_sync;
mod install;
mod member;
mod pods;
mod promotion;
mod schema;
mod source;
mod status;

pub use backup::*;
pub use config_sync::*;
pub use install::*;
pub use member::*;
pub use pods::*;
pub use promotion::*;
pub use schema::crds;
pub use source::*;
pub use status::*;

/// The product's name: its field manager, and its `managed-by` label.
pub const PRODUCT: &str = "karmada-install";

pub const NAME_LABEL: &str = "app.kubernetes.io/name";
pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
pub const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
/// The name of a KarmadaMember: a label of what runs for it on the host, and an annotation of its Cluster.
pub const MEMBER_LABEL: &str = "karmada-install.io/member";
