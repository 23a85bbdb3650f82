//! A further cluster for one test. It has an API server and a controller manager, but no node and no CRD.

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::{Child, Command, Stdio};

use crate::kubectl::Kubectl;

pub struct EmptyCluster {
    kubectl: Kubectl,
    process: Child,
}

impl EmptyCluster {
    pub fn start<const N: usize>() -> [Self; N] {
        Self::start_with([&[]; N])
    }

    /// Takes each cluster's variables for the script `api-server`.
    pub fn start_with<const N: usize>(variables: [&[(&str, &str)]; N]) -> [Self; N] {
        let started = variables.map(|variables| {
            let mut command = Command::new("tests/testbed/api-server");
            command.env("MEMBER", "1").envs(variables.iter().copied()).args(["sh", "-c", "echo $KUBECONFIG; cat"]);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
        });
        started.map(|mut process| {
            let path = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
            Self { kubectl: Kubectl { kubeconfig: path.into(), namespace: "default".into() }, process }
        })
    }

    /// Sends a signal, such as `STOP`, to the API server.
    pub fn signal(&self, signal: &str) {
        let arguments = [&format!("-{signal}"), "-P", &self.process.id().to_string(), "kube-apiserver"];
        assert!(Command::new("pkill").args(arguments).status().unwrap().success());
    }
}

impl Deref for EmptyCluster {
    type Target = Kubectl;

    fn deref(&self) -> &Kubectl {
        &self.kubectl
    }
}

impl Drop for EmptyCluster {
    /// `wait` closes the script's standard input, and the script then exits.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
