//! Loads a client certificate and its key.

use rustls::crypto::aws_lc_rs::sign::any_supported_type;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use x509_parser::prelude::{FromDer, X509Certificate};

/// rustls's own loader refuses a certificate of X.509 version 1, although only the server has to verify it. An error
/// quotes nothing of the input.
pub fn identity(certificate_pem: &[u8], key_pem: &[u8]) -> Result<SingleCertAndKey, &'static str> {
    let chain = super::certificates(certificate_pem);
    let labelled =
        PrivateKeyDer::from_pem_slice(key_pem).map_err(|_| "the client key is not an unencrypted key in PEM")?;
    // Go goes by the content of the block, not by its label.
    let key = PrivateKeyDer::try_from(labelled.secret_der()).ok().and_then(|der| any_supported_type(&der).ok());
    let key = key.ok_or("the client key must be RSA with 2048 to 8192 bits, ECDSA or Ed25519")?;
    let first = chain.first().and_then(|der| X509Certificate::from_der(der).ok());
    let (_, first) = first.ok_or("the client certificate is not a certificate in PEM")?;
    if key.public_key().is_some_and(|public| *public != *first.public_key().raw) {
        return Err("the client key does not belong to the client certificate");
    }
    Ok(CertifiedKey::new(chain, key).into())
}
