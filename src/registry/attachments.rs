//! The signatures, attestations and SBOMs of an image, and the two ways in which a registry links them to it.
//!
//! cosign can store one under a tag that is named after the image's digest. An OCI referrer names the image in its
//! `subject`. A registry lists referrers through its API, or else clients keep that list in an index under a tag.

use std::collections::HashSet;
use std::sync::Arc;

use futures::future::try_join_all;
use serde_json::{Value, json};

use super::error::Error;
use super::image::{Filter, Image, Manifest, OCI_INDEX};
use super::repository::Repository;
use super::source::Source;
use crate::object::to_json;

/// The tags with the first two endings hold a list of signatures or attestations. The last holds one document.
const COSIGN_ENDINGS: [&str; 3] = [".sig", ".att", ".sbom"];
/// A signature of an attestation of an SBOM is as deep as real use goes.
const MAX_DEPTH: usize = 4;
const MAX_ATTACHMENTS: usize = 1000;

#[derive(Clone)]
pub struct Attachment {
    /// `None` for a referrer.
    pub tag: Option<String>,
    pub image: Image,
}

impl Attachment {
    /// Whether its tag holds a list that others may have added to.
    pub fn is_list(&self) -> bool {
        self.tag.as_ref().is_some_and(|tag| COSIGN_ENDINGS[..2].iter().any(|ending| tag.ends_with(ending)))
    }
}

/// The tag of the index that lists a manifest's referrers. cosign's tags begin with it.
pub fn tag_of(digest: &str) -> String {
    digest.replace(':', "-")
}

/// Finds what is attached to the image and to each of its platforms, and in turn to those attachments.
pub async fn find(repository: &Arc<Repository>, image: &Image) -> Result<Vec<Attachment>, Error> {
    let digests = |image: &Image| Vec::from_iter(image.manifests().map(|manifest| manifest.blob.digest.clone()));
    let (mut all, mut subjects) = (Vec::<Attachment>::new(), digests(image));
    let mut seen = HashSet::<_>::from_iter(subjects.clone());
    for _ in 0..=MAX_DEPTH {
        let found = try_join_all(subjects.iter().map(|subject| attached_to(repository, subject))).await?.concat();
        subjects =
            found.iter().flat_map(|one| digests(&one.image)).filter(|digest| seen.insert(digest.clone())).collect();
        all.extend(found);
        if subjects.is_empty() {
            return Ok(all);
        }
        if all.len() > MAX_ATTACHMENTS {
            break;
        }
    }
    Err(too_many())
}

async fn attached_to(repository: &Arc<Repository>, subject: &str) -> Result<Vec<Attachment>, Error> {
    let source = &Source::Registry(repository.clone());
    let read = async |version: String, tag: Option<String>| {
        Ok::<_, Error>(Some(Attachment { tag, image: source.image(&version, &Filter::default()).await? }))
    };
    let by_digest = async |digest: String| {
        if repository.digest(&digest).await?.is_none() {
            repository.warn_once(&format!("lists the referrer {digest}, but no longer has it"));
            return Ok(None);
        }
        read(digest, None).await
    };
    let by_tag = async |ending| {
        let tag = tag_of(subject) + ending;
        let Some(digest) = repository.digest_if_allowed(&tag).await? else { return Ok(None) };
        read(digest, Some(tag)).await
    };
    let from_index =
        async { Ok(repository.tagged(&tag_of(subject)).await?.map(|index| index.children).unwrap_or_default()) };
    let (tagged, from_api, from_index) =
        tokio::try_join!(try_join_all(COSIGN_ENDINGS.map(by_tag)), repository.referrers(subject), from_index)?;
    let mut listed = Vec::from_iter(from_api.into_iter().flatten().chain(from_index).map(|blob| blob.digest));
    listed.sort();
    listed.dedup();
    if listed.len() > MAX_ATTACHMENTS {
        return Err(too_many());
    }
    let referrers = try_join_all(listed.into_iter().map(by_digest)).await?;
    Ok(tagged.into_iter().chain(referrers).flatten().collect())
}

fn too_many() -> Error {
    Error::Unusable(format!("it has more than {MAX_ATTACHMENTS} of them, or more than {MAX_DEPTH} levels"))
}

