//! The controller of `KarmadaMemberSource`: Secrets to KarmadaMembers.

mod members;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use kube::core::params::ListParams;

use super::Context;
use super::error::ReconcileError;
use super::reconcile::{Outcome, Reconcile, StatusBuilder};
use crate::api::{ClusterNote, KarmadaMember, KarmadaMemberSource, KarmadaMemberSourceStatus, Reason, Summary};
use crate::cluster::{Applier, Owner, Seen, drift_hash, in_parallel};
use crate::desired::provider::{DesiredSource, Found};
use crate::object::{Id, Kind};
use crate::render::member::sourced::{ORIGIN_ANNOTATION, SOURCE_LABEL, origin};
use members::{Members, Note};

const MAX_NOTES: usize = 50;
/// No watch tells when a provider's object becomes ready.
const WHILE_WAITING: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct ResourceCache {
    applier: Option<Arc<Applier>>,
    secrets: members::Secrets,
}

impl Reconcile for KarmadaMemberSource {
    const KIND: Kind = Kind::Source;
    type ResourceCache = ResourceCache;
    type Status = KarmadaMemberSourceStatus;

    fn summary(status: &mut KarmadaMemberSourceStatus) -> &mut Summary {
        &mut status.summary
    }

    async fn reconcile(
        &mut self,
        context: &Context,
        builder: &mut StatusBuilder<'_, KarmadaMemberSourceStatus>,
        cache: &mut ResourceCache,
    ) -> Result<Outcome, ReconcileError> {
        let id = builder.id;
        if self.metadata.deletion_timestamp.is_some() {
            return Ok(Outcome::Gone);
        }
        let desired = DesiredSource::new(self)?;
        ensure_allowed(context, id, &desired)?;
        subscribe(context, id, desired.clone());

        let owner = Owner::Resource(Kind::Source, id.name.clone());
        let applier = cache.applier.get_or_insert_with(|| Applier::new(context.host.clone(), owner).into()).clone();
        let label = format!("{SOURCE_LABEL}={}", id.name);
        let (secrets, existing) = tokio::try_join!(
            find(context, &desired),
            context.host.list::<KarmadaMember>(Kind::Member, id.namespace(), &label)
        )?;
        let existing: BTreeMap<_, _> = existing
            .into_iter()
            .filter(|member| applier.owner.owns(&member.metadata))
            .map(|member| (member.name_any(), member))
            .collect();
        // A member keeps its name when `memberName` changes: a new name would unjoin its cluster.
        let named: BTreeMap<_, _> = existing
            .iter()
            .filter_map(|(name, member)| Some((member.annotations().get(ORIGIN_ANNOTATION)?, name)))
            .collect();
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for mut one in secrets {
            one.member = named.get(&origin(&one)).map_or(one.member, |name| (*name).clone());
            found.entry(one.member.clone()).or_default().push(one);
        }
        let view = existing.values().map(|member| {
            (Kind::Member.id(&member.metadata), Seen { drift_hash: drift_hash(&member.metadata), state: () }.into())
        });
        cache
            .secrets
            .lock()
            .retain(|secret, _| found.values().flatten().any(|one| Kind::Secret.id(&one.secret) == *secret));
        let members = Members {
            context,
            source: self,
            desired: &desired,
            applier: &applier,
            view: view.collect(),
            secrets: &cache.secrets,
            now: builder.now,
        };

        // New clusters come first, so that a large fleet does not delay them.
        let names: Vec<_> = found.keys().filter(|name| !existing.contains_key(*name)).chain(existing.keys()).collect();
        let results = in_parallel(
            names.iter().map(|name| members.apply(found.get(*name).map_or(&[], Vec::as_slice), existing.get(*name))),
        )
        .await;
        let (mut count, mut notes, mut setbacks) = (0, Vec::new(), Vec::new());
        for (name, result) in names.into_iter().zip(results) {
            count += i32::from(existing.contains_key(name) || matches!(result, Ok(Note::Kept)));
            match result {
                Ok(Note::Kept | Note::NoKubeconfig) => {}
                Ok(Note::Waiting(message)) => notes.push(ClusterNote { name: name.clone(), message }),
                Err(retry @ (ReconcileError::Requeue | ReconcileError::Conflict(_))) => return Err(retry),
                Err(ReconcileError::NotReady(mut not_ready)) => {
                    notes.push(ClusterNote { name: name.clone(), message: not_ready.message.clone() });
                    not_ready.message = format!("cluster {name}: {}", not_ready.message);
                    setbacks.push(not_ready);
                }
            }
        }
        let sooner = (!notes.is_empty()).then_some(WHILE_WAITING);
        let message = format!("{count} members are kept; {} clusters have a note in status.notes", notes.len());
        notes.sort_by(|one, other| one.name.cmp(&other.name));
        notes.truncate(MAX_NOTES);
        (builder.status.members, builder.status.notes) = (Some(count), notes);
        setbacks.into_iter().next().map_or(Ok(Outcome::Ready(message, sooner)), |not_ready| Err(not_ready.into()))
    }
}

fn ensure_allowed(context: &Context, id: &Id, desired: &DesiredSource) -> Result<(), ReconcileError> {
    let grants = &context.settings.source_namespaces;
    let mut others = desired.namespaces.iter().filter(|wanted| wanted.only() != Some(id.namespace()));
    let Some(refused) = others.find(|wanted| !grants.iter().any(|grant| grant.allows(id.namespace(), wanted))) else {
        return Ok(());
    };
    let message = format!(
        "spec.namespaces: {0} is not allowed; remove it, or have the operator run with --source-namespaces={1}={0}",
        refused.0,
        id.namespace()
    );
    Err(ReconcileError::stalled(Reason::NamespaceNotAllowed, message))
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

/// Only metadata is listed, so no Secret is read that is not a cluster's.
async fn find(context: &Context, desired: &DesiredSource) -> Result<Vec<Found>, crate::cluster::Error> {
    let mut params = ListParams::default().labels_from(&desired.selector);
    params.field_selector = desired.provider.secret_type.as_ref().map(|type_| format!("type={type_}"));
    let places: Option<std::collections::BTreeSet<_>> =
        desired.namespaces.iter().map(|namespaces| namespaces.only()).collect();
    let mut found = Vec::new();
    for namespace in places.unwrap_or([""].into()) {
        let secrets = context.host.list_metadata(Kind::Secret, namespace, params.clone()).await?;
        found.extend(secrets.iter().filter_map(|secret| desired.recognize(secret)));
    }
    Ok(found)
}
