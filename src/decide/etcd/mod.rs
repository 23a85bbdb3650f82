//! The next safe step for an etcd that the operator runs: for its members, damaged data and disk space.

pub mod change;
pub mod damage;
mod local;
pub mod membership;
mod quorum;
pub mod recovery;
pub mod space;

pub use local::{LocalEtcd, Slots, note_claims};
