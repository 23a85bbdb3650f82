//! Builds the HTTP client for an API server from kube's parts. kube's own builder takes no other TLS settings.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Uri};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::Config;
use kube::client::ConfigExt;
use kube::client::retry::RetryPolicy;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use secrecy::ExposeSecret;
use tower::retry::RetryLayer;
use tower::{BoxError, Service, ServiceBuilder};

use super::client::DEADLINE;
use crate::{tls, web};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The text quotes nothing of the kubeconfig.
    #[error("{0}")]
    Unusable(&'static str),
    #[error(transparent)]
    Kube(#[from] kube::Error),
}

pub fn client(mut config: Config) -> Result<kube::Client, Error> {
    config.headers.push((http::header::USER_AGENT, HeaderValue::from_static(web::USER_AGENT)));
    let tls = tls_config(&mut config)?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let Some(proxy) = config.proxy_url.clone() else { return over(tcp, tls, &config) };
    match proxy.scheme_str() {
        Some("socks5" | "socks5h") => over(SocksV5::new(proxy, tcp), tls, &config),
        Some("http" | "https") => over(tunnel(&proxy, with_tls(tcp, tls.clone(), &config)?), tls, &config),
        _ => Err(Error::Unusable("the proxy's URL must begin with http://, https:// or socks5://")),
    }
}

/// kube keeps the cases that need no change: a plugin's certificate, the system's CAs, and a pod's CA file.
fn tls_config(config: &mut Config) -> Result<ClientConfig, Error> {
    let user = &mut config.auth_info;
    let certificate = read(user.client_certificate_data.take().as_deref(), user.client_certificate.take())?;
    let key = read(user.client_key_data.take().as_ref().map(ExposeSecret::expose_secret), user.client_key.take())?;
    let trusted = config.root_cert.as_mut().filter(|_| config.root_cert_file.is_none()).map(std::mem::take);

    let mut tls = config.rustls_client_config()?;
    if let Some(trusted) = trusted.filter(|_| !config.accept_invalid_certs) {
        tls.dangerous().set_certificate_verifier(tls::Verifier::new(trusted.into_iter().map(Into::into).collect()));
    }
    if let Some(certificate) = certificate {
        let identity = tls::identity(&certificate, &key.unwrap_or_default()).map_err(Error::Unusable)?;
        tls.client_auth_cert_resolver = Arc::new(identity);
    }
    Ok(tls)
}

fn read(inline: Option<&str>, path: Option<String>) -> Result<Option<Vec<u8>>, Error> {
    let content = match (inline.filter(|text| !text.is_empty()), path.filter(|path| !path.is_empty())) {
        (Some(encoded), _) => BASE64_STANDARD.decode(encoded.split_whitespace().collect::<String>()).ok(),
        (None, Some(path)) => std::fs::read(path).ok(),
        (None, None) => return Ok(None),
    };
    content
        .map(Some)
        .ok_or(Error::Unusable("the client certificate or its key is not valid base64, or not a readable file"))
}

fn tunnel<C>(proxy: &Uri, connector: C) -> Tunnel<C> {
    let login = proxy.authority().and_then(|authority| authority.as_str().rsplit_once('@'));
    let header = login.and_then(|(login, _)| {
        let decoded = Vec::from_iter(percent_encoding::percent_decode_str(login));
        HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(decoded))).ok()
    });
    header.into_iter().fold(Tunnel::new(proxy.clone(), connector), Tunnel::with_auth)
}

fn with_tls<C>(connector: C, tls: ClientConfig, config: &Config) -> Result<HttpsConnector<C>, Error> {
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = ServerName::try_from(name).map_err(|_| Error::Unusable("tls-server-name is not a host's name"))?;
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    Ok(builder.enable_http1().wrap_connector(connector))
}

fn over<C>(connector: C, tls: ClientConfig, config: &Config) -> Result<kube::Client, Error>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let mut connector = TimeoutConnector::new(with_tls(connector, tls, config)?);
    connector.set_connect_timeout(Some(DEADLINE));
    // This also limits the first list of a watch. It must be longer than a quiet watch, which ends after 290 s.
    connector.set_read_timeout(Some(Duration::from_secs(320)));
    connector.set_write_timeout(config.write_timeout);
    connector.set_reset_reader_on_write(true);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.default_retry.then(|| RetryLayer::new(RetryPolicy::server_retry())))
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector));
    Ok(kube::Client::new(service, &config.default_namespace))
}
