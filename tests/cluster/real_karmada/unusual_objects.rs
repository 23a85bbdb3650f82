//! Tests of promotion with objects that Karmada cannot take over as they are.

use serde_json::{Value, json};

use super::Fleet;
use super::promotion::{assert_promotes, promote};
use crate::e2e::members::{join, joinable};
use crate::empty_cluster::EmptyCluster;
use crate::kubectl::{eventually, object};

const FROM: &str = "-C edge --from-namespace shop";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

#[test]
#[ignore = "needs a cluster with a node, and real Karmada: set KARMADA_BIN"]
fn an_object_is_promoted_as_it_is_or_the_report_says_why_not_before_anything_is_created() {
    // `edge` has two IP families and a wide range of node ports. `other` has IPv4 alone.
    let ranges = [("SERVICE_RANGES", "10.96.0.0/16,fd00:96::/112"), ("NODE_PORTS", "20000-32767")];
    let [edge, other] = EmptyCluster::start_with([&ranges, &[]]);
    let (site, karmada) = joinable("unusual", json!({}));
    edge.run("create namespace shop");
    join(&site, "edge", &edge, json!({}));
    join(&site, "other", &other, json!({}));
    let fleet = Fleet { site, karmada: karmada.within("shop"), edge: edge.within("shop"), other: other.within("shop") };
    fleet.check_refusals();
    fleet.check_services();
    fleet.check_notes();
    fleet.check_aggregated_role();
    fleet.check_whole_namespace();
    fleet.check_failing_cluster_scoped_kind();
}

fn service(name: &str, mut spec: Value) -> Value {
    spec["selector"] = json!({"app": name});
    spec["ports"] = spec.get("ports").cloned().unwrap_or_else(|| json!([{"port": 80}]));
    object("v1", "Service", name, json!({"spec": spec}))
}

impl Fleet {
    fn create(&self, object: &Value) {
        self.edge.attempt("create -f -", &[], &object.to_string()).unwrap();
    }

