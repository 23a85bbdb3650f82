//! Tests of the commands that need no cluster and no network.

use std::process::Command;

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::kubectl::output;
use crate::site::manifest;

pub fn run(words: &str, input: &str) -> Result<String, String> {
    output(Command::new(PROGRAM).args(words.split(' ')), input)
}

#[test]
fn images_lists_exactly_what_render_would_start() {
    let rendered: Value = serde_json::from_str(&run("render -f examples -o json", "").unwrap()).unwrap();
    let pods = rendered["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|object| object.pointer("/spec/template/spec/containers")?.as_array())
        .flatten()
        .map(|container| &container["image"]);
    // Only the pods of backups and restores run the operator's own image.
    let own = concat!("registry.example.com:5000/platform/karmada-install:v", env!("CARGO_PKG_VERSION"));
    // The agent of the pull member runs in the member, so `render` does not print it.
    let agent = "registry.example.com:5000/platform/karmada-agent:v1.18.2";
    let started: std::collections::BTreeSet<_> =
        pods.map(|image| image.as_str().unwrap()).chain([own, agent]).collect();
    assert!(started.len() > 10);
    assert_eq!(run("images -f examples", "").unwrap().lines().collect::<Vec<_>>(), Vec::from_iter(started));
}

#[test]
fn images_gives_sources_and_the_operator_on_request() {
    let install = manifest("demo", json!({"registry": "r.io:5000/a", "tag": "m1", "version": "v1.16.3"})).to_string();
    let pairs =
        run("images -f - -o pairs --operator-image ci.io/build/operator:7 --extra-image ci.io/a-bundle:v7", &install)
            .unwrap();
    for pair in [
        "docker.io/karmada/karmada-webhook:v1.16.3 r.io:5000/a/karmada-webhook:m1\n",
        "registry.k8s.io/etcd:3.6.6-0 r.io:5000/a/etcd:3.6.6-0\n",
        "ci.io/build/operator:7 r.io:5000/a/karmada-install:7\n",
        "ci.io/a-bundle:v7 r.io:5000/a/a-bundle:v7\n",
    ] {
        assert!(pairs.contains(pair), "{pairs}");
    }
    let listed: Value =
        serde_json::from_str(&run("images -f - -o json --from s.io --from-layout Upstream", &install).unwrap())
            .unwrap();
    assert_eq!(
        listed[4],
        json!({"source": "s.io/karmada/karmada-webhook:v1.16.3", "target": "r.io:5000/a/karmada-webhook:m1"})
    );

    let other = install.replace("v1.16.3", "v1.16.4");
    assert!(run("images -f -", &format!("{install}\n{other}")).unwrap_err().contains("different content"));
}

#[test]
fn a_sidecars_image_is_listed_and_comes_from_the_source_registry_or_from_an_extra_image() {
    let sidecars = json!([{"name": "a", "image": "r.io/a/logs/shipper:1"}, {"name": "b", "image": "r.io/a/proxy:2"}]);
    let install = manifest("demo", json!({"registry": "r.io/a", "etcd": {"sidecarContainers": sidecars}})).to_string();
    let pairs = run("images -f - -o pairs --from s.io --extra-image ci.io/proxy:2", &install).unwrap();
    for pair in ["s.io/logs/shipper:1 r.io/a/logs/shipper:1\n", "ci.io/proxy:2 r.io/a/proxy:2\n"] {
        assert!(pairs.contains(pair), "{pairs}");
    }
    assert!(run("images -f -", &install).unwrap().contains("r.io/a/proxy:2\n"));
}

#[test]
fn images_lists_the_images_of_members_and_reports_missing_input() {
    let fleet = "images -f examples/private-registry.yaml -f examples/fleet -o pairs";
    assert!(run(fleet, "").unwrap_err().contains("--config-sync-manifest"));
    let pairs = run(&format!("{fleet} --config-sync-manifest tests/stand-in/config-sync-manifest.yaml"), "").unwrap();
    for pair in [
        "docker.io/karmada/karmada-agent:v1.18.2 registry.edge.example.com/platform/karmada-agent:v1.18.2\n",
        "example.com/release/reconciler:1 registry.edge.example.com/platform/reconciler:1\n",
    ] {
        assert!(pairs.contains(pair), "{pairs}");
    }
    let data = json!({"config-sync-manifest.yaml": std::fs::read_to_string("tests/stand-in/config-sync-manifest.yaml").unwrap()});
    let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "config-sync", "namespace": "karmada"}, "data": data});
    assert_eq!(run(&format!("{fleet} -f -"), &config_map.to_string()).unwrap(), pairs);
    assert!(
        run("images -f examples/tuned.yaml -f examples/member.yaml", "")
            .unwrap_err()
            .contains("karmada/demo, which the input lacks")
    );
}

