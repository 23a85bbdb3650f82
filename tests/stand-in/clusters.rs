//! Serves the Cluster API by forwarding each request to a CRD in another group. That CRD's default status is Ready.

use axum::Router;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use http_body_util::BodyExt;
use serde_json::json;

const SERVED: &str = "cluster.karmada.io/v1alpha1";
const STORED: &str = "stand-in.karmada.io/v1alpha1";

pub fn routes(client: kube::Client) -> Router {
    // This server cannot serve watches, so it omits the verbs that the garbage collector looks for.
    let clusters = json!({"name": "clusters", "singularName": "cluster", "kind": "Cluster", "namespaced": false, "verbs": ["get", "list", "patch"]});
    let discovery =
        json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": SERVED, "resources": [clusters]});
    Router::new()
        .route(&format!("/apis/{SERVED}"), get(axum::Json(discovery)))
        .route(&format!("/apis/{SERVED}/{{*rest}}"), any(forward))
        .with_state(client)
}

async fn forward(State(client): State<kube::Client>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = String::from_utf8_lossy(&body.collect().await.unwrap().to_bytes()).replace(SERVED, STORED);
    let is_list = head.method == http::Method::GET && head.uri.path().ends_with("/clusters");
    let mut request = http::Request::builder().method(head.method).uri(head.uri.to_string().replace(SERVED, STORED));
    if let Some(type_) = head.headers.get("content-type") {
        request = request.header("content-type", type_);
    }
    let (head, body) = client.send(request.body(body.into_bytes().into()).unwrap()).await.unwrap().into_parts();
    let body = String::from_utf8_lossy(&body.collect().await.unwrap().to_bytes()).replace(STORED, SERVED);
    // Until a test creates the CRD, there are no Clusters.
    if is_list && head.status == http::StatusCode::NOT_FOUND {
        return axum::Json(json!({"apiVersion": SERVED, "kind": "ClusterList", "metadata": {}, "items": []}))
            .into_response();
    }
    Response::builder().status(head.status).header("content-type", "application/json").body(body.into()).unwrap()
}
