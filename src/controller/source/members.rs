//! What a source does for one cluster: it waits for it, keeps its member, or lets that go.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::api::{KarmadaMember, KarmadaMemberSource, Reason};
use crate::cluster::{Applier, Owner, View};
use crate::controller::Context;
use crate::controller::error::ReconcileError;
use crate::controller::reconcile::owner_reference;
use crate::desired::provider::{DesiredSource, Found, awaited};
use crate::memory;
use crate::object::{Id, Kind};
use crate::render::member::sourced::{self, ORIGIN_ANNOTATION};

/// On a member: since when its Secret has been missing.
const MISSING_ANNOTATION: &str = "karmada-install.io/secret-missing-since";

/// Each Secret is read once for each of its versions.
pub type Secrets = Mutex<HashMap<Id, Arc<Read>>>;

pub struct Read {
    version: (Option<String>, Vec<String>),
    /// The key, and what it holds.
    kubeconfig: Option<(String, Vec<u8>)>,
    /// For its copy, if it is in another namespace.
    applier: Applier,
}

pub enum Note {
    Kept,
    /// The Secret has the provider's form, but none of its keys.
    NoKubeconfig,
    Waiting(String),
}

pub struct Members<'a> {
    pub context: &'a Context,
    pub source: &'a KarmadaMemberSource,
    pub desired: &'a DesiredSource,
    pub applier: &'a Applier,
    pub view: View<()>,
    pub secrets: &'a Secrets,
    pub now: Timestamp,
}

