//! The labels on the operator's objects.

/// The operator's field manager, and the value of its `managed-by` label.
pub const PRODUCT: &str = "karmada-install";

pub const NAME_LABEL: &str = "app.kubernetes.io/name";
pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
pub const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
/// Holds the name of a KarmadaMember. It is a label on the member's host objects, and an annotation on its Cluster.
pub const MEMBER_LABEL: &str = "karmada-install.io/member";
