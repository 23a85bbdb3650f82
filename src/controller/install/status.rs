//! Writes an install's status and metrics, once in each reconcile.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use kube_runtime::controller::Action;

use crate::api::{KarmadaInstall, KarmadaInstallStatus};
use crate::cluster::{self, Receipts};
use crate::controller::context::Context;
use crate::object::{Id, Kind};
use crate::release::Component;
use crate::status::{self, Report};
use crate::telemetry::Metric;

/// The average time between the periodic reconciles of any two installs. A higher rate would delay repairs.
const RESYNC_SPACING: Duration = Duration::from_millis(100);

pub async fn write(
    context: &Context,
    id: &Id,
    install: &KarmadaInstall,
    report: &Report,
    receipts: &Receipts,
) -> Result<Action, cluster::Error> {
    let (now, before) = (Timestamp::now(), install.status.clone().unwrap_or_default());
    let mut status = status::next(install, report, now);
    status.summary.applied = receipts.text(status.summary.true_condition("Ready").is_some());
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
        (Metric::BackupFailing, status.summary.find(status::BACKED_UP).map(|found| (found.status != "True").into())),
        (Metric::EtcdMembers, etcd.map(|etcd| etcd.replicas.into())),
        (Metric::EtcdReadyMembers, etcd.map(|etcd| etcd.ready_replicas.into())),
    ] {
        context.metrics.set(id, metric, value);
    }
}
