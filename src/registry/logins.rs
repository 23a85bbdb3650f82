//! The logins that `docker login` and `podman login` have stored.

use std::collections::HashMap;
use std::env::var_os;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use docker_credential::{CredentialRetrievalError as Failure, DockerCredential};
use serde_json::Value;
use tokio::sync::Mutex;

use super::error::Error;

/// A helper may be waiting for a person to unlock a keychain.
const HELPER_DEADLINE: Duration = Duration::from_secs(120);

pub type Login = Option<Arc<DockerCredential>>;

#[derive(Default)]
pub struct Logins {
    /// By file and key, so that a helper is asked once.
    found: Mutex<HashMap<(PathBuf, String), Login>>,
}

impl Logins {
    pub async fn find(&self, host: &str, repository: &str) -> Result<Login, Error> {
        let mut found = self.found.lock().await;
        for path in files() {
            let text = match std::fs::read_to_string(&path) {
                // Podman's folder for root is closed to others, and stays in the environment after `su`.
                Err(error)
                    if matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::PermissionDenied) =>
                {
                    continue;
                }
                text => text.map_err(Error::file(&path))?.trim_start_matches('\u{feff}').trim().to_owned(),
            };
            let place = (path, key(&text, host, repository));
            if !found.contains_key(&place) && !text.is_empty() {
                let login = look_up(text, place.1.clone()).await;
                let login = login.map_err(|cause| {
                    Error::Refused(format!("cannot get the login for {host} from {}: {cause}", place.0.display()))
                })?;
                found.insert(place.clone(), login);
            }
            if let Some(login @ Some(_)) = found.get(&place) {
                return Ok(login.clone());
            }
        }
        Ok(None)
    }
}

/// In Podman's order, which ends with Docker's file.
fn files() -> impl Iterator<Item = PathBuf> {
    let folder = |variable, default: &str| {
        var_os(variable).map(PathBuf::from).or(std::env::home_dir().map(|home| home.join(default)))
    };
    let podman = [var_os("XDG_RUNTIME_DIR").map(PathBuf::from), folder("XDG_CONFIG_HOME", ".config")]
        .map(|base| Some(base?.join("containers/auth.json")));
    let docker = folder("DOCKER_CONFIG", ".docker").map(|base| base.join("config.json"));
    [var_os("REGISTRY_AUTH_FILE").map(PathBuf::from)].into_iter().chain(podman).chain([docker]).flatten()
}

/// Podman can keep a login for each path in a registry. Docker keeps Docker Hub's under an old URL.
fn key(file: &str, host: &str, repository: &str) -> String {
    let file: Value = serde_json::from_str(file).unwrap_or_default();
    let whole = format!("{host}/{repository}");
    let mut paths = std::iter::successors(Some(whole.as_str()), |path| Some(path.rsplit_once('/')?.0));
    let known = paths.find(|path| file["auths"].get(path).or(file["credHelpers"].get(path)).is_some());
    known.unwrap_or(if host == "docker.io" { "https://index.docker.io/v1/" } else { host }).to_owned()
}

async fn look_up(file: String, key: String) -> Result<Login, String> {
    let (sender, answer) = tokio::sync::oneshot::channel();
    // A thread of its own, because the runtime would wait for a hung helper before it let the program end.
    std::thread::spawn(move || {
        sender.send(docker_credential::get_credential_from_reader(file.as_bytes(), &key)).is_ok()
    });
    match tokio::time::timeout(HELPER_DEADLINE, answer)
        .await
        .ok()
        .and_then(Result::ok)
        .ok_or("its credential helper does not answer")?
    {
        Ok(login) => Ok(Some(Arc::new(login))),
        Err(Failure::NoCredentialConfigured) => Ok(None),
        Err(Failure::HelperFailure { stdout, stderr, .. })
            if (stdout.clone() + &stderr).contains("credentials not found") =>
        {
            Ok(None)
        }
        // What a helper prints may be a secret.
        Err(Failure::HelperFailure { helper, .. }) => Err(format!("{helper} failed; log in again")),
        Err(Failure::HelperCommunicationError) => {
            Err("its credential helper cannot be run; put docker-credential-* on the PATH".into())
        }
        Err(Failure::ConfigReadError) => Err("it is not JSON in the form that docker login writes".into()),
        Err(other) => Err(other.to_string()),
    }
}
