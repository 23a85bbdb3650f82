//! The part of a reconcile that talks to Karmada's API server: it applies the objects there, and probes each server.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use futures::stream::{self, StreamExt};
use tokio::task::JoinSet;

use super::ResourceCache;
use super::reconciler::Reconciler;
use crate::api::{MANAGED_BY_LABEL, PRODUCT, Reason};
use crate::cluster::{Applier, Cache, Cluster, Owner, watch_metadata};
use crate::controller::error::ReconcileError;
use crate::controller::files::Source;
use crate::controller::loads::still_loading;
use crate::desired::{Record, SYSTEM_NAMESPACE, upgrade};
use crate::object::{Id, Kind, Object};
use crate::pki::Signer;
use crate::release::Component::{self, AggregatedApiServer, ApiServer, Webhook};
use crate::release::crds::Crd;
use crate::render::karmada::{KEYS_ANNOTATION, Karmada};
use crate::status::{Health, spec_digest};

/// The operator never prunes CRDs or the namespace, because that would delete users' objects.
const PRUNABLE: [Kind; 6] = [
    Kind::ApiService,
    Kind::Service,
    Kind::MutatingWebhooks,
    Kind::ValidatingWebhooks,
    Kind::ClusterRoleBinding,
    Kind::ClusterRole,
];

/// An install has fewer than a hundred objects of its own inside Karmada.
const MAX_WATCHED: usize = 1000;
/// A download that takes longer goes on in the background, so that it delays no repair.
const DOWNLOAD_WAIT: Duration = Duration::from_secs(1);

/// The operator checks this CRD and this API as a sign that all of Karmada's CRDs are installed.
const WORK_CRD: &str = "works.work.karmada.io";
const WORK_API: &str = "work.karmada.io/v1alpha2";

/// How far this reconcile got inside Karmada. Workloads are created and pruned according to it.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// The namespace, CRDs, roles and admission are in place.
    pub has_base_objects: bool,
    /// The Cluster API and the webhook answer.
    pub serves_clusters: bool,
    /// The objects of disabled add-ons have been deleted.
    pub pruned: bool,
}

/// The clients and watches for one control plane. They are replaced when its API server goes down or its CA changes.
pub struct Session {
    pub applier: Applier,
    webhook: Cluster,
    cache: Arc<Cache<(), ()>>,
    ca: String,
    /// Dropping this set stops the watches.
    _watches: JoinSet<()>,
}

type Healths = BTreeMap<Component, Health>;

