//! Applies rendered objects, and writes only when an object is missing, has changed or has drifted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, stream};
use kube::core::ObjectMeta;
use parking_lot::Mutex;
use serde_json::json;

use super::client::{Cluster, Error};
use super::deferred;
use super::receipts::{Place, Receipts};
use crate::object::{Digest, Id, Kind, Object, View};
use crate::ownership::{self, Owner, drift_hash};

const PARALLEL_REQUESTS: usize = 6;

/// This type is written out, because an `impl Future` would capture the caller's iterator and its borrows.
type Parallel<F> = stream::Collect<stream::Buffered<stream::Iter<std::vec::IntoIter<F>>>, Vec<<F as Future>::Output>>;

/// Runs a few requests at a time, and returns their results in order.
pub fn in_parallel<F: Future>(requests: impl IntoIterator<Item = F>) -> Parallel<F> {
    stream::iter(Vec::from_iter(requests)).buffered(PARALLEL_REQUESTS).collect()
}

pub struct Applier {
    pub cluster: Cluster,
    pub owner: Owner,
    /// What was last applied. After a restart, the receipts fill it again.
    applied: Mutex<BTreeMap<Id, Applied>>,
    receipts: Arc<Receipts>,
    place: Place,
    repaired: Mutex<Vec<Id>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Applied {
    content: Digest,
    drift_hash: Digest,
}

impl Applier {
    pub fn new(cluster: Cluster, owner: Owner, place: Place, receipts: &Arc<Receipts>) -> Self {
        Self {
            cluster,
            owner,
            place,
            receipts: receipts.clone(),
            applied: Mutex::default(),
            repaired: Mutex::default(),
        }
    }

    /// Returns the objects whose drift was repaired since the last call.
    pub fn take_repaired(&self) -> Vec<Id> {
        std::mem::take(&mut self.repaired.lock())
    }

