//! A certificate authority: loads a CA, issues leaf certificates, and checks whether a stored leaf is still usable.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::Range;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256, PublicKeyData,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use time::OffsetDateTime;
use x509_parser::prelude::{GeneralName, X509Certificate};

use super::issuer::ExactIssuer;
use super::secret::{Error, SecretData};
use crate::api::CertificateStatus;

/// Certificates become valid this many seconds before they are issued, for nodes whose clocks are behind.
const BACKDATE: i64 = 300;
/// Real chains have two or three CAs.
const MAX_CHAIN: usize = 8;

/// A certificate and its private key, in PEM.
#[derive(Clone)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

impl Pair {
    pub fn store(self, stem: &str, files: &mut SecretData) {
        files.insert(format!("{stem}.crt"), self.certificate);
        files.insert(format!("{stem}.key"), self.key);
    }
}

/// The required content of a leaf certificate.
#[derive(Clone, Default)]
pub struct Leaf {
    pub common_name: String,
    pub group: Option<&'static str>,
    /// DNS names and IP addresses. A leaf that has any is a server certificate.
    pub hosts: Vec<String>,
    pub client: bool,
}

pub struct Authority {
    /// The CA without its chain. Trusting its parent would let all of the parent's clients into Karmada.
    pub certificate: String,
    /// The certificates to trust: this CA, and during a rotation also the next or the previous CA.
    pub bundle: String,
    /// This CA and its parents, without the root. A server sends them after its own certificate.
    pub(super) chain: String,
    /// The validity period, in Unix seconds.
    life: Range<i64>,
    der: CertificateDer<'static>,
    issuer: ExactIssuer,
}

impl Authority {
    pub(super) fn generate(name: &str, validity: Duration, now: Timestamp) -> Result<Pair, Error> {
        let mut params = params(&Leaf { common_name: name.into(), ..Leaf::default() }, validity, now)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages.extend([KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign]);
        let key = new_key()?;
        Ok(Pair { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() })
    }

    /// Reads `<stem>.crt` and `<stem>.key`. From a chain, it takes the certificate that matches the key.
    pub fn load(files: &SecretData, stem: &str, now: Timestamp) -> Result<Self, Error> {
        let authority = Self::load_any(files, stem)?;
        let is_valid = (authority.life.start - BACKDATE..authority.life.end).contains(&now.as_second());
        is_valid.then_some(authority).ok_or_else(|| Error::OutOfDate(format!("{stem}.crt")))
    }

    /// Like `load`, but also accepts an expired CA, so that a rotation can still replace it.
    pub(super) fn load_any(files: &SecretData, stem: &str) -> Result<Self, Error> {
        let name = format!("{stem}.crt");
        let (der, key) = load_pair(files, stem)?;
        let x509 = parse(&der).ok_or_else(|| Error::NotACertificate(name.clone()))?;
        if !x509.is_ca() || matches!(x509.key_usage(), Ok(Some(usage)) if !usage.value.key_cert_sign()) {
            return Err(Error::NotACa(name));
        }
        let life = x509.validity().not_before.timestamp()..x509.validity().not_after.timestamp();
        let (certificate, issuer) = (to_pem("CERTIFICATE", &der), ExactIssuer::new(&x509, key));
        let chain = chain_from(&der, &certificates(files, &name)?);
        Ok(Self { bundle: certificate.clone(), certificate, chain, life, issuer, der })
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        let issued = self.life.start + BACKDATE;
        now.as_second() >= issued + (self.life.end - issued) * 2 / 3
    }

    pub(super) fn has_expired(&self, now: Timestamp) -> bool {
        now.as_second() >= self.life.end
    }

    pub(super) fn pair(&self) -> Pair {
        Pair { certificate: self.certificate.clone(), key: self.key_pem() }
    }

    pub(super) fn key_pem(&self) -> String {
        key_pem(self.issuer.key())
    }

    /// Whether this CA has signed the first certificate in `pem`.
    pub fn has_issued(&self, pem: &str) -> bool {
        let der = CertificateDer::from_pem_slice(pem.as_bytes()).ok();
        der.as_deref().and_then(parse).is_some_and(|leaf| self.has_signed(&leaf))
    }

    fn has_signed(&self, leaf: &X509Certificate) -> bool {
        parse(&self.der)
            .is_some_and(|ca| leaf.issuer() == ca.subject() && leaf.verify_signature(Some(ca.public_key())).is_ok())
    }

