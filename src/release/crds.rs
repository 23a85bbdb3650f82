//! Reads Karmada's `crds.tar.gz`.

use std::collections::BTreeMap;
use std::io::{self, Read};

use flate2::read::MultiGzDecoder;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use crate::document;
use crate::memory::ParsedSize;
use crate::object::to_json;

/// Karmada's archives are about 90 kB, and unpack to about 750 kB.
pub const MAX_PACKED: usize = 4 << 20;
const MAX_UNPACKED: u64 = 16 << 20;
/// Karmada has about 20 CRDs. The number is limited because each CRD can get a copy of the CA bundle.
const MAX_CRDS: usize = 200;

/// No control plane works without these.
const REQUIRED: [&str; 3] =
    ["propagationpolicies.policy.karmada.io", "resourcebindings.work.karmada.io", "works.work.karmada.io"];

#[derive(Debug)]
pub struct Crd {
    pub name: String,
    /// The API server refuses a CRD in a `k8s.io` group without its approval annotation, so annotations are kept.
    pub annotations: Option<BTreeMap<String, String>>,
    /// The spec without `versions` and `conversion`.
    pub spec: Map<String, Value>,
    /// The schemas are kept as JSON text, because a parsed tree would take several times the memory.
    pub versions: Box<RawValue>,
    pub needs_conversion: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is larger than {} MiB, or unpacks to more than {} MiB", MAX_PACKED >> 20, MAX_UNPACKED >> 20)]
    TooLarge,
    #[error("it has more than {MAX_CRDS} CRDs")]
    TooMany,
    #[error("it is not a whole gzipped tar archive: {0}")]
    Damaged(#[from] io::Error),
    #[error("{path} in it is not a valid CRD: {cause}")]
    Invalid { path: String, cause: String },
    #[error("it has no CRD {0} below bases/")]
    Incomplete(&'static str),
}

pub fn read(packed: &[u8]) -> Result<Vec<Crd>, Error> {
    let mut unpacked = Vec::new();
    MultiGzDecoder::new(packed).take(MAX_UNPACKED + 1).read_to_end(&mut unpacked)?;
    if unpacked.len() as u64 > MAX_UNPACKED {
        return Err(Error::TooLarge);
    }

    let (mut crds, mut in_memory) = (BTreeMap::new(), 0);
    for entry in tar::Archive::new(unpacked.as_slice()).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.to_string_lossy().into_owned();
        if !entry.header().entry_type().is_file() || !is_base(&path) {
            continue;
        }
        let mut yaml = Vec::new();
        entry.read_to_end(&mut yaml)?;
        let found = parse(&yaml).map_err(|cause| Error::Invalid { path, cause })?;
        for crd in found {
            in_memory += ParsedSize::of(&to_json(&(&crd.annotations, &crd.spec))) + crd.versions.get().len();
            crds.insert(crd.name.clone(), crd);
        }
        if crds.len() > MAX_CRDS {
            return Err(Error::TooMany);
        }
        if in_memory as u64 > MAX_UNPACKED {
            return Err(Error::TooLarge);
        }
    }
    match REQUIRED.into_iter().find(|name| !crds.contains_key(*name)) {
        Some(missing) => Err(Error::Incomplete(missing)),
        None => Ok(crds.into_values().collect()),
    }
}

/// Excludes the patches, which contain placeholders, and the `._` files that macOS adds to an archive.
fn is_base(path: &str) -> bool {
    let mut parts = path.rsplit('/');
    let is_yaml = |name: &str| !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml"));
    parts.next().is_some_and(is_yaml) && parts.any(|folder| folder == "bases")
}

fn parse(yaml: &[u8]) -> Result<Vec<Crd>, String> {
    let options = serde_saphyr::options! { budget: document::tenant_budget(yaml.len()) };
    let documents: Vec<Value> = serde_saphyr::from_bytes_multiple_with_options(yaml, options)
        .map_err(|error| error.without_snippet().to_string())?;
    documents.into_iter().filter(|document| !document.is_null()).map(Crd::try_from).collect()
}

impl TryFrom<Value> for Crd {
    type Error = String;

