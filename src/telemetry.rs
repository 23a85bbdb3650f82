//! Prometheus metrics and the health endpoints.

use std::collections::BTreeMap;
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
use strum::{EnumMessage, IntoEnumIterator};
use tokio::net::TcpListener;

use crate::api::Summary;
use crate::object::{Id, Kind};

type Labels = Vec<(&'static str, String)>;

/// A gauge with one series for each resource. The doc comment of a variant is the metric's help text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter, strum::Display, strum::EnumMessage)]
#[strum(serialize_all = "snake_case")]
pub enum Metric {
    /// Whether the install is Ready
    Ready,
    /// Whether the install is Stalled and needs manual action
    Stalled,
    /// Whether a resource other than an install is Ready
    ResourceReady,
    /// Whether a resource other than an install is Stalled and needs manual action
    ResourceStalled,
    /// The earliest expiry of a CA
    CaExpiryTimestampSeconds,
    /// The earliest expiry of a leaf certificate
    LeafExpiryTimestampSeconds,
    /// When the last verified backup started, or else when the install was created. Only for installs with a schedule
    BackupTimestampSeconds,
    /// Whether a scheduled backup has failed or is overdue. Only for installs with a schedule
    BackupFailing,
    /// Members that etcd should have
    EtcdMembers,
    /// etcd members whose pod is ready
    EtcdReadyMembers,
    /// Size of the largest member's database
    EtcdSizeBytes,
    /// Size at which etcd stops taking writes
    EtcdQuotaBytes,
}

pub struct Metrics {
    registry: Registry,
    leader: Gauge,
    reconciles: Family<[(&'static str, &'static str); 1], Counter>,
    reconcile_seconds: Histogram,
    repairs: Counter,
    gauges: BTreeMap<Metric, Family<Labels, Gauge>>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("karmada_install"),
            leader: Gauge::default(),
            reconciles: Family::default(),
            reconcile_seconds: Histogram::new(exponential_buckets(0.005, 3.0, 9)),
            repairs: Counter::default(),
            gauges: Metric::iter().map(|metric| (metric, Family::default())).collect(),
        };
        let registry = &mut metrics.registry;
        registry.register("leader", "Whether this process is the leader", metrics.leader.clone());
        registry.register(
            "reconciles",
            "Reconciles, by result. The result is error if the reconcile could not report a status",
            metrics.reconciles.clone(),
        );
        registry.register("reconcile_duration_seconds", "Duration of a reconcile", metrics.reconcile_seconds.clone());
        registry.register("repairs", "Objects repaired after an edit or a deletion", metrics.repairs.clone());
        for (metric, family) in &metrics.gauges {
            registry.register(metric.to_string(), metric.get_documentation().unwrap_or_default(), family.clone());
        }
        metrics
    }

    pub fn became_leader(&self) {
        self.leader.set(1);
    }

    pub fn count_reconcile(&self, finished: bool, duration: Duration) {
        self.reconciles.get_or_create(&[("result", if finished { "success" } else { "error" })]).inc();
        self.reconcile_seconds.observe(duration.as_secs_f64());
    }

    pub fn count_repairs(&self, objects: usize) {
        self.repairs.inc_by(objects as u64);
    }

    pub fn set_state(&self, id: &Id, summary: &Summary) {
        let gauges = if id.kind == Kind::Install {
            [Metric::Ready, Metric::Stalled]
        } else {
            [Metric::ResourceReady, Metric::ResourceStalled]
        };
        for (metric, type_) in gauges.into_iter().zip(["Ready", "Stalled"]) {
            self.set(id, metric, Some(summary.true_condition(type_).is_some().into()));
        }
    }

    /// `None` removes the series.
    pub fn set(&self, id: &Id, metric: Metric, value: Option<i64>) {
        match value {
            Some(value) => _ = self.gauges[&metric].get_or_create(&labels(id)).set(value),
            None => _ = self.gauges[&metric].remove(&labels(id)),
        }
    }

    pub fn forget(&self, id: &Id) {
        Metric::iter().for_each(|metric| self.set(id, metric, None));
    }
}

/// The label is not called `namespace`, because Prometheus sets that label to the operator's own namespace.
fn labels(id: &Id) -> Labels {
    let (namespace, name) = (("install_namespace", id.namespace().into()), id.name.clone());
    match id.kind {
        Kind::Install => vec![namespace, ("install", name)],
        _ => vec![namespace, ("kind", id.kind.name().into()), ("name", name)],
    }
}

/// The health checks do not depend on any API server, because restarting the operator would not fix one. A standby
/// replica must also count as ready.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_alerts_and_the_dashboard_use_only_existing_metrics_and_the_manual_lists_them() {
        let [alerts, dashboard, manual] =
            ["deploy/monitoring/alerts.yaml", "deploy/monitoring/dashboard.yaml", "docs/operator.md"]
                .map(|path| std::fs::read_to_string(path).unwrap());
        let others = ["leader", "reconciles_total", "repairs_total"].map(String::from);
        let names: Vec<_> = Metric::iter().map(|metric| metric.to_string()).chain(others).collect();
        for used in (alerts + &dashboard)
            .split("karmada_install_")
            .skip(1)
            .filter_map(|rest| rest.split(|c: char| !c.is_ascii_lowercase() && c != '_').next())
        {
            assert!(names.iter().any(|name| name == used), "{used}");
        }
        names.iter().for_each(|name| assert!(manual.contains(&format!("`{name}`")), "{name}"));
    }
}
