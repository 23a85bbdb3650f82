//! The command line. Each command has a file. `common`, `connection`, `files`, `following`, `progress`, `sources` and
//! `users` are helpers.

mod adopt;
mod agent_manifest;
mod backup;
mod common;
mod connection;
mod demote;
mod files;
mod following;
mod images;
mod kubeconfig;
mod manifest;
mod mirror;
mod progress;
mod promote;
mod render;
mod report;
mod run;
mod sources;
mod status;
mod users;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use common::{Format, print, print_stderr};

/// Installs Karmada from a private registry and keeps it running.
#[derive(Parser)]
#[command(name = "karmada-install", version)]
enum Command {
    /// List every image that the installs in a file can use
    Images(images::Arguments),
    /// Copy those images to their registry, directly or through an archive
    Mirror(mirror::Arguments),
    /// Check a file offline, and print the objects that the operator would create from it
    Render(render::Arguments),
    /// Show a summary of an install, or watch it until it is Ready
    Status(status::Arguments),
    /// Print the admin kubeconfig of an install, or a short-lived one with limited rights
    Kubeconfig(kubeconfig::Arguments),
    /// Print what to apply in a pull member that the operator cannot reach
    AgentManifest(agent_manifest::Arguments),
    /// Make Karmada manage workloads that run in a member, together with their dependencies
    Promote(promote::Arguments),
    /// Undo a promotion, and leave its workloads running in the members
    Demote(demote::Arguments),
    /// Take, list and verify backups
    #[command(subcommand)]
    Backup(backup::Command),
    /// Print the manifest that restores a backup
    Restore(backup::restore::Arguments),
    /// Print the manifest that takes over a Karmada from another installer
    Adopt(adopt::Arguments),
    /// Write an archive for a bug report, with resources, events, logs and versions, but no Secret data
    Report(report::Arguments),
    /// Print the operator and its CRDs, for kubectl apply
    Manifest(manifest::Arguments),
    /// Run the operator
    Run(run::Arguments),
    /// Run a step of a backup or a restore. The operator starts this command in a pod
    #[command(hide = true)]
    Job {
        #[arg(env = crate::desired::job::VARIABLE)]
        config: String,
    },
    /// Print the CustomResourceDefinitions
    Crds,
    /// Print a shell completion script
    Completion { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Images(arguments) => images::run(&arguments).and_then(print),
        Command::Mirror(arguments) => mirror::run(arguments),
        Command::Render(arguments) => render::run(&arguments).and_then(print),
        Command::Status(arguments) => status::run(arguments),
        Command::Kubeconfig(arguments) => kubeconfig::run(arguments).and_then(print),
        Command::AgentManifest(arguments) => agent_manifest::run(arguments).and_then(print),
        Command::Promote(arguments) => promote::run(arguments),
        Command::Demote(arguments) => demote::run(arguments),
        Command::Backup(command) => backup::run(command),
        Command::Restore(arguments) => backup::restore::run(&arguments).and_then(print),
        Command::Adopt(arguments) => adopt::run(arguments),
        Command::Report(arguments) => report::run(arguments).and_then(print),
        Command::Manifest(arguments) => manifest::run(arguments).and_then(print),
        Command::Run(arguments) => run::run(arguments).map(|()| ExitCode::SUCCESS),
        Command::Job { config } => crate::backup::job::run(&config)
            .and_then(|message| Ok(std::fs::write("/dev/termination-log", message).map(|()| ExitCode::SUCCESS)?)),
        Command::Crds => Format::Yaml.list(&crate::api::crds()).and_then(print),
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), crate::api::PRODUCT, &mut script);
            print(script)
        }
    };
    result.unwrap_or_else(|error| {
        print_stderr(&format!("error: {error:#}"));
        ExitCode::FAILURE
    })
}
