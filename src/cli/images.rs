//! `karmada-install images`

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use super::common::Format;
use super::files;
use super::sources::Sources;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(short, long, required = true, value_name = "FILE", help = files::HELP)]
    filename: Vec<PathBuf>,

    /// Output format
    #[arg(short, long, default_value = "name")]
    output: Output,

    #[command(flatten)]
    sources: Sources,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    /// One image per line
    Name,
    /// Source and target on each line. If an image has no known source, both are the same
    Pairs,
    /// A list of objects with source and target. The source is null if it is not known
    Json,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let transfers = arguments.sources.transfers(&files::read(&arguments.filename, "default")?)?;
    Ok(match arguments.output {
        Output::Name => transfers.iter().map(|transfer| format!("{}\n", transfer.target)).collect(),
        Output::Pairs => transfers
            .iter()
            .map(|transfer| format!("{} {}\n", transfer.source.as_ref().unwrap_or(&transfer.target), transfer.target))
            .collect(),
        Output::Json => Format::Json.write(&transfers)?,
    })
}