#[test]
fn render_prints_no_key_material_and_the_same_objects_in_yaml_and_json() {
    let yaml = run("render -f examples/tuned.yaml", "").unwrap();
    let documents: Vec<Value> = serde_saphyr::from_str_multiple(&yaml).unwrap();
    let list: Value = serde_json::from_str(&run("render -f examples/tuned.yaml -o json", "").unwrap()).unwrap();
    assert_eq!(json!(documents), list["items"]);
    let secrets: Vec<_> = documents.iter().filter(|object| object["kind"] == "Secret").collect();
    assert!(secrets.len() == 12 && secrets.iter().all(|secret| secret.get("data").is_none()));
}

#[test]
fn every_mistake_is_reported_with_its_line_and_no_secret_is_quoted() {
    let file = "kind: Secret\nstringData: {password: hunter2}\n---\napiVersion: karmada-install.io/v1alpha1\nkind: KarmadaInstall\n\
                metadata: {name: demo}\nspec:\n  tag: 1.18\n  regisrty: r.io\n";
    let expected = "error: <stdin>:8: spec.tag: YAML reads this as a number; put it in quotes\n\
                    error: <stdin>:9: spec.regisrty: unknown field; did you mean registry?\n";
    assert_eq!(run("render -f -", file).unwrap_err(), expected);
    let broken = run("images -f -", &file.replace("hunter2}", "hunter2")).unwrap_err();
    assert!(broken.contains("not valid YAML") && !broken.contains("hunter2"), "{broken}");
    assert!(run("images -f -", "kind: Secret").unwrap_err().contains("no KarmadaInstall"));
}

#[test]
fn the_completion_script_is_valid_bash_that_knows_the_commands() {
    let script = run("completion bash", "").unwrap();
    let ask = "\nCOMP_WORDS=(karmada-install mi) COMP_CWORD=1\n$(complete -p karmada-install | grep -o '_karmada[a-z_-]*') karmada-install mi karmada-install\necho $COMPREPLY";
    assert_eq!(output(&mut Command::new("bash"), &(script + ask)).unwrap(), "mirror\n");
}

/// A newer operator must not restart pods. If a pod template changes here, existing installs must keep the old one.
#[test]
fn what_is_rendered_matches_the_golden_files() {
    for example in ["highly-available", "tuned", "external-etcd", "production"] {
        let (command, file) =
            (format!("render -f examples/{example}.yaml"), format!("tests/fixtures/rendered/{example}.yaml"));
        let rendered = run(&command, "").unwrap();
        let differences = output(Command::new("sh").args(["-c", "diff -u \"$0\" - >&2", &file]), &rendered);
        if let Err(differences) = differences {
            panic!("{differences}\nIf this is intended, run: cargo run -- {command} >{file}");
        }
    }
}

/// Inputs that would use gigabytes of memory, or overflow the stack, if the program had no limits.
#[cfg(target_os = "linux")]
mod limits {
    use super::*;
    use crate::mirror::sha256;

    /// Runs the shell command `line`, where `$0` is the program, with 512 MiB of memory. An abort fails the test.
    #[track_caller]
    fn assert_refused(line: &str, file: &[u8], length: usize, cause: &str) {
        let folder = tempfile::TempDir::new().unwrap();
        let path = folder.path().join("input");
        std::fs::write(&path, file).unwrap();
        // The file is extended as a sparse file, so it uses no disk space.
        std::fs::File::options().write(true).open(&path).unwrap().set_len(length.max(file.len()) as u64).unwrap();
        let script = format!("ulimit -d 524288 && {line}");
        let result = Command::new("sh").args(["-c", &script, PROGRAM]).current_dir(&folder).output().unwrap();
        let stderr = String::from_utf8_lossy(&result.stderr);
        assert!(
            result.status.code() == Some(1) && stderr.contains(cause),
            "{line} ended with {}, and not for `{cause}`: {stderr:.500}",
            result.status
        );
    }

