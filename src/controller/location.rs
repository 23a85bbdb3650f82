//! Checks the Secrets that a backup or a restore needs.

use k8s_openapi::api::core::v1::Secret;

use super::context::Context;
use crate::api::{Location, S3};
use crate::backup::archive::Keyring;
use crate::backup::{ACCESS_KEYS, KEY_FILE};
use crate::object::{Id, Kind};
use crate::pki::files;
use crate::progress::Error;

/// Returns the encryption keys. Without this check, a pod would wait for a missing Secret and not say why.
pub async fn check_location(
    context: &Context,
    install: &Id,
    location: &Location,
    field: &str,
) -> Result<Keyring, Error> {
    let read = async |name: &str, field: String, keys: &[&str]| {
        let secret: Option<Secret> = context.host.get(&install.sibling(Kind::Secret, name)).await?;
        let files = files(Some(&secret.ok_or_else(|| Error::secret_missing(name, &field))?));
        let missing = keys.iter().find(|key| !files.contains_key(**key));
        missing.map_or(Ok(files.clone()), |key| Err(Error::invalid_secret(name, format!("it has no key {key}"))))
    };
    if let Some(S3 { secret_ref: Some(secret), web_identity, .. }) = &location.s3 {
        let keys = if web_identity.is_some() { &[][..] } else { &ACCESS_KEYS };
        read(&secret.name, format!("{field}.s3.secretRef"), keys).await?;
    }
    let name = &location.key_secret_ref.name;
    let files = read(name, format!("{field}.keySecretRef"), &[KEY_FILE]).await?;
    Keyring::parse(&files[KEY_FILE]).map_err(|cause| Error::invalid_secret(name, cause))
}
