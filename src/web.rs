//! What all HTTP outside Kubernetes shares.

use std::error::Error;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::TcpListener;

/// Trusts the system's CAs, `SSL_CERT_FILE` included, and the public ones, since the image has no store of its own.
pub fn client() -> reqwest::ClientBuilder {
    let roots =
        webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().filter_map(|root| reqwest::Certificate::from_der(root).ok());
    reqwest::Client::builder().tls_certs_merge(roots).user_agent(USER_AGENT)
}

pub const USER_AGENT: &str = concat!("karmada-install/", env!("CARGO_PKG_VERSION"));

/// The end of an error's chain, where HTTP libraries keep what matters, such as "connection refused".
pub fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

pub async fn listen_everywhere(port: u16) -> std::io::Result<TcpListener> {
    // The IPv6 wildcard takes both families; the second is for nodes without IPv6.
    TcpListener::bind(&[(Ipv6Addr::UNSPECIFIED, port).into(), SocketAddr::from((Ipv4Addr::UNSPECIFIED, port))][..])
        .await
}
