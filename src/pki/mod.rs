//! Keys and certificates. The current time is always an argument, and nothing here reads or writes a Secret.

mod authority;
mod identities;
pub mod rotation;

use std::collections::BTreeMap;
use std::time::Duration;

pub use authority::{Authority, expiry};
pub use identities::{Signer, user};
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use rcgen::KeyPair;

/// The data of a Secret: PEM and kubeconfig files by name.
pub type SecretData = BTreeMap<String, String>;

/// Returns the Secret's data, or an empty map if the Secret does not exist.
pub fn files(secret: Option<&Secret>) -> SecretData {
    let data = secret.into_iter().flat_map(|secret| secret.data.iter().flatten());
    data.map(|(key, bytes)| (key.clone(), String::from_utf8_lossy(&bytes.0).into_owned())).collect()
}

/// Where a pod mounts its identity Secret.
pub const MOUNT: &str = "/etc/karmada/pki";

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
    #[error("the subject of the CA in {0} repeats an attribute or groups several, which is not supported")]
    UnusualSubject(String),
    #[error("the subject of the CA in {0} has a question mark or a malformed attribute, which is not supported")]
    UnwritableSubject(String),
    #[error("{0} is larger than {limit} KiB", limit = MAX_FILE >> 10)]
    TooLarge(String),
    #[error("cannot sign a certificate: {0}")]
    Signing(#[from] rcgen::Error),
}

/// The keys that cannot be recreated: the three CAs, and the key that signs ServiceAccount tokens.
pub struct Keys {
    pub karmada: Authority,
    front_proxy: Authority,
    etcd: Authority,
    service_account: KeyPair,
}

/// The size is limited because CA bundles are copied into many objects. A real certificate is under 4 KiB.
const MAX_FILE: usize = 32 << 10;

const SERVICE_ACCOUNT_KEY: &str = "service-account.key";

const KARMADA_CA: &str = "karmada-ca";
/// A copy of the user's CA. While it exists, it signs instead of the operator's Karmada CA.
const USER_CA: &str = "own-ca";
const OTHER_CAS: [&str; 2] = ["front-proxy-ca", "etcd-ca"];

/// The prefixes of the new and the old CAs' files during a rotation.
const NEXT: &str = "next-";
const PREVIOUS: &str = "previous-";

/// The file stem of the CA that signs for Karmada.
fn signer(files: &SecretData) -> &'static str {
    if files.contains_key(&format!("{USER_CA}.crt")) { USER_CA } else { KARMADA_CA }
}

impl Keys {
    pub fn generate(validity: Duration, now: Timestamp) -> Result<SecretData, Error> {
        let mut files = SecretData::from([(SERVICE_ACCOUNT_KEY.into(), authority::new_key()?.serialize_pem())]);
        for name in OTHER_CAS.into_iter().chain([KARMADA_CA]) {
            Authority::generate(name, validity, now)?.store(name, &mut files);
        }
        Ok(files)
    }

    pub fn load(files: &SecretData) -> Result<Self, Error> {
        if let Some((name, _)) = files.iter().find(|(name, text)| name.ends_with(".crt") && text.len() > MAX_FILE) {
            return Err(Error::TooLarge(name.clone()));
        }
        let load = |stem: &str, roles: &[&str]| {
            let mut authority = Authority::load_any(files, stem)?;
            let others = roles.iter().flat_map(|role| [NEXT, PREVIOUS].map(|age| format!("{age}{role}.crt")));
            authority.bundle.extend(others.filter_map(|name| files.get(&name).map(String::as_str)));
            Ok::<_, Error>(authority)
        };
        let [front_proxy, etcd] = OTHER_CAS.map(|stem| load(stem, &[stem]));
        Ok(Self {
            karmada: load(signer(files), &[KARMADA_CA, USER_CA])?,
            front_proxy: front_proxy?,
            etcd: etcd?,
            service_account: authority::load_key(files, SERVICE_ACCOUNT_KEY)?,
        })
    }

    /// A digest of the trusted CAs. It changes with every step of a rotation.
    pub fn trust(&self) -> String {
        format!("{:.16}", crate::object::Digest::of(&[&self.karmada.bundle, &self.etcd.bundle]).to_string())
    }

    /// Identifies an install's keys. It uses the token signing key, because a CA rotation does not change that key.
    pub fn fingerprint(&self) -> crate::object::Digest {
        crate::object::Digest::of_bytes(self.service_account.public_key_raw())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_of_the_keys_has_these_files() {
        let files = Keys::generate(Duration::from_hours(1), Timestamp::now()).unwrap();
        let names = "etcd-ca.crt etcd-ca.key front-proxy-ca.crt front-proxy-ca.key karmada-ca.crt karmada-ca.key \
                     service-account.key";
        assert!(files.keys().eq(names.split(' ')));
        assert!(Keys::load(&files).is_ok());
    }

    #[test]
    fn a_huge_certificate_does_not_get_into_a_bundle() {
        let mut files = Keys::generate(Duration::from_hours(1), Timestamp::now()).unwrap();
        files.insert(format!("{NEXT}{KARMADA_CA}.crt"), "x".repeat(500_000));
        assert!(matches!(Keys::load(&files), Err(Error::TooLarge(_))));
    }
}
