//! Where an install keeps its data.

use serde::{Deserialize, Serialize};

use crate::api::Etcd;

/// This type is also part of the stored record.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Store {
    Local { replicas: usize, size: String, storage_class_name: Option<String> },
    External { prefix: String },
}

impl Store {
    pub fn of(etcd: &Etcd) -> Self {
        if let Some(external) = &etcd.external {
            return Self::External { prefix: external.prefix.clone().unwrap_or_else(|| "/registry".into()) };
        }
        let storage = etcd.storage.clone().unwrap_or_default();
        Self::Local {
            replicas: etcd.replicas.map_or(1, |replicas| replicas.unsigned_abs() as usize),
            size: storage.size.map_or_else(|| "8Gi".into(), |size| size.0),
            storage_class_name: storage.storage_class_name,
        }
    }

    /// Returns 0 for an external etcd.
    pub fn replicas(&self) -> usize {
        if let Self::Local { replicas, .. } = self { *replicas } else { 0 }
    }
}
