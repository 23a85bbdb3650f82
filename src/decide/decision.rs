//! What one step of an install's reconcile has decided.

use std::collections::BTreeMap;

use kube::core::ObjectMeta;

use crate::api::Reason;
use crate::object::Id;
use crate::observed::claims::OwnedClaim;
use crate::pki::SecretData;
use crate::progress::Outcome;
use crate::state::State;

/// The state and the keys are stored before any action is taken, so that the operator can resume after a crash.
#[must_use]
pub struct Decision {
    pub state: Option<State>,
    /// New files for the keys Secret.
    pub keys: Option<SecretData>,
    /// The actions are taken in order, until one fails.
    pub actions: Vec<Action>,
    /// The outcome of the step if every action succeeds.
    pub outcome: Outcome,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    EmitEvent(Reason, String),
    /// Deletes a pod, if it is still as the cache has it.
    DeletePod(Id),
    AnnotateClaim(ClaimAnnotations),
    DeleteClaim(OwnedClaim),
    CreateBackup {
        name: String,
        is_scheduled: bool,
    },
    DeleteBackup(Box<ObjectMeta>),
    /// In the actions for etcd, `leader` and `followers` are client URLs, and `id` is etcd's ID of a member.
    AddLearner {
        leader: String,
        followers: Vec<String>,
        peer_url: String,
    },
    PromoteLearner {
        leader: String,
        id: String,
    },
    RemoveMember {
        leader: String,
        followers: Vec<String>,
        id: String,
    },
    MoveLeader {
        leader: String,
        id: String,
    },
}

/// Annotations to add to the PVC with this UID.
#[derive(Debug, PartialEq)]
pub struct ClaimAnnotations {
    pub id: Id,
    pub uid: String,
    pub annotations: BTreeMap<String, String>,
}

impl Decision {
    pub fn new(outcome: Outcome) -> Self {
        Self { state: None, keys: None, actions: Vec::new(), outcome }
    }

    pub fn storing(self, state: State) -> Self {
        Self { state: Some(state), ..self }
    }

    pub fn with(mut self, actions: impl IntoIterator<Item = Action>) -> Self {
        self.actions.extend(actions);
        self
    }
}
