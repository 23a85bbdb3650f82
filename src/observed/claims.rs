//! The PVCs that have the names of etcd's members, and whether each belongs to the install.

use kube::core::ObjectMeta;

use crate::api::{INSTANCE_LABEL, MANAGED_BY_LABEL, PRODUCT};
use crate::object::{Id, Kind, annotation, label};
use crate::protection;
use crate::state::State;

/// The operator writes a PVC's own UID here. A copy of the PVC gets another UID, so the copy does not count as owned.
pub const OWNED_ANNOTATION: &str = "karmada-install.io/owned-uid";
/// A user writes the install's name here, to let a new member use the PVC. The operator never deletes such a PVC.
pub const OFFERED_ANNOTATION: &str = "karmada-install.io/offered-to";
/// The operator writes the time in the name of etcd's folder here, once a recovery has moved the data.
pub const RECOVERED_ANNOTATION: &str = "karmada-install.io/recovered-at";

/// A PVC that was read live and by name, because a label can be lost and a cache can lag.
#[derive(Clone, Debug)]
pub struct Claim {
    pub install: String,
    pub ordinal: usize,
    pub metadata: ObjectMeta,
    pub is_bound: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ownership {
    Owned,
    /// A user has offered the PVC, and no member has left data on it.
    Offered,
    Foreign,
}

/// What the keys Secret shows about the PVCs: the state, and the Secret's own metadata.
pub type History<'a> = (&'a State, &'a ObjectMeta);

/// The proof that a PVC belongs to the install. Only [`Claim::owned`] gives one, and every delete of a PVC takes one.
#[derive(Debug, PartialEq)]
pub struct OwnedClaim(Box<ObjectMeta>);

impl OwnedClaim {
    pub fn metadata(&self) -> &ObjectMeta {
        &self.0
    }
}

impl Claim {
    pub fn id(&self) -> Id {
        Kind::Claim.id(&self.metadata)
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// The labels do not prove ownership, because people copy them.
    pub fn has_labels(&self) -> bool {
        label(&self.metadata, MANAGED_BY_LABEL) == Some(PRODUCT)
            && label(&self.metadata, INSTANCE_LABEL) == Some(&self.install)
    }

    /// The StatefulSet creates the PVCs, and cannot set [`OWNED_ANNOTATION`]. So a PVC without it is also owned if it
    /// has the StatefulSet's labels, and either has held a member's data or was created for one of the StatefulSet's
    /// pods. This is safe because the operator adds no pod while a foreign PVC has the name that the pod needs.
    pub fn ownership(&self, history: Option<History>) -> Ownership {
        let (ordinal, uid) = (self.ordinal, self.uid());
        let members = history.and_then(|(state, _)| state.members());
        if annotation(&self.metadata, OFFERED_ANNOTATION) == Some(&self.install) {
            let is_used = members.is_some_and(|members| members.has_used_claim(ordinal, uid));
            return if is_used { Ownership::Foreign } else { Ownership::Offered };
        }
        let is_from_stateful_set = members.zip(history).is_some_and(|(members, (_, keys))| {
            let is_newer = self.metadata.creation_timestamp >= keys.creation_timestamp;
            members.claims.get(&ordinal).is_some_and(|known| known == uid) || (ordinal < members.pods && is_newer)
        });
        if annotation(&self.metadata, OWNED_ANNOTATION) == Some(uid) || (self.has_labels() && is_from_stateful_set) {
            Ownership::Owned
        } else {
            Ownership::Foreign
        }
    }

    pub fn owned(&self, history: Option<History>) -> Option<OwnedClaim> {
        (self.ownership(history) == Ownership::Owned).then(|| OwnedClaim(self.metadata.clone().into()))
    }
}

/// Whether the PVC has every annotation that the operator sets on a PVC.
pub fn is_annotated(claim: &ObjectMeta) -> bool {
    let is_marked =
        annotation(claim, OWNED_ANNOTATION) == claim.uid.as_deref() || annotation(claim, OFFERED_ANNOTATION).is_some();
    is_marked && protection::missing(claim).is_empty()
}

#[cfg(test)]
pub mod tests {
    use serde_json::{Value, json};

    use super::Ownership::*;
    use super::*;
    use crate::desired::tests::desired;
    use crate::state::Members;

    /// The metadata of a keys Secret that is older than the PVCs of [`claim`].
    pub fn keys_metadata() -> ObjectMeta {
        serde_json::from_value(json!({"creationTimestamp": "2026-01-02T00:00:00Z"})).unwrap()
    }

    pub fn labels() -> Value {
        json!({MANAGED_BY_LABEL: PRODUCT, INSTANCE_LABEL: "demo"})
    }

    /// A bound PVC. The fields of `metadata` override the defaults.
    pub fn claim(ordinal: usize, mut metadata: Value) -> Claim {
        let fields = metadata.as_object_mut().unwrap();
        fields.insert("name".into(), format!("data-demo-etcd-{ordinal}").into());
        fields.entry("uid").or_insert("new".into());
        fields.entry("creationTimestamp").or_insert("2026-01-03T00:00:00Z".into());
        Claim { install: "demo".into(), ordinal, metadata: serde_json::from_value(metadata).unwrap(), is_bound: true }
    }

    #[test]
    fn a_name_or_a_label_alone_does_not_make_a_claim_ours() {
        let claims = [(2, "used"), (3, "*")].map(|(ordinal, uid)| (ordinal, uid.into())).into();
        let state =
            State::new(&desired(json!({}))).with_members(Members { claims, ..Members::new(1, "8Gi".into(), None) });
        let labels = labels();
        for (ordinal, metadata, expected) in [
            (0, json!({"labels": labels}), Owned),
            (0, json!({}), Foreign),
            (0, json!({"labels": labels, "creationTimestamp": "2026-01-01T00:00:00Z"}), Foreign),
            (1, json!({}), Foreign),
            (1, json!({"labels": labels}), Foreign),
            (1, json!({"labels": labels, "annotations": {OWNED_ANNOTATION: "the original's"}}), Foreign),
            (1, json!({"annotations": {OWNED_ANNOTATION: "new"}}), Owned),
            (1, json!({"labels": labels, "annotations": {OFFERED_ANNOTATION: "demo"}}), Offered),
            (1, json!({"annotations": {OFFERED_ANNOTATION: "other"}}), Foreign),
            (2, json!({"labels": labels, "uid": "used"}), Owned),
            (2, json!({"uid": "used"}), Foreign),
            (2, json!({"uid": "used", "annotations": {OFFERED_ANNOTATION: "demo"}}), Foreign),
            (3, json!({"labels": labels}), Foreign),
        ] {
            let ownership = claim(ordinal, metadata.clone()).ownership(Some((&state, &keys_metadata())));
            assert_eq!(ownership, expected, "{ordinal} {metadata}");
        }
    }
}
