//! What the operator remembers about an install: what has run on its data, and how far each change has come.
//!
//! The state is stored in the keys Secret, so it survives the loss of the resource and of its status.

mod adoption;
mod install;
mod keys;
mod members;
mod record;
mod versions;

pub use adoption::{Adoption, AdoptionStep};
#[cfg(test)]
pub use install::tests;
pub use install::{RestoredFrom, Rotation, State, Storage};
pub use keys::KeysSecret;
pub use members::{Members, Recovery};
pub use record::{FORMAT_ANNOTATION, FORMATS, RECORD_ANNOTATION, Record};
pub use versions::{EtcdRelease, Minor, Versions, image_version, pins_earlier_controllers};
