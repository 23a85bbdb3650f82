//! Manifests and indexes. Their original bytes are kept, because any rewrite changes their digest.

use std::fmt;
use std::str::FromStr;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::Error;
use crate::object::{Digest, to_json};

/// The manifest size that the OCI distribution specification asks registries to accept.
pub const MAX_MANIFEST: u64 = 4 << 20;

pub const OCI_INDEX: &str = "application/vnd.oci.image.index.v1+json";
const OCI_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const MANIFEST_TYPES: [&str; 4] = [
    OCI_INDEX,
    OCI_MANIFEST,
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
];

/// An OCI descriptor, which identifies content by digest and size.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Blob {
    #[serde(default)]
    pub media_type: String,
    pub digest: String,
    pub size: u64,
}

#[derive(Clone, Debug)]
pub struct Manifest {
    pub blob: Blob,
    pub bytes: Bytes,
    /// The manifests that an index lists. An image has none.
    pub children: Vec<Blob>,
    /// The configuration and layers of an image. An index has none.
    pub contents: Vec<Blob>,
    /// The digest of the manifest that this one is a referrer of.
    pub subject: Option<String>,
}

/// A manifest or index, with every manifest below it.
#[derive(Clone)]
pub struct Image {
    pub root: Manifest,
    /// Each manifest comes before any index that lists it, because a registry needs them in that order.
    pub descendants: Vec<Manifest>,
    /// The root's digest at the source. It is set only if a [`Filter`] has changed the digest.
    pub original_digest: Option<String>,
}

impl Image {
    pub fn digest(&self) -> &str {
        &self.root.blob.digest
    }

    pub fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.descendants.iter().chain([&self.root])
    }
}

pub fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:")
        .is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f')))
}

pub fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", Digest::of_bytes(bytes))
}

impl Manifest {
    pub fn parse(bytes: Bytes) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Fields {
            schema_version: u32,
            media_type: Option<String>,
            manifests: Option<Vec<Blob>>,
            config: Option<Blob>,
            layers: Option<Vec<Blob>>,
            subject: Option<Blob>,
        }
        let digest = digest_of(&bytes);
        let invalid =
            |cause: &dyn fmt::Display| Error::Unusable(format!("the manifest {digest} cannot be used: {cause}"));
        let fields: Fields = serde_json::from_slice(&bytes).map_err(|error| invalid(&error))?;
        // Docker manifests always state their media type. OCI manifests may omit it.
        let media_type = fields
            .media_type
            .unwrap_or_else(|| if fields.manifests.is_some() { OCI_INDEX } else { OCI_MANIFEST }.into());
        if fields.schema_version != 2 || !MANIFEST_TYPES.contains(&media_type.as_str()) {
            return Err(invalid(&"it is neither OCI nor Docker schema 2"));
        }
        // Registries do not store Windows' foreign layers. Nodes fetch those from the URLs in the manifest.
        let is_in_registry =
            |layer: &Blob| !layer.media_type.contains("foreign") && !layer.media_type.contains("nondistributable");
        let contents: Vec<_> =
            fields.config.into_iter().chain(fields.layers.into_iter().flatten().filter(is_in_registry)).collect();
        let children = fields.manifests.unwrap_or_default();
        if !children
            .iter()
            .chain(&contents)
            .chain(&fields.subject)
            .all(|blob| is_digest(&blob.digest) && blob.size < 1 << 40)
        {
            return Err(invalid(&"it names a digest that is not SHA-256, or a size of 1 TiB or more"));
        }
        let subject = fields.subject.map(|subject| subject.digest);
        Ok(Self { blob: Blob { media_type, digest, size: bytes.len() as u64 }, bytes, children, contents, subject })
    }

    /// A manifest that is to be changed stays untyped, because its other fields must be written back as they are.
    pub fn value(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }

    /// Returns the index with only what the filter keeps, or `None` if there is nothing to remove.
    pub fn filtered(&self, Filter { platforms, drops_attestations }: &Filter) -> Result<Option<Self>, Error> {
        let mut index = self.value();
        let Some(entries) = index.get_mut("manifests").and_then(Value::as_array_mut) else { return Ok(None) };
        ensure_present(platforms, &Vec::from_iter(entries.iter().map(|entry| &entry["platform"])))?;
        let attested = |entry: &Value| entry["annotations"]["vnd.docker.reference.digest"].clone();
        entries.retain(|entry| !drops_attestations || attested(entry).is_null());
        if !platforms.is_empty() {
            let wanted = |entry: &&Value| platforms.iter().any(|platform| platform.matches(&entry["platform"]));
            let kept: Vec<_> = entries.iter().filter(wanted).map(|entry| entry["digest"].clone()).collect();
            entries.retain(|entry| kept.contains(&entry["digest"]) || kept.contains(&attested(entry)));
        }
        (entries.len() < self.children.len()).then(|| Self::parse(to_json(&index).into())).transpose()
    }
}