    fn try_from(mut document: Value) -> Result<Self, String> {
        if document["apiVersion"] != "apiextensions.k8s.io/v1" || document["kind"] != "CustomResourceDefinition" {
            return Err("its apiVersion and kind are not apiextensions.k8s.io/v1 and CustomResourceDefinition".into());
        }
        let Value::Object(mut spec) = document["spec"].take() else { return Err("it has no spec".into()) };
        let Some(Value::Array(versions)) = spec.remove("versions") else {
            return Err("it has no spec.versions".into());
        };
        spec.remove("conversion");
        // The name becomes part of a URL.
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || ".-".contains(c);
        let is_name = |name: &&str| name.contains('.') && name.chars().all(is_allowed);
        let name = document["metadata"]["name"].as_str().filter(is_name).ok_or("it has no valid metadata.name")?;
        Ok(Self {
            name: name.into(),
            annotations: serde_json::from_value(document["metadata"]["annotations"].clone())
                .map_err(|error| format!("metadata.annotations: {error}"))?,
            spec,
            needs_conversion: versions.len() > 1,
            versions: to_raw_value(&versions).map_err(|error| error.to_string())?,
        })
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    fn pack(files: &[(&str, &str)]) -> Vec<u8> {
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        for (path, text) in files {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            archive.append_data(&mut header, path, text.as_bytes()).unwrap();
        }
        archive.into_inner().unwrap().finish().unwrap()
    }

    fn stand_in() -> String {
        std::fs::read_to_string("tests/stand-in/crds/bases/stand-in.yaml").unwrap()
    }

    pub fn sample() -> Vec<Crd> {
        read(&pack(&[("crds/bases/all.yaml", &stand_in())])).unwrap()
    }

    #[test]
    fn only_crds_with_several_versions_need_conversion() {
        let converted: Vec<_> = sample().into_iter().filter(|crd| crd.needs_conversion).map(|crd| crd.name).collect();
        assert_eq!(converted, ["resourcebindings.work.karmada.io"]);
    }

    #[test]
    fn an_archive_repacked_on_windows_or_a_mac_reads_like_a_clean_one() {
        let windows = format!("\u{feff}# saved by an editor\n---\n{}\n---\n", stand_in()).replace('\n', "\r\n");
        let files = [
            ("./crds/bases/work/all.yaml", windows.as_str()),
            ("./crds/bases/work/._all.yaml", "\0\u{5}"),
            ("./crds/patches/webhook.yaml", "caBundle: {{caBundle}}"),
        ];
        assert_eq!(format!("{:?}", read(&pack(&files)).unwrap()), format!("{:?}", sample()));
    }

    #[test]
    fn a_bad_archive_is_refused_with_the_cause() {
        let base = |text: &str| pack(&[("crds/bases/a.yaml", text)]);
        let crd = |number, items: &str| {
            let start = "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition";
            format!("{start}\nmetadata: {{name: a.b{number}}}\nspec: {{versions: [], more: [{items}]}}\n")
        };
        let whole = base(&stand_in());
        for (archive, cause) in [
            (b"<html>Not found</html>".to_vec(), "not a whole gzipped tar"),
            (whole[..whole.len() - 4].to_vec(), "not a whole gzipped tar"),
            (pack(&[]), "no CRD propagationpolicies"),
            (base("kind: Secret"), "crds/bases/a.yaml in it is not a valid CRD"),
            (base("just text"), "not a valid CRD"),
            (base(&stand_in().replace("name: works.", "name: ../works.")), "no valid metadata.name"),
            (base(&"[".repeat(100_000)), "not a valid CRD"),
            (base(&(0..201).map(|number| crd(number, "")).collect::<String>()), "more than 200 CRDs"),
            (base(&crd(0, &"{a: 1},".repeat(20_000))), "unpacks to more than 16 MiB"),
            (base(&" ".repeat(17 << 20)), "unpacks to more than 16 MiB"),
        ] {
            let error = read(&archive).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
