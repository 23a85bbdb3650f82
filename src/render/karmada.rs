//! Builds the objects that an install needs in Karmada's API server.

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{RuleWithOperations, ValidatingWebhook, WebhookClientConfig};
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1 as apiextensions;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::{APIServiceSpec, ServiceReference};
use kube::core::ObjectMeta;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::common::{external_name_service, managed_metadata, text, texts};
use super::roles;
use crate::desired::{Desired, SYSTEM_NAMESPACE};
use crate::object::{Digest, Kind, Object, text_map};
use crate::release::Component;
use crate::release::crds::Crd;
use crate::release::webhooks::{DELETION_PROTECTED, Hook, MUTATING, VALIDATING};

/// This annotation of the system namespace holds the fingerprint of the keys that the data in etcd belongs to.
pub const KEYS_ANNOTATION: &str = "karmada-install.io/keys";

#[derive(Clone, Copy)]
pub struct Karmada<'a> {
    pub desired: &'a Desired,
    pub ca_certificate: &'a str,
    pub keys_fingerprint: Digest,
}

/// The spec of a CRD. Only `conversion` is typed, because the rest must stay as it is in Karmada's archive.
#[derive(Serialize)]
struct CrdSpec<'a> {
    #[serde(flatten)]
    rest: &'a Map<String, Value>,
    versions: &'a RawValue,
    conversion: apiextensions::CustomResourceConversion,
}

/// Both kinds of webhook configuration use this type. A mutating webhook has every field of a validating one.
#[derive(Serialize)]
struct WebhookConfiguration {
    webhooks: Vec<ValidatingWebhook>,
}

impl Karmada<'_> {
    pub fn namespace(self) -> Object {
        let annotations = Some(text_map([(KEYS_ANNOTATION, &self.keys_fingerprint.to_string())]));
        let mut metadata = ObjectMeta { annotations, ..managed_metadata() };
        // Deleting this namespace would never finish. That needs the aggregated APIs, whose Services are in it.
        metadata.labels.get_or_insert_default().insert(DELETION_PROTECTED.into(), "Always".into());
        Object::typed(Kind::Namespace.named(SYSTEM_NAMESPACE), Namespace { metadata, ..Default::default() })
    }

    /// Returns the roles, the webhook configurations and the Services of the aggregated APIs. The webhooks fail
    /// closed, so nobody can create a policy before they answer.
    pub fn base_objects(self) -> Vec<Object> {
        let mut objects = roles::all(self.desired);
        objects.push(self.webhooks(Kind::MutatingWebhooks, "mutating-config", "mutate", &MUTATING));
        objects.push(self.webhooks(Kind::ValidatingWebhooks, "validating-config", "validate", &VALIDATING));
        let backends = self.desired.components().filter(|component| !component.aggregated_apis().is_empty());
        objects.extend(backends.map(|component| {
            let spec = external_name_service(self.desired.names.host(component));
            Object::with_spec(Kind::Service.within(SYSTEM_NAMESPACE, component.name()), managed_metadata(), spec)
        }));
        objects
    }

    pub fn api_services(self, backend: Component) -> Vec<Object> {
        let service =
            ServiceReference { namespace: text(SYSTEM_NAMESPACE), name: text(backend.name()), port: Some(443) };
        let apis = backend.aggregated_apis().into_iter();
        apis.map(|api| {
            let spec = APIServiceSpec {
                group: text(api.group),
                version: text(api.version),
                group_priority_minimum: api.group_priority.cast_signed(),
                version_priority: api.version_priority.cast_signed(),
                service: Some(service.clone()),
                ca_bundle: self.ca_bundle(),
                insecure_skip_tls_verify: None,
            };
            let id = Kind::ApiService.named(format!("{}.{}", api.version, api.group));
            Object::with_spec(id, managed_metadata(), spec)
        })
        .collect()
    }

    pub fn crd(self, crd: &Crd) -> Object {
        let (url, ca_bundle) = (self.webhook_url("convert"), self.ca_bundle());
        let webhook = crd.needs_conversion.then(|| apiextensions::WebhookConversion {
            client_config: Some(apiextensions::WebhookClientConfig { url, ca_bundle, service: None }),
            conversion_review_versions: vec!["v1".into()],
        });
        let strategy = if crd.needs_conversion { "Webhook" } else { "None" }.into();
        let conversion = apiextensions::CustomResourceConversion { strategy, webhook };
        let metadata = ObjectMeta { annotations: crd.annotations.clone(), ..managed_metadata() };
        let spec = CrdSpec { rest: &crd.spec, versions: &crd.versions, conversion };
        Object::with_spec(Kind::Crd.named(&crd.name), metadata, spec)
    }

    fn webhooks(self, kind: Kind, name: &str, verb: &str, hooks: &[Hook]) -> Object {
        let webhooks = hooks.iter().map(|hook| self.webhook(verb, hook)).collect();
        Object::new(kind.named(name), managed_metadata(), WebhookConfiguration { webhooks })
    }

    fn webhook(self, verb: &str, hook: &Hook) -> ValidatingWebhook {
        let url = self.webhook_url(&format!("{verb}-{}", hook.subject));
        ValidatingWebhook {
            name: format!("{}.karmada.io", hook.name),
            client_config: WebhookClientConfig { url, ca_bundle: self.ca_bundle(), service: None },
            rules: Some(vec![RuleWithOperations {
                operations: texts(hook.operations),
                api_groups: texts(&[hook.group]),
                api_versions: texts(&["*"]),
                resources: texts(&[hook.resource]),
                scope: text(hook.scope),
            }]),
            object_selector: hook.label.map(has_label),
            failure_policy: text("Fail"),
            side_effects: hook.side_effects.into(),
            timeout_seconds: Some(hook.timeout_seconds.into()),
            admission_review_versions: vec!["v1".into()],
            ..Default::default()
        }
    }

    fn webhook_url(self, path: &str) -> Option<String> {
        Some(format!("{}/{path}", self.desired.names.url(Component::Webhook)))
    }

    fn ca_bundle(self) -> Option<ByteString> {
        Some(ByteString(self.ca_certificate.into()))
    }
}

fn has_label(key: &str) -> LabelSelector {
    let exists = LabelSelectorRequirement { key: key.into(), operator: "Exists".into(), values: None };
    LabelSelector { match_expressions: Some(vec![exists]), match_labels: None }
}
