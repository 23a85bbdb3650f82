//! Asks Karmada's controller manager for dependencies. It runs all four kinds of interpreter, in the installed
//! version, and from where webhooks can be reached.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use kube::core::params::ListParams;
use kube::core::{DynamicObject, ObjectMeta};
use serde_json::{Value, json};

use crate::api::Reason;
use crate::cluster::{self, AnyObject, Cluster, in_parallel, is_created};
use crate::controller::error::ReconcileError;
use crate::object::{Id, Kind};
use crate::promotion::interpreters::{self, Dependency};
use crate::promotion::scratch::{self, DEPENDENCIES_ANNOTATION, SCRATCH_LABEL};
use crate::promotion::template;
use crate::status::one_line;

/// Without any new answer. It is longer than a webhook may take.
const SILENCE: Duration = Duration::from_secs(45);
const POLL: Duration = Duration::from_millis(100);
const NUDGE: Duration = Duration::from_secs(2);

/// One attempt's namespaces inside Karmada, one for each namespace of the member.
pub struct Scratch<'a> {
    pub api: &'a Cluster,
    pub promotion: &'a str,
    namespaces: BTreeMap<String, ObjectMeta>,
    questions: usize,
}

pub struct DependencyQuery {
    binding: Id,
    /// The object in the member, and the UID of its copy.
    pub about: Id,
    uid: Value,
    pub interpreter: String,
}

impl<'a> Scratch<'a> {
    pub fn new(api: &'a Cluster, promotion: &'a str) -> Self {
        Self { api, promotion, namespaces: BTreeMap::new(), questions: 0 }
    }

    /// Must come before the other calls about an object of this namespace.
    pub async fn open(&mut self, home: &str) -> Result<(), ReconcileError> {
        if !self.namespaces.contains_key(home) {
            let namespace = scratch::namespace(&format!("promotion-{:016x}", fastrand::u64(..)), self.promotion);
            let uid = self.api.create(&namespace, false).await.map_err(ReconcileError::in_karmada)?.uid;
            self.namespaces
                .insert(home.into(), ObjectMeta { name: Some(namespace.id.name), uid, ..ObjectMeta::default() });
        }
        Ok(())
    }

    /// Gives the template as Karmada stores it.
    pub async fn store(&self, id: &Id, template: &Value, dry_run: bool) -> Result<Value, cluster::Error> {
        let copy =
            scratch::copy(id, &template::askable(&id.kind, template), &self.namespaces[id.namespace()], self.promotion);
        let mut stored: Value = match self.api.create_as::<AnyObject>(&copy, dry_run).await {
            // Without a namespace, a template that is reused stands where its copy would.
            Err(error) if error.is("AlreadyExists") => self.api.get_json(&copy.id).await?.ok_or(error)?,
            stored => stored?.into(),
        };
        stored["metadata"]["namespace"] = json!(id.namespace);
        Ok(stored)
    }

    /// `uid` is that of the copy which [`Self::store`] made.
    pub fn question(&mut self, about: &Id, uid: Value, interpreter: String) -> DependencyQuery {
        self.questions += 1;
        let binding = Kind::Binding.within(self.name(about), format!("question-{}", self.questions));
        DependencyQuery { binding, about: about.clone(), uid, interpreter }
    }

