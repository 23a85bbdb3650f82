//! Turns watch events into reconciles. Each resource has one reconcile at a time, and resources run in parallel.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::stream::{self, StreamExt};
use kube::core::DynamicObject;
use kube_runtime::controller::{self, Action, Config};
use kube_runtime::reflector::{ObjectRef, reflector, store};
use kube_runtime::watcher::Event;
use parking_lot::Mutex;
use tracing::Instrument;

use super::conflicts::Conflicts;
use super::context::Context;
use crate::cluster::{self, watch_metadata};
use crate::object::{Id, Kind};

pub trait Stop: Future<Output = ()> + Clone + Send + Sync + 'static {}
impl<F: Future<Output = ()> + Clone + Send + Sync + 'static> Stop for F {}

pub trait Controller: 'static {
    const KIND: Kind;
    /// Whether the reconciles wait for a place in [`Context::lanes`].
    const IS_LIMITED: bool;
    /// What the controller keeps between the reconciles of one resource. It only saves work, so it is safe to lose.
    type ResourceCache: Send;

    fn new_cache(context: &Context, id: &Id) -> Self::ResourceCache;

    /// Returns an error only if the reconcile could not report its result in the status.
    fn reconcile(
        context: &Arc<Context>,
        id: &Id,
        cache: &mut Self::ResourceCache,
        conflicts: &mut Conflicts,
    ) -> impl Future<Output = Result<Action, cluster::Error>> + Send;
}

type ResourceCaches<M> = Arc<Mutex<HashMap<Id, Arc<tokio::sync::Mutex<(M, Conflicts)>>>>>;

pub async fn run_controller<C: Controller>(context: &Arc<Context>, stop: impl Stop) {
    let key = |id: &Id| ObjectRef::<DynamicObject>::new_with(&id.name, C::KIND.resource()).within(id.namespace());
    let caches: ResourceCaches<C::ResourceCache> = Arc::default();
    let writer = store::Writer::new(C::KIND.resource());
    let reader = writer.as_reader();
    // Every reconcile reads the live resource, so metadata is enough here. A malformed spec then cannot stop the watch.
    let events = watch_metadata(&context.host, C::KIND, context.namespace.as_deref(), "");
    // The store keeps every resource, and these two fields can be large.
    let slim =
        |resource: &mut DynamicObject| (resource.metadata.managed_fields, resource.metadata.annotations) = (None, None);
    let events = events.map({
        let (context, reader) = (context.clone(), reader.clone());
        move |event| {
            if let Event::Apply(resource) = &event
                && let id = C::KIND.id(&resource.metadata)
                && reader.get(&key(&id)).is_none_or(|before| before.metadata.generation != resource.metadata.generation)
            {
                context.lanes.note_change(&id);
            }
            Ok(event.modify(slim))
        }
    });
    let changed = reflector(writer, events).flat_map({
        let (context, reader, caches) = (context.clone(), reader.clone(), caches.clone());
        move |event| {
            if let Ok(Event::Apply(resource) | Event::Delete(resource)) = &event {
                context.notify(&C::KIND, &resource.metadata);
            }
            if let Ok(Event::InitDone | Event::Delete(_)) = &event {
                caches
                    .lock()
                    .extract_if(|id, _| reader.get(&key(id)).is_none())
                    .for_each(|(id, _)| context.forget(&id));
            }
            stream::iter(match event {
                Ok(Event::Apply(resource)) => vec![Ok(resource)],
                Ok(Event::InitDone) => reader.state().iter().map(|resource| Ok((**resource).clone())).collect(),
                _ => Vec::new(),
            })
        }
    });
    controller::Controller::for_stream_with(changed, reader, C::KIND.resource())
        .with_config(Config::default().debounce(Duration::from_millis(20)))
        .reconcile_on(context.woken(C::KIND).map(move |id| key(&id)))
        .graceful_shutdown_on(stop.clone())
        .run(
            move |resource, context| {
                reconcile_in_lane::<C>(C::KIND.id(&resource.metadata), context, caches.clone(), stop.clone())
            },
            |_, never, _| match *never {},
            context.clone(),
        )
        .for_each(|_| async {})
        .await;
}

