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
        let is_served = self.in_karmada.find(kind.api_version(), kind.name()).await.map_err(Setback::inside)?.is_some();
        if self.entries[index].outcome != Planned
            || (is_served && (!kind.group().contains('.') || self.seen.contains(&id)))
        {
            return Ok(is_served);
        }
        let mut crd = api.metadata(&id).await.map_err(Setback::inside)?;
        if crd.as_ref().is_some_and(|crd| crd.deletion_timestamp.is_some()) {
            return Err(Setback::inside(cluster::Error::Terminating(id)));
        }
        let mut is_served = is_served;
        if !is_served
            && crd.is_none()
            && let Some(in_member) = self.member.get::<Value>(&id).await.map_err(Setback::in_member)?
        {
            crd = Some(
                api.create(&scratch::crd(&in_member, kind.version(), self.scratch.promotion), false)
                    .await
                    .map_err(Setback::inside)?,
            );
            for _ in 0..100 {
                self.in_karmada.forget(kind.api_version());
                is_served =
                    self.in_karmada.find(kind.api_version(), kind.name()).await.map_err(Setback::inside)?.is_some();
                if is_served {
                    break;
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
        if crd.as_ref().is_some_and(is_scratch) && !self.seen.contains(&id) {
            self.add(id.clone(), IncludedBy::Entry { index, declared: false })?;
            self.entries
                .last_mut()
                .into_iter()
                .for_each(|entry| entry.conclude(Planned, "it is copied into Karmada, and sent to no member"));
        }
        if is_served {
            self.seen.insert(id);
        } else {
            self.entries[index].conclude(
                Failed,
                format!(
                    "Karmada does not serve {} in {}; add that version to its CRD",
                    kind.name(),
                    kind.api_version()
                ),
            );
        }
        Ok(is_served)
    }
}

fn is_scratch(metadata: &ObjectMeta) -> bool {
    metadata.labels.as_ref().is_some_and(|labels| labels.contains_key(SCRATCH_LABEL))
}
