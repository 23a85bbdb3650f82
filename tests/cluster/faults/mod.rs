//! The same story is told four times: undisturbed, and under each fault. Every stage must end alike.

mod lives;
pub mod proxy;
pub mod state;
mod traffic;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use parking_lot::Mutex;
use proxy::{Disguise, Proxy};
use state::State;
use traffic::Fault;

use crate::api::Operator;
use crate::kubectl::{eventually, eventually_equal};
use crate::site::Site;

#[derive(Clone)]
struct Ending {
    state: State,
    deleted: BTreeSet<String>,
    /// The writes that held a CA's key.
    key_writes: usize,
}

pub struct Run<'a> {
    pub proxy: Proxy,
    pub site: Site,
    number: usize,
    fault: Option<Fault>,
    undisturbed: &'a Mutex<BTreeMap<&'static str, Ending>>,
}

/// Starts the operator with its requests to the host going through the proxy.
pub fn start_operator(proxy: &Proxy, site: &Site, variables: &[(&str, &str)], wrapper: &[&str]) {
    let server = site.run("config view -o jsonpath={.clusters[0].cluster.server}");
    let url = format!("http://{}", proxy.open("host", "127.0.0.1:0", &server, Disguise::None));
    let operator = Operator::start_through(Some(&url), wrapper, &[site], variables);
    proxy.traffic().operator = Some(operator);
}

/// The runs go side by side, since they mostly wait. `FAULT` chooses one of the faults by its name.
pub fn sweep(purpose: &str, story: impl Fn(&Run) + Sync) {
    let undisturbed = Mutex::default();
    let tell = |number, fault: Option<Fault>| {
        let site = Site::new(&format!("{purpose}-{number}"));
        let run = Run { proxy: Proxy::start(&site.namespace), site, number, fault, undisturbed: &undisturbed };
        story(&run);
        let strikes = run.proxy.traffic().struck.len();
        fault.inspect(|fault| println!("{purpose}: {strikes} cases of {fault:?} passed"));
        assert_eq!(strikes > 0, fault.is_some());
    };
    let is_chosen = |fault: &Fault| std::env::var("FAULT").map_or(true, |name| name == format!("{fault:?}"));
    let faults = Vec::from_iter([Fault::LostReply, Fault::Crash, Fault::FailedRead].into_iter().filter(is_chosen));
    assert!(!faults.is_empty(), "FAULT is LostReply, Crash or FailedRead");
    std::thread::scope(|threads| {
        for (number, fault) in (1..).zip(faults) {
            threads.spawn(move || tell(number, Some(fault)));
        }
        tell(0, None);
    });
}

impl Run<'_> {
    /// Without a Lease, for which each new process would wait.
    pub fn start_operator(&self, wrapper: &[&str]) {
        start_operator(&self.proxy, &self.site, &[("KARMADA_INSTALL_LEADER_ELECT", "false")], wrapper);
    }

    pub fn disturb(&self) {
        let mut traffic = self.proxy.traffic();
        traffic.end_stage();
        traffic.fault = self.fault;
    }

    /// `act` returns once the stage's goal is reached.
    #[track_caller]
    pub fn stage(&self, name: &'static str, act: impl FnOnce(), state: impl Fn() -> State) {
        let before = self.proxy.traffic().struck.len();
        act();
        if self.fault.is_none() {
            let state = at_rest(|| (state(), self.proxy.traffic().written_at.len())).0;
            assert_eq!(state.iter().find(|line| line.contains(state::WRONG)), None, "after {name}");
            self.undisturbed.lock().insert(name, self.end(state));
            return;
        }
        eventually("the undisturbed run is as far", || self.undisturbed.lock().contains_key(name));
        let wanted = self.undisturbed.lock()[name].clone();
        eventually_equal(name, &wanted.state, state);
        let ending = self.end(State::new());
        assert_eq!(Vec::from_iter(ending.deleted.difference(&wanted.deleted)), [""; 0], "deleted in {name}");
        assert_eq!(ending.key_writes, wanted.key_writes, "keys written in {name}");
        println!("{name}: {} of {:?}", self.proxy.traffic().struck.len() - before, self.fault.unwrap());
    }

    fn end(&self, state: State) -> Ending {
        let writes = self.proxy.traffic().end_stage();
        let targets = writes.iter().map(|write| state::anonymous(&write.target, &self.site.namespace));
        Ending {
            state,
            deleted: targets.filter(|target| target.contains(" DELETE ")).collect(),
            key_writes: writes.iter().filter(|write| write.body.contains("-ca.key\"")).count(),
        }
    }
}

/// What `look` gives once it stays the same.
pub fn at_rest<T: PartialEq>(look: impl Fn() -> T) -> T {
    let mut seen = look();
    eventually("it rests", || {
        std::thread::sleep(Duration::from_secs(2));
        std::mem::replace(&mut seen, look()) == seen
    });
    seen
}
