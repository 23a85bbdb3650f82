//! Compares the certificates and keys that the program accepts with those that kubectl accepts.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::PROGRAM;
use crate::kubectl::output;
use crate::openssl::{self, NEW_KEY};

const NAME: &str = "subjectAltName=DNS:api.example";
const CA: &str = "basicConstraints=critical,CA:TRUE";

/// Writes `<name>.crt` and `<name>.key`. A certificate whose `issuer` is its own name signs itself.
fn issue(folder: &Path, name: &str, issuer: &str, options: &str, extensions: &[&str]) {
    std::fs::write(folder.join("extensions"), extensions.join("\n")).unwrap();
    openssl::run(folder, &format!("req -new {NEW_KEY} -keyout {name}.key -subj /CN={name} -out request"));
    let signer =
        if issuer == name { format!("-key {name}.key") } else { format!("-CA {issuer}.crt -CAkey {issuer}.key") };
    openssl::run(folder, &format!("x509 -req -in request -extfile extensions {signer} {options} -out {name}.crt"));
}

fn encoded(folder: &Path, files: &str) -> String {
    BASE64_STANDARD.encode(Vec::from_iter(files.split(' ').flat_map(|name| std::fs::read(folder.join(name)).unwrap())))
}

/// Starts a server with `server.crt`. Returns whether kubectl gets an answer from it, and whether the program does.
fn verdicts(folder: &Path, options: &str, trusted: &str, user: Value) -> [bool; 2] {
    let words = format!("s_server -accept 127.0.0.1:0 -www -cert server.crt -key server.key {options}");
    let mut server = Command::new("openssl");
    server.args(words.split_whitespace()).current_dir(folder).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = server.spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
    let address = lines.find_map(|line| Some(line.strip_prefix("ACCEPT ")?.to_owned())).unwrap();
    let cluster = json!({
        "server": format!("https://{address}"),
        "tls-server-name": "api.example",
        "certificate-authority-data": encoded(folder, trusted),
    });
    let kubeconfig = json!({
        "clusters": [{"name": "a", "cluster": cluster}],
        "users": [{"name": "a", "user": user}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "current-context": "a",
    });
    std::fs::write(folder.join("kubeconfig"), kubeconfig.to_string()).unwrap();
    let run = |program, words: &str| {
        output(Command::new(program).args(words.split(' ')).env("KUBECONFIG", folder.join("kubeconfig")), "")
    };
    let (by_kubectl, by_program) = (run("kubectl", "get --raw /"), run(PROGRAM, "status demo").unwrap_err());
    println!("kubectl: {:?}\nprogram: {by_program}", by_kubectl.as_ref().err());
    server.kill().and_then(|()| server.wait()).unwrap();
    [by_kubectl.is_ok(), by_program.contains("the answer is not the object asked for")]
}

#[test]
#[ignore = "needs kubectl: `make test`"]
fn a_servers_certificate_is_accepted_exactly_when_kubectl_accepts_it() {
    let temporary = TempDir::new().unwrap();
    let folder = temporary.path();
    issue(folder, "ca", "ca", "", &[CA]);
    std::fs::copy(folder.join("ca.crt"), folder.join("same-name.crt")).unwrap();
    issue(folder, "ca", "ca", "", &[CA]);
    let damaged = b"caf\xe9\n-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    std::fs::write(folder.join("damaged.crt"), damaged).unwrap();
    let policy = "certificatePolicies=critical,1.2.3.4";
    for (name, options, extensions) in [
        ("middle", "", &[CA][..]),
        ("with-policy", "", &[CA, policy]),
        ("not-a-ca", "", &["basicConstraints=CA:FALSE"]),
        ("cannot-sign", "", &[CA, "keyUsage=digitalSignature"]),
        ("for-clients", "", &[CA, "extendedKeyUsage=clientAuth"]),
        ("constrained", "", &[CA, "nameConstraints=permitted;DNS:other.example"]),
        ("last-ca", "", &["basicConstraints=CA:TRUE,pathlen:0"]),
        ("expired", "-days -1", &[CA]),
    ] {
        issue(folder, name, "ca", options, extensions);
    }
    issue(folder, "too-deep", "last-ca", "", &[CA]);
    let chain = ["too-deep.crt", "last-ca.crt"].map(|name| std::fs::read(folder.join(name)).unwrap());
    std::fs::write(folder.join("too-deep.crt"), chain.concat()).unwrap();

    // rustls refuses every certificate with CA:TRUE, so each such row tests the rules that follow Go's.
    for (issuer, options, extensions, trusted, is_accepted) in [
        ("ca", "", &[NAME][..], "ca.crt", true),
        ("ca", "", &[NAME], "damaged.crt ca.crt", true),
        ("ca", "", &[NAME], "server.crt", true),
        ("server", "", &[NAME, CA], "server.crt", true),
        ("ca", "", &[NAME, CA], "ca.crt", true),
        ("middle", "", &[NAME, CA], "ca.crt", true),
        ("last-ca", "", &[NAME, CA], "ca.crt", true),
        ("ca", "", &[NAME, "extendedKeyUsage=anyExtendedKeyUsage"], "ca.crt", true),
        ("ca", "", &[NAME, policy], "ca.crt", true),
        ("with-policy", "", &[NAME], "ca.crt", true),
        ("ca", "", &["subjectAltName=DNS:*.example"], "ca.crt", true),
        ("server", "", &[NAME, CA], "ca.crt", false),
        ("ca", "", &[NAME, CA], "same-name.crt", false),
        ("server", "", &["subjectAltName=DNS:other.example,DNS:*.api.example", CA], "server.crt", false),
        ("server", "", &[CA], "server.crt", false),
        ("server", "-days -1", &[NAME, CA], "server.crt", false),
        ("ca", "-sha1", &[NAME, CA], "ca.crt", false),
        ("ca", "", &[NAME, CA, "extendedKeyUsage=clientAuth"], "ca.crt", false),
        ("ca", "", &[NAME, CA, "1.2.3.4=critical,ASN1:NULL"], "ca.crt", false),
        ("not-a-ca", "", &[NAME, CA], "ca.crt", false),
        ("cannot-sign", "", &[NAME, CA], "ca.crt", false),
        ("for-clients", "", &[NAME, CA], "ca.crt", false),
        ("constrained", "", &[NAME, CA], "ca.crt", false),
        ("too-deep", "", &[NAME, CA], "ca.crt", false),
        ("expired", "", &[NAME, CA], "ca.crt", false),
    ] {
        issue(folder, "server", issuer, options, extensions);
        let chain = if issuer == "server" { String::new() } else { format!("-cert_chain {issuer}.crt") };
        for version in ["-tls1_2", "-tls1_3"] {
            let options = format!("{version} {chain} -cipher DEFAULT@SECLEVEL=0");
            let found = verdicts(folder, &options, trusted, json!({"token": "a"}));
            assert_eq!(found, [is_accepted; 2], "{issuer} {extensions:?} {trusted} {version}");
        }
    }
}

#[test]
#[ignore = "needs kubectl: `make test`"]
fn a_client_certificate_of_version_1_works_with_every_kind_of_key() {
    let temporary = TempDir::new().unwrap();
    let folder = temporary.path();
    issue(folder, "ca", "ca", "", &[CA]);
    issue(folder, "server", "ca", "", &[NAME]);
    let log_in = |key| {
        let user =
            json!({"client-certificate-data": encoded(folder, "client.crt"), "client-key-data": encoded(folder, key)});
        verdicts(folder, "-CAfile ca.crt -Verify 1 -verify_return_error", "ca.crt", user)
    };
    for generate in [
        "genrsa -traditional -out client.key 2048",
        "genpkey -algorithm RSA -out client.key",
        // This also writes a block with the curve's parameters.
        "ecparam -genkey -name prime256v1 -out client.key",
        "ecparam -genkey -name secp521r1 -noout -out client.key",
        "genpkey -algorithm Ed25519 -out client.key",
    ] {
        openssl::run(folder, generate);
        openssl::sign_version_1(folder);
        assert_eq!(log_in("client.key"), [true; 2], "{generate}");
    }
    assert_eq!(log_in("server.key"), [false; 2]);
}
