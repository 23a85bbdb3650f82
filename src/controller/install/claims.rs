//! The PersistentVolumeClaims of etcd's members: reading, marking and guarding them.

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::core::ObjectMeta;
use serde_json::json;

use super::keys::KeysSecret;
use super::pods;
use super::reconciler::Reconciler;
use crate::api::Reason;
use crate::cluster::{self, Applier, Cluster};
use crate::controller::error::ReconcileError;
use crate::desired::claims::{History, OFFERED_ANNOTATION, OWNED_ANNOTATION, Ownership, has_labels, ownership};
use crate::desired::{MAX_ETCD_MEMBERS, Names};
use crate::object::{Id, Kind};
use crate::release::Component::Etcd;
use crate::render::protection;
use crate::status::Detail;

pub struct Claim {
    pub id: Id,
    pub ordinal: i32,
    pub metadata: ObjectMeta,
    pub is_bound: bool,
    pub ownership: Ownership,
}

impl Claim {
    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Every deletion of a claim goes through this method. It does nothing unless the claim is proved to be ours.
    pub async fn delete_if_owned(&self, host: &Cluster) -> Result<(), cluster::Error> {
        if self.ownership == Ownership::Owned { host.delete(&self.id, &self.metadata).await } else { Ok(()) }
    }
}

/// Reads the claims live and by name, because a label can be lost and a cache can lag.
pub async fn read(host: &Cluster, names: &Names, history: Option<History<'_>>) -> Result<Vec<Claim>, cluster::Error> {
    let read = async |ordinal| {
        let id = Kind::Claim.within(&names.namespace, names.etcd_claim(ordinal));
        let claim: Option<PersistentVolumeClaim> = host.get(&id).await?;
        Ok::<_, cluster::Error>(claim.map(|claim| Claim {
            id,
            ordinal,
            is_bound: claim.spec.is_some_and(|spec| spec.volume_name.is_some()),
            ownership: ownership(&claim.metadata, &names.install, ordinal, history),
            metadata: claim.metadata,
        }))
    };
    Ok(try_join_all((0..MAX_ETCD_MEMBERS).map(read)).await?.into_iter().flatten().collect())
}

