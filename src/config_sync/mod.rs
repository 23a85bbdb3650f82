//! Config Sync as data: its release manifest, the RootSync that a spec asks for, and what a RootSync's status says.

mod manifest;
pub mod root_sync;

pub use manifest::{FILE_NAME, Manifest};

const NAMESPACE: &str = "config-management-system";
