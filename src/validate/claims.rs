//! Checks that etcd's PVCs still exist, and that a new member would not get someone else's.

use crate::api::Reason;
use crate::desired::{Desired, Names};
use crate::observed::Observed;
use crate::observed::claims::{Claim, History, OFFERED_ANNOTATION, Ownership};
use crate::progress::Error;
use crate::release::Component::Etcd;
use crate::state::{RECORD_ANNOTATION, State};

/// Whether the validation depends on the live PVCs. For an install at rest, the cache is enough.
pub fn needs_claims(desired: &Desired, observed: &Observed) -> bool {
    let Some(Ok(state)) = &observed.state else { return true };
    let lacks_user_ca = desired.ca_secret.as_ref().is_some_and(|name| observed.secrets.get(name).is_none());
    let adds_members = observed.is_a_change && state.etcd_pods() < desired.store.replicas();
    lacks_user_ca || adds_members || may_replace_storage(state, desired) || has_no_cached_claim(state, observed)
}

/// Whether the spec asks for other storage, which is possible if no volume has been bound yet.
pub fn may_replace_storage(state: &State, desired: &Desired) -> bool {
    let has_grown = state.members().is_some_and(|members| members.grown_to.is_some());
    !state.has_served() && (has_grown || state.store() != desired.store)
}

fn has_no_cached_claim(state: &State, observed: &Observed) -> bool {
    let pods = state.etcd_pods();
    state.has_served() && pods > 0 && (0..pods).all(|ordinal| observed.children.etcd_claim(ordinal).is_none())
}

/// Fails if Karmada has run, and no PVC is left. The StatefulSet would otherwise start etcd on empty volumes, and take
/// the names under which the data could be brought back.
pub fn ensure_some_remain(state: &State, observed: &Observed) -> Result<(), Error> {
    // A PVC that is being deleted keeps its data for as long as its pod runs.
    let (names, runs) = (&observed.children.names, observed.children.any_running(Etcd));
    let remains = |claim: &Claim| claim.ordinal < state.etcd_pods() && (runs || !claim.is_terminating());
    if has_no_cached_claim(state, observed) && !observed.claims()?.iter().any(remains) {
        return Err(data_lost(names, &format!("etcd is empty, because {} is gone", names.etcd_claim(0))));
    }
    Ok(())
}

/// Fails if a new member would need the name of someone else's PVC.
pub fn ensure_names_are_free(
    history @ (state, _): History,
    desired: &Desired,
    observed: &Observed,
) -> Result<(), Error> {
    let new = state.etcd_pods()..desired.store.replicas();
    if new.is_empty() {
        return Ok(());
    }
    let is_taken = |claim: &&Claim| claim.ownership(Some(history)) == Ownership::Foreign && !claim.is_terminating();
    let taken = observed.claims()?.iter().filter(is_taken).find(|claim| new.contains(&claim.ordinal));
    taken.map_or(Ok(()), |claim| Err(claim_name_taken(&desired.names, claim.ordinal)))
}

pub fn data_lost(names: &Names, what: &str) -> Error {
    let message = format!(
        "{what}, but this install had data. Bring back its volume or its etcd, and keep {} and every PVC until then. \
         Or restore a backup into an install with another name; see docs/etcd.md",
        names.keys_secret()
    );
    Error::Stalled(Reason::DataLost, message)
}

pub fn claim_name_taken(names: &Names, ordinal: usize) -> Error {
    let message = format!(
        "a new etcd member needs the name of {}, which this install did not create. If the PVC is empty and meant for \
         this member, annotate it with {OFFERED_ANNOTATION}={}. Otherwise find out who owns it, and delete it only if \
         nobody needs its data",
        names.etcd_claim(ordinal),
        names.install
    );
    Error::Stalled(Reason::NameTaken, message)
}

/// With a copy of the keys Secret from before a recovery, etcd would silently start in its old folder.
pub fn ensure_no_later_recovery(state: &State, observed: &Observed) -> Result<(), Error> {
    let Some(members) = state.members().filter(|_| state.has_served()) else { return Ok(()) };
    let annotated = (0..members.pods).filter_map(|ordinal| observed.children.etcd_claim(ordinal)?.recovered_at).max();
    let Some(time) = annotated.filter(|_| annotated > members.data_folder.0) else { return Ok(()) };
    let message = format!(
        "{} is from before etcd was recovered; restore a newer copy, or set \"dataFolder\": {time} in its annotation \
         {RECORD_ANNOTATION}",
        observed.children.names.keys_secret()
    );
    Err(Error::stalled(Reason::KeysLost, message))
}
