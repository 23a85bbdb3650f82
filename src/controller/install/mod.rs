//! The controller of `KarmadaInstall`: what wakes it, and what it remembers between passes.

mod converge;
mod crds;
mod deletion;
mod error;
mod images;
mod inside;
mod judge;
mod keys;
mod pods;
mod reconcile;
mod secrets;

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc;
use futures::stream::{self, BoxStream, StreamExt};
use kube::ResourceExt;
use kube::core::DynamicObject;
use kube_runtime::controller::{Action, Config, Controller};
use kube_runtime::events::{Recorder, Reporter};
use kube_runtime::reflector::{ObjectRef, reflector, store};
use kube_runtime::watcher::Event;
use parking_lot::Mutex;
use tokio::sync::watch;
use tracing::Instrument;

use super::upgradeable::Changing;
use crate::api::{INSTANCE_LABEL, MANAGED_BY_LABEL, PRODUCT};
use crate::cluster::{Cache, Cluster, Keeper, Owner, watch_metadata, watch_objects};
use crate::object::Kind;
use crate::status::State;
use crate::telemetry::Metrics;

const CHILDREN: [Kind; 7] =
    [Kind::Deployment, Kind::StatefulSet, Kind::Service, Kind::DisruptionBudget, Kind::Secret, Kind::Pod, Kind::Claim];

const PARALLEL_INSTALLS: u16 = 32;

type Key = ObjectRef<DynamicObject>;

struct Context {
    host: Cluster,
    children: Cache<Key, State>,
    children_listed: watch::Sender<bool>,
    crds: Arc<crds::Library>,
    metrics: Arc<Metrics>,
    recorder: Recorder,
    changing: Changing,
    /// Lets a watch inside Karmada ask for a pass.
    wake: mpsc::UnboundedSender<Key>,
    installs: Mutex<HashMap<Key, Arc<Remembered>>>,
}

/// Saves work, and decides nothing: losing it loses no state.
struct Remembered {
    referenced_secrets: Mutex<Vec<String>>,
    memory: tokio::sync::Mutex<Memory>,
}

struct Memory {
    keeper: Keeper,
    /// The resource's UID and generation whose objects the API server has accepted in a dry run.
    vetted: Option<(Option<String>, Option<i64>)>,
    image_failures: images::Failures,
    crds: Option<crds::Loaded>,
    inside: Option<inside::Session>,
}

pub struct Settings {
    /// Empty for all.
    pub namespaces: Vec<String>,
    pub crds_dir: PathBuf,
    pub identity: String,
    pub changing: Changing,
}

/// Runs until `stop` is done and the passes under way have ended.
pub async fn run(
    host: &Cluster,
    settings: Settings,
    metrics: &Arc<Metrics>,
    stop: impl Future<Output = ()> + Clone + Send + Sync + 'static,
) {
    let crds = Arc::new(crds::Library::new(settings.crds_dir));
    let recorder =
        Recorder::new(host.client(), Reporter { controller: PRODUCT.into(), instance: Some(settings.identity) });
    let mut scopes: Vec<_> = settings.namespaces.iter().map(|namespace| Some(namespace.as_str())).collect();
    if scopes.is_empty() {
        scopes.push(None);
    }
    // One controller for each namespace, so that one without access holds up no other.
    let controllers = scopes.into_iter().map(|namespace| {
        let (wake, woken) = mpsc::unbounded();
        let context = Context {
            host: host.clone(),
            children: Cache::new(|kind, child| {
                Some((key(child.labels().get(INSTANCE_LABEL)?, &child.namespace()?), State::of(kind, child)))
            }),
            children_listed: watch::Sender::new(false),
            crds: crds.clone(),
            metrics: metrics.clone(),
            recorder: recorder.clone(),
            changing: settings.changing.clone(),
            wake,
            installs: Mutex::default(),
        };
        control(Arc::new(context), namespace, woken, stop.clone())
    });
    futures::future::join_all(controllers).await;
}

