//! Builds the RBAC objects in Karmada's API server: the components' roles, and the roles that Karmada's users expect.

use k8s_openapi::api::rbac::v1::PolicyRule;

use super::common::managed_metadata;
use super::rbac::{self, READ, rule};
use crate::desired::Desired;
use crate::object::{Kind, Object};
use crate::pki;
use crate::release::Component::{self, *};

const WRITE: &[&str] = &["create", "update", "patch", "delete", "deletecollection"];

pub fn all(desired: &Desired) -> Vec<Object> {
    // Members let the proxy impersonate only the users who are bound to such a role. `system:masters` is not enough.
    let proxy = vec![rule("cluster.karmada.io", &["clusters/proxy"], &["*"])];
    let mut objects = Vec::from(grant("cluster-proxy-admin", proxy, "system:admin"));
    objects.push(aggregated_role("karmada-view", "view", READ));
    objects.push(aggregated_role("karmada-edit", "edit", WRITE));
    for component in desired.components() {
        if let Some(rules) = rules(component) {
            let name = pki::user(component);
            objects.extend(grant(&name, rules, &name));
        }
    }
    objects
}

fn rules(component: Component) -> Option<Vec<PolicyRule>> {
    let clusters = rule("cluster.karmada.io", &["clusters"], READ);
    let secrets = rule("", &["secrets"], READ);
    let token_reviews = rule("authentication.k8s.io", &["tokenreviews"], &["create"]);
    let access_reviews = rule("authorization.k8s.io", &["subjectaccessreviews"], &["create"]);
    Some(match component {
        Etcd | ApiServer | KubeControllerManager | Estimator | Agent => return None,
        // The controller manager propagates every kind, and search proxies every kind. They get a role because a role
        // can be revoked, and membership of `system:masters` cannot.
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
            // Both components find the estimators through Services.
            rule("", &["services"], &["get"]),
            rule("", &["events"], &["create", "update", "patch"]),
            rule("coordination.k8s.io", &["leases"], &["get", "create", "update"]),
        ],
    })
}

fn namespaced_kinds(verbs: &[&str]) -> Vec<PolicyRule> {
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

/// Returns a ClusterRole that adds Karmada's namespaced kinds to the built-in role `aggregate_to`.
fn aggregated_role(name: &str, aggregate_to: &str, verbs: &[&str]) -> Object {
    let (mut metadata, label) = (managed_metadata(), format!("rbac.authorization.k8s.io/aggregate-to-{aggregate_to}"));
    metadata.labels.get_or_insert_default().insert(label, "true".into());
    rbac::role(Kind::ClusterRole.named(name), metadata, namespaced_kinds(verbs))
}

fn grant(role: &str, rules: Vec<PolicyRule>, user: &str) -> [Object; 2] {
    rbac::grant(Kind::ClusterRole.named(role), managed_metadata(), rules, rbac::user(user))
}
