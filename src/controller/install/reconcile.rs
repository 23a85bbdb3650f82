//! One pass over one install: read it, converge or delete, and write the status once.

use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use kube::core::DeserializeGuard;
use kube_runtime::controller::Action;
use kube_runtime::events::{Event, EventType};

use super::error::Error;
use super::{Context, Key, Memory, Remembered, deletion, judge};
use crate::api::{KarmadaInstall, KarmadaInstallSpec, KarmadaInstallStatus, Reason};
use crate::object::{Id, Kind};
use crate::status::{self, Obstacle, Report};

pub async fn reconcile(context: &Context, key: &Key, remembered: &Remembered) -> Action {
    let started = Instant::now();
    let id = Kind::Install.within(key.namespace.as_deref().unwrap_or_default(), &key.name);
    let result = visit(context, key, &id, remembered).await;
    context.metrics.count_pass(result.is_ok(), started.elapsed());
    match result {
        Ok(action) => action,
        Err(error) if error.is_lost_race() => Action::requeue(Duration::from_millis(100)),
        Err(error) => {
            tracing::warn!(%error, "cannot finish the pass");
            Action::requeue(Duration::from_secs(5))
        }
    }
}

async fn visit(context: &Context, key: &Key, id: &Id, remembered: &Remembered) -> Result<Action, Error> {
    let mut install = match context.host.get(id).await? {
        None => return Ok(Action::await_change()),
        Some(DeserializeGuard(Ok(install))) => install,
        Some(DeserializeGuard::<KarmadaInstall>(Err(unreadable))) => {
            // Only a CRD of another version lets such a resource in.
            let message =
                format!("cannot read the resource: {}; apply the CRD that came with this operator", unreadable.error);
            let status = context
                .host
                .get::<serde_json::Value>(id)
                .await?
                .and_then(|mut raw| serde_json::from_value(raw["status"].take()).ok());
            let install = KarmadaInstall { metadata: unreadable.metadata, spec: KarmadaInstallSpec::default(), status };
            let report =
                Report { obstacle: Some(Obstacle::stalled(Reason::InvalidSpec, message)), ..Report::default() };
            return publish(context, id, &install, &report).await;
        }
    };
    let memory = &mut *remembered.memory.lock().await;
    let view = context.children.view(key);
    if install.metadata.deletion_timestamp.is_some() {
        memory.inside = None;
        deletion::finish(&memory.keeper, id, &install, &view).await?;
        return Ok(Action::await_change());
    }
    install.metadata = deletion::prepare(&context.host, id, &install).await?;

    let mut report = Report::default();
    let outcome = judge::run(context, key, &install, &view, &remembered.referenced_secrets, memory, &mut report).await;
    announce_repairs(context, &install, memory).await;
    match outcome {
        Err(error) if error.is_lost_race() => return Err(error),
        outcome => report.obstacle = outcome.err().map(|error| error.obstacle()),
    }
    publish(context, id, &install, &report).await
}

async fn publish(context: &Context, id: &Id, install: &KarmadaInstall, report: &Report) -> Result<Action, Error> {
    let now = Timestamp::now();
    let status = status::next(install, report, now);
    if install.status.as_ref() != Some(&status) {
        context.host.replace_status(id, &install.metadata, &status).await?;
        announce_changes(context, install, &status).await;
    }
    context.changing.set(id.namespace.as_deref().unwrap_or_default(), &id.name, status::is_mid_change(&status, now));
    let holds = |type_| status::holding(&status, type_).is_some();
    context.metrics.set_state(id.namespace.as_deref().unwrap_or_default(), &id.name, holds("Ready"), holds("Stalled"));
    Ok(Action::requeue(status::recheck(&status, now)))
}

async fn announce_changes(context: &Context, install: &KarmadaInstall, status: &KarmadaInstallStatus) {
    // A server that is still starting does not answer either, so that alone is no warning.
    let routine = [Reason::Ready, Reason::RollingOut, Reason::CheckingImages, Reason::NotAnswering, Reason::Suspended]
        .map(|reason| reason.to_string());
    for condition in ["Ready", status::PULL_SECRETS_FOUND].into_iter().filter_map(|type_| status::find(status, type_)) {
        let before = install.status.as_ref().and_then(|before| status::find(before, &condition.type_));
        if !condition.message.is_empty() && before.is_none_or(|before| before.reason != condition.reason) {
            let type_ = if routine.contains(&condition.reason) { EventType::Normal } else { EventType::Warning };
            announce(context, install, type_, &condition.reason, &condition.message).await;
        }
    }
}

async fn announce_repairs(context: &Context, install: &KarmadaInstall, memory: &Memory) {
    let on_host = memory.keeper.take_repaired().into_iter().map(|id| id.to_string());
    let inside =
        memory.inside.iter().flat_map(|inside| inside.keeper.take_repaired()).map(|id| format!("{id} inside Karmada"));
    let repaired: Vec<_> = on_host.chain(inside).collect();
    if !repaired.is_empty() {
        context.metrics.count_repairs(repaired.len());
        announce(context, install, EventType::Normal, "Repaired", &format!("put back {}", repaired.join(", "))).await;
    }
}

/// An Event and a log line. Failing to publish one fails nothing else.
async fn announce(context: &Context, install: &KarmadaInstall, type_: EventType, reason: &str, message: &str) {
    match type_ {
        EventType::Normal => tracing::info!(reason, "{message}"),
        EventType::Warning => tracing::warn!(reason, "{message}"),
    }
    let note = Some(message[..message.floor_char_boundary(1024)].to_owned());
    let event = Event { type_, reason: reason.into(), note, action: "Reconcile".into(), secondary: None };
    let published =
        tokio::time::timeout(Duration::from_secs(2), context.recorder.publish(&event, &install.object_ref(&()))).await;
    if !matches!(published, Ok(Ok(()))) {
        tracing::warn!(reason, "cannot publish an Event");
    }
}
