use std::process::Command;

use serde_json::{Value, json};

use super::{Operator, settle};
use crate::kubectl::{eventually, output};
use crate::site::Site;

fn get(operator: &Operator, path: &str) -> String {
    eventually("the operator has started", || operator.log().contains("started"));
    let started: Value = serde_json::from_str(operator.log().lines().next().unwrap()).unwrap();
    output(
        Command::new("curl").args([
            "-fsS",
            "--noproxy",
            "*",
            &format!("{}{path}", started["address"].as_str().unwrap()),
        ]),
        "",
    )
    .unwrap()
}

fn leads(operator: &Operator) -> bool {
    get(operator, "/metrics").contains("karmada_install_leader 1")
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_standby_is_healthy_and_takes_over_from_a_leader_that_stops() {
    let site = Site::new("leader");
    let mut first = Operator::start(&[&site]);
    eventually("the first operator leads", || leads(&first));
    let second = Operator::start(&[&site]);
    site.install("demo", json!({}));
    settle(&site);
    assert_eq!([get(&second, "/healthz"), get(&second, "/readyz")], ["ok\n"; 2]);
    assert!(!leads(&second) && !second.log().contains("applied"));

    assert!(first.terminate());
    eventually("the second operator leads", || leads(&second));
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn only_the_named_namespaces_are_served_and_no_key_is_logged() {
    let sites = ["served-a", "served-b", "unserved"].map(Site::new);
    let operator = Operator::start(&[&sites[0], &sites[1]]);
    sites.iter().rev().for_each(|site| site.install("demo", json!({})));
    sites[..2].iter().for_each(settle);
    assert_eq!(sites[2].get("kmi/demo")["status"]["observedGeneration"], -1);

    let series = format!(r#"karmada_install_ready{{install_namespace="{}",install="demo"}} 0"#, sites[1].namespace);
    eventually("the install has a series", || get(&operator, "/metrics").contains(&series));
    sites[1].run("delete kmi/demo");
    eventually("the series is gone", || !get(&operator, "/metrics").contains(&series));

    // Every base64-encoded PEM block starts with "LS0t".
    let log = operator.log();
    assert!(log.contains("applied") && !log.contains("PRIVATE KEY") && !log.contains("LS0t"));

    // A JSON parser would hide a duplicate key, so this counts the keys in the text.
    let line = log.lines().find(|line| line.contains("applied")).unwrap();
    assert!(line.matches(r#""name":"#).count() == 1 && line.contains(r#""resource_name":"demo""#), "{line}");
}