    /// Every one must be answered.
    pub async fn ask(&self, questions: &[DependencyQuery]) -> Result<Vec<Vec<Dependency>>, ReconcileError> {
        in_parallel(questions.iter().map(|question| self.pose(question)))
            .await
            .into_iter()
            .collect::<Result<(), _>>()
            .map_err(ReconcileError::in_karmada)?;
        let (mut progress, mut nudged, mut open_before) = (Instant::now(), Instant::now(), questions.len());
        loop {
            let bindings = self.bindings(questions).await?;
            let open: Vec<_> = questions.iter().filter(|question| self.answer(question, &bindings).is_none()).collect();
            let Some(first) = open.first() else {
                return Ok(questions.iter().filter_map(|question| self.answer(question, &bindings)).collect());
            };
            if open.len() < open_before {
                (progress, nudged, open_before) = (Instant::now(), Instant::now(), open.len());
            } else if progress.elapsed() > SILENCE {
                return Err(failure(
                    first,
                    &format!("no answer within {} s; see the log of karmada-controller-manager", SILENCE.as_secs()),
                ));
            } else if nudged.elapsed() > NUDGE {
                self.ensure_none_failed(&open).await?;
                // Karmada may not have known the kind or its interpreter yet.
                for question in open.iter().take(50) {
                    self.nudge(question, bindings.get(&question.binding)).await.map_err(ReconcileError::in_karmada)?;
                }
                nudged = Instant::now();
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// `None` if Karmada has no interpreter for the kind.
    ///
    /// It says nothing then, so silence needs proof: twice over, a later question is answered, and its Event, which
    /// would have followed that of a failure, has arrived.
    pub async fn try_asking(&mut self, question: DependencyQuery) -> Result<Option<Vec<Dependency>>, ReconcileError> {
        self.pose(&question).await.map_err(ReconcileError::in_karmada)?;
        for _ in 0..2 {
            let id = question.about.sibling(Kind::Pod, format!("karmada-install-{}", self.questions));
            let id = Id { namespace: Some(id.namespace().into()), ..id };
            let stored = self.store(&id, &scratch::sentinel(&id), false).await.map_err(ReconcileError::in_karmada)?;
            let sentinel = [self.question(&id, stored["metadata"]["uid"].clone(), "karmada-controller-manager".into())];
            self.ask(&sentinel).await?;
            let bindings = self.bindings(std::slice::from_ref(&question)).await?;
            if let Some(answer) = self.answer(&question, &bindings) {
                return Ok(Some(answer));
            }
            let (asked, succeeded) =
                (Instant::now(), format!("reason=GetDependenciesSucceed,involvedObject.name={}", id.name));
            while self.events(self.name(&id), &succeeded).await?.is_empty() {
                if asked.elapsed() > SILENCE {
                    return Err(failure(&question, "Karmada's Events are too late to tell whether it failed"));
                }
                tokio::time::sleep(POLL).await;
            }
            self.ensure_none_failed(&[&question]).await?;
            self.nudge(&question, bindings.get(&question.binding)).await.map_err(ReconcileError::in_karmada)?;
        }
        Ok(self.answer(&question, &self.bindings(std::slice::from_ref(&question)).await?))
    }

    fn name(&self, about: &Id) -> &str {
        self.namespaces[about.namespace()].name.as_deref().unwrap_or_default()
    }

    async fn pose(&self, question: &DependencyQuery) -> Result<(), cluster::Error> {
        let copy = Id {
            namespace: question.about.namespace.as_ref().map(|_| self.name(&question.about).into()),
            ..question.about.clone()
        };
        let created = self.api.create(&scratch::question(question.binding.clone(), &copy), false).await?;
        self.nudge(question, Some(&created)).await
    }

    async fn nudge(&self, question: &DependencyQuery, seen: Option<&ObjectMeta>) -> Result<(), cluster::Error> {
        let Some(seen) = seen else { return Ok(()) };
        // Whatever else has changed, since Karmada writes the status meanwhile.
        self.api.merge(&question.binding, scratch::nudge(seen), false).await.map(drop)
    }

    async fn bindings(&self, questions: &[DependencyQuery]) -> Result<BTreeMap<Id, ObjectMeta>, ReconcileError> {
        let mut all = BTreeMap::new();
        for namespace in BTreeSet::from_iter(questions.iter().map(|question| question.binding.namespace())) {
            let found = self
                .api
                .list_metadata(Kind::Binding, namespace, ListParams::default())
                .await
                .map_err(ReconcileError::in_karmada)?;
            all.extend(found.into_iter().map(|binding| (Kind::Binding.id(&binding), binding)));
        }
        Ok(all)
    }

    fn answer(&self, question: &DependencyQuery, bindings: &BTreeMap<Id, ObjectMeta>) -> Option<Vec<Dependency>> {
        let annotation = bindings.get(&question.binding)?.annotations.as_ref()?.get(DEPENDENCIES_ANNOTATION)?;
        interpreters::answer(annotation, question.binding.namespace(), question.about.namespace())
    }

    async fn ensure_none_failed(&self, open: &[&DependencyQuery]) -> Result<(), ReconcileError> {
        let by_uid = HashMap::<_, _>::from_iter(open.iter().map(|question| (&question.uid, question)));
        for event in self.events("", "reason=GetDependenciesFailed").await? {
            if let Some(question) = by_uid.get(&event["involvedObject"]["uid"]) {
                // A script's error may quote the object.
                let said = event["message"].as_str().filter(|_| question.about.kind != Kind::Secret);
                return Err(failure(question, &one_line(said.unwrap_or("see the log of karmada-controller-manager"))));
            }
        }
        Ok(())
    }

    async fn events(&self, namespace: &str, fields: &str) -> Result<Vec<Value>, ReconcileError> {
        self.api
            .select(Kind::Event, namespace, ListParams::default().fields(fields))
            .await
            .map_err(ReconcileError::in_karmada)
    }
}

fn failure(question: &DependencyQuery, cause: &str) -> ReconcileError {
    let message = format!("{} gave no dependencies of {}: {cause}", question.interpreter, question.about.in_full());
    ReconcileError::stalled(Reason::InterpreterFailed, message)
}

/// The UID of the promotion that made this temporary object. The label alone is no proof, because people copy it.
pub fn scratch_of(object: &ObjectMeta) -> Option<&str> {
    object.labels.as_ref()?.get(SCRATCH_LABEL).filter(|_| is_created(object)).map(String::as_str)
}

/// Deletes what the promotion's attempts have left. Returns whether all of it is gone.
pub async fn clear(api: &Cluster, promotion: &str) -> Result<bool, cluster::Error> {
    let (labels, mut is_gone) = (format!("{SCRATCH_LABEL}={promotion}"), true);
    for kind in [Kind::ClusterPolicy, Kind::Namespace] {
        let labelled = api.list_metadata(kind.clone(), "", ListParams::default().labels(&labels)).await?;
        for left in labelled.iter().filter(|left| scratch_of(left).is_some()) {
            api.delete_if(&kind.id(left), |live| scratch_of(live) == Some(promotion)).await?;
            is_gone = false;
        }
    }
    let mut crds: Vec<DynamicObject> = api.list(Kind::Crd, "", &labels).await?;
    crds.retain(|crd| scratch_of(&crd.metadata).is_some());
    for crd in crds {
        is_gone = false;
        let (id, spec) = (Kind::Crd.id(&crd.metadata), &crd.data["spec"]);
        if crd.metadata.deletion_timestamp.is_some() {
            continue;
        }
        let [group, plural] = [&spec["group"], &spec["names"]["plural"]].map(|text| text.as_str().unwrap_or_default());
        let others = match api.preferred(group, plural).await? {
            Some(kind) => {
                api.list_metadata(kind, "", ListParams::default().labels(&format!("!{SCRATCH_LABEL}"))).await?
            }
            None => Vec::new(),
        };
        // Someone has begun to use it.
        if others.is_empty() { api.delete(&id, &crd.metadata).await? } else { adopt(api, &id).await? }
    }
    Ok(is_gone)
}

/// Makes a CRD one to keep.
pub async fn adopt(api: &Cluster, crd: &Id) -> Result<(), cluster::Error> {
    api.merge(crd, json!({"metadata": {"labels": {SCRATCH_LABEL: null}}}), false).await.map(drop)
}

#[cfg(test)]
mod tests {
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
            scratch.open("shop").await.unwrap();
            let error = scratch.store(&Kind::Pod.within("shop", "web"), &json!({}), false).await.unwrap_err();
            assert!(error.to_string().contains("the answer is not the object asked for"), "{error}");
        }
    }

    #[tokio::test]
    async fn a_users_object_with_a_copy_of_the_label_is_not_cleared() {
        let deleted = Arc::new(Mutex::new(Vec::new()));
        let namespace = |name: &str| {
            let manager = if name == "ours" { PRODUCT } else { "kubectl" };
            json!({"metadata": {"name": name, "labels": {SCRATCH_LABEL: "uid"}, "managedFields": [{"manager": manager}]}})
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
}
