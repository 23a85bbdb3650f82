//! The reconcile that every kind but KarmadaInstall shares: read the resource, do its work, write the status once.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use kube::core::{DynamicObject, FinalizerExt};
use kube_runtime::controller::Action;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::conflicts::{Conflicts, Ending};
use super::context::Context;
use super::runtime::Controller;
use crate::api::{Reason, Summary};
use crate::cluster::{self, Cluster, Receipts};
use crate::memory::is_small_spec;
use crate::object::{Id, Kind, to_json};
use crate::progress::{NotReady, Outcome};
use crate::status::{self, Conditions};

/// The result of a reconcile that succeeded.
pub enum Reconciled {
    /// The resource is Ready with this message. The duration asks for an earlier requeue than usual.
    Ready(String, Option<Duration>),
    /// The resource is being deleted, and nothing is left to do.
    Gone,
}

/// The status that a reconcile fills in.
pub struct StatusBuilder<'a, S> {
    pub id: &'a Id,
    /// This starts as a copy of the previous status.
    pub status: S,
    pub conditions: Conditions,
    pub now: Timestamp,
}

pub trait Reconcile: Resource<DynamicType = ()> + DeserializeOwned + Send + Sync + 'static {
    const KIND: Kind;
    type ResourceCache: Default + Send;
    type Status: Default + Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync;

    fn summary(status: &mut Self::Status) -> &mut Summary;

    /// Returns `None` for a kind that applies no objects.
    fn receipts(_: &Self::ResourceCache) -> Option<&Receipts> {
        None
    }

    /// If this writes the resource's own metadata, it must update `self`: the status write needs the new version.
    fn reconcile(
        &mut self,
        context: &Context,
        builder: &mut StatusBuilder<Self::Status>,
        cache: &mut Self::ResourceCache,
    ) -> impl Future<Output = Outcome<Reconciled>> + Send;
}

impl<R: Reconcile> Controller for R {
    const KIND: Kind = R::KIND;
    // A reconcile may wait long for a cluster that does not answer. With a limit, it would block other resources.
    const IS_LIMITED: bool = false;
    type ResourceCache = R::ResourceCache;

    fn new_cache(_: &Context, _: &Id) -> R::ResourceCache {
        R::ResourceCache::default()
    }

    async fn reconcile(
        context: &Arc<Context>,
        id: &Id,
        cache: &mut R::ResourceCache,
        conflicts: &mut Conflicts,
    ) -> Result<Action, cluster::Error> {
        let Some(live) = context.host.get::<DynamicObject>(id).await? else { return Ok(Action::await_change()) };
        let mut before: R::Status = parse_status(&live);
        let (mut metadata, now) = (live.metadata.clone(), Timestamp::now());
        let conditions = Conditions::after(R::summary(&mut before), metadata.generation, now);
        R::receipts(cache).inspect(|receipts| receipts.load(R::summary(&mut before).applied.as_deref()));
        let mut builder = StatusBuilder { id, status: before.clone(), conditions, now };
        let outcome = match parse::<R>(&live) {
            Ok(mut resource) => {
                let outcome = resource.reconcile(context, &mut builder, cache).await;
                metadata = resource.meta().clone();
                outcome
            }
            Err(not_ready) => not_ready.into_outcome(),
        };

        let StatusBuilder { mut status, mut conditions, .. } = builder;
        let mut requeue_after = None;
        match conflicts.resolve(outcome) {
            Ending::Done(Reconciled::Gone) => return Ok(Action::await_change()),
            Ending::Requeue(delay) => return Ok(Action::requeue(delay)),
            Ending::NotReady(not_ready) => conditions.set_outcome(Err(&not_ready), false),
            Ending::Done(Reconciled::Ready(message, after)) => {
                conditions.set_outcome(Ok(&message), false);
                requeue_after = after;
            }
        }
        let mut summary = conditions.finish();
        summary.applied =
            R::receipts(cache).and_then(|receipts| receipts.text(summary.true_condition("Ready").is_some()));
        *R::summary(&mut status) = summary.clone();
        if status != before {
            context.host.replace_status(id, &metadata, &status).await?;
            context.emit_condition_events(id, &metadata, R::summary(&mut before), &summary).await;
        }
        context.metrics.set_state(id, &summary);
        Ok(Action::requeue(
            requeue_after.unwrap_or(Duration::MAX).min(status::requeue_delay(&summary, Timestamp::now())),
        ))
    }
}

pub fn parse<R: DeserializeOwned>(live: &DynamicObject) -> Result<R, NotReady> {
    let refused = |message: String| NotReady::stalled(Reason::InvalidSpec, message);
    if !is_small_spec(&to_json(&live.data.get("spec"))) {
        return Err(refused("spec has too many entries; shorten its longest lists and maps".into()));
    }
    // A resource fails to parse only if the installed CRD comes from another version of the operator.
    serde_json::from_value(json!(live)).map_err(|error| {
        refused(format!("cannot read the resource: {error}; apply the CRD that came with this operator"))
    })
}

/// A status that cannot be read counts as empty, and the reconcile replaces it.
pub fn parse_status<S: DeserializeOwned + Default>(live: &DynamicObject) -> S {
    live.data.get("status").and_then(|status| S::deserialize(status).ok()).unwrap_or_default()
}

pub fn owner_reference(resource: &impl Resource<DynamicType = ()>) -> Option<OwnerReference> {
    // `blockOwnerDeletion` would need permission to update the owner's finalizers.
    resource.controller_owner_ref(&()).map(|owner| OwnerReference { block_owner_deletion: None, ..owner })
}

/// Updates `resource`, because a later write needs its new version.
pub async fn set_finalizer(
    host: &Cluster,
    id: &Id,
    resource: &mut impl Resource,
    finalizer: &str,
    wanted: bool,
) -> Result<(), cluster::Error> {
    if resource.has_finalizer(finalizer) != wanted {
        let others = resource.meta().finalizers.iter().flatten().map(String::as_str).filter(|name| *name != finalizer);
        let patch = json!({"metadata": {"finalizers": Vec::from_iter(others.chain(wanted.then_some(finalizer)))}});
        *resource.meta_mut() = host.patch(id, resource.meta(), patch).await?;
    }
    Ok(())
}