    pub(super) fn issue(&self, leaf: &Leaf, validity: Duration, now: Timestamp) -> Result<Pair, Error> {
        let mut params = params(leaf, validity, now)?;
        params.use_authority_key_identifier_extension = true;
        params.extended_key_usages.extend((!leaf.hosts.is_empty()).then_some(ExtendedKeyUsagePurpose::ServerAuth));
        params.extended_key_usages.extend(leaf.client.then_some(ExtendedKeyUsagePurpose::ClientAuth));
        let key = new_key()?;
        Ok(Pair { certificate: to_pem("CERTIFICATE", &self.issuer.sign(&params, &key)?), key: key.serialize_pem() })
    }

    /// Returns the stored pair if this CA signed it, it matches `leaf` and `validity`, and more than a third of its
    /// lifetime is left.
    pub(super) fn reusable(
        &self,
        files: &SecretData,
        stem: &str,
        leaf: &Leaf,
        validity: Duration,
        now: Timestamp,
    ) -> Option<Pair> {
        let (der, key) = load_pair(files, stem).ok()?;
        let x509 = parse(&der)?;
        let issued = x509.validity().not_before.timestamp() + BACKDATE;
        let life = x509.validity().not_after.timestamp() - issued;
        let subject = x509.subject();
        let is_usable = self.has_signed(&x509)
            && u64::try_from(life) == Ok(validity.as_secs())
            && (issued - BACKDATE..issued + life * 2 / 3).contains(&now.as_second())
            && subject.iter_common_name().filter_map(|name| name.as_str().ok()).eq([leaf.common_name.as_str()])
            && subject.iter_organization().filter_map(|name| name.as_str().ok()).eq(leaf.group)
            && hosts(&x509) == leaf.hosts.iter().map(|host| canonical(host)).collect();
        is_usable.then(|| Pair { certificate: to_pem("CERTIFICATE", &der), key: key.serialize_pem() })
    }
}

/// Follows the issuers from `first` through `known`, which can be in any order. It stops before a self-signed root.
fn chain_from(first: &[u8], known: &[CertificateDer]) -> String {
    let known = Vec::from_iter(known.iter().filter_map(|der| parse(der)));
    let parent = |child: &X509Certificate| known.iter().find(|one| one.subject() == child.issuer()).cloned();
    let chain = std::iter::successors(parse(first), parent).take_while(|one| one.subject() != one.issuer());
    chain.take(known.len().min(MAX_CHAIN)).map(|one| to_pem("CERTIFICATE", one.as_raw())).collect()
}

/// A P-256 key takes microseconds to generate. RSA keys for a whole install would take seconds.
pub fn new_key() -> Result<KeyPair, Error> {
    Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)
}

/// rcgen's own function labels every key as PKCS #8, also one that it has read in another format.
pub(super) fn key_pem(key: &KeyPair) -> String {
    let label = match PrivateKeyDer::try_from(key.serialized_der()) {
        Ok(PrivateKeyDer::Pkcs1(_)) => "RSA PRIVATE KEY",
        Ok(PrivateKeyDer::Sec1(_)) => "EC PRIVATE KEY",
        _ => "PRIVATE KEY",
    };
    to_pem(label, key.serialized_der())
}

/// The DNS names and IP addresses of the first certificate in `pem`.
pub fn subject_names(pem: &str) -> BTreeSet<String> {
    let der = CertificateDer::from_pem_slice(pem.as_bytes()).ok();
    der.as_deref().and_then(parse).as_ref().map(hosts).unwrap_or_default()
}

/// The earliest expiry time among the CAs in these files, and the earliest among the leaves.
pub fn expiry<'a>(files: impl IntoIterator<Item = &'a SecretData>) -> Option<CertificateStatus> {
    let certificates = files.into_iter().flatten().filter(|(name, _)| name.ends_with(".crt"));
    let ends: Vec<_> = certificates.filter_map(|(_, pem)| ca_flag_and_expiry(pem)).collect();
    let first = |of_cas| ends.iter().filter(|(is_ca, _)| *is_ca == of_cas).map(|(_, end)| *end).min().map(Into::into);
    Some(CertificateStatus { ca_expiry: first(true)?, leaf_expiry: first(false)? })
}

/// The expiry time of the client certificate in these files.
pub fn client_expiry(files: &SecretData) -> Option<Timestamp> {
    Some(ca_flag_and_expiry(files.get("client.crt")?)?.1)
}

/// Returns whether the first certificate in `pem` is a CA, and when it expires.
pub(super) fn ca_flag_and_expiry(pem: &str) -> Option<(bool, Timestamp)> {
    let der = CertificateDer::from_pem_slice(pem.as_bytes()).ok()?;
    let x509 = parse(&der)?;
    Some((x509.is_ca(), Timestamp::from_second(x509.validity().not_after.timestamp()).ok()?))
}

