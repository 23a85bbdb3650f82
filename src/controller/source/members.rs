//! Reconciles one cluster of a source: waits until it is ready, applies its KarmadaMember, or deletes that member.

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

/// An annotation on a KarmadaMember, with the time at which its Secret went missing.
const MISSING_ANNOTATION: &str = "karmada-install.io/secret-missing-since";

/// With this cache, each version of a Secret is read only once.
pub type SecretCache = Mutex<HashMap<Id, Arc<CachedSecret>>>;

pub struct CachedSecret {
    version: (Option<String>, Vec<String>),
    /// The key in the Secret, and its value.
    kubeconfig: Option<(String, Vec<u8>)>,
    /// Applies the copy of a Secret that is in another namespace than the source.
    applier: Applier,
}

pub enum Note {
    Applied,
    /// The Secret matches the provider, but has none of the provider's keys.
    NoKubeconfig,
    Waiting(String),
}

pub struct Members<'a> {
    pub context: &'a Context,
    pub source: &'a KarmadaMemberSource,
    pub desired: &'a DesiredSource,
    pub applier: &'a Applier,
    pub view: View<()>,
    pub secrets: &'a SecretCache,
    pub now: Timestamp,
}

impl Members<'_> {
    /// `found` holds all Secrets that map to this member's name.
    pub async fn apply(&self, found: &[Found], member: Option<&KarmadaMember>) -> Result<Note, ReconcileError> {
        if member.is_some_and(|member| member.metadata.deletion_timestamp.is_some()) {
            return Ok(Note::Waiting("its member is being deleted".into()));
        }
        let mut usable = Vec::new();
        for one in found {
            let cached = self.read_secret(one).await?;
            usable.extend(cached.kubeconfig.is_some().then_some((one, cached)));
        }
        // A member keeps its Secret even if the cluster is no longer ready. Only a Secret in the same namespace can
        // replace that Secret.
        let origin = member.and_then(|member| member.annotations().get(ORIGIN_ANNOTATION));
        let origin_namespace = origin.and_then(|origin| Some(origin.split_once('/')?.0));
        usable.retain(|(one, _)| {
            origin_namespace.is_none_or(|origin_namespace| one.secret.namespace.as_deref() == Some(origin_namespace))
        });
        let mut waiting = None;
        let chosen = match usable.iter().find(|(one, _)| origin == Some(&sourced::origin(one))) {
            Some(same) => Some(same),
            None => {
                let mut ready = Vec::new();
                for candidate in &usable {
                    match self.check_readiness(candidate.0).await? {
                        None => ready.push(candidate),
                        Some(message) => waiting = Some(message),
                    }
                }
                if let [(one, _), (other, _), ..] = ready[..] {
                    let [one, other] = [one, other].map(|found| sourced::origin(found));
                    return Err(skipped(format!(
                        "the Secrets {one} and {other} give the same member name; add {{namespace}} to \
                         spec.memberName, or narrow spec.selector"
                    )));
                }
                ready.pop()
            }
        };
        match (chosen, member) {
            (Some((one, cached)), _) => self.apply_member(one, cached, member).await?,
            (None, Some(member)) => return self.delete_when_overdue(member).await,
            (None, None) => return Ok(waiting.map_or(Note::NoKubeconfig, Note::Waiting)),
        }
        let ignored =
            found.iter().find(|other| chosen.is_some_and(|(one, _)| one.secret.namespace != other.secret.namespace));
        Ok(ignored.map_or(Note::Applied, |ignored| {
            Note::Waiting(format!(
                "Secret {} is ignored, because it gives the same member name; see spec.memberName",
                sourced::origin(ignored)
            ))
        }))
    }

    async fn apply_member(
        &self,
        found: &Found,
        cached: &CachedSecret,
        member: Option<&KarmadaMember>,
    ) -> Result<(), ReconcileError> {
        let Some((key, kubeconfig)) = &cached.kubeconfig else { return Ok(()) };
        let object = sourced::member(self.source, owner_reference(self.source), found, key);
        if let Some(member) = member {
            // A cluster that was recreated under the same name gets a new member.
            let stalled = member.status.as_ref().and_then(|status| status.summary.true_condition("Stalled"));
            let replaced = stalled.filter(|stalled| stalled.reason == Reason::ClusterChanged.to_string());
            if replaced.is_some_and(|since| self.is_overdue(since.last_transition_time.0)) {
                return self.delete(member).await;
            }
            if member.annotations().contains_key(MISSING_ANNOTATION) {
                self.set_missing_since(member, Value::Null).await?;
            }
        }
        self.applier.apply(&object, &self.view).await.map_err(|error| match ReconcileError::from(error) {
            ReconcileError::NotReady(not_ready) if not_ready.stalled => skipped(not_ready.message),
            other => other,
        })?;
        if found.secret.namespace != self.source.metadata.namespace {
            // The member owns the copy, so that the copy exists until the unjoin has ended.
            let fresh = if member.is_none() { self.context.host.get::<KarmadaMember>(&object.id).await? } else { None };
            let owner = member.or(fresh.as_ref()).and_then(owner_reference).ok_or(ReconcileError::Requeue)?;
            cached.applier.apply(&sourced::copy(&object.id, owner, kubeconfig), &View::<()>::new()).await?;
        }
        Ok(())
    }

    async fn delete_when_overdue(&self, member: &KarmadaMember) -> Result<Note, ReconcileError> {
        let since = member.annotations().get(MISSING_ANNOTATION).and_then(|time| time.parse::<Timestamp>().ok());
        match since {
            Some(since) if self.is_overdue(since) => self.delete(member).await?,
            Some(_) => {}
            None => self.set_missing_since(member, json!(self.now.strftime("%FT%TZ").to_string())).await?,
        }
        Ok(Note::Waiting(
            "its Secret is gone or no longer matches; the member is deleted after spec.removeAfter".into(),
        ))
    }

    /// Deletes only a member that the source applied. A copied manifest also has the source's label and owner.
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

    async fn set_missing_since(&self, member: &KarmadaMember, since: Value) -> Result<(), ReconcileError> {
        let patch = json!({"metadata": {"annotations": {MISSING_ANNOTATION: since}}});
        Ok(self.context.host.patch(&Kind::Member.id(&member.metadata), &member.metadata, patch).await.map(drop)?)
    }

    async fn read_secret(&self, found: &Found) -> Result<Arc<CachedSecret>, ReconcileError> {
        let (id, keys) = (Kind::Secret.id(&found.secret), &self.desired.provider.keys);
        let version = (found.secret.resource_version.clone(), keys.clone());
        if let Some(known) = self.secrets.lock().get(&id).filter(|known| known.version == version) {
            return Ok(known.clone());
        }
        let mut data = self.context.host.get::<Secret>(&id).await?.and_then(|secret| secret.data).unwrap_or_default();
        let kubeconfig = keys.iter().find_map(|key| Some((key.clone(), data.remove(key)?.0)));
        memory::ensure_room_to_keep(0)?;
        let applier = Applier::new(self.context.host.clone(), Owner::Resource(Kind::Member, found.member.clone()));
        let cached = Arc::new(CachedSecret { version, kubeconfig, applier });
        self.secrets.lock().insert(id, cached.clone());
        Ok(cached)
    }

    /// Returns a message if the provider does not report the cluster as ready yet.
    async fn check_readiness(&self, found: &Found) -> Result<Option<String>, ReconcileError> {
        let Some(readiness) = &self.desired.provider.readiness else { return Ok(None) };
        let (host, secret) = (&self.context.host, Kind::Secret.id(&found.secret));
        let Some(kind) = host.preferred(&readiness.api_group, &readiness.resource).await? else {
            return Ok(Some(format!(
                "waiting until this cluster serves {}.{}",
                readiness.resource, readiness.api_group
            )));
        };
        let id = secret.sibling(kind, &found.cluster);
        let unmet =
            host.get(&id).await?.map_or(Some("exists".into()), |object| awaited(readiness, &object, &secret.name));
        Ok(unmet.map(|unmet| format!("waiting until {} {unmet}", id.with_namespace())))
    }
}

fn skipped(message: String) -> ReconcileError {
    ReconcileError::stalled(Reason::ClusterSkipped, message)
}
