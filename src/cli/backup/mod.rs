//! `karmada-install backup` and `karmada-install restore`

mod create;
pub mod restore;
mod source;

use std::io::{self, Read};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use source::{Listed, Source, SourceFlags};
use tokio::runtime::Runtime;

use super::common::{Format, print, print_stderr, table};
use super::connection::Flags;
use crate::backup::check::{Checked, check};
use crate::backup::store::reader;
use crate::backup_names as names;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take a backup of an install, and wait until it is verified
    Create(create::Arguments),
    /// List the backups in a store
    List {
        /// List only this folder
        #[arg(default_value = "", hide_default_value = true)]
        folder: String,

        /// Print the list in this format, instead of the table
        #[arg(short, long)]
        output: Option<Format>,

        #[command(flatten)]
        connection: Flags,

        #[command(flatten)]
        source: SourceFlags,
    },
    /// Read a whole backup, and check that it can be restored
    Verify {
        /// A file as `backup list` shows it, or a folder [default: the newest backup]
        #[arg(default_value = "", hide_default_value = true)]
        backup: String,

        #[command(flatten)]
        connection: Flags,

        #[command(flatten)]
        source: SourceFlags,
    },
}

/// A store blocks on this runtime, so these commands are not async themselves.
fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

pub fn run(command: Command) -> Result<ExitCode> {
    let runtime = runtime()?;
    match command {
        Command::Create(arguments) => runtime.block_on(create::run(arguments)),
        Command::List { folder, output, connection, source } => {
            let source = source.open(&runtime, &connection)?;
            let all = source.list(&folder)?;
            if all.is_empty() {
                print_stderr(&format!("{} has no backups there", source.store.place));
            }
            print(output.map_or_else(|| Ok(rows(&all)), |format| format.write(&all))?)
        }
        Command::Verify { backup, connection, source } => {
            let source = source.open(&runtime, &connection)?;
            print(verify(&source, &source.choose(&backup)?)?)
        }
    }
}

fn rows(all: &[Listed]) -> String {
    let row = |Listed { file, bytes, verified }: &Listed| {
        let time = names::time(file).map(|time| time.strftime("%F %T").to_string());
        [
            file.escape_debug().to_string(),
            time.unwrap_or_default(),
            bytes.to_string(),
            if *verified { "yes" } else { "no" }.into(),
        ]
    };
    let header = (!all.is_empty()).then(|| ["FILE", "TIME (UTC)", "BYTES", "VERIFIED"].map(String::from));
    table(&Vec::from_iter(header.into_iter().chain(all.iter().map(row))))
}

fn verify(source: &Source, file: &str) -> Result<String> {
    let Checked { head, size, checksum_line } =
        check(&source.store, &source.keyring()?, file).context(file.to_owned())?;
    // The encryption proves that the file is whole. The checksum file shows whether another backup has replaced it.
    let checksum_file = names::checksum_file(file);
    if source.store.list(names::split(file).0)?.contains(&checksum_file) {
        let stored = io::read_to_string(reader(source.store.read(&checksum_file)?).take(4096))?;
        let digest = |line: &str| line.split_whitespace().next().map(String::from);
        ensure!(
            digest(&stored) == digest(&checksum_line),
            "{file} is a whole backup, but not the one that {checksum_file} describes"
        );
    }
    let versions = head.description.versions();
    let fields = [
        ("File", file.to_owned()),
        ("Install", head.description.install),
        ("Time", head.description.time.strftime("%FT%TZ").to_string()),
        (
            "Karmada",
            format!(
                "v{}",
                versions.context("the backup does not say which Karmada release has run on its data")?.karmada
            ),
        ),
        ("Bytes", size.to_string()),
        ("Result", "the backup is whole, and the key opens it".into()),
    ];
    Ok(table(&fields.map(|(name, value)| [format!("{name}:"), value])))
}
