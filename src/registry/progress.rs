//! Reports the progress of a copy to the caller.

use super::image::Blob;
use super::reference::Reference;

/// A step of a copy that can be shown to the user.
pub enum Event<'a> {
    /// This event is sent again if the transfer is retried, because a retry starts at the first byte.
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
