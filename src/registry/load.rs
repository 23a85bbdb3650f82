//! Loads the images of an archive.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::archive::Archive;
use super::attachments::Attachment;
use super::copy::Job;
use super::error::Error;
use super::image::Filter;
use super::index::Since;
use super::source::Source;

/// Checks all content of the archive, and then returns its digest and its images.
pub async fn load(path: &Path, expected_digest: Option<&str>) -> Result<(String, Vec<Job>), Error> {
    let archive = Arc::new(Archive::open(path)?);
    let digest = archive.index.digest.clone();
    if let Some(expected) = expected_digest.filter(|expected| *expected != digest) {
        return Err(Error::Refused(format!(
            "its digest is {digest}, not {expected}: it is another archive, or was altered. Pass the digest that --save \
             has printed, not the file's checksum"
        )));
    }
    archive.verify().await?;
    let jobs = jobs(&archive).await?;
    for blob in jobs.iter().flat_map(|job| job.blobs().filter(|blob| job.source.left_to(blob).is_none())) {
        if archive.extent(&blob.digest)?.size != blob.size {
            return Err(Error::Altered(blob.digest.clone()));
        }
    }
    Ok((digest, jobs))
}

async fn jobs(archive: &Arc<Archive>) -> Result<Vec<Job>, Error> {
    let (mut jobs, source) = (Vec::<Job>::new(), Source::Archive(archive.clone()));
    for entry in &archive.index.entries {
        let (target, image) = (entry.target()?, source.image(&entry.blob.digest, &Filter::default()).await?);
        let nameless =
            || Error::Refused(format!("its index does not say which image {} belongs to", entry.blob.digest));
        if let Some(attached_to) = entry.attached_to()? {
            let job = jobs.iter_mut().rfind(|job| job.target == attached_to).ok_or_else(nameless)?;
            job.attachments.push(Attachment { tag: target.and_then(|target| target.tag), image });
        } else {
            let target = target.ok_or_else(nameless)?;
            jobs.push(Job { target, origin: entry.origin(), source: source.clone(), image, attachments: Vec::new() });
        }
    }
    Ok(jobs)
}

/// An archive that the site has loaded before.
pub struct Earlier {
    file: String,
    digest: String,
    jobs: Vec<Job>,
}

impl Earlier {
    /// This reads only the manifests. The archive may itself leave blobs to an even earlier one.
    pub async fn open(path: &Path) -> Result<Self, Error> {
        let archive = Arc::new(Archive::open(path)?);
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { file, digest: archive.index.digest.clone(), jobs: jobs(&archive).await? })
    }

    /// Returns what an archive of `jobs` can leave out, or `None` if that is nothing.
    ///
    /// A registry finds a blob only through a repository that has it. So in each registry that needs the blob, one of the
    /// repositories that need it must have got it from this archive.
    pub(super) fn since(&self, jobs: &[Job]) -> Option<Since> {
        fn places(jobs: &[Job]) -> BTreeSet<(&String, &String, &String)> {
            jobs.iter()
                .flat_map(|job| job.blobs().map(|blob| (&blob.digest, &job.target.host, &job.target.repository)))
                .collect()
        }
        let (had, needed) = (places(&self.jobs), places(jobs));
        let available = BTreeSet::from_iter(needed.intersection(&had).map(|(digest, host, _)| (*digest, *host)));
        let mut left_out = BTreeSet::from_iter(available.iter().map(|(digest, _)| (*digest).clone()));
        for (digest, ..) in needed.iter().filter(|(digest, host, _)| !available.contains(&(digest, host))) {
            left_out.remove(*digest);
        }
        (!left_out.is_empty()).then(|| Since { file: self.file.clone(), digest: self.digest.clone(), left_out })
    }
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
            for job in load(file.path(), None).await?.1 {
                all.extend(job.manifests().map(|manifest| manifest.bytes.clone()));
                for blob in job.blobs() {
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
