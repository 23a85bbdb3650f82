//! Loads the keys Secret and the user's CA. New keys are allowed only for an install that has no data.

use crate::api::Reason;
use crate::desired::{Desired, Invalid, Names};
use crate::object::{Kind, annotation};
use crate::observed::Observed;
use crate::observed::claims::Ownership;
use crate::ownership::Owner;
use crate::pki::{Authority, Keys, SecretData, encryption, providers, rotation};
use crate::progress::{Error, NameInUse};
use crate::release::Component;
use crate::state::{FORMAT_ANNOTATION, FORMATS, KeysSecret};

/// Returns no keys only when it is safe to create new ones.
pub fn load(desired: &Desired, observed: &Observed) -> Result<(Option<KeysSecret>, Option<Authority>), Error> {
    let id = desired.names.keys_secret();
    let Some((secret, state)) = observed.secrets.get(&id.name).zip(observed.state.clone()) else {
        ensure_no_data(&id.name, desired, observed)?;
        return Ok((None, user_ca(desired, observed)?));
    };
    let (metadata, unusable) = (secret.metadata.clone(), |cause: String| Error::invalid_secret(&id.name, cause));
    match annotation(&metadata, FORMAT_ANNOTATION) {
        _ if metadata.deletion_timestamp.is_some() => return Err(NameInUse::Terminating(id).into()),
        Some(format) if FORMATS.iter().any(|[plain, _]| *plain == format) => {}
        Some(format) if FORMATS.iter().any(|[_, encrypted]| *encrypted == format) => {
            if !secret.data.as_ref().is_some_and(|data| data.contains_key(encryption::ENTRY)) {
                return Err(unusable(format!("it has no key {}", encryption::ENTRY)));
            }
        }
        Some(other) => return Err(unusable(format!("it has format {other}, which only a newer operator can read"))),
        None if Owner::Install(desired.names.install.clone()).owns(&metadata) => {
            return Err(unusable(format!("it has no annotation {FORMAT_ANNOTATION}")));
        }
        None => return Err(NameInUse::Foreign(id).into()),
    }
    let (state, user_ca) = (state.map_err(unusable)?, user_ca(desired, observed)?);
    let stored_files = observed.secrets.stored(&id.name);
    let files = with_user_ca(stored_files.clone(), user_ca.as_ref(), observed);
    let keys = Keys::load(&files).map_err(|error| unusable(error.to_string()))?;
    ensure_encryption_key(&keys, &desired.names, observed)?;
    Ok((Some(KeysSecret { state, files, keys: keys.into(), stored_files, metadata }), user_ca))
}

/// Fails if the API server writes with a key that `keys` lacks, as it does after the keys Secret was replaced by an
/// older copy. The API server's Secret may then hold the only copy of that key, so it must not be overwritten.
fn ensure_encryption_key(keys: &Keys, names: &Names, observed: &Observed) -> Result<(), Error> {
    let identity = names.identity_secret(Component::ApiServer);
    let files = observed.secrets.stored(&identity.name);
    let configurations = files.iter().filter(|(name, _)| name.starts_with(encryption::FILE_PREFIX));
    let mut writers = configurations
        .filter_map(|(_, text)| providers::read(&serde_json::from_str(text).ok()?).ok()?.into_iter().next());
    if writers.all(|writer| keys.encryption.in_use().iter().any(|reader| reader.can_read(&writer))) {
        return Ok(());
    }
    let message = format!(
        "the API server encrypts with a key that {} lacks; restore the newest copy of that Secret. Do not delete \
         {identity}, which may hold the only copy of the key",
        names.keys_secret()
    );
    Err(Error::Stalled(Reason::KeysLost, message))
}

/// The operator's configuration would replace the user's, whose keys the stored objects still need.
pub fn ensure_no_other_encryption(desired: &Desired, accepted: Option<&Desired>) -> Result<(), Invalid> {
    let mut flags = accepted
        .iter()
        .flat_map(|accepted| accepted.workloads.values())
        .flat_map(|one| one.settings.pods.extra_args.keys());
    if desired.security.encrypts() && flags.any(|flag| flag.replace('_', "-") == "encryption-provider-config") {
        let remedy = "objects are encrypted with the configuration in extraArgs; first decrypt them and remove that flag, \
                      and then set this field";
        return Err(Invalid::new("encryption", remedy));
    }
    Ok(())
}

