//! Reads the Secrets and ConfigMaps that a spec names for its pods.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{ConfigMap, Secret};

use crate::cluster::{Cluster, Error};
use crate::desired::Reference;
use crate::object::{Digest, Id, Kind};
use crate::observed::referenced::{Content, Referenced};

/// Keeps the content only of the objects in `to_parse`. The objects are read one at a time, because each can have 1 MiB.
pub async fn read(
    cluster: &Cluster,
    namespace: &str,
    all: &[&Reference],
    to_parse: &[&Reference],
) -> Result<Referenced, Error> {
    let mut referenced = Referenced::default();
    for (kind, name) in BTreeSet::from_iter(all.iter().map(|one| (one.kind.clone(), one.name.clone()))) {
        let Some(mut files) = files(cluster, &kind.within(namespace, &name)).await? else { continue };
        let digest =
            Digest::of(&Vec::from_iter(files.iter().map(|(name, bytes)| (name, Digest::of_bytes(bytes).to_string()))));
        if !to_parse.iter().any(|one| one.kind == kind && one.name == name) {
            files.values_mut().for_each(|content| *content = Vec::new());
        }
        referenced.0.insert((kind, name), Content { digest, files });
    }
    Ok(referenced)
}

async fn files(cluster: &Cluster, id: &Id) -> Result<Option<BTreeMap<String, Vec<u8>>>, Error> {
    let found = match id.kind {
        Kind::Secret => cluster.get::<Secret>(id).await?.map(|secret| (None, secret.data)),
        _ => cluster.get::<ConfigMap>(id).await?.map(|map| (map.data, map.binary_data)),
    };
    Ok(found.map(|(texts, binaries)| {
        let texts = texts.into_iter().flatten().map(|(name, text)| (name, text.into_bytes()));
        texts.chain(binaries.into_iter().flatten().map(|(name, bytes)| (name, bytes.0))).collect()
    }))
}
