//! Keys and certificates. The current time is always an argument, and nothing here reads or writes a Secret.

mod authority;
mod identities;
mod keys;
pub mod rotation;
mod secret;

pub use authority::{Authority, expiry};
pub use identities::{Signer, user};
pub use keys::Keys;
pub use secret::{Error, MOUNT, SecretData, files};
