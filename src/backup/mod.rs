//! Backups: the file format, the stores, and the code that runs in backup and restore pods.

pub mod archive;
pub mod job;
mod partial;
mod redact;
mod store;

pub use archive::KEY_FILE;
pub use store::LOGIN_FILES;
