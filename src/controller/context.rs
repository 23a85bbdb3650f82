//! What the controllers of one namespace share, and the watches on the host that wake them.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc;
use futures::stream::{self, StreamExt};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::ResourceExt;
use kube::core::{DynamicObject, ObjectMeta};
use kube_runtime::events::{self, EventType, Recorder, Reporter};
use kube_runtime::watcher::Event;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::files::FileCache;
use super::lanes::Lanes;
use super::plane::ControlPlane;
use super::upgradeable::Changing;
use crate::api::{INSTANCE_LABEL, MANAGED_BY_LABEL, MEMBER_LABEL, PRODUCT, Reason, Summary};
use crate::cluster::{Cache, Cluster, watch_metadata, watch_objects};
use crate::config_sync::Manifest;
use crate::desired::provider::Grant;
use crate::kubeconfig::Allowance;
use crate::object::{Id, Kind};
use crate::observed::{Child, is_foreign_pod};
use crate::release::crds::Crd;
use crate::status::{PULL_SECRETS_FOUND, REPLICAS_SPREAD};
use crate::telemetry::Metrics;

const CHILDREN: [Kind; 7] =
    [Kind::Deployment, Kind::StatefulSet, Kind::Service, Kind::DisruptionBudget, Kind::Secret, Kind::Pod, Kind::Claim];

#[cfg_attr(test, derive(Default))]
pub struct Settings {
    /// The namespaces to watch. An empty list means all of them.
    pub namespaces: Vec<String>,
    pub source_namespaces: Vec<Grant>,
    pub kubeconfig_allowances: Vec<Allowance>,
    pub crds_dir: PathBuf,
    pub identity: String,
    /// The namespace that the operator runs in.
    pub own_namespace: String,
    pub changing: Changing,
    pub logs_json: bool,
}

/// What the controllers of all namespaces share.
pub struct Shared {
    pub host: Cluster,
    pub settings: Settings,
    pub metrics: Arc<Metrics>,
    pub crds: Arc<FileCache<Vec<Crd>>>,
    pub manifests: Arc<FileCache<Manifest>>,
    recorder: Recorder,
}

/// Tells whether a change of the given object should trigger a reconcile.
type Interest = Box<dyn Fn(&Kind, &ObjectMeta) -> bool + Send>;

pub struct Context {
    shared: Arc<Shared>,
    /// `None` means all namespaces.
    pub namespace: Option<String>,
    /// The operator's objects on the host, grouped by the install or the member that they belong to.
    pub children: Cache<Id, Child>,
    pub lanes: Lanes,
    children_listed: watch::Sender<bool>,
    planes: Mutex<HashMap<Id, Arc<ControlPlane>>>,
    karmada_apis: Mutex<HashMap<Id, Cluster>>,
    interests: Mutex<HashMap<Id, Interest>>,
    wakers: Mutex<HashMap<Kind, mpsc::UnboundedSender<Id>>>,
}

impl Shared {
    pub fn new(host: &Cluster, settings: Settings, metrics: &Arc<Metrics>) -> Self {
        let reporter = Reporter { controller: PRODUCT.into(), instance: Some(settings.identity.clone()) };
        Self {
            host: host.clone(),
            settings,
            metrics: metrics.clone(),
            crds: Arc::default(),
            manifests: Arc::default(),
            recorder: Recorder::new(host.client(), reporter),
        }
    }

    /// Emits an Event for each condition whose reason has changed.
    pub async fn emit_condition_events(&self, id: &Id, metadata: &ObjectMeta, before: &Summary, after: &Summary) {
        use Reason::*;
        // A server that is still starting does not answer either, so that alone is no warning.
        let routine = [
            Ready,
            RollingOut,
            CheckingImages,
            NotAnswering,
            Suspended,
            InstallNotReady,
            Joining,
            Unjoining,
            TakingOver,
            CleaningUp,
            Demoting,
            Upgrading,
            RotatingCA,
            ChangingEncryption,
            ChangingEtcd,
            BackingUp,
            Restoring,
            Adopting,
            MovingBack,
            Syncing,
        ];
        for condition in
            ["Ready", PULL_SECRETS_FOUND, REPLICAS_SPREAD].into_iter().filter_map(|type_| after.find(type_))
        {
            let is_new = before.find(&condition.type_).is_none_or(|before| before.reason != condition.reason);
            if is_new && !condition.message.is_empty() {
                let is_routine = routine.iter().any(|reason| reason.to_string() == condition.reason);
                let type_ = if is_routine { EventType::Normal } else { EventType::Warning };
                self.emit_event(id, metadata, type_, &condition.reason, &condition.message).await;
            }
        }
    }

