//! Validates an untrusted kubeconfig. A client gets only the fields that this module copies out of the file.
//!
//! Error messages identify an entry by its index, and never quote the file. The file stays untyped JSON, because a
//! typed parse would also fail on entries that are never used.

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::AuthInfo;
use serde_json::{Map, Value, json};

use crate::object::without_nulls;
use crate::{document, tls};

/// A kubeconfig feature that is refused unless the operator's administrator allows it. Inline credentials and a
/// verified HTTPS server are always allowed. The variant names are the values of `--allow-kubeconfig`.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Allowance {
    Exec,
    AuthProvider,
    Files,
    Impersonation,
    Proxy,
    Insecure,
}

use Allowance::*;

const MAX_URL: usize = 2 << 10;
const INLINE_FIELDS: [&str; 5] = ["token", "client-certificate-data", "client-key-data", "username", "password"];
const RESTRICTED_IN_USER: [(&str, Allowance); 9] = [
    ("exec", Exec),
    ("auth-provider", AuthProvider),
    ("tokenFile", Files),
    ("client-certificate", Files),
    ("client-key", Files),
    ("as", Impersonation),
    ("as-uid", Impersonation),
    ("as-groups", Impersonation),
    ("as-user-extra", Impersonation),
];
const RESTRICTED_IN_CLUSTER: [(&str, Allowance); 3] =
    [("certificate-authority", Files), ("proxy-url", Proxy), ("insecure-skip-tls-verify", Insecure)];

/// The address of a member's API server, and the settings for verifying its certificate.
#[derive(Clone, Default)]
pub struct Endpoint {
    pub server: String,
    /// The CA certificates in PEM. If this is empty, the public CAs are trusted.
    pub ca: String,
    pub insecure: bool,
    pub proxy: Option<String>,
    pub tls_server_name: Option<String>,
}

/// This type has no `Debug`, because it holds credentials.
pub struct ValidKubeconfig {
    pub endpoint: Endpoint,
    /// The path in `certificate-authority`. The caller must read this file into `endpoint.ca`.
    pub ca_file: Option<String>,
    url: http::Uri,
    user: AuthInfo,
}

/// Validates only the entries of the current context, because no other entry is ever used.
pub fn validate(bytes: &[u8], allowed: &[Allowance]) -> Result<ValidKubeconfig, String> {
    let documents = document::values(bytes)
        .map_err(|problem| format!("it is not valid YAML or JSON, or is too large, at line {}", problem.line))?;
    // kubectl also reads only the first document.
    let config = documents.iter().find(|document| document.is_object()).ok_or("it must be one kubeconfig")?;
    let context = match (text(config, "current-context"), config["contexts"].as_array().map(Vec::as_slice)) {
        (None, Some([only])) => &only["context"],
        (name, _) => entry(config, "context", name).ok_or("current-context names none of its contexts")?.1,
    };
    let find = |part| entry(config, part, text(context, part)).ok_or(format!("its context names none of its {part}s"));
    let ((cluster_path, cluster), (user_path, user)) = (find("cluster")?, find("user")?);

    for (path, entry, restricted) in
        [(&cluster_path, cluster, &RESTRICTED_IN_CLUSTER[..]), (&user_path, user, &RESTRICTED_IN_USER)]
    {
        if let Some((field, allowance)) =
            restricted.iter().find(|(field, allowance)| is_set(&entry[field]) && !allowed.contains(allowance))
        {
            return Err(not_allowed(&format!("{path}.{field}"), *allowance));
        }
    }
    let (endpoint, url) = endpoint(cluster).map_err(|(field, remedy)| format!("{cluster_path}.{field} {remedy}"))?;
    if url.scheme_str() != Some("https") && !allowed.contains(&Insecure) {
        return Err(not_allowed(&format!("{cluster_path}.server, which is not https://,"), Insecure));
    }
    let user = credentials(user).map_err(|remedy| format!("{user_path} {remedy}"))?;
    Ok(ValidKubeconfig { endpoint, ca_file: text(cluster, "certificate-authority").map(Into::into), url, user })
}

