//! Verifies a server's certificate, and its signature of the handshake.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::chain;

/// Accepts a certificate that passes either the rules of rustls, or those of [`chain`].
#[derive(Debug)]
pub struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    anchors: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(trusted: Vec<CertificateDer<'static>>) -> Arc<Self> {
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(trusted.iter().map(|der| CertificateDer::from(&**der)));
        let algorithms = aws_lc_rs::default_provider().signature_verification_algorithms;
        Arc::new(Self { trusted, anchors, algorithms })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let algorithms = self.algorithms.all;
        let by_rustls = ParsedCertificate::try_from(server).and_then(|parsed| {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.anchors, intermediates, now, algorithms)?;
            verify_server_name(&parsed, name)
        });
        if let Err(refusal) = by_rustls {
            let server = chain::parse(server).ok_or(CertificateError::BadEncoding)?;
            if !chain::is_trusted(&server, intermediates, &self.trusted, now, algorithms) {
                return Err(refusal);
            }
            if !chain::has_name(&server, name) {
                let names_it =
                    matches!(refusal, Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. }));
                return Err(if names_it { refusal } else { CertificateError::NotValidForName.into() });
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let server = chain::parse(server).ok_or(CertificateError::BadEncoding)?;
        let mut schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        if schemes.any(|(_, algorithms)| chain::has_signed(&server, message, signed.signature(), algorithms)) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let server = chain::parse(server).ok_or(CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &server.public_key().raw.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
