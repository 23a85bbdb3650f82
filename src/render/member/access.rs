//! Builds the ServiceAccounts in a member whose tokens Karmada and the estimator use, and their roles.

use k8s_openapi::api::core::v1::Secret;
use kube::core::ObjectMeta;

use super::{service_account, system_metadata};
use crate::desired::{CLUSTER_NAMESPACE, DesiredMember, MemberNames};
use crate::object::{Id, Kind, Object, text_map};
use crate::render::common::text;
use crate::render::rbac::{self, READ, rule};

/// Karmada's proxy uses this ServiceAccount. Karmada itself creates its role, which has the same name.
pub const IMPERSONATOR: &str = "karmada-impersonator";
pub const ESTIMATOR: &str = "scheduler-estimator";

pub fn token(account: &str) -> Id {
    Kind::Secret.within(CLUSTER_NAMESPACE, account)
}

pub fn objects(member: &DesiredMember) -> Vec<Object> {
    let admin = member.names.account();
    let mut objects = Vec::from_iter([&admin, IMPERSONATOR].into_iter().flat_map(account_and_token));
    let grant = |role, rules, name| rbac::grant(role, system_metadata(), rules, rbac::service_account(&token(name)));
    objects.extend(grant(admin_role(&member.names), rbac::everything(), &admin));
    if member.estimator.is_some() {
        let rules = vec![
            rule("", &["nodes", "pods", "resourcequotas"], READ),
            rule("apps", &["deployments", "replicasets"], READ),
        ];
        objects.extend(account_and_token(ESTIMATOR));
        objects.extend(grant(Kind::ClusterRole.named("karmada-install:scheduler-estimator"), rules, ESTIMATOR));
    }
    objects
}

fn admin_role(names: &MemberNames) -> Id {
    Kind::ClusterRole.named(format!("karmada-controller-manager:{}", names.account()))
}

/// The member fills the Secret with a token that is valid until the Secret is deleted.
fn account_and_token(name: &str) -> [Object; 2] {
    let annotations = Some(text_map([("kubernetes.io/service-account.name", name)]));
    let metadata = ObjectMeta { annotations, ..system_metadata() };
    let secret = Secret { metadata, type_: text("kubernetes.io/service-account-token"), ..Default::default() };
    [service_account(Kind::ServiceAccount.within(CLUSTER_NAMESPACE, name)), Object::typed(token(name), secret)]
}
