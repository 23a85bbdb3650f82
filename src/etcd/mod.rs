//! The install's own etcd: its JSON gateway, and the next safe step for its members, its data and its space.

mod client;
pub mod consistency;
pub mod membership;
pub mod space;

#[cfg(test)]
pub use client::tests::mock;
pub use client::{Client, Error, Snapshot, Status};
