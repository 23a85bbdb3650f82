//! Talking to an API server, the host's, Karmada's or a member's.

mod cache;
mod client;
mod discovery;
mod keeper;
pub mod lease;
mod limited;
mod ownership;

pub use cache::{Cache, Seen, View, watch_metadata, watch_objects};
#[cfg(test)]
pub use client::tests::mock;
pub use client::{AnyObject, Cluster, Error};
pub use discovery::Kinds;
pub use keeper::{Keeper, in_parallel};
pub use ownership::{Owner, applied_at, is_applied, is_created, is_synced, stamp};
