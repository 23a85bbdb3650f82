//! What the controller keeps in memory between the reconciles of one member.

use std::sync::Arc;

use super::remote::Remote;
use crate::cluster::{Applier, Place, Receipts};
use crate::config_sync::Manifest;
use crate::controller::context::Context;
use crate::controller::loads::Loads;
use crate::controller::plane::ControlPlane;
use crate::object::{Id, Kind};
use crate::ownership::Owner;

#[derive(Default)]
pub struct ResourceCache {
    pub receipts: Arc<Receipts>,
    pub remote: Option<Arc<Remote>>,
    /// The applier for Karmada's API server, and the value of `Keys::trust` when its client was created.
    karmada: Option<(String, Arc<Applier>)>,
    on_host: Option<Arc<Applier>>,
    /// When an unjoin began to fail at cleaning up the member.
    pub failing_since: Option<k8s_openapi::jiff::Timestamp>,
    pub manifest: Loads<Manifest>,
}

impl ResourceCache {
    pub fn karmada_applier(&mut self, plane: &ControlPlane) -> Arc<Applier> {
        self.karmada.take_if(|(trust, _)| *trust != plane.keys.trust());
        let applier = || Applier::new(plane.api.clone(), Owner::Claimant, Place::Karmada, &self.receipts).into();
        self.karmada.get_or_insert_with(|| (plane.keys.trust(), applier())).1.clone()
    }

    pub fn host_applier(&mut self, context: &Context, member: &Id) -> Arc<Applier> {
        let owner = Owner::Resource(Kind::Member, member.name.clone());
        let applier = || Applier::new(context.host.clone(), owner, Place::Host, &self.receipts).into();
        self.on_host.get_or_insert_with(applier).clone()
    }

    pub fn take_repaired(&self) -> Vec<String> {
        let appliers = [
            (self.remote.as_ref().map(|remote| &remote.applier), " in the member"),
            (self.karmada.as_ref().map(|(_, applier)| &**applier), " inside Karmada"),
            (self.on_host.as_deref(), ""),
        ];
        let repaired = appliers.into_iter().filter_map(|(applier, place)| Some((applier?.take_repaired(), place)));
        repaired.flat_map(|(ids, place)| ids.into_iter().map(move |id| format!("{id}{place}"))).collect()
    }
}
