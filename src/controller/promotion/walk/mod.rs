//! Walks the dependency graph of a promotion, and decides the outcome of each object. The walk writes nothing to the
//! member. In Karmada, it creates temporary objects.

mod copies;
mod kinds;
mod namespaces;
mod notes;
mod state;

use std::collections::BTreeMap;
use std::ops::Range;

use super::scratch::Scratch;
use crate::api::ObjectOutcome::{Absent, Failed, Planned, Reused, Skipped};
use crate::api::{KarmadaPromotion, Reason};
use crate::cluster::{Cluster, in_parallel};
use crate::controller::error::{in_karmada, in_member};
use crate::desired::Invalid;
use crate::desired::provider::parse_selector;
use crate::object::{Id, Kind, to_json};
use crate::progress::Error;
use crate::promotion::interpreters::{self, Dependency, Interpreter, Registered};
use crate::promotion::notes::{about_fields, about_manager};
use crate::promotion::template::{self, LiveObject};
use crate::promotion::{Entry, IncludedBy, Placement, existing, obstacles, policy, services};
use copies::{create_copies, read_template};
use kinds::ensure_kind;
use state::Walk;

/// The number of objects to process between two checks of the limits.
const BATCH_SIZE: usize = 64;
/// Karmada puts this annotation on each object that it applies in a member.
const TEMPLATE_UID: &str = "resourcetemplate.karmada.io/uid";

/// The walk is breadth-first, so that the requests of one level can run in parallel.
pub async fn run(
    promotion: &KarmadaPromotion,
    member: &Cluster,
    scratch: &mut Scratch<'_>,
    entries: &mut Vec<Entry>,
) -> Result<(), Error> {
    let api = scratch.api;
    let (customizations, webhooks) =
        tokio::try_join!(api.list(Kind::Customization, "", ""), api.list(Kind::InterpreterWebhooks, "", ""))
            .map_err(in_karmada)?;
    let mut walk =
        Walk::new(member, scratch, policy::name(promotion), Registered { customizations, webhooks }, entries);
    select(&mut walk, promotion).await?;
    let mut done = 0;
    while done < walk.entries.len() {
        let level = done..walk.entries.len();
        done = level.end;
        let batches =
            Vec::from_iter(level.clone().step_by(BATCH_SIZE).map(|start| start..level.end.min(start + BATCH_SIZE)));
        for batch in &batches {
            read_from_member(&mut walk, batch.clone()).await?;
        }
        walk.listed.clear();
        for batch in batches {
            compare_with_karmada(&mut walk, batch).await?;
            walk.ensure_within_limits()?;
        }
        add_dependencies(&mut walk, level).await?;
    }
    obstacles::check_names(walk.entries);
    notes::name_overrides(&mut walk).await?;
    notes::list_claims(&mut walk).await?;
    notes::retain_autoscaled_replicas(&mut walk).await
}

async fn select(walk: &mut Walk<'_, '_>, promotion: &KarmadaPromotion) -> Result<(), Error> {
    for (index, resource) in promotion.spec.resources.iter().enumerate() {
        let field = format!("resources[{index}]");
        let Some(served) = walk.in_member.find(&resource.api_version, &resource.kind).await.map_err(in_member)? else {
            let message = format!(
                "spec.{field}: the member serves no {} in {}; correct kind or apiVersion",
                resource.kind, resource.api_version
            );
            return Err(Error::stalled(Reason::NotInMember, message));
        };
        if served.namespaced != resource.namespace.is_some() {
            let remedy = if served.namespaced {
                "this kind is namespaced; set the namespace"
            } else {
                "this kind is cluster-scoped; remove the namespace"
            };
            return Err(Invalid::new(format!("{field}.namespace"), remedy).into());
        }
        let name = resource.name.clone().unwrap_or_default();
        let id = Id { namespace: resource.namespace.clone(), ..served.kind.named(name) };
        let labels = parse_selector(&format!("{field}.selector"), resource.selector.as_ref())?.to_string();
        add_all(walk, id, &labels, IncludedBy::Spec(index)).await?;
    }
    namespaces::select(walk, &promotion.spec.namespaces).await?;
    if walk.entries.is_empty() {
        return Err(Error::stalled(
            Reason::NotInMember,
            "spec.resources selects nothing in the member; correct the namespace or the labels",
        ));
    }
    Ok(())
}

