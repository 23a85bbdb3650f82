//! Single requests, each under a deadline.

use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::params::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::{DynamicObject, ObjectMeta, Request, Resource};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::api::PRODUCT;
use crate::object::{Id, Kind, Object};
use crate::web;

const DEADLINE: Duration = Duration::from_secs(15);
const PROBE_DEADLINE: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action}: {message}")]
    Refused { action: String, code: u16, reason: String, message: String },
    #[error("cannot {action}: {cause}")]
    Unanswered { action: String, cause: String },
    #[error("{0} already exists and is not this install's; remove or rename it, or give the install another name")]
    Foreign(Id),
    #[error("{0} is still being deleted")]
    Terminating(Id),
}

impl Error {
    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Refused { reason, .. } if reason == wanted)
    }

    fn unanswered(action: String, error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Unanswered { action, cause: web::cause(error) }
    }
}

#[derive(Clone)]
pub struct Cluster {
    pub(super) client: kube::Client,
}

#[derive(Deserialize)]
struct WithMetadata {
    metadata: ObjectMeta,
}

impl Cluster {
    /// The cluster of the current kubeconfig, or the one that this pod runs in.
    pub async fn ambient() -> Result<Self, Error> {
        let config = kube::Config::infer().await;
        Self::new(
            config.map_err(|error| Error::Unanswered { action: "find a cluster".into(), cause: error.to_string() })?,
        )
    }

    /// Only for kubeconfigs of the operator's own making.
    pub async fn from_kubeconfig(text: &str) -> Result<Self, Error> {
        let failed = |error| Error::unanswered("read a kubeconfig".into(), &error);
        let kubeconfig = Kubeconfig::from_yaml(text).map_err(failed)?;
        let mut config =
            kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.map_err(failed)?;
        // A proxy from the environment cannot reach a Service, and a probe must not hide a 503 by retrying.
        config.proxy_url = None;
        config.default_retry = false;
        Self::new(config)
    }

    pub fn new(mut config: kube::Config) -> Result<Self, Error> {
        config.headers.push((http::header::USER_AGENT, http::HeaderValue::from_static(web::USER_AGENT)));
        config.connect_timeout = Some(DEADLINE);
        // The deadline of the lists that watches begin with. It must outlast a quiet watch, which ends after 290 s.
        config.read_timeout = Some(Duration::from_secs(320));
        config.reset_reader_on_write = true;
        let client = config.try_into().map_err(|error| Error::unanswered("make a client".into(), &error))?;
        Ok(Self { client })
    }

    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// `None` only when the API server itself says that the object does not exist.
    pub async fn get<T: DeserializeOwned>(&self, id: &Id) -> Result<Option<T>, Error> {
        found(self.send(format!("read {id}"), at(id).get(&id.name, &GetParams::default()), DEADLINE).await)
    }

    pub async fn metadata(&self, id: &Id) -> Result<Option<ObjectMeta>, Error> {
        let request = at(id).get_metadata(&id.name, &GetParams::default());
        found(self.send(format!("read {id}"), request, DEADLINE).await.map(|object: WithMetadata| object.metadata))
    }

    pub async fn list<T: DeserializeOwned>(&self, kind: Kind, namespace: &str, labels: &str) -> Result<Vec<T>, Error> {
        #[derive(Deserialize)]
        struct List<T> {
            items: Vec<T>,
        }
        let request = at(&kind.within(namespace, "")).list(&ListParams::default().labels(labels));
        let list: List<T> = self.send(format!("list {}", kind.resource().plural), request, DEADLINE).await?;
        Ok(list.items)
    }

    /// Fails if the object exists.
    pub async fn create(&self, object: &Object, dry_run: bool) -> Result<ObjectMeta, Error> {
        let params = PostParams { field_manager: Some(PRODUCT.into()), dry_run };
        self.write("create", &object.id, at(&object.id).create(&params, object.json.clone())).await
    }

    pub async fn apply(&self, object: &Object, dry_run: bool) -> Result<ObjectMeta, Error> {
        let params = PatchParams { dry_run, ..PatchParams::apply(PRODUCT).force() };
        let request = at(&object.id).patch_metadata(&object.id.name, &params, &Patch::Apply(RawValue::NULL));
        self.write("apply", &object.id, request.map(|request| request.map(|_| object.json.clone()))).await
    }

    /// A merge patch that lands only on the version of the object that `seen` describes.
    pub async fn amend(&self, id: &Id, seen: &ObjectMeta, mut patch: Value) -> Result<ObjectMeta, Error> {
        patch["metadata"]["resourceVersion"] = seen.resource_version.clone().into();
        let params = PatchParams { field_manager: Some(PRODUCT.into()), ..PatchParams::default() };
        self.write("update", id, at(id).patch_metadata(&id.name, &params, &Patch::Merge(patch))).await
    }

