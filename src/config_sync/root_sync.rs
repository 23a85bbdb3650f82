//! The RootSync that a spec asks for, and how far it has come.

use kube::core::ObjectMeta;
use serde_json::{Value, json};

use super::NAMESPACE;
use crate::api::{ConfigSync, Fetch, GitAuth, NameRef, OciAuth, Reason, SyncStatus};
use crate::desired::MemberNames;
use crate::object::{Id, Kind, Object, text_map, without_nulls};
use crate::status::{NotReady, one_line};

/// A Secret that the spec names, and the only keys of it that enter the member.
pub struct Wanted<'a> {
    pub name: &'a str,
    pub field: String,
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
}

pub fn id(spec: &ConfigSync) -> Id {
    Kind::RootSync.within(NAMESPACE, spec.name.as_deref().unwrap_or("root-sync"))
}

pub fn credentials(spec: &ConfigSync) -> Vec<Wanted<'_>> {
    let (type_, fetch, (required, optional)): (_, _, (&[_], &[_])) = match (&spec.git, &spec.oci) {
        (Some(git), _) => (
            "git",
            &git.fetch,
            match git.auth.unwrap_or_default() {
                GitAuth::None => (&[], &[]),
                GitAuth::Ssh => (&["ssh"], &["known_hosts"]),
                GitAuth::Token => (&["username", "token"], &["https_proxy"]),
                GitAuth::Cookiefile => (&["cookie_file"], &["https_proxy"]),
                GitAuth::Githubapp => (
                    &["github-app-private-key", "github-app-installation-id"],
                    &["github-app-application-id", "github-app-client-id", "github-app-base-url"],
                ),
            },
        ),
        (None, Some(oci)) => (
            "oci",
            &oci.fetch,
            match oci.auth.unwrap_or_default() {
                OciAuth::None => (&[], &[]),
                OciAuth::Token => (&["username", "password"], &[]),
            },
        ),
        (None, None) => return Vec::new(),
    };
    let named = [
        (&fetch.secret_ref, "secretRef", required, optional),
        (&fetch.ca_cert_secret_ref, "caCertSecretRef", &["cert"], &[]),
    ];
    let wanted = named.into_iter().filter_map(|(reference, field, required, optional)| {
        Some(Wanted {
            name: &reference.as_ref()?.name,
            field: format!("configSync.{type_}.{field}"),
            required,
            optional,
        })
    });
    wanted.collect()
}

pub fn object(spec: &ConfigSync, cluster: &str) -> Object {
    let source = |fetch: &Fetch, mut own: Value| {
        let copy = |reference: &Option<NameRef>| {
            json!(reference.as_ref().map(|to| json!({"name": MemberNames::copy_of(&to.name)})))
        };
        own["dir"] = fetch.dir.as_ref().map(|dir| dir.replace("{cluster}", cluster)).into();
        own["period"] = fetch.period.clone().into();
        own["secretRef"] = copy(&fetch.secret_ref);
        own["caCertSecretRef"] = copy(&fetch.ca_cert_secret_ref);
        own
    };
    let git = spec.git.as_ref().map(|git| {
        let own = json!({"repo": git.repo, "branch": git.branch, "revision": git.revision, "auth": git.auth.unwrap_or_default()});
        source(&git.fetch, own)
    });
    let oci = spec
        .oci
        .as_ref()
        .map(|oci| source(&oci.fetch, json!({"image": oci.image, "auth": oci.auth.unwrap_or_default()})));
    let fields = json!({"spec": {
        "sourceType": if git.is_some() { "git" } else { "oci" },
        "sourceFormat": spec.source_format.unwrap_or_default(),
        "git": git,
        "oci": oci,
    }});
    // What was synced outlives the RootSync, whatever the release's default.
    let annotations = Some(text_map([("configsync.gke.io/deletion-propagation-policy", "Orphan")]));
    Object::new(id(spec), ObjectMeta { annotations, ..ObjectMeta::default() }, without_nulls(fields))
}

/// A RootSync has no Ready condition. It is synced when the commit that it last fetched is the one that it last synced.
pub fn check_status(root_sync: &Value) -> (SyncStatus, Option<NotReady>) {
    let status = &root_sync["status"];
    let conditions = status["conditions"].as_array().map_or(&[][..], Vec::as_slice);
    let is_current = status["observedGeneration"] == root_sync["metadata"]["generation"];
    let holding = |type_| conditions.iter().find(|one| one["type"] == type_ && one["status"] == "True");
    let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(one_line);
    let stalled = holding("Stalled").and_then(|stalled| text(&stalled["message"]));
    let failed =
        ["source", "rendering", "sync"].iter().find_map(|stage| text(&status[stage]["errors"][0]["errorMessage"]));
    let (commit, error) = (text(&status["lastSyncedCommit"]), stalled.clone().or(failed).filter(|_| is_current));
    let not_ready = match &error {
        Some(error) => Some(NotReady {
            stalled: stalled.is_some(),
            ..NotReady::waiting(Reason::SyncFailed, format!("Config Sync: {error}"))
        }),
        None if is_current
            && holding("Reconciling").is_none()
            && commit.is_some()
            && commit == text(&status["source"]["commit"]) =>
        {
            None
        }
        None => Some(NotReady::waiting(Reason::Syncing, "waiting for Config Sync to sync")),
    };
    (SyncStatus { commit, error }, not_ready)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_fetched_commit_without_errors_counts_as_synced() {
        let failure = json!({"commit": "a", "errors": [{"errorMessage": "KNV2004: cannot\nfetch"}]});
        let stalled = json!([{"type": "Stalled", "status": "True", "message": "no Secret"}]);
        for (change, expected) in [
            (json!({}), None),
            (json!({"observedGeneration": 1, "source": failure}), Some((Reason::Syncing, false))),
            (json!({"source": {"commit": "b"}}), Some((Reason::Syncing, false))),
            (json!({"source": {}, "lastSyncedCommit": null}), Some((Reason::Syncing, false))),
            (json!({"source": failure}), Some((Reason::SyncFailed, false))),
            (json!({"conditions": stalled}), Some((Reason::SyncFailed, true))),
        ] {
            let mut status = json!({"observedGeneration": 2, "lastSyncedCommit": "a", "source": {"commit": "a"}});
            status.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
            let (_, not_ready) = check_status(&json!({"metadata": {"generation": 2}, "status": status}));
            assert_eq!(not_ready.map(|not_ready| (not_ready.reason, not_ready.stalled)), expected, "{change}");
        }
    }

    #[test]
    fn a_git_source_names_the_copies_and_the_clusters_directory() {
        let git = json!({"repo": "ssh://git.example/fleet", "dir": "clusters/{cluster}", "auth": "ssh", "secretRef": {"name": "key"}});
        let spec = serde_json::from_value(json!({"manifest": {}, "git": git})).unwrap();
        let expected = json!({"repo": "ssh://git.example/fleet", "dir": "clusters/edge1", "auth": "ssh", "secretRef": {"name": "karmada-install-key"}});
        assert_eq!(
            object(&spec, "edge1").value()["spec"],
            json!({"sourceType": "git", "sourceFormat": "unstructured", "git": expected})
        );
        assert_eq!(credentials(&spec)[0].required, ["ssh"]);
    }
}
