//! The way to a spec leaves no trace: A then B equals a fresh B, and A, B, A equals A.

use serde_json::{Value, json};

use super::Operator;
use crate::faults::state::{self, State};
use crate::fields::{Change, changes};
use crate::kubectl::{eventually, eventually_equal, is_whole_sweep};
use crate::offline::run;
use crate::site::{Site, manifest};

const AT_ONCE: usize = 4;

/// These take effect only through a running control plane, so the tests on the testbed have them.
const NEED_PODS: [&str; 2] = ["enabled", "rotate"];

/// Each install has its own name, so that a batch shares one namespace.
struct Batch<'a> {
    site: &'a Site,
    names: Vec<String>,
}

impl Batch<'_> {
    /// No pod runs here, so the operator would start no Deployment. It does keep those that exist.
    fn create(&self, specs: &[&Value]) {
        let rendered = self.names.iter().zip(specs).filter_map(|(name, spec)| {
            run(
                &format!("render -f - -o json -n {}", self.site.namespace),
                &manifest(name, (*spec).clone()).to_string(),
            )
            .ok()
        });
        let objects = rendered
            .flat_map(|list| serde_json::from_str::<Value>(&list).unwrap()["items"].as_array().cloned().unwrap());
        let list = json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(objects.filter(|object| object["kind"] == "Deployment"))});
        self.site.attempt("apply --server-side --field-manager karmada-install -f -", &[], &list.to_string()).unwrap();
        self.apply(specs);
    }

    /// Says of each whether it went ahead.
    fn apply(&self, specs: &[&Value]) -> Vec<bool> {
        let apply = |(name, spec): (&String, &&Value)| {
            self.site.attempt("apply --server-side -f -", &[], &manifest(name, (*spec).clone()).to_string()).is_ok()
        };
        let admitted: Vec<_> = self.names.iter().zip(specs).map(apply).collect();
        let went_ahead = |(name, is_admitted): (&String, bool)| {
            let mut ready = Value::Null;
            eventually("the spec is seen", || {
                ready = self.site.condition(name, "Ready");
                !is_admitted || !ready.is_null()
            });
            is_admitted && ["RollingOut", "VolumeUnbound", "PodBlocked"].iter().any(|reason| ready["reason"] == *reason)
        };
        self.names.iter().zip(admitted).map(went_ahead).collect()
    }

    fn state(&self, among: &[bool]) -> State {
        let names: Vec<_> =
            self.names.iter().zip(among).filter(|(_, is_in)| **is_in).map(|(name, _)| name.as_str()).collect();
        let kinds = "secrets,services,statefulsets,deployments,poddisruptionbudgets,pvc";
        let objects = self
            .site
            .list(&format!("{kinds} -l app.kubernetes.io/instance\tin\t(none,{})", names.join(",")).replace(",)", ")"));
        state::of(objects, &self.site.namespace)
    }
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_changed_field_ends_as_in_a_fresh_install_and_changing_it_back_leaves_no_trace() {
    let sites = ["walked", "fresh"].map(Site::new);
    let _operator = Operator::start(&[&sites[0], &sites[1]]);
    let mut all = changes(&sites[0].get("crd/karmadainstalls.karmada-install.io"));
    all.retain(|change| !NEED_PODS.iter().any(|name| change.field.ends_with(name)));
    if !is_whole_sweep() {
        fastrand::Rng::with_seed(1).shuffle(&mut all);
        all.truncate(AT_ONCE);
    }
    let (size, mut compared) = (if is_whole_sweep() { AT_ONCE * 5 } else { AT_ONCE }, 0);
    for (number, chunk) in all.chunks(size).enumerate() {
        let names: Vec<_> = (0..chunk.len()).map(|index| format!("field-{}", number * size + index)).collect();
        let fields = format!("{:?}", Vec::from_iter(names.iter().zip(chunk.iter().map(|change| &change.field))));
        let [walked, fresh] = sites.each_ref().map(|site| Batch { site, names: names.clone() });
        let (a, b): (Vec<_>, Vec<_>) = chunk.iter().map(|Change { before, after, .. }| (before, after)).unzip();
        walked.create(&a);
        fresh.create(&b);
        let everyone = vec![true; chunk.len()];
        let (was_accepted, at_first) = (walked.apply(&a), crate::faults::at_rest(|| walked.state(&everyone)));

        let accepted = walked.apply(&b);
        let wanted = crate::faults::at_rest(|| fresh.state(&accepted));
        eventually_equal(&format!("changing {fields}"), &wanted, || walked.state(&accepted));
        assert_eq!(walked.apply(&a), was_accepted);
        eventually_equal(&format!("changing back {fields}"), &at_first, || walked.state(&everyone));
        compared += accepted.iter().filter(|accepted| **accepted).count();
        sites.iter().for_each(|site| drop(site.run("delete karmadainstalls --all --wait=false")));
    }
    println!(
        "{} fields were changed and changed back; {compared} changes went ahead, and the others were held",
        all.len()
    );
    assert!(compared > 0);
}
