//! Simulates the API servers of many empty clusters, for the benchmark of a large fleet. Each token has its own cluster.
//!
//! It serves what a join and Karmada's status checks need. It validates nothing, and its watches report no change.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, Method, StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::{Value, json};

const RBAC: &str = "rbac.authorization.k8s.io";
/// The kinds that Karmada reads or writes in an empty cluster, and whether each is in the group [`RBAC`].
const KINDS: [(&str, bool); 5] =
    [("Namespace", false), ("Node", false), ("Pod", false), ("ClusterRole", true), ("ClusterRoleBinding", true)];

/// The objects by token and path.
type Objects = Arc<Mutex<BTreeMap<(String, String), Value>>>;

pub fn routes() -> Router {
    let version = json!({"groupVersion": format!("{RBAC}/v1"), "version": "v1"});
    let group = json!({"name": RBAC, "versions": [version], "preferredVersion": version});
    Router::new()
        .route("/readyz", get("ok"))
        .route("/version", get(Json(json!({"major": "1", "minor": "34", "gitVersion": "v1.34.0"}))))
        .route("/api", get(Json(json!({"kind": "APIVersions", "versions": ["v1"]}))))
        .route("/apis", get(Json(json!({"apiVersion": "v1", "kind": "APIGroupList", "groups": [group]}))))
        .route("/api/v1", get(Json(resources(false))))
        .route(&format!("/apis/{RBAC}/v1"), get(Json(resources(true))))
        .fallback(serve)
        .with_state(Objects::default())
}

fn plural(kind: &str) -> String {
    kind.to_lowercase() + "s"
}

fn api_version(is_rbac: bool) -> String {
    if is_rbac { format!("{RBAC}/v1") } else { "v1".into() }
}

fn resources(is_rbac: bool) -> Value {
    let verbs = ["create", "get", "list", "update", "watch"];
    let resources = KINDS.iter().filter(|(_, in_rbac)| *in_rbac == is_rbac).map(|(kind, _)| {
        json!({"name": plural(kind), "singularName": "", "kind": kind, "namespaced": *kind == "Pod", "verbs": verbs})
    });
    json!({"kind": "APIResourceList", "groupVersion": api_version(is_rbac), "resources": Vec::from_iter(resources)})
}

async fn serve(State(objects): State<Objects>, method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let token = headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let Some(token) = token else { return failure(StatusCode::UNAUTHORIZED, "Unauthorized") };
    let (path, query, mut objects) = (uri.path(), uri.query().unwrap_or_default(), objects.lock());
    let key = |path: &str| (token.to_owned(), path.to_owned());
    if method != Method::GET {
        let Ok(change) = serde_json::from_slice::<Value>(&body) else {
            return failure(StatusCode::BAD_REQUEST, "BadRequest");
        };
        let name = change["metadata"]["name"].as_str().filter(|_| method == Method::POST);
        let stored = objects.entry(key(&name.map_or(path.into(), |name| format!("{path}/{name}")))).or_default();
        write(stored, &change, token);
        return Json(&*stored).into_response();
    }
    // After this answer, Karmada's client sends an ordinary list instead.
    if query.contains("sendInitialEvents") {
        return failure(StatusCode::BAD_REQUEST, "BadRequest");
    }
    if query.contains("watch=true") {
        let silence = Body::from_stream(futures::stream::pending::<Result<Bytes, Infallible>>());
        return ([("content-type", "application/json")], silence).into_response();
    }
    if let Some((kind, is_rbac)) = KINDS.iter().find(|(kind, _)| path.ends_with(&format!("/v1/{}", plural(kind)))) {
        // `0` is the character after `/`.
        let items = objects.range(key(&format!("{path}/"))..key(&format!("{path}0"))).map(|(_, object)| object);
        let items = Vec::from_iter(items.filter(|object| object["kind"] == *kind));
        let (version, kind) = (api_version(*is_rbac), format!("{kind}List"));
        let list = json!({"apiVersion": version, "kind": kind, "metadata": {"resourceVersion": "1"}, "items": items});
        return Json(list).into_response();
    }
    match objects.get(&key(path)) {
        Some(object) => Json(object).into_response(),
        None if path == "/api/v1/namespaces/kube-system" => Json(json!({"metadata": {"uid": token}})).into_response(),
        None => failure(StatusCode::NOT_FOUND, "NotFound"),
    }
}

/// Treats every write as a merge patch. A ServiceAccount's token is the cluster's own.
fn write(stored: &mut Value, change: &Value, token: &str) {
    json_patch::merge(stored, change);
    let manager = json!({"manager": "karmada-install", "operation": "Apply", "fieldsV1": {}});
    json_patch::merge(stored, &json!({"metadata": {"uid": token, "resourceVersion": "1", "managedFields": [manager]}}));
    if stored["type"] == "kubernetes.io/service-account-token" {
        stored["data"]["token"] = BASE64_STANDARD.encode(token).into();
    }
}

fn failure(code: StatusCode, reason: &str) -> Response {
    let status = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code.as_u16(), "reason": reason, "message": reason,
    });
    (code, Json(status)).into_response()
}
