//! The only place that sequences effects.

pub mod install;
pub mod upgradeable;
