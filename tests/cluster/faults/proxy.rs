//! A proxy that injects faults between the operator and real servers: etcd, and the API servers of the host, Karmada
//! and a member.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use axum::body::Body;
use bytes::Bytes;
use futures::SinkExt;
use futures::channel::mpsc;
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch};
use parking_lot::{Mutex, MutexGuard};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::sync::{oneshot, watch};
use tokio_rustls::TlsAcceptor;

use super::traffic::{Failure, Fault, Traffic, Write};

/// What the proxy does with watch events.
#[derive(Clone, Copy, PartialEq)]
pub enum Watches {
    Live,
    /// Events are dropped. When this mode ends, the watch fails as expired, like a watch that fell too far behind.
    Dropped,
    /// All earlier events are sent again, as if the API server lagged behind.
    Replayed,
}

/// The certificates that the proxy presents to the operator and to the real server.
pub enum Certificates {
    None,
    /// A serving certificate and its key. The proxy forwards the client's token.
    Pem(Vec<u8>),
    /// The names of Secrets. They are read for each connection, because the operator creates and rotates them.
    Secrets {
        serving: &'static str,
        client: &'static str,
    },
}

pub struct Proxy {
    shared: Arc<Shared>,
    runtime: Handle,
    _stop: oneshot::Sender<()>,
}

struct Shared {
    traffic: Mutex<Traffic>,
    watches: watch::Sender<Watches>,
    /// Writes are forwarded one at a time, so that a crash always happens between two writes.
    write_lock: tokio::sync::Mutex<()>,
    secrets: kube::Api<Secret>,
}

struct Route {
    name: &'static str,
    upstream: String,
    certificates: Certificates,
    shared: Arc<Shared>,
}

impl Proxy {
    pub fn start(namespace: &str) -> Self {
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let secrets = kube::Api::namespaced(runtime.block_on(kube::Client::try_default()).unwrap(), namespace);
        let watches = watch::Sender::new(Watches::Live);
        let shared = Arc::new(Shared { traffic: Mutex::default(), watches, write_lock: ().into(), secrets });
        let (handle, (stop, stopped)) = (runtime.handle().clone(), oneshot::channel());
        std::thread::spawn(move || runtime.block_on(stopped));
        Self { shared, runtime: handle, _stop: stop }
    }

    /// Listens on `address` and forwards to the URL `upstream`. Returns the address that was bound.
    pub fn open(&self, name: &'static str, address: &str, upstream: &str, certificates: Certificates) -> String {
        let listener = self.runtime.block_on(TcpListener::bind(address)).unwrap();
        let route = Arc::new(Route { name, upstream: upstream.into(), certificates, shared: self.shared.clone() });
        let address = listener.local_addr().unwrap().to_string();
        self.runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(route.clone().serve(stream));
            }
        });
        address
    }

    /// After each injected fault, annotates the resources that are not Ready, so that the operator retries at once.
    pub fn skip_backoff(&self) {
        let shared = self.shared.clone();
        self.runtime.spawn(async move {
            let mut touched_at = 0;
            loop {
                tokio::time::sleep(Duration::from_millis(300)).await;
                let injected = shared.traffic.lock().injected.len();
                if std::mem::replace(&mut touched_at, injected) != injected {
                    for kind in ["KarmadaInstall", "KarmadaMember", "KarmadaPromotion", "KarmadaBackup"] {
                        let _ = shared.touch(kind, injected).await;
                    }
                }
            }
        });
    }

    pub fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.shared.traffic.lock()
    }

    pub fn set_watches(&self, watches: Watches) {
        self.shared.watches.send_replace(watches);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let mut traffic = self.traffic();
        traffic.operator = None;
        if std::thread::panicking() {
            eprintln!("the last injected faults of {:?}: {:#?}", traffic.fault, traffic.injected.rchunks(20).next());
        }
    }
}

