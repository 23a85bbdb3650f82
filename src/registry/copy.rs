//! An image that is to be copied, and the running of several transfers at once.

use futures::stream::{self, StreamExt, TryStreamExt};

use super::attachments::Attachment;
use super::chunks::Chunks;
use super::error::Error;
use super::image::{Blob, Image, Manifest};
use super::progress::{Event, Progress};
use super::reference::Reference;
use super::source::Source;

/// An image whose manifests have been read, and the target to copy it to.
#[derive(Clone)]
pub struct Job {
    pub target: Reference,
    /// The reference that the image was first copied from. An archive preserves it.
    pub origin: String,
    pub source: Source,
    pub image: Image,
    pub attachments: Vec<Attachment>,
}

impl Job {
    /// The tag to push, or the image's digest if the target has no tag.
    pub(super) fn version(&self) -> &str {
        self.target.tag.as_deref().unwrap_or(self.image.digest())
    }

    /// The manifests of the image and of its attachments.
    pub(super) fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.image.manifests().chain(self.attachments.iter().flat_map(|one| one.image.manifests()))
    }

    pub(super) fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.manifests().flat_map(|manifest| &manifest.contents)
    }

    /// Streams the blob's content from `source`, checks its digest, and reports progress.
    pub(super) async fn open(&self, source: &Source, blob: &Blob, progress: &Progress) -> Result<Chunks, Error> {
        let chunks = source.open(blob).await?;
        progress(Event::Started { blob, image: &self.target });
        let (blob, progress) = (blob.clone(), progress.clone());
        Ok(chunks.inspect_ok(move |chunk| progress(Event::Advanced { blob: &blob, bytes: chunk.len() as u64 })).boxed())
    }
}

/// The blobs that had to be transferred, because the target did not have them yet.
#[derive(Default)]
pub struct Copied {
    pub blobs: usize,
    pub bytes: u64,
}

/// Runs the transfers. Each transfer returns the sizes of the blobs that it copied.
pub(super) async fn in_parallel(
    transfers: impl Iterator<Item = impl Future<Output = Result<Vec<u64>, Error>>>,
    parallel: usize,
) -> Result<Copied, Error> {
    let sizes: Vec<u64> = stream::iter(transfers).buffer_unordered(parallel).try_concat().await?;
    Ok(Copied { blobs: sizes.len(), bytes: sizes.iter().sum() })
}