/// kube counts a reconcile that waits here as running, so a shutdown must end the wait.
async fn reconcile_in_lane<C: Controller>(
    id: Id,
    context: Arc<Context>,
    caches: ResourceCaches<C::ResourceCache>,
    stop: impl Stop,
) -> Result<Action, Infallible> {
    let _place = tokio::select! {
        place = context.lanes.enter(&id), if C::IS_LIMITED => place,
        () = async {}, if !C::IS_LIMITED => None,
        () = stop => return Ok(Action::await_change()),
    };
    // The future of a reconcile is large, so it is created only now.
    Box::pin(reconcile::<C>(id, context.clone(), caches)).await
}

async fn reconcile<C: Controller>(
    id: Id,
    context: Arc<Context>,
    caches: ResourceCaches<C::ResourceCache>,
) -> Result<Action, Infallible> {
    if !context.children_are_listed().await {
        return Ok(Action::requeue(Duration::from_secs(1)));
    }
    let fresh = || Arc::new((C::new_cache(&context, &id), Conflicts::default()).into());
    let entry = caches.lock().entry(id.clone()).or_insert_with(fresh).clone();
    let (cache, conflicts) = &mut *entry.lock().await;
    // The span keeps its released name, because users may filter their logs by it. The JSON format writes
    // that name under the key `name`, so the resource's name needs another key there.
    let (name, resource_name) =
        if context.settings.logs_json { (None, Some(&id.name)) } else { (Some(&id.name), None) };
    let span = tracing::info_span!("pass", kind = id.kind.name(), namespace = id.namespace, name, resource_name);
    let started = Instant::now();
    let result = C::reconcile(&context, &id, cache, conflicts).instrument(span.clone()).await;
    context.metrics.count_reconcile(result.is_ok(), started.elapsed());
    let action = result.unwrap_or_else(|error| {
        if error.is_lost_race() {
            return Action::requeue(conflicts.note());
        }
        tracing::warn!(parent: &span, %error, "cannot finish the reconcile");
        Action::requeue(Duration::from_secs(2))
    });
    conflicts.end_reconcile();
    // If the resource was deleted meanwhile, this reconcile may have recorded it again.
    if !caches.lock().contains_key(&id) {
        context.forget(&id);
    }
    Ok(action)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::controller::context::{Settings, Shared};
    use crate::telemetry::Metrics;

    struct Subscribing;

    impl Controller for Subscribing {
        const KIND: Kind = Kind::Install;
        const IS_LIMITED: bool = false;
        type ResourceCache = ();

        fn new_cache(_: &Context, _: &Id) {}

        async fn reconcile(
            context: &Arc<Context>,
            id: &Id,
            _: &mut (),
            _: &mut Conflicts,
        ) -> Result<Action, cluster::Error> {
            tokio::task::yield_now().await;
            context.subscribe_to(id, Vec::new());
            Ok(Action::await_change())
        }
    }

    #[tokio::test]
    async fn a_resource_that_is_deleted_during_its_reconcile_is_forgotten() {
        let host = cluster::mock(|_, _| Some(json!({"metadata": {"resourceVersion": "1"}, "items": []}))).await;
        let shared = Shared::new(&host, Settings::default(), &Arc::new(Metrics::new()));
        let (context, caches) = (Arc::new(Context::new(shared.into(), None)), ResourceCaches::default());
        tokio::select! {
            () = context.watch_host() => {}
            () = async { while !context.children_are_listed().await {} } => {}
        }
        for (is_deleted, remembered) in [(false, 1), (true, 0)] {
            let running = reconcile::<Subscribing>(Kind::Install.within("a", "b"), context.clone(), caches.clone());
            let _ = futures::join!(running, async { caches.lock().retain(|_, _| !is_deleted) });
            assert_eq!(context.count(&Kind::Install), remembered);
        }
    }
}
