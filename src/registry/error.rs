//! The errors of reading and copying images.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It may pass, so it is tried again, after `wait` if the server asked for that.
    #[error("{message}")]
    Passing { message: String, wait: Option<Duration> },
    #[error("{0}")]
    Refused(String),
    /// The fault is in an image, which the message does not name.
    #[error("{0}")]
    Unusable(String),
    /// Some registries answer this for a repository that does not exist, too.
    #[error("{0}")]
    Denied(String),
    #[error("{0} does not exist")]
    Missing(String),
    #[error("the content of {0} does not match its digest: it is damaged or was altered")]
    Altered(String),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(super) fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}
