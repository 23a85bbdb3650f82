//! Renames the old values of `purgeMode` inside Karmada, as [`crate::decide::purge_modes`] decides.

use kube_runtime::events::EventType;

use super::execute;
use super::inputs::Inputs;
use crate::api::Reason;
use crate::cluster::Cluster;
use crate::controller::error::in_karmada;
use crate::decide::purge_modes::{KINDS, WithPurgeModes};
use crate::object::Kind;
use crate::progress::Error;

const ADVICE: &str = "renamed purgeMode in policies or bindings: Graciously to Gracefully, and Immediately to Directly. \
                      Make the same change in your manifests. The operator's log names the objects";

pub async fn rename(inputs: &Inputs<'_>, api: &Cluster) -> Result<(), Error> {
    let (mut has_renamed, mut result) = (false, Ok(()));
    for kind in KINDS {
        result = rename_in(api, &kind, &mut has_renamed).await;
        if result.is_err() {
            break;
        }
    }
    // The Event is also emitted after a failure, because the next attempt may find nothing left to rename.
    if has_renamed {
        execute::emit_event(inputs, EventType::Warning, Reason::Upgrading, ADVICE).await;
    }
    result
}

/// A large fleet has more bindings than one list may hold, so this reads one page at a time.
async fn rename_in(api: &Cluster, kind: &Kind, has_renamed: &mut bool) -> Result<(), Error> {
    let mut next = Some(String::new());
    while let Some(token) = next {
        let objects: Vec<WithPurgeModes>;
        (objects, next) = api.page(kind, token).await.map_err(in_karmada)?;
        for (metadata, patch) in objects.iter().filter_map(|one| Some((&one.metadata, one.patch()?))) {
            let (id, name) = (kind.id(metadata), kind.id(metadata).with_namespace());
            api.patch(&id, metadata, patch).await.map_err(|error| match error {
                _ if error.is_lost_race() => in_karmada(error),
                _ => {
                    Error::retry(Reason::RequestFailed, format!("cannot rename purgeMode in {name} for v1.19: {error}"))
                }
            })?;
            tracing::info!(object = name, "renamed purgeMode");
            *has_renamed = true;
        }
    }
    Ok(())
}
