//! Single requests to an API server. Each request has a deadline.

use std::time::Duration;

use http_body_util::BodyExt;
use k8s_openapi::api::authentication::v1::{TokenRequest, TokenRequestStatus};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::params::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::subresource::LogParams;
use kube::core::{ObjectMeta, Request, Status};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::{limited, transport};
use crate::api::PRODUCT;
use crate::kubeconfig::ValidKubeconfig;
use crate::object::{Id, Kind, Object, to_json};
use crate::progress::NameInUse;
use crate::{memory, web};

pub(super) const DEADLINE: Duration = Duration::from_secs(15);
pub(super) const PROBE_DEADLINE: Duration = Duration::from_secs(3);
const PAGE: u32 = 250;
const MAX_PAGES: usize = 400;
const MAX_LIST: usize = 128 << 20;
const MAX_LOG_LINES: i64 = 5000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action}: {message}")]
    Refused { action: String, code: u16, reason: String, message: String },
    #[error("cannot {action}: {cause}")]
    Unanswered { action: String, cause: String },
    #[error("{}", NameInUse::Foreign(.0.clone()))]
    Foreign(Id),
    #[error("{}", NameInUse::Terminating(.0.clone()))]
    Terminating(Id),
}

impl Error {
    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Refused { reason, .. } if reason == wanted)
    }

    pub fn has_code(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }

    /// Whether another writer was first. The next reconcile reads the new version, so a single conflict is not
    /// reported.
    pub fn is_lost_race(&self) -> bool {
        self.is("Conflict") || self.is("AlreadyExists")
    }

    fn unanswered(action: String, error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Unanswered { action, cause: web::cause(error) }
    }
}

#[derive(Clone)]
pub struct Cluster {
    client: kube::Client,
}

#[derive(Deserialize)]
struct WithMetadata {
    metadata: ObjectMeta,
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: kube::core::ListMeta,
    items: Option<Vec<T>>,
}

impl<T> Page<T> {
    /// Returns the objects, and the token of the next page if there is one.
    fn split(self) -> (Vec<T>, Option<String>) {
        (self.items.unwrap_or_default(), self.metadata.continue_.filter(|token| !token.is_empty()))
    }
}

impl Cluster {
    /// The cluster of the current kubeconfig, or the one that this pod runs in.
    pub async fn ambient() -> Result<Self, Error> {
        let config = kube::Config::infer().await;
        Self::new(
            config.map_err(|error| Error::Unanswered { action: "find a cluster".into(), cause: error.to_string() })?,
        )
    }

    /// Use this only for kubeconfigs that the operator generated.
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

