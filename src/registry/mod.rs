//! Copies images between registries and archives, byte for byte.

pub mod archive;
mod client;
pub mod copy;
mod image;
mod logins;
mod reference;
mod repository;
mod source;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

pub use client::{Connection, Registries};
pub use image::{Blob, Image, Platform};
pub use reference::Reference;
pub use source::Source;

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
    fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}

/// What a person may want to see while images are copied.
pub enum Event<'a> {
    /// Sent again from the start if the transfer is retried.
    Started {
        blob: &'a Blob,
        image: &'a Reference,
    },
    Advanced {
        blob: &'a Blob,
        bytes: u64,
    },
    Finished {
        blob: &'a Blob,
        image: &'a Reference,
    },
    Note(String),
}

pub type Progress = std::sync::Arc<dyn Fn(Event) + Send + Sync>;
