//! An archive's `index.json`. It names every image by its digest, so its own digest covers the whole archive.
//!
//! Format 2 adds attachments, and blobs that are left to an earlier archive. An archive with neither has format 1, so
//! that older programs can load it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::error::Error;
use super::image::{Blob, OCI_INDEX, digest_of, is_digest};
use super::reference::Reference;
use crate::object::to_json;

pub const FILE: &str = "index.json";
const FORMAT: &str = "karmada-install.io/format";
const SINCE: &str = "karmada-install.io/since";
/// These two annotations of an image hold the reference to push it to, and the reference that it came from.
const TARGET: &str = "org.opencontainers.image.ref.name";
const ORIGIN: &str = "karmada-install.io/source";
/// This annotation of an attachment holds the target of its image.
const ATTACHED_TO: &str = "karmada-install.io/attached-to";

pub struct Index {
    pub digest: String,
    pub entries: Vec<Entry>,
    pub since: Option<Since>,
}

#[derive(Deserialize, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub blob: Blob,
    #[serde(default)]
    annotations: BTreeMap<String, String>,
}

/// The earlier archive that has the blobs which this one leaves out.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Since {
    pub file: String,
    pub digest: String,
    pub left_out: BTreeSet<String>,
}

impl fmt::Display for Since {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the archive {:?}, whose digest is {}", self.file, self.digest.escape_debug())
    }
}

impl Index {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Fields {
            manifests: Vec<Entry>,
            #[serde(default)]
            annotations: BTreeMap<String, String>,
        }
        let damaged = |error| Error::Refused(format!("its {FILE} is damaged: {error}"));
        let Fields { manifests: entries, annotations } = serde_json::from_slice(bytes).map_err(damaged)?;
        let cause = match annotations.get(FORMAT).map(String::as_str) {
            Some("1" | "2") if entries.iter().all(|entry| is_digest(&entry.blob.digest)) => {
                let since =
                    annotations.get(SINCE).map(|text| serde_json::from_str(text)).transpose().map_err(damaged)?;
                return Ok(Self { digest: digest_of(bytes), entries, since });
            }
            Some("1" | "2") => format!("its {FILE} names a digest that is not SHA-256"),
            Some(other) => format!("it has format {other:?}, which only a newer karmada-install can read"),
            None => "it was not made by `karmada-install mirror`".into(),
        };
        Err(Error::Refused(cause))
    }

    pub fn write(entries: &[Entry], since: Option<&Since>) -> Vec<u8> {
        let has_attachments = entries.iter().any(|entry| entry.annotations.contains_key(ATTACHED_TO));
        let mut annotations = json!({FORMAT: if since.is_none() && !has_attachments { "1" } else { "2" }});
        if let Some(since) = since {
            annotations[SINCE] = json!(since).to_string().into();
        }
        to_json(&json!({"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": entries, "annotations": annotations}))
    }
}

impl Entry {
    pub fn image(blob: &Blob, target: &Reference, origin: &str) -> Self {
        Self::new(blob, [(TARGET, Some(target.to_string())), (ORIGIN, Some(origin.into()))])
    }

    pub fn attachment(blob: &Blob, tag: Option<String>, image: &Reference) -> Self {
        let name = tag.map(|tag| Reference { tag: Some(tag), digest: None, ..image.clone() }.to_string());
        Self::new(blob, [(TARGET, name), (ATTACHED_TO, Some(image.to_string()))])
    }

    fn new(blob: &Blob, annotations: [(&str, Option<String>); 2]) -> Self {
        let annotations = annotations.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
        Self { blob: blob.clone(), annotations }
    }

    /// A referrer has no name.
    pub fn target(&self) -> Result<Option<Reference>, Error> {
        self.reference(TARGET)
    }

    pub fn attached_to(&self) -> Result<Option<Reference>, Error> {
        self.reference(ATTACHED_TO)
    }

    pub fn origin(&self) -> String {
        self.annotations.get(ORIGIN).cloned().unwrap_or_default()
    }

    fn reference(&self, key: &str) -> Result<Option<Reference>, Error> {
        self.annotations.get(key).map(|text| text.parse()).transpose().map_err(Error::Refused)
    }
}
