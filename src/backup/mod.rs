//! Backups: the file's format, the place where it is kept, and what the pods do with it.

pub mod archive;
pub mod job;
pub mod names;
mod partial;
mod store;

use std::io;

use crate::web;

/// In the Secret that `keySecretRef` names.
pub const KEY_FILE: &str = "key.txt";
/// In the Secret that `s3.secretRef` names.
pub const LOGIN_FILES: [&str; 2] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];

/// A store's refusal can repeat the access key and what was signed, so only its kind is passed on.
fn plain(error: object_store::Error) -> io::Error {
    use object_store::Error::{NotFound, PermissionDenied, Unauthenticated};
    let cause = web::cause(&error);
    io::Error::other(match error {
        NotFound { .. } => "there is no such file or bucket".into(),
        PermissionDenied { .. } | Unauthenticated { .. } => {
            "the store refuses the login; correct its Secret or its rights".into()
        }
        _ => cause.split('<').next().unwrap_or_default().trim_end_matches([':', ' ']).to_owned(),
    })
}
