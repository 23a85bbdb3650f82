//! Reading an image from a registry or an archive. Whatever is read is checked against its digest.

use std::collections::HashSet;
use std::sync::Arc;

use futures::TryStreamExt;
use futures::future::try_join_all;

use super::archive::Archive;
use super::chunks::{Chunks, verified};
use super::error::Error;
use super::image::{Blob, Image, MAX_MANIFEST, Manifest, Platform, is_digest};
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
    /// `version` is a tag or a digest. With `platforms`, an index keeps only those.
    pub async fn image(&self, version: &str, platforms: &[Platform]) -> Result<Image, Error> {
        let whole = self.manifest(version).await?;
        let (root, was) = match whole.keeping(platforms)? {
            Some(reduced) => (reduced, Some(whole.blob.digest)),
            None => (whole, None),
        };
        // An image without an index states its platform in its configuration.
        if let Some(config) =
            root.contents.first().filter(|config| !platforms.is_empty() && config.size <= MAX_MANIFEST)
        {
            let chunks: Vec<_> = self.open(config).await?.try_collect().await?;
            let stated = serde_json::from_slice(&chunks.concat()).unwrap_or_default();
            if let Some(absent) = platforms.iter().find(|platform| !platform.matches(&stated)) {
                return Err(absent.missing());
            }
        }
        let mut below = Vec::new();
        let mut level = root.children.clone();
        for depth in 0.. {
            if level.is_empty() {
                break;
            }
            if depth == MAX_DEPTH || below.len() + level.len() > MAX_MANIFESTS {
                return Err(Error::Unusable(format!(
                    "its index has more than {MAX_MANIFESTS} manifests or {MAX_DEPTH} levels"
                )));
            }
            let manifests = try_join_all(level.iter().map(|child| self.manifest(&child.digest))).await?;
            level = manifests.iter().flat_map(|manifest| manifest.children.clone()).collect();
            below.extend(manifests);
        }
        below.reverse();
        let mut seen = HashSet::new();
        below.retain(|manifest| seen.insert(manifest.blob.digest.clone()));
        Ok(Image { root, below, was })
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
            Err(Error::Altered(version.into()))
        } else {
            Ok(manifest)
        }
    }
}
