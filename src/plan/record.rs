//! What the stored data was made with, and the changes of spec that it therefore rules out.
//!
//! The record lives beside the keys, so that it outlasts both the resource and its status.

use serde::{Deserialize, Serialize};

use super::{Invalid, Plan};
use crate::api::Etcd;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub store: Store,
    /// The Karmada minor that has run on the data. Until one has, a wrong tag can still be corrected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minor: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Store {
    Local { replicas: i32, size: String, storage_class_name: Option<String> },
    External { prefix: String },
}

impl Store {
    pub fn of(etcd: &Etcd) -> Self {
        if let Some(external) = &etcd.external {
            return Self::External { prefix: external.prefix.clone().unwrap_or_else(|| "/registry".into()) };
        }
        let storage = etcd.storage.clone().unwrap_or_default();
        Self::Local {
            replicas: etcd.replicas.unwrap_or(1),
            size: storage.size.map_or_else(|| "8Gi".into(), |size| size.0),
            storage_class_name: storage.storage_class_name,
        }
    }
}

impl Record {
    pub fn new(plan: &Plan) -> Self {
        Self { store: plan.store.clone(), minor: None }
    }

    /// The record that holds under `plan`, or why the data rules the plan out.
    pub fn admit(&self, plan: &Plan, any_volume_bound: bool) -> Result<Self, Invalid> {
        let has_data = match self.store {
            Store::Local { .. } => any_volume_bound,
            Store::External { .. } => self.minor.is_some(),
        };
        if !has_data {
            return Ok(Self::new(plan));
        }
        let wanted = plan.release.minor.name;
        if let Some(minor) = self.minor.as_ref().filter(|minor| *minor != wanted) {
            let remedy = format!(
                "the data is Karmada {minor}'s, and a change to {wanted} is not supported; go back to a {minor} release"
            );
            return Err(Invalid::new("tag", remedy));
        }
        match self.store.change_to(&plan.store) {
            Some((field, was)) => {
                Err(Invalid::new(field, format!("it cannot change once there is data; set it back to {was}")))
            }
            None => Ok(self.clone()),
        }
    }
}

impl Store {
    /// The first field that differs, and the value that it had.
    fn change_to(&self, wanted: &Self) -> Option<(&'static str, String)> {
        match (self, wanted) {
            _ if self == wanted => None,
            (Self::Local { replicas, .. }, Self::Local { replicas: new, .. }) if replicas != new => {
                Some(("etcd.replicas", replicas.to_string()))
            }
            (Self::Local { size, .. }, Self::Local { size: new, .. }) if size != new => {
                Some(("etcd.storage.size", size.clone()))
            }
            (Self::Local { storage_class_name: class, .. }, Self::Local { .. }) => Some((
                "etcd.storage.storageClassName",
                class.as_ref().map_or("unset".into(), |class| format!("{class:?}")),
            )),
            (Self::External { prefix }, Self::External { .. }) => Some(("etcd.external.prefix", prefix.clone())),
            (Self::Local { .. }, Self::External { .. }) => Some(("etcd.external", "unset".into())),
            (Self::External { .. }, Self::Local { .. }) => Some(("etcd.external", "the etcd that holds it".into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::plan::tests::plan;

    fn external(prefix: &str) -> Value {
        json!({"etcd": {"external": {"endpoints": ["https://e:2379"], "secretRef": {"name": "e"}, "prefix": prefix}}})
    }

    fn ran(spec: Value) -> Record {
        Record { minor: Some("v1.18".into()), ..Record::new(&plan(spec)) }
    }

    #[test]
    fn data_rules_out_changes_that_would_strand_it() {
        for (before, after, refused) in [
            (json!({}), json!({"tag": "v1.18.0", "registry": "r.io", "etcd": {"replicas": 1}}), None),
            (json!({}), json!({"tag": "v1.17.5"}), Some("tag")),
            (json!({}), json!({"etcd": {"replicas": 3}}), Some("etcd.replicas")),
            (json!({}), json!({"etcd": {"storage": {"size": "1Gi"}}}), Some("etcd.storage.size")),
            (json!({}), json!({"etcd": {"storage": {"storageClassName": ""}}}), Some("etcd.storage.storageClassName")),
            (json!({}), external("/a"), Some("etcd.external")),
            (external("/a"), json!({}), Some("etcd.external")),
            (external("/a"), external("/b"), Some("etcd.external.prefix")),
        ] {
            let error = ran(before).admit(&plan(after.clone()), true).err();
            assert_eq!(error.map(|error| error.field).as_deref(), refused, "{after}");
        }
    }

    #[test]
    fn without_data_anything_can_change() {
        let after = plan(json!({"tag": "v1.17.5", "etcd": {"replicas": 3}}));
        assert_eq!(ran(json!({})).admit(&after, false), Ok(Record::new(&after)));
        assert_eq!(Record::new(&plan(external("/a"))).admit(&after, false), Ok(Record::new(&after)));
    }

    #[test]
    fn a_minor_that_never_ran_can_be_corrected() {
        assert!(Record::new(&plan(json!({}))).admit(&plan(json!({"tag": "v1.17.5"})), true).is_ok());
    }

    #[test]
    fn format_1_stays_readable() {
        let local = r#"{"store":{"local":{"replicas":1,"size":"8Gi","storageClassName":null}},"minor":"v1.18"}"#;
        assert_eq!(serde_json::from_str::<Record>(local).unwrap(), ran(json!({})));
        let outside = r#"{"store":{"external":{"prefix":"/a"}}}"#;
        assert_eq!(serde_json::from_str::<Record>(outside).unwrap(), Record::new(&plan(external("/a"))));
    }
}
