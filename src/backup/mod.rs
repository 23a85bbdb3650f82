//! Backups: the file's format, the place where it is kept, and what the pods do with it.

pub mod archive;
pub mod job;
mod store;

/// In the Secret that `keySecretRef` names.
pub const KEY_FILE: &str = "key.txt";
/// In the Secret that `s3.secretRef` names.
pub const LOGIN_FILES: [&str; 2] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
