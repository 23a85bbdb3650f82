//! Makes Karmada serve a kind that only the member has.

use std::time::Duration;

use kube::core::ObjectMeta;
use serde_json::Value;

use super::Walk;
use crate::api::ObjectOutcome::{Failed, Planned};
use crate::cluster;
use crate::controller::setback::Setback;
use crate::object::Kind;
use crate::promotion::IncludedBy;
use crate::promotion::scratch::{self, SCRATCH_LABEL};

impl Walk<'_, '_> {
    /// Whether Karmada serves the entry's kind, if need be through a copy of the member's CRD.
    pub(super) async fn ensure_kind(&mut self, index: usize) -> Result<bool, Setback> {
        let (api, kind) = (self.scratch.api, self.entries[index].id.kind.clone());
        let id = Kind::Crd.named(format!("{}.{}", kind.plural(), kind.group()));
        let mut is_served = self.is_served(&kind).await?;
        if self.entries[index].outcome != Planned
            || (is_served && (!kind.group().contains('.') || self.seen.contains(&id)))
        {
            return Ok(is_served);
        }
        let mut crd = api.metadata(&id).await.map_err(Setback::inside)?;
        if crd.as_ref().is_some_and(|crd| crd.deletion_timestamp.is_some()) {
            return Err(Setback::inside(cluster::Error::Terminating(id)));
        }
        if !is_served
            && crd.is_none()
            && let Some(in_member) = self.member.get::<Value>(&id).await.map_err(Setback::in_member)?
        {
            let copy = scratch::crd(&in_member, kind.version(), self.scratch.promotion);
            crd = Some(api.create(&copy, false).await.map_err(Setback::inside)?);
        }
        let is_copy = crd.as_ref().is_some_and(is_scratch);
        // Also for a copy that an interrupted attempt has only just made.
        if is_copy && !is_served && self.awaited.insert(id.clone()) {
            is_served = self.becomes_served(&kind).await?;
        }
        if is_copy && !self.seen.contains(&id) {
            let position = self.entries.len();
            self.add(id.clone(), IncludedBy::Entry { index, declared: false })?;
            self.entries[position].conclude(Planned, "it is copied into Karmada, and sent to no member");
        }
        if is_served {
            self.seen.insert(id);
        } else {
            let (name, version) = (kind.name(), kind.api_version());
            let message = format!("Karmada does not serve {name} in {version}; add that version to its CRD");
            self.entries[index].conclude(Failed, message);
        }
        Ok(is_served)
    }

    async fn is_served(&mut self, kind: &Kind) -> Result<bool, Setback> {
        Ok(self.in_karmada.find(kind.api_version(), kind.name()).await.map_err(Setback::inside)?.is_some())
    }

    async fn becomes_served(&mut self, kind: &Kind) -> Result<bool, Setback> {
        for _ in 0..100 {
            self.in_karmada.forget(kind.api_version());
            if self.is_served(kind).await? {
                return Ok(true);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(false)
    }
}

fn is_scratch(metadata: &ObjectMeta) -> bool {
    metadata.labels.as_ref().is_some_and(|labels| labels.contains_key(SCRATCH_LABEL))
}
