//! The custom resources. Doc comments on fields become the `kubectl explain` text, so they are written for users.

mod adoption;
mod backup;
mod config_sync;
mod crds;
mod install;
mod labels;
mod member;
mod pods;
mod promotion;
mod references;
mod schema;
mod security;
mod source;
mod status;

pub use adoption::*;
pub use backup::*;
pub use config_sync::*;
pub use crds::crds;
pub use install::*;
pub use labels::*;
pub use member::*;
pub use pods::*;
pub use promotion::*;
pub use references::*;
pub use security::*;
pub use source::*;
pub use status::*;
