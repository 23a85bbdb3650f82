//! Removes credentials from the errors of an object store.

use std::io;

use crate::web;

/// A store's error response can contain the access key and the signed request, so the response body is dropped.
pub fn redact(error: object_store::Error) -> io::Error {
    use object_store::Error::{NotFound, PermissionDenied, Unauthenticated};
    let cause = web::cause(&error);
    io::Error::other(match error {
        NotFound { .. } => "there is no such file or bucket".into(),
        PermissionDenied { .. } | Unauthenticated { .. } => {
            "the store refuses the login; correct the login's Secret or its permissions".into()
        }
        _ => cause.split('<').next().unwrap_or_default().trim_end_matches([':', ' ']).to_owned(),
    })
}
