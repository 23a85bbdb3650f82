//! Finds everything that a promotion needs, and what would become of each object. It only reads the member.

mod copies;
mod kinds;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::Value;

use super::scratch::Scratch;
use crate::api::ObjectOutcome::{Absent, Conflict, Failed, Planned, Promoted, Reused, Skipped};
use crate::api::{KarmadaPromotion, Reason};
use crate::cluster::{Cluster, Kinds, in_parallel};
use crate::controller::error::ReconcileError;
use crate::desired::Invalid;
use crate::desired::provider::parse_selector;
use crate::memory;
use crate::object::{Id, Kind, to_json};
use crate::promotion::interpreters::{self, Dependency, Interpreter, Registered};
use crate::promotion::{Entry, IncludedBy, Placement, policy, template};
use copies::existing;

const MAX_OBJECTS: usize = 5000;
const MAX_BYTES: usize = 64 << 20;
/// Between two checks of the size.
const READ_AT_ONCE: usize = 64;

struct Walk<'a, 'b> {
    member: &'a Cluster,
    in_member: Kinds<'a>,
    in_karmada: Kinds<'b>,
    scratch: &'a mut Scratch<'b>,
    policy: String,
    registered: Registered,
    /// What asking has shown of the kinds that may have a bundled script.
    bundled: BTreeMap<Kind, Interpreter>,
    entries: &'a mut Vec<Entry>,
    seen: BTreeSet<Id>,
    /// The copied CRDs that have had their time to be served.
    awaited: BTreeSet<Id>,
    /// The member's objects that a list has brought along.
    listed: BTreeMap<Id, Value>,
    /// For the objects that Karmada has applied: the UID of their template.
    sources: BTreeMap<Id, Value>,
    bytes: usize,
}

/// Goes level by level, so that each request of a level can be made at once.
pub async fn run(
    promotion: &KarmadaPromotion,
    member: &Cluster,
    scratch: &mut Scratch<'_>,
    entries: &mut Vec<Entry>,
) -> Result<(), ReconcileError> {
    let api = scratch.api;
    let (customizations, webhooks) =
        tokio::try_join!(api.list(Kind::Customization, "", ""), api.list(Kind::InterpreterWebhooks, "", ""))
            .map_err(ReconcileError::in_karmada)?;
    let mut walk =
        Walk::new(member, scratch, policy::name(promotion), Registered { customizations, webhooks }, entries);
    walk.select(promotion).await?;
    let mut done = 0;
    while done < walk.entries.len() {
        let level = done..walk.entries.len();
        done = level.end;
        let batches =
            Vec::from_iter(level.clone().step_by(READ_AT_ONCE).map(|start| start..level.end.min(start + READ_AT_ONCE)));
        for batch in &batches {
            walk.read(batch.clone()).await?;
        }
        walk.listed.clear();
        for batch in batches {
            walk.compare(batch).await?;
            walk.ensure_within_limits()?;
        }
        walk.expand(level).await?;
    }
    walk.spare_autoscalers().await
}

impl<'a, 'b> Walk<'a, 'b> {
    fn new(
        member: &'a Cluster,
        scratch: &'a mut Scratch<'b>,
        policy: String,
        registered: Registered,
        entries: &'a mut Vec<Entry>,
    ) -> Self {
        Self {
            member,
            in_member: Kinds::of(member),
            in_karmada: Kinds::of(scratch.api),
            scratch,
            policy,
            registered,
            bundled: BTreeMap::new(),
            entries,
            seen: BTreeSet::new(),
            awaited: BTreeSet::new(),
            listed: BTreeMap::new(),
            sources: BTreeMap::new(),
            bytes: 0,
        }
    }

