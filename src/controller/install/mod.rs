//! The controller of `KarmadaInstall`. Start reading at `pipeline.rs`.
//!
//! The files here make the requests. The decisions are in [`crate::validate`], [`crate::decide`] and [`crate::adoption`].

mod accept;
mod adoption;
mod apply;
mod cache;
mod deletion;
mod encryption;
mod etcd;
mod execute;
mod failover;
mod images;
mod inputs;
mod karmada_api;
mod observe;
mod operate;
mod pipeline;
mod probes;
mod purge_modes;
mod recovery;
mod render;
mod restore;
mod session;
mod status;
mod validate;

use std::sync::Arc;

use kube::core::DynamicObject;
use kube_runtime::controller::Action;

use super::conflicts::{Conflicts, Ending};
use super::context::Context;
use super::reconcile::{parse, parse_status};
use super::runtime::Controller;
use crate::api::{KarmadaInstall, KarmadaInstallSpec, Reason};
use crate::cluster;
use crate::object::{Id, Kind};
use crate::status::Report;
use cache::ResourceCache;

pub struct Installs;

impl Controller for Installs {
    const KIND: Kind = Kind::Install;
    const IS_LIMITED: bool = true;
    type ResourceCache = ResourceCache;

    fn new_cache(context: &Context, id: &Id) -> ResourceCache {
        ResourceCache::new(&context.host, id)
    }

    async fn reconcile(
        context: &Arc<Context>,
        id: &Id,
        cache: &mut ResourceCache,
        conflicts: &mut Conflicts,
    ) -> Result<Action, cluster::Error> {
        let Some(live) = context.host.get::<DynamicObject>(id).await? else { return Ok(Action::await_change()) };
        let mut report = Report::default();
        cache.receipts.load(live.data["status"]["applied"].as_str());
        let mut install: KarmadaInstall = match parse(&live) {
            Ok(install) => install,
            Err(not_ready) => {
                let status = parse_status(&live);
                let install = KarmadaInstall { metadata: live.metadata, spec: KarmadaInstallSpec::default(), status };
                report.not_ready = Some(not_ready);
                return status::write(context, id, &install, &report, &cache.receipts).await;
            }
        };
        let outcome = if install.metadata.deletion_timestamp.is_some() {
            cache.session = None;
            context.publish(id, None);
            match deletion::finish(&cache.applier, &mut install, &context.children.view(id)).await {
                Ok(()) => return Ok(Action::await_change()),
                Err(error) => Err(error.into()),
            }
        } else {
            let prepared = deletion::prepare(&context.host, &mut install).await;
            let outcome = pipeline::run(context, &install, cache, &mut report).await;
            prepared.map_err(Into::into).and(outcome)
        };

        if report.pending.is_none() {
            cache.crds.forget_earlier();
        }
        context.emit_repair_event(id, &install.metadata, cache.take_repaired()).await;
        match conflicts.resolve(outcome) {
            Ending::Requeue(delay) => return Ok(Action::requeue(delay)),
            Ending::NotReady(not_ready) => report.not_ready = Some(not_ready),
            Ending::Done(()) => {}
        }
        if report.not_ready.as_ref().is_some_and(|not_ready| not_ready.reason == Reason::DataLost) {
            context.publish(id, None);
        }
        status::write(context, id, &install, &report, &cache.receipts).await
    }
}
