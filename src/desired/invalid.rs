//! The error for a spec that cannot be used.

use crate::api::Reason;
use crate::progress::Error;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("spec.{field}: {remedy}")]
pub struct Invalid {
    pub field: String,
    pub remedy: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { field: field.into(), remedy: remedy.into() }
    }

    /// The error for a spec that is valid in itself, but that the install's data does not allow.
    pub fn unsupported(self) -> Error {
        Error::stalled(Reason::UnsupportedChange, self)
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::stalled(Reason::InvalidSpec, invalid)
    }
}
