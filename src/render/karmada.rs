//! The objects inside the Karmada API server.

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::core::ObjectMeta;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::roles;
use crate::api::{MANAGED_BY_LABEL, PRODUCT};
use crate::desired::{Desired, SYSTEM_NAMESPACE};
use crate::object::{Digest, Kind, Object, text_map, without_nulls};
use crate::release::Component;
use crate::release::crds::Crd;
use crate::release::webhooks::{DELETION_PROTECTED, Hook, MUTATING, VALIDATING};

/// On the system namespace: which keys the data belongs to.
pub const KEYS_ANNOTATION: &str = "karmada-install.io/keys";

#[derive(Clone, Copy)]
pub struct Karmada<'a> {
    pub desired: &'a Desired,
    pub ca_certificate: &'a str,
    pub keys_fingerprint: Digest,
}

impl Karmada<'_> {
    pub fn namespace(self) -> Object {
        let annotations = Some(text_map([(KEYS_ANNOTATION, &self.keys_fingerprint.to_string())]));
        let mut metadata = ObjectMeta { annotations, ..metadata() };
        // Its deletion could never finish: that needs the aggregated APIs, whose Services would go first.
        metadata.labels.get_or_insert_default().insert(DELETION_PROTECTED.into(), "Always".into());
        Object::new(Kind::Namespace.named(SYSTEM_NAMESPACE), metadata, json!({}))
    }

    /// Roles, Services and admission. The webhooks fail closed, so no policy can slip in before they answer.
    pub fn base_objects(self) -> Vec<Object> {
        let mut objects = roles::all(self.desired);
        objects.push(self.webhooks(Kind::MutatingWebhooks, "mutating-config", "mutate", &MUTATING));
        objects.push(self.webhooks(Kind::ValidatingWebhooks, "validating-config", "validate", &VALIDATING));
        let backends = self.desired.components().filter(|component| !component.aggregated_apis().is_empty());
        objects.extend(backends.map(|component| {
            let spec = json!({"type": "ExternalName", "externalName": self.desired.names.host(component)});
            Object::new(Kind::Service.within(SYSTEM_NAMESPACE, component.name()), metadata(), json!({"spec": spec}))
        }));
        objects
    }

    pub fn api_services(self, backend: Component) -> Vec<Object> {
        let apis = backend.aggregated_apis().into_iter();
        apis.map(|api| {
            let spec = json!({
                "group": api.group,
                "version": api.version,
                "groupPriorityMinimum": api.group_priority,
                "versionPriority": api.version_priority,
                "service": {"namespace": SYSTEM_NAMESPACE, "name": backend.name(), "port": 443},
                "caBundle": self.ca_bundle(),
            });
            Object::new(
                Kind::ApiService.named(format!("{}.{}", api.version, api.group)),
                metadata(),
                json!({"spec": spec}),
            )
        })
        .collect()
    }

    pub fn crd(self, crd: &Crd) -> Object {
        #[derive(Serialize)]
        struct Fields<S> {
            spec: S,
        }
        #[derive(Serialize)]
        struct Spec<'a> {
            #[serde(flatten)]
            rest: &'a Map<String, Value>,
            versions: &'a RawValue,
            conversion: Value,
        }
        let conversion = if crd.needs_conversion {
            json!({"strategy": "Webhook", "webhook": {"clientConfig": self.webhook_client("convert"), "conversionReviewVersions": ["v1"]}})
        } else {
            json!({"strategy": "None"})
        };
        let metadata = ObjectMeta { annotations: crd.annotations.clone(), ..metadata() };
        Object::new(
            Kind::Crd.named(&crd.name),
            metadata,
            Fields { spec: Spec { rest: &crd.spec, versions: &crd.versions, conversion } },
        )
    }

    fn webhooks(self, kind: Kind, name: &str, verb: &str, hooks: &[Hook]) -> Object {
        let hooks = hooks.iter().map(|hook| {
            json!({
                "name": format!("{}.karmada.io", hook.name),
                "clientConfig": self.webhook_client(&format!("{verb}-{}", hook.subject)),
                "rules": [{
                    "operations": hook.operations,
                    "apiGroups": [hook.group],
                    "apiVersions": ["*"],
                    "resources": [hook.resource],
                    "scope": hook.scope,
                }],
                "objectSelector": hook.label.map(|key| json!({"matchExpressions": [{"key": key, "operator": "Exists"}]})),
                "failurePolicy": "Fail",
                "sideEffects": hook.side_effects,
                "timeoutSeconds": hook.timeout_seconds,
                "admissionReviewVersions": ["v1"],
            })
        });
        Object::new(kind.named(name), metadata(), json!({"webhooks": without_nulls(hooks.collect())}))
    }

    fn webhook_client(self, path: &str) -> Value {
        json!({"url": format!("{}/{path}", self.desired.names.url(Component::Webhook)), "caBundle": self.ca_bundle()})
    }

    fn ca_bundle(self) -> String {
        BASE64_STANDARD.encode(self.ca_certificate)
    }
}

pub(super) fn metadata() -> ObjectMeta {
    ObjectMeta { labels: Some(text_map([(MANAGED_BY_LABEL, PRODUCT)])), ..ObjectMeta::default() }
}
