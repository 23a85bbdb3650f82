//! Decides what to do next, from the spec, the stored state and what was observed. This module does no I/O.
//!
//! Each file covers one topic.

pub mod agent_delivery;
pub mod backups;
pub mod claims;
mod decision;
pub mod deletion;
pub mod encryption;
pub mod etcd;
pub mod images;
pub mod jobs;
pub mod member;
pub mod pods;
pub mod purge_modes;
pub mod rotation;
pub mod source;
pub mod taints;
pub mod upgrade;
pub mod workloads;

pub use decision::{Action, ClaimAnnotations, Decision};
pub use workloads::target;
