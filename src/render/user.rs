//! Builds the objects inside Karmada behind a kubeconfig with limited rights.
//!
//! A client certificate cannot be revoked. So each user is a ServiceAccount, whose tokens end when it is deleted.

use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::api::rbac::v1::{ClusterRoleBinding, RoleRef};

use super::common::with_labels;
use super::rbac;
use crate::desired::SYSTEM_NAMESPACE;
use crate::object::{Id, Kind, Object, text_map};

/// This label holds the user's name. The objects lack the operator's `managed-by` label, so it never prunes them.
pub const USER_LABEL: &str = "karmada-install.io/user";

/// Karmada propagates nothing from its system namespace, so the account never reaches a member.
pub fn account_id(user: &str) -> Id {
    Kind::ServiceAccount.within(SYSTEM_NAMESPACE, format!("user-{user}"))
}

pub fn binding_id(user: &str) -> Id {
    Kind::ClusterRoleBinding.named(format!("karmada-install:user:{user}"))
}

pub fn account(user: &str) -> Object {
    let metadata = with_labels(text_map([(USER_LABEL, user)]));
    Object::typed(account_id(user), ServiceAccount { metadata, ..Default::default() })
}

pub fn binding(user: &str, cluster_role: &str) -> Object {
    let role_ref =
        RoleRef { api_group: rbac::GROUP.into(), kind: Kind::ClusterRole.name().into(), name: cluster_role.into() };
    let (metadata, subjects) =
        (with_labels(text_map([(USER_LABEL, user)])), Some(vec![rbac::service_account(&account_id(user))]));
    Object::typed(binding_id(user), ClusterRoleBinding { metadata, role_ref, subjects })
}
