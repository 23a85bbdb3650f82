//! Requests to an install's own etcd, or to that of an install that is being adopted. [`crate::decide::etcd`] decides
//! which to make.

mod client;
pub mod consistency;
mod defragment;

#[cfg(test)]
pub use client::tests::mock;
pub use client::{Client, Error, Snapshot};
pub use defragment::Defragmenter;
