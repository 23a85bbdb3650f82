//! Finds the installs in a user's file, and judges them as the API server and the operator would.

mod admission;
mod document;

use std::fmt;

pub use document::MAX_BYTES;
use document::{Document, Node};

use crate::api::KarmadaInstall;
use crate::object::Kind;
use crate::plan::Plan;
use crate::render::flags;

/// Something wrong in a file. It never quotes the file, which may hold Secrets too.
#[derive(Debug, PartialEq)]
pub struct Problem {
    pub line: u64,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.line, self.message)
    }
}

pub struct Planned {
    pub install: KarmadaInstall,
    pub plan: Plan,
}

/// Other kinds are passed over. `namespace` is for installs that name none.
pub fn read(bytes: &[u8], namespace: &str) -> Result<Vec<Planned>, Vec<Problem>> {
    let (mut found, mut problems) = (Vec::new(), Vec::new());
    for object in document::parse(bytes).map_err(|problem| vec![problem])?.into_iter().flat_map(objects) {
        if is_meant_for_us(&object) {
            let document = Document::from(object);
            match judge(&document, namespace) {
                Ok(planned) => found.push(planned),
                Err(refusals) => {
                    problems.extend(refusals.iter().map(|(path, message)| document.problem(path, message)))
                }
            }
        }
    }
    problems.sort_by_key(|problem| problem.line);
    if problems.is_empty() { Ok(found) } else { Err(problems) }
}

/// Unpacks a `List`, and a bare JSON array.
fn objects(node: Node) -> Vec<Node> {
    match node.into_items() {
        Ok(items) => items.into_iter().flat_map(objects).collect(),
        Err(object) => vec![object],
    }
}

/// By kind or by group, so that a slip in one of them is reported rather than passed over.
fn is_meant_for_us(object: &Node) -> bool {
    let ours = Kind::Install.resource();
    let group = object.text("apiVersion").and_then(|version| version.split('/').next());
    object.text("kind").is_some_and(|kind| kind.eq_ignore_ascii_case(&ours.kind)) || group == Some(&ours.group)
}

fn judge(document: &Document, namespace: &str) -> Result<Planned, Vec<admission::Refusal>> {
    let mut install = admission::admit(&document.value)?;
    install.metadata.namespace.get_or_insert_with(|| namespace.into());
    let plan = Plan::new(&install).and_then(|plan| {
        plan.components().try_for_each(|component| flags::arguments(&plan, component).map(drop))?;
        Ok(plan)
    });
    let plan = plan.map_err(|invalid| vec![(format!("spec.{}", invalid.field), invalid.remedy)])?;
    Ok(Planned { install, plan })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "apiVersion: karmada-install.io/v1alpha1\nkind: KarmadaInstall\nmetadata:\n  name: demo\nspec:\n  tag: v1.18.2\n";

    #[test]
    fn files_as_people_have_them_read_like_a_clean_one() {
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
            format!("apiVersion: v1\nkind: List\nitems:\n- {json}\n"),
            format!("apiVersion: karmada-install.io/v1alpha1\nkind: KarmadaInstallList\nitems:\n- {json}\n"),
        ];
        let plans = |bytes: &[u8]| {
            read(bytes, "karmada").map(|all| all.iter().map(|one| format!("{:?}", one.plan)).collect::<Vec<_>>())
        };
        assert_eq!(plans(CLEAN.as_bytes()).unwrap().len(), 1);
        for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(plans(&bytes), plans(CLEAN.as_bytes()), "{}", String::from_utf8_lossy(&bytes));
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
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
            (with("  tag: again"), "7: not valid YAML"),
            (format!("a: b\n---\n{CLEAN}  suspend: maybe"), "9: spec.suspend: must be true or false"),
            ("[".repeat(100_000), "1: not valid YAML"),
            (" ".repeat(MAX_BYTES + 1), "1: the file is larger than 16 MiB"),
        ] {
            let problems = read(text.as_bytes(), "karmada").err().expect(expected);
            assert!(
                problems.len() == 1 && problems[0].to_string().starts_with(expected),
                "{problems:?}, not {expected}"
            );
        }
    }
}
