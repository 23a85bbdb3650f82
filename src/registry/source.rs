//! Reads an image from a registry or an archive, and checks the content against its digest.

use std::collections::HashSet;
use std::sync::Arc;

use futures::TryStreamExt;
use futures::future::try_join_all;

use super::archive::Archive;
use super::chunks::{Chunks, verified};
use super::error::Error;
use super::image::{Blob, Filter, Image, MAX_MANIFEST, Manifest, ensure_present, is_digest};
use super::index::Since;
use super::repository::Repository;

/// Real indexes are one level deep, and have a few dozen entries.
const MAX_DEPTH: usize = 4;
const MAX_MANIFESTS: usize = 256;

#[derive(Clone)]
pub enum Source {
    Registry(Arc<Repository>),
    Archive(Arc<Archive>),
}

impl Source {
    /// `version` is a tag or a digest.
    pub async fn image(&self, version: &str, filter: &Filter) -> Result<Image, Error> {
        let (original, platforms) = (self.manifest(version).await?, &filter.platforms);
        let (root, original_digest) = match original.filtered(filter)? {
            Some(reduced) => (reduced, Some(original.blob.digest)),
            None => (original, None),
        };
        // An image without an index states its platform in its configuration.
        if let Some(config) =
            root.contents.first().filter(|config| !platforms.is_empty() && config.size <= MAX_MANIFEST)
        {
            let read = async || self.open(config).await?.try_collect::<Vec<_>>().await;
            let chunks = match self {
                Self::Registry(repository) => repository.with_retries(read).await?,
                Self::Archive(_) => read().await?,
            };
            ensure_present(platforms, &[&serde_json::from_slice(&chunks.concat()).unwrap_or_default()])?;
        }
        let (mut descendants, mut level, mut depth) = (Vec::new(), root.children.clone(), 0);
        while !level.is_empty() {
            if depth == MAX_DEPTH || descendants.len() + level.len() > MAX_MANIFESTS {
                return Err(Error::Unusable(format!(
                    "its index has more than {MAX_MANIFESTS} manifests or {MAX_DEPTH} levels"
                )));
            }
            let manifests = try_join_all(level.iter().map(|child| self.manifest(&child.digest))).await?;
            level = manifests.iter().flat_map(|manifest| manifest.children.clone()).collect();
            descendants.extend(manifests);
            depth += 1;
        }
        descendants.reverse();
        let mut seen = HashSet::new();
        descendants.retain(|manifest| seen.insert(manifest.blob.digest.clone()));
        Ok(Image { root, descendants, original_digest })
    }

    /// Returns the earlier archive that has the blob, if this source leaves it out.
    pub(super) fn left_to(&self, blob: &Blob) -> Option<&Since> {
        let Self::Archive(archive) = self else { return None };
        archive.index.since.as_ref().filter(|since| since.left_out.contains(&blob.digest))
    }

    pub(super) async fn open(&self, blob: &Blob) -> Result<Chunks, Error> {
        let chunks = match self {
            Self::Registry(repository) => repository.download(blob).await?,
            Self::Archive(archive) => archive.chunks(&blob.digest)?,
        };
        Ok(verified(chunks, blob.clone()))
    }

    async fn manifest(&self, version: &str) -> Result<Manifest, Error> {
        let manifest = Manifest::parse(match self {
            Self::Registry(repository) => repository.manifest(version).await?,
            Self::Archive(archive) => archive.manifest(version)?,
        })?;
        if is_digest(version) && manifest.blob.digest != version {
            return Err(Error::Altered(version.into()));
        }
        Ok(manifest)
    }
}
