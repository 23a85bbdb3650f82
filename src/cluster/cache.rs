//! Watches, and a cache that keeps a small summary of each watched object.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};
use kube::core::{ApiResource, DynamicObject, PartialObjectMeta};
use kube::{Api, Resource};
use kube_runtime::watcher::{self, Event};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::client::{Cluster, DEADLINE};
use super::limited;
use crate::object::{Id, Kind, Seen, View};
use crate::ownership::drift_hash;
use crate::{memory, web};

/// The limit on an object's name and namespace together. No real object exceeds it.
const MAX_NAMES: usize = 512;
const PAGE_SIZE: u32 = 100;

/// Objects by group `G`, each reduced to a state `S`.
pub struct Cache<G, S> {
    summarize: fn(&Kind, &DynamicObject) -> Option<(G, S)>,
    /// Objects beyond this number are not cached.
    capacity: usize,
    contents: Mutex<Contents<G, S>>,
}

struct Contents<G, S> {
    groups: HashMap<G, View<S>>,
    group_of: HashMap<Id, G>,
    /// The cached objects that a running list has not returned yet.
    unlisted: HashMap<Kind, HashSet<Id>>,
    listed: BTreeSet<Kind>,
}

impl<G: Clone + Eq + Hash, S> Cache<G, S> {
    pub fn new(summarize: fn(&Kind, &DynamicObject) -> Option<(G, S)>) -> Self {
        let contents = Contents {
            groups: HashMap::new(),
            group_of: HashMap::new(),
            unlisted: HashMap::new(),
            listed: BTreeSet::new(),
        };
        Self { summarize, capacity: usize::MAX, contents: Mutex::new(contents) }
    }

    /// Limits the number of objects, for an untrusted server that could send any number of them.
    pub fn with_capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }

    pub fn view(&self, group: &G) -> View<S> {
        self.contents.lock().groups.get(group).cloned().unwrap_or_default()
    }

    pub fn any(&self, among: impl Fn(&G) -> bool, test: impl Fn(&S) -> bool) -> bool {
        self.contents
            .lock()
            .groups
            .iter()
            .any(|(group, view)| among(group) && view.values().any(|seen| test(&seen.state)))
    }

    /// Until a kind has been listed, an object that is missing from a view may still exist.
    pub fn has_listed(&self, kinds: &[Kind]) -> bool {
        let contents = self.contents.lock();
        kinds.iter().all(|kind| contents.listed.contains(kind))
    }

    /// Whether the event deletes a cached object, or changes more than its status. Call this before `record`.
    pub fn is_edit(&self, kind: &Kind, event: &Event<DynamicObject>) -> bool {
        let (Event::Apply(object) | Event::Delete(object)) = event else { return false };
        let (contents, id) = (self.contents.lock(), kind.id(&object.metadata));
        let seen = contents.group_of.get(&id).and_then(|group| contents.groups.get(group)?.get(&id));
        seen.is_some_and(|seen| matches!(event, Event::Delete(_)) || seen.drift_hash != drift_hash(&object.metadata))
    }

    /// Applies a watch event to the cache, and returns the groups that it affected.
    pub fn record(&self, kind: &Kind, event: Event<DynamicObject>) -> Vec<G> {
        let id = |object: &DynamicObject| kind.id(&object.metadata);
        let mut contents = self.contents.lock();
        match event {
            Event::Apply(object) | Event::InitApply(object) => {
                let id = id(&object);
                let mut affected = Vec::from_iter(contents.remove(&id));
                let fits = contents.group_of.len() < self.capacity && id.name.len() + id.namespace().len() <= MAX_NAMES;
                if let Some((group, state)) = (self.summarize)(kind, &object).filter(|_| fits) {
                    let seen = Arc::new(Seen { drift_hash: drift_hash(&object.metadata), state });
                    contents.groups.entry(group.clone()).or_default().insert(id.clone(), seen);
                    contents.group_of.insert(id, group.clone());
                    affected.push(group);
                }
                affected.dedup();
                affected
            }
            Event::Delete(object) => Vec::from_iter(contents.remove(&id(&object))),
            Event::Init => {
                let known = contents.group_of.keys().filter(|id| id.kind == *kind).cloned().collect();
                contents.unlisted.insert(kind.clone(), known);
                Vec::new()
            }
            Event::InitDone => {
                contents.listed.insert(kind.clone());
                let gone = contents.unlisted.remove(kind).unwrap_or_default();
                gone.iter().filter_map(|id| contents.remove(id)).collect()
            }
        }
    }
}

impl<G: Eq + Hash, S> Contents<G, S> {
    fn remove(&mut self, id: &Id) -> Option<G> {
        self.unlisted.get_mut(&id.kind).map(|unlisted| unlisted.remove(id));
        let group = self.group_of.remove(id)?;
        let view = self.groups.get_mut(&group)?;
        view.remove(id);
        if view.is_empty() {
            self.groups.remove(&group);
        }
        Some(group)
    }
}

type Events = BoxStream<'static, Event<DynamicObject>>;

pub fn watch_objects(cluster: &Cluster, kind: Kind, namespace: Option<&str>, labels: &str) -> Events {
    watch(cluster, kind, namespace, labels, |object: DynamicObject| object)
}