pub fn load_key(files: &SecretData, name: &str) -> Result<KeyPair, Error> {
    let der = PrivateKeyDer::from_pem_slice(file(files, name)?).ok();
    der.and_then(|der| KeyPair::try_from(&der).ok()).ok_or_else(|| Error::NotAKey(name.into()))
}

fn load_pair(files: &SecretData, stem: &str) -> Result<(CertificateDer<'static>, KeyPair), Error> {
    let name = format!("{stem}.crt");
    let chain = certificates(files, &name)?;
    if chain.is_empty() {
        return Err(Error::NotACertificate(name));
    }
    let key = load_key(files, &format!("{stem}.key"))?;
    let belongs = |der: &CertificateDer| {
        parse(der).is_some_and(|x509| x509.public_key().subject_public_key.data == key.der_bytes())
    };
    Ok((chain.into_iter().find(belongs).ok_or(Error::Mismatch(name))?, key))
}

fn certificates(files: &SecretData, name: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    Ok(CertificateDer::pem_slice_iter(file(files, name)?).map_while(Result::ok).collect())
}

/// Returns the certificates in `text` as clean PEM, or `None` if it has none or a damaged one.
pub fn clean_bundle(text: &str) -> Option<String> {
    let all = CertificateDer::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes());
    let bundle: Option<String> = all.map(|der| Some(to_pem("CERTIFICATE", parse(&der.ok()?)?.as_raw()))).collect();
    bundle.filter(|bundle| !bundle.is_empty())
}

fn file<'a>(files: &'a SecretData, name: &str) -> Result<&'a [u8], Error> {
    files
        .get(name)
        .map(|text| text.trim_start_matches('\u{feff}').as_bytes())
        .ok_or_else(|| Error::Missing(name.into()))
}

fn params(leaf: &Leaf, validity: Duration, now: Timestamp) -> Result<CertificateParams, Error> {
    let now = OffsetDateTime::UNIX_EPOCH + time::Duration::seconds(now.as_second());
    let mut params = CertificateParams::new(leaf.hosts.clone())?;
    params.not_before = now - time::Duration::seconds(BACKDATE);
    params.not_after = now + validity;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.distinguished_name = DistinguishedName::new();
    if let Some(group) = leaf.group {
        params.distinguished_name.push(DnType::OrganizationName, group);
    }
    params.distinguished_name.push(DnType::CommonName, &leaf.common_name);
    // No serial number is set: rcgen derives one from the key, which is new for every certificate.
    Ok(params)
}

fn parse(der: &[u8]) -> Option<X509Certificate<'_>> {
    x509_parser::parse_x509_certificate(der).ok().map(|(_, x509)| x509)
}

fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(&pem::Pem::new(label, der), pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF))
}

fn hosts(x509: &X509Certificate) -> BTreeSet<String> {
    let names = x509.subject_alternative_name().ok().flatten().into_iter().flat_map(|names| &names.value.general_names);
    let text = |name: &GeneralName| match *name {
        GeneralName::DNSName(name) => Some(name.to_owned()),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            Some(v4.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()?.to_string())
        }
        _ => None,
    };
    names.filter_map(text).collect()
}

