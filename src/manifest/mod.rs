//! Finds the operator's resources in a user's files, and validates them as the API server and the operator would.

mod admission;

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::core::ObjectMeta;
use serde_json::Value;

use self::admission::{FieldError, admit};
use crate::api::{KarmadaBackup, KarmadaInstall, KarmadaMember, KarmadaMemberSource, KarmadaPromotion, MemberSettings};
use crate::decide::workloads::first_target;
use crate::desired::provider::DesiredSource;
use crate::desired::{Desired, Invalid, MemberNames, RunAs, check_labels, file_flags};
use crate::document::{self, Node, Problem};
use crate::object::{Id, Kind};
use crate::render::flags;

/// The resources that were read from the files.
#[derive(Default)]
pub struct Resources {
    pub installs: Vec<Desired>,
    pub members: Vec<Member>,
    /// The data of each ConfigMap, by key. One of the values may be Config Sync's manifest.
    pub config_maps: BTreeMap<Id, BTreeMap<String, Vec<u8>>>,
}

/// A KarmadaMember, or the template for all members that a KarmadaMemberSource will create.
pub struct Member {
    pub id: Id,
    pub names: MemberNames,
    pub settings: MemberSettings,
}

impl Resources {
    /// Adds the resources in one file, and ignores other kinds. `namespace` is the default namespace.
    pub fn read(&mut self, bytes: &[u8], namespace: &str) -> Result<(), Vec<Problem>> {
        let mut problems = Vec::new();
        for object in document::objects(bytes).map_err(|problem| vec![problem])? {
            if let Some(kind) = intended_kind(&object) {
                let errors = self.add(&kind, object.value(), namespace).err().unwrap_or_default();
                problems.extend(errors.iter().map(|(path, message)| object.problem(path, message)));
            } else if object.text("kind") == Some(Kind::ConfigMap.name()) {
                self.add_config_map(&object.value(), namespace);
            }
        }
        problems.sort_by_key(|problem| problem.line);
        if problems.is_empty() { Ok(()) } else { Err(problems) }
    }

    fn add(&mut self, kind: &Kind, object: Value, namespace: &str) -> Result<(), Vec<FieldError>> {
        let result = match kind {
            Kind::Member => self.add_member(admit(kind, object, namespace)?),
            Kind::Source => self.add_source(admit(kind, object, namespace)?),
            Kind::Promotion => return admit::<KarmadaPromotion>(kind, object, namespace).map(drop),
            Kind::Backup => return admit::<KarmadaBackup>(kind, object, namespace).map(drop),
            _ => self.add_install(&admit(kind, object, namespace)?),
        };
        result.map_err(|invalid| vec![(format!("spec.{}", invalid.field), invalid.remedy)])
    }

    fn add_install(&mut self, install: &KarmadaInstall) -> Result<(), Invalid> {
        let desired = Desired::new(install)?;
        flags::check(&first_target(&desired, RunAs::default()))?;
        file_flags::check(&desired, None)?;
        self.installs.push(desired);
        Ok(())
    }

    fn add_member(&mut self, member: KarmadaMember) -> Result<(), Invalid> {
        check_labels("clusterLabels", &member.spec.settings.cluster_labels)?;
        let (id, names) = (Kind::Member.id(&member.metadata), MemberNames::of(&member));
        self.members.push(Member { id, names, settings: member.spec.settings });
        Ok(())
    }

    fn add_source(&mut self, source: KarmadaMemberSource) -> Result<(), Invalid> {
        DesiredSource::new(&source)?;
        let id = Kind::Source.id(&source.metadata);
        let names = MemberNames {
            namespace: id.namespace().into(),
            install: source.spec.install_ref.name,
            ..MemberNames::default()
        };
        self.members.push(Member { id, names, settings: source.spec.template.unwrap_or_default() });
        Ok(())
    }

    fn add_config_map(&mut self, object: &Value, namespace: &str) {
        let mut metadata: ObjectMeta = serde_json::from_value(object["metadata"].clone()).unwrap_or_default();
        metadata.namespace.get_or_insert_with(|| namespace.into());
        let texts = |field| {
            let entries = object[field].as_object().into_iter().flatten();
            entries.filter_map(|(key, text)| Some((key.clone(), text.as_str()?)))
        };
        let binary = texts("binaryData").filter_map(|(key, text)| Some((key, BASE64_STANDARD.decode(text).ok()?)));
        let files = texts("data").map(|(key, text)| (key, text.into())).chain(binary);
        self.config_maps.insert(Kind::ConfigMap.id(&metadata), files.collect());
    }
}

