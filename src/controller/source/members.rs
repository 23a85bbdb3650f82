//! Reconciles one cluster of a source: waits until it is ready, applies its KarmadaMember, or deletes that member.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use parking_lot::Mutex;
use serde_json::json;

use crate::api::{KarmadaMember, KarmadaMemberSource};
use crate::cluster::{Applier, Place, Receipts};
use crate::controller::context::Context;
use crate::controller::reconcile::owner_reference;
use crate::decide::source::{self as decide, Candidate, MISSING_ANNOTATION, Step, skipped};
use crate::desired::provider::{DesiredSource, Found, awaited};
use crate::memory;
use crate::object::{Id, Kind, View};
use crate::ownership::Owner;
use crate::progress::{DONE, Error, Outcome, Progress, REQUEUE, done};
use crate::render::member::sourced;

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
    /// The Secret matches the provider, but has none of the provider's keys, or belongs to no cluster.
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
    pub receipts: &'a Arc<Receipts>,
    pub now: Timestamp,
}

impl Members<'_> {
    /// `found` holds all Secrets that map to this member's name.
    pub async fn reconcile(&self, found: &[Found], member: Option<&KarmadaMember>) -> Outcome<Note> {
        if member.is_some_and(|member| member.metadata.deletion_timestamp.is_some()) {
            return Ok(Progress::Done(Note::Waiting("its member is being deleted".into())));
        }
        let candidates = self.observe(found, member).await?;
        let missing = || {
            Note::Waiting(
                "its Secret is gone or no longer matches; the member is deleted after spec.removeAfter".into(),
            )
        };
        Ok(Progress::Done(match decide::next(&candidates, member, self.desired.remove_after, self.now)? {
            Step::Apply(chosen) => {
                done!(self.apply(chosen, member).await);
                note_about(chosen, found)
            }
            Step::Replace(chosen, member) => self.delete(member).await.map(|()| note_about(chosen, found))?,
            Step::MarkMissing(member) => self.set_missing_since(member, Some(self.now)).await.map(|()| missing())?,
            Step::AwaitRemoval => missing(),
            Step::Delete(member) => self.delete(member).await.map(|()| missing())?,
            Step::Wait(awaited) => awaited.map_or(Note::NoKubeconfig, Note::Waiting),
        }))
    }

    async fn observe<'f>(
        &self,
        found: &'f [Found],
        member: Option<&KarmadaMember>,
    ) -> Result<Vec<Candidate<'f>>, Error> {
        let mut candidates = Vec::new();
        for found in found {
            if self.read_secret(found).await?.kubeconfig.is_some() && decide::may_use(found, member) {
                candidates.push(Candidate { found, awaited: None });
            }
        }
        if !candidates.iter().any(|candidate| decide::is_origin(candidate.found, member)) {
            let unchecked = std::mem::take(&mut candidates);
            for candidate in unchecked {
                candidates.extend(self.check_readiness(candidate.found).await?);
            }
        }
        Ok(candidates)
    }

    async fn apply(&self, found: &Found, member: Option<&KarmadaMember>) -> Outcome {
        let cached = self.read_secret(found).await?;
        let Some((key, kubeconfig)) = &cached.kubeconfig else { return DONE };
        let object = sourced::member(self.source, owner_reference(self.source), found, key);
        if let Some(member) = member.filter(|member| member.annotations().contains_key(MISSING_ANNOTATION)) {
            self.set_missing_since(member, None).await?;
        }
        self.applier.apply(&object, &self.view).await.map_err(|error| match Error::from(error) {
            Error::Stalled(_, message) => skipped(message),
            other => other,
        })?;
        if found.secret.namespace != self.source.metadata.namespace {
            // The member owns the copy, so that the copy exists until the unjoin has ended.
            let fresh = if member.is_none() { self.context.host.get::<KarmadaMember>(&object.id).await? } else { None };
            let Some(owner) = member.or(fresh.as_ref()).and_then(owner_reference) else { return REQUEUE };
            cached.applier.apply(&sourced::copy(&object.id, owner, kubeconfig), &View::<()>::new()).await?;
        }
        DONE
    }

    /// Deletes only a member that the source applied. A copied manifest also has the source's label and owner.
    async fn delete(&self, member: &KarmadaMember) -> Result<(), Error> {
        if !self.applier.owner.may_prune(&member.metadata) {
            return Err(skipped(
                "the source did not create this member, and so does not delete it; delete it yourself",
            ));
        }
        Ok(self.context.host.delete(&Kind::Member.id(&member.metadata), &member.metadata).await?)
    }

    async fn set_missing_since(&self, member: &KarmadaMember, since: Option<Timestamp>) -> Result<(), Error> {
        let since = since.map(|since| since.strftime("%FT%TZ").to_string());
        let patch = json!({"metadata": {"annotations": {MISSING_ANNOTATION: since}}});
        Ok(self.context.host.patch(&Kind::Member.id(&member.metadata), &member.metadata, patch).await.map(drop)?)
    }

    async fn read_secret(&self, found: &Found) -> Result<Arc<CachedSecret>, Error> {
        let (id, keys) = (Kind::Secret.id(&found.secret), &self.desired.provider.keys);
        let version = (found.secret.resource_version.clone(), keys.clone());
        if let Some(known) = self.secrets.lock().get(&id).filter(|known| known.version == version) {
            return Ok(known.clone());
        }
        let mut data = self.context.host.get::<Secret>(&id).await?.and_then(|secret| secret.data).unwrap_or_default();
        let kubeconfig = keys.iter().find_map(|key| Some((key.clone(), data.remove(key)?.0)));
        memory::ensure_room_to_keep(0)?;
        let applier = Applier::new(
            self.context.host.clone(),
            Owner::Resource(Kind::Member, found.member.clone()),
            Place::Host,
            self.receipts,
        );
        let cached = Arc::new(CachedSecret { version, kubeconfig, applier });
        self.secrets.lock().insert(id, cached.clone());
        Ok(cached)
    }

    /// Returns `None` if the provider has no cluster of that name. For example, EKS and GKE write a second kubeconfig
    /// for each cluster, which looks like that of a cluster named `<cluster>-user`.
    async fn check_readiness<'f>(&self, found: &'f Found) -> Result<Option<Candidate<'f>>, Error> {
        let candidate = |awaited| Candidate { found, awaited };
        let Some(readiness) = &self.desired.provider.readiness else { return Ok(Some(candidate(None))) };
        let (host, secret) = (&self.context.host, Kind::Secret.id(&found.secret));
        let Some(kind) = host.preferred(&readiness.api_group, &readiness.resource).await? else {
            let message = format!("waiting until this cluster serves {}.{}", readiness.resource, readiness.api_group);
            return Ok(Some(candidate(Some(message))));
        };
        let id = secret.sibling(kind, &found.cluster);
        Ok(host.get(&id).await?.map(|object| {
            let unmet = awaited(readiness, &object, &secret.name);
            candidate(unmet.map(|unmet| format!("waiting until {} {unmet}", id.with_namespace())))
        }))
    }
}

fn note_about(chosen: &Found, all: &[Found]) -> Note {
    let Some(ignored) = all.iter().find(|other| other.secret.namespace != chosen.secret.namespace) else {
        return Note::Applied;
    };
    Note::Waiting(format!(
        "Secret {} is ignored, because it gives the same member name; see spec.memberName",
        ignored.origin()
    ))
}
