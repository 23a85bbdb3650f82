//! Replaces Karmada's programs in tests when the real ones are not available. The file name selects the component.
//!
//! The stand-in rejects unknown flags, serves TLS with the mounted certificate, and logs in with its kubeconfig. It
//! answers health, discovery and admission requests. As the aggregated API server, it also stores Clusters. Tests that
//! need more run on real Karmada.

mod clusters;
mod flags;
mod members;

use std::collections::BTreeMap;
use std::net::{Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::extract::Path;
use axum::routing::{get, post};
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::config::Kubeconfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut arguments = std::env::args();
    let component = arguments
        .next()
        .and_then(|path| Some(path.rsplit_once("karmada-")?.1.to_owned()))
        .context("unknown program")?;
    if component == "interpreter" {
        return serve_tls(Router::new().route("/", post(interpret)), "/tls/tls.crt", "/tls/tls.key", "8443").await;
    }
    if component == "members" {
        let port = arguments.next().context("a port is required")?;
        return serve_tls(members::routes(), "tls.crt", "tls.key", &port).await;
    }
    let accepted = flags::accepted(std::fs::read_to_string("/release")?.trim(), &component);
    let mut given = BTreeMap::new();
    for argument in arguments {
        if argument == "--help" {
            println!("a stand-in for karmada-{component}, with the flags {accepted:?}");
            return Ok(());
        }
        let (name, value) = argument.trim_start_matches("--").split_once('=').context("a flag without a value")?;
        ensure!(accepted.contains(&name), "unknown flag: --{name}");
        if name.ends_with("file") || name.ends_with("config") {
            std::fs::read(value).with_context(|| format!("--{name}={value}"))?;
        }
        given.insert(name.to_owned(), value.to_owned());
    }
    // Process 1 of a container ignores a signal that it does not handle.
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    tokio::select! {
        result = run(&component, &given) => result,
        _ = terminate.recv() => Ok(()),
    }
}

async fn run(component: &str, given: &BTreeMap<String, String>) -> Result<()> {
    let flag = |name: &str| given.get(name).with_context(|| format!("--{name} is required"));
    let client = log_in(flag(if component == "agent" { "karmada-kubeconfig" } else { "kubeconfig" })?).await?;

    let health = Router::new().route("/healthz", get("ok"));
    let (routes, certificate, key) = match component {
        "controller-manager" | "scheduler" | "descheduler" | "scheduler-estimator" | "agent" => {
            let listener = listen(flag("health-probe-bind-address")?.trim_start_matches(':')).await?;
            return Ok(axum::serve(listener, health).await?);
        }
        "webhook" => {
            let routes = Router::new()
                .route("/readyz/", get("ok"))
                .route("/convert", post(convert))
                .route("/{hook}", post(admit));
            (routes, format!("{}/tls.crt", flag("cert-dir")?), format!("{}/tls.key", flag("cert-dir")?))
        }
        _ => {
            let routes = health
                .route("/livez", get("ok"))
                .route("/readyz", get("ok"))
                .route("/apis/{group}/{version}", get(discover))
                .merge(clusters::routes(client));
            (routes, flag("tls-cert-file")?.clone(), flag("tls-private-key-file")?.clone())
        }
    };
    serve_tls(routes, &certificate, &key, flag("secure-port")?).await
}

async fn serve_tls(routes: Router, certificate: &str, key: &str, port: &str) -> Result<()> {
    let chain = vec![CertificateDer::from_pem_file(certificate)?];
    let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(key)?)?;
    let listener = Tls { listener: listen(port).await?, acceptor: Arc::new(tls).into(), handshakes: JoinSet::new() };
    Ok(axum::serve(listener, routes).await?)
}

async fn log_in(kubeconfig: &str) -> Result<kube::Client> {
    let config = kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(kubeconfig)?, &Default::default()).await?;
    let client = kube::Client::try_from(config)?;
    let reviews = kube::Api::<SelfSubjectReview>::all(client.clone());
    for _ in 0..60 {
        // An anonymous client may not create a SelfSubjectReview, so success proves that the login works.
        match tokio::time::timeout(Duration::from_secs(2), reviews.create(&Default::default(), &Default::default()))
            .await
        {
            Ok(Ok(_)) => return Ok(client),
            failure => eprintln!("cannot log in: {failure:?}"),
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    bail!("cannot log in")
}

async fn listen(port: &str) -> Result<TcpListener> {
    Ok(TcpListener::bind((Ipv6Addr::UNSPECIFIED, port.parse()?)).await?)
}

async fn discover(Path((group, version)): Path<(String, String)>) -> axum::Json<Value> {
    json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": format!("{group}/{version}"), "resources": []}).into()
}

async fn admit(axum::Json(review): axum::Json<Value>) -> axum::Json<Value> {
    answer(&review, json!({"allowed": true}))
}

async fn convert(axum::Json(mut review): axum::Json<Value>) -> axum::Json<Value> {
    let mut objects = review["request"]["objects"].take();
    for object in objects.as_array_mut().into_iter().flatten() {
        object["apiVersion"] = review["request"]["desiredAPIVersion"].clone();
    }
    answer(&review, json!({"convertedObjects": objects, "result": {"status": "Success"}}))
}

/// Acts as a user's interpreter webhook. An object depends on the objects in its `spec.needs`, in its own namespace.
async fn interpret(axum::Json(review): axum::Json<Value>) -> axum::Json<Value> {
    let mut needs = review["request"]["object"]["spec"]["needs"].clone();
    needs
        .as_array_mut()
        .into_iter()
        .flatten()
        .for_each(|need| need["namespace"] = review["request"]["namespace"].clone());
    answer(&review, json!({"successful": true, "dependencies": needs}))
}

fn answer(review: &Value, mut response: Value) -> axum::Json<Value> {
    response["uid"] = review["request"]["uid"].clone();
    json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}).into()
}

struct Tls {
    listener: TcpListener,
    acceptor: TlsAcceptor,
    /// The handshakes run side by side, so that a slow client delays no other.
    handshakes: JoinSet<std::io::Result<(TlsStream<TcpStream>, SocketAddr)>>,
}

impl axum::serve::Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            tokio::select! {
                accepted = self.listener.accept() => {
                    let acceptor = self.acceptor.clone();
                    self.handshakes.spawn(async move {
                        let (stream, address) = accepted?;
                        stream.set_nodelay(true)?;
                        Ok((tokio::time::timeout(Duration::from_secs(30), acceptor.accept(stream)).await??, address))
                    });
                }
                Some(ended) = self.handshakes.join_next() => {
                    if let Ok(Ok(connection)) = ended {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}
