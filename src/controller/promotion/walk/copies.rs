//! Creates temporary copies of templates in Karmada. They are used for dependency queries, and they show whether
//! Karmada's API server would change a template.

use super::state::Walk;
use crate::api::ObjectOutcome::{Failed, Planned};
use crate::cluster::{self, Cluster, in_parallel};
use crate::controller::promotion::explain;
use crate::controller::promotion::scratch::{Scratch, scratch_of};
use crate::object::{Id, Kind, to_json};
use crate::progress::Error;
use crate::promotion::interpreters::Interpreter;
use crate::promotion::template::{self, LiveObject};
use crate::promotion::{Entry, services};

/// Above this size, the Work that holds an object may be too large for etcd.
const LARGE: usize = 1 << 20;

/// Creates a copy of each object that has an interpreter. Other new templates get a dry run, except for the
/// simplest kinds. An object fails if the API server refuses or changes its copy, because the change would reach the
/// member and might restart pods. Returns the UIDs of the unchanged copies.
pub async fn create_copies(walk: &mut Walk<'_, '_>, indexes: &[usize]) -> Result<Vec<(usize, Option<String>)>, Error> {
    let mut copies = Vec::new();
    for index in indexes {
        let Entry { id, outcome, template, .. } = &walk.entries[*index];
        let (is_queried, is_new) = (walk.interpreter(&id.kind) != Interpreter::None, *outcome == Planned);
        let is_simple = [Kind::ConfigMap, Kind::Secret, Kind::ServiceAccount, Kind::Namespace].contains(&id.kind);
        let is_large = is_new && to_json(template).len() > LARGE;
        // A dry run does not check whether a node port is free, or within the API server's range.
        let dry_run = !(is_queried || is_new && services::has_node_ports(&id.kind, template));
        if is_queried || is_large || (is_new && !is_simple) {
            walk.scratch.ensure_namespace(id.namespace()).await?;
            copies.push((*index, dry_run, is_large));
        }
    }
    let scratch = &*walk.scratch;
    let requests = walk.entries.iter_mut().enumerate().filter_map(|(index, entry)| {
        let &(_, dry_run, is_large) = copies.iter().find(|copy| copy.0 == index)?;
        Some(async move { (index, create_copy(scratch, entry, dry_run, is_large).await) })
    });
    let mut uids = Vec::new();
    for (index, result) in in_parallel(Vec::from_iter(requests)).await {
        let entry = &mut walk.entries[index];
        let stored = match result {
            Ok(stored) => stored,
            Err(error) => {
                entry.exclude(Failed, explain(&entry.id, error)?);
                continue;
            }
        };
        let uid = stored.metadata.uid.clone();
        let mut changes = template::differences(
            &template::for_query(&entry.id.kind, &entry.storable(entry.template.clone())),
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

async fn create_copy(
    scratch: &Scratch<'_>,
    entry: &mut Entry,
    dry_run: bool,
    is_large: bool,
) -> Result<LiveObject, cluster::Error> {
    if is_large {
        scratch.store_in_work(&entry.id, &entry.template).await?;
    }
    match scratch.create_copy(&entry.id, &entry.template, dry_run).await {
        Err(cluster::Error::Refused { code: 422, message, .. })
            if entry.id.kind == Kind::Service && services::is_about_ip_families(&message) =>
        {
            entry.overrides_ip_families = true;
            scratch.create_copy(&entry.id, &entry.storable(entry.template.clone()), dry_run).await
        }
        result => result,
    }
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
