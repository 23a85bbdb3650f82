//! Reads Config Sync's release manifest, builds a RootSync and interprets its status. This module does no I/O.

mod manifest;
pub mod root_sync;
mod status;

pub use manifest::{FILE_NAME, Manifest};
