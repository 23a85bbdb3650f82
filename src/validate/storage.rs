//! Which changes of the storage are allowed once an install has data.

use super::claims::may_replace_storage;
use super::versions;
use crate::desired::{Desired, Invalid, Store, bytes};
use crate::observed::Observed;
use crate::progress::Error;
use crate::state::{Members, Minor, State, Storage};

/// Returns the state to store for this spec. Fails if the existing data does not allow the spec.
pub fn next_state(stored: &State, desired: &Desired, observed: &Observed) -> Result<State, Error> {
    let mut state = stored.clone();
    // A record may lack the images, which are optional. The last accepted spec then shows which images have run.
    if let Some((versions, accepted)) = stored.versions().zip(observed.accepted.as_ref())
        && stored.restored_from().is_none()
        && versions.images.is_empty()
        && versions.karmada == Minor::of_karmada(accepted)
    {
        state.serve(versions.after_running(accepted, |_| true));
    }
    let has_volumes = !may_replace_storage(stored, desired) || observed.claims()?.iter().any(|claim| claim.is_bound);
    change(&state, desired, has_volumes).map_err(Invalid::unsupported)
}

fn change(state: &State, desired: &Desired, has_volumes: bool) -> Result<State, Invalid> {
    check_adoption(state, desired)?;
    check_restore(state, desired)?;
    state.versions().map_or(Ok(()), |versions| versions::check(versions, desired))?;
    if (!has_volumes || state.members().is_none())
        && let Some(replaced) = state.without_volumes(desired)
    {
        return Ok(replaced);
    }
    let refuse = |field, was: &str| {
        Err(Invalid::new(field, format!("it cannot change once there is data; set it back to {was}")))
    };
    match (&state.storage, &desired.store) {
        (Storage::Local(Members { storage_class_name: class, .. }), Store::Local { storage_class_name: new, .. })
            if class != new =>
        {
            refuse(
                "etcd.storage.storageClassName",
                &class.as_ref().map_or("unset".into(), |class| format!("{class:?}")),
            )
        }
        (Storage::Local(members), Store::Local { size, .. }) => Ok(state.with_members(resize(members, size)?)),
        (Storage::External { prefix }, Store::External { prefix: new }) if prefix != new => {
            refuse("etcd.external.prefix", prefix)
        }
        (Storage::External { .. }, Store::External { .. }) => Ok(state.clone()),
        (Storage::Local(_), Store::External { .. }) => refuse("etcd.external", "unset"),
        (Storage::External { .. }, Store::Local { .. }) => {
            refuse("etcd.external", "the external etcd that holds the data")
        }
    }
}

/// The field `restoreFrom` may only be removed, and only after the restore has ended.
fn check_restore(state: &State, desired: &Desired) -> Result<(), Invalid> {
    let wanted = desired.restore.as_ref().map(|restore| &restore.from.file);
    let recorded = state.restored_from().filter(|_| state.adoption.is_none()).map(|from| &from.file);
    if wanted == recorded || (wanted.is_none() && !state.is_restoring()) {
        return Ok(());
    }
    let remedy = format!(
        "this install already has keys, and a restore replaces nothing. {}, or restore the backup into an install \
         with another name",
        recorded.map_or("Remove the field".into(), |file| format!("Name the file {file}"))
    );
    Err(Invalid::new("restoreFrom", remedy))
}

/// The field `adoptFrom` may only be removed, and only after the move has ended.
fn check_adoption(state: &State, desired: &Desired) -> Result<(), Invalid> {
    let (wanted, recorded) =
        (desired.adoption.as_ref().map(|one| &one.from), state.adoption.as_ref().map(|one| &one.from));
    let remedy = match recorded {
        _ if wanted == recorded || (wanted.is_none() && !state.is_restoring()) => return Ok(()),
        Some(from) => {
            format!("this install takes over {from}; name that again, and set moveBack if you want to cancel")
        }
        None => {
            "this install already has keys, and an adoption replaces nothing; use an install with another name".into()
        }
    };
    Err(Invalid::new("adoptFrom", remedy))
}

