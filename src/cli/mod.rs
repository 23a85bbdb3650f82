//! The command line: one file for each command, and four for what they share.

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

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{CommandFactory, Parser, ValueEnum};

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

/// The command worked, and its answer is no. 1 is a failure, and 2 a wrong command line.
const NOT_YET: u8 = 3;
const STALLED: u8 = 4;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Yaml,
    Json,
}

impl Format {
    /// One of several in YAML.
    fn document(value: &impl serde::Serialize) -> Result<String> {
        Ok(format!("---\n{}", Self::Yaml.write(value)?))
    }

    fn write(self, value: &impl serde::Serialize) -> Result<String> {
        Ok(match self {
            Self::Yaml => serde_saphyr::to_string(value)?,
            Self::Json => serde_json::to_string_pretty(value)? + "\n",
        })
    }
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

fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<kube::core::Duration>().ok().filter(|duration| !duration.is_negative());
    parsed.map(Into::into).ok_or("write a duration such as 90s or 10m")
}

/// A reader that has seen enough, as `head` does, is no failure.
fn print(text: impl AsRef<[u8]>) -> Result<ExitCode> {
    match std::io::stdout().write_all(text.as_ref()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Unlike `eprintln!`, it does not panic when nobody listens.
fn complain(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Pads the cells of each column to one width.
fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect::<Vec<_>>().join("  ")
    };
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}
