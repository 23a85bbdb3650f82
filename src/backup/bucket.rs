//! Builds the client for a bucket.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, Checksum};
use object_store::client::{HttpClient, HttpConnector};
use object_store::path::Path;
use object_store::{ClientOptions, RetryConfig};

use crate::api::{PRODUCT, S3};
use crate::desired::job::{TOKEN_FILE, TOKEN_MOUNT};
use crate::pki::SecretData;
use crate::{tls, web};

/// These are keys of the Secret that `s3.secretRef` names.
pub const ACCESS_KEYS: [&str; 2] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
const SESSION_TOKEN: &str = "AWS_SESSION_TOKEN";
pub const CA_FILE: &str = "ca.crt";
pub const LOGIN_FILES: [&str; 4] = [ACCESS_KEYS[0], ACCESS_KEYS[1], SESSION_TOKEN, CA_FILE];

pub struct Bucket {
    pub objects: AmazonS3,
    pub client: reqwest::Client,
    /// The URL of the bucket itself.
    pub url: String,
    pub region: String,
    pub prefix: Path,
}

/// Makes `object_store` use the operator's HTTP client, because the image has no CA certificates.
#[derive(Debug)]
struct Connector(reqwest::Client);

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

impl Bucket {
    /// `login` holds the [`LOGIN_FILES`] that exist.
    pub fn new(s3: &S3, login: &SecretData) -> Result<Self> {
        let trusted = login.get(CA_FILE).map(|pem| tls::certificates(pem.replace('\u{feff}', "").as_bytes()));
        let client =
            web::client_trusting(trusted.unwrap_or_default(), None).redirect(reqwest::redirect::Policy::none());
        let client = client.connect_timeout(Duration::from_secs(10)).read_timeout(Duration::from_mins(5)).build()?;
        let (url, region) = (bucket_url(s3), s3.region.as_deref().unwrap_or("us-east-1"));
        let mut builder = with_login(s3, login)?
            // With this style, `object_store` takes the endpoint as the bucket's URL, whichever form that has.
            .with_virtual_hosted_style_request(true)
            .with_endpoint(&url)
            .with_allow_http(true)
            .with_bucket_name(&s3.bucket)
            .with_region(region)
            .with_disable_bulk_delete(true)
            .with_retry(RetryConfig { max_retries: 5, ..RetryConfig::default() })
            .with_http_connector(Connector(client.clone()));
        if s3.checksums != Some(false) {
            builder = builder.with_checksum_algorithm(Checksum::SHA256);
        }
        let prefix = Path::parse(s3.prefix.as_deref().unwrap_or_default())?;
        Ok(Self { objects: builder.build()?, client, url, region: region.into(), prefix })
    }
}

fn bucket_url(s3: &S3) -> String {
    let endpoint = s3.endpoint.trim_end_matches('/');
    match s3.virtual_hosted {
        Some(true) => endpoint.replacen("://", &format!("://{}.", s3.bucket), 1),
        _ => format!("{endpoint}/{}", s3.bucket),
    }
}

/// This sets a login or fails. Without one, `object_store` would ask an instance metadata address.
fn with_login(s3: &S3, login: &SecretData) -> Result<AmazonS3Builder> {
    let builder = AmazonS3Builder::new();
    if let Some(identity) = &s3.web_identity {
        let builder = builder
            .with_config(AmazonS3ConfigKey::WebIdentityTokenFile, format!("{TOKEN_MOUNT}/{TOKEN_FILE}"))
            .with_config(AmazonS3ConfigKey::RoleArn, &identity.role_arn)
            .with_config(AmazonS3ConfigKey::RoleSessionName, PRODUCT);
        let with_endpoint = |builder: AmazonS3Builder, url| builder.with_config(AmazonS3ConfigKey::StsEndpoint, url);
        return Ok(identity.sts_endpoint.iter().fold(builder, with_endpoint));
    }
    let value = |name: &str| login.get(name).map(|text| text.trim_start_matches('\u{feff}').trim());
    // These two go into headers.
    for name in [ACCESS_KEYS[0], SESSION_TOKEN] {
        let is_valid = value(name).unwrap_or_default().bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(is_valid, "{name} has spaces or other characters that are not valid in it");
    }
    let [id, secret] = ACCESS_KEYS.map(|name| value(name).with_context(|| format!("the login has no {name}")));
    let builder = builder.with_access_key_id(id?).with_secret_access_key(secret?);
    Ok(value(SESSION_TOKEN).filter(|token| !token.is_empty()).into_iter().fold(builder, AmazonS3Builder::with_token))
}

#[cfg(test)]
mod tests {
    use object_store::ObjectStoreExt;
    use serde_json::json;

    use super::*;
    use crate::object::text_map;

    #[test]
    fn no_client_is_made_without_a_whole_login() {
        let s3 = serde_json::from_value(json!({"endpoint": "https://s3.example", "bucket": "b"})).unwrap();
        let [id, secret] = ACCESS_KEYS;
        for (login, expected) in [
            (text_map([]), Some("has no AWS_ACCESS_KEY_ID")),
            (text_map([(id, "a")]), Some("has no AWS_SECRET_ACCESS_KEY")),
            (text_map([(id, "a"), (secret, "b"), (SESSION_TOKEN, "c\nd")]), Some("AWS_SESSION_TOKEN has spaces")),
            (text_map([(id, "\u{feff}a\r\n"), (secret, "b"), (SESSION_TOKEN, "")]), None),
        ] {
            let error = with_login(&s3, &login).err().map(|error| error.to_string());
            assert!(
                error.is_some() == expected.is_some() && error.unwrap_or_default().contains(expected.unwrap_or(""))
            );
        }
    }

    #[tokio::test]
    async fn an_upload_has_the_session_token_and_a_checksum_unless_that_is_turned_off() {
        let (sender, mut requests) = tokio::sync::mpsc::unbounded_channel();
        let handle = async move |headers: http::HeaderMap| {
            sender.send(headers).unwrap();
            let body = "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>";
            ([("etag", "1"), ("x-amz-checksum-sha256", "1")], body)
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handle)).into_future());
        let login = text_map([(ACCESS_KEYS[0], "a"), (ACCESS_KEYS[1], "b"), (SESSION_TOKEN, "session")]);
        for checksums in [None, Some(false)] {
            let s3 =
                serde_json::from_value(json!({"endpoint": endpoint, "bucket": "b", "checksums": checksums})).unwrap();
            let (objects, file) = (Bucket::new(&s3, &login).unwrap().objects, Path::from("a"));
            objects.put(&file, "whole".into()).await.unwrap();
            objects.put_multipart(&file).await.unwrap().put_part("part".into()).await.unwrap();
            for expected in ["x-amz-checksum-sha256", "x-amz-checksum-algorithm", "x-amz-checksum-sha256"] {
                let headers = requests.recv().await.unwrap();
                assert_eq!(headers["x-amz-security-token"], "session");
                assert_eq!(headers.contains_key(expected), checksums.is_none(), "{expected}");
            }
        }
    }
}
