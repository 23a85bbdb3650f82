//! The custom resources. Doc comments on fields become the `kubectl explain` text, so they are written for users.

mod backup;
mod config_sync;
mod crds;
mod install;
mod member;
mod pods;
mod promotion;
mod references;
mod schema;
mod source;
mod status;

pub use backup::*;
pub use config_sync::*;
pub use crds::crds;
pub use install::*;
pub use member::*;
pub use pods::*;
pub use promotion::*;
pub use references::*;
pub use source::*;
pub use status::*;

/// The operator's field manager, and the value of its `managed-by` label.
pub const PRODUCT: &str = "karmada-install";

pub const NAME_LABEL: &str = "app.kubernetes.io/name";
pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
pub const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
/// Holds the name of a KarmadaMember. It is a label on the member's host objects, and an annotation on its Cluster.
pub const MEMBER_LABEL: &str = "karmada-install.io/member";