impl Route {
    async fn serve(self: Arc<Self>, stream: TcpStream) -> Result<()> {
        stream.set_nodelay(true)?;
        // The proxy does not verify the server's certificate. The tests without a proxy do that.
        let client = reqwest::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true);
        let (serving, client) = match &self.certificates {
            Certificates::None => (None, client),
            Certificates::Pem(pem) => (Some(pem.clone()), client),
            Certificates::Secrets { serving, client: own } => {
                (Some(self.pem(serving).await?), client.identity(reqwest::Identity::from_pem(&self.pem(own).await?)?))
            }
        };
        let client = client.build()?;
        let relay = hyper::service::service_fn(|request| self.relay(&client, request));
        let http = hyper::server::conn::http1::Builder::new();
        let Some(pem) = serving else { return Ok(http.serve_connection(TokioIo::new(stream), relay).await?) };
        let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![CertificateDer::from_pem_slice(&pem)?], PrivateKeyDer::from_pem_slice(&pem)?)?;
        let stream = TlsAcceptor::from(Arc::new(tls)).accept(stream).await?;
        Ok(http.serve_connection(TokioIo::new(stream), relay).await?)
    }

    async fn pem(&self, secret: &str) -> Result<Vec<u8>> {
        let data = self.shared.secrets.get(secret).await?.data.context("the Secret is empty")?;
        Ok([&*data["tls.crt"].0, &data["tls.key"].0].concat())
    }

    /// Forwards one request. Returning an error breaks the connection.
    async fn relay(&self, client: &reqwest::Client, request: Request<Incoming>) -> Result<Response<Body>> {
        let Shared { traffic, write_lock, .. } = &*self.shared;
        let ((mut head, body), injected) = (request.into_parts(), traffic.lock().injected.len());
        let (uri, body) = (head.uri.to_string(), body.collect().await?.to_bytes());
        // Karmada's controllers also reach the member through this proxy. Their requests get no faults.
        let is_from_operator =
            head.headers.get("user-agent").is_none_or(|agent| agent.as_bytes().starts_with(b"karmada-install"));
        let write = Write::of(self.name, &head.method, &uri, &body).filter(|_| is_from_operator);
        let failure = match () {
            () if uri.contains("/leases") && traffic.lock().is_cut_off => Some(Failure::NoReply),
            () if is_from_operator && head.method == Method::GET => traffic.lock().fail_read(self.name, &uri),
            () => write.as_ref().and_then(|write| traffic.lock().refuse_write(write)),
        };
        match failure {
            Some(Failure::Code(code)) => {
                return Ok(Response::builder().status(code).body(status(code).to_string().into())?);
            }
            Some(Failure::NoReply) => std::future::pending().await,
            Some(Failure::BrokenConnection) => bail!("injected"),
            None => head.headers.remove("host"),
        };

        let request = client.request(head.method, format!("{}{uri}", self.upstream)).headers(head.headers).body(body);
        let answer = match write {
            None => request.send().await?,
            Some(write) => {
                let _write_guard = write_lock.lock().await;
                {
                    let mut traffic = traffic.lock();
                    ensure!(
                        traffic.fault != Some(Fault::Crash) || traffic.injected.len() == injected,
                        "the operator that sent this write was killed"
                    );
                    traffic.written_at.push(Instant::now());
                }
                let answer = request.send().await?;
                ensure!(!answer.status().is_success() || traffic.lock().record_write(write), "injected");
                answer
            }
        };
        let mut response = Response::builder().status(answer.status());
        response.headers_mut().context("bad answer")?.clone_from(answer.headers());
        if !uri.contains("watch=") || !answer.status().is_success() {
            return Ok(response.body(Body::from_stream(answer.bytes_stream()))?);
        }
        let (events, body) = mpsc::channel(0);
        tokio::spawn(self.shared.clone().relay_events(answer, events));
        Ok(response.body(Body::from_stream(body))?)
    }
}

impl Shared {
    async fn touch(&self, kind: &str, injected: usize) -> Result<()> {
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("karmada-install.io", "v1alpha1", kind));
        let (client, namespace) = (self.secrets.clone().into_client(), self.secrets.namespace().unwrap_or_default());
        let resources = kube::Api::<DynamicObject>::namespaced_with(client, namespace, &kind);
        let patch = Patch::Merge(json!({"metadata": {"annotations": {"kubernetes.io/strikes": injected.to_string()}}}));
        for resource in resources.list(&Default::default()).await? {
            if resource.data["status"]["conditions"][0]["status"] == "False" {
                resources.patch(&resource.name_any(), &Default::default(), &patch).await?;
            }
        }
        Ok(())
    }

    async fn relay_events(
        self: Arc<Self>,
        mut answer: reqwest::Response,
        mut events: mpsc::Sender<Result<Bytes>>,
    ) -> Result<()> {
        let (mut watches, mut history) = (self.watches.subscribe(), Vec::new());
        let mut now = *watches.borrow();
        loop {
            tokio::select! {
                chunk = answer.chunk() => {
                    let chunk = chunk?.context("the watch has ended")?;
                    if now != Watches::Dropped {
                        history.extend_from_slice(&chunk);
                        events.send(Ok(chunk)).await?;
                    }
                }
                _ = watches.changed() => {
                    if std::mem::replace(&mut now, *watches.borrow()) == Watches::Dropped {
                        let expired = json!({"type": "ERROR", "object": status(410)});
                        return Ok(events.send(Ok(format!("{expired}\n").into())).await?);
                    }
                    for event in history.split_inclusive(|byte| *byte == b'\n').filter(|_| now == Watches::Replayed) {
                        events.send(Ok(event.to_vec().into())).await?;
                        self.traffic.lock().replayed_events += 1;
                        // Give the operator time to start a reconcile for each event.
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        }
    }
}

fn status(code: u16) -> serde_json::Value {
    let reason = (code == 409).then_some("Conflict");
    json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": reason.unwrap_or_default(), "message": format!("injected {code}")})
}
