//! The controllers: one for each kind of resource, and the code that they share.

mod backup;
mod cluster_ids;
mod conflicts;
mod context;
mod error;
mod files;
mod install;
mod lanes;
mod loads;
mod location;
mod member;
pub mod old_install;
mod plane;
mod promotion;
mod reach;
mod reconcile;
mod referenced;
mod runtime;
mod source;
pub mod upgradeable;

use std::sync::Arc;

use context::Context;
pub use context::Settings;
use runtime::{Stop, run_controller};

use crate::api::{KarmadaBackup, KarmadaMember, KarmadaMemberSource, KarmadaPromotion};
use crate::cluster::Cluster;
use crate::telemetry::Metrics;

/// Runs the controllers until `stop` completes and the running reconciles have ended.
pub async fn run(host: &Cluster, settings: Settings, metrics: &Arc<Metrics>, stop: impl Stop) {
    let mut scopes: Vec<_> = settings.namespaces.iter().cloned().map(Some).collect();
    if scopes.is_empty() {
        scopes.push(None);
    }
    let shared = Arc::new(context::Shared::new(host, settings, metrics));
    // Each namespace has its own controllers, so a namespace that denies access does not block the others.
    let controllers = scopes.into_iter().map(async |namespace| {
        let context = Arc::new(Context::new(shared.clone(), namespace));
        let kinds = async {
            tokio::join!(
                run_controller::<install::Installs>(&context, stop.clone()),
                run_controller::<KarmadaMember>(&context, stop.clone()),
                run_controller::<KarmadaMemberSource>(&context, stop.clone()),
                run_controller::<KarmadaPromotion>(&context, stop.clone()),
                run_controller::<KarmadaBackup>(&context, stop.clone()),
            )
        };
        tokio::select! {
            _ = kinds => {}
            () = context.watch_host() => {}
            () = promotion::follow_forever(&context) => {}
        }
    });
    futures::future::join_all(controllers).await;
}
