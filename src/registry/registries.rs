//! What the clients of all registries share: TLS settings, logins, and a limit on requests.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustls::pki_types::CertificateDer;
use rustls::sign::SingleCertAndKey;
use tokio::sync::Semaphore;

use super::error::Error;
use super::logins::Logins;
use super::progress::Progress;
use crate::{tls, web};

/// How many requests may wait for their answer at once. An upload does not count, because `--parallel` limits those.
const MAX_REQUESTS: usize = 48;

/// Proxy settings come from the environment.
pub struct Registries {
    cas: Vec<CertificateDer<'static>>,
    /// A registry with a folder in `certs.d` has its own client. All others share the one under `None`.
    clients: Mutex<HashMap<Option<String>, reqwest::Client>>,
    pub(super) plain_http: Vec<String>,
    pub(super) logins: Logins,
    pub(super) requests: Semaphore,
    /// The hosts that have answered. Connecting to any other host is not retried, because it is probably mistyped.
    pub(super) reached_hosts: Mutex<HashSet<String>>,
    pub(super) progress: Progress,
}

impl Registries {
    pub fn new(plain_http: Vec<String>, ca_files: &[PathBuf], progress: Progress) -> Result<Arc<Self>, Error> {
        Ok(Arc::new(Self {
            cas: ca_files.iter().map(|path| read_cas(path)).collect::<Result<Vec<_>, _>>()?.concat(),
            clients: Mutex::default(),
            plain_http,
            logins: Logins::default(),
            requests: Semaphore::new(MAX_REQUESTS),
            reached_hosts: Mutex::default(),
            progress,
        }))
    }

    /// The client follows no redirect, because reqwest could send the login to a storage host.
    pub(super) fn http(&self, host: &str) -> Result<reqwest::Client, Error> {
        let files = certificate_files(host);
        let (mut clients, key) = (self.clients.lock(), (!files.is_empty()).then(|| host.to_owned()));
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let with_extension =
            |wanted| files.iter().filter(move |path| path.extension().is_some_and(|found| found == wanted));
        let mut cas = self.cas.clone();
        for path in with_extension("crt") {
            cas.extend(read_cas(path)?);
        }
        let identity = with_extension("cert").next().map(|path| read_identity(path)).transpose()?;
        let builder = web::client_trusting(cas, identity).redirect(reqwest::redirect::Policy::none());
        let client = builder.connect_timeout(Duration::from_secs(20)).build();
        let client = client.map_err(|error| Error::Refused(format!("cannot set up TLS: {}", web::cause(&error))))?;
        Ok(clients.entry(key).or_insert(client).clone())
    }
}

/// The files that Docker and Podman read for this registry: CAs in `*.crt`, and a client certificate in `*.cert`.
fn certificate_files(host: &str) -> Vec<PathBuf> {
    let home = std::env::home_dir();
    let own = [".config/containers", ".config/docker", ".docker"]
        .into_iter()
        .filter_map(|path| Some(home.as_ref()?.join(path)));
    let folders =
        own.chain(["/etc/containers", "/etc/docker"].map(PathBuf::from)).map(|base| base.join("certs.d").join(host));
    // Only root can read Docker's folder on some systems.
    folders.flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path()).collect()
}

fn read_text(path: &Path) -> Result<String, Error> {
    Ok(std::fs::read_to_string(path).map_err(Error::file(path))?.replace('\u{feff}', ""))
}

fn read_cas(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found = tls::certificates(read_text(path)?.as_bytes());
    (!found.is_empty())
        .then_some(found)
        .ok_or_else(|| Error::Refused(format!("{} holds no PEM certificate", path.display())))
}

fn read_identity(certificate: &Path) -> Result<SingleCertAndKey, Error> {
    let loaded =
        tls::identity(read_text(certificate)?.as_bytes(), read_text(&certificate.with_extension("key"))?.as_bytes());
    loaded.map_err(|cause| Error::Refused(format!("{}: {cause}", certificate.display())))
}
