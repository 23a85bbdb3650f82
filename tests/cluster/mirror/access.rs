use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use aws_lc_rs::signature::{ECDSA_P384_SHA384_FIXED_SIGNING, EcdsaKeyPair};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::copying::RegistryProxy;
use super::{Laptop, Registry};
use crate::kubectl::output;
use crate::openssl::{self, NEW_KEY};
use crate::web;

fn login(password: &str) -> Value {
    json!({"auth": BASE64_STANDARD.encode(format!("tester:{password}"))})
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn logins_come_from_docker_from_podman_and_from_helpers() {
    let laptop = Laptop::new();
    laptop.write("htpasswd", output(Command::new("htpasswd").args(["-Bbn", "tester", "se:cret"]), "").unwrap());
    let target = Registry::start(json!({"auth": {"htpasswd": {"realm": "test", "path": laptop.file("htpasswd")}}}));
    let host = target.address.as_str();
    assert!(laptop.mirror(host, "").unwrap_err().contains(&format!("docker login {host}")));
    laptop.write(".docker/config.json", json!({"auths": {host: login("hunter2")}}).to_string());
    let refused = laptop.mirror(host, "").unwrap_err();
    assert!(refused.contains("401") && !refused.contains("hunter2"), "{refused}");

    laptop.write(
        "docker-credential-vault",
        format!(
            "#!/bin/sh\nread -r host\necho \"$host\" >>asked\necho '{}'\n",
            json!({"Username": "tester", "Secret": "se:cret"})
        ),
    );
    std::fs::set_permissions(laptop.file("docker-credential-vault"), PermissionsExt::from_mode(0o755)).unwrap();
    for (file, content) in [
        (
            ".docker/config.json",
            format!("\u{feff}{:#}", json!({"auths": {format!("https://{host}"): login("se:cret")}}))
                .replace('\n', "\r\n"),
        ),
        (".docker/config.json", json!({"auths": {host: login("hunter2")}, "credsStore": "vault"}).to_string()),
        (".docker/config.json", json!({"credHelpers": {host: "vault"}}).to_string()),
        (
            ".config/containers/auth.json",
            json!({"auths": {host: login("hunter2"), format!("{host}/team"): login("se:cret")}}).to_string(),
        ),
    ] {
        laptop.write(file, &content);
        laptop.mirror(host, "").expect(&content);
    }
    assert!(laptop.has_identical_copies_in(&target));
    assert_eq!(
        std::fs::read_to_string(laptop.file("asked")).unwrap(),
        format!("{host}\n{host}\n"),
        "the helper must be called once in each run"
    );
}

/// Starts a token service that grants a logged-in user any scope. The real registry verifies these tokens.
fn token_service(laptop: &Laptop) -> Value {
    let signer = rcgen::generate_simple_self_signed(["tokens".into()]).unwrap();
    laptop.write("tokens.pem", signer.cert.pem());
    let realm = web::serve(move |request| {
        let form = reqwest::Url::parse(&format!(
            "http://form/?{}&{}",
            request.head[0].split([' ', '?']).nth(2).unwrap(),
            String::from_utf8_lossy(&request.body)
        ))
        .unwrap();
        let field = |name: &'static str| {
            form.query_pairs().filter(move |(key, _)| key == name).map(|(_, value)| value.into_owned())
        };
        let by_password =
            request.header("authorization") == Some(&format!("Basic {}", login("secret")["auth"].as_str().unwrap()));
        let is_known = by_password || field("refresh_token").any(|token| token == "refresh");
        let scopes = field("scope").filter(|_| is_known).collect::<Vec<_>>().join(" ");
        let access = scopes.split_whitespace().map(|scope| scope.split(':').collect::<Vec<_>>());
        let access: Vec<_> = access
            .map(
                |parts| json!({"type": parts[0], "name": parts[1], "actions": parts[2].split(',').collect::<Vec<_>>()}),
            )
            .collect();
        let header = json!({"typ": "JWT", "alg": "ES384", "x5c": [BASE64_STANDARD.encode(signer.cert.der())]});
        let claims = json!({"iss": "tests", "aud": field("service").next(), "exp": u32::MAX, "access": access});
        let signed = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let key =
            EcdsaKeyPair::from_pkcs8(&ECDSA_P384_SHA384_FIXED_SIGNING, signer.signing_key.serialized_der()).unwrap();
        let signature = key.sign(&aws_lc_rs::rand::SystemRandom::new(), signed.as_bytes()).unwrap();
        let name = if request.body.is_empty() { "token" } else { "access_token" };
        request.answer(
            "200 OK",
            json!({name: format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))}).to_string().as_bytes(),
        );
    });
    json!({"auth": {"token": {"realm": format!("http://{realm}/token"), "service": "target", "issuer": "tests", "rootcertbundle": laptop.file("tokens.pem")}}})
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn bearer_tokens_are_fetched_by_password_or_identity_token_and_cover_mounted_blobs() {
    let laptop = Laptop::new();
    let config = token_service(&laptop);
    for credential in [login("secret"), json!({"identitytoken": "refresh"})] {
        let target = Registry::start(config.clone());
        let proxy = RegistryProxy::of(&target, |_, request| Some(request));
        assert!(laptop.mirror(&proxy.address, "").unwrap_err().contains("docker login"));
        laptop.write(".docker/config.json", json!({"auths": {&proxy.address: credential}}).to_string());
        laptop.mirror(&proxy.address, "").unwrap();
        assert!(laptop.has_identical_copies_in(&target));
        assert_eq!(proxy.take("PUT", "/blobs/"), super::registry::BLOBS);
    }
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn tls_is_verified_and_plain_http_is_only_used_on_request() {
    let laptop = Laptop::new();
    let server = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    laptop.write("tls.crt", server.cert.pem());
    laptop.write("tls.key", server.signing_key.serialize_pem());
    laptop.write("ca.pem", format!("\u{feff}{}", server.cert.pem()).replace('\n', "\r\n"));
    let target = Registry::start(
        json!({"http": {"tls": {"certificate": laptop.file("tls.crt"), "key": laptop.file("tls.key")}}}),
    );
    let source = &laptop.source.address;
    let mirror = |more: &str| {
        output(&mut laptop.command(&target.address, &format!("-f karmada.yaml --from {source} {more}")), "")
    };
    assert!(mirror("").unwrap_err().contains(&format!("add --plain-http {source}")));
    assert!(mirror(&format!("--plain-http {source}")).unwrap_err().contains("--ca-file"));
    mirror(&format!("--plain-http {source} --ca-file ca.pem")).unwrap();
    assert!(laptop.has_identical_copies_in(&target));
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn a_proxy_is_used_except_for_the_hosts_in_no_proxy() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let proxy = RegistryProxy::of(&laptop.source, |_, request| Some(request));
    let words = format!("-f karmada.yaml --from upstream.invalid --plain-http upstream.invalid,{}", target.address);
    output(
        laptop
            .command(&target.address, &words)
            .env("HTTP_PROXY", format!("http://{}", proxy.address))
            .env("NO_PROXY", "127.0.0.1"),
        "",
    )
    .unwrap();
    assert!(laptop.has_identical_copies_in(&target));
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn a_registry_may_use_a_ca_as_its_certificate_and_ask_for_a_client_certificate() {
    let laptop = Laptop::new();
    for stem in ["tls", "client"] {
        let request = format!(
            "req -x509 {NEW_KEY} -keyout {stem}.key -out {stem}.crt -subj /CN={stem} -addext subjectAltName=IP:127.0.0.1"
        );
        openssl::run(laptop.home.path(), &request);
    }
    let mirror = |target: &Registry, more: &str| {
        let words = format!("-f karmada.yaml --from {0} --plain-http {0} {more}", laptop.source.address);
        output(&mut laptop.command(&target.address, &words), "")
    };
    let mut tls = json!({"certificate": laptop.file("tls.crt"), "key": laptop.file("tls.key")});
    let target = Registry::start(json!({"http": {"tls": tls}}));
    assert!(["", "--ca-file client.crt"].iter().all(|more| mirror(&target, more).unwrap_err().contains("--ca-file")));
    mirror(&target, "--ca-file tls.crt").unwrap();

    tls["clientcas"] = json!([laptop.file("client.crt")]);
    let target = Registry::start(json!({"http": {"tls": tls}}));
    for (from, to) in [("tls.crt", "ca.crt"), ("client.crt", "client.cert"), ("client.key", "client.key")] {
        laptop.write(&format!(".docker/certs.d/{}/{to}", target.address), std::fs::read(laptop.file(from)).unwrap());
    }
    mirror(&target, "").unwrap();
    assert!(laptop.has_identical_copies_in(&target));
}

#[test]
#[ignore = "needs a cluster with a node: kind, or the testbed"]
fn a_storage_host_gets_no_login_even_after_a_second_redirect() {
    let (laptop, target) = (Laptop::new(), Registry::start(json!({})));
    let upstream = laptop.source.address.clone();
    let storage = web::serve(move |request| {
        if request.header("authorization").is_some() {
            request.answer("400 Bad Request", b"");
        } else if request.head[0].contains("?second") {
            let answer = request.forward_to(&upstream);
            request.send(&answer);
        } else {
            let status = format!("307 Temporary Redirect\r\nLocation: {}?second", request.path());
            request.answer(&status, b"");
        }
    });
    let source = RegistryProxy::of(&laptop.source, move |_, request| {
        let status = match request.header("authorization") {
            None => "401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"a\"".into(),
            _ if request.path().contains("/blobs/") => {
                format!("307 Temporary Redirect\r\nLocation: http://{storage}{}", request.path())
            }
            _ => return Some(request),
        };
        request.answer(&status, b"");
        None
    });
    laptop.write(
        ".docker/config.json",
        json!({"auths": {&source.address: login("secret")}, "credsStore": ""}).to_string(),
    );
    laptop.mirror_from(&source.address, &target.address, "").unwrap();
    assert!(laptop.has_identical_copies_in(&target));
}
