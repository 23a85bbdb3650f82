//! Creates a client for a member from its kubeconfig Secret.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use parking_lot::Mutex;

use crate::api::{KubeconfigRef, Reason};
use crate::cluster::{Applier, Place, Receipts};
use crate::controller::context::Context;
use crate::controller::error::in_member;
use crate::controller::reach::{connect, ensure_token_is_accepted};
use crate::kubeconfig::Endpoint;
use crate::object::{Digest, Id, Kind};
use crate::ownership::Owner;
use crate::pki::files;
use crate::progress::{Error, Outcome, Progress, waiting};
use crate::render::member::access;

const DEFAULT_KEYS: [&str; 3] = ["value", "kubeconfig", "config"];

pub struct Remote {
    pub applier: Applier,
    pub endpoint: Endpoint,
    kubeconfig: Digest,
    accepted_token: Mutex<Option<Digest>>,
}

impl Remote {
    /// Returns the cached client, or creates a new one if the kubeconfig has changed.
    pub async fn open(
        context: &Context,
        id: &Id,
        reference: &KubeconfigRef,
        cached: &mut Option<Arc<Self>>,
        receipts: &Arc<Receipts>,
    ) -> Result<Arc<Self>, Error> {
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
        let (applier, accepted_token) =
            (Applier::new(cluster, Owner::Claimant, Place::Member, receipts), Mutex::default());
        Ok(cached.insert(Arc::new(Self { applier, endpoint, kubeconfig, accepted_token })).clone())
    }

    /// Returns the UID of the namespace kube-system, which Karmada uses as the cluster's ID.
    pub async fn cluster_id(&self) -> Result<String, Error> {
        let system = self.applier.cluster.metadata(&Kind::Namespace.named("kube-system")).await.map_err(in_member)?;
        let absent = || Error::retry(Reason::Unreachable, "the member has no namespace kube-system yet");
        system.and_then(|namespace| namespace.uid).ok_or_else(absent)
    }

    /// Reads a ServiceAccount's token. Retries briefly, because the member needs a moment to fill a new Secret.
    pub async fn token(&self, account: &str) -> Outcome<String> {
        let id = access::token(account);
        for attempt in 1..=8 {
            let secret: Option<Secret> = self.applier.cluster.get(&id).await.map_err(in_member)?;
            if let Some(token) = files(secret.as_ref()).remove("token") {
                return Ok(Progress::Done(token));
            }
            tokio::time::sleep(Duration::from_millis(15 * attempt)).await;
        }
        waiting(Reason::Joining, format!("waiting for the member's controller manager to put a token into {id}"))
    }

    /// Tries the token as Karmada will use it. While the Cluster is ready, each token is tried only once.
    pub async fn try_token(&self, context: &Context, token: &str, is_cluster_ready: bool) -> Result<(), Error> {
        let digest = Some(Digest::of(&token));
        if is_cluster_ready && *self.accepted_token.lock() == digest {
            return Ok(());
        }
        let unusable = |cause| Error::stalled(Reason::TokenRefused, format!("the member's token is unusable: {cause}"));
        let (client, _) = connect(context, self.endpoint.kubeconfig(token).as_bytes()).await.map_err(unusable)?;
        ensure_token_is_accepted(&client).await?;
        *self.accepted_token.lock() = digest;
        Ok(())
    }
}
