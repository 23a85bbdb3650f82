//! Helpers for HTTP clients and servers that do not use the Kubernetes API.

use std::error::Error;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::sign::SingleCertAndKey;
use tokio::net::TcpListener;

use crate::{memory, tls};

/// Trusts the system's CAs, including `SSL_CERT_FILE`. The public CAs are built in, because the image has none.
pub fn client() -> reqwest::ClientBuilder {
    let roots =
        webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().filter_map(|root| reqwest::Certificate::from_der(root).ok());
    reqwest::Client::builder().tls_certs_merge(roots).user_agent(USER_AGENT)
}

/// Also trusts `extra`. Go's rules then apply, so that a server can use one of these as its own certificate.
pub fn client_trusting(
    mut extra: Vec<CertificateDer<'static>>,
    identity: Option<SingleCertAndKey>,
) -> reqwest::ClientBuilder {
    if extra.is_empty() && identity.is_none() {
        return client();
    }
    extra.extend(rustls_native_certs::load_native_certs().certs);
    extra.extend_from_slice(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    let config = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config =
        config.with_safe_default_protocol_versions().expect("the default provider supports the default versions");
    let config = config.dangerous().with_custom_certificate_verifier(tls::Verifier::new(extra));
    let config = match identity {
        Some(identity) => config.with_client_cert_resolver(Arc::new(identity)),
        None => config.with_no_client_auth(),
    };
    reqwest::Client::builder().tls_backend_preconfigured(config).user_agent(USER_AGENT)
}

pub const USER_AGENT: &str = concat!("karmada-install/", env!("CARGO_PKG_VERSION"));

/// The last error in the chain. HTTP libraries put the useful text there, such as "connection refused".
pub fn cause(error: &(dyn Error + 'static)) -> String {
    shortened(&std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string())
}

/// Truncates text from a server to a length that suits a log line or a status.
pub fn shortened(text: &str) -> String {
    text[..text.floor_char_boundary(4096)].to_owned()
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error(transparent)]
    Memory(#[from] memory::Exhausted),
    #[error("{0}")]
    Failed(String),
}

impl From<reqwest::Error> for ReadError {
    /// The URL is left out, because its query may hold a token.
    fn from(error: reqwest::Error) -> Self {
        Self::Failed(cause(&error.without_url()))
    }
}

/// Reads the whole body, and stops as soon as it is longer than `limit`.
pub async fn read(mut response: reqwest::Response, limit: usize) -> Result<Vec<u8>, ReadError> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if bytes.len() + chunk.len() > limit {
            return Err(ReadError::TooLarge(limit));
        }
        bytes.extend_from_slice(&chunk);
        memory::ensure_room(bytes.capacity())?;
    }
    Ok(bytes)
}

pub async fn listen_on_all_addresses(port: u16) -> std::io::Result<TcpListener> {
    // The IPv6 wildcard accepts both IP families. The IPv4 address is the fallback for nodes without IPv6.
    TcpListener::bind(&[(Ipv6Addr::UNSPECIFIED, port).into(), SocketAddr::from((Ipv4Addr::UNSPECIFIED, port))][..])
        .await
}