    /// kube's own errors are dropped, because they may quote the kubeconfig.
    pub async fn from_validated(kubeconfig: &ValidKubeconfig) -> Result<Self, &'static str> {
        let config = kubeconfig.config();
        // If the administrator allows `exec`, creating the client runs a program, which can block.
        let made = tokio::task::spawn_blocking(|| transport::client(config));
        match tokio::time::timeout(DEADLINE, made).await {
            Ok(Ok(Ok(client))) => Ok(Self { client }),
            Ok(Ok(Err(transport::Error::Unusable(cause)))) => Err(cause),
            _ => Err("its certificates or credentials cannot be loaded"),
        }
    }

    pub fn new(config: kube::Config) -> Result<Self, Error> {
        Ok(Self {
            client: transport::client(config).map_err(|error| Error::unanswered("make a client".into(), &error))?,
        })
    }

    pub fn client(&self) -> kube::Client {
        limited::client(self.client.clone())
    }

    /// Returns `None` only when the API server itself says that the object does not exist.
    pub async fn get<T: DeserializeOwned>(&self, id: &Id) -> Result<Option<T>, Error> {
        optional(self.send(format!("read {id}"), url_of(id).get(&name(id), &GetParams::default()), DEADLINE).await)
    }

    pub async fn metadata(&self, id: &Id) -> Result<Option<ObjectMeta>, Error> {
        let request = url_of(id).get_metadata(&name(id), &GetParams::default());
        optional(self.send(format!("read {id}"), request, DEADLINE).await.map(|object: WithMetadata| object.metadata))
    }

    /// An empty `namespace` means all namespaces, as it does in Kubernetes.
    pub async fn list<T: DeserializeOwned>(&self, kind: Kind, namespace: &str, labels: &str) -> Result<Vec<T>, Error> {
        self.select(kind, namespace, ListParams::default().labels(labels)).await
    }

    pub async fn select<T: DeserializeOwned>(
        &self,
        kind: Kind,
        namespace: &str,
        params: ListParams,
    ) -> Result<Vec<T>, Error> {
        self.pages(&kind.within(namespace, ""), params, Request::list).await
    }

    pub async fn list_metadata(
        &self,
        kind: Kind,
        namespace: &str,
        params: ListParams,
    ) -> Result<Vec<ObjectMeta>, Error> {
        let objects = self.pages(&kind.within(namespace, ""), params, Request::list_metadata).await?;
        Ok(objects.into_iter().map(|object: WithMetadata| object.metadata).collect())
    }

    /// Lists one page from all namespaces, and returns the token of the next page. The first page's token is empty.
    pub async fn page<T: DeserializeOwned>(
        &self,
        kind: &Kind,
        token: String,
    ) -> Result<(Vec<T>, Option<String>), Error> {
        self.one_page(kind, &token, Request::list).await
    }

    /// Like `page`, but without the content of the objects.
    pub async fn metadata_page(&self, kind: &Kind, token: String) -> Result<(Vec<ObjectMeta>, Option<String>), Error> {
        let (objects, next) = self.one_page::<WithMetadata>(kind, &token, Request::list_metadata).await?;
        Ok((objects.into_iter().map(|object| object.metadata).collect(), next))
    }

    async fn one_page<T: DeserializeOwned>(
        &self,
        kind: &Kind,
        token: &str,
        request: fn(&Request, &ListParams) -> BuiltRequest,
    ) -> Result<(Vec<T>, Option<String>), Error> {
        let request = request(&url_of(&kind.named("")), &ListParams::default().limit(PAGE).continue_token(token));
        self.send(format!("list {}", kind.plural()), request, DEADLINE).await.map(Page::split)
    }

    async fn pages<T: DeserializeOwned>(
        &self,
        collection: &Id,
        params: ListParams,
        request: fn(&Request, &ListParams) -> BuiltRequest,
    ) -> Result<Vec<T>, Error> {
        let (action, mut params, mut all) =
            (format!("list {}", collection.kind.plural()), params.limit(PAGE), Vec::new());
        let mut size = 0;
        for _ in 0..MAX_PAGES {
            let text = self.text(action.clone(), request(&url_of(collection), &params), DEADLINE).await?;
            size += text.len();
            if size > MAX_LIST {
                break;
            }
            let objects;
            (objects, params.continue_token) = parse::<Page<T>>(action.clone(), &text)?.split();
            all.extend(objects);
            if params.continue_token.is_none() {
                return Ok(all);
            }
            // Check the memory after each page. Otherwise many small pages could use more than one large page may.
            memory::ensure_room_to_keep(0).map_err(|error| Error::unanswered(action.clone(), &error))?;
        }
        Err(Error::Unanswered {
            action,
            cause: format!("there are more than {} objects or {} MiB", PAGE as usize * MAX_PAGES, MAX_LIST >> 20),
        })
    }

    /// Fails if the object exists.
    pub async fn create(&self, object: &Object, dry_run: bool) -> Result<ObjectMeta, Error> {
        Ok(self.create_as::<WithMetadata>(object, dry_run).await?.metadata)
    }

    /// Like `create`, but returns the whole object as it was stored.
    pub async fn create_as<T: DeserializeOwned>(&self, object: &Object, dry_run: bool) -> Result<T, Error> {
        let params = PostParams { field_manager: Some(PRODUCT.into()), dry_run };
        self.send(format!("create {}", object.id), url_of(&object.id).create(&params, object.json.clone()), DEADLINE)
            .await
    }

    pub async fn apply(&self, object: &Object, dry_run: bool) -> Result<ObjectMeta, Error> {
        self.write("apply", &object.id, apply_request(object, dry_run, Request::patch_metadata)).await
    }

    /// Returns the whole object as an apply would store it, and changes nothing.
    pub async fn apply_as_dry_run<T: DeserializeOwned>(&self, object: &Object) -> Result<T, Error> {
        self.send(format!("apply {}", object.id), apply_request(object, true, Request::patch), DEADLINE).await
    }

    /// Sends a merge patch, which fails if the object has changed since `seen` was read.
    pub async fn patch(&self, id: &Id, seen: &ObjectMeta, mut patch: Value) -> Result<ObjectMeta, Error> {
        patch["metadata"]["resourceVersion"] = seen.resource_version.clone().into();
        self.merge(id, patch, false).await
    }

    pub async fn merge(&self, id: &Id, patch: Value, dry_run: bool) -> Result<ObjectMeta, Error> {
        let params = PatchParams { field_manager: Some(PRODUCT.into()), dry_run, ..PatchParams::default() };
        self.write("update", id, url_of(id).patch_metadata(&name(id), &params, &Patch::Merge(patch))).await
    }

    /// Replaces the status. This fails if the object has changed since `seen` was read.
    pub async fn replace_status(
        &self,
        id: &Id,
        seen: &ObjectMeta,
        status: &impl serde::Serialize,
    ) -> Result<ObjectMeta, Error> {
        let metadata = ObjectMeta { resource_version: seen.resource_version.clone(), ..ObjectMeta::default() };
        let object = Object::new(id.clone(), metadata, serde_json::json!({"status": status}));
        let params = PostParams { field_manager: Some(PRODUCT.into()), ..PostParams::default() };
        self.write("write the status of", id, url_of(id).replace_subresource("status", &name(id), &params, object.json))
            .await
    }

    /// Sends a merge patch of the status, which fails if the object has changed since `seen` was read.
    pub async fn patch_status(&self, id: &Id, seen: &ObjectMeta, status: Value) -> Result<ObjectMeta, Error> {
        let patch = serde_json::json!({"metadata": {"resourceVersion": seen.resource_version}, "status": status});
        let params = PatchParams { field_manager: Some(PRODUCT.into()), ..PatchParams::default() };
        let request = url_of(id).patch_subresource("status", &name(id), &params, &Patch::Merge(patch));
        self.write("write the status of", id, request).await
    }

    /// Deletes the object that has this name now, if `is_ours` accepts it.
    pub async fn delete_if(&self, id: &Id, is_ours: impl Fn(&ObjectMeta) -> bool) -> Result<(), Error> {
        match self.metadata(id).await?.filter(|live| live.deletion_timestamp.is_none() && is_ours(live)) {
            Some(live) => self.delete(id, &ObjectMeta { resource_version: None, ..live }).await,
            None => Ok(()),
        }
    }

    /// Deletes the object, with the UID and the resource version of `seen` as preconditions.
    pub async fn delete(&self, id: &Id, seen: &ObjectMeta) -> Result<(), Error> {
        let preconditions = Preconditions { uid: seen.uid.clone(), resource_version: seen.resource_version.clone() };
        self.send_delete(id, DeleteParams::background().preconditions(preconditions)).await
    }

    /// Deletes the pod with this UID. This also shortens the grace period of a pod that is already being deleted.
    pub async fn delete_within(&self, pod: &Id, uid: Option<String>, seconds: u32) -> Result<(), Error> {
        let preconditions = Preconditions { uid, resource_version: None };
        self.send_delete(pod, DeleteParams::background().preconditions(preconditions).grace_period(seconds)).await
    }

    async fn send_delete(&self, id: &Id, params: DeleteParams) -> Result<(), Error> {
        let request = url_of(id).delete(&name(id), &params);
        optional(self.send::<IgnoredAny>(format!("delete {id}"), request, DEADLINE).await)?;
        tracing::info!(object = %id, "deleted");
        Ok(())
    }

    /// Asks for a token of the ServiceAccount. The server may shorten its lifetime.
    pub async fn request_token(&self, account: &Id, lifetime: Duration) -> Result<TokenRequestStatus, Error> {
        let body = to_json(&serde_json::json!({"spec": {"expirationSeconds": lifetime.as_secs()}}));
        let request = url_of(account).create_subresource("token", &name(account), &PostParams::default(), body);
        let answer: TokenRequest = self.send(format!("get a token for {account}"), request, DEADLINE).await?;
        answer.status.ok_or(Error::Unanswered {
            action: format!("get a token for {account}"),
            cause: "the answer has none".into(),
        })
    }

    /// Returns the end of a container's log, from its current or its previous run.
    pub async fn log(&self, pod: &Id, container: &str, previous: bool) -> Result<bytes::Bytes, Error> {
        let params = LogParams {
            container: Some(container.into()),
            previous,
            timestamps: true,
            tail_lines: Some(MAX_LOG_LINES),
            ..LogParams::default()
        };
        self.text(format!("read the log of {pod}"), url_of(pod).logs(&name(pod), &params), DEADLINE).await
    }

    /// Whether a GET of `path` succeeds now.
    pub async fn probe(&self, path: &str) -> Result<(), Error> {
        self.text(format!("get {path}"), get(path, "*/*"), PROBE_DEADLINE).await.map(drop)
    }

    async fn write(&self, verb: &str, id: &Id, request: BuiltRequest) -> Result<ObjectMeta, Error> {
        let written: WithMetadata = self.send(format!("{verb} {id}"), request, DEADLINE).await?;
        Ok(written.metadata)
    }

    pub(super) async fn send<T: DeserializeOwned>(
        &self,
        action: String,
        request: BuiltRequest,
        deadline: Duration,
    ) -> Result<T, Error> {
        parse(action.clone(), &self.text(action, request, deadline).await?)
    }

    async fn text(&self, action: String, request: BuiltRequest, deadline: Duration) -> Result<bytes::Bytes, Error> {
        let answer = async {
            let (head, body) = self.client.send(limited::request(request?)?.map(Into::into)).await?.into_parts();
            let body = limited::body(body, false).collect().await?.to_bytes();
            Ok::<_, limited::BoxError>((head.status, body))
        };
        match tokio::time::timeout(deadline, answer).await {
            Ok(Ok((code, body))) if code.is_success() => Ok(body),
            Ok(Ok((code, body))) => {
                let status = serde_json::from_slice(&body).ok().filter(|status: &Status| !status.message.is_empty());
                // Any other body is probably a proxy's error page, which does not belong in a status.
                let (reason, message) = status.map_or((String::new(), code.to_string()), |status| {
                    (web::shortened(&status.reason), web::shortened(&status.message))
                });
                Err(Error::Refused { action, code: code.as_u16(), reason, message })
            }
            Ok(Err(error)) => Err(Error::unanswered(action, &*error)),
            Err(_) => Err(Error::Unanswered { action, cause: format!("no answer within {} s", deadline.as_secs()) }),
        }
    }
}

