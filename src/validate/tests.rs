use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::core::ObjectMeta;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::api::Reason::{self, *};
use crate::desired::tests::{desired, external};
use crate::object::text_map;
use crate::observed::claims::Claim;
use crate::observed::claims::tests::{claim, keys_metadata, labels};
use crate::observed::tests::{add_claim, at, observed};
use crate::pki::Keys;
use crate::state::FORMAT_ANNOTATION;
use crate::state::tests::{restoring, served};

/// An install with a keys Secret that holds `state`. The cache agrees with the live `claims`.
fn with_state(state: Option<State>, claims: Vec<Claim>) -> Observed {
    static FILES: std::sync::LazyLock<SecretData> =
        std::sync::LazyLock::new(|| Keys::generate(Duration::from_hours(1), at(0)).unwrap());
    let mut observed = observed();
    if let Some(state) = state {
        let data = FILES.iter().map(|(name, text)| (name.clone(), ByteString(text.clone().into())));
        let metadata = ObjectMeta { annotations: Some(text_map([(FORMAT_ANNOTATION, "1")])), ..keys_metadata() };
        let secret = Secret { metadata, data: Some(data.collect()), ..Secret::default() };
        observed.secrets.by_name.insert("demo-karmada-keys".into(), secret);
        observed.state = Some(Ok(state));
    }
    observed.secrets.by_name.insert("e".into(), {
        let data = EXTERNAL_ETCD_FILES.map(|name| (name.into(), ByteString::default()));
        Secret { data: Some(data.into()), ..Secret::default() }
    });
    claims.iter().for_each(|claim| add_claim(&mut observed, claim.ordinal, claim.uid()));
    Observed { claims: Some(Ok(claims)), ..observed }
}

fn ours(ordinal: usize, is_bound: bool) -> Claim {
    Claim { is_bound, ..claim(ordinal, json!({"labels": labels()})) }
}

fn validate(spec: Value, observed: &Observed) -> Result<State, Error> {
    let desired = desired(spec);
    let validated = stored_state(&desired, observed)?;
    change(&desired, observed, &validated).map(|()| validated.state)
}

fn reason(result: Result<State, Error>) -> Option<Reason> {
    result.err().map(|error| match error {
        Error::Retry(reason, _) | Error::Stalled(reason, _) => reason,
        Error::Conflict(_) => RequestFailed,
    })
}

#[test]
fn missing_keys_volumes_and_names_stop_the_install() {
    let (plain, three, foreign) = (json!({}), json!({"etcd": {"replicas": 3}}), |ordinal| claim(ordinal, json!({})));
    let (new, served) = (|| Some(State::new(&desired(json!({})))), || Some(served(json!({}))));
    let with_ca = json!({"certificates": {"caSecretRef": {"name": "ca"}}});
    for (case, spec, state, claims, expected) in [
        ("a first install", &plain, None, vec![], None),
        ("an unbound PVC", &plain, None, vec![ours(0, false)], None),
        ("data without keys", &plain, None, vec![ours(0, true)], Some(KeysLost)),
        ("data without keys or labels", &plain, None, vec![foreign(0)], Some(KeysLost)),
        ("an unrelated PVC", &plain, None, vec![foreign(3)], None),
        ("an unrelated PVC beside an external etcd", &external("/a"), None, vec![foreign(0)], None),
        ("a CA that has not arrived", &with_ca, None, vec![], Some(SecretMissing)),
        ("a CA that is gone", &with_ca, served(), vec![ours(0, true)], Some(KeysLost)),
        ("no PVC yet", &plain, new(), vec![], None),
        ("no PVC any more", &plain, served(), vec![], Some(DataLost)),
        ("no PVC, and a new size", &three, served(), vec![], Some(DataLost)),
        ("a free name", &three, served(), vec![ours(0, true), foreign(3)], None),
        ("a taken name", &three, served(), vec![ours(0, true), foreign(2)], Some(NameTaken)),
    ] {
        assert_eq!(reason(validate(spec.clone(), &with_state(state, claims))), expected, "{case}");
    }
}

fn any_spec() -> impl Strategy<Value = Value> {
    let pick = |values: &[&'static str]| prop::sample::select(values.to_vec());
    let parts = (
        pick(&["v1.17.5", "v1.18.2"]),
        0..3usize,
        pick(&["8Gi", "9Gi"]),
        pick(&["a", "b"]),
        prop::option::weighted(0.2, pick(&["x", "y"])),
    );
    parts.prop_map(|(tag, size, volume, name, file)| {
        let local = json!({"etcd": {"replicas": size * 2 + 1, "storage": {"size": volume, "storageClassName": name}}});
        let mut spec = if size == 2 { external(name) } else { local };
        (spec["tag"], spec["registry"]) = (tag.into(), "r.io".into());
        spec["restoreFrom"] = json!(file.map(|file| json!({"file": file, "keySecretRef": {"name": "a"}})));
        spec
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_spec_makes_an_install_forget_its_data_and_no_needed_claim_goes_unread(
        before in any_spec(),
        after in any_spec(),
        is_same_spec: bool,
        age in 0..3,
        claims in prop::collection::btree_map(0..5usize, any::<bool>(), 0..3),
    ) {
        let after = if is_same_spec { before.clone() } else { after };
        let state = match age {
            0 => State::new(&desired(before)),
            1 => restoring(before, "x", None),
            _ => served(before),
        };
        let has_volume = state.members().is_some() && claims.values().any(|is_bound| *is_bound);
        let claims = claims.into_iter().map(|(ordinal, is_bound)| ours(ordinal, is_bound));
        let mut observed = with_state(Some(state.clone()), claims.collect());
        let result = validate(after.clone(), &observed);
        if let Ok(next) = &result {
            prop_assert_eq!((next.has_served(), next.is_restoring()), (state.has_served(), state.is_restoring()));
            prop_assert_eq!((next.versions(), next.restored_from()), (state.versions(), state.restored_from()));
            prop_assert!(next.store() == state.store() || !(state.has_served() || has_volume));
        }
        if !needs_claims(&desired(after.clone()), &observed) {
            observed.claims = None;
            prop_assert_eq!(validate(after, &observed), result);
        }
    }
}
