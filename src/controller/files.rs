//! Gets a file from where a spec says: the operator's image, a ConfigMap or a URL.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use parking_lot::Mutex;
use reqwest::redirect::Policy;

use crate::api::{FileSource, Reason};
use crate::cluster::Cluster;
use crate::config_sync::{self, Manifest};
use crate::memory;
use crate::object::{Digest, Id, Kind};
use crate::progress::Error;
use crate::release::crds::{self, Crd};
use crate::web::{self, ReadError};

pub const DOWNLOAD_DEADLINE: Duration = Duration::from_secs(20);

pub trait File: Sized + Send + Sync + 'static {
    const NAME: &str;
    /// Messages call the file `WHAT`, and name the spec field `FIELD`.
    const WHAT: &str;
    const FIELD: &str;
    const MAX_BYTES: usize;
    const UNAVAILABLE: Reason;
    const INVALID: Reason;

    fn parse(bytes: &[u8]) -> Result<Self, String>;
}

impl File for Vec<Crd> {
    const NAME: &str = "crds.tar.gz";
    const WHAT: &str = "Karmada's CRDs";
    const FIELD: &str = "crds";
    const MAX_BYTES: usize = crds::MAX_PACKED;
    const UNAVAILABLE: Reason = Reason::CrdsUnavailable;
    const INVALID: Reason = Reason::InvalidCrds;

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        crds::read(bytes).map_err(|error| format!("{error}; use the {} of Karmada's release", Self::NAME))
    }
}

impl File for Manifest {
    const NAME: &str = config_sync::FILE_NAME;
    const WHAT: &str = "Config Sync's manifest";
    const FIELD: &str = "configSync.manifest";
    const MAX_BYTES: usize = 4 << 20;
    const UNAVAILABLE: Reason = Reason::ManifestUnavailable;
    const INVALID: Reason = Reason::InvalidManifest;

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        Self::read(bytes)
    }
}

/// Where a file comes from. A new version of a ConfigMap is another source.
#[derive(Clone, PartialEq)]
pub struct Source {
    place: Place,
    sha256: Option<String>,
}

#[derive(Clone, PartialEq)]
enum Place {
    Image(PathBuf),
    ConfigMap { id: Id, key: String, version: Option<String> },
    Url(String),
}

impl Source {
    /// Without a source in `named`, the file comes from `folder` in the operator's image.
    pub async fn of<F: File>(
        host: &Cluster,
        resource: &Id,
        named: Option<&FileSource>,
        folder: PathBuf,
    ) -> Result<Self, Error> {
        let FileSource { config_map_ref, url, sha256 } = named.cloned().unwrap_or_default();
        let place = match (config_map_ref, url) {
            (Some(reference), _) => {
                let id = resource.sibling(Kind::ConfigMap, reference.name);
                let version = host.metadata(&id).await?.and_then(|metadata| metadata.resource_version);
                Place::ConfigMap { id, key: reference.key.unwrap_or_else(|| F::NAME.into()), version }
            }
            (None, Some(url)) => Place::Url(url),
            (None, None) => Place::Image(folder.join(F::NAME)),
        };
        Ok(Self { place, sha256: sha256.map(|digest| digest.to_lowercase()) })
    }

    pub fn is_url(&self) -> bool {
        matches!(self.place, Place::Url(_))
    }
}

/// Resources that use the same file share one parsed copy.
pub struct FileCache<F> {
    parsed: Mutex<HashMap<String, Weak<F>>>,
    /// Parsing takes many times the file's size, so only one file is parsed at a time.
    parsing: Arc<tokio::sync::Mutex<()>>,
}

impl<F> Default for FileCache<F> {
    fn default() -> Self {
        Self { parsed: Mutex::default(), parsing: Arc::default() }
    }
}

