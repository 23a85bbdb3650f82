//! The controller of `KarmadaMemberSource`. It creates a KarmadaMember for each matching kubeconfig Secret.

mod members;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use kube::ResourceExt;
use kube::core::params::ListParams;

use super::context::Context;
use super::reconcile::{Reconcile, Reconciled, StatusBuilder};
use crate::api::{ClusterNote, KarmadaMember, KarmadaMemberSource, KarmadaMemberSourceStatus, Reason, Summary};
use crate::cluster::{self, Applier, Place, Receipts, in_parallel};
use crate::decide::source::{ORIGIN_ANNOTATION, poll_interval};
use crate::desired::provider::{DesiredSource, Found};
use crate::object::{Digest, Id, Kind, Seen};
use crate::ownership::{Owner, drift_hash};
use crate::progress::{Error, NotReady, Outcome, Progress, done};
use crate::render::member::sourced::SOURCE_LABEL;
use members::{Members, Note};

const MAX_NOTES: usize = 50;

#[derive(Default)]
pub struct ResourceCache {
    receipts: Arc<Receipts>,
    applier: Option<Arc<Applier>>,
    secrets: members::SecretCache,
    /// A digest of the Secrets and the notes, and when it last changed.
    last_change: Option<(Digest, Instant)>,
}

impl Reconcile for KarmadaMemberSource {
    const KIND: Kind = Kind::Source;
    type ResourceCache = ResourceCache;
    type Status = KarmadaMemberSourceStatus;

    fn summary(status: &mut KarmadaMemberSourceStatus) -> &mut Summary {
        &mut status.summary
    }

    fn receipts(cache: &ResourceCache) -> Option<&Receipts> {
        Some(&cache.receipts)
    }

    async fn reconcile(
        &mut self,
        context: &Context,
        builder: &mut StatusBuilder<'_, KarmadaMemberSourceStatus>,
        cache: &mut ResourceCache,
    ) -> Outcome<Reconciled> {
        let id = builder.id;
        if self.metadata.deletion_timestamp.is_some() {
            return Ok(Progress::Done(Reconciled::Gone));
        }
        let desired = DesiredSource::new(self)?;
        ensure_namespaces_allowed(context, id, &desired)?;
        subscribe(context, id, desired.clone());

        let owner = Owner::Resource(Kind::Source, id.name.clone());
        let applier = cache
            .applier
            .get_or_insert_with(|| Applier::new(context.host.clone(), owner, Place::Host, &cache.receipts).into())
            .clone();
        let (secrets, existing) = tokio::try_join!(find_secrets(context, &desired), list_members(id, &applier))?;
        let found = group_by_member(secrets, &existing);
        let is_found = |secret: &Id| found.values().flatten().any(|found| Kind::Secret.id(&found.secret) == *secret);
        cache.secrets.lock().retain(|secret, _| is_found(secret));
        let view = existing.values().map(|member| {
            (Kind::Member.id(&member.metadata), Seen { drift_hash: drift_hash(&member.metadata), state: () }.into())
        });
        let members = Members {
            context,
            source: self,
            desired: &desired,
            applier: &applier,
            view: view.collect(),
            secrets: &cache.secrets,
            receipts: &cache.receipts,
            now: builder.now,
        };

        // New clusters come first, so that a large fleet does not delay them.
        let names: Vec<_> = found.keys().filter(|name| !existing.contains_key(*name)).chain(existing.keys()).collect();
        let results = in_parallel(
            names
                .iter()
                .map(|name| members.reconcile(found.get(*name).map_or(&[], Vec::as_slice), existing.get(*name))),
        )
        .await;
        let message = done!(update_status(&mut builder.status, names.into_iter().zip(results), &existing));
        let origins = Vec::from_iter(found.values().flatten().map(Found::origin));
        let seen = Digest::of(&(origins, &builder.status.notes));
        cache.last_change.take_if(|(earlier, _)| *earlier != seen);
        let unchanged_for = cache.last_change.get_or_insert((seen, Instant::now())).1.elapsed();
        let is_waiting = !builder.status.notes.is_empty() || found.keys().any(|name| !existing.contains_key(name));
        Ok(Progress::Done(Reconciled::Ready(message, is_waiting.then(|| poll_interval(unchanged_for)))))
    }
}

