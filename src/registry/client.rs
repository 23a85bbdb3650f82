//! HTTP to one repository: logging in, deadlines, and trying again.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use docker_credential::DockerCredential::{IdentityToken, UsernamePassword};
use parking_lot::Mutex;
use reqwest::header::{AUTHORIZATION, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Certificate, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

use super::error::Error;
use super::logins::{Login, Logins};
use super::progress::{Event, Progress};
use super::reference::Reference;
use crate::api::PRODUCT;
use crate::web;

/// A request that has not moved for this long is given up, and tried again.
pub const SILENCE: Duration = Duration::from_secs(60);
const ATTEMPTS: u32 = 7;
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// How registries are reached. Proxies come from the environment.
pub struct Connection {
    pub plain_http: Vec<String>,
    pub ca_files: Vec<PathBuf>,
}

pub struct Registries {
    http: reqwest::Client,
    plain_http: Vec<String>,
    logins: Logins,
    /// A host that has never answered is more likely mistyped than restarting, so it gets no second try.
    reached: Mutex<HashSet<String>>,
    pub(super) progress: Progress,
}

impl Registries {
    pub fn new(connection: Connection, progress: Progress) -> Result<Arc<Self>, Error> {
        let mut builder = web::client().connect_timeout(Duration::from_secs(20));
        for path in connection.ca_files {
            let pem = std::fs::read_to_string(&path).map_err(Error::file(&path))?;
            let certificates = Certificate::from_pem_bundle(pem.replace('\u{feff}', "").as_bytes())
                .ok()
                .filter(|found| !found.is_empty());
            builder = builder.tls_certs_merge(
                certificates.ok_or_else(|| Error::Refused(format!("{} holds no PEM certificate", path.display())))?,
            );
        }
        let http =
            builder.build().map_err(|error| Error::Refused(format!("cannot set up TLS: {}", web::cause(&error))))?;
        Ok(Arc::new(Self {
            http,
            plain_http: connection.plain_http,
            logins: Logins::default(),
            reached: Mutex::default(),
            progress,
        }))
    }
}

/// Repeats `attempt` while it fails for a cause that may pass, waiting twice as long each time.
pub async fn retrying<T>(progress: &Progress, attempt: impl AsyncFn() -> Result<T, Error>) -> Result<T, Error> {
    for failures in 0..ATTEMPTS - 1 {
        match attempt().await {
            Err(Error::Passing { message, wait }) if wait.is_none_or(|wait| wait <= LONGEST_WAIT) => {
                let wait = wait.unwrap_or(Duration::from_millis(500 << failures).mul_f32(0.75 + fastrand::f32() / 2.0));
                progress(Event::Note(format!("{message}; trying again in {:.1} s", wait.as_secs_f32())));
                tokio::time::sleep(wait).await;
            }
            result => return result,
        }
    }
    attempt().await
}

pub struct Client {
    pub registries: Arc<Registries>,
    pub image: Reference,
    pub base: Url,
    scope: String,
    /// `Authorization` headers, by the other repository that they may also read.
    reconciles: tokio::sync::Mutex<HashMap<Option<String>, HeaderValue>>,
}

impl Client {
    pub fn new(registries: &Arc<Registries>, image: &Reference, to_push: bool) -> Result<Self, Error> {
        let scheme = if registries.plain_http.contains(&image.host) { "http" } else { "https" };
        let host = if image.host == "docker.io" { "registry-1.docker.io" } else { &image.host };
        let base = format!("{scheme}://{host}/v2/{}/", image.repository).parse();
        let base = base.map_err(|error| Error::Refused(format!("{host} is not a host: {error}")))?;
        let scope = format!("repository:{}:{}", image.repository, if to_push { "pull,push" } else { "pull" });
        Ok(Self { registries: registries.clone(), image: image.clone(), base, scope, reconciles: Default::default() })
    }

    pub fn request(&self, method: reqwest::Method, url: Url) -> RequestBuilder {
        self.registries.http.request(method, url)
    }

    /// Sends under a deadline. See [`Self::send_unhurried`].
    pub async fn send(&self, request: RequestBuilder, also_reading: Option<&str>) -> Result<Response, Error> {
        // Generous, since logging in may wait for a credential helper.
        tokio::time::timeout(SILENCE * 3, self.send_unhurried(request, also_reading))
            .await
            .map_err(|_| self.silent())?
    }

    /// Logs in when the registry asks. Succeeds only on a 2xx.
    pub async fn send_unhurried(&self, request: RequestBuilder, also_reading: Option<&str>) -> Result<Response, Error> {
        let key = also_reading.map(str::to_owned);
        let again = request.try_clone();
        let used = self.reconciles.lock().await.get(&key).cloned();
        let mut response = self.execute(request, used.clone()).await?;
        if response.status() == StatusCode::UNAUTHORIZED && response.url().origin() == self.base.origin() {
            let pass = {
                let mut reconciles = self.reconciles.lock().await;
                // Another request may have logged in meanwhile.
                if reconciles.get(&key) == used.as_ref() {
                    reconciles.insert(key.clone(), self.log_in(&response, also_reading).await?);
                }
                reconciles.get(&key).cloned()
            };
            let again = again
                .ok_or_else(|| Error::Passing { message: "a token expired during an upload".into(), wait: None })?;
            response = self.execute(again, pass).await?;
        }
        self.accept(response).await
    }

    pub fn silent(&self) -> Error {
        Error::Passing { message: format!("{} has stopped answering", self.image.host), wait: None }
    }

    /// The next part of a body.
    pub async fn chunk(&self, response: &mut Response) -> Result<Option<Bytes>, Error> {
        tokio::time::timeout(SILENCE, response.chunk())
            .await
            .map_err(|_| self.silent())?
            .map_err(|error| self.broken(&error))
    }

    pub async fn body(&self, mut response: Response, limit: u64) -> Result<Bytes, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk(&mut response).await? {
            body.extend_from_slice(&chunk);
            if body.len() as u64 > limit {
                return Err(Error::Refused(format!(
                    "{} sent an answer of more than {} KiB",
                    self.image.host,
                    limit >> 10
                )));
            }
        }
        Ok(body.into())
    }

    async fn execute(&self, request: RequestBuilder, pass: Option<HeaderValue>) -> Result<Response, Error> {
        let mut request = request.build().map_err(|error| self.broken(&error))?;
        // An upload can be sent to a storage host, which must not see the login. reqwest does the same on redirects.
        if let Some(pass) = pass.filter(|_| request.url().origin() == self.base.origin()) {
            request.headers_mut().insert(AUTHORIZATION, pass);
        }
        let response = self.registries.http.execute(request).await.map_err(|error| self.broken(&error))?;
        self.registries.reached.lock().insert(self.image.host.clone());
        Ok(response)
    }

    async fn accept(&self, response: Response) -> Result<Response, Error> {
        let (status, Reference { host, repository, .. }) = (response.status(), &self.image);
        if status.is_success() {
            return Ok(response);
        }
        let wait = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok())
            .map(Duration::from_secs);
        let body: Value =
            serde_json::from_slice(&self.body(response, 64 << 10).await.unwrap_or_default()).unwrap_or_default();
        let said = body["errors"][0]["message"]
            .as_str()
            .map(|text| format!(" ({})", text[..text.floor_char_boundary(300)].replace(char::is_control, " ")));
        let message = format!("{host} answers {status}{} for {repository}", said.unwrap_or_default());
        Err(match status.as_u16() {
            404 => Error::Missing(format!("{host}/{repository}")),
            401 | 403 => Error::Denied(format!(
                "{message}; if the name is right, the login is missing or wrong: run `docker login {host}` or `podman login {host}`"
            )),
            408 | 429 | 500 | 502.. => Error::Passing { message, wait },
            _ => Error::Refused(message),
        })
    }

    async fn log_in(&self, refusal: &Response, also_reading: Option<&str>) -> Result<HeaderValue, Error> {
        let host = &self.image.host;
        let login = self.registries.logins.find(host, &self.image.repository).await?;
        let headers = refusal.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|header| header.to_str().ok());
        let bearer = headers
            .flat_map(|header| http_auth::parse_challenges(header).unwrap_or_default())
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"));
        let pass = match (bearer, login.as_deref()) {
            (Some(challenge), _) => {
                let parameter = |name: &str| {
                    challenge
                        .params
                        .iter()
                        .find(|(key, _)| key.eq_ignore_ascii_case(name))
                        .map(|(_, value)| value.to_unescaped())
                };
                format!("Bearer {}", self.token(parameter("realm"), parameter("service"), &login, also_reading).await?)
            }
            (None, Some(UsernamePassword(user, password))) => {
                format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
            }
            (None, _) => {
                return Err(Error::Refused(format!(
                    "{host} wants a login; run `docker login {host}` or `podman login {host}`"
                )));
            }
        };
        let mut pass = HeaderValue::try_from(pass)
            .map_err(|_| Error::Refused(format!("{host} gave a token that is not valid in a header")))?;
        pass.set_sensitive(true);
        Ok(pass)
    }

    async fn token(
        &self,
        realm: Option<String>,
        service: Option<String>,
        login: &Login,
        also_reading: Option<&str>,
    ) -> Result<String, Error> {
        let host = &self.image.host;
        let realm = realm
            .and_then(|realm| Url::parse(&realm).ok())
            .filter(|realm| realm.scheme() == "https" || realm.scheme() == self.base.scheme());
        let realm =
            realm.ok_or_else(|| Error::Refused(format!("{host} names no token service, or one without TLS")))?;
        let scopes: Vec<_> = [self.scope.clone()]
            .into_iter()
            .chain(also_reading.map(|other| format!("repository:{other}:pull")))
            .collect();
        let mut fields = Vec::from_iter(service.map(|service| ("service", service)));
        let http = &self.registries.http;
        let request = if let Some(IdentityToken(token)) = login.as_deref() {
            let grant = [
                ("grant_type", "refresh_token"),
                ("refresh_token", token),
                ("client_id", PRODUCT),
                ("scope", &scopes.join(" ")),
            ];
            fields.extend(grant.map(|(name, value)| (name, value.to_owned())));
            http.post(realm).form(&fields)
        } else {
            fields.extend(scopes.into_iter().map(|scope| ("scope", scope)));
            match login.as_deref() {
                Some(UsernamePassword(user, password)) => {
                    http.get(realm).query(&fields).basic_auth(user, Some(password))
                }
                _ => http.get(realm).query(&fields),
            }
        };
        let response = match self.accept(self.execute(request, None).await?).await {
            Err(Error::Missing(_)) => {
                return Err(Error::Refused(format!("the token service that {host} names does not exist")));
            }
            response => response?,
        };
        let answer: Value = serde_json::from_slice(&self.body(response, 1 << 20).await?).unwrap_or_default();
        let token = ["token", "access_token"]
            .into_iter()
            .find_map(|field| answer[field].as_str().filter(|token| !token.is_empty()));
        token.map(str::to_owned).ok_or_else(|| Error::Refused(format!("the token service of {host} gave no token")))
    }

    /// Leaves the URL out, since one that was redirected to can hold a signature.
    fn broken(&self, error: &reqwest::Error) -> Error {
        let (host, cause) = (&self.image.host, web::cause(error));
        let message = format!("cannot reach {host}: {cause}");
        match () {
            () if cause.contains("UnknownIssuer") => Error::Refused(format!("{message}; give its CA with --ca-file")),
            () if cause.contains("corrupt message") => {
                Error::Refused(format!("{host} does not speak TLS; to allow that, add --plain-http {host}"))
            }
            () if self.registries.reached.lock().contains(host) || !error.is_connect() => {
                Error::Passing { message, wait: None }
            }
            () => Error::Refused(message),
        }
    }
}
