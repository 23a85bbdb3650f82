//! Expands etcd's volumes when `spec.etcd.storage.size` is raised.

use serde_json::json;

use crate::api::Reason;
use crate::cluster;
use crate::controller::error::ReconcileError;
use crate::controller::install::reconciler::Reconciler;
use crate::desired::{Record, bytes};
use crate::status::Detail;

impl Reconciler<'_> {
    /// The StatefulSet's template cannot change, so each claim is grown once it is bound.
    pub async fn grow_volumes(&self, record: &Record, dry_run: bool) -> Result<(), ReconcileError> {
        let Some(size) = &record.grown_to else { return Ok(()) };
        for id in (0..record.etcd_pods()).map(|ordinal| self.etcd_claim(ordinal)) {
            if !matches!(self.detail(&id), Some(Detail::Claim(claim)) if claim.is_bound && claim.bytes < bytes(size)) {
                continue;
            }
            let patch = json!({"spec": {"resources": {"requests": {"storage": size}}}});
            match self.context.host.merge(&id, patch, dry_run).await {
                Err(error @ cluster::Error::Refused { code: 403 | 422, .. }) => {
                    let remedy = if dry_run {
                        "set it back, or let the StorageClass expand volumes"
                    } else {
                        "lift that limit, since other claims may have grown"
                    };
                    let message = format!("spec.etcd.storage.size: {error}; {remedy}");
                    return Err(ReconcileError::stalled(Reason::UnsupportedChange, message));
                }
                grown => drop(grown?),
            }
        }
        Ok(())
    }
}
