//! Runs a scenario four times: once without faults (the baseline), and once with each kind of injected fault. Each
//! stage must end with the same objects as in the baseline.

mod lives;
pub mod proxy;
pub mod state;
mod traffic;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use parking_lot::Mutex;
use proxy::{Certificates, Proxy};
use state::State;
use traffic::Fault;

use crate::api::Operator;
use crate::kubectl::{eventually, eventually_equal};
use crate::site::Site;

#[derive(Clone)]
struct Outcome {
    state: State,
    deleted: BTreeSet<String>,
    /// The number of writes that contained a CA's private key.
    key_writes: usize,
}

pub struct Run<'a> {
    pub proxy: Proxy,
    pub site: Site,
    number: usize,
    fault: Option<Fault>,
    baseline: &'a Mutex<BTreeMap<&'static str, Outcome>>,
}

/// Starts the operator with its requests to the host going through the proxy.
pub fn start_operator(proxy: &Proxy, site: &Site, variables: &[(&str, &str)], wrapper: &[&str]) {
    let server = site.run("config view -o jsonpath={.clusters[0].cluster.server}");
    let url = format!("http://{}", proxy.open("host", "127.0.0.1:0", &server, Certificates::None));
    let operator = Operator::start_through(Some(&url), wrapper, &[site], variables);
    proxy.traffic().operator = Some(operator);
}

/// Runs the baseline and the faults in parallel, because the runs mostly wait. `FAULT` selects one fault by name.
pub fn sweep(purpose: &str, scenario: impl Fn(&Run) + Sync) {
    let baseline = Mutex::default();
    let run_scenario = |number, fault: Option<Fault>| {
        let site = Site::new(&format!("{purpose}-{number}"));
        let run = Run { proxy: Proxy::start(&site.namespace), site, number, fault, baseline: &baseline };
        scenario(&run);
        let injected = run.proxy.traffic().injected.len();
        fault.inspect(|fault| println!("{purpose}: {injected} cases of {fault:?} passed"));
        assert_eq!(injected > 0, fault.is_some());
    };
    let is_chosen = |fault: &Fault| std::env::var("FAULT").map_or(true, |name| name == format!("{fault:?}"));
    let faults = Vec::from_iter([Fault::LostReply, Fault::Crash, Fault::FailedRead].into_iter().filter(is_chosen));
    assert!(!faults.is_empty(), "FAULT is LostReply, Crash or FailedRead");
    std::thread::scope(|threads| {
        for (number, fault) in (1..).zip(faults) {
            threads.spawn(move || run_scenario(number, Some(fault)));
        }
        run_scenario(0, None);
    });
}

impl Run<'_> {
    /// Starts the operator without leader election, because each restarted process would have to wait for the Lease.
    pub fn start_operator(&self, wrapper: &[&str]) {
        start_operator(&self.proxy, &self.site, &[("KARMADA_INSTALL_LEADER_ELECT", "false")], wrapper);
    }

    pub fn start_faults(&self) {
        let mut traffic = self.proxy.traffic();
        traffic.end_stage();
        traffic.fault = self.fault;
    }

    /// Runs one stage, and compares its outcome with the baseline's. `act` must return only when its goal is reached.
    #[track_caller]
    pub fn stage(&self, name: &'static str, act: impl FnOnce(), state: impl Fn() -> State) {
        let before = self.proxy.traffic().injected.len();
        act();
        if self.fault.is_none() {
            let state = once_stable(|| (state(), self.proxy.traffic().written_at.len())).0;
            assert_eq!(state.iter().find(|line| line.contains(state::WRONG)), None, "after {name}");
            self.baseline.lock().insert(name, self.finish_stage(state));
            return;
        }
        eventually("the baseline has finished this stage", || self.baseline.lock().contains_key(name));
        let wanted = self.baseline.lock()[name].clone();
        eventually_equal(name, &wanted.state, state);
        let outcome = self.finish_stage(State::new());
        assert_eq!(Vec::from_iter(outcome.deleted.difference(&wanted.deleted)), [""; 0], "deleted in {name}");
        assert_eq!(outcome.key_writes, wanted.key_writes, "keys written in {name}");
        println!("{name}: {} of {:?}", self.proxy.traffic().injected.len() - before, self.fault.unwrap());
    }

    fn finish_stage(&self, state: State) -> Outcome {
        let writes = self.proxy.traffic().end_stage();
        // A delete with a grace period only hurries a pod that is already terminating, if the operator still finds it.
        let targets = writes
            .iter()
            .filter(|write| !write.body.contains("gracePeriodSeconds"))
            .map(|write| state::normalize(&write.target, &self.site.namespace));
        Outcome {
            state,
            deleted: targets.filter(|target| target.contains(" DELETE ")).collect(),
            key_writes: writes.iter().filter(|write| write.body.contains("-ca.key\"")).count(),
        }
    }
}

/// Calls `read` until it returns the same value twice in a row, and returns that value.
pub fn once_stable<T: PartialEq>(read: impl Fn() -> T) -> T {
    let mut seen = read();
    eventually("the value is stable", || {
        std::thread::sleep(Duration::from_secs(2));
        std::mem::replace(&mut seen, read()) == seen
    });
    seen
}
