//! Takes over a Karmada that another installer has set up. This module does no I/O.
//!
//! `old` describes that install, and `obstacles` says whether it can move. `spec` writes the spec that matches it.
//! `stopping` decides what to change in it, and `undo` records each change for the way back.

mod flags;
pub mod obstacles;
mod old;
mod program;
pub mod spec;
pub mod stopping;
pub mod undo;

pub use old::{OldInstall, OldObjects};

#[cfg(test)]
mod tests;