/// What to remove from an index. The default removes nothing.
#[derive(Default)]
pub struct Filter {
    /// If this is not empty, only these platforms and their attestations stay.
    pub platforms: Vec<Platform>,
    /// BuildKit lists its attestations in the index, beside the platforms.
    pub drops_attestations: bool,
}

/// `os/architecture` or `os/architecture/variant`. A platform without a variant matches all variants.
#[derive(Clone, Debug)]
pub struct Platform(Vec<String>);

/// Fails unless each of the `wanted` platforms matches one of those that an image states.
pub fn ensure_present(wanted: &[Platform], stated: &[&Value]) -> Result<(), Error> {
    match wanted.iter().find(|platform| !stated.iter().any(|stated| platform.matches(stated))) {
        Some(absent) => Err(Error::Unusable(format!("it has no image for {}", absent.0.join("/")))),
        None => Ok(()),
    }
}

impl Platform {
    fn matches(&self, platform: &Value) -> bool {
        let stated = ["os", "architecture", "variant"].map(|field| platform[field].as_str());
        // Most indexes omit the variant of arm64, which is always v8.
        self.0.iter().zip(stated).all(|(wanted, stated)| stated.unwrap_or("v8") == wanted)
    }
}

impl FromStr for Platform {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts: Vec<_> = text.split('/').map(String::from).collect();
        (2..=3)
            .contains(&parts.len())
            .then_some(Self(parts))
            .ok_or("write os/architecture or os/architecture/variant, such as linux/amd64")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn digest(n: u8) -> String {
        digest_of(&[n])
    }

    #[test]
    fn an_index_keeps_the_chosen_platforms_with_their_attestations() {
        let entry = |n, architecture: &str, attests: Option<u8>| {
            let annotations = json!({"vnd.docker.reference.digest": attests.map(digest)});
            let platform = json!({"os": "linux", "architecture": architecture});
            json!({"digest": digest(n), "size": 1, "platform": platform, "annotations": annotations})
        };
        let entries = [
            entry(0, "amd64", None),
            entry(1, "arm64", None),
            entry(2, "unknown", Some(0)),
            entry(3, "unknown", Some(1)),
        ];
        let index = Manifest::parse(to_json(&json!({"schemaVersion": 2, "manifests": entries})).into()).unwrap();
        let filter_platforms = |platforms: &[&str]| {
            index.filtered(&Filter {
                platforms: platforms.iter().map(|text| text.parse().unwrap()).collect(),
                ..Filter::default()
            })
        };

        let kept = filter_platforms(&["linux/arm64/v8"]).unwrap().unwrap();
        assert_eq!(kept.children.into_iter().map(|child| child.digest).collect::<Vec<_>>(), [digest(1), digest(3)]);
        let bare = index.filtered(&Filter { drops_attestations: true, ..Filter::default() }).unwrap().unwrap();
        assert_eq!(bare.children, index.children[..2]);
        assert!(
            filter_platforms(&["linux/arm64", "linux/amd64"]).unwrap().is_none(),
            "nothing is left out, so the bytes must stay"
        );
        assert_eq!(
            filter_platforms(&["linux/amd64", "linux/s390x"]).unwrap_err().to_string(),
            "it has no image for linux/s390x"
        );
    }

    #[test]
    fn a_manifest_that_cannot_be_copied_exactly_is_refused() {
        for (manifest, cause) in [
            (json!({"schemaVersion": 1}), "neither OCI nor Docker schema 2"),
            (json!({"schemaVersion": 2, "config": {"digest": "sha256:../../x", "size": 1}}), "not SHA-256"),
            (json!({"schemaVersion": 2, "config": {"digest": digest(0), "size": u64::MAX}}), "1 TiB"),
            (json!("<html>"), "cannot be used"),
        ] {
            assert!(Manifest::parse(to_json(&manifest).into()).unwrap_err().to_string().contains(cause), "{manifest}");
        }
    }
}
