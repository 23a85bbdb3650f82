//! A ConfigMap in the member. It names the KarmadaMember that has claimed the cluster, and lists the objects that were
//! created for it.
//!
//! Creating the ConfigMap is atomic, so two KarmadaMembers never manage one cluster. Each object is listed before it is
//! created, so a crash cannot leave an unlisted object.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::{PRODUCT, Reason};
use crate::cluster::Applier;
use crate::controller::context::Context;
use crate::controller::error::in_member;
use crate::desired::CLUSTER_NAMESPACE;
use crate::object::{Digest, Id, Kind, Object, View, text_map};
use crate::progress::{DONE, Error, Outcome, waiting};
use crate::render::member::namespace;

/// The key in the ConfigMap. Its name contains the version of the format.
const DATA_KEY: &str = "v1.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Part {
    Access,
    Agent,
    ConfigSync,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct Contents {
    /// `None` after an unjoin that left Config Sync running.
    member: Option<Id>,
    /// The UID of the KarmadaMember's namespace. It identifies the host cluster.
    home: Option<String>,
    /// The fingerprint of the install's keys. It stays the same after a restore on another host.
    keys: Option<String>,
    objects: BTreeMap<Part, BTreeSet<Id>>,
}

pub struct Inventory<'a> {
    pub applier: &'a Applier,
    metadata: ObjectMeta,
    contents: Contents,
}

fn id() -> Id {
    Kind::ConfigMap.within(CLUSTER_NAMESPACE, PRODUCT)
}

impl<'a> Inventory<'a> {
    /// Returns `None` unless `member` has claimed the cluster.
    pub async fn of(context: &Context, member: &Id, applier: &'a Applier) -> Result<Option<Self>, Error> {
        let home = namespace_uid(context, member).await?;
        Ok(Self::read(applier)
            .await?
            .filter(|found| found.contents.member.as_ref() == Some(member) && found.contents.home == home))
    }

    pub async fn claim(context: &Context, member: &Id, keys: Digest, applier: &'a Applier) -> Result<Self, Error> {
        let (home, keys) = (namespace_uid(context, member).await?, Some(keys.to_string()));
        let mut contents = Contents { member: Some(member.clone()), home, keys, objects: BTreeMap::new() };
        let Some(mut found) = Self::read(applier).await? else {
            applier.apply(&namespace(CLUSTER_NAMESPACE), &View::<()>::new()).await.map_err(in_member)?;
            let object = Object::typed(
                id(),
                ConfigMap { data: Some(text_map([(DATA_KEY, &json!(contents).to_string())])), ..ConfigMap::default() },
            );
            let metadata = applier.cluster.create(&object, false).await.map_err(in_member)?;
            return Ok(Self { applier, metadata, contents });
        };
        if let Some(holder) = found.contents.member.clone().map(|holder| Id { kind: Kind::Member, ..holder }) {
            let is_same_origin = found.contents.home == contents.home || found.contents.keys == contents.keys;
            // A claim no longer counts once its KarmadaMember is deleted. Such a claim remains if the cluster was
            // unreachable during the unjoin.
            if !is_same_origin || (holder != *member && !matches!(context.host.metadata(&holder).await, Ok(None))) {
                let message = format!(
                    "this cluster is already joined by {}, on this host or another; delete one of the two members. If \
                     the other member is gone, delete {} in the cluster",
                    holder.with_namespace(),
                    id().with_namespace()
                );
                return Err(Error::stalled(Reason::AlreadyJoined, message));
            }
        }
        contents.objects = found.contents.objects.clone();
        found.write(contents).await?;
        Ok(found)
    }

    pub fn ids(&self, part: Part) -> impl Iterator<Item = &Id> {
        self.contents.objects.get(&part).into_iter().flatten()
    }

    async fn read(applier: &'a Applier) -> Result<Option<Self>, Error> {
        let Some(stored) = applier.cluster.get::<ConfigMap>(&id()).await.map_err(in_member)? else {
            return Ok(None);
        };
        let contents = stored.data.unwrap_or_default().get(DATA_KEY).and_then(|text| serde_json::from_str(text).ok());
        let damaged =
            || format!("{} in the member is damaged, or a newer operator wrote it; delete it", id().with_namespace());
        let contents = contents.ok_or_else(|| Error::stalled(Reason::NameTaken, damaged()))?;
        Ok(Some(Self { applier, metadata: stored.metadata, contents }))
    }

