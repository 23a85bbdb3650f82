//! Finds which of Karmada's interpreters knows the dependencies of a kind, and parses the interpreter's answer.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::Value;

use crate::karmada::{Customization, CustomizationSpec, WebhookConfiguration, WebhookRule};
use crate::object::{Id, Kind};

/// The Kubernetes kinds for which every supported Karmada release has a built-in interpreter.
const BUILT_IN: [(&str, &[&str]); 5] = [
    ("v1", &["Pod"]),
    ("apps/v1", &["Deployment", "ReplicaSet", "DaemonSet", "StatefulSet"]),
    ("batch/v1", &["Job", "CronJob"]),
    ("networking.k8s.io/v1", &["Ingress"]),
    ("multicluster.x-k8s.io/v1alpha1", &["ServiceImport"]),
];

/// Kubernetes' limit on the size of one object's annotations.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Interpreter {
    /// An interpreter exists, so a query must get an answer. The text names the interpreter in messages.
    Known(String),
    /// Karmada's binaries may contain a script for the kind. No API lists those scripts, so only a query shows it.
    MaybeBundled,
    None,
}

/// The interpreters that users have registered in Karmada.
pub struct Registered {
    pub customizations: Vec<Customization>,
    pub webhooks: Vec<WebhookConfiguration>,
}

impl Registered {
    /// Checks the types of interpreter in the same order as Karmada does.
    pub fn interpreter(&self, kind: &Kind) -> Interpreter {
        // A query needs a temporary copy under the real name. Karmada would create that namespace in every member, and
        // deleting the copy would delete everything in it.
        if *kind == Kind::Namespace {
            return Interpreter::None;
        }
        let name = |metadata: &ObjectMeta| metadata.name.clone().unwrap_or_default();
        let scripts = self.customizations.iter().filter(|one| script_covers(&one.spec, kind));
        let scripts: Vec<_> = scripts.map(|one| name(&one.metadata)).collect();
        if !scripts.is_empty() {
            return Interpreter::Known(format!("{} {}", Kind::Customization.name(), scripts.join(" or ")));
        }
        let hooks = self.webhooks.iter().flat_map(|configuration| {
            let hooks = configuration.webhooks.iter().flatten();
            let hooks = hooks.filter(|hook| hook.rules.iter().flatten().any(|rule| rule_covers(rule, kind)));
            hooks.map(move |hook| format!("{}/{}", name(&configuration.metadata), hook.name))
        });
        match hooks.min() {
            Some(hook) => Interpreter::Known(format!("the interpreter webhook {hook}")),
            None if BUILT_IN
                .iter()
                .any(|(version, kinds)| *version == kind.api_version() && kinds.contains(&kind.name())) =>
            {
                Interpreter::Known(built_in_name(kind))
            }
            None if !kind.group().contains('.') || kind.group().ends_with(".k8s.io") => Interpreter::None,
            None => Interpreter::MaybeBundled,
        }
    }
}

fn script_covers(CustomizationSpec { target, customizations }: &CustomizationSpec, kind: &Kind) -> bool {
    (target.api_version.as_deref(), target.kind.as_deref()) == (Some(kind.api_version()), Some(kind.name()))
        && customizations.dependency_interpretation.as_ref().is_some_and(|script| !script.lua_script.is_empty())
}

fn rule_covers(rule: &WebhookRule, kind: &Kind) -> bool {
    let has = |list: &Option<Vec<String>>, wanted: &str| list.iter().flatten().any(|one| one == "*" || one == wanted);
    has(&rule.operations, "InterpretDependency")
        && has(&rule.api_groups, kind.group())
        && has(&rule.api_versions, kind.version())
        && has(&rule.kinds, kind.name())
}

