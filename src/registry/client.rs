//! The HTTP client for one repository, with login, timeouts and retries.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, HeaderValue, LOCATION, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Method, Request, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

use super::error::Error;
use super::login_file::Credential::{IdentityToken, Password, RegistryToken};
use super::logins::Login;
use super::progress::{Event, Progress};
use super::reference::Reference;
use super::registries::Registries;
use crate::api::PRODUCT;
use crate::web;

/// A download that makes no progress for this long is aborted and retried. Other timeouts are multiples of this one.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ATTEMPTS: u32 = 7;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 10;

/// Repeats `attempt` while it fails with a transient error. The delay doubles each time, unless the server sets one.
pub async fn with_retries<T>(progress: &Progress, attempt: impl AsyncFn() -> Result<T, Error>) -> Result<T, Error> {
    for failures in 0..MAX_ATTEMPTS - 1 {
        match attempt().await {
            Err(Error::Transient { message, wait }) if wait.is_none_or(|wait| wait <= MAX_RETRY_AFTER) => {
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
    http: reqwest::Client,
    scope: String,
    /// Cached `Authorization` headers. The key is the other repository that the header may also read, if there is one.
    auth_headers: tokio::sync::Mutex<HashMap<Option<String>, HeaderValue>>,
}

impl Client {
    pub fn new(registries: &Arc<Registries>, image: &Reference, to_push: bool) -> Result<Self, Error> {
        let scheme = if registries.plain_http.contains(&image.host) { "http" } else { "https" };
        let host = if image.host == "docker.io" { "registry-1.docker.io" } else { &image.host };
        let base = format!("{scheme}://{host}/v2/{}/", image.repository).parse();
        let base = base.map_err(|error| Error::Refused(format!("{host} is not a host: {error}")))?;
        let scope = format!("repository:{}:{}", image.repository, if to_push { "pull,push" } else { "pull" });
        Ok(Self {
            http: registries.http(&image.host)?,
            registries: registries.clone(),
            image: image.clone(),
            base,
            scope,
            auth_headers: Default::default(),
        })
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.http.request(method, url)
    }

    /// Like [`Self::send_no_timeout`], but with a timeout.
    pub async fn send(&self, request: RequestBuilder, also_reading: Option<&str>) -> Result<Response, Error> {
        let _permit = self.registries.requests.acquire().await;
        // The timeout is long, because the login may wait for a credential helper.
        tokio::time::timeout(IDLE_TIMEOUT * 3, self.send_no_timeout(request, also_reading))
            .await
            .map_err(|_| self.timeout_error())?
    }

    /// Sends the request, and logs in if the registry asks for that. Any status other than 2xx is an error.
    pub async fn send_no_timeout(
        &self,
        request: RequestBuilder,
        also_reading: Option<&str>,
    ) -> Result<Response, Error> {
        let key = also_reading.map(str::to_owned);
        let retry = request.try_clone();
        let used = self.auth_headers.lock().await.get(&key).cloned();
        let mut response = self.execute(request, used.clone()).await?;
        if response.status() == StatusCode::UNAUTHORIZED && response.url().origin() == self.base.origin() {
            let auth = {
                let mut auth_headers = self.auth_headers.lock().await;
                // Another request may have logged in meanwhile.
                if auth_headers.get(&key) == used.as_ref() {
                    auth_headers.insert(key.clone(), self.log_in(&response, also_reading).await?);
                }
                auth_headers.get(&key).cloned()
            };
            let retry = retry.ok_or_else(|| Error::transient("a token expired during an upload"))?;
            response = self.execute(retry, auth).await?;
        }
        self.check_status(response).await
    }

    pub fn timeout_error(&self) -> Error {
        Error::transient(format!("{} has stopped answering", self.image.host))
    }

    /// Reads the next chunk of a response body.
    pub async fn chunk(&self, response: &mut Response) -> Result<Option<Bytes>, Error> {
        tokio::time::timeout(IDLE_TIMEOUT, response.chunk())
            .await
            .map_err(|_| self.timeout_error())?
            .map_err(|error| self.transport_error(&error))
    }

    pub async fn body(&self, mut response: Response, limit: u64) -> Result<Bytes, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk(&mut response).await? {
            body.extend_from_slice(&chunk);
            if body.len() as u64 > limit {
                let host = &self.image.host;
                return Err(Error::Refused(format!("{host} sent an answer of more than {} KiB", limit >> 10)));
            }
        }
        Ok(body.into())
    }

    async fn execute(&self, request: RequestBuilder, auth: Option<HeaderValue>) -> Result<Response, Error> {
        let mut request = request.build().map_err(|error| self.transport_error(&error))?;
        // An upload can go to a storage host, which must not see the login.
        if let Some(auth) = auth.filter(|_| request.url().origin() == self.base.origin()) {
            request.headers_mut().insert(AUTHORIZATION, auth);
        }
        for _ in 0..=MAX_REDIRECTS {
            let copy = request.try_clone();
            let response = self.http.execute(request).await.map_err(|error| self.transport_error(&error))?;
            self.registries.reached_hosts.lock().insert(self.image.host.clone());
            let Some(next) = copy.and_then(|copy| redirected(copy, &response)) else { return Ok(response) };
            request = next;
        }
        Err(Error::Refused(format!("{} redirects more than {MAX_REDIRECTS} times", self.image.host)))
    }

    async fn check_status(&self, response: Response) -> Result<Response, Error> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let body = self.body(response, 64 << 10).await.unwrap_or_default();
        Err(status_error(&self.image, status, seconds.map(Duration::from_secs), &body))
    }

    async fn log_in(&self, unauthorized: &Response, also_reading: Option<&str>) -> Result<HeaderValue, Error> {
        let host = &self.image.host;
        let login = self.registries.logins.find(host, &self.image.repository, &self.registries.progress).await?;
        let headers = unauthorized.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|header| header.to_str().ok());
        let bearer = headers
            .flat_map(|header| http_auth::parse_challenges(header).unwrap_or_default())
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"));
        let auth = match (bearer, login.as_deref()) {
            (_, Some(RegistryToken(token))) => format!("Bearer {token}"),
            (Some(challenge), _) => {
                let parameter = |name: &str| {
                    let found = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
                    found.map(|(_, value)| value.to_unescaped())
                };
                format!("Bearer {}", self.token(parameter("realm"), parameter("service"), &login, also_reading).await?)
            }
            (None, Some(Password { user, password })) => {
                format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
            }
            (None, _) => return Err(Error::Refused(format!("{host} requires a login; {}", login_remedy(host)))),
        };
        let mut auth = HeaderValue::try_from(auth)
            .map_err(|_| Error::Refused(format!("{host} gave a token that is not valid in a header")))?;
        auth.set_sensitive(true);
        Ok(auth)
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
        let mut scopes = vec![self.scope.clone()];
        scopes.extend(also_reading.map(|other| format!("repository:{other}:pull")));
        let mut fields = Vec::from_iter(service.map(|service| ("service", service)));
        let http = &self.http;
        let request = if let Some(IdentityToken(token)) = login.as_deref() {
            let scope = &scopes.join(" ");
            let grant =
                [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", PRODUCT), ("scope", scope)];
            fields.extend(grant.map(|(name, value)| (name, value.to_owned())));
            http.post(realm).form(&fields)
        } else {
            fields.extend(scopes.into_iter().map(|scope| ("scope", scope)));
            let request = http.get(realm).query(&fields);
            match login.as_deref() {
                Some(Password { user, password }) => request.basic_auth(user, Some(password)),
                _ => request,
            }
        };
        let response = match self.check_status(self.execute(request, None).await?).await {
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

    /// The message omits the URL, because the URL of a redirect can contain a signature.
    fn transport_error(&self, error: &reqwest::Error) -> Error {
        let (host, cause) = (&self.image.host, web::cause(error));
        let message = format!("cannot reach {host}: {cause}");
        match () {
            () if cause.contains("CertificateRequired") || cause.contains("BadCertificate") => {
                Error::Refused(format!("{message}; put a client certificate into ~/.docker/certs.d/{host}"))
            }
            () if ["UnknownIssuer", "CaUsedAsEndEntity"].iter().any(|words| cause.contains(words)) => {
                Error::Refused(format!("{message}; give its CA with --ca-file"))
            }
            () if cause.contains("corrupt message") => {
                Error::Refused(format!("{host} does not use TLS; to allow that, add --plain-http {host}"))
            }
            () if self.registries.reached_hosts.lock().contains(host) || !error.is_connect() => {
                Error::transient(message)
            }
            () => Error::Refused(message),
        }
    }
}

/// Returns the request that follows a redirect. The login never leaves the server that it was first sent to. The method
/// stays too, because a PUT that turned into a GET would look as if it had succeeded.
fn redirected(mut request: Request, response: &Response) -> Option<Request> {
    if !matches!(response.status().as_u16(), 301..=303 | 307 | 308) {
        return None;
    }
    let url = request.url().join(response.headers().get(LOCATION)?.to_str().ok()?).ok()?;
    if url.origin() != request.url().origin() {
        // Only the request for a token has a POST's body, which holds the identity token.
        if request.method() == Method::POST && request.body().is_some() {
            return None;
        }
        request.headers_mut().remove(AUTHORIZATION);
    }
    *request.url_mut() = url;
    Some(request)
}

/// Decides what an answer other than 2xx means. `wait` is the delay in its `Retry-After` header.
fn status_error(image: &Reference, status: StatusCode, wait: Option<Duration>, body: &[u8]) -> Error {
    let Reference { host, repository, .. } = image;
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let one_line = |text: &str| format!(" ({})", text[..text.floor_char_boundary(300)].replace(char::is_control, " "));
    let detail = body["errors"][0]["message"].as_str().map(one_line).unwrap_or_default();
    let message = format!("{host} answers {status}{detail} for {repository}");
    let with_remedy =
        || format!("{message}; if the name is right, the login is missing or wrong: {}", login_remedy(host));
    match status.as_u16() {
        404 => Error::Missing(format!("{host}/{repository}")),
        401 => Error::Denied(with_remedy()),
        403 => Error::Forbidden(with_remedy()),
        408 | 429 | 500 | 502.. => Error::Transient { message, wait },
        _ => Error::Refused(message),
    }
}

fn login_remedy(host: &str) -> String {
    format!("run `docker login {host}` or `podman login {host}`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_login_follows_a_redirect_to_another_server() {
        for (method, location, has_login) in [
            (Method::POST, "/other", Some(true)),
            (Method::POST, "https://other.io/", None),
            (Method::GET, "https://other.io/", Some(false)),
            (Method::GET, "http://r.io/", Some(false)),
        ] {
            let mut request = Request::new(method, "https://r.io/token".parse().unwrap());
            request.headers_mut().insert(AUTHORIZATION, HeaderValue::from_static("a"));
            *request.body_mut() = Some("refresh_token=a".into());
            let response = http::Response::builder().status(307).header(LOCATION, location).body("").unwrap();
            assert_eq!(
                redirected(request, &response.into()).map(|next| next.headers().contains_key(AUTHORIZATION)),
                has_login
            );
        }
    }

    #[test]
    fn the_status_code_decides_whether_a_request_is_retried() {
        for (code, body, expected) in [
            (400, r#"{"errors": [{"message": "a\nb"}]}"#, r#"Refused("r.io answers 400 Bad Request (a b) for app")"#),
            (400, "<html>", r#"Refused("r.io answers 400 Bad Request for app")"#),
            (401, "", "Denied"),
            (403, "", "Forbidden"),
            (404, "", r#"Missing("r.io/app")"#),
            (408, "", "Transient"),
            (429, "", "Transient"),
            (500, "", "Transient"),
            (501, "", "Refused"),
            (503, "", "Transient"),
        ] {
            let (image, status) = ("r.io/app:1".parse().unwrap(), StatusCode::from_u16(code).unwrap());
            let error = format!("{:?}", status_error(&image, status, None, body.as_bytes()));
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
