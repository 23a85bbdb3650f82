//! Decides from a source's spec whether a Secret is a kubeconfig, and which cluster it belongs to.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{ObjectMeta, Selector, SelectorExt};
use serde_json::Value;

use super::install::duration;
use super::invalid::Invalid;
use super::pods::{self, is_dns_label};
use crate::api::{KarmadaMemberSource, Preset, Provider, Readiness};

static PRESETS: LazyLock<BTreeMap<Preset, Provider>> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("presets.yaml")).unwrap_or_default());

#[derive(Clone)]
pub struct DesiredSource {
    pub provider: Provider,
    pub selector: Selector,
    pub namespaces: Vec<Namespaces>,
    pub remove_after: Duration,
    member_name: String,
}

/// A Secret that matches the provider's settings.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// The provider's name for the cluster.
    pub cluster: String,
    pub member: String,
    pub secret: ObjectMeta,
}

impl Found {
    /// The namespace and the name of the Secret.
    pub fn origin(&self) -> String {
        [&self.secret.namespace, &self.secret.name].map(|part| part.as_deref().unwrap_or_default()).join("/")
    }
}

impl DesiredSource {
    pub fn new(source: &KarmadaMemberSource) -> Result<Self, Invalid> {
        let spec = &source.spec;
        let preset = spec.provider.preset.and_then(|preset| PRESETS.get(&preset));
        let provider = spec.provider.custom.as_ref().or(preset).cloned();
        let provider = provider.ok_or_else(|| Invalid::new("provider", "set either preset or custom"))?;
        spec.template
            .iter()
            .try_for_each(|settings| pods::labels("template.clusterLabels", &settings.cluster_labels))?;
        let mut selector = parse_selector("provider.custom.selector", provider.selector.as_ref())?;
        selector.extend(parse_selector("selector", spec.selector.as_ref())?);
        selector.extend(provider.cluster_name_label.clone().map(kube::core::Expression::Exists));
        let own = Vec::from_iter(source.metadata.namespace.clone());
        let namespaces = if spec.namespaces.is_empty() { &own } else { &spec.namespaces };
        Ok(Self {
            provider,
            selector,
            namespaces: namespaces.iter().cloned().map(Namespaces).collect(),
            remove_after: duration("removeAfter", spec.remove_after.as_deref(), Duration::from_mins(10))?,
            member_name: spec.member_name.clone().unwrap_or_else(|| "{cluster}".into()),
        })
    }

    /// Checks everything except the Secret's type and keys, which are not in the metadata.
    pub fn recognize(&self, secret: &ObjectMeta) -> Option<Found> {
        let (namespace, name) = (secret.namespace.as_deref()?, secret.name.as_deref()?);
        let labels = secret.labels.clone().unwrap_or_default();
        let is_owned = |kind: &String| secret.owner_references.iter().flatten().any(|owner| owner.kind == *kind);
        let fits = self.namespaces.iter().any(|namespaces| namespaces.contains(namespace))
            && self.selector.matches(&labels)
            && self.provider.owner_kind.iter().all(is_owned);
        let labelled = self.provider.cluster_name_label.as_ref().and_then(|key| labels.get(key)).map(String::as_str);
        let cluster = match self.provider.name_pattern.as_deref().and_then(|pattern| pattern.split_once("{cluster}")) {
            Some((before, after)) => name.strip_prefix(before)?.strip_suffix(after)?,
            None => labelled?,
        };
        (fits && !cluster.is_empty() && labelled.is_none_or(|labelled| labelled == cluster)).then(|| Found {
            cluster: cluster.into(),
            member: self.member_name.replace("{cluster}", cluster).replace("{namespace}", namespace),
            secret: secret.clone(),
        })
    }
}

pub fn parse_selector(field: &str, selector: Option<&LabelSelector>) -> Result<Selector, Invalid> {
    let selector = selector.cloned().unwrap_or_default();
    // Keys and values become part of a URL query, so they must be valid label keys and values.
    pods::labels(&format!("{field}.matchLabels"), &selector.match_labels.clone().unwrap_or_default())?;
    for one in selector.match_expressions.iter().flatten() {
        let values = one.values.iter().flatten().cloned().chain([String::new()]);
        values
            .map(|value| BTreeMap::from([(one.key.clone(), value)]))
            .try_for_each(|label| pods::labels(&format!("{field}.matchExpressions"), &label))?;
    }
    selector.try_into().map_err(|_| {
        Invalid::new(format!("{field}.matchExpressions"), "write In or NotIn with values, or Exists or DoesNotExist")
    })
}

