//! Replaces CAs in three steps: trust the next CAs, sign with them, and stop trusting the previous CAs.
//!
//! The files in the keys Secret show the current step, and each step is one write to that Secret. The token signing key
//! never changes.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::authority::Authority;
use super::keys::{KARMADA_CA, Keys, NEXT, OTHER_CAS, PREVIOUS, USER_CA, signer};
use super::secret::{Error, SecretData};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Settled,
    Trusting,
    Signing,
}

pub struct RotationRequest<'a> {
    /// The CA that the spec names now.
    pub user_ca: Option<&'a Authority>,
    pub is_requested: bool,
    pub validity: Duration,
}

pub fn phase(files: &SecretData) -> Phase {
    let has = |start| files.keys().any(|name| name.starts_with(start));
    if has(NEXT) {
        Phase::Trusting
    } else if has(PREVIOUS) {
        Phase::Signing
    } else {
        Phase::Settled
    }
}

/// Stores the user's CA without a rotation, if no other CA has issued anything. `issued` is the CA bundle that was last
/// given to clients.
pub fn adopt(files: &mut SecretData, user_ca: &Authority, issued: Option<&String>) {
    if signer(files) == KARMADA_CA
        && phase(files) == Phase::Settled
        && issued.is_none_or(|bundle| *bundle == user_ca.certificate)
    {
        user_ca.pair().store(USER_CA, files);
    }
}

/// Returns the files of the first step, if a rotation is needed. That step only adds trust, so it need not wait.
pub fn begin(files: &SecretData, request: &RotationRequest, now: Timestamp) -> Result<Option<SecretData>, Error> {
    if phase(files) != Phase::Settled {
        return Ok(None);
    }
    let (keys, has_user_ca, mut next) = (Keys::load(files)?, signer(files) == USER_CA, files.clone());
    let is_due = keys.front_proxy.is_due(now) || keys.etcd.is_due(now) || (!has_user_ca && keys.karmada.is_due(now));
    let mut to_generate = if request.is_requested || is_due { OTHER_CAS.to_vec() } else { Vec::new() };
    match request.user_ca {
        Some(user_ca) if user_ca.certificate != keys.karmada.certificate => {
            user_ca.pair().store(&format!("{NEXT}{USER_CA}"), &mut next)
        }
        None if has_user_ca || !to_generate.is_empty() => to_generate.push(KARMADA_CA),
        _ => {}
    }
    for stem in to_generate {
        // Each new CA gets a unique subject, so that no verifier confuses it with the old CA.
        Authority::generate(&format!("{stem}@{}", now.as_second()), request.validity, now)?
            .store(&format!("{NEXT}{stem}"), &mut next);
    }
    Ok((next != *files).then_some(next))
}

/// Returns the files of the next step. Call this only when every component has the files of the current step.
pub fn advance(files: &SecretData) -> SecretData {
    let mut next = files.clone();
    next.retain(|name, _| !name.starts_with(NEXT) && !name.starts_with(PREVIOUS));
    for (name, text) in files.iter().filter_map(|(name, text)| Some((name.strip_prefix(NEXT)?, text))) {
        if let Some(stem) = name.strip_suffix(".crt") {
            let replaced = if OTHER_CAS.contains(&stem) { stem } else { signer(files) };
            next.extend(files.get(&format!("{replaced}.crt")).map(|old| (format!("{PREVIOUS}{name}"), old.clone())));
            next.retain(|name, _| stem != KARMADA_CA || !name.starts_with(USER_CA));
        }
        next.insert(name.into(), text.clone());
    }
    next
}

/// Whether a CA has expired. Nothing works with an expired CA, so the rotation need not wait for any component.
pub fn has_expired_ca(keys: &Keys, now: Timestamp) -> bool {
    [&keys.karmada, &keys.front_proxy, &keys.etcd].iter().any(|authority| authority.has_expired(now))
}