fn canonical(host: &str) -> String {
    host.parse::<IpAddr>().map_or_else(|_| host.to_owned(), |ip| ip.to_string())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const DAY: Duration = Duration::from_hours(24);

    fn new_authority(now: Timestamp) -> Authority {
        let mut files = SecretData::new();
        Authority::generate("ca", 30 * DAY, now).unwrap().store("ca", &mut files);
        Authority::load(&files, "ca", now).unwrap()
    }

    /// A self-signed certificate, created the way users create one.
    fn from_openssl(arguments: &str) -> SecretData {
        let made = Command::new("openssl")
            .args(format!("req -x509 -nodes -keyout - {arguments}").split(' '))
            .output()
            .unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        let both = String::from_utf8(made.stdout).unwrap();
        SecretData::from([("tls.crt".into(), both.clone()), ("tls.key".into(), both)])
    }

    #[test]
    fn a_leaf_is_kept_until_something_about_it_is_wrong() {
        let now = Timestamp::now();
        let ca = new_authority(now);
        let leaf = Leaf {
            common_name: "a".into(),
            hosts: vec!["A.io".into(), "fd00:0::1".into(), "10.0.0.1".into()],
            ..Leaf::default()
        };
        let mut files = SecretData::new();
        let issued = ca.issue(&leaf, 3 * DAY, now).unwrap();
        issued.clone().store("tls", &mut files);
        let reuse = |ca: &Authority, files: &SecretData, leaf: &Leaf, validity, age| {
            ca.reusable(files, "tls", leaf, validity, now + age)
        };

        let same = reuse(&ca, &files, &leaf, 3 * DAY, 2 * DAY - Duration::from_secs(1)).unwrap();
        assert_eq!((same.certificate, same.key), (issued.certificate, issued.key));
        assert!(reuse(&ca, &files, &leaf, 3 * DAY, 2 * DAY).is_none(), "two thirds of its life");
        assert!(reuse(&ca, &files, &leaf, 4 * DAY, DAY).is_none(), "another lifetime");
        assert!(reuse(&new_authority(now), &files, &leaf, 3 * DAY, DAY).is_none(), "another CA");
        assert!(
            reuse(&ca, &files, &Leaf { hosts: vec!["A.io".into()], ..leaf.clone() }, 3 * DAY, DAY).is_none(),
            "fewer names"
        );
        assert!(
            reuse(&ca, &files, &Leaf { group: Some("g"), ..leaf.clone() }, 3 * DAY, DAY).is_none(),
            "another group"
        );
        files.insert("tls.key".into(), new_key().unwrap().serialize_pem());
        assert!(reuse(&ca, &files, &leaf, 3 * DAY, DAY).is_none(), "another key");
    }

    #[test]
    fn a_ca_from_openssl_is_read_in_a_chain_with_a_bom_and_crlf() {
        let now = Timestamp::now();
        for kind in ["rsa:2048", "ec -pkeyopt ec_paramgen_curve:P-384", "ed25519"] {
            let mut files =
                from_openssl(&format!("-newkey {kind} -subj /O=Acme/CN=acme -addext basicConstraints=CA:TRUE"));
            let clean = Authority::load(&files, "tls", now).unwrap();
            for text in files.values_mut() {
                *text = format!("\u{feff}{}# comment\n{text}", new_authority(now).certificate).replace('\n', "\r\n");
            }
            let untidy = Authority::load(&files, "tls", now).unwrap();
            assert_eq!((&untidy.certificate, untidy.key_pem()), (&clean.certificate, clean.key_pem()));

            let leaf = Leaf { common_name: "a".into(), client: true, ..Leaf::default() };
            untidy.issue(&leaf, DAY, now).unwrap().store("leaf", &mut files);
            assert!(clean.reusable(&files, "leaf", &leaf, DAY, now).is_some(), "{kind}");
        }
    }

    #[test]
    fn an_unusable_ca_is_refused_with_the_cause() {
        let now = Timestamp::now();
        let made = |subject: &str, ca: &str| {
            from_openssl(&format!("-newkey ed25519 -days 1 -subj {subject} -addext basicConstraints=CA:{ca}"))
        };
        let good = made("/CN=a", "TRUE");
        let with = |name: &str, text: &str| {
            good.clone().into_iter().chain([(name.into(), text.into())]).collect::<SecretData>()
        };
        let mut not_a_ca = SecretData::new();
        new_authority(now).issue(&Leaf::default(), DAY, now).unwrap().store("tls", &mut not_a_ca);
        for (files, at, cause) in [
            (SecretData::new(), now, "it has no key tls.crt"),
            (with("tls.crt", "junk"), now, "not a PEM certificate"),
            (with("tls.key", "junk"), now, "not an unencrypted"),
            (with("tls.key", &new_key().unwrap().serialize_pem()), now, "does not belong"),
            (not_a_ca, now, "not a CA"),
            (good.clone(), now + 2 * DAY, "has expired"),
        ] {
            let error = Authority::load(&files, "tls", at).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_leaf_names_its_ca_exactly_whatever_the_subject() {
        let now = Timestamp::now();
        for subject in ["/DC=com/DC=example/CN=a", "/OU=a/OU=b/CN=c+UID=d", "/CN=who?/emailAddress=a@example.com"] {
            let mut files = from_openssl(&format!("-newkey rsa:2048 -subj {subject} -addext basicConstraints=CA:TRUE"));
            let (ca, leaf) =
                (Authority::load(&files, "tls", now).unwrap(), Leaf { common_name: "a".into(), ..Leaf::default() });
            ca.issue(&leaf, DAY, now).unwrap().store("leaf", &mut files);
            assert!(ca.reusable(&files, "leaf", &leaf, DAY, now).is_some(), "{subject}");

            let folder = tempfile::TempDir::new().unwrap();
            files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
            let verify = Command::new("openssl")
                .args(["verify", "-CAfile", "tls.crt", "leaf.crt"])
                .current_dir(&folder)
                .output();
            assert!(verify.unwrap().status.success(), "{subject}");
        }
    }
}
