//! The command line: one file for each command.

mod run;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Installs Karmada from a private registry and keeps it running.
#[derive(Parser)]
#[command(name = "karmada-install", version)]
enum Command {
    /// Run the operator.
    Run(run::Arguments),
    /// Print the CustomResourceDefinitions.
    Crds,
}

pub fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Run(arguments) => run::run(arguments),
        Command::Crds => print_crds(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn print_crds() -> Result<()> {
    Ok(std::io::stdout().write_all(serde_saphyr::to_string(&crate::api::crd())?.as_bytes())?)
}