    /// Applies `objects`, and deletes all other objects of `part`.
    pub async fn apply(&mut self, part: Part, objects: &[Object]) -> Outcome {
        self.add(part, objects).await?;
        self.prune(part, ids_to_list(objects)).await
    }

    /// Deletes the objects of `part` that are not in `wanted`.
    pub async fn prune(&mut self, part: Part, wanted: BTreeSet<Id>) -> Outcome {
        let before = self.contents.objects.get(&part).cloned().unwrap_or_default();
        for id in before.difference(&wanted) {
            let existed = match self.applier.delete_if_ours(id).await {
                // The object's CRD no longer exists.
                Err(error) if error.has_code(404) => false,
                result => result.map_err(in_member)?,
            };
            // Config Sync must keep running until it has removed its finalizer from the RootSync.
            if existed && id.kind == Kind::RootSync {
                return waiting(Reason::RollingOut, format!("waiting for {id} to be deleted in the member"));
            }
        }
        self.set_ids(part, wanted).await.and(DONE)
    }

    /// Lists and applies `objects`, and deletes nothing.
    pub async fn add(&mut self, part: Part, objects: &[Object]) -> Result<(), Error> {
        let before = self.contents.objects.get(&part).cloned().unwrap_or_default();
        self.set_ids(part, &before | &ids_to_list(objects)).await?;
        for stage in 0..=3 {
            let batch = objects.iter().filter(|object| stage_of(&object.id.kind) == stage);
            self.applier.apply_all(batch, &View::<()>::new()).await.map_err(in_member)?;
        }
        Ok(())
    }

    /// Gives up the claim. Objects that are still listed stay, and a later KarmadaMember can manage them.
    pub async fn release(mut self) -> Result<(), Error> {
        if self.contents.objects.is_empty() {
            return self.applier.cluster.delete(&id(), &self.metadata).await.map_err(in_member);
        }
        self.write(Contents { member: None, ..self.contents.clone() }).await
    }

    async fn set_ids(&mut self, part: Part, ids: BTreeSet<Id>) -> Result<(), Error> {
        let mut contents = self.contents.clone();
        contents.objects.insert(part, ids);
        contents.objects.retain(|_, ids| !ids.is_empty());
        self.write(contents).await
    }

    async fn write(&mut self, contents: Contents) -> Result<(), Error> {
        if contents != self.contents {
            let patch = json!({"data": {DATA_KEY: json!(contents).to_string()}});
            self.metadata = self.applier.cluster.patch(&id(), &self.metadata, patch).await.map_err(in_member)?;
            self.contents = contents;
        }
        Ok(())
    }
}

async fn namespace_uid(context: &Context, member: &Id) -> Result<Option<String>, Error> {
    Ok(context.host.metadata(&Kind::Namespace.named(member.namespace())).await?.and_then(|namespace| namespace.uid))
}

/// Namespaces and CRDs are not listed, because deleting them would delete users' objects.
fn ids_to_list(objects: &[Object]) -> BTreeSet<Id> {
    objects.iter().map(|object| object.id.clone()).filter(|id| stage_of(&id.kind) > 0).collect()
}

/// Objects are applied in the order of their stages.
fn stage_of(kind: &Kind) -> u8 {
    match kind {
        Kind::Namespace | Kind::Crd => 0,
        // Kubernetes deletes a token Secret at once if its ServiceAccount does not exist yet.
        Kind::Secret => 2,
        Kind::Deployment | Kind::RootSync => 3,
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_stays_readable() {
        let stored = r#"{"member": {"kind": ["karmada-install.io/v1alpha1", "KarmadaMember", "karmadamembers"],
            "namespace": "karmada", "name": "edge1"},
            "objects": {"access": [{"kind": ["v1", "Secret", "secrets"], "namespace": "a", "name": "b"}],
            "agent": [], "configSync": []}}"#;
        let contents: Contents = serde_json::from_str(stored).unwrap();
        assert_eq!(contents.member, Some(Kind::Member.within("karmada", "edge1")));
        assert_eq!(contents.objects[&Part::Access], [Kind::Secret.within("a", "b")].into());
    }
}
