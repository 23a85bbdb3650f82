//! Makes keys and certificates with openssl, as users do.

use std::path::Path;
use std::process::Command;

use crate::kubectl::output;

pub const NEW_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";

pub fn attempt(folder: &Path, words: &str) -> Result<String, String> {
    output(Command::new("openssl").args(words.split_whitespace()).current_dir(folder), "")
}

#[track_caller]
pub fn run(folder: &Path, words: &str) -> String {
    attempt(folder, words).unwrap()
}

/// Writes `client.crt`, an administrator's certificate of X.509 version 1 for `client.key`, signed by `ca.crt`.
pub fn sign_version_1(folder: &Path) {
    let (subject, ca) =
        ("-key client.key -subj /O=system:masters/CN=admin", "-CA ca.crt -CAkey ca.key -out client.crt");
    // OpenSSL 3.2 added this option, and changed the default to version 3.
    if attempt(folder, &format!("req -new -x509v1 {subject} {ca}")).is_err() {
        run(folder, &format!("req -new {subject} -out client.csr"));
        run(folder, &format!("x509 -req -in client.csr {ca}"));
    }
    assert!(run(folder, "x509 -in client.crt -text").contains("Version: 1"));
}
