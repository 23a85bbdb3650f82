//! Removes the partial uploads that a killed pod leaves on a volume or in a bucket. `object_store` cannot list them.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::jiff::Timestamp;
use object_store::aws::AwsAuthorizer;
use object_store::client::HttpRequestBody;
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use serde::Deserialize;

use super::bucket::Bucket;
use super::redact::redact;
use crate::web;

/// The size limit for one page of at most 1,000 uploads. Only the first page is read; a later run removes the rest.
const MAX_LIST_BYTES: usize = 4 << 20;

pub enum Backend {
    Volume(PathBuf),
    Bucket(Box<Bucket>),
}

#[derive(Deserialize)]
struct Uploads {
    #[serde(rename = "Upload", default)]
    all: Vec<Upload>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Upload {
    key: String,
    upload_id: String,
    initiated: Option<Timestamp>,
}

impl Backend {
    /// Removes the partial uploads in `folder` for which `is_abandoned` is true. Its arguments are the upload's target
    /// file, and a time at which the upload was running.
    pub async fn remove_uploads(
        &self,
        folder: &str,
        is_abandoned: impl Fn(&str, Option<Timestamp>) -> bool,
    ) -> Result<()> {
        match self {
            Self::Volume(root) if !root.join(folder).exists() => {}
            Self::Volume(root) => {
                for entry in std::fs::read_dir(root.join(folder))? {
                    let entry = entry?;
                    let name = format!("{folder}/{}", entry.file_name().to_string_lossy());
                    // `object_store` writes to `<file>#<number>`, and renames that at the end.
                    if let Some((file, number)) = name.rsplit_once('#')
                        && number.parse::<u32>().is_ok()
                        && is_abandoned(file, entry.metadata()?.modified()?.try_into().ok())
                    {
                        std::fs::remove_file(entry.path())?;
                    }
                }
            }
            Self::Bucket(bucket) => {
                for upload in uploads(bucket, folder).await? {
                    let key = Path::parse(&upload.key)?;
                    let file = key.prefix_match(&bucket.prefix).map(Path::from_iter);
                    if file.is_some_and(|file| is_abandoned(file.as_ref(), upload.initiated)) {
                        bucket
                            .objects
                            .abort_multipart(&key, &upload.upload_id)
                            .await
                            .map_err(|error| redact(&bucket.url, &error))?;
                    }
                }
            }
        }
        Ok(())
    }
}

async fn uploads(bucket: &Bucket, folder: &str) -> Result<Vec<Upload>> {
    let prefix = format!("{}/", Path::from_iter(bucket.prefix.parts().chain(Path::parse(folder)?.parts())));
    let url = reqwest::Url::parse_with_params(&bucket.url, [("uploads", ""), ("prefix", &prefix)])?;
    let mut signed = http::Request::get(url.as_str()).body(HttpRequestBody::empty())?;
    let credential =
        bucket.objects.credentials().get_credential().await.map_err(|error| redact(&bucket.url, &error))?;
    AwsAuthorizer::new(&credential, "s3", &bucket.region).try_authorize(&mut signed, None)?;
    let request = bucket.client.get(url).headers(signed.headers().clone()).timeout(Duration::from_secs(30));
    let response = request.send().await.map_err(web::ReadError::from)?;
    ensure!(response.status().is_success(), "the store does not list unfinished uploads: {}", response.status());
    Ok(quick_xml::de::from_reader::<_, Uploads>(web::read(response, MAX_LIST_BYTES).await?.as_slice())?.all)
}
