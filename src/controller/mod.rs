//! The only place that sequences effects.

pub mod install;
