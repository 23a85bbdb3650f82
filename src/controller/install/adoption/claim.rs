//! Takes over the objects that the old installer has left inside Karmada under the names that the operator needs.

use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding};
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::super::execute;
use crate::api::{MANAGED_BY_LABEL, PRODUCT};
use crate::cluster::{Cluster, Error, in_parallel};
use crate::object::{Kind, Object, View, created};
use crate::ownership::{self, Owner};
use crate::render::adoption::keep_subjects;

/// An object that was created after `moved_at` is a user's, and is never taken.
pub async fn run(api: &Cluster, wanted: &[&Object], view: &View<()>, moved_at: Timestamp) -> Result<(), Error> {
    let unseen = wanted.iter().filter(|object| !view.contains_key(&object.id));
    in_parallel(unseen.map(|object| claim(api, object, moved_at))).await.into_iter().collect()
}

/// Moves every field to the operator's field manager. The next apply then removes what it does not set, such as a
/// webhook that still calls the old pods.
async fn claim(api: &Cluster, wanted: &Object, moved_at: Timestamp) -> Result<(), Error> {
    let live = api.metadata(&wanted.id).await?;
    let Some(live) = live.filter(|live| created(live) <= moved_at && !Owner::Karmada.owns(live)) else { return Ok(()) };
    if wanted.id.kind == Kind::ClusterRoleBinding {
        copy_added_subjects(api, wanted).await?;
    }
    let managed_fields = ownership::taken_over(&live, wanted.id.kind.api_version(), |_| true);
    let metadata = json!({"labels": {MANAGED_BY_LABEL: PRODUCT}, "managedFields": managed_fields});
    api.patch(&wanted.id, &live, json!({"metadata": metadata})).await.map(drop)
}

async fn copy_added_subjects(api: &Cluster, wanted: &Object) -> Result<(), Error> {
    let Some(live) = api.get::<ClusterRoleBinding>(&wanted.id).await? else { return Ok(()) };
    let Some(role) = api.get::<ClusterRole>(&Kind::ClusterRole.named(&live.role_ref.name)).await? else {
        return Ok(());
    };
    let wanted = serde_json::from_slice(&wanted.json).unwrap_or_default();
    for copy in keep_subjects(live, role, &wanted).into_iter().flatten() {
        execute::create(api, &copy).await?;
    }
    Ok(())
}