/// Describes what `object` must show before the cluster can be joined with the Secret `secret`. `None` if it is ready.
pub fn awaited(readiness: &Readiness, object: &Value, secret: &str) -> Option<String> {
    let text_at = |path: &str| match path.split('.').fold(object, |value, name| &value[name]) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let conditions = object["status"]["conditions"].as_array().map_or(&[][..], Vec::as_slice);
    let holds = |type_: &String| conditions.iter().any(|one| one["type"] == **type_ && one["status"] == "True");
    if !readiness.conditions.is_empty() && !readiness.conditions.iter().any(holds) {
        return Some(format!("has the condition {}", readiness.conditions.join(" or ")));
    }
    if let Some(field) = readiness.field.as_ref().filter(|field| text_at(&field.path) != field.value) {
        return Some(format!("has {} in {}", field.value, field.path));
    }
    let path = readiness.secret_name_path.as_ref().filter(|path| text_at(path) != secret)?;
    Some(format!("names Secret {secret} in {path}"))
}

/// One namespace, or all namespaces with a prefix, such as `cluster-*`.
#[derive(Clone, Debug)]
pub struct Namespaces(pub String);

impl Namespaces {
    pub fn only(&self) -> Option<&str> {
        (!self.0.ends_with('*')).then_some(&self.0)
    }

    /// If `namespace` is itself a pattern, this says whether `self` contains every namespace that it matches.
    fn contains(&self, namespace: &str) -> bool {
        self.0.strip_suffix('*').map_or(namespace == self.0, |start| namespace.starts_with(start))
    }
}

/// The administrator's permission for sources to read other namespaces. `cluster-*` applies to all sources, and
/// `karmada=cluster-*` applies only to the sources in namespace `karmada`.
#[derive(Clone, Debug)]
pub struct Grant {
    to: Option<String>,
    namespaces: Namespaces,
}

impl Grant {
    pub fn allows(&self, source_namespace: &str, wanted: &Namespaces) -> bool {
        self.to.as_ref().is_none_or(|to| to == source_namespace) && self.namespaces.contains(&wanted.0)
    }
}

impl FromStr for Grant {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let (to, pattern) = text.split_once('=').map_or((None, text), |(to, pattern)| (Some(to), pattern));
        let sample = pattern.strip_suffix('*').map_or(pattern.into(), |start| format!("{start}a"));
        if text.is_empty() || (is_dns_label(&sample) && to.is_none_or(is_dns_label)) {
            return Ok(Self { to: to.map(Into::into), namespaces: Namespaces(pattern.into()) });
        }
        Err("write a namespace, a prefix such as cluster-*, or karmada=cluster-* for the sources in karmada alone")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use strum::IntoEnumIterator;

    use super::*;

    fn desired(preset: &str) -> DesiredSource {
        let spec = json!({"installRef": {"name": "demo"}, "provider": {"preset": preset}, "namespaces": ["fleet-*"]});
        DesiredSource::new(&KarmadaMemberSource::new("all", serde_json::from_value(spec).unwrap())).unwrap()
    }

