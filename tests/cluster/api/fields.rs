//! The objects depend only on the current spec. Changing spec A to B must give the same objects as a fresh install of
//! B. Changing it back must give the objects of A.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Operator;
use crate::faults::state::{self, State};
use crate::fields::{Change, changes};
use crate::kubectl::{eventually, eventually_equal, is_whole_sweep};
use crate::offline::run;
use crate::site::{Site, manifest};

const BATCH_SIZE: usize = 4;

/// These fields take effect only in a running control plane, so the tests on the testbed cover them.
const NEED_PODS: [&str; 2] = ["enabled", "rotate"];

/// A batch of installs that have different names and share one namespace.
struct Batch<'a> {
    operator_namespace: &'a str,
    site: &'a Site,
    names: Vec<String>,
}

impl Batch<'_> {
    /// No pod runs here, so the operator would create no Deployment. This creates them first, because the operator does
    /// reconcile Deployments that exist.
    fn create(&self, specs: &[&Value]) -> Vec<bool> {
        let rendered = self.names.iter().zip(specs).filter_map(|(name, spec)| {
            run(
                &format!("render -f - -o json -n {}", self.site.namespace),
                &manifest(name, (*spec).clone()).to_string(),
            )
            .ok()
        });
        let objects = rendered
            .flat_map(|list| serde_json::from_str::<Value>(&list).unwrap()["items"].as_array().cloned().unwrap());
        let deployments = list(objects.filter(|object| object["kind"] == "Deployment"));
        self.site.attempt("apply --server-side --field-manager karmada-install -f -", &[], &deployments).unwrap();
        self.apply(specs)
    }

    /// Applies the specs. Returns, for each one, whether the operator started to roll it out.
    fn apply(&self, specs: &[&Value]) -> Vec<bool> {
        let installs = self.names.iter().zip(specs).map(|(name, spec)| manifest(name, (*spec).clone()));
        let refusals = self.site.attempt("apply --server-side -f -", &[], &list(installs)).err().unwrap_or_default();
        let is_admitted = |name: &String| !refusals.contains(&format!("{name:?}"));
        let mut reasons = HashMap::new();
        eventually("the operator has observed the specs", || {
            let mut installs = self.site.list("karmadainstalls");
            installs.retain(|install| install["status"]["observedGeneration"] == install["metadata"]["generation"]);
            for install in installs {
                let text = |pointer| install.pointer(pointer).and_then(Value::as_str).unwrap().to_owned();
                reasons.insert(text("/metadata/name"), text("/status/conditions/0/reason"));
            }
            self.names.iter().all(|name| !is_admitted(name) || reasons.contains_key(name))
        });
        let is_rolling_out =
            |name| is_admitted(name) && ["RollingOut", "VolumeUnbound", "PodBlocked"].contains(&&*reasons[name]);
        self.names.iter().map(is_rolling_out).collect()
    }

    fn state(&self, among: &[bool]) -> State {
        let names: Vec<_> =
            self.names.iter().zip(among).filter(|(_, is_in)| **is_in).map(|(name, _)| name.as_str()).collect();
        let kinds = "secrets,services,statefulsets,deployments,poddisruptionbudgets,networkpolicies,pvc";
        let objects = self
            .site
            .list(&format!("{kinds} -l app.kubernetes.io/instance\tin\t(none,{})", names.join(",")).replace(",)", ")"));
        // NetworkPolicies name the operator's namespace, which is also the namespace of one of the two batches.
        let state = state::of(objects, self.site).into_iter().map(|line| line.replace(self.operator_namespace, ""));
        let state = State::from_iter(state);
        assert_eq!(state.iter().find(|line| line.contains(state::WRONG)), None);
        state
    }
}

fn list(objects: impl Iterator<Item = Value>) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(objects)}).to_string()
}

#[test]
#[ignore = "needs an API server, which `make test` starts"]
fn a_changed_field_gives_the_objects_of_a_fresh_install_and_changing_it_back_restores_them() {
    let sites = ["walked", "fresh"].map(Site::new);
    let _operator = Operator::start(&[&sites[0], &sites[1]]);
    let mut all = changes(&sites[0].get("crd/karmadainstalls.karmada-install.io"));
    all.retain(|change| !NEED_PODS.iter().any(|name| change.field.ends_with(name)));
    // A comma-separated list of words in `FIELDS` chooses the fields whose paths contain one of them.
    let chosen = std::env::var("FIELDS").unwrap_or_default();
    all.retain(|change| chosen.split(',').any(|word| change.field.contains(word)));
    if !is_whole_sweep() {
        fastrand::Rng::with_seed(1).shuffle(&mut all);
        all.truncate(BATCH_SIZE);
    }
    let (size, mut compared) = (if is_whole_sweep() { BATCH_SIZE * 5 } else { BATCH_SIZE }, 0);
    for (number, chunk) in all.chunks(size).enumerate() {
        let names: Vec<_> = (0..chunk.len()).map(|index| format!("field-{}", number * size + index)).collect();
        let fields = format!("{:?}", Vec::from_iter(names.iter().zip(chunk.iter().map(|change| &change.field))));
        let [changed, fresh] =
            sites.each_ref().map(|site| Batch { operator_namespace: &sites[0].namespace, site, names: names.clone() });
        let (a, b): (Vec<_>, Vec<_>) = chunk.iter().map(|Change { before, after, .. }| (before, after)).unzip();
        let was_accepted = changed.create(&a);
        fresh.create(&b);
        let all_installs = vec![true; chunk.len()];
        let at_first = crate::faults::once_stable(|| changed.state(&all_installs));

        let accepted = changed.apply(&b);
        let wanted = crate::faults::once_stable(|| fresh.state(&accepted));
        eventually_equal(&format!("changing {fields}"), &wanted, || changed.state(&accepted));
        assert_eq!(changed.apply(&a), was_accepted);
        eventually_equal(&format!("changing back {fields}"), &at_first, || changed.state(&all_installs));
        compared += accepted.iter().filter(|accepted| **accepted).count();
        sites.iter().for_each(|site| drop(site.run("delete karmadainstalls --all --wait=false")));
        let done = number * size + chunk.len();
        println!(
            "{done} of {} fields changed and changed back; {compared} rolled out, the others were refused or waited",
            all.len()
        );
    }
    assert!(compared > 0);
}
