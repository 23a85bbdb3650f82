//! Queries Karmada's controller manager for dependencies. The controller manager runs all four types of interpreter,
//! has the installed Karmada version, and can reach the interpreter webhooks.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::ObjectReference;
use kube::core::ObjectMeta;
use kube::core::params::ListParams;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::Reason;
use crate::cluster::{self, Cluster, in_parallel};
use crate::controller::error::in_karmada;
use crate::object::{Id, Kind};
use crate::observed::one_line;
use crate::ownership::is_created;
use crate::progress::Error;
use crate::promotion::interpreters::{self, Dependency};
use crate::promotion::scratch::{self, Crd, CrdCleanup, DEPENDENCIES_ANNOTATION, SCRATCH_LABEL};
use crate::promotion::template::{self, LiveObject};

/// The longest time to wait without any new answer. It is longer than a webhook's timeout.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(45);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const TOUCH_INTERVAL: Duration = Duration::from_secs(2);

/// The temporary namespaces of one attempt in Karmada. There is one for each namespace of the member.
pub struct Scratch<'a> {
    pub api: &'a Cluster,
    pub promotion: &'a str,
    namespaces: BTreeMap<String, ObjectMeta>,
    query_count: usize,
}

pub struct DependencyQuery {
    binding: Id,
    /// The object in the member.
    about: Id,
    /// The UID of the object's copy in Karmada.
    uid: Option<String>,
    interpreter: String,
}

/// The fields of an Event that a query needs. With the whole type, one Event with an odd timestamp would fail the list.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Event {
    involved_object: ObjectReference,
    message: Option<String>,
}

impl<'a> Scratch<'a> {
    pub fn new(api: &'a Cluster, promotion: &'a str) -> Self {
        Self { api, promotion, namespaces: BTreeMap::new(), query_count: 0 }
    }

    /// Call this before any other method for an object of the member's namespace `original`.
    pub async fn ensure_namespace(&mut self, original: &str) -> Result<(), Error> {
        if !self.namespaces.contains_key(original) {
            let namespace = scratch::namespace(&random_name(), self.promotion);
            let uid = self.api.create(&namespace, false).await.map_err(in_karmada)?.uid;
            self.namespaces
                .insert(original.into(), ObjectMeta { name: Some(namespace.id.name), uid, ..ObjectMeta::default() });
        }
        Ok(())
    }

    /// Creates a copy of the template, and returns the copy as Karmada stores it.
    pub async fn create_copy(&self, id: &Id, template: &Value, dry_run: bool) -> Result<LiveObject, cluster::Error> {
        let template = template::for_query(&id.kind, template);
        let copy = scratch::copy(id, &template, &self.namespaces[id.namespace()], self.promotion);
        let mut stored: LiveObject = match self.api.create_as(&copy, dry_run).await {
            // A cluster-scoped template that is reused has the same name as its copy would have.
            Err(error) if error.is("AlreadyExists") => self.api.get(&copy.id).await?.ok_or(error)?,
            stored => stored?,
        };
        stored.metadata.namespace = id.namespace.clone();
        Ok(stored)
    }

    pub async fn delete_copy(&self, id: &Id) -> Result<(), cluster::Error> {
        let Some(name) = self.namespaces.get(id.namespace()).and_then(|scratch| scratch.name.as_ref()) else {
            return Ok(());
        };
        self.api.delete_if(&id.kind.within(name, &id.name), |live| scratch_of(live).is_some()).await
    }

    /// Fails if a Work with the template is too large to store. A dry run would not show that, because it does not
    /// reach etcd. Karmada applies no Work from a scratch namespace.
    pub async fn store_in_work(&self, id: &Id, template: &Value) -> Result<(), cluster::Error> {
        let work = Kind::Work.within(self.scratch_namespace(id), random_name());
        self.api.create(&scratch::work(work, template), false).await.map(drop)
    }

    /// `uid` is the UID of the copy that [`Self::create_copy`] created.
    pub fn new_query(&mut self, about: &Id, uid: Option<String>, interpreter: String) -> DependencyQuery {
        self.query_count += 1;
        let binding = Kind::Binding.within(self.scratch_namespace(about), format!("question-{}", self.query_count));
        DependencyQuery { binding, about: about.clone(), uid, interpreter }
    }

