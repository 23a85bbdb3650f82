//! Builds the ClusterTaintPolicy that makes workloads leave a member that is not Ready.

use serde_json::json;

use super::common::managed_metadata;
use crate::api::FAILOVER_TAINT;
use crate::object::{Id, Kind, Object};

pub fn policy_id() -> Id {
    Kind::TaintPolicy.named("karmada-install-failover")
}

pub fn policy() -> Object {
    let when_ready_is = |values: &[&str]| json!([{"conditionType": "Ready", "operator": "In", "statusValues": values}]);
    let spec = json!({
        "addOnConditions": when_ready_is(&["False", "Unknown"]),
        "removeOnConditions": when_ready_is(&["True"]),
        "taints": [{"key": FAILOVER_TAINT, "effect": "NoExecute"}],
    });
    Object::with_spec(policy_id(), managed_metadata(), spec)
}