/// Adds the object `id`. If `id` has no name, adds all objects of its kind and namespace that match `labels`.
async fn add_all(walk: &mut Walk<'_, '_>, id: Id, labels: &str, included_by: IncludedBy) -> Result<(), Error> {
    if !id.name.is_empty() {
        return walk.add(id, included_by);
    }
    let objects = walk.member.list::<LiveObject>(id.kind.clone(), id.namespace(), labels).await;
    for object in objects.map_err(in_member)? {
        let id = id.sibling(id.kind.clone(), object.metadata.name.clone().unwrap_or_default());
        walk.add(id.clone(), included_by)?;
        walk.listed.insert(id, object);
    }
    Ok(())
}

async fn read_from_member(walk: &mut Walk<'_, '_>, level: Range<usize>) -> Result<(), Error> {
    let indexes = walk.indexes_where(level, |entry| entry.placement == Placement::Ours);
    let member = walk.member;
    let reads = indexes.iter().map(|index| {
        let id = &walk.entries[*index].id;
        let known = walk.listed.remove(id);
        async move { if known.is_some() { Ok(known) } else { member.get(id).await } }
    });
    let objects = in_parallel(reads).await;
    for (index, object) in indexes.into_iter().zip(objects) {
        let entry = &mut walk.entries[index];
        let Some(object) = object.map_err(in_member)? else {
            entry.exclude(if entry.parent().is_some() { Absent } else { Failed }, "the member has no such object");
            continue;
        };
        if let Some(reason) = template::reason_to_skip(&entry.id, &object) {
            entry.exclude(Skipped, reason);
        }
        entry.applied_from = object.metadata.annotations.as_ref().and_then(|all| all.get(TEMPLATE_UID)).cloned();
        entry.notes.extend(about_manager(&object.metadata));
        entry.template = template::of(&entry.id.kind, object);
        entry.notes.extend(about_fields(&entry.id.kind, &entry.template));
        walk.bytes += to_json(&entry.template).len();
    }
    walk.ensure_within_limits()
}

/// Compares each object with the template of the same name in Karmada.
async fn compare_with_karmada(walk: &mut Walk<'_, '_>, level: Range<usize>) -> Result<(), Error> {
    // If Karmada has a template for a declared dependency, it propagates that template. This overwrites the
    // member's object even if the walk skips it.
    let is_propagated_anyway = |entry: &Entry| {
        entry.outcome == Skipped && matches!(entry.included_by, IncludedBy::Entry { declared: true, .. })
    };
    let is_compared =
        |entry: &Entry| !entry.template.is_null() && (entry.outcome == Planned || is_propagated_anyway(entry));
    let mut indexes = Vec::new();
    for index in walk.indexes_where(level, is_compared) {
        indexes.extend(ensure_kind(walk, index).await?.then_some(index));
    }
    let api = walk.scratch.api;
    let found = in_parallel(indexes.iter().map(|index| read_template(api, &walk.entries[*index].id))).await;
    for (index, found) in indexes.into_iter().zip(found) {
        if let Some(found) = found.map_err(in_karmada)? {
            existing::decide(&mut walk.entries[index], found, &walk.policy);
        }
    }
    Ok(())
}

