//! The reconcile that every kind but KarmadaInstall shares: read the resource, do its work, write the status once.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use kube::core::{DynamicObject, ObjectMeta};
use kube_runtime::controller::Action;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Context;
use super::conflicts::Conflicts;
use super::error::ReconcileError;
use super::runtime::Controller;
use crate::api::{Reason, Summary};
use crate::cluster::{self, Cluster};
use crate::memory::ParsedSize;
use crate::object::{Id, Kind, to_json};
use crate::status::{self, Conditions};

/// The memory that a parsed spec may take. A spec that sets every field takes less than a tenth of this.
const MAX_PARSED_SPEC: usize = 8 << 20;

/// The result of a reconcile that succeeded.
pub enum Outcome {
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

    /// If this writes the resource's own metadata, it must update `self`: the status write needs the new version.
    fn reconcile(
        &mut self,
        context: &Context,
        builder: &mut StatusBuilder<Self::Status>,
        cache: &mut Self::ResourceCache,
    ) -> impl Future<Output = Result<Outcome, ReconcileError>> + Send;
}

impl<R: Reconcile> Controller for R {
    const KIND: Kind = R::KIND;
    // A reconcile may wait long for a cluster that does not answer. With a limit, it would block other resources.
    const PARALLEL: u16 = 0;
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
        let mut before: R::Status = serde_json::from_value(live.data["status"].clone()).unwrap_or_default();
        let (mut metadata, now) = (live.metadata.clone(), Timestamp::now());
        let conditions = Conditions::after(R::summary(&mut before), metadata.generation, now);
        let mut builder = StatusBuilder { id, status: before.clone(), conditions, now };
        let outcome = match parse::<R>(&live) {
            Ok(mut resource) => {
                let outcome = resource.reconcile(context, &mut builder, cache).await;
                metadata = resource.meta().clone();
                outcome
            }
            Err(not_ready) => Err(not_ready.into()),
        };

        let StatusBuilder { mut status, mut conditions, .. } = builder;
        let mut requeue_after = None;
        match outcome.map_err(|error| conflicts.not_ready(error)) {
            Ok(Outcome::Gone) => return Ok(Action::await_change()),
            Err(Err(delay)) => return Ok(Action::requeue(delay)),
            Err(Ok(not_ready)) => conditions.set_outcome(Err(&not_ready), false),
            Ok(Outcome::Ready(message, after)) => {
                conditions.set_outcome(Ok(&message), false);
                requeue_after = after;
            }
        }
        let summary = conditions.finish();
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

pub fn parse<R: DeserializeOwned>(live: &DynamicObject) -> Result<R, status::NotReady> {
    let refused = |message: String| status::NotReady::stalled(Reason::InvalidSpec, message);
    if !is_small_enough(&to_json(&live.data["spec"])) {
        return Err(refused("spec has too many entries; shorten its longest lists and maps".into()));
    }
    // A resource fails to parse only if the installed CRD comes from another version of the operator.
    serde_json::from_value(json!(live)).map_err(|error| {
        refused(format!("cannot read the resource: {error}; apply the CRD that came with this operator"))
    })
}

/// A reconcile copies the spec several times, so a huge spec would use many times its size in memory.
pub fn is_small_enough(spec: &[u8]) -> bool {
    ParsedSize::of(spec) <= MAX_PARSED_SPEC
}

pub fn owner_reference(resource: &impl Resource<DynamicType = ()>) -> Option<OwnerReference> {
    // `blockOwnerDeletion` would need permission to update the owner's finalizers.
    resource.controller_owner_ref(&()).map(|owner| OwnerReference { block_owner_deletion: None, ..owner })
}

pub fn has_finalizer(metadata: &ObjectMeta, finalizer: &str) -> bool {
    metadata.finalizers.iter().flatten().any(|name| name == finalizer)
}

pub async fn set_finalizer(
    host: &Cluster,
    id: &Id,
    metadata: &mut ObjectMeta,
    finalizer: &str,
    wanted: bool,
) -> Result<(), cluster::Error> {
    if has_finalizer(metadata, finalizer) != wanted {
        let others = metadata.finalizers.iter().flatten().map(String::as_str).filter(|name| *name != finalizer);
        let finalizers: Value = others.chain(wanted.then_some(finalizer)).collect();
        *metadata = host.patch(id, metadata, json!({"metadata": {"finalizers": finalizers}})).await?;
    }
    Ok(())
}
