//! The controller of `KarmadaInstall`. One pass reads it, converges or deletes, and writes the status once.

mod backups;
mod claims;
mod converge;
mod deletion;
mod etcd;
mod images;
mod inside;
mod judge;
mod keys;
mod pods;
mod restore;
mod rotation;
mod secrets;
mod upgrade;

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use kube::core::DynamicObject;
use kube_runtime::controller::Action;

use super::Context;
use super::conflicts::Conflicts;
use super::driver::Controller;
use super::loads::Loads;
use super::pass::parse;
use super::plane::Turns;
use super::setback::Setback;
use crate::api::{KarmadaInstall, KarmadaInstallSpec, KarmadaInstallStatus, Reason};
use crate::cluster::{self, Keeper, Owner};
use crate::object::{Id, Kind};
use crate::release::Component;
use crate::release::crds::Crd;
use crate::status::{self, Report};
use crate::telemetry::Figure;

/// Between routine looks at any two installs. More of them would keep repairs waiting.
const ROUTINE_PACE: Duration = Duration::from_millis(100);

pub struct Installs;

pub struct Memory {
    keeper: Keeper,
    /// The resource's UID and generation whose objects the API server has accepted in a dry run.
    vetted: Option<(Option<String>, Option<i64>)>,
    image_failures: images::Failures,
    crds: Loads<Vec<Crd>>,
    inside: Option<inside::Session>,
    etcd: etcd::Memory,
    turns: Arc<Turns>,
}

impl Controller for Installs {
    const KIND: Kind = Kind::Install;
    const PARALLEL: u16 = 32;
    type Memory = Memory;

    fn remember(context: &Context, id: &Id) -> Memory {
        Memory {
            keeper: Keeper::new(context.host.clone(), Owner::Install(id.name.clone())),
            vetted: None,
            image_failures: images::Failures::new(),
            crds: Loads::default(),
            inside: None,
            etcd: etcd::Memory::default(),
            turns: Arc::default(),
        }
    }

    async fn pass(
        context: &Arc<Context>,
        id: &Id,
        memory: &mut Memory,
        conflicts: &mut Conflicts,
    ) -> Result<Action, cluster::Error> {
        let Some(live) = context.host.get::<DynamicObject>(id).await? else { return Ok(Action::await_change()) };
        let mut report = Report::default();
        let mut install: KarmadaInstall = match parse(&live) {
            Ok(install) => install,
            Err(obstacle) => {
                let status = serde_json::from_value(live.data["status"].clone()).ok();
                let install = KarmadaInstall { metadata: live.metadata, spec: KarmadaInstallSpec::default(), status };
                report.obstacle = Some(obstacle);
                return publish(context, id, &install, &report).await;
            }
        };
        let view = context.children.view(id);
        let outcome = if install.metadata.deletion_timestamp.is_some() {
            memory.inside = None;
            context.publish(id, None);
            match deletion::finish(&memory.keeper, id, &mut install, &view).await {
                Ok(()) => return Ok(Action::await_change()),
                Err(error) => Err(error.into()),
            }
        } else {
            let prepared = deletion::prepare(&context.host, id, &mut install).await.map_err(Setback::from);
            let outcome = judge::run(context, id, &install, &view, memory, &mut report).await;
            prepared.and(outcome)
        };

        if report.held.is_none() {
            memory.crds.forget_earlier();
        }
        let on_host = memory.keeper.take_repaired().into_iter().map(|id| id.to_string());
        let inside = memory.inside.iter().flat_map(|inside| inside.keeper.take_repaired());
        let repaired = on_host.chain(inside.map(|id| format!("{id} inside Karmada"))).collect();
        context.announce_repairs(id, &install.metadata, repaired).await;
        match outcome.map_err(|setback| conflicts.obstacle(setback)) {
            Err(Err(delay)) => return Ok(Action::requeue(delay)),
            Err(Ok(obstacle)) => report.obstacle = Some(obstacle),
            Ok(()) => {}
        }
        if report.obstacle.as_ref().is_some_and(|obstacle| obstacle.reason == Reason::DataLost) {
            context.publish(id, None);
        }
        publish(context, id, &install, &report).await
    }
}

async fn publish(
    context: &Context,
    id: &Id,
    install: &KarmadaInstall,
    report: &Report,
) -> Result<Action, cluster::Error> {
    let (now, before) = (Timestamp::now(), install.status.clone().unwrap_or_default());
    let status = status::next(install, report, now);
    if status != before {
        context.host.replace_status(id, &install.metadata, &status).await?;
        context.announce_changes(id, &install.metadata, &before.summary, &status.summary).await;
    }
    context.settings.changing.set(id, status::is_mid_change(&status, now));
    measure(context, id, install, &status);
    // Scattered, so that the looks which a restart has brought together part again.
    let turn = ROUTINE_PACE.mul_f64(context.count(&Kind::Install) as f64 * (0.5 + fastrand::f64()));
    Ok(Action::requeue(status::next_look(&status, report, turn, now)))
}

fn measure(context: &Context, id: &Id, install: &KarmadaInstall, status: &KarmadaInstallStatus) {
    context.metrics.set_state(id, &status.summary);
    let (ends, etcd) =
        (status.certificates.as_ref(), status.components.iter().find(|one| one.name == Component::Etcd.name()));
    let is_scheduled = install.spec.backup.as_ref().is_some_and(|backup| backup.schedule.is_some());
    let backed_up =
        status.last_backup.as_ref().map(|backup| &backup.time).or(install.metadata.creation_timestamp.as_ref());
    for (figure, value) in [
        (Figure::CaExpiryTimestampSeconds, ends.map(|ends| ends.ca_expiry.0.as_second())),
        (Figure::LeafExpiryTimestampSeconds, ends.map(|ends| ends.leaf_expiry.0.as_second())),
        (Figure::BackupTimestampSeconds, backed_up.filter(|_| is_scheduled).map(|time| time.0.as_second())),
        (Figure::EtcdMembers, etcd.map(|etcd| etcd.replicas.into())),
        (Figure::EtcdReadyMembers, etcd.map(|etcd| etcd.ready_replicas.into())),
    ] {
        context.metrics.set(id, figure, value);
    }
}
