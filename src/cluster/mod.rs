//! Access to an API server: the host's, Karmada's or a member's.

mod applier;
mod cache;
mod client;
mod discovery;
pub mod lease;
mod limited;
mod ownership;

pub use applier::{Applier, in_parallel};
pub use cache::{Cache, Seen, View, watch_metadata, watch_objects};
#[cfg(test)]
pub use client::tests::mock;
pub use client::{AnyObject, Cluster, Error};
pub use discovery::Kinds;
pub use ownership::{Owner, applied_at, drift_hash, is_applied, is_created, is_managed_by_config_sync};
