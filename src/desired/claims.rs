//! Decides whether a PVC that has the name of an etcd member's PVC belongs to the install.

use k8s_openapi::jiff::Timestamp;
use kube::core::ObjectMeta;

use super::Record;
use crate::api::{INSTANCE_LABEL, MANAGED_BY_LABEL, PRODUCT};

/// The operator writes a PVC's own UID here. A copy of the PVC gets another UID, so the copy does not count as owned.
pub const OWNED_ANNOTATION: &str = "karmada-install.io/owned-uid";
/// A user writes the install's name here, to let a new member use the PVC. The operator never deletes such a PVC.
pub const OFFERED_ANNOTATION: &str = "karmada-install.io/offered-to";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ownership {
    Owned,
    /// A user has offered the PVC, and no member has left data on it.
    Offered,
    Foreign,
}

/// What the keys Secret shows about the PVCs.
#[derive(Clone, Copy)]
pub struct History<'a> {
    pub record: &'a Record,
    pub keys_created: Option<Timestamp>,
}

impl<'a> History<'a> {
    pub fn new(record: &'a Record, keys: &ObjectMeta) -> Self {
        Self { record, keys_created: keys.creation_timestamp.as_ref().map(|time| time.0) }
    }
}

/// The StatefulSet creates the PVCs, and cannot set [`OWNED_ANNOTATION`]. So a PVC without it is also owned if it has
/// the StatefulSet's labels, and either has held a member's data or was created for one of the StatefulSet's pods. This
/// is safe because the operator adds no pod while a foreign PVC has the name that the pod needs.
pub fn ownership(claim: &ObjectMeta, install: &str, ordinal: i32, history: Option<History>) -> Ownership {
    let annotation = |key| claim.annotations.as_ref()?.get(key).map(String::as_str);
    let uid = claim.uid.as_deref().unwrap_or_default();
    if annotation(OFFERED_ANNOTATION) == Some(install) {
        let is_used = history.is_some_and(|history| history.record.has_used_claim(ordinal, uid));
        return if is_used { Ownership::Foreign } else { Ownership::Offered };
    }
    let is_from_stateful_set = history.is_some_and(|History { record, keys_created }| {
        let is_newer = claim.creation_timestamp.as_ref().map(|time| time.0) >= keys_created;
        record.volumes.get(&ordinal).is_some_and(|known| known == uid) || (ordinal < record.etcd_pods() && is_newer)
    });
    if annotation(OWNED_ANNOTATION) == Some(uid) || (has_labels(claim, install) && is_from_stateful_set) {
        Ownership::Owned
    } else {
        Ownership::Foreign
    }
}

/// The labels do not prove ownership, because people copy them.
pub fn has_labels(claim: &ObjectMeta, install: &str) -> bool {
    let label = |key| claim.labels.as_ref()?.get(key).map(String::as_str);
    label(MANAGED_BY_LABEL) == Some(PRODUCT) && label(INSTANCE_LABEL) == Some(install)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Ownership::*;
    use super::*;
    use crate::desired::tests::desired;

    #[test]
    fn a_name_or_a_label_alone_does_not_make_a_claim_ours() {
        let volumes = [(2, "used"), (3, "*")].map(|(ordinal, uid)| (ordinal, uid.into())).into();
        let record = Record { volumes, ..Record::new(&desired(json!({}))) };
        let history = History { record: &record, keys_created: "2026-01-02T00:00:00Z".parse().ok() };
        let labels = json!({MANAGED_BY_LABEL: PRODUCT, INSTANCE_LABEL: "demo"});
        for (ordinal, mut claim, expected) in [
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
            let fields = claim.as_object_mut().unwrap();
            fields.entry("uid").or_insert("new".into());
            fields.entry("creationTimestamp").or_insert("2026-01-03T00:00:00Z".into());
            let metadata = serde_json::from_value(claim.clone()).unwrap();
            assert_eq!(ownership(&metadata, "demo", ordinal, Some(history)), expected, "{ordinal} {claim}");
        }
    }
}
