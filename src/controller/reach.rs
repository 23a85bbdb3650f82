//! Reads the Cluster of a member from Karmada, and creates a client for the member.

use kube::core::DynamicObject;
use serde_json::Value;

use super::Context;
use super::error::ReconcileError;
use crate::cluster::Cluster;
use crate::kubeconfig::{self, Endpoint};
use crate::object::Kind;

pub async fn read_cluster(karmada: &Cluster, name: &str) -> Result<Option<DynamicObject>, ReconcileError> {
    karmada.get(&Kind::Cluster.named(name)).await.map_err(ReconcileError::in_karmada)
}

/// Returns null until Karmada has reported on the Cluster.
pub fn ready_condition(cluster: &DynamicObject) -> &Value {
    let mut conditions = cluster.data["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

/// Validates the kubeconfig and creates a client. This sends no request.
pub async fn connect(context: &Context, kubeconfig: &[u8]) -> Result<(Cluster, Endpoint), String> {
    let mut valid = kubeconfig::validate(kubeconfig, &context.settings.kubeconfig_allowances)?;
    if let Some(path) = valid.ca_file.as_ref().filter(|_| valid.endpoint.ca.is_empty()) {
        valid.endpoint.ca =
            tokio::fs::read_to_string(path).await.map_err(|error| format!("cannot read its CA file: {error}"))?;
    }
    let cluster = Cluster::from_validated(&valid)
        .await
        .ok_or("its certificates or credentials cannot be loaded; correct them")?;
    Ok((cluster, valid.endpoint))
}
