//! Selects the objects of `spec.namespaces`.

use std::collections::BTreeMap;

use super::state::Walk;
use crate::api::ObjectOutcome::Skipped;
use crate::api::Reason;
use crate::controller::error::in_member;
use crate::object::{Id, Kind};
use crate::progress::Error;
use crate::promotion::template::LiveObject;
use crate::promotion::{Entry, IncludedBy, namespace};

pub async fn select(walk: &mut Walk<'_, '_>, names: &[String]) -> Result<(), Error> {
    if names.is_empty() {
        return Ok(());
    }
    let stored = walk.member.namespaced_kinds().await.map_err(in_member)?;
    for (index, name) in names.iter().enumerate() {
        if walk.member.metadata(&Kind::Namespace.named(name)).await.map_err(in_member)?.is_none() {
            let message = format!("spec.namespaces[{index}]: the member has no namespace {name}; correct the name");
            return Err(Error::stalled(Reason::NotInMember, message));
        }
        let mut all = BTreeMap::<Id, LiveObject>::new();
        for kind in stored.kinds.iter().filter(|kind| !namespace::is_record(kind)) {
            let objects = walk.member.list::<LiveObject>(kind.clone(), name, "").await.map_err(in_member)?;
            let needed = objects.into_iter().filter(|object| namespace::is_needed(kind, object));
            all.extend(needed.map(|object| (kind.id(&object.metadata), object)));
            walk.ensure_within_limits()?;
        }
        let chosen = all.iter().filter(|(id, object)| !namespace::is_derived(id, object, &all));
        for id in Vec::from_iter(chosen.map(|(id, _)| id.clone())) {
            walk.add(id.clone(), IncludedBy::Namespace(index))?;
            walk.listed.extend(all.remove_entry(&id));
        }
    }
    for api_version in stored.unavailable {
        let (group, version) = api_version.split_once('/').unwrap_or_default();
        let mut entry = Entry::new(Kind::ApiService.named(format!("{version}.{group}")), IncludedBy::Namespace(0));
        entry.exclude(Skipped, "it does not answer in the member, so no object of its kinds was selected");
        walk.entries.push(entry);
    }
    Ok(())
}
