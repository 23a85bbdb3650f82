//! Stores files in a bucket or on a volume. The readers and writers are blocking, because tar and age need that.

use std::io::{self, Read, Write};
use std::path::Path as LocalPath;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::{Buf, Bytes};
use futures::stream::{StreamExt, TryStreamExt};
use k8s_openapi::jiff::Timestamp;
use object_store::aws::{AmazonS3Builder, AwsCredential};
use object_store::client::{HttpClient, HttpConnector};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ClientOptions, MultipartUpload, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::Runtime;

use super::partial::{Backend, Bucket};
use super::redact::redact;
use crate::api::S3;
use crate::web;

/// The names of the credentials in the Secret that `s3.secretRef` names.
pub const LOGIN_FILES: [&str; 2] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
/// S3 accepts 10,000 parts, so a backup can have up to 80 GiB.
const PART_SIZE: usize = 8 << 20;

pub struct Store<'a> {
    objects: Box<dyn ObjectStore>,
    backend: Backend,
    runtime: &'a Runtime,
}

/// Makes `object_store` use the operator's HTTP client, because the image has no CA certificates.
#[derive(Debug)]
struct Connector(reqwest::Client);

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

impl<'a> Store<'a> {
    pub fn on_volume(runtime: &'a Runtime, folder: &LocalPath) -> Result<Self> {
        Ok(Self {
            objects: Box::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true)),
            backend: Backend::Volume(folder.into()),
            runtime,
        })
    }

    /// The access keys are always set, so the client never asks a metadata server for them.
    pub fn in_bucket(runtime: &'a Runtime, s3: &S3, login: &LocalPath) -> Result<Self> {
        let [id, secret] = LOGIN_FILES
            .map(|name| std::fs::read_to_string(login.join(name)).with_context(|| format!("cannot read {name}")));
        let [id, secret] = [id?, secret?].map(|text| text.trim_start_matches('\u{feff}').trim().to_owned());
        anyhow::ensure!(
            id.bytes().all(|byte| byte.is_ascii_graphic()),
            "{} has spaces or other characters that are not valid in an access key",
            LOGIN_FILES[0]
        );
        let ca_file = std::fs::read(login.join("ca.crt"));
        let roots = ca_file.map_or(Ok(Vec::new()), |pem| reqwest::Certificate::from_pem_bundle(&pem))?;
        let client = web::client().tls_certs_merge(roots).redirect(reqwest::redirect::Policy::none());
        let client = client.connect_timeout(Duration::from_secs(10)).read_timeout(Duration::from_mins(5)).build()?;
        let (endpoint, region) = (s3.endpoint.trim_end_matches('/'), s3.region.as_deref().unwrap_or("us-east-1"));
        let bucket = AmazonS3Builder::new()
            .with_endpoint(endpoint)
            .with_allow_http(true)
            .with_bucket_name(&s3.bucket)
            .with_region(region)
            .with_access_key_id(&id)
            .with_secret_access_key(&secret)
            .with_disable_bulk_delete(true)
            .with_retry(RetryConfig { max_retries: 5, ..RetryConfig::default() })
            .with_http_connector(Connector(client.clone()))
            .build()?;
        let prefix = Path::parse(s3.prefix.as_deref().unwrap_or_default())?;
        let objects = Box::new(object_store::prefix::PrefixStore::new(bucket.clone(), prefix.clone()));
        let (url, credential) =
            (format!("{endpoint}/{}", s3.bucket), AwsCredential { key_id: id, secret_key: secret, token: None });
        let bucket = Bucket { objects: bucket, client, url, region: region.into(), credential, prefix };
        Ok(Self { objects, backend: Backend::Bucket(bucket.into()), runtime })
    }

    /// See [`Backend::remove_uploads`].
    pub fn remove_uploads(&self, folder: &str, is_abandoned: impl Fn(&str, Option<Timestamp>) -> bool) -> Result<()> {
        self.runtime.block_on(self.backend.remove_uploads(folder, is_abandoned))
    }

    /// Creates the file only if `fill` succeeds.
    pub fn write(&self, file: &str, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let upload = self.runtime.block_on(self.objects.put_multipart(&Path::parse(file)?)).map_err(redact)?;
        let mut writer = Upload { upload, part: Vec::new(), runtime: self.runtime };
        let written = fill(&mut writer).and_then(|()| {
            writer.send()?;
            Ok(self.runtime.block_on(writer.upload.complete()).map(drop).map_err(redact)?)
        });
        // A failed upload must be aborted, or its parts stay in the bucket.
        written.inspect_err(|_| drop(self.runtime.block_on(writer.upload.abort())))
    }

    pub fn put(&self, file: &str, text: String) -> Result<()> {
        Ok(self.runtime.block_on(self.objects.put(&Path::parse(file)?, text.into())).map(drop).map_err(redact)?)
    }

    pub fn read(&self, file: &str) -> Result<impl Iterator<Item = io::Result<Bytes>> + use<'a>> {
        let runtime = self.runtime;
        let mut chunks = runtime.block_on(self.objects.get(&Path::parse(file)?)).map_err(redact)?.into_stream();
        Ok(std::iter::from_fn(move || runtime.block_on(chunks.next())).fuse().map(|chunk| chunk.map_err(redact)))
    }

    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        let names = self.objects.list(Some(&Path::parse(folder)?)).map_ok(|file| file.location.to_string());
        Ok(self.runtime.block_on(names.try_collect()).map_err(redact)?)
    }

    pub fn delete(&self, file: &str) -> Result<()> {
        match self.runtime.block_on(self.objects.delete(&Path::parse(file)?)) {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            deleted => Ok(deleted.map_err(redact)?),
        }
    }
}

struct Upload<'a> {
    upload: Box<dyn MultipartUpload>,
    part: Vec<u8>,
    runtime: &'a Runtime,
}

impl Upload<'_> {
    fn send(&mut self) -> io::Result<()> {
        let part = std::mem::take(&mut self.part);
        self.runtime.block_on(async { self.upload.put_part(part.into()).await }).map_err(redact)
    }
}

impl Write for Upload<'_> {
    /// All parts except the last have the same size, because some stores require that.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == PART_SIZE {
            self.send()?;
        }
        self.part.write(&bytes[..bytes.len().min(PART_SIZE - self.part.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads a sequence of chunks as one file.
pub fn reader(chunks: impl Iterator<Item = io::Result<Bytes>>) -> impl Read {
    ChunkReader { chunks, chunk: Bytes::new() }
}

struct ChunkReader<I> {
    chunks: I,
    chunk: Bytes,
}

impl<I: Iterator<Item = io::Result<Bytes>>> Read for ChunkReader<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let Some(chunk) = self.chunks.next() else { return Ok(0) };
            self.chunk = chunk?;
        }
        (&mut self.chunk).reader().read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_chunk_does_not_end_the_file_and_an_error_does() {
        let chunks = || ["a", "", "bc"].into_iter().map(|text| Ok(Bytes::from(text)));
        assert_eq!(io::read_to_string(reader(chunks())).unwrap(), "abc");
        assert!(io::read_to_string(reader(chunks().chain([Err(io::Error::other("broken"))]))).is_err());
    }
}
