//! Tests of members with a region and taints, an old client certificate, a gateway, or no route from the operator.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::admin;
use super::members::{cluster, create_member, is_real, joinable, unjoin};
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::{Kubectl, eventually, object};
use crate::site::Site;
use crate::{offline, openssl};

#[test]
#[ignore = "needs a cluster with a node: `make test`"]
fn ordinary_clusters_join_or_the_status_says_what_they_need() {
    let [edge, guarded] = EmptyCluster::start_with([&[], &[("REFUSE_TOKENS", "1")]]);
    let (site, karmada) = joinable("ordinary", json!({}));
    create_member(&site, "guarded", &guarded.flattened(), json!({}));
    site.expect("kmm/guarded", "Stalled", "TokenRefused", "ClusterProxyConfig");
    unjoin(&site, "guarded");

    check_region_and_taints(&site, &karmada, &edge);
    check_member_without_route(&site, &karmada, &guarded);
}

/// Returns a kubeconfig like that of MicroK8s.
fn with_certificate_of_version_1(cluster: &Kubectl) -> String {
    let folder = cluster.kubeconfig.parent().unwrap();
    openssl::run(folder, "genrsa -out client.key 2048");
    openssl::sign_version_1(folder);
    let [certificate, key] =
        ["client.crt", "client.key"].map(|name| BASE64_STANDARD.encode(std::fs::read(folder.join(name)).unwrap()));
    let mut kubeconfig: Value = serde_json::from_str(&cluster.flattened()).unwrap();
    kubeconfig["users"][0]["user"] = json!({"client-certificate-data": certificate, "client-key-data": key});
    kubeconfig.to_string()
}

fn check_region_and_taints(site: &Site, karmada: &Kubectl, edge: &Kubectl) {
    let (gpu, theirs) =
        (json!({"key": "gpu", "effect": "NoSchedule"}), json!({"key": "theirs", "effect": "NoExecute"}));
    let spec = json!({"provider": "metal", "region": "north", "zones": ["a", "b"], "taints": [gpu]});
    create_member(site, "edge", &with_certificate_of_version_1(edge), spec.clone());
    site.expect("kmm/edge", "Ready", "Ready", "");
    let placement = || {
        let live = cluster(karmada, "edge")["spec"].take();
        json!({"provider": live["provider"], "region": live["region"], "zones": live["zones"], "taints": live["taints"]})
    };
    eventually("Karmada has removed only its own taint", || placement() == spec);

    if is_real() {
        for (name, region, tolerated) in
            [("far", "south", "gpu"), ("plain", "north", "other"), ("near", "north", "gpu")]
        {
            let by_region = json!({"matchExpressions": [{"key": "region", "operator": "In", "values": [region]}]});
            let policy = json!({"spec": {
                "resourceSelectors": [{"apiVersion": "v1", "kind": "ConfigMap", "name": name}],
                "placement": {
                    "clusterAffinity": {"fieldSelector": by_region},
                    "clusterTolerations": [{"key": tolerated, "operator": "Exists"}],
                },
            }});
            karmada.apply(&object("policy.karmada.io/v1alpha1", "PropagationPolicy", name, policy));
            karmada.run(&format!("create configmap {name}"));
        }
        eventually("the ConfigMap that fits arrives", || !edge.get("configmap/near").is_null());
        for (name, cause) in [("far", "affinity"), ("plain", "taint")] {
            eventually(cause, || {
                karmada.get(&format!("resourcebinding/{name}-configmap")).to_string().contains("0/1 clusters")
            });
            assert!(edge.get(&format!("configmap/{name}")).is_null());
        }
    }

    karmada.patch("clusters.cluster.karmada.io/edge", json!({"spec": {"taints": [theirs], "region": "edited"}}));
    site.run("annotate kmm/edge look=now");
    let keys = || Vec::from_iter(placement()["taints"].as_array().into_iter().flatten().map(|one| one["key"].clone()));
    eventually("the drift is repaired", || keys() == ["theirs", "gpu"] && placement()["region"] == "north");
    let added = placement()["taints"][0].clone();
    site.change("kmm/edge", json!({"taints": null, "zones": null, "provider": null}));
    eventually("only the member's own settings are removed", || {
        placement() == json!({"provider": null, "region": "north", "zones": null, "taints": [added]})
    });
    let generation = cluster(karmada, "edge")["metadata"]["generation"].take();
    site.change("kmm/edge", json!({"deletionPolicy": "Retain"}));
    site.expect("kmm/edge", "Ready", "Ready", "");
    assert_eq!(cluster(karmada, "edge")["metadata"]["generation"], generation);
}

