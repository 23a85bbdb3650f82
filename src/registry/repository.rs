//! The calls of the OCI distribution API that copying needs.

use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use reqwest::{Body, Method, RequestBuilder, StatusCode, Url};
use tokio::sync::Notify;

use super::chunks::Chunks;
use super::client::{Client, IDLE_TIMEOUT, Registries, with_retries};
use super::error::Error;
use super::image::{Blob, MANIFEST_TYPES, MAX_MANIFEST, Manifest, digest_of};
use super::reference::Reference;

pub struct Repository {
    client: Client,
}

impl Repository {
    pub fn new(registries: &Arc<Registries>, image: &Reference, to_push: bool) -> Result<Arc<Self>, Error> {
        Ok(Arc::new(Self { client: Client::new(registries, image, to_push)? }))
    }

    pub(super) async fn manifest(&self, version: &str) -> Result<Bytes, Error> {
        let get = async || {
            let request =
                self.request(Method::GET, &format!("manifests/{version}"))?.header(ACCEPT, MANIFEST_TYPES.join(", "));
            let response = self.client.send(request, None).await.map_err(|error| add_version(version, error))?;
            self.client.body(response, MAX_MANIFEST).await
        };
        with_retries(&self.client.registries.progress, get).await
    }

    /// The digest that `version` points at now, or `None` if the registry does not have it.
    pub(super) async fn digest(&self, version: &str) -> Result<Option<String>, Error> {
        Ok(none_if_missing(self.manifest(version).await)?.map(|bytes| digest_of(&bytes)))
    }

    pub(super) async fn put_manifest(&self, version: &str, manifest: &Manifest) -> Result<(), Error> {
        let put = async || {
            let request = self.request(Method::PUT, &format!("manifests/{version}"))?.body(manifest.bytes.clone());
            self.client.send(request.header(CONTENT_TYPE, &manifest.blob.media_type), None).await
        };
        let response = with_retries(&self.client.registries.progress, put).await?;
        match response.headers().get("docker-content-digest") {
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
        Ok(none_if_missing(with_retries(&self.client.registries.progress, head).await)?.is_some())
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
        let response = self.client.send(request, from).await?;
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

    fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, Error> {
        let url = self.client.base.join(path).map_err(|error| Error::Refused(format!("{path}: {error}")))?;
        Ok(self.client.request(method, url))
    }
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