    async fn select(&mut self, promotion: &KarmadaPromotion) -> Result<(), ReconcileError> {
        for (index, one) in promotion.spec.resources.iter().enumerate() {
            let field = format!("resources[{index}]");
            let Some(served) =
                self.in_member.find(&one.api_version, &one.kind).await.map_err(ReconcileError::in_member)?
            else {
                let message = format!(
                    "spec.{field}: the member serves no {} in {}; correct kind or apiVersion",
                    one.kind, one.api_version
                );
                return Err(ReconcileError::stalled(Reason::NotInMember, message));
            };
            if served.namespaced != one.namespace.is_some() {
                let remedy =
                    if served.namespaced { "this kind has one; name it" } else { "this kind has none; remove it" };
                return Err(Invalid::new(format!("{field}.namespace"), remedy).into());
            }
            let id = Id { namespace: one.namespace.clone(), ..served.kind.named(one.name.clone().unwrap_or_default()) };
            let labels = parse_selector(&format!("{field}.selector"), one.selector.as_ref())?.to_string();
            self.add_all(id, &labels, IncludedBy::Spec(index)).await?;
        }
        if self.entries.is_empty() {
            return Err(ReconcileError::stalled(
                Reason::NotInMember,
                "spec.resources selects nothing in the member; correct the namespace or the labels",
            ));
        }
        Ok(())
    }

    /// The object `id`; or, if that has no name, all of its kind and namespace that have the labels.
    async fn add_all(&mut self, id: Id, labels: &str, included_by: IncludedBy) -> Result<(), ReconcileError> {
        if !id.name.is_empty() {
            return self.add(id, included_by);
        }
        for object in self
            .member
            .list::<Value>(id.kind.clone(), id.namespace(), labels)
            .await
            .map_err(ReconcileError::in_member)?
        {
            let id = id.sibling(id.kind.clone(), object["metadata"]["name"].as_str().unwrap_or_default());
            self.add(id.clone(), included_by)?;
            self.listed.insert(id, object);
        }
        Ok(())
    }

    /// Each object is taken once, which also ends any cycle.
    fn add(&mut self, id: Id, included_by: IncludedBy) -> Result<(), ReconcileError> {
        if self.seen.insert(id.clone()) {
            self.entries.push(Entry {
                id,
                included_by,
                outcome: Planned,
                message: None,
                template: Value::Null,
                placement: Placement::Ours,
            });
        }
        self.ensure_within_limits()
    }

    fn ensure_within_limits(&self) -> Result<(), ReconcileError> {
        if self.entries.len() > MAX_OBJECTS || self.bytes > MAX_BYTES {
            let remedy = format!(
                "it leads to more than {MAX_OBJECTS} objects or {} MiB; promote them in parts",
                MAX_BYTES >> 20
            );
            return Err(Invalid::new("resources", remedy).into());
        }
        Ok(memory::ensure_room_to_keep(0)?)
    }

    fn having(&self, level: Range<usize>, test: impl Fn(&Entry) -> bool) -> Vec<usize> {
        level.filter(|index| test(&self.entries[*index])).collect()
    }

    async fn read(&mut self, level: Range<usize>) -> Result<(), ReconcileError> {
        let due = self.having(level, |entry| entry.placement == Placement::Ours);
        let member = self.member;
        let reads = due.iter().map(|index| {
            let id = &self.entries[*index].id;
            let known = self.listed.remove(id);
            async move { if known.is_some() { Ok(known) } else { member.get::<Value>(id).await } }
        });
        let objects = in_parallel(reads).await;
        for (index, object) in due.into_iter().zip(objects) {
            let entry = &mut self.entries[index];
            let Some(object) = object.map_err(ReconcileError::in_member)? else {
                entry.conclude(if entry.parent().is_some() { Absent } else { Failed }, "the member has no such object");
                continue;
            };
            if let Some(reason) = template::reason_to_skip(&entry.id, &object) {
                entry.conclude(Skipped, reason);
            }
            let source = object["metadata"]["annotations"]["resourcetemplate.karmada.io/uid"].clone();
            entry.template = template::of(&entry.id.kind, object);
            self.sources.insert(entry.id.clone(), source);
            self.bytes += to_json(&entry.template).len();
        }
        self.ensure_within_limits()
    }

