//! The errors of reading and copying images.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The failure may be temporary, so the request is retried. `wait` is the delay that the server asked for.
    #[error("{message}")]
    Transient { message: String, wait: Option<Duration> },
    #[error("{0}")]
    Refused(String),
    /// An image cannot be used. The message does not name the image, so the caller must.
    #[error("{0}")]
    Unusable(String),
    /// The answer was 401. Some registries also give this answer for a repository that does not exist.
    #[error("{0}")]
    Denied(String),
    /// The answer was 403. Some registries also give this answer for a tag or a blob that does not exist.
    #[error("{0}")]
    Forbidden(String),
    #[error(
        "the registry does not create a repository on a push; create these, or in ECR a repository creation template:\n  {0}"
    )]
    NoRepository(String),
    #[error("{0} does not exist")]
    Missing(String),
    #[error("the content of {0} does not match its digest: it is damaged or was altered")]
    Altered(String),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(super) fn transient(message: impl Into<String>) -> Self {
        Self::Transient { message: message.into(), wait: None }
    }

    pub(super) fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}
