//! In the member: the ServiceAccounts whose tokens leave it.

use kube::core::ObjectMeta;
use serde_json::json;

use super::system;
use crate::desired::{CLUSTER_NAMESPACE, DesiredMember, MemberNames};
use crate::object::{Id, Kind, Object, text_map};
use crate::render::rbac::{self, READ, rule};

/// Karmada's proxy acts as this one. Karmada itself gives it its role, under the same name.
pub const IMPERSONATOR: &str = "karmada-impersonator";
pub const ESTIMATOR: &str = "scheduler-estimator";

pub fn token(account: &str) -> Id {
    Kind::Secret.within(CLUSTER_NAMESPACE, account)
}

pub fn objects(member: &DesiredMember) -> Vec<Object> {
    let admin = member.names.account();
    let mut objects = Vec::from_iter([&admin, IMPERSONATOR].into_iter().flat_map(account));
    let grant = |role, rules, name| rbac::grant(role, system(), rules, rbac::account(&token(name)));
    objects.extend(grant(admin_role(&member.names), rbac::everything(), &admin));
    if member.estimator.is_some() {
        let rules = vec![
            rule("", &["nodes", "pods", "resourcequotas"], READ),
            rule("apps", &["deployments", "replicasets"], READ),
        ];
        objects.extend(account(ESTIMATOR));
        objects.extend(grant(Kind::ClusterRole.named("karmada-install:scheduler-estimator"), rules, ESTIMATOR));
    }
    objects
}

fn admin_role(names: &MemberNames) -> Id {
    Kind::ClusterRole.named(format!("karmada-controller-manager:{}", names.account()))
}

/// The member fills the Secret with a token that lasts until the Secret is deleted.
fn account(name: &str) -> [Object; 2] {
    let annotations = Some(text_map([("kubernetes.io/service-account.name", name)]));
    [
        Object::new(Kind::ServiceAccount.within(CLUSTER_NAMESPACE, name), system(), json!({})),
        Object::new(
            token(name),
            ObjectMeta { annotations, ..system() },
            json!({"type": "kubernetes.io/service-account-token"}),
        ),
    ]
}
