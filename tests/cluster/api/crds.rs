use std::process::Command;

use serde_json::json;

use super::{Operator, settle};
use crate::kubectl::{eventually, output};
use crate::site::Site;
use crate::web;

/// Serves `archive` at `/crds`. `/near` redirects to that path, and `/far` redirects to another origin.
fn serve(archive: Vec<u8>) -> String {
    let server = web::serve(move |request| match request.path() {
        "/crds" => request.answer("200 OK", &archive),
        "/huge" => request.answer("200 OK", &vec![0; 5 << 20]),
        "/near" => request.answer("302 Found\r\nLocation: /crds", b""),
        "/far" => request.answer("302 Found\r\nLocation: http://localhost:1/crds", b""),
        _ => request.answer("404 Not Found", b""),
    });
    format!("http://{server}")
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn an_archive_from_a_url_must_come_from_that_host_and_match_its_checksum() {
    let site = Site::new("crds-url");
    let operator = Operator::start(&[&site]);
    let archive = site.pack_crds("served.tar.gz");
    let sum = &output(Command::new("sha256sum").arg(&archive), "").unwrap()[..64];
    let server = serve(std::fs::read(archive).unwrap());
    let use_url = |path: &str, sum: &str| {
        site.install("demo", json!({"crds": {"url": format!("{server}{path}"), "sha256": sum}}))
    };

    use_url("/crds", &"0".repeat(64));
    site.expect("demo", "Stalled", "InvalidCrds", &format!("its SHA-256 is {sum}"));
    use_url("/huge", sum);
    site.expect("demo", "Stalled", "InvalidCrds", "larger than 4 MiB");
    use_url("/far", sum);
    site.expect("demo", "Reconciling", "CrdsUnavailable", "it redirects to http://localhost");
    use_url("/missing?token=hunter2", sum);
    site.expect("demo", "Reconciling", "CrdsUnavailable", "404");
    assert!(!(site.get("kmi/demo")["status"].to_string() + &operator.log()).contains("hunter2"));
    use_url("/near", &sum.to_uppercase());
    settle(&site);
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn an_archive_that_the_image_lacks_can_come_from_a_config_map() {
    let site = Site::new("crds-map");
    let _operator = Operator::start(&[&site]);
    site.install("demo", json!({"tag": "v1.17.5"}));
    site.expect("demo", "Stalled", "InvalidCrds", "set spec.crds");
    site.change("demo", json!({"crds": {"configMapRef": {"name": "crds"}}}));
    site.expect("demo", "Reconciling", "CrdsUnavailable", "ConfigMap crds: it does not exist");
    site.run(&format!("create configmap crds --from-file {}", site.pack_crds("other.tgz").display()));
    site.expect("demo", "Stalled", "InvalidCrds", "no key crds.tar.gz");
    site.change("demo", json!({"crds": {"configMapRef": {"key": "other.tgz"}}}));
    settle(&site);
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_download_that_hangs_delays_no_repair() {
    let site = Site::new("hung");
    let mut operator = Operator::start(&[&site]);
    let archive = site.pack_crds("served.tar.gz");
    let sum = &output(Command::new("sha256sum").arg(&archive), "").unwrap()[..64];
    let (sender, requests) = std::sync::mpsc::channel();
    let server = web::serve(move |request| drop(sender.send(request)));
    let next_request = || requests.recv_timeout(std::time::Duration::from_mins(4)).unwrap();
    let archive = std::fs::read(archive).unwrap();
    site.install("demo", json!({"crds": {"url": format!("http://{server}/crds"), "sha256": sum}}));
    next_request().answer("200 OK", &archive);
    settle(&site);

    assert!(operator.terminate());
    let _operator = Operator::start(&[&site]);
    let _unanswered = next_request();
    site.expect("demo", "Reconciling", "CrdsUnavailable", "timed out");
    let retry = next_request();
    site.run("delete service/demo-etcd");
    eventually("the Service is back", || !site.get("service/demo-etcd").is_null());
    // The operator can use this response only if it made the repair while the download was still pending.
    retry.answer("200 OK", &archive);
    settle(&site);
}
