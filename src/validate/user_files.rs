//! Checks the files that a spec names for the API server, and the objects that the pods mount.
//!
//! A problem refuses a changed spec. With an accepted spec, the pods keep the files that they have, so that repairs and
//! renewals go on.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::api::Reason;
use crate::desired::{Desired, DesiredEncryption, Invalid, UserFile};
use crate::document;
use crate::object::{Digest, Kind};
use crate::observed::referenced::Referenced;
use crate::pki::encryption::{Encryption, Wanted};
use crate::pki::{clean_bundle, providers};
use crate::progress::Error;
use crate::release::Component;

/// The files are copied into Secrets, which can hold 1 MiB in all. A bundle of all public CAs has about 220 KiB.
const MAX_FILE: usize = 256 << 10;

/// `Ok(None)` means that the spec names no such file.
type Checked<T> = Result<Option<T>, Error>;

pub struct UserFiles {
    pub audit_policy: Checked<String>,
    pub oidc_ca: Checked<String>,
    /// `Ok(None)` leaves the encryption as it is.
    pub encryption: Checked<Wanted>,
    /// For each component, a digest of what its pods mount.
    pub mounted: BTreeMap<Component, Checked<Digest>>,
}

impl UserFiles {
    /// `stored` is the encryption of the install's data.
    pub fn check(desired: &Desired, referenced: &Referenced, stored: &Encryption, is_restored: bool) -> Self {
        let security = &desired.security;
        let wanted = match &security.encryption {
            // Someone who restores a backup in a hurry must not decrypt it by leaving out a field.
            None if is_restored => Ok(None),
            None | Some(DesiredEncryption::Off) => Ok(Some(Wanted::Plain)),
            Some(DesiredEncryption::OwnKey { rotate }) => Ok(Some(Wanted::OwnKey { rotate: rotate.clone() })),
            Some(DesiredEncryption::UserConfig(file)) => {
                read(file, referenced, |bytes| user_config(bytes, stored)).map(Some)
            }
        };
        let ca = |bytes: &[u8]| {
            clean_bundle(&String::from_utf8_lossy(bytes)).ok_or("it has no valid PEM certificate".into())
        };
        let mounted =
            desired.workloads.iter().map(|(component, one)| (*component, referenced.digest(&one.extras.references)));
        Self {
            audit_policy: security.audit_policy.as_ref().map(|file| read(file, referenced, audit_policy)).transpose(),
            oidc_ca: security.oidc_ca.as_ref().map(|file| read(file, referenced, ca)).transpose(),
            encryption: wanted.and_then(|wanted| check_sockets(desired, stored, wanted.as_ref()).and(Ok(wanted))),
            mounted: mounted.collect(),
        }
    }

    /// Returns the first problem.
    pub fn problem(&self) -> Result<(), Error> {
        let files = [self.encryption.as_ref().err(), self.audit_policy.as_ref().err(), self.oidc_ca.as_ref().err()];
        let mounted = self.mounted.values().map(|digest| digest.as_ref().err());
        files.into_iter().chain(mounted).flatten().next().cloned().map_or(Ok(()), Err)
    }

    /// A pod whose Secret or ConfigMap is missing does not start.
    pub fn can_start(&self, component: Component) -> bool {
        self.mounted.get(&component).is_none_or(Result::is_ok)
    }
}

fn read<T>(file: &UserFile, referenced: &Referenced, parse: impl Fn(&[u8]) -> Result<T, String>) -> Result<T, Error> {
    let (object, files) = (&file.object, &referenced.get(&file.object)?.files);
    let key = file.key.as_deref().unwrap_or(file.default_key);
    let only = files.values().next().filter(|_| file.key.is_none() && files.len() == 1);
    let parsed = match files.get(key).or(only) {
        None => Err(format!("it has no key {key}")),
        Some(bytes) if bytes.len() > MAX_FILE => Err(format!("the file is larger than {} KiB", MAX_FILE >> 10)),
        Some(bytes) => parse(bytes),
    };
    parsed.map_err(|cause| {
        let reason = if object.kind == Kind::Secret { Reason::InvalidSecret } else { Reason::InvalidConfigMap };
        let name = object.kind.named(&object.name);
        Error::Stalled(reason, format!("{name} (spec.{}) is unusable: {cause}; correct it", object.field))
    })
}

