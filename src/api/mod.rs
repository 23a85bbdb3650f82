//! The custom resources. Field docs become `kubectl explain` text, so they are written for users.

mod install;
mod pods;
mod schema;
mod status;

pub use install::*;
pub use pods::*;
pub use schema::crd;
pub use status::*;

/// The product's name: its field manager, and its `managed-by` label.
pub const PRODUCT: &str = "karmada-install";

pub const NAME_LABEL: &str = "app.kubernetes.io/name";
pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
pub const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