pub fn cluster_id(cluster: &Kubectl) -> Value {
    cluster.get("namespace/kube-system")["metadata"]["uid"].take()
}

pub fn agent_manifest(site: &Site, name: &str) -> Result<String, String> {
    offline::run(&format!("agent-manifest -n {} {name}", site.namespace), "")
}

/// Returns a client for Karmada with the certificate that the agent in `member` has now.
pub fn as_agent(site: &Site, member: &Kubectl, file: &str) -> Kubectl {
    let mut kubeconfig: Value = serde_json::from_str(&admin(site, "demo", "external").flattened()).unwrap();
    let identity = member.get("secret/karmada-agent-identity -n karmada-system")["data"].take();
    kubeconfig["users"][0]["user"] =
        json!({"client-certificate-data": identity["client.crt"], "client-key-data": identity["client.key"]});
    std::fs::write(site.file(file), kubeconfig.to_string()).unwrap();
    Kubectl { kubeconfig: site.file(file), namespace: "default".into() }
}

pub fn may(user: &Kubectl, what: &str) -> bool {
    user.attempt(&format!("auth can-i {what}"), &[], "").is_ok()
}

/// The member has no node, so no agent runs. The test with an agent needs real Karmada.
fn check_member_without_route(site: &Site, karmada: &Kubectl, member: &Kubectl) {
    assert!(agent_manifest(site, "edge").unwrap_err().contains("has a kubeconfig"));
    site.create("KarmadaMember", "shop", json!({"syncMode": "Pull", "imagePullSecrets": [{"name": "regcred"}]}));
    site.expect("kmm/shop", "Stalled", "ClusterIDMissing", "kubectl get namespace kube-system");
    assert!(agent_manifest(site, "shop").unwrap_err().contains("spec.clusterID"));
    site.change("kmm/shop", json!({"clusterID": "00000000-0000-0000-0000-000000000000"}));
    eventually("the mistyped ID is registered", || !cluster(karmada, "shop").is_null());
    site.change("kmm/shop", json!({"clusterID": cluster_id(member)}));
    member.attempt("apply -n karmada-system -f -", &[], &agent_manifest(site, "shop").unwrap()).unwrap();
    assert_eq!(cluster(karmada, "shop")["spec"]["id"], cluster_id(member));
    assert!(!member.get("secret/karmada-install-regcred -n karmada-system").is_null());
    let first = as_agent(site, member, "first-agent");
    assert!(may(&first, "update works -n karmada-es-shop"));
    for forbidden in
        ["get works -n karmada-es-edge", "get secrets -A", "create clusters.cluster.karmada.io", "create csr"]
    {
        assert!(!may(&first, forbidden), "{forbidden}");
    }

    unjoin(site, "shop");
    assert!(cluster(karmada, "shop").is_null() && !may(&first, "update works -n karmada-es-shop"));
    eventually("the manifest is deleted", || site.get("secret/shop-karmada-agent-manifest").is_null());
    site.create("KarmadaMember", "shop", json!({"syncMode": "Pull", "clusterID": cluster_id(member)}));
    member.attempt("apply -n karmada-system -f -", &[], &agent_manifest(site, "shop").unwrap()).unwrap();
    let may_work = |agent: &Kubectl| may(agent, "update works -n karmada-es-shop");
    assert_eq!([may_work(&first), may_work(&as_agent(site, member, "second-agent"))], [false, true]);

    // The agent keeps its rights if its Cluster is recreated, so that it can fetch the certificate of its new user.
    let subjects = || karmada.get("clusterrolebinding/system:karmada:shop:agent")["subjects"].as_array().unwrap().len();
    karmada.run("delete clusters.cluster.karmada.io/shop --wait=false");
    eventually("the new user has its rights", || subjects() == 2 && may_work(&as_agent(site, member, "second-agent")));

    site.change("demo", json!({"certificates": {"rotate": "now"}}));
    site.expect("demo", "Reconciling", "RotatingCA", "step 1 of 3, trusting the new CAs: waiting for the agent");
}
