//! What the commands share: exit codes, output, and parsers for arguments.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use crate::desired::is_dns_label;
use crate::object::without_nulls;

/// These exit codes mean that the command ran, but the result is not ready. 1 is a failure, and 2 is a usage error.
pub const EXIT_NOT_READY: u8 = 3;
pub const EXIT_STALLED: u8 = 4;

#[derive(Clone, Copy, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Yaml,
    Json,
}

impl Format {
    /// Formats objects as YAML documents, or as one JSON List.
    pub fn list(self, objects: &[impl serde::Serialize]) -> Result<String> {
        match self {
            Self::Yaml => objects.iter().map(|object| Ok(format!("---\n{}", self.write(object)?))).collect(),
            Self::Json => self.write(&serde_json::json!({"apiVersion": "v1", "kind": "List", "items": objects})),
        }
    }

    /// Formats a resource without its unset fields.
    pub fn resource(self, resource: &impl serde::Serialize) -> Result<String> {
        self.write(&without_nulls(serde_json::to_value(resource)?))
    }

    pub fn write(self, value: &impl serde::Serialize) -> Result<String> {
        Ok(match self {
            Self::Yaml => serde_saphyr::to_string(value)?,
            Self::Json => serde_json::to_string_pretty(value)? + "\n",
        })
    }
}

pub fn parse_namespace(text: &str) -> Result<String, &'static str> {
    is_dns_label(text).then(|| text.into()).ok_or("a namespace has at most 63 lower-case letters, digits and dashes")
}

pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<kube::core::Duration>().ok().filter(|duration| !duration.is_negative());
    parsed.map(Into::into).ok_or("write a duration such as 90s or 10m")
}

/// Prints to standard output. A closed pipe, as after `head`, is not an error.
pub fn print(text: impl AsRef<[u8]>) -> Result<ExitCode> {
    match std::io::stdout().write_all(text.as_ref()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Unlike `eprintln!`, this function does not panic if standard error is closed.
pub fn print_stderr(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Pads the cells of each column to one width.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect::<Vec<_>>().join("  ")
    };
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}
