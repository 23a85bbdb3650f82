//! Signs a certificate whose issuer is, byte for byte, the subject of a CA.
//!
//! rcgen keeps only one value for each attribute of a name. So it cannot write a subject such as `DC=example,DC=com`,
//! which most companies' CAs have.

use rcgen::{CertificateParams, Issuer, KeyIdMethod, KeyPair, SigningKey};
use x509_parser::prelude::{ParsedExtension, X509Certificate};

/// The issuer's name comes after the version, the serial number and the signature algorithm (RFC 5280, section 4.1).
const ISSUER_FIELD: usize = 3;

pub struct ExactIssuer {
    subject: Vec<u8>,
    inner: Issuer<'static, KeyPair>,
}

impl ExactIssuer {
    pub fn new(ca: &X509Certificate, key: KeyPair) -> Self {
        let mut params = CertificateParams::default();
        for extension in ca.iter_extensions() {
            if let ParsedExtension::SubjectKeyIdentifier(id) = extension.parsed_extension() {
                params.key_identifier_method = KeyIdMethod::PreSpecified(id.0.into());
            }
        }
        Self { subject: ca.subject().as_raw().into(), inner: Issuer::new(params, key) }
    }

    pub fn key(&self) -> &KeyPair {
        self.inner.key()
    }

    /// Lets rcgen write the certificate, replaces the issuer's name in it, and signs it again. Returns it in DER.
    pub fn sign(&self, params: &CertificateParams, key: &KeyPair) -> Result<Vec<u8>, rcgen::Error> {
        let draft = fields(params.signed_by(key, &self.inner)?.der())?;
        let [content, algorithm, _] = <[_; 3]>::try_from(draft).map_err(|_| rcgen::Error::CouldNotParseCertificate)?;
        let mut content = fields(&content)?;
        content.get_mut(ISSUER_FIELD).ok_or(rcgen::Error::CouldNotParseCertificate)?.clone_from(&self.subject);
        let content = sequence(&content);
        let signature = self.key().sign(&content)?;
        let signature = yasna::construct_der(|writer| writer.write_bitvec_bytes(&signature, signature.len() * 8));
        Ok(sequence(&[content, algorithm, signature]))
    }
}

fn fields(sequence: &[u8]) -> Result<Vec<Vec<u8>>, rcgen::Error> {
    yasna::parse_der(sequence, |reader| reader.collect_sequence_of(|field| field.read_der()))
        .map_err(|_| rcgen::Error::CouldNotParseCertificate)
}

fn sequence(fields: &[Vec<u8>]) -> Vec<u8> {
    yasna::construct_der(|writer| {
        writer.write_sequence(|writer| fields.iter().for_each(|field| writer.next().write_der(field)))
    })
}