/// The site may have signed the image too, under the same tag. This returns the manifest with the signatures of both,
/// or `None` if `current` already has them all.
pub fn with_signatures(current: &Manifest, new: &Manifest) -> Result<Option<Manifest>, Error> {
    let layers = |manifest: &Manifest| manifest.value()["layers"].as_array().cloned().unwrap_or_default();
    let (mut all, added) = (layers(current), layers(new));
    if added.iter().all(|layer| all.contains(layer)) {
        return Ok(None);
    }
    all.retain(|layer| !added.contains(layer));
    if all.is_empty() {
        return Ok(Some(new.clone()));
    }
    let mut merged = new.value();
    merged["layers"] = json!([added, all].concat());
    Manifest::parse(to_json(&merged).into()).map(Some)
}

/// Returns the index that also lists `referrers`, or `None` if `current` already lists them.
pub fn with_referrers(current: Option<&Manifest>, referrers: &[&Manifest]) -> Result<Option<Manifest>, Error> {
    let mut index = current.map_or(json!({"schemaVersion": 2, "mediaType": OCI_INDEX}), Manifest::value);
    if index["mediaType"].as_str().is_some_and(|found| found != OCI_INDEX) || !index["config"].is_null() {
        return Err(Error::Refused(
            "the target has an image under the tag that lists the referrers; delete that tag".into(),
        ));
    }
    let mut entries = index["manifests"].as_array().cloned().unwrap_or_default();
    let listed = entries.len();
    for referrer in referrers {
        if entries.iter().all(|entry| entry["digest"] != referrer.blob.digest) {
            entries.push(descriptor(referrer));
        }
    }
    let has_grown = entries.len() > listed;
    index["manifests"] = entries.into();
    has_grown.then(|| Manifest::parse(to_json(&index).into())).transpose()
}

/// Clients filter the list by these fields, so the distribution specification requires them.
fn descriptor(referrer: &Manifest) -> Value {
    let (mut entry, manifest) = (json!(referrer.blob), referrer.value());
    let stated = manifest["artifactType"].as_str().filter(|text| !text.is_empty());
    entry["artifactType"] = json!(stated.or(manifest["config"]["mediaType"].as_str()));
    entry["annotations"] = manifest["annotations"].clone();
    crate::object::without_nulls(entry)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::registry::image::digest_of;

    fn manifest(fields: Value) -> Manifest {
        let mut all =
            json!({"schemaVersion": 2, "config": {"mediaType": "config", "digest": digest_of(b"{}"), "size": 2}});
        json_patch::merge(&mut all, &fields);
        Manifest::parse(format!("{all:#}").into()).unwrap()
    }

    /// Every signature of an image has the same payload, and differs only in its annotation.
    fn signed_by(signers: &str) -> Manifest {
        let layer = |signer| json!({"digest": digest_of(b"payload"), "size": 7, "annotations": {"signature": signer}});
        manifest(json!({"layers": Vec::from_iter(signers.chars().map(layer))}))
    }

    #[test]
    fn no_signature_in_the_target_is_lost() {
        for (current, new, expected) in
            [("a", "a", None), ("ab", "a", None), ("a", "ab", Some("ab")), ("as", "ab", Some("abs"))]
        {
            let merged = with_signatures(&signed_by(current), &signed_by(new)).unwrap();
            assert_eq!(merged.as_ref().map(Manifest::value), expected.map(|signers| signed_by(signers).value()));
            assert_eq!(merged.is_some_and(|merged| merged.bytes == signed_by(new).bytes), expected == Some(new));
        }
    }

    #[test]
    fn the_index_of_referrers_keeps_its_entries_and_describes_the_new_ones() {
        let (first, second) =
            (manifest(json!({})), manifest(json!({"artifactType": "sbom", "annotations": {"a": "b"}})));
        let index = with_referrers(None, &[&first]).unwrap();
        let index = with_referrers(index.as_ref(), &[&second, &first]).unwrap().unwrap();
        let entries = index.value()["manifests"].take();
        assert_eq!(index.children, [first.blob.clone(), second.blob.clone()]);
        assert_eq!(
            json!([entries[0]["artifactType"], entries[1]["artifactType"], entries[1]["annotations"]]),
            json!(["config", "sbom", {"a": "b"}])
        );
        assert!(
            with_referrers(Some(&index), &[&second]).unwrap().is_none()
                && with_referrers(Some(&first), &[&second]).is_err()
        );
    }
}
