//! Gets Karmada's CRDs from where the spec says: the operator's image, a ConfigMap or a URL.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use parking_lot::Mutex;
use reqwest::redirect::Policy;

use super::error::Error;
use crate::api::CrdSource;
use crate::cluster::Cluster;
use crate::object::{Digest, Id, Kind};
use crate::plan::Plan;
use crate::release::crds::{self, Crd, MAX_PACKED};
use crate::web;

const ARCHIVE: &str = "crds.tar.gz";
const DOWNLOAD_DEADLINE: Duration = Duration::from_secs(20);

pub type Crds = Arc<Vec<Crd>>;

/// Installs that use the same archive share one parsed copy.
pub struct Library {
    folder: PathBuf,
    parsed: Mutex<HashMap<String, Weak<Vec<Crd>>>>,
}

/// An install's archive, with what it was loaded from.
pub struct Loaded {
    source: (Source, Option<String>),
    crds: Crds,
}

#[derive(Clone, PartialEq)]
enum Source {
    Image(PathBuf),
    ConfigMap { id: Id, key: String, version: Option<String> },
    Url(String),
}

impl Library {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, parsed: Mutex::default() }
    }

    pub async fn load(&self, host: &Cluster, plan: &Plan, loaded: &mut Option<Loaded>) -> Result<Crds, Error> {
        let CrdSource { config_map_ref, url, sha256 } = plan.crds.clone().unwrap_or_default();
        let source = match (config_map_ref, url) {
            (Some(reference), _) => {
                let id = Kind::ConfigMap.within(&plan.names.namespace, reference.name);
                let version = host.metadata(&id).await?.and_then(|metadata| metadata.resource_version);
                Source::ConfigMap { id, key: reference.key.unwrap_or_else(|| ARCHIVE.into()), version }
            }
            (None, Some(url)) => Source::Url(url),
            (None, None) => Source::Image(self.folder.join(plan.release.minor.name).join(ARCHIVE)),
        };
        if let Some(loaded) = loaded.as_ref().filter(|loaded| loaded.source == (source.clone(), sha256.clone())) {
            return Ok(loaded.crds.clone());
        }

        let packed = source.fetch(host).await?;
        if packed.len() > MAX_PACKED {
            return Err(source.invalid(crds::Error::TooLarge));
        }
        let digest = Digest::of_bytes(&packed).to_string();
        if sha256.as_ref().is_some_and(|wanted| !wanted.eq_ignore_ascii_case(&digest)) {
            return Err(source.invalid(format!("its SHA-256 is {digest}; correct the archive or spec.crds.sha256")));
        }
        let shared = self.parsed.lock().get(&digest).and_then(Weak::upgrade);
        let crds = match shared {
            Some(crds) => crds,
            None => {
                let parsed = tokio::task::spawn_blocking(move || crds::read(&packed))
                    .await
                    .map_err(|error| source.invalid(error))?;
                Arc::new(
                    parsed
                        .map_err(|error| source.invalid(format!("{error}; use the {ARCHIVE} of Karmada's release")))?,
                )
            }
        };
        let mut parsed = self.parsed.lock();
        parsed.retain(|_, crds| crds.strong_count() > 0);
        parsed.insert(digest, Arc::downgrade(&crds));
        *loaded = Some(Loaded { source: (source, sha256), crds: crds.clone() });
        Ok(crds)
    }
}

impl Source {
    async fn fetch(&self, host: &Cluster) -> Result<Vec<u8>, Error> {
        match self {
            Self::Image(path) => {
                let remedy = "set spec.crds, or run an image that has them";
                tokio::fs::read(path).await.map_err(|error| self.invalid(format!("{error}; {remedy}")))
            }
            Self::ConfigMap { id, key, .. } => {
                let config_map: ConfigMap =
                    host.get(id).await?.ok_or_else(|| self.unavailable("it does not exist; create it"))?;
                let packed = config_map.binary_data.unwrap_or_default().remove(key);
                Ok(packed
                    .ok_or_else(|| {
                        self.invalid(format!(
                            "it has no key {key} in binaryData; correct it or spec.crds.configMapRef.key"
                        ))
                    })?
                    .0)
            }
            Self::Url(url) => download(url).await.map_err(|error| self.unavailable(web::cause(&error.without_url()))),
        }
    }

    fn place(&self) -> String {
        match self {
            Self::Image(path) => format!("{} in the operator's image", path.display()),
            Self::ConfigMap { id, .. } => id.to_string(),
            // The query may hold a token.
            Self::Url(url) => url.split('?').next().unwrap_or_default().to_owned(),
        }
    }

    fn unavailable(&self, cause: impl ToString) -> Error {
        Error::CrdsUnavailable { place: self.place(), cause: cause.to_string() }
    }

    fn invalid(&self, cause: impl ToString) -> Error {
        Error::InvalidCrds { place: self.place(), cause: cause.to_string() }
    }
}

/// Stops reading once past the size limit.
async fn download(url: &str) -> reqwest::Result<Vec<u8>> {
    let same_origin = Policy::custom(|attempt| match attempt.previous() {
        [first, ..] if first.origin() != attempt.url().origin() => {
            let target = attempt.url().origin().ascii_serialization();
            attempt.error(format!("it redirects to {target}, which the spec does not name; give the final address"))
        }
        previous if previous.len() > 5 => attempt.error("it redirects too often"),
        _ => attempt.follow(),
    });
    let client = web::client().redirect(same_origin).timeout(DOWNLOAD_DEADLINE).build()?;
    let mut response = client.get(url).send().await?.error_for_status()?;
    let mut packed = Vec::new();
    while let Some(chunk) = response.chunk().await?.filter(|_| packed.len() <= MAX_PACKED) {
        packed.extend_from_slice(&chunk);
    }
    Ok(packed)
}
