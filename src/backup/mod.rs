//! Backups: the file format, the stores, and the code that runs in backup and restore pods.

pub mod archive;
mod bucket;
pub mod check;
mod copy;
pub mod job;
mod partial;
mod redact;
pub mod resources;
pub mod store;
mod volume;

pub use archive::KEY_FILE;
pub use bucket::{ACCESS_KEYS, CA_FILE, LOGIN_FILES};
