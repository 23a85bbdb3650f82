//! Reading an image from a registry or an archive. Whatever is read is checked against its digest.

use std::collections::HashSet;
use std::sync::Arc;

use aws_lc_rs::digest::{Context, SHA256};
use bytes::Bytes;
use futures::future::try_join_all;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};

use super::archive::Archive;
use super::image::{MAX_MANIFEST, Manifest, is_digest};
use super::repository::Repository;
use super::{Blob, Error, Image, Platform};
use crate::object::Digest;

/// Real indexes are one level deep, and have a few dozen entries.
const MAX_DEPTH: usize = 4;
const MAX_MANIFESTS: usize = 256;

pub type Chunks = BoxStream<'static, Result<Bytes, Error>>;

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

/// Holds the last chunk back until the digest is right, so that no receiver ever gets a whole bad blob.
pub fn verified(chunks: Chunks, blob: Blob) -> Chunks {
    let start = Some((chunks, Context::new(&SHA256), blob.size, blob.digest));
    let next = async |state: Option<(Chunks, Context, u64, String)>| {
        let Some((mut chunks, mut hash, left, digest)) = state else { return Ok(None) };
        let chunk = match chunks.try_next().await? {
            None if left > 0 => {
                return Err(Error::Passing { message: format!("{digest} ended {left} bytes early"), wait: None });
            }
            chunk => chunk.unwrap_or_default(),
        };
        hash.update(&chunk);
        match left.checked_sub(chunk.len() as u64) {
            Some(left @ 1..) => Ok(Some((chunk, Some((chunks, hash, left, digest))))),
            Some(0) if format!("sha256:{}", Digest::from(hash.finish())) == digest => Ok(Some((chunk, None))),
            _ => Err(Error::Altered(digest)),
        }
    };
    stream::try_unfold(start, next).boxed()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::registry::image::digest_of;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_blob_arrives_whole_only_if_it_is_unchanged(content in prop::collection::vec(any::<u8>(), 1..200), chunk in 1..64usize, damage in 0..3, at: prop::sample::Index) {
            let blob = Blob { media_type: String::new(), digest: digest_of(&content), size: content.len() as u64 };
            let mut sent = content.clone();
            match damage {
                1 => sent[at.index(content.len())] ^= 1,
                2 => sent.truncate(at.index(content.len())),
                _ => {}
            }
            let chunks: Vec<_> = sent.chunks(chunk).map(|chunk| Ok(Bytes::copy_from_slice(chunk))).collect();
            let mut results = verified(stream::iter(chunks).boxed(), blob).collect::<Vec<_>>();
            let results = futures::FutureExt::now_or_never(&mut results).unwrap();
            let arrived: Vec<u8> = results.iter().flatten().flatten().copied().collect();
            prop_assert_eq!(results.iter().all(Result::is_ok), damage == 0);
            prop_assert_eq!(arrived.len() == content.len(), damage == 0);
        }
    }
}
