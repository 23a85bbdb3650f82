//! Grants and revokes the access behind `karmada-install kubeconfig --user`.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use k8s_openapi::api::authentication::v1::TokenRequestStatus;
use k8s_openapi::api::rbac::v1::ClusterRoleBinding;
use kube::core::ObjectMeta;

use crate::cluster::Cluster;
use crate::object::{Id, Kind, label};
use crate::progress::NameInUse;
use crate::render::user::{self, USER_LABEL};

/// Returns a new token. The user's earlier tokens stay valid, so all of them must be for the same role.
pub async fn grant(karmada: &Cluster, name: &str, role: &str, lifetime: Duration) -> Result<TokenRequestStatus> {
    ensure!(
        karmada.metadata(&Kind::ClusterRole.named(role)).await?.is_some(),
        "--cluster-role: Karmada has no ClusterRole {role}; create it, or use view, edit or admin"
    );
    let (account_id, binding_id) = (user::account_id(name), user::binding_id(name));
    let (mut account, binding) = (own(karmada, &account_id, name).await?, own(karmada, &binding_id, name).await?);
    match karmada.get::<ClusterRoleBinding>(&binding_id).await?.map(|binding| binding.role_ref.name) {
        Some(bound) if bound != role => bail!(
            "{name} already has the ClusterRole {bound}; end that access first with --user {name} --revoke, or choose another name"
        ),
        Some(_) => {}
        // An interrupted revocation has left the account. Its old tokens must not get the new rights.
        None => {
            if let Some(stale) = account.take() {
                karmada.delete(&account_id, &stale).await?;
            }
        }
    }
    if account.is_none() {
        karmada.create(&user::account(name), false).await?;
    }
    if binding.is_none() {
        karmada.create(&user::binding(name, role), false).await?;
    }
    Ok(karmada.request_token(&account_id, lifetime).await?)
}

/// The binding goes first. That ends the rights at once, whereas the API server remembers a valid token for ten seconds.
pub async fn revoke(karmada: &Cluster, name: &str) -> Result<()> {
    let mut existed = false;
    for id in [user::binding_id(name), user::account_id(name)] {
        if let Some(live) = own(karmada, &id, name).await? {
            karmada.delete(&id, &live).await?;
            existed = true;
        }
    }
    ensure!(existed, "--user: {name} has no access to revoke; check the name, and the install");
    Ok(())
}

/// Reads the object's metadata. Fails if this command did not create the object for the user `name`.
async fn own(karmada: &Cluster, id: &Id, name: &str) -> Result<Option<ObjectMeta>> {
    match karmada.metadata(id).await? {
        Some(live) if label(&live, USER_LABEL) != Some(name) => Err(NameInUse::Foreign(id.clone()).into()),
        live => Ok(live),
    }
}