pub fn watch_metadata(cluster: &Cluster, kind: Kind, namespace: Option<&str>, labels: &str) -> Events {
    watch(cluster, kind, namespace, labels, |object: PartialObjectMeta<DynamicObject>| DynamicObject {
        types: None,
        metadata: object.metadata,
        data: serde_json::Value::Null,
    })
}

/// The stream never ends. It retries within seconds, without the usual long back-off, because repairs depend on it.
fn watch<K>(
    cluster: &Cluster,
    kind: Kind,
    namespace: Option<&str>,
    labels: &str,
    convert: fn(K) -> DynamicObject,
) -> Events
where
    K: Resource<DynamicType = ApiResource> + Clone + Debug + DeserializeOwned + Send + 'static,
    K: Resource<Scope = kube::core::DynamicResourceScope>,
{
    let api: Api<K> = match namespace {
        Some(namespace) => Api::namespaced_with(cluster.client(), namespace, &kind.resource()),
        None => Api::all_with(cluster.client(), &kind.resource()),
    };
    let watch =
        Watch { api, kind, labels: labels.into(), events: None, is_listing: true, failures: 0, page_size: PAGE_SIZE };
    let next = move |mut watch: Watch<K>| async move {
        let event = match watch.next().await? {
            Event::Init => Event::Init,
            Event::InitDone => Event::InitDone,
            Event::InitApply(object) => Event::InitApply(convert(object)),
            Event::Apply(object) => Event::Apply(convert(object)),
            Event::Delete(object) => Event::Delete(convert(object)),
        };
        Some((event, watch))
    };
    stream::unfold(watch, next).boxed()
}

/// Retries a watch. kube's `backoff` cannot do this, because it counts the `Init` of a failing list as a success.
struct Watch<K> {
    api: Api<K>,
    kind: Kind,
    labels: String,
    events: Option<BoxStream<'static, watcher::Result<Event<K>>>>,
    is_listing: bool,
    failures: u64,
    page_size: u32,
}

impl<K: Resource + Clone + Debug + DeserializeOwned + Send + 'static> Watch<K> {
    async fn next(&mut self) -> Option<Event<K>> {
        loop {
            let events = self.events.get_or_insert_with(|| {
                let config = watcher::Config::default().labels(&self.labels).page_size(self.page_size);
                watcher::watcher(self.api.clone(), config).boxed()
            });
            // A watch may be silent for minutes, but a list may not.
            let deadline = if self.is_listing { DEADLINE } else { Duration::MAX };
            let error = match tokio::time::timeout(deadline, events.next()).await {
                Ok(None) => return None,
                Ok(Some(Ok(event))) => {
                    self.is_listing = matches!(event, Event::Init | Event::InitApply(_));
                    // Every retry of a list begins with `Init`, so `Init` does not show success.
                    if !matches!(event, Event::Init) {
                        self.failures = 0;
                    }
                    return Some(event);
                }
                Ok(Some(Err(error))) => web::shortened(&error.to_string()),
                Err(timeout) => {
                    self.events = None;
                    timeout.to_string()
                }
            };
            // Retry with smaller pages, so that one tenant's huge objects cannot keep the list from finishing.
            if self.is_listing && [memory::EXHAUSTED, limited::TOO_LARGE].iter().any(|words| error.contains(words)) {
                (self.events, self.page_size) = (None, self.page_size.div_ceil(4));
            }
            self.failures += 1;
            if self.failures >= 4 && self.failures.is_power_of_two() {
                tracing::warn!(%error, "cannot watch {}", self.kind.plural());
            }
            tokio::time::sleep(Duration::from_millis(250 * self.failures.min(12))).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(name: &str, group: &str) -> DynamicObject {
        DynamicObject::new(name, &Kind::Service.resource()).data(group.into())
    }

    #[test]
    fn a_full_cache_takes_no_new_object_but_still_follows_those_that_it_has() {
        let cache = Cache::new(|_, object| Some(((), object.data.clone()))).with_capacity(2);
        for (name, state) in [(&*"x".repeat(600), "1"), ("a", "1"), ("b", "1"), ("c", "1"), ("a", "2")] {
            cache.record(&Kind::Service, Event::Apply(object(name, state)));
        }
        let seen = Vec::from_iter(cache.view(&()).iter().map(|(id, seen)| format!("{} {}", id.name, seen.state)));
        assert_eq!(seen, [r#"a "2""#, r#"b "1""#]);
    }

    #[test]
    fn a_relist_drops_deleted_objects_and_a_moved_object_leaves_its_old_group() {
        let cache = Cache::new(|_, object| Some((object.data.as_str()?.to_owned(), ())));
        let record = |event| cache.record(&Kind::Service, event);
        let names = |group: &str| cache.view(&group.into()).into_keys().map(|id| id.name).collect::<Vec<_>>();
        record(Event::Apply(object("kept", "a")));
        record(Event::Apply(object("gone", "a")));
        record(Event::Init);
        assert_eq!(record(Event::InitApply(object("kept", "b"))), ["a", "b"]);
        assert!(!cache.has_listed(&[Kind::Service]));
        assert_eq!(record(Event::InitDone), ["a"]);
        assert_eq!((names("a"), names("b")), (vec![], vec!["kept".to_owned()]));
    }
}
