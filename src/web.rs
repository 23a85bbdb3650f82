//! What all HTTP outside Kubernetes shares.

use std::error::Error;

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
