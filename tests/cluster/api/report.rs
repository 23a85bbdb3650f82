use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{Operator, settle};
use crate::kubectl::{eventually, output};
use crate::offline::run;
use crate::site::Site;

/// Runs `report`, and returns the names of the archive's files and all their content.
fn report(site: &Site, archive: &str, options: &str) -> Result<(String, String), String> {
    let archive = site.file(archive);
    run(&format!("report -n {} --file {}{options}", site.namespace, archive.display()), "")?;
    let tar = |flags| output(Command::new("tar").arg(flags).arg(&archive), "").unwrap();
    Ok((tar("-tzf"), tar("-xzOf")))
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_report_has_the_installs_objects_and_events_but_no_secret_data() {
    let site = Site::new("report");
    let operator = Operator::start(&[&site]);
    site.install("demo", json!({}));
    site.install("other", json!({"suspend": true}));
    site.create("KarmadaMember", "edge", json!({"kubeconfigSecretRef": {"name": "edge"}}));
    settle(&site);
    eventually("etcd has a pod", || !site.get("pod/demo-etcd-0").is_null());
    // A client-side apply copies the data into an annotation, and other tools do the same with their own keys.
    let labels = json!({"app.kubernetes.io/managed-by": "karmada-install", "app.kubernetes.io/instance": "demo"});
    let metadata = json!({"name": "copied", "labels": labels, "annotations": {"example.com/original": "hunter2"}});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"a": "hunter2"}});
    site.change("demo", json!({"suspend": true}));
    site.expect("demo", "Suspended", "Suspended", "");
    site.attempt("apply -f -", &[], &secret.to_string()).unwrap();

    let (names, content) = report(&site, "demo.tar.gz", " demo").unwrap();
    for name in [
        "versions",
        "karmadainstalls/demo",
        "karmadamembers/edge",
        "statefulsets/demo-etcd",
        "pods/demo-etcd-0",
        "secrets/demo-karmada-keys",
        "secrets/copied",
        "events",
        "karmada-install-system/deployments/karmada-install",
        "leases/karmada-install",
    ] {
        assert!(names.contains(&format!("/{name}.yaml\n")), "{name} is not in {names}");
    }
    assert!(!names.contains("other") && content.contains("SuccessfulCreate") && content.contains("kubernetes: v1."));
    // Every base64-encoded PEM block starts with "LS0t".
    for secret in ["hunter2", &BASE64_STANDARD.encode("hunter2"), "PRIVATE KEY", "LS0t"] {
        assert!(!content.contains(secret), "{secret}");
    }

    assert!(report(&site, "all.tar.gz", " -o json").unwrap().0.contains("karmadainstalls/other.json"));
    assert!(report(&site, "demo.tar.gz", "").unwrap_err().contains("give --file the path of a new file"));
    assert!(site.file("demo.tar.gz").exists());

    // The operator's ServiceAccount stands for a user who has rights in only one namespace.
    let (names, content) =
        report(&site, "own.tar.gz", &format!(" --kubeconfig {}", operator.kubeconfig.display())).unwrap();
    assert!(names.contains("karmadainstalls/demo.yaml") && content.contains("cannot list nodes"));
}
