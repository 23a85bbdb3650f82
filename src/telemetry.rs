//! Prometheus metrics and the health endpoints.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use http::header::CONTENT_TYPE;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;

use crate::api::Summary;
use crate::object::{Id, Kind};

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    registry: Registry,
    leader: Gauge,
    passes: Family<[(&'static str, &'static str); 1], Counter>,
    pass_seconds: Histogram,
    repairs: Counter,
    ready: Family<Labels, Gauge>,
    stalled: Family<Labels, Gauge>,
    resource_ready: Family<Labels, Gauge>,
    resource_stalled: Family<Labels, Gauge>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("karmada_install"),
            leader: Gauge::default(),
            passes: Family::default(),
            pass_seconds: Histogram::new(exponential_buckets(0.005, 3.0, 9)),
            repairs: Counter::default(),
            ready: Family::default(),
            stalled: Family::default(),
            resource_ready: Family::default(),
            resource_stalled: Family::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("leader", "Whether this process is the one that acts", metrics.leader.clone());
        registry.register(
            "reconciles",
            "Passes over a resource, by whether they got to report a status",
            metrics.passes.clone(),
        );
        registry.register("reconcile_duration_seconds", "Duration of a pass", metrics.pass_seconds.clone());
        registry.register("repairs", "Objects put back after an edit or a deletion", metrics.repairs.clone());
        registry.register("ready", "Whether the install is Ready", metrics.ready.clone());
        registry.register("stalled", "Whether the install needs a person", metrics.stalled.clone());
        registry.register(
            "resource_ready",
            "Whether a resource of another kind is Ready",
            metrics.resource_ready.clone(),
        );
        registry.register("resource_stalled", "Whether it needs a person", metrics.resource_stalled.clone());
        metrics
    }

    pub fn became_leader(&self) {
        self.leader.set(1);
    }

    pub fn count_pass(&self, finished: bool, took: Duration) {
        self.passes.get_or_create(&[("result", if finished { "success" } else { "error" })]).inc();
        self.pass_seconds.observe(took.as_secs_f64());
    }

    pub fn count_repairs(&self, objects: usize) {
        self.repairs.inc_by(objects as u64);
    }

    pub fn set_state(&self, id: &Id, summary: &Summary) {
        for (type_, family) in self.states(id) {
            family.get_or_create(&labels(id)).set(summary.holding(type_).is_some().into());
        }
    }

    pub fn forget(&self, id: &Id) {
        for (_, family) in self.states(id) {
            family.remove(&labels(id));
        }
    }

    fn states(&self, id: &Id) -> [(&str, &Family<Labels, Gauge>); 2] {
        match id.kind {
            Kind::Install => [("Ready", &self.ready), ("Stalled", &self.stalled)],
            _ => [("Ready", &self.resource_ready), ("Stalled", &self.resource_stalled)],
        }
    }
}

/// Not `namespace`, which Prometheus sets to the operator's own.
fn labels(id: &Id) -> Labels {
    let (namespace, name) = (("install_namespace", id.namespace().into()), id.name.clone());
    match id.kind {
        Kind::Install => vec![namespace, ("install", name)],
        _ => vec![namespace, ("kind", id.kind.name().into()), ("name", name)],
    }
}

/// Health depends on no API server: a restart would not bring one back, and a standby must count as ready.
pub async fn serve(listener: TcpListener, metrics: Arc<Metrics>) -> std::io::Result<()> {
    let scrape = async |State(metrics): State<Arc<Metrics>>| {
        let mut text = String::new();
        let encoded = prometheus_client::encoding::text::encode(&mut text, &metrics.registry);
        let content_type = [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
        encoded.map(|()| (content_type, text)).map_err(|_| http::StatusCode::INTERNAL_SERVER_ERROR)
    };
    let routes =
        Router::new().route("/healthz", get("ok\n")).route("/readyz", get("ok\n")).route("/metrics", get(scrape));
    axum::serve(listener, routes.with_state(metrics)).await
}
