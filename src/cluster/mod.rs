//! Access to an API server: the host's, Karmada's or a member's.

mod applier;
mod cache;
mod client;
mod deferred;
mod discovery;
pub mod lease;
mod limited;
mod receipts;
mod transport;

pub use applier::{Applier, in_parallel};
pub use cache::{Cache, watch_metadata, watch_objects};
#[cfg(test)]
pub use client::tests::mock;
pub use client::{Cluster, Error};
pub use discovery::Kinds;
pub use receipts::{Place, Receipts};