    /// Lands only on the version of the object that `seen` describes.
    pub async fn replace_status(
        &self,
        id: &Id,
        seen: &ObjectMeta,
        status: &impl serde::Serialize,
    ) -> Result<ObjectMeta, Error> {
        let metadata = ObjectMeta { resource_version: seen.resource_version.clone(), ..ObjectMeta::default() };
        let object = Object::new(id.clone(), metadata, serde_json::json!({"status": status}));
        let params = PostParams { field_manager: Some(PRODUCT.into()), ..PostParams::default() };
        self.write("write the status of", id, at(id).replace_subresource("status", &id.name, &params, object.json))
            .await
    }

    /// Deletes only the version of the object that `seen` describes.
    pub async fn delete(&self, id: &Id, seen: &ObjectMeta) -> Result<(), Error> {
        let preconditions = Preconditions { uid: seen.uid.clone(), resource_version: seen.resource_version.clone() };
        let request = at(id).delete(&id.name, &DeleteParams::background().preconditions(preconditions));
        found(self.send::<IgnoredAny>(format!("delete {id}"), request, DEADLINE).await)?;
        tracing::info!(object = %id, "deleted");
        Ok(())
    }

    /// Whether a GET of `path` succeeds now.
    pub async fn probe(&self, path: &str) -> Result<(), Error> {
        let request = http::Request::get(path).body(Vec::new()).map_err(kube::core::request::Error::BuildRequest);
        self.text(format!("get {path}"), request, PROBE_DEADLINE).await.map(drop)
    }

    /// Each `group/version` that clients find through discovery now.
    pub async fn discovered(&self) -> Result<Vec<String>, Error> {
        #[derive(Deserialize)]
        struct Groups {
            items: Vec<Group>,
        }
        #[derive(Deserialize)]
        struct Group {
            metadata: ObjectMeta,
            versions: Vec<Version>,
        }
        #[derive(Deserialize)]
        struct Version {
            version: String,
            freshness: Option<String>,
        }
        let request = http::Request::get("/apis")
            .header("accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList");
        let request = request.body(Vec::new()).map_err(kube::core::request::Error::BuildRequest);
        let groups: Groups = self.send("get /apis".into(), request, PROBE_DEADLINE).await?;
        let current = |group: Group| {
            let name = group.metadata.name.unwrap_or_default();
            let versions = group.versions.into_iter().filter(|version| version.freshness.as_deref() != Some("Stale"));
            versions.map(move |version| format!("{name}/{}", version.version))
        };
        Ok(groups.items.into_iter().flat_map(current).collect())
    }

    async fn write(&self, verb: &str, id: &Id, request: Built) -> Result<ObjectMeta, Error> {
        let written: WithMetadata = self.send(format!("{verb} {id}"), request, DEADLINE).await?;
        Ok(written.metadata)
    }

    /// Parses the answer here, because kube would log the text of one that it cannot parse, Secret or not.
    async fn send<T: DeserializeOwned>(&self, action: String, request: Built, deadline: Duration) -> Result<T, Error> {
        let text = self.text(action.clone(), request, deadline).await?;
        serde_json::from_str(&text)
            .map_err(|_| Error::Unanswered { action, cause: "the answer is not the object asked for".into() })
    }

    async fn text(&self, action: String, request: Built, deadline: Duration) -> Result<String, Error> {
        let answer = async { self.client.request_text(request.map_err(kube::Error::BuildRequest)?).await };
        match tokio::time::timeout(deadline, answer).await {
            Ok(Ok(text)) => Ok(text),
            Ok(Err(kube::Error::Api(status))) => {
                Err(Error::Refused { action, code: status.code, reason: status.reason, message: status.message })
            }
            Ok(Err(error)) => Err(Error::unanswered(action, &error)),
            Err(_) => Err(Error::Unanswered { action, cause: format!("no answer within {} s", deadline.as_secs()) }),
        }
    }
}

type Built = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

fn at(id: &Id) -> Request {
    Request::new(DynamicObject::url_path(&id.kind.resource(), id.namespace.as_deref()))
}

/// Goes by the reason, not the code: a proxy's 404 says nothing about the object.
fn found<T>(answer: Result<T, Error>) -> Result<Option<T>, Error> {
    match answer {
        Err(error) if error.is("NotFound") => Ok(None),
        other => other.map(Some),
    }
}
