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

    /// Form of the list
    #[arg(short, long, default_value = "name")]
    output: Output,

    #[command(flatten)]
    sources: Sources,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    /// One image a line
    Name,
    /// Source and target on each line. An image that the spec names in full by a tag is its own source
    Pairs,
    /// A list of objects with source and target. The source of such an image is null
    Json,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let transfers = arguments.sources.transfers(&files::read(&arguments.filename, "default")?)?;
    Ok(match arguments.output {
        Output::Name => transfers.iter().map(|one| format!("{}\n", one.target)).collect(),
        Output::Pairs => transfers
            .iter()
            .map(|one| format!("{} {}\n", one.source.as_ref().unwrap_or(&one.target), one.target))
            .collect(),
        Output::Json => Format::Json.write(&transfers)?,
    })
}
