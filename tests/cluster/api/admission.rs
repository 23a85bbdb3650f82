use serde_json::{Value, json};

use crate::offline::run;
use crate::site::{Site, manifest};

fn render(install: &Value) -> Result<String, String> {
    run("render -f - -o json", &install.to_string())
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn bad_input_is_refused_at_apply_with_the_field_and_the_remedy() {
    let site = Site::new("refused");
    let component = |settings| json!({"components": {"webhook": settings}});
    let external = json!({"endpoints": ["https://e.io:2379"], "secretRef": {"name": "e"}});
    let long = "a".repeat(35);
    for (name, spec, field, remedy) in [
        (long.as_str(), json!({}), "metadata.name", "at most 34"),
        ("a.b", json!({}), "metadata.name", "letters, digits and dashes"),
        ("1st", json!({}), "metadata.name", "begin with a letter"),
        ("a", json!({"registry": "https://r.io"}), "spec.registry", "without https://"),
        ("a", json!({"registry": "r.io/Team"}), "spec.registry", "lower-case path"),
        ("a", json!({"registry": "team/mirror"}), "spec.registry", "docker.io/NAME"),
        ("a", json!({"tag": "v1.18.2+acme"}), "spec.tag", "must be an image tag"),
        ("a", json!({"tag": 1.18}), "spec.tag", "string"),
        ("a", json!({"tag": "m1"}), "spec", "set version"),
        ("a", json!({"tag": "v1.15.0"}), "spec", "v1.16, v1.17, v1.18 or v1.19"),
        ("a", json!({"tag": "m1", "version": "v1.20.0"}), "spec", "v1.18 or v1.19"),
        ("a", json!({"tag": "m1", "version": "v1.18"}), "spec.version", "such as v1.18.2"),
        ("a", json!({"imagePullSecrets": [{"name": "../x"}]}), "spec.imagePullSecrets[0].name", "an object's name"),
        ("a", json!({"etcd": {"replicas": 2}}), "spec.etcd.replicas", "1, 3 or 5"),
        ("a", json!({"etcd": {"storage": {"size": "8"}}}), "spec.etcd.storage.size", "such as 8Gi"),
        ("a", json!({"etcd": {"replicas": 3, "external": external}}), "spec.etcd", "remove the other fields"),
        (
            "a",
            json!({"etcd": {"external": {"endpoints": ["http://e:1"], "secretRef": {"name": "e"}}}}),
            "endpoints[0]",
            "https://host:port",
        ),
        ("a", component(json!({"image": "r.io/hook"})), "spec.components.webhook.image", "a tag or a digest"),
        ("a", component(json!({"extraArgs": {"--v": "4"}})), "webhook.extraArgs", "without dashes"),
        ("a", component(json!({"extraArgs": {"feature-gates": "A=true"}})), "webhook.extraArgs", "featureGates"),
        ("a", component(json!({"podLabels": {"app.kubernetes.io/name": "x"}})), "webhook.podLabels", "use another key"),
        (
            "a",
            json!({"components": {"descheduler": {"featureGates": {"A": true}}}}),
            "descheduler",
            "remove featureGates",
        ),
        ("a", json!({"crds": {"url": "https://f.io/crds.tar.gz"}}), "spec.crds", "needs sha256"),
        (
            "a",
            json!({"crds": {"url": "https://me:pw@f.io/c", "sha256": "0".repeat(64)}}),
            "spec.crds.url",
            "without a user name",
        ),
        ("a", json!({"expose": {"nodePort": 30000}}), "spec.expose", "needs serviceType"),
        (
            "a",
            json!({"expose": {"externalAddress": "https://k.io"}}),
            "spec.expose.externalAddress",
            "host or host:port",
        ),
        ("a", json!({"certificates": {"validity": "90d"}}), "spec.certificates.validity", "2160h"),
        ("a", json!({"certificates": {"validity": "1s"}}), "spec.certificates.validity", "from 3m"),
    ] {
        let error = site
            .attempt("create --dry-run=server -f -", &[], &manifest(name, spec.clone()).to_string())
            .expect_err(&spec.to_string());
        assert!(error.contains(field) && error.contains(remedy), "{spec}: {error}");
        let offline = render(&manifest(name, spec.clone())).expect_err(&spec.to_string());
        assert!(offline.contains(field) && (offline.contains(remedy) || remedy == "string"), "{spec}: {offline}");
    }
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn the_examples_and_unusual_but_good_input_are_accepted() {
    let site = Site::new("accepted");
    site.run("create namespace karmada");
    site.run("create --dry-run=server --namespace karmada -f examples");
    let pinned = format!("localhost:5001/a/hook:v1@sha256:{}", "0".repeat(64));
    for spec in [
        json!({"registry": "[fd00::1]:5000/a_b/c-d/", "tag": "1.17.5-acme.1"}),
        json!({"registry": "localhost", "tag": "2026.1.0", "version": "1.16.0"}),
        json!({"components": {"webhook": {"image": pinned, "resources": {"limits": {"cpu": 1}}}}}),
        json!({"expose": {"extraSANs": ["*.k.io", "fd00::1"], "externalAddress": "[fd00::1]:443"}, "certificates": {"validity": "1h30m"}}),
    ] {
        let install = manifest(&"a".repeat(34), spec);
        site.attempt("create --dry-run=server -f -", &[], &install.to_string()).unwrap();
        render(&install).unwrap();
    }
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_new_resource_has_a_default_status_and_kubectl_explain_describes_it() {
    let site = Site::new("unseen");
    site.install("demo", json!({}));
    assert_eq!(site.get("kmi/demo")["status"], json!({"observedGeneration": -1}));
    assert!(site.run("explain karmadainstall.spec.etcd.replicas").contains("1 (the default), 3 or 5"));
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn render_validates_pod_settings_as_the_api_server_does() {
    let site = Site::new("judged");
    let spread = |skew, otherwise| json!([{"maxSkew": skew, "topologyKey": "zone", "whenUnsatisfiable": otherwise}]);
    let nodes = |expression| json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}}});
    let plain: Value = serde_json::from_str(&render(&manifest("demo", json!({}))).unwrap()).unwrap();
    let deployment = plain["items"].as_array().unwrap().last().unwrap();
    let mut results = Vec::new();
    for (field, value) in [
        ("resources", json!({"requests": {"cpu": "0.1", "memory": "1e3"}, "limits": {"cpu": "100m", "memory": "1Ki"}})),
        ("resources", json!({"requests": {"memory": "1Gi"}, "limits": {"memory": "1G"}})),
        ("resources", json!({"requests": {"memory": "512MB"}})),
        ("resources", json!({"requests": {"cpu": "-1"}})),
        ("resources", json!({"requests": {"mem": "1"}})),
        ("nodeSelector", json!({"example.com/a": ""})),
        ("resources", json!({"requests": {"example.com/gpu": "1"}})),
        (
            "affinity",
            json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": []}}}),
        ),
        ("topologySpreadConstraints", json!([spread(1, "DoNotSchedule")[0], spread(2, "DoNotSchedule")[0]])),
        ("nodeSelector", json!({"Example.COM/a": "b"})),
        ("nodeSelector", json!({"a/b/c": "d"})),
        ("nodeSelector", json!({"a": "b c"})),
        (
            "tolerations",
            json!([{"operator": "Exists"}, {"key": "a", "value": "b", "effect": "NoExecute", "tolerationSeconds": 1}]),
        ),
        ("tolerations", json!([{"value": "b"}])),
        ("tolerations", json!([{"key": "a", "operator": "Exists", "value": "b"}])),
        ("tolerations", json!([{"key": "a", "effect": "Never"}])),
        ("tolerations", json!([{"key": "a", "tolerationSeconds": 1}])),
        ("topologySpreadConstraints", spread(1, "DoNotSchedule")),
        ("topologySpreadConstraints", spread(0, "DoNotSchedule")),
        ("topologySpreadConstraints", spread(1, "Never")),
        ("affinity", nodes(json!({"key": "a", "operator": "DoesNotExist"}))),
        ("affinity", nodes(json!({"key": "a", "operator": "In"}))),
        ("affinity", nodes(json!({"key": "a", "operator": "Is", "values": ["b"]}))),
    ] {
        let mut deployment = deployment.clone();
        let pod = &mut deployment["spec"]["template"]["spec"];
        (if field == "resources" { &mut pod["containers"][0] } else { pod })[field] = value.clone();
        let online = site.attempt("create --dry-run=server --namespace default -f -", &[], &deployment.to_string());
        let offline = render(&manifest("demo", json!({"components": {"scheduler": {field: value}}})));
        assert_eq!(offline.is_ok(), online.is_ok(), "{value}: {:?}", offline.as_ref().and(online.as_ref()));
        results.push(online.is_ok());
    }
    assert_eq!(results.iter().filter(|accepted| **accepted).count(), 5);
}
