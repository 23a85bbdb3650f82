//! Reads an archive in place. Nothing is ever unpacked, so no name in it can reach the disk.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Component, Path};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use serde::Deserialize;

use super::{Entry, Extent, FORMAT, FORMAT_ANNOTATION, ORIGIN_ANNOTATION, Opened, TARGET_ANNOTATION};
use crate::registry::copy::Job;
use crate::registry::image::{MAX_MANIFEST, is_digest};
use crate::registry::source::Chunks;
use crate::registry::{Error, Source};

/// A whole control plane for six platforms has about a thousand.
const MAX_FILES: usize = 100_000;
/// Manifests stay in memory, once for each time that they are named. Real ones have a few kB.
const MAX_ALL_MANIFESTS: u64 = 32 << 20;
const INDEX: &str = "index.json";

pub struct Archive {
    opened: Opened,
    /// Blobs by digest, and the index by its name.
    files: BTreeMap<String, Extent>,
    manifest_bytes: AtomicU64,
}

impl Archive {
    /// Every image in the archive, once all of its content has been checked.
    pub async fn load(path: &Path) -> Result<Vec<Job>, Error> {
        let archive = Arc::new(Self::open(path)?);
        let entries = archive.entries()?;
        for (digest, extent) in archive.files.iter().filter(|(name, _)| is_digest(name)) {
            archive.opened.verify(digest, *extent).await?;
        }
        let mut jobs = Vec::new();
        for Entry { blob, mut annotations } in entries {
            let target = annotations.remove(TARGET_ANNOTATION).unwrap_or_default().parse().map_err(Error::Refused)?;
            let source = Source::Archive(archive.clone());
            let image = source.image(&blob.digest, &[]).await?;
            for blob in image.blobs() {
                if archive.extent(&blob.digest)?.size != blob.size {
                    return Err(Error::Altered(blob.digest.clone()));
                }
            }
            jobs.push(Job { target, origin: annotations.remove(ORIGIN_ANNOTATION).unwrap_or_default(), source, image });
        }
        Ok(jobs)
    }

    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let file = Arc::new(File::open(path).map_err(Error::file(path))?);
        let length = file.metadata().map_err(Error::file(path))?.len();
        let opened = Opened { path: path.into(), file: file.clone() };
        if opened.read(Extent { offset: 0, size: 2.min(length) })? == [0x1f, 0x8b] {
            return Err(refused("it is compressed; gunzip it first"));
        }

        let unreadable = |_| refused("it is not a tar file, or it is truncated or damaged");
        let mut files = BTreeMap::new();
        let mut tar = tar::Archive::new(&*file);
        // Raw, because the tar crate reads a long-name entry into memory, whatever its size.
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
        Ok(Self { opened, files, manifest_bytes: AtomicU64::new(0) })
    }

    fn entries(&self) -> Result<Vec<Entry>, Error> {
        #[derive(Deserialize)]
        struct Index {
            manifests: Vec<Entry>,
            #[serde(default)]
            annotations: BTreeMap<String, String>,
        }
        let index: Index = serde_json::from_slice(&self.manifest(INDEX)?)
            .map_err(|error| refused(format!("its {INDEX} is damaged: {error}")))?;
        match index.annotations.get(FORMAT_ANNOTATION).map(String::as_str) {
            Some(FORMAT) if index.manifests.iter().all(|entry| is_digest(&entry.blob.digest)) => Ok(index.manifests),
            Some(FORMAT) => Err(refused(format!("its {INDEX} names a digest that is not SHA-256"))),
            Some(other) => {
                Err(refused(format!("it has format {other:?}, which only a newer karmada-install can read")))
            }
            None => Err(refused("it was not made by `karmada-install mirror`")),
        }
    }

    pub(in crate::registry) fn manifest(&self, name: &str) -> Result<Bytes, Error> {
        let extent = self.extent(name)?;
        if extent.size > MAX_MANIFEST {
            Err(refused(format!("{name} in it is larger than {} MiB", MAX_MANIFEST >> 20)))
        } else if self.manifest_bytes.fetch_add(extent.size, Relaxed) + extent.size > MAX_ALL_MANIFESTS {
            Err(refused(format!("the manifests of its images add up to more than {} MiB", MAX_ALL_MANIFESTS >> 20)))
        } else {
            Ok(self.opened.read(extent)?.into())
        }
    }

    pub(in crate::registry) fn chunks(&self, digest: &str) -> Result<Chunks, Error> {
        Ok(self.opened.chunks(self.extent(digest)?))
    }

    pub(super) async fn holds(&self, digest: &str) -> bool {
        match self.files.get(digest) {
            Some(extent) => self.opened.verify(digest, *extent).await.is_ok(),
            None => false,
        }
    }

    fn extent(&self, name: &str) -> Result<Extent, Error> {
        self.files
            .get(name)
            .copied()
            .ok_or_else(|| refused(format!("it lacks {name}, so it is truncated or was altered")))
    }
}

fn refused(cause: impl Into<String>) -> Error {
    Error::Refused(cause.into())
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, TryStreamExt};
    use proptest::prelude::*;

    use super::*;

    const ARCHIVE: &[u8] = include_bytes!("../../../tests/fixtures/images-format-1.tar");

    /// All that would be pushed. An archive that loads must not fail later, when half of it is in a registry.
    fn content(archive: &[u8]) -> Result<Vec<Bytes>, Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, archive).unwrap();
        let read = async {
            let mut all = Vec::new();
            for job in Archive::load(file.path()).await? {
                all.extend(job.image.manifests().map(|manifest| manifest.bytes.clone()));
                for blob in job.image.blobs() {
                    all.extend(job.source.open(blob).await.unwrap().try_collect::<Vec<_>>().await.unwrap());
                }
            }
            Ok(all)
        };
        read.now_or_never().unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::seeded() })]

        #[test]
        fn a_changed_or_cut_archive_is_refused_or_has_the_same_images(place: prop::sample::Index, bit in 0..8u8) {
            // Most of a tar of small files is padding.
            let places: Vec<_> = (0..ARCHIVE.len()).filter(|place| ARCHIVE[*place] != 0).collect();
            let (place, sound) = (*place.get(&places), content(ARCHIVE).unwrap());
            let mut flipped = ARCHIVE.to_vec();
            flipped[place] ^= 1u8 << bit;
            prop_assert!(content(&flipped).ok().is_none_or(|content| content == sound));
            prop_assert!(content(&ARCHIVE[..place]).is_err());
        }
    }
}