/// Adds the dependencies of the level's objects.
async fn add_dependencies(walk: &mut Walk<'_, '_>, level: Range<usize>) -> Result<(), Error> {
    let indexes = walk.indexes_where(level, |entry| entry.outcome >= Reused && !entry.template.is_null());
    let mut stored = Vec::new();
    for batch in indexes.chunks(BATCH_SIZE) {
        stored.extend(create_copies(walk, batch).await?);
        walk.ensure_within_limits()?;
    }
    let holds_ports = |entry: &&Entry| services::has_node_ports(&entry.id.kind, &entry.template);
    let with_ports = indexes.iter().map(|index| &walk.entries[*index]).filter(holds_ports);
    let with_ports = Vec::from_iter(with_ports.map(|entry| entry.id.clone()));
    let mut answers = query_dependencies(walk, stored).await?;
    // These copies hold the node ports that the templates need.
    for deleted in in_parallel(with_ports.iter().map(|id| walk.scratch.delete_copy(id))).await {
        deleted.map_err(in_karmada)?;
    }

    for index in indexes {
        let Entry { id, template, message, .. } = &mut walk.entries[index];
        let (id, undeclared) = (id.clone(), interpreters::undeclared(id, template));
        if walk.bundled.get(&id.kind) == Some(&Interpreter::None) {
            message.get_or_insert_with(|| {
                "Karmada has no interpreter for this kind, so it knows of no dependencies".into()
            });
        }
        match &id.namespace {
            Some(namespace) => {
                walk.add(Kind::Namespace.named(namespace), IncludedBy::Entry { index, declared: false })?
            }
            // Delete the copy of a cluster-scoped object. It has the name that the template needs.
            None => drop(read_template(walk.scratch.api, &id).await.map_err(in_karmada)?),
        }
        let declared = answers.remove(&index).unwrap_or_default().into_iter().map(|dependency| (dependency, true));
        for (dependency, declared) in
            declared.chain(undeclared.into_iter().map(|dependency| (dependency, false))).collect::<Vec<_>>()
        {
            add_dependency(walk, &id, dependency, IncludedBy::Entry { index, declared }).await?;
        }
    }
    Ok(())
}

/// Takes the entries' indexes with the UIDs of their copies. Returns Karmada's answers by index.
async fn query_dependencies(
    walk: &mut Walk<'_, '_>,
    copies: Vec<(usize, Option<String>)>,
) -> Result<BTreeMap<usize, Vec<Dependency>>, Error> {
    let (mut queried, mut queries, mut answers) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (index, uid) in copies {
        let id = walk.entries[index].id.clone();
        match walk.interpreter(&id.kind) {
            Interpreter::None => {}
            Interpreter::Known(name) => {
                queries.push(walk.scratch.new_query(&id, uid, name));
                queried.push(index);
            }
            Interpreter::MaybeBundled => {
                let query = walk.scratch.new_query(&id, uid, interpreters::built_in_name(&id.kind));
                let answer = walk.scratch.try_query(query).await?;
                let interpreter = answer
                    .as_ref()
                    .map_or(Interpreter::None, |_| Interpreter::Known(interpreters::built_in_name(&id.kind)));
                walk.bundled.insert(id.kind, interpreter);
                answers.extend(answer.map(|answer| (index, answer)));
            }
        }
    }
    answers.extend(queried.into_iter().zip(walk.scratch.run_queries(&queries).await?));
    Ok(answers)
}

async fn add_dependency(
    walk: &mut Walk<'_, '_>,
    of: &Id,
    wanted: Dependency,
    included_by: IncludedBy,
) -> Result<(), Error> {
    let served = walk.in_member.find(&wanted.api_version, &wanted.kind).await.map_err(in_member)?;
    let namespace = Some(wanted.namespace).filter(|name| !name.is_empty()).or(of.namespace.clone());
    let cause = match served {
        Some(served) if !served.namespaced || namespace.is_some() => {
            let id = Id { namespace: namespace.filter(|_| served.namespaced), ..served.kind.named(wanted.name) };
            let labels = parse_selector("labelSelector", wanted.label_selector.as_ref().filter(|_| id.name.is_empty()));
            let refused = |invalid: Invalid| {
                format!("a dependency of {} has a bad {}: {}", of.with_namespace(), invalid.field, invalid.remedy)
            };
            let labels =
                labels.map_err(|invalid| Error::stalled(Reason::InterpreterFailed, refused(invalid)))?.to_string();
            return add_all(walk, id, &labels, included_by).await;
        }
        Some(_) => "the interpreter names no namespace for it",
        None => "the member does not serve this kind",
    };
    let known = walk.entries.len();
    walk.add(
        Id { namespace, ..Kind::from([wanted.api_version, wanted.kind, String::new()]).named(wanted.name) },
        included_by,
    )?;
    walk.entries[known..].iter_mut().for_each(|entry| entry.exclude(Absent, cause));
    Ok(())
}