async fn control(
    context: Arc<Context>,
    namespace: Option<&str>,
    woken: mpsc::UnboundedReceiver<Key>,
    stop: impl Future<Output = ()> + Send + Sync + 'static,
) {
    let writer = store::Writer::new(Kind::Install.resource());
    let reader = writer.as_reader();
    // Metadata is enough, since every pass reads the resource live. So no malformed one can stop the watch.
    let installs = reflector(writer, watch_metadata(&context.host, Kind::Install, namespace, "").map(Ok)).filter_map({
        let (context, reader) = (context.clone(), reader.clone());
        move |event| {
            std::future::ready(match event {
                Ok(Event::Apply(install)) => Some(vec![install]),
                Ok(Event::InitDone) => {
                    context.forget(|key| reader.get(key).is_none());
                    Some(reader.state().iter().map(|install| (**install).clone()).collect())
                }
                Ok(Event::Delete(install)) => {
                    context.forget(|key| key.name == install.name_any() && key.namespace == install.namespace());
                    None
                }
                _ => None,
            })
        }
    });
    let mut triggers = Vec::from(CHILDREN.map(|kind| child_events(context.clone(), kind, namespace)));
    triggers.extend([referenced_secret_events(context.clone(), namespace), woken.boxed()]);

    Controller::for_stream_with(
        installs.flat_map(|installs| stream::iter(installs).map(Ok)),
        reader,
        Kind::Install.resource(),
    )
    .with_config(Config::default().concurrency(PARALLEL_INSTALLS).debounce(Duration::from_millis(20)))
    .reconcile_on(stream::select_all(triggers))
    .graceful_shutdown_on(stop)
    .run(pass, |_, never, _| match *never {}, context)
    .for_each(|_| async {})
    .await;
}

async fn pass(install: Arc<DynamicObject>, context: Arc<Context>) -> Result<Action, Infallible> {
    let key = key(&install.name_any(), &install.namespace().unwrap_or_default());
    let remembered = context.remember(&key);
    let listed = async { context.children_listed.subscribe().wait_for(|listed| *listed).await.is_ok() };
    if !tokio::time::timeout(Duration::from_secs(2), listed).await.unwrap_or(false) {
        return Ok(Action::requeue(Duration::from_secs(1)));
    }
    let span = tracing::info_span!("install", namespace = key.namespace, name = key.name);
    Ok(reconcile::reconcile(&context, &key, &remembered).instrument(span).await)
}

fn child_events(context: Arc<Context>, kind: Kind, namespace: Option<&str>) -> BoxStream<'static, Key> {
    let watch = if kind == Kind::Secret { watch_metadata } else { watch_objects };
    let events = watch(&context.host, kind, namespace, &format!("{MANAGED_BY_LABEL}={PRODUCT}"));
    let touched = move |event| {
        let keys = context.children.record(kind, event);
        context.children_listed.send_replace(context.children.has_listed(&CHILDREN));
        stream::iter(keys)
    };
    events.flat_map(touched).boxed()
}

/// Users' Secrets carry no label of ours, so all are watched, and none is kept.
fn referenced_secret_events(context: Arc<Context>, namespace: Option<&str>) -> BoxStream<'static, Key> {
    let events = watch_metadata(&context.host, Kind::Secret, namespace, &format!("{MANAGED_BY_LABEL}!={PRODUCT}"));
    let touched = move |event: Event<DynamicObject>| {
        let installs = context.installs.lock();
        let keys: Vec<Key> = match event {
            Event::Apply(secret) | Event::Delete(secret) => {
                let here = installs.iter().filter(|(key, _)| key.namespace == secret.metadata.namespace);
                here.filter(|(_, install)| install.referenced_secrets.lock().contains(&secret.name_any()))
                    .map(|(key, _)| key.clone())
                    .collect()
            }
            Event::InitDone => installs.keys().cloned().collect(),
            Event::Init | Event::InitApply(_) => Vec::new(),
        };
        stream::iter(keys)
    };
    events.flat_map(touched).boxed()
}

impl Context {
    fn remember(&self, key: &Key) -> Arc<Remembered> {
        let fresh = || {
            let keeper = Keeper::new(self.host.clone(), Owner::Install(key.name.clone()));
            let memory =
                Memory { keeper, vetted: None, image_failures: images::Failures::new(), crds: None, inside: None };
            Arc::new(Remembered { referenced_secrets: Mutex::default(), memory: memory.into() })
        };
        self.installs.lock().entry(key.clone()).or_insert_with(fresh).clone()
    }

    fn forget(&self, is_gone: impl Fn(&Key) -> bool) {
        for (key, _) in self.installs.lock().extract_if(|key, _| is_gone(key)) {
            self.changing.set(key.namespace.as_deref().unwrap_or_default(), &key.name, false);
            self.metrics.forget(key.namespace.as_deref().unwrap_or_default(), &key.name);
        }
    }
}

fn key(name: &str, namespace: &str) -> Key {
    ObjectRef::new_with(name, Kind::Install.resource()).within(namespace)
}
