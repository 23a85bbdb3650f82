//! The files in a Secret, and what can be wrong with them.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;

/// The size is limited because CA bundles are copied into many objects. A real certificate is under 4 KiB.
pub(super) const MAX_FILE: usize = 32 << 10;

/// The data of a Secret: PEM and kubeconfig files by name.
pub type SecretData = BTreeMap<String, String>;

/// Returns the Secret's data, or an empty map if the Secret does not exist.
pub fn files(secret: Option<&Secret>) -> SecretData {
    let data = secret.into_iter().flat_map(|secret| secret.data.iter().flatten());
    data.map(|(key, bytes)| (key.clone(), String::from_utf8_lossy(&bytes.0).into_owned())).collect()
}

/// The messages name files, never their content.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it has no key {0}")]
    Missing(String),
    #[error("its key {0} is not a PEM certificate")]
    NotACertificate(String),
    #[error("its key {0} is not an unencrypted RSA, ECDSA or Ed25519 private key in PEM")]
    NotAKey(String),
    #[error("the certificate in {0} is not a CA that may sign certificates")]
    NotACa(String),
    #[error("the certificate in {0} has expired, or is not valid yet")]
    OutOfDate(String),
    #[error("the certificate in {0} does not belong to the private key beside it")]
    Mismatch(String),
    #[error("its key {0} is damaged")]
    Damaged(&'static str),
    #[error("the system gives no random numbers")]
    NoRandomness,
    #[error("{0} is larger than {limit} KiB", limit = MAX_FILE >> 10)]
    TooLarge(String),
    #[error("cannot sign a certificate: {0}")]
    Signing(#[from] rcgen::Error),
}
