//! The Secrets that a member's spec lets into the member.
//!
//! Only the keys that serve the stated purpose leave the host, so naming another Secret gives none of it away.

use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use super::join::Join;
use crate::config_sync::root_sync::Wanted;
use crate::controller::error::ReconcileError;
use crate::object::Kind;
use crate::render::member::Credential;

const PULL_SECRET_TYPES: [(&str, &str); 2] =
    [("kubernetes.io/dockerconfigjson", ".dockerconfigjson"), ("kubernetes.io/dockercfg", ".dockercfg")];

impl Join<'_> {
    pub async fn pull_secrets(&self) -> Result<Vec<Credential>, ReconcileError> {
        let mut all = Vec::new();
        for name in &self.desired.pull_secrets {
            let secret = self.secret(name, "imagePullSecrets").await?;
            let (type_, key) =
                (PULL_SECRET_TYPES.into_iter().find(|(type_, _)| secret.type_.as_deref() == Some(type_))).ok_or_else(
                    || ReconcileError::invalid_secret(name, format!("its type is not {}", PULL_SECRET_TYPES[0].0)),
                )?;
            let content = json!({"type": type_, "data": {key: secret.data.unwrap_or_default().get(key)}});
            all.push(Credential { name: name.clone(), content });
        }
        Ok(all)
    }

    /// One for each Secret, although two fields may name the same.
    pub async fn sync_credentials(&self, wanted: &[Wanted<'_>]) -> Result<Vec<Credential>, ReconcileError> {
        let mut all: Vec<Credential> = Vec::new();
        for one @ Wanted { name, .. } in wanted {
            let mut data = self.secret(name, &one.field).await?.data.unwrap_or_default();
            if let Some(key) = one.required.iter().find(|key| !data.contains_key(**key)) {
                return Err(ReconcileError::invalid_secret(
                    name,
                    format!("it has no key {key}, which spec.{} needs", one.field),
                ));
            }
            let uses = || wanted.iter().filter(|other| other.name == *name);
            data.retain(|key, _| {
                uses().any(|one| one.required.contains(&key.as_str()) || one.optional.contains(&key.as_str()))
            });
            all.retain(|earlier| earlier.name != *name);
            all.push(Credential { name: (*name).into(), content: json!({"type": "Opaque", "data": data}) });
        }
        Ok(all)
    }

    async fn secret(&self, name: &str, field: &str) -> Result<Secret, ReconcileError> {
        let secret = self.context.host.get(&self.id.sibling(Kind::Secret, name)).await?;
        secret.ok_or_else(|| ReconcileError::secret_missing(name, field))
    }
}
