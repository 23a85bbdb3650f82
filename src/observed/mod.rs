//! Facts about live objects, in the form that decisions and status need. The controllers do the reading.

mod backups;
mod child;
mod children;
pub mod claims;
mod crash;
pub mod etcd;
mod install;
mod pod;
mod problem;
pub mod referenced;
mod run;
mod secrets;

pub use backups::Unverified;
#[cfg(test)]
pub use child::Rollout;
pub use child::{Child, Detail, is_foreign_pod, parse_pod};
pub use children::{Children, Health, Healths};
pub use crash::{Crash, one_line, without_audit_events};
#[cfg(test)]
pub use install::tests;
pub use install::{Observed, SpecVersion, accepted_spec};
#[cfg(test)]
pub use pod::Pod;
pub use pod::has_ended;
pub use problem::{GRACE, PodProblem, STALL_TIMEOUT};
pub use run::Run;
pub use secrets::Secrets;
