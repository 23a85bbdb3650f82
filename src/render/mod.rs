//! Builds Kubernetes objects from the desired state. This module does no I/O and generates no keys.
//!
//! The objects are sent with server-side apply, so an empty list or map is not the same as an unset field. A change to
//! a pod template restarts the pods of existing installs. The files in `tests/fixtures/rendered` record the output.

pub mod adoption;
pub mod backup;
pub mod common;
pub mod failover;
pub mod flags;
pub mod host;
pub mod image_check;
pub mod karmada;
pub mod member;
pub mod network;
pub mod operator;
pub mod pod;
mod pod_parts;
mod rbac;
mod roles;
pub mod server_files;
mod spread;
pub mod user;
pub mod workload;

#[cfg(test)]
mod golden;
#[cfg(test)]
mod tests;