    /// With what Karmada has under the same name.
    async fn compare(&mut self, level: Range<usize>) -> Result<(), ReconcileError> {
        // Karmada sends a dependency along if it has one of that name, also over one that is skipped here.
        let is_sent_along = |entry: &Entry| {
            entry.outcome == Skipped && matches!(entry.included_by, IncludedBy::Entry { declared: true, .. })
        };
        let mut due = Vec::new();
        for index in
            self.having(level, |entry| !entry.template.is_null() && (entry.outcome == Planned || is_sent_along(entry)))
        {
            due.extend(self.ensure_kind(index).await?.then_some(index));
        }
        let api = self.scratch.api;
        let found = in_parallel(due.iter().map(|index| existing(api, &self.entries[*index].id))).await;
        for (index, found) in due.into_iter().zip(found) {
            let entry = &mut self.entries[index];
            let Some(found) = found.map_err(ReconcileError::in_karmada)? else { continue };
            let claimant = policy::claimant(&found).map(|(name, is_cluster_wide)| (name.to_owned(), is_cluster_wide));
            let is_ours = claimant == Some((self.policy.clone(), true));
            let is_its_source = self.sources.get(&entry.id) == Some(&found["metadata"]["uid"]);
            let theirs = template::of(&entry.id.kind, found);
            let differences = template::differences(&entry.template, &theirs);
            if !(differences.is_empty() || is_ours || is_its_source || entry.id.kind == Kind::Namespace) {
                entry.conclude(Conflict, format!("Karmada's template differs in {}", template::describe(&differences)));
            } else if entry.outcome == Planned {
                (entry.outcome, entry.template) = (if is_ours { Promoted } else { Reused }, theirs);
                match claimant.filter(|_| !is_ours) {
                    Some((name, _)) if entry.parent().is_none() && !is_its_source => {
                        entry.conclude(Failed, format!("the policy {name} has its template, and has not placed it here; add the cluster to that policy"));
                    }
                    Some((name, _)) => {
                        (entry.placement, entry.message) =
                            (Placement::Borrowed, Some(format!("the policy {name} places it")))
                    }
                    // Karmada sends it to every member by itself, or someone has said that it should not.
                    None if entry.id.kind == Kind::Namespace && !is_ours => entry.placement = Placement::None,
                    None => {}
                }
            }
        }
        Ok(())
    }

    /// Adds what the level's objects depend on.
    async fn expand(&mut self, level: Range<usize>) -> Result<(), ReconcileError> {
        let due = self.having(level, |entry| entry.outcome >= Reused && !entry.template.is_null());
        let mut stored = Vec::new();
        for batch in due.chunks(READ_AT_ONCE) {
            stored.extend(self.store(batch).await?);
            self.ensure_within_limits()?;
        }
        let (mut asked, mut questions, mut answers) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (index, uid) in stored {
            let id = self.entries[index].id.clone();
            match self.interpreter(&id.kind) {
                Interpreter::None => {}
                Interpreter::Known(name) => {
                    questions.push(self.scratch.question(&id, uid, name));
                    asked.push(index);
                }
                Interpreter::PerhapsBundled => {
                    let question = self.scratch.question(&id, uid, interpreters::own(&id.kind));
                    let answer = self.scratch.try_asking(question).await?;
                    let interpreter =
                        answer.as_ref().map_or(Interpreter::None, |_| Interpreter::Known(interpreters::own(&id.kind)));
                    self.bundled.insert(id.kind, interpreter);
                    answers.extend(answer.map(|answer| (index, answer)));
                }
            }
        }
        answers.extend(asked.into_iter().zip(self.scratch.ask(&questions).await?));

        for index in due {
            let Entry { id, template, message, .. } = &mut self.entries[index];
            let (id, undeclared) = (id.clone(), interpreters::undeclared(id, template));
            if self.bundled.get(&id.kind) == Some(&Interpreter::None) {
                message.get_or_insert_with(|| {
                    "Karmada has no interpreter for this kind, so it knows of no dependencies".into()
                });
            }
            match &id.namespace {
                Some(namespace) => {
                    self.add(Kind::Namespace.named(namespace), IncludedBy::Entry { index, declared: false })?
                }
                // Its copy stands where its template will.
                None => drop(existing(self.scratch.api, &id).await.map_err(ReconcileError::in_karmada)?),
            }
            let declared = answers.remove(&index).unwrap_or_default().into_iter().map(|dependency| (dependency, true));
            for (dependency, declared) in
                declared.chain(undeclared.into_iter().map(|dependency| (dependency, false))).collect::<Vec<_>>()
            {
                self.add_dependency(&id, dependency, IncludedBy::Entry { index, declared }).await?;
            }
        }
        Ok(())
    }