/// Returns the source's own KarmadaMembers by name.
async fn list_members(id: &Id, applier: &Applier) -> Result<BTreeMap<String, KarmadaMember>, cluster::Error> {
    let label = format!("{SOURCE_LABEL}={}", id.name);
    let labelled: Vec<KarmadaMember> = applier.cluster.list(Kind::Member, id.namespace(), &label).await?;
    let owned = labelled.into_iter().filter(|member| applier.owner.owns(&member.metadata));
    Ok(owned.map(|member| (member.name_any(), member)).collect())
}

/// An existing member keeps its name when `memberName` changes, because a new name would unjoin its cluster.
fn group_by_member(secrets: Vec<Found>, existing: &BTreeMap<String, KarmadaMember>) -> BTreeMap<String, Vec<Found>> {
    let names_by_origin: BTreeMap<_, _> = existing
        .iter()
        .filter_map(|(name, member)| Some((member.annotations().get(ORIGIN_ANNOTATION)?, name)))
        .collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for mut found in secrets {
        found.member = names_by_origin.get(&found.origin()).map_or(found.member, |name| (*name).clone());
        groups.entry(found.member.clone()).or_default().push(found);
    }
    groups
}

/// Sets the number of members and the notes. Returns a summary, or the first failure.
fn update_status<'a>(
    status: &mut KarmadaMemberSourceStatus,
    results: impl Iterator<Item = (&'a String, Outcome<Note>)>,
    existing: &BTreeMap<String, KarmadaMember>,
) -> Outcome<String> {
    let (mut count, mut notes, mut failures) = (0, Vec::new(), Vec::new());
    for (name, result) in results {
        count += i32::from(existing.contains_key(name) || matches!(result, Ok(Progress::Done(Note::Applied))));
        if let Some(mut not_ready) = NotReady::of(&result) {
            notes.push(ClusterNote { name: name.clone(), message: not_ready.message.clone() });
            not_ready.message = format!("cluster {name}: {}", not_ready.message);
            failures.push(not_ready);
        } else if let Note::Waiting(message) = done!(result) {
            notes.push(ClusterNote { name: name.clone(), message });
        }
    }
    let message = format!("the source has {count} members; {} clusters have a note in status.notes", notes.len());
    notes.sort_by(|one, other| one.name.cmp(&other.name));
    notes.truncate(MAX_NOTES);
    (status.members, status.notes) = (Some(count), notes);
    failures.into_iter().next().map_or(Ok(Progress::Done(message)), NotReady::into_outcome)
}

fn ensure_namespaces_allowed(context: &Context, id: &Id, desired: &DesiredSource) -> Result<(), Error> {
    let grants = &context.settings.source_namespaces;
    let mut others = desired.namespaces.iter().filter(|wanted| wanted.only() != Some(id.namespace()));
    let Some(refused) = others.find(|wanted| !grants.iter().any(|grant| grant.allows(id.namespace(), wanted))) else {
        return Ok(());
    };
    let message = format!(
        "spec.namespaces: {0} is not allowed; remove it, or run the operator with --source-namespaces={1}={0}",
        refused.0,
        id.namespace()
    );
    Err(Error::stalled(Reason::NamespaceNotAllowed, message))
}

fn subscribe(context: &Context, id: &Id, desired: DesiredSource) {
    let source = id.clone();
    context.subscribe(id, move |kind, changed| match kind {
        Kind::Secret => desired.recognize(changed).is_some(),
        Kind::Member => {
            changed.namespace == source.namespace
                && changed.labels.as_ref().and_then(|all| all.get(SOURCE_LABEL)) == Some(&source.name)
        }
        _ => false,
    });
}

/// Lists only metadata, so that the operator never reads the data of an unrelated Secret.
async fn find_secrets(context: &Context, desired: &DesiredSource) -> Result<Vec<Found>, cluster::Error> {
    let mut params = ListParams::default().labels_from(&desired.selector);
    params.field_selector = desired.provider.secret_type.as_ref().map(|type_| format!("type={type_}"));
    let namespaces: Option<BTreeSet<_>> = desired.namespaces.iter().map(|namespaces| namespaces.only()).collect();
    let mut found = Vec::new();
    for namespace in namespaces.unwrap_or([""].into()) {
        let secrets = context.host.list_metadata(Kind::Secret, namespace, params.clone()).await?;
        found.extend(secrets.iter().filter_map(|secret| desired.recognize(secret)));
    }
    Ok(found)
}
