//! An install's own keys, and their names in the keys Secret.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use rcgen::KeyPair;

use super::authority::{self, Authority, Pair};
use super::encryption::Encryption;
use super::secret::{Error, MAX_FILE, SecretData};
use crate::object::Digest;

/// The keys that cannot be recreated: the three CAs, the key that signs ServiceAccount tokens, and the keys that
/// encrypt objects in etcd.
pub struct Keys {
    pub karmada: Authority,
    pub(super) front_proxy: Authority,
    pub(super) etcd: Authority,
    pub(super) service_account: KeyPair,
    pub encryption: Encryption,
}

pub(super) const SERVICE_ACCOUNT_KEY: &str = "service-account.key";

pub(super) const KARMADA_CA: &str = "karmada-ca";
/// A copy of the user's CA. While it exists, it signs instead of the operator's Karmada CA.
pub(super) const USER_CA: &str = "own-ca";
pub(super) const OTHER_CAS: [&str; 2] = ["front-proxy-ca", "etcd-ca"];

/// The prefixes of the new and the old CAs' files during a rotation.
pub(super) const NEXT: &str = "next-";
pub(super) const PREVIOUS: &str = "previous-";

/// The file stem of the CA that signs for Karmada.
pub(super) fn signer(files: &SecretData) -> &'static str {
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

    /// Like `generate`, but keeps the Karmada CA and the token key of an old install.
    pub fn generate_around(ca: Pair, token_key: &str, validity: Duration, now: Timestamp) -> Result<SecretData, Error> {
        let mut files = Self::generate(validity, now)?;
        ca.store(KARMADA_CA, &mut files);
        files.insert(SERVICE_ACCOUNT_KEY.into(), token_key.into());
        Authority::load(&files, KARMADA_CA, now)?;
        Self::load(&files).and(Ok(files))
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
            encryption: Encryption::load(files)?,
        })
    }

    /// A digest of the trusted CAs. It changes with every step of a rotation.
    pub fn trust(&self) -> String {
        format!("{:.16}", Digest::of(&[&self.karmada.bundle, &self.etcd.bundle]).to_string())
    }

    /// Identifies an install's keys. It uses the token signing key, because a CA rotation does not change that key.
    pub fn fingerprint(&self) -> Digest {
        Digest::of_bytes(self.service_account.public_key_raw())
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
    fn a_token_key_is_written_in_the_format_that_it_was_read_in() {
        let openssl = std::process::Command::new("openssl").args(["genrsa", "-traditional", "2048"]).output().unwrap();
        for text in [String::from_utf8(openssl.stdout).unwrap(), authority::new_key().unwrap().serialize_pem()] {
            let key = authority::load_key(&SecretData::from([("a".into(), text.clone())]), "a").unwrap();
            assert_eq!(authority::key_pem(&key), text);
        }
    }

    #[test]
    fn a_huge_certificate_does_not_get_into_a_bundle() {
        let mut files = Keys::generate(Duration::from_hours(1), Timestamp::now()).unwrap();
        files.insert(format!("{NEXT}{KARMADA_CA}.crt"), "x".repeat(500_000));
        assert!(matches!(Keys::load(&files), Err(Error::TooLarge(_))));
    }
}
