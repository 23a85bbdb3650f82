//! Checks that the shipped files match the program. These tests need no server.

use std::collections::BTreeSet;
use std::process::Command;

use crate::PROGRAM;
use crate::bundle::with_program;
use crate::kubectl::output;

#[test]
fn the_shipped_crds_and_their_reference_are_the_generated_ones() {
    let generated = output(Command::new(PROGRAM).arg("crds"), "").unwrap();
    let listed = std::fs::read_to_string("crds/Kustomization").unwrap();
    let files = listed.lines().filter_map(|line| line.strip_prefix("  - "));
    let shipped: BTreeSet<_> = files.map(|file| std::fs::read_to_string(format!("crds/{file}")).unwrap()).collect();
    assert!(shipped == generated.split("---\n").skip(1).map(String::from).collect(), "run `make generate`");
    let reference =
        output(Command::new("cargo").args(["run", "--locked", "--quiet", "--example", "reference"]), &generated);
    assert!(reference.unwrap() == std::fs::read_to_string("docs/reference.md").unwrap(), "run `make generate`");
}

#[test]
fn the_chart_has_the_current_files_and_version() {
    let (chart, fresh) = ("deploy/helm/karmada-install", tempfile::TempDir::new().unwrap());
    output(Command::new("hack/chart-files").arg(fresh.path()), "").unwrap();
    let compared = output(Command::new("diff").args(["-r", &format!("{chart}/files")]).arg(fresh.path()), "");
    assert!(compared.is_ok(), "run `make generate`");
    let versions = format!("\nversion: {0}\nappVersion: v{0}\n", env!("CARGO_PKG_VERSION"));
    assert!(std::fs::read_to_string(format!("{chart}/Chart.yaml")).unwrap().contains(&versions));
}

#[test]
fn every_kind_has_a_reason_column() {
    let crds = output(Command::new(PROGRAM).arg("crds"), "").unwrap();
    assert!(crds.split("---\n").skip(1).all(|crd| crd.contains(" name: Reason\n")));
}

#[test]
fn every_flag_of_the_operator_has_a_variable_and_both_are_in_the_manual() {
    let help = output(Command::new(PROGRAM).args(["run", "--help"]), "").unwrap();
    let manual = std::fs::read_to_string("docs/operator.md").unwrap();
    let flags: Vec<_> = help.lines().filter_map(|line| line.trim().strip_prefix("--")?.split(' ').next()).collect();
    let variables: Vec<_> = help.split("[env: ").skip(1).filter_map(|rest| rest.split('=').next()).collect();
    assert!(!flags.is_empty() && flags.len() == variables.len(), "{flags:?} {variables:?}");
    for name in flags.iter().chain(&variables) {
        assert!(manual.contains(&format!("{name}`")), "{name}");
    }
}

#[test]
fn the_stand_ins_archive_cannot_enter_an_image() {
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::create_dir(folder.path().join("v1.16.3")).unwrap();
    let archive = folder.path().join("v1.16.3/crds.tar.gz");
    output(Command::new("tar").arg("-czf").arg(archive).args(["-C", "tests/stand-in", "crds"]), "").unwrap();
    let mut build = Command::new("hack/image");
    build
        .env("IMG", "localhost:1/never:built")
        .env("ENGINE", "false")
        .env("KARMADA_CRDS", folder.path())
        .env_remove("CRDS");
    assert!(output(&mut build, "").unwrap_err().contains("does not hold the CRDs of Karmada v1.16.3"));
}

#[test]
fn demo_down_removes_what_it_can_while_the_engine_is_stopped_and_the_rest_later() {
    let (cache, tools) = (tempfile::TempDir::new().unwrap(), tempfile::TempDir::new().unwrap());
    let demo = cache.path().join("demo");
    std::fs::create_dir(&demo).unwrap();
    ["kind.conf", "karmada.conf"].iter().for_each(|name| std::fs::write(demo.join(name), "").unwrap());
    let down = |exit_code: u8| {
        let paths = ["docker", "podman", "kind"].map(|name| with_program(&tools, name, &format!("exit {exit_code}")));
        output(
            Command::new("hack/demo").arg("down").env("KARMADA_INSTALL_CACHE", cache.path()).env("PATH", &paths[0]),
            "",
        )
    };
    assert!(down(1).unwrap().contains("run `make demo-down` again"));
    assert!(demo.join("kind.conf").exists() && !demo.join("karmada.conf").exists());
    down(0).unwrap();
    assert!(!demo.exists());
}
