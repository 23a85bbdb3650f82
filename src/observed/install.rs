//! Everything that a reconcile of an install has read from the host before it validates the spec.

use k8s_openapi::jiff::Timestamp;
use kube::core::ObjectMeta;

use super::children::Children;
use super::claims::Claim;
use super::referenced::Referenced;
use super::secrets::Secrets;
use crate::api::{KarmadaInstall, KarmadaInstallSpec, KarmadaInstallStatus, Reason};
use crate::desired::{Desired, RunAs, SPEC_FILE, spec_digest};
use crate::memory::is_small_spec;
use crate::pki::SecretData;
use crate::progress::Error;
use crate::release::Component::{self, Etcd};
use crate::state::{Record, State};

/// The UID and the generation of a KarmadaInstall. Together they identify one spec.
pub type SpecVersion = (Option<String>, Option<i64>);

pub struct Observed {
    pub now: Timestamp,
    /// The metadata and the previous status of the KarmadaInstall.
    pub metadata: ObjectMeta,
    pub status: KarmadaInstallStatus,
    /// The desired state of the last spec that was accepted.
    pub accepted: Option<Desired>,
    /// Whether this spec differs from the last one that was accepted.
    pub is_a_change: bool,
    /// Whether the previous status shows that this spec has been rolled out.
    pub was_rolled_out: bool,
    /// `None` if there is no keys Secret. The error says what is wrong with its record.
    pub state: Option<Result<State, String>>,
    pub children: Children,
    pub secrets: Secrets,
    pub referenced: Referenced,
    /// The PVCs are read only if [`crate::validate::needs_claims`] says so. If the read fails, the spec is refused, and
    /// the operator can still repair the last accepted spec.
    pub claims: Option<Result<Vec<Claim>, Error>>,
    pub run_as: RunAs,
    /// Whether any member of the install has an estimator.
    pub has_estimators: bool,
}

impl Observed {
    /// Derives all that follows from the resource, its Secrets and its cached objects.
    pub fn new(install: &KarmadaInstall, secrets: Secrets, children: Children, now: Timestamp) -> Self {
        let (status, digest) = (install.status.clone().unwrap_or_default(), spec_digest(&install.spec));
        let spec = accepted_spec(&secrets.stored(&children.names.spec_secret().name));
        let mut observed = Self {
            now,
            metadata: install.metadata.clone(),
            accepted: None,
            is_a_change: spec.as_ref().is_none_or(|spec| spec_digest(spec) != digest),
            was_rolled_out: status.rolled_out_spec == Some(digest),
            state: secrets.get(&children.names.keys_secret().name).map(|keys| Record::read(&keys.metadata)),
            status,
            children,
            secrets,
            referenced: Referenced::default(),
            claims: None,
            run_as: RunAs::default(),
            has_estimators: false,
        };
        let earlier = spec.map(|spec| KarmadaInstall { metadata: install.metadata.clone(), spec, status: None });
        let accepted = earlier.and_then(|earlier| Desired::new(&earlier).ok());
        observed.accepted = accepted.map(|accepted| accepted.keeping_earlier_etcd(observed.etcd_image()));
        observed
    }

    pub fn spec_version(&self) -> SpecVersion {
        (self.metadata.uid.clone(), self.metadata.generation)
    }

    /// The image that etcd runs. Until Karmada has run, the state names none, so this uses the StatefulSet's.
    pub fn etcd_image(&self) -> Option<&str> {
        let recorded = self.state.iter().flatten().find_map(|state| state.versions()?.images.get(&Etcd));
        recorded.or_else(|| self.children.rollout(Etcd)?.etcd_image.as_ref()).map(String::as_str)
    }

    /// A workload of a deleted install of the same name is about to be deleted too, so it does not count.
    pub fn has_workload(&self, component: Component) -> bool {
        let workload = self.children.get(&self.children.names.workload(component));
        workload.is_some_and(|child| child.owner.is_none() || child.owner == self.metadata.uid)
    }

    /// PVCs that were not read must never count as absent, so that case is an error.
    pub fn claims(&self) -> Result<&[Claim], Error> {
        let unread = || Error::retry(Reason::RequestFailed, "the PVCs of etcd were not read");
        self.claims.as_ref().ok_or_else(unread)?.as_deref().map_err(Clone::clone)
    }

    pub fn unready_since(&self) -> Option<Timestamp> {
        let ready = self.status.summary.find("Ready")?;
        (ready.status != "True").then_some(ready.last_transition_time.0)
    }
}

/// Reads the data of the spec Secret.
pub fn accepted_spec(stored: &SecretData) -> Option<KarmadaInstallSpec> {
    serde_json::from_str(stored.get(SPEC_FILE).filter(|json| is_small_spec(json.as_bytes()))?).ok()
}

#[cfg(test)]
pub mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::Names;
    use crate::desired::tests::install;
    use crate::object::{Digest, Id, Seen};
    use crate::observed::child::CachedClaim;
    use crate::observed::{Child, Crash, Detail, Health, Healths, Pod, PodProblem};

    pub fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// An install of which nothing exists yet.
    pub fn observed() -> Observed {
        let install = install(json!({}));
        let children = Children { names: Names::of(&install), view: Default::default() };
        Observed::new(&install, Secrets::default(), children, at(1000))
    }

    pub fn healthy(desired: &Desired) -> Healths {
        let of = |replicas| Health { ready: replicas, rolled_out: true, ..Health::default() };
        desired.workloads.iter().map(|(component, workload)| (*component, of(workload.replicas))).collect()
    }

    pub fn add(observed: &mut Observed, id: Id, state: Child) {
        observed.children.view.insert(id, Seen { drift_hash: Digest::default(), state }.into());
    }

    pub fn add_claim(observed: &mut Observed, ordinal: usize, uid: &str) {
        let (id, claim) =
            (observed.children.names.etcd_claim(ordinal), CachedClaim { uid: uid.into(), ..Default::default() });
        add(observed, id, Child { detail: Detail::Claim(claim), ..Child::default() });
    }

    /// An install with these etcd pods. `members` is a list such as `old:up new:down`, of revisions and conditions.
    pub fn with_etcd_pods(members: &str) -> Observed {
        let mut observed = observed();
        for (ordinal, member) in members.split(' ').enumerate() {
            let (revision, condition) = member.split_once(':').unwrap_or(("current", member));
            let (reason, crash) = match condition {
                "up" | "down" | "sidecar-down" => (None, None),
                "unpullable" => (Some(Reason::ImagePullFailed), None),
                "node-down" => (Some(Reason::NodeNotReady), None),
                "crashing" => (Some(Reason::CrashLooping), None),
                "emptied" => (Some(Reason::CrashLooping), Some(Crash::LostData)),
                "damaged" => (Some(Reason::CrashLooping), Some(Crash::DamagedFiles)),
                "panicking" => (Some(Reason::CrashLooping), Some(Crash::StackTrace)),
                other => panic!("unknown condition {other}"),
            };
            let pod = Pod {
                created: at(10),
                revision: Some(revision.into()),
                running: true,
                ready: condition == "up",
                only_sidecar_is_unready: condition == "sidecar-down",
                crash,
                ..Pod::default()
            };
            let problem = reason.map(|reason| PodProblem { reason, message: String::new(), since: at(10) });
            let (id, detail) = (observed.children.names.etcd_pod(ordinal), Detail::Pod(pod));
            add(
                &mut observed,
                id,
                Child {
                    detail,
                    problem,
                    component: Some(Etcd),
                    node: Some(format!("node-{}", ordinal / 2)),
                    ..Child::default()
                },
            );
        }
        observed
    }
}
