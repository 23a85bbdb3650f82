//! Tests of KarmadaMemberSource: a provider's Secret becomes a Ready Cluster, and is unjoined again.

use serde_json::{Value, json};

use super::members::{cluster, create_member, is_real, joinable, secret, unjoin};
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::{Kubectl, eventually, object};

/// On real Karmada, propagates a ConfigMap with this text to every cluster, and waits until all `members` have it.
#[track_caller]
fn propagate(karmada: &Kubectl, text: &str, members: &[&Kubectl]) {
    if is_real() {
        let spec =
            json!({"resourceSelectors": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "note"}], "placement": {}});
        karmada.apply(&object("policy.karmada.io/v1alpha1", "PropagationPolicy", "note", json!({"spec": spec})));
        karmada.apply(&object("v1", "ConfigMap", "note", json!({"data": {"text": text}})));
        eventually("the ConfigMap arrives", || {
            members.iter().all(|member| member.get("configmap/note")["data"]["text"] == text)
        });
    }
}

#[test]
#[ignore = "needs a cluster with a node: `make test TIERS=e2e-full`"]
fn the_secrets_of_three_providers_become_ready_clusters_and_stay_joined() {
    let [first, second, third] = EmptyCluster::start();
    let (site, karmada) = joinable("found", json!({}));
    let fleet = site.within(&format!("fleet-{}", site.namespace));
    site.run(&format!("create namespace {}", fleet.namespace));
    let expect_note = |source: &str, words: &str| {
        eventually(words, || site.get(source)["status"]["notes"].to_string().contains(words))
    };

    site.define("cluster.x-k8s.io/v1beta2", "Cluster");
    site.create(
        "KarmadaMemberSource",
        "capi",
        json!({"provider": {"preset": "ClusterAPI"}, "copyLabels": ["region"], "template": {"provider": "azure"}}),
    );
    let labels = json!({"cluster.x-k8s.io/cluster-name": "edge1", "region": "north", "other": "x"});
    // The providers for AKS give their Secrets no type, and those for EKS and GKE add a kubeconfig for users.
    let of_capi = |name, key| secret(name, "Opaque", labels.clone(), key, &first.flattened());
    let for_users = json!({"cluster.x-k8s.io/cluster-name": "edge1-user"});
    site.apply(&secret("edge1-user-kubeconfig", "cluster.x-k8s.io/secret", for_users, "value", "runs a plugin"));
    site.apply(&object("cluster.x-k8s.io/v1beta2", "Cluster", "edge1", json!({})));
    for (name, key) in [("edge1-kubeconfig", "value"), ("edge10-kubeconfig", "value"), ("edge1-ca", "tls.crt")] {
        site.apply(&of_capi(name, key));
    }
    expect_note("kms/capi", "edge1 has the condition");
    assert!(site.list("karmadamembers").is_empty());
    let up = |type_: &str| json!({"status": {"conditions": [{"type": type_, "status": "True"}]}});
    site.apply(&object("cluster.x-k8s.io/v1beta2", "Cluster", "edge1", up("ControlPlaneInitialized")));

    site.define("hive.openshift.io/v1", "ClusterDeployment");
    let labels =
        json!({"hive.openshift.io/secret-type": "kubeconfig", "hive.openshift.io/cluster-deployment-name": "edge2"});
    fleet.apply(&secret(
        "edge2-0-failed-admin-kubeconfig",
        "Opaque",
        labels.clone(),
        "kubeconfig",
        "an earlier attempt",
    ));
    // The Secret of a cluster that Hive has adopted has only this label.
    let labels = json!({"hive.openshift.io/cluster-deployment-name": "edge2"});
    fleet.apply(&secret("edge2-1-abcde-admin-kubeconfig", "Opaque", labels, "kubeconfig", &second.flattened()));
    let installed = json!({"installed": true, "clusterMetadata": {"adminKubeconfigSecretRef": {"name": "edge2-1-abcde-admin-kubeconfig"}}});
    fleet.apply(&object("hive.openshift.io/v1", "ClusterDeployment", "edge2", json!({"spec": installed})));
    site.create("KarmadaMemberSource", "hive", json!({"provider": {"preset": "Hive"}, "namespaces": ["f*"]}));
    site.expect("kms/hive", "Stalled", "NamespaceNotAllowed", "--source-namespaces");
    site.change("kms/hive", json!({"namespaces": ["fleet-found-*"]}));

    site.define("example.com/v1", "Site");
    let example = std::fs::read_to_string("examples/fleet/custom-provider.yaml").unwrap();
    site.attempt(
        "apply -f -",
        &[],
        &example.replace("namespace: karmada\n", &format!("namespace: {}\n", site.namespace)),
    )
    .unwrap();
    site.apply(&object("example.com/v1", "Site", "edge3", up("Up")));
    site.apply(&secret("access-edge3", "example.com/access", json!({}), "admin.yaml", &third.flattened()));

    ["edge1", "edge2", "edge3"].iter().for_each(|name| site.expect(&format!("kmm/{name}"), "Ready", "Ready", ""));
    assert_eq!(site.list("karmadamembers").len(), 3);
    assert_eq!(cluster(&karmada, "edge1")["metadata"]["labels"], json!({"region": "north"}));
    assert_eq!(cluster(&karmada, "edge1")["spec"]["provider"], "azure");
    assert!(site.get("kmm/edge2")["status"]["kubernetesVersion"].as_str().unwrap().starts_with("v1."));
    propagate(&karmada, "one", &[&first, &second, &third]);

    // Try to join one cluster under two names, and two clusters under one name.
    create_member(&site, "twin", &first.flattened(), json!({}));
    site.expect("kmm/twin", "Stalled", "AlreadyJoined", "as edge1");
    create_member(&site, "rival", &second.flattened(), json!({"clusterName": "edge1"}));
    site.expect("kmm/rival", "Stalled", "NameTaken", "KarmadaMember edge1");
    ["twin", "rival"].iter().for_each(|name| unjoin(&site, name));

    let uid = |name| cluster(&karmada, name)["metadata"]["uid"].take();
    let before = uid("edge1");
    site.run("delete secret/edge1-kubeconfig");
    expect_note("kms/capi", "its Secret is gone");
    site.apply(&of_capi("edge1-kubeconfig", "value"));
    eventually("the note is gone", || site.get("kms/capi")["status"]["notes"].is_null());
    assert_eq!(uid("edge1"), before);

    // Force a new token, and then give the kubeconfig different credentials.
    let token = || karmada.within("karmada-cluster").secret("edge2", "token");
    let old = token();
    second.run("delete serviceaccount/karmada-edge2 -n karmada-cluster");
    second.run("create serviceaccount other");
    second.run("create clusterrolebinding other --clusterrole cluster-admin --serviceaccount default:other");
    let mut rotated: Value = serde_json::from_str(&second.flattened()).unwrap();
    rotated["users"][0]["user"] = json!({"token": second.run("create token other")});
    fleet.patch("secret/edge2-1-abcde-admin-kubeconfig", json!({"stringData": {"kubeconfig": rotated.to_string()}}));
    eventually("Karmada has the new token", || token() != old);
    assert_eq!(site.secret("edge2-karmada-member-copy", "value"), rotated.to_string());
    ["two", "three"].iter().for_each(|text| propagate(&karmada, text, &[&first, &second, &third]));

    drop(third);
    site.run("annotate kmm/edge3 look=now");
    site.expect("kmm/edge3", "Reconciling", "Unreachable", "does not answer");
    site.run("delete kms/sites");
    site.change("kms/capi", json!({"removeAfter": "1s"}));
    site.run("delete secret/edge1-kubeconfig");
    eventually("both are unjoined", || site.list("karmadamembers").len() == 1);
    assert!(uid("edge1").is_null() && uid("edge3").is_null());
    assert_eq!(
        first.list("secrets,configmaps -n karmada-cluster --field-selector metadata.name!=kube-root-ca.crt").len(),
        0
    );
    assert_eq!(first.get("configmap/note").is_null(), !is_real());
    assert!(site.run("get events --field-selector reason=LeftBehind").contains("edge3"));
    site.run(&format!("delete namespace {} --wait=false", fleet.namespace));
}
