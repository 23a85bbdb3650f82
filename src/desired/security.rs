//! The settings for encryption, the audit log, logins and network policies, with their defaults filled in.

use super::references::Reference;
use super::{Invalid, pods};
use crate::api::{FileRef, KarmadaInstallSpec, NetworkPolicies, Oidc};
use crate::object::Kind;

#[derive(Clone, Debug)]
pub struct Security {
    /// `None` if the spec does not mention encryption.
    pub encryption: Option<DesiredEncryption>,
    pub has_audit_log: bool,
    /// `None` means the default policy.
    pub audit_policy: Option<UserFile>,
    pub oidc: Option<Oidc>,
    pub oidc_ca: Option<UserFile>,
    pub allows_anonymous: bool,
    /// `None` if they are turned off.
    pub network_policies: Option<NetworkPolicies>,
}

#[derive(Clone, Debug)]
pub enum DesiredEncryption {
    Off,
    OwnKey { rotate: Option<String> },
    UserConfig(UserFile),
}

/// A file in a Secret or a ConfigMap that the operator reads, checks and passes on to the API server.
#[derive(Clone, Debug)]
pub struct UserFile {
    pub object: Reference,
    pub key: Option<String>,
    pub default_key: &'static str,
}

impl UserFile {
    fn new(kind: Kind, FileRef { name, key }: FileRef, field: &str, default_key: &'static str) -> Self {
        Self { object: Reference::new(kind, &name, field, None), key, default_key }
    }
}

impl Security {
    pub fn new(spec: &KarmadaInstallSpec) -> Result<Self, Invalid> {
        let encryption = spec.encryption.clone().map(|spec| match (spec.enabled, spec.config_secret_ref) {
            (Some(false), _) | (None, None) => DesiredEncryption::Off,
            (Some(true), None) => DesiredEncryption::OwnKey { rotate: spec.rotate },
            (_, Some(file)) => DesiredEncryption::UserConfig(UserFile::new(
                Kind::Secret,
                file,
                "encryption.configSecretRef",
                "config.yaml",
            )),
        });
        let (audit, authentication) =
            (spec.audit.clone().unwrap_or_default(), spec.authentication.clone().unwrap_or_default());
        let has_audit_log = audit.enabled.unwrap_or(audit.policy_config_map_ref.is_some());
        let audit_policy = audit.policy_config_map_ref.filter(|_| has_audit_log);
        let oidc_ca = authentication.oidc.as_ref().and_then(|oidc| oidc.ca_secret_ref.clone());

        let network_policies = spec.network_policy.clone().filter(|policies| policies.enabled == Some(true));
        if let Some(policies) = &network_policies {
            pods::peers("networkPolicy.apiServerFrom", &policies.api_server_from)?;
            pods::peers("networkPolicy.metricsFrom", &policies.metrics_from)?;
        }
        Ok(Self {
            encryption,
            has_audit_log,
            audit_policy: audit_policy
                .map(|file| UserFile::new(Kind::ConfigMap, file, "audit.policyConfigMapRef", "policy.yaml")),
            oidc: authentication.oidc,
            oidc_ca: oidc_ca.map(|file| UserFile::new(Kind::Secret, file, "authentication.oidc.caSecretRef", "ca.crt")),
            allows_anonymous: authentication.anonymous != Some(false),
            network_policies,
        })
    }

    pub fn encrypts(&self) -> bool {
        !matches!(self.encryption, None | Some(DesiredEncryption::Off))
    }

    pub fn has_authentication_config(&self) -> bool {
        self.oidc.is_some() || !self.allows_anonymous
    }

    pub fn user_files(&self) -> impl Iterator<Item = &UserFile> {
        let encryption =
            if let Some(DesiredEncryption::UserConfig(file)) = &self.encryption { Some(file) } else { None };
        self.audit_policy.iter().chain(&self.oidc_ca).chain(encryption)
    }
}
