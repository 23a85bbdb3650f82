//! The content of a blob as a stream, and the check of its digest.

use aws_lc_rs::digest::{Context, SHA256};
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};

use super::error::Error;
use super::image::Blob;
use crate::object::Digest;

pub type Chunks = BoxStream<'static, Result<Bytes, Error>>;

/// Passes on the last chunk only if the digest matches, so that a receiver never gets all of a damaged blob.
pub fn verified(chunks: Chunks, blob: Blob) -> Chunks {
    let start = Some((chunks, Context::new(&SHA256), blob.size, blob.digest));
    let next = async |state: Option<(Chunks, Context, u64, String)>| {
        let Some((mut chunks, mut hash, left, digest)) = state else { return Ok(None) };
        let chunk = match chunks.try_next().await? {
            None if left > 0 => return Err(Error::transient(format!("{digest} ended {left} bytes early"))),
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
        fn a_blob_arrives_whole_only_if_it_is_unchanged(
            content in prop::collection::vec(any::<u8>(), 1..200),
            chunk in 1..64usize,
            damage in 0..3,
            at: prop::sample::Index,
        ) {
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