    #[test]
    fn a_file_that_is_too_large_or_too_deep_is_refused() {
        let mut aliases = format!("a0: &a0 \"{}\"\n", "x".repeat(16 << 10));
        for level in 1..10 {
            aliases += &format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
        }
        let long_key =
            format!("kind: KarmadaInstall\nstatus:\n  ? {}\n  : [{}]\n", "k".repeat(128 << 10), "0,".repeat(8000));
        let cases = [
            (String::new(), 1 << 30, "input:1: the file is larger than 16 MiB"),
            ("- ".repeat(100_000), 0, "too large or too complex"),
            ("[".repeat(100_000), 0, "recursion limit exceeded"),
            (format!("{}1{}", "{\"a\":".repeat(100_000), "}".repeat(100_000)), 0, "too large or too complex"),
            (aliases, 0, "too large or too complex"),
            (long_key, 0, "spec: this field is required"),
        ];
        for command in ["render", "images"] {
            assert_refused(
                &format!("yes | \"$0\" {command} -f -"),
                b"",
                0,
                "<stdin>:1: the file is larger than 16 MiB",
            );
            for (text, length, cause) in &cases {
                assert_refused(&format!("\"$0\" {command} -f input"), text.as_bytes(), *length, cause);
            }
        }
    }

    fn header(name: &str, kind: tar::EntryType, size: usize) -> Vec<u8> {
        let mut header = tar::Header::new_gnu();
        header.set_path(name).unwrap();
        header.set_entry_type(kind);
        header.set_size(size as u64);
        header.set_cksum();
        header.as_bytes().to_vec()
    }

    fn file(name: &str, content: &str) -> Vec<u8> {
        let mut entry = [&header(name, tar::EntryType::Regular, content.len()), content.as_bytes()].concat();
        entry.resize(entry.len().next_multiple_of(512), 0);
        entry
    }

    #[test]
    fn an_archive_with_a_huge_header_or_index_is_refused() {
        let large = json!({"schemaVersion": 2, "padding": "x".repeat(1 << 20)}).to_string();
        let names = json!({"org.opencontainers.image.ref.name": "registry.invalid/a:1"});
        let image = |text: &str| json!({"digest": sha256(text), "size": text.len(), "annotations": names});
        let mut images = vec![image(&large); 1000];
        // The archive lacks this last image, so nothing is pushed even if the limit does not work.
        images.push(image(""));
        let index = json!({"manifests": images, "annotations": {"karmada-install.io/format": "1"}}).to_string();
        let repeating =
            [file(&sha256(&large).replace("sha256:", "blobs/sha256/"), &large), file("index.json", &index)].concat();
        let deep = format!("{{\"manifests\": [{{\"a\": {}", "[".repeat(100_000));

        let huge = 1 << 30;
        for (archive, length, cause) in [
            (header("index.json", tar::EntryType::Regular, huge), 0, "it is truncated"),
            (header("index.json", tar::EntryType::Regular, huge), huge + 1536, "index.json in it is larger than 4 MiB"),
            (header("name", tar::EntryType::GNULongName, huge), huge + 1536, "a special file"),
            (header("pax", tar::EntryType::XHeader, huge), huge + 1536, "it lacks index.json"),
            (file("index.json", &deep), 0, "index.json is damaged: recursion limit exceeded"),
            (repeating, 0, "add up to more than 32 MiB"),
        ] {
            assert_refused("\"$0\" mirror --load input", &archive, length, cause);
        }
    }
}

#[test]
fn manifest_names_the_option_that_is_wrong() {
    for (options, words) in [
        ("", "--image <IMAGE>"),
        (" --image r.io/a", "write host[:port]/path:tag"),
        (" --image r.io/a:1 -n Upper", "--namespace"),
        (" --image r.io/a:1 --pull-secret a:b", "--pull-secret"),
        (" --image r.io/a:1 --watch-namespaces a,,b", "--watch-namespaces"),
    ] {
        let error = run(&format!("manifest{options}"), "").unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn manifest_protects_a_namespace_that_may_hold_other_things() {
    let namespace = |options: &str| {
        let printed = run(&format!("manifest --image r.io/a:1 -o json -n a{options}"), "").unwrap();
        let list: Value = serde_json::from_str(&printed).unwrap();
        list["items"].as_array().unwrap().iter().find(|object| object["kind"] == "Namespace").cloned()
    };
    let metadata = &namespace("").unwrap()["metadata"];
    assert!(metadata["labels"].is_null() && metadata["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled");
    assert_eq!([" --existing-namespace", " --watch-namespaces b,a"].map(namespace), [None, None]);
}