    fn check_refusals(&self) {
        self.create(&object(RBAC, "Role", "team::reader", json!({})));
        self.create(&service("wide", json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 25000}]})));
        // JSON needs two bytes for a quote, so this fits into a ConfigMap but not into a Work.
        self.create(&object("v1", "ConfigMap", "large", json!({"data": {"quotes": "\"".repeat(900 << 10)}})));
        self.create(&object("v1", "ConfigMap", "small", json!({})));
        for (selected, cause) in [
            ("role/team::reader", "not a DNS subdomain; rename it"),
            ("service/wide", "service-node-port-range"),
            ("configmap/large", "split it"),
        ] {
            let (_, rows, printed) = promote(&self.site, &format!("{FROM} {selected} --name refused --preview"));
            assert!(rows[0].ends_with("Failed") && printed.contains(cause), "{printed}");
            let (code, _, printed) = promote(&self.site, &format!("{FROM} configmap/small {selected} --name refused"));
            assert!(code == 4 && printed.contains("nothing was promoted"), "{printed}");
            self.site.run("delete kmp/refused");
        }
        assert!(self.karmada.get("namespace/shop").is_null());
        eventually("nothing is left in Karmada", || !self.karmada.run("get namespaces -o name").contains("promotion-"));
        assert_eq!(self.karmada.list("clusterpropagationpolicies"), [] as [Value; 0]);
        self.edge.run("delete service/wide");
    }

    fn check_services(&self) {
        let families = |policy: &str, families: &[&str]| json!({"ipFamilyPolicy": policy, "ipFamilies": families});
        let mut headless = families("SingleStack", &["IPv6"]);
        headless["clusterIP"] = json!("None");
        let services = [
            ("both", families("RequireDualStack", &["IPv4", "IPv6"])),
            ("headless", headless),
            ("ported", json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 30080}]})),
            ("preferred", families("PreferDualStack", &["IPv6", "IPv4"])),
            ("six", families("SingleStack", &["IPv6"])),
        ];
        services.iter().for_each(|(name, spec)| self.create(&service(name, spec.clone())));
        let specs = || Vec::from_iter(self.edge.list("services").into_iter().map(|service| service["spec"].clone()));
        let before = specs();
        let rows = services.map(|(name, _)| format!("Service {name} Promoted")).join(", ");
        let printed = assert_promotes(&self.site, &format!("{FROM} services --all --name services"), &rows);
        assert_eq!((specs(), printed.matches("ClusterOverridePolicy").count()), (before.clone(), 4));

        // A crash after the templates were created leaves this state. The next attempt still has to name the overrides.
        let policy = self.site.get("kmp/services")["status"]["policy"].as_str().unwrap().to_owned();
        self.karmada.run(&format!("annotate clusterpropagationpolicy/{policy} karmada-install.io/complete-"));
        self.site.patch("kmp/services --subresource status", json!({"status": {"policy": null, "objects": null}}));
        self.site.run(&format!("wait kmp/services --timeout 2m --for jsonpath={{.status.policy}}={policy}"));
        let printed = assert_promotes(&self.site, &format!("{FROM} services --all --name services"), &rows);
        assert_eq!(printed.matches("ClusterOverridePolicy").count(), 4, "{printed}");

        let placement = json!({"clusterAffinity": {"clusterNames": ["edge", "other"]}});
        self.karmada.patch(&format!("clusterpropagationpolicy/{policy}"), json!({"spec": {"placement": placement}}));
        for name in ["headless", "preferred", "six"] {
            eventually("the other member gives the Service its own family", || {
                self.other.get(&format!("service/{name}"))["spec"]["ipFamilies"] == json!(["IPv4"])
            });
        }
        self.karmada.run("label services --all edited=true");
        eventually("the edit reaches the member", || self.edge.list("services -l edited").len() == before.len());
        assert_eq!(specs(), before);
    }

    fn check_notes(&self) {
        let pod = |policy: &str| {
            let spec = json!({"restartPolicy": policy, "containers": [{"name": "main", "image": "none"}]});
            json!({"metadata": {"labels": {"app": "db"}}, "spec": spec})
        };
        let helm = json!({"annotations": {"meta.helm.sh/release-name": "shop"}});
        let job = json!({"ttlSecondsAfterFinished": 60, "template": pod("Never")});
        self.create(&object("batch/v1", "Job", "once", json!({"metadata": helm, "spec": job})));
        let storage = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}});
        self.create(&object("v1", "PersistentVolumeClaim", "data-db-0", json!({"spec": storage})));
        let claims = json!([{"metadata": {"name": "data"}, "spec": storage}]);
        let spec = json!({"selector": {"matchLabels": {"app": "db"}}, "template": pod("Always"), "volumeClaimTemplates": claims});
        self.create(&object("apps/v1", "StatefulSet", "db", json!({"spec": spec})));
        let claim = self.edge.get("pvc/data-db-0")["metadata"]["uid"].clone();

        let rows = "Job once Promoted, StatefulSet db Promoted, PersistentVolumeClaim data-db-0 Skipped";
        let printed = assert_promotes(&self.site, &format!("{FROM} job/once statefulset/db"), rows);
        for words in ["Helm manages it", "removes spec.ttlSecondsAfterFinished", "stays in this member with its data"] {
            assert!(printed.contains(words), "{printed}");
        }
        assert!(self.edge.get("job/once")["spec"]["ttlSecondsAfterFinished"].is_null());
        assert_eq!(self.edge.get("pvc/data-db-0")["metadata"]["uid"], claim);
    }

    fn check_whole_namespace(&self) {
        self.edge.run("create namespace whole");
        let whole = self.edge.within("whole");
        whole.define("example.com/v1", "Widget");
        whole.apply(&object("example.com/v1", "Widget", "first", json!({})));
        let uid = &whole.get("widget/first")["metadata"]["uid"];
        let owners = json!([{"apiVersion": "example.com/v1", "kind": "Widget", "name": "first", "uid": uid}]);
        whole.apply(&object("v1", "ConfigMap", "derived", json!({"metadata": {"ownerReferences": owners}})));
        whole.run("create service clusterip owned --tcp 80");
        whole.patch("service/owned", json!({"metadata": {"ownerReferences": owners}}));
        let endpoints = json!({"subsets": [{"addresses": [{"ip": "10.1.1.1"}], "ports": [{"port": 80}]}]});
        whole.apply(&object("v1", "Endpoints", "owned", endpoints));
        whole.run("create secret generic release --type helm.sh/release.v1");
        whole.run("create deployment web --image none");
        whole.run("expose deployment web --port 80");
        let broken = json!({"group": "broken.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
            "service": {"namespace": "whole", "name": "missing"}});
        whole.apply(&object(
            "apiregistration.k8s.io/v1",
            "APIService",
            "v1.broken.example.com",
            json!({"spec": broken}),
        ));

        let (code, mut rows, printed) = promote(&self.site, "-C edge --from-namespace whole --whole-namespace");
        rows.retain(|row| !["ServiceAccount default Skipped", "ConfigMap kube-root-ca.crt Skipped"].contains(&&**row));
        rows.sort();
        let expected = "APIService v1.broken.example.com Skipped, CustomResourceDefinition widgets.example.com Promoted, \
                        Deployment web Promoted, Service web Promoted, Widget first Promoted";
        assert_eq!((code, rows.join(", ").as_str()), (0, expected), "{printed}");
        whole.run("delete apiservice/v1.broken.example.com");

        let (code, _, printed) = promote(&self.site, "-C edge --from-namespace misspelt --whole-namespace");
        assert!(code == 4 && printed.contains("spec.namespaces[0]: the member has no namespace misspelt"), "{printed}");
    }

    fn check_aggregated_role(&self) {
        let rule = json!({"clusterRoleSelectors": [{"matchLabels": {"aggregate-to-shop": "true"}}]});
        self.create(&object(RBAC, "ClusterRole", "shop", json!({"aggregationRule": rule})));
        let printed = assert_promotes(&self.site, "-C edge clusterrole/shop", "ClusterRole shop Skipped");
        assert!(printed.contains("fills in its rules") && self.karmada.get("clusterrole/shop").is_null());
    }

    fn check_failing_cluster_scoped_kind(&self) {
        self.edge.define_in_scope("example.com/v1", "Gadget", "Cluster");
        self.create(&object("example.com/v1", "Gadget", "first", json!({})));
        self.karmada.define_in_scope("example.com/v1", "Gadget", "Cluster");
        let script = json!({"luaScript": "function GetDependencies(object) return object.spec.missing.field end"});
        let target = json!({"apiVersion": "example.com/v1", "kind": "Gadget"});
        let spec = json!({"target": target, "customizations": {"dependencyInterpretation": script}});
        let customization = "ResourceInterpreterCustomization";
        self.karmada.apply(&object("config.karmada.io/v1alpha1", customization, "gadgets", json!({"spec": spec})));
        let (code, _, printed) = promote(&self.site, "-C edge Gadget.v1.example.com/first");
        assert!(code == 4 && printed.contains("no dependencies of Gadget first"), "{printed}");

        self.edge.define_in_scope("example.com/v1", "Gizmo", "Cluster");
        self.create(&object("example.com/v1", "Gizmo", "first", json!({})));
        self.karmada.define("example.com/v1", "Gizmo");
        let (code, rows, printed) = promote(&self.site, "-C edge Gizmo.v1.example.com/first");
        assert!(code == 4 && rows == ["Gizmo first Failed"] && printed.contains("scope"), "{printed}");
    }
}