/// Adds the user's CA to the files, if that needs no rotation.
pub fn with_user_ca(mut files: SecretData, user_ca: Option<&Authority>, observed: &Observed) -> SecretData {
    if let Some(user_ca) = user_ca {
        let issued = observed.secrets.stored(&observed.children.names.admin_secret().name);
        rotation::adopt(&mut files, user_ca, issued.get("ca.crt"));
    }
    files
}

pub fn foreign_data(names: &Names) -> Error {
    let message = format!(
        "this etcd holds the data of an install with other keys. Restore that install's Secret as {}, or give this one \
         an etcd prefix of its own",
        names.keys_secret().name
    );
    Error::Stalled(Reason::KeysLost, message)
}

fn user_ca(desired: &Desired, observed: &Observed) -> Result<Option<Authority>, Error> {
    let Some(name) = &desired.ca_secret else { return Ok(None) };
    if observed.secrets.get(name).is_none() {
        // A CA that the spec names for the first time has signed nothing yet. Its Secret may arrive in the same sync.
        if observed.accepted.as_ref().is_none_or(|accepted| accepted.ca_secret == desired.ca_secret) {
            ensure_no_data(name, desired, observed)?;
        }
        return Err(Error::secret_missing(name, "certificates.caSecretRef"));
    }
    let loaded = Authority::load(&observed.secrets.stored(name), "tls", observed.now);
    loaded.map(Some).map_err(|error| Error::invalid_secret(name, error))
}

/// Fails if anything shows that existing data depends on the missing Secret `name`.
fn ensure_no_data(name: &str, desired: &Desired, observed: &Observed) -> Result<(), Error> {
    // A PVC without our labels and annotations may have lost them. That matters only if our pods would mount it.
    let claims = Vec::from_iter(observed.claims()?.iter().filter(|claim| {
        claim.ownership(None) == Ownership::Owned || claim.has_labels() || claim.ordinal < desired.store.replicas()
    }));
    if let Some(claim) = claims.iter().find(|claim| claim.is_terminating()) {
        return Err(NameInUse::Terminating(claim.id()).into());
    }
    let volume = claims.iter().find(|claim| claim.is_bound).map(|claim| claim.id());
    let issued = observed.secrets.get(&desired.names.admin_secret().name).map(|admin| Kind::Secret.id(&admin.metadata));
    let has_run = observed.status.version.is_some().then(|| "status.version".to_owned());
    let Some(evidence) = volume.or(issued).map(|id| id.to_string()).or(has_run) else { return Ok(()) };
    let message = format!(
        "Secret {name} is missing, but {evidence} shows that this install has data. New keys would lock out every \
         client, so none are made: restore the Secret"
    );
    Err(Error::Stalled(Reason::KeysLost, message))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::tests::desired;
    use crate::observed::tests::{at, observed};
    use crate::pki::encryption::{Encryption, Wanted};

    #[test]
    fn keys_from_before_the_current_one_began_to_write_are_refused() {
        let adding = Encryption::default().towards(&Wanted::OwnKey { rotate: None }).unwrap();
        let rewriting = adding.advance(None).advance(None);
        let (mut observed, (name, content)) = (observed(), rewriting.file().unwrap());
        let names = observed.children.names.clone();
        let identity = json!({"data": {name: k8s_openapi::ByteString(content.into())}});
        observed
            .secrets
            .by_name
            .insert(names.identity_secret(Component::ApiServer).name, serde_json::from_value(identity).unwrap());
        let is_accepted = |encryption: Encryption| {
            let mut files = Keys::generate(std::time::Duration::from_hours(1), at(0)).unwrap();
            encryption.store(&mut files);
            ensure_encryption_key(&Keys::load(&files).unwrap(), &names, &observed).is_ok()
        };
        let copies = [Encryption::default(), adding, rewriting.clone(), rewriting.advance(None)];
        assert_eq!(copies.map(is_accepted), [false, false, true, true]);
    }

    #[test]
    fn the_operators_encryption_does_not_replace_one_from_extra_args() {
        let own = desired(json!({"components": {"apiServer": {"extraArgs": {"encryption-provider-config": "/a"}}}}));
        let (plain, encrypted) = (desired(json!({})), desired(json!({"encryption": {"enabled": true}})));
        let is_accepted = |(desired, accepted)| ensure_no_other_encryption(desired, Some(accepted)).is_ok();
        assert_eq!([(&encrypted, &own), (&encrypted, &plain), (&plain, &own)].map(is_accepted), [false, true, true]);
    }
}
