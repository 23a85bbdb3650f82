//! The calls of the OCI distribution API that copying needs.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LINK, LOCATION};
use reqwest::{Body, Method, RequestBuilder, Response, StatusCode, Url};
use tokio::sync::Notify;

use super::chunks::Chunks;
use super::client::{Client, IDLE_TIMEOUT, with_retries};
use super::error::Error;
use super::image::{Blob, MANIFEST_TYPES, MAX_MANIFEST, Manifest, OCI_INDEX, digest_of, is_digest};
use super::progress::Event;
use super::reference::Reference;
use super::registries::Registries;

const DIGEST: &str = "docker-content-digest";
const MAX_REFERRER_PAGES: usize = 100;

pub struct Repository {
    client: Client,
    warnings: Mutex<HashSet<String>>,
}

impl Repository {
    pub fn new(registries: &Arc<Registries>, image: &Reference, to_push: bool) -> Result<Arc<Self>, Error> {
        Ok(Arc::new(Self { client: Client::new(registries, image, to_push)?, warnings: Mutex::default() }))
    }

    pub(super) async fn manifest(&self, version: &str) -> Result<Bytes, Error> {
        let get = async || self.client.body(self.ask_for_manifest(Method::GET, version).await?, MAX_MANIFEST).await;
        self.with_retries(get).await
    }

    /// The digest that `version` points at now, or `None` if the registry does not have it.
    ///
    /// Docker Hub counts a GET as a pull, but not a HEAD.
    pub(super) async fn digest(&self, version: &str) -> Result<Option<String>, Error> {
        let head = self.with_retries(async || self.ask_for_manifest(Method::HEAD, version).await).await;
        let stated = match head {
            Ok(response) => response.headers().get(DIGEST).and_then(|value| Some(value.to_str().ok()?.to_owned())),
            Err(Error::Missing(_)) => return Ok(None),
            // The registry may not support HEAD, and only the answer to a GET says why it refuses.
            Err(Error::Refused(_) | Error::Denied(_)) => None,
            Err(error) => return Err(error),
        };
        match stated.filter(|digest| is_digest(digest)) {
            Some(digest) => Ok(Some(digest)),
            None => Ok(none_if_missing(self.manifest(version).await)?.map(|bytes| digest_of(&bytes))),
        }
    }

    /// Returns the manifest under `tag`. A 403 counts as missing, as in [`Self::digest_if_allowed`].
    pub(super) async fn tagged(&self, tag: &str) -> Result<Option<Manifest>, Error> {
        let Some(digest) = self.digest_if_allowed(tag).await? else { return Ok(None) };
        Manifest::parse(self.manifest(&digest).await?).map(Some)
    }

    /// Artifactory can answer 403 for a tag that does not exist. This then warns, once, and returns `None`.
    pub(super) async fn digest_if_allowed(&self, version: &str) -> Result<Option<String>, Error> {
        match self.digest(version).await {
            Err(Error::Forbidden(_)) => {
                self.warn_once("answers 403 for some tags; such a tag is not checked, and counts as missing");
                Ok(None)
            }
            found => found,
        }
    }

    /// The manifests whose subject is `digest`, or `None` if the registry has no referrers API.
    pub(super) async fn referrers(&self, digest: &str) -> Result<Option<Vec<Blob>>, Error> {
        let (mut url, mut all) = (self.url(&format!("referrers/{digest}"))?, Vec::new());
        for page in 0..MAX_REFERRER_PAGES {
            let get = async || {
                let request = self.client.request(Method::GET, url.clone()).header(ACCEPT, OCI_INDEX);
                let response = match self.client.send(request, None).await {
                    // The specification asks for 404, but registries refuse an unknown path in many ways.
                    Err(Error::Missing(_) | Error::Refused(_)) if page == 0 => return Ok(None),
                    Err(Error::Denied(_) | Error::Forbidden(_)) if page == 0 => {
                        self.warn_once("does not let this login list referrers, so only those under a tag count");
                        return Ok(None);
                    }
                    response => response?,
                };
                Ok(Some((next_page(&response), self.client.body(response, MAX_MANIFEST).await?)))
            };
            // A registry with a web page may answer every unknown path with that page.
            let answer =
                self.with_retries(get).await?.filter(|(_, body)| page > 0 || body.trim_ascii().starts_with(b"{"));
            let Some((next, body)) = answer else { return Ok(None) };
            let index = Manifest::parse(body)?;
            all.extend(index.children);
            let Some(next) = next else { return Ok(Some(all)) };
            url = next;
        }
        Err(Error::Unusable(format!("its list of referrers has more than {MAX_REFERRER_PAGES} pages")))
    }

    pub(super) async fn put_manifest(&self, version: &str, manifest: &Manifest) -> Result<(), Error> {
        let put = async || {
            let request = self.request(Method::PUT, &format!("manifests/{version}"))?.body(manifest.bytes.clone());
            self.client.send(request.header(CONTENT_TYPE, &manifest.blob.media_type), None).await
        };
        let response = self.with_retries(put).await?;
        match response.headers().get(DIGEST) {
            Some(stored) if *stored != manifest.blob.digest => Err(Error::Refused(format!(
                "{} rewrote the manifest, which changes its digest",
                self.client.image.host
            ))),
            _ => Ok(()),
        }
    }

    pub(super) async fn has_blob(&self, blob: &Blob) -> Result<bool, Error> {
        let head =
            async || self.client.send(self.request(Method::HEAD, &format!("blobs/{}", blob.digest))?, None).await;
        match self.with_retries(head).await {
            Err(Error::Missing(_) | Error::Forbidden(_)) => Ok(false),
            answer => answer.and(Ok(true)),
        }
    }

