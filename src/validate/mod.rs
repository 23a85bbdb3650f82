//! Decides whether an install's spec is safe for its data. This module does no I/O.
//!
//! [`stored_state`] runs in every reconcile. [`change`] runs only for a spec that has not been accepted yet.

mod claims;
mod keys;
mod storage;
mod user_files;
mod versions;

pub use claims::{claim_name_taken, data_lost, needs_claims};
pub use keys::{foreign_data, load as load_keys, with_user_ca};
pub use user_files::UserFiles;
pub use versions::check_backup;

use crate::api::Reason;
use crate::desired::{Desired, EXTERNAL_ETCD_FILES, Invalid, file_flags};
use crate::observed::{Observed, Secrets};
use crate::pki::{Authority, SecretData};
use crate::progress::{Error, Outcome, reason_of};
use crate::state::{KeysSecret, State};

pub struct Validated {
    /// This is `None` only if the install has no data yet, so that the operator may create keys.
    pub keys: Option<KeysSecret>,
    /// The state to store for this spec.
    pub state: State,
    /// The CA that the spec names now. During a rotation, another CA may still sign.
    pub user_ca: Option<Authority>,
    /// The files that pods mount to reach an external etcd.
    pub external_etcd: Option<SecretData>,
    pub user_files: UserFiles,
}

impl Validated {
    /// Whether the spec gives other storage to an install that has no data yet.
    pub fn replaces_storage(&self) -> bool {
        self.keys.as_ref().is_some_and(|keys| keys.state.store() != self.state.store())
    }
}

/// Whether etcd is empty although the install had data, or holds the data of another install.
pub fn is_wrong_data(outcome: &Outcome) -> bool {
    matches!(reason_of(outcome), Some(Reason::DataLost | Reason::KeysLost))
}

/// Checks that the keys and the volumes still exist, and that the spec fits the data.
pub fn stored_state(desired: &Desired, observed: &Observed) -> Result<Validated, Error> {
    let (keys, user_ca) = keys::load(desired, observed)?;
    let state = match &keys {
        Some(keys) => {
            claims::ensure_some_remain(&keys.state, observed)?;
            claims::ensure_no_later_recovery(&keys.state, observed)?;
            storage::next_state(&keys.state, desired, observed)?
        }
        None => State::new(desired),
    };
    let encryption = keys.as_ref().map(|keys| keys.keys.encryption.clone()).unwrap_or_default();
    let is_restored = state.restored_from().is_some() || (keys.is_none() && desired.restore_images().is_some());
    let user_files = UserFiles::check(desired, &observed.referenced, &encryption, is_restored);
    Ok(Validated { keys, state, user_ca, external_etcd: external_etcd(desired, &observed.secrets)?, user_files })
}

/// These rules apply only to a changed spec. A running install may already break them, and must still be repaired.
pub fn change(desired: &Desired, observed: &Observed, validated: &Validated) -> Result<(), Error> {
    file_flags::check(desired, observed.accepted.as_ref())?;
    validated.user_files.problem()?;
    let Some(keys) = &validated.keys else { return Ok(()) };
    keys::ensure_no_other_encryption(desired, observed.accepted.as_ref()).map_err(Invalid::unsupported)?;
    if let Some(versions) = validated.state.versions() {
        versions::check_change(versions, desired).map_err(Invalid::unsupported)?;
    }
    claims::ensure_names_are_free(keys.history(), desired, observed)
}

fn external_etcd(desired: &Desired, secrets: &Secrets) -> Result<Option<SecretData>, Error> {
    let Some(name) = desired.external_etcd.as_ref().map(|etcd| &etcd.secret_ref.name) else { return Ok(None) };
    if secrets.get(name).is_none() {
        return Err(Error::secret_missing(name, "etcd.external.secretRef"));
    }
    let mut files = secrets.stored(name);
    files.retain(|file, _| EXTERNAL_ETCD_FILES.contains(&file.as_str()));
    match EXTERNAL_ETCD_FILES.into_iter().find(|file| !files.contains_key(*file)) {
        Some(file) => Err(Error::invalid_secret(name, format!("it has no key {file}"))),
        None => Ok(Some(files)),
    }
}

#[cfg(test)]
mod tests;
