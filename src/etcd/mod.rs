//! The install's own etcd: a client, and the next safe step for its membership, consistency and disk space.

mod client;
pub mod consistency;
pub mod membership;
pub mod space;

#[cfg(test)]
pub use client::tests::mock;
pub use client::{Client, Error, Snapshot, Status};
