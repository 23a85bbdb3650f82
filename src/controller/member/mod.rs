//! The controller of `KarmadaMember`.
//!
//! The controller watches nothing in a member, so that a thousand members need few resources. Instead, each reconcile
//! reads the objects that the operator manages there.

mod cache;
mod credentials;
mod inventory;
mod join;
mod joiner;
mod register;
mod remote;
mod sync;
mod unjoin;
mod without_route;
mod workloads;

use kube::core::FinalizerExt;

use super::context::Context;
use super::reconcile::{Reconcile, Reconciled, StatusBuilder, set_finalizer};
use crate::api::{KarmadaMember, KarmadaMemberStatus, Summary};
use crate::cluster::Receipts;
use crate::config_sync::root_sync;
use crate::desired::MemberNames;
use crate::object::{Id, Kind};
use crate::progress::{Outcome, Progress, done};
use cache::ResourceCache;

const FINALIZER: &str = "karmada-install.io/unjoin";

impl Reconcile for KarmadaMember {
    const KIND: Kind = Kind::Member;
    type ResourceCache = ResourceCache;
    type Status = KarmadaMemberStatus;

    fn summary(status: &mut KarmadaMemberStatus) -> &mut Summary {
        &mut status.summary
    }

    fn receipts(cache: &ResourceCache) -> Option<&Receipts> {
        Some(&cache.receipts)
    }

    async fn reconcile(
        &mut self,
        context: &Context,
        builder: &mut StatusBuilder<'_, KarmadaMemberStatus>,
        cache: &mut ResourceCache,
    ) -> Outcome<Reconciled> {
        let id = builder.id;
        let install = id.sibling(Kind::Install, &self.spec.install_ref.name);
        subscribe(context, id, self, &install);

        if self.metadata.deletion_timestamp.is_some() {
            if self.has_finalizer(FINALIZER) {
                done!(unjoin::run(context, self, &install, builder, cache).await);
                set_finalizer(&context.host, id, self, FINALIZER, false).await?;
            }
            return Ok(Progress::Done(Reconciled::Gone));
        }
        set_finalizer(&context.host, id, self, FINALIZER, true).await?;
        let joined = join::run(context, self, &install, builder, cache).await;
        context.emit_repair_event(id, &self.metadata, cache.take_repaired()).await;
        done!(joined);
        Ok(Progress::Done(Reconciled::Ready(format!("Cluster {} is Ready", MemberNames::of(self).cluster), None)))
    }
}

/// Requests a reconcile when the install changes, or a Secret that the spec names.
fn subscribe(context: &Context, id: &Id, member: &KarmadaMember, install: &Id) {
    let settings = &member.spec.settings;
    let pull_secrets = settings.image_pull_secrets.iter().map(|secret| secret.name.as_str());
    let sync_secrets = settings.config_sync.iter().flat_map(root_sync::credentials).map(|wanted| wanted.name);
    let kubeconfig = member.spec.kubeconfig_secret_ref.iter().map(|secret| secret.name.as_str());
    let names = pull_secrets.chain(sync_secrets).chain(kubeconfig);
    context.subscribe_to(id, names.map(|name| id.sibling(Kind::Secret, name)).chain([install.clone()]).collect());
}
