//! Talking to an API server, the host's or Karmada's.

mod cache;
mod client;
mod keeper;
pub mod lease;
mod ownership;

#[cfg(test)]
pub use cache::Seen;
pub use cache::{Cache, View, watch_metadata, watch_objects};
pub use client::{Cluster, Error};
pub use keeper::Keeper;
pub use ownership::{Owner, stamp};