fn not_allowed(what: &str, allowance: Allowance) -> String {
    let remedy = match allowance {
        Exec | AuthProvider => "give an inline token or client certificate",
        Files => "put the file's content inline, as `kubectl config view --flatten` does",
        Impersonation => "give the credentials of the user itself",
        Proxy => "give an address that is reached directly",
        Insecure => "give an https:// server and its CA",
    };
    format!("{what} is refused; {remedy}, or have the operator run with --allow-kubeconfig={allowance}")
}

fn endpoint(cluster: &Value) -> Result<(Endpoint, http::Uri), (&'static str, &'static str)> {
    let address = |field| {
        let url = text(cluster, field)
            .filter(|text| text.len() <= MAX_URL)
            .map(
                |text| if field == "server" && !text.contains("://") { format!("https://{text}") } else { text.into() },
            )
            .and_then(|text| text.trim_end_matches('/').parse::<http::Uri>().ok());
        url.filter(|url| {
            url.scheme().is_some() && url.host().is_some_and(|host| !host.is_empty()) && url.query().is_none()
        })
    };
    let is_server_url = |url: &http::Uri| {
        matches!(url.scheme_str(), Some("https" | "http"))
            && url.authority().is_some_and(|part| !part.as_str().contains('@'))
    };
    let url = address("server")
        .filter(is_server_url)
        .ok_or(("server", "must be https://host[:port][/path], of at most 2 KiB"))?;
    let proxy =
        text(cluster, "proxy-url").map(|_| address("proxy-url").ok_or(("proxy-url", "must be a URL"))).transpose()?;
    let ca = text(cluster, "certificate-authority-data")
        .map(|encoded| decode_ca(encoded).ok_or(("certificate-authority-data", "must be PEM certificates in base64")))
        .transpose()?;
    let url_text = |url: &http::Uri| url.to_string().trim_end_matches('/').to_owned();
    let endpoint = Endpoint {
        server: url_text(&url),
        ca: ca.unwrap_or_default(),
        insecure: cluster["insecure-skip-tls-verify"] == true,
        proxy: proxy.as_ref().map(url_text),
        tls_server_name: text(cluster, "tls-server-name").map(Into::into),
    };
    Ok((endpoint, url))
}

fn decode_ca(encoded: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(encoded.split_whitespace().collect::<String>()).ok()?;
    let pem = String::from_utf8_lossy(&bytes).into_owned();
    (!certificates(&pem).is_empty()).then_some(pem)
}

fn credentials(user: &Value) -> Result<AuthInfo, &'static str> {
    let fields = INLINE_FIELDS
        .into_iter()
        .chain(RESTRICTED_IN_USER.map(|(field, _)| field))
        .filter(|field| is_set(&user[field]));
    let normalize = |field: &str| match text(user, field) {
        Some(encoded) if field.ends_with("-data") => json!(encoded.split_whitespace().collect::<String>()),
        Some(token) if field == "token" => json!(token),
        _ => user[field].clone(),
    };
    let copied: Map<_, _> = fields.map(|field| (field.to_owned(), normalize(field))).collect();
    if copied.is_empty() {
        return Err("has no token and no client certificate");
    }
    if text(user, "token").is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err("has a token with spaces or other characters that are not valid in a token");
    }
    serde_json::from_value(copied.into()).map_err(|_| "has a field of the wrong type")
}

/// The path and the content of the context, cluster or user called `name`.
fn entry<'a>(config: &'a Value, part: &str, name: Option<&str>) -> Option<(String, &'a Value)> {
    let all = config[format!("{part}s")].as_array()?;
    let index = all.iter().position(|one| name.is_some() && text(one, "name") == name)?;
    Some((format!("{part}s[{index}].{part}"), &all[index][part]))
}

fn text<'a>(entry: &'a Value, field: &str) -> Option<&'a str> {
    entry[field].as_str().map(str::trim).filter(|text| !text.is_empty())
}

