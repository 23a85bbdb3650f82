//! The controller of `KarmadaMember`.
//!
//! It holds no watch on a member, so that a thousand cost little. Each pass reads what it keeps there.

mod credentials;
mod inventory;
mod join;
mod remote;
mod sync;
mod unjoin;
mod workloads;

use std::sync::Arc;

use super::Context;
use super::error::ReconcileError;
use super::loads::Loads;
use super::plane::ControlPlane;
use super::reconcile::{Outcome, Reconcile, StatusBuilder, set_finalizer};
use crate::api::{KarmadaMember, KarmadaMemberStatus, Summary};
use crate::cluster::{Applier, Owner};
use crate::config_sync::{Manifest, root_sync};
use crate::desired::MemberNames;
use crate::object::Kind;

const FINALIZER: &str = "karmada-install.io/unjoin";

#[derive(Default)]
pub struct ResourceCache {
    remote: Option<Arc<remote::Remote>>,
    /// With the trust that its client was made under.
    karmada: Option<(String, Arc<Applier>)>,
    on_host: Option<Arc<Applier>>,
    /// Since when an unjoin has failed to clean the member.
    failing_since: Option<k8s_openapi::jiff::Timestamp>,
    manifest: Loads<Manifest>,
}

impl ResourceCache {
    fn in_karmada(&mut self, plane: &ControlPlane) -> Arc<Applier> {
        self.karmada.take_if(|(trust, _)| *trust != plane.keys.trust());
        let fresh = || (plane.keys.trust(), Applier::new(plane.api.clone(), Owner::Claimant).into());
        self.karmada.get_or_insert_with(fresh).1.clone()
    }

    fn take_repaired(&self) -> Vec<String> {
        let keepers = [
            (self.remote.as_ref().map(|remote| &remote.applier), " in the member"),
            (self.karmada.as_ref().map(|(_, applier)| &**applier), " inside Karmada"),
            (self.on_host.as_deref(), ""),
        ];
        let repaired = keepers.into_iter().filter_map(|(applier, place)| Some((applier?.take_repaired(), place)));
        repaired.flat_map(|(ids, place)| ids.into_iter().map(move |id| format!("{id}{place}"))).collect()
    }
}

impl Reconcile for KarmadaMember {
    const KIND: Kind = Kind::Member;
    type ResourceCache = ResourceCache;
    type Status = KarmadaMemberStatus;

    fn summary(status: &mut KarmadaMemberStatus) -> &mut Summary {
        &mut status.summary
    }

    async fn reconcile(
        &mut self,
        context: &Context,
        builder: &mut StatusBuilder<'_, KarmadaMemberStatus>,
        cache: &mut ResourceCache,
    ) -> Result<Outcome, ReconcileError> {
        let (id, settings) = (builder.id, &self.spec.settings);
        let install = id.sibling(Kind::Install, &self.spec.install_ref.name);
        let for_sync = settings.config_sync.iter().flat_map(root_sync::credentials).map(|wanted| wanted.name);
        let secrets = settings.image_pull_secrets.iter().map(|secret| secret.name.as_str()).chain(for_sync);
        let secrets =
            secrets.chain([self.spec.kubeconfig_secret_ref.name.as_str()]).map(|name| id.sibling(Kind::Secret, name));
        context.subscribe_to(id, secrets.chain([install.clone()]).collect());

        if self.metadata.deletion_timestamp.is_some() {
            if super::reconcile::has_finalizer(&self.metadata, FINALIZER) {
                unjoin::run(context, self, &install, builder, cache).await?;
                set_finalizer(&context.host, id, &mut self.metadata, FINALIZER, false).await?;
            }
            return Ok(Outcome::Gone);
        }
        set_finalizer(&context.host, id, &mut self.metadata, FINALIZER, true).await?;
        let joined = join::run(context, self, &install, builder, cache).await;
        context.emit_repair_event(id, &self.metadata, cache.take_repaired()).await;
        joined.map(|()| Outcome::Ready(format!("Cluster {} is Ready", MemberNames::of(self).cluster), None))
    }
}
