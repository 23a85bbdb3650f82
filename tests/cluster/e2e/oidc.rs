//! The least that an OpenID Connect provider serves: its configuration and its keys, over TLS with a private CA.

use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_SHA256, RsaPublicKeyComponents};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use crate::kubectl::output;
use crate::site::Site;

const PORT: u16 = 8444;

pub struct Provider {
    pub url: String,
    key: aws_lc_rs::rsa::KeyPair,
    server: Child,
}

impl Provider {
    /// Also creates the Secret `login-ca`.
    pub fn start(site: &Site) -> Self {
        let (host, folder) = (std::env::var("NODE_IP").unwrap(), site.file("oidc"));
        let (url, key) = (
            format!("https://{host}:{PORT}"),
            aws_lc_rs::rsa::KeyPair::generate(aws_lc_rs::rsa::KeySize::Rsa2048).unwrap(),
        );
        let public = RsaPublicKeyComponents::<Vec<u8>>::from(key.public_key());
        let keys = json!({"keys": [{"kty": "RSA", "n": encode(public.n), "e": encode(public.e)}]});
        let configuration = json!({"issuer": url, "jwks_uri": format!("{url}/keys")});
        std::fs::create_dir_all(folder.join(".well-known")).unwrap();
        std::fs::write(folder.join("keys"), keys.to_string()).unwrap();
        std::fs::write(folder.join(".well-known/openid-configuration"), configuration.to_string()).unwrap();

        let openssl = |words: String| {
            let mut command = Command::new("openssl");
            command.args(words.split(' ')).current_dir(&folder);
            command
        };
        let request = "req -x509 -newkey rsa:2048 -nodes -keyout ../login.key -out ca.crt -subj /CN=login";
        output(&mut openssl(format!("{request} -addext subjectAltName=IP:{host}")), "").unwrap();
        site.run(&format!("create secret generic login-ca --from-file {}", folder.join("ca.crt").display()));
        let mut server = openssl(format!("s_server -WWW -accept {host}:{PORT} -cert ca.crt -key ../login.key"));
        Self { url, key, server: server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap() }
    }

    pub fn token(&self, mut claims: Value) -> String {
        claims["iss"] = json!(self.url);
        claims["exp"] = json!(SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600);
        let content = format!("{}.{}", encode(r#"{"alg":"RS256"}"#), encode(claims.to_string()));
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &aws_lc_rs::rand::SystemRandom::new(), content.as_bytes(), &mut signature)
            .unwrap();
        format!("{content}.{}", encode(signature))
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}
