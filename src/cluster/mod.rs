//! Talking to an API server, the host's, Karmada's or a member's.

mod cache;
mod client;
mod discovery;
mod keeper;
pub mod lease;
mod ownership;

pub use cache::{Cache, Seen, View, watch_metadata, watch_objects};
pub use client::{Cluster, Error};
pub use discovery::Kinds;
pub use keeper::{Keeper, in_parallel};
pub use ownership::{Owner, is_applied, is_synced, stamp};
