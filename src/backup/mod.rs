//! Backups: the file's format, the place where it is kept, and what the pods do with it.

pub mod archive;
pub mod job;
pub mod names;
mod partial;
mod redact;
mod store;

pub use archive::KEY_FILE;
pub use store::LOGIN_FILES;
