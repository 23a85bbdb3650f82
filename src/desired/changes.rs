//! Which changes of the spec are allowed once an install has data.

use super::{Desired, Invalid, Record, Store, bytes, upgrade};

impl Record {
    /// Returns the record that applies under `desired`, or the reason why the existing data does not allow this spec.
    pub fn validate_change(&self, desired: &Desired, any_volume_bound: bool) -> Result<Self, Invalid> {
        let (wanted_file, recorded_file) = (
            desired.restore.as_ref().map(|restore| &restore.from.file),
            self.restore.as_ref().map(|restore| &restore.file),
        );
        if wanted_file != recorded_file && (wanted_file.is_some() || self.is_restoring()) {
            let remedy = format!(
                "this install already has keys, and a restore replaces nothing. {}, or restore the backup into an \
                 install with another name",
                recorded_file.map_or("Remove the field".into(), |file| format!("Name the file {file}"))
            );
            return Err(Invalid::new("restoreFrom", remedy));
        }
        let has_data = match self.store {
            Store::Local { .. } => any_volume_bound || self.has_served(),
            Store::External { .. } => self.minor.is_some(),
        };
        match &self.restore {
            Some(restore) if !has_data && !restore.done => {
                return upgrade::check(self, desired)
                    .map(|()| Self::restored(desired, self, &restore.file, restore.install_uid.clone()));
            }
            _ if !has_data => {
                return Ok(Self {
                    rotated_for: self.rotated_for.clone(),
                    restore: self.restore.clone(),
                    ..Self::new(desired)
                });
            }
            _ => upgrade::check(self, desired)?,
        }
        let refuse = |field, was: &str| {
            Err(Invalid::new(field, format!("it cannot change once there is data; set it back to {was}")))
        };
        match (&self.store, &desired.store) {
            (Store::Local { storage_class_name: class, .. }, Store::Local { storage_class_name: new, .. })
                if class != new =>
            {
                refuse(
                    "etcd.storage.storageClassName",
                    &class.as_ref().map_or("unset".into(), |class| format!("{class:?}")),
                )
            }
            (Store::Local { size, .. }, Store::Local { size: new, .. }) => {
                let size = self.grown_to.as_ref().unwrap_or(size);
                if bytes(new) < bytes(size) {
                    return Err(Invalid::new(
                        "etcd.storage.size",
                        format!("a volume cannot shrink; set it back to {size} or more"),
                    ));
                }
                Ok(Self {
                    grown_to: (bytes(new) > bytes(size)).then(|| new.clone()).or(self.grown_to.clone()),
                    ..self.clone()
                })
            }
            (Store::External { prefix }, Store::External { prefix: new }) if prefix != new => {
                refuse("etcd.external.prefix", prefix)
            }
            (Store::External { .. }, Store::External { .. }) => Ok(self.clone()),
            (Store::Local { .. }, Store::External { .. }) => refuse("etcd.external", "unset"),
            (Store::External { .. }, Store::Local { .. }) => {
                refuse("etcd.external", "the external etcd that holds the data")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::record::tests::{external, ran};
    use crate::desired::tests::desired;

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
            let error = ran(before).validate_change(&desired(after.clone()), true).err();
            assert_eq!(error.map(|error| error.field).as_deref(), refused, "{after}");
        }
    }

    #[test]
    fn without_data_anything_can_change() {
        let after = desired(json!({"tag": "v1.17.5", "etcd": {"replicas": 3}}));
        assert_eq!(Record::new(&desired(json!({}))).validate_change(&after, false), Ok(Record::new(&after)));
        assert_eq!(Record::new(&desired(external("/a"))).validate_change(&after, false), Ok(Record::new(&after)));
    }

    #[test]
    fn an_install_that_has_served_is_not_reset_when_its_volumes_are_gone() {
        for after in [json!({"etcd": {"storage": {"size": "9Gi"}}}), json!({"etcd": {"replicas": 3}})] {
            assert!(ran(json!({})).validate_change(&desired(after.clone()), false).unwrap().has_served(), "{after}");
        }
        assert_eq!(
            ran(json!({})).validate_change(&desired(json!({"tag": "v1.17.5"})), false).unwrap_err().field,
            "tag"
        );
    }

    #[test]
    fn a_minor_that_never_ran_can_be_corrected() {
        assert!(Record::new(&desired(json!({}))).validate_change(&desired(json!({"tag": "v1.17.5"})), true).is_ok());
    }
}
