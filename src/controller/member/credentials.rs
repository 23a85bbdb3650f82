//! Reads the Secrets that a member's spec names for copying into the member.
//!
//! Only the keys that the spec field needs are copied. So a spec that names an unrelated Secret cannot leak it.

use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use super::joiner::Joiner;
use crate::config_sync::root_sync::Wanted;
use crate::object::Kind;
use crate::progress::Error;
use crate::render::member::Credential;

const PULL_SECRET_TYPES: [(&str, &str); 2] =
    [("kubernetes.io/dockerconfigjson", ".dockerconfigjson"), ("kubernetes.io/dockercfg", ".dockercfg")];

pub async fn pull_secrets(joiner: &Joiner<'_>) -> Result<Vec<Credential>, Error> {
    let mut credentials = Vec::new();
    for name in &joiner.desired.pull_secrets {
        let secret = secret(joiner, name, "imagePullSecrets").await?;
        let (type_, key) = (PULL_SECRET_TYPES.into_iter().find(|(type_, _)| secret.type_.as_deref() == Some(type_)))
            .ok_or_else(|| Error::invalid_secret(name, format!("its type is not {}", PULL_SECRET_TYPES[0].0)))?;
        let content = json!({"type": type_, "data": {key: secret.data.unwrap_or_default().get(key)}});
        credentials.push(Credential { name: name.clone(), content });
    }
    Ok(credentials)
}

/// Returns one credential for each Secret, even if two fields name the same Secret.
pub async fn for_config_sync(joiner: &Joiner<'_>, wanted: &[Wanted<'_>]) -> Result<Vec<Credential>, Error> {
    let mut credentials: Vec<Credential> = Vec::new();
    for usage @ Wanted { name, .. } in wanted {
        let mut data = secret(joiner, name, &usage.field).await?.data.unwrap_or_default();
        if let Some(key) = usage.required.iter().find(|key| !data.contains_key(**key)) {
            return Err(Error::invalid_secret(name, format!("it has no key {key}, which spec.{} needs", usage.field)));
        }
        let usages = || wanted.iter().filter(|other| other.name == *name);
        data.retain(|key, _| {
            usages().any(|usage| usage.required.contains(&key.as_str()) || usage.optional.contains(&key.as_str()))
        });
        credentials.retain(|earlier| earlier.name != *name);
        credentials.push(Credential { name: (*name).into(), content: json!({"type": "Opaque", "data": data}) });
    }
    Ok(credentials)
}

async fn secret(joiner: &Joiner<'_>, name: &str, field: &str) -> Result<Secret, Error> {
    let secret = joiner.context.host.get(&joiner.id.sibling(Kind::Secret, name)).await?;
    secret.ok_or_else(|| Error::secret_missing(name, field))
}
