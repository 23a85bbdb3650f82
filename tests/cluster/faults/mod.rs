//! The same story is told four times: undisturbed, and under each fault. Every stage must end alike.

mod lives;
pub mod proxy;
pub mod state;
mod traffic;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use proxy::{Disguise, Proxy};
use state::State;
use traffic::Fault;

use crate::api::Operator;
use crate::kubectl::{eventually, eventually_equal};
use crate::site::Site;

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
    undisturbed: &'a RefCell<BTreeMap<&'static str, Ending>>,
}

/// Starts the operator with its requests to the host going through the proxy.
pub fn start_operator(proxy: &Proxy, site: &Site, variables: &[(&str, &str)], wrapper: &[&str]) {
    let server = site.run("config view -o jsonpath={.clusters[0].cluster.server}");
    let url = format!("http://{}", proxy.open("host", "127.0.0.1:0", &server, Disguise::None));
    let operator = Operator::start_through(Some(&url), wrapper, &[site], variables);
    proxy.traffic().operator = Some(operator);
}

/// One run after another: side by side, control planes would starve each other on a small machine.
pub fn sweep(purpose: &str, story: impl Fn(&Run)) {
    let undisturbed = RefCell::default();
    for (number, fault) in
        [None, Some(Fault::LostReply), Some(Fault::Crash), Some(Fault::FailedRead)].into_iter().enumerate()
    {
        let site = Site::new(&format!("{purpose}-{number}"));
        let run = Run { proxy: Proxy::start(&site.namespace), site, number, fault, undisturbed: &undisturbed };
        story(&run);
        let strikes = run.proxy.traffic().strikes;
        fault.inspect(|fault| println!("{purpose}: {strikes} cases of {fault:?} passed"));
        assert_eq!(strikes > 0, fault.is_some());
    }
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
        let before = self.proxy.traffic().strikes;
        act();
        if self.fault.is_none() {
            let state = at_rest(|| (state(), self.proxy.traffic().written_at.len())).0;
            self.undisturbed.borrow_mut().insert(name, self.end(state));
            return;
        }
        let wanted = &self.undisturbed.borrow()[name];
        eventually_equal(name, &wanted.state, state);
        let ending = self.end(State::new());
        assert_eq!(Vec::from_iter(ending.deleted.difference(&wanted.deleted)), [""; 0], "deleted in {name}");
        assert_eq!(ending.key_writes, wanted.key_writes, "keys written in {name}");
        println!("{name}: {} of {:?}", self.proxy.traffic().strikes - before, self.fault.unwrap());
    }

    fn end(&self, state: State) -> Ending {
        let writes = self.proxy.traffic().end_stage();
        let targets = writes.iter().map(|write| state::anonymous(&write.target, &self.site.namespace));
        Ending {
            state,
            deleted: targets.filter(|target| target.contains(" DELETE ") && !target.contains("/pods/")).collect(),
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