/// An empty value counts as unset, because some tools write every field.
fn is_set(value: &Value) -> bool {
    ![Value::Null, json!(false), json!(""), json!([]), json!({})].contains(value)
}

fn certificates(pem: &str) -> Vec<Vec<u8>> {
    tls::certificates(pem.as_bytes()).iter().map(|der| der.to_vec()).collect()
}

impl ValidKubeconfig {
    /// Ignores the operator's environment variables. Karmada's pods must reach the same server without them.
    pub fn config(&self) -> kube::Config {
        let Endpoint { ca, insecure, proxy, tls_server_name, .. } = &self.endpoint;
        let public = || webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|root| root.to_vec()).collect();
        let mut config = kube::Config::new(self.url.clone());
        config.root_cert = Some(if ca.is_empty() { public() } else { certificates(ca) });
        config.accept_invalid_certs = *insecure;
        config.proxy_url = proxy.as_ref().and_then(|proxy| proxy.parse().ok());
        config.tls_server_name = tls_server_name.clone();
        config.auth_info = self.user.clone();
        config.default_retry = false;
        config
    }
}

impl Endpoint {
    pub fn kubeconfig(&self, token: &str) -> String {
        let ca = (!self.ca.is_empty() && !self.insecure).then(|| BASE64_STANDARD.encode(&self.ca));
        let cluster = json!({
            "server": self.server,
            "certificate-authority-data": ca,
            "insecure-skip-tls-verify": self.insecure.then_some(true),
            "proxy-url": self.proxy,
            "tls-server-name": self.tls_server_name,
        });
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "member", "cluster": without_nulls(cluster)}],
            "users": [{"name": "member", "user": {"token": token}}],
            "contexts": [{"name": "member", "context": {"cluster": "member", "user": "member"}}],
            "current-context": "member",
        });
        format!("{config:#}\n")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SECRET: &str = "hunter2";

    fn file_with(cluster: Value, user: Value) -> Vec<u8> {
        let mut config: Value = serde_json::from_str(
            &Endpoint { server: "https://edge.example:6443/k8s/".into(), ..Endpoint::default() }.kubeconfig(SECRET),
        )
        .unwrap();
        for (entry, more) in [("/clusters/0/cluster", cluster), ("/users/0/user", user)] {
            config.pointer_mut(entry).unwrap().as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        }
        serde_saphyr::to_string(&config).unwrap().into_bytes()
    }

    #[test]
    fn the_values_of_allow_kubeconfig_stay_as_they_were_released() {
        let values = <Allowance as strum::VariantNames>::VARIANTS;
        assert_eq!(values, ["exec", "auth-provider", "files", "impersonation", "proxy", "insecure"]);
    }

    #[test]
    fn a_restricted_field_is_refused_by_name_until_it_is_allowed() {
        let none = json!({});
        for (cluster, user, entry, allowance) in [
            (none.clone(), json!({"exec": {"command": SECRET}}), "users[0].user.exec", Exec),
            (none.clone(), json!({"auth-provider": {"name": SECRET}}), "users[0].user.auth-provider", AuthProvider),
            (none.clone(), json!({"tokenFile": SECRET}), "users[0].user.tokenFile", Files),
            (none.clone(), json!({"client-key": SECRET}), "users[0].user.client-key", Files),
            (none.clone(), json!({"as-groups": [SECRET]}), "users[0].user.as-groups", Impersonation),
            (
                json!({"certificate-authority": SECRET}),
                none.clone(),
                "clusters[0].cluster.certificate-authority",
                Files,
            ),
            (json!({"proxy-url": "http://hunter2"}), none.clone(), "clusters[0].cluster.proxy-url", Proxy),
            (
                json!({"insecure-skip-tls-verify": true}),
                none.clone(),
                "clusters[0].cluster.insecure-skip-tls-verify",
                Insecure,
            ),
            (json!({"server": "http://hunter2"}), none.clone(), "clusters[0].cluster.server", Insecure),
        ] {
            let file = file_with(cluster, user);
            let others: Vec<_> = [Exec, AuthProvider, Files, Impersonation, Proxy, Insecure]
                .into_iter()
                .filter(|one| *one != allowance)
                .collect();
            let error = validate(&file, &others).err().unwrap();
            assert!(
                error.starts_with(entry) && error.ends_with(&allowance.to_string()) && !error.contains(SECRET),
                "{error}"
            );
            assert!(validate(&file, &[allowance]).is_ok(), "{entry}");
        }
    }

    #[test]
    fn a_malformed_kubeconfig_is_refused_without_being_quoted() {
        for (file, expected) in [
            (file_with(json!({"server": "https://a:hunter2@edge"}), json!({})), "server must be"),
            (file_with(json!({"server": format!("https://edge/{}", "a".repeat(65_000))}), json!({})), "at most 2 KiB"),
            (format!("a: &a {}\nb: [{}]", "x".repeat(10_000), "*a,".repeat(99)).into(), "not valid YAML"),
            (format!("a: [{}]", "{},".repeat(300_000)).into(), "not valid YAML"),
            (file_with(json!({"server": "ftp://hunter2"}), json!({})), "server must be"),
            (file_with(json!({"certificate-authority-data": SECRET}), json!({})), "must be PEM"),
            (file_with(json!({}), json!({"token": "hunter2\nHost: x"})), "has a token with"),
            (file_with(json!({}), json!({"token": [SECRET]})), "wrong type"),
            (file_with(json!({}), json!({"token": ""})), "has no token"),
            (b"hunter2: 1\nhunter2: 2".to_vec(), "at line 2"),
            (b"current-context: hunter2".to_vec(), "names none of its contexts"),
            (Vec::new(), "one kubeconfig"),
        ] {
            let error = validate(&file, &[]).err().unwrap();
            assert!(error.contains(expected) && !error.contains(SECRET), "{error}");
        }
    }

    #[test]
    fn a_kubeconfig_written_by_tools_reads_like_a_clean_one() {
        let clean =
            String::from_utf8(file_with(json!({"proxy-url": ""}), json!({"as-user-extra": {}, "exec": null}))).unwrap();
        for text in [
            format!("\u{feff}# edge\n---\n{clean}---\n").replace('\n', "\r\n"),
            clean.replace("current-context: member", ""),
            clean.replace("https://", ""),
            format!("{clean}---\n{}", clean.replace("edge.example", "other.example")),
        ] {
            assert_eq!(validate(text.as_bytes(), &[]).unwrap().endpoint.server, "https://edge.example:6443/k8s");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_accepted_kubeconfig_verifies_the_server_and_has_only_inline_credentials(
            fields in proptest::collection::vec((0..19usize, 0..9usize), 0..4),
        ) {
            let in_user =
                INLINE_FIELDS.into_iter().chain(RESTRICTED_IN_USER.map(|(field, _)| field)).map(|field| (1, field));
            let in_cluster =
                ["server", "tls-server-name"].into_iter().chain(RESTRICTED_IN_CLUSTER.map(|(field, _)| field));
            let names: Vec<_> = in_user.chain(in_cluster.map(|field| (0, field))).collect();
            let values = json!([null, true, "true", "", " ", "https://a", "http://a", ["a"], {"command": "a"}]);
            let mut entries = [json!({}), json!({})];
            for (name, value) in fields {
                entries[names[name].0][names[name].1] = values[value].clone();
            }
            let [cluster, user] = entries;
            if let Ok(valid) = validate(&file_with(cluster, user), &[]) {
                let config = valid.config();
                let user = without_nulls(json!(config.auth_info));
                prop_assert!(user.as_object().unwrap().keys().all(|field| INLINE_FIELDS.contains(&field.as_str())));
                prop_assert!(!config.accept_invalid_certs && config.proxy_url.is_none() && valid.ca_file.is_none());
                prop_assert_eq!(config.cluster_url.scheme_str(), Some("https"));
            }
        }
    }
}
