//! Makes Karmada serve a kind that only the member has, by copying its CRD.

use std::time::Duration;

use serde_json::Value;

use super::state::Walk;
use crate::api::ObjectOutcome::{Failed, Planned};
use crate::cluster;
use crate::controller::error::{in_karmada, in_member};
use crate::controller::promotion::scratch::scratch_of;
use crate::object::Kind;
use crate::progress::Error;
use crate::promotion::{IncludedBy, scratch};

/// Returns whether Karmada serves the entry's kind. Copies the member's CRD first if that is needed.
pub async fn ensure_kind(walk: &mut Walk<'_, '_>, index: usize) -> Result<bool, Error> {
    let (api, kind) = (walk.scratch.api, walk.entries[index].id.kind.clone());
    let id = Kind::Crd.named(format!("{}.{}", kind.plural(), kind.group()));
    let served = walk.in_karmada.find(kind.api_version(), kind.name()).await.map_err(in_karmada)?;
    let mut is_served = served.is_some();
    if served.is_some_and(|served| served.namespaced != walk.entries[index].id.namespace.is_some()) {
        let message = format!("{id} has another scope in Karmada than in the member; give both the same CRD");
        walk.entries[index].exclude(Failed, message);
        return Ok(false);
    }
    if walk.entries[index].outcome != Planned || (is_served && (!kind.group().contains('.') || walk.seen.contains(&id)))
    {
        return Ok(is_served);
    }
    let mut crd = api.metadata(&id).await.map_err(in_karmada)?;
    if crd.as_ref().is_some_and(|crd| crd.deletion_timestamp.is_some()) {
        return Err(in_karmada(cluster::Error::Terminating(id)));
    }
    if !is_served
        && crd.is_none()
        && let Some(in_member) = walk.member.get::<Value>(&id).await.map_err(in_member)?
    {
        let copy = scratch::crd(&in_member, kind.version(), walk.scratch.promotion);
        crd = Some(api.create(&copy, false).await.map_err(in_karmada)?);
    }
    let is_copy = crd.as_ref().and_then(scratch_of).is_some();
    // Also wait for a CRD that an interrupted attempt has just copied.
    if is_copy && !is_served && walk.awaited_crds.insert(id.clone()) {
        is_served = wait_until_served(walk, &kind).await?;
    }
    if is_copy && !walk.seen.contains(&id) {
        let position = walk.entries.len();
        walk.add(id.clone(), IncludedBy::Entry { index, declared: false })?;
        walk.entries[position].exclude(Planned, "it is copied into Karmada, and is not propagated to any member");
    }
    if is_served {
        walk.seen.insert(id);
    } else {
        let (name, version) = (kind.name(), kind.api_version());
        let message = format!("Karmada does not serve {name} in {version}; add that version to its CRD");
        walk.entries[index].exclude(Failed, message);
    }
    Ok(is_served)
}

async fn karmada_serves(walk: &mut Walk<'_, '_>, kind: &Kind) -> Result<bool, Error> {
    Ok(walk.in_karmada.find(kind.api_version(), kind.name()).await.map_err(in_karmada)?.is_some())
}

async fn wait_until_served(walk: &mut Walk<'_, '_>, kind: &Kind) -> Result<bool, Error> {
    for _ in 0..100 {
        walk.in_karmada.forget(kind.api_version());
        if karmada_serves(walk, kind).await? {
            return Ok(true);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use serde_json::json;

    use super::*;
    use crate::api::PRODUCT;
    use crate::controller::promotion::scratch::Scratch;
    use crate::promotion::interpreters::Registered;

    #[tokio::test]
    async fn a_resumed_promotion_waits_for_the_crd_that_its_earlier_attempt_has_copied() {
        let was_asked = Arc::new(AtomicBool::new(false));
        let api = cluster::mock(move |_, path| {
            if path.ends_with("/widgets.example.com") {
                let labels = json!({scratch::SCRATCH_LABEL: "uid"});
                return Some(json!({"metadata": {"labels": labels, "managedFields": [{"manager": PRODUCT}]}}));
            }
            let widgets =
                json!({"name": "widgets", "kind": "Widget", "namespaced": true, "singularName": "", "verbs": []});
            was_asked
                .swap(true, Ordering::Relaxed)
                .then(|| json!({"groupVersion": "example.com/v1", "resources": [widgets]}))
        })
        .await;
        let (mut scratch, mut entries) = (Scratch::new(&api, "uid"), Vec::new());
        let registered = Registered { customizations: Vec::new(), webhooks: Vec::new() };
        let mut walk = Walk::new(&api, &mut scratch, "policy".into(), registered, &mut entries);
        let widget = Kind::from(["example.com/v1", "Widget", "widgets"].map(String::from)).within("shop", "one");
        walk.add(widget, IncludedBy::Spec(0)).unwrap();

        assert!(ensure_kind(&mut walk, 0).await.unwrap());
        let planned = Vec::from_iter(entries.iter().map(|entry| (entry.id.name.as_str(), entry.outcome)));
        assert_eq!(planned, [("one", Planned), ("widgets.example.com", Planned)]);
    }
}
