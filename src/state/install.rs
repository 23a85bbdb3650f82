//! The state of an install, and the ways in which it can change.
//!
//! The data of an install moves only forwards: from `New` or `Restoring` to `Serving`.

use k8s_openapi::jiff::Timestamp;

use super::adoption::{Adoption, AdoptionStep};
use super::members::{Members, Recovery};
use super::versions::Versions;
use crate::desired::{Desired, Names, OldNames, Store};
use crate::object::Digest;

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// Only this module can set the field, and none of its methods leads out of `Serving`.
    pub(super) data: Data,
    pub storage: Storage,
    pub rotation: Rotation,
    /// `None` unless the data has come from another installer.
    pub adoption: Option<Adoption>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Data {
    /// Karmada has not run yet, so a wrong tag can still be corrected.
    New(Option<RestoredFrom>),
    /// A backup is being restored. The versions are those that had run on its data.
    Restoring(RestoredFrom, Versions),
    /// Karmada has run on the data.
    Serving(Option<RestoredFrom>, Versions),
}

#[derive(Clone, Debug, PartialEq)]
pub struct RestoredFrom {
    pub file: String,
    /// Distinguishes two restores of the same file. An install without it keeps its current backup folder.
    pub install_uid: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    Local(Members),
    External { prefix: String },
}

/// The files in the keys Secret show which step a CA rotation has reached.
#[derive(Clone, Debug, PartialEq)]
pub struct Rotation {
    /// The last value of `certificates.rotate` that was acted on.
    pub request: Option<String>,
    pub last_step: Option<Timestamp>,
}

impl State {
    /// The state of an install that has no keys yet.
    pub fn new(desired: &Desired) -> Self {
        let storage = match desired.store.clone() {
            Store::Local { replicas, size, storage_class_name } => {
                let recovered_for = desired.recovery.as_ref().map(|recovery| recovery.request.clone());
                Storage::Local(Members { recovered_for, ..Members::new(replicas, size, storage_class_name) })
            }
            Store::External { prefix } => Storage::External { prefix },
        };
        let rotation = Rotation { request: desired.rotation_request(), last_step: None };
        Self { data: Data::New(None), storage, rotation, adoption: None }
    }

    /// The state of an install that starts from a backup. etcd starts with one member, and grows after the restore.
    pub fn restoring(desired: &Desired, from: RestoredFrom, backed_up: &Versions) -> Self {
        let mut state = Self { data: Data::Restoring(from, backed_up.only_minors()), ..Self::new(desired) };
        if let Storage::Local(members) = &mut state.storage {
            (members.served, members.pods, members.state_in_secret) = (1, 1, false);
        }
        state
    }

    /// The state of an install that restores a snapshot of an old install's etcd.
    pub fn adopting(desired: &Desired, from: &OldNames, install_uid: Option<String>, versions: &Versions) -> Self {
        let adoption = Some(Adoption { from: from.clone(), step: AdoptionStep::Rehearsing });
        Self { adoption, ..Self::restoring(desired, RestoredFrom { file: from.name.clone(), install_uid }, versions) }
    }

    pub fn adoption_step(&self) -> Option<AdoptionStep> {
        self.adoption.as_ref().map(|adoption| adoption.step)
    }

    pub fn at_adoption_step(&self, step: AdoptionStep) -> Self {
        let adoption = self.adoption.clone().map(|adoption| Adoption { step, ..adoption });
        let mut next = Self { adoption, ..self.clone() };
        if matches!(step, AdoptionStep::Moved(_)) {
            next.finish_restore();
        }
        next
    }

    /// Starts again with the storage of `desired`, which is safe while no volume is bound. Returns `None` if data
    /// exists even so.
    pub fn without_volumes(&self, desired: &Desired) -> Option<Self> {
        match (&self.data, &self.storage) {
            (Data::Serving(..), _) | (Data::Restoring(..), Storage::External { .. }) => None,
            (Data::Restoring(from, versions), _) => {
                Some(Self { adoption: self.adoption.clone(), ..Self::restoring(desired, from.clone(), versions) })
            }
            (Data::New(_), _) => {
                let rotation = Rotation { request: self.rotation.request.clone(), last_step: None };
                Some(Self { data: self.data.clone(), rotation, ..Self::new(desired) })
            }
        }
    }