    pub async fn emit_repair_event(&self, id: &Id, metadata: &ObjectMeta, repaired: Vec<String>) {
        if !repaired.is_empty() {
            self.metrics.count_repairs(repaired.len());
            self.emit_event(id, metadata, EventType::Normal, "Repaired", &format!("put back {}", repaired.join(", ")))
                .await;
        }
    }

    /// Emits an Event and logs the same message. If the Event cannot be written, the reconcile still goes on.
    pub async fn emit_event(&self, id: &Id, metadata: &ObjectMeta, type_: EventType, reason: &str, message: &str) {
        match type_ {
            EventType::Normal => tracing::info!(reason, "{message}"),
            EventType::Warning => tracing::warn!(reason, "{message}"),
        }
        let cut = |length| message[..message.floor_char_boundary(length)].to_owned();
        // The recorder merges Events with the same reason and action, so the action must carry the message.
        let (action, note) = (cut(128), Some(cut(1024)));
        let event = events::Event { type_, reason: reason.into(), note, action, secondary: None };
        let about = ObjectReference {
            api_version: Some(id.kind.api_version().into()),
            kind: Some(id.kind.name().into()),
            namespace: id.namespace.clone(),
            name: Some(id.name.clone()),
            uid: metadata.uid.clone(),
            ..ObjectReference::default()
        };
        let published = tokio::time::timeout(Duration::from_secs(2), self.recorder.publish(&event, &about)).await;
        if !matches!(published, Ok(Ok(()))) {
            tracing::warn!(reason, "cannot publish an Event");
        }
    }
}

impl Deref for Context {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

impl Context {
    pub fn new(shared: Arc<Shared>, namespace: Option<String>) -> Self {
        let summarize = |kind: &Kind, child: &DynamicObject| {
            let (labels, namespace) = (child.labels(), child.namespace()?);
            let parent = match labels.get(MEMBER_LABEL) {
                Some(member) => Kind::Member.within(&namespace, member),
                None => Kind::Install.within(&namespace, labels.get(INSTANCE_LABEL)?),
            };
            let is_foreign = *kind == Kind::Pod && parent.kind == Kind::Install && is_foreign_pod(child, &parent.name);
            (!is_foreign).then(|| (parent, Child::of(kind, child)))
        };
        Self {
            shared,
            namespace,
            children: Cache::new(summarize),
            lanes: Lanes::default(),
            children_listed: watch::Sender::new(false),
            planes: Mutex::default(),
            karmada_apis: Mutex::default(),
            interests: Mutex::default(),
            wakers: Mutex::default(),
        }
    }

    /// Returns the stream of resources of this kind that `wake` was called for.
    pub fn woken(&self, kind: Kind) -> mpsc::UnboundedReceiver<Id> {
        let (wake, woken) = mpsc::unbounded();
        self.wakers.lock().insert(kind, wake);
        woken
    }

    pub fn wake(&self, id: Id) {
        self.waker(id)();
    }

    /// Returns a function that triggers a reconcile, for a task that outlives the current one.
    pub fn waker(&self, id: Id) -> impl FnOnce() + Send + use<> {
        let wake = self.wakers.lock().get(&id.kind).cloned();
        // The send fails only while the process stops.
        move || drop(wake.map(|wake| wake.unbounded_send(id)))
    }

    /// Sets which changes trigger a reconcile of `id`. Call this before reading those objects, so that no change is
    /// missed between the read and the watch.
    pub fn subscribe(&self, id: &Id, interest: impl Fn(&Kind, &ObjectMeta) -> bool + Send + 'static) {
        self.interests.lock().insert(id.clone(), Box::new(interest));
    }

    pub fn subscribe_to(&self, id: &Id, objects: Vec<Id>) {
        let is = |id: &Id, kind: &Kind, changed: &ObjectMeta| {
            Some(&id.name) == changed.name.as_ref() && id.namespace == changed.namespace && id.kind == *kind
        };
        self.subscribe(id, move |kind, changed| objects.iter().any(|object| is(object, kind, changed)));
    }

