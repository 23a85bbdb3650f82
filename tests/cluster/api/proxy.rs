//! Stands between the operator and the API server, and disturbs one request.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Method, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The write arrives, and is the last that this process makes.
    Crash,
    /// The write arrives, and its answer does not.
    LostReply,
    FailedRead(u16),
    SilentRead,
}

#[derive(Default)]
pub struct Traffic {
    /// With the number of the write, or of the read, that it hits.
    pub fault: Option<(Fault, usize)>,
    pub has_struck: bool,
    pub has_crashed: bool,
    /// Method, path and body of each write that was passed on, other than of the Lease and of Events.
    pub writes: Vec<(Method, String, Value)>,
    /// Of Secrets and claims.
    pub reads: usize,
}

impl Traffic {
    fn count(&mut self, method: &Method, path: &str, body: &[u8]) -> Option<Fault> {
        let is_about = |kinds: [&str; 2]| kinds.iter().any(|kind| path.contains(kind));
        let number = if method != Method::GET && !is_about(["/leases", "/events"]) && !path.contains("dryRun") {
            self.writes.push((method.clone(), path.into(), serde_json::from_slice(body).unwrap_or_default()));
            self.writes.len()
        } else if method == Method::GET && is_about(["/secrets", "/persistentvolumeclaims"]) && !path.contains("watch=")
        {
            self.reads += 1;
            self.reads
        } else {
            return None;
        };
        let hits = |fault| matches!(fault, Fault::Crash | Fault::LostReply) == (method != Method::GET);
        let (fault, _) = self.fault.filter(|(fault, at)| *at == number && hits(*fault))?;
        (self.has_struck, self.has_crashed) = (true, matches!(fault, Fault::Crash));
        Some(fault)
    }
}

pub struct Proxy {
    pub url: String,
    pub traffic: Arc<Mutex<Traffic>>,
    _stop: tokio::sync::oneshot::Sender<()>,
}

type Upstream = (reqwest::Client, String, Arc<Mutex<Traffic>>);

impl Proxy {
    /// `cluster` is a kubeconfig's.
    pub fn start(cluster: &Value, fault: Option<(Fault, usize)>) -> Self {
        let authority = BASE64_STANDARD.decode(cluster["certificate-authority-data"].as_str().unwrap()).unwrap();
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only(reqwest::Certificate::from_pem_bundle(&authority).unwrap());
        let traffic = Arc::new(Mutex::new(Traffic { fault, ..Traffic::default() }));
        let upstream = (client.build().unwrap(), cluster["server"].as_str().unwrap().to_owned(), traffic.clone());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, (stop, stopped)) =
            (format!("http://{}", listener.local_addr().unwrap()), tokio::sync::oneshot::channel());
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(relay).with_state(upstream)).into_future());
        std::thread::spawn(move || runtime.block_on(stopped));
        Self { url, traffic, _stop: stop }
    }
}

async fn relay(State((client, server, traffic)): State<Upstream>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let (path, body) = (head.uri.to_string(), axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default());
    if traffic.lock().has_crashed {
        return refusal(503);
    }
    let fault = traffic.lock().count(&head.method, &path, &body);
    match fault {
        Some(Fault::FailedRead(code)) => return refusal(code),
        Some(Fault::SilentRead) => return std::future::pending().await,
        _ => head.headers.remove("host"),
    };
    match client.request(head.method, format!("{server}{path}")).headers(head.headers).body(body).send().await {
        Ok(answer) if fault.is_none() => (answer.status(), Body::from_stream(answer.bytes_stream())).into_response(),
        _ => refusal(502),
    }
}

fn refusal(code: u16) -> Response {
    let status =
        json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": "injected"});
    (StatusCode::from_u16(code).unwrap(), axum::Json(status)).into_response()
}
