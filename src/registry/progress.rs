//! Reports the progress of a copy to the caller.

use super::image::Blob;
use super::reference::Reference;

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
