//! Tests of `demote`. Whatever it removes from Karmada, every object in the members must stay.

use serde_json::{Value, json};

use super::Fleet;
use super::promotion::{promote, run};
use crate::e2e::members::{join, joinable};
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::{Kubectl, eventually, object};

const POLICY: &str = "policy.karmada.io/v1alpha1";

#[test]
#[ignore = "needs a cluster with a node, and real Karmada: set KARMADA_BIN"]
fn a_demotion_removes_only_what_nothing_needs_and_deletes_nothing_in_a_member() {
    let [edge, other] = EmptyCluster::start_with([&[("SERVICE_RANGES", "10.96.0.0/16,fd00:96::/112")], &[]]);
    let (site, karmada) = joinable("demote", json!({}));
    join(&site, "edge", &edge, json!({"taints": [{"key": "maintenance", "effect": "NoSchedule"}]}));
    join(&site, "other", &other, json!({}));
    let in_namespace = |name: &str, site| {
        edge.run(&format!("create namespace {name}"));
        Fleet { site, karmada: karmada.within(name), edge: edge.within(name), other: other.within(name) }
    };
    let fleet = in_namespace("whole", site);
    fleet.check_demoted_namespace();
    let fleet = in_namespace("shared", fleet.site);
    fleet.check_shared_dependency();
    let fleet = in_namespace("edited", fleet.site);
    fleet.check_edited_promotion();
}

impl Fleet {
    fn create_workload(&self, name: &str, config_map: &str) {
        self.edge.apply(&object("v1", "ConfigMap", config_map, json!({"data": {"a": "b"}})));
        self.edge.run(&format!("create deployment {name} --image none"));
        self.edge.run(&format!("set env deployment/{name} --from configmap/{config_map}"));
    }

    /// Returns the policy, as an argument for kubectl.
    #[track_caller]
    fn promote(&self, name: &str, what: &str) -> String {
        let words = format!("-C edge --from-namespace {} --name {name} {what}", self.edge.namespace);
        assert_eq!(promote(&self.site, &words).0, 0);
        format!(
            "clusterpropagationpolicy/{}",
            self.site.get(&format!("kmp/{name}"))["status"]["policy"].as_str().unwrap()
        )
    }

    /// Returns what the command printed.
    #[track_caller]
    fn demote(&self, words: &str, code: i32, rows: &str) -> String {
        let mut result = run(&self.site, "demote", words);
        result.1.sort();
        assert_eq!((result.0, result.1.join(", ")), (code, rows.into()));
        result.2
    }

    fn namespace(&self) -> Value {
        self.karmada.get(&format!("namespace/{}", self.karmada.namespace))
    }

    fn check_demoted_namespace(&self) {
        self.create_workload("web", "web");
        let spec = json!({"ipFamilyPolicy": "RequireDualStack", "selector": {"app": "web"}, "ports": [{"port": 80}]});
        self.edge.apply(&object("v1", "Service", "web", json!({"spec": spec})));
        let before = contents(&self.edge);
        let policy = self.promote("whole", "--whole-namespace");
        self.karmada
            .patch(&policy, json!({"spec": {"placement": {"clusterAffinity": {"clusterNames": ["edge", "other"]}}}}));
        eventually("the second member has the workload", || self.other.list("deployment/web configmap/web").len() == 2);

        let all = "ConfigMap web Planned, Deployment web Planned, Service web Planned";
        let version = || self.karmada.get(&policy)["metadata"]["resourceVersion"].take();
        let unchanged = version();
        self.demote("whole --preview", 0, all);
        assert!(version() == unchanged && self.site.get("kmp/whole")["spec"]["demote"].is_null());
        for _ in 0..2 {
            self.demote("whole", 0, &all.replace("Planned", "Removed"));
            assert!(self.karmada.get(&policy).is_null() && self.namespace().is_null());
            assert!(self.karmada.list("clusteroverridepolicies").is_empty());
            assert_eq!(contents(&self.edge), before);
            assert!(!self.edge.run("get deployments,services,configmaps -o json").contains("karmada.io/managed"));
            assert_eq!(self.other.list("deployment/web configmap/web").len(), 2);
            self.demote("whole", 0, "");
            assert_eq!(self.promote("whole", "--whole-namespace"), policy);
            assert!(!self.karmada.get("deployment/web").is_null());
        }
        let events = self.site.list("events --field-selector reason=Demoting");
        assert!(!events.is_empty() && events.iter().all(|event| event["type"] == "Normal"), "{events:?}");
    }

