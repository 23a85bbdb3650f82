//! Holds back a new default of a pod template until the workload's pods roll for another reason.
//!
//! So an upgrade of the operator restarts no pod. Nothing is stored, because the live workload shows which case applies.

use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::Value;

use super::client::{Cluster, Error};
use crate::object::Object;
use crate::ownership::has_applied_field;

/// The template is untyped, so that the comparison includes fields that this program does not know.
#[derive(Deserialize, PartialEq)]
struct Workload {
    spec: Spec,
}

#[derive(Deserialize, PartialEq)]
struct Spec {
    template: Value,
}

/// Returns the workload without the new default if that leaves the live pod template as it is, and `object` otherwise.
pub async fn choose<'a>(cluster: &Cluster, object: &'a Object, live: &ObjectMeta) -> Result<&'a Object, Error> {
    let Some(deferred) = object.deferred.as_ref().filter(|deferred| !has_applied_field(live, deferred.field)) else {
        return Ok(object);
    };
    // Only the server knows its defaults and its mutating webhooks, so a dry run shows what the template would become.
    let after: Workload = match cluster.apply_as_dry_run(&deferred.without).await {
        Err(error) if error.is("Invalid") => return Ok(object),
        result => result?,
    };
    Ok(if cluster.get(&object.id).await? == Some(after) { &deferred.without } else { object })
}