impl Members<'_> {
    /// `found` are the Secrets that would give a member this one name.
    pub async fn apply(&self, found: &[Found], member: Option<&KarmadaMember>) -> Result<Note, ReconcileError> {
        if member.is_some_and(|member| member.metadata.deletion_timestamp.is_some()) {
            return Ok(Note::Waiting("its member is being deleted".into()));
        }
        let mut usable = Vec::new();
        for one in found {
            let read = self.read(one).await?;
            usable.extend(read.kubeconfig.is_some().then_some((one, read)));
        }
        // A member stays with its Secret, ready or not. Only one in the same namespace can succeed that.
        let origin = member.and_then(|member| member.annotations().get(ORIGIN_ANNOTATION));
        let home = origin.and_then(|origin| Some(origin.split_once('/')?.0));
        usable.retain(|(one, _)| home.is_none_or(|home| one.secret.namespace.as_deref() == Some(home)));
        let mut waits = None;
        let chosen = match usable.iter().find(|(one, _)| origin == Some(&sourced::origin(one))) {
            Some(same) => Some(same),
            None => {
                let mut ready = Vec::new();
                for candidate in &usable {
                    match self.awaited(candidate.0).await? {
                        None => ready.push(candidate),
                        Some(message) => waits = Some(message),
                    }
                }
                if let [(one, _), (other, _), ..] = ready[..] {
                    let [one, other] = [one, other].map(|found| sourced::origin(found));
                    return Err(skipped(format!(
                        "the Secrets {one} and {other} give the same name; put {{namespace}} into spec.memberName, or narrow spec.selector"
                    )));
                }
                ready.pop()
            }
        };
        match (chosen, member) {
            (Some((one, read)), _) => self.apply_member(one, read, member).await?,
            (None, Some(member)) => return self.let_go(member).await,
            (None, None) => return Ok(waits.map_or(Note::NoKubeconfig, Note::Waiting)),
        }
        let rival =
            found.iter().find(|other| chosen.is_some_and(|(one, _)| one.secret.namespace != other.secret.namespace));
        Ok(rival.map_or(Note::Kept, |rival| {
            Note::Waiting(format!(
                "Secret {} is passed over, since it gives the same name; see spec.memberName",
                sourced::origin(rival)
            ))
        }))
    }

    async fn apply_member(
        &self,
        found: &Found,
        read: &Read,
        member: Option<&KarmadaMember>,
    ) -> Result<(), ReconcileError> {
        let Some((key, kubeconfig)) = &read.kubeconfig else { return Ok(()) };
        let object = sourced::member(self.source, owner_reference(self.source), found, key);
        if let Some(member) = member {
            // A cluster that was made anew under its old name gets a new member.
            let stalled = member.status.as_ref().and_then(|status| status.summary.holding("Stalled"));
            let replaced = stalled.filter(|stalled| stalled.reason == Reason::ClusterChanged.to_string());
            if replaced.is_some_and(|since| self.is_overdue(since.last_transition_time.0)) {
                return self.delete(member).await;
            }
            if member.annotations().contains_key(MISSING_ANNOTATION) {
                self.note_missing(member, Value::Null).await?;
            }
        }
        self.applier.apply(&object, &self.view).await.map_err(|error| match ReconcileError::from(error) {
            ReconcileError::NotReady(not_ready) if not_ready.stalled => skipped(not_ready.message),
            other => other,
        })?;
        if found.secret.namespace != self.source.metadata.namespace {
            // The member owns the copy, so that it lasts through the unjoin.
            let fresh = if member.is_none() { self.context.host.get::<KarmadaMember>(&object.id).await? } else { None };
            let owner = member.or(fresh.as_ref()).and_then(owner_reference).ok_or(ReconcileError::Requeue)?;
            read.applier.apply(&sourced::copy(&object.id, owner, kubeconfig), &View::<()>::new()).await?;
        }
        Ok(())
    }

    async fn let_go(&self, member: &KarmadaMember) -> Result<Note, ReconcileError> {
        let since = member.annotations().get(MISSING_ANNOTATION).and_then(|time| time.parse::<Timestamp>().ok());
        match since {
            Some(since) if self.is_overdue(since) => self.delete(member).await?,
            Some(_) => {}
            None => self.note_missing(member, json!(self.now.strftime("%FT%TZ").to_string())).await?,
        }
        Ok(Note::Waiting(
            "its Secret is gone or no longer matches; the member is deleted after spec.removeAfter".into(),
        ))
    }

    /// A copy of a member's manifest has the source's label and owner too, but the source never applied it.
    async fn delete(&self, member: &KarmadaMember) -> Result<(), ReconcileError> {
        if !self.applier.owner.may_prune(&member.metadata) {
            return Err(skipped(
                "the source did not create this member, and so does not delete it; delete it yourself".into(),
            ));
        }
        Ok(self.context.host.delete(&Kind::Member.id(&member.metadata), &member.metadata).await?)
    }

    fn is_overdue(&self, since: Timestamp) -> bool {
        std::time::Duration::try_from(self.now.duration_since(since))
            .is_ok_and(|waited| waited >= self.desired.remove_after)
    }

    async fn note_missing(&self, member: &KarmadaMember, since: Value) -> Result<(), ReconcileError> {
        let patch = json!({"metadata": {"annotations": {MISSING_ANNOTATION: since}}});
        Ok(self.context.host.patch(&Kind::Member.id(&member.metadata), &member.metadata, patch).await.map(drop)?)
    }

    async fn read(&self, found: &Found) -> Result<Arc<Read>, ReconcileError> {
        let (id, keys) = (Kind::Secret.id(&found.secret), &self.desired.provider.keys);
        let version = (found.secret.resource_version.clone(), keys.clone());
        if let Some(known) = self.secrets.lock().get(&id).filter(|known| known.version == version) {
            return Ok(known.clone());
        }
        let mut data = self.context.host.get::<Secret>(&id).await?.and_then(|secret| secret.data).unwrap_or_default();
        let kubeconfig = keys.iter().find_map(|key| Some((key.clone(), data.remove(key)?.0)));
        memory::ensure_room_to_keep(0)?;
        let applier = Applier::new(self.context.host.clone(), Owner::Resource(Kind::Member, found.member.clone()));
        let read = Arc::new(Read { version, kubeconfig, applier });
        self.secrets.lock().insert(id, read.clone());
        Ok(read)
    }

    /// What the provider has yet to say.
    async fn awaited(&self, found: &Found) -> Result<Option<String>, ReconcileError> {
        let Some(readiness) = &self.desired.provider.readiness else { return Ok(None) };
        let (host, secret) = (&self.context.host, Kind::Secret.id(&found.secret));
        let Some(kind) = host.preferred(&readiness.api_group, &readiness.resource).await? else {
            return Ok(Some(format!(
                "waiting until this cluster serves {}.{}",
                readiness.resource, readiness.api_group
            )));
        };
        let id = secret.sibling(kind, &found.cluster);
        let lack =
            host.get(&id).await?.map_or(Some("exists".into()), |object| awaited(readiness, &object, &secret.name));
        Ok(lack.map(|lack| format!("waiting until {} {lack}", id.in_full())))
    }
}

fn skipped(message: String) -> ReconcileError {
    ReconcileError::stalled(Reason::ClusterSkipped, message)
}
