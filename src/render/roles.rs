//! RBAC inside Karmada: what each component may do, and the roles that Karmada's users expect.

use serde_json::{Value, json};

use super::karmada::metadata;
use super::rbac::{self, READ, rule};
use crate::desired::Desired;
use crate::object::{Kind, Object};
use crate::pki;
use crate::release::Component::{self, *};

const WRITE: &[&str] = &["create", "update", "patch", "delete", "deletecollection"];

pub fn all(desired: &Desired) -> Vec<Object> {
    let mut objects = vec![
        // Members let the proxy impersonate only those who are bound to such a role, `system:masters` or not.
        role("cluster-proxy-admin", None, vec![rule("cluster.karmada.io", &["clusters/proxy"], &["*"])]),
        binding("cluster-proxy-admin", "system:admin"),
        role("karmada-view", Some("view"), namespaced_kinds(READ)),
        role("karmada-edit", Some("edit"), namespaced_kinds(WRITE)),
    ];
    for component in desired.components() {
        if let Some(rules) = rules(component) {
            let name = pki::user(component);
            objects.extend([role(&name, None, rules), binding(&name, &name)]);
        }
    }
    objects
}

fn rules(component: Component) -> Option<Vec<Value>> {
    let clusters = rule("cluster.karmada.io", &["clusters"], READ);
    let secrets = rule("", &["secrets"], READ);
    let token_reviews = rule("authentication.k8s.io", &["tokenreviews"], &["create"]);
    let access_reviews = rule("authorization.k8s.io", &["subjectaccessreviews"], &["create"]);
    Some(match component {
        Etcd | ApiServer | KubeControllerManager | Estimator | Agent => return None,
        // One propagates every kind, the other proxies every kind. Unlike `system:masters`, a role can be revoked.
        ControllerManager | Search => rbac::everything(),
        AggregatedApiServer => vec![secrets, token_reviews, access_reviews],
        MetricsAdapter => vec![clusters, secrets, token_reviews, access_reviews],
        Webhook => vec![
            rule("config.karmada.io", &["resourceinterpretercustomizations"], READ),
            rule("policy.karmada.io", &["federatedresourcequotas"], READ),
            rule("policy.karmada.io", &["federatedresourcequotas/status"], &["update", "patch"]),
        ],
        Scheduler | Descheduler => vec![
            clusters,
            rule(
                "work.karmada.io",
                &[
                    "resourcebindings",
                    "resourcebindings/status",
                    "clusterresourcebindings",
                    "clusterresourcebindings/status",
                ],
                &["get", "list", "watch", "update", "patch"],
            ),
            // To find estimators.
            rule("", &["services"], &["get"]),
            rule("", &["events"], &["create", "update", "patch"]),
            rule("coordination.k8s.io", &["leases"], &["get", "create", "update"]),
        ],
    })
}

fn namespaced_kinds(verbs: &[&str]) -> Vec<Value> {
    vec![
        rule(
            "autoscaling.karmada.io",
            &["cronfederatedhpas", "cronfederatedhpas/status", "federatedhpas", "federatedhpas/status"],
            verbs,
        ),
        rule(
            "multicluster.x-k8s.io",
            &["serviceexports", "serviceexports/status", "serviceimports", "serviceimports/status"],
            verbs,
        ),
        rule(
            "networking.karmada.io",
            &[
                "multiclusteringresses",
                "multiclusteringresses/status",
                "multiclusterservices",
                "multiclusterservices/status",
            ],
            verbs,
        ),
        rule("policy.karmada.io", &["overridepolicies", "propagationpolicies"], verbs),
        rule("work.karmada.io", &["resourcebindings", "resourcebindings/status", "works", "works/status"], verbs),
    ]
}

fn role(name: &str, part_of: Option<&str>, rules: Vec<Value>) -> Object {
    let mut metadata = metadata();
    let aggregation = part_of.map(|role| (format!("rbac.authorization.k8s.io/aggregate-to-{role}"), "true".into()));
    metadata.labels.get_or_insert_default().extend(aggregation);
    Object::new(Kind::ClusterRole.named(name), metadata, json!({"rules": rules}))
}

fn binding(role: &str, user: &str) -> Object {
    rbac::binding(Kind::ClusterRoleBinding.named(role), metadata(), rbac::user(user))
}