/// Recognizes a resource by its kind or by its group, so that a typo in one of them is reported and not ignored.
fn intended_kind(object: &Node) -> Option<Kind> {
    let written = object.text("kind").unwrap_or_default().to_lowercase();
    let written = &written[..written.floor_char_boundary(64)];
    let nearest = Kind::OWN.into_iter().min_by_key(|kind| strsim::levenshtein(written, &kind.name().to_lowercase()))?;
    let group = object.text("apiVersion").and_then(|version| version.split('/').next());
    (nearest.name().eq_ignore_ascii_case(written) || group == Some(nearest.group())).then_some(nearest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8], namespace: &str) -> Result<Vec<Desired>, Vec<Problem>> {
        let mut resources = Resources::default();
        resources.read(bytes, namespace).map(|()| resources.installs)
    }

    const CLEAN: &str = "apiVersion: karmada-install.io/v1alpha1\nkind: KarmadaInstall\n\
                         metadata:\n  name: demo\nspec:\n  tag: v1.18.2\n";

    #[test]
    fn common_variations_of_a_file_read_like_the_clean_file() {
        let json = serde_saphyr::from_str::<serde_json::Value>(CLEAN).unwrap();
        let stored = CLEAN
            .replace("  name: demo\n", "  name: demo\n  creationTimestamp: \"2026-01-01T00:00:00Z\"\n  labels: null\n");
        let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let texts = [
            format!("\u{feff}# ours\n{CLEAN}").replace('\n', "\r\n"),
            format!(
                "---\nkind: Secret\ndata: {{a: .inf}}\n---\n---\njust text\n---\n\u{feff}{CLEAN}...\n---\n# nothing\n"
            ),
            format!("{stored}  registry:\nstatus:\n  fromANewerOperator: true\n"),
            format!("{json:#}").replace("  ", "\t"),
            format!("{{\"kind\": \"Namespace\"}}\n{json:#}\n"),
            format!("[{json}]"),
            format!("{{\"kind\": \"List\", \"items\": [\n{json}\n]}}\n"),
            format!("apiVersion: v1\nkind: List\nitems:\n- {json}\n"),
            format!("apiVersion: karmada-install.io/v1alpha1\nkind: KarmadaInstallList\nitems:\n- {json}\n"),
        ];
        let installs = |bytes: &[u8]| {
            read(bytes, "karmada").map(|all| all.iter().map(|one| format!("{one:?}")).collect::<Vec<_>>())
        };
        assert_eq!(installs(CLEAN.as_bytes()).unwrap().len(), 1);
        for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(installs(&bytes), installs(CLEAN.as_bytes()), "{}", String::from_utf8_lossy(&bytes));
        }
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        let with = |more: &str| format!("{CLEAN}{more}\n");
        for (text, expected) in [
            (with("  regsitry: r.io"), "7: spec.regsitry: unknown field; did you mean registry?"),
            (CLEAN.replace("v1.18.2", "1.20"), "6: spec.tag: YAML reads this as a number; put it in quotes"),
            (CLEAN.replace("v1.18.2", "m1"), "5: spec: tag does not begin with a Karmada release"),
            (CLEAN.replace("  tag: v1.18.2", "  suspend: true"), "5: spec.tag: this field is required"),
            (CLEAN.replace("v1alpha1", "v1"), "1: apiVersion: must be karmada-install.io/v1alpha1"),
            (CLEAN.replace("KarmadaInstall", "Karmadainstal"), "2: kind: must be KarmadaInstall"),
            (
                CLEAN.replace("name: demo", "name: demo\n  namspace: a"),
                "5: metadata.namspace: unknown field; did you mean namespace?",
            ),
            (CLEAN.replace("name: demo", "name: Demo"), "4: metadata.name must begin with a letter"),
            (
                with("  imagePullSecrets:\n    - name: a\n    - name: B"),
                "9: spec.imagePullSecrets[1].name: must be an object's name",
            ),
            (with("  imagePullSecrets: [regcred]"), "7: spec.imagePullSecrets[0]: must be a map of `field: value`"),
            (with("  registryLayout: flat"), "7: spec.registryLayout: must be one of Flat, Upstream"),
            (
                with("  etcd:\n    extraArgs:\n      data-dir: /tmp"),
                "9: spec.etcd.extraArgs.data-dir: the operator sets this flag",
            ),
            (
                with("  etcd:\n    extraArgs:\n      quota-backend-bytes: 8Gi"),
                "9: spec.etcd.extraArgs.quota-backend-bytes: write the bytes without a unit",
            ),
            (
                CLEAN.replace("name: demo", "name: demo\n  labels:\n    a: b\n    a.io/c: 1"),
                "7: metadata.labels.a.io/c: YAML reads this as a number",
            ),
            (with("  tag: again"), "7: not valid YAML"),
            (format!("a: b\n---\n{CLEAN}  suspend: maybe"), "9: spec.suspend: must be true or false"),
            ("[".repeat(100_000), "1: not valid YAML"),
            (" ".repeat(document::MAX_BYTES + 1), "1: the file is larger than 16 MiB"),
        ] {
            let problems = read(text.as_bytes(), "karmada").expect_err(expected);
            assert!(
                problems.len() == 1 && problems[0].to_string().starts_with(expected),
                "{problems:?}, not {expected}"
            );
        }
    }
}
