//! Writes an archive.
//!
//! The manifests give every size in advance, so the offset of each blob is known before it is downloaded. Blobs can
//! therefore be downloaded in parallel straight into the tar. A resumed run reuses the complete blobs.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use futures::TryStreamExt;

use super::archive::{Archive, Extent, TarFile};
use super::chunks::Chunks;
use super::client::with_retries;
use super::copy::{Copied, Job, in_parallel};
use super::error::Error;
use super::image::{Blob, digest_of};
use super::index::{self, Entry, Index};
use super::load::Earlier;
use super::progress::{Event, Progress};
use super::source::Source;

const BLOCK: u64 = 512;

/// Writes to `<path>.partial`, and renames that file to `path` when it is complete. Returns the archive's digest.
pub async fn save(
    path: &Path,
    jobs: &[Job],
    earlier: Option<&Earlier>,
    parallel: usize,
    progress: &Progress,
) -> Result<(String, Copied), Error> {
    let partial = path.with_added_extension("partial");
    let file = File::options().read(true).write(true).create(true).truncate(false).open(&partial);
    let file = file.map_err(Error::file(&partial))?;
    if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
        return Err(Error::Refused(format!("another run is writing {}", partial.display())));
    }
    let length_before = file.metadata().map_err(Error::file(&partial))?.len();
    let mut tar = Layout { tar_file: TarFile { path: partial, file: Arc::new(file) }, end: 0 };

    let (mut blobs, mut manifests) = (BTreeMap::new(), BTreeMap::new());
    for job in jobs {
        blobs.extend(job.blobs().map(|blob| ((Reverse(blob.size), &blob.digest), (job, blob))));
        manifests.extend(job.manifests().map(|manifest| (&manifest.blob.digest, &manifest.bytes)));
    }
    let since = earlier.and_then(|earlier| earlier.since(jobs));
    blobs.retain(|(_, digest), _| since.as_ref().is_none_or(|since| !since.left_out.contains(*digest)));
    let (mut extents, index) =
        (Vec::new(), Index::write(&Vec::from_iter(jobs.iter().flat_map(entries)), since.as_ref()));
    for (job, blob) in blobs.into_values() {
        extents.push((job, blob, tar.reserve(&blob_path(&blob.digest), blob.size)?));
    }
    manifests.into_iter().try_for_each(|(digest, bytes)| tar.add(&blob_path(digest), bytes))?;
    tar.add("oci-layout", br#"{"imageLayoutVersion":"1.0.0"}"#)?;
    // The index comes last, so that no reader accepts a truncated file as a valid layout.
    tar.add(index::FILE, &index)?;
    let tar_file = tar.finish()?;

    let previous_archive = Archive::open(path).ok().map(Arc::new);
    let mut missing = Vec::new();
    for (job, blob, extent) in extents {
        if extent.offset + extent.size <= length_before && tar_file.verify(&blob.digest, extent).await.is_ok() {
            continue;
        }
        match &previous_archive {
            Some(previous_archive) if previous_archive.has_intact_blob(&blob.digest).await => {
                write_chunks(&tar_file, extent, Source::Archive(previous_archive.clone()).open(blob).await?).await?
            }
            _ => missing.push((job, blob, extent)),
        }
    }
    let fetch = async |(job, blob, extent): (&Job, &Blob, Extent)| {
        with_retries(progress, async || {
            write_chunks(&tar_file, extent, job.open(&job.source, blob, progress).await?).await
        })
        .await?;
        progress(Event::Finished { blob, image: &job.target });
        Ok(vec![blob.size])
    };
    let copied = in_parallel(missing.into_iter().map(fetch), parallel).await?;
    tar_file.file.sync_all().and_then(|()| std::fs::rename(&tar_file.path, path)).map_err(Error::file(path))?;
    Ok((digest_of(&index), copied))
}

async fn write_chunks(tar_file: &TarFile, extent: Extent, mut chunks: Chunks) -> Result<(), Error> {
    let mut offset = extent.offset;
    while let Some(chunk) = chunks.try_next().await? {
        tar_file.write(&chunk, offset)?;
        offset += chunk.len() as u64;
    }
    Ok(())
}

fn blob_path(digest: &str) -> String {
    format!("blobs/{}", digest.replace(':', "/"))
}

/// Assigns consecutive offsets to the files in the tar.
struct Layout {
    tar_file: TarFile,
    end: u64,
}

impl Layout {
    /// Writes a file's header and padding. The owner and time are fixed, so the same images give the same archive.
    fn reserve(&mut self, name: &str, size: u64) -> Result<Extent, Error> {
        let mut header = tar::Header::new_ustar();
        header.set_path(name).map_err(Error::file(name))?;
        header.set_entry_type(tar::EntryType::Regular);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(size);
        header.set_cksum();
        self.tar_file.write(header.as_bytes(), self.end)?;
        let offset = self.end + BLOCK;
        self.end = offset + size.next_multiple_of(BLOCK);
        self.tar_file.write(&vec![0; (self.end - offset - size) as usize], offset + size)?;
        Ok(Extent { offset, size })
    }

    fn add(&mut self, name: &str, content: &[u8]) -> Result<(), Error> {
        let extent = self.reserve(name, content.len() as u64)?;
        self.tar_file.write(content, extent.offset)
    }

    /// Two empty blocks end a tar.
    fn finish(self) -> Result<TarFile, Error> {
        self.tar_file.write(&[0; 2 * BLOCK as usize], self.end)?;
        self.tar_file.file.set_len(self.end + 2 * BLOCK).map_err(Error::file(&self.tar_file.path))?;
        Ok(self.tar_file)
    }
}

fn entries(Job { target, origin, image, attachments, .. }: &Job) -> impl Iterator<Item = Entry> {
    let attached = attachments.iter().map(move |one| Entry::attachment(&one.image.root.blob, one.tag.clone(), target));
    [Entry::image(&image.root.blob, target, origin)].into_iter().chain(attached)
}
