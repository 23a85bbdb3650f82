//! Kubernetes' `EncryptionConfiguration`: the one that the API servers get, and the one that a user may give.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::object::Kind;

const API_VERSION: &str = "apiserver.config.k8s.io/v1";
const KIND: &str = "EncryptionConfiguration";

/// A Work holds a copy of a propagated Secret or ConfigMap, an override policy holds values that are patched into
/// them, and a Cluster can hold the login of a proxy. The list is part of the stored format: the objects of a kind that
/// is added here must be rewritten, and no kind can be removed.
pub const ENCRYPTED_KINDS: [Kind; 6] =
    [Kind::Secret, Kind::ConfigMap, Kind::Work, Kind::OverridePolicy, Kind::ClusterOverridePolicy, Kind::Cluster];

/// These types have no `Debug`, because they hold keys.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Provider {
    Identity {},
    Secretbox { keys: Vec<NamedKey> },
    Aescbc { keys: Vec<NamedKey> },
    Aesgcm { keys: Vec<NamedKey> },
    Kms(Kms),
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct NamedKey {
    pub name: String,
    /// The key in base64.
    pub secret: String,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Kms {
    api_version: String,
    name: String,
    endpoint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Configuration {
    api_version: String,
    kind: String,
    resources: Vec<Entry>,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    resources: Vec<String>,
    providers: Vec<Provider>,
}

impl Provider {
    fn keys(&self) -> &[NamedKey] {
        match self {
            Self::Secretbox { keys } | Self::Aescbc { keys } | Self::Aesgcm { keys } => keys,
            Self::Identity {} | Self::Kms(_) => &[],
        }
    }

    fn has_type_of(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// The API server refuses a configuration with two KMS providers of one name, so the name identifies them.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Kms(one), Self::Kms(other)) => one.name == other.name,
            _ => self == other,
        }
    }

    /// Whether this provider can read what `writer` has written.
    pub fn can_read(&self, writer: &Self) -> bool {
        let has_key = writer.keys().first().is_some_and(|key| self.keys().contains(key));
        self.is_same_as(writer) || (self.has_type_of(writer) && has_key)
    }

    /// Returns a name that both providers use for different keys or endpoints. Stored data names its key, so that is
    /// ambiguous.
    pub fn clashing_key<'a>(&'a self, other: &Self) -> Option<&'a str> {
        if let (Self::Kms(one), Self::Kms(other)) = (self, other) {
            return (one.name == other.name && one.endpoint != other.endpoint).then_some(&one.name);
        }
        let clashes = |key: &&NamedKey| other.keys().iter().any(|other| other.name == key.name && other != *key);
        self.keys().iter().filter(|_| self.has_type_of(other)).find(clashes).map(|key| key.name.as_str())
    }

    /// Returns the path of a KMS plugin's socket. An abstract socket has none.
    pub fn socket(&self) -> Option<&str> {
        let Self::Kms(kms) = self else { return None };
        kms.endpoint.strip_prefix("unix://").filter(|path| !path.starts_with("/@"))
    }

    fn check(&self) -> Result<(), &'static str> {
        let lengths: &[usize] = match self {
            Self::Identity {} => return Ok(()),
            Self::Kms(kms) if kms.api_version == "v2" && kms.endpoint.starts_with("unix:///") => return Ok(()),
            Self::Kms(_) => {
                return Err("a KMS provider needs apiVersion v2, and an endpoint that begins with unix:///");
            }
            Self::Secretbox { .. } => &[32],
            Self::Aescbc { .. } | Self::Aesgcm { .. } => &[16, 24, 32],
        };
        let is_usable = |key: &NamedKey| {
            !key.name.is_empty() && BASE64_STANDARD.decode(&key.secret).is_ok_and(|key| lengths.contains(&key.len()))
        };
        let are_usable = !self.keys().is_empty() && self.keys().iter().all(is_usable);
        are_usable.then_some(()).ok_or("each key needs a name, and 32 bytes in base64 (AES also takes 16 or 24)")
    }
}

fn resource_names() -> Vec<String> {
    let name = |kind: &Kind| format!("{}.{}", kind.plural(), kind.group()).trim_end_matches('.').into();
    ENCRYPTED_KINDS.iter().map(name).collect()
}

/// The first provider writes, and all of them read.
pub fn write(providers: Vec<Provider>) -> String {
    let resources = vec![Entry { resources: resource_names(), providers }];
    json!(Configuration { api_version: API_VERSION.into(), kind: KIND.into(), resources }).to_string()
}

/// Returns the providers of a configuration. The errors never quote it, because it holds keys.
pub fn read(document: &Value) -> Result<Vec<Provider>, String> {
    let configuration = Configuration::deserialize(document).ok();
    let Some(Configuration { resources, .. }) =
        configuration.filter(|one| one.api_version == API_VERSION && one.kind == KIND)
    else {
        return Err(format!(
            "it is not an {KIND} of {API_VERSION} with only secretbox, aescbc, aesgcm, KMS v2 or identity providers"
        ));
    };
    let Ok([Entry { resources, providers }]) = <[Entry; 1]>::try_from(resources) else {
        return Err("it must have exactly one entry under resources".into());
    };
    let known = resource_names();
    if !resources.iter().all(|name| known.contains(name)) {
        return Err(format!("it may list only the resources that the operator rewrites: {}", known.join(", ")));
    }
    if providers.is_empty() {
        return Err("it has no provider".into());
    }
    providers.iter().try_for_each(Provider::check)?;
    Ok(providers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_configuration_is_checked_and_never_quoted() {
        let key = BASE64_STANDARD.encode("hunter2 hunter2!");
        let keys = json!({"keys": [{"name": "a", "secret": key}]});
        let entry = |resource: &str, provider: Value| json!({"resources": [resource], "providers": [provider]});
        let kms = |version: &str| json!({"kms": {"apiVersion": version, "name": "a", "endpoint": "unix:///a"}});
        for (entries, problem) in [
            (json!([entry("secrets", json!({"aescbc": keys}))]), None),
            (json!([entry("works.work.karmada.io", kms("v2"))]), None),
            (json!([entry("secrets", kms("v1"))]), Some("needs apiVersion v2")),
            (json!([entry("secrets", json!({"secretbox": keys}))]), Some("32 bytes")),
            (json!([entry("secrets", json!({"aescbc": key}))]), Some("it is not an EncryptionConfiguration")),
            (json!([entry("*.*", json!({"aescbc": keys}))]), Some("may list only")),
            (json!([entry("secrets", kms("v2")), entry("configmaps", kms("v2"))]), Some("exactly one entry")),
        ] {
            let error = read(&json!({"apiVersion": API_VERSION, "kind": KIND, "resources": entries})).err();
            assert_eq!(error.is_some(), problem.is_some(), "{entries}");
            assert!(error.zip(problem).is_none_or(|(error, problem)| error.contains(problem) && !error.contains(&key)));
        }
    }
}
