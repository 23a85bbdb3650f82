//! Tests of `mirror` between real registries on loopback.

mod access;
mod archives;
mod copying;
mod registry;
mod signatures;

use std::path::PathBuf;
use std::process::Command;

use registry::Registry;
pub use registry::{INDEX, put_manifest, raw_manifest, sha256};
use serde_json::json;
use tempfile::TempDir;

use crate::PROGRAM;
use crate::kubectl::output;
use crate::site::manifest;

/// A user's machine, and a registry that replaces the upstream registries of the images.
struct Laptop {
    home: TempDir,
    source: Registry,
}

impl Laptop {
    fn new() -> Self {
        let source = Registry::start(json!({}));
        source.fill();
        Self { home: TempDir::new().unwrap(), source }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        std::fs::write(self.file(name), content).unwrap();
    }

    /// A `karmada-install mirror` command that sees only this machine's logins. `karmada.yaml` names `target`.
    fn command(&self, target: &str, words: &str) -> Command {
        let spec = json!({"registry": format!("{target}/team/platform"), "tag": "m1", "version": "v1.18.2"});
        self.write("karmada.yaml", manifest("demo", spec).to_string());
        let mut mirror = Command::new(PROGRAM);
        mirror.env_clear().env("HOME", self.home.path()).env("PATH", self.home.path()).current_dir(&self.home);
        mirror.arg("mirror").args(words.split_whitespace());
        mirror
    }

    /// Returns the standard error of a command that must succeed.
    #[track_caller]
    fn messages(&self, target: &str, words: &str) -> String {
        let result = self.command(target, words).output().unwrap();
        let messages = String::from_utf8_lossy(&result.stderr).into_owned();
        assert!(result.status.success(), "{messages}");
        messages
    }

    /// Mirrors from `source` to `target` over plain HTTP.
    fn mirror_from(&self, source: &str, target: &str, words: &str) -> Result<String, String> {
        output(
            &mut self
                .command(target, &format!("-f karmada.yaml --from {source} --plain-http {source},{target} {words}")),
            "",
        )
    }

    fn mirror(&self, target: &str, words: &str) -> Result<String, String> {
        self.mirror_from(&self.source.address, target, words)
    }

    fn has_identical_copies_in(&self, target: &Registry) -> bool {
        registry::IMAGES.iter().all(|(name, tag)| {
            let copy = target.manifest(&format!("team/platform/{name}"), if *tag == "v1.18.2" { "m1" } else { tag });
            copy.is_some() && copy == self.source.manifest(name, tag)
        })
    }
}
