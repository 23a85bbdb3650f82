//! Which data is deleted with an install that has `deletionPolicy: Delete`.

use kube::core::ObjectMeta;

use crate::api::KarmadaInstall;
use crate::desired::Names;
use crate::observed::claims::{Claim, OwnedClaim, Ownership};
use crate::ownership::Owner;
use crate::state::Record;

#[derive(Default)]
pub struct Deletion {
    pub claims: Vec<OwnedClaim>,
    /// The keys are deleted last, and only if no data stays. Keys without data are harmless; data without keys is lost.
    pub deletes_keys: bool,
}

/// `keys` is the metadata of the keys Secret.
pub fn of(install: &KarmadaInstall, keys: Option<&ObjectMeta>, claims: &[Claim]) -> Deletion {
    let state = keys.and_then(|keys| Record::read(keys).ok());
    let history = state.as_ref().zip(keys);
    // An install that was refused from the start has never taken over what an earlier one of its name retained.
    let has_run = install.status.as_ref().is_some_and(|status| status.certificates.is_some());
    let made_the_keys = history.is_some_and(|(state, keys)| {
        keys.creation_timestamp >= install.metadata.creation_timestamp && !state.has_served()
    });
    if !has_run && !made_the_keys {
        return Deletion::default();
    }
    let deletes_keys = history.is_some_and(|(state, keys)| {
        let stays = |claim: &Claim| claim.ownership(history) != Ownership::Owned && claim.ordinal < state.etcd_pods();
        state.members().is_some() && !claims.iter().any(stays) && Owner::Install(Names::of(install).install).owns(keys)
    });
    Deletion { claims: claims.iter().filter_map(|claim| claim.owned(history)).collect(), deletes_keys }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::tests::{desired, external, install};
    use crate::observed::claims::tests::{claim, keys_metadata, labels};
    use crate::state::tests::served;
    use crate::state::{RECORD_ANNOTATION, State};

    #[test]
    fn only_the_installs_own_data_is_deleted_and_the_keys_stay_with_any_other() {
        let (ours, foreign) = (|| claim(0, json!({"labels": labels()})), |ordinal| claim(ordinal, json!({})));
        let (new, local) = (State::new(&desired(json!({}))), served(json!({})));
        for (case, has_run, state, claims, expected) in [
            ("an ordinary install", true, Some(&local), vec![ours()], (1, true)),
            ("an unrelated PVC", true, Some(&local), vec![ours(), foreign(3)], (1, true)),
            ("a user's PVC with the data", true, Some(&local), vec![foreign(0)], (0, false)),
            ("an external etcd", true, Some(&served(external("/a"))), vec![foreign(0)], (0, false)),
            ("retained data that was never taken over", false, Some(&local), vec![ours()], (0, false)),
            ("an install that never started", false, Some(&new), vec![ours()], (1, true)),
            ("lost keys", true, None, vec![ours()], (0, false)),
        ] {
            let mut install = install(json!({}));
            let expiry = json!({"caExpiry": "2030-01-01T00:00:00Z", "leafExpiry": "2030-01-01T00:00:00Z"});
            install.status = has_run.then(|| serde_json::from_value(json!({"certificates": expiry})).unwrap());
            let keys = state.map(|state| ObjectMeta {
                labels: serde_json::from_value(labels()).unwrap(),
                annotations: Some([(RECORD_ANNOTATION.into(), json!(Record::from(state)).to_string())].into()),
                ..keys_metadata()
            });
            let deletion = of(&install, keys.as_ref(), &claims);
            assert_eq!((deletion.claims.len(), deletion.deletes_keys), expected, "{case}");
        }
    }
}