    /// A download is not retried here, because the caller restarts the whole transfer.
    pub(super) async fn download(self: &Arc<Self>, blob: &Blob) -> Result<Chunks, Error> {
        let response = self.client.send(self.request(Method::GET, &format!("blobs/{}", blob.digest))?, None).await;
        let start = (self.clone(), response.map_err(|error| add_version(&blob.digest, error))?);
        let next = async |(this, mut response): (Arc<Self>, _)| {
            Ok(this.client.chunk(&mut response).await?.map(|chunk| (chunk, (this, response))))
        };
        Ok(stream::try_unfold(start, next).boxed())
    }

    /// Returns the URL to upload the blob to, or `None` if the registry has mounted the blob from `mount_from`.
    pub(super) async fn begin_upload(&self, blob: &Blob, mount_from: Option<&Self>) -> Result<Option<Url>, Error> {
        let from = mount_from.map(|other| other.client.image.repository.as_str());
        let mount: Vec<_> =
            from.into_iter().flat_map(|from| [("mount", blob.digest.as_str()), ("from", from)]).collect();
        let request = self.request(Method::POST, "blobs/uploads/")?.query(&mount).header(CONTENT_LENGTH, 0);
        let response = match self.client.send(request, from).await {
            Err(Error::Missing(name)) => return Err(Error::NoRepository(name)),
            response => response?,
        };
        if response.status() == StatusCode::CREATED {
            return Ok(None);
        }
        let location =
            response.headers().get(LOCATION).and_then(|location| response.url().join(location.to_str().ok()?).ok());
        let mut location = location
            .ok_or_else(|| Error::Refused(format!("{} returned no URL for an upload", self.client.image.host)))?;
        // A registry behind a proxy that terminates TLS may return an http:// URL.
        let base = &self.client.base;
        if location.host() == base.host() && location.scheme() == "http" && base.scheme() == "https" {
            let _ = location.set_scheme("https");
        }
        location.query_pairs_mut().append_pair("digest", &blob.digest);
        Ok(Some(location))
    }

    pub(super) async fn upload(&self, location: Url, blob: &Blob, chunks: Chunks) -> Result<(), Error> {
        // An error of the source is saved here, because reqwest would report it as its own error.
        let (progressed, source_failure) = (Arc::new(Notify::new()), Arc::new(Mutex::new(None)));
        let (notifier, failure) = (progressed.clone(), source_failure.clone());
        let body = chunks.inspect(move |_| notifier.notify_one()).map_err(move |error| {
            *failure.lock() = Some(error);
            std::io::Error::other("the source failed")
        });
        let request = self
            .client
            .request(Method::PUT, location)
            .header(CONTENT_TYPE, "application/octet-stream")
            .header(CONTENT_LENGTH, blob.size);
        // An upload may take hours, so only idle time is limited. A registry may need minutes to store a finished blob.
        let stalled = async { while tokio::time::timeout(IDLE_TIMEOUT * 5, progressed.notified()).await.is_ok() {} };
        let sent = tokio::select! {
            sent = self.client.send_no_timeout(request.body(Body::wrap_stream(body)), None) => sent.map(drop),
            () = stalled => Err(self.client.timeout_error()),
        };
        match (source_failure.lock().take(), sent) {
            (Some(failure), _) => Err(failure),
            (None, Err(Error::Missing(name))) => Err(Error::transient(format!("{name} has lost an upload"))),
            (None, sent) => sent,
        }
    }

    /// `what` is a sentence whose subject is this repository.
    pub(super) fn warn_once(&self, what: &str) {
        let Reference { host, repository, .. } = &self.client.image;
        if self.warnings.lock().insert(what.into()) {
            (self.client.registries.progress)(Event::Note(format!("warning: {host}/{repository} {what}")));
        }
    }

    async fn ask_for_manifest(&self, method: Method, version: &str) -> Result<Response, Error> {
        let request = self.request(method, &format!("manifests/{version}"))?.header(ACCEPT, MANIFEST_TYPES.join(", "));
        self.client.send(request, None).await.map_err(|error| add_version(version, error))
    }

    pub(super) async fn with_retries<T>(&self, attempt: impl AsyncFn() -> Result<T, Error>) -> Result<T, Error> {
        with_retries(&self.client.registries.progress, attempt).await
    }

    fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, Error> {
        Ok(self.client.request(method, self.url(path)?))
    }

    fn url(&self, path: &str) -> Result<Url, Error> {
        self.client.base.join(path).map_err(|error| Error::Refused(format!("{path}: {error}")))
    }
}

/// Reads a header such as `Link: </v2/...>; rel="next"`.
fn next_page(response: &Response) -> Option<Url> {
    let mut links =
        response.headers().get_all(LINK).iter().filter_map(|value| value.to_str().ok()).flat_map(|all| all.split('<'));
    let (address, _) =
        links.find_map(|link| link.split_once('>').filter(|(_, parameters)| parameters.contains("next")))?;
    response.url().join(address).ok()
}

/// Adds the tag or digest to an error that says only that the repository is missing.
fn add_version(version: &str, error: Error) -> Error {
    let separator = if version.contains(':') { '@' } else { ':' };
    match error {
        Error::Missing(repository) => Error::Missing(format!("{repository}{separator}{version}")),
        other => other,
    }
}

pub fn none_if_missing<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Missing(_)) => Ok(None),
        other => other.map(Some),
    }
}