    fn interpreter(&self, kind: &Kind) -> Interpreter {
        self.bundled.get(kind).cloned().unwrap_or_else(|| self.registered.interpreter(kind))
    }

    async fn add_dependency(
        &mut self,
        of: &Id,
        wanted: Dependency,
        included_by: IncludedBy,
    ) -> Result<(), ReconcileError> {
        let served = self.in_member.find(&wanted.api_version, &wanted.kind).await.map_err(ReconcileError::in_member)?;
        let namespace = Some(wanted.namespace).filter(|name| !name.is_empty()).or(of.namespace.clone());
        let lacking = match served {
            Some(served) if !served.namespaced || namespace.is_some() => {
                let id = Id { namespace: namespace.filter(|_| served.namespaced), ..served.kind.named(wanted.name) };
                let labels =
                    parse_selector("labelSelector", wanted.label_selector.as_ref().filter(|_| id.name.is_empty()));
                let refused = |invalid: Invalid| {
                    format!("a dependency of {} has a bad {}: {}", of.in_full(), invalid.field, invalid.remedy)
                };
                let labels = labels
                    .map_err(|invalid| ReconcileError::stalled(Reason::InterpreterFailed, refused(invalid)))?
                    .to_string();
                return self.add_all(id, &labels, included_by).await;
            }
            Some(_) => "the interpreter names no namespace for it",
            None => "the member does not serve this kind",
        };
        let known = self.entries.len();
        self.add(
            Id { namespace, ..Kind::from([wanted.api_version, wanted.kind, String::new()]).named(wanted.name) },
            included_by,
        )?;
        self.entries[known..].iter_mut().for_each(|entry| entry.conclude(Absent, lacking));
        Ok(())
    }

    /// Karmada would put back the number of replicas each time that an autoscaler in the member changes it.
    async fn spare_autoscalers(&mut self) -> Result<(), ReconcileError> {
        let is_scalable = |entry: &Entry| entry.outcome == Planned && entry.template["spec"]["replicas"].is_number();
        let namespaces: BTreeSet<_> = self
            .entries
            .iter()
            .filter(|entry| is_scalable(entry))
            .filter_map(|entry| entry.id.namespace.clone())
            .collect();
        for namespace in namespaces {
            let autoscalers: Vec<Value> =
                self.member.list(Kind::Autoscaler, &namespace, "").await.map_err(ReconcileError::in_member)?;
            let targets = autoscalers.iter().map(|autoscaler| &autoscaler["spec"]["scaleTargetRef"]);
            let targets =
                BTreeSet::from_iter(targets.filter_map(|target| target["kind"].as_str().zip(target["name"].as_str())));
            for entry in self.entries.iter_mut().filter(|entry| is_scalable(entry) && entry.id.namespace() == namespace)
            {
                if targets.contains(&(entry.id.kind.name(), &entry.id.name)) {
                    entry.template["metadata"]["labels"][policy::RETAIN_REPLICAS] = "true".into();
                    entry.message = Some(match entry.id.kind {
                        Kind::Deployment => "its replicas stay with the member's autoscaler".into(),
                        _ => "Karmada will undo what the member's autoscaler does, unless an interpreter retains the replicas".into(),
                    });
                }
            }
        }
        Ok(())
    }
}
