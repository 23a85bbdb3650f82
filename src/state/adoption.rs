//! How far the move from another installer has come.

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::desired::OldNames;

/// The names of the fields and the steps are part of the keys Secret's record.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Adoption {
    pub from: OldNames,
    pub step: AdoptionStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum AdoptionStep {
    /// The data is copied once while the old install still serves, to prove that the copy works.
    Rehearsing,
    /// The old install is stopped, and its data is copied again.
    Moving,
    /// This install got the data at this time.
    Moved(Timestamp),
    /// The old install runs again. Its data has moved on, so this install never starts again.
    MovedBack,
}

impl Adoption {
    pub fn moved_at(&self) -> Option<Timestamp> {
        if let AdoptionStep::Moved(time) = self.step { Some(time) } else { None }
    }
}
