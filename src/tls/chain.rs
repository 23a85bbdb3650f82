//! Go's rules for a server's certificate, for the ordinary cases that rustls refuses:
//!
//! - The certificate has `CA:TRUE`, as `openssl req -x509` sets by default.
//! - The certificate itself is trusted, instead of its CA.
//! - A certificate of the chain allows any extended key usage, or marks its policies as critical.
//! - A wildcard name has a single label after it, such as `*.local`.
//!
//! These rules refuse every chain with constraints on names or policies, so such a chain must pass in rustls.

use std::net::IpAddr;

use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use x509_parser::prelude::{FromDer, GeneralName, ParsedExtension, X509Certificate, X509Extension, X509Version};

/// Go has the same limit. Without one, a server could send certificates that form very many paths.
const MAX_SIGNATURE_CHECKS: usize = 100;

type Algorithms<'a> = &'a [&'static dyn SignatureVerificationAlgorithm];

pub fn parse<'a>(der: &'a CertificateDer) -> Option<X509Certificate<'a>> {
    X509Certificate::from_der(der).ok().filter(|(rest, _)| rest.is_empty()).map(|(_, certificate)| certificate)
}

/// Whether `server` is one of the `trusted` certificates, or has a valid path to one.
pub fn is_trusted(
    server: &X509Certificate,
    intermediates: &[CertificateDer],
    trusted: &[CertificateDer],
    now: UnixTime,
    algorithms: Algorithms,
) -> bool {
    let is_root = |certificate: &X509Certificate| trusted.iter().any(|der| **der == *certificate.as_raw());
    let issuers =
        Vec::from_iter(trusted.iter().chain(intermediates).filter_map(parse).filter(|one| is_usable(one, now)));
    // Each entry is a certificate, and the number of intermediates from the server's certificate up to it.
    let mut paths = Vec::from_iter(is_usable(server, now).then_some((server, 0)));
    let mut checks = 0..MAX_SIGNATURE_CHECKS;
    while let Some((certificate, length)) = paths.pop() {
        if is_root(certificate) {
            return true;
        }
        for issuer in issuers.iter().filter(|issuer| issuer.subject().as_raw() == certificate.issuer().as_raw()) {
            if issuer.as_raw() != certificate.as_raw()
                && may_sign(issuer, length, is_root(issuer))
                && checks.next().is_some()
                && has_signed(
                    issuer,
                    certificate.tbs_certificate.as_ref(),
                    &certificate.signature_value.data,
                    algorithms,
                )
            {
                paths.push((issuer, length + 1));
            }
        }
    }
    false
}

/// Whether the certificate is valid now, and may be part of a server's chain.
fn is_usable(certificate: &X509Certificate, now: UnixTime) -> bool {
    let allows = |extension: &X509Extension| match extension.parsed_extension() {
        ParsedExtension::ExtendedKeyUsage(usage) => usage.any || usage.server_auth,
        ParsedExtension::BasicConstraints(_)
        | ParsedExtension::KeyUsage(_)
        | ParsedExtension::SubjectAlternativeName(_)
        | ParsedExtension::CertificatePolicies(_) => true,
        ParsedExtension::NameConstraints(_)
        | ParsedExtension::PolicyConstraints(_)
        | ParsedExtension::ParseError { .. } => false,
        _ => !extension.critical,
    };
    let validity = certificate.validity();
    let now = i64::try_from(now.as_secs()).unwrap_or(i64::MAX);
    (validity.not_before.timestamp()..=validity.not_after.timestamp()).contains(&now)
        && certificate.extensions_map().is_ok()
        && certificate.extensions().iter().all(allows)
}

/// `below` is the number of intermediates between the issuer and the server's certificate.
fn may_sign(issuer: &X509Certificate, below: u32, is_root: bool) -> bool {
    let is_ca = match issuer.basic_constraints() {
        Ok(Some(found)) => found.value.ca && found.value.path_len_constraint.is_none_or(|most| below <= most),
        // Version 1 has no extensions, so only the user can say that such a certificate is a CA.
        _ => is_root && issuer.version() == X509Version::V1,
    };
    is_ca && issuer.key_usage().is_ok_and(|usage| usage.is_none_or(|usage| usage.value.key_cert_sign()))
}

/// rustls's algorithms include neither SHA-1 nor RSA keys below 2048 bits.
pub fn has_signed(signer: &X509Certificate, message: &[u8], signature: &[u8], algorithms: Algorithms) -> bool {
    let key = SubjectPublicKeyInfoDer::from(signer.public_key().raw);
    webpki::RawPublicKeyEntity::try_from(&key).is_ok_and(|key| {
        algorithms.iter().any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
    })
}

/// Only the alternative names count. The common name does not.
pub fn has_name(server: &X509Certificate, wanted: &ServerName) -> bool {
    let Ok(Some(names)) = server.subject_alternative_name() else { return false };
    names.value.general_names.iter().any(|name| match (name, wanted) {
        (GeneralName::DNSName(pattern), ServerName::DnsName(host)) => {
            let host = host.as_ref().trim_end_matches('.');
            let domains = pattern.strip_prefix("*.").zip(host.split_once('.'));
            pattern.eq_ignore_ascii_case(host)
                || domains.is_some_and(|(one, (_, other))| one.eq_ignore_ascii_case(other))
        }
        (GeneralName::IPAddress(bytes), ServerName::IpAddress(address)) => match IpAddr::from(*address) {
            IpAddr::V4(address) => *bytes == address.octets(),
            IpAddr::V6(address) => *bytes == address.octets(),
        },
        _ => false,
    })
}
