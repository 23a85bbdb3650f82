//! Makes TLS clients accept the certificates and keys that Go programs, such as kubectl, accept.

mod chain;
mod identity;
mod verifier;

pub use identity::identity;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
pub use verifier::Verifier;

/// Skips a damaged block, as Go does.
pub fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}
