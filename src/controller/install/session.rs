//! The clients and watches for one control plane, and the probes of its servers.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use futures::stream::{self, StreamExt};
use tokio::task::JoinSet;

use super::inputs::Inputs;
use crate::api::{MANAGED_BY_LABEL, PRODUCT, Reason};
use crate::cluster::{Applier, Cache, Cluster, Place, Receipts, watch_metadata};
use crate::decide::workloads::KarmadaApi;
use crate::desired::SYSTEM_NAMESPACE;
use crate::object::Kind;
use crate::observed::Healths;
use crate::ownership::Owner;
use crate::pki::Keys;
use crate::progress::{DONE, Outcome, Progress, first_cause, waiting};
use crate::release::Component::{self, AggregatedApiServer, ApiServer, Webhook};

/// The operator never prunes CRDs or the namespace, because that would delete users' objects.
pub const PRUNABLE: [Kind; 6] = [
    Kind::ApiService,
    Kind::Service,
    Kind::MutatingWebhooks,
    Kind::ValidatingWebhooks,
    Kind::ClusterRoleBinding,
    Kind::ClusterRole,
];

/// An install has fewer than a hundred objects of its own inside Karmada.
const MAX_WATCHED: usize = 1000;
/// The operator checks this API as a sign that all of Karmada's CRDs are served.
const WORK_API: &str = "work.karmada.io/v1alpha2";

/// A session is replaced when its API server goes down or its CA changes.
pub struct Session {
    pub applier: Applier,
    pub cache: Arc<Cache<(), ()>>,
    webhook: Cluster,
    trust: String,
    /// Dropping this set stops the watches.
    _watches: JoinSet<()>,
}

impl Session {
    /// Returns a session whose API server has just answered, or `None` while the API server has no ready pod.
    pub async fn get<'s>(
        slot: &'s mut Option<Self>,
        receipts: &Arc<Receipts>,
        inputs: &Inputs<'_>,
        keys: &Keys,
        health: &Healths,
    ) -> Outcome<Option<&'s Self>> {
        let (signer, trust, is_up) = (inputs.signer(keys), keys.trust(), health[&ApiServer].ready > 0);
        slot.take_if(|session| !is_up || session.trust != trust);
        if !is_up {
            return Ok(Progress::Done(None));
        }
        let api = match slot {
            Some(session) => session.applier.cluster.clone(),
            None => Cluster::from_kubeconfig(&signer.operator(ApiServer)?).await?,
        };
        if let Err(error) = api.probe("/readyz").await {
            return not_answering(ApiServer, error);
        }
        if slot.is_none() {
            let applier = Applier::new(api, Owner::Karmada, Place::Karmada, receipts);
            *slot =
                Some(Self::open(inputs, applier, Cluster::from_kubeconfig(&signer.operator(Webhook)?).await?, trust));
        }
        Ok(Progress::Done(slot.as_ref()))
    }

    fn open(inputs: &Inputs, applier: Applier, webhook: Cluster, trust: String) -> Self {
        let cache = Arc::new(Cache::new(|_, _| Some(((), ()))).with_capacity(MAX_WATCHED));
        let labels = format!("{MANAGED_BY_LABEL}={PRODUCT}");
        let kinds = PRUNABLE.into_iter().chain([Kind::Crd, Kind::Namespace]);
        // Services in other namespaces are users' resource templates, whatever their labels.
        let watch = |kind: Kind| {
            let namespace = (kind == Kind::Service).then_some(SYSTEM_NAMESPACE);
            watch_metadata(&applier.cluster, kind.clone(), namespace, &labels).map(move |event| (kind.clone(), event))
        };
        let mut events = stream::select_all(kinds.map(watch));
        let (shared, context, id) = (cache.clone(), inputs.context.clone(), inputs.id.clone());
        let mut watches = JoinSet::new();
        watches.spawn(async move {
            while let Some((kind, event)) = events.next().await {
                if shared.is_edit(&kind, &event) {
                    context.lanes.note_change(&id);
                }
                shared.record(&kind, event);
                context.wake(id.clone());
            }
        });
        Self { applier, webhook, cache, trust, _watches: watches }
    }

    /// Probes every server that has a ready pod, by the same route that its clients use.
    pub async fn probe(&self, health: &Healths, karmada: &mut KarmadaApi) -> Outcome {
        let up = Vec::from_iter(health.iter().filter(|(_, health)| health.ready > 0).map(|(component, _)| *component));
        if !up.contains(&AggregatedApiServer) {
            return DONE;
        }
        let discovered = match self.applier.cluster.discovered().await {
            Ok(discovered) if discovered.iter().any(|found| found == WORK_API) => discovered,
            Ok(_) => return not_answering(ApiServer, format!("discovery does not list {WORK_API}")),
            Err(error) => return not_answering(ApiServer, error),
        };
        let answers = join_all(up.iter().map(|component| self.probe_one(*component, &discovered))).await;
        let answers = BTreeMap::from_iter(up.into_iter().zip(answers));
        karmada.serves_clusters =
            [AggregatedApiServer, Webhook].iter().all(|server| answers.get(server) == Some(&Ok(())));
        first_cause(answers.into_iter().filter_map(|(server, answer)| Some(not_answering(server, answer.err()?))))
    }

    async fn probe_one(&self, component: Component, discovered: &[String]) -> Result<(), String> {
        if component == Webhook {
            self.webhook.probe(Webhook.health().ready).await.map_err(|error| error.to_string())?;
        }
        for served in component.aggregated_apis() {
            let path = format!("{}/{}", served.group, served.version);
            self.applier.cluster.probe(&format!("/apis/{path}")).await.map_err(|error| error.to_string())?;
            if !discovered.contains(&path) {
                return Err(format!("discovery does not list {path}"));
            }
        }
        Ok(())
    }
}

fn not_answering<T>(component: Component, cause: impl std::fmt::Display) -> Outcome<T> {
    waiting(Reason::NotAnswering, format!("{} does not answer: {cause}", component.name()))
}
