//! The install's own etcd: its JSON gateway, and the next safe step for its members and its space.

mod client;
pub mod membership;
pub mod space;

pub use client::{Client, Snapshot, Status};
