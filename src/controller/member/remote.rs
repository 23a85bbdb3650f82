//! Creates a client for a member from its kubeconfig Secret.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;

use crate::api::{KarmadaMember, Reason};
use crate::cluster::Applier;
use crate::controller::context::Context;
use crate::controller::error::in_member;
use crate::controller::reach::connect;
use crate::kubeconfig::Endpoint;
use crate::object::{Digest, Id, Kind};
use crate::ownership::Owner;
use crate::progress::Error;

const DEFAULT_KEYS: [&str; 3] = ["value", "kubeconfig", "config"];

pub struct Remote {
    pub applier: Applier,
    pub endpoint: Endpoint,
    kubeconfig: Digest,
}

impl Remote {
    /// Returns the cached client, or creates a new one if the kubeconfig has changed.
    pub async fn open(
        context: &Context,
        id: &Id,
        member: &KarmadaMember,
        cached: &mut Option<Arc<Self>>,
    ) -> Result<Arc<Self>, Error> {
        let reference = &member.spec.kubeconfig_secret_ref;
        let name = &reference.name;
        let secret: Option<Secret> = context.host.get(&id.sibling(Kind::Secret, name)).await?;
        let data = secret.ok_or_else(|| Error::secret_missing(name, "kubeconfigSecretRef"))?.data.unwrap_or_default();
        let found = match &reference.key {
            Some(key) => data.get(key).ok_or(format!("it has no key {key}")),
            None => (DEFAULT_KEYS.iter().find_map(|key| data.get(*key)))
                .or(data.values().next().filter(|_| data.len() == 1))
                .ok_or(format!("it has none of the keys {}", DEFAULT_KEYS.join(", "))),
        };
        let message =
            |cause| format!("Secret {name} holds no kubeconfig: {cause}; correct it or spec.kubeconfigSecretRef.key");
        let bytes = &found.map_err(|cause| Error::stalled(Reason::InvalidSecret, message(cause)))?.0;

        let kubeconfig = Digest::of_bytes(bytes);
        if let Some(remote) = cached.as_ref().filter(|remote| remote.kubeconfig == kubeconfig) {
            return Ok(remote.clone());
        }
        let refused =
            |cause| Error::stalled(Reason::KubeconfigRefused, format!("the kubeconfig in Secret {name}: {cause}"));
        let (cluster, endpoint) = connect(context, bytes).await.map_err(refused)?;
        Ok(cached
            .insert(Arc::new(Self { applier: Applier::new(cluster, Owner::Claimant), endpoint, kubeconfig }))
            .clone())
    }

    /// Returns the UID of the namespace kube-system, which Karmada uses as the cluster's ID.
    pub async fn cluster_id(&self) -> Result<String, Error> {
        let system = self.applier.cluster.metadata(&Kind::Namespace.named("kube-system")).await.map_err(in_member)?;
        let absent = || Error::retry(Reason::Unreachable, "the member has no namespace kube-system yet");
        system.and_then(|namespace| namespace.uid).ok_or_else(absent)
    }
}
