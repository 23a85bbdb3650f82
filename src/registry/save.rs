//! Writes an archive.
//!
//! The manifests give every size in advance, so each blob has its place in the file before it arrives. Blobs can then
//! be fetched in parallel straight into the tar, and an interrupted run finds its finished ones where it left them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use futures::TryStreamExt;
use serde_json::json;

use super::archive::{Archive, Entry, Extent, FORMAT, FORMAT_ANNOTATION, ORIGIN_ANNOTATION, Opened, TARGET_ANNOTATION};
use super::chunks::Chunks;
use super::client::retrying;
use super::copy::{Job, Moved, in_parallel};
use super::error::Error;
use super::image::{Blob, OCI_INDEX};
use super::progress::{Event, Progress};
use super::source::Source;
use crate::object::to_json;

const BLOCK: u64 = 512;

/// Writes to `<path>.partial`, and gives that the final name only when it is whole.
pub async fn save(path: &Path, jobs: &[Job], parallel: usize, progress: &Progress) -> Result<Moved, Error> {
    let partial = path.with_added_extension("partial");
    let file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(&partial)
        .map_err(Error::file(&partial))?;
    if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
        return Err(Error::Refused(format!("another run is writing {}", partial.display())));
    }
    let length_before = file.metadata().map_err(Error::file(&partial))?.len();
    let mut tar = Layout { opened: Opened { path: partial, file: Arc::new(file) }, end: 0 };

    let blobs: BTreeMap<_, _> = jobs
        .iter()
        .flat_map(|job| job.image.blobs().map(move |blob| ((Reverse(blob.size), &blob.digest), (job, blob))))
        .collect();
    let manifests: BTreeMap<_, _> = jobs
        .iter()
        .flat_map(|job| job.image.manifests())
        .map(|manifest| (&manifest.blob.digest, &manifest.bytes))
        .collect();
    let places = blobs
        .into_values()
        .map(|(job, blob)| Ok((job, blob, tar.reserve(&blob_path(&blob.digest), blob.size)?)))
        .collect::<Result<Vec<_>, Error>>()?;
    manifests.into_iter().try_for_each(|(digest, bytes)| tar.add(&blob_path(digest), bytes))?;
    tar.add("oci-layout", br#"{"imageLayoutVersion":"1.0.0"}"#)?;
    // Last, so that a file that was cut anywhere is no valid layout to any reader.
    tar.add("index.json", &index(jobs))?;
    let opened = tar.finish()?;

    let earlier = Archive::open(path).ok().map(Arc::new);
    let mut missing = Vec::new();
    for (job, blob, extent) in places {
        if extent.offset + extent.size <= length_before && opened.verify(&blob.digest, extent).await.is_ok() {
            continue;
        }
        match &earlier {
            Some(earlier) if earlier.holds(&blob.digest).await => {
                fill(&opened, extent, Source::Archive(earlier.clone()).open(blob).await?).await?
            }
            _ => missing.push((job, blob, extent)),
        }
    }
    let fetch = async |(job, blob, extent): (&Job, &Blob, Extent)| {
        retrying(progress, async || fill(&opened, extent, job.open(blob, progress).await?).await).await?;
        progress(Event::Finished { blob, image: &job.target });
        Ok(vec![blob.size])
    };
    let moved = in_parallel(missing.into_iter().map(fetch), parallel).await?;
    opened.file.sync_all().and_then(|()| std::fs::rename(&opened.path, path)).map_err(Error::file(path))?;
    Ok(moved)
}

async fn fill(opened: &Opened, extent: Extent, mut chunks: Chunks) -> Result<(), Error> {
    let mut offset = extent.offset;
    while let Some(chunk) = chunks.try_next().await? {
        opened.write(&chunk, offset)?;
        offset += chunk.len() as u64;
    }
    Ok(())
}

fn index(jobs: &[Job]) -> Vec<u8> {
    let entry = |job: &Job| {
        let annotations =
            [(TARGET_ANNOTATION.into(), job.target.to_string()), (ORIGIN_ANNOTATION.into(), job.origin.clone())];
        Entry { blob: job.image.root.blob.clone(), annotations: annotations.into() }
    };
    let manifests: Vec<_> = jobs.iter().map(entry).collect();
    to_json(
        &json!({"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": manifests, "annotations": {FORMAT_ANNOTATION: FORMAT}}),
    )
}

fn blob_path(digest: &str) -> String {
    format!("blobs/{}", digest.replace(':', "/"))
}

/// Hands out places in the tar, one after another.
struct Layout {
    opened: Opened,
    end: u64,
}

impl Layout {
    /// Writes a file's header and padding. Owner and time are fixed, so the same images give the same archive.
    fn reserve(&mut self, name: &str, size: u64) -> Result<Extent, Error> {
        let mut header = tar::Header::new_ustar();
        header.set_path(name).map_err(Error::file(name))?;
        header.set_entry_type(tar::EntryType::Regular);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(size);
        header.set_cksum();
        self.opened.write(header.as_bytes(), self.end)?;
        let offset = self.end + BLOCK;
        self.end = offset + size.next_multiple_of(BLOCK);
        self.opened.write(&vec![0; (self.end - offset - size) as usize], offset + size)?;
        Ok(Extent { offset, size })
    }

    fn add(&mut self, name: &str, content: &[u8]) -> Result<(), Error> {
        let extent = self.reserve(name, content.len() as u64)?;
        self.opened.write(content, extent.offset)
    }

    /// Two empty blocks end a tar.
    fn finish(self) -> Result<Opened, Error> {
        self.opened.write(&[0; 2 * BLOCK as usize], self.end)?;
        self.opened.file.set_len(self.end + 2 * BLOCK).map_err(Error::file(&self.opened.path))?;
        Ok(self.opened)
    }
}