    /// Counts the resources of this kind that have been reconciled.
    pub fn count(&self, kind: &Kind) -> usize {
        self.interests.lock().keys().filter(|id| id.kind == *kind).count()
    }

    pub fn notify(&self, kind: &Kind, changed: &ObjectMeta) {
        let interests = self.interests.lock();
        interests
            .iter()
            .filter(|(_, is_interested)| is_interested(kind, changed))
            .for_each(|(id, _)| self.wake(id.clone()));
    }

    pub fn plane(&self, install: &Id) -> Option<Arc<ControlPlane>> {
        self.planes.lock().get(install).cloned()
    }

    /// Returns a client for each Karmada API server that answers, even if its control plane is not registered yet.
    pub fn karmada_apis(&self) -> HashMap<Id, Cluster> {
        self.karmada_apis.lock().clone()
    }

    /// The next call of `publish` for this install removes the client.
    pub fn publish_api(&self, install: &Id, api: Cluster) {
        self.karmada_apis.lock().insert(install.clone(), api);
    }

    /// Registers a control plane for the other controllers. `None` removes it.
    pub fn publish(&self, install: &Id, plane: Option<ControlPlane>) {
        self.karmada_apis.lock().remove(install);
        let after = plane.as_ref().map(ControlPlane::digest);
        let before = match plane {
            Some(plane) => self.planes.lock().insert(install.clone(), plane.into()),
            None => self.planes.lock().remove(install),
        };
        if before.map(|plane| plane.digest()) != after {
            let changed = ObjectMeta {
                name: Some(install.name.clone()),
                namespace: install.namespace.clone(),
                ..ObjectMeta::default()
            };
            self.notify(&Kind::Install, &changed);
        }
    }

    pub fn forget(&self, id: &Id) {
        self.interests.lock().remove(id);
        self.metrics.forget(id);
        self.settings.changing.set(id, false);
        self.publish(id, None);
    }

    /// Until the first list is complete, an object that is missing from the cache may still exist.
    pub async fn children_are_listed(&self) -> bool {
        let listed = async { self.children_listed.subscribe().wait_for(|listed| *listed).await.is_ok() };
        tokio::time::timeout(Duration::from_secs(2), listed).await.unwrap_or(false)
    }

    /// Keeps the cache of children current, and triggers reconciles. This function never returns.
    pub async fn watch_host(&self) {
        let namespace = self.namespace.as_deref();
        // Reconciles do not wait for the list of NetworkPolicies, so they also run with a role that lacks this right.
        let children = CHILDREN.into_iter().chain([Kind::NetworkPolicy]).map(|kind| {
            let watch = if kind == Kind::Secret { watch_metadata } else { watch_objects };
            watch(&self.host, kind.clone(), namespace, &format!("{MANAGED_BY_LABEL}={PRODUCT}"))
                .map(move |event| (kind.clone(), event))
        });
        let children = stream::select_all(children).for_each(async |(kind, event)| {
            if let Event::Apply(child) | Event::Delete(child) = &event
                && child.labels().contains_key(MEMBER_LABEL)
            {
                self.notify(&kind, &child.metadata);
            }
            let is_edit = self.children.is_edit(&kind, &event);
            for parent in self.children.record(&kind, event) {
                if is_edit {
                    self.lanes.note_change(&parent);
                }
                self.wake(parent);
            }
            self.children_listed.send_replace(self.children.has_listed(&CHILDREN));
        });
        // Users' objects carry no label of ours, so the operator watches the metadata of all of them, and caches none.
        let of_users = |kind: Kind| {
            let events = watch_metadata(&self.host, kind.clone(), namespace, &format!("{MANAGED_BY_LABEL}!={PRODUCT}"));
            events.map(move |event| (kind.clone(), event))
        };
        let referenced = stream::select_all([Kind::Secret, Kind::ConfigMap].map(of_users));
        let referenced = referenced.for_each(async |(kind, event)| match event {
            Event::Apply(object) | Event::Delete(object) => self.notify(&kind, &object.metadata),
            Event::InitDone => self.interests.lock().keys().for_each(|id| self.wake(id.clone())),
            Event::Init | Event::InitApply(_) => {}
        });
        tokio::join!(children, referenced);
    }
}
