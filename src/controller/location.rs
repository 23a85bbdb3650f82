//! Checks the Secrets that a backup or a restore needs.

use k8s_openapi::api::core::v1::Secret;

use super::context::Context;
use crate::api::Location;
use crate::backup::archive::Keyring;
use crate::backup::{KEY_FILE, LOGIN_FILES};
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
    if let Some(s3) = &location.s3 {
        read(&s3.secret_ref.name, format!("{field}.s3.secretRef"), &LOGIN_FILES).await?;
    }
    let name = &location.key_secret_ref.name;
    let files = read(name, format!("{field}.keySecretRef"), &[KEY_FILE]).await?;
    Keyring::parse(&files[KEY_FILE]).map_err(|cause| Error::invalid_secret(name, cause))
}