    /// Applies every object, even if one fails, and returns the first failure.
    pub fn apply_all<'a, S: Send + Sync>(
        &'a self,
        objects: impl IntoIterator<Item = &'a Object>,
        view: &'a View<S>,
    ) -> BoxFuture<'a, Result<(), Error>> {
        let writes = in_parallel(objects.into_iter().map(|object| self.apply(object, view).boxed()));
        writes.map(|results| results.into_iter().collect()).boxed()
    }

    pub async fn apply<S>(&self, object: &Object, view: &View<S>) -> Result<(), Error> {
        let id = &object.id;
        let content = Digest::of_bytes(&object.json);
        let is_applied = |drift_hash| self.applied.lock().get(id) == Some(&Applied { content, drift_hash });
        if view.get(id).is_some_and(|seen| is_applied(seen.drift_hash)) {
            return Ok(());
        }
        // If this apply fails, `is_current` must not take the earlier version for the new one.
        if self.applied.lock().get(id).is_some_and(|applied| applied.content != content) {
            self.applied.lock().remove(id);
        }
        // The cache may be stale, so read the live object before any write.
        let live = self.read_own(id).await?;
        if live.as_ref().is_some_and(|live| is_applied(drift_hash(live)) || self.owner.yields(live)) {
            return Ok(());
        }
        if let Some(live) = live.as_ref().filter(|live| self.receipts.confirm(self.place, id, content, live)) {
            self.applied.lock().insert(id.clone(), Applied { content, drift_hash: drift_hash(live) });
            return Ok(());
        }
        let written = self.write(object, live).await?;
        let before = self.applied.lock().insert(id.clone(), Applied { content, drift_hash: drift_hash(&written) });
        let is_repair = before.is_some_and(|before| before.content == content);
        self.receipts.add(self.place, id, content, &written, is_repair);
        if is_repair {
            self.repaired.lock().push(id.clone());
        }
        tracing::info!(object = %id, "applied");
        Ok(())
    }

    /// Whether the view shows the object as it was last applied, so that its status describes that version.
    pub fn is_current<S>(&self, id: &Id, view: &View<S>) -> bool {
        view.get(id).is_some_and(|seen| {
            self.applied.lock().get(id).is_some_and(|applied| applied.drift_hash == seen.drift_hash)
        })
    }

    /// Checks, without changing anything, whether the object could be applied.
    pub async fn dry_run(&self, object: &Object) -> Result<(), Error> {
        // Skip an edited object. The edits can make a valid object fail the dry run, and `apply` will undo them.
        let edited = match self.read_own(&object.id).await {
            Err(Error::Terminating(_)) => return Ok(()),
            live => live?.is_some_and(|live| ownership::has_edits(&live, |_| true)),
        };
        // Nothing in a Secret comes from the spec.
        if !edited && object.id.kind != Kind::Secret {
            self.cluster.apply(object, true).await?;
        }
        Ok(())
    }

    /// Deletes the objects of `kinds` that are no longer wanted.
    pub async fn prune<S>(&self, kinds: &[Kind], wanted: &BTreeSet<Id>, view: &View<S>) -> Result<(), Error> {
        let known: BTreeSet<Id> = self.applied.lock().keys().chain(view.keys()).cloned().collect();
        for id in known.difference(wanted).filter(|id| kinds.contains(&id.kind)) {
            self.delete_if_ours(id).await?;
        }
        Ok(())
    }

    /// Deletes the object if the owner may prune it. Returns true in that case, and the object may then still exist.
    pub async fn delete_if_ours(&self, id: &Id) -> Result<bool, Error> {
        let live = self.cluster.metadata(id).await?.filter(|live| self.owner.may_prune(live));
        if let Some(live) = live.as_ref().filter(|live| live.deletion_timestamp.is_none()) {
            self.cluster.delete(id, live).await?;
        }
        self.applied.lock().remove(id);
        self.receipts.remove(self.place, id);
        Ok(live.is_some())
    }

    /// Reads the live object's metadata. Fails if the object is someone else's, or is being deleted.
    pub async fn read_own(&self, id: &Id) -> Result<Option<ObjectMeta>, Error> {
        match self.cluster.metadata(id).await? {
            Some(live) if !self.owner.owns(&live) => Err(Error::Foreign(id.clone())),
            Some(live) if live.deletion_timestamp.is_some() => Err(Error::Terminating(id.clone())),
            live => Ok(live),
        }
    }

    async fn write(&self, object: &Object, live: Option<ObjectMeta>) -> Result<ObjectMeta, Error> {
        let Some(live) = live else { return self.cluster.apply(object, false).await };
        let live = self.take_over(&object.id, live, ownership::is_by_hand).await?;
        let object = deferred::choose(&self.cluster, object, &live).await?;
        match self.cluster.apply(object, false).await {
            // A field that any manager added can conflict with ours, such as a second handler in a probe.
            Err(error) if error.is("Invalid") && ownership::has_edits(&live, |_| true) => {
                self.take_over(&object.id, live, |_| true).await?;
                self.cluster.apply(object, false).await
            }
            result => result,
        }
    }

    async fn take_over(&self, id: &Id, live: ObjectMeta, from: fn(&str) -> bool) -> Result<ObjectMeta, Error> {
        if !ownership::has_edits(&live, from) {
            return Ok(live);
        }
        let managed_fields = ownership::taken_over(&live, id.kind.api_version(), from);
        self.cluster.patch(id, &live, json!({"metadata": {"managedFields": managed_fields}})).await
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;
    use crate::object::Seen;

    #[tokio::test]
    async fn an_object_is_not_current_after_its_change_has_failed() {
        static REFUSES: AtomicBool = AtomicBool::new(false);
        let cluster = crate::cluster::mock(|method, _| {
            (method == "GET" || !REFUSES.load(Ordering::Relaxed)).then(|| json!({"metadata": {}}))
        });
        let applier = Applier::new(cluster.await, Owner::Claimant, Place::Member, &Arc::default());
        let (id, metadata) = (Kind::Service.within("a", "b"), ObjectMeta::default());
        let view = View::from([(id.clone(), Seen { drift_hash: drift_hash(&metadata), state: () }.into())]);
        for (version, is_refused) in [(1, false), (2, true), (2, false)] {
            REFUSES.store(is_refused, Ordering::Relaxed);
            let result =
                applier.apply(&Object::new(id.clone(), metadata.clone(), json!({"spec": version})), &view).await;
            assert_eq!((result.is_err(), applier.is_current(&id, &view)), (is_refused, !is_refused));
        }
    }
}
