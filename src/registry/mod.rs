//! Copies images and their signatures between registries and archives, byte for byte.

mod archive;
pub mod attachments;
mod check;
mod chunks;
mod client;
mod copy;
mod error;
mod image;
mod index;
mod load;
mod login_file;
mod logins;
mod progress;
mod push;
mod reference;
mod registries;
mod repository;
mod save;
mod source;

pub use check::check;
pub use copy::Job;
pub use error::Error;
pub use image::{Filter, Platform, is_digest};
pub use load::{Earlier, load};
pub use progress::{Event, Progress};
pub use push::push;
pub use reference::Reference;
pub use registries::Registries;
pub use repository::Repository;
pub use save::save;
pub use source::Source;
