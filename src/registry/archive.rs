//! The archive that carries images across an air gap: an OCI image layout in one uncompressed tar file.
//!
//! An archive is read in place and never unpacked, so a path in it cannot create a file on the disk.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use futures::stream::{self, StreamExt, TryStreamExt};

use super::chunks::{Chunks, verified};
use super::error::Error;
use super::image::{Blob, MAX_MANIFEST, is_digest};
use super::index::{self, Index};

/// The archive of a whole control plane for six platforms has about a thousand files.
const MAX_FILES: usize = 100_000;
/// A manifest is held in memory once for each reference to it. A real manifest has a few kB.
const MAX_ALL_MANIFESTS: u64 = 32 << 20;
const CHUNK_SIZE: u64 = 256 << 10;

/// The position and size of one file's content in the tar.
#[derive(Clone, Copy)]
pub struct Extent {
    pub offset: u64,
    pub size: u64,
}

#[derive(Clone)]
pub struct TarFile {
    pub path: PathBuf,
    pub file: Arc<File>,
}

impl TarFile {
    pub fn read(&self, extent: Extent) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; extent.size as usize];
        self.file.read_exact_at(&mut bytes, extent.offset).map_err(Error::file(&self.path))?;
        Ok(bytes)
    }

    pub fn write(&self, bytes: &[u8], offset: u64) -> Result<(), Error> {
        self.file.write_all_at(bytes, offset).map_err(Error::file(&self.path))
    }

    pub fn chunks(&self, whole: Extent) -> Chunks {
        let this = self.clone();
        let parts = (0..whole.size)
            .step_by(CHUNK_SIZE as usize)
            .map(move |done| Extent { offset: whole.offset + done, size: CHUNK_SIZE.min(whole.size - done) });
        stream::iter(parts).map(move |part| this.read(part).map(Into::into)).boxed()
    }

    pub async fn verify(&self, digest: &str, extent: Extent) -> Result<(), Error> {
        let blob = Blob { media_type: String::new(), digest: digest.into(), size: extent.size };
        verified(self.chunks(extent), blob).try_for_each(async |_| Ok(())).await
    }
}

pub struct Archive {
    pub index: Index,
    tar_file: TarFile,
    /// The key is the digest of a blob, or the name of any other file, such as the index.
    files: BTreeMap<String, Extent>,
    manifest_bytes: AtomicU64,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = Arc::new(File::open(path).map_err(Error::file(path))?);
        let length = file.metadata().map_err(Error::file(path))?.len();
        let tar_file = TarFile { path: path.into(), file: file.clone() };
        if tar_file.read(Extent { offset: 0, size: 2.min(length) })? == [0x1f, 0x8b] {
            return Err(refused("it is compressed; gunzip it first"));
        }

        let unreadable = |_| refused("it is not a tar file, or it is truncated or damaged");
        let mut files = BTreeMap::new();
        let mut tar = tar::Archive::new(&*file);
        // Entries are read raw, because otherwise the tar crate reads a long-name entry of any size into memory.
        for (count, entry) in tar.entries_with_seek().map_err(unreadable)?.raw(true).enumerate() {
            let entry = entry.map_err(unreadable)?;
            let (path, kind) = (entry.path().map_err(unreadable)?, entry.header().entry_type());
            let extent = Extent { offset: entry.raw_file_position(), size: entry.size() };
            if count == MAX_FILES {
                return Err(refused(format!("it has more than {MAX_FILES} entries")));
            } else if extent.offset.saturating_add(extent.size) > length {
                return Err(refused(format!("it is truncated: it ends inside {path:?}")));
            } else if !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                return Err(refused(format!("its path {path:?} leads outside it")));
            } else if kind.is_file() {
                let name = path.to_string_lossy().trim_start_matches("./").replace("blobs/sha256/", "sha256:");
                files.insert(name, extent);
            } else if !(kind.is_dir() || kind.is_pax_local_extensions() || kind.is_pax_global_extensions()) {
                return Err(refused(format!(
                    "{path:?} in it is a link or a special file, which could lead outside it"
                )));
            }
        }
        let index = Index::parse(&read_manifest(&tar_file, &files, index::FILE)?)?;
        Ok(Self { index, tar_file, files, manifest_bytes: AtomicU64::new(0) })
    }

    pub fn manifest(&self, name: &str) -> Result<Bytes, Error> {
        let bytes = read_manifest(&self.tar_file, &self.files, name)?;
        if self.manifest_bytes.fetch_add(bytes.len() as u64, Relaxed) + bytes.len() as u64 > MAX_ALL_MANIFESTS {
            return Err(refused(format!(
                "the manifests of its images add up to more than {} MiB",
                MAX_ALL_MANIFESTS >> 20
            )));
        }
        Ok(bytes.into())
    }

    pub fn chunks(&self, digest: &str) -> Result<Chunks, Error> {
        Ok(self.tar_file.chunks(self.extent(digest)?))
    }

    /// Checks every blob against its digest.
    pub async fn verify(&self) -> Result<(), Error> {
        for (digest, extent) in self.files.iter().filter(|(name, _)| is_digest(name)) {
            self.tar_file.verify(digest, *extent).await?;
        }
        Ok(())
    }

    pub async fn has_intact_blob(&self, digest: &str) -> bool {
        match self.files.get(digest) {
            Some(extent) => self.tar_file.verify(digest, *extent).await.is_ok(),
            None => false,
        }
    }

    pub fn extent(&self, name: &str) -> Result<Extent, Error> {
        extent(&self.files, name)
    }
}

fn extent(files: &BTreeMap<String, Extent>, name: &str) -> Result<Extent, Error> {
    files.get(name).copied().ok_or_else(|| refused(format!("it lacks {name}, so it is truncated or was altered")))
}

fn read_manifest(tar_file: &TarFile, files: &BTreeMap<String, Extent>, name: &str) -> Result<Vec<u8>, Error> {
    let extent = extent(files, name)?;
    if extent.size > MAX_MANIFEST {
        return Err(refused(format!("{name} in it is larger than {} MiB", MAX_MANIFEST >> 20)));
    }
    tar_file.read(extent)
}

fn refused(cause: impl Into<String>) -> Error {
    Error::Refused(cause.into())
}