impl Reconciler<'_> {
    pub async fn claims(&self, keys_secret: Option<&KeysSecret>) -> Result<Vec<Claim>, cluster::Error> {
        read(&self.context.host, &self.desired.names, keys_secret.map(KeysSecret::history)).await
    }

    pub fn etcd_claim(&self, ordinal: i32) -> Id {
        self.id.sibling(Kind::Claim, self.desired.names.etcd_claim(ordinal))
    }

    /// Marks the claims that are ours, and protects every member's claim from GitOps tools. The StatefulSet's template
    /// cannot change, so the annotations go on the claims themselves.
    pub async fn annotate_claims(&self, keys_secret: &KeysSecret) -> Result<(), ReconcileError> {
        let pods = keys_secret.record.etcd_pods();
        let is_done = |ordinal| matches!(self.detail(&self.etcd_claim(ordinal)), Some(Detail::Claim(claim)) if claim.is_annotated);
        if (0..pods).all(is_done) {
            return Ok(());
        }
        for claim in self.claims(Some(keys_secret)).await?.into_iter().filter(|claim| !claim.is_terminating()) {
            let mut annotations = protection::missing(&claim.metadata);
            let mark = claim.metadata.annotations.as_ref().and_then(|all| all.get(OWNED_ANNOTATION));
            if claim.ownership == Ownership::Owned && mark != claim.metadata.uid.as_ref() {
                annotations.insert(OWNED_ANNOTATION.into(), claim.uid().into());
            }
            if claim.ordinal < pods && !annotations.is_empty() {
                // The UID is the precondition. The version changes too often while a claim gets bound.
                let patch = json!({"metadata": {"uid": claim.uid(), "annotations": annotations}});
                self.context.host.merge(&claim.id, patch, false).await?;
            }
        }
        Ok(())
    }

    /// A new install uses the empty claims that a user has made for it. Once a member has run on one, copied labels
    /// would make it look like ours, so it is marked as the user's first.
    pub async fn mark_earlier_claims(&self) -> Result<(), ReconcileError> {
        for claim in self.claims(None).await? {
            let looks_like_ours = claim.ownership == Ownership::Foreign && has_labels(&claim.metadata, &self.id.name);
            if looks_like_ours && claim.ordinal < self.desired.store.replicas() {
                let patch =
                    json!({"metadata": {"uid": claim.uid(), "annotations": {OFFERED_ANNOTATION: self.id.name}}});
                self.context.host.merge(&claim.id, patch, false).await?;
            }
        }
        Ok(())
    }

    /// Fails if Karmada has run, and no claim is left. The StatefulSet would otherwise start etcd on empty volumes, and
    /// take the names under which the data could be brought back.
    pub async fn ensure_claims_remain(&self, keys_secret: &KeysSecret) -> Result<(), ReconcileError> {
        let pods = keys_secret.record.etcd_pods();
        let is_seen = |ordinal| matches!(self.detail(&self.etcd_claim(ordinal)), Some(Detail::Claim(_)));
        if !keys_secret.record.has_served() || pods == 0 || (0..pods).any(is_seen) {
            return Ok(());
        }
        // A claim that is being deleted keeps its data for as long as its pod runs.
        let runs = pods::any_running(self.view, Etcd);
        if self
            .claims(Some(keys_secret))
            .await?
            .iter()
            .any(|claim| claim.ordinal < pods && (runs || !claim.is_terminating()))
        {
            return Ok(());
        }
        Err(self.data_lost(&format!("etcd is empty, because {} is gone", self.etcd_claim(0))))
    }

    pub fn data_lost(&self, what: &str) -> ReconcileError {
        let message = format!(
            "{what}, but this install had data. Bring back its volume or its etcd, and keep Secret {} and every PVC \
             until then. Or restore a backup into an install with another name; see docs/etcd.md",
            self.desired.names.keys_secret()
        );
        ReconcileError::stalled(Reason::DataLost, message)
    }

    /// Fails if a new member would need the name of someone else's claim.
    pub async fn ensure_claim_names_are_free(&self, keys_secret: &KeysSecret) -> Result<(), ReconcileError> {
        let new = keys_secret.record.etcd_pods()..self.desired.store.replicas();
        if new.is_empty() {
            return Ok(());
        }
        let claims = self.claims(Some(keys_secret)).await?;
        let is_taken = |claim: &&Claim| claim.ownership == Ownership::Foreign && !claim.is_terminating();
        let taken = claims.iter().filter(is_taken).find(|claim| new.contains(&claim.ordinal));
        taken.map_or(Ok(()), |claim| Err(self.claim_name_taken(claim.ordinal)))
    }

    pub fn claim_name_taken(&self, ordinal: i32) -> ReconcileError {
        let message = format!(
            "a new etcd member needs the name of {}, which this install did not create. If the PVC is empty and meant \
             for this member, annotate it with {OFFERED_ANNOTATION}={}. Otherwise find out who owns it, and delete it \
             only if nobody needs its data",
            self.etcd_claim(ordinal),
            self.id.name
        );
        ReconcileError::stalled(Reason::NameTaken, message)
    }

    /// Deletes the StatefulSet and the unbound claims of an install without data, because their storage settings cannot
    /// be changed in place.
    pub async fn delete_unused_storage(
        &self,
        keys_secret: &KeysSecret,
        applier: &Applier,
    ) -> Result<(), ReconcileError> {
        let id = self.host().workload_id(Etcd);
        if applier.delete_if_ours(&id).await? {
            // The StatefulSet controller may still create a claim, so the claims wait for the next reconcile.
            return Err(cluster::Error::Terminating(id).into());
        }
        let claims = self.claims(Some(keys_secret)).await?;
        match claims.iter().find(|claim| !claim.is_bound && claim.ownership == Ownership::Owned) {
            Some(claim) => {
                claim.delete_if_owned(&applier.cluster).await?;
                Err(cluster::Error::Terminating(claim.id.clone()).into())
            }
            None => Ok(()),
        }
    }
}
