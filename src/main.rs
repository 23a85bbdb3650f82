//! A Kubernetes operator that installs Karmada from a private registry and keeps it running.

mod adoption;
mod api;
mod backup;
mod backup_names;
mod bug_report;
mod cli;
mod cluster;
mod config_sync;
mod controller;
mod decide;
mod desired;
mod document;
mod etcd;
mod karmada;
mod kind;
mod kubeconfig;
mod manifest;
mod memory;
mod object;
mod observed;
mod ownership;
mod pki;
mod progress;
mod promotion;
mod protection;
mod registry;
mod release;
mod render;
mod state;
mod status;
mod telemetry;
mod tls;
mod validate;
mod web;

fn main() -> std::process::ExitCode {
    // The call fails only if a provider is already installed.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    cli::main()
}

/// A fixed seed makes property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
