//! `karmada-install report`

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use k8s_openapi::jiff::Timestamp;

use super::common::{Format, print_stderr};
use super::connection::Connection;
use crate::bug_report::{BugReport, Content};

#[derive(clap::Args)]
#[command(mut_arg("name", |name| name.help("Name of the KarmadaInstall [default: every install in the namespace]")))]
pub struct Arguments {
    #[command(flatten)]
    connection: Connection,

    /// The archive to write. It must not exist [default: karmada-install-report-TIME.tar.gz]
    #[arg(long)]
    file: Option<PathBuf>,

    /// Format of the objects in the archive
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(arguments: Arguments) -> Result<String> {
    let (cluster, namespace, install) = arguments.connection.open_namespace().await?;
    let now = Timestamp::now();
    let folder = format!("karmada-install-report-{}", now.strftime("%Y%m%dT%H%M%SZ"));
    let path = arguments.file.unwrap_or_else(|| format!("{folder}.tar.gz").into());
    ensure!(path != Path::new("-"), "--file needs the path of a new file; report cannot write to standard output");
    let report = BugReport::collect(&cluster, &namespace, install).await?;

    let cannot_write = || format!("cannot write {}; give --file the path of a new file", path.display());
    let file = File::options().write(true).create_new(true).mode(0o600).open(&path).with_context(cannot_write)?;
    write(file, Path::new(&folder), &report, arguments.output, now).with_context(cannot_write).inspect_err(|_| {
        let _ = std::fs::remove_file(&path);
    })?;
    report.warnings.iter().for_each(|warning| print_stderr(&format!("warning: {warning}")));
    print_stderr("The archive has no Secret data, but it has names, addresses and logs. Read it before you share it.");
    Ok(format!("{}\n", path.display()))
}

fn write(file: File, folder: &Path, report: &BugReport, format: Format, now: Timestamp) -> Result<()> {
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::default()));
    let mut append = |name: String, bytes: &[u8]| {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o600);
        header.set_mtime(now.as_second().unsigned_abs());
        archive.append_data(&mut header, folder.join(name), bytes)
    };
    for (name, content) in &report.files {
        match content {
            Content::Log(log) => append(format!("{name}.log"), log)?,
            Content::Data(data) => append(format!("{name}.{format}"), format.write(data)?.as_bytes())?,
        }
    }
    append(
        "warnings.txt".into(),
        String::from_iter(report.warnings.iter().map(|line| format!("{line}\n"))).as_bytes(),
    )?;
    Ok(archive.into_inner()?.finish()?.sync_all()?)
}