    fn check_shared_dependency(&self) {
        ["first", "second"].iter().for_each(|name| self.create_workload(name, "common"));
        let before = contents(&self.edge);
        let policies = ["first", "second"].map(|name| self.promote(name, &format!("deployment/{name}")));
        let printed = self.demote("first", 0, "ConfigMap common Kept, Deployment first Removed");
        assert!(printed.contains("KarmadaPromotion second needs it") && !self.namespace().is_null());
        self.karmada.patch("configmap/common", json!({"metadata": {"labels": {"still": "managed"}}}));
        eventually("Karmada still manages it", || {
            self.edge.get("configmap/common")["metadata"]["labels"]["still"] == "managed"
        });
        self.karmada.patch("configmap/common", json!({"metadata": {"labels": {"still": null}}}));

        self.demote("second", 0, "Deployment second Removed");
        self.karmada.run("create secret generic not-promoted");
        assert!(self.demote("first", 0, "ConfigMap common Removed").contains("still has Secret not-promoted"));
        self.karmada.run("delete secret/not-promoted");
        self.demote("first", 0, "");
        assert!(policies.iter().all(|policy| self.karmada.get(policy).is_null()) && self.namespace().is_null());
        assert_eq!(contents(&self.edge), before);
    }

    /// Each of these edits would make a careless demotion delete something in a member.
    fn check_edited_promotion(&self) {
        self.create_workload("web", "theirs");
        self.edge.run("create secret generic first");
        let before = contents(&self.edge);
        let first = self.promote("start", "secret/first");
        self.karmada.apply(&object("v1", "ConfigMap", "theirs", json!({"data": {"a": "b"}})));
        let selectors = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "theirs"}]);
        let spec = json!({"resourceSelectors": selectors, "conflictResolution": "Overwrite", "placement": {"clusterAffinity": {"clusterNames": ["other"]}}});
        self.karmada.apply(&object(POLICY, "PropagationPolicy", "theirs", json!({"spec": spec})));
        eventually("their policy has claimed it", || !self.karmada.get("resourcebinding/theirs-configmap").is_null());
        let policy = self.promote("web", "deployment/web");
        eventually("Karmada manages their ConfigMap here", || {
            self.edge.get("configmap/theirs").to_string().contains("karmada.io/managed")
        });
        let printed = self.demote("web", 4, "ConfigMap theirs Blocked, Deployment web Planned");
        assert!(printed.contains("would delete it there") && self.site.get("kmp/web")["spec"]["demote"].is_null());

        let preserve = |policy: &str, binding: &str, value: bool| {
            self.karmada.patch(policy, json!({"spec": {"preserveResourcesOnDeletion": value}}));
            eventually("the Work follows", || {
                let works = self.karmada.list("works -n karmada-es-edge");
                let is_its = |work: &&Value| {
                    let annotation =
                        |key: &str| &work["metadata"]["annotations"][format!("resourcebinding.karmada.io/{key}")];
                    annotation("name") == binding && annotation("namespace") == "edited"
                };
                works.iter().find(is_its).unwrap()["spec"]["preserveResourcesOnDeletion"] == value
            });
        };
        // The command must not report a preview that an earlier request has left.
        self.site.change("kmp/web", json!({"demote": "Preview"}));
        self.site.expect("kmp/web", "Ready", "Ready", "1 blocked");
        preserve("propagationpolicy/theirs", "theirs-configmap", true);
        self.karmada.patch(&policy, json!({"spec": {"suspension": {"dispatching": true}}}));
        eventually("a suspension blocks it", || run(&self.site, "demote", "web --preview").2.contains("is suspended"));
        self.karmada.patch(&policy, json!({"spec": {"suspension": null}}));
        preserve(&policy, "web-deployment", false);
        self.site.change("kmp/web", json!({"demote": "Run"}));
        self.site.expect("kmp/web", "Stalled", "NotDemotable", "Deployment edited/web: Karmada would delete it");
        self.karmada.patch(&policy, json!({"spec": {"preserveResourcesOnDeletion": true}}));
        self.site.expect("kmp/web", "Ready", "Ready", "demoted: 1 removed");

        self.karmada.run("delete configmap/theirs propagationpolicy/theirs");
        self.karmada.run("label namespace/edited namespace.karmada.io/skip-auto-propagation-");
        assert!(
            self.demote("start", 0, "Secret first Removed").contains("would delete it there with everything in it")
        );
        assert!(!self.karmada.get(&first).is_null() && !self.namespace().is_null());
        assert_eq!(contents(&self.edge), before);
    }
}

/// The objects of the namespace, without their status and without the labels and annotations that Karmada adds.
fn contents(member: &Kubectl) -> Vec<Value> {
    let mut objects = member.list("deployments,services,configmaps,secrets");
    objects.retain(|object| object["metadata"]["name"] != "kube-root-ca.crt");
    let essence = |object: &Value| {
        let labels = object["metadata"]["labels"].as_object().into_iter().flatten();
        let labels = Vec::from_iter(labels.filter(|(key, _)| !key.contains("karmada.io/")));
        json!([object["metadata"]["uid"], labels, object["spec"], object["data"]])
    };
    objects.iter().map(essence).collect()
}