/// The parser's message is left out, because it can quote a key.
fn one_document(bytes: &[u8]) -> Result<Value, String> {
    let mut documents =
        document::values(bytes).map_err(|problem| format!("line {} is not valid YAML", problem.line))?;
    documents.retain(|document| !document.is_null());
    <[Value; 1]>::try_from(documents).map(|[only]| only).map_err(|_| "it must have exactly one YAML document".into())
}

/// The API server does not start with an invalid policy, so this catches the likely mistakes first.
fn audit_policy(bytes: &[u8]) -> Result<String, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Policy {
        api_version: String,
        kind: String,
        rules: Vec<Rule>,
    }
    #[derive(Deserialize)]
    struct Rule {
        level: String,
    }
    const LEVELS: [&str; 4] = ["None", "Metadata", "Request", "RequestResponse"];

    let document = one_document(bytes)?;
    let policy =
        Policy::deserialize(&document).ok().filter(|one| one.api_version == "audit.k8s.io/v1" && one.kind == "Policy");
    let rules = policy.map(|policy| policy.rules).filter(|rules| !rules.is_empty());
    let rules = rules.ok_or("it is not a Policy of audit.k8s.io/v1 with rules that each have a level")?;
    if let Some(index) = rules.iter().position(|rule| !LEVELS.contains(&rule.level.as_str())) {
        return Err(format!("rules[{index}].level must be one of {}", LEVELS.join(", ")));
    }
    let text = Some(document.to_string()).filter(|text| text.len() <= MAX_FILE);
    text.ok_or(format!("the policy is larger than {} KiB as JSON", MAX_FILE >> 10))
}

fn user_config(bytes: &[u8], stored: &Encryption) -> Result<Wanted, String> {
    let (providers, in_use) = (providers::read(&one_document(bytes)?)?, stored.in_use());
    match providers.iter().find_map(|new| in_use.iter().find_map(|old| new.clashing_key(old))) {
        Some(name) => {
            Err(format!("data is encrypted with another key or KMS named {name:.64}, so the new key needs a new name"))
        }
        None => Ok(Wanted::UserConfig(providers)),
    }
}