impl Reconciler<'_> {
    pub async fn reconcile_karmada_api(
        &self,
        cache: &mut ResourceCache,
        signer: &Signer<'_>,
        record: &Record,
        health: &Healths,
        progress: &mut Progress,
    ) -> Result<(), ReconcileError> {
        // The CRDs load while the API server starts, so that a bad source shows early and a good one is ready in time.
        let crds = self.crds(cache).await;
        let Some(session) = self.session(&mut cache.karmada_api, signer, health).await? else { return crds.map(drop) };
        let karmada = Karmada {
            desired: &self.desired,
            ca_certificate: &signer.keys.karmada.bundle,
            keys_fingerprint: signer.keys.fingerprint(),
        };
        self.ensure_own_data(&session.applier.cluster, karmada, record.minor.is_some()).await?;

        let view = session.cache.view(&());
        let mut objects = karmada.base_objects();
        let due = crds.iter().filter(|_| !upgrade::crds_must_wait(record, &self.target));
        objects.extend(due.flatten().flat_map(|crds| crds.iter()).map(|crd| karmada.crd(crd)));
        session.applier.apply(&karmada.namespace(), &view).await.map_err(ReconcileError::in_karmada)?;
        session.applier.apply_all(&objects, &view).await.map_err(ReconcileError::in_karmada)?;
        // After a restart of the operator, a download that has only begun is no reason to call the install unready.
        let rolled_out = self.install.status.as_ref().and_then(|status| status.rolled_out_spec.as_ref());
        if crds?.is_none() && (record.upgrading || rolled_out != Some(&spec_digest(&self.install.spec))) {
            return Err(still_loading::<Vec<Crd>>());
        }
        progress.has_base_objects = true;

        // An APIService without a backend breaks discovery for every client, so it waits for a ready pod.
        let api_services: Vec<(bool, Object)> = (self.desired.components())
            .flat_map(|backend| {
                karmada.api_services(backend).into_iter().map(move |object| (health[&backend].ready > 0, object))
            })
            .collect();
        let due = api_services
            .iter()
            .filter(|(ready, object)| *ready || view.contains_key(&object.id))
            .map(|(_, object)| object);
        session.applier.apply_all(due, &view).await.map_err(ReconcileError::in_karmada)?;

        if session.cache.has_listed(&PRUNABLE) {
            let wanted: BTreeSet<Id> = objects
                .iter()
                .chain(api_services.iter().map(|(_, object)| object))
                .map(|object| object.id.clone())
                .collect();
            session
                .applier
                .prune(&PRUNABLE, &wanted, &session.cache.view(&()))
                .await
                .map_err(ReconcileError::in_karmada)?;
            progress.pruned = true;
        }
        self.probe(session, health, progress).await
    }

    /// Returns Karmada's CRDs, or `None` while the first attempt to load them is still running.
    pub async fn crds(&self, cache: &mut ResourceCache) -> Result<Option<Arc<Vec<Crd>>>, ReconcileError> {
        let folder = self.context.settings.crds_dir.join(self.desired.release.minor.name);
        let source = Source::of::<Vec<Crd>>(&self.context.host, self.id, self.desired.crds.as_ref(), folder).await?;
        cache.crds.get(self.context, &self.context.crds, self.id, source, DOWNLOAD_WAIT).await
    }

    /// Probes the servers, and changes nothing.
    pub async fn observe_karmada_api(
        &self,
        session: &mut Option<Session>,
        signer: &Signer<'_>,
        health: &Healths,
    ) -> Result<(), ReconcileError> {
        match self.session(session, signer, health).await? {
            Some(session) => self.probe(session, health, &mut Progress::default()).await,
            None => Ok(()),
        }
    }

    /// Returns a session whose API server has just answered, or `None` while the API server has no ready pod.
    async fn session<'s>(
        &self,
        slot: &'s mut Option<Session>,
        signer: &Signer<'_>,
        health: &Healths,
    ) -> Result<Option<&'s mut Session>, ReconcileError> {
        let ca = signer.keys.trust();
        let is_up = health[&ApiServer].ready > 0;
        slot.take_if(|session| !is_up || session.ca != ca);
        if !is_up {
            return Ok(None);
        }
        let api = match slot {
            Some(session) => session.applier.cluster.clone(),
            None => Cluster::from_kubeconfig(&signer.operator(ApiServer)?).await?,
        };
        api.probe("/readyz").await.map_err(|error| not_answering(ApiServer, &error))?;
        if slot.is_none() {
            *slot = Some(self.open(api, Cluster::from_kubeconfig(&signer.operator(Webhook)?).await?, ca));
        }
        Ok(slot.as_mut())
    }

    fn open(&self, api: Cluster, webhook: Cluster, ca: String) -> Session {
        let cache = Arc::new(Cache::new(|_, _| Some(((), ()))).with_capacity(MAX_WATCHED));
        let labels = format!("{MANAGED_BY_LABEL}={PRODUCT}");
        let kinds = PRUNABLE.into_iter().chain([Kind::Crd, Kind::Namespace]);
        // Services in other namespaces are users' resource templates, whatever their labels.
        let watch = |kind: Kind| {
            let namespace = (kind == Kind::Service).then_some(SYSTEM_NAMESPACE);
            watch_metadata(&api, kind.clone(), namespace, &labels).map(move |event| (kind.clone(), event))
        };
        let mut events = stream::select_all(kinds.map(watch));
        let (shared, context, id) = (cache.clone(), self.context.clone(), self.id.clone());
        let mut watches = JoinSet::new();
        watches.spawn(async move {
            while let Some((kind, event)) = events.next().await {
                shared.record(&kind, event);
                context.wake(id.clone());
            }
        });
        watches.spawn(crate::controller::promotion::follow_forever(api.clone()));
        Session { applier: Applier::new(api, Owner::Karmada), webhook, cache, ca, _watches: watches }
    }

    /// Fails if etcd is empty or holds another install's data. Nothing on the host shows what a volume or an external
    /// etcd contains, so this reads the data through the API server.
    async fn ensure_own_data(
        &self,
        api: &Cluster,
        karmada: Karmada<'_>,
        has_served: bool,
    ) -> Result<(), ReconcileError> {
        let read = async |id: Id| api.metadata(&id).await.map_err(ReconcileError::in_karmada);
        let secret = self.desired.names.keys_secret();
        // The namespace alone proves nothing, because anyone can create it in an empty Karmada.
        match read(karmada.namespace().id).await?.and_then(|namespace| namespace.annotations?.remove(KEYS_ANNOTATION)) {
            None if has_served && read(Kind::Crd.named(WORK_CRD)).await?.is_none() => {
                Err(self.data_lost("etcd is empty"))
            }
            Some(keys) if keys != karmada.keys_fingerprint.to_string() => {
                let message = format!(
                    "this etcd holds the data of an install with other keys. Restore that install's Secret as \
                     {secret}, or give this one an etcd prefix of its own"
                );
                Err(ReconcileError::stalled(Reason::KeysLost, message))
            }
            _ => Ok(()),
        }
    }

    /// Probes every server that has a ready pod, by the same route that its clients use.
    async fn probe(&self, session: &Session, health: &Healths, progress: &mut Progress) -> Result<(), ReconcileError> {
        let api = &session.applier.cluster;
        let up: Vec<_> = self.desired.components().filter(|component| health[component].ready > 0).collect();
        if !up.contains(&AggregatedApiServer) {
            return Ok(());
        }
        let discovered = api.discovered().await.map_err(|error| not_answering(ApiServer, &error))?;
        let listed = |component: Component, path: &str| {
            let missing = || not_answering(component, format!("discovery does not list {path}"));
            discovered.iter().any(|found| found == path).then_some(()).ok_or_else(missing)
        };
        listed(ApiServer, WORK_API)?;
        let probe_one = async |component: Component| {
            if component == Webhook {
                session
                    .webhook
                    .probe(Webhook.health().ready)
                    .await
                    .map_err(|error| not_answering(component, &error))?;
            }
            for served in component.aggregated_apis() {
                let path = format!("{}/{}", served.group, served.version);
                api.probe(&format!("/apis/{path}")).await.map_err(|error| not_answering(component, &error))?;
                listed(component, &path)?;
            }
            Ok(())
        };
        let answers: BTreeMap<_, Result<(), ReconcileError>> =
            up.iter().copied().zip(join_all(up.iter().copied().map(probe_one)).await).collect();
        progress.serves_clusters =
            [AggregatedApiServer, Webhook].iter().all(|component| answers.get(component).is_some_and(Result::is_ok));
        answers.into_values().collect()
    }
}

fn not_answering(component: Component, cause: impl std::fmt::Display) -> ReconcileError {
    ReconcileError::waiting(Reason::NotAnswering, format!("{} does not answer: {cause}", component.name()))
}
