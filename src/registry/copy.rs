//! Pushes images to registries, and checks what a registry has.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;
use futures::stream::{self, StreamExt, TryStreamExt};

use super::chunks::Chunks;
use super::client::{Registries, retrying};
use super::error::Error;
use super::image::{Blob, Image};
use super::progress::{Event, Progress};
use super::reference::Reference;
use super::repository::{Repository, found};
use super::source::Source;

/// An image that has been read, and where it is going.
#[derive(Clone)]
pub struct Job {
    pub target: Reference,
    /// The reference that it was first copied from.
    pub origin: String,
    pub source: Source,
    pub image: Image,
}

impl Job {
    /// The blob's content, checked and reported as it flows.
    pub(super) async fn open(&self, blob: &Blob, progress: &Progress) -> Result<Chunks, Error> {
        let chunks = self.source.open(blob).await?;
        progress(Event::Started { blob, image: &self.target });
        let (blob, progress) = (blob.clone(), progress.clone());
        Ok(chunks.inspect_ok(move |chunk| progress(Event::Advanced { blob: &blob, bytes: chunk.len() as u64 })).boxed())
    }
}

/// What was really moved.
#[derive(Default)]
pub struct Moved {
    pub blobs: usize,
    pub bytes: u64,
}

/// Runs transfers that each return the size of what they moved, if anything.
pub(super) async fn in_parallel(
    transfers: impl Iterator<Item = impl Future<Output = Result<Vec<u64>, Error>>>,
    parallel: usize,
) -> Result<Moved, Error> {
    let sizes: Vec<u64> = stream::iter(transfers).buffer_unordered(parallel).try_concat().await?;
    Ok(Moved { blobs: sizes.len(), bytes: sizes.iter().sum() })
}

/// Blobs first and tags last, so that no tag ever points at something missing.
pub async fn push(
    registries: &Arc<Registries>,
    jobs: &[Job],
    parallel: usize,
    overwrite: bool,
) -> Result<Moved, Error> {
    let targets = jobs
        .iter()
        .map(|job| Ok((job, Repository::new(registries, &job.target, true)?)))
        .collect::<Result<Vec<_>, Error>>()?;
    let current = try_join_all(
        targets.iter().map(|(job, target)| target.digest(job.target.tag.as_deref().unwrap_or(job.image.digest()))),
    )
    .await?;
    let differing = jobs
        .iter()
        .zip(&current)
        .filter(|(job, current)| current.as_ref().is_some_and(|digest| digest != job.image.digest()));
    let differing: Vec<_> = differing.map(|(job, _)| format!("\n  {}", job.target)).collect();
    if !overwrite && !differing.is_empty() {
        return Err(Error::Refused(format!(
            "these tags exist with other content; add --overwrite to replace them:{}",
            differing.concat()
        )));
    }

    let mut needs: BTreeMap<_, (&Blob, Vec<_>)> = BTreeMap::new();
    for (job, target) in &targets {
        for blob in job.image.blobs() {
            // The largest first, so that it is not the one that everything waits for.
            let (_, takers) =
                needs.entry((Reverse(blob.size), &blob.digest, &job.target.host)).or_insert((blob, Vec::new()));
            if !takers.iter().any(|(other, _): &(&Job, _)| other.target.repository == job.target.repository) {
                takers.push((*job, &**target));
            }
        }
    }
    let moved =
        in_parallel(needs.values().map(|(blob, takers)| spread(blob, takers, &registries.progress)), parallel).await?;

    let finish = async |((job, target), current): (&(&Job, Arc<Repository>), &Option<String>)| {
        for manifest in &job.image.below {
            if target.digest(&manifest.blob.digest).await?.is_none() {
                target.put_manifest(&manifest.blob.digest, manifest).await?;
            }
        }
        if current.as_deref() == Some(job.image.digest()) {
            return Ok(());
        }
        target.put_manifest(job.target.tag.as_deref().unwrap_or(job.image.digest()), &job.image.root).await
    };
    stream::iter(targets.iter().zip(&current).map(finish)).buffer_unordered(parallel).try_collect::<()>().await?;
    Ok(moved)
}

/// Gets one blob into the repositories of one registry. It is sent to one at most, and linked to the others.
async fn spread(blob: &Blob, takers: &[(&Job, &Repository)], progress: &Progress) -> Result<Vec<u64>, Error> {
    let has = try_join_all(takers.iter().map(|(_, target)| target.has(blob))).await?;
    let mut holder = takers.iter().zip(&has).find(|(_, has)| **has).map(|((_, target), _)| *target);
    let mut sent = Vec::new();
    for ((job, target), _) in takers.iter().zip(has).filter(|(_, has)| !has) {
        let transfer = async || {
            let begun = match target.begin_upload(blob, holder).await {
                // Not every registry links blobs, or lets this login do so.
                Err(Error::Refused(_) | Error::Denied(_) | Error::Missing(_)) if holder.is_some() => {
                    target.begin_upload(blob, None).await
                }
                begun => begun,
            };
            let Some(location) = begun? else { return Ok(None) };
            target.upload(location, blob, job.open(blob, progress).await?).await?;
            progress(Event::Finished { blob, image: &job.target });
            Ok(Some(blob.size))
        };
        sent.extend(retrying(progress, transfer).await?);
        holder = Some(target);
    }
    Ok(sent)
}

/// What keeps a node from pulling `image`, if anything.
pub async fn lacking(registries: &Arc<Registries>, image: &Reference) -> Result<Option<String>, Error> {
    let repository = Repository::new(registries, image, false)?;
    match repository.digest(image.version()).await {
        Ok(Some(_)) => {}
        Ok(None) => return Ok(Some("not in the registry".into())),
        Err(Error::Denied(_)) => return Ok(Some("not in the registry, or this login may not read it".into())),
        Err(error) => return Err(error),
    }
    let Some(whole) = found(Source::Registry(repository.clone()).image(image.version(), &[]).await)? else {
        return Ok(Some("its index names a platform that is not in the registry".into()));
    };
    for blob in whole.blobs() {
        if !repository.has(blob).await? {
            return Ok(Some(format!("its blob {} is not in the registry", blob.digest)));
        }
    }
    Ok(None)
}
