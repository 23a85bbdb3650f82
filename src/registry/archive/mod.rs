//! The archive that crosses the gap: an OCI image layout in one uncompressed tar file.

mod read;
mod write;

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use futures::stream::{self, StreamExt, TryStreamExt};
pub use read::Archive;
use serde::{Deserialize, Serialize};
pub use write::save;

use super::source::{Chunks, verified};
use super::{Blob, Error};

const FORMAT_ANNOTATION: &str = "karmada-install.io/format";
const FORMAT: &str = "1";
/// On each image: the reference to push it to, and the one that it came from.
const TARGET_ANNOTATION: &str = "org.opencontainers.image.ref.name";
const ORIGIN_ANNOTATION: &str = "karmada-install.io/source";

const CHUNK: u64 = 256 << 10;

#[derive(Deserialize, Serialize)]
struct Entry {
    #[serde(flatten)]
    blob: Blob,
    #[serde(default)]
    annotations: BTreeMap<String, String>,
}

/// The content of one file in the tar.
#[derive(Clone, Copy)]
struct Extent {
    offset: u64,
    size: u64,
}

#[derive(Clone)]
struct Opened {
    path: PathBuf,
    file: Arc<File>,
}

impl Opened {
    fn read(&self, extent: Extent) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; extent.size as usize];
        self.file.read_exact_at(&mut bytes, extent.offset).map_err(Error::file(&self.path))?;
        Ok(bytes)
    }

    fn write(&self, bytes: &[u8], offset: u64) -> Result<(), Error> {
        self.file.write_all_at(bytes, offset).map_err(Error::file(&self.path))
    }

    fn chunks(&self, whole: Extent) -> Chunks {
        let this = self.clone();
        let parts = (0..whole.size)
            .step_by(CHUNK as usize)
            .map(move |done| Extent { offset: whole.offset + done, size: CHUNK.min(whole.size - done) });
        stream::iter(parts).map(move |part| this.read(part).map(Into::into)).boxed()
    }

    async fn verify(&self, digest: &str, extent: Extent) -> Result<(), Error> {
        let blob = Blob { media_type: String::new(), digest: digest.into(), size: extent.size };
        verified(self.chunks(extent), blob).try_for_each(async |_| Ok(())).await
    }
}
