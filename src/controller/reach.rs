//! Reaching a member cluster: whether Karmada does, and a client with which the operator can.

use kube::core::DynamicObject;
use serde_json::Value;

use super::Context;
use crate::cluster::Cluster;
use crate::kubeconfig::{self, Endpoint};

/// Of a Cluster inside Karmada. Null until Karmada has reported on it.
pub fn ready_condition(cluster: &DynamicObject) -> &Value {
    let mut conditions = cluster.data["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

/// Sends nothing yet.
pub async fn connect(context: &Context, kubeconfig: &[u8]) -> Result<(Cluster, Endpoint), String> {
    let mut vetted = kubeconfig::validate(kubeconfig, &context.settings.kubeconfig_allowances)?;
    if let Some(path) = vetted.ca_file.as_ref().filter(|_| vetted.endpoint.ca.is_empty()) {
        vetted.endpoint.ca =
            tokio::fs::read_to_string(path).await.map_err(|error| format!("cannot read its CA file: {error}"))?;
    }
    let cluster = Cluster::from_validated(&vetted)
        .await
        .ok_or("its certificates or credentials cannot be loaded; correct them")?;
    Ok((cluster, vetted.endpoint))
}