    #[test]
    fn each_preset_finds_its_kubeconfig_and_no_other_secret() {
        let capi = |cluster: &str| json!({"cluster.x-k8s.io/cluster-name": cluster});
        let hive = |type_: &str| {
            json!({"hive.openshift.io/secret-type": type_,
                "hive.openshift.io/cluster-deployment-name": "edge1"})
        };
        let kamaji = |part: &str| json!({"kamaji.clastix.io/component": part, "kamaji.clastix.io/name": "edge1"});
        for (preset, name, labels, owner, expected) in [
            ("ClusterAPI", "edge1-kubeconfig", capi("edge1"), "", Some("edge1")),
            ("ClusterAPI", "edge10-kubeconfig", capi("edge1"), "", None),
            // EKS and GKE write this Secret. The source passes over it, because no Cluster has that name.
            ("ClusterAPI", "edge1-user-kubeconfig", capi("edge1-user"), "", Some("edge1-user")),
            ("ClusterAPI", "edge1-ca", capi("edge1"), "", None),
            ("ClusterAPI", "edge1-kubeconfig", json!({}), "", None),
            ("Hive", "edge1-0-x7k2p-admin-kubeconfig", hive("kubeconfig"), "", Some("edge1")),
            ("Hive", "adopted", json!({"hive.openshift.io/cluster-deployment-name": "edge1"}), "", Some("edge1")),
            ("Hive", "edge1-0-x7k2p-admin-password", hive("kubeadmincreds"), "", None),
            ("HyperShift", "edge1-admin-kubeconfig", json!({}), "HostedCluster", Some("edge1")),
            ("HyperShift", "edge1-admin-kubeconfig", json!({}), "TenantControlPlane", None),
            ("Kamaji", "edge1-admin-kubeconfig", kamaji("admin-kubeconfig"), "", Some("edge1")),
            ("Kamaji", "edge1-scheduler-kubeconfig", kamaji("scheduler-kubeconfig"), "", None),
            ("vcluster", "vc-edge1", json!({"app": "vcluster"}), "", Some("edge1")),
            ("vcluster", "edge1-certs", json!({"app": "vcluster"}), "", None),
            ("Rancher", "edge1-kubeconfig", capi("edge1"), "", Some("edge1")),
        ] {
            let found = |namespace: &str| {
                let owners = json!([{"apiVersion": "v", "kind": owner, "name": "edge1", "uid": "1"}]);
                let secret = json!({"name": name, "namespace": namespace, "labels": labels, "ownerReferences": owners});
                desired(preset).recognize(&serde_json::from_value(secret).unwrap()).map(|found| found.member)
            };
            assert_eq!((found("fleet-a").as_deref(), found("other")), (expected, None), "{preset} {name}");
        }
    }

    #[test]
    fn the_shipped_role_can_read_what_each_preset_asks() {
        let role = std::fs::read_to_string("deploy/rbac.yaml").unwrap();
        for Readiness { api_group, resource, .. } in
            Preset::iter().filter_map(|preset| PRESETS[&preset].readiness.as_ref())
        {
            assert!(
                role.contains(&format!("{{apiGroups: [{api_group}], resources: [{resource}], verbs: [get]}}")),
                "{api_group}"
            );
        }
    }

    #[test]
    fn a_cluster_is_awaited_until_its_object_says_ready() {
        let hive = |installed, secret| {
            json!({"spec": {"installed": installed,
                "clusterMetadata": {"adminKubeconfigSecretRef": {"name": secret}}}})
        };
        let capi = |status| {
            json!({"status": {"conditions": [{"type": "Paused", "status": "True"},
                {"type": "Ready", "status": status}]}})
        };
        for (preset, object, is_ready) in [
            ("Hive", hive(true, "this"), true),
            ("Hive", hive(false, "this"), false),
            ("Hive", hive(true, "a-later-attempt"), false),
            ("ClusterAPI", capi("True"), true),
            ("ClusterAPI", capi("False"), false),
            ("Kamaji", json!({"status": "odd"}), false),
        ] {
            assert_eq!(
                awaited(&desired(preset).provider.readiness.unwrap(), &object, "this").is_none(),
                is_ready,
                "{object}"
            );
        }
    }

    #[test]
    fn a_grant_allows_no_more_than_it_names() {
        for (grant, wanted, allowed) in [
            ("edge1", "edge1", true),
            ("edge1", "edge10", false),
            ("edge1", "edge1*", false),
            ("edge*", "edge1*", true),
            ("edge1*", "edge*", false),
            ("*", "*", true),
            ("", "*", false),
            ("karmada=edge*", "edge1", true),
            ("other=edge*", "edge1", false),
        ] {
            assert_eq!(
                grant.parse::<Grant>().unwrap().allows("karmada", &Namespaces(wanted.into())),
                allowed,
                "{grant} {wanted}"
            );
        }
        assert!(["a*b", "A", "=a", "a="].iter().all(|text| text.parse::<Grant>().is_err()));
    }
}
