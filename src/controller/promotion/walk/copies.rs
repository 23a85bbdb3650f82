//! Creates temporary copies of templates in Karmada. They are used for dependency queries, and they show whether
//! Karmada's API server would change a template.

use super::state::Walk;
use crate::api::ObjectOutcome::{Failed, Planned};
use crate::cluster::{self, Cluster, in_parallel};
use crate::controller::error::in_karmada;
use crate::controller::promotion::scratch::scratch_of;
use crate::object::{Id, Kind};
use crate::progress::Error;
use crate::promotion::Entry;
use crate::promotion::interpreters::Interpreter;
use crate::promotion::template::{self, LiveObject};

/// Creates a copy of each object that has an interpreter. Other new templates get a dry run, except for the
/// simplest kinds. An object fails if the API server changes its copy, because the change would reach the member
/// and might restart pods. Returns the UIDs of the unchanged copies.
pub async fn create_copies(walk: &mut Walk<'_, '_>, indexes: &[usize]) -> Result<Vec<(usize, Option<String>)>, Error> {
    let mut copies = Vec::new();
    for index in indexes {
        let Entry { id, outcome, .. } = &walk.entries[*index];
        let dry_run = walk.interpreter(&id.kind) == Interpreter::None;
        let skips_dry_run = [Kind::ConfigMap, Kind::Secret, Kind::ServiceAccount, Kind::Namespace].contains(&id.kind);
        if !dry_run || (*outcome == Planned && !skips_dry_run) {
            walk.scratch.ensure_namespace(id.namespace()).await?;
            copies.push((*index, dry_run));
        }
    }
    let results = in_parallel(copies.iter().map(|(index, dry_run)| {
        walk.scratch.create_copy(&walk.entries[*index].id, &walk.entries[*index].template, *dry_run)
    }))
    .await;
    let mut uids = Vec::new();
    for ((index, _), result) in copies.into_iter().zip(results) {
        let entry = &mut walk.entries[index];
        let stored = match result {
            Err(cluster::Error::Refused { code: 400 | 403 | 422, message, .. }) => {
                entry.exclude(Failed, template::refusal(&entry.id, &message));
                continue;
            }
            stored => stored.map_err(in_karmada)?,
        };
        let uid = stored.metadata.uid.clone();
        let mut changes = template::differences(
            &template::for_query(&entry.id.kind, &entry.template),
            &template::of(&entry.id.kind, stored),
        );
        changes.retain(|change| !change.is_added || change.path.starts_with("spec.template."));
        if changes.is_empty() {
            uids.push((index, uid));
        } else {
            let remedy = "run it with the member's Kubernetes minor, feature gates and CRD";
            entry.exclude(
                Failed,
                format!("Karmada's API server would change {}; {remedy}", template::describe(&changes)),
            );
        }
    }
    Ok(uids)
}

/// Returns Karmada's template of this name. A temporary copy is not a template, so this deletes it and returns `None`.
pub async fn read_template(api: &Cluster, id: &Id) -> Result<Option<LiveObject>, cluster::Error> {
    let Some(found) = api.get::<LiveObject>(id).await? else { return Ok(None) };
    if found.metadata.deletion_timestamp.is_some() {
        return Err(cluster::Error::Terminating(id.clone()));
    }
    if scratch_of(&found.metadata).is_none() {
        return Ok(Some(found));
    }
    // Deleting a CRD deletes all its objects, so only the final cleanup does that, after a check for users' objects.
    if id.kind != Kind::Crd {
        api.delete_if(id, |live| scratch_of(live).is_some()).await?;
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::controller::promotion::scratch::tests::with_copied_crd;

    #[tokio::test]
    async fn reading_a_copied_crd_does_not_delete_the_objects_that_users_have_created() {
        let objects = json!([{"metadata": {"name": "users"}}]);
        let (api, writes) = with_copied_crd(json!([{"name": "v1", "served": true}]), Some(objects)).await;
        let template = read_template(&api, &Kind::Crd.named("as.x.io")).await.unwrap();
        assert_eq!((template.is_none(), writes.lock().len()), (true, 0));
    }
}
