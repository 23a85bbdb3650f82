//! What each kind's spec asks for, with every name, image and default filled in.
//!
//! The CRDs' rules have already checked the formats. This module validates what a schema cannot check.

mod adoption;
mod backup;
mod expose;
mod extras;
pub mod file_flags;
mod images;
mod install;
mod invalid;
pub mod job;
mod member;
mod names;
mod pods;
mod privileges;
pub mod provider;
mod quantity;
mod references;
mod security;
mod sources;
mod store;
mod target;

pub use adoption::{DesiredAdoption, OldNames};
pub use backup::{DesiredBackup, DesiredRestore, RestoreImages, SCHEDULED_LABEL, scheduled_name};
pub use expose::ServiceAddresses;
pub use images::Rule;
#[cfg(test)]
pub use install::tests;
pub use install::{CA_VALIDITY, Desired, Workload, spec_digest};
pub use invalid::Invalid;
pub use member::{CLUSTER_NAMESPACE, DesiredMember, ESTIMATOR_PREFIX, MemberNames, execution_space};
pub use names::*;
pub use pods::{is_dns_label, labels as check_labels};
pub use quantity::bytes;
pub use references::Reference;
pub use security::{DesiredEncryption, Security, UserFile};
pub use sources::{Origins, Transfer, member_transfers, sidecar_transfers, transfers};
pub use store::Store;
pub use target::{DataFolder, EtcdStart, InitialCluster, RunAs, Target};
