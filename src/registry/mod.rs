//! Copies images between registries and archives, byte for byte.

mod archive;
mod chunks;
mod client;
pub mod copy;
mod error;
mod image;
mod load;
mod logins;
mod progress;
mod reference;
mod repository;
mod save;
mod source;

pub use client::Registries;
pub use error::Error;
pub use image::Platform;
pub use load::load;
pub use progress::{Event, Progress};
pub use reference::Reference;
pub use repository::Repository;
pub use save::save;
pub use source::Source;
