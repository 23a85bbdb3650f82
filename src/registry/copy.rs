//! Pushes images to registries, and checks what a registry has.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;
use futures::stream::{self, StreamExt, TryStreamExt};

use super::chunks::Chunks;
use super::client::{Registries, with_retries};
use super::error::Error;
use super::image::{Blob, Image};
use super::progress::{Event, Progress};
use super::reference::Reference;
use super::repository::{Repository, none_if_missing};
use super::source::Source;

/// An image whose manifests have been read, and the target to copy it to.
#[derive(Clone)]
pub struct Job {
    pub target: Reference,
    /// The reference that the image was first copied from. An archive preserves it.
    pub origin: String,
    pub source: Source,
    pub image: Image,
}

impl Job {
    /// The tag to push, or the image's digest if the target has no tag.
    fn version(&self) -> &str {
        self.target.tag.as_deref().unwrap_or(self.image.digest())
    }

    /// Streams the blob's content, checks its digest, and reports progress.
    pub(super) async fn open(&self, blob: &Blob, progress: &Progress) -> Result<Chunks, Error> {
        let chunks = self.source.open(blob).await?;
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

/// Pushes blobs first and tags last, so that a tag never points at missing content.
pub async fn push(
    registries: &Arc<Registries>,
    jobs: &[Job],
    parallel: usize,
    overwrite: bool,
) -> Result<Copied, Error> {
    let targets = jobs
        .iter()
        .map(|job| Ok((job, Repository::new(registries, &job.target, true)?)))
        .collect::<Result<Vec<_>, Error>>()?;
    let current = try_join_all(targets.iter().map(|(job, target)| target.digest(job.version()))).await?;
    let mut differing = String::new();
    for (job, current) in jobs.iter().zip(&current) {
        if current.as_ref().is_some_and(|digest| digest != job.image.digest()) {
            differing += &format!("\n  {}", job.target);
        }
    }
    if !overwrite && !differing.is_empty() {
        return Err(Error::Refused(format!(
            "these tags exist with other content; add --overwrite to replace them:{differing}"
        )));
    }

    let mut needed: BTreeMap<_, (&Blob, Vec<_>)> = BTreeMap::new();
    for (job, target) in &targets {
        for blob in job.image.blobs() {
            // The largest blob goes first, so that the push does not wait for it at the end.
            let (_, repos) =
                needed.entry((Reverse(blob.size), &blob.digest, &job.target.host)).or_insert((blob, Vec::new()));
            if !repos.iter().any(|(other, _): &(&Job, _)| other.target.repository == job.target.repository) {
                repos.push((*job, &**target));
            }
        }
    }
    let transfers = needed.values().map(|(blob, repos)| push_blob(blob, repos, &registries.progress));
    let copied = in_parallel(transfers, parallel).await?;

    let finish = async |((job, target), current): (&(&Job, Arc<Repository>), &Option<String>)| {
        for manifest in &job.image.descendants {
            if target.digest(&manifest.blob.digest).await?.is_none() {
                target.put_manifest(&manifest.blob.digest, manifest).await?;
            }
        }
        if current.as_deref() == Some(job.image.digest()) {
            return Ok(());
        }
        target.put_manifest(job.version(), &job.image.root).await
    };
    stream::iter(targets.iter().zip(&current).map(finish)).buffer_unordered(parallel).try_collect::<()>().await?;
    Ok(copied)
}

/// Puts one blob into several repositories of one registry. The blob is uploaded once and mounted into the other
/// repositories, if the registry allows that.
async fn push_blob(blob: &Blob, repos: &[(&Job, &Repository)], progress: &Progress) -> Result<Vec<u64>, Error> {
    let has = try_join_all(repos.iter().map(|(_, target)| target.has_blob(blob))).await?;
    let mut mount_from = repos.iter().zip(&has).find(|(_, has)| **has).map(|((_, target), _)| *target);
    let mut sent = Vec::new();
    for ((job, target), _) in repos.iter().zip(has).filter(|(_, has)| !has) {
        let transfer = async || {
            let upload_url = match target.begin_upload(blob, mount_from).await {
                // Some registries do not mount blobs, or do not allow it for this login.
                Err(Error::Refused(_) | Error::Denied(_) | Error::Missing(_)) if mount_from.is_some() => {
                    target.begin_upload(blob, None).await
                }
                upload_url => upload_url,
            };
            let Some(location) = upload_url? else { return Ok(None) };
            target.upload(location, blob, job.open(blob, progress).await?).await?;
            progress(Event::Finished { blob, image: &job.target });
            Ok(Some(blob.size))
        };
        sent.extend(with_retries(progress, transfer).await?);
        mount_from = Some(target);
    }
    Ok(sent)
}

/// Returns the reason why a node could not pull `image`, or `None` if the image is complete.
pub async fn check(registries: &Arc<Registries>, image: &Reference) -> Result<Option<String>, Error> {
    let repository = Repository::new(registries, image, false)?;
    match repository.digest(image.version()).await {
        Ok(Some(_)) => {}
        Ok(None) => return Ok(Some("not in the registry".into())),
        Err(Error::Denied(_)) => return Ok(Some("not in the registry, or this login may not read it".into())),
        Err(error) => return Err(error),
    }
    let Some(parsed) = none_if_missing(Source::Registry(repository.clone()).image(image.version(), &[]).await)? else {
        return Ok(Some("its index names a platform that is not in the registry".into()));
    };
    for blob in parsed.blobs() {
        if !repository.has_blob(blob).await? {
            return Ok(Some(format!("its blob {} is not in the registry", blob.digest)));
        }
    }
    Ok(None)
}
