//! Keys and certificates. Time is an argument, and nothing here reads or writes a Secret.

mod authority;
mod identities;

use std::collections::BTreeMap;

pub use authority::{Authority, expiry};
pub use identities::{Signer, user};
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use rcgen::KeyPair;

/// PEM and kubeconfig files by name: the data of a Secret.
pub type Files = BTreeMap<String, String>;

/// Empty if the Secret does not exist.
pub fn files(secret: Option<&Secret>) -> Files {
    let data = secret.into_iter().flat_map(|secret| secret.data.iter().flatten());
    data.map(|(key, bytes)| (key.clone(), String::from_utf8_lossy(&bytes.0).into_owned())).collect()
}

/// Where a pod sees its own identity Secret.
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
    #[error("cannot sign a certificate: {0}")]
    Signing(#[from] rcgen::Error),
}

/// What cannot be made again: the three CAs, and the key that signs tokens.
pub struct Keys {
    pub karmada: Authority,
    front_proxy: Authority,
    etcd: Authority,
    service_account: KeyPair,
}

const SERVICE_ACCOUNT_KEY: &str = "service-account.key";

impl Keys {
    pub fn generate(now: Timestamp) -> Result<Files, Error> {
        let mut files = Files::from([(SERVICE_ACCOUNT_KEY.into(), authority::new_key()?.serialize_pem())]);
        for name in ["karmada-ca", "front-proxy-ca", "etcd-ca"] {
            Authority::generate(name, now)?.store(name, &mut files);
        }
        Ok(files)
    }

    /// `own_ca` takes the place of the stored Karmada CA.
    pub fn load(files: &Files, own_ca: Option<Authority>, now: Timestamp) -> Result<Self, Error> {
        Ok(Self {
            karmada: own_ca.map_or_else(|| Authority::load(files, "karmada-ca", now), Ok)?,
            front_proxy: Authority::load(files, "front-proxy-ca", now)?,
            etcd: Authority::load(files, "etcd-ca", now)?,
            service_account: authority::load_key(files, SERVICE_ACCOUNT_KEY)?,
        })
    }

    /// Tells one install's keys from another's. The token key serves, because no change of CA touches it.
    pub fn fingerprint(&self) -> crate::object::Digest {
        crate::object::Digest::of_bytes(self.service_account.public_key_raw())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_of_the_keys_has_these_files() {
        let files = Keys::generate(Timestamp::now()).unwrap();
        let names = "etcd-ca.crt etcd-ca.key front-proxy-ca.crt front-proxy-ca.key karmada-ca.crt karmada-ca.key service-account.key";
        assert!(files.keys().eq(names.split(' ')));
        assert!(Keys::load(&files, None, Timestamp::now()).is_ok());
    }
}