/// A KMS plugin is needed from the moment that the spec asks for it until no object depends on it any more.
fn check_sockets(desired: &Desired, stored: &Encryption, wanted: Option<&Wanted>) -> Result<(), Error> {
    let mut needed = stored.in_use();
    if let Some(Wanted::UserConfig(providers)) = wanted {
        needed.extend(providers.iter().cloned());
    }
    let servers = desired.workloads.iter().filter(|(component, _)| component.stores_credentials());
    for (_, server) in servers {
        if let Some(socket) = needed.iter().filter_map(|provider| provider.socket()).find(|path| !server.mounts(path)) {
            let remedy = format!(
                "no mount contains the KMS socket {socket:.200}; mount the plugin's volume here, and keep it until the \
                 install is Ready without that KMS"
            );
            return Err(Invalid::new(format!("{}.extraVolumeMounts", server.field), remedy).into());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::desired::tests::desired;
    use crate::observed::referenced::Content;
    use crate::pki::encryption::Scheme;
    use crate::progress::NotReady;

    const POLICY: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- level: Metadata\n";

    /// Checks the spec while a Secret and a ConfigMap named `a` each hold `text`.
    fn check(spec: Value, text: &str, stored: &Encryption) -> UserFiles {
        let content = || Content { digest: Digest::of(&text), files: [("file".into(), text.into())].into() };
        let referenced = Referenced([Kind::Secret, Kind::ConfigMap].map(|kind| ((kind, "a".into()), content())).into());
        UserFiles::check(&desired(spec), &referenced, stored, false)
    }

    fn config(provider: &str) -> String {
        format!(
            "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n\
             resources:\n- resources: [secrets]\n  providers:\n  - {provider}\n"
        )
    }

    #[test]
    fn a_policy_with_a_bom_crlf_comments_and_separators_reads_like_a_clean_one() {
        let read = |text: &str| audit_policy(text.as_bytes()).unwrap();
        assert_eq!(read(&format!("\u{feff}# ours\n---\n{POLICY}---\n").replace('\n', "\r\n")), read(POLICY));
    }

    #[test]
    fn each_problem_names_its_field_and_its_cause() {
        let audit = |reference| json!({"audit": {"policyConfigMapRef": reference}});
        let encryption = || json!({"encryption": {"configSecretRef": {"name": "a"}}});
        let oidc = json!({"issuerURL": "https://a", "clientID": "a", "caSecretRef": {"name": "a"}});
        let volume = json!({"etcd": {"extraVolumes": [{"name": "b", "secret": {"secretName": "b"}}]}});
        let variable =
            json!({"etcd": {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "a", "key": "k"}}}]}});
        let kms = config("kms: {apiVersion: v2, name: a, endpoint: 'unix:///kms/socket'}");
        for (spec, text, reason, words) in [
            (
                audit(json!({"name": "b"})),
                POLICY,
                Reason::ConfigMapMissing,
                "ConfigMap b (spec.audit.policyConfigMapRef)",
            ),
            (audit(json!({"name": "a", "key": "k"})), POLICY, Reason::InvalidConfigMap, "it has no key k"),
            (
                audit(json!({"name": "a"})),
                &POLICY.replace("Metadata", "All"),
                Reason::InvalidConfigMap,
                "rules[0].level",
            ),
            (audit(json!({"name": "a"})), &" ".repeat(MAX_FILE + 1), Reason::InvalidConfigMap, "larger than 256 KiB"),
            (json!({"authentication": {"oidc": oidc}}), "junk", Reason::InvalidSecret, "no valid PEM certificate"),
            (variable, "", Reason::SecretMissing, "Secret a (spec.etcd.env) has no key k"),
            (volume, "", Reason::SecretMissing, "Secret b (spec.etcd.extraVolumes[0])"),
            (encryption(), "a: *hunter2", Reason::InvalidSecret, "line 1 is not valid YAML; correct it"),
            (encryption(), &kms, Reason::InvalidSpec, "apiServer.extraVolumeMounts: no mount contains the KMS socket"),
        ] {
            let problem = NotReady::of(&check(spec, text, &Encryption::default()).problem().and(crate::progress::DONE))
                .expect(words);
            assert!(problem.reason == reason && problem.message.contains(words), "{problem:?}");
        }
    }

    #[test]
    fn a_key_that_is_in_use_keeps_its_name_and_a_kms_that_is_in_use_keeps_its_mount() {
        let in_use = |text: &str| {
            let wanted = user_config(text.as_bytes(), &Encryption::default()).unwrap();
            Encryption { current: Scheme::new(&wanted).unwrap(), change: None }
        };
        let aes = |name, letter: &str| {
            config(&format!("aescbc: {{keys: [{{name: {name}, secret: {}}}]}}", letter.repeat(32)))
        };
        let (spec, stored) = (json!({"encryption": {"configSecretRef": {"name": "a"}}}), in_use(&aes("one", "A")));
        let is_refused = |text: String| check(spec.clone(), &text, &stored).problem().is_err();
        assert_eq!([aes("one", "A"), aes("two", "B"), aes("one", "B")].map(is_refused), [false, false, true]);

        let kms = in_use(&config("kms: {apiVersion: v2, name: a, endpoint: 'unix:///kms/socket'}"));
        assert!(check(json!({}), "", &kms).problem().is_err());
        let moved = config("kms: {apiVersion: v2, name: a, endpoint: 'unix:///kms/other'}");
        assert!(user_config(moved.as_bytes(), &kms).is_err_and(|error| error.contains("new name")));
    }

    #[test]
    fn a_restored_install_is_decrypted_only_if_its_spec_says_so() {
        let wanted =
            |spec| UserFiles::check(&desired(spec), &Referenced::default(), &Encryption::default(), true).encryption;
        assert!(matches!(wanted(json!({})), Ok(None)));
        assert!(matches!(wanted(json!({"encryption": {"enabled": false}})), Ok(Some(Wanted::Plain))));
    }
}