/// Replies are parsed here, because kube logs a reply that it cannot parse, even if the reply is a Secret.
fn parse<T: DeserializeOwned>(action: String, text: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(text)
        .map_err(|_| Error::Unanswered { action, cause: "the answer is not the object asked for".into() })
}

type BuiltRequest = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

/// The object is serialized already, so its JSON replaces the empty body that kube builds the request with.
fn apply_request(
    object: &Object,
    dry_run: bool,
    build: fn(&Request, &str, &PatchParams, &Patch<()>) -> BuiltRequest,
) -> BuiltRequest {
    let params = PatchParams { dry_run, ..PatchParams::apply(PRODUCT).force() };
    Ok(build(&url_of(&object.id), &name(&object.id), &params, &Patch::Apply(()))?.map(|_| object.json.clone()))
}

pub(super) fn get(path: &str, accept: &str) -> BuiltRequest {
    http::Request::get(path).header("accept", accept).body(Vec::new()).map_err(kube::core::request::Error::BuildRequest)
}

fn url_of(id: &Id) -> Request {
    let namespace = Some(id.namespace()).filter(|name| !name.is_empty());
    let namespace = namespace.map_or(String::new(), |name| format!("/namespaces/{}", segment(name)));
    Request::new(format!("{}{namespace}/{}", api_path(id.kind.api_version()), segment(id.kind.plural())))
}