    pub fn finish_restore(&mut self) {
        if let Data::Restoring(from, versions) = &self.data {
            self.data = Data::Serving(Some(from.clone()), versions.clone());
        }
    }

    /// Records what runs on the data. From then on, the install counts as having served.
    pub fn serve(&mut self, versions: Versions) {
        self.data = Data::Serving(self.restored_from().cloned(), versions);
    }

    /// Whether Karmada has run on this install's etcd.
    pub fn has_served(&self) -> bool {
        matches!(self.data, Data::Serving(..))
    }

    pub fn is_restoring(&self) -> bool {
        matches!(self.data, Data::Restoring(..))
    }

    /// Returns `None` if nothing has run on the data.
    pub fn versions(&self) -> Option<&Versions> {
        match &self.data {
            Data::New(_) => None,
            Data::Restoring(_, versions) | Data::Serving(_, versions) => Some(versions),
        }
    }

    pub fn restored_from(&self) -> Option<&RestoredFrom> {
        match &self.data {
            Data::Restoring(from, _) => Some(from),
            Data::New(from) | Data::Serving(from, _) => from.as_ref(),
        }
    }

    /// Returns `None` for an external etcd.
    pub fn members(&self) -> Option<&Members> {
        if let Storage::Local(members) = &self.storage { Some(members) } else { None }
    }

    pub fn recovery(&self) -> Option<Recovery> {
        self.members()?.recovery
    }

    pub fn with_members(&self, members: Members) -> Self {
        Self { storage: Storage::Local(members), ..self.clone() }
    }

    pub fn etcd_pods(&self) -> usize {
        self.members().map_or(0, |members| members.pods)
    }

    /// The storage in the terms of a spec, with the members that clients use and the size in the PVC template.
    pub fn store(&self) -> Store {
        match self.storage.clone() {
            Storage::Local(Members { served, size, storage_class_name, .. }) => {
                Store::Local { replicas: served, size, storage_class_name }
            }
            Storage::External { prefix } => Store::External { prefix },
        }
    }

    /// An install with other keys, or one restored from this install, gets another folder and cannot prune these
    /// backups.
    pub fn backup_folder(&self, names: &Names, keys_fingerprint: Digest) -> String {
        let restored = self.restored_from().map(|from| {
            let parts = [Some(keys_fingerprint.to_string()), Some(from.file.clone()), from.install_uid.clone()];
            Digest::of(&Vec::from_iter(parts.into_iter().flatten()))
        });
        format!("{}/{}-{:.8}", names.namespace, names.install, restored.unwrap_or(keys_fingerprint).to_string())
    }
}

#[cfg(test)]
pub mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::desired::tests::desired;
    use crate::state::Minor;

    /// An install on which Karmada v1.18 has run. No image is recorded.
    pub fn served(spec: Value) -> State {
        let mut state = State::new(&desired(spec));
        state.serve(Versions::new(Minor(1, 18)));
        state
    }

    pub fn restoring(spec: Value, file: &str, install_uid: Option<&str>) -> State {
        let from = RestoredFrom { file: file.into(), install_uid: install_uid.map(Into::into) };
        State::restoring(&desired(spec), from, &Versions::new(Minor(1, 18)))
    }

    fn folder(state: State) -> String {
        state.backup_folder(&desired(json!({})).names, Digest::of_bytes(b"keys"))
    }

    #[test]
    fn the_backup_folder_stays_as_it_was_released() {
        let folders = [served(json!({})), restoring(json!({}), "a.tar.age", None)].map(folder);
        assert_eq!(folders, ["karmada/demo-48a53f07", "karmada/demo-c1fda444"]);
    }

    #[test]
    fn a_second_restore_of_the_same_file_has_another_backup_folder() {
        let [first, second] = ["1", "2"]
            .map(|uid| folder(restoring(json!({}), "a", Some(uid)).without_volumes(&desired(json!({}))).unwrap()));
        assert_ne!(first, second);
    }
}
