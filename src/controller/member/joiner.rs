//! The inputs that all steps of a join share.

use k8s_openapi::jiff::Timestamp;

use crate::api::{KarmadaMember, Reason};
use crate::cluster::Applier;
use crate::controller::context::Context;
use crate::controller::error::in_karmada;
use crate::controller::plane::ControlPlane;
use crate::desired::DesiredMember;
use crate::object::{Id, Object, View};
use crate::progress::{Error, Outcome, Progress, waiting};

/// Joins one member whose cluster's ID is known.
pub struct Joiner<'a> {
    pub context: &'a Context,
    pub id: &'a Id,
    pub member: &'a KarmadaMember,
    pub desired: DesiredMember<'a>,
    pub plane: &'a ControlPlane,
    pub karmada: &'a Applier,
    pub on_host: &'a Applier,
    pub cluster_id: String,
    pub now: Timestamp,
}

impl Joiner<'_> {
    pub async fn apply_in_karmada(&self, objects: &[Object]) -> Result<(), Error> {
        self.karmada.apply_all(objects, &View::<()>::new()).await.map_err(in_karmada)
    }

    /// Returns the address at which an agent reaches Karmada.
    pub fn external_url(&self) -> Outcome<String> {
        let Some(url) = self.plane.signer(self.now).external_url() else {
            let remedy = format!("set spec.expose on KarmadaInstall {}", self.desired.names.install);
            return waiting(Reason::NotExposed, format!("an agent needs an external address for Karmada; {remedy}"));
        };
        Ok(Progress::Done(url))
    }
}