pub(super) fn api_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", segment(group), segment(version)),
        None => format!("/api/{}", segment(api_version)),
    }
}

fn name(id: &Id) -> String {
    segment(&id.name)
}

/// Escapes a path segment. Names also come from members and interpreter scripts, and must not alter the rest of the
/// URL.
pub(super) fn segment(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Turns NotFound into `None`. It checks the reason, not the code, because a proxy's 404 says nothing about the object.
fn optional<T>(answer: Result<T, Error>) -> Result<Option<T>, Error> {
    match answer {
        Err(error) if error.is("NotFound") => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
pub mod tests {
    use serde_json::json;

    use super::*;

    /// An API server that answers every request with `reply(method, path)`. If that is `None`, it answers NotFound.
    pub async fn mock(reply: impl Fn(&str, &str) -> Option<Value> + Clone + Send + Sync + 'static) -> Cluster {
        let handle = async move |method: http::Method, uri: http::Uri| match reply(method.as_str(), uri.path()) {
            Some(reply) => (http::StatusCode::OK, reply.to_string()),
            None => (http::StatusCode::NOT_FOUND, json!({"reason": "NotFound", "message": "not found"}).to_string()),
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handle)).into_future());
        Cluster::new(kube::Config::new(url.parse().unwrap())).unwrap()
    }

    #[tokio::test]
    async fn a_server_cannot_make_a_url_or_a_kind_huge() {
        let endless = mock(|_, _| Some(json!({"metadata": {"continue": "x".repeat(65_000)}}))).await;
        let error = endless.list::<Value>(Kind::Pod, "", "").await.unwrap_err().to_string();
        assert!(error.contains("its URL is longer than 32 KiB"), "{error}");

        let kind =
            |name: String| json!({"name": name, "kind": "A", "namespaced": true, "singularName": "", "verbs": []});
        let kinds = json!({"groupVersion": "v1", "resources": [kind("a".repeat(60_000)), kind("as".into())]});
        let served = mock(move |_, _| Some(kinds.clone())).await.serves("v1").await.unwrap();
        assert_eq!(Vec::from_iter(served.iter().map(|served| served.kind.plural())), ["as"]);
    }
}