/// Whether all etcd members must restart together. After a CA has expired, the trust step is skipped, so members with
/// old and new certificates refuse each other.
pub fn needs_full_etcd_restart(files: &SecretData, now: Timestamp) -> bool {
    let mut previous = files.iter().filter(|(name, _)| name.starts_with(PREVIOUS));
    files.contains_key(&format!("{PREVIOUS}etcd-ca.crt"))
        && previous.any(|(_, pem)| super::authority::ca_flag_and_expiry(pem).is_some_and(|(_, end)| end <= now))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rustls::RootCertStore;
    use rustls::pki_types::pem::PemObject;
    use rustls::pki_types::{CertificateDer, UnixTime};
    use rustls::server::WebPkiClientVerifier;

    use super::*;
    use crate::pki::authority::Leaf;

    const LIFE: Duration = Duration::from_hours(300);

    fn users_ca(number: u8, now: Timestamp) -> Authority {
        let mut files = SecretData::new();
        Authority::generate(&format!("company {number}"), 100 * LIFE, now).unwrap().store("tls", &mut files);
        Authority::load(&files, "tls", now).unwrap()
    }

    /// Whether a TLS server with the files `server` accepts a client with the files `client`, for each of the three
    /// CAs.
    fn accepts(server: &SecretData, client: &SecretData, now: Timestamp) -> bool {
        let all = |files| Keys::load(files).map(|keys| [keys.karmada, keys.front_proxy, keys.etcd]).unwrap();
        all(server).iter().zip(all(client)).all(|(trusted, signer)| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(CertificateDer::pem_slice_iter(trusted.bundle.as_bytes()).flatten());
            let verifier = WebPkiClientVerifier::builder_with_provider(
                roots.into(),
                rustls::crypto::aws_lc_rs::default_provider().into(),
            )
            .build()
            .unwrap();
            let leaf =
                signer.issue(&Leaf { common_name: "a".into(), client: true, ..Leaf::default() }, LIFE, now).unwrap();
            let time = UnixTime::since_unix_epoch(Duration::from_secs(now.as_second() as u64));
            verifier
                .verify_client_cert(&CertificateDer::from_pem_slice(leaf.certificate.as_bytes()).unwrap(), &[], time)
                .is_ok()
        })
    }

    #[test]
    fn a_ca_is_rotated_at_two_thirds_of_its_life_and_the_old_one_is_then_refused() {
        let (now, request) = (Timestamp::now(), RotationRequest { user_ca: None, is_requested: false, validity: LIFE });
        let (old, due) = (Keys::generate(LIFE, now).unwrap(), now + LIFE * 2 / 3);
        assert!(begin(&old, &request, due - Duration::from_secs(1)).unwrap().is_none());
        let new = advance(&advance(&begin(&old, &request, due).unwrap().unwrap()));
        assert!(
            new.keys().eq(old.keys()) && !accepts(&new, &old, due) && begin(&new, &request, due).unwrap().is_none()
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..crate::seeded() })]

        #[test]
        fn each_step_is_compatible_with_the_one_before_for_any_requests(
            requests in prop::collection::vec((0..3usize, any::<bool>()), 1..8),
        ) {
            let mut now = Timestamp::now();
            let cas = [None, Some(users_ca(1, now)), Some(users_ca(2, now))];
            let mut files = Keys::generate(LIFE, now).unwrap();
            let (first, last, mut was_requested) = (Keys::load(&files).unwrap(), requests[requests.len() - 1].0, false);
            for (ca_index, is_requested) in requests.into_iter().chain([(last, false); 5]) {
                now += Duration::from_secs(1);
                was_requested |= is_requested && phase(&files) == Phase::Settled;
                let request = RotationRequest { user_ca: cas[ca_index].as_ref(), is_requested, validity: LIFE };
                let begun = begin(&files, &request, now).unwrap();
                let next = begun.unwrap_or_else(|| advance(&files));
                prop_assert!(accepts(&files, &next, now) && accepts(&next, &files, now));
                files = next;
            }
            let keys = Keys::load(&files).unwrap();
            prop_assert_eq!((phase(&files), keys.fingerprint()), (Phase::Settled, first.fingerprint()));
            prop_assert!([&keys.karmada, &keys.front_proxy, &keys.etcd].iter().all(|ca| ca.bundle == ca.certificate));
            prop_assert_eq!(keys.etcd.certificate != first.etcd.certificate, was_requested);
            let used = cas.iter().position(|ca| ca.as_ref().is_some_and(|ca| ca.certificate == keys.karmada.bundle));
            prop_assert_eq!(used.unwrap_or(0), last);
        }
    }

    #[test]
    fn etcd_restarts_as_a_whole_only_once_the_replaced_ca_has_expired() {
        let (start, hour) = (Timestamp::now(), Duration::from_hours(1));
        let first = Keys::generate(hour, start).unwrap();
        let trusting = begin(&first, &RotationRequest { user_ca: None, is_requested: true, validity: hour * 9 }, start)
            .unwrap()
            .unwrap();
        let (signing, late) = (advance(&trusting), start + hour * 2);
        let splits = [(&signing, start), (&signing, late), (&advance(&signing), late)]
            .map(|(files, now)| needs_full_etcd_restart(files, now));
        assert_eq!(splits, [false, true, false]);
    }
}
