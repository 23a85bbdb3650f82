//! Which of etcd's PVCs to annotate, to expand, or to delete because they were never used.

use std::collections::BTreeMap;

use super::decision::{Action, ClaimAnnotations, Decision};
use crate::desired::{Desired, bytes};
use crate::object::{Id, annotation};
use crate::observed::Children;
use crate::observed::claims::{Claim, History, OFFERED_ANNOTATION, OWNED_ANNOTATION, Ownership, RECOVERED_ANNOTATION};
use crate::progress::{DONE, NameInUse};
use crate::protection;
use crate::state::State;

pub fn are_annotated(state: &State, children: &Children) -> bool {
    let mut claims = (0..state.etcd_pods()).map(|ordinal| children.etcd_claim(ordinal));
    claims.all(|claim| claim.is_some_and(|claim| claim.is_annotated && claim.recovered_at >= recovered_at(state)))
}

fn recovered_at(state: &State) -> Option<i64> {
    state.members()?.data_folder.0
}

/// Marks the PVCs that are ours, and protects every member's PVC from GitOps tools. The StatefulSet's template cannot
/// change, so the annotations go on the PVCs themselves.
pub fn annotate(claims: &[Claim], history @ (state, _): History) -> Decision {
    let in_use = claims.iter().filter(|claim| !claim.is_terminating() && claim.ordinal < state.etcd_pods());
    Decision::new(DONE).with(in_use.filter_map(|claim| {
        let mut annotations = protection::missing(&claim.metadata);
        let is_marked = annotation(&claim.metadata, OWNED_ANNOTATION) == Some(claim.uid());
        if claim.ownership(Some(history)) == Ownership::Owned && !is_marked {
            annotations.insert(OWNED_ANNOTATION.into(), claim.uid().into());
        }
        let time = recovered_at(state).map(|time| time.to_string());
        let time = time.filter(|time| annotation(&claim.metadata, RECOVERED_ANNOTATION) != Some(time));
        annotations.extend(time.map(|time| (RECOVERED_ANNOTATION.into(), time)));
        (!annotations.is_empty()).then(|| Action::AnnotateClaim(annotation_of(claim, annotations)))
    }))
}

/// A new install uses the empty PVCs that a user has made for it. Once a member has run on one, copied labels would
/// make it look like ours, so it is marked as the user's first.
pub fn mark_as_users(claims: &[Claim], desired: &Desired) -> Vec<ClaimAnnotations> {
    let looks_like_ours = |claim: &&Claim| claim.ownership(None) == Ownership::Foreign && claim.has_labels();
    let needed = claims.iter().filter(looks_like_ours).filter(|claim| claim.ordinal < desired.store.replicas());
    needed.map(|claim| annotation_of(claim, [(OFFERED_ANNOTATION.into(), claim.install.clone())].into())).collect()
}

fn annotation_of(claim: &Claim, annotations: BTreeMap<String, String>) -> ClaimAnnotations {
    ClaimAnnotations { id: claim.id(), uid: claim.uid().into(), annotations }
}

/// Deletes one unbound PVC of an install without data, because its storage settings cannot be changed in place.
pub fn delete_unused(claims: &[Claim], history: History) -> Decision {
    let unused =
        claims.iter().filter(|claim| !claim.is_bound).find_map(|claim| Some((claim.id(), claim.owned(Some(history))?)));
    let Some((id, owned)) = unused else { return Decision::new(DONE) };
    Decision::new(Err(NameInUse::Terminating(id).into())).with([Action::DeleteClaim(owned)])
}

/// Returns the PVCs to expand, each with its new size. A PVC can grow only once it is bound.
pub fn to_expand<'a>(state: &'a State, children: &Children) -> Vec<(Id, &'a String)> {
    let Some(size) = state.members().and_then(|members| members.grown_to.as_ref()) else { return Vec::new() };
    let is_smaller = |ordinal: &usize| {
        children.etcd_claim(*ordinal).is_some_and(|claim| claim.is_bound && claim.bytes < bytes(size))
    };
    (0..state.etcd_pods()).filter(is_smaller).map(|ordinal| (children.names.etcd_claim(ordinal), size)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::tests::desired;
    use crate::observed::claims::tests::{claim, keys_metadata, labels};

    #[test]
    fn every_members_claim_is_protected_but_only_ours_is_marked_or_deleted() {
        let (state, keys) = (State::new(&desired(json!({}))), keys_metadata());
        for (ordinal, metadata, is_bound, is_marked, is_deleted) in [
            (0, json!({"labels": labels()}), true, Some(true), false),
            (0, json!({"labels": labels()}), false, Some(true), true),
            (0, json!({}), false, Some(false), false),
            (1, json!({"labels": labels()}), false, None, false),
        ] {
            let claims = [Claim { is_bound, ..claim(ordinal, metadata.clone()) }];
            let marked = annotate(&claims, (&state, &keys)).actions.pop().map(|action| match action {
                Action::AnnotateClaim(added) => added.annotations.contains_key(OWNED_ANNOTATION),
                _ => false,
            });
            let deleted = !delete_unused(&claims, (&state, &keys)).actions.is_empty();
            assert_eq!((marked, deleted), (is_marked, is_deleted), "{ordinal} {metadata} {is_bound}");
        }
    }
}
