//! Reads a login file of Docker or Podman by Docker's rules.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

/// Docker stores the login for Docker Hub under an old URL.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

/// This type has no `Debug`, because it holds a secret.
#[derive(PartialEq)]
pub enum Credential {
    Password {
        user: String,
        password: String,
    },
    /// The token service exchanges this for a token.
    IdentityToken(String),
    /// The registry itself accepts this.
    RegistryToken(String),
}

/// What a file says about one repository.
#[derive(Default)]
pub struct Entry {
    /// The name of the credential helper, and the server to ask it for. Its login comes before the inline one.
    pub helper: Option<(String, String)>,
    pub inline: Option<Credential>,
}

pub fn find(text: &str, host: &str, repository: &str) -> Result<Entry, &'static str> {
    // Docker reads the first JSON value, and accepts a file without any.
    let Some(file) =
        serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter::<Value>().next()
    else {
        return Ok(Entry::default());
    };
    let file = file.map_err(|_| "it is not JSON in the form that docker login writes")?;
    let (auths, helpers) = (field(&file, "auths"), field(&file, "credHelpers"));

    // Podman can store a login for each path in a registry.
    let full_path = format!("{host}/{repository}");
    let mut paths = std::iter::successors(Some(full_path.as_str()), |path| Some(path.rsplit_once('/')?.0));
    let known = paths.find(|path| auths.get(path).or(helpers.get(path)).is_some());
    let server = known.unwrap_or(if host == "docker.io" { DOCKER_HUB } else { host });

    // An empty name in `credHelpers` turns the store off for that registry.
    let helper = helpers.get(server).unwrap_or(field(&file, "credsStore")).as_str().filter(|name| !name.is_empty());
    let of_host = || auths.as_object()?.iter().find(|(key, _)| host_of(key) == Some(host)).map(|(_, entry)| entry);
    let inline = auths.get(server).or_else(of_host).map(credential).transpose()?.flatten();
    Ok(Entry { helper: helper.map(|name| (name.into(), server.into())), inline })
}

/// Go matches the names of fields in any case.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Value::Null, |(_, value)| value)
}

/// Returns `None` for a key that Podman means as one path in the registry.
fn host_of(key: &str) -> Option<&str> {
    let address = key.split_once("://").map(|(_, address)| address);
    let (host, path) = address.unwrap_or(key).split_once('/').unwrap_or((address.unwrap_or(key), ""));
    let is_whole_registry = address.is_some() || ["", "v1", "v2"].contains(&path.trim_end_matches('/'));
    is_whole_registry.then_some(if ["index.docker.io", "registry-1.docker.io"].contains(&host) {
        "docker.io"
    } else {
        host
    })
}

fn credential(entry: &Value) -> Result<Option<Credential>, &'static str> {
    let text = |name| field(entry, name).as_str().filter(|text| !text.is_empty()).map(String::from);
    if let Some(token) =
        text("registrytoken").map(Credential::RegistryToken).or(text("identitytoken").map(Credential::IdentityToken))
    {
        return Ok(Some(token));
    }
    let Some(encoded) = text("auth") else {
        return Ok(
            text("username").map(|user| Credential::Password { user, password: text("password").unwrap_or_default() })
        );
    };
    // `base64` breaks its output into lines, and Go skips the line ends.
    let decoded =
        BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], "")).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let (user, password) = decoded
        .as_deref()
        .and_then(|text| text.split_once(':'))
        .ok_or("its field auth is not USER:PASSWORD in base64")?;
    Ok(Some(Credential::Password { user: user.into(), password: password.trim_matches('\0').into() }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn described(text: &str, host: &str) -> String {
        let Entry { helper, inline } = find(text, host, "team/app").unwrap();
        let inline = inline.map(|credential| match credential {
            Credential::Password { user, password } => format!("{user}:{password}"),
            Credential::IdentityToken(token) => format!("identity {token}"),
            Credential::RegistryToken(token) => format!("registry {token}"),
        });
        Vec::from_iter(helper.map(|(name, server)| format!("ask {name} for {server}")).into_iter().chain(inline))
            .join(", ")
    }

    #[test]
    fn a_file_gives_the_login_that_docker_would_use() {
        let (login, with) = (json!({"auth": "YTpiOmM="}), |entry: Value| json!({"auths": {"r.io": entry}}));
        for (file, expected) in [
            (with(login.clone()), "a:b:c"),
            (with(json!({"auth": "YTpi\nOmM=\n", "username": "stale", "password": "stale"})), "a:b:c"),
            (with(json!({"auth": "", "identitytoken": "", "Username": "a", "PASSWORD": "b"})), "a:b"),
            (with(json!({"auth": "YTo=", "identitytoken": "t"})), "identity t"),
            (with(json!({"registrytoken": "t"})), "registry t"),
            (with(json!(null)), ""),
            (json!({"auths": {"http://r.io/v2/": login}}), "a:b:c"),
            (json!({"auths": {"r.io/v1/": login}}), "a:b:c"),
            (json!({"auths": {"r.io/team": login, "r.io": {"username": "other"}}}), "a:b:c"),
            (json!({"auths": {"r.io/other": login, "r.io.example.com": login}}), ""),
            (json!({"auths": null, "credsStore": "", "credHelpers": null}), ""),
            (
                json!({"auths": {"r.io": login, "other.io": {"auth": "junk"}}, "credsStore": "vault"}),
                "ask vault for r.io, a:b:c",
            ),
            (json!({"credsStore": "vault", "credHelpers": {"r.io": "cloud"}}), "ask cloud for r.io"),
            (json!({"auths": {"r.io": login}, "credsStore": "vault", "credHelpers": {"r.io": ""}}), "a:b:c"),
        ] {
            assert_eq!(described(&format!("\u{feff}{file:#}\n}}").replace('\n', "\r\n"), "r.io"), expected, "{file}");
        }
        assert_eq!(described(" \n", "r.io"), "");
        let hub = json!({"auths": {"index.docker.io": login}, "credsStore": "vault"}).to_string();
        assert_eq!(described(&hub, "docker.io"), "ask vault for https://index.docker.io/v1/, a:b:c");
        assert!(["{", &with(json!({"auth": "junk"})).to_string()].iter().all(|text| find(text, "r.io", "a").is_err()));
    }
}