    /// Returns the answers in the order of `queries`. Fails unless every query is answered.
    pub async fn run_queries(&self, queries: &[DependencyQuery]) -> Result<Vec<Vec<Dependency>>, Error> {
        in_parallel(queries.iter().map(|query| self.send(query)))
            .await
            .into_iter()
            .collect::<Result<(), _>>()
            .map_err(in_karmada)?;
        let (mut progress, mut touched, mut pending_before) = (Instant::now(), Instant::now(), queries.len());
        loop {
            let bindings = self.bindings(queries).await?;
            let pending: Vec<_> = queries.iter().filter(|query| self.answer(query, &bindings).is_none()).collect();
            let Some(first) = pending.first() else {
                return Ok(queries.iter().filter_map(|query| self.answer(query, &bindings)).collect());
            };
            if pending.len() < pending_before {
                (progress, touched, pending_before) = (Instant::now(), Instant::now(), pending.len());
            } else if progress.elapsed() > ANSWER_TIMEOUT {
                let seconds = ANSWER_TIMEOUT.as_secs();
                let cause = format!("no answer within {seconds} s; see the log of karmada-controller-manager");
                return Err(failure(first, &cause));
            } else if touched.elapsed() > TOUCH_INTERVAL {
                self.ensure_none_failed(&pending).await?;
                // Karmada may not have known the kind or its interpreter yet, so make it try again.
                for query in pending.iter().take(50) {
                    self.touch(query, bindings.get(&query.binding)).await.map_err(in_karmada)?;
                }
                touched = Instant::now();
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Returns `None` if Karmada has no interpreter for the kind.
    ///
    /// Karmada reports nothing in that case, so this must rule out a slow answer and a failure. It sends a later query
    /// about a sentinel Pod, and waits for the answer and its Event. The Event of a failure would have arrived before
    /// that Event. The check is done twice.
    pub async fn try_query(&mut self, query: DependencyQuery) -> Result<Option<Vec<Dependency>>, Error> {
        self.send(&query).await.map_err(in_karmada)?;
        for _ in 0..2 {
            let id = query.about.sibling(Kind::Pod, format!("karmada-install-{}", self.query_count));
            let id = Id { namespace: Some(id.namespace().into()), ..id };
            let stored = self.create_copy(&id, &scratch::sentinel(&id), false).await.map_err(in_karmada)?;
            let sentinel = [self.new_query(&id, stored.metadata.uid, "karmada-controller-manager".into())];
            self.run_queries(&sentinel).await?;
            let bindings = self.bindings(std::slice::from_ref(&query)).await?;
            if let Some(answer) = self.answer(&query, &bindings) {
                return Ok(Some(answer));
            }
            let (started, succeeded) =
                (Instant::now(), format!("reason=GetDependenciesSucceed,involvedObject.name={}", id.name));
            while self.events(self.scratch_namespace(&id), &succeeded).await?.is_empty() {
                if started.elapsed() > ANSWER_TIMEOUT {
                    return Err(failure(&query, "Karmada's Events did not arrive in time to show whether it failed"));
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            self.ensure_none_failed(&[&query]).await?;
            self.touch(&query, bindings.get(&query.binding)).await.map_err(in_karmada)?;
        }
        Ok(self.answer(&query, &self.bindings(std::slice::from_ref(&query)).await?))
    }

    fn scratch_namespace(&self, about: &Id) -> &str {
        self.namespaces[about.namespace()].name.as_deref().unwrap_or_default()
    }

    async fn send(&self, query: &DependencyQuery) -> Result<(), cluster::Error> {
        let copy = Id {
            namespace: query.about.namespace.as_ref().map(|_| self.scratch_namespace(&query.about).into()),
            ..query.about.clone()
        };
        let created = self.api.create(&scratch::query_binding(query.binding.clone(), &copy), false).await?;
        self.touch(query, Some(&created)).await
    }

    async fn touch(&self, query: &DependencyQuery, binding: Option<&ObjectMeta>) -> Result<(), cluster::Error> {
        let Some(binding) = binding else { return Ok(()) };
        // Patch without a resourceVersion, because Karmada writes the binding's status at the same time.
        self.api.merge(&query.binding, scratch::touch_patch(binding), false).await.map(drop)
    }

    async fn bindings(&self, queries: &[DependencyQuery]) -> Result<BTreeMap<Id, ObjectMeta>, Error> {
        let mut all = BTreeMap::new();
        for namespace in BTreeSet::from_iter(queries.iter().map(|query| query.binding.namespace())) {
            let found =
                self.api.list_metadata(Kind::Binding, namespace, ListParams::default()).await.map_err(in_karmada)?;
            all.extend(found.into_iter().map(|binding| (Kind::Binding.id(&binding), binding)));
        }
        Ok(all)
    }

    fn answer(&self, query: &DependencyQuery, bindings: &BTreeMap<Id, ObjectMeta>) -> Option<Vec<Dependency>> {
        let annotation = bindings.get(&query.binding)?.annotations.as_ref()?.get(DEPENDENCIES_ANNOTATION)?;
        interpreters::parse_answer(annotation, query.binding.namespace(), query.about.namespace())
    }

    async fn ensure_none_failed(&self, pending: &[&DependencyQuery]) -> Result<(), Error> {
        let by_uid = HashMap::<_, _>::from_iter(pending.iter().map(|query| (&query.uid, query)));
        for event in self.events("", "reason=GetDependenciesFailed").await? {
            if let Some(query) = by_uid.get(&event.involved_object.uid) {
                // Hide the message for a Secret, because a script's error may quote the object.
                let message = event.message.as_deref().filter(|_| query.about.kind != Kind::Secret);
                return Err(failure(query, &one_line(message.unwrap_or("see the log of karmada-controller-manager"))));
            }
        }
        Ok(())
    }

    async fn events(&self, namespace: &str, fields: &str) -> Result<Vec<Event>, Error> {
        self.api.select(Kind::Event, namespace, ListParams::default().fields(fields)).await.map_err(in_karmada)
    }
}

fn failure(query: &DependencyQuery, cause: &str) -> Error {
    let message = format!("{} gave no dependencies of {}: {cause}", query.interpreter, query.about.with_namespace());
    Error::stalled(Reason::InterpreterFailed, message)
}

pub fn random_name() -> String {
    format!("promotion-{:016x}", fastrand::u64(..))
}

/// Returns the UID of the promotion that created this temporary object. A label is no proof, as users copy labels.
pub fn scratch_of(object: &ObjectMeta) -> Option<&str> {
    object.labels.as_ref()?.get(SCRATCH_LABEL).filter(|_| is_created(object)).map(String::as_str)
}

/// Deletes the temporary objects of the promotion's attempts. Returns whether they are all gone.
pub async fn clear(api: &Cluster, promotion: &str) -> Result<bool, cluster::Error> {
    let (labels, mut is_gone) = (format!("{SCRATCH_LABEL}={promotion}"), true);
    for kind in [Kind::ClusterPolicy, Kind::Namespace] {
        let labelled = api.list_metadata(kind.clone(), "", ListParams::default().labels(&labels)).await?;
        for object in labelled.iter().filter(|object| scratch_of(object).is_some()) {
            api.delete_if(&kind.id(object), |live| scratch_of(live) == Some(promotion)).await?;
            is_gone = false;
        }
    }
    let mut crds: Vec<Crd> = api.list(Kind::Crd, "", &labels).await?;
    crds.retain(|crd| scratch_of(&crd.metadata).is_some());
    for crd in crds {
        is_gone = false;
        if crd.metadata.deletion_timestamp.is_none() {
            delete_or_adopt(api, &crd).await?;
        }
    }
    Ok(is_gone)
}

/// Deletes a copied CRD, unless that could delete a user's object with it.
async fn delete_or_adopt(api: &Cluster, crd: &Crd) -> Result<(), cluster::Error> {
    let is_unused = match scratch::crd_cleanup(crd) {
        CrdCleanup::Delete => true,
        CrdCleanup::Adopt => false,
        CrdCleanup::DeleteIfUnused(kind) => {
            api.list_metadata(kind, "", ListParams::default()).await?.iter().all(|object| scratch_of(object).is_some())
        }
    };
    let id = Kind::Crd.id(&crd.metadata);
    if is_unused { api.delete(&id, &crd.metadata).await } else { adopt(api, &id).await }
}

/// Removes the scratch label from a copied CRD, so that the cleanup keeps the CRD.
pub async fn adopt(api: &Cluster, crd: &Id) -> Result<(), cluster::Error> {
    api.merge(crd, json!({"metadata": {"labels": {SCRATCH_LABEL: null}}}), false).await.map(drop)
}

#[cfg(test)]
pub mod tests {
    use std::sync::Arc;

    use parking_lot::Mutex;

    use super::*;
    use crate::api::PRODUCT;

    #[tokio::test]
    async fn a_reply_that_is_no_object_fails_only_the_request() {
        for reply in [json!([]), json!({"metadata": "text"})] {
            let api = cluster::mock(move |_, path| {
                Some(if path.ends_with("/namespaces") { json!({"metadata": {}}) } else { reply.clone() })
            })
            .await;
            let mut scratch = Scratch::new(&api, "uid");
            scratch.ensure_namespace("shop").await.unwrap();
            let error = scratch.create_copy(&Kind::Pod.within("shop", "web"), &json!({}), false).await.err().unwrap();
            assert!(error.to_string().contains("the answer is not the object asked for"), "{error}");
        }
    }

    #[tokio::test]
    async fn a_users_object_with_a_copy_of_the_label_is_not_cleared() {
        let deleted = Arc::new(Mutex::new(Vec::new()));
        let namespace = |name: &str| {
            let manager = if name == "ours" { PRODUCT } else { "kubectl" };
            let labels = json!({SCRATCH_LABEL: "uid"});
            json!({"metadata": {"name": name, "labels": labels, "managedFields": [{"manager": manager}]}})
        };
        let log = deleted.clone();
        let api = cluster::mock(move |method, path| {
            log.lock().extend((method == "DELETE").then(|| path.to_owned()));
            Some(match path.strip_prefix("/api/v1/namespaces") {
                Some("") => json!({"metadata": {}, "items": [namespace("ours"), namespace("copied")]}),
                Some(name) => namespace(&name[1..]),
                None => json!({"metadata": {}}),
            })
        });
        clear(&api.await, "uid").await.unwrap();
        assert_eq!(*deleted.lock(), ["/api/v1/namespaces/ours"]);
    }

    /// Karmada has a temporary copy of a CRD with these versions, and `objects` is the reply to a list of its kind.
    /// Discovery does not list the kind. Returns the client and the methods of its writes.
    pub async fn with_copied_crd(versions: Value, objects: Option<Value>) -> (Cluster, Arc<Mutex<Vec<String>>>) {
        let metadata =
            json!({"name": "as.x.io", "labels": {SCRATCH_LABEL: "uid"}, "managedFields": [{"manager": PRODUCT}]});
        let spec = json!({"group": "x.io", "names": {"kind": "A", "plural": "as"}, "versions": versions});
        let status = json!({"conditions": [{"type": "Established", "status": "True"}]});
        let crd = json!({"metadata": metadata, "spec": spec, "status": status});
        let writes = Arc::new(Mutex::new(Vec::new()));
        let log = writes.clone();
        let api = cluster::mock(move |method, path| {
            log.lock().extend((method != "GET").then(|| method.to_owned()));
            match path.rsplit('/').next()? {
                "customresourcedefinitions" => Some(json!({"metadata": {}, "items": [crd]})),
                "as.x.io" => Some(crd.clone()),
                "as" => objects.clone().map(|items| json!({"metadata": {}, "items": items})),
                "x.io" => None,
                _ => Some(json!({"metadata": {}})),
            }
        });
        (api.await, writes)
    }

    #[tokio::test]
    async fn a_copied_crd_is_deleted_only_after_a_list_shows_that_it_has_no_users_objects() {
        let object = |manager| {
            let labels = json!({SCRATCH_LABEL: "uid"});
            Some(json!([{"metadata": {"labels": labels, "managedFields": [{"manager": manager}]}}]))
        };
        for (is_served, objects, expected) in [
            (true, Some(json!([])), &["DELETE"][..]),
            (true, object(PRODUCT), &["DELETE"]),
            (true, object("kubectl"), &["PATCH"]),
            (false, None, &["PATCH"]),
            (true, None, &[]),
        ] {
            let (api, writes) = with_copied_crd(json!([{"name": "v1", "served": is_served}]), objects.clone()).await;
            let cleared = clear(&api, "uid").await;
            assert_eq!(*writes.lock(), expected, "{is_served} {objects:?}");
            assert_eq!(cleared.is_err(), expected.is_empty());
        }
    }
}
