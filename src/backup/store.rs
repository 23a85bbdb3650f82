//! Stores files in a bucket or on a volume. The readers and writers are blocking, because tar and age need that.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::Path as LocalPath;

use anyhow::{Result, ensure};
use bytes::{Buf, Bytes};
use futures::stream::{StreamExt, TryStreamExt};
use k8s_openapi::jiff::Timestamp;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;

use super::bucket::Bucket;
use super::partial::Backend;
use super::redact::redact;
use crate::api::S3;
use crate::pki::SecretData;

/// S3 accepts 10,000 parts, so a backup can have up to 80 GiB.
const PART_SIZE: usize = 8 << 20;
const MAX_LISTED: usize = 100_000;

pub struct Store<'a> {
    objects: Box<dyn ObjectStore>,
    backend: Backend,
    runtime: &'a Runtime,
    /// Names the store in messages.
    pub place: String,
}

impl<'a> Store<'a> {
    pub fn on_volume(runtime: &'a Runtime, folder: &LocalPath) -> Result<Self> {
        let objects = Box::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true));
        Ok(Self {
            objects,
            backend: Backend::Volume(folder.into()),
            runtime,
            place: format!("the folder {}", folder.display()),
        })
    }

    pub fn in_bucket(runtime: &'a Runtime, s3: &S3, login: &SecretData) -> Result<Self> {
        let (bucket, place) = (Bucket::new(s3, login)?, format!("the bucket {} at {}", s3.bucket, s3.endpoint));
        let objects = Box::new(PrefixStore::new(bucket.objects.clone(), bucket.prefix.clone()));
        Ok(Self { objects, backend: Backend::Bucket(bucket.into()), runtime, place })
    }

    fn wait<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
        self.runtime.block_on(request).map_err(|error| redact(&self.place, &error))
    }

    /// See [`Backend::remove_uploads`].
    pub fn remove_uploads(&self, folder: &str, is_abandoned: impl Fn(&str, Option<Timestamp>) -> bool) -> Result<()> {
        self.runtime.block_on(self.backend.remove_uploads(folder, is_abandoned))
    }

    /// Creates the file only if `fill` succeeds.
    pub fn write(&self, file: &str, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let upload = self.wait(self.objects.put_multipart(&Path::parse(file)?))?;
        let mut writer = Upload { upload, part: Vec::new(), store: self };
        let written = fill(&mut writer).and_then(|()| {
            writer.send()?;
            Ok(self.wait(writer.upload.complete()).map(drop)?)
        });
        // A failed upload must be aborted, or its parts stay in the bucket.
        written.inspect_err(|_| drop(self.wait(writer.upload.abort())))
    }

    pub fn put(&self, file: &str, text: String) -> Result<()> {
        Ok(self.wait(self.objects.put(&Path::parse(file)?, text.into())).map(drop)?)
    }

    pub fn read<'s>(&'s self, file: &str) -> Result<impl Iterator<Item = io::Result<Bytes>> + use<'s, 'a>> {
        let mut chunks = self.wait(self.objects.get(&Path::parse(file)?))?.into_stream();
        Ok(std::iter::from_fn(move || self.wait(chunks.try_next()).transpose()).fuse())
    }

    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        Ok(self.sizes(folder)?.into_keys().collect())
    }

    /// Returns the path and the size of each file below `folder`.
    pub fn sizes(&self, folder: &str) -> Result<BTreeMap<String, u64>> {
        let files = self.objects.list(Some(&Path::parse(folder)?)).take(MAX_LISTED + 1);
        let files: BTreeMap<_, _> =
            self.wait(files.map_ok(|file| (file.location.to_string(), file.size)).try_collect())?;
        ensure!(files.len() <= MAX_LISTED, "{} has more than {MAX_LISTED} files there; name a prefix", self.place);
        Ok(files)
    }

    pub fn delete(&self, file: &str) -> Result<()> {
        match self.runtime.block_on(self.objects.delete(&Path::parse(file)?)) {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(redact(&self.place, &error).into()),
        }
    }
}

struct Upload<'a> {
    upload: Box<dyn MultipartUpload>,
    part: Vec<u8>,
    store: &'a Store<'a>,
}

impl Upload<'_> {
    fn send(&mut self) -> io::Result<()> {
        let part = std::mem::take(&mut self.part);
        // `put_part` needs the runtime already when it is called.
        self.store.wait(async { self.upload.put_part(part.into()).await })
    }
}

impl Write for Upload<'_> {
    /// All parts except the last have the same size, because some stores require that.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == PART_SIZE {
            self.send()?;
        }
        self.part.write(&bytes[..bytes.len().min(PART_SIZE - self.part.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads a sequence of chunks as one file.
pub fn reader(chunks: impl Iterator<Item = io::Result<Bytes>>) -> impl Read {
    ChunkReader { chunks, chunk: Bytes::new() }
}

struct ChunkReader<I> {
    chunks: I,
    chunk: Bytes,
}

impl<I: Iterator<Item = io::Result<Bytes>>> Read for ChunkReader<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let Some(chunk) = self.chunks.next() else { return Ok(0) };
            self.chunk = chunk?;
        }
        (&mut self.chunk).reader().read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_chunk_does_not_end_the_file_and_an_error_does() {
        let chunks = || ["a", "", "bc"].into_iter().map(|text| Ok(Bytes::from(text)));
        assert_eq!(io::read_to_string(reader(chunks())).unwrap(), "abc");
        assert!(io::read_to_string(reader(chunks().chain([Err(io::Error::other("broken"))]))).is_err());
    }
}
