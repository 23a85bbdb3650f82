//! A Kubernetes operator that installs Karmada from a private registry and keeps it running.

mod api;
mod cli;
mod cluster;
mod controller;
mod manifest;
mod object;
mod pki;
mod plan;
mod registry;
mod release;
mod render;
mod status;
mod telemetry;
mod web;

fn main() -> std::process::ExitCode {
    // It fails only if a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    cli::main()
}