pub fn built_in_name(kind: &Kind) -> String {
    format!("Karmada's own interpreter for {}", kind.name())
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Dependency {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub label_selector: Option<LabelSelector>,
}

/// Parses Karmada's answer about a copy in the namespace `scratch`. Replaces that name with the `original` namespace.
pub fn parse_answer(annotation: &str, scratch: &str, original: &str) -> Option<Vec<Dependency>> {
    let annotation = Some(annotation).filter(|text| text.len() <= MAX_ANNOTATION_BYTES)?;
    let all: Option<Vec<Dependency>> = serde_json::from_str(&annotation.replace(scratch, original)).ok()?;
    Some(all.into_iter().flatten().filter(|one| !one.name.is_empty() || one.label_selector.is_some()).collect())
}

/// Returns the Secrets of a ServiceAccount. The ServiceAccount needs them, but Karmada's interpreters do not name them.
pub fn undeclared(id: &Id, template: &Value) -> Vec<Dependency> {
    let secrets = ["imagePullSecrets", "secrets"].into_iter().filter(|_| id.kind == Kind::ServiceAccount);
    let names =
        secrets.filter_map(|list| template[list].as_array()).flatten().filter_map(|secret| secret["name"].as_str());
    let secret = |name: &str| Dependency {
        api_version: "v1".into(),
        kind: "Secret".into(),
        name: name.into(),
        ..Dependency::default()
    };
    names.map(secret).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::promotion::tests::parsed;

    #[test]
    fn the_interpreter_is_the_first_that_has_a_rule_for_dependencies() {
        let customization = |name, kind, operation: &str| {
            let spec = json!({
                "target": {"apiVersion": "a.io/v1", "kind": kind}, "customizations": {operation: {"luaScript": "x"}},
            });
            parsed(json!({"metadata": {"name": name}, "spec": spec}))
        };
        let rule = |operation, group| {
            json!([{
                "operations": [operation], "apiGroups": [group], "apiVersions": ["*"], "kinds": ["*"],
            }])
        };
        let hooks = json!([{"name": "z", "rules": rule("*", "a.io")}, {"name": "y", "rules": rule("Retain", "*")}]);
        let registered = Registered {
            customizations: vec![
                customization("lua", "A", "dependencyInterpretation"),
                customization("other", "B", "retention"),
            ],
            webhooks: vec![parsed(json!({"metadata": {"name": "hooks"}, "webhooks": hooks}))],
        };
        let known = |text: &str| Interpreter::Known(text.into());
        for (api_version, kind, expected) in [
            ("a.io/v1", "A", known("ResourceInterpreterCustomization lua")),
            ("a.io/v1", "B", known("the interpreter webhook hooks/z")),
            ("apps/v1", "Deployment", known("Karmada's own interpreter for Deployment")),
            ("apps.kruise.io/v1beta1", "StatefulSet", Interpreter::MaybeBundled),
            ("v1", "Secret", Interpreter::None),
            ("rbac.authorization.k8s.io/v1", "Role", Interpreter::None),
        ] {
            assert_eq!(registered.interpreter(&[api_version, kind, ""].map(String::from).into()), expected);
        }
    }

    #[test]
    fn a_namespace_is_not_queried_even_if_a_webhook_covers_every_kind() {
        let rules = json!([{"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "kinds": ["*"]}]);
        let webhooks = vec![parsed(json!({"metadata": {}, "webhooks": [{"rules": rules}]}))];
        let registered = Registered { customizations: Vec::new(), webhooks };
        assert_ne!(registered.interpreter(&Kind::Secret), Interpreter::None);
        assert_eq!(registered.interpreter(&Kind::Namespace), Interpreter::None);
    }

    #[test]
    fn an_answer_is_moved_back_to_the_objects_own_namespace() {
        let text = r#"[{"apiVersion": "v1", "kind": "Secret", "namespace": "tmp-1", "name": "of-tmp-1"},
            {"apiVersion": "v1", "kind": "Secret"}]"#;
        let all = parse_answer(text, "tmp-1", "apps").unwrap();
        assert_eq!(all.iter().map(|one| (&*one.namespace, &*one.name)).collect::<Vec<_>>(), [("apps", "of-apps")]);
        assert_eq!((parse_answer("null", "a", "b"), parse_answer("{", "a", "b")), (Some(Vec::new()), None));
        assert_eq!(parse_answer(&format!("[{}{{}}]", "{},".repeat(100_000)), "a", "b"), None);
    }
}
