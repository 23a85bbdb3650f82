//! The intermediate CAs that the API server sends after its certificate, for clients that trust only the company's root.

use super::authority::Authority;
use super::secret::SecretData;

const SERVING: &str = "tls.crt";

/// Appends the chain of `signer` to the server certificate in `files`. `stored` has the files that the pods use now.
///
/// The keys Secret has no CA's parents, so they come from `user_ca`, which is the CA that the spec names.
pub fn append(files: &mut SecretData, stored: &SecretData, signer: &Authority, user_ca: Option<&Authority>) {
    let Some(leaf) = files.get_mut(SERVING) else { return };
    let with_parents = user_ca.filter(|user_ca| user_ca.certificate == signer.certificate);
    match stored.get(SERVING).and_then(|stored| stored.strip_prefix(leaf.as_str())) {
        // A certificate that was issued without a chain gets one when it is renewed, so that no pod restarts for it.
        Some("") => {}
        Some(chain) if with_parents.is_none() && chain.starts_with(&signer.certificate) => leaf.push_str(chain),
        _ => leaf.push_str(&with_parents.unwrap_or(signer).chain),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use k8s_openapi::jiff::Timestamp;
    use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};

    use super::*;

    /// Returns the certificates of a root and of two CAs below it, and the key of the last one.
    fn three_levels() -> ([String; 3], String) {
        let mut parent: Option<Issuer<KeyPair>> = None;
        let certificates = ["root", "policy", "issuing"].map(|name| {
            let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
            params.distinguished_name.push(DnType::CommonName, name);
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            let signed =
                parent.as_ref().map_or_else(|| params.self_signed(&key), |parent| params.signed_by(&key, parent));
            parent = Some(Issuer::new(params, key));
            signed.unwrap().pem()
        });
        (certificates, parent.unwrap().key().serialize_pem())
    }

    #[test]
    fn a_new_certificate_gets_the_chain_without_the_root_and_a_kept_one_does_not_change() {
        let (now, ([root, policy, issuing], key)) = (Timestamp::now(), three_levels());
        let load = |text: String| {
            Authority::load(&SecretData::from([("tls.crt".into(), text), ("tls.key".into(), key.clone())]), "tls", now)
                .unwrap()
        };
        let (signer, user_ca) = (load(issuing.clone()), load(format!("{root}{issuing}{policy}")));
        let own = crate::pki::Keys::load(&crate::pki::Keys::generate(Duration::from_hours(1), now).unwrap()).unwrap();
        let whole = format!("leaf{issuing}{policy}");
        for (stored, signer, user_ca, expected) in [
            ("earlier", &signer, Some(&user_ca), whole.as_str()),
            (&whole, &signer, Some(&user_ca), &whole),
            (&whole, &signer, None, &whole),
            ("earlier", &signer, None, &format!("leaf{issuing}")),
            ("leaf", &signer, Some(&user_ca), "leaf"),
            ("earlier", &own.karmada, Some(&user_ca), "leaf"),
        ] {
            let [mut files, stored] = ["leaf", stored].map(|text| SecretData::from([(SERVING.into(), text.into())]));
            append(&mut files, &stored, signer, user_ca);
            assert_eq!(files[SERVING], expected);
        }
    }
}