impl<F: File> FileCache<F> {
    pub async fn load(self: Arc<Self>, host: Cluster, Source { place, sha256 }: Source) -> Result<Arc<F>, Error> {
        let invalid = |cause: String| place.error::<F>(F::INVALID, cause);
        let bytes = place.fetch::<F>(&host).await?;
        if bytes.len() > F::MAX_BYTES {
            return Err(invalid(ReadError::TooLarge(F::MAX_BYTES).to_string()));
        }
        let digest = Digest::of_bytes(&bytes).to_string();
        if sha256.is_some_and(|wanted| wanted != digest) {
            return Err(invalid(format!("its SHA-256 is {digest}; correct the file or spec.{}.sha256", F::FIELD)));
        }
        let shared = || self.parsed.lock().get(&digest).and_then(Weak::upgrade);
        if let Some(file) = shared() {
            return Ok(file);
        }
        let guard = self.parsing.clone().lock_owned().await;
        if let Some(file) = shared() {
            return Ok(file);
        }
        memory::ensure_room_to_keep(bytes.len())
            .map_err(|error| place.error::<F>(F::UNAVAILABLE, error.to_string()))?;
        // The thread holds the lock, because it keeps running even if this future is dropped.
        let parsed = tokio::task::spawn_blocking(move || (F::parse(&bytes), guard)).await;
        let (file, _guard) = parsed.map_err(|error| invalid(error.to_string()))?;
        let file = Arc::new(file.map_err(invalid)?);
        let mut parsed = self.parsed.lock();
        parsed.retain(|_, file| file.strong_count() > 0);
        parsed.insert(digest, Arc::downgrade(&file));
        Ok(file)
    }
}

impl Place {
    async fn fetch<F: File>(&self, host: &Cluster) -> Result<Vec<u8>, Error> {
        match self {
            Self::Image(path) => tokio::fs::read(path).await.map_err(|error| {
                self.error::<F>(F::INVALID, format!("{error}; set spec.{}, or run an image that has them", F::FIELD))
            }),
            Self::ConfigMap { id, key, .. } => {
                let absent = || self.error::<F>(F::UNAVAILABLE, "it does not exist; create it".into());
                let config_map: ConfigMap = host.get(id).await?.ok_or_else(absent)?;
                let binary = config_map.binary_data.unwrap_or_default().remove(key).map(|bytes| bytes.0);
                let text = config_map.data.unwrap_or_default().remove(key).map(String::into_bytes);
                let remedy = format!("it has no key {key}; correct it or spec.{}.configMapRef.key", F::FIELD);
                binary.or(text).ok_or_else(|| self.error::<F>(F::INVALID, remedy))
            }
            Self::Url(url) => download(url, F::MAX_BYTES).await.map_err(|error| {
                let reason = if matches!(error, ReadError::TooLarge(_)) { F::INVALID } else { F::UNAVAILABLE };
                self.error::<F>(reason, error.to_string())
            }),
        }
    }

    fn error<F: File>(&self, reason: Reason, cause: String) -> Error {
        let place = match self {
            Self::Image(path) => format!("{} in the operator's image", path.display()),
            Self::ConfigMap { id, .. } => id.to_string(),
            // The query may hold a token.
            Self::Url(url) => url.split('?').next().unwrap_or_default().to_owned(),
        };
        if reason == F::INVALID {
            Error::stalled(reason, format!("cannot use {} from {place}: {cause}", F::WHAT))
        } else {
            Error::retry(reason, format!("cannot get {} from {place}: {cause}", F::WHAT))
        }
    }
}

async fn download(url: &str, limit: usize) -> Result<Vec<u8>, ReadError> {
    let same_origin = Policy::custom(|attempt| match attempt.previous() {
        [first, ..] if first.origin() != attempt.url().origin() => {
            let target = attempt.url().origin().ascii_serialization();
            attempt.error(format!("it redirects to {target}, which the spec does not name; give the final address"))
        }
        previous if previous.len() > 5 => attempt.error("it redirects too often"),
        _ => attempt.follow(),
    });
    let client = web::client().redirect(same_origin).timeout(DOWNLOAD_DEADLINE).build()?;
    web::read(client.get(url).send().await?.error_for_status()?, limit).await
}
