//! Removes credentials from the errors of an object store.

use std::io;

use crate::web;

/// A store's refusal can repeat the access key and what was signed, so only its kind is passed on.
pub fn plain(error: object_store::Error) -> io::Error {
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
