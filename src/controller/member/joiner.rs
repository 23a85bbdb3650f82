//! The inputs that all steps of a join share.

use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;

use super::remote::Remote;
use crate::api::{KarmadaMember, Reason};
use crate::cluster::Applier;
use crate::controller::context::Context;
use crate::controller::error::in_member;
use crate::controller::plane::ControlPlane;
use crate::desired::DesiredMember;
use crate::object::Id;
use crate::pki::files;
use crate::progress::{Outcome, Progress, waiting};
use crate::render::member::access;

/// Joins one member whose API server has answered.
pub struct Joiner<'a> {
    pub context: &'a Context,
    pub id: &'a Id,
    pub member: &'a KarmadaMember,
    pub desired: DesiredMember<'a>,
    pub plane: &'a ControlPlane,
    pub remote: &'a Remote,
    pub karmada: &'a Applier,
    pub cluster_id: String,
    pub now: Timestamp,
}

impl Joiner<'_> {
    /// Reads a ServiceAccount's token. Retries briefly, because the member needs a moment to fill a new Secret.
    pub async fn token(&self, account: &str) -> Outcome<String> {
        let id = access::token(account);
        for attempt in 1..=8 {
            let secret: Option<Secret> = self.remote.applier.cluster.get(&id).await.map_err(in_member)?;
            if let Some(token) = files(secret.as_ref()).remove("token") {
                return Ok(Progress::Done(token));
            }
            tokio::time::sleep(Duration::from_millis(15 * attempt)).await;
        }
        waiting(Reason::Joining, format!("waiting for the member's controller manager to put a token into {id}"))
    }
}
