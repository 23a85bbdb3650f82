//! Builds the RootSync for a member's `configSync`, and lists the Secrets that it needs.

use kube::core::ObjectMeta;
use serde::Serialize;
use serde_json::json;

use super::manifest::NAMESPACE;
pub use super::status::check_status;
use crate::api::{ConfigSync, Fetch, GitAuth, NameRef, OciAuth, SourceFormat};
use crate::desired::MemberNames;
use crate::object::{Id, Kind, Object, text_map, without_nulls};

/// A Secret that the spec names. Only its `required` and `optional` keys are copied into the member.
pub struct Wanted<'a> {
    pub name: &'a str,
    pub field: String,
    pub required: Keys,
    pub optional: Keys,
}

type Keys = &'static [&'static str];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RootSyncSpec<'a> {
    source_type: &'a str,
    source_format: SourceFormat,
    git: Option<GitSource<'a>>,
    oci: Option<OciSource<'a>>,
}

#[derive(Serialize)]
struct GitSource<'a> {
    repo: &'a str,
    branch: Option<&'a str>,
    revision: Option<&'a str>,
    auth: GitAuth,
    #[serde(flatten)]
    fetch: Fetch,
}

#[derive(Serialize)]
struct OciSource<'a> {
    image: &'a str,
    auth: OciAuth,
    #[serde(flatten)]
    fetch: Fetch,
}

pub fn id(spec: &ConfigSync) -> Id {
    Kind::RootSync.within(NAMESPACE, spec.name.as_deref().unwrap_or("root-sync"))
}

pub fn credentials(spec: &ConfigSync) -> Vec<Wanted<'_>> {
    let (type_, fetch, (required, optional)) = match (&spec.git, &spec.oci) {
        (Some(git), _) => ("git", &git.fetch, git_keys(git.auth.unwrap_or_default())),
        (None, Some(oci)) => ("oci", &oci.fetch, oci_keys(oci.auth.unwrap_or_default())),
        (None, None) => return Vec::new(),
    };
    let named = [
        (&fetch.secret_ref, "secretRef", required, optional),
        (&fetch.ca_cert_secret_ref, "caCertSecretRef", &["cert"], &[]),
    ];
    let wanted = named.into_iter().filter_map(|(reference, field, required, optional)| {
        let field = format!("configSync.{type_}.{field}");
        Some(Wanted { name: &reference.as_ref()?.name, field, required, optional })
    });
    wanted.collect()
}

/// Returns the required and the optional keys of the Secret.
fn git_keys(auth: GitAuth) -> (Keys, Keys) {
    match auth {
        GitAuth::None => (&[], &[]),
        GitAuth::Ssh => (&["ssh"], &["known_hosts"]),
        GitAuth::Token => (&["username", "token"], &["https_proxy"]),
        GitAuth::Cookiefile => (&["cookie_file"], &["https_proxy"]),
        GitAuth::Githubapp => (
            &["github-app-private-key", "github-app-installation-id"],
            &["github-app-application-id", "github-app-client-id", "github-app-base-url"],
        ),
    }
}

fn oci_keys(auth: OciAuth) -> (Keys, Keys) {
    match auth {
        OciAuth::None => (&[], &[]),
        OciAuth::Token => (&["username", "password"], &[]),
    }
}

pub fn object(spec: &ConfigSync, cluster: &str) -> Object {
    let copy = |secret: &NameRef| NameRef { name: MemberNames::copy_of(&secret.name) };
    // The fields of `Fetch` have the same names in a RootSync.
    let in_member = |fetch: &Fetch| Fetch {
        dir: fetch.dir.as_ref().map(|dir| dir.replace("{cluster}", cluster)),
        period: fetch.period.clone(),
        secret_ref: fetch.secret_ref.as_ref().map(copy),
        ca_cert_secret_ref: fetch.ca_cert_secret_ref.as_ref().map(copy),
    };
    let root_sync = RootSyncSpec {
        source_type: if spec.git.is_some() { "git" } else { "oci" },
        source_format: spec.source_format.unwrap_or_default(),
        git: spec.git.as_ref().map(|git| GitSource {
            repo: &git.repo,
            branch: git.branch.as_deref(),
            revision: git.revision.as_deref(),
            auth: git.auth.unwrap_or_default(),
            fetch: in_member(&git.fetch),
        }),
        oci: spec.oci.as_ref().map(|oci| OciSource {
            image: &oci.image,
            auth: oci.auth.unwrap_or_default(),
            fetch: in_member(&oci.fetch),
        }),
    };
    // The synced objects must stay when the RootSync is deleted, whatever the default of the Config Sync release is.
    let annotations = Some(text_map([("configsync.gke.io/deletion-propagation-policy", "Orphan")]));
    Object::with_spec(id(spec), ObjectMeta { annotations, ..Default::default() }, without_nulls(json!(root_sync)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_source_uses_the_copied_secret_and_the_clusters_directory() {
        let repo = "ssh://git.example/fleet";
        let git = json!({"repo": repo, "dir": "clusters/{cluster}", "auth": "ssh", "secretRef": {"name": "key"}});
        let spec = serde_json::from_value(json!({"manifest": {}, "git": git})).unwrap();
        let expected =
            json!({"repo": repo, "dir": "clusters/edge1", "auth": "ssh", "secretRef": {"name": "karmada-install-key"}});
        assert_eq!(
            object(&spec, "edge1").value()["spec"],
            json!({"sourceType": "git", "sourceFormat": "unstructured", "git": expected})
        );
        assert_eq!(credentials(&spec)[0].required, ["ssh"]);
    }
}
