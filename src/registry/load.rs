//! Loads the images of an archive.

use std::path::Path;
use std::sync::Arc;

use super::archive::{Archive, Entry, ORIGIN_ANNOTATION, TARGET_ANNOTATION};
use super::copy::Job;
use super::error::Error;
use super::source::Source;

/// Checks all content of the archive, and then returns its images.
pub async fn load(path: &Path) -> Result<Vec<Job>, Error> {
    let archive = Arc::new(Archive::open(path)?);
    let entries = archive.entries()?;
    archive.verify().await?;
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

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use futures::{FutureExt, TryStreamExt};
    use proptest::prelude::*;

    use super::*;

    const ARCHIVE: &[u8] = include_bytes!("../../tests/fixtures/images-format-1.tar");

    /// Returns all content that would be pushed. An archive that loads must not fail later, in the middle of a push.
    fn content(archive: &[u8]) -> Result<Vec<Bytes>, Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, archive).unwrap();
        let read = async {
            let mut all = Vec::new();
            for job in load(file.path()).await? {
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
        fn a_damaged_archive_is_refused_or_has_the_same_images(position: prop::sample::Index, bit in 0..8u8) {
            // Most of a tar of small files is padding.
            let positions: Vec<_> = (0..ARCHIVE.len()).filter(|position| ARCHIVE[*position] != 0).collect();
            let (position, original) = (*position.get(&positions), content(ARCHIVE).unwrap());
            let mut flipped = ARCHIVE.to_vec();
            flipped[position] ^= 1u8 << bit;
            prop_assert!(content(&flipped).ok().is_none_or(|content| content == original));
            prop_assert!(content(&ARCHIVE[..position]).is_err());
        }
    }
}
