//! The controller of `KarmadaInstall`.
//!
//! A reconcile reads the resource, chooses the spec to work on (`validate.rs`), takes the steps in `steps.rs`, and
//! writes the status once. A resource that is being deleted goes to `deletion.rs` instead.

mod apply;
mod backups;
mod claims;
mod deletion;
mod etcd;
mod images;
mod karmada_api;
mod keys;
mod pods;
mod reconciler;
mod restore;
mod rotation;
mod secrets;
mod steps;
mod upgrade;
mod validate;

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use kube::core::DynamicObject;
use kube_runtime::controller::Action;

use super::Context;
use super::conflicts::Conflicts;
use super::error::ReconcileError;
use super::loads::Loads;
use super::plane::Locks;
use super::reconcile::parse;
use super::runtime::Controller;
use crate::api::{KarmadaInstall, KarmadaInstallSpec, KarmadaInstallStatus, Reason};
use crate::cluster::{self, Applier, Owner};
use crate::object::{Id, Kind};
use crate::release::Component;
use crate::release::crds::Crd;
use crate::status::{self, Report};
use crate::telemetry::Metric;

/// The average time between the periodic reconciles of any two installs. A higher rate would delay repairs.
const RESYNC_SPACING: Duration = Duration::from_millis(100);

pub struct Installs;

pub struct ResourceCache {
    applier: Applier,
    /// The resource's UID and generation whose objects the API server has accepted in a dry run.
    dry_run_passed: Option<(Option<String>, Option<i64>)>,
    image_failures: images::Failures,
    crds: Loads<Vec<Crd>>,
    karmada_api: Option<karmada_api::Session>,
    etcd: etcd::ResourceCache,
    locks: Arc<Locks>,
}

impl Controller for Installs {
    const KIND: Kind = Kind::Install;
    const PARALLEL: u16 = 32;
    type ResourceCache = ResourceCache;

    fn new_cache(context: &Context, id: &Id) -> ResourceCache {
        ResourceCache {
            applier: Applier::new(context.host.clone(), Owner::Install(id.name.clone())),
            dry_run_passed: None,
            image_failures: images::Failures::new(),
            crds: Loads::default(),
            karmada_api: None,
            etcd: etcd::ResourceCache::default(),
            locks: Arc::default(),
        }
    }

    async fn reconcile(
        context: &Arc<Context>,
        id: &Id,
        cache: &mut ResourceCache,
        conflicts: &mut Conflicts,
    ) -> Result<Action, cluster::Error> {
        let Some(live) = context.host.get::<DynamicObject>(id).await? else { return Ok(Action::await_change()) };
        let mut report = Report::default();
        let mut install: KarmadaInstall = match parse(&live) {
            Ok(install) => install,
            Err(not_ready) => {
                let status = serde_json::from_value(live.data["status"].clone()).ok();
                let install = KarmadaInstall { metadata: live.metadata, spec: KarmadaInstallSpec::default(), status };
                report.not_ready = Some(not_ready);
                return write_status(context, id, &install, &report).await;
            }
        };
        let view = context.children.view(id);
        let outcome = if install.metadata.deletion_timestamp.is_some() {
            cache.karmada_api = None;
            context.publish(id, None);
            match deletion::finish(&cache.applier, id, &mut install, &view).await {
                Ok(()) => return Ok(Action::await_change()),
                Err(error) => Err(error.into()),
            }
        } else {
            let prepared = deletion::prepare(&context.host, id, &mut install).await.map_err(ReconcileError::from);
            let outcome = validate::run(context, id, &install, &view, cache, &mut report).await;
            prepared.and(outcome)
        };

        if report.pending.is_none() {
            cache.crds.forget_earlier();
        }
        let on_host = cache.applier.take_repaired().into_iter().map(|id| id.to_string());
        let in_karmada = cache.karmada_api.iter().flat_map(|session| session.applier.take_repaired());
        let repaired = on_host.chain(in_karmada.map(|id| format!("{id} inside Karmada"))).collect();
        context.emit_repair_event(id, &install.metadata, repaired).await;
        match outcome.map_err(|error| conflicts.not_ready(error)) {
            Err(Err(delay)) => return Ok(Action::requeue(delay)),
            Err(Ok(not_ready)) => report.not_ready = Some(not_ready),
            Ok(()) => {}
        }
        if report.not_ready.as_ref().is_some_and(|not_ready| not_ready.reason == Reason::DataLost) {
            context.publish(id, None);
        }
        write_status(context, id, &install, &report).await
    }
}

async fn write_status(
    context: &Context,
    id: &Id,
    install: &KarmadaInstall,
    report: &Report,
) -> Result<Action, cluster::Error> {
    let (now, before) = (Timestamp::now(), install.status.clone().unwrap_or_default());
    let status = status::next(install, report, now);
    if status != before {
        context.host.replace_status(id, &install.metadata, &status).await?;
        context.emit_condition_events(id, &install.metadata, &before.summary, &status.summary).await;
    }
    context.settings.changing.set(id, status::is_mid_change(&status, now));
    set_metrics(context, id, install, &status);
    // After a restart, all installs are reconciled together. The random factor spreads them out again.
    let period = RESYNC_SPACING.mul_f64(context.count(&Kind::Install) as f64 * (0.5 + fastrand::f64()));
    Ok(Action::requeue(status::next_reconcile(&status, report, period, now)))
}

fn set_metrics(context: &Context, id: &Id, install: &KarmadaInstall, status: &KarmadaInstallStatus) {
    context.metrics.set_state(id, &status.summary);
    let (expiry, etcd) = (
        status.certificates.as_ref(),
        status.components.iter().find(|component| component.name == Component::Etcd.name()),
    );
    let is_scheduled = install.spec.backup.as_ref().is_some_and(|backup| backup.schedule.is_some());
    let backed_up =
        status.last_backup.as_ref().map(|backup| &backup.time).or(install.metadata.creation_timestamp.as_ref());
    for (metric, value) in [
        (Metric::CaExpiryTimestampSeconds, expiry.map(|expiry| expiry.ca_expiry.0.as_second())),
        (Metric::LeafExpiryTimestampSeconds, expiry.map(|expiry| expiry.leaf_expiry.0.as_second())),
        (Metric::BackupTimestampSeconds, backed_up.filter(|_| is_scheduled).map(|time| time.0.as_second())),
        (Metric::EtcdMembers, etcd.map(|etcd| etcd.replicas.into())),
        (Metric::EtcdReadyMembers, etcd.map(|etcd| etcd.ready_replicas.into())),
    ] {
        context.metrics.set(id, metric, value);
    }
}