fn resize(members: &Members, wanted: &str) -> Result<Members, Invalid> {
    let size = members.grown_to.as_ref().unwrap_or(&members.size);
    if bytes(wanted) < bytes(size) {
        return Err(Invalid::new(
            "etcd.storage.size",
            format!("a volume cannot shrink; set it back to {size} or more"),
        ));
    }
    let grown_to = (bytes(wanted) > bytes(size)).then(|| wanted.into());
    Ok(Members { grown_to: grown_to.or(members.grown_to.clone()), ..members.clone() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::tests::{desired, external};
    use crate::state::tests::served;

    #[test]
    fn changes_that_would_lose_access_to_the_data_are_refused() {
        for (before, after, refused) in [
            (json!({}), json!({"tag": "v1.18.0", "registry": "r.io", "etcd": {"replicas": 1}}), None),
            (json!({}), json!({"tag": "v1.17.5"}), Some("tag")),
            (json!({}), json!({"etcd": {"replicas": 3}}), None),
            (json!({}), json!({"etcd": {"storage": {"size": "9G"}}}), None),
            (json!({}), json!({"etcd": {"storage": {"size": "8G"}}}), Some("etcd.storage.size")),
            (
                json!({}),
                json!({"registry": "r.io", "restoreFrom": {"file": "a", "keySecretRef": {"name": "a"}}}),
                Some("restoreFrom"),
            ),
            (json!({}), json!({"etcd": {"storage": {"size": "1Gi"}}}), Some("etcd.storage.size")),
            (json!({}), json!({"etcd": {"storage": {"storageClassName": ""}}}), Some("etcd.storage.storageClassName")),
            (json!({}), external("/a"), Some("etcd.external")),
            (external("/a"), json!({}), Some("etcd.external")),
            (external("/a"), external("/b"), Some("etcd.external.prefix")),
        ] {
            let error = change(&served(before), &desired(after.clone()), true).err();
            assert_eq!(error.map(|error| error.field).as_deref(), refused, "{after}");
        }
    }

    #[test]
    fn an_adoption_can_neither_be_added_nor_dropped_half_way() {
        let from = |name: &str| json!({"registry": "r.io", "adoptFrom": {"installer": "Helm", "name": name}});
        let (wanted, versions) = (desired(from("a")), crate::state::Versions::new(Minor(1, 18)));
        let moving = State::adopting(&wanted, &wanted.adoption.as_ref().unwrap().from, None, &versions);
        let moved = moving.at_adoption_step(crate::state::AdoptionStep::Moved(crate::observed::tests::at(1)));
        for (state, spec, is_allowed) in [
            (&moving, from("a"), true),
            (&moving, from("b"), false),
            (&moving, json!({}), false),
            (&moved, json!({}), true),
            (&moved, from("b"), false),
            (&served(json!({})), from("a"), false),
        ] {
            for has_volumes in [true, false] {
                let next = change(state, &desired(spec.clone()), has_volumes).ok();
                assert_eq!(next.map(|next| next.adoption), is_allowed.then(|| state.adoption.clone()), "{spec}");
            }
        }
    }

    #[test]
    fn without_data_anything_can_change() {
        let after = desired(json!({"tag": "v1.17.5", "etcd": {"replicas": 3}}));
        assert_eq!(change(&State::new(&desired(json!({}))), &after, false), Ok(State::new(&after)));
        assert_eq!(change(&State::new(&desired(external("/a"))), &after, false), Ok(State::new(&after)));
    }

    #[test]
    fn an_install_that_has_served_is_not_reset_when_its_volumes_are_gone() {
        for after in [json!({"etcd": {"storage": {"size": "9Gi"}}}), json!({"etcd": {"replicas": 3}})] {
            assert!(change(&served(json!({})), &desired(after.clone()), false).unwrap().has_served(), "{after}");
        }
        assert_eq!(change(&served(json!({})), &desired(json!({"tag": "v1.17.5"})), false).unwrap_err().field, "tag");
    }

    #[test]
    fn a_minor_that_never_ran_can_be_corrected() {
        assert!(change(&State::new(&desired(json!({}))), &desired(json!({"tag": "v1.17.5"})), true).is_ok());
    }
}
