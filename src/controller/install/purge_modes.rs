//! Renames the old values of `purgeMode` inside Karmada, as [`crate::decide::purge_modes`] decides.

use kube_runtime::events::EventType;

use super::execute;
use super::inputs::Inputs;
use crate::api::Reason;
use crate::cluster::{Cluster, Error};
use crate::decide::purge_modes::{KINDS, WithPurgeModes};

/// A large fleet has more bindings than one list may hold, so this reads one page at a time.
pub async fn rename(inputs: &Inputs<'_>, api: &Cluster) -> Result<(), Error> {
    let mut renamed = 0;
    for kind in KINDS {
        let mut next = Some(String::new());
        while let Some(token) = next {
            let objects: Vec<WithPurgeModes>;
            (objects, next) = api.page(&kind, token).await?;
            for (metadata, patch) in objects.iter().filter_map(|one| Some((&one.metadata, one.patch()?))) {
                let id = kind.id(metadata);
                api.patch(&id, metadata, patch).await?;
                tracing::info!(object = id.with_namespace(), "renamed purgeMode");
                renamed += 1;
            }
        }
    }
    if renamed > 0 {
        let message = format!(
            "renamed purgeMode in {renamed} policies and bindings: Graciously to Gracefully, and Immediately to \
             Directly. Make the same change in your manifests"
        );
        execute::emit_event(inputs, EventType::Warning, Reason::Upgrading, &message).await;
    }
    Ok(())
}
