//! The logins that `docker login` and `podman login` have stored.

use std::collections::HashMap;
use std::env::var_os;
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use docker_credential::{CredentialRetrievalError as Failure, DockerCredential};
use serde_json::Value;
use tokio::sync::Mutex;

use super::error::Error;

/// A credential helper may be waiting for the user to unlock a keychain.
const HELPER_TIMEOUT: Duration = Duration::from_secs(120);

pub type Login = Option<Arc<DockerCredential>>;

#[derive(Default)]
pub struct Logins {
    /// Logins by file and key, so that a credential helper runs only once for each.
    cache: Mutex<HashMap<(PathBuf, String), Login>>,
}

impl Logins {
    pub async fn find(&self, host: &str, repository: &str) -> Result<Login, Error> {
        let mut cache = self.cache.lock().await;
        for path in files() {
            let text = match std::fs::read_to_string(&path) {
                // After `su`, the environment can still name root's Podman folder, which other users cannot read.
                Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => continue,
                text => text.map_err(Error::file(&path))?.trim_start_matches('\u{feff}').trim().to_owned(),
            };
            let cache_key = (path, key(&text, host, repository));
            if !cache.contains_key(&cache_key) && !text.is_empty() {
                let login = look_up(text, cache_key.1.clone()).await;
                let login = login.map_err(|cause| {
                    Error::Refused(format!("cannot get the login for {host} from {}: {cause}", cache_key.0.display()))
                })?;
                cache.insert(cache_key.clone(), login);
            }
            if let Some(login @ Some(_)) = cache.get(&cache_key) {
                return Ok(login.clone());
            }
        }
        Ok(None)
    }
}

/// The login files, in the order in which Podman searches them. Docker's file is the last.
fn files() -> impl Iterator<Item = PathBuf> {
    let folder = |variable, default: &str| {
        var_os(variable).map(PathBuf::from).or(std::env::home_dir().map(|home| home.join(default)))
    };
    let podman = [var_os("XDG_RUNTIME_DIR").map(PathBuf::from), folder("XDG_CONFIG_HOME", ".config")]
        .map(|base| Some(base?.join("containers/auth.json")));
    let docker = folder("DOCKER_CONFIG", ".docker").map(|base| base.join("config.json"));
    [var_os("REGISTRY_AUTH_FILE").map(PathBuf::from)].into_iter().chain(podman).chain([docker]).flatten()
}

/// The key of the login in `file`. Podman can store a login for each path in a registry. Docker stores the login for
/// Docker Hub under an old URL.
fn key(file: &str, host: &str, repository: &str) -> String {
    let file: Value = serde_json::from_str(file).unwrap_or_default();
    let full_path = format!("{host}/{repository}");
    let mut paths = std::iter::successors(Some(full_path.as_str()), |path| Some(path.rsplit_once('/')?.0));
    let known = paths.find(|path| file["auths"].get(path).or(file["credHelpers"].get(path)).is_some());
    known.unwrap_or(if host == "docker.io" { "https://index.docker.io/v1/" } else { host }).to_owned()
}

async fn look_up(file: String, key: String) -> Result<Login, String> {
    let (sender, answer) = tokio::sync::oneshot::channel();
    // This is a plain thread, because the runtime would not let the program exit while a helper hangs.
    std::thread::spawn(move || {
        sender.send(docker_credential::get_credential_from_reader(file.as_bytes(), &key)).is_ok()
    });
    let answer = tokio::time::timeout(HELPER_TIMEOUT, answer).await.ok().and_then(Result::ok);
    let is_not_found = |output: String| output.contains("credentials not found");
    match answer.ok_or("its credential helper does not answer")? {
        Ok(login) => Ok(Some(Arc::new(login))),
        Err(Failure::NoCredentialConfigured) => Ok(None),
        Err(Failure::HelperFailure { stdout, stderr, .. }) if is_not_found(stdout.clone() + &stderr) => Ok(None),
        // The helper's output is left out, because it may contain a secret.
        Err(Failure::HelperFailure { helper, .. }) => Err(format!("{helper} failed; log in again")),
        Err(Failure::HelperCommunicationError) => {
            Err("its credential helper cannot be run; put docker-credential-* on the PATH".into())
        }
        Err(Failure::ConfigReadError) => Err("it is not JSON in the form that docker login writes".into()),
        Err(other) => Err(other.to_string()),
    }
}
