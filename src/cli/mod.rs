//! The command line: one file for each command, and four for what they share.

mod common;
mod connection;
mod files;
mod images;
mod kubeconfig;
mod mirror;
mod progress;
mod promote;
mod render;
mod run;
mod sources;
mod status;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use common::{Format, complain, print};

/// Installs Karmada from a private registry and keeps it running.
#[derive(Parser)]
#[command(name = "karmada-install", version)]
enum Command {
    /// List every image that the installs in a file can start
    Images(images::Arguments),
    /// Copy those images to their registry, directly or through an archive
    Mirror(mirror::Arguments),
    /// Check a file offline, and print the objects that it leads to
    Render(render::Arguments),
    /// Show an install at a glance, or follow it until it is Ready
    Status(status::Arguments),
    /// Print the admin kubeconfig of an install
    Kubeconfig(kubeconfig::Arguments),
    /// Move workloads of a member under Karmada, with all that they depend on
    Promote(promote::Arguments),
    /// Run the operator
    Run(run::Arguments),
    /// What the operator runs in the pods of a backup or a restore
    #[command(hide = true)]
    Job {
        #[arg(env = crate::desired::job::VARIABLE)]
        order: String,
    },
    /// Print the CustomResourceDefinitions
    Crds,
    /// Print a script that completes commands in a shell
    Completion { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Images(arguments) => images::run(&arguments).and_then(print),
        Command::Mirror(arguments) => mirror::run(arguments),
        Command::Render(arguments) => render::run(&arguments).and_then(print),
        Command::Status(arguments) => status::run(arguments),
        Command::Kubeconfig(arguments) => kubeconfig::run(arguments).and_then(print),
        Command::Promote(arguments) => promote::run(arguments),
        Command::Run(arguments) => run::run(arguments).map(|()| ExitCode::SUCCESS),
        Command::Job { order } => crate::backup::job::run(&order)
            .and_then(|message| Ok(std::fs::write("/dev/termination-log", message).map(|()| ExitCode::SUCCESS)?)),
        Command::Crds => crate::api::crds().iter().map(Format::document).collect::<Result<String>>().and_then(print),
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), crate::api::PRODUCT, &mut script);
            print(script)
        }
    };
    result.unwrap_or_else(|error| {
        complain(&format!("error: {error:#}"));
        ExitCode::FAILURE
    })
}
