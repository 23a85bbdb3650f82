//! Finds the logins that `docker login` and `podman login` have stored, in files or with a credential helper.

use std::collections::HashMap;
use std::env::var_os;
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use docker_credential::{CredentialRetrievalError as Failure, DockerCredential};
use serde_json::json;
use tokio::sync::Mutex;

use super::error::Error;
use super::login_file::{self, Credential, Entry};
use super::progress::{Event, Progress};

/// A credential helper may be waiting for the user to unlock a keychain.
const HELPER_TIMEOUT: Duration = Duration::from_secs(120);
/// CI systems put the content of a login file into this variable.
const VARIABLE: &str = "DOCKER_AUTH_CONFIG";

pub type Login = Option<Arc<Credential>>;

#[derive(Default)]
pub struct Logins {
    /// The answers by helper and server, so that a credential helper runs only once for each.
    from_helpers: Mutex<HashMap<(String, String), Login>>,
}

impl Logins {
    pub async fn find(&self, host: &str, repository: &str, progress: &Progress) -> Result<Login, Error> {
        let from_variable = std::env::var(VARIABLE).ok().map(|text| Ok((format!("${VARIABLE}"), text)));
        for source in from_variable.into_iter().chain(files().filter_map(read)) {
            let (name, text) = source?;
            let Entry { helper, inline } = login_file::find(&text, host, repository)
                .map_err(|cause| Error::Refused(format!("cannot get the login for {host} from {name}: {cause}")))?;
            let stored = match helper {
                Some(helper) => self.ask_once(helper, progress).await,
                None => None,
            };
            if let Some(login) = stored.or(inline.map(Arc::new)) {
                return Ok(Some(login));
            }
        }
        Ok(None)
    }

    /// A broken helper is only worth a warning, because the registry may need no login.
    async fn ask_once(&self, question: (String, String), progress: &Progress) -> Login {
        let mut answers = self.from_helpers.lock().await;
        if !answers.contains_key(&question) {
            let (helper, server) = &question;
            let login = ask(helper, server).await.unwrap_or_else(|cause| {
                progress(Event::Note(format!(
                    "warning: docker-credential-{helper} gave no login for {server}: {cause}"
                )));
                None
            });
            answers.insert(question.clone(), login);
        }
        answers[&question].clone()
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

/// Returns the file's name and its text.
fn read(path: PathBuf) -> Option<Result<(String, String), Error>> {
    match std::fs::read_to_string(&path) {
        // After `su`, the environment can still name root's Podman folder, which other users cannot read.
        Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => None,
        text => Some(text.map(|text| (path.display().to_string(), text)).map_err(Error::file(&path))),
    }
}

async fn ask(helper: &str, server: &str) -> Result<Login, &'static str> {
    // The crate runs a helper only on behalf of a login file.
    let (file, server) = (json!({"credsStore": helper}).to_string(), server.to_owned());
    let (sender, answer) = tokio::sync::oneshot::channel();
    // This is a plain thread, because the runtime would not let the program exit while a helper hangs.
    std::thread::spawn(move || {
        sender.send(docker_credential::get_credential_from_reader(file.as_bytes(), &server)).is_ok()
    });
    let answer = tokio::time::timeout(HELPER_TIMEOUT, answer).await.ok().and_then(Result::ok);
    let is_not_found = |output: String| output.contains("credentials not found");
    let credential = match answer.ok_or("it does not answer")? {
        Ok(DockerCredential::UsernamePassword(user, _)) if user.is_empty() => return Ok(None),
        Ok(DockerCredential::UsernamePassword(user, password)) => Credential::Password { user, password },
        Ok(DockerCredential::IdentityToken(token)) => Credential::IdentityToken(token),
        Err(Failure::HelperFailure { stdout, stderr, .. }) if is_not_found(stdout.clone() + &stderr) => {
            return Ok(None);
        }
        Err(Failure::HelperCommunicationError) => return Err("it cannot be run; put it on the PATH"),
        // The helper's output is left out, because it may contain a secret.
        Err(_) => return Err("it has failed; log in again"),
    };
    Ok(Some(Arc::new(credential)))
}
