//! Keys and certificates. The current time is always an argument, and nothing here reads or writes a Secret.

mod authority;
pub mod chain;
pub mod encryption;
mod identities;
mod issuer;
mod keys;
pub mod providers;
pub mod rotation;
mod secret;

pub use authority::{Authority, Pair, clean_bundle, client_expiry, expiry, subject_names};
pub use identities::{LOOPBACK, Signer, user};
pub use keys::Keys;
pub use secret::{Error, SecretData, files};
