//! The content of the keys Secret.

use std::sync::Arc;

use kube::core::ObjectMeta;

use super::install::State;
use crate::pki::{Keys, SecretData};

/// The Secret is created once and never applied. After that its data changes only in a rotation or a change of encryption.
pub struct KeysSecret {
    pub state: State,
    /// The files that `keys` was loaded from. They can include a user's CA that is not stored yet.
    pub files: SecretData,
    pub keys: Arc<Keys>,
    pub stored_files: SecretData,
    pub metadata: ObjectMeta,
}

impl KeysSecret {
    /// Returns what is needed to tell the install's own PVCs from others.
    pub fn history(&self) -> (&State, &ObjectMeta) {
        (&self.state, &self.metadata)
    }
}
